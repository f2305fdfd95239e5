"""A robot's links and joints as Bodies."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing
from linkwork.files.robots.description import Inertial, Joint, Robot, Visual, unused
from linkwork.mechanics.part import Triple
from linkwork.mechanics.solid import Body, JointKind, Look

_KINDS: dict[str, JointKind] = {
    "revolute": "revolute",
    "prismatic": "sliding",
    "fixed": "fixed",
    "floating": "free",
    "planar": "planar",
    "ball": "ball",
}
# The properties that each kind of joint can have, besides damping, armature and a motor.
_PROPERTIES = ("friction", "limits", "stiffness")
_CARRIED = {"revolute": _PROPERTIES, "prismatic": _PROPERTIES, "ball": ("limits", "stiffness")}


def body_names(robot: Robot) -> dict[str, str]:
    """By link. A mechanism's "base" is the ground, so a link of that name needs another."""
    links = [*robot.roots, *robot.links]
    return {link: unused("base_link", links) if link == "base" else link for link in links}


def bodies_of(robot: Robot) -> list[Body]:
    names = body_names(robot)

    def body(link: str, **mounting: Any) -> Body:
        own, looks = robot.links.get(link, Inertial()), tuple(map(_look, robot.visuals.get(link, ())))
        centre, inertia = _triple(own.centre), (own.inertia + own.inertia.T) / 2
        try:
            return Body(0.0, own.mass, centre, inertia, name=names[link], looks=looks, trusted=True, **mounting)
        except InputError as error:
            raise error.inside(f'link "{link}"') from None

    grounded = [body(link, parent="base", joint="fixed") for link in robot.roots]
    return grounded + [body(x.child, parent=names[x.parent], **_mounting(x)) for x in robot.descending()]


def _mounting(joint: Joint) -> dict[str, Any]:
    place = {"joint": _KINDS[joint.kind], "at": _triple(joint.origin[:3, 3]), "rpy": _rpy(joint.origin)}
    if joint.kind == "fixed":
        return place
    return {
        **place,
        **{key: getattr(joint, key) or None for key in _CARRIED.get(joint.kind, ())},
        "joint_name": joint.name,
        "axis": None if joint.kind in ("floating", "ball") else _triple(joint.axis),
        "damping": joint.damping,
        "armature": joint.armature,
        "rest": joint.rest if joint.stiffness else 0.0,
        "motor": joint.driven,
        "max_effort": joint.effort if joint.driven and joint.effort > 0 else None,
    }


def left_out(robot: Robot) -> Iterator[str]:
    """What its joints have, and Bodies cannot."""
    for key in _PROPERTIES:
        moving = (joint for joint in robot.joints if joint.kind != "fixed")
        if names := [x.name for x in moving if getattr(x, key) and key not in _CARRIED.get(x.kind, ())]:
            yield f"the {key} of {listing(names, most=4)}"


def _look(visual: Visual) -> Look:
    return Look(visual.kind, _triple(visual.size), _triple(visual.origin[:3, 3]), _rpy(visual.origin), visual.colour)


def _triple(vector: Floats) -> Triple:
    x, y, z = vector.tolist()
    return x, y, z


def _rpy(frame: Floats) -> Triple:
    """Roll is taken from what yaw leaves. SciPy's angles lose half their digits where pitch is near a quarter turn."""
    yaw = math.atan2(frame[1, 0], frame[0, 0]) if math.hypot(*frame[:2, 0]) > 1e-15 else 0.0
    ahead, left = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]]) @ frame[:2, :3]
    return math.atan2(-left[2], left[1]), math.atan2(-frame[2, 0], ahead[0]), yaw
