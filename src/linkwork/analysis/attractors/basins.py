"""Basins of attraction: which attractor each start of a grid ends on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from linkwork.analysis.attractors.bifurcation import repeats_after
from linkwork.analysis.attractors.clouds import NEAR, Cloud, Space
from linkwork.analysis.attractors.crossings import Viewing, view_of
from linkwork.analysis.forcing import has_cycles
from linkwork.analysis.long_runs import Request, checked_axes, over_grid, sampled, wrapped
from linkwork.arrays import Floats, Indices
from linkwork.errors import InputError, finite, plural, warn
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.progress import Progress, Tell
from linkwork.solve.backends.threads import Record, thread_count
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions
from linkwork.solve.outcome import Outcome

UNSETTLED = -1
_PERIODS, _ROUNDS, _MOST_ATTRACTORS = 60, 8, 100
# An attractor is sought from so many pixels at once, and known by so many points.
_CANDIDATES, _POINTS = 16, 4000
# A run of a System that is not forced is sampled so often. The number is no multiple of anything that it may repeat in.
_TICKS = 397.3


@dataclass(frozen=True, eq=False)
class Attractor:
    """Attributes:
    kind: in words, such as "rest", "period 2" or "not periodic". Runs that end the same way count as one, too.
    x: its states, as (points, states): one for each period, or a sample of them.
    share: of the pixels, those that go there.
    """

    kind: str
    x: Floats
    share: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Basins:
    """Attributes:
    axes: the name and values of the axis across, and then of the axis up.
    attractors: from the one with the largest basin down.
    labels: each pixel's place among those, as [row of the second axis, column of the first]; -1 if it never settled.
    """

    axes: Mapping[str, Floats]
    attractors: list[Attractor]
    labels: Indices
    system: System

    def __repr__(self) -> str:
        return f"Basins({plural(len(self.attractors), 'attractor')} over {' by '.join(self.axes)})"


def basins(
    system: System,
    axes: Mapping[str, ArrayLike],
    until: float | None = None,
    *,
    x0: Start = None,
    period: float | None = None,
    periods: int | None = None,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    threads: int | None = None,
    progress: bool | None = None,
    **solver: Unpack[SolverOptions],
) -> Basins:
    """Basins of attraction: run from each start of a grid, and find which attractor each ends on.

    Args:
        axes: two states, across and then up, each with its rising values. `x0` gives the others.
        until, period, periods: how long it takes to settle, as for `section`; if it is forced, by default 60 periods.
            Starts that have not settled by then run on, for up to eight times as long.
    """
    request = Request(x0, t0, params, inputs, events, solver)

    def work(job: Job) -> tuple[Basins, Job]:
        grid = checked_axes(job.system, axes)
        if others := [name for name in grid if name in job.system.positions]:
            raise InputError.of("axes", f"must be states, but {others[0]} is not one. For parameters, use sweep.")
        if forced := period is not None or has_cycles(job.system):
            view = view_of(request, job, Viewing(period=period, periods=periods, until=until), _PERIODS, 0)[0]
            ticks, tick = view.length, float(view.spans(job)[0]) / view.length
        elif until is None or periods is not None or not finite("until", until) > t0:
            raise InputError.of("until", "must say how long it takes to settle, since nothing forces it.")
        else:
            ticks, tick = _TICKS, (until - t0) / _TICKS
        longest = request.lasting(job, (2 * ticks + _POINTS) * tick)
        sorting = _Sorting(longest, ticks, tick, thread_count(threads), forced=forced)
        with Progress("Simulating", progress) as bar:
            labels = sorting.labels(over_grid(job, grid, 6).starts, bar.update)
        shares = np.bincount(labels + 1, minlength=len(sorting.found) + 1)[1:] / len(labels)
        order = np.argsort(-shares, kind="stable")
        found = [replace(sorting.found[each], share=float(shares[each])) for each in order if shares[each]]
        labels = np.append(order.argsort(), UNSETTLED)[labels].reshape([len(each) for each in grid.values()][::-1])
        return Basins(grid, found, labels, job.system), request.lasting(job, ticks * tick)

    found = request.answered(system, work)
    if (lost := (found.labels == UNSETTLED).mean()) > 1e-3:
        warn(f"{lost:.1%} of the starts settled on no attractor. Run for longer; or, without damping, there is none.")
    return found


class _Sorting:
    """A round lasts so many `ticks`. A forced System's tick is its period."""

    def __init__(self, job: Job, ticks: float, tick: float, threads: int, *, forced: bool) -> None:
        self._job, self._ticks, self._tick, self._threads, self._forced = job, max(ticks, 3), tick, threads, forced
        self.found: list[Attractor] = []
        self._clouds: dict[int, Cloud] = {}

    def _run(self, starts: Floats, ticks: Floats, tell: Tell | None = None) -> tuple[Floats, Record]:
        job = self._job.with_members(len(starts), {}, starts, noise=self._job.first_member)
        times = np.broadcast_to(job.settings.t0 + self._tick * np.append(0, ticks), (len(starts), 1 + len(ticks)))
        record = sampled(job.closed(times[:, 0]), times, self._threads, tell)
        return record.samples[:, 1:, : starts.shape[1]], record

    def labels(self, starts: Floats, tell: Tell) -> Indices:
        labels, pending = np.full(len(starts), UNSETTLED), np.arange(len(starts))
        ticks = np.append(np.ceil(self._ticks / 30), self._ticks - np.array([2, 1, 0]))
        for number in range(_ROUNDS):
            samples, record = self._run(starts, np.sort(ticks), None if number else tell)
            if not number:
                self._space = Space(self._job.system, _sizes(self._job.system, starts, samples))
            going = self._label_ended(labels, pending, samples, record)
            pending, samples = pending[going], samples[going, -3:]
            known = self._matched(samples)
            while (known == UNSETTLED).any() and self._discover(samples[known == UNSETTLED, -1]):
                known[known == UNSETTLED] = self._matched(samples[known == UNSETTLED])
            labels[pending] = known
            pending, starts = pending[known == UNSETTLED], samples[known == UNSETTLED, -1]
            if not len(pending):
                break
        return labels

    def _label_ended(self, labels: Indices, pending: Indices, samples: Floats, record: Record) -> np.ndarray:
        """Return which are still going."""
        outcomes, causes = record.report["outcome"], record.report["cause"]
        vast = (abs(self._space.points(samples[:, -1])) > 1e6).any(axis=1) | (outcomes == Outcome.DIVERGED)
        endings = {"grows without bound": vast}
        for number, name in enumerate(self._job.system.events):
            endings[f"stopped by {name}"] = (outcomes == Outcome.STOPPED) & (causes == number)
            endings[f"{name} accumulates"] = (outcomes == Outcome.ACCUMULATED) & (causes == number)
        for kind, where in endings.items():
            if where.any():
                if kind not in [each.kind for each in self.found]:
                    self.found.append(Attractor(kind, np.empty((0, samples.shape[-1]))))
                labels[pending[where]] = [each.kind for each in self.found].index(kind)
        return (outcomes == Outcome.REACHED_END) & ~vast

    def _matched(self, samples: Floats) -> Indices:
        """Three samples in a row must be on it, since one may be so by chance."""
        labels, points = np.full(len(samples), UNSETTLED), self._space.points(samples)
        for label, cloud in sorted(self._clouds.items(), key=lambda each: each[1].radius):
            open_ = np.flatnonzero(labels == UNSETTLED)
            labels[open_[cloud.holds(points[open_]).all(axis=1)]] = label
        return labels

    def _discover(self, states: Floats) -> bool:
        """Run a few of these on for long. Return whether any gave a new attractor."""
        chosen = states[np.unique(np.linspace(0, len(states) - 1, _CANDIDATES).astype(int))]
        # Even ticks might keep pace with a free cycle, and so see only parts of it.
        ticks = np.arange(_POINTS) + (not self._forced) * np.random.default_rng(0).uniform(-1, 0, _POINTS)
        runs, before = self._run(chosen, np.round(2 * self._ticks) + ticks)[0], len(self._clouds)
        for run in runs[: _MOST_ATTRACTORS - before]:
            cloud = Cloud.of(self._space.points(run))
            if cloud and not any(map(cloud.is_same, self._clouds.values())) and self._attracts(cloud, run[-1]):
                self._clouds[len(self.found)] = cloud
                self.found.append(self._described(run))
        return len(self._clouds) > before

    def _attracts(self, cloud: Cloud, state: Floats) -> bool:
        """A saddle, or a motion without damping, also repeats. But what starts beside those does not come to them."""
        ways = np.random.default_rng(0).normal(size=(4, len(state)))
        nudges = 5 * cloud.radius * self._space.sizes * ways / np.linalg.norm(ways, axis=1, keepdims=True)
        ends = self._run(state + nudges, np.round(2 * self._ticks) + _POINTS - np.arange(20)[::-1])[0]
        return bool((cloud.holds(self._space.points(ends)).mean(axis=1) > 0.8).sum() >= 3)

    def _described(self, run: Floats) -> Attractor:
        system = self._job.system
        if not self._forced:
            still = np.ptp(self._space.points(run), axis=0).max() < NEAR
            return Attractor("rest" if still else "motion", wrapped(system, run[-1:] if still else run))
        if not (cycle := repeats_after(system, run, self._space.sizes / 10)):
            return Attractor("not periodic", wrapped(system, run))
        turns = np.round((run[-1] - run[-1 - cycle]) / (2 * np.pi)) * np.isin(system.states, system.structure.angles)
        turning = "".join(
            f", {name} turns {int(each):+}" for name, each in zip(system.states, turns, strict=True) if each
        )
        return Attractor(f"period {cycle}{turning}", wrapped(system, run[-cycle:]))


def _sizes(system: System, starts: Floats, samples: Floats) -> Floats:
    """The spread of each state, at the start and on the way. Runs that escape do not count."""
    staying = (abs(samples) < 1e4 * max(abs(starts).max(), 1)).all(axis=(1, 2))
    rows = wrapped(system, np.vstack([starts, *samples[staying].swapaxes(0, 1)]))
    reach = np.maximum(
        np.ptp(wrapped(system, starts), axis=0) / 2, np.subtract(*np.quantile(rows, [0.99, 0.01], axis=0))
    )
    own = np.ptp(starts, axis=0)
    sizes = np.where(own > 0, np.minimum(reach, 10 * own), reach)
    return np.where(sizes > 1e-3 * sizes.max(), sizes, sizes.max() or 1.0)
