"""Read an .elf or a .hex file, and refuse one that is not for the ATmega328P."""

import itertools
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from linkwork.errors import InputError

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

CHIP = "atmega328p"
_FLASH_SIZE, _EEPROM_SIZE, _RAM_END, _VECTORS = 0x8000, 0x400, 0x8FF, 26
# Where the linker puts the other memories.
_RAM, _EEPROM, _FUSES = 0x800000, 0x810000, 0x820000
# How avr-libc's start sets the stack pointer: ldi r28, low; ldi r29, high; out SPH, r29; out SPL, r28.
_STACK_SETUP = re.compile(rb"([\xc0-\xcf][\xe0-\xef][\xd0-\xdf][\xe0-\xef])\xde\xbf\xcd\xbf")
# What the compiler makes of a variable's name: C++ marks one that is static, and the optimiser may add a suffix.
_SYMBOL = re.compile(r"(?:_ZL\d+)?([A-Za-z_]\w*?)(?:\.lto_priv\.\d+)?", re.ASCII)


class Variable(NamedTuple):
    address: int
    size: int


@dataclass(frozen=True)
class Binary:
    """`variables` is None if the file has no symbols. Several source files may each have a variable of one name."""

    flash: bytes
    eeprom: bytes
    variables: Mapping[str, list[Variable]] | None = field(default=None, repr=False)


def read_binary(file: Path) -> Binary:
    try:
        binary = _read_elf(file) if file.suffix.lower() == ".elf" else _read_hex(file)
        _check_code(binary.flash)
    except InputError as error:
        raise error.inside(str(file)) from None
    return binary


def _another_chip(evidence: str) -> InputError:
    return InputError(f"this is not for the ATmega328P: {evidence}. Build it for an Uno or a Nano, or -mmcu={CHIP}.")


def _memories(pieces: Mapping[int, bytes]) -> tuple[bytes, bytes]:
    """The flash and the EEPROM, from what is to be loaded at each address."""
    flash, eeprom = bytearray(b"\xff" * _FLASH_SIZE), bytearray(b"\xff" * _EEPROM_SIZE)
    for address, content in pieces.items():
        if not content or _FUSES <= address < _FUSES + 0x30000:
            continue
        memory, start = (eeprom, address - _EEPROM) if address >= _EEPROM else (flash, address)
        if start + len(content) > len(memory):
            raise _another_chip(f"it has content up to address 0x{address + len(content) - 1:X}, beyond the memory")
        memory[start : start + len(content)] = content
    return bytes(flash), bytes(eeprom)


def _read_hex(file: Path) -> Binary:
    import intelhex

    try:
        with file.open(encoding="ascii") as text:
            content = intelhex.IntelHex(text)
    except (intelhex.IntelHexError, ValueError, OSError) as error:
        raise InputError(f"this is not a sound Intel HEX file: {error}.") from None
    return Binary(*_memories({start: content.gets(start, end - start) for start, end in content.segments()}))


def _read_elf(file: Path) -> Binary:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with file.open("rb") as stream:
            elf = ELFFile(stream)
            if elf["e_machine"] != "EM_AVR":
                raise _another_chip(f"it is for {elf.get_machine_arch()}")
            if (device := _device(elf)) not in (None, CHIP, "atmega328"):
                raise _another_chip(f"it is for the {device}")
            pieces = {each["p_paddr"]: each.data() for each in elf.iter_segments("PT_LOAD")}
            return Binary(*_memories(pieces), _variables(elf))
    except (ELFError, OSError, OverflowError) as error:
        raise InputError(f"this is not a sound ELF file: {error}.") from None


def _device(elf: "ELFFile") -> str | None:
    """avr-libc's note ends with the chip's name."""
    note = elf.get_section_by_name(".note.gnu.avr.deviceinfo")
    return None if note is None else note.data().rstrip(b"\0").rpartition(b"\0")[2].decode(errors="replace")


def _variables(elf: "ELFFile") -> dict[str, list[Variable]] | None:
    from elftools.elf.sections import SymbolTableSection

    if not isinstance(table := elf.get_section_by_name(".symtab"), SymbolTableSection):
        return None
    found = dict[str, list[Variable]]()
    for symbol in table.iter_symbols():
        address, name = symbol["st_value"] - _RAM, _SYMBOL.fullmatch(symbol.name)
        if name and symbol["st_info"]["type"] == "STT_OBJECT" and 0 <= address <= _RAM_END:
            found.setdefault(name[1], []).append(Variable(address, symbol["st_size"]))
    return found


def _check_code(flash: bytes) -> None:
    """A .hex file names no chip. But its table of interrupts, and the top of its stack, tell most from this one."""
    words = [word for (word,) in struct.iter_unpack("<H", flash)]
    jumps = len(list(itertools.takewhile(lambda word: word & 0xFE0E == 0x940C, words[::2])))
    if not jumps and words[0] & 0xF000 != 0xC000:
        raise _another_chip("it does not begin with a jump")
    if jumps > _VECTORS:
        raise _another_chip(f"it has {jumps} interrupt vectors, and not {_VECTORS}")
    if setup := _STACK_SETUP.search(flash):
        low, high = (word & 0xF | word >> 4 & 0xF0 for word in struct.unpack("<2H", setup[1]))
        if (top := high << 8 | low) != _RAM_END:
            raise _another_chip(f"its RAM ends at 0x{top:X}, and not at 0x{_RAM_END:X}")
