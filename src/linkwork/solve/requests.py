"""From what a user asks for to a Job, with each mistake refused by name."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, numbers, require_known, require_memory, unknown
from linkwork.model.system import DIRECTION, System
from linkwork.solve.job import Job
from linkwork.solve.settings import Settings, is_hopeless, too_short

Start: TypeAlias = ArrayLike | Mapping[str, ArrayLike] | None
# Values by name, as a user gave them.
Named: TypeAlias = Mapping[str, object]


def checked_system(system: System) -> System:
    if not isinstance(system, System):
        raise InputError(f"the first argument must be a System, from chain, ode or load, but is {system!r:.200}.")
    return system


def prepared(
    system: System, params: Named | None = None, inputs: Named | None = None, events: object = None
) -> tuple[System, dict[str, Any]]:
    """The System with a run's signals and events built in, and the values that the run gives by name."""
    checked_system(system)
    for key, given in (("params", params), ("inputs", inputs)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError.of(key, f"must map names to values, but is {given!r:.200}.")
    if inputs or events is not None or system.signals or any(map(_varies, (params or {}).values())):
        from linkwork.model.driving import driven

        system, params, inputs = driven(system, params or {}, inputs or {}, events)
    require_known("parameter", params or (), system.params)
    if taken := [name for name in inputs or () if name in system.outputs and system.structure.driven]:
        cure = "To add a load, give the plant an input for it; to add to a PID's command, use its offset."
        raise InputError(f'"{taken[0]}" is an output now, since a controller or signal sets it. {cure}', key=taken[0])
    require_known("input", inputs or (), system.inputs)
    return system, {**(params or {}), **(inputs or {})}


def with_signals(system: System) -> System:
    """The System as a plain run meets it: with its own signals built in, and their settings as parameters."""
    return prepared(system)[0]


def _varies(value: object) -> bool:
    return callable(value) or hasattr(value, "_terms")  # A Signal, told without loading its module.


def single_job(system: System, settings: Settings, x0: Start, named: Named) -> Job:
    start = starts_of(system, "x0", x0)
    if start.ndim != 1:
        raise InputError.of("x0", f"has the shape {start.shape}, but must be one state. For many, use ensemble.")
    if not np.isfinite(start).all():
        index = np.isfinite(start).argmin()
        raise InputError(f"{system.states[index]} starts at {start[index]}, but must be finite.", key="x0")
    values = shared_values(system, named, settings.direction)
    return _feasible(Job(system, settings, np.array(start, ndmin=2), values))


def _feasible(job: Job) -> Job:
    if job.system.equations.periods is not None:
        for number, period in enumerate(job.periods().tolist()):
            if is_hopeless(job.system, job.settings, period):
                raise too_short(job.period_name(number), period, abs(job.settings.until - job.settings.t0))
    return job


def still_job(system: System, x0: Start = None, named: Named | None = None) -> Job:
    """A job that is only read, and never solved."""
    return single_job(system, Settings(0.0, 1e-300, "euler"), x0, named or {})


def ensemble_job(system: System, settings: Settings, starts: Start, named: Named) -> Job:
    """One start or one value serves every member. NaN is let through, and ends only its own member."""
    states = starts_of(system, "starts", starts)
    if states.ndim > 2:
        raise InputError.of("starts", f"has the shape {states.shape}, but must be (members, states).")
    arrays = {name: numbers(name, value) for name, value in named.items()}
    columns = {name: array for name, array in arrays.items() if array.ndim}
    members = _members({"starts": states[:, 0]} | columns if states.ndim == 2 else columns)
    require_room(system, settings, members, len(columns))
    for name, array in columns.items():
        system.check_range(name, array)
    values = shared_values(system, {name: x for name, x in named.items() if name not in columns}, settings.direction)
    states = np.array(states, ndmin=2)
    return _feasible(Job(system, settings, states[:1], values).with_members(members, columns, states))


def require_room(system: System, settings: Settings, members: int, varied: int) -> None:
    samples = 0 if settings.times is None else len(settings.times)
    row = (len(system.states) + len(system.modes)) * (2 + samples) + varied + 6
    what = f"{members:,} members" + f" at {samples:,} times each" * bool(samples)
    require_memory(8.0 * members * row, what, "Ask for fewer members or times.", key="starts")


def shared_values(system: System, named: Named, direction: float = 1.0) -> Floats:
    values = system.values.copy()
    for name, value in named.items():
        values[system.positions[name]] = system.checked(name, value)
    values[len(system.positions) + DIRECTION] = direction
    return values


def starts_of(system: System, key: str, given: Start) -> Floats:
    """Names take effect in their order, so a coordinate such as a tilt moves the states that come before it."""
    if given is None or isinstance(given, Mapping):
        columns: dict[str, ArrayLike] = dict(zip(system.states, system.start, strict=True))
        chosen = {name: numbers(name, value) for name, value in (given or {}).items()}
        _members({name: column for name, column in chosen.items() if column.ndim})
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
    return states


def _members(columns: Mapping[str, Floats]) -> int:
    """The length that all the per-member arrays share."""
    first = next(iter(columns), None)
    for name, column in columns.items():
        if column.ndim != 1 or not column.size:
            raise InputError.of(name, f"must have one entry for each member, but has the shape {column.shape}.")
        if first and len(column) != len(columns[first]):
            message = f"is given for {len(column):,} members, but {first} for {len(columns[first]):,}."
            raise InputError.of(name, message)
    return len(columns[first]) if first else 1
