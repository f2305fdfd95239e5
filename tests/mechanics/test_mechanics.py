import dataclasses
import subprocess
import sys
from collections import defaultdict

import casadi as ca
import numpy as np
import pytest
from oracles import GRAVITY, lagrange_accelerations, mujoco_accelerations, random_case
from scipy.integrate import cumulative_simpson, solve_ivp
from support import LEVEL, double_pendulum, rates

import linkwork as lw
from linkwork.mechanics.frame import Load
from linkwork.mechanics.part import ForceElement
from linkwork.mechanics.planar.dynamics import Factorisation
from linkwork.mechanics.planar.frame import PlanarFrame, vector
from linkwork.mechanics.planar.joints import Hinge, Slide
from linkwork.model.draft import Draft
from linkwork.model.structure import JointStates
from linkwork.solve.kernel.lanes import derivative_routines


def accelerations(case):
    return rates(case.system, case.state, inputs=case.inputs)[0, len(case.state) // 2 :]


@pytest.mark.parametrize("base", ["fixed", "free"])
@pytest.mark.parametrize(("seed", "size"), [(0, 1), (1, 2), (2, 4), (3, 7), (4, 12), (5, 25)])
def test_random_trees_agree_with_mujoco(seed, size, base):
    case = random_case(seed, size, base)
    np.testing.assert_allclose(accelerations(case), mujoco_accelerations(case), rtol=1e-10)


@pytest.mark.parametrize(("seed", "base"), [(10, "fixed"), (11, "fixed"), (12, "free"), (13, "moving"), (14, "moving")])
def test_random_trees_agree_with_the_lagrangian(seed, base):
    case = random_case(seed, 4, base)
    np.testing.assert_allclose(accelerations(case), lagrange_accelerations(case), rtol=1e-10)


@pytest.mark.parametrize("base", ["fixed", "free"])
def test_energy_is_conserved(base):
    case = random_case(20, 6, base, driven=False)
    run = lw.simulate(case.system, case.state, until=3, rtol=1e-12)
    assert np.ptp(run["kinetic_energy"]) > 10
    assert np.ptp(run["energy"]) < 1e-8  # Some hundred steps, each good to about 1e-11 J.


def test_the_power_of_motors_and_dampers_balances_the_energy():
    links = [lw.Link.slider(2.0, damping=0.7, motor=True), lw.Link.rod(0.8, 1.0, damping=0.2, motor=True, stiffness=3)]
    links.append(lw.Link.plate(0.4, 0.6, width=0.2, damping=0.1))
    inputs = {"link1.force": 1.5, "link2.torque": -0.8, "wind.x": 0.9}
    system = lw.chain(links, forces=[lw.Force("wind", "link3")])
    run = lw.simulate(system, {"theta2": 2.0}, until=3, every=1e-3, rtol=1e-12, inputs=inputs)
    lost = cumulative_simpson(
        0.7 * run["v1"] ** 2 + 0.2 * run["omega2"] ** 2 + 0.1 * (run["omega3"] - run["omega2"]) ** 2, x=run.t, initial=0
    )
    work = 1.5 * run["x1"] - 0.8 * run["theta2"] + 0.9 * run["tip_x"]
    assert lost[-1] > 5
    assert np.ptp(run["energy"] + lost - work) < 1e-6  # Simpson's rule is the weak part.


def test_each_reaction_accelerates_what_hangs_from_it():
    masses = np.array([1.0, 0.7, 0.4])
    system = lw.chain([lw.Link.point(0.5, mass) for mass in masses], gravity=GRAVITY)
    run = lw.simulate(system, [1, 2, -1, 0.5, 0, 3], times=[0.499, 0.5, 0.501], rtol=1e-13)
    for axis, weight in (("x", 0), ("y", GRAVITY)):
        tips = run[[f"link{n}.tip_{axis}" for n in (1, 2, 3)]]
        needed = masses * (np.diff(tips, 2, axis=0)[0] / 1e-6 + weight)
        reactions = run[[f"link{n}.reaction_{axis}" for n in (1, 2, 3)]][1]
        np.testing.assert_allclose(reactions, needed[::-1].cumsum()[::-1], atol=5e-3)


def test_a_free_mechanism_flies_on_a_parabola():
    system = lw.chain([lw.Link.rod(1, 1), lw.Link.rod(0.5, 2)], base="free")
    run = lw.simulate(system, {"theta2": 1, "omega1": 4, "base.vy": 3}, until=2, every=0.1, rtol=1e-11)
    np.testing.assert_allclose(np.diff(run[["com_x", "com_y"]], 2, axis=0) / 0.01, [[0, -9.81]] * 19, atol=1e-7)
    assert abs(run[["link1.reaction_x", "link1.reaction_y"]]).max() < 1e-12


@pytest.mark.parametrize(
    ("shape", "com", "inertia"), [("point", 1, 0), ("rod", 1 / 2, 1 / 12), ("plate", 1 / 2, 1 / 6)]
)
def test_a_shape_keeps_its_proportions_when_its_length_is_changed(shape, com, inertia):
    system = lw.chain([getattr(lw.Link, shape)(1.0, 2.0)])
    [[_, alpha]] = rates(system, [0.4, 0], params={"link1.length": 3.0})
    assert alpha == pytest.approx(-9.81 * com * np.sin(0.4) / (3 * (inertia + com**2)), rel=1e-14)


def solved_by_scipy(derivative, start, until):
    return solve_ivp(lambda t, x: derivative(*x), (0, until), start, "DOP853", rtol=3e-14, atol=1e-15).y[:, -1]


def test_a_double_pendulum_follows_lagranges_equations():
    def derivative(a, b, a_rate, b_rate, m1=0.5, m2=0.7, l1=0.6, l2=0.5, g=9.8):
        sine, cosine = np.sin(a - b), np.cos(a - b)
        mass = [[(m1 + m2) * l1, m2 * l2 * cosine], [l1 * cosine, l2]]
        forces = [-m2 * l2 * b_rate**2 * sine - (m1 + m2) * g * np.sin(a), l1 * a_rate**2 * sine - g * np.sin(b)]
        return [a_rate, b_rate, *np.linalg.solve(mass, forces)]

    system = double_pendulum()
    assert system.states == ("theta1", "theta2", "omega1", "omega2")
    np.testing.assert_allclose(rates(system, [1, -0.5, 2, -1])[0], derivative(1, -0.5, 2, -1), atol=1e-12, rtol=0)
    expected = solved_by_scipy(derivative, LEVEL, 2)
    for options, error in (({"rtol": 1e-13}, 2e-11), ({"method": "rk4", "dt": 1e-3}, 1e-7)):
        np.testing.assert_allclose(lw.simulate(system, LEVEL, until=2, **options).final, expected, atol=error, rtol=0)


@pytest.mark.parametrize("n", [2, 20])
def test_a_hanging_chain_has_laguerre_frequencies(n):
    nudged = 1e-9 * np.eye(n, 2 * n)
    stiffness = -rates(lw.chain([lw.Link.point(1, 1)] * n), nudged)[:, n:] / 1e-9
    roots = np.polynomial.laguerre.laggauss(n)[0]
    np.testing.assert_allclose(np.sort(np.linalg.eigvals(stiffness).real), 9.81 * roots, rtol=1e-11)


def test_a_cart_and_pole_follows_lagranges_equations():
    def derivative(x, theta, v, omega, cart=1.0, pole=0.1, half=0.5, g=9.8):
        coupling = pole * half * np.cos(theta)
        mass = [[cart + pole, coupling], [coupling, 4 / 3 * pole * half**2]]
        return [v, omega, *np.linalg.solve(mass, pole * half * np.sin(theta) * np.array([omega**2, -g]))]

    final = lw.simulate(lw.load("cart-pole"), until=2, rtol=1e-13, atol=1e-15).final
    np.testing.assert_allclose(final, solved_by_scipy(derivative, [0, np.pi / 2, 0, 0], 2), atol=2e-12, rtol=0)


def test_the_cost_is_linear_in_the_links():
    short, middle, long = (
        derivative_routines(lw.chain([lw.Link.rod(1, 1)] * n).equations)[1].size for n in (5, 10, 20)
    )
    assert long - middle == 2 * (middle - short) > 0


ROD = lw.Link.rod(1, 1)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: lw.Link.rod(1, -2), "mass must be zero or more, but is -2"),
        (lambda: lw.Link.point(0, 1), "length must be above zero"),
        (lambda: lw.Link(1, float("nan")), "mass must be finite"),
        (lambda: lw.Link(1, "1 kg"), "mass must be a number"),
        (lambda: lw.Link(1, 1, joint="slide"), 'Did you mean "sliding"'),
        (lambda: lw.chain([]), "from 1 to 1,000 links"),
        (lambda: lw.chain([ROD] * 1001), "has 1,001"),
        (lambda: lw.chain([ROD], base="fre"), 'Did you mean "free"'),
        (lambda: lw.chain([ROD, lw.Link.point(1, 0)]), 'singular.*omega2 in "link2"'),
        (lambda: lw.chain([lw.Link.point(1, 1)], base="free"), "singular"),
        (lambda: lw.chain([lw.Link.slider(0), lw.Link.slider(1)]), "singular.*v1"),
        (lambda: lw.chain([lw.Link.rod(1, 1, name="upper"), lw.Link.rod(1, 1, parent="uper")]), 'mean "upper"'),
        (lambda: lw.chain([lw.Link.rod(1, 1, name="a")] * 2), '"a", which is taken'),
        (lambda: lw.chain([ROD], forces=[lw.Force("push", "link")]), 'mean "link1"'),
        (lambda: lw.simulate(lw.chain([lw.Link.point(1, 0), lw.Link.point(1, 1)]), until=1), "singular.*omega1"),
    ],
)
def test_bad_mechanisms_are_refused_by_name(build, words):
    with pytest.raises(lw.InputError, match=words):
        build()


@pytest.mark.parametrize("delay", np.linspace(0.02, 0.1, 8))
def test_ctrl_c_is_not_lost_while_a_mechanism_is_derived(delay):
    script = (
        "import linkwork as lw, signal, threading; lw.chain\n"
        f"threading.Timer({delay}, signal.raise_signal, [signal.SIGINT]).start(); lw.chain([lw.Link.rod(1, 1)] * 1000)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True)
        .stderr.strip()
        .endswith(b"KeyboardInterrupt")
    )


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: lw.Link(1, 1, com=0.2, shape="rod"), 'com has no effect beside the shape "rod"'),
        (lambda: lw.Link.point(1, 1, inertia=0.1), 'inertia has no effect beside the shape "point"'),
        (lambda: lw.Link(1, 1, shape="slider", joint="sliding"), "length has no effect"),
        (lambda: lw.Link.rod(1, 1, width=0.1), "width has no effect"),
    ],
)
def test_an_argument_that_a_shape_discards_says_so(build, words):
    with pytest.warns(lw.LinkworkWarning, match=words):
        build()


def test_a_copy_of_a_shape_works_out_its_inertia_anew():
    longer = dataclasses.replace(ROD, length=2, mass=3)
    assert (longer.com, longer.inertia) == (1, 1)


def test_one_factorisation_gives_the_inverse_mass_matrix_column_by_column():
    draft, ground = Draft(), PlanarFrame("base")
    x, theta, _, _ = (draft.state(name) for name in ("x", "theta", "v", "omega"))
    cart = Slide(draft, JointStates("cart", "x", "v"), ground, vector(), None)
    pole = Hinge(draft, JointStates("pole", "theta", "omega"), cart.body, vector(), None)
    cart.body.mass, pole.body.mass, pole.body.com, pole.body.inertia = 2, 0.5, vector(0.3), 0.1
    factors, columns = Factorisation(ground, [cart, pole]), []
    for pushed in (cart, pole):
        found = factors.solve(
            defaultdict(lambda: Load(vector(), 0), {pushed.body: Load(vector(), 0, 1)}), vector(), moving=False
        )
        columns.append(ca.vertcat(found[cart].acceleration, found[pole].acceleration))
    inverse = ca.Function("f", [x, theta], [ca.horzcat(*columns)])(7, 0.4).full()
    coupling = 0.5 * 0.3 * np.cos(0.4)
    np.testing.assert_allclose(np.linalg.inv(inverse), [[2.5, coupling], [coupling, 0.1 + 0.5 * 0.3**2]], rtol=1e-13)


def test_a_new_force_is_one_class():
    class Updraught(ForceElement):
        def _add_to(self, assembly):
            body = assembly.body("link1", "the updraught", "forces")
            assembly.loads[body].push(body.from_world(vector(0, assembly.draft.param("lift", 5.81))), body.tip)

    assert lw.modes(lw.chain([lw.Link.point(1, 1)], forces=[Updraught()])).frequencies == pytest.approx([2])
