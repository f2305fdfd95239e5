"""How large a published page is, and how soon it answers, timed inside a real browser."""

import tempfile

import numpy as np

import linkwork as lw
from benchmarks.harness import Row, seconds
from benchmarks.lab import SLIDE
from tests.browsing import LAPTOP, chromium

FRAME = 1 / 60
# From the start of navigation to the screen's frame after the first step was drawn.
_FIRST_MOVE = """window.moving = new Promise((done) => addEventListener("drawn", ({ detail }) => {
  if (detail.do === "advance") requestAnimationFrame(() => done(performance.now() / 1000));
}, true));"""
# The seconds that the physics takes in each of the next frames.
_PHYSICS = """() => new Promise((done) => {
  const took = [];
  stage.addEventListener("drawn", ({ detail }) => {
    if (detail.do === "advance" && took.push(detail.took / 1000) === 300) done(took);
  });
})"""


def _opened(browser, path):
    page = browser.new_page(**LAPTOP, offline=True)
    page.add_init_script(_FIRST_MOVE)
    page.goto(path.as_uri())
    return page, page.evaluate("moving")


def _slider(title, page, name, values):
    slowest = max(page.evaluate(SLIDE, [name, value]) for value in values)
    return Row(f"{title}, slowest of {len(values)}", seconds(slowest), "", 1e3 * slowest, at_most=50, unit=" ms")


def _physics(title, page):
    took = np.percentile(page.evaluate(_PHYSICS), 95)
    return Row(title, seconds(took), f"a frame {seconds(FRAME)}", took / FRAME, at_most=0.1)


def published():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        pendulum, kanto = (lw.publish(name).save(f"{folder}/{name}.html") for name in ("double-pendulum", "kanto"))
        for path, most in ((pendulum, 200), (kanto, 1000)):
            size = path.stat().st_size / 1000
            yield Row(f"the page of `{path.stem}`", f"{size:.0f} kB", "", size, at_most=most, unit=" kB")
        waits = []
        for _ in range(5):
            page, wait = _opened(browser, pendulum)
            waits.append(wait)
            page.close()
        yield Row("the pendulum is moving, slowest of 5", seconds(max(waits)), "", max(waits), at_most=0.5, unit=" s")
        with _opened(browser, pendulum)[0] as page:
            yield _slider("its slider's change on screen", page, "link2.length", np.linspace(0.3, 1.2, 50))
        with _opened(browser, kanto)[0] as page:
            yield _physics("the Kanto's physics in a frame, 95th percentile", page)
            yield _slider("its slider's change on screen", page, "wind.mean", np.linspace(1.5, 1.2, 50))
            yield _physics("its physics once a value has been changed", page)


BENCHMARKS = [published]
