"""Random trees of bodies, and the same trees in MuJoCo and in Pinocchio."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

import linkwork as lw

JOINTS = ["revolute", "sliding", "universal", "ball", "planar", "fixed", "free"]


def random_bodies(seed, size, joints=JOINTS):
    """Half of the axes, offsets and frames are the special ones for which the recursion has short cuts."""
    random, bodies = np.random.default_rng(seed), []

    def vector():
        return tuple(random.uniform(-0.6, 0.6, 3) * (random.random(3) < 0.7))

    def direction():
        return tuple(
            random.normal(size=3) if random.random() < 0.5 else np.eye(3)[random.integers(3)] * random.choice([-1, 1])
        )

    for number in range(size):
        joint, cloud = joints[(seed + number) % len(joints)], random.normal(size=(5, 3)) * 0.1
        options = {"axis": direction()} if joint in ("revolute", "sliding", "universal", "planar") else {}
        if joint == "universal":
            options["second_axis"] = tuple(
                np.cross(options["axis"], random.normal(size=3)) + 0.2 * np.array(options["axis"])
            )
        if joint != "fixed":
            options |= {"motor": True, "damping": random.uniform(0, 0.3), "armature": random.choice([0, 0.05])}
        rpy = random.choice([0, np.pi / 2, random.uniform(-3, 3)], 3)
        parent = "base" if joint == "free" or not number else f"body{random.integers(number) + 1}"
        inertia = (cloud**2).sum() * np.eye(3) - cloud.T @ cloud
        place = {"parent": parent, "at": vector(), "rpy": tuple(rpy * (joint != "free")), "joint": joint}
        bodies.append(lw.Body(0, random.uniform(0.3, 1.5), vector(), inertia, **place, **options))
    return bodies


def random_state(system, seed):
    state = dict(zip(system.states, np.random.default_rng(seed).uniform(-1.5, 1.5, len(system.states)), strict=True))
    for _, parts, _, _ in system.structure.quaternions:
        state |= zip(parts, Rotation.from_quat([state[name] for name in parts]).as_quat(), strict=True)
    return np.array(list(state.values()))


def single_axes(body):
    """As (whether it turns, axis), for the joints that are rows of hinges and slides."""
    first, second = body.axes
    if body.joint == "planar":
        across = np.eye(3)[int(abs(first[0]) > 0.9)]
        across = (across - across @ first * first) / np.sqrt(1 - (across @ first) ** 2)
        return [(False, across), (False, np.cross(first, across)), (True, first)]
    rows = {"revolute": [(True, first)], "sliding": [(False, first)], "universal": [(True, first), (True, second)]}
    return rows.get(body.joint, [])


def in_mujoco(bodies, system, state, efforts):
    """Its data, with the accelerations worked out, and each of the System's speeds' places there."""
    spec, named = mujoco.MjSpec(), dict(zip(system.states, state, strict=True))
    made, kinds = {"base": spec.worldbody}, mujoco.mjtJoint
    for number, body in enumerate(bodies, start=1):
        quaternion = Rotation.from_euler("xyz", body.rpy).as_quat(scalar_first=True)
        own = made[f"body{number}"] = made[body.parent].add_body(name=f"body{number}", pos=body.at, quat=quaternion)
        moments, axes = np.linalg.eigh(body.tensor)
        own.mass, own.ipos, own.inertia, own.explicitinertial = body.mass, body.com, moments, True
        own.iquat = Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat(scalar_first=True)
        joints = [(kinds.mjJNT_HINGE if turns else kinds.mjJNT_SLIDE, axis) for turns, axis in single_axes(body)]
        joints += [(kinds.mjJNT_SLIDE, axis) for axis in np.eye(3)] * (body.joint == "free")
        joints += [(kinds.mjJNT_BALL, (0, 0, 1))] * (body.joint in ("ball", "free"))
        for kind, axis in joints:
            own.add_joint(type=kind, axis=axis, damping=body.damping, armature=body.armature)
    model = spec.compile()
    data, positions, speeds = mujoco.MjData(model), [], []
    for link in (model.body(number).name for number in range(1, model.nbody)):
        own = [each for each in system.structure.joints if each.link == link]
        for each in own:
            positions += [f"{link}.qw", each.position] if each.position == f"{link}.qx" else [each.position]
            speeds.append(each.rate)
    order = [each.rate for each in system.structure.joints]
    data.qpos, data.qvel = [named[name] for name in positions], [named[name] for name in speeds]
    data.qfrc_applied = np.array(efforts)[list(map(order.index, speeds))]
    mujoco.mj_forward(model, data)
    return data, list(map(speeds.index, order))


def in_pinocchio(pin, bodies, system, state):
    """Its model, and the positions and speeds. Both are in the System's own order."""
    model, places = pin.Model(), {"base": (0, pin.SE3.Identity())}
    armature, damping = [], []
    for number, body in enumerate(bodies, start=1):
        last, place = places[body.parent]
        place = place * pin.SE3(Rotation.from_euler("xyz", body.rpy).as_matrix(), np.array(body.at))
        kinds = pin.JointModelPrismaticUnaligned, pin.JointModelRevoluteUnaligned
        joints = [kinds[turns](axis) for turns, axis in single_axes(body)]
        joints += [pin.JointModelTranslation()] * (body.joint == "free")
        joints += [pin.JointModelSpherical()] * (body.joint in ("ball", "free"))
        for joint in joints:
            last, place = model.addJoint(last, joint, place, f"joint{model.njoints}"), pin.SE3.Identity()
            armature += [body.armature] * joint.nv
            damping += [body.damping] * joint.nv
        model.appendBodyToJoint(last, pin.Inertia(body.mass, np.array(body.com), body.tensor), place)
        places[f"body{number}"] = last, place
    model.armature, model.damping = np.array(armature), np.array(damping)
    return model, state[: model.nq], state[model.nq :]
