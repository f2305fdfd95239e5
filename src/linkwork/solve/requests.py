"""From what a user asks for to a Job, with each mistake refused by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from linkwork.errors import InputError, numbers, require_known, require_memory
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Named as Named
from linkwork.solve.assembly.starts import Start as Start
from linkwork.solve.assembly.starts import member_count, shared_values, started_by, starts_of
from linkwork.solve.job import Job
from linkwork.solve.settings import Settings, is_hopeless, too_short


def require_system(system: System) -> System:
    if not isinstance(system, System):
        raise InputError(f"the first argument must be a System, from chain, ode or load, but is {system!r:.200}.")
    return system


def checked_system(system: System) -> System:
    """The System to work with, which has the numbers that its functions read now if they follow changes."""
    if require_system(system).traced_functions and any(each.follows_changes for each in system.traced_functions):
        from linkwork.model.tracing.renewing import up_to_date

        return up_to_date(system)
    return system


def prepared(
    system: System, params: Named | None = None, inputs: Named | None = None, events: object = None
) -> tuple[System, dict[str, Any]]:
    """The System with a run's signals and events built in, and the values that the run gives by name."""
    system = checked_system(system)
    for key, given in (("params", params), ("inputs", inputs)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError.of(key, f"must map names to values, but is {given!r:.200}.")
    if inputs or events is not None or system.signals or any(map(_varies, (params or {}).values())):
        from linkwork.model.driving import driven

        system, params, inputs = driven(system, params or {}, inputs or {}, events)
    require_known("parameter", params or (), system.params)
    if taken := [name for name in inputs or () if name in system.outputs and system.structure.driven]:
        cure = "To add a load, give the plant an input for it; to add to a PID's command, use its offset."
        raise InputError(
            f'"{taken[0]}" is an output now, since a controller, wire or signal sets it. {cure}', key=taken[0]
        )
    require_known("input", inputs or (), system.inputs)
    return system, {**(params or {}), **(inputs or {})}


def with_signals(system: System) -> System:
    """The System as a plain run meets it: with its own signals built in, and their settings as parameters."""
    return prepared(system)[0]


def _varies(value: object) -> bool:
    return callable(value) or hasattr(value, "_terms")  # A Signal, told without loading its module.


def single_job(system: System, settings: Settings, x0: Start, named: Named) -> Job:
    start = starts_of(system, "x0", x0, named, settings.t0)
    if start.ndim != 1:
        raise InputError.of("x0", f"has the shape {start.shape}, but must be one state. For many, use ensemble.")
    if not np.isfinite(start).all():
        index = np.isfinite(start).argmin()
        raise InputError(f"{system.states[index]} starts at {start[index]}, but must be finite.", key="x0")
    values = shared_values(system, named, settings.direction)
    return _feasible(Job(system, settings, np.array(start, ndmin=2), values, started_by=started_by(system, x0)))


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
    arrays = {name: numbers(name, value) for name, value in named.items()}
    columns = {name: array for name, array in arrays.items() if array.ndim}
    member_count(columns)
    for name, array in columns.items():
        system.check_range(name, array)
    states = starts_of(system, "starts", starts, arrays, settings.t0)
    if states.ndim > 2:
        raise InputError.of("starts", f"has the shape {states.shape}, but must be (members, states).")
    members = member_count({"starts": states[:, 0]} | columns if states.ndim == 2 else columns)
    require_room(system, settings, members, len(columns))
    values = shared_values(system, {name: x for name, x in named.items() if name not in columns}, settings.direction)
    states = np.array(states, ndmin=2)
    by_name = starts if isinstance(starts, Mapping) else {}
    held = tuple(name for name, x in by_name.items() if np.ndim(x) and name in system.states)
    job = Job(system, settings, states[:1], values, started_by=started_by(system, starts), held=held)
    return _feasible(job.with_members(members, columns, states))


def require_room(system: System, settings: Settings, members: int, varied: int) -> None:
    samples = 0 if settings.times is None else len(settings.times)
    row = (len(system.states) + len(system.modes)) * (2 + samples) + varied + 6
    what = f"{members:,} members" + f" at {samples:,} times each" * bool(samples)
    require_memory(8.0 * members * row, what, "Ask for fewer members or times.", key="starts")
