"""The space that a scene moves in, with its floors."""

from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.scene.space.solids import X, Y, Z, direction, length

_TURN = np.linspace(0, 2 * np.pi, 97)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
# As shares of the room's longest side: the gap above a floor that is only for show; a floor's border and least radius.
_GAP, _BORDER, _LEAST = 0.045, 0.06, 0.3


class Floor(NamedTuple):
    """A disc of a plane, with a grid that passes through the plane's `origin`."""

    origin: Floats
    axes: Floats  # As rows: two along it, and its normal.
    centre: Floats  # Along those two.
    radius: float

    @property
    def spacing(self) -> float:
        """A round number of metres, which gives from 6 to 15 squares across."""
        steps = 10 ** np.floor(np.log10(self.radius / 3)) * np.array([1, 2, 5])
        return float(steps[steps <= self.radius / 3].max(initial=steps[0]))

    @property
    def rim(self) -> Floats:
        return self._placed(self.centre + self.radius * _CIRCLE)

    @property
    def grid(self) -> Floats:
        """As (lines, ends, 3)."""
        lines = []
        for across, along in (np.eye(2), np.eye(2)[::-1]):
            offsets = (np.arange(-9, 10) - self.centre @ across / self.spacing % 1) * self.spacing
            for offset in offsets[abs(offsets) < self.radius]:
                half = np.sqrt(self.radius**2 - offset**2)
                lines.append(self.centre + offset * across + np.outer([-half, half], along))
        return self._placed(np.array(lines))

    def _placed(self, points: Floats) -> Floats:
        return self.origin + points @ self.axes[:2]


class Room:
    """It holds some points. `planes` has three points of each floor; without any, there is one below everything."""

    def __init__(self, points: Floats, planes: Floats) -> None:
        self._points = points if len(points) else np.zeros((1, 3))
        if np.ptp(self._points, axis=0).max() <= 1e-9 * abs(self._points).max():
            self._points = self._points[0] + np.outer([-0.5, 0.5], Z) * max(1, 1e-6 * abs(self._points).max())
        self.corners = np.array([self._points.min(axis=0), self._points.max(axis=0)])
        self.extent = float(np.ptp(self.corners, axis=0).max())
        below = (self.corners[0, 2] - _GAP * self.extent) * Z + np.array([[0 * X, X, Y]])
        planes = planes[np.isfinite(planes).all(axis=(1, 2))]
        self.floors = [self._floor(*plane) for plane in (planes if len(planes) else below)]

    def _floor(self, origin: Floats, second: Floats, third: Floats) -> Floor:
        along = direction(second - origin)
        normal = direction(np.cross(along, direction(third - origin)), Z)
        axes = np.array([along, np.cross(normal, along), normal])
        under = (self._points - origin) @ axes[:2].T
        centre = (under.min(axis=0) + under.max(axis=0)) / 2
        extent = max(self.extent, abs((self._points - origin) @ normal).max())
        radius = max(length(under - centre).max() + _BORDER * extent, _LEAST * extent)
        return Floor(origin, axes, centre, float(radius))

    @property
    def outline(self) -> Floats:
        """The points that a picture must hold."""
        return np.vstack([self._points, *(floor.rim for floor in self.floors)])
