"""The kinds of joint in the plane. Each places the body that it carries, and gives the recursion its own terms."""

from __future__ import annotations

import math
from abc import abstractmethod

import casadi as ca

from linkwork.mechanics.frame import Load
from linkwork.mechanics.joint import SLIDING, TURNING, Joint
from linkwork.mechanics.planar.frame import PlanarFrame, turned, vector
from linkwork.model.draft import Draft, Expression
from linkwork.model.scene import Point, Shape
from linkwork.model.structure import JointStates


class PlanarJoint(Joint):
    parent: PlanarFrame
    body: PlanarFrame

    def __init__(
        self, draft: Draft, states: JointStates, parent: PlanarFrame, at: Expression, axis: float | None
    ) -> None:
        """It sits `at` a point of the parent. One that has a direction there takes it from the angle `axis`."""
        super().__init__(draft, states)
        self.parent, self.arm = parent, at
        self.body = self._carried()

    @abstractmethod
    def _carried(self) -> PlanarFrame: ...

    @property
    def coriolis(self) -> Expression:
        return 0

    @property
    def housing_speed(self) -> Expression:
        return self.parent.omega

    def carry_rotor(self, parent: Load, torque: Expression, momentum: Expression) -> None:
        parent.moment -= torque

    @abstractmethod
    def add_outputs(self, draft: Draft, wrench: Expression) -> None: ...

    @abstractmethod
    def mounting(self, origin: Point, at: tuple[float, float] | None) -> list[Shape]:
        """How it looks on the base. `at` is its place there, unless the base moves."""


class Hinge(PlanarJoint):
    """Its position is the body's absolute angle, so the force on that is a pure moment."""

    words, turns, freedom = TURNING, True, ca.SX([0, 0, 1])

    def _carried(self) -> PlanarFrame:
        place = self.parent.position_of(self.arm), self.parent.velocity_of(self.arm)
        return PlanarFrame(self.states.link, self.position, self.rate, self.states.rate, *place)

    @property
    def travel(self) -> Expression:
        return self.position - self.parent.angle

    @property
    def speed(self) -> Expression:
        return self.rate - self.parent.omega

    @property
    def reference(self) -> str | None:
        return self.parent.omega_name

    def force_on_position(self, load: Load, force: Expression) -> None:
        load.moment += force

    def add_outputs(self, draft: Draft, wrench: Expression) -> None:
        draft.output(f"{self.body.name}.angle", self.travel, "rad")

    def mounting(self, origin: Point, at: tuple[float, float] | None) -> list[Shape]:
        return [Shape("pivot", origin)]


class Slide(PlanarJoint):
    """Its position is the distance along `axis`, which is (along, across) in the parent. The body does not turn."""

    words, turns = SLIDING, False

    def __init__(
        self, draft: Draft, states: JointStates, parent: PlanarFrame, at: Expression, axis: float | None
    ) -> None:
        angle = math.pi / 2 if axis is None else axis
        # Rounded, so that a quarter turn has no stray 6e-17 in it.
        self._direction = [0.0 if abs(part) < 1e-15 else part for part in (math.cos(angle), math.sin(angle))]
        self.axis, self.freedom = vector(*self._direction), ca.SX([*self._direction, 0])
        self.home = at  # Where its travel is zero.
        super().__init__(draft, states, parent, at + draft.states[states.position] * self.axis, axis)

    def _carried(self) -> PlanarFrame:
        parent = self.parent
        velocity = parent.velocity_of(self.arm) + self.rate * parent.to_world(self.axis)
        return PlanarFrame(
            self.states.link, parent.angle, parent.omega, parent.omega_name, parent.position_of(self.arm), velocity
        )

    @property
    def coriolis(self) -> Expression:
        return 2 * self.parent.omega * self.rate * turned(self.axis)

    def add_outputs(self, draft: Draft, wrench: Expression) -> None:
        draft.output(f"{self.body.name}.reaction_torque", wrench[2], "N*m")

    def mounting(self, origin: Point, at: tuple[float, float] | None) -> list[Shape]:
        along, across = self._direction
        return [] if at is None else [Shape("track", at, (at[0] + across, at[1] - along))]
