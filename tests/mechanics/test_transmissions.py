"""Gears, belts, wheels, ropes and prescribed motions, against closed forms."""

import numpy as np
import pytest
from linkages import ELBOW_UP, four_bar, four_bar_places
from scipy.interpolate import CubicSpline

import linkwork as lw

G, disc, slider = 9.81, lw.Link.disc, lw.Link.slider


def test_gears_and_a_rack_reflect_their_inertias():
    links = [disc(0.1, 2, name="pinion", motor=True), disc(0.3, 4, name="wheel", parent="base", at=(0.4, 0))]
    links.append(slider(5, name="rack", parent="base", at=(0, -0.3)))
    gears = [lw.Gear("mesh", "pinion", "wheel", ratio=-1 / 3), lw.Gear("teeth", "wheel", "rack", ratio=0.3, offset=1)]
    run = lw.simulate(lw.chain(links, constraints=gears), {"theta1": 0}, 1, inputs={"pinion.torque": 2})
    acceleration = 2 / (0.01 + (0.18 + 5 * 0.09) / 9)
    np.testing.assert_allclose(run.final[:3], np.array([1, -1 / 3, -0.1]) * acceleration / 2 + [0, 0, 1], rtol=1e-9)
    np.testing.assert_allclose(run["teeth.force"], -5 * 0.1 * acceleration)
    np.testing.assert_allclose(run["mesh.torque"], -(0.18 + 0.45) * acceleration / 3)


def test_a_reset_that_breaks_a_constraint_a_little_ends_the_run():
    links = [disc(0.1, 1), disc(0.2, 1, parent="base", at=(0.3, 0))]
    system = lw.chain(links, constraints=[lw.Gear("mesh", "link1", "link2", ratio=-0.5)])
    kick = lw.Event("t - 1", reset=lambda t, x, u, p: [x[0], x[1], x[2] + 0.1, x[3] - p["link1.mass"] / 20])
    np.testing.assert_allclose(lw.simulate(system, [0, 0, 2, -1], 2, events=kick).final[2:], [2.1, -1.05])
    with pytest.warns(lw.LinkworkWarning, match='at t = 1, the reset of "event1" breaks a constraint'):
        run = lw.simulate(system, [0, 0, 2, -1], 2, events=kick, params={"link1.mass": 2})
    assert run.outcome == lw.Outcome.JAMMED


def test_a_planet_rolls_round_a_fixed_sun_and_a_belt_keeps_a_hand_level():
    links = [lw.Link.rod(0.3, 1, name="arm"), disc(0.1, 2, name="planet")]
    train = lw.Gear("mesh", "base", "planet", ratio=-2, carrier="arm")
    belt = lw.Belt("belt", "base", "planet", radius=0.05, other_radius=0.05)
    crossed = lw.Belt("belt", "planet", "base", radius=0.05, other_radius=0.1, crossed=True)
    for constraint, turns in ((train, 3), (belt, 0), (crossed, 3)):
        system, offset = lw.chain(links, constraints=[constraint]), 0.5 * (constraint is belt)
        run = lw.simulate(system, {"theta1": 1}, times=[0, 1], params={f"{constraint.name}.offset": offset})
        assert run.final[1] == pytest.approx(turns * run.final[0] + offset, abs=1e-12)
        expected = -G * 0.75 * np.sin(1) / (0.03 + 0.18 + 0.01 * turns**2)
        assert run.derivatives()[0, 2] == pytest.approx(expected)
    assert run["belt.force"][0] * 0.05 == pytest.approx(0.01 * 3 * expected)


def test_a_disc_rolls_down_a_slope_at_two_thirds_of_the_sliding_acceleration():
    system = lw.chain([disc(0.2, 3)], base="free", constraints=[lw.Wheel("tyre", "link1")])
    slopes = np.array([0.1, 0.4, -0.3])
    runs = lw.ensemble(system, {"theta1": 0, "omega1": 0}, 1, params={"ground.slope": slopes})
    speeds = runs["base.vx"] * np.cos(slopes) + runs["base.vy"] * np.sin(slopes)
    np.testing.assert_allclose([speeds, -0.2 * runs["omega1"]], [-2 / 3 * G * np.sin(slopes)] * 2, rtol=1e-9)
    np.testing.assert_allclose(runs[["tyre.normal", "tyre.traction"]].T, [3 * G * np.cos(slopes), G * np.sin(slopes)])


def test_atwoods_machine_over_a_pulley_with_a_radius():
    links = [slider(m, axis=0, parent="base", at=(x, 0)) for m, x in ((2, -0.1), (3, 0.1))]
    rope = lw.Rope("rope", "link1", "link2", length=4 + 0.1 * np.pi, over=[lw.Pulley("base", radius=0.1)])
    system = lw.chain(links, constraints=[rope])
    run = lw.simulate(system, lw.assemble(system, {"x1": 2}, guess={"x2": 1}), 1)
    np.testing.assert_allclose(run.final, [2 - G / 10, 2 + G / 10, -G / 5, G / 5], rtol=1e-9)
    np.testing.assert_allclose(run["rope.tension"], 2 * 2 * 3 / 5 * G)
    # A weight that is thrown down takes the other along. One that is thrown up leaves it to fall.
    for speed, other in ((1, -1 + G / 50), (-1, G / 10)):
        kick = lw.Event("t - 1e-9", reset={"v1": speed})
        assert lw.simulate(system, [2, 2, 0, 0], 0.1, events=kick)["v2"][-1] == pytest.approx(other)


def test_a_jerk_drags_a_block_that_friction_would_hold_against_the_weight():
    links = [slider(3, friction=15, at=(-2, 0)), slider(1, axis=0, parent="base")]
    rope = lw.Rope("rope", "link1", "link2", length=3, over=[lw.Pulley("base")])
    run = lw.simulate(lw.chain(links, constraints=[rope]), [0, 0.5, 0, 0], 2)
    speed, braking = np.sqrt(G) / 4, (15 - G) / 4  # The two share the momentum of a fall of half a metre.
    slid = speed**2 / (2 * braking)
    np.testing.assert_allclose(run.final, [slid, 1 + slid, 0, 0], atol=1e-7)


def test_a_rope_that_leaves_its_pulley_says_so():
    rope = lw.Rope("rope", "link2", other_at=(-1, 0), length=2, over=[lw.Pulley("base", radius=0.1, clockwise=False)])
    system = lw.chain([slider(0), slider(1, axis=0)], gravity=0, constraints=[rope])
    with pytest.warns(lw.LinkworkWarning, match='rope "rope" leaves its pulley 1'):
        run = lw.simulate(system, lw.assemble(system, {"x1": 0.1, "v1": 1}, guess={"x2": 1}), 5)
    assert run.outcome == lw.Outcome.JAMMED and run.t_end > 1


def stone(*ropes):
    """x1 is across, and x2 is down."""
    return lw.chain([slider(0), slider(2, axis=0)], constraints=ropes)


def test_a_string_goes_slack_at_the_textbook_angle_and_snaps_taut_at_the_bottom():
    # With this speed it goes slack 30 degrees above level, and flies through the lowest point of its circle.
    run = lw.simulate(stone(lw.Rope("string", "link2", length=1)), [0, 1, np.sqrt(3.5 * G), 0], 2, every=0.01)
    slack, taut = run.events["string.slackens"], run.events["string.tightens"]
    np.testing.assert_allclose([slack.x[0, :2], taut.x[0, :2]], [[np.sqrt(0.75), -0.5], [0, 1]], atol=1e-6)
    flying = (run.t > slack.t[0]) & (run.t < taut.t[0])
    assert (run["string.tension"][flying] == 0).all() and (run["string.spare"][flying] > 0).all()
    assert (run["string.tension"][~flying] > 0).all() and len(slack.t) == len(taut.t) == 1
    # Only the speed across the string is left.
    assert run["energy"][-1] == pytest.approx(2 * (G / 16 - G), rel=1e-7)
    assert run["string.tension"][0] == pytest.approx(2 * 4.5 * G)


def test_a_stone_that_starts_inside_its_circle_falls_freely_at_first():
    system = stone(lw.Rope("string", "link2", length=1))
    run = lw.simulate(system, {"x1": 0, "x2": 0.5}, 1)
    assert run.events["string.tightens"].t == pytest.approx([np.sqrt(1 / G)])
    np.testing.assert_allclose(run.final, [0, 1, 0, 0], atol=1e-8)
    with pytest.raises(lw.InputError, match=r'rope "string" has a gap of 0\.5 m'):
        lw.simulate(system, [0, 1.5, 0, 0], 1)


@pytest.mark.parametrize("rtol", [1e-9, 1e-4])
def test_a_nudge_towards_its_anchor_slackens_a_string(rtol):
    system = stone(lw.Rope("string", "link2", length=1))
    nudge = lw.Event("x1", direction=-1, reset={"v2": -0.05})
    run = lw.simulate(system, [np.sin(0.3), np.cos(0.3), 0, 0], 0.6, events=nudge, rtol=rtol)
    [flight] = run.events["string.tightens"].t - run.events["event1"].t
    assert flight == pytest.approx(2 * 0.05 / (G + 2 * G * (1 - np.cos(0.3))), rel=0.01)


def test_the_error_at_an_event_slackens_no_string():
    idle = lw.Event("sin(30 * t)", reset={"v1": "v1"})
    run = lw.simulate(stone(lw.Rope("string", "link2", length=1)), [0, 1, 4, 0], 10, events=idle, rtol=1e-3)
    assert len(run.events["event1"].t) > 90 and not len(run.events["string.tightens"].t)


@pytest.mark.parametrize(
    ("change", "depth"), [({"v2": -0.1}, 0.999), ({"x2": 0.95}, 0.95), ({"string.length": 1.05}, 1)]
)
def test_a_stepper_can_slacken_a_string(change, depth):
    stepper = lw.Stepper(stone(lw.Rope("string", "link2", length=1)), 0.01, [0, 1, 0, 0])
    stepper.step()
    stepper.set(change)
    stepper.step()
    assert stepper["x2"] == pytest.approx([depth + G * 0.01**2 / 2])


def test_a_second_rope_takes_over_from_the_first_without_a_push():
    # At (0, 1) each rope is 30 degrees from plumb, so one jerks the stone along itself and slackens the other.
    reach = np.tan(np.pi / 6)
    ropes = [lw.Rope(name, "link2", other_at=(x, 0), length=2 * reach) for name, x in (("a", -reach), ("b", reach))]
    start = -reach + 2 * reach * np.sin(1), 2 * reach * np.cos(1)
    run = lw.simulate(stone(*ropes), [*start, 0, 0], 0.6)
    speed = np.sqrt(2 * G * (1 - start[1]))
    assert len(run.events["b.tightens"].t) == 1 and run["a.spare"][-1] > 0.01
    assert run["energy"][-1] == pytest.approx((speed * np.cos(np.pi / 3)) ** 2 - 2 * G, rel=1e-7)


@pytest.mark.parametrize("rtol", [1e-9, 1e-4])
def test_a_swing_on_two_ropes_comes_through_its_jerks_and_never_gains_energy(rtol):
    ropes = [lw.Rope(name, "link1", at=x, other_at=(x, 1), length=1) for name, x in (("a", 0), ("b", 1))]
    swing = lw.chain([lw.Link.rod(1, 1)], base="free", constraints=ropes)
    starts = [[0, 0, np.pi / 2, speed, 0, 0] for speed in np.linspace(3, 6.5, 24)]
    runs = lw.ensemble(swing, starts, 6, every=0.01, rtol=rtol, max_steps=20_000)
    assert len(runs.events["a.tightens"].t) > 24 and np.diff(runs["energy"]).max() < 1e3 * rtol
    assert runs[["a.spare", "b.spare", "a.tension", "b.tension"]].min() > -10 * rtol


def test_a_shaken_base_is_one_that_accelerates_and_its_force_supplies_the_energy():
    links, wave = [lw.Link.rod(0.3, 2)], lw.signals.sine(0.02, frequency=20)
    shaken = lw.chain(links, constraints=[lw.Motion("shaker", "base", wave, axis="y")])
    run = lw.simulate(shaken, [2.9, 0], 0.5, every=2e-5)
    start, inputs = {"theta1": 2.9, "base.vy": 0.8 * np.pi}, {"base.ay": wave * -((40 * np.pi) ** 2)}
    other = lw.simulate(lw.chain(links, base="moving"), start, 0.5, inputs=inputs)
    assert run.final[0] == pytest.approx(other["theta1"][-1], abs=1e-7)
    np.testing.assert_allclose(run["shaker.power"][1:-1], np.gradient(run["energy"], run.t)[1:-1], atol=0.02)


def test_a_joint_follows_a_spline_with_the_torque_of_a_compound_pendulum():
    spline = CubicSpline([0, 0.3, 0.7, 1], [0.2, 1, -1, 0.5])
    run = lw.simulate(lw.chain([lw.Link.rod(1, 3)], constraints=[lw.Motion("m", "link1", spline)]), until=1, every=0.01)
    np.testing.assert_allclose(run["m.torque"], spline(run.t, 2) + 1.5 * G * np.sin(spline(run.t)), atol=1e-8)


@pytest.mark.parametrize("signal", [lw.signals.ramp(1e-3, at=0.5), lw.signals.step(1e-4, at=0.5)])
def test_a_corner_in_a_motion_ends_the_run(signal):
    with pytest.warns(lw.LinkworkWarning, match=r'at t = 0\.5, the motion "m" has a jump or a corner'):
        run = lw.simulate(lw.chain([lw.Link.rod(1, 1)], constraints=[lw.Motion("m", "link1", signal)]), until=1)
    assert run.outcome == lw.Outcome.JAMMED


def test_a_run_may_end_at_a_corner_but_a_stepper_cannot_pass_it():
    system = lw.chain([lw.Link.rod(1, 1)], constraints=[lw.Motion("m", "link1", lw.signals.ramp(2, duration=0.5))])
    assert lw.simulate(system, until=0.5).final == pytest.approx([1, 2])
    stepper = lw.Stepper(system, 0.5)
    stepper.step()
    assert not stepper.ended
    stepper.step()
    assert stepper.outcome == lw.Outcome.JAMMED and stepper.t == 0.5


def test_a_size_that_a_constraint_depends_on_cannot_vary_in_time():
    held = lw.chain([lw.Link.rod(1, 1)], constraints=[lw.Motion("m", "link1", 0.0)])
    with pytest.raises(lw.InputError, match=r"m\.position varies in time.*whole motion as a signal"):
        lw.simulate(held, until=1, params={"m.position": lw.signals.sine(0.3, frequency=1)})
    with pytest.raises(lw.InputError, match=r"string\.length varies in time.*sliding joint"):
        lw.simulate(stone(lw.Rope("string", "link2", length=1)), until=1, params={"string.length": lambda t: 1 + t})


def test_the_modes_of_a_shaken_pendulum_say_that_they_leave_the_shaking_out():
    shaken = lw.chain([lw.Link.point(1, 1)], constraints=[lw.Motion("m", "base", "0.1 * sin(50*t)", axis="y")])
    with pytest.warns(lw.LinkworkWarning, match="depend on the time"):
        assert lw.modes(shaken).frequencies == pytest.approx([np.sqrt(G)])


def test_a_switch_in_a_motion_must_be_smooth():
    def shaken(position):
        return lw.simulate(
            lw.chain([lw.Link.rod(1, 1)], constraints=[lw.Motion("m", "base", position, axis="x")]), until=3
        )

    assert shaken("max(cos(t), 0)^3").outcome == lw.Outcome.REACHED_END
    for position, moment in (("1e-3 * abs(cos(t))", "1.5708"), ("1e-3 * floor(t^2 + 0.75)", "0.5")):
        with pytest.warns(lw.LinkworkWarning, match=f'at t = {moment}, the motion "m" has a jump or a corner'):
            shaken(position)


@pytest.mark.parametrize("solver", [{}, {"rtol": 1e-4}, {"dt": 1e-3}])
@pytest.mark.parametrize("overshoot", [0.5, 1e-3])
def test_a_motion_that_runs_into_a_dead_point_ends_with_its_time_and_joint(solver, overshoot):
    farthest = np.angle(1j * (four_bar_places(np.linspace(0, 7, 100_001))[1] - 0.3)) % (2 * np.pi)
    room = farthest.max() - 3.2
    system = four_bar(lw.Motion("drive", "rocker", lw.signals.sine(room + overshoot, frequency=0.5) + 3.2))
    with pytest.warns(lw.LinkworkWarning, match='prescribed motion of "rocker" runs into a dead point'):
        run = lw.simulate(system, lw.assemble(system, guess={"theta1": 3.3, **ELBOW_UP}), 1, **solver)
    assert run.t_end == pytest.approx(np.arcsin(room / (room + overshoot)) / np.pi, abs=3e-3 if solver else 1e-5)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: lw.Gear("g", "a", "b", ratio=0), "ratio must not be zero"),
        (lambda: four_bar(lw.Gear("g", "crank", "crank", ratio=2)), "names one link twice"),
        (
            lambda: four_bar(lw.Belt("b", "coupler", "rocker", radius=1, other_radius=1)),
            "axles to be fixed in one link",
        ),
        (lambda: stone(lw.Wheel("w", "link2")), '"link2" slides'),
        (lambda: lw.Rope("r", "link2", length=-1), "length must be above zero"),
        (lambda: stone(lw.Rope("r", "link2", length=1, over=[(0, 1)])), r"r\.over must be a list"),
        (lambda: lw.Motion("m", "base", 0.1), "axis is missing"),
        (lambda: four_bar(lw.Motion("m", "crank", "theta2")), "must depend on the time alone"),
    ],
)
def test_a_mistake_is_named(make, words):
    with pytest.raises(lw.InputError, match=words):
        make()
