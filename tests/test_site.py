"""The site's build is strict, and its search works from a folder. `make docs` builds the whole of it."""

import shutil
import sys
from pathlib import Path

import browsing
import pytest

pytest.importorskip("sphinx")
ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from scripts.manual import links, reference  # noqa: E402
from scripts.manual.site import build  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:myst_parser")

README = """# Home

![A picture](docs/images/dot.svg) and the [licence](LICENSE).

## Manual

### Start

| page | what is in it |
|---|---|
| [First](docs/first.md) | with [a part](docs/first.md#poincaré-sections) |
"""
FIRST = "# The first page\n\nBack to the [contents](../README.md#manual).\n\n## Poincaré sections\n\nLinearisation.\n"


def project(folder, files=()):
    (folder / "docs" / "images").mkdir(parents=True)
    shutil.copy(ROOT / "docs" / "images" / "conventions.svg", folder / "docs" / "images" / "dot.svg")
    for name, text in ({"README.md": README, "docs/first.md": FIRST, "LICENSE": "MIT"} | dict(files)).items():
        (folder / name).write_text(text, encoding="utf-8")
    return build(folder, folder / "build", with_reference=False)


@pytest.mark.skipif(not browsing.CHROMIUM, reason="needs Chromium")
def test_search_works_from_a_folder_with_no_network(tmp_path):
    assert project(tmp_path) == []
    with browsing.chromium() as browser:
        page, errors = browser.new_context(offline=True).new_page(), []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        for word in ("Poincaré", "poincare", "linearization"):
            page.goto((tmp_path / "build" / "site" / "index.html").as_uri())
            assert page.locator(".sidebar-tree").inner_text().lower().split() == ["start", "first"]
            page.fill(".sidebar-search", word)
            page.keyboard.press("Enter")
            page.locator("ul.search a").first.click()
            assert page.locator("h1").inner_text().startswith("The first page")
    assert errors == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"docs/first.md": FIRST + "[gone](gone.md)"}, "gone.md"),
        ({"docs/first.md": FIRST + "[gone](../README.md#gone)"}, "gone"),
        ({"docs/first.md": FIRST + "![gone](images/gone.png)"}, "gone.png"),
        ({"docs/first.md": FIRST + "![far](https://example.invalid/far.png)"}, "far.png is loaded from the network"),
        ({"docs/stray.md": "# Stray"}, "stray.md"),
    ],
    ids=["link", "anchor", "picture", "network", "navigation"],
)
def test_a_mistake_fails_the_build(files, words, tmp_path, capfd):
    problems = project(tmp_path, files)
    assert problems
    assert words in "".join([*problems, capfd.readouterr().err])


def test_the_built_pages_links_are_checked(tmp_path):
    (tmp_path / "outside.html").write_text("")
    (site := tmp_path / "site").mkdir()
    (site / "style.css").write_text("@import '//example.invalid/font.css'; a { background: url(data:,) }")
    (site / "index.html").write_text(
        '<h1 id="é"></h1><a href="#%C3%A9"></a><a href="#gone"></a><a href="https://example.invalid"></a>'
        '<a href="../outside.html"></a><link href="style.css?v=1"><iframe src="run/gone.html"></iframe>',
        encoding="utf-8",
    )
    assert links.problems(site) == [
        "index.html: #gone has no such anchor",
        "index.html: ../outside.html is not in the site",
        "index.html: run/gone.html is not in the site",
        "style.css: //example.invalid/font.css is loaded from the network",
    ]


@pytest.mark.parametrize("module", reference.MODULES)
def test_the_reference_has_every_public_name_with_a_docstring(module):
    page = reference.module_page(module, "")
    for name, value in reference.public(module).items():
        assert f":: {name}\n" in page or f"`{module}.{name}`" in page
        assert value.__doc__ and not value.__doc__.startswith(f"{name}("), name  # A dataclass makes up the latter.
