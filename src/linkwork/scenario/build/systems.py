"""The System that a scenario's links or equations describe."""

from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name

from linkwork.errors import InputError, count
from linkwork.mechanics.chain import MAX_LINKS, chain
from linkwork.mechanics.instruments import Instrument
from linkwork.mechanics.link import Link
from linkwork.mechanics.part import Constraint, ForceElement
from linkwork.mechanics.points import Point
from linkwork.mechanics.urdf import robot
from linkwork.model.connecting.connect import connect
from linkwork.model.draft import Draft
from linkwork.model.events import Event, add_events
from linkwork.model.functions import express
from linkwork.model.ode import ode
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.registry import studies
from linkwork.scenario.build.energies import from_energy
from linkwork.scenario.build.parts import parts_of, with_parts_in_si
from linkwork.scenario.build.signals import is_signal
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.bodies import LinkSection, MechanismSection
from linkwork.scenario.schema.document import Document, of_controller
from linkwork.scenario.schema.parts import PARTS
from linkwork.units import si_unit_of

# The keys by which a signal shows its unit.
_SIZE_KEYS = ("size", "amplitude", "std", "mean", "peak")
# The keys of a link that each shape takes. A shape works out the others itself.
_SHAPE_KEYS = {
    "point": {"length"},
    "rod": {"length"},
    "plate": {"length", "width"},
    "disc": {"radius"},
    "slider": set(),
    "general": {"length", "com", "inertia"},
}


def build(document: Document, joined: Mapping[str, System]) -> System:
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
    system = _connected(document, joined) if joined else _ready_made(document) or _mechanism(document)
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
    if document.link:
        given.append("[link]")
    if document.system:
        given.append("[system]")
    elif document.wires is not None:
        raise InputError("[wires] joins systems, but there is no [[system]].")
    if len(given) > 1:
        raise InputError(f"a scenario has either [{given[0]}] or [{given[1]}] to describe it, but this has both.")
    source = given[0] if given else "[link]"
    for_links = ["mechanism"] * bool(document.mechanism) + [f"[{title}]" for title in PARTS if document.parts(title)]
    if for_links and source != "[link]":
        cure = "Put it in the scenario of one of those." if document.system else "Leave it out."
        raise InputError(f"[{for_links[0]}] goes with [[link]], but this scenario is described by [{source}]. {cure}")
    return source


def _connected(document: Document, joined: Mapping[str, System]) -> System:
    with within("", keyed=True):
        return connect(joined, document.wires)


def _ready_made(document: Document) -> System | None:
    if study := document.study:
        with within(study.title, keyed=True):
            return resolve_name(study.system)(**getattr(document, study.title).given())
    return robot(document.urdf.file, document.urdf.encoding) if document.urdf else None


def with_units(document: Document) -> Document:
    """In equations, a parameter, start or input that is given with a unit has the matching SI unit.

    In a mechanism, the joints give theirs to the parts that act on them.
    """
    if _source(document) == "[link]":
        return with_parts_in_si(document, _links(document))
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


def _mechanism(document: Document) -> System:
    links = _links(document)
    parts = parts_of(document, links)
    with within("", keyed=True):
        return chain(
            links,
            forces=[part for part in parts if isinstance(part, ForceElement)],
            constraints=[part for part in parts if isinstance(part, Constraint)],
            sensors=[part for part in parts if isinstance(part, Instrument)],
            points=[part for part in parts if isinstance(part, Point)],
            **(document.mechanism or MechanismSection()).given(),
        )


def _links(document: Document) -> list[Link]:
    if not document.link:
        raise InputError("there is no [[link]] and no [equations]. To start from an example, see: linkwork new --help")
    links = list[Link]()
    for number, link in enumerate(document.link, start=1):
        with within(f"link{number}", keyed=True):
            links += _repeated(_link(link), link.count, MAX_LINKS - len(links))
    return links


def _link(section: LinkSection) -> Link:
    given = section.given("shape", "count")
    if section.shape is None and not given.keys() & {"com", "inertia"}:
        shapes = '"point", "rod", "plate", "disc" or "slider"'
        raise InputError.of("shape", f"is missing. Give {shapes}, or else com and inertia.")
    shape = section.shape or "general"
    if key := min(given.keys() & (set.union(*_SHAPE_KEYS.values()) - _SHAPE_KEYS[shape]), default=None):
        other = next(name for name, keys in reversed(_SHAPE_KEYS.items()) if key in keys)
        raise InputError.of(key, f'is not for the shape "{shape}". Leave it out, or use shape = "{other}".')
    if key := min(_SHAPE_KEYS[shape] & {"length", "radius"} - given.keys(), default=None):
        raise InputError.of(key, "is missing.")
    return Link(**given) if shape == "general" else getattr(Link, shape)(**given)


def _repeated(link: Link, times: int | None, room: int) -> list[Link]:
    """Copies in a row, each hanging from the one before. A name gets a number."""
    if count("count", 1 if times is None else times) > room:
        total = MAX_LINKS - room + (times or 1)
        raise InputError(f"this makes {total:,} links, and the limit is {MAX_LINKS:,}.", key="count" if times else None)
    if times is None:
        return [link]
    names = [link.name and f"{link.name}{number}" for number in range(1, times + 1)]
    return [replace(link, name=names[0]), *(replace(link, name=name, parent=None, at=None) for name in names[1:])]
