import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import fresnel

import linkwork as lw
from linkwork import signals

INTEGRATOR = lw.ode({"x": "u"}, inputs=["u"])
LAG = lw.ode(lambda t, x, u, p: u - x, ["x"], inputs=["u"])


@pytest.mark.parametrize("options", [{}, {"method": "rk45"}, {"method": "stiff"}, {"method": "taylor"}, {"dt": 0.007}])
def test_a_brief_pulse_is_not_stepped_over(options):
    run = lw.simulate(LAG, until=6, inputs={"u": signals.pulse(100, at=5, duration=0.01)}, **options)
    assert run.final[0] == pytest.approx(0.369724985060, abs=1e-9)
    assert {5, 5.01} <= set(run.t)


@pytest.mark.parametrize(
    "run",
    [
        lambda: lw.simulate(LAG, until=6, inputs={"u": lambda t: np.where((t >= 5) & (t < 5.01), 100, 0)}),
        lambda: lw.simulate(lw.ode({"x": "-x + (100 if 0 <= 2*(t - at) < 0.02 else 0)"}, params={"at": 5}), until=6),
        lambda: lw.simulate(lw.ode(lambda t, x: 100 * (np.heaviside(t - 5, 1) - (t >= 5.01)) - x, 1), until=6),
    ],
)
def test_nor_is_one_written_as_a_comparison_with_time(run):
    assert run().final[0] == pytest.approx(0.369724985060, abs=1e-9)


@pytest.mark.parametrize(
    ("signal", "integral"),
    [
        (signals.step(2, at=1) + 0.5, 8),
        (signals.ramp(2, at=1), 9),
        (signals.ramp(2, at=1, duration=2) + signals.pulse(-1, at=-3, duration=4), 7),
        (signals.sine(3, frequency=0.3, phase=1), 3 * (math.cos(1) - math.cos(2.4 * math.pi + 1)) / (0.6 * math.pi)),
        (signals.chirp(first_frequency=0, last_frequency=4, duration=2, at=1), fresnel(4)[0] / 2),
        (signals.table([1, 2, 2, 3], [1, 3, -1, 0]), 2.5),
        (signals.table([1, 2, 3], [1, 3, 5], hold=True, scale=2), 20),
        (signals.table([7], [2]), 8),
        (math.cos, math.sin(4)),
    ],
)
@pytest.mark.parametrize("backward", [False, True])
def test_integrals(signal, integral, backward):
    run = lw.simulate(INTEGRATOR, t0=4 * backward, until=4 * (not backward), inputs={"u": signal}, rtol=1e-12)
    assert run.final[0] == pytest.approx(-integral if backward else integral, abs=1e-10)


def test_a_long_table_is_landed_on_and_read_back():
    random = np.random.default_rng(0)
    t, y = np.cumsum(random.uniform(0.001, 0.03, 1500)), random.normal(size=1500)
    run = lw.simulate(INTEGRATOR, t0=t[0], until=t[-1], inputs={"u": signals.table(t, y)})
    assert set(t) <= set(run.t)
    assert run.final[0] == pytest.approx(np.trapezoid(y, t), abs=1e-12)
    between = np.linspace(t[0], t[-1], 5000)
    np.testing.assert_allclose(run.at(between)["u"], np.interp(between, t, y), atol=1e-11)


def test_an_ensemble_varies_a_signals_settings():
    starts = np.linspace(-1, 5, 30)
    runs = lw.ensemble(INTEGRATOR, until=4, inputs={"u": signals.step(2)}, params={"u.at": starts})
    np.testing.assert_allclose(runs["x"], 2 * (4 - np.clip(starts, 0, 4)), atol=1e-12)


def test_noise_is_normal_held_and_independent_of_the_solver():
    noise = {"u": signals.noise(2, period=0.1, seed=5)}
    run = lw.simulate(INTEGRATOR, until=2000, every=0.1, inputs=noise)
    values = run["u"][:-1]
    assert stats.kstest(values / 2, "norm").pvalue > 0.01
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.03
    np.testing.assert_allclose(np.diff(run["x"]), 0.1 * values, atol=1e-10)
    late = lw.simulate(INTEGRATOR, t0=3, times=[2.95, 2.85], dt=0.013, inputs=noise)
    assert late["u"].tolist() == [values[29], values[28]]


def test_noise_differs_by_seed_member_and_name_and_repeats_exactly():
    pair = lw.ode({"x": "a + b"}, inputs=["a", "b"])
    draws = [
        lw.ensemble(
            pair, np.zeros((20, 1)), 1, every=0.5, inputs=dict.fromkeys("ab", signals.noise(period=0.5, seed=seed))
        )
        for seed in (0, 1, 0)
    ]
    assert len(np.unique([runs[["a", "b"]] for runs in draws])) == 2 * 20 * 3 * 2
    assert np.array_equal(draws[0].member(13).x, draws[2].x[13])


def test_a_shaken_base_holds_a_pendulum_upside_down():
    pendulum, shake = lw.chain([lw.Link.point(0.2, 1)], base="moving"), 2 * math.pi * 50
    inputs = {"base.ay": signals.sine(0.02 * shake**2, frequency=50, phase=math.pi / 2)}
    run = lw.simulate(pendulum, {"theta1": 3}, until=3, inputs=inputs)
    assert abs(run["theta1"] - math.pi).max() < 0.2
    assert np.ptp(run["base.y"]) == pytest.approx(0.04, rel=0.01)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: {"u": signals.pulse(duration=0)}, "duration must be above zero"),
        (lambda: {"u": signals.table([0, 2, 1], [0, 0, 0])}, "1 follows 2"),
        (lambda: {"u": signals.table([0, 1], [0, np.nan])}, "values must be finite, but entry 2"),
        (lambda: {"u": signals.table([0, 1], [0])}, "one length"),
        (lambda: {"uu": signals.step()}, 'Did you mean "u"'),
    ],
)
def test_bad_signals_are_refused_by_name(build, words):
    with pytest.raises(lw.InputError, match=words):
        lw.simulate(INTEGRATOR, until=1, inputs=build())


@pytest.mark.parametrize(
    ("derivative", "until", "integral"),
    [
        ("10 if t % 1 < 0.1 else 0", 100, 100),
        ("100 if mod(7 - 3*t, 0.3) < 0.003 else 0", 10, 10),
        ("50 * (sign(t - 5) - sign(t - 5.01))", 6, 1),
        ("100 if abs(t - 500.1) < 0.005 else 0", 1000, 1),
        ("max(0, 100 - 1e4 * abs(t - 500.1))", 1000, 1),
        ("floor(t / 0.1) - ceil(10*t - 1)  + (floor(0.1*t) == 3)", 50, 10),
    ],
)
@pytest.mark.parametrize("backward", [False, True])
def test_pulses_written_in_other_ways(derivative, until, integral, backward):
    run = lw.simulate(lw.ode({"x": derivative}), t0=until * backward, until=until * (not backward))
    assert run.final[0] == pytest.approx(-integral if backward else integral, rel=1e-9)


def test_arithmetic_on_signals():
    signal = 1 - 2 * (signals.step(at=1) - signals.step(at=3))
    assert lw.simulate(INTEGRATOR, until=5, inputs={"u": signal}).final[0] == pytest.approx(1)


@pytest.mark.parametrize("mass", [signals.table([0, 1], [2, 4], hold=True), 2 * signals.step() + signals.step(2, at=1)])
def test_a_mass_that_a_signal_gives_is_there_at_the_start(mass):
    cart = lw.chain([lw.Link.slider(1, motor=True)])
    run = lw.simulate(cart, until=2, params={"link1.mass": mass}, inputs={"link1.force": 4})
    assert run.final[1] == pytest.approx(4 / 2 + 4 / 4)
    with pytest.raises(lw.InputError, match="singular"):
        lw.simulate(cart, until=2, params={"link1.mass": mass - 2})
