"""The front end at work in a real browser, in the lab and in a published page."""

import re
import time
from pathlib import Path

import numpy as np
import pytest
from browsing import drawn, located, pull, saved, typed
from PIL import Image
from playwright.sync_api import expect
from support import command

import linkwork as lw
from linkwork import common_units
from linkwork.files import read_table
from linkwork.scenario.source import examples
from linkwork.units import to_si

pytestmark = pytest.mark.xdist_group("page")
PAGE = Path(lw.__file__).with_name("lab") / "page"


def test_a_dragged_pendulum_is_held_at_rest_and_falls_when_let_go(visit, tmp_path):
    page = visit("double-pendulum", paused=True)
    page.mouse.move(*located(page, 1.1, 0))
    page.mouse.down()
    page.mouse.move(*located(page, -0.5, 0.7), steps=10)
    page.keyboard.press("p")
    page.wait_for_timeout(300)
    expect(page.locator("#clock")).to_have_text("t = 0.00 s")
    page.mouse.up()
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = [1-9]"))
    table = read_table(saved(page, "CSV", tmp_path))
    first = [table[name][0] for name in ("tip_x", "tip_y", "omega1", "omega2")]
    assert first == pytest.approx([-0.5, 0.7, 0, 0], abs=0.01)
    assert table["tip_y"].min() < 0
    assert np.ptp(table["energy"]) < 1e-4


def test_the_keyboard_drags_too(visit, tmp_path):
    page = visit("double-pendulum", paused=True)
    metre = located(page, 1, 0)[0] - located(page, 0, 0)[0]
    for key in ("Enter", "Enter"):
        page.keyboard.press(key)
    for _ in range(5):  # Each moves it 12 pixels from where it is drawn.
        drawn(page, "drag", lambda: page.keyboard.press("ArrowLeft"))
    assert read_table(saved(page, "CSV", tmp_path))["tip_x"][0] == pytest.approx(1.1 - 60 / metre, abs=0.02)


def test_the_dot_of_a_phase_plot_is_dragged_whatever_its_units(visit, tmp_path):
    page = visit("dc-motor", paused=True)
    pull(page, located(page, 0, 0), located(page, 6000, 0.001))
    table = read_table(saved(page, "CSV", tmp_path))
    assert [table["speed"][0], table["torque"][0]] == pytest.approx([6000, 0.001], rel=0.02)


def test_slow_motion_is_a_fifth_of_real_time(visit):
    page = visit("double-pendulum", paused=True)
    page.keyboard.press("s")
    began = time.monotonic()
    page.keyboard.press("p")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[4-9]|[1-9])"))
    shown = float(page.inner_text("#clock").split()[2])
    # A busy machine falls behind, and can be ahead only by the frame in which the key was pressed.
    assert shown <= (time.monotonic() - began) / 5 + 0.1


def test_a_slider_changes_the_physics_and_run_repeats_what_is_saved(go, served, tmp_path):
    page = go(served()[0], paused=True)
    page.get_by_label("link2.length", exact=True).fill("1.2")
    page.keyboard.press("p")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[3-9]|[1-9])"))
    page.keyboard.press("p")
    scenario = saved(page, "Scenario", tmp_path)
    for _ in range(5):
        drawn(page, "advance", lambda: page.keyboard.press("."))
    seen = read_table(saved(page, "CSV", tmp_path))
    link = [seen[f"link2.tip_{axis}"][-1] - seen[f"link2.joint_{axis}"][-1] for axis in "xy"]
    assert np.hypot(*link) == pytest.approx(1.2)
    until = f"until={float(seen['t'][-1])!r}"
    command("run", scenario, "--set", until, "--set", "animation.format=none", "--out", tmp_path / "out")
    again = read_table(tmp_path / "out" / "trajectory.csv")
    for name in ("theta1", "omega2"):
        assert again[name][-1] == pytest.approx(seen[name][-1], abs=1e-9)
    assert Image.open(saved(page, "GIF", tmp_path)).n_frames > 5
    expect(page.locator("#trust")).to_contain_text("good to 0.001")


def test_controllers_are_switched_while_the_pole_stands_and_a_push_moves_it(visit, tmp_path):
    page = visit("kanto-rigid")
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[3-9]|[1-9])"))
    page.keyboard.press("p")
    drawn(page, "switch", lambda: page.select_option("#controller", "lqr"))
    before = read_table(saved(page, "CSV", tmp_path))
    assert before["t"][0] >= 0.3
    drawn(page, "push", page.get_by_text("Push →").click)
    drawn(page, "advance", lambda: page.keyboard.press("."))
    after = read_table(saved(page, "CSV", tmp_path))
    assert abs(after["omega1"][-1] - before["omega1"][-1]) == pytest.approx(0.02, abs=0.003)


def test_a_linkage_stays_shut_while_it_is_resized_and_dragged(visit, tmp_path):
    def gap(rocker):
        table = read_table(saved(page, "CSV", tmp_path))
        angles = np.array([table[f"theta{n}"][-1] for n in (1, 2, 3)])
        return abs(np.exp(1j * angles) @ [0.1, 0.35, -rocker] - 0.3j), angles

    page = visit("four-bar", paused=True)
    row = typed(page, "rocker.length", "2")
    expect(row.get_by_role("alert")).to_contain_text(re.compile("cannot be (assembled|joined)"))
    expect(row.get_by_role("textbox")).to_have_value("0.25")
    _, first = gap(0.25)
    drawn(page, "set", lambda: typed(page, "rocker.length", "28 cm"))
    drawn(page, "reset", lambda: page.keyboard.press("r"))
    miss, resized = gap(0.28)
    assert miss < 1e-9
    assert resized[0] == pytest.approx(first[0], abs=1e-6)
    assert abs(resized - first).max() < 0.5  # On the same branch.
    on_crank = [0.1 * np.array([np.sin(angle), -np.cos(angle)]) for angle in (first[0], first[0] + 1)]
    pull(page, *(located(page, *point) for point in on_crank))
    miss, dragged = gap(0.28)
    assert miss < 1e-9
    assert dragged[0] == pytest.approx(first[0] + 1, abs=0.03)


def test_any_example_is_opened_from_the_list(go, served):
    page = go(served()[0])
    assert page.locator("#examples option:not([hidden])").all_inner_texts() == list(examples())
    page.select_option("#examples", "example/lorenz")
    expect(page.locator("h1")).to_contain_text("Lorenz")
    expect(page.get_by_label("rho", exact=True)).to_be_visible()


TYPED = {
    "m": ["60 cm", "\uff16\uff10\uff43\uff4d", "2 in", "1 ft", "-.5e-1", "3/4", "\N{MINUS SIGN}2 mm"],
    "kg": ["800 g", "2 lb", "1 m", "1 kg kg", "9,8", "", "1/0", "g"],
    "rad": ["90 deg", "90°", "pi/2", "2 pi", "-π", "0.5 turn", "5 %", "3 m"],
    "rad/s": ["60 rpm", "90 deg/s", "2 /s", "1 Hz", "5 /min"],
    "m/s^2": ["981 cm/s^2", "9.8 m/s²", "9.8 m/s/s", "1 m/s", "1 N/kg", "1 m s^-2"],
    "N*m*s/rad": ["2 mN*m*s", "1 N·m·s/deg", "1 N*m/(rad/s)", "1 N*m/rpm"],
    "m/s": ["36 km/h"],
    "": ["20 %", "1e400", "2 deg", "abc", "__proto__", "1 constructor"],
}


def test_a_typed_value_is_read_as_a_scenario_reads_it(go, served):
    def as_scenario(text, unit):
        try:
            return pytest.approx(to_si("x", text, unit), rel=1e-12)
        except lw.InputError:
            return None

    cases = [(text, unit) for unit, texts in TYPED.items() for text in texts]
    read = """async ([cases, known]) => {
      const { quantity } = await import("./panels/quantity.js");
      return cases.map((each) => { try { return quantity(...each, known); } catch { return null; } });
    }"""
    found = go(served()[0]).evaluate(read, [cases, common_units.table()])
    assert dict(zip(cases, found, strict=True)) == {each: as_scenario(*each) for each in cases}


def test_the_labels_are_japanese_if_the_browser_asks(visit):
    page = visit("kanto-rigid", locale="ja-JP")
    expect(page.locator("#pause")).to_have_text("一時停止")
    expect(page.locator("#to-try")).to_contain_text("風")
    words = page.locator("button:visible, dt, #stages b, summary:visible").all_inner_texts()
    assert {each for each in words if each.isascii()} <= {"CSV", "GIF"}


def test_every_phrase_has_its_japanese():
    scripts = "".join(path.read_text(encoding="utf-8") for path in PAGE.rglob("*.js"))
    said = {text for _, text in re.findall(r"""\bsay\((["'])(.*?)\1[,)]""", scripts)}
    entries = re.findall(r"""^  (["']?)(.*?)\1:\s+"(.*)",$""", (PAGE / "japanese.js").read_text(encoding="utf-8"), re.M)
    known = {english: japanese for _, english, japanese in entries}
    assert len(said) > 50
    assert said - known.keys() == set()
    assert [text for text in said if set(re.findall("{.*?}", text)) != set(re.findall("{.*?}", known[text]))] == []
