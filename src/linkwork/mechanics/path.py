"""The way that a rope or a tendon takes, from point to point and round pulleys."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError, not_negative, positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.frame import Anchor
from linkwork.mechanics.part import At, Declared
from linkwork.mechanics.planar.frame import turned
from linkwork.model.draft import Expression, Gap
from linkwork.model.scene import Kind, Shape
from linkwork.model.settings import Setting
from linkwork.model.system import Tie

_MOST_PULLEYS = 50


@dataclass(frozen=True)
class Pulley(Declared):
    """A light, smooth pulley on a link or the base. With no radius it is an eye, which a rope cannot leave.

    Args:
        at: its centre; by default the link's tip.
        clockwise: the way that the rope goes round it, on its way from its first end to its other.
    """

    link: str
    _: KW_ONLY
    at: At = None
    radius: Annotated[float, Setting("m", not_negative)] = 0.0
    clockwise: bool = True


def tangent(start: Expression, end: Expression, first: Expression, second: Expression) -> tuple[Expression, Expression]:
    """The direction and length of the tangent to two circles. A radius is positive if it is gone round clockwise."""
    between, rise = end - start, second - first
    # Without the tiny term, the slope between two points that meet would be 0 / 0.
    length = ca.sqrt(ca.sumsqr(between) - rise**2 + 1e-200)
    if between.numel() == 3:
        return between / length, length
    return (length * between + rise * turned(between)) / (ca.sumsqr(between) + 1e-200), length


def _sagging(start: Expression, end: Expression, way: Expression, spare: Expression) -> Expression:
    """The middle of a parabola that is about `spare` longer than its chord. An upright one bows to the side."""
    spare, chord = ca.fmax(spare, 0), ca.dot(end - start, way)
    depth = ca.sqrt(3 / 8 * chord * spare + spare**2 / 4 + 1e-200)
    if way.numel() == 3:
        down = ca.vertcat(1e-3, 0, -1) - way * (1e-3 * way[0] - way[2])
        return (start + end) / 2 + depth * down / ca.sqrt(ca.sumsqr(down) + 1e-200)
    return (start + end) / 2 - ca.copysign(depth, way[0] + 1e-3 * way[1]) * turned(way)


class Path:
    """`length` is from `start` over the pulleys to `end`. The parameters of pulley 1 begin "<name>.pulley1."."""

    def __init__(
        self, assembly: Assembly, owner: str, name: str, start: Anchor, end: Anchor, over: Sequence[Pulley] = ()
    ) -> None:
        if not isinstance(over, Sequence) or len(over) > _MOST_PULLEYS or not all(isinstance(x, Pulley) for x in over):
            example = '[Pulley("base", at=(0, 1))]'
            raise InputError.of(f"{name}.over", f"must be a list of up to {_MOST_PULLEYS} pulleys, such as {example}.")
        self._assembly, self._anchors, self._radii = assembly, [start], list[Expression]([0])
        self._sizes: list[str | None] = []
        for number, pulley in enumerate(over, start=1):
            stem = f"{name}.pulley{number}"
            if pulley.radius:
                assembly.require_plane("a pulley's radius", f"{name}.over", "With none, it is an eye.")
            self._anchors.append(assembly.anchor(owner, pulley.link, pulley.at, f"{stem}.at"))
            radius = assembly.size(f"{stem}.radius", pulley.radius, "m", positive) if pulley.radius else 0
            self._radii.append(radius if pulley.clockwise else -radius)
            self._sizes.append(f"{stem}.radius" if pulley.radius else None)
        self._anchors.append(end)
        self._radii.append(0)
        centres = itertools.pairwise(anchor.position for anchor in self._anchors)
        spans = [tangent(*ends, *radii) for ends, radii in zip(centres, itertools.pairwise(self._radii), strict=True)]
        self._directions, self.length = [way for way, _ in spans], sum(length for _, length in spans)
        for number, (pulley, (coming, going)) in enumerate(
            zip(over, itertools.pairwise(self._directions), strict=True), 1
        ):
            if pulley.radius:
                self.length += self._wrapped(
                    f"{owner} leaves its pulley {number}",
                    self._radii[number],
                    coming,
                    going,
                    clockwise=pulley.clockwise,
                )

    def _wrapped(
        self, leaving: str, radius: Expression, coming: Expression, going: Expression, *, clockwise: bool
    ) -> Expression:
        """The length on a pulley. The angle is counted from 135 degrees, so that it jumps far from both 0 and 180."""
        way = -1 if clockwise else 1
        cosine, sine = ca.dot(coming, going), way * ca.dot(turned(coming), going)
        angle = 0.75 * math.pi + ca.atan2(-sine - cosine, sine - cosine)
        cure = "Check which way it goes round, with clockwise; or give the pulley no radius."
        problem = f"{leaving}, or wraps it by more than 315 degrees. {cure}"
        self._assembly.draft.gaps.append(Gap(Tie(leaving, problem=problem), ca.fmin(angle + 1e-9, 0), ca.SX(1e-5)))
        return -way * radius * angle

    def pull(self, tension: Expression) -> None:
        for (first, second), way in zip(itertools.pairwise(self._anchors), self._directions, strict=True):
            self._assembly.push(first, tension * way)
            self._assembly.push(second, -tension * way)

    def draw(self, kind: Kind = "rope", size: str | float = 1.0, *, spare: Expression | None = None) -> None:
        """The spans share the length that is `spare`, and sag by it."""
        assembly, scene = self._assembly, self._assembly.draft.scene
        for number, way in enumerate(self._directions):
            aside = 0 if assembly.in_space else turned(way)
            start, end = (self._anchors[n].position + self._radii[n] * aside for n in (number, number + 1))
            via = None if spare is None else assembly.shown(_sagging(start, end, way, spare / len(self._directions)))
            scene.append(Shape(kind, assembly.shown(start), assembly.shown(end), size, via))
        for anchor, radius in zip(self._anchors[1:], self._sizes, strict=False):
            centre = assembly.shown(anchor.position)
            scene.append(Shape("pulley", centre, size=radius) if radius else Shape("pin", centre))
        grounded = (anchor for anchor in self._anchors if anchor.body is assembly.ground)
        scene += [Shape("bearing", assembly.shown(anchor.position)) for anchor in grounded]
