"""The analyses and the controllers, on mechanisms with quaternions."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import linkwork as lw
from linkwork import Body, Link
from linkwork.control import LQR, MPC, PID, ExtendedKalman, FeedbackLinearisation, close, linearise, trim

G, TURNS = 9.81, ["b.rx", "b.ry", "b.rz"]
MOMENTS = np.array([0.13, 0.10, 0.05]) / 12 + [0.09, 0.09, 0]


def block(height, sensors=(), **joint):
    return lw.spatial(
        [Body.box((0.1, 0.2, 0.3), 1, com=(0, 0, height), joint="ball", name="b", **joint)], sensors=sensors
    )


def test_the_modes_of_a_spherical_double_pendulum_are_the_planar_ones_twice():
    found = lw.modes(lw.spatial([Body.point(0.6, 0.5, joint="ball"), Body.point(0.5, 0.7, joint="ball")]))
    planar = lw.modes(lw.chain([Link.point(0.6, 0.5), Link.point(0.5, 0.7)]))
    assert found.frequencies == pytest.approx([0, 0, *planar.frequencies.repeat(2)])


@pytest.mark.parametrize("turn", [0, math.pi / 2, math.pi])
def test_the_linear_model_has_six_states_in_any_pose(turn):
    plant = block(0, motor=True, damping=0.1)
    model = linearise(plant, trim(plant, {"b.ry": turn}))
    assert np.sort(model.poles.real) == pytest.approx(
        np.sort([0, 0, 0, *(-1.2 / np.array([0.13, 0.1, 0.05]))]), abs=1e-9
    )


def test_the_exponents_of_a_damped_body_add_up_as_liouville_says():
    found = lw.lyapunov(block(-0.3, damping=0.01), {"b.rx": 2, "b.wy": 3}, until=20)
    assert (len(found.exponents), sum(found.exponents)) == (6, pytest.approx(-(0.01 / MOMENTS).sum(), rel=1e-3))


def test_a_swing_is_an_orbit_with_the_pendulums_period():
    from scipy.special import ellipk

    orbit = lw.periodic_orbit(block(-0.3), {"b.rx": 0.5}, period=1.15)
    run = lw.simulate(block(-0.3), orbit.x0, until=orbit.period)
    share = (run["energy"][0] / (0.3 * G) + 1) / 2
    assert orbit.period == pytest.approx(4 * math.sqrt(MOMENTS[0] / (0.3 * G)) * ellipk(share), rel=1e-6)


@pytest.mark.parametrize("kind", [LQR, MPC])
@pytest.mark.parametrize("sign", [1, -1])
def test_state_feedback_takes_the_short_way_whatever_the_quaternions_sign(kind, sign):
    plant = block(0.3, motor=True)
    loop = close(plant, kind(drives=plant.inputs, state_cost=dict.fromkeys(TURNS, 30)), period=0.002)
    run = lw.simulate(loop, [*(sign * np.array([0.1, 0, 0.1, 0.99])), 0, 0, 0], until=2)
    assert (sign * run["b.qw"]).min() > 0.98
    assert abs(run[["b.qx", "b.qz"]][-1]).max() < 1e-3


def test_a_broom_is_balanced_although_its_spin_cannot_be_controlled():
    broom = lw.spatial([Body.rod(1, 1, joint="ball")], base="sliding")
    loop = close(broom, LQR(drives=broom.inputs, about=trim(broom, {"body1.ry": math.pi}, free=[])), period=0.01)
    run = lw.simulate(loop, {"body1.ry": 3, "body1.rx": 0.1, "body1.wx": 0.3}, until=15)
    assert run[["tip_x", "tip_y", "tip_z"]][-1] == pytest.approx([0, 0, 1], abs=1e-3)


def test_computed_torque_turns_a_ball_joint_as_its_errors_equation_says():
    plant = block(0.3, motor=True)
    law = FeedbackLinearisation(drives=plant.inputs, track=TURNS, target=[1, 2, 0], bandwidth=5)
    run = lw.simulate(close(plant, law), until=1, every=0.1)
    assert run[TURNS] == pytest.approx(np.outer(1 - (1 + 5 * run.t) * np.exp(-5 * run.t), [1, 2, 0]), abs=1e-6)


def test_an_extended_kalman_filter_follows_a_quaternion():
    plant = block(-0.3, [lw.Gyro("g", "b"), lw.Accelerometer("a", "b", at=0)], motor=True)
    noises = {"process_noise": dict.fromkeys(plant.inputs[:2], 1e-4), "measurement_noise": 1e-3}
    ekf = ExtendedKalman(name="f", measure=["g.x", "g.y", "g.z", "a.x", "a.y"], **noises)
    run = lw.simulate(close(plant, [], period=0.01, estimators=ekf), {"b.rx": 0.2, "b.wz": 2}, until=10, every=0.01)
    parts = list(plant.states[:4])
    assert run[[f"f.estimate.{x}" for x in parts]][100:] == pytest.approx(run[parts][100:], abs=3e-3)


@pytest.mark.parametrize("measured", [["tip_x", "tip_y"], ["b.qx", "b.qy", "b.qz", "b.qw"]])
def test_a_fit_finds_a_ball_joints_damping(measured):
    plant, t = block(-0.3, damping=0.01), np.linspace(0, 4, 200)
    run = lw.simulate(plant, {"b.rx": 0.5, "b.wy": 1}, until=4, times=t, params={"b.damping": 0.02})
    found = lw.fit(plant, {"t": t} | {name: run[name] for name in measured}, "b.damping")
    assert found.values["b.damping"] == pytest.approx(0.02, rel=1e-3)


def test_a_section_keeps_to_its_surface_and_its_energy():
    found = lw.section(block(-0.3), starts={"b.rx": 1, "b.wy": 2, "b.wz": 3}, when="tip_y", until=20)
    assert len(found["tip_y"]) > 10
    assert max(abs(found["tip_y"]).max(), np.ptp(found["energy"])) < 1e-5


def test_a_flip_in_space_is_half_a_turn_of_a_hinge():
    system = lw.spatial([Body.point(1, 1), Body.point(1, 1)])
    found = lw.flip_map(system, size=8, horizon=10)
    row, place = np.unravel_index(np.nan_to_num(found.values, nan=np.inf).argmin(), found.values.shape)
    (first, along), (second, across) = found.axes.items()
    flips = [lw.Event(f"cos({name}/2)", stop=True) for name in found.axes]
    ends = [
        lw.simulate(system, {first: along[i], second: across[j]}, until=9, events=flips).t[-1]
        for i, j in [(row, place), (place, row)]
    ]
    assert min(ends) * math.sqrt(G) == pytest.approx(found.values[row, place], rel=1e-3)


def test_connect_keeps_a_quaternion_at_length_one():
    rig = lw.connect({"motor": lw.ode({"i": "1 - i"}), "top": block(0, motor=True)}, {"top.b.torque_z": "motor.i"})
    run = lw.simulate(rig, until=1)
    assert run["top.b.wz"][-1] == pytest.approx(math.exp(-1) / MOMENTS[2])
    assert np.linalg.norm(run.final[1:5]) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("form", ["shortest", "unwrapped", "degrees"])
def test_rotation_vectors_give_the_torque_of_a_steady_turn(form):
    t, omega = np.linspace(0, 2, 401), 5 * np.array([0.6, 0, 0.8])
    turns = (
        np.outer(t, omega)
        if form == "unwrapped"
        else Rotation.from_rotvec(np.outer(t, omega)).as_rotvec(degrees=form == "degrees")
    )
    found = lw.inverse_dynamics(
        block(0), t, dict(zip(TURNS, turns.T, strict=True)), unit="deg" if form == "degrees" else None
    )
    assert found["b.torque_y"][5:-5] == pytest.approx(np.cross(omega, omega * [0.13, 0.1, 0.05] / 12)[1], rel=1e-6)


def test_a_fit_takes_quaternions_whose_sign_is_kept_positive():
    plant, t = block(0, damping=0.001), np.linspace(0, 4, 200)
    run = lw.simulate(plant, {"b.wx": 5, "b.wy": 1}, until=4, times=t, params={"b.damping": 0.002})
    record = {"t": t} | {name: run[name] * np.sign(run["b.qw"]) for name in plant.states[:4]}
    assert lw.fit(plant, record, "b.damping").values["b.damping"] == pytest.approx(0.002, rel=1e-3)


def test_a_pendulum_has_one_rest_whichever_sign_its_quaternion_ends_with():
    axes = {"b.rx": np.linspace(-3, 3, 6), "b.wx": np.linspace(-20, 20, 6)}
    assert len(lw.basins(block(-0.3, damping=0.1, stiffness=0.3), axes, until=40).attractors) == 1


def test_a_sweep_turns_the_start():
    turns = np.linspace(0.1, 3, 5)
    found = lw.sweep(block(-0.3), {"b.rx": turns}, "energy", until=0.1, x0={"b.ry": 0.4})
    assert found.values == pytest.approx(-0.3 * G * np.cos(np.hypot(turns, 0.4)))


def test_trials_and_episodes_draw_a_turn():
    from linkwork.learn.gym import Env, Task

    plant = block(0, motor=True)
    loop = close(plant, PID(measure="b.rx", drives="b.torque_x", kp=1, kd=0.2))
    found = lw.tune(
        loop, {"pid.kd": (0.1, 0.3)}, running="b.rx^2", vary={"b.rx": (1, 1.001)}, until=3, generations=1, trials=2
    )
    assert found.initial_cost == pytest.approx(0.2 / 2 + 0.13 / 12 / 0.4, rel=3e-3)
    task = Task(
        system=plant, period=0.1, actions={"b.torque_x": (-1, 1)}, reward="0", until=1, vary={"b.rx": (1, 1.001)}
    )
    assert Env(task).reset(seed=0)[0][0] == pytest.approx(math.sin(0.5), abs=1e-3)


def test_a_circular_pid_follows_a_ball_joint_round_and_round():
    pid = PID(measure="b.rz", drives="b.torque_z", kp=1, kd=0.1, circular=True, target=lw.signals.ramp(4))
    run = lw.simulate(close(block(0, motor=True), pid, period=0.005), {"b.wx": 0.01}, until=8, every=0.01)
    assert run["b.wz"][200:] == pytest.approx(4, rel=0.01)


def test_reaction_wheels_turn_a_satellite_and_take_up_its_momentum():
    wheels = [Body.cylinder(0.02, 0.5, radius=0.08, parent="b", along=x, axis=x, motor=True) for x in "xyz"]
    satellite = lw.spatial([Body.box((0.3, 0.4, 0.5), 10, name="b", joint="ball"), *wheels], gravity=0)
    loop = close(satellite, LQR(drives=satellite.inputs, state_cost=dict.fromkeys(TURNS, 1)), period=0.05)
    run = lw.simulate(loop, {"b.rx": 1, "b.ry": 0.5, "b.wz": 0.1}, until=30)
    assert max(abs(run[TURNS][-1]).max(), np.ptp(run["angular_momentum_z"])) < 1e-5
