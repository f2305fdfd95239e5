"""From a scenario file to a System, with every error given its place in the file."""

from __future__ import annotations

import contextlib
import fnmatch
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from linkwork.errors import InputError, count, finite, unknown
from linkwork.mechanics.chain import MAX_LINKS, chain
from linkwork.mechanics.link import Force, Link
from linkwork.model.system import System, Table
from linkwork.scenario import overrides, source
from linkwork.scenario.schema import Document, LinkSection, MechanismSection, located, validated
from linkwork.scenario.units import to_si

# The keys of a link that each shape takes. A shape works out the others itself.
_SHAPE_KEYS = {
    "point": {"length"},
    "rod": {"length"},
    "plate": {"length", "width"},
    "slider": set(),
    "general": {"length", "com", "inertia"},
}


@dataclass(frozen=True)
class Scenario:
    name: str
    # With all changes made and all quantities in SI, so that it alone repeats the run.
    document: Document
    system: System


def load(scenario: str | os.PathLike[str]) -> System:
    """The System of a scenario file or of an example, with the scenario's parameters, inputs and start as its own."""
    return open_scenario(scenario).system


@contextlib.contextmanager
def within(place: str, *, keyed: bool = False) -> Iterator[None]:
    """Put `place` in front of the errors from a block; if `keyed`, with the error's key joined on."""
    try:
        yield
    except InputError as error:
        if not keyed:
            raise InputError(f"{place}: {error}") from None
        raise located(error, ".".join(filter(None, (place, error.key))) or "model") from None


def open_scenario(scenario: str | os.PathLike[str], changes: Mapping[str, Any] | None = None) -> Scenario:
    path = source.locate(scenario)
    with within(os.fspath(scenario)):
        tables = source.read(path)
        named = overrides.apply_to_keys(tables, dict(changes or {}))
        document = validated(tables)
        system = _mechanism(document)
        overrides.apply_to_names(document, system, named)
        return Scenario(os.fspath(scenario), document, _with_values(system, document))


def _mechanism(document: Document) -> System:
    if not document.link:
        raise InputError(
            "there is nothing to simulate. Add a [[link]], or start from a copy: linkwork new double-pendulum FILE"
        )
    links, forces = list[Link](), list[Force]()
    for number, link in enumerate(document.link, start=1):
        with within(f"link{number}", keyed=True):
            links += _repeated(_link(link), link.count, MAX_LINKS - len(links))
    for number, force in enumerate(document.force or (), start=1):
        with within(f"force{number}", keyed=True):
            forces.append(Force(**force.given()))
    with within("", keyed=True):
        return chain(links, forces=forces, **(document.mechanism or MechanismSection()).given())


def _link(section: LinkSection) -> Link:
    given = section.given("shape", "count")
    if section.shape is None and not given.keys() & {"com", "inertia"}:
        raise InputError(
            'shape is missing. Give "point", "rod", "plate" or "slider", or else com and inertia.', key="shape"
        )
    shape = section.shape or "general"
    for key in given.keys() & (set.union(*_SHAPE_KEYS.values()) - _SHAPE_KEYS[shape]):
        other = next(name for name, keys in reversed(_SHAPE_KEYS.items()) if key in keys)
        raise InputError(f'{key} is not for the shape "{shape}". Leave it out, or use shape = "{other}".', key=key)
    if shape != "slider" and section.length is None:
        raise InputError("length is missing.", key="length")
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


def _in_si(table: dict[str, Any], kind: str, known: Collection[str], system: System) -> None:
    """Convert a table's values in place, and spell out its patterns. A later entry comes before an earlier one."""
    entries = list(table.items())
    table.clear()
    for pattern, given in entries:
        names = [pattern] if pattern in known else fnmatch.filter(known, pattern) if "*" in pattern else []
        if not names:
            raise unknown(kind, pattern, known)
        for name in names:
            table[name] = system.rules.get(name, finite)(name, to_si(name, given, system.units.get(name, "")))


def _with_values(system: System, document: Document) -> System:
    for title, kind, known in (
        ("params", "parameter", system.params),
        ("start", "state", system.states),
        ("inputs", "input", system.inputs),
    ):
        with within(title, keyed=True):
            _in_si(getattr(document, title), kind, known, system)
    return replace(
        system,
        params=Table({**system.params, **document.params}),
        start=tuple(map(document.start.get, system.states, system.start)),
        resting_inputs=tuple(map(document.inputs.get, system.inputs, system.resting_inputs)),
    )
