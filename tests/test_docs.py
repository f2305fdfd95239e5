"""The examples in the manual run as they stand."""

import functools
import re
import tomllib
from pathlib import Path

import pytest

import linkwork as lw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.filterwarnings("ignore:no installed font has")  # Not every machine has one for Japanese.
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source, script = "\n".join(blocks(page, "python")), tmp_path / "example.py"
    exec(compile(source, str(script), "exec"), {"__name__": "__main__"})
    assert capsys.readouterr().out or list(tmp_path.iterdir())


@pytest.mark.parametrize("text", [block for page in PAGES for block in blocks(page, "toml")])
def test_scenario_examples(text, tmp_path):
    (tmp_path / "example.toml").write_text(text, encoding="utf-8")
    stiff = tomllib.loads(text).get("run", {}).get("method") == "stiff"
    run = lw.simulate(lw.load(tmp_path / "example.toml"), until=0.1, method="stiff" if stiff else None)
    assert not run.outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        other = page.parent / target if target else page
        assert other.exists(), target
        assert not anchor or anchor in anchors(other), f"{target}#{anchor}"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    "package", [lw, lw.control, lw.files, lw.signals, lw.studies], ids=lambda package: package.__name__
)
def test_every_public_name_loads_and_is_in_the_manual(package):
    documented = {word for page in PAGES for word in names_in_code(page.read_text(encoding="utf-8"))}
    assert [name for name in package.__all__ if not getattr(package, name) or name not in documented] == []


def names_in_code(text):
    """Whole names between backticks. Prose does not count, since it has words such as step and table anyway."""
    spans = re.findall(r"```.*?```|`[^`\n]+`", text, re.DOTALL)
    return {word for span in spans for word in re.findall(r"\w+", span)}


def test_prose_and_longer_names_do_not_document_a_name():
    assert names_in_code("A step, `lw.Stepper`, and\n```python\nramp(1)\n```") == {
        "lw",
        "Stepper",
        "python",
        "ramp",
        "1",
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_name_that_the_manual_gives_exists(page):
    named = set(re.findall(r"\blw((?:\.\w+)+)", page.read_text(encoding="utf-8")))
    assert [path for path in named if not functools.reduce(attribute, path.split(".")[1:], lw)] == []


def attribute(owner, name):
    return getattr(owner, name, None)


@pytest.mark.parametrize("page", ["architecture.md", "internals.md"])
def test_every_file_that_the_guides_to_the_code_name_exists(page):
    files = [path.as_posix() for top in ("src", "tests", "scripts") for path in (ROOT / top).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    assert len(named) > 10
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
