import math

import numpy as np
import pytest

import linkwork as lw


def block(**contact):
    """A plate that lies on two of its corners, having just settled."""
    corners = [lw.Contact(name, "link1", at=(along, -0.05), **contact) for name, along in (("back", 0), ("front", 1))]
    return lw.chain([lw.Link.plate(1, 2, width=0.1)], base="free", forces=corners)


@pytest.mark.parametrize("friction", [0.3, 0.7])
def test_a_block_sticks_and_slides_at_the_angle_that_its_friction_sets(friction):
    slopes = math.atan(friction) + np.array([-0.1, -0.01, 0.01, 0.1])
    rest = 0.05 - 1e-3 * (np.cos(slopes) / 2) ** (2 / 3)
    starts = {"theta1": math.pi / 2 + slopes, "base.x": -rest * np.sin(slopes), "base.y": rest * np.cos(slopes)}
    runs = lw.ensemble(block(friction=friction), starts, times=[4, 5], params={"ground.slope": slopes}, rtol=1e-8)
    speeds = np.linalg.norm(runs[["base.vx", "base.vy"]], axis=-1)
    assert speeds[:2].max() < 1e-7
    assert np.diff(speeds[2:])[:, 0] == pytest.approx(9.81 * (np.sin(slopes) - friction * np.cos(slopes))[2:], rel=1e-5)


def test_a_sliding_block_stops_where_its_energy_is_spent():
    run = lw.simulate(block(friction=0.5), {"theta1": math.pi / 2, "base.y": 0.05 - 6.3e-4, "base.vx": 3}, until=2)
    assert run["base.x"][-1] == pytest.approx(9 / 9.81, rel=2e-3)
    assert run[["back.force_y", "front.force_y"]][-1].sum() == pytest.approx(2 * 9.81)


@pytest.fixture(scope="module")
def tumble():
    links = [lw.Link.rod(0.5, 1), lw.Link.rod(0.7, 2, stiffness=3, damping=0.01)]
    points = [lw.Contact("a", "link1", at=0), lw.Contact("b", "link1"), lw.Contact("c", "link2", damping=0.5)]
    start = {"base.y": 1.5, "base.vx": 1, "theta1": 1, "theta2": 2, "omega1": 3, "omega2": -1}
    return lw.simulate(lw.chain(links, base="free", forces=points), start, until=2, every=2e-5)


def test_in_flight_the_mass_centre_follows_a_parabola_and_angular_momentum_is_kept(tumble):
    flying = tumble.t < min(log.t[0] for name, log in tumble.events.items() if name.endswith("landing"))
    t, centre = tumble.t[flying], tumble[["com_x", "com_y"]][flying]
    momentum, arm = tumble[["base.momentum_x", "base.momentum_y"]][flying], centre - tumble.x[flying, :2]
    assert t[-1] > 0.3
    assert abs(centre - centre[0] - np.outer(t, momentum[0] / 3) + np.outer(t**2, [0, 9.81 / 2])).max() < 1e-9
    spin = (
        tumble[["momentum1", "momentum2"]][flying].sum(axis=1) - arm[:, 0] * momentum[:, 1] + arm[:, 1] * momentum[:, 0]
    )
    assert np.ptp(spin) < 1e-8 < abs(spin[0])


def test_the_grounds_impulse_is_the_change_of_momentum_and_it_never_pulls(tumble):
    x, y = (tumble[[f"{name}.force_{axis}" for name in "abc"]] for axis in "xy")
    impulse = np.trapezoid([x.sum(axis=1), y.sum(axis=1) - 3 * 9.81], tumble.t)
    momentum = tumble[["base.momentum_x", "base.momentum_y"]]
    assert impulse == pytest.approx(momentum[-1] - momentum[0], abs=1e-3)
    assert y.min() == 0
    assert (abs(x) <= 0.8 * y).all()
    assert np.diff(tumble["energy"]).max() < 1e-6


def test_a_bounce_keeps_the_share_of_speed_that_hunt_and_crossley_give():
    ball = lw.chain([lw.Link.slider(1, axis=math.pi)], gravity=0, forces=[lw.Contact("ball", "link1", damping=0.3)])
    run = lw.simulate(ball, {"x1": 1, "v1": -2}, until=1)
    out = 0.3 * run.final[1]
    assert 0.6 - math.log(1.6) == pytest.approx(-out - math.log(1 - out), rel=1e-6)
    assert run.events["ball.landing"].t == pytest.approx([0.5])
    assert len(run.events["ball.lift_off"].t) == 1


def test_a_joint_comes_to_rest_on_its_stop():
    run = lw.simulate(lw.chain([lw.Link.rod(1, 1, limits=(1, 2))]), [1.9, 5], until=20)
    depth = 1 - run.final[0]
    assert (depth / 0.02) ** 1.5 == pytest.approx(math.sin(run.final[0]) / 2, rel=1e-5)
    assert 2 < run["theta1"].max() < 2.1
