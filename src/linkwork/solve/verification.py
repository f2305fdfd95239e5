"""Check the machine code of users' functions against the functions themselves, along a solved path."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import LinkworkError
from linkwork.model.system import System
from linkwork.model.tracing import remaking
from linkwork.model.tracing.checking import raising
from linkwork.model.tracing.expressing import graph_of
from linkwork.model.tracing.tape import Structure, Tape
from linkwork.model.tracing.traced_function import TracedFunction, settling
from linkwork.native.foreign import Outside
from linkwork.native.rowwise import RowWise
from linkwork.solve import readout
from linkwork.solve.backends.threads import launch
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run, Runs

# A path with fewer points than the first is solved again for the second, if there are branches to look for in it.
_FEWEST_POINTS, _MOST_POINTS = 64, 2048
_SMOOTH_POINTS = 256
# A function without branches has nothing more to show after this many paths. No more than the second are remembered.
_SMOOTH_PATHS, _MOST_PATHS = 8, 1000

_Result = TypeVar("_Result", Run, Runs)


@functools.lru_cache(maxsize=64)
def _compiled(structure: Structure) -> RowWise:
    return RowWise(graph_of(structure), hasty=True)


def machine_code(tape: Tape, points: Floats) -> Floats:
    return _compiled(tape.structure)(len(points), [points, np.array([tape.constants])], Outside([tape.table]))


def verified(system: System, result: _Result, solve: Callable[[System], _Result]) -> _Result:
    """The result of `solve(system)`; or if that was compiled wrongly, the result with the faulty functions called."""
    while traced_functions := corrected(result):
        with settling(traced_functions):
            result = solve(system := remaking.remade(system))
        for traced, now in zip(traced_functions, result.system.traced_functions, strict=False):
            if traced.callback and not now.callback:
                assert traced.obstacle
                raise LinkworkError(f"{traced.complaint}, so this run would be wrong. Please {traced.obstacle.cure}.")
    return result


def corrected(result: Run | Runs) -> list[TracedFunction] | None:
    """If a compiled function differs from the plain one on this path: the System's traces, with that one called."""
    job = result._job
    traced_functions, settings = list(job.system.traced_functions), job.settings
    if any(each.tape and each.tape.raises and each.function for each in traced_functions) and _met_nan(result):
        # Machine code has NaN where the function raises. Only the function itself can tell if that was the cause.
        return [
            each.called(raising(each.function)) if each.tape and each.tape.raises and each.function else each
            for each in traced_functions
        ]
    numbers = (job.starts, job.varied, job.values, *job.system.arrays)
    key = hash((settings.t0, settings.until, *(each.tobytes() for each in numbers)))
    due = [number for number, traced in enumerate(traced_functions) if _is_due(traced, key)]
    if not due:
        return None
    for member, t, state in _paths(result, any(traced_functions[number].branches for number in due)):
        for number in due:
            traced = traced_functions[number]
            traced_functions[number] = traced.verified(_arguments(member, traced, t, state), machine_code)
    if any(traced_functions[number].callback for number in due):
        return traced_functions
    for number in due:
        if len(traced_functions[number].paths) < _MOST_PATHS:
            traced_functions[number].paths.add(key)
    return None


def _met_nan(result: Run | Runs) -> bool:
    return bool(np.isin(result.outcome, (Outcome.UNDEFINED, Outcome.STALLED)).any())


def _is_due(traced: TracedFunction, key: int) -> bool:
    if not (traced.tape and traced.function) or key in traced.paths:
        return False
    return traced.branches or len(traced.paths) < _SMOOTH_PATHS


def _paths(result: Run | Runs, branches: bool) -> list[tuple[Job, Floats, Floats]]:
    """For a run, or for a few members of an ensemble: the job, the times, and the states with their modes."""
    job = result._job
    branches &= not job.system.equations.calls_python  # A function that keeps state must not be run a second time.
    sparse = branches and job.settings.times is not None and len(job.settings.times) < _FEWEST_POINTS
    if isinstance(result, Run):
        return [_solved_again(job, result.t_end) if sparse else (job, result.t, result._state)]
    record, paths = result._record, []
    # Contacts cost steps, so the member with the most of them is the likeliest to have met one.
    for member in sorted({0, int(result.steps.argmax()), len(result) - 1}):
        alone, end = job.alone(member), result.t_end[member]
        if sparse or (branches and not result.t.size):
            paths.append(_solved_again(alone, end))
        else:
            paths.append((alone, np.append(result.t, end), np.vstack([record.samples[member], record.final[member]])))
    return paths


def _solved_again(job: Job, end: float) -> tuple[Job, Floats, Floats]:
    times = np.linspace(job.settings.t0, end, _MOST_POINTS)
    return job, times, launch(job.solved_with(times=times)).samples[0]


def _arguments(job: Job, traced: TracedFunction, t: Floats, state: Floats) -> Floats:
    """A row for each point of the path. An argument that the run does not show keeps its value from the start."""
    every = 1 + (len(t) - 1) // (_MOST_POINTS if traced.branches else _SMOOTH_POINTS)
    t, state, system = t[::every], state[::every], job.system
    assert traced.function and traced.start is not None
    sources = traced.as_joined(traced.function.sources or traced.names)
    if sources == ("t", *system.states):
        rows = np.column_stack([t, state[:, : len(system.states)]])
    else:
        readable = set(system.names) - set(system.outputs if system.equations.calls_python else ())
        shown = [column for column, name in enumerate(sources) if name in readable]
        rows = np.tile(traced.start, (len(t), 1))
        rows[:, shown] = readout.read(job, [sources[column] for column in shown], t, state[None])[0]
    if len(rows) < _FEWEST_POINTS:
        rows = np.vstack([traced.start, rows])
    return rows if np.isfinite(rows.sum()) else rows[np.isfinite(rows).all(axis=1)]
