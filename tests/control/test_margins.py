"""Margins, loop gains and step metrics, against closed forms and against simulation."""

import math
from dataclasses import replace

import numpy as np
import pytest

import linkwork as lw
from linkwork.control import (
    LQG,
    LQR,
    PID,
    Actuator,
    Kalman,
    Linear,
    close,
    loop_gain,
    margins,
    robustness,
    step_metrics,
)

CUBE = [1, 3, 3, 1]
SPRING = Linear([[0, 1], [-1, 0]], [0, 1], [-1, 0], 1, states=["x", "v"], outputs=["a"]).system()
NOISES = {"measure": "a", "process_noise": 1e-2, "measurement_noise": 1e-4}


@pytest.mark.parametrize(
    ("top", "bottom", "stable", "factors"),
    [
        ([-0.25, 1], [1, 1], True, (0, 4)),
        ([5], np.divide(CUBE, [1e21, 1e14, 1e7, 1]), True, (0, 1.6)),
        ([20], CUBE, False, (0, 0.4)),
        ([8], CUBE, False, (0, 1)),
        ([0.5], [1, -1], False, (2, math.inf)),
        ([1], [1, 0, 0, 0], False, (0, 0)),
        ([1, 1], [1, 0, 0], True, (0, math.inf)),
        ([-1e-9, 1], [1, 1, 0], True, (0, 1e9)),  # The zero is far above every pole.
    ],
)
def test_the_range_of_stable_gains_is_rouths(top, bottom, stable, factors):
    found = margins(Linear.from_transfer(top, bottom))
    assert found.stable == stable
    assert (found.lower_gain, found.gain) == pytest.approx(factors, rel=1e-7)
    assert stable or (found.delay == 0 and found.phase <= 0)


def test_a_gain_that_stays_above_one_bears_no_delay():
    found = margins(Linear.from_transfer([2, 0.5], [1, 1]))
    assert (found.stable, found.delay) == (True, 0)


def test_a_resonance_that_barely_reaches_one_has_its_crossover():
    peak = 1.0001 * 0.02 * math.sqrt(1 - 0.01**2)
    squares = np.roots([1, 0.02**2 - 2, 1 - peak**2])
    assert margins(Linear.from_transfer([peak], [1, 0.02, 1])).crossover == pytest.approx(math.sqrt(squares.max()))


def test_a_loop_with_no_solution_is_refused():
    with pytest.raises(lw.InputError, match=r"1 \+ D is singular"):
        margins(Linear.from_transfer([-1, 1], [1, 1]))


@pytest.mark.parametrize("seed", range(30))
def test_the_roots_of_the_characteristic_polynomial_cross_at_the_margins(seed):
    rng = np.random.default_rng(seed)
    bottom = np.poly(rng.normal(-1, 1, 3))
    bottom = np.polymul(bottom, [1, rng.uniform(0.02, 1), rng.uniform(0.1, 20)])
    top = np.atleast_1d(np.poly(rng.normal(-1, 1, rng.integers(0, 6)))) * 10 ** rng.uniform(-1, 1.5)
    found = margins(Linear.from_transfer(top, bottom))

    def stable(factor):
        return np.roots(np.polyadd(bottom, factor * top)).real.max() < 0

    assert found.stable == stable(1)
    inside = [each for each in np.geomspace(1e-4, 1e4, 81) if found.lower_gain < each < found.gain or not found.gain]
    assert all(stable(each) == bool(found.gain) for each in inside)
    for edge, way in ((found.lower_gain, -1), (found.gain, 1)):
        assert edge in (0, math.inf) or (stable(edge * (1 - way * 1e-6)) and not stable(edge * (1 + way * 1e-6)))


@pytest.mark.parametrize("predict", [False, True])
def test_the_loop_gain_of_an_accelerometer_with_a_period_of_delay_agrees_with_the_run(predict):
    law, timing = LQG(predict=predict, **NOISES), {"period": 0.01, "delay": 0.01}
    last = abs(lw.simulate(close(SPRING, law, **timing), [1, 0], until=10, dt=0.01).final).max()
    assert loop_gain(SPRING, law, **timing).closed().stable == predict
    assert last < 0.01 if predict else last > 1e100


@pytest.mark.parametrize("seed", range(24))
def test_a_loop_grows_or_dies_away_at_the_rate_of_its_loop_gains_slowest_pole(seed):
    rng = np.random.default_rng(seed)
    a = [[-rng.uniform(0.1, 1), 1], [-rng.uniform(-0.3, 3), -rng.uniform(0.5, 2)]]
    plant = Linear(a, [0.1, 1], [1, rng.normal()], rng.choice([-1, 1]) * rng.uniform(0.3, 1.5)).system()
    noises = {"measure": "y", "process_noise": 1, "measurement_noise": 0.1}
    law = [PID(measure="y", kp=rng.uniform(0.2, 1.5), ki=0.3), LQG(**noises), LQG(predict=True, **noises)][seed % 3]
    options = {"period": 0.1, "delay": [0.1, 0.3, 0.04, 0.17][seed % 4]}
    options["actuators"] = {"u": Actuator(lag=0.05)} if seed >= 20 else None
    closed = loop_gain(plant, law, **options).closed()
    x = abs(lw.simulate(close(plant, law, **options), [1, 0.3], until=60, dt=0.1, every=0.1).x).max(axis=1)
    size = abs(closed.poles).max()
    early, late = ((x[n : n + 200] / size ** np.arange(200)).max() for n in (200, 400))
    assert (late / early) ** (1 / 200) == pytest.approx(size, rel=2e-3)
    assert closed.stable == (late < early)


def test_the_loop_gain_of_an_algebraic_loop_says_that_it_cannot_run():
    with pytest.warns(lw.LinkworkWarning, match="algebraic loop"):
        loop_gain(SPRING, PID(measure="a", kp=0.5), period=0.01)


def test_integral_action_on_an_estimate_counts_what_passes_straight_through():
    plant = Linear(-1, 1, [[1], [1]], [[0], [0.5]], outputs=["seen", "y"]).system()
    observer = Kalman(measure="seen", process_noise=1, measurement_noise=1)
    loop = close(plant, LQR(track="y", target=3, integral_cost=1, observer=observer), period=0.05)
    assert lw.simulate(loop, until=40)["y"][-1] == pytest.approx(3)


def test_robustness_lets_an_unmeasured_state_move_with_the_plant():
    plant = lw.ode({"x": "i - k*x", "i": "u - i"}, inputs=["u"], params={"k": 1})
    law = PID(measure="x", target=1, kp=3, offset=1)
    found = robustness(plant, law, {"k": (0.5, 2)}, about={"x": 1, "i": 1, "u": 1})
    assert found.worst == {"k": 0.5}
    assert found.margins.phase == pytest.approx(margins(Linear.from_transfer(3, [1, 1.5, 0.5])).phase)


HALF = Linear([[0, 1], [-1, -1]], [0, 1], [0.5, 0], 0.5)


@pytest.mark.parametrize(
    ("push", "since"),
    [(lw.signals.step(at=1), 1), (lw.signals.step(at=0), None), (1, None)],
    ids=["later", "at the start", "constant"],
)
def test_a_step_is_measured_from_the_value_before_the_jump(push, since):
    run = lw.simulate(HALF.system(), until=60, inputs={"u": push}, rtol=1e-12)
    found, w = step_metrics(run, "y", since=since), math.sqrt(0.75)
    assert found.overshoot == pytest.approx(math.exp(-math.pi / math.sqrt(3)) / 2)
    assert found.peak_time == pytest.approx(math.pi / w)
    # It jumps past 10% at once, and is at 90% when x is at 0.8.
    assert math.exp(-found.rise / 2) * math.sin(w * found.rise + math.pi / 3) / w == pytest.approx(0.2)


def test_an_output_that_jumps_to_its_target_has_risen_and_settled_at_once():
    run = lw.simulate(replace(HALF, C=[0, 0]).system(), until=3, inputs={"u": lw.signals.step(at=1)})
    found = step_metrics(run, "y", since=1)
    assert (found.rise, found.settling, found.overshoot) == (0, 0, 0)


def test_a_held_command_is_measured_from_the_sample_before():
    law = PID(measure="x", kp=3, target=lw.signals.step(at=0.25))
    run = lw.simulate(close(lw.ode({"x": "u - x"}, inputs=["u"]), law, period=0.1), until=20)
    assert step_metrics(run, "u", since=0.3).overshoot == pytest.approx(3)
