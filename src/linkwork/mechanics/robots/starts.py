"""Where a robot in space starts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from linkwork.errors import InputError, unknown
from linkwork.files.robots.description import Joint, Mimic, Robot
from linkwork.mechanics.contact import Contact
from linkwork.mechanics.part import Declared
from linkwork.model.system import System, interpret

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def mimics(robot: Robot) -> dict[str, Mimic]:
    """By the joint that follows, each traced back to a leader that follows none."""
    joints, found = {joint.name: joint for joint in robot.joints}, {}
    for name in (joint.name for joint in robot.joints if joint.mimic):
        whole, passed = Mimic(name, 1.0, 0.0), set()
        while step := joints[whole.leader].mimic:
            if whole.leader in passed:
                raise InputError(f'joint "{name}" mimics a ring of joints, of which none leads.')
            if step.leader not in joints:
                raise InputError(f'joint "{whole.leader}" is a mimic of an {unknown("joint", step.leader, joints)}')
            passed.add(whole.leader)
            whole = Mimic(step.leader, whole.multiplier * step.multiplier, whole.at(step.offset))
        if not joints[name].has_one_axis or joints[whole.leader].kind in ("floating", "planar", "ball"):
            raise InputError(f'joint "{name}" mimics "{whole.leader}", but only hinges and slides can do that.')
        found[name] = whole._replace(multiplier=0.0) if joints[whole.leader].kind == "fixed" else whole
    return found


def start_of(robot: Robot) -> dict[str, float]:
    """As the file draws it; but a joint that would be outside its limits, or put a mimic there, starts half-way."""
    following, start = mimics(robot), dict[str, float]()
    for joint in robot.joints:
        if joint.has_one_axis and not joint.mimic:
            start[joint.name] = _within_limits(joint, robot, following)
        elif joint.pose is not None:
            numbers = (*joint.pose[:3, 3], *Rotation.from_matrix(joint.pose[:3, :3]).as_quat(canonical=True))
            start |= {f"{joint.name}.{key}": float(x) for key, x in zip(_POSE, numbers, strict=True)}
    return start | {name: mimic.at(start.get(mimic.leader, 0.0)) for name, mimic in following.items()}


def _within_limits(joint: Joint, robot: Robot, following: dict[str, Mimic]) -> float:
    ranges = [joint.limits] if joint.limits else []
    for other in robot.joints:
        if other.limits and (mimic := following.get(other.name)) and mimic.leader == joint.name and mimic.multiplier:
            lower, upper = sorted((end - mimic.offset) / mimic.multiplier for end in other.limits)
            ranges.append((lower, upper))
    if not ranges:
        return joint.start
    lower, upper = max(each[0] for each in ranges), min(each[1] for each in ranges)
    lower, upper = (lower, upper) if lower <= upper else ranges[0]
    return joint.start if lower <= joint.start <= upper else (lower + upper) / 2


def started(system: System, robot: Robot, parts: Sequence[Declared]) -> System:
    """A base that floats is raised until none of its contacts is below the ground."""
    start = dict(zip(system.states, system.start, strict=True)) | start_of(robot)
    depths = [system.outputs.index(f"{part.name}.z") for part in parts if isinstance(part, Contact)]
    bases = [joint for joint in robot.joints if joint.kind == "floating" and joint.parent in robot.roots]
    if depths and len(bases) == 1 and bases[0].origin[2, 2] == 1:
        state = np.append([*start.values()], np.zeros(len(system.modes)))
        lowest = interpret(system.equations.outputs, system.arguments(0.0, state, system.values))[depths].min()
        start[f"{bases[0].name}.z"] -= min(float(lowest), 0.0)
    return replace(system, start=tuple(start.values()))
