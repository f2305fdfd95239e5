"""The mouse's outline, which is made of circles: its clearance from the walls, and its look."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import casadi as ca

from linkwork.errors import finite, positive
from linkwork.model.draft import Draft, Expression
from linkwork.model.scene import Shape
from linkwork.studies.mouse.walls import Pose, Walls

MOST_BUMPERS = 4
_BUMPERS = [f"bumper{number}" for number in range(MOST_BUMPERS)]
_RULES = {"x": finite, "y": finite, "radius": positive}


class Circle(NamedTuple):
    """Its centre is `x` forward of the axle, and `y` to the left."""

    x: Expression
    y: Expression
    radius: Expression

    @property
    def centre(self) -> Expression:
        return ca.vertcat(self.x, self.y)


def circles_of(p: Mapping[str, Expression]) -> list[Circle]:
    """The nose, the tail and any bumpers, from a mouse's parameters as numbers or as symbols."""
    bumpers = [Circle(*(p[f"{name}.{key}"] for key in _RULES)) for name in _BUMPERS if f"{name}.radius" in p]
    return [Circle(p["nose"], 0, p["half_width"]), Circle(-p["tail"], 0, p["half_width"]), *bumpers]


def add_outline(draft: Draft, walls: Walls, pose: Pose, bumpers: Sequence[Sequence[float]]) -> list[Circle]:
    for name, given in zip(_BUMPERS, bumpers, strict=False):
        for (key, rule), value in zip(_RULES.items(), given, strict=True):
            draft.param(f"{name}.{key}", value, "m", rule)
    nose, tail, *others = circles = circles_of(draft.params)
    gaps = (walls.distance(pose.place(each.centre)) - each.radius for each in circles)
    draft.output("clearance", functools.reduce(ca.fmin, gaps), "m")
    body = _oval(draft, pose, "", nose, tail)
    draft.scene = [_oval(draft, pose, f"{name}.", each, each) for name, each in zip(_BUMPERS, others, strict=False)]
    draft.scene += [body, Shape("trace", ("x", "y")), Shape("string", ("x", "y"), body.end)]
    return circles


def _oval(draft: Draft, pose: Pose, prefix: str, front: Circle, back: Circle) -> Shape:
    """The shape that spans two circles of one size, with the hidden outputs that place it."""
    nose, tail = ((f"({prefix}{end}.x)", f"({prefix}{end}.y)") for end in ("nose", "tail"))
    ahead = pose.turn[:, 0] * front.radius
    ends = ca.vertcat(pose.place(front.centre) + ahead, pose.place(back.centre) - ahead)
    for name, value in zip((*nose, *tail), ca.vertsplit(ends), strict=True):
        draft.output(name, value, "m")
    draft.output(width := f"({prefix}width)", 2 * front.radius, "m")
    return Shape("oval", tail, nose, width)
