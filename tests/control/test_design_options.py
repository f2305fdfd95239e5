"""Unweighted states, tuned weights, a swing-up's own numbers, limits by input, and the warm start."""

import json
import math

import control as ct
import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.control import LQR, MPC, SwingUp, close, linearise, lqr, trim
from linkwork.control.controllers.mpc import Program

CART = lw.ode({"x": "v", "v": "u"}, inputs=["u"])


def test_a_wheels_angle_may_go_unweighted():
    wheel = lw.ode({"tilt": "rate", "rate": "10*tilt - u", "angle": "speed", "speed": "20*u"}, inputs=["u"])
    model, rest = linearise(wheel), [0, 1, 3]
    theirs = ct.lqr(model.A[np.ix_(rest, rest)], model.B[rest], np.diag([5, 0, 0.1]), 1)[0]
    assert lqr(model, state_cost={"tilt": 5, "speed": 0.1}).gain == pytest.approx(np.insert(theirs, 2, 0, axis=1))
    run = lw.simulate(close(wheel, LQR(state_cost={"tilt": 5, "speed": 0.1}), period=0.01), {"tilt": 0.1}, until=20)
    assert (run["speed"][-1], abs(run["angle"][-1]) > 0.1) == (pytest.approx(0, abs=1e-6), True)


def test_tuned_weights_are_those_of_the_cost():
    bounds = {"lqr.state_cost.*": (0.01, 100)}
    options = {"running": "9*x^2 + 0.25*v^2 + u^2", "x0": [[1, 0], [0, 1]], "until": 15, "generations": 40}
    found = lw.tune(close(CART, LQR()), bounds, **options)
    assert found.values == pytest.approx({"lqr.state_cost.x": 9, "lqr.state_cost.v": 0.25}, rel=1e-2)
    assert found.gains == pytest.approx({"lqr.gain.x": 3, "lqr.gain.v": 2.5}, rel=1e-3)
    with pytest.raises(lw.InputError, match="Tune one or the other"):
        lw.tune(close(CART, LQR()), bounds | {"lqr.gain.x": (0, 9)}, **options)


def test_a_scenarios_weight_is_tuned_and_written_back(tmp_path):
    (tmp_path / "s.toml").write_text(
        """
        equations = { x = "v", v = "u" }
        inputs = { u = 0 }
        trim = { fixed = { x = 0 } }
        start = { x = 1 }
        run = { until = 20 }
        controller = [{ name = "lqr" }]
        tune = { bounds = { "lqr.input_cost" = [0.01, 100] }, running = "x^2 + v^2 + 4*u^2", generations = 20 }
        """
    )
    done = command("tune", "s.toml", "--out", ".", "--json", cwd=tmp_path)
    assert (done.stderr, json.loads(done.stdout)["values"]) == ("", pytest.approx({"lqr.input_cost": 4}, rel=1e-2))
    assert lw.load(tmp_path / "tuned.toml").params["lqr.gain.x"] == pytest.approx(0.5, rel=1e-2)
    assert "which is set by hand" in command("tune", "s.toml", "--set", "lqr.gain.x=3", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("links", "limit"),
    [
        ([lw.Link.point(1, 1, motor=True)], 3),
        ([lw.Link.slider(1, motor=True), lw.Link.rod(1, 0.3)], 10),
        ([lw.Link.slider(0.3, motor=True), lw.Link.rod(0.25, 0.05)], 3),
    ],
)
def test_a_swing_up_finds_its_own_numbers(links, limit):
    plant, angle = lw.chain(links), f"theta{len(links)}"
    loop = close(plant, SwingUp(about=trim(plant, {angle: math.pi}), limits=limit), period=0.005)
    assert (np.cos(lw.ensemble(loop, {angle: np.arange(-10, 11) * 0.03}, until=40, dt=0.005)[angle]) < -0.99).all()


def test_a_swing_up_that_cannot_be_done_says_so():
    plant = lw.chain([lw.Link.slider(1, motor=True), lw.Link.rod(1, 0.3)])
    with pytest.warns(lw.LinkworkWarning, match="caught in only 0 of"):
        close(plant, SwingUp(about={"theta2": math.pi}, limits=0.01), period=0.01)


@pytest.mark.parametrize("kind", [LQR, MPC])
def test_limits_may_differ_by_input(kind):
    plant = lw.ode({"x": "a", "y": "b", "z": "c"}, inputs=["a", "b", "c"])
    controller = kind(name="k", drives=["a", "b", "c"], limits={"a": 1, "b": (-2, 5)})
    run = lw.simulate(close(plant, controller, period=0.1), [9, 9, 9], until=1)
    assert run[["a", "b", "k.b.lower"]][0] == pytest.approx([-1, -2, -2])
    assert run["c"][0] < -8


def test_a_warm_start_spares_most_solves_and_changes_no_command(monkeypatch):
    def run():
        loop = close(CART, MPC(horizon=60, limits=1, bounds={"v": 0.5}), period=0.05)
        cold.clear()
        return lw.simulate(loop, [3, 0], until=8, every=0.05)["u"], len(cold)

    cold, solve = [], Program._cold
    monkeypatch.setattr(Program, "_cold", lambda *arguments: cold.append(1) or solve(*arguments))
    commands, few = run()
    monkeypatch.setattr(Program, "_warm", lambda *_: None)
    exact, many = run()
    assert (commands, few < many / 10) == (pytest.approx(exact, abs=1e-8), True)
