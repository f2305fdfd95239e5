"""Compile firmware, and link it with the host and the plant's kernel."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from linkwork.errors import InputError
from linkwork.solve.backends.threads import thread_count
from linkwork.studies.mouse import SOURCES
from linkwork.studies.mouse.programs.processes import child

_LANGUAGES = {".c": "CC"} | dict.fromkeys([".cc", ".cpp", ".cxx"], "CXX")
_HEADERS, _BUILT = (".h", ".hpp"), (".o", ".a", ".so")


def _compiler(variable: str) -> list[str]:
    if sys.platform != "linux":
        raise InputError("firmware, and --physical, need Linux (on Windows, WSL). A plain --mms client runs anywhere.")
    named = shlex.split(os.environ.get(variable, "")) or [{"CC": "cc", "CXX": "c++"}[variable]]
    if not shutil.which(named[0]):
        raise InputError(
            f'firmware needs a compiler, and "{named[0]}" was not found. On Debian or Ubuntu, run: '
            f"sudo apt install build-essential. Or name one in {variable}."
        )
    return named


def can_be_built() -> bool:
    try:
        return bool(_compiler("CC"))
    except InputError:
        return False


def linker_for(files: Sequence[Path]) -> list[str]:
    """Refuse what cannot be built, before any work is done for it."""
    for file in files:
        if not file.is_file() or file.suffix not in (*_LANGUAGES, *_HEADERS, *_BUILT):
            raise InputError(f"{file} is no file of C or C++ (.c, .cpp, .h), nor a built one (.o, .a, .so).")
    return _compiler("CXX" if any(_LANGUAGES.get(file.suffix) == "CXX" for file in files) else "CC")


def build(
    linker: Sequence[str], files: Sequence[Path], kernel: Callable[[], bytes], folder: Path, program: Path
) -> None:
    """`folder` has layout.h in it. `kernel` waits for the plant's object code."""
    includes = [f"-I{each}" for each in (*dict.fromkeys(file.parent.absolute() for file in files), folder, SOURCES)]
    # The host is called at each branch of the firmware, so that time passes in a loop that only waits.
    flags = ["-O2", "-g", "-fsanitize-coverage=trace-pc", *includes, *shlex.split(os.environ.get("CFLAGS", ""))]
    commands: list[Sequence[object]] = [
        (*_compiler("CC"), "-O2", "-c", SOURCES / "host.c", f"-I{folder}", "-o", folder / "host.o")
    ]
    parts = [folder / "host.o", folder / "kernel.o"]
    for number, file in enumerate(files):
        if file.suffix in _LANGUAGES:
            parts.append(folder / f"part{number}.o")
            source = file.absolute() if str(file).startswith(("-", "@")) else file
            commands.append((*_compiler(_LANGUAGES[file.suffix]), *flags, "-c", source, "-o", parts[-1]))
    for first in range(0, len(commands), together := thread_count(None)):
        _run(*commands[first : first + together])
    (folder / "kernel.o").write_bytes(kernel())
    parts += [file.absolute() for file in files if file.suffix in _BUILT]
    _run((*linker, *parts, "-Wl,--wrap=main", "-rdynamic", "-lm", "-o", program))


def _run(*commands: Sequence[object]) -> None:
    """Side by side."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with contextlib.ExitStack() as stack:
        for process in [stack.enter_context(child(list(map(str, command)), **streams)) for command in commands]:
            said = process.communicate()[0].decode(errors="replace")
            if process.returncode:
                raise InputError(f"the firmware does not build:\n{said.rstrip()}")
