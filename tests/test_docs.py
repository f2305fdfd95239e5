"""The examples in the manual run as they stand."""

import functools
import re
import tomllib
from pathlib import Path

import manual_commands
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


SESSIONS = manual_commands.sessions(manual_commands.lines_of("".join(blocks(page, "sh"))) for page in PAGES)


@pytest.mark.parametrize(
    "session", [pytest.param(each, id=" ".join(each[0]), marks=manual_commands.needs(each)) for each in SESSIONS]
)
def test_commands(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in session:
        print("linkwork", *words)
        manual_commands.run(words)


def test_a_command_runs_once_unless_another_needs_its_files():
    first = manual_commands.lines_of("pip install .\nlinkwork run top  # spins\nlinkwork new top a.toml\n")
    second = manual_commands.lines_of("linkwork run top\n")
    third = manual_commands.lines_of("linkwork run top\nlinkwork run \\\n  out/top/summary.json\n")
    assert manual_commands.sessions([first, second, third]) == [
        (("new", "top", "a.toml"),),
        (("run", "top"),),
        (("run", "top"), ("run", "out/top/summary.json")),
    ]


def test_only_a_missing_file_of_the_readers_own_excuses_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual_commands.run(("run", "mine.toml"))
    with pytest.raises(Exception, match="No such option"):
        manual_commands.run(("run", "mine.toml", "--faster"))
    with pytest.raises(lw.InputError):
        manual_commands.run(("run", "yours.toml"))
    (tmp_path / "mine.toml").write_text("nonsense")
    with pytest.raises(lw.InputError):
        manual_commands.run(("run", "mine.toml"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_table_cell_is_a_paragraph(page):
    assert paragraphs_in_cells(page.read_text(encoding="utf-8")) == []


def paragraphs_in_cells(text):
    """Cells of over 25 words, or over two sentences. A span of code is one word, and a link is its text."""
    rows = re.findall(r"^ *\|.*", re.sub(r"```.*?```", "", text, flags=re.DOTALL), re.MULTILINE)
    cells = [cell.strip() for row in rows for cell in re.split(r"(?<!\\)\|", row)]
    prose = {cell: re.sub(r"`[^`]*`", "Code", re.sub(r"\]\([^)]*\)|<[^>]*>", "", cell)) for cell in cells}
    return [cell for cell in cells if len(prose[cell].split()) > 25 or len(re.findall(r"\. [A-Z]", prose[cell])) > 1]


def test_a_paragraph_is_many_words_or_many_sentences():
    long, choppy = "word " * 25 + "more", "It is. It was. `It` will be"
    table = f"| a | b |\n|---|---|\n| {long} | `{long}` |\n| {choppy} | One. [Two](a.md) |\n```\n| {long} |\n```"
    assert paragraphs_in_cells(table) == [long, choppy]


def test_the_readme_lists_every_page_and_every_extra():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", readme, re.MULTILINE)) == sorted(p.name for p in PAGES[1:])
    listed = re.findall(r"^\| (`.*?) \|", readme.partition("| extra |")[2].partition("\n\n")[0], re.MULTILINE)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert names_in_code(" ".join(listed)) == set(project["optional-dependencies"])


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
