"""How a System looks: plain shapes, placed by its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

# Each coordinate is a number, or the name of a state, parameter or output.
Point: TypeAlias = tuple[str | float, str | float]
Kind: TypeAlias = (
    Literal["string", "rod", "plate", "bob", "block", "pivot", "track", "trace", "marker", "oval", "arrow", "wall"]
    | Literal["pin", "disc", "wheel", "spring", "rope", "muscle"]
)


@dataclass(frozen=True)
class Shape:
    """A shape at `start`, or from `start` to `end`.

    A "plate" or "oval" is `size` metres wide. A "bob" or "block" grows with its `size`, which is its mass.
    A "track" is the whole line through its two points. A "trace" leaves a trail, and a "marker" is a dot on it.
    A "wall" is a plate that is placed by numbers, and never moves. A "pin" is a small hinge.
    A "disc" or "wheel" has its centre at `start`, and a mark on its rim at `end`; or with no `end`, the radius `size`.
    A "spring" is a coil. A "rope" or "muscle" is a line that shows while its `size` is not zero.
    """

    kind: Kind
    start: Point
    end: Point | None = None
    size: str | float = 1.0

    @property
    def parts(self) -> tuple[str | float, ...]:
        return *self.start, *(self.end or ()), self.size


def names_in(scene: Sequence[Shape]) -> list[str]:
    return list(dict.fromkeys(part for shape in scene for part in shape.parts if isinstance(part, str)))
