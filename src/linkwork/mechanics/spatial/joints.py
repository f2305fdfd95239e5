"""The freedoms of joints in space. Each places the body that it carries, and gives the recursion its own terms."""

from __future__ import annotations

import casadi as ca

from linkwork.arrays import Floats
from linkwork.mechanics.frame import Load
from linkwork.mechanics.joint import SLIDING, TURNING, Joint
from linkwork.mechanics.spatial import rotations
from linkwork.mechanics.spatial.frame import Mount, SpatialFrame
from linkwork.model import quaternions
from linkwork.model.draft import Draft, Expression
from linkwork.model.structure import JointStates


class SpatialJoint(Joint):
    """It sits in a `Mount`. Its `axis` is the same in the mount's axes and in the body's."""

    parent: SpatialFrame
    body: SpatialFrame
    # The body's acceleration in its own axes, as its `freedom` is, if neither the joint nor the parent has any.
    drift: Expression

    def __init__(self, draft: Draft, states: JointStates, mount: Mount, axis: Floats) -> None:
        super().__init__(draft, states)
        self.parent, self.arm, self.rotation = mount.host, mount.offset, rotations.fixed(mount.matrix)
        self.home, self.axis = mount.offset, ca.SX(axis)
        self.axis_in_parent = ca.SX(rotations.tidy(mount.matrix @ axis))
        self.armature: Expression = 0

    def _centripetal(self) -> Expression:
        return ca.cross(self.parent.omega, ca.cross(self.parent.omega, self.arm))

    def _set_turning(self, carrier: Expression | None = None) -> None:
        """`carrier` is the angular velocity of what the axis is fixed in; by default the parent's."""
        body = self.body = self.parent.moved(self.states.link, self.arm, self.rotation)
        own, self.freedom = self.axis * self.rate, ca.vertcat(ca.SX.zeros(3), self.axis)
        self.carrier = body.omega if carrier is None else carrier
        self.drift = ca.vertcat(rotations.back(self.rotation, self._centripetal()), ca.cross(self.carrier, own))
        body.omega = body.omega + own

    @property
    def housing_speed(self) -> Expression:
        """A hinge's rotor is on the hinge's axis. That of a slide has no known axle, so only its own speed counts."""
        return ca.dot(self.axis_in_parent, self.parent.omega) if self.turns else 0

    def carry_rotor(self, parent: Load, torque: Expression, momentum: Expression) -> None:
        if self.turns:
            parent.moment -= self.axis_in_parent * torque + ca.cross(self.parent.omega, self.axis_in_parent * momentum)


class Hinge(SpatialJoint):
    words, turns = TURNING, True

    def __init__(self, draft: Draft, states: JointStates, mount: Mount, axis: Floats) -> None:
        super().__init__(draft, states, mount, axis)
        self.rotation += (rotations.about(axis, self.position),)
        self._set_turning()


class Slide(SpatialJoint):
    words, turns = SLIDING, False

    def __init__(self, draft: Draft, states: JointStates, mount: Mount, axis: Floats) -> None:
        super().__init__(draft, states, mount, axis)
        self.arm, sliding = self.arm + self.position * self.axis_in_parent, self.rate * self.axis_in_parent
        self.body, self.freedom = (
            self.parent.moved(states.link, self.arm, self.rotation),
            ca.vertcat(self.axis, 0, 0, 0),
        )
        self.body.velocity += self.parent.to_world(sliding)
        drift = self._centripetal() + 2 * ca.cross(self.parent.omega, sliding)
        self.drift = ca.vertcat(rotations.back(self.rotation, drift), 0, 0, 0)


class BallAxis(SpatialJoint):
    """One of a ball joint's three, about an axis of the body. The first has the whole rotation, as a `quaternion`.

    So the recursion eliminates one freedom at a time here too, and no pose is singular.
    """

    words, turns = TURNING, True

    def __init__(
        self, draft: Draft, states: JointStates, mount: Mount, axis: Floats, quaternion: Expression, last: Joint | None
    ) -> None:
        super().__init__(draft, states, mount, axis)
        self.quaternion = quaternion
        if isinstance(last, BallAxis):
            self._set_turning(last.carrier)
        else:
            self.rotation += (rotations.of_quaternion(quaternion),)
            self._set_turning()

    @property
    def travel(self) -> Expression:
        """Its part of the shortest rotation vector."""
        return ca.dot(self.axis, quaternions.rotation_vector(self.quaternion))
