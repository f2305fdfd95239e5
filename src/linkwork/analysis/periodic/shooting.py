"""The equations of a periodic orbit, by multiple shooting: segments that join up, and come back to the first."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from linkwork.analysis.forcing import Period
from linkwork.analysis.periodic import floquet
from linkwork.analysis.periodic.curve import Curve, Linearised, Stability
from linkwork.arrays import Bools, Floats

# A segment is to begin at least this share of the way between two resets from either.
_CLEARANCE = 0.25
_MOST_GROWTH, MOST_SEGMENTS, MOST_UNKNOWNS = 100, 64, 3000


@dataclass(frozen=True)
class Shooting(Curve):
    """The unknowns are the state at the start of each segment, the period, and the value that changes.

    Attributes:
        shares: of the period, from t0 to the start of each segment.
        turning: the states that may come back after whole turns.
        forcing: without one the period is free, and the orbit is kept from sliding along itself instead.
        energy: if it is conserved, its level. NaN if that is the value that changes.
    """

    shares: Floats
    turning: Bools
    forcing: Period | None
    energy: float | None = None

    @property
    def is_regular(self) -> bool:
        return self.forcing is not None

    @property
    def spans(self) -> Floats:
        """The sizes of the states."""
        return self.sizes[: len(self.flow.active)]

    @property
    def _ways(self) -> Floats:
        return np.append(self.spans, self.sizes[-1]) if self.flow.free else self.spans

    def nodes(self, y: Floats) -> Floats:
        return y[:-2].reshape(len(self.shares), -1)

    def edges(self, y: Floats) -> Floats:
        """The times at which the segments begin, and at which the last ends."""
        return self.flow.job.settings.t0 + y[-2] * np.append(self.shares, self.shares[0] + 1)

    def turns(self, change: Floats) -> Floats:
        return math.tau * (change / math.tau).round() * self.turning

    def at(self, y: Floats) -> Linearised:
        flow, x, t, spans = self.flow, self.nodes(y), self.edges(y), self.spans
        (count, size), columns = x.shape, self.columns(y, len(x))
        rows = x.size + 1 + (self.energy is not None)
        residual, jacobian = np.zeros(rows), np.zeros((rows, len(y)))
        if not y[-2] > 0:
            return Linearised(y, residual * np.nan, jacobian, np.empty(0))
        ends, slopes, resets = flow.ends(np.column_stack([t[:-1], t[1:]]), x, columns, self._ways)
        misses = ends - np.vstack([x[1:], x[:1]])
        misses[-1] -= self.turns(misses[-1])
        residual[: x.size] = (misses / spans).ravel()
        blocks, each = slopes[..., :size] * (spans / spans[:, None]), np.arange(count)
        joints = np.zeros((count, size, count, size))
        joints[each, :, each] = blocks
        joints[each, :, (each + 1) % count] -= np.eye(size)
        jacobian[: x.size, : x.size] = joints.reshape(x.size, x.size)
        if flow.free:
            jacobian[: x.size, -1] = (slopes[..., -1] * (self.sizes[-1] / spans)).ravel()
        if (self.forcing is None or flow.free) and np.isfinite(ends).all():
            rates = flow.rates(np.append(t[:-1], t[1:]), np.vstack([x, ends]), self.columns(y, 2 * count)) / spans
            first, last = np.split(rates * np.append(self.shares, [*self.shares[1:], self.shares[0] + 1])[:, None], 2)
            jacobian[: x.size, -2] = self.sizes[-2] * (last - np.einsum("kij,kj->ki", blocks, first)).ravel()
            if self.forcing is None:
                jacobian[x.size, :size] = rates[0] / (np.linalg.norm(rates[0]) or 1)
        if self.forcing:
            residual[x.size], jacobian[x.size, -2:] = self._timing(self.forcing, y)
        if self.energy is not None:
            residual[-1], jacobian[-1, :size], jacobian[-1, -1] = self._level(self.energy, y)
        return Linearised(y, residual, jacobian, blocks, resets)

    def _timing(self, forcing: Period, y: Floats) -> tuple[float, tuple[float, float]]:
        """The period is the forcing's, which may follow the value that changes."""
        if not (free := self.flow.free):
            return 0.0, (1.0, 0.0)
        job = self.flow.job
        values = job.values[None].repeat(3, axis=0)
        values[:, job.system.positions[free]] = y[-1] + 1e-6 * self.sizes[-1] * np.array([0, 1, -1])
        period, longer, shorter = forcing.at(job.system, values) / self.sizes[-2]
        return y[-2] / self.sizes[-2] - period, (1.0, (shorter - longer) / 2e-6)

    def _energies(self, y: Floats, count: int) -> tuple[Floats, Floats]:
        """At the first nodes, with its slopes in units of the sizes."""
        name, t, x = str(self.flow.job.system.structure.energy), self.edges(y)[:count], self.nodes(y)[:count]
        energies, slopes = self.flow.output_slopes(name, t, x, self.columns(y, count), self._ways)
        return energies, slopes * self._ways

    def _level(self, level: float, y: Floats) -> tuple[float, Floats, float]:
        ([energy], [slopes]), size = self._energies(y, 1), len(self.spans)
        scale = np.linalg.norm(slopes[:size]) or 1.0
        level, along = (y[-1], -self.sizes[-1]) if math.isnan(level) else (level, slopes[size:].sum())
        return (energy - level) / scale, slopes[:size] / scale, along / scale

    def stability(self, found: Linearised) -> Stability:
        y, count = found.y, len(self.shares)
        if self.forcing:
            trivial, others = np.empty(0, complex), floquet.of_product(found.blocks)
        else:
            known = [self.flow.rates(self.edges(y)[:-1], self.nodes(y), self.columns(y, count)) / self.spans]
            if self.energy is not None:
                known.append(self._energies(y, count)[1][:, : len(self.spans)])
            trivial, others = floquet.deflated(found.blocks, np.stack(known, axis=-1))
        others = others[: len(others) - self.flow.tied]  # What leaves the constraints is taken back, and gives zeros.
        growths = np.hypot(others.real, others.imag) - 1 - 10 * self.flow.noise
        return Stability(floquet.by_size(np.append(others, trivial)), others, growths, abs(trivial - 1).max(initial=0))

    def path(self, y: Floats, times: Floats) -> Floats:
        """The states and modes at any times, each from the segment that it falls in."""
        edges, x, active = self.edges(y), self.nodes(y), self.flow.active
        laps, within = np.divmod(times - edges[0], y[-2])
        order = np.argsort(within := within + edges[0])
        segments = np.searchsorted(edges[1:-1], within[order], side="right")
        places = 1 + np.arange(len(times)) - np.searchsorted(segments, segments)
        rows = edges[1:, None].repeat(places.max() + 2, axis=1)
        rows[:, 0], rows[segments, places] = edges[:-1], np.minimum(within[order], edges[1:][segments])
        samples = self.flow.own(self.flow.run(rows, x, self.columns(y, len(x))).samples)
        states = np.empty((len(times), samples.shape[-1]))
        states[order] = samples[segments, places]
        states[:, active] += laps[:, None] * self.turns(samples[-1, -1, active] - x[0])
        return states

    def resets(self, y: Floats) -> np.ndarray:
        """The journal's rows for them, in order."""
        t, x = self.edges(y), self.nodes(y)
        return self.flow.resets(self.flow.run(np.column_stack([t[:-1], t[1:]]), x, self.columns(y, len(x))))

    def moved(self, y: Floats, shares: Floats) -> Floats:
        """The same orbit, with segments that begin at other shares of its period."""
        states = self.path(y, self.flow.job.settings.t0 + shares * y[-2])
        return np.append(states[:, self.flow.active], y[-2:])

    def with_shares(self, shares: Floats, spans: Floats | None = None) -> Shooting:
        sizes = np.append(np.tile(self.spans if spans is None else spans, len(shares)), self.sizes[-2:])
        return replace(self, shares=shares, sizes=sizes)

    def _better_shares(self, found: Linearised) -> Floats:
        """Segments begin between the resets, if there are any. Otherwise one in which errors grow much is halved."""
        shares, y = self.shares, found.y
        if found.resets:
            resets = (self.resets(y)["t"] - self.flow.job.settings.t0) / y[-2]
            flights = np.concatenate([resets[-1:] - 1, resets, resets[:1] + 1])
            places = np.interp(shares, flights, np.arange(len(flights))) % 1
            crowded = (abs(places - 0.5) > 0.5 - _CLEARANCE).any()
            return np.unique(flights[:-2] + flights[1:-1]) / 2 if crowded else shares
        steep = abs(found.blocks).max(axis=(1, 2)) > _MOST_GROWTH
        if not steep.any() or len(shares) >= MOST_SEGMENTS or 2 * len(y) > MOST_UNKNOWNS:
            return shares
        return np.sort(np.append(shares, (shares + np.diff(shares, append=shares[0] + 1) / 2)[steep]))

    def adapted(self, found: Linearised, tangent: Floats) -> tuple[Shooting, Floats, Floats]:
        y, step = found.y, 1e-6
        if (shares := self._better_shares(found)) is not self.shares:
            ahead, y = self.moved(y + step * tangent, shares), self.moved(y, shares)
            tangent = (ahead - y) / step
        sizes = np.append(self.sizes[:-2], [max(self.sizes[-2], y[-2]), self.sizes[-1]])
        reach = abs(y[:-2].reshape(len(shares), -1)).max(axis=0)
        spans = np.maximum(self.spans, np.where(self.turning, np.minimum(reach, math.pi), reach))
        return replace(self, sizes=sizes).with_shares(shares, spans), y, tangent
