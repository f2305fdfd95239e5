"""A mouse's firmware as one program with the plant's kernel, and its drives in a maze."""

from __future__ import annotations

import contextlib
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from linkwork.draw.recording import Recording
from linkwork.errors import InputError
from linkwork.firmware import native
from linkwork.firmware.avr import emulator
from linkwork.firmware.avr.wiring import Wiring
from linkwork.firmware.board import Layout, c_header
from linkwork.firmware.endings import Cause, Ending
from linkwork.firmware.program import Printout, Program
from linkwork.model.scene import names_in
from linkwork.model.system import System
from linkwork.solve.backends.in_place import Linkable
from linkwork.solve.stepper import Stepper
from linkwork.studies.mouse import SOURCES
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.sensors import wall_sensors
from linkwork.studies.mouse.walls import placed

STEP, LOG_PERIOD = 5e-4, 0.005
MOST_PARAMETERS, LONGEST_RUN = 1000, 3600.0

_LOGGED = ("t", "x", "y", "heading", "speed", "yaw_rate", "left.duty", "right.duty", "battery", "clearance")
# By their names in host.c.
_READ = {"LEFT_DUTY": "left.duty", "LEFT_ENCODER": "left.encoder", "GYRO": "gyro"}
_READ |= {"RIGHT_DUTY": "right.duty", "RIGHT_ENCODER": "right.encoder", "BATTERY": "battery"}


@dataclass(frozen=True)
class Drive:
    """`ignored` lists the settings that the firmware never asked for."""

    maze: Maze
    ending: Ending
    log: Recording
    printout: Printout
    ignored: list[str]
    warnings: list[str]

    @property
    def output(self) -> str:
        return self.printout.text


@contextlib.contextmanager
def built(
    system: System, files: Sequence[Path], headers: Mapping[str, str] | None = None, wiring: Wiring | None = None
) -> Iterator[Firmware]:
    """With a `wiring`, the files are for the ATmega328P."""
    with tempfile.TemporaryDirectory(prefix="linkwork-") as folder:
        for name, text in (headers or {}).items():
            Path(folder, name).write_text(text)
        yield Firmware(system, files, wiring, Path(folder))


class Firmware:
    def __init__(self, system: System, files: Sequence[Path], wiring: Wiring | None, folder: Path) -> None:
        self._system, self._files = system, files
        self.cancelled = threading.Event()
        touching = ["wall_force"] * ("wall_force" in system.outputs)
        self._logged = list(dict.fromkeys([*_LOGGED, *wall_sensors(system), *touching, *names_in(system.scene)]))
        self._watched = [*self._logged, *(wiring.read if wiring else _READ.values())]
        self._program = self._for_chip(wiring, folder) if wiring else self._for_host(folder)

    def _for_host(self, folder: Path) -> Program:
        native.linker_for(self._files)
        plant = self._plant(self._system, 0)
        numbers = {key: plant.rows[name] for key, name in _READ.items()} | {"MOST_PARAMETERS": MOST_PARAMETERS + 1}
        sensors = [plant.rows[name] for name in wall_sensors(self._system)]
        (folder / "rows.h").write_text(c_header(numbers, {"SENSORS": sensors}))
        return native.build(self._files, SOURCES / "host.c", plant, Layout(plant, self._logged, LOG_PERIOD), folder)

    def _for_chip(self, wiring: Wiring, folder: Path) -> Program:
        binary, plant = emulator.binary_of(self._files, wiring, folder), self._plant(self._system, 0)
        return emulator.build(binary, wiring, plant, Layout(plant, self._logged, LOG_PERIOD), {}, folder)

    def identity(self) -> bytes:
        """Changes with the sources, and with the body."""
        return b"".join(file.read_bytes() for file in self._files) + self._system.values.tobytes()

    def _plant(self, system: System, seed: float) -> Linkable:
        watch = [name for name in self._watched if name in system.outputs]
        idle = dict.fromkeys(system.inputs, 0)
        return Stepper(system, STEP, dt=STEP, params={"seed": seed}, inputs=idle, watch=watch)._storage.linkable()

    def _parameters(self, maze: Maze, settings: Mapping[str, float]) -> bytes:
        """The flaws of the body are not for the firmware to know."""
        known = {name: x for name, x in self._system.params.items() if name not in ("wheel_mismatch", "seed")}
        known |= {**maze.facts, **settings}
        legible = all(0 < len(name.encode()) <= 100 and name.isprintable() for name in known)
        if len(known) > MOST_PARAMETERS or not legible:
            raise InputError(f"firmware takes up to {MOST_PARAMETERS:,} settings, each with a name of up to 100 bytes.")
        return "".join(f"{float(value)!r} {key}\n" for key, value in known.items()).encode()

    def drive(self, maze: Maze, settings: Mapping[str, float], until: float, seed: int) -> Drive:
        """Several threads may do this at once."""
        system, files = placed(self._system, maze), {"parameters": self._parameters(maze, settings)}
        trace = self._program.run(system, self._plant(system, seed), until, files=files, cancelled=self.cancelled)
        ending = Ending(Cause.CRASH) if trace.ending.cause is Cause.EVENT else trace.ending
        ignored = [key for key in settings if key not in trace.notes["asked"]]
        return Drive(maze, ending, Recording(system, trace.log), trace.printout, ignored, trace.notes["warning"])
