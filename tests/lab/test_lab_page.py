"""The lab's page, in a real browser."""

import re
import time

import numpy as np
import psutil
import pytest
from browsing import CHROMIUM, chromium, lab
from PIL import Image
from playwright.sync_api import expect
from support import command

from linkwork.files import read_table
from linkwork.scenario.source import examples

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="the lab's page needs Chromium: sudo apt install chromium"),
    pytest.mark.xdist_group("page"),
]
expect.set_options(timeout=60_000)
NASTY = "<img src=x onerror=alert(1)> 振り子"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "mine.toml"
    text = re.sub(r"title = .*", f'title = "{NASTY}"', examples()["double-pendulum"].read_text())
    path.write_text(text, encoding="utf-8")
    with lab(str(path)) as (address, process), chromium() as browser:
        yield address, process, browser


@pytest.fixture
def visit(served):
    address, _, browser = served
    page, errors = browser.new_page(viewport={"width": 1200, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))

    def opened(view, paused=False):
        page.goto(f"{address}#{view}")
        expect(page.locator("#clock")).to_contain_text("t =")
        if paused:
            page.keyboard.press("p")
            page.keyboard.press("r")
            expect(page.locator("#clock")).to_have_text("t = 0.00 s")
        return page

    yield opened
    page.close()
    assert not errors


def saved(page, label, folder):
    page.wait_for_timeout(200)
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("button", name=label, exact=True).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_a_dragged_pendulum_is_held_at_rest_and_falls_when_let_go(visit, tmp_path):
    page = visit("pendulum", paused=True)
    box = page.locator("#stage").bounding_box()
    x, y, metre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, (box["height"] - 56) / 2.2
    page.mouse.move(x + 1.1 * metre, y)
    page.mouse.down()
    page.mouse.move(x - 0.5 * metre, y - 0.7 * metre, steps=10)
    page.keyboard.press("p")
    page.wait_for_timeout(300)
    expect(page.locator("#clock")).to_have_text("t = 0.00 s")
    page.mouse.up()
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = [1-9]"))
    table = read_table(saved(page, "CSV", tmp_path))
    assert [table[name][0] for name in ("tip_x", "tip_y", "omega1", "omega2")] == pytest.approx(
        [-0.5, 0.7, 0, 0], abs=0.01
    )
    assert table["tip_y"].min() < 0
    assert np.ptp(table["energy"]) < 1e-4
    expect(page.locator("#trust")).to_contain_text("good to 0.001")


def test_the_keyboard_drags_too(visit, tmp_path):
    page = visit("pendulum", paused=True)
    stage = page.locator("#stage")
    for key in ("Enter", "Enter"):
        stage.press(key)
    for _ in range(5):  # Each moves it 12 pixels from where it is drawn, so each waits for the drawing.
        stage.evaluate("stage => void (stage.drawn = new Promise((done) => stage.addEventListener('drawn', done)))")
        stage.press("ArrowLeft")
        stage.evaluate("stage => stage.drawn.then(() => null)")
    table, metre = read_table(saved(page, "CSV", tmp_path)), (stage.bounding_box()["height"] - 56) / 2.2
    assert table["tip_x"][0] == pytest.approx(1.1 - 60 / metre, abs=0.02)


def test_slow_motion_is_a_fifth_of_real_time(visit):
    page = visit("pendulum", paused=True)
    page.keyboard.press("s")
    began = time.monotonic()
    page.keyboard.press("p")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[4-9]|[1-9])"))
    shown = float(page.inner_text("#clock").split()[2])
    # A busy machine falls behind, and can be ahead only by the frame in which the key was pressed.
    assert shown <= (time.monotonic() - began) / 5 + 0.1


def test_a_slider_changes_the_physics_and_run_repeats_what_is_saved(visit, tmp_path):
    page = visit("own", paused=True)
    expect(page.locator("h1")).to_have_text(NASTY)
    page.get_by_label("link2.length", exact=True).fill("1.2")
    page.keyboard.press("p")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[3-9]|[1-9])"))
    page.keyboard.press("p")
    scenario, before = saved(page, "Scenario", tmp_path), page.inner_text("#clock")
    for _ in range(20):
        page.keyboard.press(".")
    expect(page.locator("#clock")).not_to_have_text(before)
    seen = read_table(saved(page, "CSV", tmp_path))
    assert np.hypot(*(seen[f"link2.tip_{axis}"] - seen[f"link2.joint_{axis}"] for axis in "xy"))[-1] == pytest.approx(
        1.2
    )
    until = f"until={float(seen['t'][-1])!r}"
    command("run", scenario, "--set", until, "--set", "animation.format=none", "--out", tmp_path / "out")
    again = read_table(tmp_path / "out" / "trajectory.csv")
    assert [again[name][-1] for name in ("theta1", "omega2")] == pytest.approx(
        [seen["theta1"][-1], seen["omega2"][-1]], abs=1e-9
    )
    assert Image.open(saved(page, "GIF", tmp_path)).n_frames > 5


def test_the_map_zooms_and_a_click_releases_that_pendulum(visit, tmp_path):
    page = visit("map", paused=True)
    picture = page.locator("#map")
    expect(picture).to_have_attribute("data-size", re.compile("[1-9]"))
    pixel = "(map, [x, y]) => [...map.getContext('2d').getImageData(x, y, 1, 1).data]"
    assert picture.evaluate(pixel, [256, 256]) == [255] * 4 != picture.evaluate(pixel, [5, 5])
    picture.press("+")
    picture.press("ArrowUp")
    expect(page.locator("#window")).to_contain_text("theta1 is -1.57 to 1.57; up, theta2 is -1.18 to 1.96")
    side = picture.bounding_box()["width"]
    picture.click(position={"x": side * 0.75, "y": side * 0.25})
    table = read_table(saved(page, "CSV", tmp_path))
    assert (table["theta1"][0], table["theta2"][0]) == pytest.approx((np.pi / 4, 3 * np.pi / 8), abs=0.03)


def test_controllers_are_switched_while_the_pole_stands(visit, tmp_path):
    page = visit("kanto")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[3-9]|[1-9])"))
    page.select_option("#controller", "pid")
    expect(page.locator("#stages li")).to_contain_text(["measure", "pid.d", "act", "result"])
    assert read_table(saved(page, "CSV", tmp_path))["t"][0] >= 0.3
    page.select_option("#controller", "you")
    expect(page.locator("#hint")).to_contain_text("yourself")
    for _ in range(10):
        page.locator("#stage").press("ArrowRight")
    expect(page.locator("#note")).to_contain_text("has ended")
    assert read_table(saved(page, "CSV", tmp_path))["hand"][-1] == pytest.approx(0.75, abs=0.2)


def test_the_jumper_learns_on_a_narrow_screen(visit):
    page = visit("jump")
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#note")).to_contain_text(re.compile(r"Trial ([2-9]|\d\d)"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_mouse_leaves_its_first_cell(visit, tmp_path):
    page = visit("mouse")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = ([3-9]|\d\d)"))
    expect(page.locator("#note")).to_contain_text("firmware")
    table = read_table(saved(page, "CSV", tmp_path))
    assert table["y"][0] < 0.18 < table["y"].max()


def test_a_closed_tab_stops_its_work(visit, served):
    page, server = visit("map"), psutil.Process(served[1].pid)
    expect(page.locator("#trust")).to_contain_text("good to")
    page.locator("#map").press("+")
    page.goto("about:blank")
    time.sleep(0.7)
    assert server.cpu_percent(interval=0.5) < 5


def test_a_linkage_is_drawn_and_a_size_that_cannot_close_is_refused(served):
    page, errors = served[2].new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    with lab("four-bar") as (address, _):
        page.goto(address)
        expect(page.locator("#trust")).to_contain_text("good to")
        page.locator("summary", has_text="rocker").click()
        (box := page.get_by_label("rocker.length, exactly")).fill("2")
        box.press("Enter")
        expect(page.locator("#problem")).to_contain_text("rocker.length stays at 0.25")
        expect(box).to_have_value("0.25")
        page.close()
    assert not errors
