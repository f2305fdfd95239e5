"""`run`: firmware in the loop with any System."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.control.loop.hardware import Sensor
from linkwork.draw.recording import Recording
from linkwork.errors import InputError, OutcomeWarning, as_list, finite, positive, require_memory, unknown, warn
from linkwork.firmware import native
from linkwork.firmware.avr import emulator
from linkwork.firmware.avr.wiring import Wiring
from linkwork.firmware.board import Layout
from linkwork.firmware.endings import Cause, Ending
from linkwork.firmware.program import Printout, Trace
from linkwork.firmware.readings import with_readings
from linkwork.model.scene import names_in
from linkwork.model.system import Frozen, System
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.progress import Progress
from linkwork.solve.options import Inputs
from linkwork.solve.outcome import Outcome
from linkwork.solve.requests import prepared, require_system, with_signals
from linkwork.solve.stepper import Stepper

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_SHORTEST, _LONGEST = 1e-6, 1e6  # Of a run and of its log's period, in seconds.


@dataclass(frozen=True)
class FirmwareRun(Recording):
    """The result of running firmware against a System.

    `run["theta1"]` gives a state, output or input at the times `t`, and `run["firmware.NAME"]` a logged variable.

    Attributes:
        message: how and when it ended.
        failed: whether the firmware faulted, hung, reset or flooded, or the plant broke down.
        lines: what the firmware printed, as pairs of a time and a line.

    The other attributes belong to the library, and may change.
    """

    ending: Ending
    outcome: Outcome
    printout: Printout = field(repr=False)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.columns and name not in self.system.params:
            raise unknown("name", name, [*self.columns, *self.system.params])
        return super().__getitem__(name)

    @property
    def t(self) -> Floats:
        return self.columns["t"]

    @property
    def failed(self) -> bool:
        return self.ending.failed

    @property
    def lines(self) -> list[tuple[float, str]]:
        return self.printout.lines

    @property
    def message(self) -> str:
        when = f"t = {self.t[-1]:g}"
        match self.ending.cause:
            case Cause.TIME_LIMIT:
                return f"Reached {when}."
            case Cause.EVENT:
                return f'The event "{self.ending.detail}" ended the run at {when}.'
            case Cause.BROKE_DOWN:
                return f"The plant broke down at {when}: {self.outcome.name.lower().replace('_', ' ')}."
        return f"The firmware ended the run at {when}: {self.ending}."

    def __repr__(self) -> str:
        return f"FirmwareRun({len(self.t):,} times: {self.message})"


def run(
    system: System,
    files: Files,
    x0: Start = None,
    *,
    until: float,
    wiring: Wiring | None = None,
    sensors: Mapping[str, Sensor] | None = None,
    seed: int = 0,
    every: float | None = None,
    t0: float = 0.0,
    method: str | None = None,
    dt: float | None = None,
    rtol: float | None = None,
    atol: ArrayLike | None = None,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    progress: bool | None = None,
) -> FirmwareRun:
    """Build firmware, and run it against a System. It runs with your own rights, so give only what you trust.

    Args:
        files: C or C++ that includes "plant.h"; or for the ATmega328P a sketch (.ino), an .elf or a .hex.
        wiring: of that chip's pins.
        sensors: the flaws in what the firmware reads, by the name of the state or output.
        seed: of their noise.
        every: the period of the log. By default it has about a thousand rows.

    The other arguments are those of `simulate`.
    """
    paths = list(map(Path, as_list(files)))
    span, every = _timing(finite("t0", t0), finite("until", until), every)
    _check_files(paths, wiring)
    system, readings = with_readings(require_system(system), sensors or {}, seed)
    system, values = prepared(system, params, inputs)
    logged = list(dict.fromkeys(["t", *system.tabled, *names_in(system.scene)]))
    require_memory(16.0 * len(logged) * span / every, "the log", "Give a longer period in every.", key="every")
    params, inputs = ({key: x for key, x in values.items() if key in own} for own in (system.params, system.inputs))
    solver: dict[str, Any] = {"t0": t0, "method": method, "dt": dt, "rtol": rtol, "atol": atol}
    stepper = Stepper(system, every, x0, params=params, inputs=inputs, watch=[*logged, *readings.values()], **solver)
    if len(stepper) > 1 or system.equations.calls_python:
        raise InputError("firmware takes one System that compiles: no arrays of values, and no calls to Python.")
    plant = stepper._storage.linkable()
    layout = Layout(plant, logged, every)
    with tempfile.TemporaryDirectory(prefix="linkwork-") as name, Progress("Simulating", progress) as bar:
        if wiring and emulator.is_for_chip(paths):
            wiring.check(system)
            binary = emulator.binary_of(paths, wiring, Path(name))
            program = emulator.build(binary, wiring, plant, layout, readings, Path(name))
        else:
            program = native.Interface(system).build(paths, plant, layout, readings, Path(name))
        trace = program.run(system, plant, span, tell=lambda t: bar.update(lambda: (t - t0) / span))
    return _result(replace(system, params=Frozen({**system.params, **params})), trace)


def header(system: System) -> str:
    """The text of "plant.h" for this System, with the signals that it has of its own built in."""
    return native.Interface(with_signals(system)).header()


def _timing(t0: float, until: float, every: float | None) -> tuple[float, float]:
    """How long the run is, and the period of its log."""
    if not _SHORTEST <= (span := until - t0) <= _LONGEST:
        raise InputError.of("until", f"must be {_SHORTEST:g} to {_LONGEST:g} s after the start, but is {span:g} s.")
    if every is None:
        return span, max(10.0 ** round(np.log10(span / 1000)), _SHORTEST)
    if positive("every", every) < _SHORTEST:
        raise InputError.of("every", f"must be at least {_SHORTEST:g} s for firmware, but is {every:g} s.")
    return span, min(every, span)


def _check_files(files: Sequence[Path], wiring: Wiring | None) -> None:
    if not files:
        raise InputError.of("files", "must name the firmware.")
    if not emulator.is_for_chip(files):
        native.linker_for(files)
        if wiring:
            warn("wiring has no effect, since firmware in C or C++ has no pins: it includes plant.h.")
    elif not isinstance(wiring, Wiring):
        raise InputError.of("wiring", "must be a Wiring, which joins the chip's pins to the System.")


def _result(system: System, trace: Trace) -> FirmwareRun:
    log = trace.log
    if trace.latest["t"] > log["t"][-1]:
        log = {name: np.append(column, trace.latest[name]) for name, column in log.items()}
    for message in dict.fromkeys(trace.notes["warning"]):
        warn(message)
    result = FirmwareRun(system, log, trace.ending, trace.outcome, trace.printout)
    if result.failed:
        warn(result.message, OutcomeWarning)
    return result
