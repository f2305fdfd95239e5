"""A scenario's start. It is assembled if there are constraints, or if [start] names an output."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from linkwork.errors import InputError
from linkwork.model.rotations import with_unit_quaternions
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.solve.assembly.poses import Given, Poses
from linkwork.solve.assembly.starts import plain_starts
from linkwork.solve.requests import with_signals


def is_assembled(system: System, start: Collection[str]) -> bool:
    return bool(system.equations.constraints) or not set(start) <= {*system.states, *system.coordinates}


def with_guess(system: System, document: Document) -> System:
    return replace(system, start=tuple(plain_starts(system, "guess", document.guess).tolist()))


def with_start(system: System, document: Document) -> System:
    """The start is laid over the System's own, which is the guess."""
    if not is_assembled(system, document.start):
        return replace(system, start=tuple(plain_starts(system, "start", document.start).tolist()))
    [state] = _assembled(system, document, document.start).states.tolist()
    structure = system.structure | Structure(started_by=tuple(document.start))
    return replace(system, start=tuple(state), structure=structure)


def with_start_moved(
    document: Document, system: System, own: Mapping[str, object], changed: Collection[str]
) -> Document:
    """The file's guess is for its `own` start. So that is assembled, and moved along its branch to what is `changed`.

    The result becomes the guess, and those of the file's values that had to give way are left out.
    """
    try:
        poses = _assembled(with_guess(system, document), document, own)
    except InputError:  # The change may be what mends it.
        return document
    given = _arrays({name: document.start[name] for name in changed})
    poses = poses.moved(given, poses.values, list(own))
    with within("start"):
        poses.require_assembled(given, "start")
    start = {name: x for name, x in document.start.items() if np.isclose(poses.read([name])[name], x, 1e-8, 1e-8)}
    return document.replaced(start=start, guess=dict(zip(system.states, poses.states[0].tolist(), strict=True)))


def shortest_start(system: System, document: Document) -> dict[str, dict[str, float]]:
    """The sections that give the System's start by its independent states, with all of them as the guess."""
    driven, state = with_signals(system), dict(zip(system.states, system.start, strict=True))
    poses = Poses(driven, document.run.t0 or 0.0, np.array([system.start]), driven.values[None])
    return {"start": {name: state[name] for name in poses.independent([], system.states)}, "guess": state}


def _assembled(system: System, document: Document, start: Mapping[str, object]) -> Poses:
    driven, given = with_signals(system), with_unit_quaternions(system.structure, "start", _arrays(start))
    with within("start"):
        poses = Poses(driven, document.run.t0 or 0.0, np.array([system.start]), driven.values[None]).assembled(given)
        poses.require_assembled(given, "start")
    return poses


def _arrays(values: Mapping[str, object]) -> Given:
    return {name: np.array(value) for name, value in values.items()}
