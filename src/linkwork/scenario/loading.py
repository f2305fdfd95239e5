"""From a scenario file to a System, with every error given its place in the file."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from linkwork.errors import InputError, as_list
from linkwork.files.tables.record import Record, noting
from linkwork.mechanics.part import Part
from linkwork.model.system import System
from linkwork.scenario import joining, overrides, source
from linkwork.scenario.build import inputs, signals, starts, systems, values
from linkwork.scenario.build.loops import Loops
from linkwork.scenario.build.robots import Asked, robot_of
from linkwork.scenario.build.unused import warn_of_unused_sections
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.validation import validated

# The changes that are made before the file is read. So no file can ask for xacro, which runs code.
ENCODING, XACRO = "scenario.encoding", "scenario.xacro"
_FOR_ROBOTS = ("urdf.floating", "urdf.spatial")


@dataclass(frozen=True)
class Scenario:
    name: str
    # With all changes made and in SI, so that it alone repeats the run. A command converts its own section, in a copy.
    document: Document
    # The loop of the chosen controller, or without one the plant.
    system: System
    loops: Loops
    # Where each of the changes that it was opened with went.
    changes: Mapping[str, overrides.Place]
    part_files: tuple[Path, ...] = ()  # Those that its [[system]] sections named.
    records: tuple[Record, ...] = ()  # The tables that it read.
    asked: Asked = field(default_factory=Asked)

    def changed(self, changes: Mapping[str, object]) -> Scenario:
        return _opened(self.name, self.document.given(), changes, joining.Origin(), self.asked, self.part_files)

    def restarted(self, state: Mapping[str, float], changes: Mapping[str, object]) -> Scenario:
        """From a whole state. What constraints decide is left to the guess, so that a length can still be changed."""
        whole = self.changed({**changes, **{f"start.{name}": x for name, x in state.items()}})
        if not (plant := whole.loops.plant).equations.constraints:
            return whole
        short = whole.replaced(**starts.shortest_start(plant, whole.document)).changed({})
        # A trim takes the place of the guess, and may be on another branch.
        return short if np.allclose(short.loops.plant.start, plant.start, 1e-9, 1e-9) else whole

    def replaced(self, **sections: object) -> Scenario:
        """With other sections for the commands, which leave its System as it is."""
        return replace(self, document=self.document.replaced(**sections))

    @property
    def title(self) -> str:
        return self.document.title or self.name


def load(
    scenario: str | os.PathLike[str],
    *,
    controller: str | None = None,
    encoding: str | None = None,
    floating: bool | None = None,
    spatial: bool | None = None,
    parts: Iterable[Part] = (),
    xacro: bool | Mapping[str, object] = False,
) -> System:
    """The System of a scenario file, an example, or a robot's URDF or MJCF file, with its parameters, inputs and start.

    Args:
        controller: by default the loop of the scenario's first is closed, if it has any. "none" gives the bare plant.
        encoding: for a file whose own is guessed wrongly.
        floating: whether a robot's base is set free.
        spatial: whether a robot is in space. By default it is, unless its joints keep it in one plane.
        parts: contacts, forces, constraints, points and sensors, for the links of a robot in space.
        xacro: allows xacro to be expanded, which runs the code in it. A mapping also gives its arguments.
    """
    for part in (given := tuple(as_list(parts))):
        if not isinstance(part, Part):
            raise InputError.of("parts", f'must hold such values as Contact("toe", "foot"), not {part!r:.200}.')
    changes: dict[str, object] = {"loop.controller": controller, ENCODING: encoding, XACRO: xacro}
    changes |= {"urdf.floating": floating, "urdf.spatial": spatial}
    if isinstance(xacro, Mapping):
        changes |= {XACRO: True, "urdf.args": dict(xacro)}
    return open_scenario(scenario, {key: each for key, each in changes.items() if each is not None}, given).system


def open_scenario(
    scenario: str | os.PathLike[str], changes: Mapping[str, object] | None = None, parts: tuple[Part, ...] = ()
) -> Scenario:
    path, changes = source.locate(scenario), dict(changes or {})
    if not isinstance(xacro := changes.pop(XACRO, False), bool):
        raise InputError.of("xacro", f"must be true or false, but is {xacro!r:.80}.")
    with within(os.fspath(scenario)):
        tables = source.read(path, str(changes.pop(ENCODING)) if ENCODING in changes else None)
        if "urdf" not in tables and (keys := [key for key in _FOR_ROBOTS if key in changes]):
            raise InputError.of(keys[0], "is for a robot's file, but this has no [urdf].")
    signals.anchor_files(tables, path.parent)

    return _opened(os.fspath(scenario), tables, changes, joining.Origin(path.parent, (path,)), Asked(xacro, parts))


def _part(
    asked: Asked, name: str, tables: Mapping[str, object], changes: Mapping[str, object], origin: joining.Origin
) -> joining.Opened:
    part = _opened(name, tables, changes, origin, Asked(asked.xacro))
    return joining.Opened(part.document, part.system, part.changes)


def _opened(
    name: str,
    tables: Mapping[str, object],
    changes: Mapping[str, object],
    origin: joining.Origin,
    asked: Asked,
    known: tuple[Path, ...] = (),
) -> Scenario:
    with within(name), noting() as records:
        tables, keyed, named = overrides.with_keys(tables, changes)
        robot = robot_of(document := validated(dict(tables)), asked)
        document = systems.with_units(document, robot)
        document, parts, passed = joining.with_systems(document, named, origin, functools.partial(_part, asked))
        named = {key: value for key, value in named.items() if key not in passed}
        plant = inputs.with_disturbances(systems.build(document, parts, robot), document)
        own_start = document.start
        document, places = overrides.with_names(document, plant, named)
        warn_of_unused_sections(document)
        document = values.in_si(document, plant)
        plant = values.with_values(plant, document)
        document = values.with_free_inputs(document, plant)
        restarted = [place.key for place in places.values() if place.title == "start"]
        document = values.with_start_changed(document, plant, own_start, restarted)
        loops = Loops(document, *values.started(plant, document))
        system = loops.closed(loops.chosen)
        loops.check_other_params()
        document = values.with_loop_params_in_si(loops.document, system)
        files = (*known, *filter(None, origin.opened))
        return Scenario(name, document, system, loops, places | keyed | passed, files, tuple(records), asked)
