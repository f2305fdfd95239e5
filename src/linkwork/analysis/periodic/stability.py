"""`stability_chart`: where a forced equilibrium or orbit is stable, over two parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from linkwork.analysis.forcing import period_of, symmetry_of
from linkwork.analysis.long_runs import Request, checked_axes, over_grid
from linkwork.analysis.periodic.curve import Complexes
from linkwork.analysis.periodic.flow import Columns, Flow, sizes_of
from linkwork.analysis.periodic.search import TIGHT
from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, warn
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions

# On the unit circle, a multiplier's error is the square root of the run's.
_MARGIN = 1e-5
_TOGETHER, _MOST_ROUNDS = 4096, 12


@dataclass(frozen=True, eq=False, repr=False)
class StabilityChart:
    """Attributes:
    axes: the name and values of the axis across, and then of the axis up.
    multipliers: the largest at each pixel, as [row of the second axis, column of the first]. NaN where no periodic
        motion was found.
    """

    axes: Mapping[str, Floats]
    multipliers: Complexes
    system: System

    @property
    def stable(self) -> Bools:
        return abs(self.multipliers) <= 1 + _MARGIN

    def __repr__(self) -> str:
        return f"StabilityChart(stable at {self.stable.mean():.1%} of {' by '.join(self.axes)})"


def stability_chart(
    system: System,
    axes: Mapping[str, ArrayLike],
    x0: Start = None,
    *,
    period: float | None = None,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **solver: Unpack[SolverOptions],
) -> StabilityChart:
    """The Floquet multipliers of the equilibrium or forced orbit near `x0`, over a grid of two parameters.

    Args:
        axes: the two names, across and then up, each with its rising values.
        period: by default the forcing's. If a frequency is on an axis, the period follows it.
    """
    request = Request(x0, t0, params, inputs, None, solver)

    def work(job: Job) -> tuple[StabilityChart, Job]:
        grid = checked_axes(job.system, axes)
        if states := [name for name in grid if name in job.system.states]:
            raise InputError.of("axes", f"must be parameters or inputs, but {states[0]} is a state.")
        pixels = over_grid(job, grid, 1)
        middle = job.with_members(1, {name: each[[len(each) // 2]] for name, each in grid.items()})
        periods = period_of(job if period else middle, period).of(pixels)
        if not np.isfinite(periods).all():
            raise InputError.of("axes", "reach a frequency of zero, which has no period. Begin above it.")
        corners = [0, len(periods) // 3, len(periods) - 1]
        if not all(symmetry_of(pixels, periods[each], each).repeats for each in corners):
            raise InputError.of("period", "is not that of the forcing all over the chart. Leave it out, or mend it.")
        job = request.lasting(job, float(periods.max()), **TIGHT)
        flow, found = Flow(job, threads=thread_count(threads)), np.empty(len(periods), complex)
        turning = symmetry_of(pixels, periods[-1], -1 % len(periods)).turning[flow.active]
        with Progress("Charting", progress) as bar:
            for first in range(0, len(periods), _TOGETHER):
                part = slice(first, first + _TOGETHER)
                columns = dict(zip(grid, pixels.varied[part].T, strict=True))
                found[part] = _largest(flow, periods[part], columns, turning)
                bar.update(lambda done=first: done / len(periods))  # type: ignore[misc]
        shape = [len(each) for each in grid.values()][::-1]
        return StabilityChart(grid, found.reshape(shape), job.system), job.solved_with(until=t0 + periods.min())

    chart = request.answered(system, work)
    if lost := int(np.isnan(chart.multipliers).sum()):
        warn(f"at {lost:,} pixels, no equilibrium or orbit of that period was found near x0. They are NaN.")
    return chart


def _largest(flow: Flow, periods: Floats, columns: Columns, turning: Bools) -> Complexes:
    """Newton's method, for all the pixels at once. An equilibrium needs no round of it."""
    x, t0 = flow.job.starts[:, flow.active].repeat(len(periods), axis=0), flow.job.settings.t0
    found, left, sizes = np.full(len(x), np.nan, complex), np.arange(len(x)), np.maximum(sizes_of(x[:1]), 1e-2)
    for _ in range(_MOST_ROUNDS):
        times = np.column_stack([np.full(len(left), t0), t0 + periods[left]])
        ends, slopes, _ = flow.ends(times, x[left], {name: each[left] for name, each in columns.items()}, sizes)
        sound = np.isfinite(ends).all(axis=1) & np.isfinite(slopes).all(axis=(1, 2))
        left, misses, slopes = left[sound], (ends - x[left])[sound], slopes[sound]
        misses -= 2 * np.pi * np.round(misses / (2 * np.pi)) * turning
        closed = abs(misses / sizes).max(axis=1) <= flow.noise * (1 + abs(slopes).max(axis=(1, 2)))
        multipliers = np.linalg.eigvals(slopes[closed])
        found[left[closed]] = multipliers[np.arange(len(multipliers)), abs(multipliers).argmax(axis=1)]
        if not len(left := left[~closed]):
            break
        steps = (np.linalg.pinv(slopes[~closed] - np.eye(len(sizes))) @ misses[~closed, :, None])[..., 0]
        x[left] -= steps / np.maximum(abs(steps / np.maximum(sizes, 1)).max(axis=1, keepdims=True), 1)
    return found
