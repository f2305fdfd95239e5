"""Setting a robot's base free."""

from dataclasses import replace

import numpy as np

from linkwork.errors import InputError, listing
from linkwork.files.robots.description import WORLD, Joint, Robot, unused


def floated(robot: Robot) -> Robot:
    """With a floating joint named "base", unless it has one on the ground already. A link "world" stays the ground."""
    if any(joint.kind == "floating" and joint.parent in robot.roots for joint in robot.joints):
        return robot
    name = unused("base", {joint.name for joint in robot.joints if joint.kind != "fixed"})
    if robot.roots == [WORLD] and not (WORLD in robot.links and robot.links[WORLD].mass):
        mount = _mount(robot)
        free = Joint(name, "floating", WORLD, mount.child, np.eye(4), pose=mount.origin)
        return replace(robot, joints=[free if joint is mount else joint for joint in robot.joints])
    if len(robot.roots) != 1:
        raise InputError(f"a floating base needs one root, but it has {len(robot.roots)}: {listing(robot.roots)}.")
    ground = unused(WORLD, robot.links)
    return replace(robot, joints=[Joint(name, "floating", ground, robot.roots[0], np.eye(4)), *robot.joints])


def _mount(robot: Robot) -> Joint:
    """The fixed joint by which the world holds it. Others there may hold frames that have no mass."""
    heavy = {name for name, link in robot.links.items() if link.mass}
    for joint in reversed(robot.descending()):
        heavy |= {joint.parent} if joint.child in heavy else set()
    holding = [joint for joint in robot.joints if joint.parent == WORLD and joint.child in heavy]
    if [joint.kind for joint in holding] != ["fixed"]:
        found = listing(f"{joint.child} by a {joint.kind} joint" for joint in holding) or "nothing"
        raise InputError(f"a floating base takes the place of one fixed joint, but the world holds {found}.")
    return holding[0]
