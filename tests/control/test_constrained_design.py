"""Trim, linear models and feedback for plants with constraints, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest

import linkwork as lw
from linkwork import Link, Pin, Wheel
from linkwork.control import (
    LQG,
    LQR,
    MPC,
    FeedbackLinearisation,
    NonlinearMPC,
    Planned,
    StateFeedback,
    SwingUp,
    close,
    linearise,
    loop_gain,
    lqr,
    margins,
    plan,
    trim,
)
from linkwork.errors import InputError

G = 9.81
# Two cranks of 1 m and 1 kg carry a bar of 2 kg, which does not turn: a compound pendulum.
INERTIA, MOMENT = 2 / 3 + 2, (2 * 0.5 + 2) * G
WHEEL, RADIUS, BODY, HEIGHT = 0.5, 0.04, 2.0, 0.6


def pose(angle, cranks=2):
    return {"theta1": angle, "theta2": np.pi / 2} | {f"theta{3 + n}": angle for n in range(cranks - 1)}


def parallelogram(cranks=2):
    links = [Link.rod(1, 1, motor=True), Link.rod(2, 2)]
    links += [Link.rod(1, 1, parent="base", at=(2 / n, 0)) for n in range(1, cranks)]
    pins = [Pin(f"pin{n}", f"link{2 + n}", "link2", other_at=2 / n) for n in range(1, cranks)]
    return lw.chain(links, constraints=pins, gravity=G)


@pytest.fixture(scope="module")
def linkage():
    return parallelogram()


@pytest.fixture(scope="module")
def top(linkage):
    return trim(linkage, {"theta1": np.pi}, guess=pose(3.0))


def test_a_parallelogram_is_a_compound_pendulum(linkage, top):
    model = linearise(linkage, top)
    assert (model.states, model.outputs) == (("theta1", "omega1"), linkage.states)
    np.testing.assert_allclose(model.A, [[0, 1], [MOMENT / INERTIA, 0]], rtol=1e-9)
    np.testing.assert_allclose(model.B, [[0], [1 / INERTIA]], rtol=1e-9)
    np.testing.assert_allclose(model.C[:3], [[1, 0], [0, 0], [1, 0]], rtol=1e-9)


def test_a_redundant_crank_adds_only_its_mass():
    plant = parallelogram(3)
    rest = trim(plant, {"link1.torque": 5.0}, guess=pose(0.6, 3))
    angle = np.arcsin(5 / (MOMENT + G / 2))
    assert rest.state["theta4"] == pytest.approx(angle)
    stiffness = (MOMENT + G / 2) * np.cos(angle) / (INERTIA + 1 / 3)
    np.testing.assert_allclose(linearise(plant, rest).A, [[0, 1], [-stiffness, 0]], rtol=1e-6)


def test_a_singular_pose_is_refused(linkage):
    with pytest.raises(InputError, match='singular for the pin "pin1"'):
        linearise(linkage, pose(np.pi / 2))


@pytest.mark.parametrize("params", [{}, {"link1.length": 0.5, "link3.length": 1.2}])
def test_the_holding_torque_is_that_of_virtual_work(linkage, params):
    rest = trim(linkage, {"theta1": 0.7}, guess={"theta1": 0.5}, params=params)
    near = [lw.assemble(linkage, {"theta1": 0.7 + h}, guess=rest.state, params=params) for h in (-1e-5, 1e-5)]
    low, high = (lw.simulate(linkage, x, 1e-9, params=params)["potential_energy"][0] for x in near)
    assert rest.inputs["link1.torque"] == pytest.approx((high - low) / 2e-5, rel=1e-7)
    assert len(linearise(linkage, rest, params=params).poles) == 2


def test_a_weight_or_gain_on_a_dependent_state_counts(linkage, top):
    model = linearise(linkage, top)
    gain = lqr(model, state_cost={"theta1": 50}).gain
    np.testing.assert_allclose(lqr(model, state_cost={"theta3": 50}).gain, gain)
    for controller in (
        LQR(about=top, state_cost={"theta3": 50}),
        LQR(about=top, state_cost=[20, 7, 30, 0, 0, 0]),
        StateFeedback({"theta3": gain[0, 0], "omega1": gain[0, 1]}, about=top, name="lqr"),
    ):
        gains = {name: x for name, x in close(linkage, controller).params.items() if ".gain." in name}
        assert gains == pytest.approx({"lqr.gain.theta1": gain[0, 0], "lqr.gain.omega1": gain[0, 1]})
    with pytest.warns(lw.LinkworkWarning, match="hold theta2 still"):
        close(linkage, LQR(about=top, state_cost={"theta1": 1, "theta2": 1}))


@pytest.mark.parametrize(
    ("kind", "options", "period"),
    [
        (LQR, {}, None),
        (LQR, {}, 0.02),
        (LQG, {"measure": "theta3", "process_noise": {"omega3": 10.0}, "measurement_noise": 1e-6}, 0.02),
        (MPC, {"bounds": {"omega3": 0.3}}, 0.02),
    ],
)
def test_feedback_holds_a_parallelogram_upright(linkage, top, kind, options, period):
    run = lw.simulate(close(linkage, kind(about=top, **options), period=period), pose(np.pi - 0.3), 6)
    np.testing.assert_allclose(run.final, list(top.state.values()), atol=1e-4)


def test_the_loop_has_the_margins_of_a_regulator(linkage, top):
    loop = loop_gain(linkage, LQR(about=top), about=top)
    np.testing.assert_allclose(loop.closed().poles, np.sort_complex(lqr(linearise(linkage, top)).poles), rtol=1e-6)
    found = margins(loop)
    assert found.stable and found.lower_gain <= 0.5 and found.phase >= np.pi / 3


@pytest.mark.parametrize("base", ["fixed", "free"])
def test_a_wheeled_pendulum_has_the_textbook_model_and_balances(base):
    links = [Link.disc(RADIUS, WHEEL, name="wheel"), Link.rod(HEIGHT, BODY, parent="wheel", at=0, motor=True)]
    hub = [Link.slider(0, parent="base", at=(0, RADIUS))] if base == "fixed" else []
    plant = lw.chain([*hub, *links], base=base, constraints=[Wheel("tyre", "wheel")], gravity=G)
    tilt = f"theta{len(hub) + 2}"
    upright = trim(plant, {tilt: np.pi})
    model = linearise(plant, upright)
    assert model.states[:2] == (plant.states[0], tilt)
    # The body leans toward -x, and the motor's reaction rolls the wheel toward +x.
    arm = BODY * HEIGHT / 2
    inverse = np.linalg.inv([[1.5 * WHEEL + BODY, -arm], [-arm, BODY * HEIGHT**2 / 3]])
    a = np.block([[np.zeros((2, 2)), np.eye(2)], [inverse @ np.diag([0, arm * G]), np.zeros((2, 2))]])
    np.testing.assert_allclose(model.A, a, rtol=1e-8)
    np.testing.assert_allclose(model.B[:, 0], [0, 0, *inverse @ [1 / RADIUS, 1]], rtol=1e-8)
    run = lw.simulate(close(plant, LQR(about=upright), period=0.01), {tilt: np.pi + 0.2}, 20)
    np.testing.assert_allclose(run.final, list(upright.state.values()), atol=1e-4)


@pytest.fixture(scope="module")
def four_bar():
    """A crank and rocker, whose crank goes all the way round."""
    links = [Link.rod(0.4, 1, motor=True), Link.rod(1.2, 1), Link.rod(0.9, 1, parent="base", at=(1.1, 0))]
    plant = lw.chain(links, constraints=[Pin("pin", "link3", "link2")], gravity=G)
    return plant, trim(plant, {"theta1": 3.0}, guess=lw.assemble(plant, {"theta1": 3.0}, guess={"theta2": 1}))


def test_a_plan_keeps_to_the_constraints(four_bar):
    plant, goal = four_bar
    start = lw.assemble(plant, {"theta1": 1.0}, guess=goal.state)
    way = plan(plant, goal, 1.0, steps=20, x0=start)
    x = start
    for [torque] in way.u:
        x = lw.simulate(plant, x, 0.05, inputs={"link1.torque": torque}).final
    np.testing.assert_allclose(x, list(goal.state.values()), atol=0.01)


def test_nonlinear_controllers_bring_a_four_bar_to_its_goal(four_bar):
    plant, goal = four_bar
    plant = replace(plant, start=tuple(lw.assemble(plant, {"theta1": 2.0}, guess=goal.state)))
    for controller in (
        Planned(about=goal, duration=0.5, state_cost=100),
        NonlinearMPC(about=goal, horizon=5, state_cost={"theta1": 1000, "omega3": 10}),
        FeedbackLinearisation(about=goal, track="theta1", bandwidth=6),
    ):
        run = lw.simulate(close(plant, controller, period=0.025), until=3)
        np.testing.assert_allclose(run.final, list(goal.state.values()), atol=1e-3)


def test_a_cart_on_a_driven_wheel_swings_up_as_a_plain_cart_does():
    wheel = Link.disc(0.5, 0.4, parent="link1", motor=True)
    links = [Link.slider(0.4, at=(0, 0.5), parent="base"), Link.rod(1, 0.1), wheel]
    wheeled = lw.chain(links, constraints=[Wheel("tyre", "link3")])
    plain = lw.chain([Link.slider(1, motor=True), Link.rod(1, 0.1)])
    finals = []
    for plant, lever in (
        (plain, 1),
        (wheeled, 0.5),
    ):  # The wheel's angle and torque go by its radius.
        gains = dict.fromkeys(("stiffness", "damping", "inertia"), 0.1 * lever**2)
        swing = SwingUp(about={"theta2": np.pi}, catch=3, input_cost=lever**-2, **gains)
        run = lw.simulate(close(plant, swing, period=0.01), {"theta2": 2.0}, 12)
        finals.append([run.at([5, 12])[name] for name in ("x1", "theta2", "swingup.caught")])
    np.testing.assert_allclose(*finals, atol=1e-4)
    assert finals[1][2][1] == 1


def test_a_plan_takes_redundant_constraints():
    plant = parallelogram(3)
    way = plan(plant, pose(0.1, 3), 0.3, steps=3, x0=pose(0, 3))
    x = way.x[0]
    for [torque] in way.u:
        x = lw.simulate(plant, x, 0.1, inputs={"link1.torque": torque}).final
    np.testing.assert_allclose(x, [0.1, np.pi / 2, 0.1, 0.1, 0, 0, 0, 0], atol=1e-3)
