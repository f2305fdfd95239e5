"""From rows of cells as people type them, to a Table."""

import contextlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.files.table import Table

MOST_BYTES, MOST_COLUMNS = 2_000_000_000, 20_000
# The rows from which a table's form is worked out.
SAMPLE = 500

_BLANKS = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_LOOKS_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,:T +'-]*(?<!,)(?:[eEdD][-+]?\d+|Z)?")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in ((".", ","), (",", "."))
}
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]?|(?:[kcmuμn]?(?:m|s|g|N|V|A|Hz|sec)|rad|deg|°|min|px|rpm|Nm|秒|度"
    r"|(?:milli|centi|micro)?(?:second|metre|meter|degree|radian|minute|newton|volt|pixel)s?)(?:[/*·^ \d].*)?"
)


def cleaned(cell: str) -> str:
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return plain.strip().removeprefix("'")


def is_numeric(cell: str) -> bool:
    return bool(_LOOKS_NUMERIC.fullmatch(cell)) and not re.search(r"\d +[-+]?(?:\d{1,2}|\d{4,})\b(?!:)", cell)


def has_number(row: Iterable[str]) -> bool:
    return any(map(is_numeric, row))


def filled(cells: Sequence[str]) -> int:
    """How many there are, without the empty ones at the end."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)


def split_head(rows: Sequence[Sequence[str]], commas: bool = False) -> tuple[list[str], int]:
    """The titles, with their units, and the number of the first row of data."""
    if (widest := max(map(len, rows), default=0)) > MOST_COLUMNS:
        raise InputError(f"it has {widest:,} columns, and the limit is {MOST_COLUMNS:,}.")
    counts = Counter(filled(row) for row in rows if has_number(row))
    if not counts:
        raise InputError("there is no row of numbers.")
    width = max(counts, key=lambda each: (counts[each], each))
    body = [row for row in rows if filled(row) == width and has_number(row)]
    mostly = [column for column in range(width) if 2 * sum(is_numeric(row[column]) for row in body) > len(body)]
    numeric = mostly or list(range(width))
    first = _first_data(rows, next(number for number, row in enumerate(rows) if row is body[0]), width, numeric)
    if 0 in numeric and not any(_heads(row, width) and not has_number(row) for row in rows[:first]):
        # Without a plain header, rows that begin with a word are notes, or titles of which some are numbers.
        counted = list(rows[first]) == ["", *map(str, range(width - 1))]
        start = next(n for n in range(first + counted, len(rows) + 1) if n == len(rows) or not _has_text(rows[n], [0]))
        if start > first and any(map(any, rows[start:])):
            return list(rows[start - 1][:width]) if any(rows[start]) else [""] * width, start
    return _titles([list(row) for row in rows[:first] if any(row)], width, commas), first


def _first_data(rows: Sequence[Sequence[str]], first: int, width: int, numeric: list[int]) -> int:
    """From the `first` full row with a number in it: on past any notes, and back over any patchy rows."""
    # A note such as "rate, 1000" has a number too, but text where the data have numbers; and the titles follow it.
    for number, row in enumerate(rows[first : first + 100], start=first):
        if filled(row) >= width > 1 and not has_number(row):
            noted = list(filter(has_number, rows[first:number]))
            if noted and all(_has_text(each, numeric) for each in noted if filled(each) >= width):
                first = number + 1
    while first and _is_patchy(rows[first - 1], width, numeric):
        first -= 1
    return first


def _titles(above: list[list[str]], width: int, commas: bool) -> list[str]:
    """From the rows above the data, the last of which may have the units."""
    units = above.pop() if len(above) > 1 and all(map(_UNIT.fullmatch, above[-1])) and _heads(above[-2], width) else []
    titles = next((row for row in reversed(above) if _heads(row, width)), [])
    if commas and not titles and above and 1 < filled(above[-1]) < width:
        raise InputError(f"there are {width} columns, but {filled(above[-1])} titles. Are its commas decimal ones?")
    titles += [""] * (width - len(titles))
    return [
        f"{title} ({unit.strip('()[]')})" if unit.strip("-") and not title.endswith((")", "]")) else title
        for title, unit in zip(titles[: max(width, filled(titles))], [*units, *[""] * len(titles)], strict=False)
    ]


def _is_patchy(row: Sequence[str], width: int, numeric: Iterable[int]) -> bool:
    """Whether a row above the first full one is data too."""
    if len(row) < 2 or not has_number(row):
        return False
    begins, clean = is_numeric(row[0]), not _has_text(row, numeric)
    return (begins or clean) if len(row) >= width else (begins and clean)


def _has_text(row: Sequence[str], columns: Iterable[int]) -> bool:
    return any(not is_numeric(row[n]) and row[n].lower() not in _BLANKS for n in columns if n < len(row))


def _heads(row: Sequence[str], width: int) -> bool:
    return width <= filled(row) <= 2 * width and 2 * sum(map(bool, row)) >= width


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


def number(cell: str, mark: str) -> float:
    """NaN for a blank. A clock time is in seconds, and so is a date, from 1970."""
    plain = re.sub(rf"[^-+\d{mark}]", "", cell) if _GROUPED[mark].fullmatch(cell) else cell
    if ("," if mark == "." else ".") not in plain and "_" not in plain:
        with contextlib.suppress(ValueError):
            if not math.isinf(value := float(plain.replace(",", "."))):
                return value
    if cell.lower() in _BLANKS:
        return math.nan
    if re.fullmatch(r"\d+:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?|[.,]\d+)", cell):
        return sum(float(part) * 60**place for place, part in enumerate(reversed(cell.replace(",", ".").split(":"))))
    if ":" not in cell:
        raise ValueError(cell)
    moment = datetime.fromisoformat(cell)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _numbers_of(
    rows: Sequence[tuple[int, Sequence[str]]], width: int, mark: str
) -> tuple[Floats, list[int], dict[int, str]]:
    """From rows with their line numbers: the values, their lines, and what is wrong with each column that has text."""
    last = max(place for place, (_, cells) in enumerate(rows) if has_number(cells))
    rows = [row for row in rows[: last + 1] if any(row[1])]
    flaws = dict[int, str]()
    values = np.full((len(rows), width), np.nan)
    for row, (line, cells) in zip(values, rows, strict=True):
        if filled(cells) > width:
            raise InputError(f"line {line} has {filled(cells)} values, but the table has {width} columns.")
        for column, cell in enumerate(cells[:width]):
            try:
                row[column] = number(cell, mark)
            except ValueError:
                flaws.setdefault(
                    column, f'line {line} has "{cell:.40}" in column {column + 1}, where a number should be.'
                )
    return values, [line for line, _ in rows], flaws


def table_of(source: str, titles: list[str], rows: list[tuple[int, list[str]]], decimal: str | None) -> Table:
    """From rows with their line numbers. A column with neither a title nor anything in it is left out."""
    mark = decimal or decimal_mark(cell for _, row in rows for cell in row)
    values, lines, flaws = _numbers_of(rows, len(titles), mark)
    kept = [n for n, title in enumerate(titles) if title or n in flaws or not np.isnan(values[:, n]).all()]
    own_flaws = {kept.index(column): flaw for column, flaw in flaws.items()}
    return Table(source, [titles[n] for n in kept], values[:, kept], lines.copy, own_flaws)
