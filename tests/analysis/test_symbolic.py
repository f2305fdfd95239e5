"""The printed equations, against textbooks and against the derivative that is simulated."""

import dataclasses
import json
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import linkwork as lw
from linkwork import Link
from linkwork.cli.commands import app
from linkwork.model.draft import Draft
from linkwork.model.system import interpret

sp = pytest.importorskip("sympy", reason="printing equations needs SymPy")

m1, m2, l1, l2, g = sp.symbols("m_1 m_2 l_1 l_2 g")
q1, q2, w1, w2, a1, a2 = sp.symbols("theta_1 theta_2 thetadot_1 thetadot_2 thetaddot_1 thetaddot_2")
HOSTILE = ["a$b", r"\input{x}", "50%_#&", "{", "x^~<y", "theta1", "theta_1", "xdot", "x", "pi", "two words"]


def residuals(found):
    return [each.lhs - each.rhs for each in found.equations]


def simulated(system, t, x, values, modes=()):
    return interpret(system.equations.derivative, system.arguments(t, np.array([*x, *modes]), values))


def assert_is_simulated(system, found, random):
    """Its `derivative`, with other values than the System's own. No note may say that it fell back on the recursion."""
    names = ["t", *system.states, *system.positions]
    evaluate = sp.lambdify([found.symbols[name] for name in names], list(found.derivative), cse=True)
    assert found.mass_matrix.rows
    for _ in range(3):
        t, x, values = random.uniform(), random.uniform(-2, 2, len(system.states)), system.values.copy()
        values[: len(system.positions)] += random.uniform(0.05, 0.3, len(system.positions))
        expected = simulated(system, t, x, values)
        np.testing.assert_allclose(evaluate(t, *x, *values[: len(system.positions)]), expected, rtol=1e-9, atol=1e-9)


def from_lagrangian():
    speeds = "(m_1+m_2)*l_1^2*theta_1_rate^2/2 + m_2*l_2^2*theta_2_rate^2/2"
    coupling = "m_2*l_1*l_2*theta_1_rate*theta_2_rate*(cos(theta_1)*cos(theta_2) + sin(theta_1)*sin(theta_2))"
    weights = "(m_1+m_2)*g*l_1*cos(theta_1) + m_2*g*l_2*cos(theta_2)"
    params = {"m_1": 1, "m_2": 2, "l_1": 1, "l_2": 0.5, "g": 9.81}
    return lw.lagrangian(f"{speeds} + {coupling} + {weights}", ["theta_1", "theta_2"], params=params)


@pytest.mark.parametrize("make", [lambda: lw.load("double-pendulum"), from_lagrangian], ids=["chain", "lagrangian"])
def test_the_double_pendulum_is_that_of_the_manual(make):
    found, apart = lw.symbolic(make()), q1 - q2
    manual = [
        (m1 + m2) * l1 * a1 + m2 * l2 * (a2 * sp.cos(apart) + w2**2 * sp.sin(apart)) + (m1 + m2) * g * sp.sin(q1),
        l2 * a2 + l1 * (a1 * sp.cos(apart) - w1**2 * sp.sin(apart)) + g * sp.sin(q2),
    ]
    assert [sp.expand(x / by - y) for x, by, y in zip(residuals(found), (l1, m2 * l2), manual, strict=True)] == [0, 0]
    across = m2 * l1 * l2 * sp.cos(apart)
    assert found.mass_matrix == sp.Matrix([[(m1 + m2) * l1**2, across], [across, m2 * l2**2]])
    assert found.gravity == sp.Matrix([(m1 + m2) * g * l1 * sp.sin(q1), m2 * g * l2 * sp.sin(q2)])
    assert r"(m_{1} + m_{2}) l_{1}^{2} \ddot{\theta}_{1} + " in found.latex


def test_the_cart_pole_is_that_of_the_textbook():
    """With the pole's angle from hanging."""
    found = lw.symbolic(lw.chain([Link.slider(1, motor=True), Link.point(0.5, 0.2)]))
    force, s, c = sp.Symbol("F_1"), sp.sin(q2), sp.cos(q2)
    assert found.mass_matrix == sp.Matrix([[m1 + m2, m2 * l2 * c], [m2 * l2 * c, m2 * l2**2]])
    assert (list(found.coriolis), list(found.forces)) == ([-m2 * l2 * w2**2 * s, 0], [force, 0])
    cart = (force + m2 * s * (l2 * w2**2 + g * c)) / (m1 + m2 * s**2)
    pole = (-force * c - m2 * l2 * w2**2 * c * s - (m1 + m2) * g * s) / (l2 * (m1 + m2 * s**2))
    assert [sp.cancel(x - y) for x, y in zip(found.derivative[2:], (cart, pole), strict=True)] == [0, 0]
    assert "(m_1 + m_2) x_1'' + m_2 l_2 theta_2'' cos(theta_2) - m_2 l_2 theta_2'^2 sin(theta_2) = F_1\n" in str(found)


def test_fractions_are_exact_and_forces_are_by_element():
    found = lw.symbolic(lw.chain([Link.rod(1, 1, damping=1, motor=True), Link.plate(1, 1, stiffness=1, damping=1)]))
    assert found.mass_matrix[1, 1] == sp.Rational(5, 12) * m2 * l2**2
    assert not any(each.atoms(sp.Float) for each in found.equations)
    b1, b2, k, torque = sp.symbols("b_1 b_2 k_2 tau_1")
    assert found.forces[0] == torque - b1 * w1 - b2 * (w1 - w2) - k * (q1 - q2)


def random_chain(random, size):
    links = []
    for number in range(size):
        length, mass = random.uniform(0.5, 1.5, 2)
        joint = {"motor": bool(random.integers(2)), "stiffness": random.choice([None, 2.0])}
        if number and random.integers(2):
            joint |= {"parent": f"link{random.integers(number) + 1}", "at": tuple(random.uniform(-1, 1, 2))}
        kinds = [
            Link.point(length, mass, **joint),
            Link.rod(length, mass, **joint),
            Link(length, mass, (0.3, 0.1), 0.2, **joint),
            Link(length, mass, 0.4, 0.1, joint="sliding", axis=random.uniform(0, 3), **joint),
        ]
        links.append(kinds[random.integers(4) if number else 1])
    return links


PARTS = {
    "fixed": [lw.Spring("s", "link2", other_at=(3, 1), stiffness=2, length=1, damping=1), lw.Drag("link1", 0.5)],
    "moving": [lw.Force("push", "link2", frame="link")],
    "sliding": [lw.Motor("hip", "link1", resistance=2, constant=0.1, ratio=9, inertia=0.01, inductance=0.1)],
    "free": [lw.Contact("foot", "link2", sink=0.5), lw.Potential("magnet", "k * tip_x^2 * theta1", params={"k": 1})],
}


@pytest.mark.parametrize(("seed", "base"), list(enumerate([*PARTS, *PARTS])))
def test_random_chains_evaluate_to_the_simulated_derivative(seed, base):
    random = np.random.default_rng(seed)
    system = lw.chain(
        random_chain(random, 2 if base == "free" else 2 + seed % 3), base=base, forces=PARTS[base] * (seed < len(PARTS))
    )
    assert_is_simulated(system, lw.symbolic(system, all_params=True), random)


def test_a_shaken_base_a_muscle_and_a_geared_knee_evaluate_to_the_simulated_derivative():
    muscle = lw.Muscle("biceps", "link2", at=0.2, other_at=(0.1, 0), strength=5, optimal_length=1, tendon_length=0.2)
    motor = lw.Motor("knee", "link2", resistance=2, constant=0.1, ratio=9, inertia=0.01, backlash=0.1)
    shake = lw.Motion("shake", "base", lw.signals.sine(0.1, frequency=2), axis="y")
    system = lw.chain([Link.rod(1, 1), Link.rod(1, 1)], forces=[muscle, motor], constraints=[shake])
    assert_is_simulated(system, lw.symbolic(system, all_params=True), np.random.default_rng(0))


@pytest.fixture(scope="module")
def four_bar():
    pin, drive = lw.Pin("knee", "link3", other_at=(3, 0)), lw.Motion("drive", "link1", lw.signals.ramp(2))
    return lw.chain([Link.rod(1, 1), Link.rod(3, 1), Link.rod(2, 1)], constraints=[pin, drive])


def test_a_linkage_has_multipliers_that_are_its_constraints_forces(four_bar):
    found = lw.symbolic(four_bar)
    l3, q3, x, s = sp.symbols("l_3 theta_3 x_knee s_drive")
    assert found.constraints[0] == l1 * sp.sin(q1) + l2 * sp.sin(q2) + l3 * sp.sin(q3) - x
    assert found.constraints[2] == q1 - s
    modes = np.ones(len(four_bar.modes))
    state = np.array([0.3, 1.9, 0.8, 2, -1, 0.5])
    arguments = four_bar.arguments(0.1, np.array([*state, *modes]), four_bar.values)
    outputs = dict(zip(four_bar.outputs, interpret(four_bar.equations.outputs, arguments), strict=True))
    values = found.values | {found.symbols[name]: x for name, x in zip(four_bar.states, state, strict=True)}
    values |= zip(found.multipliers, map(outputs.get, ["knee.force_x", "knee.force_y", "drive.torque"]), strict=True)
    printed = [float(each) for each in found.derivative.xreplace(values)]
    np.testing.assert_allclose(printed, simulated(four_bar, 0.1, state, four_bar.values, modes), atol=1e-8)


def test_lagrangians_of_the_textbook():
    bead = lw.lagrangian("(q_rate^2 + W^2*sin(q)^2)/2 + g*cos(q)", ["q"], params={"W": 5, "g": 9.81})
    assert "q'' - W^2 sin(q) cos(q) + g sin(q) = 0" in str(lw.symbolic(bead))
    edge, free = "x_rate * sin(a) = y_rate * cos(a)", "(x_rate^2 + y_rate^2 + a_rate^2) / 2"
    skate = lw.lagrangian(free, ["x", "y", "a"], constraints=edge, dissipation="a_rate^2 / 6")
    lines = ["x'' = lambda_1 sin(a)", "y'' = -lambda_1 cos(a)", "a'' = -a'/3"]
    assert [line.strip() for line in str(lw.symbolic(skate)).splitlines()[1:4]] == lines


def test_equations_come_back_as_they_were_written():
    x, y, z, sigma, rho, beta, t = sp.symbols("x y z sigma rho beta t")
    found = lw.symbolic(lw.load("lorenz"))
    assert list(found.derivative) == [sigma * (y - x), x * (rho - z) - y, x * y - beta * z]
    assert found.mass_matrix.shape == (0, 0)
    found = lw.symbolic(lw.ode({"x": "-9.81 * abs(x) + max(x, 0) / 3 + (t > 2) + 1.6e-19 * sin(2 * pi * t)"}))
    step = sp.Piecewise((1, t >= 2), (0, True))
    assert found.derivative[0] == -9.81 * abs(x) + sp.Max(x, 0) / 3 + step + 1.6e-19 * sp.sin(2 * sp.pi * t)
    traced = lw.symbolic(lw.ode(lambda t, x: [x[1], -np.sin(x[0]) / 2], ["x", "y"]))
    assert list(traced.derivative) == [y, -sp.sin(x) / 2]


def test_the_text_says_what_the_expressions_do():
    """It is read back, with its abbreviations, and with spaces for products."""
    rope = lw.Rope("r", "link1", "link2", length=4, over=[lw.Pulley("base", at=(1, 1))])
    spring = lw.Spring("s", "link1", "link2", stiffness=1, length=1, damping=1)
    links = [Link.plate(1, 1, damping=1), Link.rod(1, 1, parent="base", at=(2, 0), stiffness=1, rest=1)]
    found = lw.symbolic(lw.chain(links, forces=[spring], constraints=[rope]))
    text = re.sub(r"\n {6}", " ", str(found).partition("Mass matrix")[0])
    text = re.sub(r"theta_(\d)('+)", lambda x: f"theta{'d' * len(x[2])}ot_{x[1]}", text)
    text = re.sub(r"(?<=[\w)]) (?=[\w(])", "*", text).replace("^", "**")
    first, second, gap, *letters = ([*map(sp.sympify, line.split("="))] for line in text.splitlines() if "=" in line)
    symbols = sorted(set().union(*(each.free_symbols for each in (*found.equations, found.constraints))), key=str)
    values = dict(zip(symbols, np.random.default_rng(0).uniform(1, 2, len(symbols)), strict=True))
    assert len(letters) >= 3
    for (left, right), meant in zip([first, second, gap], [*residuals(found), *found.constraints], strict=True):
        read = left - right
        for _ in letters:
            read = read.xreplace(dict(letters))
        assert float(read.xreplace(values)) == pytest.approx(float(meant.xreplace(values)), rel=1e-11)


def hostile():
    return lw.symbolic(lw.ode(lambda t, x: np.roll(x, 1), HOSTILE))


def test_names_stay_text_and_apart():
    found = hostile()
    rows = [row[2:].removesuffix(r" \\").split(" = ") for row in found.latex.splitlines()[1:-1]]
    assert len({side for row in rows for side in row}) == 2 * len(HOSTILE)
    assert len({side for each in found.equations for side in each.args}) == 2 * len(HOSTILE)
    assert [r"\dot{x}", r"\text{xdot}"] in rows
    assert r"\input" not in found._repr_latex_()
    assert not re.search(r"(?<!\\)[$%#]", found.latex)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no TeX here")
def test_the_latex_compiles(four_bar, tmp_path):
    named = lw.chain([Link.rod(1, 1, name="a_$%", friction=1)], forces=[lw.Contact("#foot", "a_$%")], base="free")
    pages = [each._repr_latex_() for each in (hostile(), lw.symbolic(named), lw.symbolic(four_bar))]
    lines = [r"\documentclass{article}\usepackage{amsmath}\begin{document}", *pages, r"\end{document}"]
    (tmp_path / "all.tex").write_text("\n".join(lines), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1000:]


def test_what_is_left_out_is_said():
    system = lw.chain([Link.point(1, 1, friction=0.3)])
    found = lw.symbolic(system)
    assert list(found.forces) == [-sp.Symbol("f_1") * sp.Symbol("sigma_1")]
    for shown in (str(found), found.latex, found._repr_latex_()):
        assert "slipping only" in shown
        assert "zero, and left out" in shown
    assert lw.symbolic(system, all_params=True).forces.has(sp.Symbol("b_1"))


def test_transforms_carry_the_form_and_one_that_changes_the_motion_is_found_out():
    system = lw.chain([Link.point(1, 1, motor=True)])
    draft = Draft.of(pickle.loads(pickle.dumps(system)))
    draft.connect("link1.torque", -3 * draft.states["omega1"])
    assert list(lw.symbolic(draft.finish()).forces) == [-3 * w1]
    draft.rates["omega1"] *= 1.00001
    changed = lw.symbolic(draft.finish())
    assert (changed.mass_matrix.rows, len(changed.equations)) == (0, 2)
    assert "not in Lagrange's form" in changed.notes[0]


def test_connected_systems_keep_their_form():
    arm, motor = lw.chain([Link.point(1, 1, motor=True)]), lw.ode({"i": "-i - w"}, inputs=["w"])
    wires = {"a.link1.torque": "2 * motor.i", "b.link1.torque": "3 * a.theta1", "motor.w": "a.omega1"}
    found = lw.symbolic(lw.connect({"a": arm, "b": arm, "motor": motor}, wires))
    assert found.mass_matrix == sp.diag(*sp.sympify(["m_a_1 * l_a_1**2", "m_b_1 * l_b_1**2"]))
    assert list(found.forces) == sp.sympify(["2 * i_motor", "3 * theta_a_1"])


def test_factors_that_could_be_misread_are_set_apart():
    found = lw.symbolic(lw.ode({"x": "3 * 2^x + x * (x > 1)"}, units={"x": "m^2*s^-1"}))
    assert r"3 \cdot 2^{x}" in found.latex
    assert "3 * 2^x" in str(found)
    assert r"x \left(\begin{cases}" in found.latex
    assert r"m}^{2}\text{*s}^{-1}" in found._repr_latex_()


def test_a_wrong_reading_is_not_returned(monkeypatch):
    from linkwork.analysis.symbolic import reading

    monkeypatch.setitem(reading._ARITHMETIC, "sin", sp.sinh)
    with pytest.raises(lw.LinkworkError, match="could not be shown to equal"):
        lw.symbolic(lw.chain([Link.point(1, 1)]))


def test_the_form_changes_nothing_that_is_compiled():
    system = lw.chain([Link.point(1, 1)])
    bare = dataclasses.replace(system, printed_forms=())
    assert Draft.of(bare).finish().equations == Draft.of(system).finish().equations


def nested(t, x):
    value = x[0]
    for _ in range(30):
        value = np.sin(value) * np.cos(value)
    return [value]


def with_table():
    draft = Draft.of(
        lw.ode({"x": "u"}, inputs=["u"]), {"u": lambda d: lw.signals.table([0, 1], [0, 1])._express("u", "", d)}
    )
    return draft.finish()


@pytest.mark.filterwarnings("ignore::linkwork.LinkworkWarning")  # That the function cannot be traced.
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: "double-pendulum", "must be a System"),
        (lambda: lw.chain([Link.rod(1, 1)] * 13), "has 13 coordinates, and the limit is 12"),
        (lambda: lw.ode(lambda t, x: -x, 51), "has 51 states"),
        (lambda: lw.ode(nested, 1), "over 20,000 operations"),
        (lambda: lw.ode(lambda t, x: [float(str(x[0]))], 1), "a Python function"),
        (with_table, "a table"),
        (lambda: lw.load("cart-pole-swing-up"), 'sampled controller.*controller="none"'),
    ],
)
def test_what_cannot_be_printed_is_refused(make, words):
    with pytest.raises(lw.InputError, match=words):
        lw.symbolic(make())


def test_without_sympy_it_names_the_extra(monkeypatch):
    system = lw.ode({"x": "-x"})
    monkeypatch.setitem(sys.modules, "sympy", None)
    with pytest.raises(lw.InputError, match=r"pip install \"\.\[symbolic\]\""):
        lw.symbolic(system)


def test_the_command(tmp_path, monkeypatch):
    def printed(*arguments):
        return CliRunner().invoke(app, ["equations", *arguments], catch_exceptions=False).stdout

    monkeypatch.chdir(tmp_path)
    assert "b_2 (theta_1' - theta_2')" in printed("double-pendulum", "--set", "link2.damping=0.1")
    assert printed("lorenz", "--latex").startswith("\\[\n\\begin{aligned}\n& \\dot{x} = \\sigma (y - x)")
    summary = json.loads(printed("cart-pole-swing-up", "--json", "--all-params"))
    assert sp.sympify(summary["mass_matrix"][0][0]) == m1 + m2
    assert "the plant alone" in summary["notes"][0]
    assert summary["values"][summary["symbols"]["gravity"]] == 9.81
    with pytest.warns(lw.LinkworkWarning, match="theta1 has no effect"):
        printed("double-pendulum", "--set", "theta1=1")
    assert not list(tmp_path.iterdir())
