"""Published pages, opened as files with no network."""

import json
import math
import re
import time
import warnings
from urllib.parse import quote

import numpy as np
import pytest
from browsing import drawn, saved
from playwright.sync_api import expect
from support import command

import linkwork as lw
from linkwork.draw.chaos import flip_pixels
from linkwork.files import read_table
from linkwork.lab.live import Live
from linkwork.lab.orders import ORDER
from linkwork.scenario.loading import open_scenario
from linkwork.scenario.source import examples

pytestmark = pytest.mark.xdist_group("published")
NASTY = "</script><img src=x onerror=alert(1)> {x} $& 振り子"
NEED_PYTHON = {"kanto-all", "mouse", "mouse-half"}
ADVANCE = """async (rounds) => {
  const rows = [];
  for (let n = 0; n < rounds; n++) rows.push(...(await session.ask({ do: "advance", ticks: 20 })).rows);
  return rows;
}"""


def tell(live, do, **keys):
    return live.answer(ORDER.validate_python({"do": do, **keys}))


def page_of(model, folder, *given, **options):
    return lw.publish(model, *given, **options).save(folder).as_uri()


@pytest.mark.parametrize("name", sorted(examples().keys() - NEED_PYTHON))
def test_an_example_follows_the_native_kernel_under_each_controller(name, go, published):
    page, live = go(published(name), paused=True), Live(open_scenario(name))
    for controller in [each for each in live.description()["controllers"] if each != "you"] or [None]:
        if controller:
            drawn(page, "switch", lambda controller=controller: page.select_option("#controller", controller))
            drawn(page, "reset", lambda: page.keyboard.press("r"))
            tell(live, "switch", controller=controller)
            tell(live, "reset")
        native = np.vstack([tell(live, "advance", ticks=20)["rows"] for _ in range(4)])
        states = slice(1 + len(live.system.states))
        found, native = np.array(page.evaluate(ADVANCE, 4))[:, states], native[:, states]
        assert native[-1, 0] > native[0, 0]
        assert (abs(found - native) / np.maximum(1, abs(native).max(axis=0))).max() < 1e-9, controller


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("four-bar", "rocker.length", 0.28),
        ("jansen-leg", "m.length", 0.14),
        ("balancing-robot", "wheels.radius", 0.04),
        ("trebuchet", "arm.length", 2.1),
        ("trebuchet", "sling.length", 1.5),
    ],
)
def test_a_resized_linkage_starts_as_it_does_in_python(name, key, value, go, published):
    page, system = go(f"{published(name)}#{key}={value}", paused=True), lw.load(name)
    start = page.evaluate("async () => (await session.ask({ do: 'reset' })).rows[0]")[1 : 1 + len(system.states)]
    assert start == pytest.approx(lw.simulate(system, until=0.01, params={key: value}).x[0], abs=1e-9)


def test_a_long_fixed_step_plays_in_real_time(go, tmp_path):
    began = time.monotonic()
    page = go(page_of(lw.load("double-rod"), tmp_path, method="rk4", dt=0.05))
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = [2-9]"))
    assert float(page.inner_text("#clock").split()[2]) <= time.monotonic() - began


def test_a_planet_has_a_slider_for_its_sun(go, tmp_path):
    orbit = lw.ode({"r": "v", "v": "h^2/r^3 - GM/r^2"}, params={"GM": 1.327e20, "h": 4.45e15})
    page = go(page_of(orbit, tmp_path, [1.5e11, 0], until=3e7) + "#GM=2e20")
    expect(page.get_by_label("GM, exactly")).to_have_value("2e20")


def test_every_function_of_an_expression_has_the_native_value(go, tmp_path):
    calls = [f"{name}(0.9*sin(9*t))" for name in ("asin", "acos", "atan", "atanh", "tanh", "erf", "expm1", "log1p")]
    calls += [f"{name}(2 + 300*t)" for name in ("sin", "cos", "tan", "log", "sqrt", "asinh", "acosh", "erf", "floor")]
    calls += ["sin(1e10 + floor(99*t + 0.5))", "sinh(720*t)", "cosh(720*t)", "exp(-90*t)", "(1 + t)^(7*t)"]
    calls += ["atan2(t - 0.3, cos(9*t))", "hypot(t, 1e200)", "(t - 0.333) % 0.1234"]
    outputs = {f"y{n}": text for n, text in enumerate(calls)}
    (path := tmp_path / "mine.toml").write_text(
        f'equations = {{x = "1"}}\nplot.show = [{json.dumps(list(outputs))}]\n[outputs]\n'
        + "".join(f'{name} = "{text}"\n' for name, text in outputs.items())
    )
    page = go(page_of(path, tmp_path), paused=True)
    page.evaluate(ADVANCE, 4)
    table = read_table(saved(page, "CSV", tmp_path))
    run = lw.simulate(lw.load(path), times=table["t"])
    for name, text in outputs.items():
        assert table[name] == pytest.approx(run[name], rel=1e-10, abs=1e-13), text


def test_the_flip_map_is_the_native_one(go, published):
    page = go(published("double-rod"), paused=True)
    order = {"do": "strip", "x": 0, "y": 0, "width": 2 * math.pi, "size": 16, "first": 0}
    found = page.evaluate("async (order) => [...new Uint8Array(await (await session.ask(order)).arrayBuffer())]", order)
    times = lw.flip_map(lw.load("double-rod"), 16, 100).values
    misses = abs(np.reshape(found, (16, 16, 4)) - flip_pixels(times, 100)).max(axis=2)
    assert (times < 20).sum() > 50
    assert misses[times < 20].max() <= 6  # A shade or two. Later flips are chaotic.
    assert (misses[np.isinf(times)] == 0).mean() > 0.9


def test_a_system_from_python_runs_with_its_own_start_values_and_signals(go, tmp_path):
    system = lw.ode(lambda t, x, u, p: [x[1], u[0] - p["k"] * x[0]], ["x", "v"], params={"k": 1.0}, inputs=["push"])
    given = {"params": {"k": 4.0}, "inputs": {"push": lw.signals.step(2, at=0.25)}}
    page = go(page_of(system, tmp_path, [1, 0], sliders={"k": [1, 9]}, **given), paused=True)
    t, x = page.evaluate(ADVANCE, 5)[-1][:2]
    assert x == pytest.approx(math.cos(2 * t) + 0.5 * (1 - math.cos(2 * (t - 0.25))), abs=1e-8)
    expect(page.locator("[type=range]")).to_have_count(1)
    expect(page.locator("[type=range]")).to_have_attribute("max", "9")


def test_a_notebook_or_another_page_shows_it_live(browser, tmp_path):
    frame = lw.publish("double-rod", title=NASTY)._repr_html_()
    (path := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{frame}", encoding="utf-8")
    with browser.new_page(offline=True) as page:
        errors = []
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        inside = page.frame_locator("iframe")
        expect(inside.locator("#clock")).to_have_text(re.compile(r"t = (0\.[2-9]|[1-9])"))
        inside.get_by_label("gravity", exact=True).press("End")
        inside.get_by_role("button", name="Flip map").click()
        expect(inside.locator("#map")).to_have_attribute("data-size", re.compile("[1-9]"))
        expect(inside.locator("h1")).to_have_text(NASTY)
        assert not errors


def test_text_stays_text(go, tmp_path):
    name = "=<b>x"
    system = lw.chain([lw.Link.rod(1, 1, name=name)])
    page = go(page_of(system, tmp_path, title=NASTY, text=f"{NASTY}\n\n<!--<script>"))
    assert page.title() == page.inner_text("h1") == NASTY
    assert page.locator("#text p").all_inner_texts() == [NASTY, "<!--<script>"]
    expect(page.get_by_label(f"{name}.mass", exact=True)).to_be_visible()
    assert page.locator("main img, main b").count() == 0
    assert not re.search("(^|,)=", saved(page, "CSV", tmp_path).read_text())


def test_values_in_a_link_are_checked_like_typed_ones(go, published):
    link = f"link1.length=80+cm&link2.mass=-1&gravity={quote(NASTY)}&__proto__=1&@controller=x"
    page = go(f"{published('double-pendulum')}#{link}")
    values = [page.get_by_label(f"{name}, exactly").input_value() for name in ("link1.length", "link2.mass", "gravity")]
    assert values == ["0.8", "0.7", "9.8"]
    expect(page.locator("#problem")).to_contain_text(re.compile("@controller.*link2.mass: It must be above.*gravity"))
    expect(page.locator("#clock")).to_have_text(re.compile(r"t = (0\.[2-9]|[1-9])"))


def test_the_command_writes_one_small_file_with_the_scenarios_own_choices(go, tmp_path):
    section = '[publish]\ntext = ["One.", "Two."]\nmap = true\n[publish.sliders]\nlink2.length = ["10 cm", "2 m"]\n'
    (path := tmp_path / "mine.toml").write_text(examples()["double-pendulum"].read_text() + section)
    summary = json.loads(command("publish", path, "--out", tmp_path / "out", "--json").stdout)
    assert list(summary["files"]) == ["index.html"]
    assert summary["bytes"] == (tmp_path / "out" / "index.html").stat().st_size < 200_000
    page = go((tmp_path / "out" / "index.html").as_uri() + "#gravity=1")
    assert page.locator("#text p").all_inner_texts() == ["One.", "Two."]
    expect(page.locator("[type=range]")).to_have_attribute("min", "0.1")
    expect(page.locator("#map")).to_be_visible()
    expect(page.locator("#problem")).to_contain_text("gravity: There is no such value")


def test_an_optimiser_is_named_and_the_rest_is_published_as_advised(go, tmp_path):
    mpc = '[[controller]]\nname = "ahead"\nkind = "mpc"\ndrives = "torque"\nhorizon = 5\n'
    (path := tmp_path / "mine.toml").write_text(examples()["kanto-rigid"].read_text(encoding="utf-8") + mpc, "utf-8")
    refusal = command("publish", path, "--out", tmp_path / "out")
    assert (refusal.returncode, '"ahead" cannot run' in refusal.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
    command(
        "publish", path, "--out", tmp_path / "out", *" ".join(re.findall(r"--controller \w+", refusal.stderr)).split()
    )
    offered = go((tmp_path / "out" / "index.html").as_uri()).locator("#controller option").all_inner_texts()
    assert "ahead" not in offered
    assert {"pid", "you", "none"} <= set(offered)


def test_a_limit_on_steps_says_that_it_has_no_effect(tmp_path):
    assert "max_step has no effect" in command("publish", "lorenz", "--set", "max_step=0.1", "--out", tmp_path).stderr


def test_a_function_that_is_called_is_named():
    def rate(t, x):
        return [-float(str(x[0]))]

    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(lw.InputError, match=r"test_published.*is called in Python"),
    ):
        lw.publish(lw.ode(rate, ["x"]))


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("mouse", {}, "firmware.*linkwork lab"),
        ("double-rod", {"sliders": ["link2.lenght"]}, 'Did you mean "link2.length"'),
        ("double-rod", {"sliders": {"gravity": [20, 30]}}, "either side"),
        ("double-rod", {"sliders": {"link1.length": [-1, 3]}}, "publish.sliders.link1.length must be"),
        ("kanto-rigid", {"controllers": ["pdi"]}, 'Did you mean "pid"'),
        ("double-rod", {"speed": 3}, "unknown option"),
        (3, {}, "must be a System"),
    ],
)
def test_mistakes_are_named(model, options, words):
    with pytest.raises(lw.InputError, match=words):
        lw.publish(model, **options)
