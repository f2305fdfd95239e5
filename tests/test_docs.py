"""The examples in the manual run as they stand."""

import re
from pathlib import Path

import pytest

import linkwork as lw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source, script = "\n".join(blocks(page, "python")), tmp_path / "example.py"
    exec(compile(source, str(script), "exec"), {"__name__": "__main__"})
    assert capsys.readouterr().out or list(tmp_path.iterdir())


@pytest.mark.parametrize("text", [block for page in PAGES for block in blocks(page, "toml")])
def test_scenario_examples(text, tmp_path):
    (tmp_path / "example.toml").write_text(text)
    assert not lw.simulate(lw.load(tmp_path / "example.toml"), until=0.1).outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "package", [lw, lw.control, lw.files, lw.signals, lw.studies], ids=lambda package: package.__name__
)
def test_every_public_name_loads_and_is_in_the_manual(package):
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in package.__all__ if not getattr(package, name) or name not in manual] == []
