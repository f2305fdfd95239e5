"""A browser, and the same front end in the lab and in a published page."""

import contextlib
import functools
import os

import pytest
from browsing import CHROMIUM, LAPTOP, chromium, lab, shown
from playwright.sync_api import expect

import linkwork as lw

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("the page needs Chromium: sudo apt install chromium")
    with chromium() as opened:
        yield opened


@pytest.fixture
def go(browser):
    """Opens an address. A file gets no network. Any error on the console fails the test, but for the lab's refusals."""
    pages, errors = [], []

    def opened(address, *, paused=False, **options):
        page = browser.new_page(**LAPTOP | options, offline=address.startswith("file:"))
        page.set_default_timeout(60_000)
        page.on("console", lambda said: said.type == "error" and "422" not in said.text and errors.append(said.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        pages.append(page)
        page.goto(address)
        return shown(page, paused=paused)

    yield opened
    for page in pages:
        page.goto("about:blank")
        page.close()
    assert not errors


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The address of a scenario's page."""
    return functools.cache(lambda name: lw.publish(name).save(tmp_path_factory.mktemp("page")).as_uri())


@pytest.fixture(scope="module")
def served():
    """The address and process of a lab, by its arguments."""
    with contextlib.ExitStack() as running:
        yield functools.cache(lambda *arguments: running.enter_context(lab(*arguments)))


@pytest.fixture(params=["lab", "published"])
def visit(request, go, published, served):
    """Opens an example or a file, with any changes in its link."""

    def opened(name, changes="", **options):
        if request.param == "published":
            return go(f"{published(name)}#{changes}", **options)
        address = f"{served(str(name))[0]}#own" if os.path.isfile(name) else f"{served()[0]}#example/{name}"
        return go(f"{address}?{changes}", **options)

    return opened
