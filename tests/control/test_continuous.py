"""Controllers with states, in loops without a period."""

import control as ct
import numpy as np
import pytest

import linkwork as lw
from linkwork.control import LQG, LQR, PID, Compensator, LeadLag, Linear, Sensor, close, linearise, loop_gain

PLANT = lw.ode({"x": "v", "v": "force - 10*x - v"}, inputs=["force"], outputs={"a": "force - 10*x - v"})
S, T = ct.tf("s"), np.linspace(0, 5, 101)
G = 1 / (S**2 + S + 10)
PI, D = 20 + 30 / S, 4 * S / (0.05 * S + 1)


@pytest.mark.parametrize(
    ("controller", "on_target", "on_reading"),
    [
        (PID(measure="x", target=1, kp=2, ki=3), 2 + 3 / S, 2 + 3 / S),
        (PID(measure="x", target=1, kp=20, ki=30, kd=4), PI, PI + 4 * S),
        (PID(measure="x", target=1, kp=20, ki=30, kd=4, filter=0.05), PI, PI + D),
        (PID(measure="x", target=1, kp=20, ki=30, kd=4, filter=0.05, textbook=True), PI + D, PI + D),
        (LeadLag(measure="x", target=1, gain=5, zero=2, pole=20), *[5 * (1 + S / 2) / (1 + S / 20)] * 2),
        (
            Compensator(Linear.from_transfer([3, 2, 9], [1, 4, 0]), measure="x", target=1),
            *[ct.tf([3, 2, 9], [1, 4, 0])] * 2,
        ),
    ],
)
def test_a_step_and_the_loop_gain_are_python_controls(controller, on_target, on_reading):
    theirs = ct.step_response(on_target * ct.feedback(G, on_reading), T).outputs
    assert lw.simulate(close(PLANT, controller), until=5, times=T)["x"] == pytest.approx(theirs, abs=1e-6)
    assert loop_gain(PLANT, controller).response([0.5, 3]).ravel() == pytest.approx((G * on_reading)([0.5j, 3j]))


def test_an_observer_has_the_poles_of_its_regulator_and_of_its_filter():
    lqg, model = LQG(measure="x", process_noise=1, measurement_noise=0.01), linearise(PLANT)
    exact = [*ct.lqr(model.A, model.B, np.eye(2), 1)[2], *ct.lqe(model.A, np.eye(2), [[1, 0]], np.eye(2), 0.01)[2]]
    for found in (linearise(close(PLANT, lqg)).poles, loop_gain(PLANT, lqg).closed().poles):
        assert found == pytest.approx(np.sort_complex(exact), rel=1e-6)


def test_integral_action_takes_a_load():
    loop = close(
        PLANT,
        LQR(track="x", target=1, integral_cost=100, model=lw.ode({"x": "v", "v": "force - 5*x - v"}, inputs=["force"])),
    )
    assert lw.simulate(loop, until=60)["x"][-1] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("anti_windup", [True, False])
def test_a_limited_pid_is_the_limit_of_a_quickly_sampled_one(anti_windup):
    pid = PID(measure="x", target=1, kp=20, ki=60, kd=6, limits=12, anti_windup=anti_windup)
    continuous, sampled = (lw.simulate(close(PLANT, pid, period=each), until=5, times=T) for each in (None, 1e-4))
    assert continuous["x"] == pytest.approx(sampled["x"], abs=0.01)
    assert (continuous["force.saturated"].any(), continuous.steps < 2000) == (True, True)


def test_a_mechanisms_own_states_feed_it():
    arm = lw.chain([lw.Link.rod(1, 1, motor=True)])
    run = lw.simulate(close(arm, PID(measure="theta1", target=1, kp=10, ki=20, kd=2)), until=20)
    assert (run["theta1"][-1], run["pid.i"][-1]) == pytest.approx((1, 9.81 / 2 * np.sin(1)))
    assert run["pid.d"] == pytest.approx(-2 * run["omega1"])


@pytest.mark.parametrize(
    ("controller", "sensors", "message"),
    [
        (PID(measure="v", kd=1), None, "algebraic loop"),
        (PID(measure="x", kd=1, textbook=True), None, "filter is missing"),
        (PID(measure="x", kd=1, filter=0.1), {"x": Sensor(resolution=0.1)}, "can jump"),
        (Compensator(Linear.from_transfer([1], [1, -0.5], period=0.1), measure="x"), None, "period is missing"),
    ],
)
def test_what_needs_samples_says_so(controller, sensors, message):
    with pytest.raises(lw.InputError, match=message):
        close(PLANT, controller, sensors=sensors)
