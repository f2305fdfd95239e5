"""How a System looks: plain shapes, placed by its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

# (x, y) with y up, or in space (x, y, z) with z up. Each is a number, or the name of a state, parameter or output.
Point: TypeAlias = tuple[str | float, ...]
Kind: TypeAlias = (
    Literal["string", "rod", "plate", "bob", "block", "pivot", "track", "trace", "marker", "oval", "arrow", "wall"]
    | Literal["pin", "bearing", "rail", "slot", "collar", "web", "disc", "wheel", "pulley"]
    | Literal["spring", "damper", "rope", "muscle"]
    | Literal["sphere", "cylinder", "box", "floor"]
)


@dataclass(frozen=True)
class Shape:
    """A shape at `start`, or from `start` to `end`.

    A "plate" or "oval" is `size` metres wide. A "bob" or "block" grows with its `size`, which is its mass.
    A "track" is the whole line through its two points. A "trace" leaves a trail, and a "marker" is a dot on it.
    A "wall" is a plate that is placed by numbers, and never moves.

    The rest are a linkage's. A "pin" is a hinge, and a "bearing" holds one to the base. A "rail" is a track that may
    move. A "slot" covers its two points, and a "collar" slides in one: these and a "block" lie towards `via`.
    A "web" is a triangle with its third corner at `via`. A "disc" or "wheel" has its centre at `start` and a mark on
    its rim at `end`, and a "pulley" has the radius `size`. A "spring", "damper", "rope" or "muscle" spans its two
    points, and a rope sags through `via`. Any of them vanishes while its `size` is zero.

    In space there are solids too. A "sphere" has the radius `size`. So has a "cylinder", which runs from `start` to
    `end` and may have a mark on its rim at `via`. A "box" has its centre at `start` and the middles of two adjacent
    faces at `end` and `via`, and `size` is its third edge. A "floor" is the plane through its three points.
    """

    kind: Kind
    start: Point
    end: Point | None = None
    size: str | float = 1.0
    via: Point | None = None
    colour: str | None = None  # As "#rrggbb". By default it has its run's. A trace keeps the colour of trails.

    @property
    def parts(self) -> tuple[str | float, ...]:
        return *self.start, *(self.end or ()), self.size, *(self.via or ())


def is_spatial(scene: Sequence[Shape]) -> bool:
    return any(len(shape.start) == 3 for shape in scene)


def in_space(scene: Sequence[Shape]) -> list[Shape]:
    """With every planar point (x, y) at (x, 0, y)."""

    def lifted(point: Point) -> Point:
        return (point[0], 0.0, point[1]) if len(point) == 2 else point

    return [
        replace(each, start=lifted(each.start), end=each.end and lifted(each.end), via=each.via and lifted(each.via))
        for each in scene
    ]


def names_in(scene: Sequence[Shape]) -> list[str]:
    return list(dict.fromkeys(part for shape in scene for part in shape.parts if isinstance(part, str)))
