"""Where the data begin among the first rows of a table, and which rows have their titles and units."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from linkwork.errors import InputError, plural, warn
from linkwork.files.tables.cells import BLANKS, filled, has_number, is_numeric
from linkwork.files.tables.contents import check_size
from linkwork.files.tables.titles import Title, is_row_of_units

# The rows from which a table's form is worked out.
SAMPLE = 500

_REMARKS = {"comment", "comments", "note", "notes", "remark", "remarks"}  # A last column that is often left out.

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    """`line` is that of the titles, from 1, or 0 if there are none. `first` is the first row of data, from 0."""

    titles: list[Title]
    line: int
    first: int


def header_of(source: str, rows: Rows, line: int | None, *, commas: bool = False) -> Header:
    """`line` is the user's own word on where the titles are."""
    check_size(len(rows), max(map(len, rows), default=0))
    if line and not any(rows[line - 1] if line <= len(rows) else ()):
        raise InputError.of("header", f"is {line}, but that line has no titles.")
    first, width = _data(rows, line or 0)
    if not (data := [row for row in rows[first:] if has_number(row)]):
        raise InputError("there is no row of numbers below its titles.")
    above = [number for number in range(line - 1 if line else 0, first) if any(rows[number])]
    place = line - 1 if line else None if line == 0 else _place_of_titles(rows, above, data, width)
    if place is None:
        if line is None and above:
            _check_untitled(source, rows[above[-1]], above[-1] + 1, width, commas)
        return Header([Title.of("")] * width, 0, first)
    below = next((rows[number] for number in above if number > place), [])
    units = below if below and is_row_of_units(list(below), list(rows[place])) else []
    titles = _lined_up(source, rows[place], place + 1, data, width)
    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", each) for each in _spread(units, data, width) or units]
    return Header(list(map(Title.of, titles, [*units, *[""] * len(titles)])), place + 1, first)


def _data(rows: Rows, skip: int) -> tuple[int, int]:
    """The first row of data, after `skip` rows at least, and the usual width."""
    counts = Counter(filled(row) for row in rows[skip:] if has_number(row))
    if not counts:
        raise InputError("there is no row of numbers.")
    width = max(counts, key=lambda each: (counts[each], each))
    if skip:
        return next(number for number in range(skip, len(rows)) if has_number(rows[number])), max(counts)
    body = [row for row in rows if filled(row) == width and has_number(row)]
    mostly = [column for column in range(width) if 2 * sum(is_numeric(row[column]) for row in body) > len(body)]
    numeric = mostly or list(range(width))
    first = _first_data(rows, next(number for number, row in enumerate(rows) if row is body[0]), width, numeric)
    if 0 in numeric and not any(_heads(row, width) and not has_number(row) for row in rows[:first]):
        # Without a plain header, rows that begin with a word are notes, or titles of which some are numbers.
        counted = list(rows[first]) == ["", *map(str, range(width - 1))]
        start = next(n for n in range(first + counted, len(rows) + 1) if n == len(rows) or not _has_text(rows[n], [0]))
        if any(map(any, rows[start:])):
            first = start
    return first, width


def _first_data(rows: Rows, first: int, width: int, numeric: list[int]) -> int:
    """From the `first` full row with a number in it: on past any notes, and back over any patchy rows."""
    # A note such as "rate, 1000" has a number too, but text where the data have numbers; and the titles follow it.
    for number, row in enumerate(rows[first : first + 100], start=first):
        if filled(row) >= width > 1 and not has_number(row):
            noted = list(filter(has_number, rows[first:number]))
            if all(_has_text(each, numeric) for each in noted if filled(each) >= width):
                first = number + 1
    while first and _is_patchy(rows[first - 1], width, numeric):
        first -= 1
    return first


def _is_patchy(row: Sequence[str], width: int, numeric: Iterable[int]) -> bool:
    """Whether a row above the first full one is data too."""
    if len(row) < 2 or not has_number(row):
        return len(row) >= width and {cell.lower() for cell in row} - {""} == {"nan"}
    begins, clean = is_numeric(row[0]), not _has_text(row, numeric)
    return (begins or clean) if len(row) >= width else (begins and clean)


def _has_text(row: Sequence[str], columns: Iterable[int]) -> bool:
    return any(not is_numeric(row[n]) and row[n].lower() not in BLANKS for n in columns if n < len(row))


def _heads(row: Sequence[str], width: int) -> bool:
    return filled(row) >= width and width <= 2 * sum(map(bool, row)) <= 4 * width


def _place_of_titles(rows: Rows, above: list[int], data: Rows, width: int) -> int | None:
    """The last row above the data that fits them; or the one before it, if that one has the units."""

    def fits(number: int) -> bool:
        # Titles may be numbers. But such a row is a note, as "Gain, 2" is, unless the data or the units follow at once.
        below = rows[number + 1]
        noted = has_number(rows[number]) and not (has_number(below) or _heads(below, width))
        return not noted and bool(_heads(rows[number], width) or _spread(rows[number], data, width))

    for upper, lower in reversed(list(itertools.pairwise(above))[-2:]):
        if fits(upper) and not has_number(rows[lower]) and is_row_of_units(list(rows[lower]), list(rows[upper])):
            return upper
    return next(filter(fits, reversed(above)), None)


def _spread(row: Sequence[str], data: Rows, width: int) -> list[str]:
    """The cells in order over the columns that have data, if delimiters were repeated to line them up by eye."""
    used = [column for column in range(width) if any(column < len(each) and each[column] for each in data)]
    words = [cell for cell in row if cell]
    # An empty title over an index, and a last column that is blank, would match in number too.
    if len(words) != len(used) or (words and not row[0] and len(row) == max(map(len, data))):
        return []
    placed = dict(zip(used, words, strict=True))
    return [placed.get(column, "") for column in range(width)]


def _lined_up(source: str, row: Sequence[str], line: int, data: Rows, width: int) -> list[str]:
    if spread := _spread(row, data, width):
        return spread
    titles = [*row[: filled(row)], *[""] * (width - filled(row))]
    remarks = bool(titles) and titles[-1].lower() in _REMARKS
    if len(titles) - remarks > (reach := max(map(len, data))):
        problem = f"line {line} has {len(titles)} titles, but the rows below have {plural(reach, 'value')}"
        if "" in titles[1:]:
            raise InputError(f"{problem}. Put one delimiter between titles, or number the columns with header=0.")
        warn(f"{source}: {problem}. The titles are taken from the left. If that is wrong, mend that line.")
    return titles


def _check_untitled(source: str, row: Sequence[str], line: int, width: int, commas: bool) -> None:
    """`row` is the last above the data, and does not fit them."""
    if (found := sum(map(bool, row))) < 2 or has_number(row):
        return
    problem = f"there are {width} columns, but {found} titles on line {line}"
    if commas and filled(row) < width:
        raise InputError(f"{problem}. Are its commas decimal ones? If that line has no titles, say header=0.")
    warn(f"{source}: {problem}, so they are numbered. Mend that line, or say header={line} or header=0.")
