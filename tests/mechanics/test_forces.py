"""Springs, muscles, and forces of the user's own: closed forms, and the balance of power."""

import math

import casadi as ca
import numpy as np
import pytest
from scipy.integrate import quad, simpson

import linkwork as lw
from linkwork.analysis import measures
from linkwork.model.draft import Draft

TIGHT = {"rtol": 1e-10, "atol": 1e-12}
ARM = [lw.Link.rod(0.3, 2, name="upper"), lw.Link.rod(0.3, 1, name="fore")]
PARTICLE = [lw.Link.slider(0), lw.Link.slider(2, axis=math.pi, name="bob")]


@pytest.fixture(scope="module")
def tethered():
    return lw.chain(PARTICLE, gravity=0, forces=[lw.Spring("s", "bob", stiffness=8, length=0, damping=0.8)])


@pytest.mark.parametrize("method", ["dop853", "stiff", "taylor"])
def test_a_spring_of_no_length_swings_through_the_point_where_its_ends_meet(tethered, method):
    run = lw.simulate(tethered, {"v1": 0.6, "v2": 0.8}, until=5, method=method, rtol=1e-9, atol=1e-11)
    ringing = math.sqrt(4 - 0.2**2)
    way = np.exp(-0.2 * run.t) * np.sin(ringing * run.t) / ringing
    assert run.t_end == 5
    np.testing.assert_allclose(run.x[:, :2], np.outer(way, [0.6, 0.8]), atol=1e-7)


def test_a_linear_model_has_the_spring_and_the_damper_where_their_ends_meet(tethered):
    poles = np.linalg.eigvals(lw.control.linearise(tethered).A)
    np.testing.assert_allclose([poles.real, abs(poles)], [[-0.2] * 4, [2] * 4])


def test_an_elastic_pendulum_has_its_two_frequencies():
    system = lw.chain(PARTICLE, forces=[lw.Spring("s", "bob", "base", other_at=(0, 1), stiffness=50, length=1)])
    sag = 2 * 9.81 / 50
    poles = np.linalg.eigvals(lw.control.linearise(system, {"x2": -sag}).A)
    np.testing.assert_allclose(np.sort(poles.imag)[2:], [math.sqrt(9.81 / (1 + sag)), 5])


def test_a_spring_of_no_length_balances_a_lamp_in_every_pose():
    spring = lw.Spring("s", "upper", at=0.1, other_at=(0, 0.05), stiffness=2 * 9.81 * 0.15 / (0.1 * 0.05), length=0)
    run = lw.simulate(lw.chain(ARM[:1], forces=[spring]), [0.3, 2], until=4, **TIGHT)
    np.testing.assert_allclose(run["omega1"], 2, atol=1e-9)


def test_a_damper_alone_stops_a_mass_in_its_distance():
    system = lw.chain([lw.Link.slider(2)], forces=[lw.Spring("d", "link1", other_at=(-1, 0), damping=4)])
    run = lw.simulate(system, [0, 3], until=12, **TIGHT)
    assert run["d.distance"][-1] == pytest.approx(1 + 2 * 3 / 4)
    assert run["d.force"][0] == pytest.approx(12)


def test_a_flip_map_s_bound_leaves_a_spring_out_and_is_not_used_under_a_potential():
    sprung = lw.chain(ARM, forces=[lw.Spring("s", "fore", other_at=(0.3, 0), stiffness=5, length=0.2)])
    lifted = lw.chain(ARM, forces=[lw.Potential("v", "-9 * theta1^2")])
    draft = Draft.of(sprung)
    barrier = ca.Function("f", draft.symbols(), [measures._barrier(draft, ["theta1", "theta2"])])
    found = barrier(0, [1, 2, 3, 4], [], [], list(sprung.params.values()), sprung.constants)
    assert float(found) == pytest.approx(9.81 * (-2 * 0.15 - 1 * 0.15))  # The upper arm hangs, and the other is up.
    assert sprung.structure.passive and not lifted.structure.passive


@pytest.fixture(scope="module")
def bench():
    """A muscle whose fibres are 0.1 m long at x = 0, on a mass so large that it keeps its speed."""
    muscle = lw.Muscle("m", "link1", other_at=(-0.3, 0), strength=500, optimal_length=0.1, tendon_length=0.2)
    return lw.chain([lw.Link.slider(1e14)], forces=[muscle])


def test_a_twitch_rises_and_falls_with_its_two_time_constants(bench):
    run = lw.simulate(bench, until=0.2, inputs={"m.excitation": lw.signals.pulse(3, duration=0.05) - 1}, **TIGHT)
    expected = (1 - np.exp(-np.minimum(run.t, 0.05) / 0.01)) * np.exp(-np.maximum(run.t - 0.05, 0) / 0.04)
    np.testing.assert_allclose(run["m.force"], 500 * expected, atol=1e-6)


def test_a_muscle_follows_hill_s_hyperbola_and_its_curves_of_length(bench):
    def first(name, x, v, activation):
        return lw.simulate(bench, [x, v, activation], until=1e-3)[name][0]

    for speed in (0.1, 0.5, 1.0):
        assert (first("m.force", 0, -speed, 1) + 0.35 * 500) * (speed + 0.35) == pytest.approx(1.35 * 500 * 0.35)
    assert first("m.force", 0, -2, 1) == 0
    assert 1.45 * 500 < first("m.force", 0, 5, 1) < 1.5 * 500
    assert first("m.force", -0.045, 0, 0.5) == pytest.approx(250 / math.e)
    assert first("m.force", 0.06, 0, 0) == pytest.approx(500)
    work, _ = quad(lambda x: first("m.force", x, 0, 0), 0, 0.05)
    assert first("potential_energy", 0.05, 0, 0) == pytest.approx(work)


def test_moment_arms_act_as_pulleys_of_those_radii_do():
    sizes = {"strength": 300, "optimal_length": 0.2}
    arms = lw.Muscle("m", arms={"upper": 0.03, "fore": 0.02}, pose={"fore": 0.9}, **sizes)
    over = [lw.Pulley("upper", at=0, radius=0.03), lw.Pulley("fore", at=0, radius=0.02)]
    path = lw.Muscle("m", "base", "fore", at=(0.03, 0.2), other_at=(0.1, 0.02), over=over, **sizes)
    run = {"until": 0.1, "every": 0.01, "inputs": {"m.excitation": 0.5}, **TIGHT}
    x0 = {"theta1": -0.9, "theta2": -1.5}
    expected, wrapped = lw.simulate(lw.chain(ARM, forces=[arms]), x0, **run), lw.chain(ARM, forces=[path])
    tendon = lw.simulate(wrapped, x0, until=1e-6)["m.length"][0] - expected["m.length"][0]
    found = lw.simulate(wrapped, x0, params={"m.tendon_length": tendon}, **run)
    assert np.ptp(expected["fore.angle"]) > 0.1
    np.testing.assert_allclose(found.x, expected.x, atol=1e-7)


def motion_of(*forces, points=()):
    system = lw.chain(ARM, forces=forces, points=points)
    run = lw.simulate(system, [1, 2, 0, -1], until=1, every=0.1, **TIGHT)
    return np.array([run[name] for name in ("theta1", "omega2", "upper.reaction_x", "fore.reaction_y")])


def test_laws_and_potentials_do_what_the_parts_that_they_describe_do():
    ends = {"at": (0.1, 0.05), "other_at": (0.2, 0.1)}
    expected = motion_of(lw.Spring("s", "fore", stiffness=40, length=0.2, damping=0.5, **ends))
    text = lw.ForceLaw("s", "fore", tension="k*(distance - 0.2) + 0.5*speed", params={"k": 40}, **ends)
    damper = lw.ForceLaw("d", "fore", tension=lambda speed, c=0.5: c * speed, **ends)
    well = lw.Potential("v", lambda pen, k: k / 2 * (math.hypot(pen.x - 0.2, pen.y - 0.1) - 0.2) ** 2, params={"k": 40})
    np.testing.assert_allclose(motion_of(text), expected, atol=1e-7)
    np.testing.assert_allclose(
        motion_of(damper, well, points=[lw.Point("pen", "fore", at=(0.1, 0.05))]), expected, atol=1e-7
    )


def test_a_potential_of_distance_gives_kepler_s_period():
    system = lw.chain(PARTICLE, gravity=0, forces=[lw.Potential("sun", "-bob.mass / hypot(tip_x, tip_y)")])
    axis = 1 / (2 - 1.2**2)
    run = lw.simulate(system, [1, 0, 0, 1.2], until=2 * math.pi * axis**1.5, **TIGHT)
    np.testing.assert_allclose(run.x[-1], run.x[0], atol=1e-6)
    np.testing.assert_allclose(run["energy"], -2 / (2 * axis), atol=1e-8)


def test_a_thin_wall_in_a_potential_is_not_stepped_over():
    system = lw.chain([lw.Link.slider(1)], forces=[lw.Potential("wall", "1e4 * max(1e-3 - abs(tip_x - 37), 0)")])
    assert lw.simulate(system, [0, 1], until=50)["v1"][-1] == pytest.approx(-1, abs=1e-4)


def test_the_energy_changes_by_the_sum_of_the_powers():
    """On a shaken base, and in a loop."""
    motor = {"resistance": 2, "constant": 0.05, "inertia": 2e-5}
    links = [*ARM, lw.Link.rod(0.35, 1, name="rocker", parent="base", at=(0.25, 0)), lw.Link.slider(0.3, name="bead")]
    forces = [
        lw.Spring("spring", "bead", "upper", other_at=(0.1, 0.05), stiffness=60, length=0.2, damping=2),
        lw.Motor("rigid", "fore", ratio=-20, inductance=0.02, count=2, **motor),
        lw.Motor("loose", "bead", ratio=100, backlash=0.004, stiffness=2000, **motor),
        lw.Muscle("muscle", "fore", other_at=(0.1, 0), arms={"rocker": 0.02}, strength=9, optimal_length=0.3),
        lw.ForceLaw("joint", "rocker", torque="-0.2*speed^3 + sin(3*t) * pen.vx"),
        lw.ForceLaw("slide", "bead", force=lambda travel, muscle: -travel * muscle.activation),
        lw.ForceLaw("point", "fore", at=0.1, force_x="-vx + y", force_y=2.0),
        lw.Potential("field", "cos(2*t) * pen.x * theta1 + fore.angle^2 + x4^2"),
    ]
    constraints = [lw.Pin("knee", "fore", "rocker"), lw.Motion("shaker", "base", "0.02 * sin(9*t)", axis="x")]
    system = lw.chain(links, forces=forces, constraints=constraints, points=[lw.Point("pen", "fore")])
    x0 = lw.assemble(system, {"theta1": -0.5, "omega1": 2}, guess={"theta2": 0.8, "theta3": -0.4})
    inputs = {"rigid.voltage": 3, "loose.voltage": lw.signals.sine(4, frequency=4), "muscle.excitation": 0.7}
    run = lw.simulate(system, x0, until=0.5, every=2e-5, inputs=inputs, **TIGHT)
    works = [simpson(run[name], x=run.t) for name in system.outputs if name.endswith(".power")]
    assert len(works) == 9 and min(map(abs, works)) > 1e-4
    assert run["energy"][-1] - run["energy"][0] == pytest.approx(sum(works), abs=1e-7)
    for name, stored in {"rigid": 0.02 / 2 * run["rigid.current"][-1] ** 2 / 2, "loose": 0}.items():
        left = run[f"{name}.supply"] - run[f"{name}.heat"] - run[f"{name}.power"]
        assert simpson(left, x=run.t) == pytest.approx(stored, abs=1e-9)


def test_a_law_that_cannot_be_compiled_is_called_after_a_warning():
    with pytest.warns(lw.LinkworkWarning, match="called at every step"):
        system = lw.chain([lw.Link.slider(1)], forces=[lw.ForceLaw("f", "link1", force=lambda speed: -opaque(speed))])
    assert lw.simulate(system, [0, 1], until=1)["v1"][-1] == pytest.approx(1 / math.e)


def test_a_parameter_that_a_default_hides_gets_a_warning():
    law = lw.ForceLaw("f", "fore", torque=lambda speed, c=1: -c * speed, params={"c": 2})
    with pytest.warns(lw.LinkworkWarning, match='"f.c" is not in the formula'):
        lw.chain(ARM, forces=[law])


def opaque(value):
    return float.fromhex(float.hex(value))


MUSCLE = {"strength": 1, "optimal_length": 1}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: lw.Spring("s", "fore", stiffness=1), "length is missing"),
        (lambda: lw.Spring("s", "fore", "fore", damping=1), "both ends"),
        (lambda: lw.Spring("s", "fore", "uper", damping=1), 'Did you mean "upper"'),
        (lambda: lw.Muscle("m", **MUSCLE), "link is missing"),
        (lambda: lw.Muscle("m", arms={"fore": 1}, pose={"upper": 1}, **MUSCLE), "upper"),
        (lambda: lw.Muscle("m", arms={"fore": 1}, tendon_length=1, **MUSCLE), "runs between points"),
        (lambda: lw.Muscle("m", arms=[1], **MUSCLE), "arms must map"),
        (lambda: lw.ForceLaw("f", "fore"), "It has none"),
        (lambda: lw.ForceLaw("f", "fore", "upper", torque="1"), "other is for a tension"),
        (lambda: lw.ForceLaw("f", "fore", force="1"), "give a torque"),
        (lambda: lw.ForceLaw("f", "fore", torque="-sped"), 'f.torque at column 2.*Did you mean "speed"'),
        (lambda: lw.ForceLaw("f", "fore", torque=lambda t, x, u, p: 0), 'takes "x"'),
        (lambda: lw.ForceLaw("f", "fore", torque=lambda *names: 0), "plain arguments"),
        (lambda: lw.Potential("v", "omega1^2"), "use a ForceLaw"),
        (lambda: lw.Potential("v", lambda theta1: opaque(theta1)), "no known slope"),
    ],
)
def test_bad_forces_are_refused(make, words):
    with pytest.raises(lw.InputError, match=words):
        lw.chain(ARM, forces=[make()])
