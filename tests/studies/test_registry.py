"""A study is one folder, and one line in the registry."""

import math
import re
import subprocess
import sys
from pathlib import Path

import pytest

import linkwork as lw

SOURCE = Path(lw.__file__).parent
# "Jump" alone is also the field's word for a discontinuity.
STUDY_NAMES = re.compile(r"""kanto|jumper|mouse|maze|kimura|(studies\.|linkwork |new )jump|["']jump["']""", re.I)
MAIN = "from linkwork.cli import main; main()"


def with_spring(code, *arguments):
    """Run code with the line that a new study adds to the registry."""
    registered = f"from linkwork import registry; registry.PACKAGES.append('spring_study')\n{code}"
    line = [sys.executable, "-B", "-c", registered, *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", cwd=Path(__file__).parent)


def test_a_new_studys_command_runs_its_example_with_a_key_of_its_section_changed():
    assert float(with_spring(MAIN, "bounce", "--set", "omega=3").stdout) == pytest.approx(math.cos(3), abs=1e-6)


def test_a_new_studys_section_is_checked_like_any_other():
    done = with_spring(MAIN, "bounce", "--set", "bouncer.omeag=3")
    assert (done.returncode, '"omega"' in done.stderr) == (2, True)


def test_a_new_study_has_its_view_in_the_lab_and_its_system_in_the_library():
    done = with_spring(
        "import linkwork as lw\n"
        "from linkwork.lab import orders, views\n"
        "session = views.views(None)['spring'].open()\n"
        "t, x, *_ = session.answer(orders.Advance(do='advance', ticks=20))['rows'][-1]\n"
        "print(t, x, lw.studies.spring(5).params['w'])"
    )
    t, x, omega = map(float, done.stdout.split())
    assert x == pytest.approx(math.cos(2 * t), abs=1e-6)
    assert (x < 0.99, omega) == (True, 5)


def test_the_command_line_starts_without_loading_a_model():
    loaded = with_spring("import sys, linkwork.studies, linkwork.cli.commands; print(*sys.modules)").stdout.split()
    assert "spring_study.command" in loaded
    assert not {"numpy", "casadi", "pydantic", "spring_study.model", "spring_study.view"}.intersection(loaded)


def test_only_the_studies_and_their_registry_name_one():
    texts = {path.relative_to(SOURCE): path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py")}
    assert {path.parts[0] for path, text in texts.items() if STUDY_NAMES.search(text)} == {"registry.py", "studies"}
