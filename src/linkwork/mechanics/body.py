"""A rigid body of the tree, with its place and motion as expressions of the state."""

from __future__ import annotations

from dataclasses import dataclass, field

import casadi as ca

from linkwork.model.draft import Expression
from linkwork.model.friction import Contact


def vector(x: Expression = 0, y: Expression = 0) -> Expression:
    return ca.vertcat(ca.SX(x), ca.SX(y))


def turned(v: Expression) -> Expression:
    """A quarter turn counter-clockwise."""
    return vector(-v[1], v[0])


@dataclass(eq=False)
class Body:
    """All vectors are in world axes. The body's origin is its joint, which for a slider travels with it.

    A body without a parent is the base: it does not turn, and its acceleration is given.
    """

    name: str
    parent: Body | None = None
    # The joint's coordinate and its rate: an absolute angle, or a distance along `axis`.
    coordinate: Expression = 0
    rate: Expression = 0
    axis: Expression | None = None
    # From the parent's origin to this one's.
    arm: Expression = field(default_factory=vector)

    angle: Expression = 0
    omega: Expression = 0
    omega_name: str | None = None  # The state that omega is, if it turns at all.
    along: Expression = field(default_factory=lambda: vector(0, -1))
    position: Expression = field(default_factory=vector)
    velocity: Expression = field(default_factory=vector)

    length: Expression = 0
    mass: Expression = 0
    com: tuple[Expression, Expression] = (0, 0)
    inertia: Expression = 0

    # What the joint's spring, damper and motor exert on the body, and the force and moment (about the origin)
    # from outside the mechanism, apart from gravity.
    effort: Expression = 0
    force: Expression = field(default_factory=vector)
    moment: Expression = 0
    spring_energy: Expression = 0
    contact: Contact | None = None

    @classmethod
    def hinged(cls, name: str, parent: Body, arm: Expression, theta: Expression, omega: Expression) -> Body:
        body = cls(name, parent, theta, omega, None, arm, theta, omega, along=vector(ca.sin(theta), -ca.cos(theta)))
        body.position, body.velocity = parent.position + arm, parent.velocity_at(arm)
        return body

    @classmethod
    def sliding(cls, name: str, parent: Body, arm: Expression, axis: Expression, x: Expression, v: Expression) -> Body:
        body = cls(
            name, parent, x, v, axis, arm + x * axis, parent.angle, parent.omega, parent.omega_name, parent.along
        )
        body.position, body.velocity = parent.position + body.arm, parent.velocity_at(body.arm) + v * axis
        return body

    def offset(self, along: Expression, across: Expression = 0) -> Expression:
        """From the origin to a point fixed in the body."""
        return along * self.along + across * turned(self.along)

    def velocity_at(self, offset: Expression) -> Expression:
        return self.velocity + self.omega * turned(offset)

    @property
    def travel(self) -> Expression:
        """The joint's angle or distance, relative to the parent."""
        assert self.parent
        return self.coordinate - (self.parent.angle if self.axis is None else 0)

    @property
    def speed(self) -> Expression:
        assert self.parent
        return self.rate - (self.parent.omega if self.axis is None else 0)

    def push(self, force: Expression, offset: Expression) -> None:
        self.force = self.force + force
        self.moment = self.moment + ca.dot(turned(offset), force)
