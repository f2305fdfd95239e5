"""Modes, exponents and sections under constraints, against closed forms and the same mechanism without any."""

import numpy as np
import pytest

import linkwork as lw
from linkwork import Link, Pin
from linkwork.control import linearise, plan, trim
from linkwork.errors import InputError

G = 9.81
SWINGING = {"theta1": 2.0, "theta2": 2.5}


@pytest.fixture(scope="module")
def chain():
    return lw.chain([Link.rod(1, 1), Link.rod(1, 1)], gravity=G)


@pytest.fixture(scope="module")
def pinned():
    """The same double pendulum, flying free but for a pin."""
    links = [Link.rod(1, 1), Link.rod(1, 1)]
    return lw.chain(links, base="free", constraints=[Pin("top", "link1", at=0)], gravity=G)


def test_a_parallelogram_has_the_one_mode_of_a_compound_pendulum():
    links = [Link.rod(1, 1), Link.rod(2, 2), Link.rod(1, 1, parent="base", at=(2, 0))]
    found = lw.modes(lw.chain(links, constraints=[Pin("pin", "link3", "link2")], gravity=G), {"theta2": np.pi / 2})
    np.testing.assert_allclose(found.frequencies, [np.sqrt(3 * G / (2 / 3 + 2))])
    np.testing.assert_allclose(found.shapes, [[1, 0, 1]], atol=1e-12)


def test_a_disc_that_is_held_on_a_slope_is_only_free_to_roll():
    disc = lw.chain([Link.disc(0.2, 3, motor=True)], base="free", constraints=[lw.Wheel("tyre", "link1")], gravity=G)
    slope = {"ground.slope": 0.3}
    rest = trim(disc, params=slope)
    assert rest.inputs["link1.torque"] == pytest.approx(-3 * G * 0.2 * np.sin(0.3))
    found = lw.modes(disc, rest.state, params=slope, inputs=rest.inputs)
    assert found.frequencies.tolist() == [0]
    np.testing.assert_allclose(found.shapes, [[-0.2 * np.cos(0.3), -0.2 * np.sin(0.3), 1]])


def test_a_rope_counts_while_it_is_taut():
    bob = lw.chain(
        [Link.slider(1), Link.slider(1, axis=0)], constraints=[lw.Rope("rope", "link2", length=2.0)], gravity=G
    )
    rest = trim(bob, guess={"x1": 0.5, "x2": 1.9})
    np.testing.assert_allclose(lw.modes(bob, rest.state).frequencies, [np.sqrt(G / 2 / 2)])
    rope = lw.Rope("rope", "link1", length=2.0, other_at=(1, 0))
    tethered = lw.chain([Link.rod(1, 1)], constraints=[rope], gravity=G)
    np.testing.assert_allclose(lw.modes(tethered).frequencies, [np.sqrt(1.5 * G)])
    with pytest.raises(InputError, match="no equilibrium"):  # It would have to push.
        linearise(bob, [0, -2, 0, 0])
    for refused in (lambda: lw.lyapunov(bob, until=1), lambda: lw.section(bob, 1, 1)):
        with pytest.raises(InputError, match="a rope"):
            refused()


def test_a_constant_motion_holds_its_joint():
    held = lw.chain([Link.rod(1, 1), Link.rod(1, 1)], constraints=[lw.Motion("hold", "link1", 0.7)], gravity=G)
    found = lw.modes(held)
    np.testing.assert_allclose(found.frequencies, [np.sqrt(1.5 * G)])
    np.testing.assert_allclose(found.shapes, [[0, 1]])


def test_a_motion_in_time_is_refused_where_time_would_be_left_out():
    links = [Link.rod(1, 1), Link.rod(1, 1, motor=True)]
    turned = lw.chain(links, constraints=[lw.Motion("turn", "link1", "2*t")])
    for refused, words in (
        (lambda: linearise(turned), "no equilibrium"),
        (lambda: lw.section(turned, 1, 1), "motion in time"),
        (lambda: plan(turned, {"theta2": 1}, 1), "moves in time"),
    ):
        with pytest.raises(InputError, match=words):
            refused()


def test_a_pinned_pendulum_has_the_modes_of_the_chain(chain, pinned):
    expected, found = lw.modes(chain), lw.modes(pinned)
    np.testing.assert_allclose(found.frequencies, expected.frequencies)
    np.testing.assert_allclose(found.shapes, np.pad(expected.shapes, ((0, 0), (2, 0))), atol=1e-9)


def test_a_pinned_pendulum_has_the_exponents_of_the_chain(chain, pinned):
    """Over 10 s both follow one orbit, so they differ only by where their vectors start."""
    expected, found = (lw.lyapunov(each, SWINGING, 10, transient=4).exponents for each in (chain, pinned))
    assert found[0] == pytest.approx(expected[0], abs=0.02) and found[0] > 0.5
    assert found.sum() == pytest.approx(expected.sum(), abs=1e-4)
    long = lw.lyapunov(pinned, SWINGING, 300).exponents
    assert len(long) == 4 and abs(long.sum()) < 0.01 and long[3] == pytest.approx(-long[0], abs=0.05)
    with pytest.raises(InputError, match="at most 4 for 4 independent"):
        lw.lyapunov(pinned, SWINGING, 10, exponents=5)


def test_the_map_of_a_damped_linkage_has_no_exponent_at_zero():
    links = [Link.rod(1, 1, damping=0.4)]
    damped = lw.chain(links, base="free", constraints=[Pin("top", "link1", at=0)], gravity=G)
    found = lw.sweep(damped, {"theta1": [0.2, 0.5], "omega1": [0, 1]}, "lyapunov", 100)
    np.testing.assert_allclose(found.values, -0.4 / (2 / 3), atol=0.03)


def test_a_section_keeps_to_the_constraints_and_covers_what_the_chain_does(chain, pinned):
    expected, found = (lw.section(each, -12, 30, at="theta1", orbits=40) for each in (chain, pinned))
    np.testing.assert_allclose(found["energy"], -12, atol=1e-5)
    assert found["top.gap"].max() < 1e-8 and (found["omega1"] > 0).all()
    assert np.ptp(found["theta2"]) == pytest.approx(np.ptp(expected["theta2"]), rel=0.1)
    with pytest.raises(InputError, match="keep from passing"):
        lw.section(pinned, -12, 1)


def test_a_skate_on_springs_loses_a_rate_but_no_coordinate():
    energy = "(x_rate^2 + y_rate^2 + a_rate^2)/2 - 2*x^2 - 4.5*a^2"
    skate = lw.lagrangian(energy, ["x", "y", "a"], constraints={"blade": "y_rate*cos(a) = x_rate*sin(a)"})
    assert linearise(skate).states == ("x", "y", "a", "x_rate", "a_rate")
    found = lw.modes(skate)
    np.testing.assert_allclose(found.frequencies, [0, 2, 3])
    np.testing.assert_allclose(found.shapes, np.eye(3)[[1, 0, 2]], atol=1e-12)


def test_a_state_at_its_dead_centre_is_passed_over():
    bob = lw.lagrangian("(x_rate^2 + y_rate^2)/2 - 8*y", {"y": -2, "x": 0}, constraints={"rod": "x^2 + y^2 = 4"})
    model = linearise(bob)
    assert model.states == ("x", "x_rate")
    np.testing.assert_allclose(model.A, [[0, 1], [-4, 0]])
