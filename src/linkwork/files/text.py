"""Reading a user's file, within a limit."""

import codecs
from pathlib import Path

from linkwork.errors import InputError


def read_bytes(path: Path, most: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not a file.")
        if (size := path.stat().st_size) > most:
            raise InputError(f"the file is {size:,} bytes, and the limit is {most:,}.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None


def decoded(content: bytes) -> str:
    """UTF-8, or UTF-16 with its mark, with any line ending."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def read_text(path: Path, most: int) -> str:
    return decoded(read_bytes(path, most))
