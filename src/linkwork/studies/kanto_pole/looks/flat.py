"""How the Kanto looks in the plane. Its crossbars really point at the viewer, and are drawn turned to be seen.

All but the pole is made of ovals, which the lab does not offer to drag. The colours show on white and on black.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca

from linkwork.model.draft import Draft, Expression, column
from linkwork.model.scene import Shape
from linkwork.studies.kanto_pole.looks.bearer import PALM_HEIGHT, STRIDE
from linkwork.studies.kanto_pole.looks.sketch import Sketch
from linkwork.studies.kanto_pole.pole import Pole

_BAMBOO, _GLOW, _RED, _INDIGO, _SKIN, _GREEN = "#A08A40", "#FFE290", "#D8321E", "#4868C8", "#D89A68", "#2E9E5B"


class Row(NamedTuple):
    """Where its crossbar meets the pole, the pole's direction there, and the way from a lantern's top to its bottom."""

    middle: Expression
    up: Expression
    drop: Expression


def scene(draft: Draft, pole: Pole, rows: Sequence[Row], hand: Expression, reach: Expression | None) -> list[Shape]:
    """All but the pole itself. The wind's arrow is as long in metres as its speed, on a pole of 12 m."""
    sketch = Sketch(draft)
    sketch.add("track", None, 1, *(ca.SX([x, -PALM_HEIGHT]) for x in (0, 1)))
    if reach is not None:
        _add_reach(sketch, reach)
    _add_bearer(sketch, hand)
    for number, row in enumerate(rows):
        _add_row(sketch, pole, number, row)
    tail = ca.SX([-0.3, 0.25]) * pole.length
    blown = column([draft.inputs["wind"] * draft.constant(pole.length / 12), 0])
    sketch.add("arrow", None, pole.length / 20, tail, tail + blown)
    return sketch.shapes


def _add_reach(sketch: Sketch, reach: Expression) -> None:
    """A stretch of the ground, with a post up to the hand's height at each end."""
    ends = -reach, reach
    sketch.add("string", _GREEN, 1, *(column([x, -PALM_HEIGHT]) for x in ends))
    for x in ends:
        sketch.add("string", _GREEN, 1, column([x, -PALM_HEIGHT]), column([x, 0]))


def _add_row(sketch: Sketch, pole: Pole, number: int, row: Row) -> None:
    """Each lantern is a pale oval on a wider red one."""
    right, places, width = column([row.up[1], -row.up[0]]), pole.across(number), pole.lantern[1]
    for place in places:
        top = row.middle + place * right
        bottom = top + row.drop
        sketch.add("oval", _RED, width, top, bottom)
        sketch.add("oval", _GLOW, 0.7 * width, top, bottom)
    half = (places[-1] + width) * right
    sketch.add("oval", _BAMBOO, 1.3 * pole.diameter, row.middle - half, row.middle + half)


def _add_bearer(sketch: Sketch, hand: Expression) -> None:
    """He is only drawn, and walks wherever the hand goes."""

    def limb(colour: str, width: float, *ends: tuple[Expression, float]) -> None:
        sketch.add("oval", colour, width, *(column([hand + x, y - PALM_HEIGHT]) for x, y in ends))

    step = STRIDE / (2 * math.pi) * ca.sin(2 * math.pi / STRIDE * hand)
    for side in (-1, 1):
        foot = side * (0.2 - step) - 0.5
        limb(_SKIN, 0.17, (0.06 * side - 0.5, 0.95), (foot, 0))
        limb(_INDIGO, 0.09, (foot - 0.08, 0.04), (foot + 0.2, 0.04))
    limb(_SKIN, 0.1, (-0.55, 1.32), (-1.05, 1.05))
    limb(_SKIN, 0.1, (-0.17, 1.17), (0, PALM_HEIGHT))
    limb(_SKIN, 0.09, (-0.12, PALM_HEIGHT - 0.04), (0.12, PALM_HEIGHT - 0.04))
    limb(_INDIGO, 0.17, (-0.55, 1.33), (-0.1, 1.19))
    limb(_INDIGO, 0.44, (-0.5, 0.62), (-0.5, 1.48))
    limb(_RED, 0.1, (-0.73, 0.93), (-0.27, 0.93))
    limb(_SKIN, 0.26, (-0.5, 1.44), (-0.5, 1.74))
    limb(_RED, 0.07, (-0.68, 1.63), (-0.36, 1.68))
