"""The metrics of a step response."""

import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from linkwork.errors import InputError, LinkworkError, finite, positive, unwarned
from linkwork.model.calculus import along
from linkwork.model.draft import Draft, column
from linkwork.model.system import Trigger
from linkwork.solve.readout import evaluate
from linkwork.solve.results import Run, solve_one


@dataclass(frozen=True)
class StepMetrics:
    """Shares are of the step, from the value just before it to the target. A time that is not reached is infinite.

    Attributes:
        rise: the time from 10% to 90%.
        overshoot: the most by which it passes the target, as a share.
        peak, peak_time: the value there, and when. Without an overshoot they are NaN.
        settling: the time after which it stays within the band.
        error: the target less the last value.
    """

    rise: float
    overshoot: float
    peak: float
    peak_time: float
    settling: float
    error: float


def step_metrics(
    run: Run, name: str, *, target: float | None = None, band: float = 0.02, since: float | None = None
) -> StepMetrics:
    """Measure how a state or output responds. Each moment is an event that the solver finds, not a point of a grid.

    Args:
        target: where it should end; by default where it does.
        band: the share of the step within which it counts as settled.
        since: when the step comes, from which the times count; by default the start.
    """
    if not isinstance(run, Run) or run.settings.direction < 0:
        raise InputError(f"step_metrics takes a forward run of simulate, but was given {run!r:.200}.")
    since = run.settings.t0 if since is None else finite("since", since)
    jumped, last = run.at([since, max(since, run.t_end)])[name][[0, -1]]
    first = _before(run, name, since, jumped)
    target = last if target is None else finite("target", target)
    band = positive("band", band)
    if not abs(target - first) > 1e-12 * abs(first):
        raise InputError(f"{name} starts at its target, {target:g}, so there is no step to measure.", key="target")
    watched = _watched(run, name, first, target, {"(10%)": 0.1, "(90%)": 0.9, "(low)": 1 - band, "(high)": 1 + band})
    times = {event: log.t[log.t >= since] for event, log in watched.events.items()}
    # A held value has no slope, and has its extremes where a step ends.
    moments = np.unique([since, *times["(turn)"], *watched.t[watched.t > since]])
    shares = (run.at(moments)[name][: len(moments)] - first) / (target - first)
    top, over = shares.argmax(), shares.max() - 1 > 1e-9
    tenth, most = (
        since if shares[0] >= level else times[event].min(initial=math.inf)
        for event, level in (("(10%)", 0.1), ("(90%)", 0.9))
    )
    inside = abs(last - target) <= band * abs(target - first)
    return StepMetrics(
        rise=float(most - tenth) if most < math.inf else math.inf,
        overshoot=float(shares[top] - 1) if over else 0.0,
        peak=float(first + shares[top] * (target - first)) if over else math.nan,
        peak_time=float(moments[top] - since) if over else math.nan,
        settling=float(max([since, *times["(low)"], *times["(high)"]]) - since) if inside else math.inf,
        error=float(target - last),
    )


def _before(run: Run, name: str, since: float, jumped: float) -> float:
    """The value just before the step. An output that follows its input at once has `jumped` by then."""
    job, system = run.job_with(), run.system
    start = job.settings.t0
    moment = since - 256 * np.spacing(max(abs(since), run.t_end - start))
    if moment >= start:
        return float(run.at([moment])[name][0])
    if name in system.states:
        return jumped
    # Before the start the signals are as they would have been; and so are the inputs, if the System rests without them.
    resting = replace(job, values=np.append(system.resting_inputs, job.values[len(system.inputs) :]))
    still, moving = (
        abs(evaluate(each, None, [0], np.array([start]), job.first_state()[None, None])) for each in (resting, job)
    )
    earlier = resting if still.max(initial=0) <= 1e-9 * moving.max(initial=0) else job
    try:
        with unwarned():
            value = solve_one(earlier.solved_with(t0=moment, times=np.array([moment]), until=start))[name][0]
    except LinkworkError:
        return jumped
    return float(value) if np.isfinite(value) else jumped


def _watched(run: Run, name: str, first: float, target: float, levels: dict[str, float]) -> Run:
    """The run again, with an event at each level and at each peak."""
    draft = Draft.of(run.system)
    share = (draft.names()[name] - draft.constant(first)) * draft.constant(1 / (target - first))
    draft.events += [(Trigger(event), share - draft.constant(level), None) for event, level in levels.items()]
    symbols = draft.symbols()
    rates = column(draft.rates[state] for state in draft.states)
    slope = along(ca.Function("f", symbols, [share]))(*symbols, 1, rates)
    draft.events.append((Trigger("(turn)", direction=-1), slope, None))
    return solve_one(run.job_with(draft.finish(), times=None))
