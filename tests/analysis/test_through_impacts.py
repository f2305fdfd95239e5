"""Orbits, exponents and gradients through resets."""

import numpy as np
import pytest
from dynamics import GAIT_EXPONENT, GAIT_MULTIPLIER, SIMPLEST_WALKER, STEP

import linkwork as lw

WALL = lw.Event("x - 1", direction=1, reset={"v": "-0.8*v"}, name="wall")
KNOCKING = lw.ode({"x": "v", "v": "-x - 0.2*v + F*cos(1.5*t)"}, params={"F": 1}, events=WALL)
GRAZES_AT = np.hypot(1 - 1.5**2, 0.2 * 1.5)
BALL = lw.ode(
    {"z": "v", "v": "-g"}, params={"g": 9.81, "e": 0.8}, events=lw.Event("z", direction=-1, reset={"v": "-e*v"})
)


def walker(foot):
    links = [lw.Link.point(1, 1), lw.Link.point(1, foot)]
    return lw.chain(links, gravity=1, constraints=[lw.HeelStrike("heel", "link2")])


def gait(foot):
    return lw.periodic_orbit(walker(foot), [np.pi + 0.19, -0.21, -0.2, -0.18], 4, params={"ground.slope": -0.009})


@pytest.mark.parametrize("guess", [[0.2, 0.4, -0.2, 0], [0.21, 0.42, -0.21, -0.02]])
def test_the_simplest_walkers_gait(guess):
    orbit = lw.periodic_orbit(SIMPLEST_WALKER, guess, 4)
    assert (orbit.period, *orbit.x0[[0, 2]]) == pytest.approx((STEP, 0.2003109, -0.19983247), abs=1e-7)
    assert orbit.multipliers == pytest.approx([1, GAIT_MULTIPLIER, GAIT_MULTIPLIER.conjugate(), 0], abs=1e-6)


def test_the_simplest_walker_limps_on_a_steeper_slope():
    [point] = lw.continuation(lw.periodic_orbit(SIMPLEST_WALKER, [0.2, 0.4, -0.2, 0], 4), "s", 0.016).points
    assert (point.kind, point.value) == ("period_doubling", pytest.approx(0.015088, abs=1e-6))
    limp = lw.continuation(point, "s", 0.016).solutions[-1].orbit
    steps = np.diff(lw.simulate(limp.system, until=20).events["event1"].t)
    assert (limp.stable, steps[0] + steps[1]) == (True, pytest.approx(limp.period))
    assert abs(steps[0] - steps[1]) > 0.01


def test_the_simplest_walkers_exponents():
    exponents = lw.lyapunov(SIMPLEST_WALKER, [0.2, 0.4, -0.2, -0.016], until=8000).exponents
    assert exponents == pytest.approx([0, GAIT_EXPONENT, GAIT_EXPONENT, -np.inf], abs=5e-4)


def test_a_walker_of_links_tends_to_it_as_its_feet_get_lighter():
    orbits = [gait(foot) for foot in (1e-4, 1e-5, 1e-8)]
    errors = [abs(each.multipliers[1] - GAIT_MULTIPLIER) for each in orbits]
    assert errors[0] / errors[1] == pytest.approx(10, rel=0.05)
    assert errors[2] < 1e-6
    assert (orbits[2].period, orbits[2].x0[2]) == pytest.approx((STEP, -0.19983247), abs=1e-6)
    exponents = lw.lyapunov(orbits[2].system, until=8000).exponents
    assert exponents[:3] == pytest.approx([0, GAIT_EXPONENT, GAIT_EXPONENT], abs=5e-4)


def test_each_impact_shrinks_areas_by_the_square_of_the_restitution():
    orbit = lw.periodic_orbit(KNOCKING, [0, 0], params={"F": 2})
    assert len(lw.simulate(orbit.system, until=orbit.period).events["wall"].t) == 1
    assert orbit.multipliers.prod() == pytest.approx(0.8**2 * np.exp(-0.2 * orbit.period), rel=1e-8)
    exponents = lw.lyapunov(orbit.system, until=2000 * orbit.period).exponents
    assert exponents == pytest.approx(np.log(abs(orbit.multipliers)) / orbit.period, abs=5e-4)


def test_grazing_is_reported():
    with pytest.warns(lw.LinkworkWarning, match='grazes "wall"'):
        branch = lw.continuation(lw.periodic_orbit(KNOCKING, [-0.7, 0.3]), "F", 2)
    assert (branch.success, branch.values[-1]) == (False, pytest.approx(GRAZES_AT, abs=1e-6))
    with pytest.raises(lw.LinkworkError, match='grazes "wall"'):
        lw.periodic_orbit(KNOCKING, branch.solutions[-1].x0, params={"F": GRAZES_AT * (1 - 1e-10)})


def height(e, t=0.8, g=9.81):
    """Of the ball, dropped from 1 m, after its first bounce."""
    flight = t - np.sqrt(2 / g)
    return e * np.sqrt(2 * g) * flight - g * flight**2 / 2


def test_a_gradient_goes_through_a_bounce():
    found = lw.tune(BALL, {"e": (0.5, 1)}, f"(z - {height(0.7)})^2", x0=[1, 0], until=0.8, search="gradient")
    assert found.values["e"] == pytest.approx(0.7, abs=1e-6)


def test_a_gradient_includes_the_shift_of_a_bounce_that_stops_the_run():
    """The second bounce comes at sqrt(2 / g) (1 + 2 e)."""
    stop = lw.Event("z", direction=-1, reset={"v": "-e*v"}, stop=2)
    ball = lw.ode({"z": "v", "v": "-9.81", "clock": "1"}, params={"e": 0.8}, events=stop)
    found = lw.tune(ball, {"e": (0.2, 1)}, "(clock - 1)^2", x0=[1, 0, 0], until=3, search="gradient")
    assert found.values["e"] == pytest.approx((np.sqrt(9.81 / 2) - 1) / 2, abs=1e-6)


def test_a_fit_goes_through_bounces():
    run = lw.simulate(BALL, [1, 0], until=2.5, every=0.01, params={"e": 0.85, "g": 9.5})
    noisy = run["z"] + np.random.default_rng(0).normal(0, 1e-3, len(run.t))
    found = lw.fit(BALL, {"t": run.t, "z": noisy}, ["e", "g"])
    assert found.values == pytest.approx({"e": 0.85, "g": 9.5}, rel=2e-3)
