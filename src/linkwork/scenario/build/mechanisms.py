"""The mechanism that a scenario's [[link]] or [[body]] sections describe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from linkwork.errors import InputError, count
from linkwork.mechanics.chain import chain
from linkwork.mechanics.instruments import Instrument
from linkwork.mechanics.joint import Terminology
from linkwork.mechanics.link import JOINTS, Link
from linkwork.mechanics.part import Constraint, Declared, ForceElement
from linkwork.mechanics.points import Point
from linkwork.mechanics.solid import Body
from linkwork.mechanics.solids.couplings import Coupling
from linkwork.mechanics.space import MAX_BODIES, spatial
from linkwork.mechanics.tree import MAX_LINKS
from linkwork.model.system import System
from linkwork.scenario.build.parts import parts_of
from linkwork.scenario.places import within
from linkwork.scenario.schema.bodies import BodySection, LinkSection, MechanismSection
from linkwork.scenario.schema.document import Document


class _Kind(NamedTuple):
    """`shapes` has the keys that each must have, and `optional` those that it may. It works out the others itself."""

    made: Any
    plural: str
    most: int
    shapes: Mapping[str, set[str]]
    optional: Mapping[str, set[str]]


_OWN = {"com", "inertia"}
_KINDS = {
    "link": _Kind(
        Link,
        "links",
        MAX_LINKS,
        {
            "point": {"length"},
            "rod": {"length"},
            "plate": {"length"},
            "disc": {"radius"},
            "slider": set(),
            "general": {"length"},
        },
        {"plate": {"width"}, "general": _OWN},
    ),
    "body": _Kind(
        Body,
        "bodies",
        MAX_BODIES,
        {
            "point": {"length"},
            "rod": {"length"},
            "cylinder": {"length", "radius"},
            "box": {"size"},
            "sphere": {"radius"},
            "general": set(),
        },
        {"point": {"radius"}, "general": {"length", "inertia"}},
    ),
}


def mechanism(document: Document) -> System:
    links = described(document)
    make: Any = spatial if document.body else chain
    parts = by_argument(parts_of(document, joint_words(links)))
    with within("", keyed=True):
        return make(links, **parts, **(document.mechanism or MechanismSection()).given())


def by_argument(parts: Sequence[Declared]) -> dict[str, Any]:
    """As `chain` and `spatial` take them."""
    kinds = {"forces": ForceElement, "constraints": Constraint, "sensors": Instrument, "points": Point}
    return {key: [part for part in parts if isinstance(part, kind)] for key, kind in kinds.items()}


def joint_words(links: Iterable[Link | Body]) -> dict[str, Terminology]:
    """Of each joint that a part can name."""
    found = {}
    for number, link in enumerate(links, start=1):
        if isinstance(link, Link):
            found[link.name or f"link{number}"] = JOINTS[link.joint].words
        else:
            found |= Coupling(link.name or f"body{number}", link).words
    return found


def described(document: Document) -> list[Link | Body]:
    title = "body" if document.body else "link"
    sections: Sequence[LinkSection | BodySection] | None = document.body or document.link
    if not sections:
        raise InputError("there is no [[link]] and no [equations]. To start from an example, see: linkwork new --help")
    links, kind = list[Link | Body](), _KINDS[title]
    for number, section in enumerate(sections, start=1):
        with within(f"{title}{number}", keyed=True):
            link, times = _made(kind, section), section.count
            if (total := len(links) + count("count", 1 if times is None else times)) > kind.most:
                problem = f"this makes {total:,} {kind.plural}, and the limit is {kind.most:,}."
                raise InputError(problem, key="count" if times else None)
            links += [link] if times is None else _repeated(link, times)
    return links


def _made(kind: _Kind, section: LinkSection | BodySection) -> Link | Body:
    given = {key: tuple(x) if isinstance(x, list) else x for key, x in section.given("shape", "count").items()}
    if section.shape is None and not given.keys() & _OWN:
        *others, last = (f'"{each}"' for each in kind.shapes if each != "general")
        raise InputError.of("shape", f"is missing. Give {', '.join(others)} or {last}, or else com and inertia.")
    shape, takes = (
        section.shape or "general",
        {x: keys | kind.optional.get(x, set()) for x, keys in kind.shapes.items()},
    )
    if key := min(given.keys() & (set.union(*takes.values()) - takes[shape]), default=None):
        other = next(name for name, keys in reversed(takes.items()) if key in keys)
        raise InputError.of(key, f'is not for the shape "{shape}". Leave it out, or use shape = "{other}".')
    if key := min(kind.shapes[shape] - given.keys(), default=None):
        raise InputError.of(key, "is missing.")
    return kind.made(**{"length": 0.0} | given) if shape == "general" else getattr(kind.made, shape)(**given)


def _repeated(link: Link | Body, times: int) -> list[Link | Body]:
    """Copies in a row, each hanging from the one before. A name gets a number."""
    names = [link.name and f"{link.name}{number}" for number in range(1, times + 1)]
    return [replace(link, name=names[0]), *(replace(link, name=name, parent=None, at=None) for name in names[1:])]
