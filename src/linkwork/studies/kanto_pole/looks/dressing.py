"""The bamboo, its crossbars with every lantern, and the paper streamers (gohei) on top."""

import casadi as ca

from linkwork.model.draft import Draft, Expression, column
from linkwork.studies.kanto_pole.looks.sketch import Axes, Sketch
from linkwork.studies.kanto_pole.pole import Pieces

_BAMBOO, _GLOW, _RED, _LACQUER, _PAPER = "#B09A50", "#FFE290", "#D8321E", "#2A201C", "#FFFFFF"
# The bamboo is drawn this much thicker than it is, or it would be less than a pixel wide.
_THICKER = 1.6
_FOLDS = 5


def add_pole(sketch: Sketch, draft: Draft, pieces: Pieces, wind: Expression) -> None:
    pole, rods = pieces.pole, [Axes.of(draft, rod.name) for rod in pieces.rods]
    radius, piece = _THICKER * pole.diameter / 2, pieces.rods[0].length
    for rod in rods:
        sketch.add("cylinder", _BAMBOO, radius, rod.origin, rod(0, 0, piece))
    for row, (link, carrier) in enumerate(zip(pieces.lanterns, pieces.carriers, strict=True)):
        hanging, places = Axes.of(draft, link.name), pole.across(row)
        bar, end = Axes(hanging.origin, rods[carrier].rotation), places[-1] + pole.lantern[1] / 2
        sketch.add("cylinder", _BAMBOO, 0.6 * radius, bar(0, -end, 0), bar(0, end, 0))
        drop = hanging.rotation[:, 2] * -pole.lantern[0]
        for place in places:
            _add_lantern(sketch, bar(0, place, 0), drop, pole.lantern[1])
    _add_gohei(sketch, Axes(rods[-1](0, 0, piece), rods[-1].rotation), wind, pole.lantern[0], radius)


def _add_lantern(sketch: Sketch, top: Expression, drop: Expression, width: float) -> None:
    """Only the ends of the cylinder show through the paper, as its rims; and the girth of the sphere, as a red band."""
    bottom = top + drop
    sketch.add("oval", _GLOW, width, top, bottom)
    sketch.add("cylinder", _LACQUER, 0.24 * width, top, bottom)
    sketch.add("sphere", _RED, 0.51 * width, top + drop / 2)


def _add_gohei(sketch: Sketch, top: Axes, wind: Expression, size: float, radius: float) -> None:
    """A zigzag of red and white paper on either side of a wand, which streams with the wind."""
    head = top(0, 0, 2 * size)
    sketch.add("cylinder", _BAMBOO, 0.6 * radius, top.origin, head)
    fall = column([0, 0, -6]) + wind
    fall *= 0.2 * size / ca.norm_2(fall)
    for side in (-1, 1):
        out = side * 0.12 * size * top.rotation[:, 1]
        for fold in range(_FOLDS):
            middle = head + (1.2 + 1.2 * fold) * out + (0.8 + 1.5 * fold) * fall
            sketch.add("box", _PAPER if fold % 2 else _RED, 0.02 * size, middle, middle + fall, middle + out)
