"""Build firmware into one program with the plant's kernel, and run it in a maze."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linkwork.draw.recording import Recording, names_in
from linkwork.errors import InputError
from linkwork.model.system import Floats, System
from linkwork.native.jit import object_code
from linkwork.native.target import host
from linkwork.solve.outcome import Outcome
from linkwork.solve.stepper import Stepper
from linkwork.studies.mouse.body import placed
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.processes import cause_of, child

SOURCES = Path(__file__).with_name("c")
STEP, LOG_PERIOD = 5e-4, 0.005
MOST_OUTPUT, MOST_PARAMETERS, LONGEST_RUN = 10_000_000, 1000, 3600.0
# The seconds of real time without any simulated, after which firmware is taken to hang.
PATIENCE = 5.0
FAILURES = ("fault", "hang", "flood", "broke down")
_LANGUAGES = {".c": "CC"} | dict.fromkeys([".cc", ".cpp", ".cxx"], "CXX")
_READ = {
    "LEFT_DUTY": "left.duty",
    "RIGHT_DUTY": "right.duty",
    "LEFT_ENCODER": "left.encoder",
    "RIGHT_ENCODER": "right.encoder",
}
_READ |= {"GYRO": "gyro", "BATTERY": "battery", "PERIODS": "(periods)", "PHASE": "(phase)"}
# The first numbers on the board.
_ROWS, _UNTIL, _ASKED = range(3)


@dataclass(frozen=True)
class Drive:
    """`ignored` lists the settings that the firmware never asked for."""

    maze: Maze
    ending: str
    log: Recording
    output: str
    ignored: list[str]


def _compiler(variable: str) -> list[str]:
    named = shlex.split(os.environ.get(variable, "")) or [{"CC": "cc", "CXX": "c++"}[variable]]
    if sys.platform != "linux" or not shutil.which(named[0]):
        raise InputError(
            f'firmware needs Linux (on Windows, WSL) and a compiler, and "{named[0]}" was not found. On Debian or '
            f"Ubuntu, run: sudo apt install build-essential. Or name one in {variable}."
        )
    return named


def can_be_built() -> bool:
    try:
        return bool(_compiler("CC"))
    except InputError:
        return False


def _compile(command: Sequence[object]) -> None:
    with child(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, stdin=subprocess.DEVNULL
    ) as process:
        said = process.communicate()[0].decode(errors="replace")
    if process.returncode:
        raise InputError(f"the firmware does not build:\n{said.rstrip()}")


@contextlib.contextmanager
def built(system: System, files: Sequence[Path], headers: Mapping[str, str] | None = None) -> Iterator[Firmware]:
    with tempfile.TemporaryDirectory(prefix="linkwork-") as folder:
        for name, text in (headers or {}).items():
            Path(folder, name).write_text(text)
        yield Firmware(system, files, Path(folder))


class Firmware:
    def __init__(self, system: System, files: Sequence[Path], folder: Path) -> None:
        self._system, self._program, self.cancelled = system, folder / "mouse", threading.Event()
        self._files = files
        self._sensors = [name for name in system.outputs if name.removeprefix("sensor").isdigit()]
        logged = ["t", "x", "y", "heading", "speed", "yaw_rate", "left.duty", "right.duty", "battery", "clearance"]
        self._logged = list(dict.fromkeys([*logged, *self._sensors, *names_in(system.scene)]))
        for file in files:
            if not file.is_file() or file.suffix not in (*_LANGUAGES, ".h", ".hpp", ".o", ".a", ".so"):
                raise InputError(f"{file} is no file of C or C++ (.c, .cpp, .h), nor a built one (.o, .a, .so).")
        linker = _compiler("CXX" if any(_LANGUAGES.get(file.suffix) == "CXX" for file in files) else "CC")
        text, workspace, rows, buffers = self._stepper(system, 0)._linkable()
        (folder / "kernel.o").write_bytes(object_code(text.replace("@kernel(", "@mouse_plant("), host(), linked=True))
        (folder / "layout.h").write_text(self._layout(len(workspace), rows, buffers))
        includes = [f"-I{each}" for each in (*dict.fromkeys(file.parent.absolute() for file in files), folder, SOURCES)]
        _compile([*_compiler("CC"), "-O2", "-c", SOURCES / "host.c", f"-I{folder}", "-o", folder / "host.o"])
        parts = [folder / "host.o", folder / "kernel.o"]
        for number, file in enumerate(files):
            if file.suffix in _LANGUAGES:
                parts.append(folder / f"part{number}.o")
                flags = [
                    "-O2",
                    "-g",
                    "-fsanitize-coverage=trace-pc",
                    *includes,
                    *shlex.split(os.environ.get("CFLAGS", "")),
                ]
                source = file.absolute() if str(file).startswith(("-", "@")) else file
                _compile([*_compiler(_LANGUAGES[file.suffix]), *flags, "-c", source, "-o", parts[-1]])
        parts += [file.absolute() for file in files if file.suffix in (".o", ".a", ".so")]
        _compile([*linker, *parts, "-Wl,--wrap=main", "-rdynamic", "-lm", "-o", self._program])

    def identity(self) -> bytes:
        """Changes with the sources, and with the body."""
        return b"".join(file.read_bytes() for file in self._files) + self._system.values.tobytes()

    def _stepper(self, system: System, seed: float) -> Stepper:
        watch = [name for name in (*self._logged, *_READ.values()) if name in system.outputs]
        return Stepper(
            system, STEP, dt=STEP, params={"seed": seed}, inputs=dict.fromkeys(system.inputs, 0), watch=watch
        )

    def _layout(self, slots: int, rows: Mapping[str, int], buffers: Mapping[str, Floats]) -> str:
        self._plant = _ASKED + MOST_PARAMETERS
        *places, self._log = (self._plant + np.cumsum([slots, *map(len, buffers.values())])).tolist()
        numbers = {key: rows[name] for key, name in _READ.items()} | {"ROWS": _ROWS, "UNTIL": _UNTIL, "ASKED": _ASKED}
        numbers |= {"PLANT": self._plant, "LOG": self._log, "TARGET": places[list(buffers).index("period")]}
        numbers |= {
            "LOG_PERIOD": round(LOG_PERIOD * 1e9),
            "MOST_OUTPUT": MOST_OUTPUT,
            "MOST_PARAMETERS": MOST_PARAMETERS + 1,
        }
        numbers |= {"RUNNING": Outcome.REACHED_END.value, "STOPPED": Outcome.STOPPED.value}
        lists = {
            "BUFFERS": places,
            "LOGGED": [rows[name] for name in self._logged],
            "SENSORS": [rows[name] for name in self._sensors],
        }
        self._clock = self._plant + rows["t"]
        return "".join(f"#define {key} {value}\n" for key, value in numbers.items()) + "".join(
            f"static const int {key}[] = {{{', '.join(map(str, values))}}};\n" for key, values in lists.items()
        )

    def _parameters(self, maze: Maze, settings: Mapping[str, float]) -> dict[str, float]:
        """The flaws of the body are not for the firmware to know."""
        known = {name: x for name, x in self._system.params.items() if name not in ("wheel_mismatch", "seed")}
        corners = np.append(np.min(maze.goal, axis=0), np.max(maze.goal, axis=0)).tolist()
        rules = ("maze.width", "maze.height", "goal.west", "goal.south", "goal.east", "goal.north")
        known |= dict(zip(rules, (*maze.size, *corners), strict=True)) | dict(settings)
        if len(known) > MOST_PARAMETERS or not all(
            0 < len(name.encode()) <= 100 and name.isprintable() for name in known
        ):
            raise InputError(f"firmware takes up to {MOST_PARAMETERS:,} settings, each with a name of up to 100 bytes.")
        return known

    def drive(self, maze: Maze, settings: Mapping[str, float], until: float, seed: int) -> Drive:
        """Any number of threads may do this at once."""
        system, parameters = placed(self._system, maze), self._parameters(maze, settings)
        _, workspace, _, buffers = self._stepper(system, seed)._linkable()
        with tempfile.TemporaryDirectory(prefix="linkwork-") as name:
            folder, size = Path(name), self._log + (int(until / LOG_PERIOD) + 5) * len(self._logged)
            board = np.memmap(folder / "board", dtype=float, mode="w+", shape=size)
            board[_UNTIL], board[self._plant : self._log] = until, np.concatenate([workspace, *buffers.values()])
            (folder / "parameters").write_text(
                "".join(f"{float(x)!r} {key}\n" for key, x in parameters.items()), encoding="utf-8"
            )
            ending = self._run(folder, board)
            rows = int(np.clip(np.nan_to_num(board[_ROWS]), 0, (size - self._log) // len(self._logged)))
            log = np.array(board[self._log :][: rows * len(self._logged)]).reshape(rows, len(self._logged))
            ignored = [
                key for key, asked in zip(parameters, board[_ASKED:], strict=False) if key in settings and not asked
            ]
            output = (folder / "output").read_text(encoding="utf-8", errors="replace")
            if not rows:
                raise InputError(f"the firmware does not start: {ending}. {output:.2000}".strip())
        return Drive(maze, ending, Recording(system, dict(zip(self._logged, log.T, strict=True))), output, ignored)

    def _run(self, folder: Path, board: Floats) -> str:
        with (
            (folder / "output").open("wb") as output,
            child([str(self._program)], cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as process,
        ):
            clock, since = -1.0, time.monotonic()
            while process.poll() is None and not self.cancelled.wait(0.002):
                if board[self._clock] != clock:
                    clock, since = board[self._clock], time.monotonic()
                elif time.monotonic() > since + PATIENCE:
                    return f"hang: no simulated time passed in {PATIENCE:g} s"
        if process.returncode == -signal.SIGXFSZ:
            return f"flood: it printed more than {MOST_OUTPUT:,} bytes"
        with contextlib.suppress(OSError):
            said = (folder / "said").read_text(encoding="utf-8", errors="replace")
            return f"stopped: {said}" if said.startswith(("crash", "time limit", *FAILURES)) else said
        with contextlib.suppress(OSError):
            return (folder / "ending").read_text(encoding="utf-8", errors="replace")
        return f"fault: {cause_of(process.returncode)}"
