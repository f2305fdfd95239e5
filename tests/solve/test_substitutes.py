"""Radau, BDF, LSODA and odeint are compiled, and are no less accurate than SciPy's."""

import functools
import inspect
import math

import numpy as np
import problems
import pytest
from scipy import integrate

import linkwork as lw

PROBLEMS = {
    "pendulum": (lambda t, y: [y[1], -9.81 * math.sin(y[0])], 10, [1, 0]),
    "forced": (lambda t, y: [y[1], math.cos(2 * t) - y[0] - 0.3 * y[1]], 15, [1, 0]),
    "decay": (lambda t, y: -y, 5, [1]),
    "predators": (lambda t, y: [1.5 * y[0] - y[0] * y[1], (y[0] - 3) * y[1]], 8, [10, 5]),
    "Lorenz": (problems.lorenz, 3, [1, 1, 20]),
    "epidemic": (lambda t, y: [-0.3 * y[0] * y[1], (0.3 * y[0] - 0.1) * y[1]], 160, [0.999, 0.001]),
    "Prothero": (lambda t, y: 1e4 * (math.cos(t) - y), 10, [0]),
    "mildly stiff": (lambda t, y: 100 * (math.cos(t) - y), 10, [0]),
    "flame": (lambda t, y: y**2 - y**3, 2000, [1e-3]),
    "saturated": (lambda t, y: [y[1], -1 if y[0] > 0.25 else 1 if y[0] < -0.25 else -4 * y[0]], 10, [1, 0]),
} | {name: (each.derivative, each.until, each.start) for name, each in problems.STIFF.items()}


@functools.cache
def reference(name):
    function, until, start = PROBLEMS[name]
    times = np.linspace(0, until, 41)
    options = {"t_eval": times, "rtol": 3e-14, "atol": 1e-18}
    method = "Radau" if name in (*problems.STIFF, "Prothero") else "DOP853"
    return times, integrate.solve_ivp(function, (0, until), start, method, **options).y


def error_of(name, found):
    exact = reference(name)[1]
    return (abs(found - exact) / abs(exact).max(axis=1, keepdims=True)).max()


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_error_is_no_larger_than_scipys(name):
    (function, until, start), (times, _) = PROBLEMS[name], reference(name)
    for rtol, atol in ((1e-3, 1e-6), (1e-6, 1e-8), (1e-9, 1e-9)):
        for method in ("Radau", "BDF", "LSODA"):
            call = function, (0, until), start, method, times
            found = (solve(*call, rtol=rtol, atol=atol).y for solve in (lw.solve_ivp, integrate.solve_ivp))
            ours, theirs = (error_of(name, each) for each in found)
            assert ours <= theirs, (method, rtol)
    found = (solve(function, start, times, tfirst=True, mxstep=10**5).T for solve in (lw.odeint, integrate.odeint))
    ours, theirs = (error_of(name, each) for each in found)
    assert ours <= theirs


def thrown(t, y, g):
    return [y[1], -g]


@pytest.mark.parametrize("method", ["Radau", "BDF", "LSODA"])
def test_events_dense_output_and_a_jacobian(method):
    def lands(t, y, g):
        return y[0]

    lands.terminal, lands.direction = True, -1
    options = {"events": lands, "dense_output": True, "args": (10,), "jac": lambda t, y, g: [[0, 1], [0, 0]]}
    ours, theirs = (solve(thrown, (0, 9), [0, 10], method, **options) for solve in (lw.solve_ivp, integrate.solve_ivp))
    assert ours.keys() == theirs.keys()
    assert not np.array_equal(ours.t, theirs.t)
    assert (ours.status, ours.t_events[0], ours.sol(1)) == (1, pytest.approx([2]), pytest.approx([5, 0], abs=1e-9))


def test_lsoda_finds_a_stiffness_that_comes_late():
    result = lw.solve_ivp(lambda t, y: (1e7 if t > 50 else 1) * (math.sin(t) - y), (0, 100), [0], "LSODA")
    assert result.y[0, -1] == pytest.approx(math.sin(100), abs=1e-4)
    assert result.nlu and len(result.t) < 5000


def test_a_function_that_cannot_be_compiled_goes_to_scipy_after_a_warning():
    def rate(t, y):
        return -math.gamma(1 + t) * y

    with pytest.warns(lw.LinkworkWarning, match="called at every step"):
        assert np.array_equal(*(solve(rate, (0, 2), [1], "BDF").y for solve in (lw.solve_ivp, integrate.solve_ivp)))


def swings(y, t, b=0.25, c=5.0):
    theta, omega = y
    return [omega, -b * omega - c * np.sin(theta)]


@pytest.mark.parametrize(
    "options",
    [
        {"args": (0.5, 2)},
        {"t": [3, 2, 2, 0, -1]},
        {"t": range(5), "y0": np.array([1, 0])},
        {"func": lambda y, t: -y, "y0": 5},
        {"func": lambda y, t: 2 - y[0], "y0": [5]},
        {"func": lambda t, y: swings(y, t), "tfirst": True, "hmax": 0.1, "h0": 1e-3},
        {"rtol": 1e-10, "atol": [1e-9, 1e-11], "Dfun": lambda y, t: [[0, 1], [-5 * np.cos(y[0]), -0.25]]},
        {"t": [1.0]},
        {"t": [1, 1]},
        {"tcrit": [4, 10], "rtol": [1e-8, 1e-9]},
    ],
)
def test_odeint_gives_scipys_table(options):
    call = {"func": swings, "y0": [3, 0], "t": np.linspace(0, 10, 51)} | options
    np.testing.assert_allclose(lw.odeint(**call), integrate.odeint(**call), atol=2e-5, strict=True)


def test_odeint_has_scipys_signature_and_refusals():
    ours, theirs = (inspect.signature(each).parameters.values() for each in (lw.odeint, integrate.odeint))
    assert [(each.name, each.default) for each in ours] == [(each.name, each.default) for each in theirs]
    assert lw.odeint(swings, [1, 0], [0, 1], full_output=True)[1]["message"] == "Integration successful."
    with pytest.raises(ValueError, match="monotonically"):
        lw.odeint(swings, [1, 0], [0, 2, 1])


def test_odeint_sees_a_brief_dose_that_scipy_steps_over():
    def dose(y, t):
        return 10 * (50 <= t < 50.1)

    assert integrate.odeint(dose, 0, [0, 100])[-1] == pytest.approx([0])
    assert lw.odeint(dose, 0, [0, 100])[-1] == pytest.approx([1])


def test_odeint_leaves_no_numbers_after_a_breakdown():
    with pytest.warns(lw.LinkworkWarning, match=r"grows without bound near t = 1.*later rows are NaN"):
        found = lw.odeint(lambda y, t: y**2, 1, [0, 0.5, 2, 3])
    np.testing.assert_allclose(found, [[1], [2], [np.nan], [np.nan]])


def test_odeint_gives_the_time_as_pythons_float():
    assert lw.odeint(lambda y, t: (t > 1) - (t > 1.01), 0, [0, 50])[-1] == pytest.approx([0.01])
