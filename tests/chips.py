"""What the tests of firmware share."""

import pytest

import linkwork as lw
from linkwork.firmware import compiling
from linkwork.firmware.avr import emulator, sketches


def _needs(*finders):
    try:
        compiling.compiler("CC")
        for find in finders:
            find()
    except lw.InputError as missing:
        return pytest.mark.skip(reason=str(missing))
    return pytest.mark.skipif(False, reason="")


needs_compiler = _needs()
needs_chip = _needs(emulator.simavr_flags, sketches.toolchain)


def written(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
