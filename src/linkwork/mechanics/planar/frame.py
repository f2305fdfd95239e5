"""A rigid body's own axes in the plane."""

from dataclasses import dataclass, field
from functools import cached_property

import casadi as ca

from linkwork.mechanics.frame import Frame
from linkwork.model.draft import Expression


def vector(x: Expression = 0, y: Expression = 0) -> Expression:
    return ca.vertcat(ca.SX(x), ca.SX(y))


def turned(v: Expression) -> Expression:
    """A quarter turn counter-clockwise."""
    return vector(-v[1], v[0])


@dataclass(eq=False)
class PlanarFrame(Frame):
    """Its axes are (along, across). By default it is the base, which hangs straight down."""

    name: str
    angle: Expression = 0
    omega: Expression = 0
    omega_name: str | None = None  # The state that omega is, if it turns at all.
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

    def velocity_of(self, point: Expression) -> Expression:
        return self.velocity + self.omega * turned(self.to_world(point))

    @property
    def tip(self) -> Expression:
        return vector(self.length)

    @property
    def spin(self) -> Expression:
        return self.inertia * self.omega**2


def angle_of(body: Frame) -> Expression:
    """For what has made sure that it is in the plane."""
    assert isinstance(body, PlanarFrame)
    return body.angle
