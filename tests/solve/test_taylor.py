import math

import numpy as np
import problems
import pytest
from support import LEVEL, PENDULUM, double_pendulum, exact_swing

import linkwork as lw
from linkwork.solve.requests import single_job
from linkwork.solve.results import solve_one
from linkwork.solve.settings import Settings


@pytest.mark.parametrize("order", [6, 8])
def test_order_of_convergence(order):
    def error(n):
        run = solve_one(single_job(PENDULUM, Settings(0, 2, "taylor", dt=2 / n, order=order), [1, 0], {}))
        return np.abs(run.x - exact_swing(1, run.t)).max()

    assert math.log2(error(40) / error(80)) == pytest.approx(order, abs=0.25)


@pytest.mark.parametrize("tolerance", [1e-5, 1e-9, 1e-14])
def test_the_error_follows_the_tolerance_between_steps_too(tolerance):
    run = lw.simulate(PENDULUM, [2, 0], until=5, every=0.01, method="taylor", rtol=tolerance, atol=tolerance)
    assert np.abs(run.x - exact_swing(2, run.t)).max() < 30 * tolerance
    assert run.steps < 100


SMOOTH = [
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "atanh",
    "exp",
    "expm1",
    "log",
    "log1p",
    "sqrt",
    "erf",
    "cbrt",
]
FORMS = [f"{name}(u)" for name in SMOOTH] + [
    "acosh(1 + u)",
    "1/u",
    "x/u",
    "u^2.7",
    "u^u",
    "2^u",
    "atan2(u, x)",
    "hypot(u, x)",
]


@pytest.mark.parametrize(
    "form", [*FORMS, "abs(u - 2) * max(u, 0) * min(u, 9) * mod(7 + u, 2 + x/99)", "u^2 if u > 0 else sqrt(u - 5)"]
)
def test_the_series_of_each_operation(form):
    # One fixed step is right only if every coefficient is: there is no step control to make up for a wrong one.
    system = lw.ode({"x": form}, outputs={"u": "0.4 + t/2 + x*x/9"})
    expected = lw.simulate(system, [0.2], until=0.06, method="dop853", dt=1e-3).final
    assert lw.simulate(system, [0.2], until=0.06, method="taylor", dt=0.06).final == pytest.approx(expected, rel=3e-12)


@pytest.mark.parametrize(
    ("derivative", "start", "end"),
    [("-abs(x - 1) - 1", 2, 1 - math.expm1(3 - math.log(2))), ("31 * (t/3)^30 / 3", 0, 1), ("max(1 - x, 0)^1.5", 2, 2)],
)
def test_corners_and_vanishing_terms_are_noticed(derivative, start, end):
    assert lw.simulate(lw.ode({"x": derivative}), [start], 3, method="taylor").final[0] == pytest.approx(end, rel=1e-7)


def test_a_published_orbit():
    orbit = problems.ARENSTORF
    run = lw.simulate(lw.ode(orbit.derivative, 4), orbit.start, orbit.until, method="taylor", rtol=1e-14, atol=1e-14)
    np.testing.assert_allclose(run.final, orbit.end, atol=1e-8)


def test_it_reports_blow_up_and_stiffness():
    with pytest.warns(lw.LinkworkWarning, match="grows without bound near t = 1,"):
        lw.simulate(lw.ode({"y": "y^2"}), [1], until=3, method="taylor")
    with pytest.warns(lw.LinkworkWarning, match="stiff .* holds taylor to steps under 0.000"):
        lw.simulate(lw.ode({"y": "-1e4 * (y - cos(t))"}), [0], until=3, method="taylor")


@pytest.mark.parametrize(
    ("system", "rtol", "method"),
    [
        (double_pendulum(), 1e-6, "dop853"),
        (double_pendulum(), 1e-13, "taylor"),
        (lw.ode({"x": "-abs(x)"}), 1e-13, "dop853"),
        (lw.load("rope"), 1e-13, "dop853"),
    ],
)
def test_the_default_method_depends_on_the_problem_alone(system, rtol, method):
    start = np.resize(LEVEL, len(system.states)) / 100
    run = lw.simulate(system, start, until=0.2, rtol=rtol)
    assert run._job.settings.method == method
    assert np.array_equal(lw.ensemble(system, [start] * 3, until=0.2, rtol=rtol).final[1], run.final)


def test_what_it_cannot_take_is_refused():
    with pytest.raises(lw.InputError, match="instructions, and the limit is 100,000"):
        lw.simulate(lw.chain([lw.Link.rod(1, 1)] * 200), until=1, method="taylor")


@pytest.mark.parametrize(
    ("equations", "start", "until"),
    [
        ({"x": "v", "v": "-x - 0.3*tanh(v/0.01)"}, [3, 0], 10),
        ({"x": "tanh(100*(t - 1))"}, [0], 3),
        ({"x": "v", "v": "-x + 1/(1 + exp(-100*(t - 3)))"}, [1, 0], 10),
        ({"x": "v", "v": "2*x*exp(-x^2)"}, [-10, 1], 20),
        ({"x": "v", "v": "-x + exp(-(t - 10)^2)"}, [0, 0], 20),
        ({"x": "sin(t)^14"}, [0], 2 * math.pi),
        ({"x": "1e4 * t^20 * (1 - t)^2"}, [0], 1),
        ({"x": "v", "v": "-x + 1/(1 + (t/3)^60)"}, [0, 0], 10),
        ({"x": "v", "v": "-x + 1/(1 + (100*(t - 5))^2)"}, [1, 0], 10),
        ({"x": "v", "v": "12/x^13"}, [50, -1], 100),
    ],
)
@pytest.mark.parametrize("method", ["taylor", None])
def test_what_the_series_cannot_see_coming_is_not_stepped_over(equations, start, until, method):
    system = lw.ode(equations)
    expected = lw.simulate(system, start, until, method="dop853", rtol=1e-12, max_step=until / 5000).final
    assert lw.simulate(system, start, until, method=method).final == pytest.approx(expected, rel=1e-6, abs=1e-7)


def test_a_purely_relative_tolerance():
    run = lw.simulate(lw.ode({"x": "v", "v": "-x"}), [1e-120, 0], until=10, atol=0, method="taylor")
    assert run.final * 1e120 == pytest.approx([math.cos(10), -math.sin(10)], rel=1e-7)
