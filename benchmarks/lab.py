"""How soon the lab answers, timed inside a real browser; and how soon the command does."""

import subprocess
import sys
import time

import numpy as np

from benchmarks.harness import Row, best, seconds
from tests.browsing import chromium, lab

# From the slider's event to the screen's frame after the one that the answer was drawn in.
SLIDE = """async ([name, value]) => {
  const [slider, stage] = [document.querySelector(`[aria-label="${name}"]`), document.getElementById("stage")];
  const drawn = new Promise((done) => stage.addEventListener("drawn", ({ detail }) => detail.do === "set" && done()));
  const start = performance.now();
  slider.value = value;
  slider.dispatchEvent(new Event("input"));
  await drawn;
  await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""


def _first_picture(page, address):
    start = time.perf_counter()
    page.goto(f"{address}#map")
    page.locator('#map[data-size]:not([data-size="0"])').wait_for()
    return time.perf_counter() - start


def page():
    with chromium() as browser, lab() as (address, _):
        mapped, other = browser.new_page(), browser.new_page()
        cold = _first_picture(mapped, address)
        other.goto(f"{address}#pendulum")
        other.locator("#trust", has_text="good").wait_for()
        waits, firsts = [], []
        for value in np.linspace(0.3, 1.2, 5):
            mapped.goto("about:blank")
            firsts.append(_first_picture(mapped, address))
            waits += [other.evaluate(SLIDE, ["link2.length", value + step / 100]) for step in range(10)]
    slowest, first = max(waits), max(firsts)
    yield Row(
        "a slider's change on screen, slowest of 50", seconds(slowest), "", 1e3 * slowest, at_most=100, unit=" ms"
    )
    yield Row("the map's first picture, slowest of 5", seconds(first), "", first, at_most=1, unit=" s")
    yield Row("the same as the lab starts, with an empty cache", seconds(cold), "", cold, at_most=1, unit=" s")


def start():
    ours, peer = best(
        *(
            lambda words=words: subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
            for words in (["-m", "linkwork", "--help"], ["-c", "import numpy"])
        )
    )
    yield Row("`linkwork --help`", seconds(ours), f"importing NumPy {seconds(peer)}", ours / peer, at_most=3)


BENCHMARKS = [page, start]
