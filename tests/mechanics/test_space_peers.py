"""Random trees in space, with every kind of joint, against MuJoCo and Pinocchio."""

import mujoco
import numpy as np
import pytest
from oracles_in_space import in_mujoco, in_pinocchio, random_bodies, random_state
from scipy.spatial.transform import Rotation

import linkwork as lw
from linkwork.solve.jacobian import Slopes


def case(seed):
    bodies = random_bodies(seed, 8)
    system = lw.spatial(bodies)
    return bodies, system, random_state(system, seed), np.random.default_rng(seed).uniform(-2, 2, len(system.inputs))


def evaluated(system, state, efforts, names=()):
    """The accelerations, and these outputs."""
    values, size = Slopes(system, names)(np.append(state, efforts))[0], len(system.states)
    return values[size - len(efforts) : size], values[size:]


def close(ours, theirs):
    return abs(ours - theirs).max() < 1e-9 * max(1, abs(theirs).max() / 100)


@pytest.mark.parametrize("seed", range(7))
def test_accelerations_frames_and_totals_are_mujocos(seed):
    bodies, system, state, efforts = case(seed)
    data, order = in_mujoco(bodies, system, state, efforts)
    names = [*(f"body8.joint_{x}" for x in "xyz"), *(f"body8.frame_q{x}" for x in "wxyz"), "kinetic_energy", "com_z"]
    accelerations, outputs = evaluated(system, state, efforts, names)
    assert close(accelerations, data.qacc[order])
    assert close(outputs[:3], data.body("body8").xpos)
    assert abs(outputs[3:7] @ data.body("body8").xquat) == pytest.approx(1, abs=1e-12)
    mujoco.mj_energyVel(data.model, data)
    assert close(outputs[7:], np.array([data.energy[1], data.subtree_com[0, 2]]))


@pytest.mark.parametrize("seed", range(7, 14))
def test_accelerations_are_pinocchios(seed):
    pin = pytest.importorskip("pinocchio", reason="Pinocchio has no wheel for this system")
    bodies, system, state, efforts = case(seed)
    model, q, v = in_pinocchio(pin, bodies, system, state)
    assert close(
        evaluated(system, state, efforts)[0], pin.aba(model, model.createData(), q, v, efforts - model.damping * v)
    )


@pytest.mark.parametrize("seed", range(2))
def test_inverse_dynamics_is_that_of_both(seed):
    pin = pytest.importorskip("pinocchio", reason="Pinocchio has no wheel for this system")
    bodies, system, state, _ = case(seed)
    t, random = np.linspace(-0.6, 0.6, 121), np.random.default_rng(seed)
    named = dict(zip(system.states, state, strict=True))
    rates, motion = {name: random.uniform(-1, 1) for name in system.structure.speeds}, {}
    for position, rate in system.structure.rate_of.items():
        motion[position] = named[position] + named[rate] * t + rates[rate] * t**2 / 2
    for _, parts, speeds, _ in system.structure.quaternions:
        turn = np.outer(t, [named[x] for x in speeds]) + np.outer(t**2 / 2, [rates[x] for x in speeds])
        turned = Rotation.from_quat([named[x] for x in parts]) * Rotation.from_rotvec(turn)
        motion |= zip(parts, turned.as_quat().T * np.where(t > 0.1, -1, 1), strict=True)
    found = lw.inverse_dynamics(system, t, motion)
    ours, wanted = (
        np.array([found[x][60] for x in system.inputs]),
        np.array([rates[x.rate] for x in system.structure.joints]),
    )
    model, q, v = in_pinocchio(pin, bodies, system, state)
    assert close(ours, pin.rnea(model, model.createData(), q, v, wanted) + model.damping * v)
    data, order = in_mujoco(bodies, system, state, ours)
    data.qacc[order] = wanted
    mujoco.mj_inverse(data.model, data)
    assert close(ours, data.qfrc_inverse[order])


def test_a_thin_bodys_spin_takes_no_torque():
    """A conical pendulum, with a spin that speeds up."""
    t, lean = np.linspace(0, 2, 201), 0.6
    turn = Rotation.from_euler("ZYZ", np.column_stack([np.sqrt(9.81 / np.cos(lean)) * t, 0 * t + lean, t**2]))
    system = lw.spatial([lw.Body.point(1, 1, joint="ball")])
    found = lw.inverse_dynamics(system, t, dict(zip(system.states, turn.as_quat().T, strict=False)))
    assert max(abs(found[f"body1.torque_{axis}"][10:-10]).max() for axis in "xyz") < 1e-5
