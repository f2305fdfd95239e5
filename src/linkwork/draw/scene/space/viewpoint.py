"""From where a scene in space is seen. This needs no Matplotlib, so a command can check it first."""

import math
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite, warn

_LIMITS = {"azimuth": (2 * math.pi, "2 pi"), "elevation": (math.pi / 2, "pi/2")}


class Viewpoint(NamedTuple):
    """The direction of a distant viewer: round from +x towards +y, and up from the horizontal."""

    azimuth: float = math.radians(-60)
    elevation: float = math.radians(20)

    @property
    def axes(self) -> Floats:
        """As rows: to the right in the picture, up in it, and out of it."""
        (cos, level), (sin, rise) = np.cos(self), np.sin(self)
        return np.array([[-sin, cos, 0], [-cos * rise, -sin * rise, level], [cos * level, sin * level, rise]])

    def projected(self, points: Floats) -> Floats:
        """Across and up, in metres."""
        return points @ self.axes[:2].T


USUAL = Viewpoint()


def viewpoint_of(azimuth: float | None, elevation: float | None, *, in_space: bool = True) -> Viewpoint:
    """From a user's options, for a picture that may turn out not to be `in_space`."""
    given = {key: angle for key, angle in zip(_LIMITS, (azimuth, elevation), strict=True) if angle is not None}
    for key, angle in given.items():
        if abs(finite(key, angle)) > _LIMITS[key][0] + 1e-3:
            problem = f"must be within {_LIMITS[key][1]} either way, but is {angle:g}. It is in radians"
            raise InputError.of(key, f"{problem}: {angle:g} degrees are {math.radians(angle):.3g}.")
    if given and not in_space:
        verb = "have" if len(given) > 1 else "has"
        warn(f"{' and '.join(given)} {verb} no effect: this picture is flat, and only a scene in space can be turned.")
    return Viewpoint(**{key: float(angle) for key, angle in given.items()})
