"""Link simavr, the wiring and the plant's kernel into one program. simavr is the user's own, and is not shipped."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from linkwork.errors import InputError, suggestion, warn
from linkwork.firmware.avr.binaries import Binary, read_binary
from linkwork.firmware.avr.pins import Pin
from linkwork.firmware.avr.sketches import build_sketch
from linkwork.firmware.avr.wiring import KINDS, PWM, TYPES, Analog, Button, Encoder, Pairs, Serial, Wire, Wiring
from linkwork.firmware.board import Layout
from linkwork.firmware.compiling import SOURCES, compiler, run_all
from linkwork.firmware.program import KERNEL, Program
from linkwork.solve.backends.in_place import Linkable

_BINARIES = (".elf", ".hex")
_PREFIXES = ("/usr/local", "/usr")


def is_for_chip(files: Sequence[Path]) -> bool:
    return any(file.suffix == ".ino" or file.suffix.lower() in _BINARIES for file in files)


def simavr_flags() -> list[str]:
    """For the compiler, and then the linker."""
    named = os.environ.get("SIMAVR")
    for prefix in map(Path, [named] if named else _PREFIXES):
        if (prefix / "include" / "simavr" / "sim_avr.h").is_file():
            library = prefix.absolute() / "lib"
            return [f"-I{prefix / 'include' / 'simavr'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lsimavr"]
    if not named and shutil.which("pkg-config"):
        found = subprocess.run(["pkg-config", "--cflags", "--libs", "simavr"], capture_output=True, text=True)
        if not found.returncode:
            return shlex.split(found.stdout)
    raise InputError(
        f"firmware for the ATmega328P needs the emulator simavr, which is not in {named or ' or '.join(_PREFIXES)}. "
        "On Debian or Ubuntu, run: sudo apt install libsimavr-dev. Or name the prefix that it is under in SIMAVR."
    )


def binary_of(files: Sequence[Path], wiring: Wiring, folder: Path) -> Binary:
    """Refuse what cannot run, before any other work is done for it."""
    compiler("CC")
    simavr_flags()
    if missing := next((file for file in files if not file.is_file()), None):
        raise InputError(f"{missing} is no file.")
    if not (built := [file for file in files if file.suffix.lower() in _BINARIES]):
        return read_binary(build_sketch(files, wiring.clock, folder))
    if len(files) > 1:
        raise InputError(f"{built[0]} is a whole program, so give no other firmware with it.")
    return read_binary(built[0])


def build(
    binary: Binary, wiring: Wiring, plant: Linkable, layout: Layout, readings: Mapping[str, str], folder: Path
) -> Program:
    """`readings` has the outputs that are read in the place of some names."""
    kernel, flags = plant.object_code(KERNEL), simavr_flags()
    rows = plant.rows | {name: plant.rows[output] for name, output in readings.items()}
    (folder / "layout.h").write_text(layout.header())
    (folder / "wiring.h").write_text(_header(wiring, rows, binary))
    (folder / "kernel.o").write_bytes(kernel())
    parts = (SOURCES / "chip.c", folder / "kernel.o")
    command = (*compiler("CC"), "-O2", f"-I{folder}", *parts, *flags, "-lm", "-o", folder / "program")
    run_all([command], "the emulator does not build with this simavr; it needs version 1.6 or later")
    return Program(folder / "program", layout, {"flash": binary.flash, "eeprom": binary.eeprom})


def _header(wiring: Wiring, rows: Mapping[str, int], binary: Binary) -> str:
    """For wires.h. All that a user wrote becomes numbers, but for the names of variables that the binary has."""
    wires = sorted(wiring.wires, key=lambda wire: wire.at if isinstance(wire, Serial) else 0)
    arrays = {
        struct: [_fields(wire, rows, wiring.supply) for wire in wires if isinstance(wire, kind)]
        for struct, kind in KINDS.items()
    }
    arrays["variable"] = _variables(wiring.log, binary)
    lines = [f"#define HERTZ {round(wiring.clock)}", f"#define SUPPLY {float(wiring.supply)!r}"]
    lines += [f"static struct {name} {name.upper()}S[] = {_list(map(_list, each))};" for name, each in arrays.items()]
    return "\n".join([*lines, ""])


def _list(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _pin(pin: Pin | None) -> str:
    pin = pin or Pin("none")
    return _list([ord(pin.port or "\0"), pin.bit, pin.channel, pin.timer, pin.compare])


def _spells(spells: Pairs) -> str:
    times = [round(time * 1e9) for spell in spells for time in spell]
    return _list([len(times), f"(const int64_t[]){_list([*times, 0])}"])


def _fields(wire: Wire, rows: Mapping[str, int], supply: float) -> list[object]:
    """In the order of its struct."""

    def pins(*keys: str) -> list[str]:
        return [_pin(wire.pins().get(key)) for key in keys]

    match wire:
        case PWM():
            return [rows[wire.drives], float(wire.scale), *pins("pin", "direction", "reverse")]
        case Encoder():
            return [rows[wire.reads], float(wire.scale), *pins("a", "b"), int(bool(wire.xor))]
        case Analog():
            columns = [f"(const double[]){_list(map(float, column))}" for column in zip(*wire.curve, strict=True)]
            curve = len(wire.curve), *columns
            return [rows[wire.reads], *pins("pin", "emitter"), float(wire.dark or 0), *curve, _spells(wire.covered)]
        case Button():
            volts = float(wire.pressed), float(supply if wire.released is None else wire.released)
            return [*pins("pin"), *volts, _spells(wire.presses)]
        case Serial():
            content = f"{wire.line}\n".encode(errors="replace")
            return [round(wire.at * 1e9), len(content), f"(const uint8_t[]){_list(content)}"]


def _variables(wanted: Mapping[str, str], binary: Binary) -> list[list[object]]:
    """One wiring serves many programs, so a variable that this one lacks is only a warning."""
    if binary.variables is None:
        if wanted:
            warn("wiring.log has no effect, since the binary has no names. Give an .elf that is not stripped.")
        return []
    found = list[list[object]]()
    for name, declared in wanted.items():
        places, (kind, size) = binary.variables.get(name, []), TYPES[declared]
        if not places:
            warn(f'wiring.log: the firmware has no global variable "{name}". {suggestion(name, binary.variables)}')
        elif len(places) > 1:
            warn(f'wiring.log: the firmware has {len(places)} variables called "{name}", so none is logged.')
        elif places[0].size != size:
            problem = f"is {declared}, of {size} bytes, but the firmware's variable has {places[0].size}."
            raise InputError.of(f"wiring.log.{name}", problem)
        else:
            found.append([f'"{name}"', places[0].address, size, kind])
    return found
