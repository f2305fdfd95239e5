"""Numbers as people type them."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from linkwork.errors import InputError

BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_LOOKS_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,:T +'-]*(?<!,)(?:[eEdD][-+]?\d+|Z)?")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in ((".", ","), (",", "."))
}


class NotANumber(ValueError):
    """The cell in this row, counted from 0. `cure` is what to do, if it is more than to write a number."""

    def __init__(self, row: int, cure: str = "") -> None:
        super().__init__(row, cure)
        self.row, self.cure = row, cure


def cleaned(cell: str) -> str:
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return plain.strip().removeprefix("'")


def is_numeric(cell: str) -> bool:
    """Whether it looks like a number, a clock time or an ISO date."""
    return bool(_LOOKS_NUMERIC.fullmatch(cell)) and not re.search(r"\d +[-+]?(?:\d{1,2}|\d{4,})\b(?!:)", cell)


def has_number(row: Iterable[str]) -> bool:
    return any(map(is_numeric, row))


def filled(cells: Sequence[object]) -> int:
    """How many there are, without the empty ones at the end."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell != ""), 0)


def decimal_mark(cells: Iterable[str]) -> str:
    doubtful = None
    for cell in (cell for cell in cells if "," in cell and is_numeric(cell)):
        if not _GROUPED["."].fullmatch(cell):
            return ","
        if "." in cell or cell.count(",") > 1:
            return "."
        doubtful = cell
    if doubtful:
        raise InputError(
            f'"{doubtful}" may have a decimal comma, or be thousands. Say which, with decimal="," or decimal=".".'
        )
    return "."


def number(cell: str, mark: str) -> float | None:
    """NaN for a blank, and None for text."""
    plain = re.sub(rf"[^-+\d{mark}]", "", cell) if _GROUPED[mark].fullmatch(cell) else cell
    if ("," if mark == "." else ".") not in plain and "_" not in plain:
        with contextlib.suppress(ValueError):
            if not math.isinf(value := float(plain.replace(",", ".").replace("D", "e"))):
                return value
    return math.nan if cell.lower() in BLANKS else None
