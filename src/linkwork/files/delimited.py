"""Tables in text files, whose form is worked out from their first lines."""

import csv
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.files import cells
from linkwork.files.table import Table
from linkwork.files.text import WIDE_MARKS, decoded, read_bytes

_DELIMITERS = ("\t", ";", "|", ",", " ")
# The bytes from which a text file's form is worked out.
START = 1_000_000
# But #N/A and #DIV/0! are a spreadsheet's errors.
_REMARK = re.compile(r"^\s*(?!#N/A|#[A-Z/0]+[!?])(#|%|//)+ *")


def read_delimited(source: str, content: bytes, delimiter: str | None, decimal: str | None) -> Table:
    """`content` is the start of the file, or all of a small one."""
    whole = len(content) < START
    head = decoded(content if whole else _whole_lines(content), legacy=True).split("\n", cells.SAMPLE)[: cells.SAMPLE]
    delimiter = delimiter or _delimiter(head, decimal)
    rows = _head_rows(head, delimiter)
    titles, first = cells.split_head(rows, delimiter == ",")

    if not whole:
        mark = decimal or cells.decimal_mark(cell for row in rows[first:] for cell in row)
        values = _read_plainly(source, content, first, delimiter, mark, quoted=any('"' in line for line in head))
        if values is not None and values.shape[1] == len(titles):
            return Table(source, titles, values, functools.partial(_line_numbers, source, first))
    numbers, lines = zip(
        *_numbered(content if whole else read_bytes(Path(source), cells.MOST_BYTES), first), strict=True
    )
    body = list(zip(numbers, _rows(lines, delimiter), strict=True))
    if delimiter == " ":
        _refuse_gaps(body[:-1], len(titles))  # The last may have been cut off.
    return cells.table_of(source, titles, body, decimal)


def _numbered(content: bytes, skip: int) -> list[tuple[int, str]]:
    """The lines of data, with their numbers."""
    body = enumerate(decoded(content, legacy=True).split("\n")[skip:], start=skip + 1)
    return [(number, line) for number, line in body if line.strip() and not _REMARK.match(line)]


def _line_numbers(source: str, skip: int) -> list[int]:
    return [number for number, _ in _numbered(read_bytes(Path(source), cells.MOST_BYTES), skip)]


def _head_rows(head: list[str], delimiter: str) -> list[list[str]]:
    """The titles may be in a remark, as NumPy writes them, but no remark is data."""
    rows = list(_rows((_REMARK.sub("", line) for line in head), delimiter))
    pairs = list(zip(head, rows, strict=True))
    widths = {len(row) for line, row in pairs if not _REMARK.match(line) and cells.has_number(row)}
    titled = False
    for line, row in pairs:
        words = not cells.has_number(row)
        if delimiter == " " and words and len(row) not in widths:  # Its titles may have single spaces in them.
            row[:] = map(cells.cleaned, re.split(r"\s{2,}", _REMARK.sub("", line).strip()))
        if not _REMARK.match(line):
            titled = words and len(row) in widths and len(row) > 1
        elif titled or len(row) not in widths or not words:
            row.clear()
    return rows


def _read_plainly(source: str, start: bytes, skip: int, delimiter: str, mark: str, *, quoted: bool) -> Floats | None:
    """A large file is mostly plain, and pandas reads that far faster. None if this one is not."""
    import pandas

    form = {"sep": r"\s+" if delimiter == " " else delimiter, "decimal": mark, "skiprows": skip, "header": None}
    form["quoting"] = csv.QUOTE_NONE if quoted else csv.QUOTE_MINIMAL
    # Only digits matter here. UTF-8 is the quickest, and Latin-1 takes any title.
    form["encoding"] = "utf-16" if start.startswith(WIDE_MARKS) else "utf-8" if _is_utf8(start) else "latin1"
    try:
        values = pandas.read_csv(Path(source).absolute(), dtype=float, compression=None, **form).to_numpy()
    except ValueError:
        return None
    ragged = np.isnan(values[:, -1]).any() if delimiter == " " else np.isnan(values[-1]).all()
    return None if ragged or np.isinf(values).any() else values


def _refuse_gaps(rows: list[tuple[int, list[str]]], width: int) -> None:
    for number, row in rows:
        if len(row) < width and all(map(cells.is_numeric, row)):
            raise InputError(
                f"line {number} has {len(row)} values of {width}, and spaces do not show which is missing. "
                "Write nan in its place."
            )


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    for line in lines:
        if delimiter == " ":  # A unit stays with its title.
            found = [each.strip('"') for each in re.findall(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]*[)\]])?', line)]
        else:
            found = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        yield [cells.cleaned(each) for each in (found[1:] if delimiter == "|" == line[:1] else found)]


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The first that parts the most lines into nothing but numbers."""
    data = [line for line in lines if re.search(r"\d", line) and not _REMARK.match(line)][-50:]

    def merit(mark: str) -> tuple[bool, float]:
        rows = list(_rows(data, mark))
        parted = 2 * sum(len(row) > 1 and cells.has_number(row) for row in rows) >= max(len(rows), 1)
        share = np.mean([cells.is_numeric(cell) for row in rows for cell in row if cell] or 0).item()
        return parted, mark in "\t;|" or share

    marks = [mark for mark in _DELIMITERS if mark != decimal]
    best = max(marks, key=merit)
    if not merit(best)[0]:
        return "\t"
    titled = any(len(row) == 2 and not cells.has_number(row) for row in _rows(lines, ","))
    numeric = [line.strip() for line in data if cells.is_numeric(line.strip())]
    doubtful = numeric and all(re.fullmatch(r"[-+]?\d+(,\d+)?", line) for line in numeric)
    if best == "," and doubtful and not (decimal or titled):
        raise InputError(f'"{numeric[-1]}" may be one number or two. Say which, with decimal="," or delimiter=",".')
    return best


def _is_utf8(start: bytes) -> bool:
    return "\N{REPLACEMENT CHARACTER}" not in _whole_lines(start).decode(errors="replace")


def _whole_lines(start: bytes) -> bytes:
    if start.startswith(WIDE_MARKS):
        return start.decode("utf-16", errors="ignore").rpartition("\n")[0].encode()
    return start[: max(start.rfind(b"\n"), start.rfind(b"\r"))]
