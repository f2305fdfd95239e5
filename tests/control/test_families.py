"""Robust, nonlinear, predictive and learning control."""

import json
import math

import control
import numpy as np
import pytest
from support import SAMPLES, command

import linkwork as lw
from linkwork.control import (
    LQG,
    LQR,
    MPC,
    PID,
    Actuator,
    Backstepping,
    FeedbackLinearisation,
    HInfinity,
    Iterative,
    Linear,
    NonlinearMPC,
    Policy,
    SlidingMode,
    close,
    identify,
    linearise,
    mixed_sensitivity,
    plan,
    robustness,
    solves,
)
from linkwork.control.controllers.mpc import Program
from linkwork.scenario.commands.trials import job_of
from linkwork.scenario.loading import open_scenario
from linkwork.solve.results import solve_all

CART = lw.chain([lw.Link.slider(1, motor=True), lw.Link.rod(1, 0.1)])
UP = {"theta2": math.pi}
SUMMER = lw.ode({"x": "u"}, inputs=["u"])


@pytest.mark.parametrize(("start", "expected"), [(1, np.array([-8, -3, -1]) / 13), (3, [-1, -1, -0.5])])
def test_mpc_plans_the_known_optimum(start, expected):
    loop = close(SUMMER, MPC(horizon=3, terminal_cost=1, limits=1), period=1)
    [program] = (each.callback for each in loop.traced_functions if isinstance(each.callback, Program))
    assert program.plan(np.array([start, 0, 0, -1, -1, 1, 1, 0]))[0][:, 0] == pytest.approx(expected, abs=1e-10)
    assert lw.simulate(loop, [start], until=1)["u"][0] == pytest.approx(expected[0], abs=1e-10)


@pytest.mark.parametrize("kind", [MPC, NonlinearMPC])
def test_an_infeasible_problem_is_counted_keeps_its_limits_and_harms_no_later_one(kind):
    loop = close(SUMMER, kind(name="c", horizon=3, terminal_cost=1, limits=1, final_bounds={"x": 0.5}), period=1)
    run = lw.simulate(loop, [10], until=12, every=1)
    assert -1 <= run["u"].min() <= run["u"][:7].max() < -1 + 1e-8
    assert (run["c.failures"][-1], solves(loop)["c"].failed) == (7, 7)
    assert run["u"][9] == pytest.approx(-8 / 13, abs=1e-5)


@pytest.mark.parametrize(("kind", "tolerance"), [(MPC, 1e-10), (NonlinearMPC, 1e-6)])
def test_mpc_without_limits_is_the_lqr(kind, tolerance):
    plant, options = (
        linearise(CART, UP).system(),
        {"track": "x1", "target": 0.3, "predict": True, "state_cost": [3, 9, 1, 1]},
    )
    runs = [
        lw.simulate(close(plant, each(**options), period=0.02, delay=0.03), [0, 0.1, 0, 0], until=2, dt=0.01).x
        for each in (LQR, kind)
    ]
    assert abs(runs[0] - runs[1]).max() < tolerance


def test_mpc_keeps_the_hand_within_reach_in_a_gust_where_the_lqr_does_not():
    scenario = open_scenario("kanto")
    options = {"about": scenario.loops.trim, "state_cost": {"tilt": 100, "hand": 0.01}, "predict": True}
    gust, hardware = {"wind": 1.5 + lw.signals.pulse(0.7, at=1, duration=2)}, {"hand.acceleration": Actuator(limits=5)}
    plain, bounded = (
        lw.simulate(
            close(scenario.loops.plant, each, period=0.1, delay=0.2, actuators=hardware), until=20, dt=0.01, inputs=gust
        )
        for each in (LQR(**options), MPC(**options, horizon=40, bounds={"hand": 1.4, "com_x": 0.6}))
    )
    assert "out of reach" in plain.message
    assert bounded.outcome == lw.Outcome.REACHED_END
    assert abs(bounded["hand.acceleration"]).max() <= 5


def test_every_family_holds_the_rigid_pole(tmp_path):
    done = command("compare", "kanto-all", "--trials", 2, "--set", "animation.format=none", "--json", "--out", tmp_path)
    rows = json.loads(done.stdout)["controllers"]
    assert (done.stderr, [row["held"] for row in rows]) == ("", [1] * 12)
    assert [row["solves"]["failed"] for row in rows if row["solves"]] == [0, 0]


@pytest.mark.parametrize("name", ["sliding_mode", "h_infinity"])
def test_one_robust_design_holds_forty_percent_more_and_less_of_mass_and_length(name):
    masses, lengths = (
        np.tile(each.ravel(), 4) for each in np.meshgrid(np.linspace(30, 70, 5), np.linspace(7.2, 16.8, 5))
    )
    runs = lw.ensemble(
        lw.load("kanto-all", controller=name), until=30, dt=0.01, params={"pole.mass": masses, "pole.length": lengths}
    )
    assert (runs.outcome == lw.Outcome.REACHED_END).all()


def test_the_h_infinity_norm_is_that_of_a_frequency_sweep_and_near_python_controls():
    plant, w1, w2, w3 = (
        Linear.from_transfer(*each)
        for each in (([3], [1, 1, -2]), ([0.5, 1], [1, 0.01]), ([0.1], [1]), ([1, 1], [0.1, 20]))
    )
    found, w = mixed_sensitivity(plant, sensitivity=w1, effort=w2, complementary=w3), np.logspace(-4, 4, 20_000)
    g, k, a, b, c = (each.response(w)[:, 0, 0] for each in (plant, found.controller, w1, w2, w3))
    assert found.controller.then(plant).closed().stable
    assert (np.linalg.norm([a, b * k, c * g * k], axis=0) / abs(1 + g * k)).max() == pytest.approx(found.norm, rel=1e-4)
    with pytest.warns(FutureWarning):
        least = control.mixsyn(*(each.to_control() for each in (plant, w1, w2, w3)))[2][0]
    assert least <= found.norm <= 1.06 * least


def test_the_robustness_check_finds_where_a_design_fails():
    plant = lw.ode({"x": "a*x + u"}, inputs=["u"], params={"a": 1})
    found = robustness(plant, PID(measure="x", kp=3.5), {"a": (0, 4)})
    assert (found.stable, found.worst, found.margins.stable) == (0.8, {"a": 4}, False)
    with pytest.warns(lw.LinkworkWarning, match="unstable with a = "):
        close(plant, HInfinity(measure="x", bandwidth=1, error=1, effort=3, ranges={"a": (1, 90)}), period=0.01)


def test_computed_torque_gives_a_two_link_arm_the_chosen_error_dynamics():
    arm = lw.chain([lw.Link.rod(0.6, 2, motor=True), lw.Link.rod(0.5, 1, motor=True, damping=0.2)])
    targets = [lw.signals.sine(1, frequency=0.5), lambda t: 0.3 * t**2]
    law = FeedbackLinearisation(drives=arm.inputs, track=["theta1", "theta2"], target=targets, bandwidth=3)
    run = lw.simulate(close(arm, law), [1, -1, 0, 2], until=3)
    t, first, slope = run.t[:, None], np.array([1, -1]), np.array([-math.pi, 2])
    errors = run.x[:, :2] - np.hstack([np.sin(math.pi * t), 0.3 * t**2])
    assert abs(errors - (first + (slope + 3 * first) * t) * np.exp(-3 * t)).max() < 1e-7


def test_partial_linearisation_steers_the_cart_whatever_the_pole_does():
    run = lw.simulate(close(CART, FeedbackLinearisation(track="x1", target=1, bandwidth=2)), {"theta2": 2}, until=4)
    assert abs(run["x1"] - 1 + (1 + 2 * run.t) * np.exp(-2 * run.t)).max() < 1e-8


def test_sliding_mode_reaches_its_layer_in_time_and_stays_there_against_an_unknown_push():
    plant = lw.ode({"x": "v", "v": "sin(x) + u + d"}, inputs=["u", "d"])
    loop = close(plant, SlidingMode(name="c", drives="u", track="x", bandwidth=2, reaching=3, layer=0.05))
    run = lw.simulate(loop, [1, 0], until=6, inputs={"d": lw.signals.sine(2, frequency=1)}, every=0.01)
    assert abs(run["c.surface"][run.t > 2]).max() < 0.05 * 2 / 3 + 1e-3


def test_backsteppings_lyapunov_function_falls_at_exactly_its_rate():
    plant = lw.ode({"a": "a^2 + (2 + sin(a))*b", "b": "a*b + c", "c": "b^3 + (1 + a^2)*u"}, inputs=["u"])
    run = lw.simulate(
        close(plant, Backstepping(name="s", track="a", target=np.sin, bandwidth=1.5)), [1, 0, -1], until=4
    )
    assert run["s.lyapunov"] == pytest.approx(run["s.lyapunov"][0] * np.exp(-3 * run.t), rel=1e-6)


@pytest.mark.parametrize("name", ["swing_up", "planned"])
@pytest.mark.parametrize(("example", "top"), [("cart-pole-swing-up", 1), ("acrobot", 3)])
def test_it_swings_up_and_stays_up_from_perturbed_starts(example, top, name):
    job = job_of(open_scenario(example, {"seed": 77}), name)
    runs = solve_all(job.solved_with(times=job.settings.until - np.linspace(2, 0, 9)), 2)[0]
    assert (runs["tip_y"] > 0.995 * top).all(axis=1).sum() >= 95


def test_a_contact_that_never_touches_does_not_change_a_swing_up():
    clear = {"contact.toe": {"link": "pole"}, "ground.height": -5}
    plain, extra = (
        lw.simulate(open_scenario("cart-pole-swing-up", changes).system, until=15, dt=0.002) for changes in ({}, clear)
    )
    assert plain["tip_y"][-1] > 0.999
    assert extra[["x1", "theta2"]] == pytest.approx(plain[["x1", "theta2"]], abs=1e-6)


def test_a_plan_is_the_known_least_effort_one_and_an_impossible_one_is_refused():
    mass = lw.ode({"x": "v", "v": "u"}, inputs=["u"])
    way = plan(mass, {"x": 1}, 1, steps=200)
    assert way.u[:, 0] == pytest.approx(6 - 12 * (way.t[:-1] + 0.0025), abs=1e-3)
    with pytest.raises(lw.LinkworkError, match="no way to the goal"):
        plan(mass, {"x": 1}, 1, steps=20, limits=3.9)


def test_a_trained_residual_beats_its_tuned_base_and_is_kept_as_plain_arrays(tmp_path):
    done = command(
        "tune", "kanto-residual", "--generations", 20, "--set", "tune.trials=16", "--json", "--out", tmp_path
    )
    unseen = json.loads(done.stdout)["unseen"]
    assert (done.stderr, unseen["cost"] < 0.8 * unseen["initial_cost"]) == ("", True)
    assert np.load(tmp_path / "policy.npz", allow_pickle=False)["format"] == 1
    with pytest.raises(lw.InputError, match="made for another plant"):
        open_scenario(tmp_path / "tuned.toml", {"kanto.links": 6})


def test_a_format_1_policy_still_opens_and_is_the_network_that_it_says():
    policy = Policy(scales={"x": 0.5}, size=2, hidden=1, weights=SAMPLES / "format1-policy.npz")
    assert lw.simulate(close(SUMMER, policy, period=1), [0.1], until=1)["u"][0] == pytest.approx(
        2 * math.tanh(3 * math.tanh(0.2 + 2) + 4)
    )


def test_iterative_learning_cuts_the_error_tenfold_in_ten_repeats():
    arm, path = lw.chain([lw.Link.rod(0.5, 1, motor=True, damping=0.1)]), lambda t: 1 - np.cos(math.pi * t)
    both = [
        kind(measure="theta1", target=path, kp=8, kd=1, **more)
        for kind, more in ((PID, {"textbook": True}), (Iterative, {"duration": 2, "lead": 0.02, "smoothing": 8}))
    ]
    errors = lw.simulate(close(arm, both, period=0.01), until=80, dt=0.01)["pid.error"][:-1].reshape(40, -1).std(axis=1)
    assert errors[9:].max() < errors[0] / 10


@pytest.mark.parametrize(("outputs", "order"), [(["x1", "theta2", "v1", "omega2"], None), (["x1", "theta2"], 4)])
def test_a_model_that_is_identified_in_closed_loop_balances_the_plant(outputs, order):
    loop = close(CART, LQR(about=UP, track="x1", target=lw.signals.noise(0.02, period=0.02)), period=0.02)
    log = lw.simulate(loop, UP, until=40, every=0.02)
    model = identify(
        {"link1.force": log["link1.force"]}, {name: log[name] - UP.get(name, 0) for name in outputs}, 0.02, order=order
    )
    assert abs(model.poles).max() == pytest.approx(math.exp(0.02 * linearise(CART, UP).poles.real.max()), rel=1e-3)
    costs = {"model": model, "about": UP, "state_cost": {"x1": 1, "theta2": 1}}
    law = (
        LQG(**costs, measure=outputs, process_noise={"link1.force": 1}, measurement_noise=1e-6)
        if order
        else MPC(**costs)
    )
    assert lw.simulate(close(CART, law, period=0.02), {"theta2": 3.15}, until=20).final == pytest.approx(
        [0, math.pi, 0, 0], abs=1e-3
    )


def test_a_scenario_designs_on_its_own_log(tmp_path):
    shaking = '--set=lqr.target={signal="noise", std=0.002, period=0.005}'
    command(
        "run",
        "double-inverted",
        shaking,
        "--set=theta2=180 deg",
        "--set=theta3=180 deg",
        "--set=animation.format=none",
        "--out",
        tmp_path,
    )
    logged = {"file": str(tmp_path / "trajectory.csv"), "outputs": ["x1", "theta2", "theta3", "v1", "omega2", "omega3"]}
    own, identified = (
        open_scenario("double-inverted", changes).system.params for changes in ({}, {"lqr.model": logged})
    )
    assert 0 < abs(identified["lqr.gain.theta3"] / own["lqr.gain.theta3"] - 1) < 0.01


@pytest.mark.parametrize(
    ("plant", "controller", "message"),
    [
        (
            lw.ode({"x": "-x", "y": "u"}, inputs=["u"]),
            SlidingMode(track="x", bandwidth=1, reaching=1, layer=1),
            "no relative degree",
        ),
        (lw.ode({"x": "x*u"}, inputs=["u"]), FeedbackLinearisation(track="x", bandwidth=1), "effect vanishes"),
        (lw.ode({"x": "tanh(u)"}, inputs=["u"]), FeedbackLinearisation(track="x", bandwidth=1), "not affine"),
        (CART, Backstepping(track="x1", bandwidth=1), "not strict-feedback: the rate of v1 follows theta2"),
        (SUMMER, HInfinity(measure="x", bandwidth=1, error=1, effort=1), "imaginary axis"),
        (SUMMER, MPC(horizon=0), "mpc.horizon must be"),
        (SUMMER, MPC(bounds={"y": 1}), 'unknown signal "y"'),
        (SUMMER, Policy(scales={"x": 1}, size=1, weights=__file__), "no policy"),
    ],
)
def test_a_plant_outside_a_methods_class_is_refused_with_the_reason(plant, controller, message):
    with pytest.raises(lw.InputError, match=message):
        close(plant, controller, period=0.1)
