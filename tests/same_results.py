"""Another system gives the results that this one does.

`make platforms` runs this file as a script on x86 Linux, to save its results, and then as tests on the others.
Inputs are made by exact arithmetic, since NumPy's own functions differ between systems in the last bit.
"""

import functools
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import casadi as ca
import numpy as np
import pytest
from support import LEVEL, command, double_pendulum

import linkwork as lw
from linkwork.native.rowwise import RowWise
from linkwork.native.targets.target import WIDTHS

STARTS = np.random.default_rng(0).integers(-3000, 3000, (75, 4)) / 1024
METHODS = {"euler": {"dt": 1e-4}, "rk4": {"dt": 2e-3}, "rk45": {}, "dop853": {}, "taylor": {}, "stiff": {"rtol": 1e-6}}
# Those that go through the system's own BLAS, LAPACK or C library, by the relative difference that they may have.
CASES, TOLERANCES = {}, {}


def case(function=None, *, name=None, within=0):
    if function is None:
        return functools.partial(case, within=within)
    name = name or function.__name__
    CASES[name], TOLERANCES[name] = function, within
    return function


def flat(*parts):
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


def of_run(run):
    assert not run.outcome.failed
    return flat(run.t, run.x, run.steps, *(each.t for each in run.events.values()))


def of_runs(runs):
    assert np.isfinite(runs.final).all()
    return flat(runs.final, runs.t_end, runs.steps)


def by_method(method):
    """Ten seconds of chaos make a difference in any last bit plain."""
    options = {"until": 10, "method": method, **METHODS[method]}
    runs = lw.ensemble(double_pendulum(), STARTS[:20], threads=2, **options)
    return flat(of_run(lw.simulate(double_pendulum(), LEVEL, every=0.25, **options)), of_runs(runs))


def by_width(width):
    ball = lw.ode({"z": "v", "v": "-9.81 - 0.1 * v"})
    bounce = lw.Event("z", direction=-1, reset={"v": "-0.8 * v"}, stop=6, name="bounce")
    with mock.patch.dict(os.environ, LINKWORK_LANES=str(width)):
        runs = lw.ensemble(ball, abs(STARTS[:, :2]) + 0.5, until=20, events=bounce, method="rk45", threads=3)
    assert len(runs.events["bounce"].t) == 6 * len(STARTS)
    return flat(of_runs(runs), np.sort(runs.events["bounce"].t))


for method in METHODS:
    case(functools.partial(by_method, method), name=method)
for width in WIDTHS:
    case(functools.partial(by_width, width), name=f"events_at_width_{width}")


@case
def the_readmes_ensemble():
    arm = lw.chain([lw.Link.point(length=0.6, mass=0.5), lw.Link.rod(length=0.5, mass=0.7)])
    runs = lw.ensemble(arm, LEVEL, until=3, params={"link2.mass": np.arange(100, 2100) / 1000})
    return flat(of_runs(runs), runs["tip_y"])


@case
def a_long_chain():
    """Its frame is larger than a page of the stack."""
    return of_runs(lw.ensemble(lw.chain([lw.Link.rod(0.3, 1)] * 12), np.tile(STARTS[:9] / 4, 6), until=1, dt=1e-3))


@case
def a_switch_on_a_state():
    wall = lw.ode({"x": "v", "v": "-x - (400 * (x - 0.5) if x > 0.5 else 0)"})
    runs = lw.ensemble(wall, STARTS[:20, :2], until=10, method="rk45")
    return flat(of_run(lw.simulate(wall, [0, 2], until=10, method="rk45")), of_runs(runs))


@case
def friction_and_noise():
    block = lw.ode({"x": "v", "v": "push - x"}, inputs=["push"], friction={"v": (0.6, 0.4)})
    push = lw.signals.noise(1.0, period=0.25, seed=3) + lw.signals.sine(1.0, frequency=0.2)
    return of_run(lw.simulate(block, [0, 0], until=10, inputs={"push": push}, method="rk45"))


@case
def a_traced_function():
    def van_der_pol(t, y):
        return [y[1], 2 * (1 - y[0] * y[0]) * y[1] - y[0] + np.exp(-t) * np.cos(t)]

    result = lw.solve_ivp(van_der_pol, (0, 20), [2, 0], events=lambda t, y: y[0])
    return flat(result.t, result.y, *result.t_events)


@case
def a_function_that_is_called():
    calls = []

    def lorenz(t, x):
        calls.append(t)
        return [10 * (x[1] - x[0]), x[0] * (28 - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2]]

    with pytest.warns(lw.LinkworkWarning):
        run = lw.simulate(lw.ode(lorenz, states=["x", "y", "z"]), [1, 1, 1], until=5, method="rk45", rtol=1e-6)
    assert len(calls) > 6 * run.steps
    return of_run(run)


@case
def the_main_job():
    """With few frames in its film, which take most of the time under emulation."""
    with tempfile.TemporaryDirectory() as folder:
        done = command("run", "double-pendulum", "--set", "fps=1", "--out", folder)
        assert (done.returncode, done.stderr) == (0, "")
        assert sorted(os.listdir(folder)) == ["animation.gif", "plot.png", "summary.json", "trajectory.csv"]
        return np.frombuffer(Path(folder, "trajectory.csv").read_bytes(), np.uint8)


@case
def elementary_functions():
    x, y = ca.SX.sym("x"), ca.SX.sym("y")
    anywhere = [f(9 * x) for f in (ca.sin, ca.cos, ca.tan, ca.atan, ca.exp, ca.expm1, ca.sinh, ca.cosh, ca.tanh)]
    within_one = [f(x) for f in (ca.asin, ca.acos, ca.asinh, ca.atanh, ca.log1p)]
    others = [ca.log(2 + x), ca.acosh(2 + x), ca.sqrt(2 + x), (2 + x) ** y, ca.atan2(x, y), ca.hypot(x, y)]
    points = STARTS.reshape(2, -1, 1) / 3
    return RowWise(ca.Function("f", [x, y], [ca.vertcat(*anywhere, *within_one, *others)]))(150, list(points)).ravel()


@case(within=1e-12)
def functions_of_the_c_library():
    system = lw.ode({"x": "erf(2 - x) + sin(1e12 + x) / 1e9"})
    return lw.simulate(system, [0], until=3, dt=0.01).x.ravel()


@case(within=1e-8)
def a_designed_controller():
    loop = lw.load("double-inverted")
    return lw.simulate(loop, until=1, every=0.1).x.ravel()


@pytest.fixture(scope="module")
def reference():
    with np.load(os.environ["LINKWORK_REFERENCE"]) as saved:
        return dict(saved)


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_that_of_x86_linux(name, reference):
    found, expected = CASES[name](), reference[name]
    assert np.ptp(expected) > 0
    if TOLERANCES[name]:
        np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCES[name] * abs(expected).max())
    else:
        np.testing.assert_array_equal(found.view(f"u{found.itemsize}"), expected.view(f"u{expected.itemsize}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LINKWORK_CACHE"] = cache
        np.savez(sys.argv[1], **{name: function() for name, function in CASES.items()})
