"""The bearer, in a happi coat and a headband, with the pole on his raised palm. He is only drawn, and has no mass."""

import math

import casadi as ca
import numpy as np

from linkwork.model.draft import Expression, column
from linkwork.studies.kanto_pole.looks.sketch import Axes, Sketch

PALM_HEIGHT = 1.55
_INDIGO, _WHITE, _RED, _SKIN, _HAIR = "#27408B", "#FAFAF5", "#D8321E", "#E8B48C", "#1E1A18"
STRIDE = 0.8  # How far he goes in two steps.


def add_bearer(sketch: Sketch, palm: Expression) -> None:
    """He faces +x, and walks wherever the palm goes."""
    at = Axes(palm + column([-0.1, 0.6, -PALM_HEIGHT]), ca.SX(np.eye(3)))
    _add_coat(sketch, at)
    _add_head(sketch, at)
    _add_arm(sketch, at(0, -0.19, 1.33), at(0.05, -0.48, 1.24), palm - column([0, 0, 0.04]))
    _add_arm(sketch, at(0, 0.19, 1.33), at(0, 0.45, 1.18), at(0.12, 0.68, 1.24))
    for side in (-1, 1):
        _add_leg(sketch, at, side, 2 * math.pi / STRIDE * palm)


def _add_coat(sketch: Sketch, at: Axes) -> None:
    sketch.add("cylinder", _INDIGO, 0.19, at(0, 0, 0.72), at(0, 0, 1.33))
    sketch.add("oval", _INDIGO, 0.26, at(0, -0.27, 1.33), at(0, 0.27, 1.33))
    sketch.add("cylinder", _RED, 0.2, at(0, 0, 0.92), at(0, 0, 1.0))
    sketch.add("cylinder", _WHITE, 0.195, at(0, 0, 0.72), at(0, 0, 0.76))
    for side in (-1, 1):  # The collar.
        sketch.add("cylinder", _WHITE, 0.028, at(0.155, 0.08 * side, 1.37), at(0.18, 0, 1.0))


def _add_head(sketch: Sketch, at: Axes) -> None:
    sketch.add("sphere", _SKIN, 0.12, at(0, 0, 1.56))
    sketch.add("sphere", _HAIR, 0.12, at(-0.025, 0, 1.59))
    sketch.add("cylinder", _WHITE, 0.128, at(-0.012, 0, 1.59), at(-0.025, 0, 1.63))


def _add_arm(sketch: Sketch, shoulder: Expression, elbow: Expression, hand: Expression) -> None:
    sketch.add("cylinder", _INDIGO, 0.08, shoulder, elbow)
    sketch.add("cylinder", _SKIN, 0.042, elbow, hand)
    sketch.add("sphere", _SKIN, 0.065, hand)


def _add_leg(sketch: Sketch, at: Axes, side: int, phase: Expression) -> None:
    """A foot stays about where it is while he passes over it, and is then brought after him."""
    x, y = (-side * STRIDE / (2 * math.pi) * ca.sin(phase[axis]) for axis in (0, 1))
    knee, ankle = at(0.1 + x / 2, 0.2 * side + y / 2, 0.45), at(x, 0.24 * side + y, 0.06)
    sketch.add("cylinder", _WHITE, 0.085, at(0, 0.09 * side, 0.8), knee)
    sketch.add("sphere", _SKIN, 0.07, knee)
    sketch.add("cylinder", _SKIN, 0.055, knee, ankle)
    sketch.add("oval", _WHITE, 0.12, ankle - column([0.08, 0, 0]), ankle + column([0.2, 0, 0]))
