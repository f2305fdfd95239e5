"""The System that a scenario's links or equations describe."""

from collections.abc import Mapping
from pkgutil import resolve_name

from linkwork.errors import InputError
from linkwork.model.connecting.connect import connect
from linkwork.model.draft import Draft
from linkwork.model.events import Event, add_events
from linkwork.model.functions import express
from linkwork.model.ode import ode
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.registry import studies
from linkwork.scenario.build.energies import from_energy
from linkwork.scenario.build.mechanisms import described, joint_words, mechanism
from linkwork.scenario.build.parts import with_parts_in_si
from linkwork.scenario.build.robots import RobotFile
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.document import BODIES, Document, of_controller
from linkwork.scenario.schema.parts import PARTS
from linkwork.units import si_unit_of

_MECHANISMS = [f"[{title}]" for title in BODIES]
# The keys by which a signal shows its unit.
_SIZE_KEYS = ("size", "amplitude", "std", "mean", "peak")


def build(document: Document, joined: Mapping[str, System], robot: RobotFile | None = None) -> System:
    """The values of the scenario's parameters, inputs and start are put in afterwards. `joined` has each [[system]]."""
    events = []
    for number, event in enumerate(document.event or (), start=1):
        with within(f"event{number}", keyed=True):
            events.append(Event(**event.given()))
    if (source := _source(document)) == "equations":
        return _equations(document, events)
    if source in ("lagrangian", "hamiltonian"):
        return from_energy(document, source, events)
    if document.friction is not None:
        raise InputError("[friction] is for equations. A link has its own key friction.")
    system = _connected(document, joined) if joined else _ready_made(document, robot) or mechanism(document)
    if not (events or document.outputs):
        return system
    draft = Draft.of(system)
    with within("", keyed=True):
        for name, given in (document.outputs or {}).items():
            draft.output(name, express(draft, f"outputs.{name}", given), (document.units or {}).get(name, ""))
        add_events(draft, events)
    if "energy" in draft.outputs and not system.structure.energy:  # As for equations that declare none.
        draft.declare(Structure(energy="energy"))
    return draft.finish()


def _source(document: Document) -> str:
    """The one section that describes the System."""
    titles = ("equations", "lagrangian", "hamiltonian", *(study.title for study in studies()), "urdf")
    given = [title for title in titles if getattr(document, title) is not None]
    given += [f"[{title}]" for title in BODIES if getattr(document, title)]
    if document.system:
        given.append("[system]")
    elif document.wires is not None:
        raise InputError("[wires] joins systems, but there is no [[system]].")
    if len(given) > 1:
        raise InputError(f"a scenario has either [{given[0]}] or [{given[1]}] to describe it, but this has both.")
    source = given[0] if given else "[link]"
    parts = [f"[{title}]" for title in PARTS if document.parts(title) and source != "urdf"]
    for_links = ["mechanism"] * bool(document.mechanism) + parts
    if for_links and source not in _MECHANISMS:
        cure = "Put it in the scenario of one of those." if document.system else "Leave it out."
        raise InputError(
            f"[{for_links[0]}] goes with [[link]] or [[body]], but this scenario is described by [{source}]. {cure}"
        )
    return source


def _connected(document: Document, joined: Mapping[str, System]) -> System:
    with within("", keyed=True):
        return connect(joined, document.wires)


def _ready_made(document: Document, robot: RobotFile | None) -> System | None:
    if study := document.study:
        with within(study.title, keyed=True):
            return resolve_name(study.system)(**getattr(document, study.title).given())
    return robot.system(document) if robot else None


def with_units(document: Document, robot: RobotFile | None = None) -> Document:
    """In equations, a parameter, start or input that is given with a unit has the matching SI unit.

    In a mechanism, the joints give theirs to the parts that act on them.
    """
    if _source(document) in _MECHANISMS:
        return with_parts_in_si(document, joint_words(described(document)))
    if robot:
        return with_parts_in_si(document, robot.joints(document))
    if (states := document.own_states) is None:
        return document
    units = dict(document.units or {})
    for title in ("params", "start", "inputs"):
        for name, given in getattr(document, title).items():
            size = next((given[key] for key in _SIZE_KEYS if key in given), 0) if is_signal(given) else given
            with within(title, keyed=True):
                known = name in states if title == "start" else not of_controller(document, name)
                if known and name not in units and (unit := si_unit_of(name, size)):
                    units[name] = unit
    return document.replaced(units=units)


def _equations(document: Document, events: list[Event]) -> System:
    declared = document.structure.given("disturbances") if document.structure else {}
    with among("structure", declared):
        return ode(
            document.equations or {},
            inputs=list(document.inputs),
            params={name: 0.0 for name in document.params if not of_controller(document, name)},
            outputs=document.outputs,
            events=events,
            friction=document.friction,
            units=document.units,
            **declared,
        )
