"""An attractor as a cloud of its points, by which other states are known to have reached it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from linkwork.analysis.forcing import active_states
from linkwork.arrays import Bools, Floats
from linkwork.model.system import System

# As shares of the sizes: points are one if they are nearer than the first, and no attractor is as loose as the second.
NEAR, _LOOSE = 1e-3, 0.2


@dataclass(frozen=True)
class Space:
    """Distances between states: in units of their sizes, round the circle for angles, and without the idle ones."""

    system: System
    sizes: Floats

    def points(self, states: Floats) -> Floats:
        """A quaternion and its negative are one rotation, so it counts by the products of its parts."""
        active, products = active_states(self.system.equations).copy(), []
        for places in (list(map(self.system.states.index, each.parts)) for each in self.system.structure.quaternions):
            q, (first, second) = states[..., places] * active[places].any(), np.triu_indices(4)
            products.append(q[..., first] * q[..., second])
            active[places] = False
        angles, x = np.isin(self.system.states, self.system.structure.angles)[active], states[..., active]
        with np.errstate(invalid="ignore"):
            circle = np.concatenate([np.cos(x[..., angles]), np.sin(x[..., angles])], axis=-1)
        sizes = self.sizes[active]
        return np.concatenate(
            [x[..., ~angles] / sizes[~angles], circle / np.tile(sizes[angles], 2), *products], axis=-1
        )


class Cloud:
    def __init__(self, points: Floats, radius: float = NEAR) -> None:
        from scipy.spatial import KDTree

        # A tree of many equal points would be searched one by one.
        self.points, self.radius = (
            points[np.unique(np.round(points * (10 / NEAR)), axis=0, return_index=True)[1]],
            radius,
        )
        self._tree = KDTree(self.points)

    @classmethod
    def of(cls, points: Floats) -> Cloud | None:
        """From a long run. None unless its two halves cover the same ground, as they do once it has settled."""
        if not np.isfinite(points).all():
            return None
        first, second = map(cls, np.array_split(points, 2))
        onward, back = (np.quantile(a._tree.query(b.points)[0], 0.99) for a, b in ((first, second), (second, first)))
        settled = max(onward, back) < min(3 * min(onward, back) + NEAR / 3, _LOOSE)
        return cls(points, max(NEAR, 1.5 * onward)) if settled else None

    def holds(self, points: Floats) -> Bools:
        finite = np.asarray(np.isfinite(points).all(axis=-1))
        distances = self._tree.query(np.where(finite[..., None], points, 0), distance_upper_bound=self.radius)[0]
        return finite & (distances <= self.radius)

    def is_same(self, other: Cloud) -> bool:
        return min(self.holds(other.points).mean(), other.holds(self.points).mean()) > 0.5
