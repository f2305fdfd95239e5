"""What a newcomer runs into: runs that end, values that do harm, keys, small screens, and waiting."""

import re
import signal
import subprocess
import time

import numpy as np
import psutil
import pytest
from browsing import LAPTOP, PHONE, drawn, lab, located, saved, shown, touch, typed
from playwright.sync_api import expect

import linkwork as lw
from linkwork.files import read_table
from linkwork.scenario.source import examples

pytestmark = pytest.mark.xdist_group("trouble")
MOVING = re.compile(r"t = (0\.[2-9]|[1-9])")
MAPPED = "@map=0,0,6.283185307179586"
# Moves the session on by some seconds of playback, as fast as it goes, and gives its last frame.
RUSH = """async (seconds) => {
  let frame;
  for (let n = 0; n < 5 * seconds && !frame?.ending; n++) frame = await session.ask({ do: "advance", ticks: 20 });
  session.onframe(frame, { do: "advance" });
  return { ...frame, ...Object.fromEntries(session.description.names.map((name, n) => [name, frame.rows.at(-1)[n]])) };
}"""


def value(page, name):
    return page.get_by_label(f"{name}, exactly", exact=True)


def sharp(page, size="[1-9]"):
    expect(page.locator("#map")).to_have_attribute("data-size", re.compile(size))


def map_pixel(page, x, y):
    return page.evaluate("([x, y]) => [...map.getContext('2d').getImageData(x, y, 1, 1).data]", [x, y])


def test_a_lost_pole_says_why_and_the_defaults_are_one_click_away(visit):
    page = visit("kanto", paused=True)
    drawn(page, "set", lambda: typed(page, "wind.mean", "4.5"))
    last = page.evaluate(RUSH, 20)
    expect(page.locator("#ending")).to_contain_text(re.compile("beyond its reach|The pole fell"))
    upright = [each for each in page.evaluate("session.description.scene") if each["end"]]
    posts = [last.get(each["start"][0]) for each in upright if each["start"][0] == each["end"][0]]
    assert {-1.5, 1.5} <= set(posts)
    drawn(page, "defaults", page.get_by_role("button", name="Defaults").click)
    expect(value(page, "wind.mean")).to_have_value("1.5")
    assert not page.evaluate(RUSH, 20)["ending"]
    expect(page.locator("#ending")).to_be_hidden()


def test_a_jumper_says_that_it_took_off(visit):
    expect(visit("jump").locator("#ending")).to_contain_text("It took off")


def test_a_mouse_says_that_it_crashed(go, served, tmp_path):
    text = examples()["mouse"].read_text(encoding="utf-8")
    text = re.sub(r"(?m)^(top_speed|acceleration|cornering) = \S+", r"\1 = 40", text)
    (path := tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    page = go(served(str(path))[0], paused=True)
    page.evaluate(RUSH, 300)
    expect(page.locator("#ending")).to_contain_text("crashed")
    expect(page.locator("#results")).to_contain_text(re.compile("crash", re.I))


def test_changes_outlast_a_reload(visit, tmp_path):
    page = visit("kanto-rigid")
    drawn(page, "switch", lambda: page.select_option("#controller", "lqr"))
    drawn(page, "set", lambda: typed(page, "wind.mean", "2.25"))
    page.wait_for_url("**wind.mean=2.25")
    page.reload()
    expect(value(shown(page), "wind.mean")).to_have_value("2.25")
    expect(page.locator("#controller")).to_have_value("lqr")


def test_changes_outlast_a_visit_to_another_view(go, served):
    page = go(served()[0])
    drawn(page, "set", lambda: typed(page, "link2.mass", "2"))
    page.get_by_role("link", name="Flip map").click()
    expect(value(page, "link2.mass")).to_have_value("1")
    page.get_by_role("link", name="Pendulum").click()
    expect(value(page, "link2.mass")).to_have_value("2")


def test_what_is_typed_is_read_or_refused_beside_its_box_and_the_run_goes_on(visit):
    page = visit("double-pendulum")
    for name, text, words in [
        ("gravity", "abc", "not a number"),
        ("gravity", "9,8", "with a point"),
        ("link1.length", "3 kg", "needs to be in m"),
        ("link2.mass", "0", "above zero"),
        ("link2.damping", "-1", "at least 0"),
        ("link2.damping", "1e9", "too stiff"),
    ]:
        before = value(page, name).input_value()
        expect(typed(page, name, text).get_by_role("alert")).to_contain_text(words)
        expect(value(page, name)).to_have_value(before)
    expect(typed(page, "link1.length", "75 cm").get_by_role("alert")).to_be_hidden()
    expect(value(page, "link1.length")).to_have_value("0.75")
    expect(page.locator("#clock")).not_to_have_text(page.inner_text("#clock"))
    expect(page.locator("#ending")).to_be_hidden()


def test_no_slider_breaks_a_run(visit):
    page = visit("double-pendulum", paused=True)
    ends = {"link2.length": "Home", "link1.damping": "End", "link2.damping": "End", "link2.mass": "Home"}
    for name, key in ends.items():
        drawn(page, "set", lambda name=name, key=key: page.get_by_label(name, exact=True).press(key))
    last = page.evaluate(RUSH, 0.6)
    expect(page.locator("#note")).to_contain_text("shorter step")
    params = {name: float(value(page, name).input_value()) for name in ends}
    run = lw.simulate(lw.load("double-pendulum"), until=last["t"], params=params, method="stiff")
    assert [last["theta1"], last["theta2"]] == pytest.approx(run.final[:2], abs=1e-4)


def test_a_breakdown_says_why_and_a_drag_starts_clean(visit, tmp_path):
    text = 'equations = {x = "x^2", y = "1"}\nstart = {x = 5, y = 1}\nrun = {until = 1}'
    (path := tmp_path / "mine.toml").write_text(text)
    page = visit(path)
    expect(page.locator("#ending")).to_contain_text("x grew without bound")
    page.keyboard.press("p")
    page.keyboard.press("Enter")
    drawn(
        page,
        "drag",
        lambda: page.evaluate("stage.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowUp', bubbles: true}))"),
    )
    expect(page.locator("#ending")).to_be_hidden()
    expect(page.locator("#clock")).to_have_text("t = 0.00 s")


def test_the_map_drops_what_is_outdated(visit):
    page = visit("double-rod", MAPPED, paused=True)
    sharp(page)
    assert map_pixel(page, 256, 256) == [255] * 4 != map_pixel(page, 5, 5)
    typed(page, "gravity", "0")
    expect(page.locator("#map-problem")).to_contain_text("gravity")
    assert map_pixel(page, 5, 5) == [0] * 4
    drawn(page, "set", lambda: typed(page, "gravity", "9.81"))
    typed(page, "link2.damping", "1e4")
    expect(page.locator("#map-problem")).to_contain_text("too stiff")
    expect(typed(page, "link2.damping", "1e6").get_by_role("alert")).to_contain_text("too stiff")
    typed(page, "link2.damping", "0")
    sharp(page)
    expect(page.locator("#map-problem")).to_be_hidden()


def test_a_click_releases_the_pendulum_of_the_pixels_centre(visit, tmp_path):
    page = visit("double-rod", "@map=0.2,0.1,0.5", paused=True)  # These cannot flip, so it is soon sharp.
    sharp(page, "512")
    side = page.locator("#map").bounding_box()["width"]
    drawn(page, "place", lambda: page.locator("#map").click(position={"x": side * 0.7, "y": side * 0.25}))
    table = read_table(saved(page, "CSV", tmp_path))
    pixels = (np.array([table["theta1"][0], table["theta2"][0]]) - [0.2, 0.1]) / 0.5 * 512
    assert pixels == pytest.approx([0.2 * 512, 0.25 * 512], abs=2)
    assert pixels % 1 == pytest.approx([0.5, 0.5], abs=1e-6)


def test_a_closed_tab_stops_its_work(go, served):
    address, process = served()
    page, server = go(f"{address}#map"), psutil.Process(process.pid)
    typed(page, "link2.damping", "1e4")
    expect(page.locator("#trust")).to_contain_text(re.compile("good to|not known"))
    typed(page, "link2.damping", "0")
    expect(page.locator("#trust")).to_contain_text("good to")
    page.locator("#map").press("+")
    page.goto("about:blank")
    time.sleep(0.7)
    assert server.cpu_percent(interval=0.5) < 5


def test_the_pole_waits_for_its_player_and_keys_work_wherever_the_focus_is(visit, tmp_path):
    page = visit("kanto")
    expect(page.locator("#clock")).to_have_text(MOVING)
    page.locator("#controller").focus()
    drawn(page, "switch", lambda: page.select_option("#controller", "you"))
    page.mouse.move(*located(page, 2.5, 5))
    page.wait_for_timeout(300)
    expect(page.locator("#clock")).to_have_text("t = 0.00 s")
    expect(page.locator("#ending")).to_contain_text("Ready")
    for key in ["p", *["ArrowLeft"] * 6, "p"]:
        page.keyboard.press(key)
    expect(page.locator("#controller")).to_have_value("you")
    expect(page.locator("#ending")).to_contain_text("The pole fell")
    assert read_table(saved(page, "CSV", tmp_path))["hand"][-1] == pytest.approx(-0.3 * 1.5, abs=0.15)
    drawn(page, "reset", lambda: page.keyboard.press("r"))
    expect(page.locator("#ending")).to_contain_text("Ready")
    drawn(page, "advance", lambda: page.keyboard.press("."))
    assert read_table(saved(page, "CSV", tmp_path))["you.target"][-1] == 0


def test_a_click_on_the_scene_leaves_the_run_alone(visit):
    page = visit("double-pendulum", paused=True)
    tip = (last := page.evaluate(RUSH, 1))["tip_x"], last["tip_y"]
    page.mouse.click(*located(page, *tip))
    drawn(page, "advance", lambda: page.keyboard.press("."))
    expect(page.locator("#clock")).to_have_text("t = 1.01 s")


def test_the_pid_holds_the_pole_for_ten_minutes(go, published):
    last = go(f"{published('kanto')}#@controller=pid", paused=True).evaluate(RUSH, 600)
    assert (last["t"], last["ending"]) == (pytest.approx(600), None)


def test_new_gusts_are_drawn_on_request_and_a_reset_repeats_them(visit):
    page, hands = visit("kanto", paused=True), []
    for order, label in (("reset", "Reset"), ("draw", "New gusts"), ("reset", "Reset")):
        drawn(page, order, page.get_by_role("button", name=label).click)
        hands.append(page.evaluate(RUSH, 2)["hand"])
    assert hands[0] != hands[1] == hands[2]


def test_the_jumpers_results_are_kept_against_its_goals(go, served):
    page = go(f"{served()[0]}#jump", **PHONE)
    expect(page.locator("#results tbody tr:visible")).to_have_count(1)
    page.keyboard.press("p")
    while not page.locator("#ending").is_visible():
        drawn(page, "seek", page.get_by_role("button", name="Next").tap)
    rows = page.locator("#results tbody tr:visible")
    assert "✗" in rows.first.inner_text()
    assert "✗" not in rows.last.inner_text()
    drawn(page, "seek", rows.first.tap)
    expect(page.locator("#ending")).to_be_hidden()
    assert rows.count() > 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_mouse_lists_its_phases_with_their_times(go, served):
    page = go(f"{served()[0]}#mouse", paused=True)
    page.evaluate(RUSH, 300)
    assert re.search(r"(?is)search.*\d\.\d.*return.*\d\.\d.*speed run.*\d\.\d", page.inner_text("#results tbody"))


def test_a_motor_is_shown_on_its_own_time_scale(visit, tmp_path):
    page = visit("dc-motor", paused=True)
    page.evaluate(RUSH, 1)
    assert read_table(saved(page, "CSV", tmp_path))["current"].max() == pytest.approx(2.79, abs=0.005)


def test_rounding_does_not_fill_a_chart(visit, tmp_path):
    (path := tmp_path / "mine.toml").write_text('equations = {x = "1e-30 * cos(9*t)"}\nrun = {until = 9}')
    page = visit(path)
    expect(page.locator("#clock")).to_have_text(MOVING)
    expect(page.locator("#charts canvas")).to_have_attribute("data-range", "-1,1")


def test_an_output_that_has_no_value_for_a_while_keeps_its_chart(visit, tmp_path):
    text = 'equations = {x = "v", v = "-9*x"}\nstart.x = 4\noutputs.r = "sqrt(x)"\nplot.show = ["r"]'
    (path := tmp_path / "mine.toml").write_text(text)
    page = visit(path)
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[7-9]|[1-9])"))
    low, high = map(float, page.locator("#charts canvas").get_attribute("data-range").split(","))
    assert 0 < low < 1 < high == 2


def is_in_view(locator):
    return locator.evaluate(
        """(it) => { const { left, right, top, bottom } = it.getBoundingClientRect();
          return [top + 9, bottom - 9].every((y) => document.elementFromPoint((left + right) / 2, y) === it); }"""
    )


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_the_scene_and_the_gains_are_in_view_together(visit, screen):
    page = visit("kanto", "@controller=pid", **screen)
    sliders = [page.get_by_label(name, exact=True) for name in ("pid.kp", "pid.kd", "wind.mean")]
    assert all(map(is_in_view, [page.locator("#stage"), *sliders]))
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["viewport"]["width"]
    page.locator("#saving").scroll_into_view_if_needed()
    assert is_in_view(page.locator("#stage"))


def test_fingers_drag_slide_and_pinch(visit, tmp_path):
    page = visit("double-rod", MAPPED, paused=True, **PHONE)
    box = page.locator("#map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    touch(page, *([(x - out, y), (x + out, y)] for out in (30, 45, 60)))
    expect(page.locator("#window")).to_contain_text(re.compile(r"theta1 is -1\.5\d to 1\.5\d"))
    page.locator("#map-zoom").get_by_label("Zoom in").tap()
    expect(page.locator("#window")).to_contain_text(re.compile(r"theta1 is -0\.7\d to 0\.7\d"))
    page.get_by_label("Whole map").tap()
    expect(page.locator("#window")).to_contain_text("theta1 is -3.14 to 3.14")
    touch(page, *([located(page, *point)] for point in [(1.73, 1), (1.5, 0), (1.2, -1)]))
    table = read_table(saved(page, "CSV", tmp_path))
    assert [table["tip_x"][0], table["tip_y"][0]] == pytest.approx([1.2, -1], abs=0.05)
    (slider := page.get_by_label("gravity", exact=True)).evaluate("it => it.scrollIntoView({ block: 'end' })")
    box = slider.bounding_box()
    touch(page, *([(box["x"] + share * box["width"], box["y"] + 16)] for share in (0.35, 0.6, 0.99)))
    expect(value(page, "gravity")).to_have_value("29.4")
    assert is_in_view(page.locator("#stage"))


def test_a_scale_bar_shows_that_the_links_have_grown(visit):
    sizes = []
    for changes in ("", "link1.length=6&link2.length=5"):
        sizes.append(visit("double-pendulum", changes).locator("#stage").get_attribute("data-scale"))
    small, large = (float(each.removesuffix(" m")) for each in sizes)
    assert 4 <= large / small <= 25  # Ten times, but each is a round number.


@pytest.mark.parametrize("controller", ["lqr", "adaptive"])
def test_each_controller_shows_its_own_terms(visit, controller):
    page = visit("kanto", f"@controller={controller}")
    decide = page.locator("#stages li", has_text="Decide")
    expect(decide).to_contain_text(f"{controller}.term.")
    assert "hand.acceleration" not in decide.inner_text()
    assert ("adaptive.push" in decide.inner_text()) == (controller == "adaptive")


def test_a_gif_shows_that_it_is_being_made_and_ctrl_c_is_quiet(browser):
    with lab(stderr=subprocess.PIPE) as (address, process), browser.new_page() as page:
        page.goto(f"{address}#map")
        shown(page, paused=True).evaluate(RUSH, 10)
        page.get_by_role("button", name="GIF").click()
        expect(page.get_by_role("button", name="Saving…")).to_be_disabled()
        expect(page.locator("#busy")).to_be_visible()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == ""
