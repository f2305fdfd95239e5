"""A rigid body of the tree, with its place and motion as expressions of the state."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import casadi as ca

from linkwork.model.draft import Expression
from linkwork.model.friction import Rub


def vector(x: Expression = 0, y: Expression = 0) -> Expression:
    return ca.vertcat(ca.SX(x), ca.SX(y))


def turned(v: Expression) -> Expression:
    """A quarter turn counter-clockwise."""
    return vector(-v[1], v[0])


@dataclass(eq=False)
class Body:
    """A body's own axes are (along, across), and its origin is its joint, which for a slider travels with it.

    A body without a parent is the base: it hangs straight down, and its acceleration is given.
    """

    name: str
    parent: Body | None = None
    # The joint's coordinate and its rate: an absolute angle, or a distance along `axis`.
    coordinate: Expression = 0
    rate: Expression = 0
    # In the parent's axes: the direction of sliding, and the way from the parent's origin to this one's.
    axis: Expression | None = None
    arm: Expression = field(default_factory=vector)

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

    # What the joint's spring, damper and motor exert on the body, and the force (in its own axes) and moment
    # (about its origin) from outside the mechanism, apart from gravity.
    effort: Expression = 0
    force: Expression = field(default_factory=vector)
    moment: Expression = 0
    spring_energy: Expression = 0
    rub: Rub | None = None

    @classmethod
    def hinged(cls, name: str, parent: Body, arm: Expression, theta: Expression, omega: Expression) -> Body:
        body = cls(name, parent, theta, omega, None, arm, theta, omega)
        body.position = parent.position_of(arm)
        body.velocity = parent.velocity_of(arm)
        return body

    @classmethod
    def sliding(cls, name: str, parent: Body, arm: Expression, axis: Expression, x: Expression, v: Expression) -> Body:
        body = cls(name, parent, x, v, axis, arm + x * axis, parent.angle, parent.omega, parent.omega_name)
        body.position = parent.position_of(body.arm)
        body.velocity = parent.velocity_of(body.arm) + v * parent.to_world(axis)
        return body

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

    @property
    def travel(self) -> Expression:
        """The joint's angle or distance, relative to the parent."""
        assert self.parent
        return self.coordinate - (self.parent.angle if self.axis is None else 0)

    @property
    def speed(self) -> Expression:
        assert self.parent
        return self.rate - (self.parent.omega if self.axis is None else 0)

    def push(self, force: Expression, point: Expression) -> None:
        self.force = self.force + force
        self.moment = self.moment + ca.dot(turned(point), force)
