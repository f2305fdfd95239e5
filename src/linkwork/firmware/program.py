"""Run a program that holds firmware and its plant, within limits, and read what it leaves."""

import contextlib
import io
import signal
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.firmware.board import MOST_OUTPUT, MOST_VARIABLES, Board, Layout
from linkwork.firmware.endings import Cause, Ending
from linkwork.firmware.processes import cause_of, child
from linkwork.model.system import System
from linkwork.solve.backends.in_place import Linkable
from linkwork.solve.outcome import Outcome

KERNEL = "linkwork_plant"  # As board.h declares it.
# The seconds of real time without any simulated, after which firmware is taken to hang.
PATIENCE = 5.0
VARIABLE_PREFIX = "firmware."


@dataclass(frozen=True)
class Printout:
    """What firmware printed. Each row of `stamps` is how many bytes there were at some time, and that time."""

    content: bytes
    stamps: Floats

    @property
    def text(self) -> str:
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8", "replace").read()

    @property
    def lines(self) -> list[tuple[float, str]]:
        """Each with the time at which it was complete."""
        lines = self.content.splitlines(keepends=True)
        sizes, times = self.stamps.T
        found = np.searchsorted(sizes[:-1], np.cumsum([len(line) for line in lines]))
        texts = (line.rstrip(b"\r\n").decode(errors="replace") for line in lines)
        return list(zip(times[found].tolist(), texts, strict=True))

    @property
    def timed_text(self) -> str:
        return "".join(f"{t:10.4f}  {line}\n" for t, line in self.lines)


@dataclass(frozen=True)
class Trace:
    """What one run left. `latest` has the log's names at the very end, which may be after its last row.

    `notes` are the host's, by kind: "warning", "variable", and any of a study's own.
    """

    ending: Ending
    outcome: Outcome
    log: dict[str, Floats]
    latest: dict[str, float]
    printout: Printout
    notes: Mapping[str, list[str]]


@dataclass(frozen=True)
class Program:
    """`files` are put where it runs."""

    path: Path
    layout: Layout
    files: Mapping[str, bytes] = field(default_factory=dict)

    def run(
        self,
        system: System,
        plant: Linkable,
        span: float,
        *,
        files: Mapping[str, bytes] | None = None,
        cancelled: threading.Event | None = None,
        tell: Callable[[float], None] | None = None,
    ) -> Trace:
        """Several threads may do this at once. `tell` is given the plant's time as it goes."""
        with tempfile.TemporaryDirectory(prefix="linkwork-") as name:
            folder = Path(name)
            board = Board(self.layout, folder / "board", plant, span)
            for file, content in {**self.files, **(files or {}), "notes": b""}.items():
                (folder / file).write_bytes(content)
            ending = self._watch(folder, board, cancelled or threading.Event(), tell)
            notes = _notes(folder / "notes")
            variables = [VARIABLE_PREFIX + each for each in notes["variable"][:MOST_VARIABLES]]
            stamps = np.vstack([board.stamps(), [np.inf, board["t"]]])
            printout, log = Printout((folder / "output").read_bytes(), stamps), board.log(variables)
            if not len(log["t"]):
                raise InputError(f"the firmware does not start: {ending}. {printout.text:.2000}".strip())
            ending, outcome = _with_plants_cause(ending, system, board)
            return Trace(ending, outcome, log, board.latest(variables), printout, notes)

    def _watch(
        self, folder: Path, board: Board, cancelled: threading.Event, tell: Callable[[float], None] | None
    ) -> Ending:
        with (
            (folder / "output").open("wb") as output,
            child([str(self.path)], cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as process,
        ):
            clock, since = np.nan, time.monotonic()
            while process.poll() is None and not cancelled.wait(0.002):
                if np.nan_to_num(board["t"]) != clock:
                    clock, since = np.nan_to_num(board["t"]), time.monotonic()
                    if tell:
                        tell(clock)
                elif time.monotonic() > since + PATIENCE:
                    return Ending(Cause.HANG, f"no simulated time passed in {PATIENCE:g} s")
        if process.returncode == -signal.SIGXFSZ:
            return Ending(Cause.FLOOD, f"it printed more than {MOST_OUTPUT:,} bytes")
        with contextlib.suppress(OSError, ValueError):
            cause, detail = (folder / "ending").read_text(encoding="utf-8", errors="replace").split("\n", 1)
            return Ending(Cause.FINISHED) if detail == Cause.FINISHED else Ending(Cause(cause), detail)
        return Ending(Cause.FAULT, cause_of(process.returncode))


def _notes(file: Path) -> dict[str, list[str]]:
    notes = defaultdict[str, list[str]](list)
    for line in file.read_bytes().decode(errors="replace").split("\n")[:-1]:
        kind, _, text = line.partition(" ")
        notes[kind].append(text)
    return notes


def _with_plants_cause(ending: Ending, system: System, board: Board) -> tuple[Ending, Outcome]:
    """The host knows only that the plant stopped, and not why."""
    if ending.cause is not Cause.EVENT:
        return ending, Outcome.REACHED_END if ending.cause is Cause.TIME_LIMIT else Outcome.STOPPED
    outcome = next((each for each in Outcome if each == board["(phase)"]), Outcome.UNDEFINED)
    if outcome.failed:
        return Ending(Cause.BROKE_DOWN), outcome
    return Ending(Cause.EVENT, dict(enumerate(system.events)).get(int(board["(cause)"]), "")), outcome
