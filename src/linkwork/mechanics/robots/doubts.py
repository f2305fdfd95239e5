"""Warnings of where a robot's mechanism is not what its file says, or what a real robot could be."""

import numpy as np

from linkwork.errors import listing, warn
from linkwork.files.robots.description import Robot
from linkwork.mechanics.robots import bodies
from linkwork.mechanics.solid import impossibility


def warn_of_what_is_left_out(robot: Robot, file: str) -> None:
    if lost := [*robot.left_out, *bodies.left_out(robot)]:
        warn(f"{file}: not carried over: {'; '.join(lost)}.")


def warn_of_inertias(robot: Robot, file: str, *, planar: bool) -> None:
    """A planar robot's file may give just the moment about the axis, since the other two have no effect."""
    tensors = {name: x.inertia for name, x in robot.links.items() if not planar or np.diag(x.inertia).min() < 0}
    if problems := {name: why for name, tensor in tensors.items() if (why := impossibility(tensor))}:
        first, why = next(iter(problems.items()))
        names = listing(problems, most=len(problems))
        warn(f"{file}: no body could have the inertia of {names}. It is used as it is. In {first}, {why}.")
