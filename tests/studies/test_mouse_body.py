"""The mouse against walls that push back, its reflected light, and the half-size body."""

import json
import math
import pickle

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.studies import micromouse
from linkwork.studies.mouse.crashes import crash_picture
from linkwork.studies.mouse.maze import Maze, empty
from linkwork.studies.mouse.pictures import plot_crash

IDEAL = {"battery.resistance": 0, "wheel_mismatch": 0, "sensor.noise": 0}
ON_ICE = IDEAL | {"tyre.friction": 0}
CORNERS = [(-0.027, 0.024, 0.015), (-0.027, -0.024, 0.015)]
# The west wall's face, the body's radius, and the step that firmware is run with.
FACE, RADIUS, STEP = 0.006, 0.039, 5e-4
MASS, INERTIA = 0.106, 9.1e-5


def soft(crash_speed=0.5, **options):
    return micromouse(crash_speed=crash_speed, **options)


def duties(both):
    return {"left.duty": both, "right.duty": both}


def test_away_from_walls_the_option_changes_nothing():
    plain, touching = (
        lw.simulate(each, until=0.5, dt=STEP, inputs={"left.duty": 0.1, "right.duty": 0.102})
        for each in (micromouse(), soft())
    )
    assert plain["y"][-1] > 0.3
    assert touching.final == pytest.approx(plain.final, rel=1e-12)
    assert "wall_force" not in plain.system.outputs


@pytest.mark.parametrize("slant", [0, 60])
@pytest.mark.parametrize("options", [{"dt": STEP}, {"method": "rk45"}], ids=["fixed", "adaptive"])
def test_it_is_a_crash_only_above_the_stated_speed_towards_the_wall(slant, options):
    """The starts are spread over a step's travel, since the wall can be met anywhere in a step."""
    towards, gaps = np.repeat([0.495, 0.505], 10), np.tile(np.linspace(0.02, 0.02025, 10), 2)
    starts = {"x": FACE + RADIUS + gaps, "y": 0.27, "heading": math.pi - math.radians(slant)}
    starts["speed"] = towards / math.cos(math.radians(slant))
    runs = lw.ensemble(soft(), starts, until=0.06, params=ON_ICE, **options)
    assert (runs.outcome == lw.Outcome.STOPPED).tolist() == [False] * 10 + [True] * 10


def test_a_start_inside_a_wall_is_a_crash():
    run = lw.simulate(soft(), {"x": FACE + RADIUS - 0.002}, until=1, dt=STEP)
    assert (run.outcome, run.t[-1]) == (lw.Outcome.STOPPED, 0)


def test_pushing_on_a_wall_gives_the_motors_stall_force():
    start = {"x": 0.06, "y": 0.27, "heading": math.pi}
    run = lw.simulate(soft(), start, until=1, dt=STEP, inputs=duties(0.05), params=IDEAL | {"motor.no_load_current": 0})
    per_speed = 1.98e-3 * 5 / 0.0135
    stall = 2 * per_speed * (0.05 * 7.4 - per_speed * 0.0135 * run["left.omega"][-1]) / 1.07
    assert run["wall_force"][-1] == pytest.approx(stall, rel=1e-4)
    assert -2e-5 < run["clearance"][-1] < 0


def test_a_smooth_wall_keeps_the_speed_along_it_past_its_posts():
    """A round body on ice, which meets the wall just before a post."""
    start = {"x": FACE + RADIUS + 0.001, "y": 0.16, "speed": 1, "drift": 0.1}
    run = lw.simulate(soft(), start, until=0.3, dt=STEP, params=ON_ICE | {"nose": 0, "tail": 0, "wall_friction": 0})
    assert run["wall_force"].max() > 1
    assert (run["speed"][-1], run["yaw_rate"][-1]) == pytest.approx((1, 0), abs=1e-9)
    assert -0.03 < run["drift"][-1] <= 0


def test_a_glancing_touch_slides_by_coulombs_law():
    start = {"x": FACE + RADIUS + 0.001, "y": 0.27, "speed": 2, "drift": 0.2}
    run = lw.simulate(soft(), start, until=0.03, dt=STEP, params=ON_ICE | {"nose": 0, "tail": 0})
    cos, sin = np.cos(run["heading"]), np.sin(run["heading"])
    east, north = run["speed"] * cos - run["drift"] * sin, run["speed"] * sin + run["drift"] * cos
    rubbed = MASS * (north[0] - north[-1])
    assert rubbed == pytest.approx(0.3 * MASS * (east[-1] - east[0]), rel=1e-3)
    assert INERTIA * run["yaw_rate"][-1] == pytest.approx(rubbed * RADIUS, rel=1e-3)


def test_a_lone_post_pushes_away_from_its_corner():
    corner, way = np.array([0.354, 0.354]), np.array([0.6, 0.8])
    x, y = corner - (RADIUS + 0.014) * way
    start = {"x": x, "y": y, "heading": math.atan2(*way[::-1]), "speed": 0.3}
    run = lw.simulate(soft(), start, until=0.03, dt=STEP, params=ON_ICE)
    assert run["speed"][-1] < 0
    assert (run["drift"][-1], run["yaw_rate"][-1]) == pytest.approx((0, 0), abs=1e-6)


def test_no_touch_adds_energy_or_goes_through_a_wall():
    random = np.random.default_rng(0)
    spans = {"heading": 4, "speed": 2, "drift": 2, "yaw_rate": 30}
    starts = {name: random.uniform(-size, size, 300) for name, size in spans.items()}
    runs = lw.ensemble(soft(10, bumpers=CORNERS), starts, until=0.2, dt=STEP, params=ON_ICE)
    ends = dict(zip(runs.system.states, runs.final.T, strict=True))
    before, after = (MASS * (x["speed"] ** 2 + x["drift"] ** 2) + INERTIA * x["yaw_rate"] ** 2 for x in (starts, ends))
    assert (runs.outcome == lw.Outcome.REACHED_END).all()
    assert (after < before * (1 + 1e-6)).all()
    assert np.median(after / before) < 0.7
    assert min(ends["x"].min(), ends["y"].min()) > RADIUS


def test_a_flat_back_squares_the_mouse_up():
    run = lw.simulate(soft(bumpers=CORNERS), {"heading": 1.8}, until=1.5, dt=STEP, inputs=duties(-0.05), params=IDEAL)
    assert (run["heading"][-1], run["y"][-1]) == pytest.approx((math.pi / 2, FACE + 0.042), abs=1e-4)


def test_light_falls_with_the_square_of_the_distance_and_with_the_angle():
    gaps, slants = np.array([0.04, 0.08, 0.04, 0.04, 0.01, 0.31]), np.radians([0, 0, 30, -60, 0, 0])
    starts = {"x": FACE + gaps, "y": 0.63, "heading": math.pi + slants}
    params = IDEAL | {"light.exponent": 1.5, "sensor0.gain": 0.8, "half_width": 0.001, "nose": 0}
    light = lw.Stepper(micromouse(sensors=[(0, 0, 0)]), 1, starts, params=params)["sensor0.light"]
    assert light[:4] == pytest.approx(0.8 * (0.02 / gaps[:4]) ** 2 * np.cos(slants[:4]) ** 3.5)
    assert light[4:].tolist() == [1, 0]


def test_a_sensor_that_is_pressed_into_a_wall_does_not_see_through_it():
    start = {"x": 0.058, "y": 0.27, "heading": math.pi}
    stepper = lw.Stepper(soft(sensors=[(0.053, 0, 0)]), 1, start, params=IDEAL)
    assert (stepper["sensor0"], stepper["sensor0.light"]) == (0, 1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: soft(-1), "crash_speed must be above zero"),
        (lambda: soft(bumpers=[(0, 0)]), r"bumpers must list up to 4, each as \[forward, left, radius\]"),
        (lambda: soft(bumpers=[(0, 0, 0)]), "bumper0.radius must be above zero"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(lw.InputError, match=message):
        make()


def test_our_firmware_wins_with_the_half_size_body(tmp_path):
    done = command("mouse", "--scenario", "mouse-half", "--generate", 4, "--no-pictures", "--json", "--out", tmp_path)
    runs = json.loads(done.stdout)["runs"]
    assert (done.stderr, [(run["reached_goal"], run["ending"]) for run in runs]) == ("", [(True, "finished")] * 4)


def test_the_close_up_has_the_outline_and_the_beams_on_the_wall(tmp_path):
    start = {"x": 0.15, "y": 0.27, "heading": 2.8}
    run = lw.simulate(micromouse(), start, until=1, dt=STEP, inputs=duties(0.1), params=IDEAL)
    picture = pickle.loads(pickle.dumps(crash_picture(tmp_path / "crash.png", Maze("empty", empty(16, 16)), run)))
    assert (picture.circles[:, 0] - picture.circles[:, 2]).min() == pytest.approx(FACE)
    assert [picture.beams[name][1, 0] for name in ("sensor1", "sensor2")] == pytest.approx([FACE, FACE])
    assert picture.title.startswith("empty: crash in cell (0, 1) at 0.")
    plot_crash(picture)
    assert picture.file.stat().st_size > 10_000
