"""From a start as a user gives it to whole states. Under constraints, names are assembled and arrays are checked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, numbers, require_known, unknown
from linkwork.model.rotations import with_unit_quaternions
from linkwork.model.system import DIRECTION, System
from linkwork.solve.assembly.poses import Given, Poses, in_parts, part_of
from linkwork.solve.kernel.projection import START_STRAIN

Start: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | None
# Values by name, as a user gave them.
Named: TypeAlias = Mapping[str, object]


def shared_values(system: System, named: Named, direction: float = 1.0) -> Floats:
    values = system.values.copy()
    for name, value in named.items():
        values[system.positions[name]] = system.checked(name, value)
    values[len(system.positions) + DIRECTION] = direction
    return values


def member_count(columns: Mapping[str, Floats]) -> int:
    """The length that all the per-member arrays share."""
    first = next(iter(columns), None)
    for name, column in columns.items():
        if column.ndim != 1 or not column.size:
            raise InputError.of(name, f"must have one entry for each member, but has the shape {column.shape}.")
        if first and len(column) != len(columns[first]):
            message = f"is given for {len(column):,} members, but {first} for {len(columns[first]):,}."
            raise InputError.of(name, message)
    return len(columns[first]) if first else 1


def starts_of(system: System, key: str, given: Start, named: Named | None = None, t0: float = 0.0) -> Floats:
    """One state, or a row for each member. Constraints are met at `t0`, with the `named` inputs and parameters.

    One start that cannot be assembled is refused. Among many it is left open, and ends only its own member.
    """
    if not system.equations.constraints:
        return plain_starts(system, key, given)
    named = {name: numbers(name, value) for name, value in (named or {}).items()}
    if given is not None and not isinstance(given, Mapping):
        return _checked(system, key, plain_starts(system, key, given), named, t0)
    asked, size = given_values(system, key, given or {}, named)
    first = first_pose(system, t0, np.array(system.start), asked, named)
    if size is None:
        first.require_assembled(asked, key)
        return first.states[0]
    return varied(first, size, asked, named, system.structure.started_by).states


def varied(known: Poses, size: int, given: Given, named: Given, kept: Sequence[str], *, steady: bool = False) -> Poses:
    """From one pose, or one for each member, along the branch to each member's own values. See `Poses.moved`."""
    values, found = _values(known.system, named, np.arange(size)), np.empty((size, len(known.system.states)))
    for part in in_parts(size):
        poses = known[part % len(known.states)]
        found[part] = poses.moved(part_of(given, part), values[part], kept, steady=steady).states
    return Poses(known.system, known.t, found, values)


def started_by(system: System, given: Start) -> tuple[str, ...]:
    """What a start was made from, the most telling first."""
    if given is None or isinstance(given, Mapping):
        return *(given or ()), *system.structure.started_by
    return system.states


def plain_starts(system: System, key: str, given: Start) -> Floats:
    """Names take effect in their order, so a coordinate such as a tilt moves the states that come before it."""
    if given is None or isinstance(given, Mapping):
        columns: dict[str, ArrayLike] = dict(zip(system.states, system.start, strict=True))
        chosen = {name: numbers(name, value) for name, value in (given or {}).items()}
        member_count({name: column for name, column in chosen.items() if column.ndim})
        for name, value in chosen.items():
            if coordinate := system.coordinates.get(name):
                columns |= coordinate.moved(columns, value)
            elif name in columns:
                columns[name] = value
            else:
                raise unknown("state", name, [*system.states, *system.coordinates])
        return np.stack(np.broadcast_arrays(*columns.values()), axis=-1)
    states, size = np.atleast_1d(numbers(key, given)), len(system.states)
    if states.shape[-1] != size:
        each = "each row of starts" if states.ndim > 1 else key
        message = f"{each} has {states.shape[-1]} values but the model has {size} states: {listing(system.states)}."
        raise InputError(message, key=key)
    if not system.structure.quaternions:
        return states
    named = dict(zip(system.states, np.moveaxis(states, -1, 0), strict=True))
    return np.stack(list(with_unit_quaternions(system.structure, key, named).values()), axis=-1)


def given_values(system: System, key: str, given: object, named: Given | None = None) -> tuple[Given, int | None]:
    """The values to assemble from; and the number of members, if they or the `named` values are arrays."""
    if not isinstance(given, Mapping):
        raise InputError.of(key, f'must map names to values, as in {{"theta1": 1.0}}, but is {given!r:.200}.')
    require_known("state or output", given, (*system.states, *system.outputs))
    asked = {name: numbers(name, value) for name, value in given.items()}
    columns = {name: x for name, x in {**(named or {}), **asked}.items() if x.ndim}
    for name in asked.keys() - columns.keys():
        system.checked(name, asked[name])
    size = member_count(columns) if columns else None
    return with_unit_quaternions(system.structure, key, asked), size


def guessed(system: System, t: float, guess: Start, given: Given, named: Named) -> Floats:
    """The state that a guess stands for. If it names outputs, it is the pose that comes nearest to them."""
    if not isinstance(guess, Mapping):
        return plain_starts(system, "guess", guess)
    own = (*system.states, *system.coordinates)
    require_known("state or output", guess, (*own, *system.outputs))
    state = plain_starts(system, "guess", {name: x for name, x in guess.items() if name in own})
    hints = {name: np.array(system.checked(name, x)) for name, x in guess.items() if name not in own}
    return first_pose(system, t, state, {**hints, **given}, named).states[0] if hints else state


def first_pose(system: System, t: float, guess: Floats, given: Given, named: Named) -> Poses:
    """The first member, assembled as far as it can be. A System's own assembled start is moved along its branch."""
    if guess.ndim != 1:
        raise InputError.of("guess", f"has the shape {guess.shape}, but must be one state.")
    first = {name: x.ravel()[:1] for name, x in given.items()}
    values = shared_values(system, {name: np.asarray(x).flat[0] for name, x in named.items()})[None]
    poses = Poses(system, t, guess[None], system.values[None])
    if system.equations.constraints and tuple(guess) == system.start and any(guess) and not poses.strained().any():
        return poses.moved(first, values, system.structure.started_by)
    return replace(poses, values=values).assembled(first)


def _values(system: System, named: Given, members: NDArray[np.intp]) -> Floats:
    values = system.values[None].repeat(len(members), axis=0)
    for name, x in named.items():
        values[:, system.positions[name]] = x[members] if x.ndim else x
    return values


def _meant_for(system: System, t0: float, state: Floats, named: Given) -> Poses | None:
    """One start for many members may be assembled for the System's own values of what varies, or for the first's."""
    shared = {name: x for name, x in named.items() if not x.ndim}
    poses = (Poses(system, t0, state[None], _values(system, each, np.arange(1))) for each in (shared, named))
    return next((each for each in poses if not each.strained(limit=START_STRAIN).any()), None)


def _with_values(known: Poses, named: Given, members: NDArray[np.intp]) -> Poses:
    return replace(known[np.zeros_like(members)], values=_values(known.system, named, members))


def _checked(system: System, key: str, states: Floats, named: Given, t0: float) -> Floats:
    if states.ndim > 2:
        return states
    columns = {name: x for name, x in named.items() if x.ndim}
    size = member_count({key: states[:, 0]} | columns if states.ndim == 2 else columns)
    rows = np.broadcast_to(states, (size, states.shape[-1]))
    if states.ndim == 1 and columns and (known := _meant_for(system, t0, states, named)):
        broken = np.concatenate(
            [_with_values(known, named, part).strained(limit=START_STRAIN) for part in in_parts(size)]
        )
        if not broken.any():
            return states
        found, theirs = rows.copy(), part_of(named, np.flatnonzero(broken))
        found[broken] = varied(known, int(broken.sum()), {}, theirs, system.states, steady=True).states
        return found
    for part in in_parts(size):
        poses = Poses(system, t0, rows[part], _values(system, named, part))
        broken = poses.strained(limit=START_STRAIN) & np.isfinite(np.hstack([poses.states, poses.values])).all(axis=1)
        if broken.any():
            member = int(broken.argmax())
            problem = f"breaks a constraint{f' in member {part[member]:,}' * (size > 1)}: {poses.complaint(member)}."
            cure = "Make it with lw.assemble, for the same t0 and params, or give only a few states, by name."
            raise InputError.of(key, f"{problem} {cure}")
    return states
