import inspect
import math
import signal
import subprocess
import sys
import time

import as_people_write as people
import numpy as np
import pytest
from scipy import integrate

import linkwork as lw
from linkwork.native.targets import jit

SPAN, START = (0, 6), [1.0, 0.5]


def name(function):
    return getattr(function, "__name__", type(function).__name__)


def assert_like_scipy(function, ours):
    """Within a tenth of SciPy's own error, at SciPy's defaults."""
    theirs = integrate.solve_ivp(function, SPAN, START)
    exact = integrate.solve_ivp(function, SPAN, START, t_eval=theirs.t, method="DOP853", rtol=1e-10, atol=1e-12)
    assert (ours.nfev, ours.y.shape) == (theirs.nfev, theirs.y.shape)
    assert abs(ours.y - theirs.y).max() < 0.1 * abs(theirs.y - exact.y).max()


@pytest.mark.parametrize("function", people.COMPILED, ids=name)
def test_functions_that_compile(function):
    assert_like_scipy(function, lw.solve_ivp(function, SPAN, START))  # A warning would fail the test.


@pytest.mark.parametrize("function", people.CALLED, ids=name)
def test_functions_that_are_called_after_one_warning(function):
    with pytest.warns(
        lw.LinkworkWarning, match=rf"as_people_write.py, line \d+: .*{people.CALLED[function]}"
    ) as caught:
        ours = lw.solve_ivp(function, SPAN, START)
    assert [warning.filename for warning in caught] == [__file__]
    if function is people.keeps_a_log:
        assert len(people.LOG) >= ours.nfev
        assert all(isinstance(t, float) for t in people.LOG)
    assert_like_scipy(function, ours)


def test_random_numbers_are_drawn_as_scipy_would_draw_them():
    def solved(solve):
        random = np.random.default_rng(0)
        return solve(lambda t, y: 0.01 * random.normal() - y, (0, 1), [1])

    with pytest.warns(lw.LinkworkWarning, match="draws random numbers"):
        assert solved(lw.solve_ivp).y == pytest.approx(solved(integrate.solve_ivp).y)


def test_a_changed_global_changes_the_result_and_compiles_nothing(monkeypatch):
    before = lw.solve_ivp(people.a_list, SPAN, START)
    monkeypatch.setattr(people, "DAMPING", 1)
    monkeypatch.setattr(jit.Kernel, "__init__", None)
    after = lw.solve_ivp(people.a_list, SPAN, START)
    assert abs(after.y[:, -1] - before.y[:, -1]).max() > 0.1
    assert_like_scipy(people.a_list, after)


def forced(t, y, k=3.0):
    return np.array([y[1], np.cos(t) - k * y[0] - 0.1 * y[1]])


def event(condition, **attributes):
    condition.__dict__.update(attributes)
    return condition


@pytest.mark.parametrize("method", ["RK23", "RK45", "DOP853"])
@pytest.mark.parametrize(
    "options",
    [
        {"t_eval": np.linspace(0, 6, 31), "args": (2.0,), "rtol": 1e-5},
        {"max_step": 0.3, "first_step": 0.01, "atol": [1e-3, 1e-8], "vectorized": True},
        {"t_span": [2, -3], "dense_output": True, "events": event(lambda t, y: y[0], direction=1)},
        {"y0": (1, 0), "events": [lambda t, y: y[1], lambda t, y: y[0] - 99]},
        {"events": event(lambda t, y: y[0], terminal=2), "t_eval": [0.5, 1, 5], "dense_output": True},
        {"t_span": (0, np.inf), "events": event(lambda t, y: t - 5, terminal=True)},
        {"events": event(lambda t, y: t - 6, terminal=True), "t_eval": [1.0, 6.0]},
    ],
)
def test_every_field_is_scipys(method, options):
    call = {"fun": forced, "t_span": SPAN, "y0": START, "method": method} | options
    ours, theirs = lw.solve_ivp(**call), integrate.solve_ivp(**call)
    assert ours.keys() == theirs.keys()
    for field in ("message", "success", "status", "njev", "nlu"):
        assert ours[field] == getattr(theirs, field)
    for field in ("t", "y", "t_events", "y_events"):
        assert (ours[field] is None) == (theirs[field] is None)
        for mine, expected in zip(ours[field], theirs[field], strict=True) if ours[field] is not None else ():
            np.testing.assert_allclose(mine, expected, atol=1e-7, strict=True)
    assert (ours.sol is None) == (theirs.sol is None)
    if ours.sol:
        assert (ours.sol.t_min, ours.sol.t_max) == pytest.approx((theirs.sol.t_min, theirs.sol.t_max))
        for t in (0.5, np.linspace(theirs.sol.t_min, theirs.sol.t_max, 50)):
            np.testing.assert_allclose(ours.sol(t), theirs.sol(t), atol=1e-9, strict=True)


def test_the_signature_is_scipys():
    ours, theirs = (inspect.signature(each).parameters.values() for each in (lw.solve_ivp, integrate.solve_ivp))
    assert [(each.name, each.default) for each in ours] == [(each.name, each.default) for each in theirs]


def test_it_finds_the_events_that_scipy_steps_over():
    call = {"fun": lambda t, y: [y[1], -9.81], "t_span": (0, 4), "y0": [0, 20], "events": lambda t, y: y[0] - 20}
    assert len(integrate.solve_ivp(**call).t_events[0]) == 0
    assert lw.solve_ivp(**call).t_events[0] == pytest.approx([1.757715621772, 2.319756345608], abs=1e-12)


def test_an_event_function_that_branches():
    result = lw.solve_ivp(lambda t, y: [1], (0, 9), [0], events=event(lambda t, y: 0 if y[0] > 2 else 1, terminal=True))
    assert (result.status, result.t[-1]) == (1, pytest.approx(2))


@pytest.mark.parametrize(
    "options",
    [
        {"fun": lambda t, y: 1j * y, "y0": [1 + 0j]},
        {"method": "LSODA", "min_step": 1e-9},
        {"method": "BDF", "fun": lambda t, y: -y, "y0": np.ones(101)},
        {"method": integrate.RK23},
        {"t_span": (1, 1)},
        {"fun": lambda t, y: -y, "y0": np.ones(5000)},
        {"fun": lambda t, y: np.full((300, 300), -1e-3) @ y, "y0": np.ones(300)},
    ],
)
def test_the_rest_is_passed_to_scipy(options):
    call = {"fun": forced, "t_span": SPAN, "y0": START} | options
    assert np.array_equal(lw.solve_ivp(**call).y, integrate.solve_ivp(**call).y)


@pytest.mark.parametrize(
    "options", [{"method": "RK54"}, {"t_eval": [2, 1]}, {"y0": [[1, 2]]}, {"max_step": 0}, {"atol": -1}]
)
def test_what_scipy_refuses_is_refused(options):
    with pytest.raises(ValueError):
        lw.solve_ivp(**{"fun": forced, "t_span": SPAN, "y0": START} | options)


def test_the_stiff_method():
    result = lw.solve_ivp(lambda t, y: -1e6 * (y - np.cos(t)), (0, 3), [0], "stiff", rtol=1e-6, dense_output=True)
    assert result.sol(2)[0] == pytest.approx(math.cos(2), abs=1e-5)
    assert 0 < result.nlu < 200


def test_nan_ends_the_run_with_the_time_the_state_and_the_line():
    def drains(t, y):
        level = y[0] - 0.5
        return [-1, math.log(level)]

    line = drains.__code__.co_firstlineno + 2
    with pytest.warns(
        lw.LinkworkWarning, match=rf"y\[1\] is not a number just past t = 0.5, where y\[0\] = 0.5.*line {line}"
    ):
        result = lw.solve_ivp(drains, (0, 1), [1, 0])
    assert (result.success, result.status, result.t[-1]) == (False, -1, pytest.approx(0.5))


class Halt(Exception):
    pass


@pytest.mark.filterwarnings("ignore:.*called at every step")
@pytest.mark.parametrize(
    ("late", "kind", "words"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "by zero"),
        (lambda: None, ValueError, "None"),
        (lambda: [1, 2], ValueError, "2 values"),
    ],
)
def test_a_function_that_goes_wrong_in_mid_run(late, kind, words):
    with pytest.raises(kind, match=words) as caught:
        lw.solve_ivp(lambda t, y: [1] if t < 2 else late(), (0, 3), [0], max_step=0.25, first_step=0.25)
    assert "at t = 2 with y[0] = 2" in str(caught.value)
    assert "test_solve_ivp.py, line" in str(caught.value)


@pytest.mark.filterwarnings("ignore:.*called at every step")
def test_a_users_own_exception_comes_through_as_it_is():
    def halts(t, y):
        if t > 1:
            raise Halt(t, y)
        return y

    with pytest.raises(Halt) as caught:
        lw.solve_ivp(halts, (0, 3), [1])
    assert caught.value.args[0] > 1
    assert "halts raised this at t = " in caught.value.__notes__[0]


def test_ctrl_c_gets_out_of_a_function_that_is_called():
    script = (
        "import linkwork as lw; lw.solve_ivp; print(flush=True)\n"
        "lw.solve_ivp(lambda t, y: [y[1], -float(str(y[0]))], (0, 1e9), [1, 0], max_steps=10**12, t_eval=[1])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(2)
        child.send_signal(signal.SIGINT)
        try:
            assert child.communicate(timeout=20)[1].strip().endswith(b"KeyboardInterrupt")
        finally:
            child.kill()


def clamps(t, y):
    y[0] = max(y[0], 0)
    return [-1 + 2 * (t > 3), y[0]]


def clamps_by_mask(t, y):
    y[y < 0] = 0
    return [-1 + 2 * (t > 3), y[0]]


@pytest.mark.parametrize("function", [clamps, clamps_by_mask])
def test_a_function_that_writes_to_its_state_gets_scipys_answer(function):
    with pytest.warns(lw.LinkworkWarning, match="writes to its y"):
        ours = lw.solve_ivp(function, SPAN, [1.0, 0.0])
    assert np.array_equal(ours.y, integrate.solve_ivp(function, SPAN, [1.0, 0.0]).y)


def test_an_event_that_sets_what_the_derivative_reads():
    mode = {"on": 1.0}

    def switches(t, y):
        if y[0] > 2:
            mode["on"] = 0.0
        return y[0] - 2

    with pytest.warns(lw.LinkworkWarning, match="keeps state"):
        result = lw.solve_ivp(lambda t, y: [mode["on"]], (0, 5), [1], events=switches, max_step=0.01)
    assert result.y[0, -1] == pytest.approx(2, abs=0.02)
