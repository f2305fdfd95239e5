"""The kinds of joint. Each places the body that it carries, and gives the recursion and the outputs its own terms."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import casadi as ca

from linkwork.mechanics.planar.body import Body, turned, vector
from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid.friction import DryFriction
from linkwork.model.scene import Point, Shape
from linkwork.model.structure import JointStates


class Terminology(NamedTuple):
    """The stems of a joint's states, the name of its motor's input, and the units of what it has."""

    position: str
    rate: str
    motor: str
    unit: str
    effort_unit: str
    momentum_unit: str


class Rotor(NamedTuple):
    """A wheel that the parent carries, and that turns in it by `ratio` for each unit of a joint's travel."""

    inertia: Expression
    ratio: Expression


class Joint(ABC):
    """Between `parent` and `body`. `arm` goes from the parent's origin to the body's, in the parent's axes."""

    words: ClassVar[Terminology]
    turns: ClassVar[bool]
    # How far a stop gives under the load that `stop_load` gives, and its damping.
    stop: ClassVar[tuple[float, float]]
    # The direction of its motion, as (along, across, turning) in the body's axes.
    freedom: Expression

    def __init__(self, draft: Draft, states: JointStates, parent: Body, at: Expression, axis: float | None) -> None:
        """It sits `at` a point of the parent. One that has a direction there takes it from the angle `axis`."""
        self.states, self.parent, self.arm = states, parent, at
        self.position, self.rate = draft.states[states.position], draft.states[states.rate]
        self.friction: DryFriction | None = None
        self.rotors: list[Rotor] = []
        self.body = self._carried()

    @abstractmethod
    def _carried(self) -> Body: ...

    @property
    def travel(self) -> Expression:
        """Its angle or distance, relative to the parent."""
        return self.position - (self.parent.angle if self.turns else 0)

    @property
    def speed(self) -> Expression:
        return self.rate - (self.parent.omega if self.turns else 0)

    @property
    def coriolis(self) -> Expression:
        return 0

    @abstractmethod
    def stop_load(self, weight: Expression, reach: Expression) -> Expression:
        """The effort that a mechanism of this weight and total length can put on it."""

    @abstractmethod
    def add_outputs(self, draft: Draft, wrench: Expression) -> None: ...

    @abstractmethod
    def mounting(self, origin: Point, at: tuple[float, float] | None) -> list[Shape]:
        """How it looks on the base. `at` is its place there, unless the base moves."""


class Hinge(Joint):
    """Its position is the body's absolute angle."""

    words, turns = Terminology("theta", "omega", "torque", "rad", "N*m", "kg*m^2/s"), True
    stop, freedom = (0.02, 1.0), ca.SX([0, 0, 1])

    def _carried(self) -> Body:
        place = self.parent.position_of(self.arm), self.parent.velocity_of(self.arm)
        return Body(self.states.link, self.position, self.rate, self.states.rate, *place)

    def stop_load(self, weight: Expression, reach: Expression) -> Expression:
        return weight * reach

    def add_outputs(self, draft: Draft, wrench: Expression) -> None:
        draft.output(f"{self.body.name}.angle", self.travel, "rad")

    def mounting(self, origin: Point, at: tuple[float, float] | None) -> list[Shape]:
        return [Shape("pivot", origin)]


class Slide(Joint):
    """Its position is the distance along `axis`, which is (along, across) in the parent. The body does not turn."""

    words, turns = Terminology("x", "v", "force", "m", "N", "kg*m/s"), False
    stop = 1e-3, 5.0

    def __init__(self, draft: Draft, states: JointStates, parent: Body, at: Expression, axis: float | None) -> None:
        angle = math.pi / 2 if axis is None else axis
        # Rounded, so that a quarter turn has no stray 6e-17 in it.
        self._direction = [0.0 if abs(part) < 1e-15 else part for part in (math.cos(angle), math.sin(angle))]
        self.axis, self.freedom = vector(*self._direction), ca.SX([*self._direction, 0])
        self.home = at  # Where its travel is zero.
        super().__init__(draft, states, parent, at + draft.states[states.position] * self.axis, axis)

    def _carried(self) -> Body:
        parent = self.parent
        velocity = parent.velocity_of(self.arm) + self.rate * parent.to_world(self.axis)
        return Body(
            self.states.link, parent.angle, parent.omega, parent.omega_name, parent.position_of(self.arm), velocity
        )

    @property
    def coriolis(self) -> Expression:
        return 2 * self.parent.omega * self.rate * turned(self.axis)

    def stop_load(self, weight: Expression, reach: Expression) -> Expression:
        return weight

    def add_outputs(self, draft: Draft, wrench: Expression) -> None:
        draft.output(f"{self.body.name}.reaction_torque", wrench[2], "N*m")

    def mounting(self, origin: Point, at: tuple[float, float] | None) -> list[Shape]:
        along, across = self._direction
        return [] if at is None else [Shape("track", at, (at[0] + across, at[1] - along))]
