"""How well a loop did, as integrals that the solver takes along with the run."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np

from linkwork.errors import InputError
from linkwork.interrupts import interruptible
from linkwork.model.draft import Draft
from linkwork.model.functions import express
from linkwork.model.hybrid import sampling
from linkwork.model.system import System
from linkwork.solve.backends.kernels import width_for
from linkwork.solve.backends.threads import expect, thread_count
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run, Runs, solve_all

# How often the error of a System without samples of its own is read for its peak.
_READINGS = 5000


@dataclass(frozen=True, eq=False)
class Performance:
    """Each is a number for a run, and an array for an ensemble. They cover the time that a member lasted.

    Attributes:
        held: whether it reached the end, without being stopped by an event or breaking down.
        survival: the seconds that it lasted.
        rms, peak: of the error. The peak is read at the controllers' samples, or without any at 5,000 moments.
        effort: the RMS of the inputs that controllers set.
        saturated: the seconds for which a limit cut a command, be it a controller's, an actuator's or the plant's own.
    """

    held: Any
    survival: Any
    rms: Any
    peak: Any
    effort: Any
    saturated: Any


def performance(result: Run | Runs, error: str, *, effort: str | None = None) -> Performance:
    """Score a run or an ensemble, which is solved again for it.

    Args:
        error: what should be zero: a name, or text such as "x - pid.target".
        effort: a name or text to take in place of the inputs that controllers set.
    """
    if not isinstance(result, Run | Runs) or result.settings.direction < 0:
        raise InputError(f"give a forward result of simulate or ensemble, not {result!r:.200}.")
    found = scored(scoring(result.job_with(), error, effort))[0]
    found = replace(found, held=result.outcome == Outcome.REACHED_END, survival=result.t_end - result.settings.t0)
    return found if isinstance(result, Runs) else Performance(*(np.ravel(x)[0].item() for x in vars(found).values()))


def scoring(job: Job, error: str, effort: str | None) -> Job:
    """The job that `scored` takes, whose kernel is being compiled. A member can be solved again with the same."""
    settings, threads = job.settings, thread_count(None)
    interval = (settings.until - settings.t0) / _READINGS
    interval = settings.dt * np.ceil(interval / settings.dt) if settings.dt else interval
    job = job.extended(_with_scores(job.system, error, effort, interval)).solved_with(times=None)
    expect(job := replace(job, width=width_for(job, threads)), threads)
    return job


def scored(job: Job, progress: bool | None = False) -> tuple[Performance, Runs]:
    settings, runs = job.settings, solve_all(job, thread_count(None), progress)[0]
    squares, peak, last, work, saturated = runs[["(error)", "(peak)", "(last error)", "(effort)", "(saturated)"]].T
    survival = runs.t_end - settings.t0
    with np.errstate(all="ignore"):
        rms, work = np.sqrt(np.maximum([squares, work], 0) / survival)
    held = runs.outcome == Outcome.REACHED_END
    return Performance(held, survival, rms, np.maximum(peak, abs(last)), work, saturated), runs


def controlled_inputs(system: System) -> list[str]:
    """The plant's inputs that controllers set."""
    return [name for name in system.outputs if name in system.structure.driven_inputs]


@interruptible()
def _with_scores(system: System, error: str, effort: str | None, interval: float) -> System:
    draft, inputs = Draft.of(system), controlled_inputs(system)
    miss = express(draft, "error", error)
    efforts = [draft.outputs[name] for name in inputs] if effort is None else [express(draft, "effort", effort)]
    cut = functools.reduce(ca.logic_or, (draft.outputs[system.structure.driven_inputs[name]] for name in inputs), 0)
    for name, rate in {"(error)": miss**2, "(effort)": sum(each**2 for each in efforts), "(saturated)": cut}.items():
        draft.state(name)
        draft.rates[name] = rate
    if not draft.samplings:
        draft.samplings.append(sampling.every(draft, draft.constant(interval))[0])
    draft.greatest("(peak)", ca.fabs(miss))
    draft.output("(last error)", miss)
    return draft.finish()
