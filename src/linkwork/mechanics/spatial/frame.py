"""A rigid body's own axes in space."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.mechanics.frame import Frame
from linkwork.mechanics.spatial.rotations import Turns, back, fixed
from linkwork.model import quaternions
from linkwork.model.draft import Expression


def _zero() -> Expression:
    return ca.SX.zeros(3)


class Mount(NamedTuple):
    """Axes that are fixed in a `host`: their origin and their directions, in the host's own."""

    host: SpatialFrame
    offset: Expression
    matrix: Floats


@dataclass(eq=False)
class SpatialFrame(Frame):
    """By default it is the base, whose axes are the world's."""

    name: str
    position: Expression = field(default_factory=_zero)
    velocity: Expression = field(default_factory=_zero)
    omega: Expression = field(default_factory=_zero)
    rotation: Expression = field(default_factory=lambda: ca.SX(np.eye(3)))  # From its own axes to the world's.
    quaternion: Expression = field(default_factory=lambda: ca.SX([0, 0, 0, 1]))  # The same.
    weld: Mount | None = None  # If it has no joint of its own.

    along: Expression = field(default_factory=_zero)  # The direction of its tip.
    length: Expression = 0
    end: Expression = field(default_factory=_zero)
    mass: Expression = 0
    com: Expression = field(default_factory=_zero)
    inertia: Expression = field(default_factory=lambda: ca.SX.zeros(3, 3))
    # Inertia that is only in the mass matrix, against a spin that a thin body has no inertia for, and nothing drives.
    ballast: Expression = 0

    def to_world(self, v: Expression) -> Expression:
        return self.rotation @ v

    def from_world(self, v: Expression) -> Expression:
        return self.rotation.T @ v

    def velocity_of(self, point: Expression) -> Expression:
        return self.velocity + self.to_world(ca.cross(self.omega, point))

    @property
    def tip(self) -> Expression:
        return self.end

    @property
    def spin(self) -> Expression:
        return ca.dot(self.omega, self.inertia @ self.omega)

    def moved(self, name: str, arm: Expression, turns: Turns) -> SpatialFrame:
        """Axes at a point of it, turned from its own, and moving with it."""
        return SpatialFrame(
            name,
            self.position_of(arm),
            self.velocity_of(arm),
            back(turns, self.omega),
            back(turns, self.rotation.T).T,
            functools.reduce(quaternions.product, (turn.quaternion for turn in turns), self.quaternion),
        )

    def mount(self, at: Expression, matrix: Floats) -> Mount:
        """Axes in it, as they are in the nearest body that has a joint, or in the base."""
        if not self.weld:
            return Mount(self, at, matrix)
        return Mount(self.weld.host, self.weld.offset + ca.SX(self.weld.matrix) @ at, self.weld.matrix @ matrix)


def welded(name: str, mount: Mount) -> SpatialFrame:
    body = mount.host.moved(name, mount.offset, fixed(mount.matrix))
    body.weld = mount
    return body
