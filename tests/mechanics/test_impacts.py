import numpy as np
import pytest

import linkwork as lw

LEGS = [lw.Link.rod(1, 2), lw.Link.rod(1, 2)]
STRIDE = [np.pi - 0.25, 0.3, -1.2, -0.8]


def around(run, name):
    """The run just before the first event of that name, and just after."""
    return run.at(run.events[name].t[0] + np.array([-1e-10, 1e-10]))


@pytest.mark.parametrize("e", [1, 0.6, 0.1])
def test_two_pendulums_meet_as_two_balls_do(e):
    balls = [lw.Link.point(1, 1), lw.Link.point(1, 3, parent="base", at=(0.2, 0))]
    cradle = lw.chain(balls, constraints=[lw.Impact("hit", "link1", "link2", radius=0.2, restitution=e)])
    run = lw.simulate(cradle, [-0.5, 0, 0, 0], until=0.7)
    speed = np.sqrt(2 * 9.81 * (1 - np.cos(0.5)))
    assert around(run, "hit").x[1, 2:] == pytest.approx([speed * (1 - 3 * e) / 4, speed * (1 + e) / 4], abs=1e-7)


@pytest.mark.parametrize("restitution", [1, 0.5])
def test_a_double_pendulum_leaves_a_wall_by_newtons_rule(restitution):
    wall = lw.Impact("wall", "link2", other_at=(-0.3, 0), axis=0, restitution=restitution)
    run = lw.simulate(lw.chain(LEGS, constraints=[wall]), [1, 1.5, 0, 0], until=10)
    theta, omega = np.split(around(run, "wall").x, 2, axis=1)
    before, after = (omega * np.cos(theta)).sum(axis=1)
    assert after == pytest.approx(-restitution * before, abs=1e-7)
    assert run["tip_x"].min() > -0.3 - 1e-9
    assert (np.ptp(run["energy"]) < 1e-6) == (restitution == 1)


def test_a_linkage_bounces_without_opening():
    links = [lw.Link.rod(0.1, 1), lw.Link.rod(0.35, 1), lw.Link.rod(0.25, 1, parent="base", at=(0.3, 0))]
    stop = lw.Impact("stop", "link1", other_at=(0, -0.05), axis=np.pi / 2)
    four_bar = lw.chain(links, constraints=[lw.Pin("knee", "link2", "link3"), stop])
    start = lw.assemble(four_bar, {"theta1": 2, "omega1": 30}, guess={"theta2": 2, "theta3": 3})
    run = lw.simulate(four_bar, start, until=2)
    assert (run.outcome, len(run.events["stop"].t) > 5) == (lw.Outcome.REACHED_END, True)
    assert np.ptp(run["energy"]) < 1e-6


def momenta(theta, omega, about):
    """The angular momentum of each of the two rods about the base, the hip or the tip."""
    arms = np.column_stack([np.sin(theta), -np.cos(theta)])
    joints = np.cumsum([(0, 0), *arms], axis=0)
    speeds = np.cumsum([(0, 0), *(omega[:, None] * arms[:, ::-1] * (-1, 1))], axis=0)
    (x, y), (u, v) = ((joints[1:] + joints[:-1]) / 2 - joints[about]).T, ((speeds[1:] + speeds[:-1]) / 2).T
    return 2 * (x * v - y * u) + 2 / 12 * omega


def test_a_heel_strike_keeps_the_momenta_about_the_new_foot_and_the_hip():
    run = lw.simulate(lw.chain(LEGS, constraints=[lw.HeelStrike("heel", "link2")]), STRIDE, until=0.1)
    strike = around(run, "heel")
    before, after = (np.split(each, 2) for each in strike.x)
    assert momenta(*after, 0).sum() == pytest.approx(momenta(*before, 2).sum(), abs=1e-6)
    assert momenta(*after, 1)[1] == pytest.approx(momenta(*before, 1)[0], abs=1e-6)
    assert strike["heel.distance"] == pytest.approx([0, np.sin(before[0]).sum()], abs=1e-8)
    assert strike["energy"][1] < strike["energy"][0]


def test_the_example_walks_down_its_slope_and_falls_on_the_level():
    walker = lw.load("compass-walker")
    run = lw.simulate(walker, until=60)
    assert np.diff(run.events["heel"].t)[-1] == pytest.approx(lw.periodic_orbit(walker, period=1.2).period)
    assert run["heel.distance"][-1] > 15
    assert len(lw.simulate(walker, until=60, params={"ground.slope": 0}).events["heel.falls"].t) == 1


@pytest.mark.parametrize(
    ("links", "part", "message"),
    [
        ([lw.Link.rod(1, 2), lw.Link.rod(0.9, 2)], lambda: lw.HeelStrike("heel", "link2"), "legs .* differ"),
        (LEGS, lambda: lw.HeelStrike("heel", "link1"), "two legs of as many links"),
        (LEGS, lambda: lw.Impact("hit", "link2", restitution=1.2), "from 0 to 1"),
        (LEGS, lambda: lw.Impact("hit", "link2", "link2"), "with itself"),
        (LEGS, lambda: lw.Impact("hit", "link2", "link1"), "radius is missing"),
        (LEGS, lambda: lw.Impact("hit", "link2", other_at=(0, 3), axis=np.pi / 2), "gap below zero"),
    ],
)
def test_what_cannot_be_is_refused(links, part, message):
    with pytest.raises(lw.InputError, match=message):
        lw.simulate(lw.chain(links, constraints=[part()]), STRIDE, until=0.1)


def test_a_walker_that_rocks_to_rest_on_both_feet_ends_its_run():
    start = [3.3547368421052632, -0.11996296714034924, -0.55, -0.7302173547133397]
    with pytest.warns(lw.LinkworkWarning, match="heel"):
        run = lw.simulate(lw.load("compass-walker"), start, until=40, params={"ground.slope": -0.009})
    assert (run.outcome, run.steps < 10_000) == (lw.Outcome.ACCUMULATED, True)
