"""SymPy expressions in place of text."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linkwork as lw
from linkwork.model.system import interpret

sp = pytest.importorskip("sympy")
t, x, v, k = sp.symbols("t x v k")
q = sp.Function("q")(t)


def derivative(system, state):
    return interpret(system.equations.derivative, system.arguments(0.0, np.array(state), system.values))


@pytest.mark.parametrize("state", [(0.3, -0.7), (-0.6, 0.2)])
def test_every_operation_has_sympys_own_value(state):
    unary = "sin cos tan cot sec csc asin acos atan sinh cosh tanh coth sech csch asinh atanh exp erf"
    expressions = [
        *(getattr(sp, name)(x) for name in f"{unary} Abs sign floor ceiling Heaviside re conjugate".split()),
        *(function(x, v) for function in (sp.atan2, sp.Max, sp.Min, sp.Mod)),
        *(sp.acosh(x + 2), sp.log(x + 2, 3), (x + 2) ** v, (x + 2) ** sp.Rational(-3, 2), sp.cbrt(x + 2), 1 / x**2),
        sp.pi * x / (3 * v) - sp.E + sp.log(x + 2, 5, evaluate=False),
        sp.Piecewise((x, (x > 0) & (v <= 0)), (v, sp.Eq(x, 1) | ~(sp.Ne(x, v) & (v >= 0))), (7, True)),
        sp.Derivative(sp.sin(x * v), x) + sp.Sum(x**k, (k, 0, 3)),
    ]
    system = lw.ode([v, x, *expressions], [x, v, *sp.symbols(f"y:{len(expressions)}")])
    expected = [float(each.doit().subs({x: state[0], v: state[1]})) for each in expressions]
    assert_allclose(derivative(system, [*state, *np.zeros(len(expressions))])[2:], expected, rtol=1e-14)


def test_ways_to_write_an_oscillator():
    systems = [
        lw.ode({x: v, v: -k * x}, params={k: sp.sqrt(4)}),
        lw.ode(sp.Matrix([v, -2 * x]), sp.Matrix([x, v])),
        lw.ode(sp.Eq(q.diff(t, 2), -2 * q)),
        lw.ode({q: q.diff(t), q.diff(t): -2 * q}),
        lw.lagrangian(v**2 / 2 - x**2, [x], rates=[v]),
        lw.lagrangian(sp.Derivative(2 * q, t) ** 2 / 8 - q**2, q),
        lw.lagrangian(q.diff(t) ** 2 / 2, [q], rates=["w"], forces={q: -2 * q}),
        lw.hamiltonian(v**2 / 2 + x**2, [x], momenta=[v]),
    ]
    assert_allclose([derivative(each, [3.0, 5.0]) for each in systems], [[5, -6]] * len(systems))
    assert systems[2].states == systems[5].states == ("q", "q_rate")


def test_constrained_lagrangian_agrees_with_sympys_own_method():
    from sympy.physics.mechanics import LagrangesMethod, dynamicsymbols

    r, a, z = coordinates = dynamicsymbols("r a z")
    value = (r.diff() ** 2 + r**2 * a.diff() ** 2 + z.diff() ** 2) / 2 - 3 * z + a.diff() * sp.sin(r)
    system = lw.lagrangian(value, coordinates, constraints={"bowl": sp.Eq(z, r**2)})
    peer = LagrangesMethod(value, coordinates, hol_coneqs=[z - r**2])
    peer.form_lagranges_equations()
    state = [0.5, 1.0, 0.25, 2.0, -1.0, 2.0]
    known = dict(zip([*coordinates, *(each.diff() for each in coordinates)], state, strict=True))
    matrix, forcing = (np.array(each.xreplace(known), float) for each in (peer.mass_matrix_full, peer.forcing_full))
    assert_allclose(derivative(system, state), np.linalg.solve(matrix, forcing)[:6, 0], rtol=1e-12)


def test_switches_and_events_are_located():
    bounce = lw.Event(x < 0, reset={v: -v / 2}, name="bounce")
    ball = lw.ode({x: v, v: -2 * sp.Heaviside(t - 1)}, events=bounce, outputs={"speed": sp.Abs(v)})
    run = lw.simulate(ball, [1, 0], until=2.5)
    assert_allclose(run.events["bounce"].t, [2], atol=1e-12)
    assert_allclose(run.final, [0.25, 0], atol=1e-10)
    text = lw.ode({"x": "v", "v": "-2 * (t > 1)"}, events=lw.Event("x < 0", reset={"v": "-v / 2"}))
    assert run.steps == lw.simulate(text, [1, 0], until=2.5).steps


@pytest.mark.parametrize(
    ("equations", "message"),
    [
        ({x: k}, 'equations.x has the unknown name "k"'),
        ({x: sp.besselj(0, x)}, "besselj cannot be compiled"),
        ({x: sp.I * x}, "not a real number"),
        ({x: sp.Function("x")(t - 1)}, "time t alone"),
        ({x: sp.Matrix([x, x])}, "must be one value"),
        ({x: x, sp.Symbol("x", real=True): 1}, "name twice"),
        ([sp.Eq(2 * q.diff(t), q)], "derivative alone on its left"),
        ([sp.Eq(sp.Function("q")(x).diff(x), 1)], "called t"),
    ],
)
def test_what_cannot_be_converted_is_refused(equations, message):
    with pytest.raises(lw.InputError, match=message):
        lw.ode(equations)


def test_sympy_is_not_imported_for_text():
    code = "import sys, linkwork as lw; lw.lagrangian('q_rate^2', 'q'); print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_imaginary_part_of_what_is_not_real_is_not_zero():
    system = lw.ode({x: sp.im(sp.asin(x))})
    assert derivative(system, [0.5]) == 0 and np.isnan(derivative(system, [2.0]))
