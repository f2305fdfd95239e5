import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import LEVEL, PENDULUM, double_pendulum, exact_swing, oscillator, rates

import linkwork as lw
from linkwork.solve.methods.tableaux import TABLEAUX


@pytest.mark.parametrize("name", TABLEAUX)
def test_each_stage_is_taken_at_the_sum_of_its_weights(name):
    tableau = TABLEAUX[name]
    np.testing.assert_allclose([sum(row.values()) for row in tableau.a], tableau.c, atol=1e-14)
    np.testing.assert_allclose(
        [sum(row.values()) for row in (*tableau.errors, *tableau.interpolant[1:])], 0, atol=1e-11
    )


@pytest.mark.parametrize(
    ("method", "order", "steps"), [("euler", 1, 4000), ("rk4", 4, 200), ("rk45", 5, 200), ("dop853", 8, 20)]
)
def test_order_of_convergence(method, order, steps):
    def error(n):
        run = lw.simulate(PENDULUM, [1, 0], until=2, method=method, dt=2 / n)
        return np.abs(run.x - exact_swing(1, run.t)).max()

    assert math.log2(error(steps) / error(2 * steps)) == pytest.approx(order, abs=0.25)


@pytest.mark.parametrize(
    ("method", "order", "h"), [("euler", 2, 0.01), ("rk4", 4, 0.01), ("rk45", 5, 0.01), ("dop853", 8, 0.07)]
)
def test_order_of_dense_output_inside_one_step(method, order, h):
    def error(h):
        times = np.linspace(0, h, 9)
        run = lw.simulate(PENDULUM, exact_swing(2, 0.3), method=method, dt=h, times=times)
        return np.abs(run.x - exact_swing(2, 0.3 + times)).max()

    assert math.log2(error(h) / error(h / 2)) > order - 0.3


@pytest.mark.parametrize("method", ["rk45", "dop853"])
def test_adaptive_steps_are_scipys(method):
    system, options = double_pendulum(), {"rtol": 1e-6, "atol": 1e-8}
    start = [1, -0.5, 2, -1]
    theirs = solve_ivp(lambda t, y: rates(system, y)[0], (0, 2), start, method.upper(), dense_output=True, **options)
    run = lw.simulate(system, start, until=2, method=method, **options)
    assert run.rejected > 0
    np.testing.assert_allclose(run.t, theirs.t, atol=1e-6)
    times = np.linspace(0, 2, 77)
    np.testing.assert_allclose(run.at(times).x, theirs.sol(times).T, atol=1e-9)


def test_the_defaults_keep_a_pendulum_near_the_top_from_spinning():
    run = lw.simulate(PENDULUM, [math.radians(178), 0], until=30)
    assert run.final[0] == pytest.approx(-2.320105185649, abs=1e-4)
    assert run.at([6.940932656830]).x[0] == pytest.approx([math.radians(178), 0], abs=1e-6)


@pytest.mark.parametrize(
    "options", [{"method": "rk4", "dt": 1e-3}, {"method": "rk45"}, {"method": "dop853"}, {"method": "taylor"}]
)
def test_backward_in_time(options):
    times = np.linspace(3, -1, 23)
    run = lw.simulate(PENDULUM, exact_swing(2, 3), t0=3, times=times, **options)
    assert np.array_equal(run.t, times)
    np.testing.assert_allclose(run.x, exact_swing(2, times), atol=1e-7)


def test_output_times_never_change_the_steps():
    plain = lw.simulate(double_pendulum(), LEVEL, until=15)
    assert np.array_equal(lw.simulate(double_pendulum(), LEVEL, until=15, every=0.013).final, plain.final)
    assert np.array_equal(plain.at(plain.t).x, plain.x)


@pytest.mark.parametrize(
    ("until", "expected"), [(0.3, [0, 0.1, 0.2, 0.3]), (0.25, [0, 0.1, 0.2, 0.25]), (1, np.arange(11) / 10)]
)
def test_grids_end_at_the_end_whatever_the_rounding(until, expected):
    assert np.array_equal(lw.simulate(oscillator(), [1, 0], until, every=0.1).t, expected)
    np.testing.assert_allclose(lw.simulate(oscillator(), [1, 0], until, dt=0.1).t, expected, atol=1e-15)


def test_a_time_past_the_end_by_rounding_is_the_end():
    run = lw.simulate(oscillator(), [1, 0], until=0.3, times=np.arange(4) * 0.1)
    np.testing.assert_allclose(run["x1"], np.cos(run.t), atol=1e-9)


def test_a_run_that_diverges_says_when_and_where_and_keeps_its_start():
    with pytest.warns(lw.LinkworkWarning, match=r"diverged: x1 grows without bound near t = \d+"):
        run = lw.simulate(oscillator(1e4), [1, 0], until=100, method="rk4", dt=0.1)
    assert run.outcome == lw.Outcome.DIVERGED
    assert 0 < run.t_end == run.t[-1] < 100
    assert np.isfinite(run.x).all()


def test_the_step_limit_ends_a_run_with_what_it_had():
    with pytest.warns(lw.LinkworkWarning, match="limit of 50 steps"):
        run = lw.simulate(oscillator(), [1, 0], until=1000, max_steps=50, every=1)
    assert (run.outcome, run.steps + run.rejected) == (lw.Outcome.STEP_LIMIT, 50)
    np.testing.assert_allclose(run["x1"], np.cos(run.t), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"x0": [1, 2, 3]}, "x0 has 3 values but the model has 4 states: theta1, theta2, omega1, omega2"),
        ({"x0": [0, np.nan, 0, 0]}, "theta2 starts at nan"),
        ({"x0": {"teta1": 1}}, 'Did you mean "theta1"'),
        ({"x0": [1j, 0, 0, 0]}, "x0 must be real numbers"),
        ({"until": 0}, "Give another end time"),
        ({"until": np.inf}, "until must be finite"),
        ({"until": None}, "say how long"),
        ({"dt": 0}, "dt must be above zero"),
        ({"dt": 5}, "longer than the whole run"),
        ({"dt": 1e-300}, "too short"),
        ({"dt": 1e-11}, r"100,000,000,000 rows of 4 states would take [\d,.]+ GB"),
        ({"every": 1e-13}, "GB is free"),
        ({"dt": 0.1, "rtol": 1e-3}, "rtol would do nothing"),
        ({"method": "rk4"}, "give their length as dt"),
        ({"method": "dop835"}, 'Did you mean "dop853"'),
        ({"rtol": -1}, "rtol must be"),
        ({"atol": [1, 2]}, "atol must be one number or 4"),
        ({"times": [0, 2]}, "outside the run"),
        ({"times": [0.5, 0.2]}, "Sort them"),
        ({"params": {"link2.mas": 1}}, 'Did you mean "link2.mass"'),
        ({"params": {"link2.mass": -1}}, "link2.mass must be zero or more"),
        ({"params": {"link2.mass": 0}}, "singular"),
        ({"inputs": {"force": 1}}, "There are none"),
    ],
)
def test_bad_requests_are_refused_by_name(options, words):
    with pytest.raises(lw.InputError, match=words):
        lw.simulate(double_pendulum(), **{"x0": LEVEL, "until": 1} | options)


@pytest.mark.parametrize("dt", [1e-3, 0.012, 0.1])
def test_carried_sines_change_a_step_by_rounding_only(dt):
    """The angles turn by less than the limit for carrying them, by about that, and by more."""

    def rate(t, y):
        return np.array([y[1], np.cos(5 * t) - 9 * np.sin(y[0]) * np.cos(y[0] / 2)])

    y = np.array([100.0, 5.0])
    run = lw.simulate(lw.ode(rate, 2), y, 40 * dt, dt=dt)
    for n in range(40):
        y = lw.rk4(rate, n * dt, dt, y)
    np.testing.assert_allclose(run.final, y, rtol=0, atol=2e-12)


def test_a_step_that_keeps_shrinking_is_seldom_rejected():
    system, options = lw.ode({"y": "y^2"}), {"rtol": 1e-6, "atol": 1e-6}
    run = lw.simulate(system, [1], 0.9999, **options)
    scipys = lw.solve_ivp(lambda t, y: y**2, (0, 0.9999), [1], "DOP853", **options)
    assert run.final[0] == pytest.approx(1e4, rel=0.01)
    assert 12 * (run.steps + run.rejected) < 0.75 * scipys.nfev


def test_a_sine_that_had_no_value_at_the_start_of_a_step_is_not_carried():
    system = lw.ode({"v": "1", "y": "1 if v == 0 else cos(sin(v) / v)"})
    y = np.zeros(2)
    for _ in range(10):
        y = lw.rk4(lambda t, x: [1, np.cos(np.sinc(x[0] / np.pi)) if x[0] else 1], 0, 0.01, y)
    assert lw.simulate(system, until=0.1, dt=0.01).final == pytest.approx(y, abs=1e-15)
