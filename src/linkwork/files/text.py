"""Reading a user's file, within a limit."""

import codecs
import re
from pathlib import Path

from linkwork.errors import InputError

WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Kana, symbols and the common kanji. Western accents and signs lie outside these lead bytes.
_COMMON_JAPANESE = re.compile(rb"(?:[\x00-\x7f]++|[\x81-\x9f][\x40-\xfc])*+")


def read_bytes(path: Path, most: int, first: int = -1) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is not a file.")
        if (size := path.stat().st_size) > most:
            raise InputError(f"the file is {size:,} bytes, and the limit is {most:,}.")
        with path.open("rb") as file:
            return file.read(first)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.") from None


def decoded(content: bytes, *, legacy: bool = False) -> str:
    """UTF-8, or UTF-16 with its mark, with any line ending. With `legacy`, also Shift-JIS and Windows' Western text."""
    wide = content.startswith(WIDE_MARKS)
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        if wide or not legacy:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None
        text = content.decode("cp932" if _COMMON_JAPANESE.fullmatch(content) else "cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
