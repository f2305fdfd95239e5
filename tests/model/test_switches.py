"""Comparisons, corners and staircases in a System's equations, against motions that are known piece by piece."""

import math

import numpy as np
import pytest
from scipy.integrate import quad

import linkwork as lw

METHODS = [
    {},
    {"method": "rk45", "rtol": 1e-3},
    {"method": "stiff"},
    {"method": "taylor"},
    {"method": "rk4", "dt": 0.5},
]
WALL = lw.ode({"x": "v", "v": "-1e6 if 37.3 < x < 37.301 else 0"})
SLIDING = lw.ode({"x": "push - sign(x)"}, params={"push": 0.3})
# It is in the wall for 2e-6 s, and leaves at the speed with which it came.
AFTER_THE_WALL = [37.3 - (100 - 37.3 - 2e-6), -1]


@pytest.mark.parametrize("options", METHODS)
def test_a_thin_wall_is_not_stepped_over(options):
    run = lw.simulate(WALL, [0, 1], until=100, **options)
    assert run.final == pytest.approx(AFTER_THE_WALL, abs=1e-5)
    assert not run.events


@pytest.mark.parametrize(
    "wall",
    [
        lambda t, x: [x[1], np.where((x[0] > 37.3) & (x[0] < 37.301), -1e6, 0)],
        {"x": "v", "v": "-1e6 * (abs(x - 37.3005) < 0.0005)"},
        {"x": "v", "v": "-5e5 * (sign(x - 37.3) - sign(x - 37.301))"},
        {"x": "v", "v": "-1e6 * (floor(x - 37.3) - floor(x - 37.301)) * (x > 37)"},
        {"x": "v", "v": "-1e6 * ((x + 62.7) % 100 < 0.001)"},
    ],
)
def test_a_thin_wall_however_it_is_written(wall):
    assert lw.simulate(lw.ode(wall, ["x", "v"]), [0, 1], until=100).final == pytest.approx(AFTER_THE_WALL, abs=1e-5)


def test_backward_and_in_a_stepper():
    assert lw.simulate(WALL, AFTER_THE_WALL, 0, t0=100).final == pytest.approx([0, 1], abs=1e-5)
    stepper = lw.Stepper(WALL, 25, [0, 1], members=3)
    for _ in range(4):
        stepper.step()
    np.testing.assert_allclose(stepper.x, [AFTER_THE_WALL] * 3, atol=1e-5)


def test_members_meet_the_wall_or_break_through_it_with_the_bits_of_single_runs():
    speeds = np.linspace(1, 80, 37)
    runs = lw.ensemble(WALL, {"v": speeds}, until=100)
    np.testing.assert_allclose(runs["v"], np.where(speeds**2 < 2000, -speeds, abs(speeds**2 - 2000) ** 0.5), rtol=1e-6)
    for member in (0, 20, 36):
        assert np.array_equal(runs.member(member).final, runs.final[member])


@pytest.mark.parametrize("options", METHODS)
def test_brief_pulses_on_a_curve_in_time(options):
    run = lw.simulate(lw.ode({"y": "sin(t) > 0.999"}), until=100, **options)
    assert run.final[0] == pytest.approx(16 * 2 * math.acos(0.999), rel=1e-10)


def test_pulses_from_an_input_and_from_corners():
    width = 2 * math.acos(0.999)
    wave = lw.signals.sine(frequency=1 / (2 * math.pi))
    relay = lw.simulate(lw.ode({"y": "u > 0.999"}, inputs=["u"]), until=100, inputs={"u": wave})
    given = lw.simulate(lw.ode({"y": "u"}, inputs=["u"]), until=100, inputs={"u": lambda t: np.sin(t) > 0.999})
    assert [relay.final[0], given.final[0]] == pytest.approx([16 * width] * 2, rel=1e-10)
    area = quad(lambda t: math.cos(t) - 0.999, -width / 2, width / 2)[0]
    for text in ("max(sin(a) - 0.999, 0)", "-min(0, 0.999 - sin(a))", "clip(sin(a), 0.999, 2) - 0.999"):
        assert lw.simulate(lw.ode({"y": text, "a": "1"}), until=100).final[0] == pytest.approx(16 * area, rel=1e-6)


def test_a_moment_that_follows_a_curve():
    system = lw.ode({"y": "t < k"}, params={"k": 1})
    run = lw.simulate(system, until=100, params={"k": lambda t: t + np.sin(t) - 0.999})
    assert run.final[0] == pytest.approx(16 * 2 * math.acos(0.999), rel=1e-9)


@pytest.mark.parametrize(
    "function",
    [np.floor, np.ceil, np.trunc, np.rint, lambda a: a // 0.7, lambda a: a % -0.7, lambda a: np.fmod(a, 0.7)],
)
@pytest.mark.parametrize("speed", [1, -1])
def test_staircases_are_exact_with_any_step(function, speed):
    system = lw.ode(lambda t, x: [speed, function(x[0])], ["a", "y"])
    edges = np.unique(np.concatenate([np.arange(-6, 7) * 0.5, np.arange(-4, 5) * 0.7]))
    edges = np.concatenate([[-2.2], edges[(edges > -2.2) & (edges < 3.1)], [3.1]])
    exact = np.diff(edges) @ function((edges[1:] + edges[:-1]) / 2)
    run = lw.simulate(system, [edges[0 if speed > 0 else -1], 0], until=5.3, dt=2.0)
    assert run.final[1] == pytest.approx(exact, abs=1e-12)


def test_rk4_keeps_its_order_through_jumps():
    system = lw.ode({"x": "v", "v": "-x - sign(x)"})
    # Each quarter period is an arc about x = -1 or 1, with an amplitude of 2.
    period = 4 * math.acos(1 / 2)
    errors = [abs(lw.simulate(system, [1, 0], 3 * period, dt=dt).final[1]) for dt in (0.02, 0.005)]
    assert math.log(errors[0] / errors[1], 4) == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize("options", [{}, {"method": "stiff"}, {"dt": 1e-3}])
def test_a_branch_that_has_no_value_past_its_edge(options):
    tank = lw.simulate(lw.ode({"h": "-sqrt(max(h, 0))"}), [1], times=[1, 3], **options)
    assert tank["h"] == pytest.approx([0.25, 0], abs=1e-6)
    hertz = lw.ode({"z": "v", "v": "1000 * (-z)^1.5 if z < 0 else 0"})
    assert lw.simulate(hertz, [1, -1], until=3, **options).final[1] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("options", [{}, {"rtol": 1e-6, "atol": 1e-6}, {"method": "rk45", "max_steps": 10**6}])
def test_two_tanks_level_out_through_an_orifice(options):
    tanks = lw.ode({"a": "-sign(a - b) * sqrt(abs(a - b))", "b": "sign(a - b) * sqrt(abs(a - b))"})
    assert lw.simulate(tanks, [1, 0], times=[0.5, 3], **options)["a"] == pytest.approx([0.625, 0.5], abs=1e-4)


def test_a_thin_wall_is_met_in_the_step_that_leaves_a_square_root():
    system = lw.ode({"x": "v", "v": "-1e6 * (37.3 < x < 37.301)", "y": "1e-30 * sqrt(max(37 - x, 0))"})
    assert lw.simulate(system, [0, 1, 0], until=100).final[:2] == pytest.approx(AFTER_THE_WALL, abs=1e-5)


@pytest.mark.parametrize(("options", "error"), [({"dt": 1e-3}, 3e-3), ({"rtol": 1e-4, "atol": 1e-4}, 1e-2)])
def test_a_switch_that_chatters_slides_and_then_leaves(options, error):
    run = lw.simulate(lw.ode({"x": "t / 4 - sign(x)"}), [0.875], times=[1, 2, 3.9, 6], **options)
    assert run["x"] == pytest.approx([0, 0, 0, 0.5], abs=error)
    assert run.steps < 20_000


@pytest.mark.parametrize("method", ["rk45", "dop853", "stiff", "taylor"])
def test_chatter_never_leaves_the_surface(method):
    pushes = np.linspace(-0.9, 0.9, 37)
    with pytest.warns(lw.LinkworkWarning, match="broke down"):
        runs = lw.ensemble(SLIDING, [1], 30, params={"push": pushes}, max_steps=20_000, method=method)
    assert abs(runs.final).max() < 1e-9
    assert (runs.t_end > 0.999 / (1 - pushes)).all()


def test_chatter_that_the_tolerance_cannot_allow_ends_with_advice():
    with pytest.warns(lw.LinkworkWarning, match="switch back and forth"):
        run = lw.simulate(SLIDING, [1], times=[10], max_steps=100_000)
    assert (run.outcome, run.t_end) == (lw.Outcome.STEP_LIMIT, pytest.approx(1 / 0.7, abs=1e-3))


@pytest.mark.parametrize("at", [-1.5, -1, -0.5, 0, 0.5, 1, 1.5])
def test_a_state_that_rests_on_an_edge_has_the_plain_value(at):
    def rates(t, x):
        a = x[0]
        return [0, a < 1, a <= 1, np.sign(a), np.floor(a), np.ceil(a), np.trunc(a), np.rint(a), a % 0.5, np.fmod(a, 1)]

    run = lw.simulate(lw.ode(rates, 10), {"x1": at}, until=1)
    assert run.final[1:] == pytest.approx(np.array(rates(0, [at])[1:], dtype=float))


def test_stairs_too_fine_to_matter_are_not_counted_one_by_one():
    run = lw.simulate(lw.ode({"x": "-floor(x * 1e12) / 1e12"}), [1], until=1)
    assert run.final[0] == pytest.approx(math.exp(-1), abs=1e-8)
    assert run.steps < 1000


def test_a_narrow_stiff_branch_spoils_a_fixed_step_only_if_its_force_is_large():
    rubbing = lw.ode({"x": "v", "v": "-x - 0.1 * v / max(abs(v), 1e-9)"})
    # Dry friction takes 0.2 from the amplitude in each half period.
    assert lw.simulate(rubbing, [1, 0], 2 * math.pi, dt=1e-3).final[0] == pytest.approx(0.6, abs=1e-4)
    with pytest.warns(lw.LinkworkWarning, match="unstable"):
        run = lw.simulate(lw.ode({"z": "v", "v": "1e8 * max(-z, 0)"}), [1, -1.1], until=2, dt=0.01)
    assert run.outcome == lw.Outcome.UNSTABLE


def test_a_switch_breaks_dry_friction_loose():
    block = lw.ode({"x": "v", "v": "3 * (sin(t) > 0.999)"}, friction={"v": 1})
    # It gains speed at 2 for the pulse's width, and loses it at 1.
    assert lw.simulate(block, until=5).final == pytest.approx([3 * (2 * math.acos(0.999)) ** 2, 0], abs=1e-10)


def test_a_ball_with_a_corner_on_its_floor_still_never_enters_it():
    ball = lw.ode({"z": "v", "v": "-9.81", "y": "abs(z)"}, events=lw.Event("z", direction=-1, reset={"v": "-v"}))
    run = lw.simulate(ball, [1, 0, 0], until=20 * math.sqrt(2 / 9.81))
    assert (run["z"].min() >= 0, run.final[2]) == (True, pytest.approx(run.t_end * 2 / 3))


def test_too_many_switches_are_announced():
    system = lw.ode(lambda t, x: -abs(x), 101)
    with pytest.warns(lw.LinkworkWarning, match="switch in 101 places.*max_step"):
        assert lw.simulate(system, np.ones(101), until=1).final == pytest.approx(math.exp(-1))
