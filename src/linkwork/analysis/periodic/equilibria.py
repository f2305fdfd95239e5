"""The equations of an equilibrium."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from linkwork.analysis.periodic.curve import Curve, Linearised, Stability
from linkwork.analysis.periodic.flow import Columns
from linkwork.arrays import Floats


@dataclass(frozen=True)
class Equilibria(Curve):
    """The unknowns are the states and the value that changes. `pace` is a typical rate of the motion, in 1/s."""

    pace: float = 1.0

    @property
    def is_regular(self) -> bool:
        return False  # A state may rest anywhere, as an integrator's does.

    @property
    def tolerance(self) -> float:
        return 1e-12 if self.flow.exact else 1e-9

    def at(self, y: Floats) -> Linearised:
        flow, t0, spans, columns = self.flow, self.flow.job.settings.t0, self.sizes[:-1], self.columns(y, 1)
        rates, slopes = flow.rate_slopes(t0, y[:-1], columns, self.sizes)
        scaled = self.sizes / spans[:, None]
        residual, jacobian = rates / spans / self.pace, slopes * scaled / self.pace
        if not flow.tied:
            return Linearised(y, residual, jacobian, (slopes * scaled)[None, :, :-1])

        def closed(states: Floats, columns: Columns) -> Floats:
            return flow.closed(np.full(len(states), t0), states, columns)

        # The rates are those of the nearest state that meets the constraints, and the way to there is added to them.
        [nearest], [projection] = flow.differenced(closed, y[None, :-1], columns, self.sizes)
        residual = residual + (nearest - y[:-1]) / spans
        jacobian = jacobian + projection * scaled - np.eye(*scaled.shape)
        free = np.linalg.svd(np.nan_to_num(projection * scaled)[:, :-1])[0][:, : len(spans) - flow.tied]
        return Linearised(y, residual, jacobian, (free.T @ (slopes * scaled)[:, :-1] @ free)[None])

    def stability(self, found: Linearised) -> Stability:
        numbers = np.linalg.eigvals(found.blocks[0]).astype(complex)
        numbers = numbers[np.argsort(-numbers.real, kind="stable")]
        return Stability(numbers, numbers, numbers.real / self.pace - self.flow.noise)

    def adapted(self, found: Linearised, tangent: Floats) -> tuple[Equilibria, Floats, Floats]:
        y = found.y
        return replace(self, sizes=np.append(np.maximum(self.sizes[:-1], abs(y[:-1])), self.sizes[-1])), y, tangent
