"""The System of a [lagrangian] or a [hamiltonian]."""

from pkgutil import resolve_name

from linkwork.errors import InputError
from linkwork.model.events import Event
from linkwork.model.system import System
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document, of_controller
from linkwork.units import to_si


def from_energy(document: Document, title: str, events: list[Event]) -> System:
    """`title` is that of the section, and the name of the function."""
    section, declared = getattr(document, title).given(), document.structure.given() if document.structure else {}
    if document.friction is not None:
        raise InputError(f"[friction] is for [equations]. In a [{title}], give it as one of the forces.")
    if "energy" in declared:
        raise InputError.of("structure.energy", f"follows from the [{title}]. Leave it out.")
    shared = {"inputs": list(document.inputs), "outputs": document.outputs, "units": document.units, "events": events}
    make, params = resolve_name(f"linkwork.mechanics.analytical.{title}:{title}"), _params(document)
    try:
        system: System = make(**section, **declared, **shared, params=params)
    except InputError as error:
        key = error.key or title
        home = title if key.partition(".")[0] in section else "structure" if key in declared else None
        raise error.at(f"{title}.expression" if key == title else f"{home}.{key}" if home else key) from None
    return system


def _params(document: Document) -> dict[str, float]:
    """Their values tell whether the mass matrix is singular. A signal has no one value, so 1 stands for it."""
    own = {name: given for name, given in document.params.items() if not of_controller(document, name)}
    with within("params", keyed=True):
        units = document.units or {}
        return {name: 1.0 if is_signal(x) else to_si(name, x, units.get(name, "")) for name, x in own.items()}
