"""Functions with an `if`, a look-up or Numba are compiled, and give what they give when they are called."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, interpolate, linalg, special
from support import rates

import linkwork as lw
from linkwork.model.tracing.branching import MOST_PATHS
from linkwork.model.tracing.replaying import replay
from linkwork.native.targets import jit
from linkwork.solve import readout
from linkwork.solve.requests import still_job

TIGHT = {"rtol": 1e-10, "atol": 1e-10}


def assert_compiled_equals_plain(function, points, **tolerance):
    """`function` takes one number, or as many as each of the points has."""
    points = np.reshape(np.array(points, dtype=float), (len(points), -1))
    size = points.shape[1]
    system = lw.ode(lambda t, x: [function(*x), *[0] * (size - 1)], size)
    assert not system.equations.calls_python
    job = still_job(system)
    found = readout.evaluate(job, None, [0], np.zeros((1, 1)), points[None])[0, :, 0]
    np.testing.assert_allclose(found, [function(*point) for point in points], **({"atol": 1e-13} | tolerance))


def saturates(x):
    if x > 1:
        return 1
    elif x < -1:
        return -1
    return x


def dead_zone(x):
    force = 0.0
    if not -0.5 < x < 0.5 and x != 2:
        force = math.sqrt(abs(x) - 0.5)
    return force


def schedule(x):
    """Without what it knows of x, each step of this would double the paths."""
    for n in range(-10, 10):
        if n / 4 <= x < (n + 1) / 4:
            return n**2
    return -1


def no_else(x):
    if x < 0:
        y = -2 * x
    elif x >= 0:
        y = x
    return y


def counts_down(x):
    x = min(abs(x), 3)
    for _ in range(4):
        if x >= 1:
            x -= 1
    return x


ONE_ARGUMENT = [
    saturates,
    dead_zone,
    schedule,
    no_else,
    counts_down,
    lambda x: x and 1 / x,
    lambda x: sum(x - n / 4 for n in range(-6, 6) if x - n / 4 >= 0) + sum(1 for n in range(9) if n - x > 0),
    lambda x: (x > 1 or x < -2) * 3,
    lambda x: sorted([x, 1, -x])[1],
    lambda x: max([x, 0.5], key=abs),
    lambda x: int(x),
    lambda x: 1 if int(3 * x) % 2 == 0 else -1,
    lambda x: isinstance(int(x), int) + np.zeros(2, dtype=int)[0] + int("7"),
]


@pytest.mark.parametrize("function", ONE_ARGUMENT)
def test_every_path_is_compiled(function):
    assert_compiled_equals_plain(function, np.arange(-24, 25) / 8)


COMPARISON = st.tuples(st.sampled_from("xy"), st.sampled_from(["<", "<=", ">", ">=", "=="]), st.sampled_from("xy01"))
CONDITION = st.recursive(
    COMPARISON.map(" ".join),
    lambda inner: st.tuples(inner, st.sampled_from(["and", "or", "and not"]), inner).map(lambda c: f"({' '.join(c)})"),
    max_leaves=2,
)
PROGRAM = st.recursive(
    st.sampled_from(["x", "y", "2", "x * y", "(x < y)"]),
    lambda inner: st.tuples(inner, CONDITION, inner).map(lambda parts: "({} if {} else {})".format(*parts)),
    max_leaves=4,
)


@given(PROGRAM)
def test_random_programs(text):
    function = eval(f"lambda x, y: {text}")
    tape = lw.ode(lambda t, s: [function(*s), 0], 2).traced_functions[0].tape
    for x in (-1, 0, 0.5, 1, 2, math.nan):
        for y in (-1, 0, 0.5, 1, math.nan):
            np.testing.assert_equal(replay(tape, np.array([0, x, y]))[tape.results[0]], float(function(x, y)))


def test_a_saturation_takes_scipys_steps_and_compiles_once(monkeypatch):
    def rate(t, y, limit):
        u = -7 * y[0] - 0.2 * y[1]
        if u > limit:
            u = limit
        elif u < -limit:
            u = -limit
        return [y[1], u]

    lw.solve_ivp(rate, (0, 10), [1, 0], args=(1.5,))
    monkeypatch.setattr(jit.Kernel, "__init__", None)
    ours, theirs = (solve(rate, (0, 10), [1, 0], args=(2.5,)) for solve in (lw.solve_ivp, integrate.solve_ivp))
    np.testing.assert_allclose(ours.y, theirs.y, atol=1e-6, strict=True)


def test_a_brief_pulse_is_not_stepped_over():
    def rate(t, x):
        if 50 < t < 50.001:
            return [1000, 1]
        return [1000 if 70 < x[1] < 70.001 else 0, 1]

    assert lw.simulate(lw.ode(rate, 2), until=100).final[0] == pytest.approx(2, abs=1e-8)


def test_and_and_or_in_an_event_are_logic():
    ball = lw.ode({"z": "v", "v": "-9.81"})
    runs = [
        lw.simulate(ball, [1, 0], 2, events=lw.Event(when, reset={"v": "-0.8 * v"}))
        for when in ("z < 0 and v < 0", lambda t, x: x[0] < 0 and x[1] < 0)
    ]
    assert len(runs[0].events["event1"].t) == 3
    assert runs[1].events["event1"].t == pytest.approx(runs[0].events["event1"].t, abs=1e-12)


def walls(t, y):
    force = -y
    for n in range(len(y)):
        if y[n] < 0:
            force[n] *= 2
    return force


def test_too_many_paths_are_called_with_a_warning():
    most = int(math.log2(MOST_PATHS))
    assert not lw.ode(walls, most).equations.calls_python
    with pytest.warns(lw.LinkworkWarning, match=f"line {walls.__code__.co_firstlineno + 3}: .* {MOST_PATHS} paths"):
        assert lw.solve_ivp(walls, (0, 1), [-1] * (most + 1), **TIGHT).y[0, -1] == pytest.approx(-math.exp(-2))


def test_a_loop_without_an_end_in_sight_is_called():
    def wrapped(t, y):
        while t > 1:
            t -= 1
        return [t]

    with pytest.warns(lw.LinkworkWarning, match="paths"):
        assert lw.solve_ivp(wrapped, (0, 3), [0], **TIGHT).y[0, -1] == pytest.approx(1.5, abs=1e-6)


class Overflow(Exception):
    pass


def fills(t, y):
    if y[0] > 2:
        raise Overflow(f"it is full at {t:.2f}")
    return [1]


@pytest.mark.parametrize(
    "solve",
    [
        lambda until: lw.solve_ivp(fills, (0, until), [0]).y[0, -1],
        lambda until: lw.simulate(lw.ode(fills, 1), until=until).final[0],
        lambda until: lw.ensemble(lw.ode(fills, 1), [[-9], [0], [-5], [-9]], until).final[1, 0],
        lambda until: lw.simulate(lw.ode({"x": "1"}), until=until, events=lambda t, x: fills(t, x)[0]).final[0],
    ],
)
def test_an_exception_is_raised_only_on_a_path_that_is_taken(solve):
    assert solve(1.5) == pytest.approx(1.5)
    with pytest.raises(Overflow):
        solve(3)


def test_a_run_may_end_where_its_function_does():
    def rate(t, y):
        if t > 2:
            raise ValueError
        return [1]

    assert lw.simulate(lw.ode(rate, 1), until=2).final[0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        (lambda t: math.sin(t) / t if t > 0 else 1, special.sici(3)[0]),
        (lambda t: math.sin(t - 2) / (t - 2) if t > 2 else 0, special.sici(1)[0]),
        (lambda t: math.sin(2 - t) / (2 - t) if t < 2 else 1, special.sici(2)[0] + 1),
        (lambda t: (t - 1) ** -0.1 if t > 1 else 0, 2**0.9 / 0.9),
    ],
)
def test_an_if_guards_a_singular_point(rate, area):
    found = [
        lw.simulate(lw.ode({"x": "u"}, inputs=["u"]), until=3, inputs={"u": rate}).final[0],
        lw.odeint(lambda y, t: rate(t), 0, [0, 3])[-1, 0],
        lw.solve_ivp(lambda t, y: [rate(t)], (0, 3), [0], "Radau", rtol=1e-6).y[0, -1],
    ]
    assert found == pytest.approx([area] * 3, abs=1e-6)


def test_an_error_that_a_comparison_would_hide_is_raised():
    with pytest.raises(ValueError, match="raised this at t"):
        lw.solve_ivp(lambda t, y: [-1 if math.sqrt(y[0]) > 0.5 else -2], (0, 3), [1])
    with pytest.raises(ValueError):
        lw.odeint(lambda y, t: -max(1, math.sqrt(y[0])), 1, [0, 10])


def test_a_table_of_narrow_numbers_is_called():
    readings = np.array([100, 20_000], dtype=np.int16)
    with pytest.warns(lw.LinkworkWarning, match="table of int16"):
        lw.ode(lambda t, x: [readings[int(t) % 2] / 5], 1)


def test_data_of_about_one_length_share_their_code(monkeypatch):
    def area(size):
        table = pd.DataFrame({"t": np.linspace(0, 2, size), "u": np.linspace(1, 3, size)})
        return lw.odeint(lambda y, t: np.interp(t, table.t, table["u"]), 0, np.linspace(0, 2, 99))[-1, 0]

    assert area(20) == pytest.approx(4)
    monkeypatch.setattr(jit, "object_code", None)
    assert area(200) == pytest.approx(4)


def test_a_path_that_writes_to_y_but_is_not_taken_keeps_the_call_here():
    def clamps(t, y):
        if y[0] < 0:
            y[0] = 0
        return -y

    with pytest.warns(lw.LinkworkWarning, match="writes to its y, so it is called"):
        assert lw.solve_ivp(clamps, (0, 1), [1], "stiff", **TIGHT).y[0, -1] == pytest.approx(math.exp(-1))


KNOTS = np.array([-2, -1.25, 0, 0.5, 1.75, 2])
VALUES = np.array([1, -2, 0.5, 3, 0, 1])
WIDE = np.arange(-24, 25) / 8


@pytest.mark.parametrize("kind", ["linear", "nearest", "nearest-up", "previous", "next", "zero", "quadratic", "cubic"])
@pytest.mark.parametrize("outside", ["extrapolate", (-7, 7), math.nan])
def test_interp1d(kind, outside):
    curve = interpolate.interp1d(KNOTS, VALUES, kind, bounds_error=False, fill_value=outside)
    assert_compiled_equals_plain(lambda x: curve(x), WIDE)


@pytest.mark.parametrize(
    "curve",
    [
        interpolate.CubicSpline(KNOTS, VALUES),
        interpolate.CubicSpline(KNOTS, VALUES, bc_type="periodic"),
        interpolate.CubicSpline(KNOTS[:2], VALUES[:2]),
        interpolate.PchipInterpolator(KNOTS, VALUES),
        interpolate.Akima1DInterpolator(KNOTS, VALUES),
        interpolate.make_interp_spline(KNOTS, VALUES, 4),
    ],
)
def test_splines(curve):
    assert_compiled_equals_plain(lambda x: curve(x) + float(curve(x, 1)) * curve.derivative(2)(x), WIDE, atol=1e-10)


TABLE, LIST, MANY = np.array([VALUES, KNOTS]).T, VALUES.tolist(), np.linspace(-2.5, 2.5, 1001)
PAIR, ROWS = interpolate.CubicSpline(KNOTS, TABLE), interpolate.interp1d(KNOTS, TABLE.T, fill_value="extrapolate")
WAVE = np.sin(9 * MANY)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: VALUES[int(x)] * VALUES.sum(),
        lambda x: LIST[math.floor(x)],
        lambda x: TABLE[round(x), 1] + TABLE[int(x)] @ [1, 2] + TABLE.T[:, int(x)][0],
        lambda x: np.searchsorted(KNOTS, x) + 10 * np.searchsorted(KNOTS, x, side="right"),
        lambda x: np.interp(x, MANY, WAVE, left=5),
        lambda x: PAIR(x) @ ROWS(x),
        lambda x: PAIR(np.array([x, 1]))[0, 1] + ROWS([0, x])[1, 1],
        lambda x: interpolate.CubicSpline(KNOTS, 2 * VALUES)(x),
    ],
)
def test_other_look_ups(function):
    assert_compiled_equals_plain(function, WIDE)


def test_each_knot_of_a_long_record_is_located():
    t = np.linspace(0, 100, 20_001)
    force = np.where(np.arange(len(t)) == 12_345, 200.0, 0)
    record = interpolate.interp1d(t, force)
    system = lw.connect({"a": lw.ode(lambda t, x: [VALUES[int(t / 50)]], 1), "b": lw.ode(lambda t, x: [record(t)], 1)})
    assert lw.simulate(system, until=100).final == pytest.approx([-50, 1], abs=1e-8)
    with pytest.raises(ValueError, match="above the interpolation range"):
        lw.simulate(system, until=101)


def test_a_table_of_the_state_has_its_slope():
    spring = interpolate.CubicSpline(KNOTS, KNOTS**3 + 4 * KNOTS)
    system = lw.ode(lambda t, x: [x[1], -spring(x[0])], ["x", "v"])
    assert pytest.approx(np.array([[0, 1], [-4, 0]])) == lw.control.linearise(system).A
    exact = lw.simulate(lw.ode({"x": "v", "v": "-x^3 - 4*x"}), [1.9, 0], 5).final
    for method in ("dop853", "stiff", "taylor"):
        assert lw.simulate(system, [1.9, 0], 5, method=method).final == pytest.approx(exact, abs=1e-6)
    assert rates(pickle.loads(pickle.dumps(system)), [1, 0])[0] == pytest.approx([0, -5])


@pytest.mark.parametrize("options", [{}, {"assume_a": "pos"}, {"assume_a": "sym", "lower": True}, {"transposed": True}])
def test_scipys_linear_algebra(options):
    def function(x, y):
        matrix = np.array([[3 + x**2, y], [0.5, 2]])
        solved = linalg.solve(matrix, [x, 1], check_finite=False, **options)
        return solved @ linalg.inv(matrix) @ [1, 2] + linalg.det(matrix) * linalg.norm([x, y])

    assert_compiled_equals_plain(function, [[0, 1], [1, -1], [-2, 0.3]])


def test_numbas_function_is_looked_through_and_checked():
    numba = pytest.importorskip("numba")
    gains = np.ones(2)

    @numba.njit
    def rate(t, y):
        change = np.empty(2)
        for n in numba.prange(2):
            change[n] = -gains[n] * y[n] if t < 1 else 0.0
        return change

    assert lw.solve_ivp(rate, (0, 2), [1, 2], **TIGHT).y[1, -1] == pytest.approx(2 / math.e)
    gains[:] = 2  # Numba keeps the numbers that it compiled with, and its Python function does not.
    with pytest.warns(lw.LinkworkWarning, match="other results"):
        assert lw.solve_ivp(rate, (0, 2), [1, 2], **TIGHT).y[1, -1] == pytest.approx(2 / math.e)
