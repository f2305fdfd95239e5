import ctypes
import math
import subprocess

import numpy as np
import pytest
import scipy

import linkwork as lw
from linkwork.control import (
    LQG,
    LQR,
    PID,
    Complementary,
    CustomFilter,
    ExtendedKalman,
    Sensor,
    close,
    export_c,
    loop_gain,
    margins,
)

SPRING = lw.ode({"x": "v", "v": "force - 10*x - v"}, inputs=["force"])
NOISES = {"process_noise": {"force": 0.3, "x": 0.01}, "measurement_noise": 1e-4}
IMU = [lw.Gyro("gyro", "link1"), lw.Accelerometer("imu", "link1", at=0.1), lw.Encoder("encoder", "link1", counts=400)]
ARM = lw.chain([lw.Link.rod(1, 1, motor=True, damping=0.05)], sensors=IMU)
TILT = Complementary(estimates="theta1", rate="gyro", measure=("imu.x", "imu.y"), time_constant=2)


def test_the_sensors_read_what_the_textbook_says():
    run = lw.simulate(ARM, [2, 1], until=2, inputs={"link1.torque": 0.3})
    theta, omega = run.x.T
    alpha = 3 * (0.3 - 0.05 * omega - 9.81 / 2 * np.sin(theta))
    exact = [omega, -0.1 * omega**2 - 9.81 * np.cos(theta), 0.1 * alpha + 9.81 * np.sin(theta), theta * 400 / math.tau]
    assert pytest.approx(np.array(exact)) == run[["gyro", "imu.x", "imu.y", "encoder"]].T


def test_an_accelerometer_in_free_fall_reads_nothing():
    thrown = lw.chain([lw.Link.rod(1, 1)], base="free", sensors=[lw.Accelerometer("imu", "link1", at=0.5)])
    assert abs(lw.simulate(thrown, {"omega1": 5}, until=1)[["imu.x", "imu.y"]]).max() < 1e-9


def test_a_loop_reads_whole_counts():
    run = lw.simulate(close(ARM, PID(measure="encoder", kp=0.01), period=0.01), [1, 0], until=1, every=0.01)
    assert -run["pid.error"][:-1] == pytest.approx(np.round(run["encoder"][:-1]))


def test_a_controller_reads_an_accelerometer_just_before_its_command_changes():
    pid = PID(measure="imu.y", kp=-0.5)
    run, loop = lw.simulate(close(ARM, pid, period=0.1), [1e-6, 0], until=3, every=0.1), loop_gain(ARM, pid, period=0.1)
    residual = np.convolve(run["link1.torque"][:-1], np.poly(loop.closed().poles), "valid")
    assert abs(residual).max() < 1e-5 * abs(run["link1.torque"]).max()


def test_on_a_linear_plant_the_extended_filter_is_kalmans():
    ekf = ExtendedKalman(name="ekf", measure="x", start_variance=2, **NOISES)
    loop = close(SPRING, PID(measure="x", target=1, kp=3), period=0.01, estimators=ekf, sensors={"x": Sensor(bias=0.1)})
    run, a, b = lw.simulate(loop, [0.5, 1], until=2, every=0.01), np.array([[0, 1], [-10, -1]]), np.array([0, 1])
    whole = scipy.linalg.expm(0.01 * np.block([[-a, np.diag([0.01, 0.3])], [0 * a, a.T]]))
    carry, x, p = whole[2:, 2:].T, np.zeros(2), 2 * np.eye(2)
    for row in range(200):
        gain = p[0] / (p[0, 0] + 1e-4)
        x, p = x + gain * (run["x"][row] + 0.1 - x[0]), p - np.outer(gain, p[0])
        assert run[["ekf.estimate.x", "ekf.estimate.v"]][row] == pytest.approx(x, abs=1e-7)
        assert run["ekf.deviation.v"][row] == pytest.approx(p[1, 1] ** 0.5, rel=1e-7)
        x = carry @ x + np.linalg.solve(a, (carry - np.eye(2)) @ b) * run["force"][row]
        p = carry @ (p @ carry.T + whole[:2, 2:])


@pytest.mark.parametrize("delay", [0, 0.02])
def test_it_settles_to_the_loop_of_an_lqg(delay):
    ekf, options = ExtendedKalman(measure="x", **NOISES), {"period": 0.01, "delay": delay}
    ours = loop_gain(SPRING, LQR(predict=bool(delay)), estimators=ekf, **options)
    theirs = loop_gain(SPRING, LQG(measure="x", predict=bool(delay), **NOISES), **options)
    assert ours.response([0.3, 3, 30]) == pytest.approx(theirs.response([0.3, 3, 30]), rel=1e-5)


def test_its_errors_are_consistent_with_its_covariance_over_a_thousand_seeds():
    """A double pendulum in large swings, shaken by white noise, and seen by one gyro and its tip's height."""
    plant = lw.chain([lw.Link.rod(1, 1, motor=True), lw.Link.rod(1, 1)], sensors=[lw.Gyro("gyro", "link2")])
    start, shaking = np.array([1.2, 0.6, 0, 0]), lw.signals.noise(0.3, period=0.002)
    ekf = ExtendedKalman(
        name="ekf",
        measure=["gyro", "tip_y"],
        process_noise={"link1.torque": 0.3**2 * 0.002},
        measurement_noise=[0.05**2, 0.02**2],
        about=dict(zip(plant.states, start, strict=True)),
        start_variance=0.02**2,
    )
    loop = close(
        plant, [], period=0.02, estimators=ekf, sensors={"gyro": Sensor(noise=0.05), "tip_y": Sensor(noise=0.02)}
    )
    starts, times = np.random.default_rng(0).normal(start, 0.02, (1000, 4)), np.arange(1, 150, 7) * 0.02
    runs = lw.ensemble(loop, starts, until=3, times=times, dt=0.002, inputs={"link1.torque": shaking})
    for name in plant.states:
        scaled = (runs[f"ekf.estimate.{name}"] - runs[name]) / runs[f"ekf.deviation.{name}"]
        assert (scaled**2).mean() == pytest.approx(1, abs=0.06)
        assert (scaled**2).mean(axis=0) == pytest.approx(1, abs=0.2)
    assert runs["ekf.innovation"].mean() == pytest.approx(2, abs=0.06)


def test_it_balances_the_robot_through_its_constraints():
    robot = lw.load("balancing-robot", controller="none")
    upright, measure = lw.control.trim(robot, {"base.x": 0}), ["gyro", "accelerometer.y", "encoder"]
    ekf = ExtendedKalman(
        measure=measure, about=upright, process_noise={"motors.voltage": 1e-4}, measurement_noise=[1e-4, 1e-2, 0.1]
    )
    loop = close(robot, LQR(about=upright, state_cost={"base.x": 100, "theta1": 20}), period=0.005, estimators=ekf)
    run = lw.simulate(loop, until=3, dt=0.005)
    assert (run.t_end, run["extended_kalman.estimate.theta1"][-1]) == pytest.approx((3, run["theta1"][-1]), abs=2e-3)


@pytest.mark.parametrize("period", [0.001, None])
def test_a_complementary_filter_turns_a_gyros_bias_into_a_small_offset(period):
    loop = close(ARM, [], period=period, estimators=TILT, sensors={"gyro": Sensor(bias=0.01)})
    run = lw.simulate(loop, until=6, times=[2, 6])
    assert run["complementary.estimate.theta1"] == pytest.approx(0.02 * (1 - np.exp([-1, -3])), rel=1e-3)


def speed_from_counts(memory, counts, p):
    angle = counts * math.tau / 400
    return angle, (angle, (angle - memory) / p["period"])


@pytest.mark.parametrize(
    "own",
    [
        CustomFilter(speed_from_counts, estimates=["theta1", "omega1"], measure="encoder", memory=0),
        CustomFilter(
            {"theta1": "q", "omega1": "w"}, memory={"w": "(encoder*pi/200 - q)/period", "q": "encoder*pi/200"}
        ),
    ],
)
def test_a_filter_of_ones_own(own):
    run = lw.simulate(close(ARM, LQR(track="theta1", target=0.1), period=0.02, estimators=own), until=2, every=0.02)
    angles = np.round(run["encoder"][:-1]) * math.tau / 400
    assert run["custom.estimate.omega1"][:-1] == pytest.approx(np.diff(angles, prepend=0) / 0.02)
    assert run["theta1"][-1] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    "estimator", [TILT, ExtendedKalman(measure=["gyro", "imu.y"], process_noise=0.01, measurement_noise=0.01)]
)
def test_exported_estimators_give_the_built_in_run(estimator, tmp_path):
    pid, options = PID(measure="theta1", target=1, kp=6, ki=8, kd=1), {"period": 0.01, "estimators": estimator}
    fields = export_c(ARM, pid, tmp_path, name="c", params={"pid.kp": 5}, **options)
    strict = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run([*strict, "c.c", "-o", "c.so", "-lm"], cwd=tmp_path, check=True)
    library, state, out = ctypes.CDLL(str(tmp_path / "c.so")), np.zeros(100), np.zeros(1)
    stepper, states = lw.Stepper(ARM, 0.01, dt=0.01), []
    for _ in range(300):
        inputs = np.array([1 if key == "pid.target" else stepper[key][0] for key in fields["inputs"]], float)
        library.c_step(
            state.ctypes, ctypes.byref(ctypes.c_char.in_dll(library, "c_defaults")), inputs.ctypes, out.ctypes
        )
        stepper.step(out)
        states.append(stepper.x[0])
    run = lw.simulate(close(ARM, pid, **options), until=3, dt=0.01, params={"pid.kp": 5})
    assert "theta1" not in fields["inputs"]
    assert abs(run.x[1:] - states).max() < 1e-10 < 0.8 < run.final[0]


def test_the_example_robot_reads_only_its_imu_and_encoder():
    from linkwork.scenario.loading import open_scenario

    scenario = open_scenario("balancing-robot")
    assert set(scenario.loops.wired("lqr")[1].senses.sensed) == {
        "gyro",
        "accelerometer.x",
        "accelerometer.y",
        "encoder",
    }
    assert margins(scenario.loops.linear("lqr", scenario.loops.trim).gain()).stable
    assert lw.simulate(scenario.system, until=15)["base.x"][-1] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("plant", "estimators", "message"),
    [
        (ARM, [TILT, TILT], "an earlier estimator gives already"),
        (ARM, CustomFilter({"thet1": "gyro"}), 'Did you mean "theta1"'),
        (ARM, CustomFilter(speed_from_counts), "estimates is missing"),
        (ARM, Complementary(estimates="theta1", rate="gyr", measure="theta1"), 'Did you mean "gyro"'),
        (ARM, PID(measure="theta1"), "must be such as ExtendedKalman"),
        (ARM, ExtendedKalman(measure="gyro", process_noise=1, measurement_noise=0), "must be above zero"),
        (lw.ode({"x": "cos(t) - x"}), ExtendedKalman(measure="x", process_noise=1, measurement_noise=1), "the time"),
    ],
)
def test_a_bad_estimator_is_refused_by_name(plant, estimators, message):
    with pytest.raises(lw.InputError, match=message):
        close(plant, [], period=0.01, estimators=estimators)


def test_a_state_that_no_estimator_gives_is_not_read_in_silence():
    arm = lw.chain([lw.Link.rod(1, 1, motor=True), lw.Link.rod(1, 1)], sensors=[lw.Gyro("gyro", "link1")])
    tilt = Complementary(estimates="theta1", rate="gyro", measure="theta1")
    with pytest.warns(lw.LinkworkWarning, match="no estimator gives theta2"):
        close(arm, PID(measure="theta2", kp=1), period=0.01, estimators=tilt)


def test_a_complementary_filter_starts_in_the_turn_of_its_operating_point():
    imu = [lw.Gyro("gyro", "link1"), lw.Accelerometer("imu", "link1", at=0)]
    tilt = Complementary(name="f", estimates="theta1", rate="gyro", measure=("imu.x", "imu.y"), about={"theta1": np.pi})
    loop = close(lw.chain([lw.Link.rod(1, 1)], sensors=imu), [], period=0.01, estimators=tilt)
    assert lw.simulate(loop, [3.3, 0], until=0.005)["f.estimate.theta1"][-1] == pytest.approx(3.3)


@pytest.mark.parametrize("name", ["odometry.smoothing", "odometry.params.smoothing"])
def test_set_reaches_an_estimators_parameters(name):
    from linkwork.scenario.loading import open_scenario

    assert open_scenario("balancing-robot", {name: 0.05}).system.params["odometry.smoothing"] == 0.05
