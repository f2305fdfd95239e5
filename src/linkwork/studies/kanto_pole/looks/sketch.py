"""Coloured shapes, drawn in the axes of whatever carries them."""

from __future__ import annotations

from dataclasses import dataclass

from linkwork.model import quaternions
from linkwork.model.draft import Draft, Expression, column, elements
from linkwork.model.scene import Kind, Point, Shape


@dataclass(frozen=True)
class Axes:
    origin: Expression
    rotation: Expression

    @classmethod
    def of(cls, draft: Draft, body: object) -> Axes:
        origin = column(draft.outputs[f"{body}.joint_{axis}"] for axis in "xyz")
        return cls(origin, quaternions.matrix_of(column(draft.outputs[f"{body}.frame_q{axis}"] for axis in "xyzw")))

    def __call__(self, x: Expression, y: Expression, z: Expression) -> Expression:
        """That point of them, in the world."""
        return self.origin + self.rotation @ column([x, y, z])


class Sketch:
    """Each coordinate that moves becomes a hidden output, once."""

    def __init__(self, draft: Draft) -> None:
        self.shapes, self._draft, self._names = list[Shape](), draft, dict[int, str]()

    def add(self, kind: Kind, colour: str | None, size: float, *points: Expression) -> None:
        """The points are the shape's start, and any end and via."""
        start, end, via, *_ = *map(self._point, points), None, None
        self.shapes.append(Shape(kind, start or (), end, size, via, colour))

    def _point(self, position: Expression) -> Point:
        return tuple(float(part) if part.is_constant() else self._name(part) for part in elements(position))

    def _name(self, part: Expression) -> str:
        if part.element_hash() not in self._names:
            name = self._names[part.element_hash()] = f"(sketch {len(self._names)})"
            self._draft.output(name, part, "m")
        return self._names[part.element_hash()]
