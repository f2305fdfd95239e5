"""A rigid body of the tree, with its place and motion as expressions of the state."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import casadi as ca

from linkwork.model.draft import Expression


def vector(x: Expression = 0, y: Expression = 0) -> Expression:
    return ca.vertcat(ca.SX(x), ca.SX(y))


def turned(v: Expression) -> Expression:
    """A quarter turn counter-clockwise."""
    return vector(-v[1], v[0])


@dataclass(eq=False)
class Body:
    """A body's own axes are (along, across), and its origin is its joint, which for a slider travels with it.

    By default it is the base, which hangs straight down.
    """

    name: str
    angle: Expression = 0
    omega: Expression = 0
    omega_name: str | None = None  # The state that omega is, if it turns at all.
    # In world axes.
    position: Expression = field(default_factory=vector)
    velocity: Expression = field(default_factory=vector)

    length: Expression = 0
    mass: Expression = 0
    com: Expression = field(default_factory=vector)
    inertia: Expression = 0

    @cached_property
    def _along(self) -> Expression:
        return vector(ca.sin(ca.SX(self.angle)), -ca.cos(ca.SX(self.angle)))

    def to_world(self, v: Expression) -> Expression:
        return v[0] * self._along + v[1] * turned(self._along)

    def from_world(self, v: Expression) -> Expression:
        return vector(ca.dot(v, self._along), ca.dot(v, turned(self._along)))

    def position_of(self, point: Expression) -> Expression:
        return self.position + self.to_world(point)

    def velocity_of(self, point: Expression) -> Expression:
        return self.velocity + self.omega * turned(self.to_world(point))

    @property
    def tip(self) -> Expression:
        return vector(self.length)


@dataclass
class Load:
    """All that acts on a body but gravity: its joint's own effort, and a force and a moment about its origin."""

    effort: Expression = 0
    force: Expression = field(default_factory=vector)  # In its own axes.
    moment: Expression = 0

    def push(self, force: Expression, point: Expression) -> None:
        self.force = self.force + force
        self.moment = self.moment + ca.dot(turned(point), force)


class Anchor(NamedTuple):
    """A point of a body, in its own axes."""

    body: Body
    point: Expression

    @property
    def position(self) -> Expression:
        return self.body.position_of(self.point)

    @property
    def velocity(self) -> Expression:
        return self.body.velocity_of(self.point)
