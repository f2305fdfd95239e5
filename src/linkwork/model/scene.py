"""How a System looks: plain shapes, placed by its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

# Each coordinate is a number, or the name of a state, parameter or output.
Point: TypeAlias = tuple[str | float, str | float]
Kind: TypeAlias = (
    Literal["string", "rod", "plate", "bob", "block", "pivot", "track", "trace", "marker", "oval", "arrow", "wall"]
    | Literal["pin", "bearing", "rail", "slot", "collar", "web", "disc", "wheel", "pulley"]
    | Literal["spring", "damper", "rope", "muscle"]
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
    """

    kind: Kind
    start: Point
    end: Point | None = None
    size: str | float = 1.0
    via: Point | None = None

    @property
    def parts(self) -> tuple[str | float, ...]:
        return *self.start, *(self.end or ()), self.size, *(self.via or ())


def names_in(scene: Sequence[Shape]) -> list[str]:
    return list(dict.fromkeys(part for shape in scene for part in shape.parts if isinstance(part, str)))
