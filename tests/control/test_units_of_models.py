"""No verdict of linear design depends on the units of time, of a state or of an input."""

import math
from dataclasses import astuple

import numpy as np
import pytest
import scipy.signal

import linkwork as lw
from linkwork.control import (
    LQG,
    LQR,
    MPC,
    FeedbackLinearisation,
    Linear,
    close,
    kalman,
    lqr,
    margins,
    mixed_sensitivity,
    plan,
    trim,
)

SEEDS = range(24)


def in_units(model, rate, states, inputs=1.0):
    """The same model with time running `rate` times as fast, and each state and input that many times as large."""
    speed = 1 if model.period else rate
    a, b = speed * states[:, None] * model.A / states, speed * states[:, None] * model.B / inputs
    return Linear(a, b, model.C / states, model.D / inputs, period=model.period and model.period / rate)


def units(rng, model):
    return 10 ** rng.uniform(-8, 8), 10 ** rng.uniform(-8, 8, len(model.A))


def random_plant(rng, sampled):
    """Dense, or a chain of lags, integrators and resonances. Either way it is controllable and observable."""
    if rng.random() < 0.3:
        model = Linear(*(rng.normal(size=shape) for shape in ((4, 4), (4, 1), (1, 4))))
    else:
        model = Linear.from_transfer([rng.uniform(0.2, 3), 1], [1, rng.uniform(-0.2, 3)])
        for kind in rng.permutation(4)[: rng.integers(1, 4)]:
            w = 10 ** rng.uniform(-0.5, 1)
            bottom = [[1, 0], [1 / w, 1], [1 / w**2, 0.1 / w, 1], [1 / w**2, 1.4 / w, 1]][kind]
            model = model.then(Linear.from_transfer([rng.uniform(0.3, 2)], bottom))
    return model.sampled(0.05, delay=0.07) if sampled else model


def same_poles(found, expected, tolerance):
    gaps = abs(np.subtract.outer(found, expected))
    return len(found) == len(expected) and max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < tolerance


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_modes_are_out_of_reach_in_any_units(seed):
    rng = np.random.default_rng(seed)
    a, b, hidden = rng.normal(size=(6, 6)), rng.normal(size=(6, 1 + seed % 2)), seed % 3
    a[:hidden, hidden:], b[:hidden] = 0, 0
    expected = [pole for pole in np.linalg.eigvals(a[:hidden, :hidden]) if pole.imag >= 0]
    turn = np.linalg.qr(rng.normal(size=(6, 6)))[0] if seed % 4 else np.eye(6)[rng.permutation(6)]
    model = Linear(turn @ a @ turn.T, turn @ b)
    rate, states = units(rng, model)
    scaled = in_units(model, rate, states, 10 ** rng.uniform(-8, 8, b.shape[1]))
    for modes in (scaled.uncontrollable(), Linear(scaled.A.T, np.zeros(6), scaled.B.T).unobservable()):
        assert np.sort_complex([mode.pole / rate for mode in modes]) == pytest.approx(np.sort_complex(expected))


@pytest.mark.parametrize("seed", SEEDS)
def test_designs_have_the_same_gains_and_poles_in_any_units(seed):
    rng = np.random.default_rng(seed)
    model = random_plant(rng, sampled=seed % 2)
    (rate, states), push = units(rng, model), 10 ** rng.uniform(-8, 8)
    scaled, speed = in_units(model, rate, states, push), 1 if model.period else rate
    assert scaled.uncontrollable() == []
    assert scaled.stable == model.stable
    plain = lqr(model, state_cost=model.C.T @ model.C, input_cost=0.1)
    found = lqr(scaled, state_cost=scaled.C.T @ scaled.C, input_cost=0.1 / push**2)
    assert found.gain * states / push == pytest.approx(plain.gain, rel=1e-7, abs=1e-9)
    assert same_poles(found.poles / speed, plain.poles, 1e-5)
    plain = kalman(model, process_noise={"u": 1}, measurement_noise=0.1)
    found = kalman(scaled, process_noise={"u": push**2}, measurement_noise=0.1)
    assert found.gain[:, 0] / states / speed == pytest.approx(plain.gain[:, 0], rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_margins_and_closed_loop_poles_are_the_same_in_any_units(seed):
    rng = np.random.default_rng(seed)
    loop = random_plant(rng, sampled=seed % 2)
    rate, states = units(rng, loop)
    scaled = in_units(loop, rate, states)
    found = np.array(astuple(margins(scaled))) * [1, 1, 1, 1, 1 / rate, rate]
    assert found == pytest.approx(np.array(astuple(margins(loop))), rel=1e-8, nan_ok=True)
    assert same_poles(scaled.closed().poles / (1 if loop.period else rate), np.linalg.eigvals(loop.closed().A), 1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_sampling_and_its_inverse_are_the_same_in_any_units(seed):
    rng = np.random.default_rng(seed)
    model = random_plant(rng, sampled=False)
    rate, states = units(rng, model)
    sampled = in_units(model, rate, states).sampled(0.1 / rate)
    a, b, *_ = scipy.signal.cont2discrete((model.A, model.B, model.C, model.D), 0.1)
    back = in_units(sampled, 1 / rate, 1 / states)
    assert np.hstack([back.A, back.B]) == pytest.approx(np.hstack([a, b]), rel=1e-10, abs=1e-15)
    again = in_units(lw.control.linearise(sampled.system()), 1 / rate, 1 / states)
    assert np.hstack([again.A, again.B]) == pytest.approx(np.hstack([model.A, model.B]), abs=1e-9)


def pade(delay, order):
    factorial = math.factorial
    bottom = [factorial(2 * order - k) / factorial(k) / factorial(order - k) * delay**k for k in range(order + 1)]
    return [x * (-1) ** k for k, x in enumerate(bottom)][::-1], bottom[::-1]


@pytest.mark.parametrize(
    ("top", "bottom"), [scipy.signal.butter(6, 200 * math.pi, analog=True), pade(1e-3, 5)], ids=["butterworth", "pade"]
)
def test_an_integrator_behind_a_fast_filter_is_controllable(top, bottom):
    whole = Linear.from_transfer(top, np.append(bottom, 0))
    for model in (whole, Linear.from_transfer(top, bottom).then(Linear.from_transfer(1, [1, 0]))):
        assert model.uncontrollable() == model.unobservable() == []
        assert lqr(model, state_cost={"y": 1}).poles.real.max() == pytest.approx(-1, rel=1e-8)
        assert kalman(model, process_noise={"u": 1}, measurement_noise=1).poles.real.max() == pytest.approx(
            -1, rel=1e-8
        )


@pytest.mark.parametrize("lag", [1e-8, 1e3, 1e8])
def test_a_transfer_function_keeps_its_small_coefficients(lag):
    top, bottom = [0.6 * lag, 1], np.poly([-1 / lag] * 6) * lag**6
    for model in (
        Linear.from_transfer(top, bottom),
        Linear.from_control(pytest.importorskip("control").tf(top, bottom)),
    ):
        assert model.response(1 / lag).item() == pytest.approx(-0.075 + 0.125j, rel=1e-12)
        assert model.response(1e4 / lag).item() * (1 + 1e4j) ** 6 == pytest.approx(1 + 6e3j, rel=1e-9)
        assert model.stable


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_zero_that_cancels_one_of_several_equal_poles_hides_one_mode(order):
    [mode] = Linear.from_transfer([1, 0.7], np.poly([-0.7] * order + [-2])).unobservable()
    assert mode.pole == pytest.approx(-0.7, abs=1e-6)


def test_slow_modes_are_told_apart_beside_a_very_fast_one():
    def resonators(second):
        a = np.array(
            [[-1e8, 0, 0, 0, 0], [0, 0, 1, 0, 0], [1, -1, -0.1, 0, 0], [0, 0, 0, 0, 1], [1, 0, 0, -second, -0.1]]
        )
        return Linear(a, [1e8, 0, 0, 0, 0])

    assert resonators(1.1).stable
    assert resonators(1.1).uncontrollable() == []
    assert [abs(mode.pole) for mode in resonators(1).uncontrollable()] == pytest.approx([1])


def test_sampling_at_half_the_period_of_a_resonance_loses_control_of_it():
    spring = Linear([[0, 1], [-9, 0]], [0, 1])
    assert [mode.pole for mode in spring.sampled(math.pi / 3).uncontrollable()] == pytest.approx([-1])
    assert spring.sampled(1.001 * math.pi / 3).uncontrollable() == []


@pytest.mark.parametrize("seed", range(8))
def test_a_pole_on_the_border_is_not_stable_in_any_coordinates(seed):
    rng = np.random.default_rng(seed)
    turn = rng.normal(size=(3, 3))
    for corner, stable in (([[0, 1], [0, 0]], False), ([[0, 1], [-1, 0]], False), ([[0, 1], [-1, -1e-6]], True)):
        model = Linear(turn @ scipy.linalg.block_diag(corner, -1) @ np.linalg.inv(turn), np.ones(3))
        for each in (model, model.sampled(0.1)):
            assert in_units(each, *units(rng, each)).stable == stable


@pytest.mark.parametrize("seed", range(3))
def test_h_infinity_finds_the_same_norm_in_any_units(seed):
    rng = np.random.default_rng(seed)
    parts = [Linear.from_transfer(*each) for each in (([3], [1, 1, -2]), ([0.5, 1], [1, 0.01]), ([1, 1], [1, 20]))]
    rate = [1e-8, 1e4, 1e8][seed]
    scaled = [in_units(each, rate, units(rng, each)[1]) for each in parts]
    plain, found = (mixed_sensitivity(g, sensitivity=a, effort=b) for g, a, b in (parts, scaled))
    assert found.norm == pytest.approx(plain.norm, rel=2e-3)
    assert found.controller.then(scaled[0]).closed().stable


@pytest.mark.parametrize(("rate", "sizes", "money"), [(1e6, [1e-8, 1e8], 1e-24), (1e-6, [1e8, 1e-8], 1e16)])
@pytest.mark.parametrize("kind", [LQR, LQG, MPC])
def test_a_loop_moves_the_same_in_any_units(kind, rate, sizes, money):
    def motion(rate, sizes, money):
        plant = in_units(Linear([[0, 1], [2, -0.1]], [0, 1], [1, 0]), rate, sizes).system()
        own = {
            LQR: {"integral_cost": money * rate**2},
            LQG: {"measure": "y", "process_noise": {"u": 1 / rate}, "measurement_noise": 1e-3},
            MPC: {"bounds": {"x2": 0.3 * sizes[1]}, "limits": 4},
        }
        law = kind(track="y", target=1, state_cost=money / sizes**2, input_cost=money, **own[kind])
        loop = close(plant, law, period=0.1 / rate)
        return lw.simulate(loop, until=2.95 / rate, dt=0.05 / rate).x / sizes

    plain = motion(1, np.ones(2), 1)
    assert plain[-1, 0] > 0.5
    assert motion(rate, np.array(sizes), money) == pytest.approx(plain, abs=1e-7)


@pytest.mark.parametrize("size", [1e-8, 1e8])
def test_a_trim_is_found_in_any_units(size):
    plant = lw.ode({"x": "s*s*v", "v": "(u - sin(x/s))/s - v"}, inputs=["u"], params={"s": size})
    assert trim(plant, {"u": 0.5}).state == pytest.approx({"x": size * math.pi / 6, "v": 0}, rel=1e-9, abs=1e-30)
    pair = lw.ode({"x": "2 - x/s - s*y", "y": "s*y - x/s"}, params={"s": size})
    assert trim(pair).state == pytest.approx({"x": size, "y": 1 / size}, rel=1e-9, abs=0)


def test_a_weak_input_beside_a_stiff_spring_still_has_its_relative_degree():
    plant = lw.ode({"x": "v", "v": "u - 1e12*x"}, inputs=["u"])
    loop = close(plant, FeedbackLinearisation(track="x", target=1, bandwidth=1e6))
    assert lw.simulate(loop, until=2e-6).final[0] == pytest.approx(1 - 3 * math.exp(-2))


def test_a_plan_that_the_plant_would_not_follow_says_so():
    stiffening = lw.ode({"x": "v", "v": "u - x^3"}, inputs=["u"])
    with pytest.warns(lw.LinkworkWarning, match="the plan does not follow the plant's equations"):
        plan(stiffening, {"x": 0}, 3, x0=[5, 0], steps=6)
