"""The robots of the example-robot-data package, against Pinocchio and MuJoCo, each of which reads the file itself."""

import functools
import importlib.metadata
import re
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
import pytest
from lxml import etree
from scipy.spatial.transform import Rotation

import linkwork as lw
from linkwork.errors import unwarned
from linkwork.solve import readout

FILES = {
    "UR5": "ur_description/urdf/ur5_robot.urdf",
    "Panda": "panda_description/urdf/panda.urdf",
    "Solo": "solo_description/robots/solo12.urdf",
    "Talos": "talos_data/robots/talos_reduced.urdf",
    "human": "human_description/robots/human.urdf",
}
PLACE, TURN = ["base.x", "base.y", "base.z"], ["base.qx", "base.qy", "base.qz", "base.qw"]
SPEED, SPIN = ["base.vx", "base.vy", "base.vz"], ["base.wx", "base.wy", "base.wz"]
BASE_EFFORTS = [f"base.{kind}_{axis}" for kind in ("force", "torque") for axis in "xyz"]


def path_of(name=""):
    try:
        package = importlib.metadata.distribution("example-robot-data")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("needs the example-robot-data package")
    return Path(package.locate_file("cmeel.prefix/share/example-robot-data/robots"), name)


class Case(NamedTuple):
    """Vectors have the base's six freedoms first, if it floats, and then the `joints`."""

    path: Path
    system: lw.System
    floating: bool
    joints: list[str]
    state: dict[str, float]
    losses: np.ndarray  # To damping and dry friction.
    spread: np.ndarray  # From the speeds that are free to all of them. Only a mimic's is not.

    @property
    def speeds(self):
        return [*SPEED, *SPIN] * self.floating + [f"{joint}.velocity" for joint in self.joints]

    @property
    def efforts(self):
        return BASE_EFFORTS * self.floating + [f"{joint}.effort" for joint in self.joints]

    def of(self, names):
        return np.array([self.state[name] for name in names])


@functools.cache
def case_of(robot, floating):
    """A random state within the limits."""
    path, random = path_of(FILES[robot]), np.random.default_rng(0)
    joints = {each.get("name"): each for each in etree.parse(path).xpath("joint[@type != 'fixed']")}
    state, losses, spread = {}, [0.0] * 6 * floating, np.eye(len(joints) + 6 * floating)
    for row, (name, joint) in enumerate(joints.items(), start=6 * floating):
        lower, upper, damping, friction = (
            float(joint.xpath(f"string({key})") or 0)
            for key in ("limit/@lower", "limit/@upper", "dynamics/@damping", "dynamics/@friction")
        )
        state[name], speed = random.uniform(lower, upper), random.uniform(-1, 1)
        if leader := joint.xpath("string(mimic/@joint)"):  # The Panda's fingers, which move alike.
            state[name], speed = state[leader], state[f"{leader}.velocity"]
            spread[row] = spread[6 * floating + list(joints).index(leader)]
        state[f"{name}.velocity"] = speed
        losses.append(damping * speed + friction * np.sign(speed))
    if floating:
        state |= zip([*PLACE, *SPEED, *SPIN], random.uniform(-1, 1, 9), strict=True)
        state |= zip(TURN, Rotation.random(random_state=0).as_quat(), strict=True)
    system = lw.load(path, floating=floating)
    return Case(path, system, floating, list(joints), state, np.array(losses), spread[:, spread.any(axis=0)])


class Pinocchio:
    def __init__(self, case):
        self.pin = pin = pytest.importorskip("pinocchio", reason="Pinocchio has no wheel for this system")
        self.case, self.model = (
            case,
            pin.buildModelFromUrdf(str(case.path), *[pin.JointModelFreeFlyer()] * case.floating),
        )
        self.data, self.q = self.model.createData(), np.zeros(self.model.nq)
        joints = [self.model.joints[self.model.getJointId(name)] for name in case.joints]
        self.q[[each.idx_q for each in joints]] = case.of(case.joints)
        # Its base's velocity is in the base's own axes, which turn.
        self.into = np.eye(self.model.nv)[:, [*range(6 * case.floating), *(each.idx_v for each in joints)]]
        self.turning = np.zeros(self.model.nv)
        if case.floating:
            self.q[:7], self.into[:3, :3] = case.of(PLACE + TURN), Rotation.from_quat(case.of(TURN)).as_matrix().T
            self.turning[:3] = np.cross(self.into[:3, :3] @ case.of(SPEED), case.of(SPIN))

    def efforts(self, accelerations):
        v, a = self.into @ self.case.of(self.case.speeds), self.into @ accelerations + self.turning
        return self.into.T @ self.pin.rnea(self.model, self.data, self.q, v, a) + self.case.losses

    def mass(self):
        return self.into.T @ self.pin.crba(self.model, self.data, self.q) @ self.into

    def frames(self):
        self.pin.framesForwardKinematics(self.model, self.data, self.q)
        frames = zip(self.model.frames, self.data.oMf, strict=True)
        return {frame.name: placed for frame, placed in frames if frame.type == self.pin.FrameType.BODY}


class MuJoCo:
    def __init__(self, case):
        text = re.sub(r"<!--.*?-->|<(visual|collision|gazebo)\b.*?</\1>", "", case.path.read_text(), flags=re.DOTALL)
        spec = mujoco.MjSpec.from_string(text)
        # It refuses a moving link that has no mass, as the human has between the axes of a hip.
        spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 2e-15, 2e-15
        for body in spec.bodies:
            with_exact_axes(body)
        if case.floating:
            spec.worldbody.first_body().add_freejoint()
        self.case, self.model = case, spec.compile()
        self.model.opt.disableflags = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT | mujoco.mjtDisableBit.mjDSBL_DAMPER
        self.data, joints = mujoco.MjData(self.model), [self.model.joint(name) for name in case.joints]
        self.order = [*range(6 * case.floating), *(each.dofadr[0] for each in joints)]
        self.data.qpos[[each.qposadr[0] for each in joints]] = case.of(case.joints)
        self.data.qvel[self.order] = case.of(case.speeds)
        if case.floating:
            self.data.qpos[:7] = case.of([*PLACE, TURN[3], *TURN[:3]])

    def efforts(self, accelerations):
        self.data.qacc[self.order] = accelerations
        mujoco.mj_inverse(self.model, self.data)
        return self.data.qfrc_inverse[self.order] + self.case.losses

    def mass(self):
        mujoco.mj_forward(self.model, self.data)
        columns = np.empty((self.model.nv, self.model.nv))
        for column, unit in zip(columns, np.eye(self.model.nv), strict=True):
            mujoco.mj_mulM(self.model, self.data, column, unit)
        return columns[np.ix_(self.order, self.order)]


def with_exact_axes(body):
    """MuJoCo's own search for the principal axes stops at about 1e-6."""
    if np.isfinite(body.fullinertia).all():
        moments, axes = np.linalg.eigh(np.array(body.fullinertia)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]])
        turn = Rotation.from_quat(np.roll(body.iquat, -1)) * Rotation.from_matrix(axes * np.linalg.det(axes))
        body.fullinertia, body.inertia, body.iquat = [np.nan, *[0] * 5], moments, np.roll(turn.as_quat(), 1)


def error(ours, theirs):
    """Relative to each value, where that is above one."""
    return (abs(ours - theirs) / np.maximum(abs(theirs), 1)).max()


@functools.cache
def first_instant(robot, floating):
    """The run, the efforts in it, and its accelerations."""
    case = case_of(robot, floating)
    efforts = np.random.default_rng(1).uniform(-0.5, 0.5, len(case.efforts)) * np.isin(case.efforts, case.system.inputs)
    inputs = {name: x for name, x in zip(case.efforts, efforts, strict=True) if x}
    run = lw.simulate(case.system, case.state, until=1e-9, dt=1e-9, method="euler", inputs=inputs)
    rates = readout.evaluate(run._job, None, [0], np.zeros((1, 1)), run._state[None, :1])[0, 0]
    return run, efforts, rates[list(map(case.system.states.index, case.speeds))]


@functools.cache
def inverted(robot, floating):
    """The accelerations in the middle of a motion through the case's state, and the efforts that are found there."""
    case, t = case_of(robot, floating), np.linspace(-0.3, 0.3, 61)
    wanted = case.spread @ np.random.default_rng(2).uniform(-1, 1, case.spread.shape[1])
    moved = dict(zip(case.speeds, np.outer(case.of(case.speeds), t) + np.outer(wanted, t**2 / 2), strict=True))
    motion = {joint: case.state[joint] + moved[f"{joint}.velocity"] for joint in case.joints}
    if floating:
        motion |= {name: case.state[name] + moved[speed] for name, speed in zip(PLACE, SPEED, strict=True)}
        turned = Rotation.from_quat(case.of(TURN)) * Rotation.from_rotvec(np.transpose([moved[x] for x in SPIN]))
        motion |= zip(TURN, turned.as_quat().T, strict=True)
    found = lw.inverse_dynamics(case.system, t, motion, unit="rad")
    return wanted, np.array([found[name][30] if name in found.names else 0.0 for name in case.efforts])


@pytest.mark.parametrize(
    ("robot", "floating"),
    [pytest.param(x, y, marks=pytest.mark.xdist_group(f"{x}{y}")) for x in FILES for y in (False, True)],
)
class TestRobot:
    @pytest.mark.parametrize("peer", [Pinocchio, MuJoCo])
    def test_accelerations(self, robot, floating, peer, record_property):
        case, (_, efforts, ours) = case_of(robot, floating), first_instant(robot, floating)
        peer, free = peer(case), case.spread
        theirs = free @ np.linalg.solve(free.T @ peer.mass() @ free, free.T @ (efforts - peer.efforts(0 * ours)))
        record_property("error", float(error(ours, theirs)))
        assert error(ours, theirs) < 1e-9

    @pytest.mark.parametrize("peer", [Pinocchio, MuJoCo])
    def test_inverse_dynamics(self, robot, floating, peer, record_property):
        case, (wanted, ours) = case_of(robot, floating), inverted(robot, floating)
        found = error(ours @ case.spread, peer(case).efforts(wanted) @ case.spread)
        record_property("error", float(found))
        assert found < 1e-9

    def test_frames(self, robot, floating, record_property):
        run, frames, errors = first_instant(robot, floating)[0], Pinocchio(case_of(robot, floating)).frames(), []
        for link in frames.keys() - {"world"}:
            place, turn = np.split(run[[f"{link}.frame_{x}" for x in ("x", "y", "z", "qx", "qy", "qz", "qw")]][0], [3])
            errors += [error(place, frames[link].translation)]
            errors += [error(Rotation.from_quat(turn).as_matrix(), frames[link].rotation)]
        record_property("error", float(max(errors)))
        assert max(errors) < 1e-9


def test_solo_stands_on_the_ground():
    legs = ["FL", "FR", "HL", "HR"]
    feet = [lw.Contact(leg, f"{leg}_FOOT", radius=0.016) for leg in legs]
    solo = lw.load(path_of(FILES["Solo"]), floating=True, parts=[*feet, lw.Gyro("gyro", "base_link")])
    pose = {f"{leg}_{x}": angle for leg in legs for x, angle in (("HAA", 0), ("HFE", 0.4), ("KFE", -0.8))}
    holding = [lw.control.PID(measure=x, drives=f"{x}.effort", target=y, kp=5, kd=0.1, name=x) for x, y in pose.items()]
    run = lw.simulate(lw.control.close(solo, holding, period=0.001), pose, until=2)
    weight = 9.81 * sum(x for name, x in solo.params.items() if name.endswith(".mass"))
    assert run[[f"{leg}.force_z" for leg in legs]][-1].sum() == pytest.approx(weight, rel=0.01)
    assert 0.28 < run["base.z"][-1] < 0.32


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("icub_description/robots/icub_reduced.urdf", pytest.warns(lw.LinkworkWarning, match=r"inertia of .*r_hip_2")),
        ("romeo_description/urdf/romeo_laas_small.urdf", pytest.raises(lw.InputError, match=r'singular.*"r_gripper"')),
        ("alex_description/urdf/alex_psyonic_hands.urdf", pytest.raises(lw.InputError, match='joint "index_q1"')),
    ],
    ids=["icub", "romeo", "alex"],
)
def test_the_faults_of_real_files_are_named(name, outcome):
    with unwarned(), outcome:
        lw.load(path_of(name))
