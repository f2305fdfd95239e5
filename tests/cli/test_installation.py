import os

import pytest
from support import command


@pytest.mark.parametrize(
    ("library", "error", "words"),
    [
        ("pint", "TypeError('cannot inherit frozen dataclass')", "Pint does not load (cannot inherit"),
        ("casadi", "ImportError('DLL load failed')", "a library does not load (DLL load failed)"),
    ],
)
def test_a_library_that_does_not_load_is_not_taken_for_bad_input(library, error, words, tmp_path):
    (tmp_path / f"{library}.py").write_text(f"raise {error}")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = command(
        "run", "double-pendulum", "--set", "until=0.001 hour", cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}
    )
    assert (done.returncode, words in done.stderr, done.stderr.count("\n")) == (1, True, 1), done.stderr
