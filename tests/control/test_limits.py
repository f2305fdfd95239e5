"""Every limit between a controller and its plant shows in the command, the effort and the time saturated."""

import numpy as np
import pytest

import linkwork as lw
from linkwork.control import MPC, PID, Actuator, close, performance
from linkwork.control.export import as_c
from linkwork.scenario.loading import open_scenario

# A level disc of 10 kg m^2, so that a torque of 2 N m turns it by t^2 / 10.
DISC = """<robot name="disc"><link name="floor"/>
<link name="disc"><inertial><mass value="1"/><inertia izz="10"/></inertial></link>
<joint name="hub" type="continuous"><parent link="floor"/><child link="disc"/><axis xyz="0 0 1"/>
<limit effort="2"/></joint></robot>"""
EAGER = PID(measure="hub", target=1.1, kp=100)


@pytest.fixture
def urdf(tmp_path):
    (path := tmp_path / "disc.urdf").write_text(DISC)
    return path


@pytest.mark.parametrize("period", [0.01, None])
def test_a_joints_effort_limit_cuts_the_command(urdf, period):
    run = lw.simulate(close(lw.load(urdf), EAGER, period=period), until=2)
    scores = performance(run, "hub - 1.1")
    assert (scores.effort, scores.saturated, run["hub"][-1]) == pytest.approx((2, 2, 0.4))


@pytest.mark.parametrize(("own", "params", "most"), [(1, {}, 1), (5, {}, 2), (5, {"hub.most_effort": 3}, 3)])
def test_the_narrower_of_the_joints_and_the_actuators_limits_holds(urdf, own, params, most):
    loop = close(lw.load(urdf), EAGER, period=0.01, actuators={"hub.effort": Actuator(limits=own)})
    assert lw.simulate(loop, until=1, params=params)["hub.effort"] == pytest.approx(most)


def test_an_integral_does_not_wind_up_against_a_joints_limit(urdf):
    loop = close(lw.load(urdf), PID(measure="hub", target=1.1, kp=100, ki=50), period=0.01)
    assert not lw.simulate(loop, until=2)["pid.i"].any()


def test_exported_code_has_the_joints_limit(urdf):
    source = as_c(lw.load(urdf), EAGER, name="pid", period=0.01)
    assert f".{source.fields['settings']['hub.most_effort']} = 2.0," in source.code


def test_a_steady_effort_past_the_limit_says_so(urdf):
    with pytest.warns(lw.LinkworkWarning, match="hub.effort = -110 acts as -2"):
        open_scenario(urdf, {"hub.effort": -110})


def test_a_mouses_duty_saturates_at_one():
    flat_out = [PID(name=side, drives=f"{side}.duty", measure="speed", target=50, kp=1) for side in ("left", "right")]
    scores = performance(lw.simulate(close(lw.studies.micromouse(), flat_out, period=1e-3), until=0.05), "speed")
    assert (scores.effort, scores.saturated) == pytest.approx((np.sqrt(2), 0.05))


def test_an_outer_loops_limit_counts_as_saturation():
    """The cart is asked for 1 m/s, which it follows a tenth of a second late, until it is within 1 m of 5 m."""
    cart = lw.ode({"x": "v", "v": "u"}, inputs=["u"])
    inner = PID(measure="v", kp=10, target=PID(measure="x", target=5, kp=1, limits=1))
    run = lw.simulate(close(cart, inner, period=1e-3), until=8)
    assert performance(run, "x - 5").saturated == pytest.approx(4.1, abs=0.005)


def test_an_mpc_that_plans_along_its_limit_is_saturated():
    """At 1 m/s it needs 5 s to come from 5 m, and it leaves the limit only near the end."""
    plant = lw.ode({"x": "u"}, inputs=["u"])
    loop = close(plant, MPC(state_cost=100, horizon=5), period=0.1, actuators={"u": Actuator(limits=1)})
    assert performance(lw.simulate(loop, [5], until=8), "x").saturated == pytest.approx(4.9, abs=0.11)
