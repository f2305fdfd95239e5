"""Build an Arduino sketch with the user's own AVR toolchain and Arduino core."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from linkwork.errors import InputError
from linkwork.firmware.avr.binaries import CHIP
from linkwork.firmware.avr.tabs import joined
from linkwork.firmware.compiling import Command, as_argument, run_all
from linkwork.native.targets import cache

# Those of the Arduino core's platform.txt, but for link-time optimisation, which would remove variables to be logged.
_CPP = ("-std=gnu++11", "-fpermissive", "-fno-exceptions", "-fno-threadsafe-statics", "-Wno-error=narrowing")
_LANGUAGES = {".c": ("-std=gnu11",), ".S": ("-x", "assembler-with-cpp"), ".cpp": _CPP, ".cc": _CPP, ".cxx": _CPP}
_HEADERS = (".h", ".hpp")
_FLAGS = (f"-mmcu={CHIP}", "-Os", "-g", "-ffunction-sections", "-fdata-sections")
_BOARD = ("-DARDUINO=10819", "-DARDUINO_AVR_NANO", "-DARDUINO_ARCH_AVR")
# The core needs this of float.h, and Debian's avr-gcc 5 lacks it in C++.
_MISSING = "-DDECIMAL_DIG=__DECIMAL_DIG__"
_INCLUDE = re.compile(rb'^\s*#\s*include\s*[<"]([^>"\n]+)', re.MULTILINE)


@dataclass(frozen=True)
class Toolchain:
    compiler: Path
    platform: Path  # The folder that has cores/, variants/ and libraries/.

    @property
    def core(self) -> Path:
        return self.platform / "cores" / "arduino"


def toolchain() -> Toolchain:
    """The one that the environment names, or else the system's, or else the Arduino IDE's."""
    packages = Path.home() / ".arduino15" / "packages" / "arduino"
    compilers = ["avr-gcc", *map(str, sorted(packages.glob("tools/avr-gcc/*/bin/avr-gcc"), reverse=True))]
    platforms = [
        Path("/usr/share/arduino/hardware/arduino/avr"),
        *sorted(packages.glob("hardware/avr/*"), reverse=True),
    ]
    compilers = [named] if (named := os.environ.get("AVR_CC")) else compilers
    platforms = [Path(named)] if (named := os.environ.get("ARDUINO_CORE")) else platforms
    if not (compiler := next(filter(None, map(shutil.which, compilers)), None)):
        raise InputError(
            f'a sketch needs the AVR compiler, and "{compilers[0]}" was not found. On Debian or Ubuntu, run: '
            "sudo apt install gcc-avr avr-libc. Or name it in AVR_CC, or give an .elf or .hex that is built already."
        )
    if not (platform := next((each for each in platforms if (each / "cores/arduino/Arduino.h").is_file()), None)):
        raise InputError(
            f"a sketch needs the Arduino core, which is not in {platforms[0]}. On Debian or Ubuntu, run: "
            "sudo apt install arduino-core-avr. Or name the folder that has its cores/ in ARDUINO_CORE."
        )
    return Toolchain(Path(compiler), platform)


def build_sketch(files: Sequence[Path], clock: float, folder: Path) -> Path:
    """Return the .elf, which is in `folder`."""
    tools, files = toolchain(), _with_rest_of_sketch(files)
    for file in files:
        if file.suffix not in (".ino", *_LANGUAGES, *_HEADERS):
            raise InputError(f"{file} cannot be part of a sketch, which takes .ino, .c, .cpp, .S and .h files.")
    tabs = {str(file): file.read_text("utf-8-sig", "surrogateescape") for file in files if file.suffix == ".ino"}
    (sketch := folder / "sketch.cpp").write_text(joined(tabs), "utf-8", "surrogateescape")
    libraries = _libraries(tools, files)
    sources = [sketch, *(file for file in files if file.suffix in _LANGUAGES)]
    sources += [file for library in libraries for file in _sources_of(library)]
    command = [tools.compiler, *_FLAGS, *_BOARD, _MISSING, f"-DF_CPU={round(clock)}L"]
    command += [f"-I{tools.core}", f"-I{tools.platform / 'variants' / 'eightanaloginputs'}"]
    own = [f"-I{each}" for each in (*dict.fromkeys(file.parent.absolute() for file in files), *libraries)]
    objects = _compiled([*command, *own], sources, folder / "part")
    elf, core = folder / "sketch.elf", _core_archive(tools, command, folder)
    run_all([(tools.compiler, *_FLAGS, "-Wl,--gc-sections", *objects, core, "-lm", "-o", elf)])
    return elf


def _with_rest_of_sketch(files: Sequence[Path]) -> list[Path]:
    """By Arduino's rule, a sketch that is in a folder of its own name is all of that folder, and of its src/."""
    found = {file.resolve(): file for file in files}
    for file in files:
        if file.suffix == ".ino" and file.resolve().parent.name == file.stem:
            beside = [*sorted(file.parent.iterdir()), *sorted(file.parent.glob("src/**/*"))]
            for each in beside:
                if each.suffix in (".ino", *_LANGUAGES, *_HEADERS) and each.is_file():
                    found.setdefault(each.resolve(), each)
    return list(found.values())


def _libraries(tools: Toolchain, files: Sequence[Path]) -> list[Path]:
    """The folders of source of those that the files include, and that those include in turn."""
    shelves = [Path.home() / "Arduino" / "libraries", tools.platform / "libraries"]
    known = [each / "src" if (each / "src").is_dir() else each for shelf in shelves for each in sorted(shelf.glob("*"))]
    own = {file.parent for file in files}
    found, unread = list[Path](), list(files)
    while unread:
        for header in map(os.fsdecode, _INCLUDE.findall(unread.pop().read_bytes())):
            places = (*own, tools.core, *found, *known)
            home = next((each for each in places if os.path.isfile(each / header)), None)
            if home in known and home not in found:
                found.append(home)
                unread += [*_sources_of(home), *home.glob("*.h")]
    return found


def _sources_of(folder: Path) -> list[Path]:
    files = folder.rglob("*") if folder.name == "src" else [*folder.glob("*"), *folder.glob("utility/*")]
    return sorted(file for file in files if file.suffix in _LANGUAGES)


def _compiled(command: Command, sources: Iterable[Path], stem: Path) -> list[Path]:
    objects = {Path(f"{stem}{number}.o"): file for number, file in enumerate(sources)}
    run_all([(*command, *_LANGUAGES[file.suffix], "-c", as_argument(file), "-o", to) for to, file in objects.items()])
    return list(objects)


def _core_archive(tools: Toolchain, command: Command, folder: Path) -> Path:
    """It takes longer than the rest, so it is cached. As an archive, it brings no interrupt that is not used."""
    files = [tools.compiler, *sorted(tools.core.iterdir())]
    identity = repr((command, _LANGUAGES, [(file, file.stat().st_mtime_ns) for file in files]))
    key, archive = hashlib.sha256(identity.encode(errors="replace")).hexdigest(), folder / "core.a"
    if content := cache.read(key):
        archive.write_bytes(content)
    else:
        archiver = shutil.which("avr-ar", path=tools.compiler.resolve().parent) or shutil.which("avr-ar")
        if not archiver:
            raise InputError(
                f"a sketch needs avr-ar beside {tools.compiler}. On Debian or Ubuntu, it is in binutils-avr."
            )
        run_all([(archiver, "rcs", archive, *_compiled(command, _sources_of(tools.core), folder / "core"))])
        cache.write(key, archive.read_bytes())
    return archive
