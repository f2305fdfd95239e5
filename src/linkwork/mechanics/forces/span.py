"""The straight line between two points, along which a force acts."""

from typing import Protocol

import casadi as ca

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import Offset
from linkwork.model.draft import Expression
from linkwork.model.printed_form import Letter
from linkwork.model.scene import Kind, Shape


class Ends(Protocol):
    """A part that joins the point `at` of `link` to the point `other_at` of `other`."""

    @property
    def name(self) -> str: ...
    @property
    def link(self) -> str: ...
    @property
    def other(self) -> str: ...
    @property
    def at(self) -> Offset | None: ...
    @property
    def other_at(self) -> Offset | None: ...


class Span:
    """`between` goes from the first end to the other, and `velocity` is its rate. `speed` is the rate of `distance`."""

    def __init__(self, assembly: Assembly, owner: str, part: Ends) -> None:
        if part.link == part.other:
            raise InputError(f'{owner} has both ends on "{part.link}", so it would move nothing.', key=part.name)
        start = assembly.anchor(owner, part.link, part.at, f"{part.name}.at")
        end = assembly.anchor(owner, part.other, part.other_at, f"{part.name}.other_at")
        self._assembly, self._ends = assembly, (start, end)
        self.between, self.velocity = end.position - start.position, end.velocity - start.velocity
        # Without the tiny term, the slope between two points that meet would be 0 / 0.
        self.distance = ca.sqrt(ca.sumsqr(self.between) + 1e-200)
        self.direction = self.between / self.distance
        self.speed = ca.dot(self.direction, self.velocity)
        assembly.lettered += [(Letter("s", part.name), self.distance), (Letter("v", part.name), self.speed)]

    def pull(self, force: Expression) -> None:
        """The force is that on the first end, in world axes."""
        self._assembly.push(self._ends[0], force)
        self._assembly.push(self._ends[1], -force)

    def draw(self, kind: Kind) -> None:
        assembly = self._assembly
        start, end = places = [assembly.shown(anchor.position) for anchor in self._ends]
        assembly.draft.scene.append(Shape(kind, start, end))
        for anchor, place in zip(self._ends, places, strict=True):
            assembly.draft.scene.append(Shape("bearing" if anchor.body is assembly.ground else "pin", place))
