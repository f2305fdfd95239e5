import pickle

import numpy as np
import pytest
from dynamics import DRIVEN, DUFFING, LINEAR, LORENZ, MATHIEU, ROESSLER, VAN_DER_POL, steady
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipk, mathieu_a, mathieu_b
from support import PENDULUM

import linkwork as lw
from linkwork.analysis.periodic.floquet import of_product


def values(branch, kind):
    return [point.value for point in branch.points if point.kind == kind]


@pytest.mark.parametrize(("guess", "segments"), [([-1, 2], None), ([0, 0], None), ([-1.2, 1.7], 1), ([-1, 1.9], 7)])
def test_the_driven_pendulums_orbit_from_rough_guesses(guess, segments):
    orbit = lw.periodic_orbit(DRIVEN, guess, segments=segments)
    assert orbit.x0 == pytest.approx([-1.05384131, 1.90037059], abs=1e-8)
    assert orbit.multipliers == pytest.approx([0.93628011, 0.00959466], abs=1e-8)
    assert orbit.multipliers.prod() == pytest.approx(np.exp(-0.5 * 3 * np.pi), rel=1e-8)  # Liouville's formula.
    assert (orbit.stable, orbit.period) == (True, pytest.approx(3 * np.pi))
    assert lw.simulate(orbit.system, until=orbit.period).final == pytest.approx(orbit.x0, abs=1e-7)


def test_the_driven_pendulums_cascade():
    branch, found = lw.continuation(lw.periodic_orbit(DRIVEN, [-1, 2]), "A", 1.01), []
    assert [point.kind for point in branch.points] == ["branch"]
    for laps in (1, 2, 4):
        branch = lw.continuation(branch.points[0], "A", 1.083)
        found += values(branch, "period_doubling")
        assert branch.periods == pytest.approx(laps * 3 * np.pi)
    assert found == pytest.approx([1.06637286, 1.07931391, 1.08208438], abs=1e-7)


def test_duffings_response_has_an_unstable_branch_between_two_folds():
    branch = lw.continuation(lw.periodic_orbit(DUFFING, [1, 0]), "w", 2)
    upper, lower = (branch.solutions.index(point) for point in branch.points)
    assert values(branch, "fold")[0] == pytest.approx(1.37978187, abs=1e-7)
    assert branch.stable[:upper].all()
    assert not branch.stable[upper + 1 : lower].any()
    assert branch.stable[lower + 1 :].all()
    assert branch.periods == pytest.approx(2 * np.pi / branch.values)
    assert (branch.success, branch.values[-1]) == (True, 2)


@pytest.mark.parametrize(("guess", "period"), [([2, 0], 6), ([0.5, 0], 7.5), ([4, 3], 6)])
def test_van_der_pols_cycle(guess, period):
    orbit = lw.periodic_orbit(VAN_DER_POL, guess, period)
    assert orbit.period == pytest.approx(6.66328686, abs=1e-8)
    assert orbit.range("x") == pytest.approx((-2.00861986, 2.00861986), abs=1e-8)
    assert orbit.multipliers == pytest.approx([1, 8.59695e-4], rel=1e-6)


def test_mathieus_equation_changes_stability_at_its_characteristic_values():
    branch = lw.continuation(lw.periodic_orbit(MATHIEU, [0, 0]), "a", 3)
    assert [point.kind for point in branch.points] == ["branch", "period_doubling", "period_doubling"]
    exact = [mathieu_a(0, 1), mathieu_b(1, 1), mathieu_a(1, 1)]
    assert [point.value for point in branch.points] == pytest.approx(exact, abs=1e-7)


def test_mathieus_chart():
    a, q = np.linspace(-2, 4, 41), np.linspace(0.3, 3, 10)
    chart, q = lw.stability_chart(MATHIEU, {"a": a, "q": q}), q[:, None]
    exact = sum((mathieu_a(n, q) < a) & (a < mathieu_b(n + 1, q)) for n in range(3))
    assert np.array_equal(chart.stable, exact)


def test_lorenz_from_the_origin_to_the_homoclinic_orbit():
    [pitchfork] = lw.continuation(LORENZ, "rho", 30, x0=[0, 0, 0], params={"rho": 0.5}).points
    [hopf] = lw.continuation(pitchfork, "rho", 30).points
    assert (pitchfork.kind, hopf.kind) == ("branch", "hopf")
    assert (pitchfork.value, hopf.value) == pytest.approx((1, 470 / 19), abs=1e-6)
    with pytest.warns(lw.LinkworkWarning, match="near a homoclinic orbit"):
        cycles = lw.continuation(hopf, "rho", 10)
    assert (cycles.success, cycles.points, cycles.stable[1:].any()) == (False, [], False)
    assert cycles.values[-1] == pytest.approx(13.92656, abs=1e-5)  # Sparrow (1982).
    # Liouville's formula holds though the multipliers end up eighty orders of magnitude apart.
    products = [each.eigenvalues.prod().real for each in cycles.solutions]
    assert np.log(products) == pytest.approx(-41 / 3 * cycles.periods, abs=1e-4)


def test_an_unstable_orbit_inside_lorenzs_attractor():
    orbit = lw.periodic_orbit(LORENZ, [-13.8, -19.6, 27], 1.5)
    assert (orbit.stable, orbit.period) == (False, pytest.approx(1.5586522107, abs=1e-8))  # Viswanath (2003).
    assert orbit.multipliers.prod() == pytest.approx(np.exp(-41 / 3 * orbit.period), rel=1e-7, abs=0)


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_multipliers_of_any_sizes_are_each_found_to_their_own_precision(seed, size):
    random = np.random.default_rng(seed)
    frames, gains = random.normal(size=(20, size, size)) + 4 * np.eye(size), np.exp(random.uniform(-4, 4, size))
    blocks = np.roll(frames, -1, axis=0) * gains @ np.linalg.inv(frames)
    assert of_product(blocks) == pytest.approx(np.sort(gains)[::-1] ** 20, rel=1e-5, abs=0)


def test_a_torus_point():
    """Beside a forced state that only decays, a focus that begins to grow at mu = 0."""
    system = lw.ode({"z": "cos(t) - z", "x": "mu*x - 0.3*y + z", "y": "0.3*x + mu*y"}, params={"mu": -0.2})
    [point] = lw.continuation(lw.periodic_orbit(system), "mu", 0.25).points
    assert (point.kind, point.value) == ("torus", pytest.approx(0, abs=1e-7))
    assert abs(np.angle(point.eigenvalues[0])) == pytest.approx(0.3 * 2 * np.pi)
    with pytest.raises(lw.InputError, match="is not periodic"):
        lw.continuation(point, "mu", 0.25)


def test_a_fold_of_equilibria_and_the_cycles_of_a_hopf_point():
    with pytest.warns(lw.LinkworkWarning, match="turned away"):
        [fold] = lw.continuation(lw.ode({"x": "mu - x^2"}, params={"mu": 1}), "mu", -1, x0=[0.8]).points
    assert (fold.kind, fold.value) == ("fold", pytest.approx(0, abs=1e-9))
    normal = lw.ode({"x": "mu*x - y - x*(x^2 + y^2)", "y": "x + mu*y - y*(x^2 + y^2)"}, params={"mu": -1})
    cycles = lw.continuation(lw.continuation(normal, "mu", 1).points[0], "mu", 1)
    assert cycles.range("x")[1, 1:] == pytest.approx(np.sqrt(cycles.values[1:]), abs=1e-6)
    assert cycles.stable[1:].all()


def test_a_pendulums_family_by_energy_has_the_elliptic_periods():
    first = lw.periodic_orbit(PENDULUM, [0.3, 0], 2)
    family = lw.continuation(first, "energy", 9)
    squares = (1 + family.values / 9.81) / 2
    assert family.periods == pytest.approx(4 * ellipk(squares) / np.sqrt(9.81), rel=1e-8)
    assert (first["energy"][0], family.points) == (pytest.approx(-9.81 * np.cos(0.3)), [])


def test_the_orbit_of_a_linkage_has_only_the_multipliers_of_its_freedom():
    links = [lw.Link.rod(0.1, 1), lw.Link.rod(0.35, 1), lw.Link.rod(0.25, 1, parent="base", at=(0.3, 0))]
    four_bar = lw.chain(links, constraints=[lw.Pin("knee", "link2", "link3")])
    start = lw.assemble(four_bar, {"theta1": 2, "omega1": 30}, guess={"theta2": 2, "theta3": 3})
    orbit = lw.periodic_orbit(four_bar, start, 0.2)
    turn = lw.simulate(four_bar, start, until=1, events=lw.Event("theta1 - 2 - 2*pi", stop=True))
    assert (orbit.period, orbit.multipliers) == (pytest.approx(turn.t_end), pytest.approx([1, 1], abs=1e-4))


def test_an_orbit_can_be_read_and_pickled():
    orbit = pickle.loads(pickle.dumps(lw.periodic_orbit(LINEAR)))
    assert orbit["x"] == pytest.approx((steady(1.5) * np.exp(1.5j * orbit.t)).real, abs=1e-9)
    assert lw.continuation(orbit, "c", 1).solutions[-1].range("x")[1] == pytest.approx(abs(steady(1.5, 1)))


@pytest.mark.parametrize(
    ("system", "guess", "period", "message"),
    [
        (DRIVEN, [-1, 2], 6 * np.pi, "fell onto an orbit with the shorter period 9.42477"),
        (VAN_DER_POL, [2, 0], 13.3, "shorter period 6.66328"),
        (lw.ode({"x": "v", "v": "-x - 0.1*v"}), [1, 0], 6, "fell onto the equilibrium"),
        (lw.ode({"x": "1 + x^2"}), [0], 3, "does not last a period"),
        (lw.ode({"x": "v", "v": "cos(t) - x"}), [0, 0], None, "did not converge"),
        (DRIVEN, [-1, 2], 9, "not the same after that time. Its forcing has the period 9.42477"),
        (VAN_DER_POL, [2, 0], None, "period is missing"),
    ],
)
def test_what_is_no_orbit_is_not_called_one(system, guess, period, message):
    with pytest.raises(lw.LinkworkError, match=message):
        lw.periodic_orbit(system, guess, period)


def test_a_branch_that_ends_keeps_what_it_had():
    with pytest.warns(lw.LinkworkWarning, match="did not reach mu = -1"):
        branch = lw.continuation(lw.ode({"x": "sqrt(mu) - x"}, params={"mu": 1}), "mu", -1, x0=[1])
    assert not branch.success
    assert branch.values[-1] < 0.01
    assert branch.range("x")[0] == pytest.approx(np.sqrt(branch.values), abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LORENZ, "roh", 3), 'Did you mean "rho"'),
        ((LORENZ, "rho", 28), "is already"),
        ((DRIVEN, "A", 2), "has no equilibria"),
        (([1, 2], "A", 2), "starts from an orbit"),
    ],
)
def test_a_bad_continuation_is_refused(arguments, message):
    with pytest.raises(lw.InputError, match=message):
        lw.continuation(*arguments)


def test_roesslers_cascade_closes_in_at_feigenbaums_rate():
    branch, found = lw.continuation(lw.periodic_orbit(ROESSLER, [3, 0, 0], 6), "c", 4.3), []
    for _ in range(4):
        branch = lw.continuation(branch.points[0], "c", 4.3)
        found.append(branch.points[0].value)
        assert branch.stable[:2].all()
    assert np.divide(*np.diff(found)[-2:]) == pytest.approx(4.669, abs=0.05)


def test_a_branch_goes_through_both_canard_explosions_of_a_neuron():
    neuron = lw.ode({"v": "v - v^3/3 - w + I", "w": "0.08*(v + 0.7 - 0.8*w)"}, params={"I": 0})
    first, second = lw.continuation(neuron, "I", 2, x0=[-1.2, -0.6]).points
    with pytest.warns(lw.LinkworkWarning, match="on an equilibrium"):
        points = lw.continuation(first, "I", 2).points
    assert [each.kind for each in points] == ["fold", "fold", "hopf"]
    # The equations are symmetric about I = 0.875.
    assert (points[0].value + points[1].value, points[2].value) == pytest.approx((1.75, second.value), abs=1e-6)


def test_a_branch_that_heads_for_a_frequency_of_zero_is_kept():
    pendulum = lw.chain([lw.Link.point(0.5, 0.2, damping=0.01, motor=True)])
    orbit = lw.periodic_orbit(pendulum, inputs={"link1.torque": lw.signals.sine(0.1, frequency=0.5)})
    with pytest.warns(lw.LinkworkWarning, match="turned away"):
        assert [each.kind for each in lw.continuation(orbit, "link1.torque.frequency", 1).points] == ["fold"]
