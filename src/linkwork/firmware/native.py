"""Firmware in C or C++, compiled for this processor and linked with a host and the plant's kernel."""

import os
import shlex
import string
from collections.abc import Mapping, Sequence
from pathlib import Path

from linkwork.errors import InputError
from linkwork.firmware.board import Layout
from linkwork.firmware.compiling import SOURCES, Command, as_argument, compiler, run_all
from linkwork.firmware.program import KERNEL, Program
from linkwork.model.names import is_hidden
from linkwork.model.system import System
from linkwork.native.c_source import Identifiers, comment
from linkwork.solve.backends.in_place import Linkable

_LANGUAGES = {".c": "CC"} | dict.fromkeys([".cc", ".cpp", ".cxx"], "CXX")
_HEADERS, _BUILT = (".h", ".hpp"), (".o", ".a", ".so")


def linker_for(files: Sequence[Path]) -> list[str]:
    """Refuse what cannot be built, before any work is done for it."""
    for file in files:
        if not file.is_file() or file.suffix not in (*_LANGUAGES, *_HEADERS, *_BUILT):
            raise InputError(
                f"{file} is no file of C or C++ (.c, .cpp, .h), nor a built one (.o, .a, .so), "
                "nor one for the ATmega328P (.ino, .elf, .hex)."
            )
    return compiler("CXX" if any(_LANGUAGES.get(file.suffix) == "CXX" for file in files) else "CC")


def build(files: Sequence[Path], host: Path, plant: Linkable, layout: Layout, folder: Path) -> Program:
    """The firmware can include the headers that are in `folder`, and those beside the `host`."""
    linker, kernel = linker_for(files), plant.object_code(KERNEL)
    (folder / "layout.h").write_text(layout.header())
    places = [*dict.fromkeys(file.parent.absolute() for file in files), folder, host.parent]
    # The host is called at each branch of the firmware, so that time passes in a loop that only waits.
    flags = ["-O2", "-g", "-fsanitize-coverage=trace-pc", *(f"-I{each}" for each in places)]
    flags += shlex.split(os.environ.get("CFLAGS", ""))
    parts = [folder / "host.o", folder / "kernel.o"]
    commands: list[Command] = [(*compiler("CC"), "-O2", "-c", host, f"-I{folder}", f"-I{SOURCES}", "-o", parts[0])]
    for number, file in enumerate(files):
        if file.suffix in _LANGUAGES:
            parts.append(folder / f"part{number}.o")
            commands.append((*compiler(_LANGUAGES[file.suffix]), *flags, "-c", as_argument(file), "-o", parts[-1]))
    run_all(commands)
    (folder / "kernel.o").write_bytes(kernel())
    parts += [file.absolute() for file in files if file.suffix in _BUILT]
    run_all([(*linker, *parts, "-Wl,--wrap=main", "-rdynamic", "-lm", "-o", folder / "program")])
    return Program(folder / "program", layout)


class Interface:
    """plant.h: a function to read each of a System's names, and one to set each of its inputs."""

    def __init__(self, system: System) -> None:
        names, self._units = Identifiers(), system.units
        inputs = [name for name in system.inputs if not is_hidden(name)]
        readable = [*system.tabled, *(name for name in system.params if not is_hidden(name))]
        self._setters = {name: names.add(f"plant_set_{name}") for name in inputs}
        self._getters = {name: names.add(f"plant_{name}") for name in readable}

    def _remark(self, name: str) -> str:
        return comment(", ".join(filter(None, [name, self._units.get(name)])))

    def header(self) -> str:
        setters = (f"void {each}(double value); {self._remark(name)}" for name, each in self._setters.items())
        getters = (f"double {each}(void); {self._remark(name)}" for name, each in self._getters.items())
        template = string.Template((SOURCES / "plant.h.in").read_text())
        return template.substitute(setters="\n".join(setters), getters="\n".join(getters))

    def _definitions(self, rows: Mapping[str, int], readings: Mapping[str, str]) -> str:
        lines = [
            f'void {each}(double value) {{ set({rows[name]}, value, "{each} was given no finite number"); }}\n'
            for name, each in self._setters.items()
        ]
        lines += [
            f"double {each}(void) {{ return fresh()[{rows[readings.get(name, name)]}]; }}\n"
            for name, each in self._getters.items()
        ]
        return "".join(lines)

    def build(
        self, files: Sequence[Path], plant: Linkable, layout: Layout, readings: Mapping[str, str], folder: Path
    ) -> Program:
        """`readings` has the outputs that are read in the place of some names."""
        (folder / "plant.h").write_text(self.header())
        (folder / "signals.h").write_text(self._definitions(plant.rows, readings))
        return build(files, SOURCES / "host.c", plant, layout, folder)
