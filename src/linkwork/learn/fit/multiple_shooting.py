"""A record cut into segments, each run from a start of its own, all as one ensemble."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkwork.analysis.tangents import NotSmooth, tangent, with_tangent
from linkwork.arrays import Bools, Floats
from linkwork.learn.fit.columns import Measured
from linkwork.solve import readout
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.backends.threads import launch
from linkwork.solve.job import Job


@dataclass(frozen=True)
class Segments:
    """`rows` has the record's rows in each, and `seen` their values. A short one repeats its last row, as NaN."""

    rows: np.ndarray
    t: Floats
    seen: Floats

    @classmethod
    def of(cls, record: Measured, firsts: np.ndarray, longest: int | None = None) -> Segments:
        ends = np.append(firsts[1:], len(record.t))
        rows = firsts[:, None] + np.arange(min((ends - firsts).max(), longest or len(record.t)))
        inside, rows = rows < ends[:, None], np.minimum(rows, ends[:, None] - 1)
        seen = np.column_stack(list(record.signals.values()))[rows]
        return cls(rows, record.t[rows], np.where(inside[..., None], seen, np.nan))


class Shooter:
    """Gives the `signals` along segments, and their Jacobians: by automatic differentiation, or else by differences."""

    def __init__(self, base: Job, free: Sequence[str], signals: Sequence[str], threads: int) -> None:
        self.base = base
        self.free = list(free)
        self.signals = list(signals)
        self._threads = threads
        self._extended = None
        if not base.system.equations.constraints:  # Their starts are assembled, which the graph knows nothing of.
            with contextlib.suppress(NotSmooth):
                self._extended = base.extended(with_tangent(base.system, free, signals))

    @property
    def exact(self) -> bool:
        return self._extended is not None

    def _run(self, job: Job, t: Floats, starts: Floats, columns: dict[str, Floats], names: Sequence[str]) -> Floats:
        """A run that breaks down is NaN from there on."""
        job = job.solved_with(times=t[0], max_steps=5000 + 100 * t.shape[1])
        job = replace(job.with_members(len(t), columns, starts, noise=job.first_member), own_times=t)
        job = job.closed(t[:, 0])
        return readout.read(job, names, t, launch(job, threads=self._threads).samples)

    def closed(self, segments: Segments, starts: Floats, values: Floats) -> Floats:
        """The starts that are really run from."""
        return (
            self.base.with_members(len(starts), self._columns(len(starts), values), starts)
            .closed(segments.t[:, 0])
            .starts
        )

    def _columns(self, count: int, values: Floats) -> dict[str, Floats]:
        return {name: np.full(count, x) for name, x in zip(self.free, values, strict=True)}

    def values(self, segments: Segments, starts: Floats, values: Floats) -> Floats:
        """As (segments, times, signals)."""
        return self._run(self.base, segments.t, starts, self._columns(len(starts), values), self.signals)

    def jacobians(self, segments: Segments, starts: Floats, values: Floats, scales: Floats) -> Floats:
        """Along each state and then each of `values`, by its scale, as (segments, times, signals, ways)."""
        (count, size), ways = starts.shape, len(scales)
        point = np.hstack([starts, np.tile(values, (count, 1))])
        steps = np.diag(scales)
        if self._extended:
            point = np.repeat(point, ways, axis=0)
            steps = np.tile(steps, (count, 1))
            columns = dict(zip([*self.free, *map(tangent, self.free)], [*point.T[size:], *steps.T[size:]], strict=True))
            starts = np.hstack([point[:, :size], steps[:, :size]])
            t = np.repeat(segments.t, ways, axis=0)
            found = self._run(self._extended, t, starts, columns, list(map(tangent, self.signals)))
            return found.reshape(count, ways, *found.shape[1:]).transpose(0, 2, 3, 1)
        point = (point[:, None] + 1e-5 * np.vstack([steps, np.zeros(ways)])).reshape(-1, ways)
        columns = dict(zip(self.free, point.T[size:], strict=True))
        found = self._run(self.base, np.repeat(segments.t, ways + 1, axis=0), point[:, :size], columns, self.signals)
        found = found.reshape(count, ways + 1, *found.shape[1:]).transpose(0, 2, 3, 1)
        slopes = (found[..., :-1] - found[..., -1:]) / 1e-5
        if self.base.system.equations.constraints:
            # Along a state that the constraints decide, there is only rounding, which the search would follow far.
            slopes[..., :size] *= self._movable(segments, starts, values)[:, None, None]
        return slopes

    def _movable(self, segments: Segments, starts: Floats, values: Floats) -> Bools:
        """As (segments, states)."""
        job = self.base.with_members(len(starts), self._columns(len(starts), values), starts)
        poses = Poses(job.system, segments.t[:, 0], starts, job.values_of(np.arange(len(starts))))
        return np.diagonal(poses.tangent_projectors(), axis1=1, axis2=2) > 1e-12
