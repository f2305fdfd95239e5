"""The lab with a mechanism in space: its orders, and its page in a real browser."""

import io
import math
import tomllib

import numpy as np
import pytest
from browsing import pull, saved, touch
from PIL import Image
from scipy.ndimage import binary_opening
from support import command

from linkwork.draw.scene.space.kinds import KINDS, Placed
from linkwork.draw.scene.space.solids import as_rows
from linkwork.files import read_table
from linkwork.lab.live import Live
from linkwork.lab.orders import ORDER
from linkwork.scenario.loading import open_scenario

pytestmark = pytest.mark.xdist_group("lab space")
# Seen from -y, a ball of radius 0.2 at (0.6, 0, -0.8).
BALL = """
body = [{shape = "point", length = 1, mass = 1, radius = 0.2, joint = "ball"}]
start = {tip_x = 0.6, tip_y = 0}
run = {until = 1}
animation = {azimuth = "-90 deg", elevation = 0, fps = 2}
"""
TWO_RODS = 'body = [{shape = "rod", length = 1, mass = 1, joint = "JOINT", count = 2}]\nrun = {until = 1}\n'
TIP = ("tip_x", "tip_y", "tip_z")


def written(folder, text):
    (path := folder / "mine.toml").write_text(text)
    return path


def tell(live, do, **keys):
    frame = live.answer(ORDER.validate_python({"do": do, **keys}))
    return frame | dict(zip(live.names, frame["rows"][-1], strict=True))


def drag(live, body, across, up, azimuth):
    handle = live.description()["handles"].index(point := tuple(f"{body}.{name}" for name in TIP))
    frame = tell(live, "drag", handle=handle, x=across, y=up, azimuth=azimuth, elevation=0.0)
    return frame, np.array([frame[name] for name in point])


@pytest.mark.parametrize("joint", ["ball", "universal"])
def test_a_dragged_tip_comes_under_the_pointer_from_any_side(tmp_path, joint):
    live = Live(open_scenario(written(tmp_path, TWO_RODS.replace("JOINT", joint))))
    tell(live, "advance", ticks=5)
    assert drag(live, "body2", 0.0, -1.5, 0.0)[1][1:] == pytest.approx([0, -1.5], abs=1e-3)  # It must buckle.
    assert drag(live, "body2", 0.7, -1.0, 0.0)[1][1:] == pytest.approx([0.7, -1], abs=1e-3)
    frame, tip = drag(live, "body2", 0.5, 0.4, math.pi / 2)
    assert tip[::2] == pytest.approx([-0.5, 0.4], abs=1e-3)
    assert frame["kinetic_energy"] == 0


@pytest.mark.parametrize(("azimuth", "right"), [(0.0, (0, 1, 0)), (math.pi / 2, (-1, 0, 0))])
def test_a_push_goes_across_the_picture(tmp_path, azimuth, right):
    live = Live(open_scenario(written(tmp_path, TWO_RODS.replace("JOINT", "universal"))))
    tell(live, "push", way=1, azimuth=azimuth, elevation=0.3)
    frame = tell(live, "advance", ticks=2)
    moved = np.array([frame[name] for name in TIP]) - (0, 0, -2)
    assert moved / np.linalg.norm(moved) == pytest.approx(right, abs=0.01)


def test_the_page_makes_the_same_solids_as_pictures_do(go, served):
    random, kinds = np.random.default_rng(0), sorted(KINDS)
    points, corners = random.normal(size=(len(kinds), 3, 3)), np.array([[-2.0, -1, -3], [1, 2, 0]])
    own = {"size": 0.3, "colour": [0.1, 0.2, 0.3], "unit": 0.02, "heaviest": 2.0, "corners": corners.tolist()}
    make = """async ([kinds, points, own]) => {
      const { KINDS } = await import("./scene/solids.js");
      return [Object.keys(KINDS), points.map(([start, end, via], n) => KINDS[kinds[n]]({ start, end, via, ...own }))];
    }"""
    known, made = go(served()[0]).evaluate(make, [kinds, points.tolist(), own])
    assert sorted(known) == kinds
    for kind, three, found in zip(kinds, points[:, :, None, None], made, strict=True):
        placed = Placed(*three, np.full((1, 1, 1), 0.3), np.array([[own["colour"]]]), 0.02, 2.0, corners)
        assert np.array(found) == pytest.approx(np.vstack([as_rows(each) for each in KINDS[kind](placed)])), kind


def test_a_dragged_loop_in_space_stays_shut(tmp_path):
    pin = '[[pin]]\nname = "foot"\nlink = "body2"\nother = "base"\nother_at = [1.2, 0, 0]\n'
    text = TWO_RODS.replace("JOINT", "ball") + 'guess = {"body1.qy" = -0.3, "body2.qy" = -0.7}\n' + pin
    live = Live(open_scenario(written(tmp_path, text)))
    _, knee = drag(live, "body1", 0.96, -1.28, 0.0)  # It can only go round a circle of radius 0.8 about x.
    assert knee == pytest.approx([0.6, 0.48, -0.64], abs=0.01)


def test_a_scenarios_viewpoint_turns_both_its_pictures(tmp_path):
    command("run", written(tmp_path, BALL), "--out", tmp_path / "side")
    command("run", tmp_path / "mine.toml", "--set", "animation.elevation=90 deg", "--out", tmp_path / "plan")
    for name in ("plot.png", "animation.gif"):
        floors = [
            (abs(np.array(Image.open(tmp_path / view / name).convert("RGB"), dtype=int) - 239) < 3).all(axis=2).sum()
            for view in ("side", "plan")
        ]
        assert floors[1] > 10 * floors[0]


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    return written(tmp_path_factory.mktemp("lab"), BALL)


@pytest.fixture
def page(visit, ball):
    return visit(ball, paused=True, viewport={"width": 1200, "height": 800}, has_touch=True)


def ball_on(page):
    """Its centre on the page, and the pixels in a metre. Its string is too thin to count."""
    box = page.locator("#stage").bounding_box()
    pixels = np.array(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("RGB"), dtype=int)
    rows, columns = np.nonzero(binary_opening(pixels[..., 2] > pixels[..., 0] + 60, np.ones((9, 9))))
    return np.array([box["x"] + columns.mean(), box["y"] + rows.mean()]) + 0.5, (len(rows) / np.pi) ** 0.5 / 0.2


def test_the_view_is_turned_half_round_and_the_ball_is_dragged_there(page, tmp_path):
    before, metre = ball_on(page)
    pull(page, (40, 200), (40 + math.pi / 0.008, 200))
    after, _ = ball_on(page)
    assert (after - before) / metre == pytest.approx([-1.2, 0], abs=0.04)
    pull(page, after + 15, np.add(after + 15, (0.4 * metre, 0)))
    table = read_table(saved(page, "CSV", tmp_path))
    assert [table[name][0] for name in TIP[::2]] == pytest.approx([0.2, -0.8], abs=0.03)


def test_a_saved_scenario_keeps_the_viewpoint(go, served, ball, tmp_path):
    pull(page := go(served(str(ball))[0]), (40, 200), (40 + math.pi / 0.008, 200))
    animation = tomllib.loads(saved(page, "Scenario", tmp_path).read_text())["animation"]
    assert math.sin(animation["azimuth"]) == pytest.approx(1, abs=1e-3)


def test_fingers_turn_and_pinch_and_the_wheel_and_keys_zoom(page):
    def gesture(*moments):
        touch(page, *([(x, 180) for x in each] for each in moments))

    before, metre = ball_on(page)
    gesture([40], [40 + math.pi / 2 / 0.008])
    assert (ball_on(page)[0] - before) / metre == pytest.approx([-0.6, 0], abs=0.04)
    gesture([60, 260], [100, 220])
    assert ball_on(page)[1] / metre == pytest.approx(0.6, abs=0.03)
    page.locator("#stage").press("Home")
    assert ball_on(page)[0] == pytest.approx(before, abs=1)
    page.mouse.move(*before)
    page.mouse.wheel(0, -100)
    page.wait_for_timeout(200)
    assert ball_on(page)[1] / metre == pytest.approx(math.exp(0.2), abs=0.03)
