"""A lab on a free port, and a browser to open it in. The benchmarks use these too."""

import contextlib
import re
import shutil
import subprocess
import sys

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextlib.contextmanager
def lab(*arguments, **options):
    words = [sys.executable, "-m", "linkwork", "lab", *arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.terminate()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


LAPTOP = {"viewport": {"width": 1366, "height": 650}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}

# Notes the page's session as `window.session`, when it is next told anything.
_SPY = """async () => {
  const { Session } = await import(location.protocol === "file:" ? "session.js" : "./session.js");
  const { tell } = Session.prototype;
  Session.prototype.tell = function (...given) { return tell.apply((window.session = this), given); };
}"""


def shown(page, *, paused=False):
    """Once it moves. If `paused`, it is at its start, and `window.session` can be asked things."""
    page.locator("#clock", has_text="t =").wait_for()
    if paused:
        page.evaluate(_SPY)
        page.keyboard.press("p")
        drawn(page, "reset", lambda: page.keyboard.press("r"))
    return page


def drawn(page, order, act):
    """Act, and wait for the frame that answers that kind of order."""
    page.evaluate(
        """(order) => void (window.answered = new Promise((done, fail) => {
          stage.addEventListener("drawn", ({ detail }) => detail.do === order && done());
          setTimeout(() => fail(new Error(`no answer to ${order}`)), 60_000);
        }))""",
        order,
    )
    act()
    page.evaluate("answered")


def located(page, *point):
    """The pixel at which a point of the scene is drawn."""
    box, (x, y) = page.locator("#stage").bounding_box(), page.evaluate("(point) => stage.locate(point)", point)
    return box["x"] + x, box["y"] + y


def pull(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=6)
    page.mouse.up()


def touch(page, *moments):
    """Each moment has a pixel for each finger."""
    screen = page.context.new_cdp_session(page)
    for number, pixels in enumerate([*moments, []]):
        kind = "touchEnd" if not pixels else "touchMove" if number else "touchStart"
        fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(pixels)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})


def typed(page, name, text):
    """Type in a value's box, and return its row."""
    box = page.get_by_label(f"{name}, exactly", exact=True)
    box.evaluate("box => { for (let at = box; (at = at.parentNode.closest('details')); ) at.open = true }")
    box.fill(text)
    box.press("Enter")
    return box.locator("..")


def saved(page, label, folder):
    page.wait_for_timeout(200)
    with page.expect_download() as download:
        page.get_by_role("button", name=label, exact=True).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
