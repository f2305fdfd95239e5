"""The scenarios that a scenario's [[system]] sections name. Each is opened, and then kept whole in its Document."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from linkwork.errors import InputError, warn
from linkwork.model.connecting.connect import MOST_PARTS, check_part_name
from linkwork.model.names import matches
from linkwork.model.system import System
from linkwork.scenario import source
from linkwork.scenario.aliases import BY_NAME
from linkwork.scenario.build.signals import anchor_files
from linkwork.scenario.overrides import Place
from linkwork.scenario.places import within
from linkwork.scenario.schema.bodies import SystemSection
from linkwork.scenario.schema.document import Document, of_controller

MOST_LEVELS = 4
# The sections that only the outermost scenario's commands read.
_FOR_SIMULATING = ("run", "trust", "twins", "map", "plot", "animation", "compare", "tune")
_FOR_COMMANDS = (*_FOR_SIMULATING, "fit", "column", "inverse", "force_plate")


@dataclass(frozen=True)
class Origin:
    """Where a scenario's tables come from. A scenario that is written out inside another has no file."""

    folder: Path = Path()
    files: tuple[Path, ...] = ()  # From the outermost to this one.
    level: int = 0
    opened: list[Path | None] = field(default_factory=list)  # All the parts so far, at every level.

    def inner(self, file: Path | None) -> "Origin":
        if file and any(map(file.samefile, self.files)):
            raise InputError(f"a scenario cannot contain itself: {' -> '.join(x.name for x in (*self.files, file))}.")
        if self.level == MOST_LEVELS:
            raise InputError(f"systems are nested more than {MOST_LEVELS} deep. Join the parts in fewer files.")
        if len(self.opened) == MOST_PARTS:
            raise InputError(f"there are more than {MOST_PARTS} systems in all, which is the limit.")
        self.opened.append(file)
        deeper = replace(self, level=self.level + 1)
        return replace(deeper, folder=file.parent, files=(*self.files, file)) if file else deeper


class Opened(NamedTuple):
    document: Document
    system: System
    places: Mapping[str, Place]


Opener: TypeAlias = Callable[[str, Mapping[str, object], Mapping[str, object], Origin], Opened]


class Joined(NamedTuple):
    document: Document
    parts: dict[str, System]
    places: dict[str, Place]  # Of the changes that a part has taken.


def with_systems(document: Document, changes: Mapping[str, object], origin: Origin, opener: Opener) -> Joined:
    """Open each part. A change such as motor.R goes to it as R, unless the outer scenario gives that name a value."""
    sections, parts, places = [], dict[str, System](), dict[str, Place]()
    for number, section in enumerate(document.system or (), start=1):
        name = section.name
        with within(f"system{number}"):
            check_part_name(name)
            if name in parts:
                raise InputError(f'two systems are named "{name}".')
        addressed = (key for key in changes if key.startswith(f"{name}.") and not _is_set_outside(document, key))
        own = {key.partition(".")[2]: changes[key] for key in addressed}
        with within(name):
            opened = _opened(section, (section.set or {}) | own, document.seed, origin, opener)
        for key, place in opened.places.items():
            if reason := _unused(document, name, place):
                warn(f"setting {name}.{key} has no effect: {reason}.")
        # The outer [start] is laid over the part's, so a change of start must come after that too.
        late = any(key.startswith(f"{name}.") for key in document.start)
        taken = (key for key in own if not (late and opened.places[key].title == "start"))
        places |= {f"{name}.{key}": Place("system", name) for key in taken}
        kept = opened.document.replaced(seed=opened.document.seed - document.seed).given(*_FOR_COMMANDS)
        sections.append(SystemSection(name=name, scenario=kept))
        parts[name] = opened.system
    return Joined(document.replaced(system=sections) if sections else document, parts, places)


def _opened(section: SystemSection, changes: Mapping[str, object], seed: int, origin: Origin, opener: Opener) -> Opened:
    """The outer scenario's seed is added to the part's own."""
    tables: dict[str, Any]
    if isinstance(section.scenario, str):
        title, file = section.scenario, source.locate(section.scenario, origin.folder)
        with within(title):
            tables = source.read(file)
        anchor_files(tables, file.parent)
    else:
        title, file, tables = "scenario", None, section.scenario
    if isinstance(own := tables.get("seed", 0), int):
        tables = tables | {"seed": own + seed}
    return opener(title, tables, changes, origin.inner(file))


def _is_set_outside(document: Document, name: str) -> bool:
    keys = (key for title in BY_NAME for key in getattr(document, title))
    return bool(of_controller(document, name)) or any(matches(key, [name]) or matches(name, [key]) for key in keys)


def _unused(document: Document, part: str, place: Place) -> str | None:
    if place.title in _FOR_COMMANDS:
        return f"a part's [{place.title}] is not read. Set the outer scenario's"
    if place.title == "inputs" and f"{part}.{place.key}" in (document.wires or {}):
        return "a wire gives that input its value"
    return None
