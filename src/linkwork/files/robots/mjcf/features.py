"""Which of a MuJoCo model's springs, actuators and constraints carry over, and the list of what does not."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import listing, plural
from linkwork.files.robots.mjcf.compiling import Model, mujoco

_ONE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
_ON_A_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
_UNLIMITED = np.array([-math.inf, math.inf])


class Coupling(NamedTuple):
    follower: int
    leader: int
    multiplier: float
    offset: float


def is_on(model: Model, *flags: str) -> bool:
    return not any(model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}")) for flag in flags)


def spring(model: Model, joint: int) -> float:
    return float(model.jnt_stiffness[joint]) * is_on(model, "SPRING")


def _equalities(model: Model) -> list[int]:
    return np.flatnonzero(model.eq_active0).tolist() if is_on(model, "EQUALITY", "CONSTRAINT") else []


def couplings(model: Model) -> dict[int, Coupling]:
    """By their numbers, the equalities that make one joint a linear function of another."""
    found = dict[int, Coupling]()
    for number in _equalities(model):
        joints = follower, leader = int(model.eq_obj1id[number]), int(model.eq_obj2id[number])
        offset, multiplier, *powers = model.eq_data[number, :5].tolist()
        linear = model.eq_type[number] == mujoco.mjtEq.mjEQ_JOINT and leader >= 0 and not any(powers)
        if linear and all(each.follower != follower for each in found.values()):
            own, leading = model.qpos0[model.jnt_qposadr[list(joints)]].tolist()
            found[number] = Coupling(follower, leader, multiplier, own + offset - multiplier * leading)
    return found


def _actuators(model: Model) -> list[int]:
    off = [0 <= group <= 30 and model.opt.disableactuator >> group & 1 for group in model.actuator_group.tolist()]
    return [number for number in range(model.nactuator) if is_on(model, "ACTUATION") and not off[number]]


def motors(model: Model, joint: int) -> list[int]:
    """The actuators that act on this hinge or slide alone."""
    on_joints = (number for number in _actuators(model) if model.actuator_trntype[number] in _ON_A_JOINT)
    return [each for each in on_joints if model.actuator_trnid[each, 0] == joint and model.jnt_type[joint] in _ONE_AXIS]


def _is_plain(model: Model, actuator: int) -> bool:
    """Whether its force is a multiple of its control, and it adds nothing else to its joint."""
    kinds = (model.actuator_dyntype, model.actuator_gaintype, model.actuator_biastype)  # The plain kind of each is 0.
    added = (model.actuator_armature, model.actuator_damping, model.actuator_dampingpoly, model.actuator_delay)
    return model.actuator_plugin[actuator] < 0 and not any(np.any(each[actuator]) for each in (*kinds, *added))


def _efforts(model: Model, joint: int) -> Floats:
    """The least and the most that all its motors give."""
    total = np.zeros(2)
    for actuator in motors(model, joint):
        control, output, force = model.actuator_ctrladr[actuator], model.actuator_outadr[actuator], _UNLIMITED
        if _is_plain(model, actuator) and model.actuator_ctrllimited[control] and is_on(model, "CLAMPCTRL"):
            force = model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[control]
        if model.actuator_forcelimited[actuator]:
            force = np.clip(force, *model.actuator_forcerange[actuator])
        if gear := model.actuator_gear[output, 0]:
            total += np.sort(gear * force)
    return np.clip(total, *model.jnt_actfrcrange[joint]) if model.jnt_actfrclimited[joint] else total


def most_effort(model: Model, joint: int) -> float | None:
    return most if math.isfinite(most := float(abs(_efforts(model, joint)).max())) else None


def left_out(model: Model, collide: bool) -> Iterator[str]:
    """`collide` tells of shapes that are no longer in the model."""
    if is_on(model, "CONTACT", "CONSTRAINT") and (collide or _can_touch(model)):
        yield "collisions between its shapes (add contacts with the ground where you need them)"
    if model.opt.density or model.opt.viscosity:
        yield "the drag of the fluid around it"
    for what, (kind, numbers) in _in_part(model).items():
        if names := [getattr(model, kind)(number).name or f"number {number}" for number in numbers]:
            yield what.format(listing(names, most=4))
    counts = {"soft part": model.nflex, "plugin": model.nplugin, "sensor": model.nsensor, "keyframe": model.nkey}
    yield from (plural(number, noun) for noun, number in counts.items() if number)


def _can_touch(model: Model) -> bool:
    """Shapes do not collide with those of their own body, or of its parent unless that is the world."""
    welds = model.body_weldid[model.geom_bodyid]
    parents = model.body_weldid[model.body_parentid[welds]]
    kin = (parents[:, None] == welds) & (welds > 0) & is_on(model, "FILTERPARENT")
    matched = model.geom_contype[:, None] & model.geom_conaffinity > 0
    return bool((matched & (welds[:, None] != welds) & ~kin & ~kin.T).any())


def _in_part(model: Model) -> dict[str, tuple[str, list[int]]]:
    """By the words for them, the kind and the numbers of the things that are not carried over whole."""
    joints, dofs = range(model.njnt), model.jnt_dofadr
    carried = [actuator for joint in joints for actuator in motors(model, joint)]
    bent = model.jnt_stiffnesspoly.any(axis=1) | model.dof_dampingpoly[dofs].any(axis=1) | (model.jnt_plasticadr >= 0)
    return {
        "the actuators {}": ("actuator", [each for each in _actuators(model) if each not in carried]),
        "the servos or other dynamics of the actuators {} (their joints take an effort)": (
            "actuator",
            [each for each in carried if not _is_plain(model, each)],
        ),
        "the lesser limit of effort of {} (the greater holds both ways)": (
            "joint",
            [joint for joint in joints if not math.isclose(*_efforts(model, joint) * [-1, 1])],
        ),
        "the nonlinear springs or dampers of {}": ("joint", np.flatnonzero(bent).tolist()),
        "the tendons {}": ("tendon", list(range(model.ntendon))),
        "the equalities {}": ("equality", sorted({*_equalities(model)} - couplings(model).keys())),
        "the gravity compensation of {}": ("body", np.flatnonzero(model.body_gravcomp).tolist()),
        "the motion capture of {} (held still)": ("body", np.flatnonzero(model.body_mocapid >= 0).tolist()),
    }
