"""Lagrangians and Hamiltonians, against chains and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linkwork as lw

G = 9.81
TIGHT = {"rtol": 1e-13, "atol": 1e-13}
SIZES = {"m1": 1.5, "m2": 0.7, "l1": 0.9, "l2": 0.6, "g": G}
POINTS = {"pivot": (0, 0), "p": ("l1*sin(a)", "-l1*cos(a)"), "q": ("p.x + l2*sin(b)", "p.y - l2*cos(b)")}
START = [2.0, -1.0, 0.5, 1.0]


@pytest.fixture(scope="module")
def chain():
    return lw.chain([lw.Link.point(0.9, 1.5), lw.Link.point(0.6, 0.7)], gravity=G)


@pytest.fixture(scope="module")
def double():
    energies = {"T": "m1*(p.vx^2 + p.vy^2)/2 + m2*(q.vx^2 + q.vy^2)/2", "V": "g*(m1*p.y + m2*q.y)"}
    lines = [("pivot", "p"), ("p", "q", "rod")]
    return lw.lagrangian(
        "T - V", ["a", "b"], params=SIZES, outputs=energies, points=POINTS, lines=lines, angles=["a", "b"]
    )


@pytest.fixture(scope="module")
def canonical():
    kinetic = "(m2*l2^2*pa^2 + (m1+m2)*l1^2*pb^2 - 2*m2*l1*l2*pa*pb*cos(a-b)) / (2*m2*l1^2*l2^2*(m1 + m2*sin(a-b)^2))"
    return lw.hamiltonian(
        f"{kinetic} + g*(m1*p.y + m2*q.y)",
        ["a", "b"],
        momenta=["pa", "pb"],
        params=SIZES,
        points=POINTS,
        angles=["a", "b"],
    )


@pytest.fixture(scope="module")
def cartesian():
    return lw.lagrangian(
        "m*(x_rate^2 + y_rate^2)/2 - m*g*y",
        {"x": 0, "y": -1},
        params={"m": 2, "l": 1.25, "g": G},
        constraints={"rod": "x^2 + y^2 = l^2"},
        units={"x": "m", "y": "m"},
    )


def solved(system, start, until, **options):
    return lw.simulate(system, start, until=until, times=np.linspace(0, until, 21), **TIGHT, **options)


def test_double_pendulum_equals_the_chain(double, chain):
    ours, theirs = solved(double, START, 2), solved(chain, START, 2)
    assert_allclose(ours.x, theirs.x, rtol=0, atol=1e-10)
    same = {"energy": "energy", "kinetic_energy": "kinetic_energy", "b_momentum": "momentum2", "q.x": "tip_x"}
    for name, other in same.items():
        assert_allclose(ours[name], theirs[other], rtol=0, atol=1e-10)
    force = 0.7 * ours["q.ax"]
    assert_allclose(force, theirs["link2.reaction_x"], rtol=0, atol=1e-9)
    assert [shape.kind for shape in double.scene] == ["pivot", "string", "rod", "bob", "bob", "trace"]
    assert (double.units["a_rate"], double.units["q.ay"]) == ("rad/s", "m/s^2")


def test_hamiltonian_keeps_its_energy_and_matches_its_lagrangian(double, canonical):
    theirs = solved(double, START, 2)
    ours = solved(canonical, [*START[:2], theirs["a_momentum"][0], theirs["b_momentum"][0]], 2)
    assert np.ptp(ours["energy"]) < 1e-10
    for name in ("a", "b", "a_rate", "b_rate", "energy", "potential_energy", "q.vx", "q.ay"):
        assert_allclose(ours[name], theirs[name], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["double", "canonical"])
def test_modes_sections_and_flip_maps_are_the_chains(name, chain, request):
    system = request.getfixturevalue(name)
    ours, theirs = lw.modes(system), lw.modes(chain)
    assert_allclose([ours.frequencies, *ours.shapes], [theirs.frequencies, *theirs.shapes], atol=1e-9)
    section = lw.section(system, -15, 10, orbits=4)
    assert len(section.t) > 10
    assert (section["a_rate"] > 0).all()
    assert_allclose([section["energy"] + 15, section["a"]], 0, atol=1e-5)
    unit = np.sqrt(0.9 / G)
    assert_allclose(lw.flip_map(system, 4, 3).values, unit * lw.flip_map(chain, 4, 3 / unit).values, atol=1e-3)


@pytest.mark.parametrize(
    ("make", "text"), [(lw.lagrangian, "q_rate^2 + 9*cos(q)"), (lw.hamiltonian, "q_momentum^2/4 - 9*cos(q)")]
)
def test_swing_up(make, text):
    plant = make(text, "q", inputs=["u"], forces={"q": "u"}, angles="q")
    gains = {"stiffness": 0.01, "damping": 5, "inertia": 100, "catch": 5}
    loop = lw.control.close(plant, lw.control.SwingUp(about={"q": np.pi}, **gains), period=0.01)
    run = lw.simulate(loop, {"q": 0.5}, until=60)
    assert_allclose([np.cos(run["q"][-1]), run["q_rate"][-1]], [-1, 0], atol=1e-6)


def test_energy_is_not_split_where_no_momentum_is_not_rest():
    charged = lw.hamiltonian("((px + B*y)^2 + py^2)/2", ["x", "y"], momenta=["px", "py"], params={"B": 0})
    assert charged.outputs == ("energy", "x_rate", "y_rate")


def test_bead_rests_on_a_turning_hoop():
    text = "R^2*(q_rate^2 + W^2*sin(q)^2)/2 + g*R*cos(q)"
    bead = lw.lagrangian(text, ["q"], params={"R": 0.5, "W": 6, "g": G}, dissipation="q_rate^2/2")
    assert bead.states == ("q", "q_rate")
    speeds = np.array([3.0, 6.0, 9.0])
    runs = lw.ensemble(bead, {"q": 0.1}, 40, params={"W": speeds})
    assert_allclose(np.cos(runs["q"]), np.minimum(G / (0.5 * speeds**2), 1), atol=1e-9)


def test_constrained_pendulum_equals_the_plain_one_with_the_right_tension(cartesian):
    plain = solved(lw.chain([lw.Link.point(1.25, 2)], gravity=G), [np.arcsin(0.8), 0], 5)
    run, (angle, speed) = solved(cartesian, {"x": 1.0}, 5), plain.x.T
    assert_allclose([run["x"], run["y"]], [plain["tip_x"], plain["tip_y"]], rtol=0, atol=1e-10)
    tension = 2 * (G * np.cos(angle) + 1.25 * speed**2)
    assert_allclose([run["rod.force_x"], run["rod.force_y"]], tension * [-np.sin(angle), np.cos(angle)], atol=1e-8)
    assert_allclose(run["rod.multiplier"], -tension / 2.5, atol=1e-8)
    assert cartesian.units["rod.force_x"] == "N"


def test_starts_are_assembled_or_refused(cartesian):
    assert_allclose(lw.assemble(cartesian, {"x": 1.0, "x_rate": 3.0}), [1, -0.75, 3, 4], atol=1e-9)
    with pytest.raises(lw.InputError, match=r'the constraint "rod" has a gap.*assemble'):
        lw.simulate(cartesian, [1, 1, 0, 0], until=1)


def test_knife_edge_on_a_slope_follows_a_cycloid():
    text, blade = "(x_rate^2 + y_rate^2 + 0.1*a_rate^2)/2 + 2*x", "x_rate*sin(a) - y_rate*cos(a)"
    run = solved(lw.lagrangian(text, ["x", "y", "a"], constraints=blade), {"a_rate": 1}, 10)
    t = run.t
    assert_allclose([run["x"], run["y"]], [np.sin(t) ** 2, t - np.sin(2 * t) / 2], atol=1e-9)
    assert_allclose(run["constraint1.multiplier"], -4 * np.sin(t), atol=1e-8)


def test_a_turning_wire_does_work_on_its_bead():
    wire = lw.lagrangian("(x_rate^2 + y_rate^2)/2", ["x", "y"], constraints=["x*sin(t) == y*cos(t)"])
    run = solved(wire, {"x": 1, "x_rate": 0}, 2)
    assert_allclose(np.hypot(run["x"], run["y"]), np.cosh(run.t), rtol=1e-9)


def test_time_in_the_momentum_is_differentiated():
    """Caldirola and Kanai's Lagrangian is that of a damped oscillator."""
    run = solved(lw.lagrangian("exp(0.6*t) * (q_rate^2 - 1.09*q^2)/2", "q"), [1, -0.3], 5)
    assert_allclose(run["q"], np.exp(-0.3 * run.t) * np.cos(run.t), atol=1e-10)


@pytest.mark.parametrize(("make", "text"), [(lw.lagrangian, "q_rate^2"), (lw.hamiltonian, "q_momentum^2/4")])
def test_forces_dissipation_helpers_and_events(make, text):
    """A mass of 2 nears the speed 2 as 1 - exp(-2 t)."""
    event = lw.Event("z_rate > 2", name="half")
    body = make(
        text, "q", inputs=["u"], forces={"q": "u"}, outputs={"z": "2*q"}, dissipation="z_rate^2/2", events=event
    )
    run = solved(body, None, 2, inputs={"u": 8})
    assert_allclose(run["q_rate"], 2 * (1 - np.exp(-2 * run.t)), atol=1e-10)
    assert_allclose(run.events["half"].t, [np.log(2) / 2], atol=1e-10)


def test_kinetic_energy_need_not_be_quadratic_or_definite():
    mixed = lw.lagrangian("-sqrt(1 - z_rate^2) + z + x_rate*y_rate - x*y", ["x", "y", "z"])
    run = solved(mixed, {"x": 1, "y": 2}, 3)
    assert_allclose(run.x[:, :3].T, [np.cos(run.t), 2 * np.cos(run.t), np.hypot(1, run.t) - 1], atol=1e-10)


def test_corners_in_the_potential_are_located():
    run = solved(lw.lagrangian("q_rate^2/2 - abs(q) + (t > 8)*q", "q"), [2, 0], 9)
    assert_allclose(run.final, [2, 0], atol=1e-9)


def test_flip_map_takes_no_short_cut_from_the_form_of_a_chains_potential():
    """The curvature at the bottom would put the top 8 above it, but there is another well there."""
    wavy = lw.lagrangian("(a_rate^2 + b_rate^2)/2 + cos(2*a) + cos(2*b)", ["a", "b"], angles=["a", "b"])
    found = lw.flip_map(wavy, 2, 10, window=(0.5, 2.5, -0.1, 0.1))
    assert wavy.structure.passive
    assert np.isfinite(found.values).sum() == 2


@pytest.mark.parametrize(
    ("text", "options", "passive"),
    [
        ("q_rate^2 - q^2", {"inputs": ["u"], "forces": {"q": "2*u"}}, True),
        ("q_rate^2 - q^2*cos(t)", {}, False),
        ("q_rate^2 - q*(t > 1)", {}, False),
        ("q_rate^2", {"forces": {"q": "sin(t)"}}, False),
        ("q_rate^2", {"forces": {"q": "q_rate"}}, False),
        ("q_rate^2", {"dissipation": "-q_rate^2"}, False),
        ("q_rate^2", {"constraints": "q = t^2"}, False),
        ("q_rate^2", {"constraints": "q_rate = q"}, False),
    ],
)
def test_only_what_cannot_gain_energy_is_passive(text, options, passive):
    assert lw.lagrangian(text, "q", **options).structure.passive is passive


def test_a_signal_on_a_parameter_of_the_momentum_is_warned_of(double):
    with pytest.warns(lw.LinkworkWarning, match="l1 varies in time.*expression in t"):
        double.warn_if_geometry(["l1"])
    assert "g" not in double.structure.geometry


def test_singular_start_names_the_coordinate_and_the_pose():
    polar = lw.lagrangian("(r_rate^2 + r^2*a_rate^2)/2", ["r", "a"])
    with pytest.raises(lw.InputError, match=r'singular.*"a".*r = 0'):
        lw.simulate(polar, until=1)


FREE = "x_rate^2 + y_rate^2"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x_rate^2 - y^2", {}, 'singular.*"y"'),
        ("(0.3*x_rate + sin(x)*y_rate)^2", {}, 'singular.*"y"'),
        (f"x - ({FREE})", {}, "kinetic energy below zero"),
        (f"{FREE} - (x > 0.3)", {}, "step in its value"),
        (f"{FREE} - k*(x > k)", {"params": {"k": 0}}, "step in its value"),
        (f"{FREE} - floor(y)", {}, "step in its value"),
        (f"{FREE} + x_rate*(t % 1 < 0.3)", {}, "step in a momentum"),
        (f"{FREE} + u*x_rate", {"inputs": ["u"]}, "momentum depends on the input u"),
        (f"{FREE} + x_rate_rate", {}, "needs the rate of x_rate"),
        (FREE, {"constraints": "y = abs(x)"}, "step in itself or its slope"),
        (FREE, {"constraints": "(x^2 + y^2 - 1)^2"}, "no slope where"),
        (FREE, {"constraints": "cos(x) = 1"}, "no slope where"),
        (FREE, {"constraints": "y >= 0"}, "must be one equation"),
        (FREE, {"constraints": "x_rate^2 = y"}, "linear in the rates"),
        (FREE, {"constraints": "t"}, "holds nothing"),
        ("x_rate*y_rate", {"constraints": "x = y"}, "above zero in every motion"),
        (FREE, {"forces": {"z": 1}}, 'unknown coordinate "z"'),
        (FREE, {"dissipation": "x^2"}, "has no rate in it"),
        (FREE, {"outputs": {"energy": "x"}}, "output which is derived"),
        (FREE, {"rates": ["v"]}, "1 name for 2 coordinates"),
        (FREE, {"points": {"p": "x"}}, "points.p must be x and y"),
        (FREE, {"points": {"p": ("x", "z")}}, 'points.p.y at column 1 of "z"'),
        (FREE, {"points": {"p": ("x", "y")}, "lines": [("p", "o")]}, 'unknown point "o"'),
    ],
)
def test_bad_lagrangians_are_refused(text, options, message):
    with pytest.raises(lw.InputError, match=message):
        lw.lagrangian(text, ["x", "y"], **options)


def test_size_is_limited():
    with pytest.raises(lw.InputError, match="from 1 to 100"):
        lw.lagrangian("q1_rate^2", 101)
