"""A rigid body's own axes, with their place and motion as expressions of the state; and the loads on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import casadi as ca

from linkwork.model.draft import Expression


def cross(first: Expression, second: Expression) -> Expression:
    """In the plane it is a number."""
    return ca.cross(first, second) if first.numel() == 3 else ca.dot(ca.vertcat(-first[1], first[0]), second)


class Frame(ABC):
    """Its origin is its joint, which for a slider travels with it. `position` and `velocity` are in world axes."""

    name: str
    position: Expression
    velocity: Expression
    omega: Expression  # A number in the plane, and in space a vector in its own axes.
    length: Expression
    mass: Expression
    com: Expression
    inertia: Expression  # About the mass centre.

    @abstractmethod
    def to_world(self, v: Expression) -> Expression: ...

    @abstractmethod
    def from_world(self, v: Expression) -> Expression: ...

    @abstractmethod
    def velocity_of(self, point: Expression) -> Expression: ...

    @property
    @abstractmethod
    def tip(self) -> Expression: ...

    @property
    @abstractmethod
    def spin(self) -> Expression:
        """Twice the energy of its turning about its mass centre."""

    def position_of(self, point: Expression) -> Expression:
        return self.position + self.to_world(point)


@dataclass
class Load:
    """All that acts on a body but gravity: its joint's own effort, and a force and a moment about its origin."""

    force: Expression  # In its own axes.
    moment: Expression
    effort: Expression = 0

    def push(self, force: Expression, point: Expression) -> None:
        self.force = self.force + force
        self.moment = self.moment + cross(point, force)


class Anchor(NamedTuple):
    """A point of a body, in its own axes."""

    body: Frame
    point: Expression

    @property
    def position(self) -> Expression:
        return self.body.position_of(self.point)

    @property
    def velocity(self) -> Expression:
        return self.body.velocity_of(self.point)
