import math
import pickle

import numpy as np
import problems
import pytest
from scipy.linalg import expm
from support import rates

import linkwork as lw
from linkwork.native.targets import jit


def spring(t, x, u, p):
    return [x[1], u[0] - p["k"] * x[0]]


SPRING = lw.ode(spring, states=["x", "v"], inputs=["force"], params={"k": 10.0}, outputs={"pull": "k * x"})


def test_a_function_with_inputs_and_parameters():
    run = lw.simulate(SPRING, [0, 0], until=5, inputs={"force": 8}, params={"k": 4})
    np.testing.assert_allclose(run["pull"], 8 * (1 - np.cos(2 * run.t)), atol=1e-7)
    assert np.array_equal(
        lw.simulate(pickle.loads(pickle.dumps(run.system)), [1, 0], 1).x, lw.simulate(SPRING, [1, 0], 1).x
    )


def test_a_changed_captured_number_changes_the_result_and_compiles_nothing(monkeypatch):
    def decay(rate):
        return lw.simulate(lw.ode(lambda t, x: -rate * x, ["x"]), [1], until=1).final[0]

    assert decay(2.0) == pytest.approx(math.exp(-2))
    monkeypatch.setattr(jit.Kernel, "__init__", None)
    assert [decay(rate) for rate in (0, 1, 3.5)] == pytest.approx(np.exp([0, -1, -3.5]))


def test_a_function_that_cannot_be_traced_is_called_in_runs_ensembles_and_the_stiff_method():
    def bilinear(t, x, u, p):
        return [x[1], -{True: p["k"], False: 1}[x[0] > 0] * x[0]]

    line = bilinear.__code__.co_firstlineno + 1
    with pytest.warns(lw.LinkworkWarning, match=rf"test_ode.py, line {line}: bilinear needs.*np.where") as caught:
        system = lw.ode(bilinear, ["x", "v"], params={"k": 4})
        period = 1.5 * math.pi
        finals = [lw.simulate(system, [1, 0], period, method=method).final for method in ("dop853", "stiff")]
        runs = lw.ensemble(system, [1, 0], period, params={"k": [4, 1] * 10})
    assert len(caught) == 1
    np.testing.assert_allclose([*finals, *runs.final[-2:]], [[1, 0], [1, 0], [1, 0], [0, 1]], atol=1e-6)


@pytest.mark.parametrize(("problem", "error"), [(problems.ARENSTORF, 1e-8), (problems.PLEIADES, 1e-10)])
def test_published_orbits(problem, error):
    run = lw.simulate(
        lw.ode(problem.derivative, len(problem.start)), problem.start, problem.until, rtol=1e-13, atol=1e-14
    )
    np.testing.assert_allclose(run.final, problem.end, atol=error)


@pytest.mark.parametrize("law", ["1e4 * d^1.5 if d > 0 else 0", lambda t, x: np.where(x[0] > 0, 1e4 * x[0] ** 1.5, 0)])
def test_the_unused_branch_leaks_no_nan_into_value_or_slope(law):
    from linkwork.model.calculus import along
    from linkwork.native.rowwise import RowWise

    system = lw.ode({"d": law})
    states = np.array([[-0.01], [0.01]])
    arguments = [*system.arguments([0.0], states, system.values[None]), np.zeros((1, 1)), np.ones((1, 1))]
    assert rates(system, states)[:, 0] == pytest.approx([0, 10])
    assert RowWise(along(system.equations.derivative))(2, arguments)[:, 0] == pytest.approx([0, 1500])


@pytest.mark.parametrize("method", ["rk45", "dop853", "stiff"])
@pytest.mark.parametrize(
    ("derivative", "outcome", "end", "words", "exact"),
    [
        (
            lambda t, y: np.sqrt(y - 2),
            "UNDEFINED",
            0,
            r"of y is not a number at t = 0, where y = 1\. See .*test_ode.py",
            np.exp,
        ),
        (lambda t, y: y**2, "DIVERGED", 1, "y grows without bound near t = 1,", lambda t: 1 / (1 - t)),
        (
            lambda t, y: -math.sqrt(y[0]),
            "UNDEFINED",
            2,
            r"just past t = (2|1.9999).*line \d+",
            lambda t: (1 - t / 2) ** 2,
        ),
        (lambda t, y: -1 / y, "STALLED", 0.5, "singularity", lambda t: np.sqrt(1 - 2 * t)),
    ],
)
def test_breakdowns_are_told_apart_and_keep_what_came_before(derivative, outcome, end, words, exact, method):
    with pytest.warns(lw.LinkworkWarning, match=words):
        run = lw.simulate(lw.ode(derivative, ["y"]), [1], until=3, method=method)
    assert (run.outcome.name, run.t_end) == (outcome, pytest.approx(end, abs=1e-4))
    early = run.t <= 0.99 * end
    np.testing.assert_allclose(run["y"][early], exact(run.t[early]), rtol=1e-5, atol=1e-9)


def test_chattering_ends_at_the_step_limit_with_advice():
    system = lw.ode({"x": "v", "v": "-x - 0.15 * sign(v)"})
    with pytest.warns(lw.LinkworkWarning, match="use an event or friction"):
        run = lw.simulate(system, [1, 0], times=[5, 20], method="rk45")
    assert run.outcome == lw.Outcome.STEP_LIMIT
    assert run.final[0] == pytest.approx(-0.1, abs=1e-4)


def test_second_order_matrices_agree_with_the_matrix_exponential():
    mass, damping, stiffness = np.array([[2, 0.5], [0.5, 1]]), [0.1, 0.3], np.array([[6, -2], [-2, 4]])
    system = lw.second_order(mass=mass, damping=damping, stiffness=stiffness)
    assert (system.states, system.inputs) == (("x1", "x2", "v1", "v2"), ("force1", "force2"))
    matrix = np.zeros((5, 5))
    matrix[:2, 2:4] = np.eye(2)
    matrix[2:4] = np.linalg.solve(mass, np.column_stack([-stiffness, -np.diag(damping), [0, 3]]))
    run = lw.simulate(system, [1, 0, 0, -1], until=7, inputs={"force2": 3}, rtol=1e-12)
    np.testing.assert_allclose(run.final, (expm(7 * matrix) @ [1, 0, 0, -1, 1])[:4], atol=1e-10)
    assert run["energy"][0] == pytest.approx(3.5)


def test_second_order_from_numbers_or_a_function():
    by_numbers = lw.second_order(mass=2, stiffness=1)
    by_function = lw.second_order(lambda t, x, v: -4 * x, ["tilt"])
    assert (by_numbers.states, by_function.states) == (("x", "v"), ("tilt", "tilt_rate"))
    for run in (lw.simulate(by_numbers, [1, 0], 3, params={"stiffness": 8}), lw.simulate(by_function, [1, 0], 3)):
        assert run.final == pytest.approx([math.cos(6), -2 * math.sin(6)], abs=1e-8)


def test_one_plain_step():
    assert lw.rk4(lambda t, y, k: k * y, 0, 0.5, 1.0, 2) == pytest.approx(1 + 1 + 1 / 2 + 1 / 6 + 1 / 24, rel=1e-15)
    assert lw.rk4(lambda t, y: [4 * t**3, y[1] * 0], 1, 1, [1, 7]) == pytest.approx([16, 7], rel=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        "-x^2 + 2^-x - 2^3^x",
        "1 - x - 2 / x / 4 * 3",
        "(-7*x) % 3 + mod(x, -2)",
        "2 if 0 < x < 1 else 3 if not x > 0 or x == 5 else 4",
        "atan2(x, -1) * hypot(x, 2) + max(x, 0.5) - min(x, .5e0) * abs(-x)",
        "tanh(x) + log10(x*x) + floor(x) + radians(pi)",
    ],
)
def test_text_means_what_python_means(text):
    names = vars(math) | {"mod": lambda a, b: a % b}
    points = [-1.3, 0.4, 1.7]
    expected = [eval(text.replace("^", "**"), names | {"x": x}) for x in points]
    assert rates(lw.ode({"x": text}), np.c_[points])[:, 0] == pytest.approx(expected, rel=1e-14)


def test_text_takes_long_sums_and_any_name():
    system = lw.ode({"θ": " + ".join(["lambda*θ"] * 3000)}, params={"lambda": 0.5})
    assert rates(system, [2])[0, 0] == 3000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2 * spede", 'column 5 .*unknown name "spede". Did you mean "speed"'),
        ("1 + speed.real", "column 5 .*attributes are not allowed"),
        ("(1).__class__", "column 4 "),
        ("__import__('os')", 'column 1 .*unknown function "__import__"'),
        ("import os", 'column 1 .*unknown name "import"'),
        ("speed[0]", "column 6 "),
        ("2 speed", r"column 3 .*such as \*"),
        ("sin(speed, 1)", "sin takes 1 value, but has 2"),
        ("(speed", 'column 7 .*expected "\\)", but found the end'),
        ("", "column 1 "),
        ("(" * 5000 + "1" + ")" * 5000, "column 102 .*more than 100 deep"),
        ("-" * 5000 + "1", "more than 100 deep"),
        ("1+" * 60_000, "limit is 100,000"),
    ],
)
def test_bad_text_is_refused_with_its_column(text, words):
    with pytest.raises(lw.InputError, match=r"equations\.speed at .*" + words):
        lw.ode({"speed": text})


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: lw.ode(spring), "say what the states are"),
        (lambda: lw.ode(lambda x: x, ["x"]), r"must take \(t, x, u, p\)"),
        (
            lambda: lw.ode(lambda t, x: [1], {"x": 3, "v": 4}),
            r"test_ode.py, line \d+\) returned 1 value at t = 0 with x = 3, v = 4, but 2",
        ),
        (lambda: lw.ode(lambda t, x: None, ["x"]), "returned None .* Is a return missing"),
        (lambda: lw.ode({"x": "k"}, params={"x": 1}), '"x" is used twice'),
        (lambda: lw.ode({"x": "a"}, outputs={"a": "b", "b": "a"}), "a -> b -> a"),
        (lambda: lw.ode({"x": "1"}, friction={"v": 1}), "friction.v is not a state"),
        (lambda: lw.ode({"x": "1"}, units={"y": "m"}), 'unknown name "y"'),
        (lambda: lw.second_order(mass=[[1, 1], [1, 1]]), "singular"),
        (lambda: lw.second_order(mass=[1, 1], stiffness=[1, 2, 3]), "mass must be finite, and a number, 3 numbers"),
        (lambda: lw.second_order(mass=0), "mass must be above zero"),
    ],
)
def test_bad_equations_are_refused_by_name(build, words):
    with pytest.raises(lw.InputError, match=words):
        build()


def test_a_mistake_in_a_function_keeps_its_type_and_gains_the_line_time_and_state():
    with pytest.raises(KeyError, match=r"spring raised this at t = 0 with x = 0, v = 0, in .*test_ode.py, line \d+"):
        lw.ode(spring, ["x", "v"], inputs=["force"], params={"stiffness": 1})


def test_a_run_is_not_redrawn_from_a_function_that_has_changed():
    rate = {"k": 1}
    with pytest.warns(lw.LinkworkWarning, match="called at every step"):
        run = lw.simulate(lw.ode(lambda t, x: -rate["k"] * float(str(x[0])), 1), [1], until=1, every=0.01)
    assert run.at([0.505]).x[0] == pytest.approx(math.exp(-0.505), rel=1e-8)
    rate["k"] = 2
    with pytest.warns(lw.LinkworkWarning, match="no longer gives"):
        assert run.at([0.505]).x[0] == pytest.approx(math.exp(-0.505), rel=1e-4)


def test_a_state_is_an_angle_as_declared_whatever_its_unit():
    equations, units = {"a": "1", "b": "1"}, {"b": "rad", "gap": "rad"}
    system = lw.ode(equations, units=units, angles="a", outputs={"gap": "a - b", "sum": "a + b"})
    assert list(filter(system.is_angle, system.names)) == ["a", "gap"]
