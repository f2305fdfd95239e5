"""Reading a user's file, within a limit."""

import itertools
import re
from pathlib import Path

from linkwork.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252")
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,2}[\x80-\xff][\x40-\xff]*")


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


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 with its mark, Shift-JIS, or Windows' Western code."""
    if content.isascii():
        return "utf-8"  # Which spares loading chardet.
    import chardet

    # Its models are of prose, so numbers mislead it. It also rules Japanese out of a sample that has one kanji, or
    # a long run of kana or Greek. A short sample of the foreign words alone, given twice, avoids all three.
    words = b"".join(each[0] + b" " for each in itertools.islice(_FOREIGN_WORD.finditer(content), 9))
    found = chardet.detect(2 * words, max_bytes=18, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


def decoded(content: bytes, encoding: str | None = None) -> str:
    """With plain line endings."""
    try:
        text = content.decode(encoding or encoding_of(content), errors="replace").removeprefix("\ufeff")
    except (LookupError, ValueError):
        raise InputError.of(
            "encoding", f'is "{encoding}", which is not known. Use one like "utf-8" or "cp932".'
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
