"""A System with the starts and values of its members: everything that decides a result."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from linkwork.errors import InputError, listing, numbers, require_known, require_memory, unknown
from linkwork.model.system import DIRECTION, MEMBER, Floats, System, interpret
from linkwork.native.foreign import Outside
from linkwork.solve.settings import Settings

Start: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | None


@dataclass(frozen=True)
class Job:
    system: System
    settings: Settings
    starts: Floats  # (members, states)
    # The System's values as all members share them, but for those at `places`, which `varied` has for each.
    values: Floats
    places: tuple[int, ...]
    varied: Floats  # (members, places)
    # Member i draws the noise of the number first_member + i * member_stride, unless that number is varied too.
    first_member: int = 0
    member_stride: int = 1
    # In place of the settings' span and times: as many rising times for each member. Only `launch` takes this.
    own_times: Floats | None = None

    @property
    def members(self) -> int:
        return len(self.starts)

    @property
    def context(self) -> int:
        """Where the constants begin in the values."""
        return len(self.system.positions)

    def outside(self) -> Outside:
        return Outside(self.system.arrays, [formula.callback for formula in self.system.formulas])

    def first_state(self) -> Floats:
        """The first member's start, followed by its modes before they have settled."""
        return (
            np.concatenate([self.starts[0], np.zeros(len(self.system.modes))]) if self.system.modes else self.starts[0]
        )

    def values_of(self, members: Any) -> Floats:
        """A row of values for each of the members whose numbers are given."""
        values = np.tile(self.values, (len(members), 1))
        values[:, self.context + MEMBER] = self.first_member + np.asarray(members) * self.member_stride
        values[:, self.places] = self.varied[members]
        return values

    def memory(self) -> int:
        """The most numbers that any member's samplers keep outside its modes."""
        if (function := self.system.equations.memory) is None:
            return 0
        columns = [column for column, place in enumerate(self.places) if _reads(function)[place]]
        members = np.unique(self.varied[:, columns], axis=0, return_index=True)[1] if columns else [0]
        arguments = (self.system.arguments(0.0, self.first_state(), values) for values in self.values_of(members))
        return int(min(np.fmax.reduce([1.0, *(interpret(function, each)[0] for each in arguments)]), 1e18))

    def alone(self, member: int) -> Job:
        [values], start = self.values_of([member]), self.starts[member : member + 1].copy()
        return Job(self.system, self.settings, start, values, (), np.empty((1, 0)), int(values[self.context + MEMBER]))

    def extended(self, system: System) -> Job:
        """The same members of a System that was made from this one by adding to it."""
        constants = len(system.positions) + np.arange(len(self.system.constants))
        moved = np.append([system.positions[name] for name in self.system.positions], constants).astype(int)
        values, added = system.values.copy(), system.start[len(self.system.states) :]
        values[moved] = self.values
        starts = np.hstack([self.starts, np.tile(added, (self.members, 1))])
        atol = self.settings.atol
        settings = replace(
            self.settings,
            atol=np.append(atol, np.full(len(added), np.max(atol))) if np.ndim(atol) else atol,
            method="dop853" if self.settings.method == "taylor" and added else self.settings.method,
        )
        places = tuple(moved[list(self.places)].tolist())
        return replace(self, system=system, settings=settings, starts=starts, values=values, places=places)

    def crossed(self, columns: Mapping[str, Floats]) -> Job:
        """All the members, with their own noise, once for each row of these starts and values."""
        system, rows = self.system, len(next(iter(columns.values())))
        own = dict(zip(self.places, self.varied.T, strict=True))
        own.setdefault(self.context + MEMBER, self.first_member + np.arange(self.members) * float(self.member_stride))
        starts, varied = np.tile(self.starts, (rows, 1)), {place: np.tile(each, rows) for place, each in own.items()}
        for name, values in columns.items():
            if name in system.positions:
                varied[system.positions[name]] = np.repeat(values, self.members)
            else:
                starts[:, system.states.index(name)] = np.repeat(values, self.members)
        return replace(self, starts=starts, places=tuple(varied), varied=np.column_stack(list(varied.values())))

    def solved_with(self, **changes: Any) -> Job:
        return replace(self, settings=replace(self.settings, **changes))


@functools.lru_cache(maxsize=16)
def _reads(function: ca.Function) -> Floats:
    """Which of a System's values the function depends on."""
    return ca.vertcat(*(ca.DM(function.jac_sparsity(0, argument), 1).T for argument in (3, 4, 5))).full()


def single_job(system: System, settings: Settings, x0: Start, named: Mapping[str, Any]) -> Job:
    start = starts_of(system, "x0", x0)
    if start.ndim != 1:
        raise InputError(f"x0 has the shape {start.shape}, but must be one state. For many, use ensemble.", key="x0")
    if not np.isfinite(start).all():
        index = np.isfinite(start).argmin()
        raise InputError(f"{system.states[index]} starts at {start[index]}, but must be finite.", key="x0")
    return Job(
        system,
        settings,
        np.array(start, ndmin=2),
        shared_values(system, named, settings.direction),
        (),
        np.empty((1, 0)),
    )


def ensemble_job(system: System, settings: Settings, starts: Start, named: Mapping[str, Any]) -> Job:
    """One start or one value serves every member. NaN is let through, and ends only its own member."""
    states = starts_of(system, "starts", starts)
    if states.ndim > 2:
        raise InputError(f"starts has the shape {states.shape}, but must be (members, states).", key="starts")
    arrays = {name: numbers(name, value) for name, value in named.items()}
    columns = {name: array for name, array in arrays.items() if array.ndim}
    members = _members({"starts": states[:, 0]} | columns if states.ndim == 2 else columns)
    require_room(system, settings, members, len(columns))
    for name, array in columns.items():
        system.check_range(name, array)
    return Job(
        system,
        settings,
        np.broadcast_to(states.copy(), (members, len(system.states))),
        shared_values(system, {name: x for name, x in named.items() if name not in columns}, settings.direction),
        tuple(system.positions[name] for name in columns),
        np.column_stack(list(columns.values())) if columns else np.empty((members, 0)),
    )


def require_room(system: System, settings: Settings, members: int, varied: int) -> None:
    samples = 0 if settings.times is None else len(settings.times)
    row = (len(system.states) + len(system.modes)) * (2 + samples) + varied + 6
    what = f"{members:,} members" + f" at {samples:,} times each" * bool(samples)
    require_memory(8.0 * members * row, what, "Ask for fewer members or times.", key="starts")


def checked_system(system: System) -> System:
    if not isinstance(system, System):
        raise InputError(f"the first argument must be a System, from chain, ode or load, but is {system!r:.200}.")
    return system


def prepared(
    system: System, params: Any = None, inputs: Any = None, events: Any = None
) -> tuple[System, dict[str, Any]]:
    """The System with a run's signals and events built in, and the values that the run gives by name."""
    checked_system(system)
    for key, given in (("params", params), ("inputs", inputs)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"{key} must map names to values, but is {given!r:.200}.", key=key)
    if inputs or events is not None or system.signals or any(map(_varies, (params or {}).values())):
        from linkwork.model.driving import driven

        system, params, inputs = driven(system, params or {}, inputs or {}, events)
    require_known("parameter", params or (), system.params)
    require_known("input", inputs or (), system.inputs)
    return system, {**(params or {}), **(inputs or {})}


def with_signals(system: System) -> System:
    """The System as a plain run meets it: with its own signals built in, and their settings as parameters."""
    return prepared(system)[0]


def _varies(value: object) -> bool:
    return callable(value) or hasattr(value, "_terms")  # A Signal, told without loading its module.


def shared_values(system: System, named: Mapping[str, Any], direction: float = 1.0) -> Floats:
    values = system.values.copy()
    for name, value in named.items():
        values[system.positions[name]] = system.checked(name, value)
    values[len(system.positions) + DIRECTION] = direction
    return values


def starts_of(system: System, key: str, given: Start) -> Floats:
    if given is None or isinstance(given, Mapping):
        columns: dict[str, Any] = dict(zip(system.states, system.start, strict=True))
        chosen = {name: numbers(name, value) for name, value in (given or {}).items()}
        _members({name: column for name, column in chosen.items() if column.ndim})
        for name, value in chosen.items():
            if coordinate := system.coordinates.get(name):
                columns |= coordinate.moved(columns, value)
            elif name not in columns:
                raise unknown("state", name, [*system.states, *system.coordinates])
        columns |= {name: value for name, value in chosen.items() if name in columns}
        return np.stack(np.broadcast_arrays(*columns.values()), axis=-1)
    states, size = np.atleast_1d(numbers(key, given)), len(system.states)
    if states.shape[-1] != size:
        each = "each row of starts" if states.ndim > 1 else key
        message = f"{each} has {states.shape[-1]} values but the model has {size} states: {listing(system.states)}."
        raise InputError(message, key=key)
    return states


def _members(columns: Mapping[str, Floats]) -> int:
    """The length that all the per-member arrays share."""
    first = next(iter(columns), None)
    for name, column in columns.items():
        if column.ndim != 1 or not column.size:
            raise InputError(f"{name} must have one entry for each member, but has the shape {column.shape}.", key=name)
        if first and len(column) != len(columns[first]):
            message = f"{name} is given for {len(column):,} members, but {first} for {len(columns[first]):,}."
            raise InputError(message, key=name)
    return len(columns[first]) if first else 1
