"""Linear design and its controllers, against closed forms and python-control."""

import math

import control
import numpy as np
import pytest

import linkwork as lw
from linkwork.control import (
    LQG,
    LQR,
    PID,
    Actuator,
    Adaptive,
    Kalman,
    Linear,
    Sensor,
    StateFeedback,
    close,
    kalman,
    linearise,
    loop_gain,
    lqr,
    margins,
    performance,
    step_metrics,
    trim,
)

UP = {"theta2": math.pi}


def cart_pole(**cart):
    return lw.chain([lw.Link.slider(1.0, motor=True, **cart), lw.Link.rod(1.0, 0.1)])


def pendulum():
    return lw.ode({"theta": "omega", "omega": "-9.81*sin(theta) + u"}, inputs=["u"])


def unstable():
    return Linear([[0, 1], [9.81, 0]], [0, 1])


def random_model(seed, period=None):
    rng = np.random.default_rng(seed)
    return Linear(*(rng.normal(size=shape) for shape in ((4, 4), (4, 2), (3, 4), (3, 2))), period=period)


def test_lqr_gives_the_closed_forms():
    assert lqr(Linear([[0, 1], [0, 0]], [0, 1])).gain[0] == pytest.approx([1, math.sqrt(3)], rel=1e-12)
    assert lqr(unstable()).gain[0] == pytest.approx([19.670836678497, 6.351509533725], abs=1e-11)


def test_a_plant_that_cannot_be_stabilised_has_its_mode_named():
    twins = Linear(np.kron(np.eye(2), unstable().A), [0, 1, 0, 1], states=["a", "a'", "b", "b'"])
    assert sorted(mode.pole.real for mode in twins.uncontrollable()) == pytest.approx([-(9.81**0.5), 9.81**0.5])
    assert not unstable().uncontrollable()
    with pytest.raises(lw.InputError, match=r"cannot be stabilised: the mode at 3.132 \(in a, a', b, b'\)"):
        lqr(twins)
    with pytest.raises(lw.InputError, match="lqr: the plant cannot be stabilised"):
        close(twins.system(), LQR(), period=0.01)


def test_linearising_off_an_equilibrium_gives_the_trim():
    with pytest.raises(lw.InputError, match=r"no equilibrium: omega .* u = 4\.905"):
        linearise(pendulum(), {"theta": math.pi / 6})
    found = trim(pendulum(), {"theta": math.pi / 6})
    assert found.inputs["u"] == pytest.approx(4.905, abs=1e-13)
    assert linearise(pendulum(), found).A[1] == pytest.approx([-9.81 * math.cos(math.pi / 6), 0], abs=1e-13)
    with pytest.raises(lw.InputError, match="no equilibrium was found: omega"):
        trim(pendulum(), {"u": 10.0})


def test_trim_can_fix_an_output():
    arm = lw.chain([lw.Link.point(1, 1, motor=True), lw.Link.point(1, 1, motor=True)])
    found = trim(arm, {"tip_x": 1.0, "tip_y": -1.0}, guess=[0.3, 1.2, 0, 0])
    assert list(found.state.values()) == pytest.approx([0, math.pi / 2, 0, 0], abs=1e-12)
    assert list(found.inputs.values()) == pytest.approx([9.81, 9.81])


@pytest.mark.parametrize("friction", [None, 0.3])
def test_the_linear_cart_pole_is_the_textbook_one_whatever_its_dry_friction(friction):
    model, mass = (
        linearise(cart_pole(friction=friction), UP, outputs=["x1", "tip_x"]),
        np.array([[1.1, -0.05], [-0.05, 0.1 / 3]]),
    )
    assert model.A[2:, :2] == pytest.approx(np.linalg.solve(mass, np.diag([0, 0.05 * 9.81])), abs=1e-12)
    assert model.B[2:, 0] == pytest.approx(np.linalg.solve(mass, [1, 0]), abs=1e-12)
    assert pytest.approx(np.array([[1, 0, 0, 0], [1, -1, 0, 0]]), abs=1e-12) == model.C


@pytest.mark.parametrize("period", [None, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_gains_and_responses_agree_with_python_control(seed, period):
    model, q, r, noise = random_model(seed, period), np.diag([1, 2, 3, 4.0]), [[2, 0.5], [0.5, 1]], np.diag([1, 2, 0.5])
    theirs = model.to_control()
    assert lqr(model, state_cost=[1, 2, 3, 4], input_cost=r).gain == pytest.approx(
        control.lqr(theirs, q, r)[0], rel=1e-7
    )
    expected = (control.dlqe if period else control.lqe)(model.A, np.eye(4), model.C, q, noise)[0]
    assert kalman(model, process_noise=q, measurement_noise=noise).gain == pytest.approx(expected, rel=1e-7)
    assert model.response([0.3, 5]) == pytest.approx(theirs.frequency_response([0.3, 5]).frdata.transpose(2, 0, 1))
    assert model.poles == pytest.approx(np.sort_complex(theirs.poles()))
    back = Linear.from_control(theirs)
    assert (back.period, back.states, back.D.tolist()) == (period, model.states, model.D.tolist())


def test_a_linear_model_simulates_and_samples_as_python_control_does():
    model, t = random_model(0), np.linspace(0, 2, 21)
    expected = control.forced_response(model.to_control(), t, np.outer([1, -2], np.ones(21))).outputs.T
    run = lw.simulate(model.system(), times=t, inputs={"u1": 1, "u2": -2}, rtol=1e-12)
    assert run[model.outputs] == pytest.approx(expected, abs=1e-9)
    assert pytest.approx(control.c2d(model.to_control(), 0.1).B) == model.sampled(0.1).B


@pytest.mark.parametrize("discrete", [False, True])
def test_lqr_in_the_loop_has_python_controls_gain_and_response(discrete):
    model = linearise(cart_pole(), UP)
    sampled = control.c2d(model.to_control(), 0.02)
    gain = control.lqr(sampled if discrete else model.to_control(), np.eye(4), 0.1)[0]
    expected = np.linalg.matrix_power(sampled.A - sampled.B @ gain, 100) @ [0.1, 0.1, 0, 0]
    for controller in (LQR(input_cost=0.1, discrete=discrete), StateFeedback(gain)):
        loop = close(model.system(), controller, period=0.02)
        assert lw.simulate(loop, [0.1, 0.1, 0, 0], until=2).final == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("discrete", [False, True])
def test_integral_action_has_python_controls_gain_and_removes_an_offset(discrete):
    plant = lw.ode({"x": "v", "v": "-x - 0.1*v + u + d"}, inputs=["u", "d"])
    options = {"drives": "u", "track": "x", "target": 2.0, "discrete": discrete}
    loop = close(plant, LQR(integral_cost=5, **options), period=0.05)
    model = linearise(plant, inputs="u").to_control()
    model, step = (control.c2d(model, 0.05), 0.05) if discrete else (model, 1)
    expected = control.lqr(model, np.diag([1, 1, 5]), 1, integral_action=np.array([[step, 0]]))[0][0]
    assert [loop.params[f"lqr.gain.{name}"] for name in ("x", "v", "integral.x")] == pytest.approx(expected)
    assert lw.simulate(loop, until=40, inputs={"d": 3}).final == pytest.approx([2, 0], abs=1e-8)
    plain = close(plant, LQR(**options), period=0.05)
    assert lw.simulate(plain, until=40).final == pytest.approx([2, 0], abs=1e-8)
    assert lw.simulate(plain, until=40, inputs={"d": 3}).final[0] > 3


@pytest.mark.parametrize("delay", [0.3, 0.33])
def test_prediction_takes_the_delay_out_of_the_loop(delay):
    plant, options = unstable().system(), {"period": 0.05, "delay": delay}
    ideal = lqr(unstable().sampled(0.05)).poles
    for controller in (LQR(predict=True), LQG(predict=True, measure="x1", process_noise=1, measurement_noise=1e-4)):
        poles = loop_gain(plant, controller, **options).closed().poles
        assert max(abs(poles - pole).min() for pole in ideal) < 1e-8
        assert abs(lw.simulate(close(plant, controller, **options), [0.1, 0], until=25).final).max() < 1e-8
    assert not loop_gain(plant, LQR(), **options).closed().stable


def test_the_kalman_filter_errs_as_much_as_it_predicts():
    plant, period = lw.ode({"x": "v", "v": "9.81*x + u + d"}, inputs=["u", "d"]), 0.02
    observer = Kalman(measure="x", process_noise={"d": 0.5}, measurement_noise=0.01**2)
    loop = close(plant, LQR(drives="u", observer=observer), period=period, sensors={"x": Sensor(noise=0.01)})
    shaking = lw.signals.noise((0.5 / 0.002) ** 0.5, period=0.002)
    runs = lw.ensemble(loop, np.zeros((4000, 2)), until=2, inputs={"d": shaking}, dt=0.002)
    errors = runs[["lqr.estimate.x", "lqr.estimate.v"]] - runs.final
    fine = control.c2d(unstable().to_control(), 0.002)
    pushes = np.hstack([np.linalg.matrix_power(fine.A, n) @ fine.B for n in range(10)]) * (0.5 / 0.002) ** 0.5
    before = control.dlqe(np.linalg.matrix_power(fine.A, 10), pushes, [[1, 0]], np.eye(10), 1e-4)[1]
    after = before - np.outer(before[0], before[0]) / (before[0, 0] + 1e-4)
    assert np.cov(errors.T) == pytest.approx(after, rel=0.08)


def test_lqg_balances_the_cart_pole_from_two_readings():
    noises = {"process_noise": {"link1.force": 1, "omega2": 1}, "measurement_noise": 1e-6}
    loop = close(cart_pole(), LQG(about=UP, measure=["x1", "tip_x"], **noises), period=0.01)
    assert lw.simulate(loop, {"theta2": math.pi + 0.1}, until=25).final == pytest.approx([0, math.pi, 0, 0], abs=1e-5)


def test_adaptation_finds_the_true_weights_and_keeps_them_in_bounds():
    plant = lw.ode({"x": "v", "v": "a*x + b*u + d"}, inputs=["u"], params={"a": 2, "b": 1, "d": 0})
    target = lw.signals.sine(1, frequency=0.2) + lw.signals.sine(0.5, frequency=0.7)
    loop = close(
        plant, Adaptive(track="x", target=target, disturbance=2, state_cost=10, predict=True), period=0.01, delay=0.025
    )
    names = ["adaptive.effect", "adaptive.push", "adaptive.share.x", "adaptive.share.v"]
    found = lw.simulate(loop, until=300, params={"a": 3, "b": 0.6, "d": 0.5})[names][-1]
    assert found == pytest.approx([0.6, 0.5, 1 / loop.params["adaptive.gain.x"], 0], abs=0.02)
    assert lw.simulate(loop, until=60, params={"b": 4})["adaptive.effect"].max() == 1.7
    assert lw.simulate(loop, until=60, params={"d": 9})["adaptive.push"].max() == 2


@pytest.mark.parametrize(
    "loop",
    [
        control.tf([4], [1, 3, 3, 1]),
        control.tf([5, 10], [1, 9, -10, 0]) * 6,
        control.c2d(control.tf([2], [1, 3, 2, 0]), 0.1),
    ],
)
def test_margins_agree_with_python_control(loop):
    gain, phase, _, _, crossover, _ = control.stability_margins(loop, method="poly")
    found = margins(Linear.from_control(loop))
    assert found.stable
    assert (found.gain if gain > 1 else found.lower_gain) == pytest.approx(gain, rel=1e-6)
    assert (math.degrees(found.phase), found.crossover) == pytest.approx((phase, crossover), rel=1e-6)


def test_a_sampled_loop_goes_unstable_at_its_margins():
    options = {"period": 0.02, "delay": 0.05, "actuators": {"u": Actuator(lag=0.03)}}
    plant, gains = unstable().system(), {"kp": 25.0, "ki": 8.0, "kd": 6.0}
    pid = PID(measure="x1", filter=0.01, **gains)
    found, loop = margins(loop_gain(plant, pid, **options)), close(plant, pid, **options)

    def grows(params):
        size = abs(lw.simulate(loop, [1e-3, 0], until=80, every=0.1, params=params)["x1"])
        return size[700:].max() > size[300:400].max()

    assert found.stable
    for edge, way in ((found.gain, 1), (found.lower_gain, -1)):
        for share in (0.01, -0.01):
            assert grows({f"pid.{key}": x * edge * (1 + way * share) for key, x in gains.items()}) == (share > 0)
    assert [grows({"loop.delay": 0.05 + found.delay * share}) for share in (0.97, 1.03)] == [False, True]


@pytest.mark.parametrize(("start", "push"), [(0, 1), (1, 0), (3, -2)])
def test_step_metrics_are_found_between_the_output_times(start, push):
    plant = lw.second_order(mass=1, damping=0.2, stiffness=1)
    run = lw.simulate(plant, [start, 0], until=60, every=5, inputs={"force": push}, rtol=1e-12)
    found = step_metrics(run, "x", target=push)
    assert (found.rise, found.peak_time, found.settling) == pytest.approx(
        (1.104199032723, 3.157419416998, 38.383280486941), abs=1e-8
    )
    assert found.overshoot == pytest.approx(0.729247614288, abs=1e-10)
    assert found.peak == pytest.approx(push + (push - start) * 0.729247614288)


def test_step_metrics_of_a_late_step_and_of_a_run_that_is_too_short():
    plant, step = lw.ode({"x": "u - x"}, inputs=["u"]), {"u": lw.signals.step(at=2)}
    found = step_metrics(lw.simulate(plant, until=40, inputs=step), "x", since=2)
    assert (found.rise, found.settling, found.overshoot) == pytest.approx((math.log(9), math.log(50), 0), abs=1e-7)
    short = step_metrics(lw.simulate(plant, until=3, inputs=step), "x", target=1)
    assert (short.rise, short.settling, short.error) == (math.inf, math.inf, pytest.approx(math.exp(-1)))
    with pytest.raises(lw.InputError, match="no step"):
        step_metrics(lw.simulate(plant, until=1), "x")


def test_performance_is_the_closed_form():
    loop = close(lw.ode({"x": "u"}, inputs=["u"]), PID(kp=100, measure="x", target=2, limits=1), period=0.01)
    found = performance(lw.simulate(loop, until=4), "x - pid.target")
    assert (found.rms, found.peak, found.effort) == pytest.approx((math.sqrt(8 / 3 / 4), 2, math.sqrt(0.5)))
    assert (found.saturated, found.held, found.survival) == (pytest.approx(2, abs=0.0101), True, 4)
    runs = lw.ensemble(loop, [[0], [1.5]], until=1, events=lw.Event("x - 1.9", stop=True))
    found = performance(runs, "x")
    assert (found.held.tolist(), found.survival, found.peak) == (
        [True, False],
        pytest.approx([1, 0.4]),
        pytest.approx([1, 1.9]),
    )


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        (LQR(about=UP, state_cost=[1, 2, 3]), r"lqr.state_cost has the shape \(3,\), but .* x1, theta2, v1, omega2"),
        (LQR(about=UP, state_cost=[1, -2, 3, 4]), "lqr.state_cost must be zero or more .* theta2"),
        (LQR(about=UP, input_cost=0), "lqr.input_cost must be above zero"),
        (LQR(about=UP, state_cost={"theta": 1}), 'unknown name "theta". Did you mean "theta2"'),
        (LQR(about=UP, state_cost={"theta2": 1}), r"no weight on the mode at 1 \(in v1\)"),
        (
            LQR(about=UP, state_cost={"theta2": 1, "v1": 1}, track="x1"),
            "no weight on x1, so its target would do nothing",
        ),
        (LQR(about={"theta2": 1}), "no equilibrium"),
        (LQR(about=UP, integral_cost=1), "integral_cost needs track"),
        (LQR(about=UP, track="theta2"), "cannot hold elsewhere"),
        (StateFeedback([1, 2]), "gain must be 1 by 4"),
        (LQG(about=UP, measure="theta2", process_noise=1, measurement_noise=1), "x1.* does not show in theta2"),
        (Adaptive(about=UP, disturbance=1, bound=1), "adaptive.bound must be from 0 up to 1"),
    ],
)
def test_a_bad_design_is_refused_by_name(controller, message):
    with pytest.raises(lw.InputError, match=message):
        close(cart_pole(), controller, period=0.01)


def test_a_trim_keeps_only_the_whole_turns_that_matter():
    pendulum = lw.ode({"q": "w", "w": "-sin(q) - k*(q - 20)"}, params={"k": 0}, units={"q": "rad"})
    for guess in np.linspace(1.4, 1.75, 8):
        q = trim(pendulum, guess=[guess, 0]).state["q"]
        assert abs(math.sin(q)) < 1e-12
        assert abs(q - guess) <= math.pi
    q = trim(pendulum, guess=[1.5, 0], params={"k": 2}).state["q"]
    assert math.sin(q) + 2 * (q - 20) == pytest.approx(0, abs=1e-9)
