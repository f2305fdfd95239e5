"""Find this machine's compilers, and run them."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from linkwork.errors import InputError
from linkwork.firmware.processes import child
from linkwork.solve.backends.threads import thread_count

SOURCES = Path(__file__).with_name("c")
Command = Sequence[object]


def compiler(variable: str) -> list[str]:
    """The one that the environment's CC or CXX names, or else the usual one."""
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
        return bool(compiler("CC"))
    except InputError:
        return False


def as_argument(file: Path) -> Path:
    """As the user wrote it, for the compiler's messages, unless the compiler would take that for an option."""
    return file.absolute() if str(file).startswith(("-", "@")) else file


def run_all(commands: Sequence[Command], failure: str = "the firmware does not build") -> None:
    """As many at once as there are cores."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for first in range(0, len(commands), together := thread_count(None)):
        with contextlib.ExitStack() as stack:
            lines = (list(map(str, command)) for command in commands[first : first + together])
            for process in [stack.enter_context(child(line, **streams)) for line in lines]:
                said = process.communicate()[0].decode(errors="replace")
                if process.returncode:
                    raise InputError(f"{failure}:\n{said.rstrip()}")
