"""The trust horizon against the true error: from closed forms, or from heyoka in extended precision."""

import math
import re

import numpy as np
import problems
import pytest
from support import LEVEL, PENDULUM, double_pendulum, exact_swing

import linkwork as lw


def extended(derivative, start):
    def solution(times):
        heyoka = pytest.importorskip("heyoka")
        names = heyoka.make_vars(*(f"x{index}" for index in range(len(start))))
        equations = list(zip(names, derivative(heyoka, names), strict=True))
        solver = heyoka.taylor_adaptive(equations, np.longdouble(start), fp_type=np.longdouble, compact_mode=True)
        return solver.propagate_grid(np.longdouble(times))[-1].astype(float)

    return solution


def pendulum_equations(hy, state):
    m1, m2, l1, l2, g = map(np.longdouble, (0.5, 0.7, 0.6, 0.5, 9.8))
    a, b, u, v = state
    s, c = hy.sin(a - b), hy.cos(a - b)
    first, second = -m2 * l2 * v * v * s - (m1 + m2) * g * hy.sin(a), l1 * u * u * s - g * hy.sin(b)
    return [
        u,
        v,
        (first - m2 * c * second) / (m1 + m2 * s * s) / l1,
        ((m1 + m2) * second - c * first) / (m1 + m2 * s * s) / l2,
    ]


def rossler(t, state):
    x, y, z = state
    return [-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)]


def bouncing(times):
    fall = math.sqrt(2 / 9.81)
    impacts = fall * (1 + 8 * (1 - 0.8 ** np.arange(60)))
    done = np.searchsorted(impacts, times)
    since, speed = times - np.where(done, impacts[done - 1], -fall), 9.81 * fall * 0.8**done
    return np.column_stack([speed * since - 9.81 / 2 * since**2, speed - 9.81 * since])


def chaotic(derivative, start):
    return lw.ode(derivative, len(start)), start, extended(lambda _, x: derivative(0, x), start)


CHAOS = double_pendulum(), LEVEL, extended(pendulum_equations, LEVEL)
LORENZ = chaotic(problems.lorenz, [1, 1, 20])
CIRCLE = lw.ode({"x": "v", "v": "-x"}), [1, 0], lambda t: np.column_stack([np.cos(t), -np.sin(t)])
NEAR_TOP = PENDULUM, [3.1, 0], lambda t: exact_swing(3.1, t)
SADDLE = lw.ode({"y": "5 * (y - sin(t)) + cos(t)"}), [0], lambda t: np.sin(t)[:, None]
STIFF = lw.ode({"y": "-1e5 * (y - sin(t)) + cos(t)"}), [0], lambda t: np.sin(t)[:, None]
CASES = {
    "double pendulum, RK4": (CHAOS, 20, {"dt": 1e-3}, 1e-3, False),
    "double pendulum, defaults": (CHAOS, 30, {}, 1e-2, False),
    "double pendulum, near rounding": (CHAOS, 40, {"rtol": 1e-14, "atol": 1e-15}, 1e-3, False),
    "Lorenz, loose": (LORENZ, 30, {"method": "rk45", "rtol": 1e-3}, 0.1, False),
    "Lorenz, tight": (LORENZ, 45, {"rtol": 1e-13, "atol": 1e-13}, 1e-3, False),
    "Rossler": (chaotic(rossler, [1, 1, 0]), 300, {"rtol": 1e-6}, 1e-2, False),
    "Arenstorf": (chaotic(problems.arenstorf, problems.ARENSTORF.start), 40, {"rtol": 1e-8}, 1e-3, False),
    "oscillator, Euler": (CIRCLE, 50, {"method": "euler", "dt": 1e-3}, 1e-2, False),
    "oscillator, defaults": (CIRCLE, 50, {}, 1e-6, True),
    "pendulum near the top": (NEAR_TOP, 60, {"method": "rk45", "rtol": 1e-6}, 1e-2, False),
    "unstable solution": (SADDLE, 8, {}, 1e-3, False),
    "stiff": (STIFF, 10, {"method": "stiff", "rtol": 1e-4, "atol": 1e-6}, 1e-3, True),
    "bouncing ball": ((lw.load("bouncing-ball"), [1, 0], bouncing), 4, {}, 1e-6, True),
}


@pytest.mark.parametrize("name", CASES)
def test_the_horizon_is_safe_and_not_too_cautious(name):
    (system, start, exact), until, options, accuracy, whole = CASES[name]
    run = lw.simulate(system, start, until, **options)
    verdict, times = lw.trust(run, accuracy), np.linspace(0, until, 20_001)
    error = abs(run.at(times).x - exact(times)).max(axis=1)
    assert verdict.whole == whole == (error.max() <= accuracy)
    assert error[times <= verdict.horizon].max() <= 3 * accuracy
    assert verdict.horizon >= 0.7 * (until if whole else times[(error > accuracy).argmax()])


def test_the_estimate_follows_the_true_error():
    system, start, exact = CIRCLE
    run = lw.simulate(system, start, 20, dt=0.05)
    verdict = lw.trust(run, [1, 1e-9])
    np.testing.assert_allclose(verdict.error, abs(run.at(verdict.t).x - exact(verdict.t)), atol=1e-11)
    assert verdict.horizon < 0.05


def test_energy_is_kept_long_after_the_path_is_lost(tmp_path):
    run = lw.simulate(double_pendulum(), LEVEL, until=20, dt=1e-3)
    verdict = lw.trust(run, 0.1)
    assert np.ptp(run["energy"]) < 2e-7
    assert 10 < verdict.horizon < 14
    _, *panels = lw.plot(run, tmp_path / "a.png", trust=verdict).axes
    assert len(panels) == 4
    for axes in panels:
        [shade] = axes.patches
        assert (shade.get_x(), shade.get_x() + shade.get_width()) == pytest.approx((verdict.horizon, 20))


def test_backward_and_stopped_runs():
    system, start, _ = CIRCLE
    assert -50 < lw.trust(lw.simulate(system, start, -50, method="euler", dt=1e-3), 1e-2).horizon < -15
    run = lw.simulate(system, start, 50, events=lw.Event("x", stop=True))
    assert (lw.trust(run).whole, lw.trust(run).horizon) == (True, run.t_end)


def test_a_stop_that_a_tighter_run_does_not_make():
    options = {"method": "rk45", "rtol": 1e-3, "events": lw.Event("x - 1.00001", stop=True, name="wall")}
    run = lw.simulate(CIRCLE[0], [0, 1], 30, **options)
    verdict = lw.trust(run, 0.01)
    assert (run.outcome, verdict.whole) == (lw.Outcome.STOPPED, False)
    assert re.search(r'stopped by "wall" at t = 1.5\d*, but a tighter run does not stop there', verdict.message)


@pytest.mark.parametrize(
    ("stop", "words"),
    [
        (True, r'A tighter run is stopped by "top" at t = 1\.569'),
        (False, r'"top" happens at t = 1\.569\d* in a tighter'),
    ],
)
def test_an_event_that_only_a_tighter_run_has(stop, words):
    run = lw.simulate(CIRCLE[0], [0, 1], 1.6, dt=0.3, events=lw.Event("x - 0.999999", stop=stop, name="top"))
    verdict = lw.trust(run, 0.1)
    assert (run.outcome, len(run.events["top"].t), verdict.whole) == (lw.Outcome.REACHED_END, 0, False)
    assert verdict.horizon == pytest.approx(math.asin(0.999999))
    assert re.search(words, verdict.message)


@pytest.mark.filterwarnings("ignore:.*accumulates")
@pytest.mark.parametrize(
    ("system", "start", "until", "events"),
    [
        (CIRCLE[0], [0, 1], 200 * math.pi, ["x", "v", "x > 0.999"]),
        (CIRCLE[0], [0, 1], -20, "x"),
        (lw.ode({"x": "v", "v": "-x - v"}), [0, 1], 100, "x"),
        (CIRCLE[0], [0, 1], math.pi, lw.Event("x", stop=True)),
        (CIRCLE[0], [0, 1], 1e9, lw.Event("x", stop=7)),
        (lw.load("bouncing-ball"), [1, 0], 5, None),
        (lw.ode({"x": "v", "v": "-x"}, friction={"v": 0.1}), [1, 0], 30, None),
    ],
)
def test_events_that_are_right_raise_no_doubt(system, start, until, events):
    assert lw.trust(lw.simulate(system, start, until, events=events)).whole


@pytest.mark.parametrize(
    ("rate", "options", "outcome"),
    [("x^2", {}, "DIVERGED"), ("-1 + 0 * sqrt(x)", {}, "UNDEFINED"), ("-x", {"max_steps": 2}, "STEP_LIMIT")],
)
def test_a_failed_run_is_never_good_throughout(rate, options, outcome):
    with pytest.warns(lw.LinkworkWarning):
        run = lw.simulate(lw.ode({"x": rate}), [1], 5, method="dop853", **options)
    verdict = lw.trust(run)
    assert not verdict.whole
    assert f"The run failed ({outcome}): {run.message}" in verdict.message


@pytest.mark.parametrize(
    ("equations", "start", "leaves"),
    [
        ({"x": "x * (1 - x)"}, [1e-30], math.log(1e27)),
        ({"x": "(x - 1) * (2 - x)"}, [1 + 1e-15], math.log(1e12)),
        ({"x": "v", "v": "sin(x) - 0.1 * v", "clock": "1"}, [1e-30, 0, 0], math.log(2e27) / 0.9512),
    ],
)
def test_growth_that_the_tolerance_hides_from_the_stiff_method(equations, start, leaves):
    run = lw.simulate(lw.ode(equations), start, 1e5, method="stiff")
    verdict = lw.trust(run)
    assert run.final[0] == pytest.approx(start[0], abs=1e-12)
    assert 0.9 * leaves < verdict.horizon < 1.01 * leaves
    assert re.search(r"x(, v)? stayed within the tolerance .* unstable .* Lower atol", verdict.message)


@pytest.mark.parametrize(("start", "options"), [(0, {}), (1e-3, {}), (1e-30, {"atol": 0})])
def test_an_unstable_state_that_is_rightly_kept_or_left(start, options):
    run = lw.simulate(lw.ode({"x": "x * (1 - x)"}), [start], 1e5, method="stiff", **options)
    assert (run.final[0], lw.trust(run).whole) == (pytest.approx(1 if start else 0), True)


def test_bad_accuracy():
    with pytest.raises(lw.InputError, match="accuracy must be one number or 2, all above zero"):
        lw.trust(lw.simulate(*CIRCLE[:2], 1), 0)
