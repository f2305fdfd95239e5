"""Levenberg and Marquardt's method for shared values and a start for each segment."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.learn.fit.multiple_shooting import Segments, Shooter

_MOST_ROUNDS = 60
# Residuals past this many deviations count less.
_ROBUST = 2.4


def deviations(columns: Iterable[Floats], robust: bool) -> Floats:
    """Each column's RMS; or if `robust`, what is the same for normal errors but is not moved by outliers."""
    with np.errstate(over="ignore"):
        return np.array([1.4826 * np.median(abs(x)) if robust else np.sqrt(np.mean(x**2)) for x in columns])


@dataclass
class LeastSquares:
    """`scales` has the usual sizes of the states and then of the values; `noise` those of the residuals."""

    shooter: Shooter
    segments: Segments
    starts: Floats
    values: Floats
    bounds: Floats
    scales: Floats
    noise: Floats
    robust: bool
    converged: bool = False
    rounds: int = 0

    def __post_init__(self) -> None:
        self.starts = self.shooter.closed(self.segments, self.starts, self.values)
        self._known = ~np.isnan(self.segments.seen)
        self.misses = self._misses(self.starts, self.values)

    def _misses(self, starts: Floats, values: Floats) -> Floats:
        """Zero for a blank, and infinite where a run broke down."""
        found = self.shooter.values(self.segments, starts, values)
        return np.where(self._known, np.where(np.isfinite(found), found - self.segments.seen, np.inf), 0)

    def _costs(self, misses: Floats) -> Floats:
        with np.errstate(over="ignore"):
            squares = (misses / self.noise) ** 2
        return (_ROBUST**2 * np.log1p(squares / _ROBUST**2) if self.robust else squares).sum(axis=(1, 2))

    def spread(self) -> Floats:
        """Of each signal's residuals."""
        columns = (self.misses[..., n][self._known[..., n]] for n in range(len(self.noise)))
        return deviations(columns, self.robust)

    def normal_equations(self) -> tuple[Floats, Floats]:
        """For each segment, J'J and J'r."""
        weights = self._known / self.noise
        if self.robust:
            weights = weights / np.sqrt(1 + (self.misses / self.noise / _ROBUST) ** 2)
        jacobians = self.shooter.jacobians(self.segments, self.starts, self.values, self.scales)
        jacobians = np.where(np.isfinite(jacobians), jacobians, 0)
        # In the order of their memory, which is many times quicker than all axes at once.
        self.growth = abs(jacobians[..., : self.starts.shape[1]]).max(axis=0).max(axis=2).max(axis=0)
        jacobian = (jacobians * weights[..., None]).reshape(len(jacobians), -1, len(self.scales))
        across = jacobian.transpose(0, 2, 1)
        return across @ jacobian, (across @ (self.misses * weights).reshape(len(jacobians), -1, 1))[..., 0]

    def reduced(self, hessian: Floats, gradient: Floats, damping: float) -> tuple[Floats, Floats, Floats]:
        """The equations in the values alone (Schur's complement); and each start's step, for those and for 1."""
        n = self.starts.shape[1]
        own = hessian[:, :n, :n]
        floor = 1e-9 * np.trace(own, axis1=1, axis2=2)[:, None] + 1e-200
        own = own + np.eye(n) * (damping * (np.diagonal(own, axis1=1, axis2=2) + floor) + 1e-5 * floor)[:, None]
        follow = -np.linalg.solve(own, np.dstack([hessian[:, :n, n:], gradient[:, :n]]))
        left = (np.dstack([hessian[:, n:, n:], gradient[:, n:]]) + hessian[:, n:, :n] @ follow).sum(axis=0)
        return left[:, :-1], left[:, -1], follow

    def _step(self, hessian: Floats, gradient: Floats, damping: float, frozen: bool) -> tuple[Floats, Floats]:
        matrix, pull, follow = self.reduced(hessian, gradient, damping)
        n = self.starts.shape[1]
        pressed = ((self.values <= self.bounds[0]) & (pull > 0)) | ((self.values >= self.bounds[1]) & (pull < 0))
        loose = ~(frozen | pressed)
        sizes = np.maximum(np.diag(matrix), 0)
        room = (self.bounds - self.values) / self.scales[n:]
        matrix = matrix + np.diag(max(damping, 1e-8) * (sizes + 1e-6 * sizes.max() + 1e-200))
        step = np.zeros(len(pull))
        while loose.any():  # A value that would pass its bound stops there, and the others make up for it.
            step[loose] = -np.linalg.solve(matrix[np.ix_(loose, loose)], (pull + matrix @ (step * ~loose))[loose])
            if not (past := loose & (step != (step := np.clip(step, *room)))).any():
                break
            loose &= ~past
        values = np.clip(self.values + step * self.scales[n:], *self.bounds)
        return self.starts + follow @ np.append((values - self.values) / self.scales[n:], 1) * self.scales[:n], values

    def run(self, tolerance: float, *, frozen: bool = False) -> LeastSquares:
        """Go on until a round takes less than this share off the cost. With `frozen`, only the starts move."""
        damping, cost = 1e-4, self._costs(self.misses).sum()
        while np.isfinite(cost) and not self.converged and self.rounds < _MOST_ROUNDS:
            hessian, gradient = self.normal_equations()
            self.rounds, self.converged = self.rounds + 1, True
            for _ in range(12):
                misses = self._misses(*(moved := self._step(hessian, gradient, damping, frozen)))
                if (lower := self._costs(misses).sum()) < cost:
                    self.converged = cost - lower < tolerance * cost and damping < 1
                    self.starts, self.values = self.shooter.closed(self.segments, *moved), moved[1]
                    self.misses = misses
                    cost = lower
                    damping = damping / 10
                    break
                if lower < cost * (1 + tolerance):
                    break
                damping = max(10 * damping, 1e-6)
        return self
