"""Reasons to distrust a run that the distance between its states and a tighter run's does not show."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.errors import listing
from linkwork.model.names import is_hidden
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run, endings

# Shares of the run. Two occurrences further apart than the first are not the same one, and within the second they are.
APART, _TOGETHER = 1e-2, 1e-4
# The most times at which eigenvalues are found, and the most work for them all.
_MOST_SAMPLES, _MOST_WORK = 200, 2e8


class Doubt(NamedTuple):
    """From the time `t` on, for the `reason` that a sentence gives."""

    t: float
    reason: str


def _span(run: Run) -> float:
    return abs(run.t_end - run.settings.t0)


def _ending(run: Run) -> str:
    [words], when = endings(run), run.settings.show(run.t_end)
    if run.outcome == Outcome.STOPPED:
        return f'is stopped by "{words}" at t = {when}'
    if run.outcome == Outcome.ACCUMULATED:
        return f"ends at t = {when}, where its events accumulate"
    return f"fails at t = {when} ({run.outcome})"


def of_ending(run: Run, tighter: Run) -> list[Doubt]:
    """If `run` ended early, `tighter` was allowed to go on a little further."""
    if run.outcome.failed:
        return [Doubt(run.t_end, f"The run failed ({run.outcome}): {run.message}")]
    # Rounding decides between a stop at the very end and none.
    slack = APART if endings(run) == endings(tighter) else 1e-9 * (run.settings.until == tighter.settings.until)
    if slack and abs(run.t_end - tighter.t_end) <= slack * _span(run):
        return []
    first = run.t_end if _span(run) < _span(tighter) else tighter.t_end
    if tighter.outcome == Outcome.REACHED_END:
        return [Doubt(first, f"The run {_ending(run)}, but a tighter run does not stop there.")]
    return [Doubt(first, f"A tighter run {_ending(tighter)}, and this one does not.")]


def of_events(run: Run, tighter: Run, horizon: float, until_rest: float) -> list[Doubt]:
    """The first occurrence that only one of the two has, if it is before the horizon. Later ones are to be expected.

    So are those after `until_rest`, when what motion is left is the solvers' noise.
    """
    settings, span, found = run.settings, _span(run), []
    way = settings.direction
    # Rounding decides whether an occurrence at the very end is inside the run.
    last = min(horizon * way, tighter.t_end * way, until_rest * way) - _TOGETHER * span
    for name in (name for name in run.events if not is_hidden(name)):
        own, other = run.events[name].t * way, tighter.events[name].t * way
        shared = _shared(own, other, span)
        mine, theirs = (each[shared] if shared < len(each) else np.inf for each in (own, other))
        if (first := min(mine, theirs)) < last:
            who = "in this run, but not in a tighter one" if mine < theirs else "in a tighter run, but not in this one"
            found = [Doubt(first * way, f'"{name}" happens at t = {settings.show(first * way)} {who}.')]
            last = first
    return found


def _shared(first: Floats, second: Floats, span: float) -> int:
    """How many occurrences pair off, each nearer to its partner than to its neighbours."""
    size = min(len(first), len(second))
    gaps = np.diff(second, prepend=second[:1], append=second[-1:]) if len(second) > 1 else np.full(size + 1, np.inf)
    room = np.clip(np.maximum(gaps[:size], gaps[1 : size + 1]) / 2, _TOGETHER * span, APART * span)
    return int(np.append(abs(first[:size] - second[:size]) > room, True).argmax())


def of_hidden_growth(run: Run, accuracy: Floats) -> list[Doubt]:
    """States that rest within the tolerance of an unstable equilibrium, which they ought to have left.

    The stiff method damps whatever is too small to be controlled, even if it should grow, and does so at every
    tolerance. So the growth is worked out from the Jacobian's eigenvalues, wherever those hold steady.
    """
    settings, equations, size = run.settings, run.system.equations, len(run.final)
    samples = int(min(_MOST_SAMPLES, _MOST_WORK / size**3))
    jumps = equations.samplers or any(trigger.reset for trigger in equations.triggers)
    if settings.method != "stiff" or jumps or samples < 3 or not _span(run):
        return []
    path = run.at(np.linspace(settings.t0, run.t_end, samples))
    tolerance = (settings.atol + settings.rtol * abs(path.x))[:-1]
    resting = abs(np.diff(path.x, axis=0)) <= tolerance
    jacobians = path.jacobians() * settings.direction
    speeds = abs(path.derivatives())
    ever_moved, interval = np.logical_or.accumulate(speeds > 0), _span(run) / (samples - 1)
    growth = [_growth(*each) for each in zip(jacobians, resting, ever_moved, strict=False)]
    offset = -np.inf  # The logarithm of the distance from the equilibrium.
    for index, ((rate, states), (following, _)) in enumerate(itertools.pairwise(growth)):
        if not (rate > 0 and abs(following - rate) < 0.2 * rate):
            offset = -np.inf
            continue
        with np.errstate(divide="ignore"):
            offset = max(offset, np.log(np.minimum(speeds[index] / rate, tolerance[index])[states].max()))
        if (lasts := (np.log(accuracy[states].min()) - offset) / rate) < interval:
            names = listing(np.array(run.system.states)[states])
            reason = (
                f"{names} stayed within the tolerance (atol and rtol) of an unstable state, which it should have left. "
                f'Lower atol, give a max_step under {0.5 / rate:.3g}, or use a method other than "stiff".'
            )
            return [Doubt(path.t[index] + max(lasts, 0) * settings.direction, reason)]
        offset += rate * interval
    return []


def _growth(jacobian: Floats, resting: NDArray[np.bool], moved: NDArray[np.bool]) -> tuple[float, NDArray[np.bool]]:
    """The fastest growth, and the states in it; or a rate of zero, unless they are `resting` and not exactly so."""
    rates, shapes = np.linalg.eig(jacobian)
    fastest = rates.real.argmax()
    states = abs(shapes[:, fastest]) > 1e-6
    grows = rates[fastest].real > 1e-6 * abs(rates[fastest]) + 1e-9 * abs(rates).max()  # Differences are no better.
    return (rates[fastest].real if grows and resting[states].all() and moved[states].any() else 0.0), states
