"""How far a run can be believed: its global error, estimated by solving it again more exactly."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from linkwork.analysis import doubts
from linkwork.arrays import Floats
from linkwork.errors import InputError, numbers, show_time
from linkwork.solve.job import Job
from linkwork.solve.results import Run, solve_one
from linkwork.solve.settings import spare_steps

# The most numbers in the table of errors, and the fewest steps of a small System's reference, to see brief inputs.
_MOST_VALUES, _FEWEST_STEPS = 2_000_000, 2000


@dataclass(frozen=True, eq=False, repr=False)
class Trust:
    """The estimated global error of a run.

    Attributes:
        t: times along the run, several in each of its steps.
        error: the estimate there, as (times, states).
        accuracy: the error that was asked for, in each state's own unit.
        horizon: the time up to which every state is within it, and the events are those of a tighter run.
        whole: whether that is the whole run, and the run ends as a tighter one does.
        doubt: what is wrong apart from the error's size, in words; or nothing.
    """

    t: Floats
    error: Floats
    accuracy: Floats
    horizon: float
    whole: bool
    doubt: str = ""

    @property
    def message(self) -> str:
        within = f"{self.accuracy[0]:g}" if np.ptp(self.accuracy) == 0 else "the stated accuracy"
        if self.whole:
            return f"good to {within} throughout; the largest error is about {self.error.max():.1e}."
        until = show_time(self.horizon, self.t[0], self.t[-1], 4)
        return f"good to {within} up to t = {until}. Beyond that, do not rely on the path. {self.doubt}".rstrip()

    def __repr__(self) -> str:
        return f"Trust({self.message})"


def checked_accuracy(accuracy: ArrayLike, states: int) -> Floats:
    wanted = numbers("accuracy", accuracy)
    if wanted.shape not in ((), (states,)) or not (wanted > 0).all():
        raise InputError.of("accuracy", f"must be one number or {states}, all above zero, but is {wanted}.")
    return np.broadcast_to(wanted, states).copy()


def trust(run: Run, accuracy: ArrayLike = 1e-3, *, progress: bool | None = None) -> Trust:
    """Estimate a run's global error, and the time up to which it stays within `accuracy`.

    `accuracy` is absolute: one number, or one for each state. The run is solved twice more at far tighter tolerances.
    Its distance from the better of those is its error, and their distance from each other is added for their own.
    It must also end as the better one does, and have the same events.
    """
    if not isinstance(run, Run):
        raise InputError(f"trust takes a result of simulate, or runs.member(i), but was given {run!r:.200}.")
    wanted, times = checked_accuracy(accuracy, len(run.final)), _times(run)
    own = run.at(times)
    best, second = (solve_one(_reference(run, times, looseness), progress) for looseness in (1, 8))
    with np.errstate(all="ignore"):
        error = np.nan_to_num(_distance(own, best, times) + _distance(best, second, times), nan=np.inf, posinf=np.inf)
    beyond = (error > wanted).any(axis=1)
    horizon = times[max(int(beyond.argmax()) - 1, 0)] if beyond.any() else times[-1]
    found = doubts.of_hidden_growth(run, wanted) + doubts.of_ending(run, best)
    horizon = min([horizon, *(each.t for each in found)], key=lambda t: t * run.settings.direction)
    moving = np.flatnonzero((abs(own.x - run.final) > wanted * 1e-3).any(axis=1))
    if missed := doubts.of_events(run, best, horizon, times[min(moving.max(initial=0) + 1, len(times) - 1)]):
        found, horizon = missed + found, missed[0].t
    reasons = " ".join(each.reason for each in found)
    return Trust(times, error, wanted, float(horizon), not (beyond.any() or found), reasons)


def _times(run: Run) -> Floats:
    """Points inside the steps as well as at their ends, since the curve in between has errors of its own."""
    inside = run._detailed_times(3, max(2000, _MOST_VALUES // len(run.final)))
    times = np.unique(np.concatenate([inside, np.linspace(inside[0], run.t_end, 500)]))
    return times if run.t_end >= inside[0] else times[::-1]


def _reference(run: Run, times: Floats, looseness: float) -> Job:
    settings = run.settings
    stiff = settings.method == "stiff" or run.stiffness is not None
    fewest = _FEWEST_STEPS * min(1, 20 / len(run.final)) ** 2
    rtol = 1e-13 if settings.dt else float(np.clip(settings.rtol * 1e-5, 1e-14, 1e-11))
    rtol = max(rtol, 1e-13) if stiff else rtol
    atol = np.clip(np.multiply(settings.atol, 1e-5), np.minimum(settings.atol, 1e-15) + 1e-300, rtol)
    # Far from t = 0 the clock's rounding is noise in the inputs, through which no tighter run could step.
    coarseness = math.ulp(settings.t0) / abs(settings.until - settings.t0)
    rtol = max(rtol, min(coarseness, settings.rtol))
    atol = np.maximum(atol, np.minimum(coarseness / 1e3, settings.atol))
    # It goes a little past a stop, to see whether it stops there too.
    further = run.t_end + 2 * doubts.APART * (run.t_end - settings.t0) * (not run.outcome.failed)
    return run.job_with(
        method="stiff" if stiff else "dop853",
        dt=None,
        first_step=None,
        rtol=rtol * looseness,
        atol=atol * looseness,
        max_step=min(settings.max_step, abs(run.t_end - settings.t0) / fewest * looseness**0.1 or np.inf),
        max_steps=spare_steps(run.system) + 30 * (run.steps + run.rejected),
        until=settings.until if run.t_end == settings.t0 else float(np.median([settings.t0, further, settings.until])),
        times=times,
    )


def _distance(first: Run, second: Run, times: Floats) -> Floats:
    """How far apart two solutions are at `times`. One that has ended stays where it was, unless it broke down."""
    states = []
    for run in (first, second):
        last = np.full(len(run.final), np.nan) if run.outcome.failed and run is second else run.final
        states.append(np.vstack([run.x[: len(times)], np.tile(last, (max(0, len(times) - len(run.x)), 1))]))
    distance = abs(states[0] - states[1])
    # Between the two times of one reset, the solutions are a whole jump apart, however close those times are.
    # There the error is taken from just before; any real lag shows straight after.
    way = 1 if times[-1] >= times[0] else -1
    between = np.zeros(len(times) + 1)
    for name, trigger in zip(first.system.events, first.system.equations.triggers, strict=True):
        if trigger.reset:
            low, high = _windows(first.events[name].t * way, second.events[name].t * way, times[-1] * way)
            np.add.at(between, np.searchsorted(times * way, low), 1)
            np.add.at(between, np.searchsorted(times * way, high, side="right"), -1)
    return distance[np.maximum.accumulate(np.where(between.cumsum()[:-1] > 0, 0, np.arange(len(times))))]


def _windows(first: Floats, second: Floats, end: float) -> tuple[Floats, Floats]:
    """From the earlier to the later time of each occurrence, if they are close enough to be the same one."""
    size = max(len(first), len(second))
    pairs = np.sort([np.append(each, np.full(size - len(each), end)) for each in (first, second)], axis=0)
    slack = 1e-14 * abs(pairs).max(initial=0)
    same = pairs[1] - pairs[0] <= 1e-4 * abs(pairs).max(initial=0)
    return pairs[0, same] - slack, pairs[1, same] + slack
