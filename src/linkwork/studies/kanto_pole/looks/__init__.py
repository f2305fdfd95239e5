"""How the Kanto looks in space: the pole as it is dressed for the festival, its bearer, and the wind."""

import casadi as ca

from linkwork.model.draft import Draft, column
from linkwork.model.scene import Shape
from linkwork.studies.kanto_pole.looks.bearer import PALM_HEIGHT, add_bearer
from linkwork.studies.kanto_pole.looks.dressing import add_pole
from linkwork.studies.kanto_pole.looks.sketch import Sketch
from linkwork.studies.kanto_pole.pole import Pieces


def scene(draft: Draft, pieces: Pieces) -> list[Shape]:
    """The wind's arrow is as long in metres as its speed, on a pole of 12 m."""
    sketch, length = Sketch(draft), pieces.pole.length
    hand, wind = (column([draft.outputs[f"{name}_x"], draft.outputs[f"{name}_y"], 0]) for name in ("hand", "wind"))
    add_pole(sketch, draft, pieces, wind)
    add_bearer(sketch, hand)
    middle, half = ca.SX([-0.1, -0.17, 0.15]) * length, wind * draft.constant(length / 24)
    sketch.add("arrow", None, length / 30, middle - half, middle + half)
    sketch.add("floor", None, 1, *(ca.SX([x, y, -PALM_HEIGHT]) for x, y in ((0, 0), (1, 0), (0, 1))))
    return sketch.shapes
