import math

import numpy as np
import problems
import pytest
from scipy.linalg import expm

import linkwork as lw

MOTOR = lw.ode({"i": "(3 - 1.07*i - k*w) / 17e-6", "w": "k*i / 5.9e-8"}, params={"k": 1.98e-3})
MOTOR_END = [0.810336595927, 1077.674831472]


@pytest.mark.parametrize("name", problems.STIFF)
def test_published_problems(name):
    problem = problems.STIFF[name]
    system = lw.ode(problem.derivative, len(problem.start))
    run = lw.simulate(system, problem.start, problem.until, method="stiff", rtol=1e-10, atol=1e-22)
    np.testing.assert_allclose(run.final, problem.end, rtol=1e-8)


def test_order_of_the_step_and_of_dense_output():
    system = lw.ode({"y": "cos(t) * y^2"})

    def errors(n):
        run = lw.simulate(system, [0.5], until=2, method="stiff", dt=2 / n)
        inside = lw.simulate(system, [0.5], method="stiff", dt=2 / n, times=[0.7 / n, 2 / n])
        return np.array([abs(each["y"] - 1 / (2 - np.sin(each.t))).max() for each in (run, inside)])

    assert np.log2(errors(40) / errors(80)) == pytest.approx([5, 5], abs=0.3)


def test_it_is_l_stable():
    rates = -np.logspace(-1, 12, 40)
    runs = lw.ensemble(lw.ode({"x": "k*x"}, params={"k": 0}), [1], until=1, method="stiff", dt=1, params={"k": rates})
    assert (abs(runs.final) < 1).all()
    assert abs(runs.final[-1, 0]) < 1e-9


def test_the_curve_between_steps_is_right_when_a_stiff_state_is_driven():
    run = lw.simulate(
        lw.ode({"y": "-1e9 * (y - sin(t))"}), [0], until=20, every=0.01, method="stiff", rtol=1e-6, atol=1e-6
    )
    np.testing.assert_allclose(run["y"], np.sin(run.t), atol=1e-5)
    assert run.steps < 300


@pytest.mark.parametrize(
    ("size", "below", "above"), [(3, 2, 2), (7, 6, 6), (30, 2, 1), (30, 0, 3), (12, 1, 0), (9, 0, 0)]
)
def test_full_and_banded_systems_that_need_pivoting(size, below, above):
    random = np.random.default_rng(size)
    matrix = np.triu(np.tril(random.normal(size=(size, size)) * 3, above), -below)
    system, starts = lw.ode(lambda t, x: matrix @ x, size), random.normal(size=(20, size))
    runs = lw.ensemble(system, starts, until=0.5, method="stiff", rtol=1e-10)
    np.testing.assert_allclose(runs.final, starts @ expm(0.5 * matrix).T, atol=1e-7)
    # One huge step, in which I / (gamma h) is too small to be the pivot, is the same rational function of the matrix.
    rates, modes = np.linalg.eig(matrix)
    pair = lw.ode({"a": "re*a - im*b", "b": "im*a + re*b"}, params={"re": 0, "im": 0})
    scalars = lw.ensemble(pair, [1, 0], until=9, dt=9, method="stiff", params={"re": rates.real, "im": rates.imag})
    leap = lw.simulate(system, starts[0], until=9, dt=9, method="stiff").final
    expected = modes @ (scalars.final @ [1, 1j] * np.linalg.solve(modes, starts[0]))
    np.testing.assert_allclose(leap, expected.real, atol=1e-6 * abs(expected).max())


def test_members_have_the_same_bits_as_alone():
    system = lw.ode(problems.hires, 8)
    starts = np.outer(np.linspace(0.1, 3, 37), problems.HIRES.start)
    runs = lw.ensemble(system, starts, until=300, method="stiff", rtol=1e-5, every=100)
    assert np.array_equal(
        runs.x, [lw.simulate(system, x0, 300, method="stiff", rtol=1e-5, every=100).x for x0 in starts]
    )


def test_backward():
    run = lw.simulate(lw.ode({"y": "1e4 * (y - cos(t)) - sin(t)"}), [1], until=-3, method="stiff")
    assert run.final[0] == pytest.approx(math.cos(3), abs=1e-8)


def test_the_motor():
    assert lw.simulate(MOTOR, until=0.02, method="stiff", rtol=1e-12).final == pytest.approx(MOTOR_END, rel=1e-11)


def test_an_unstable_fixed_step_says_what_it_needs():
    with pytest.warns(lw.LinkworkWarning, match="rk4 is unstable .* a step under 4.43e-05"):
        assert lw.simulate(MOTOR, until=0.02, method="rk4", dt=1e-3).outcome == lw.Outcome.UNSTABLE
    with pytest.warns(lw.LinkworkWarning, match="unstable"):
        assert lw.simulate(MOTOR, until=0.02, dt=4.45e-5).outcome == lw.Outcome.UNSTABLE
    assert lw.simulate(MOTOR, until=0.02, dt=4.35e-5).final == pytest.approx(MOTOR_END, rel=1e-6)


def test_only_the_unstable_members_are_marked():
    system = lw.ode({"x": "v", "v": "-w^2 * x"}, params={"w": 1})
    with pytest.warns(lw.LinkworkWarning, match="2 UNSTABLE. Member 2: .* a step under 0.0975"):
        runs = lw.ensemble(system, [1, 0], until=2, dt=0.1, params={"w": [1, 27, 29, 40]})
    assert [lw.Outcome(each).failed for each in runs.outcome] == [False, False, True, True]


def test_true_growth_is_not_called_unstable():
    assert lw.simulate(lw.ode({"x": "3*x"}), [1], until=10, dt=1).outcome == lw.Outcome.REACHED_END


@pytest.mark.parametrize(("method", "step"), [("rk45", "5.26e-05"), ("dop853", "0.000102")])
def test_a_stiff_adaptive_run_is_right_and_says_why_it_is_slow(method, step):
    with pytest.warns(lw.LinkworkWarning, match=f'stiff .* steps under {step}. method="stiff"'):
        run = lw.simulate(MOTOR, until=0.02, method=method)
    assert (run.outcome, run.final) == (lw.Outcome.REACHED_END, pytest.approx(MOTOR_END, rel=1e-7))
