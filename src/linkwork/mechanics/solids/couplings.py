"""The joints that a Body can have, each as a row of single freedoms with massless frames between them."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.mechanics.joint import TURNING, Terminology
from linkwork.mechanics.solid import Body
from linkwork.mechanics.spatial.frame import Mount
from linkwork.mechanics.spatial.joints import BallAxis, Hinge, Slide, SpatialJoint
from linkwork.mechanics.spatial.rotations import normals, tidy
from linkwork.model.draft import Draft, column
from linkwork.model.structure import JointStates, Quaternion


class Freedom(NamedTuple):
    kind: type[SpatialJoint]
    axis: Floats
    # The ends of the names of its states and its effort.
    position: str
    rate: str
    effort: str


def _slides(axes: Floats) -> list[Freedom]:
    return [Freedom(Slide, axis, x, f"v{x}", f"force_{x}") for x, axis in zip("xyz", axes, strict=False)]


def _freedoms(body: Body) -> list[Freedom]:
    first, second = map(tidy, body.axes)
    hinge = Freedom(Hinge, first, "angle", "speed", "torque")
    ball = [Freedom(BallAxis, axis, f"q{x}", f"w{x}", f"torque_{x}") for x, axis in zip("xyz", np.eye(3), strict=True)]
    return {
        "fixed": [],
        "revolute": [hinge],
        "sliding": [Freedom(Slide, first, "travel", "speed", "force")],
        "universal": [Freedom(Hinge, x, f"angle{n}", f"speed{n}", f"torque{n}") for n, x in ((1, first), (2, second))],
        "planar": [*_slides(np.array(normals(first))), hinge],
        "ball": ball,
        "free": [*_slides(np.eye(3)), *ball],
    }[body.joint]


class Coupling:
    """A body's joint, before it is placed. `states` has the names for each of its `freedoms`."""

    def __init__(self, name: str, body: Body) -> None:
        self.name, self.freedoms, stem = name, _freedoms(body), body.joint_name or name
        self.states = [JointStates(name, f"{stem}.{each.position}", f"{stem}.{each.rate}") for each in self.freedoms]
        self._efforts = [f"{stem}.{each.effort}" for each in self.freedoms]
        if body.joint_name and len(self.freedoms) == 1:
            self.states, self._efforts = [JointStates(name, stem, f"{stem}.velocity")], [f"{stem}.effort"]
        ball = [names for names, each in zip(self.states, self.freedoms, strict=True) if each.kind is BallAxis]
        parts, rates = (*(each.position for each in ball), f"{stem}.qw"), tuple(each.rate for each in ball)
        self.quaternion = Quaternion(name, parts, rates, tuple(f"{stem}.r{x}" for x in "xyz")) if ball else None

    def _name_of(self, states: JointStates) -> str:
        return self.name if len(self.states) == 1 else states.position

    @property
    def words(self) -> dict[str, Terminology]:
        """By the names that parts give its freedoms."""
        pairs = zip(self.states, self.freedoms, strict=True)
        return {self.name: TURNING} | {self._name_of(states): each.kind.words for states, each in pairs}

    def placed(self, draft: Draft, mount: Mount) -> list[SpatialJoint]:
        joints = list[SpatialJoint]()
        for freedom, states, effort in zip(self.freedoms, self.states, self._efforts, strict=True):
            joint: SpatialJoint
            if freedom.kind is BallAxis and self.quaternion:
                parts = column(map(draft.states.get, self.quaternion.parts))
                joint = BallAxis(draft, states, mount, freedom.axis, parts, joints[-1] if joints else None)
            else:
                joint = freedom.kind(draft, states, mount, freedom.axis)
            joint.name, joint.effort_name = self._name_of(states), effort
            joints.append(joint)
            mount = Mount(joint.body, ca.SX.zeros(3), np.eye(3))
        return joints
