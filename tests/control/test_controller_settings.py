"""Each setting of a controller that feeds the state back takes effect, or says that it does not."""

import math
from dataclasses import replace

import pytest

import linkwork as lw
from linkwork.control import LQG, LQR, MPC, PID, Compensator, Kalman, Linear, Planned, SwingUp, close

CART = lw.chain([lw.Link.slider(1, motor=True), lw.Link.rod(1, 0.3)])
MASS = lw.ode({"x": "v", "v": "u"}, inputs=["u"])
FALLING = lw.ode({"x": "v", "v": "10*x + u"}, inputs=["u"])
SWING = SwingUp(
    about={"theta2": math.pi},
    state_cost={"x1": 1, "theta2": 10},
    input_cost=0.1,
    stiffness=0.72,
    damping=0.153,
    inertia=0.293,
    catch=6.6,
    limits=10,
)


def test_a_swing_up_that_predicts_bears_a_delay_that_topples_one_that_does_not():
    plain, predicting = (
        lw.simulate(
            close(CART, replace(SWING, predict=each), period=0.02, delay=0.15), {"theta2": 0.1}, until=30, dt=0.01
        )
        for each in (False, True)
    )
    assert predicting["tip_y"][-200:].min() > 0.999
    assert plain["tip_y"][-200:].min() < 0.9


@pytest.mark.parametrize(("key", "value"), [("track", "x1"), ("model", CART)])
def test_a_swing_up_names_the_setting_that_it_does_not_take(key, value):
    with pytest.raises(lw.InputError, match=f"swingup.{key} is not for a swing-up"):
        close(CART, replace(SWING, **{key: value}), period=0.01)


def test_lqg_says_that_it_ignores_an_observer_but_not_of_its_own():
    noises = {"measure": "x", "process_noise": 1, "measurement_noise": 1}
    with pytest.warns(lw.LinkworkWarning, match="LQG ignores observer"):
        LQG(observer=Kalman(measure="v", process_noise=1, measurement_noise=1), **noises)
    assert replace(LQG(**noises), process_noise=2).observer.process_noise == 2


def test_a_plan_says_that_it_ignores_a_target():
    with pytest.warns(lw.LinkworkWarning, match="planned.target is ignored"):
        close(MASS, Planned(about={"x": 1}, duration=1, target=2), period=0.1)


def test_a_plan_on_a_linear_model_starts_where_the_plant_does():
    own, modelled = (
        lw.simulate(close(MASS, Planned(about={"x": 1}, duration=2, model=model), period=0.1), until=2, dt=0.1).x
        for model in (None, lw.control.linearise(MASS))
    )
    assert own[-1] == pytest.approx([1, 0], abs=1e-6)
    assert modelled == pytest.approx(own, abs=1e-6)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (LQR(discrete=False, period=0.01), LQR(discrete=False, period=0.5)),
        (MPC(terminal_cost=1, horizon=40, period=0.05), MPC(terminal_cost=1, horizon=2, period=0.05)),
    ],
)
def test_a_design_that_cannot_hold_its_own_model_says_so(good, bad):
    with pytest.warns(lw.LinkworkWarning, match="unstable on its own model"):
        lost = close(FALLING, bad)
    ends = [abs(lw.simulate(loop, [1, 0], until=5).final[0]) for loop in (close(FALLING, good), lost)]
    assert ends[0] < 0.01 < 10 < ends[1]


def test_a_compensator_that_cannot_be_sampled_is_refused():
    with pytest.raises(lw.InputError, match="pole at 2 / period"):
        close(MASS, Compensator(Linear.from_transfer(1, [1, -20]), measure="x"), period=0.1)


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        (MPC(discrete=False), "mpc.discrete is not for MPC"),
        (MPC(integral_cost=0), "mpc.integral_cost is not for MPC"),
        (Planned(duration=1, predict=True), "planned.predict is not for a plan"),
    ],
)
def test_a_keyword_that_a_controller_has_no_use_for_is_refused(controller, message):
    with pytest.raises(lw.InputError, match=message):
        close(MASS, controller, period=0.1)


def test_a_swing_up_goes_by_what_the_plant_declares_and_not_by_names_or_order():
    def swung(equations, angle, rate, energy):
        plant = lw.ode(equations, inputs=["u"], angles=angle, outputs={"e": energy}, energy="e")
        swing = SwingUp(about={angle: math.pi}, stiffness=0.01, damping=1, inertia=1, catch=3, limits=3)
        return lw.simulate(close(plant, swing, period=0.02), {angle: -0.5, rate: -7}, until=10, dt=0.01)[angle]

    usual = swung({"q": "w", "w": "u - 10*sin(q)"}, "q", "w", "w^2/2 - 10*cos(q)")
    shuffled = swung({"a": "u - 10*sin(b)", "heat": "-heat", "b": "a"}, "b", "a", "a^2/2 - 10*cos(b)")
    assert usual[-1] < 0 and math.cos(usual[-1]) == pytest.approx(-1, abs=1e-6)  # Upright, but not at +pi.
    assert shuffled == pytest.approx(usual, abs=1e-6)


def test_a_controller_that_does_not_say_what_it_drives_leaves_a_disturbance_alone():
    plant = lw.ode({"x": "load + u"}, inputs=["load", "u"], disturbances="load")
    assert close(plant, LQR()).structure.driven_inputs == {"u": "u.saturated"}


@pytest.mark.parametrize("loads", [["load"], ["load", "gust"]])
def test_a_plant_that_has_only_disturbances_is_not_driven_in_silence(loads):
    plant = lw.ode({"x": " + ".join(loads)}, inputs=loads, disturbances=loads)
    told, kind = (pytest.warns, lw.LinkworkWarning) if len(loads) == 1 else (pytest.raises, lw.InputError)
    with told(kind, match=rf"lqr\.drives is missing, .* only disturbances to set: {', '.join(loads)}"):
        close(plant, LQR())
    assert list(close(plant, LQR(drives="load")).structure.driven_inputs) == ["load"]


@pytest.mark.parametrize(
    ("controller", "timing", "words"),
    [
        (PID(measure="x", kp=1, filter=0.1), {"period": 0.1}, "pid.filter has no effect without kd"),
        (PID(measure="x", ki=1, filter=0.1), {"period": 0.1}, "pid.filter has no effect without kd"),
        (LQR(predict=True), {}, "lqr.predict has no effect without a delay"),
        (LQR(predict=True, delay=0), {"period": 0.1}, "lqr.predict has no effect without a delay"),
        (MPC(predict=True), {"period": 0.1}, "mpc.predict has no effect without a delay"),
    ],
)
def test_a_setting_that_needs_another_says_so(controller, timing, words):
    with pytest.warns(lw.LinkworkWarning, match=words):
        close(MASS, controller, **timing)
