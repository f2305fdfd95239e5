"""`simulate` and `ensemble`, and the way from any solve to the check of its compiled functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from numpy.typing import ArrayLike

from linkwork.errors import OutcomeWarning, warn
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.diagnosis.messages import advice, explain, missed_event
from linkwork.solve.diagnosis.stiffness import Stiffness
from linkwork.solve.initial_state import check_start
from linkwork.solve.job import Job
from linkwork.solve.options import Client, Inputs
from linkwork.solve.outcome import Outcome, broke_down
from linkwork.solve.requests import ensemble_job, prepared, single_job
from linkwork.solve.results import Run, Runs, solve_all, solve_one, tally
from linkwork.solve.settings import checked_settings

if TYPE_CHECKING:
    from linkwork.model.events import Events

_Result = TypeVar("_Result", Run, Runs)
_Found = TypeVar("_Found")


def simulate(
    system: System,
    x0: Start = None,
    until: float | None = None,
    *,
    t0: float = 0.0,
    method: str | None = None,
    dt: float | None = None,
    rtol: float | None = None,
    atol: ArrayLike | None = None,
    max_step: float | None = None,
    max_steps: int | None = None,
    times: ArrayLike | None = None,
    every: float | None = None,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    progress: bool | None = None,
) -> Run:
    """Solve a System from the state `x0` at time `t0` to the time `until`, which may be earlier.

    Args:
        x0: every state in order, or a mapping of those that differ from `system.start`.
        until: by default the last of `times`.
        method: "euler", "rk4", "rk45", "dop853", "taylor", "stiff", "gauss" or "gauss8". By default "rk4" if `dt` is
            given, and otherwise the quicker of "dop853" and "taylor" for the tolerance.
        dt: a fixed step, for any method. Without it, steps adapt to the tolerances.
        rtol, atol: the error allowed in a step is atol + rtol |x|; by default 1e-12 + 1e-9 |x|.
        max_step: the longest step that may be chosen.
        max_steps: the attempts after which the run is given up; by default five million more than `dt` or
            `max_step` make certain.
        times, every: when to report the state. By default after each step. They never change the steps.
        params: values that replace the System's own.
        inputs: for each input that is not zero, a number, a signal, or a function of time.
        events: an `Event`, or a list of them, to add to the System's own.
        progress: whether long work shows a bar; by default only in a terminal or notebook.

    A run that breaks down is returned with what it had, its `outcome` and its `message`, after a warning.
    """

    def solve(system: System) -> Run:
        system, named = prepared(system, params, inputs, events)
        settings = checked_settings(system, until, t0, method, dt, rtol, atol, max_step, max_steps, times, every)
        job = single_job(system, settings, x0, named)
        check_start(system, settings.t0, job.first_state(), job.values)
        return solve_one(job, progress)

    run = _verified(solve, system)
    if run.outcome > Outcome.STOPPED or run.stiffness:
        warn(run.message, OutcomeWarning)
    elif missed := run.events and missed_event(run._job, run._state[-1], run.t[-1], _happened(run)):
        warn(missed)
    return run


def _happened(result: Run | Runs) -> list[str]:
    return [name for name, log in result.events.items() if len(log.t)]


def ensemble(
    system: System,
    starts: Start = None,
    until: float | None = None,
    *,
    t0: float = 0.0,
    method: str | None = None,
    dt: float | None = None,
    rtol: float | None = None,
    atol: ArrayLike | None = None,
    max_step: float | None = None,
    max_steps: int | None = None,
    times: ArrayLike | None = None,
    every: float | None = None,
    params: Mapping[str, ArrayLike] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    threads: int | None = None,
    client: Client | None = None,
    progress: bool | None = None,
) -> Runs:
    """Solve many runs of one System at once. Each member has its own steps and outcome, as it would alone.

    Args:
        starts: (members, states); or one state for all; or a mapping from states to a value or an array.
        params, inputs: each value is one for all, or an array with an entry for each member. A signal serves all.
        times, every: when to keep the state. By default only the final states are kept.
        threads: by default one for each core.
        client: a Dask client, whose workers then share the members.

    The other arguments are those of `simulate`. One warning tells of any members that broke down.
    """
    stiff: dict[int, Stiffness] = {}

    def solve(system: System) -> Runs:
        nonlocal stiff
        system, named = prepared(system, params, inputs, events)
        settings = checked_settings(system, until, t0, method, dt, rtol, atol, max_step, max_steps, times, every)
        runs, stiff = solve_all(ensemble_job(system, settings, starts, named), thread_count(threads), progress, client)
        return runs

    runs = _verified(solve, system)
    job, failed = runs._job, broke_down(runs.outcome)
    if failed.any():
        first = int(failed.argmax())
        outcome, final = Outcome(runs.outcome[first]), runs._record.final[first]
        why = explain(job.alone(first), outcome, runs.t_end[first], final, stiff.get(first))
        warn(
            f"of {len(runs):,} members, some broke down: {tally(runs.outcome[failed])}. Member {first}: {why}",
            OutcomeWarning,
        )
    elif stiff:
        first = min(stiff)
        warn(f"member {first}: {advice(job, stiff[first])}", OutcomeWarning)
    elif missed := runs.events and missed_event(job.alone(0), runs._record.final[0], runs.t_end[0], _happened(runs)):
        warn(f"member 0: {missed}", OutcomeWarning)
    return runs


def _verified(solve: Callable[[System], _Result], system: System) -> _Result:
    result = solve(system)
    if not result.system.traced_functions:  # Then the tracer need not even be loaded.
        return result
    from linkwork.solve.verification import verified

    return verified(system, result, solve)


def spot_checked(work: Callable[[System], tuple[_Found, Job]], system: System) -> _Found:
    """For work that keeps no paths. It gives its result and a few typical members, which are solved to be verified."""
    found, typical = work(system)

    def solve(remade: System) -> Runs:
        nonlocal found, typical
        found, typical = work(remade)
        return solve_all(typical, 1)[0]

    if any(traced.tape for traced in typical.system.traced_functions):
        from linkwork.solve.verification import verified

        verified(system, solve_all(typical, 1)[0], solve)
    return found
