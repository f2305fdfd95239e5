"""Firmware as one program with the plant's kernel, and its drives in a maze."""

from __future__ import annotations

import contextlib
import itertools
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.errors import InputError
from linkwork.model.scene import names_in
from linkwork.model.system import System
from linkwork.solve.backends.in_place import Linkable
from linkwork.solve.outcome import Outcome
from linkwork.solve.stepper import Stepper
from linkwork.studies.mouse.body import wall_sensors
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.programs import building
from linkwork.studies.mouse.programs.endings import Cause, Ending
from linkwork.studies.mouse.programs.processes import cause_of, child
from linkwork.studies.mouse.walls import placed

STEP, LOG_PERIOD = 5e-4, 0.005
MOST_OUTPUT, MOST_PARAMETERS, LONGEST_RUN = 10_000_000, 1000, 3600.0
# The seconds of real time without any simulated, after which firmware is taken to hang.
PATIENCE = 5.0

_LOGGED = ("t", "x", "y", "heading", "speed", "yaw_rate", "left.duty", "right.duty", "battery", "clearance")
_READ = {
    "LEFT_DUTY": "left.duty",
    "RIGHT_DUTY": "right.duty",
    "LEFT_ENCODER": "left.encoder",
    "RIGHT_ENCODER": "right.encoder",
}
_READ |= {"GYRO": "gyro", "BATTERY": "battery", "PERIODS": "(periods)", "PHASE": "(phase)"}
# The board is a file that the program and Python both map. After these come the plant, and then the log.
_ROWS, _UNTIL, _ASKED = range(3)
_PLANT = _ASKED + MOST_PARAMETERS


@dataclass(frozen=True)
class Drive:
    """`ignored` lists the settings that the firmware never asked for."""

    maze: Maze
    ending: Ending
    log: Recording
    output: str
    ignored: list[str]


@contextlib.contextmanager
def built(system: System, files: Sequence[Path], headers: Mapping[str, str] | None = None) -> Iterator[Firmware]:
    with tempfile.TemporaryDirectory(prefix="linkwork-") as folder:
        for name, text in (headers or {}).items():
            Path(folder, name).write_text(text)
        yield Firmware(system, files, Path(folder))


class Firmware:
    def __init__(self, system: System, files: Sequence[Path], folder: Path) -> None:
        self._system, self._files, self._program = system, files, folder / "mouse"
        self.cancelled = threading.Event()
        self._sensors = wall_sensors(system)
        self._logged = list(dict.fromkeys([*_LOGGED, *self._sensors, *names_in(system.scene)]))
        linker = building.linker_for(files)
        plant = self._plant(system, 0)
        (folder / "layout.h").write_text(self._layout(plant))
        building.build(linker, files, plant.object_code("mouse_plant"), folder, self._program)

    def identity(self) -> bytes:
        """Changes with the sources, and with the body."""
        return b"".join(file.read_bytes() for file in self._files) + self._system.values.tobytes()

    def _plant(self, system: System, seed: float) -> Linkable:
        watch = [name for name in (*self._logged, *_READ.values()) if name in system.outputs]
        idle = dict.fromkeys(system.inputs, 0)
        return Stepper(system, STEP, dt=STEP, params={"seed": seed}, inputs=idle, watch=watch)._storage.linkable()

    def _layout(self, plant: Linkable) -> str:
        """The header that tells host.c where everything is on the board."""
        sizes = [len(plant.workspace), *map(len, plant.buffers.values())]
        rows = plant.rows
        *places, self._log = (_PLANT + np.cumsum(sizes)).tolist()
        self._clock = _PLANT + rows["t"]
        numbers = {key: rows[name] for key, name in _READ.items()} | {"ROWS": _ROWS, "UNTIL": _UNTIL, "ASKED": _ASKED}
        numbers |= {"PLANT": _PLANT, "LOG": self._log, "TARGET": places[list(plant.buffers).index("period")]}
        numbers |= {"LOG_PERIOD": round(LOG_PERIOD * 1e9), "MOST_OUTPUT": MOST_OUTPUT}
        numbers |= {"MOST_PARAMETERS": MOST_PARAMETERS + 1}
        numbers |= {"RUNNING": Outcome.REACHED_END.value, "STOPPED": Outcome.STOPPED.value}
        lists = {"BUFFERS": places, "LOGGED": map(rows.get, self._logged), "SENSORS": map(rows.get, self._sensors)}
        lines = [f"#define {key} {value}" for key, value in numbers.items()]
        lines += [f"static const int {key}[] = {{{', '.join(map(str, each))}}};" for key, each in lists.items()]
        return "\n".join([*lines, ""])

    def _parameters(self, maze: Maze, settings: Mapping[str, float]) -> dict[str, float]:
        """The flaws of the body are not for the firmware to know."""
        known = {name: x for name, x in self._system.params.items() if name not in ("wheel_mismatch", "seed")}
        known |= {**maze.facts, **settings}
        legible = all(0 < len(name.encode()) <= 100 and name.isprintable() for name in known)
        if len(known) > MOST_PARAMETERS or not legible:
            raise InputError(f"firmware takes up to {MOST_PARAMETERS:,} settings, each with a name of up to 100 bytes.")
        return known

    def drive(self, maze: Maze, settings: Mapping[str, float], until: float, seed: int) -> Drive:
        """Several threads may do this at once."""
        system = placed(self._system, maze)
        parameters = self._parameters(maze, settings)
        plant, most = self._plant(system, seed), int(until / LOG_PERIOD) + 5
        with tempfile.TemporaryDirectory(prefix="linkwork-") as name:
            folder = Path(name)
            board = np.memmap(folder / "board", dtype=float, mode="w+", shape=self._log + most * len(self._logged))
            board[_UNTIL] = until
            board[_PLANT : self._log] = np.concatenate([plant.workspace, *plant.buffers.values()])
            listed = "".join(f"{float(value)!r} {key}\n" for key, value in parameters.items())
            (folder / "parameters").write_text(listed, encoding="utf-8")
            ending = self._run(folder, board)
            output = (folder / "output").read_text(encoding="utf-8", errors="replace")
            if not (rows := int(np.clip(np.nan_to_num(board[_ROWS]), 0, most))):
                raise InputError(f"the firmware does not start: {ending}. {output:.2000}".strip())
            log = np.array(board[self._log :].reshape(most, -1)[:rows])
            asked = set(itertools.compress(parameters, board[_ASKED:]))
        recording = Recording(system, dict(zip(self._logged, log.T, strict=True)))
        return Drive(maze, ending, recording, output, [key for key in settings if key not in asked])

    def _run(self, folder: Path, board: Floats) -> Ending:
        with (
            (folder / "output").open("wb") as output,
            child([str(self._program)], cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as process,
        ):
            clock, since = -1.0, time.monotonic()
            while process.poll() is None and not self.cancelled.wait(0.002):
                if board[self._clock] != clock:
                    clock, since = board[self._clock], time.monotonic()
                elif time.monotonic() > since + PATIENCE:
                    return Ending(Cause.HANG, f"no simulated time passed in {PATIENCE:g} s")
        if process.returncode == -signal.SIGXFSZ:
            return Ending(Cause.FLOOD, f"it printed more than {MOST_OUTPUT:,} bytes")
        with contextlib.suppress(OSError, ValueError):
            cause, detail = (folder / "ending").read_text(encoding="utf-8", errors="replace").split("\n", 1)
            return Ending(Cause.FINISHED) if detail == Cause.FINISHED else Ending(Cause(cause), detail)
        return Ending(Cause.FAULT, cause_of(process.returncode))
