"""`read_table`: text, Excel and MATLAB files of numbers."""

from __future__ import annotations

import contextlib
import csv
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.errors import InputError, listing, unknown
from linkwork.files import cells
from linkwork.files.table import Table
from linkwork.files.text import WIDE_MARKS, decoded, read_bytes

MOST_BYTES, MOST_COLUMNS = 2_000_000_000, 20_000
_DELIMITERS, _SAMPLE = ("\t", ";", "|", ",", " "), 500
# The bytes from which a text file's form is worked out.
_START = 1_000_000
# But #N/A and #DIV/0! are a spreadsheet's errors.
_REMARK = re.compile(r"^\s*(?!#N/A|#[A-Z/0]+[!?])(#|%|//)+ *")


def read_table(
    path: str | os.PathLike[str], *, delimiter: str | None = None, decimal: str | None = None, sheet: str | None = None
) -> Table:
    """Read a table as people save it. What is ambiguous is refused, with the argument that settles it.

    Args:
        delimiter: what parts the columns of a text file; " " for any spaces.
        decimal: "." or ",".
        sheet: of a workbook that has numbers on more than one.
    """
    source = os.fspath(path)
    try:
        if decimal not in (None, ".", ",") or (delimiter is not None and len(delimiter) != 1):
            raise InputError('delimiter must be one character, and decimal "." or ",".')
        content = read_bytes(Path(path), MOST_BYTES, _START)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError("this is an old Excel file. Save it as .xlsx or as CSV.")
        if content.startswith(b"MATLAB"):
            return _matlab(source)
        if content.startswith(b"PK\x03\x04"):
            return _workbook(source, sheet, decimal)
        return _text(source, content, delimiter, decimal)
    except (InputError, csv.Error) as error:
        raise InputError(f"{source}: {error}", key="file") from None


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
        parted = 2 * sum(len(row) > 1 and any(map(cells.is_numeric, row)) for row in rows) >= max(len(rows), 1)
        return parted, mark in "\t;|" or np.mean(
            [cells.is_numeric(cell) for row in rows for cell in row if cell] or 0
        ).item()

    marks = [mark for mark in _DELIMITERS if mark != decimal]
    best = max(marks, key=merit)
    if not merit(best)[0]:
        return "\t"
    titled = any(len(row) == 2 and not any(map(cells.is_numeric, row)) for row in _rows(lines, ","))
    numeric = [line.strip() for line in data if cells.is_numeric(line.strip())]
    if (
        best == ","
        and not (decimal or titled)
        and numeric
        and all(re.fullmatch(r"[-+]?\d+(,\d+)?", line) for line in numeric)
    ):
        raise InputError(f'"{numeric[-1]}" may be one number or two. Say which, with decimal="," or delimiter=",".')
    return best


def _text(source: str, content: bytes, delimiter: str | None, decimal: str | None) -> Table:
    """`content` is the start of the file, or all of a small one."""
    whole = len(content) < _START
    head = decoded(content if whole else _whole_lines(content), legacy=True).split("\n", _SAMPLE)[:_SAMPLE]
    delimiter = delimiter or _delimiter(head, decimal)
    rows = list(_rows((_REMARK.sub("", line) for line in head), delimiter))
    # The titles may be in a remark, as NumPy writes them, but no remark is data.
    widths = {
        len(row)
        for line, row in zip(head, rows, strict=True)
        if not _REMARK.match(line) and any(map(cells.is_numeric, row))
    }
    titled = False
    for line, row in zip(head, rows, strict=True):
        words = not any(map(cells.is_numeric, row))
        if delimiter == " " and words and len(row) not in widths:  # Its titles may have single spaces in them.
            row[:] = map(cells.cleaned, re.split(r"\s{2,}", _REMARK.sub("", line).strip()))
        if not _REMARK.match(line):
            titled = words and len(row) in widths and len(row) > 1
        elif titled or len(row) not in widths or not words:
            row.clear()
    titles, first = _head(rows, delimiter == ",")

    def numbered() -> list[tuple[int, str]]:
        lines = decoded(content if whole else read_bytes(Path(source), MOST_BYTES), legacy=True).split("\n")
        return [
            (number, line)
            for number, line in enumerate(lines[first:], start=first + 1)
            if line.strip() and not _REMARK.match(line)
        ]

    if not whole:
        import pandas

        mark = decimal or cells.decimal_mark(cell for row in rows[first:] for cell in row)
        form: Any = {"sep": r"\s+" if delimiter == " " else delimiter, "decimal": mark}
        form["quoting"] = csv.QUOTE_NONE if any('"' in line for line in head) else csv.QUOTE_MINIMAL
        with contextlib.suppress(ValueError):  # A large file is mostly plain, and pandas reads that far faster.
            # Only digits matter here. UTF-8 is the quickest, and Latin-1 takes any title.
            encoding = "utf-16" if content.startswith(WIDE_MARKS) else "utf-8" if _is_utf8(content) else "latin1"
            values = pandas.read_csv(
                Path(source).absolute(),
                skiprows=first,
                header=None,
                dtype=float,
                encoding=encoding,
                compression=None,
                **form,
            ).to_numpy()
            ragged = np.isnan(values[:, -1]).any() if delimiter == " " else np.isnan(values[-1]).all()
            if values.shape[1] == len(titles) and not np.isinf(values).any() and not ragged:
                return Table(source, titles, values, lambda: [number for number, _ in numbered()])
    numbers, lines = zip(*numbered(), strict=True)
    body = list(zip(numbers, _rows(lines, delimiter), strict=True))
    for number, row in body[:-1] if delimiter == " " else ():  # The last may have been cut off.
        if len(row) < len(titles) and all(map(cells.is_numeric, row)):
            raise InputError(
                f"line {number} has {len(row)} values of {len(titles)}, and spaces do not show which is missing. "
                "Write nan in its place."
            )
    return _of_cells(source, titles, body, decimal)


def _is_utf8(start: bytes) -> bool:
    return "\N{REPLACEMENT CHARACTER}" not in _whole_lines(start).decode(errors="replace")


def _whole_lines(start: bytes) -> bytes:
    if start.startswith(WIDE_MARKS):
        return start.decode("utf-16", errors="ignore").rpartition("\n")[0].encode()
    return start[: max(start.rfind(b"\n"), start.rfind(b"\r"))]


def _head(rows: list[list[str]], commas: bool = False) -> tuple[list[str], int]:
    if (widest := max(map(len, rows), default=0)) > MOST_COLUMNS:
        raise InputError(f"it has {widest:,} columns, and the limit is {MOST_COLUMNS:,}.")
    return cells.split_head(rows, commas)


def _of_cells(source: str, titles: list[str], rows: list[tuple[int, list[str]]], decimal: str | None) -> Table:
    values, lines, flaws = cells.numbers_of(
        rows, len(titles), decimal or cells.decimal_mark(cell for _, row in rows for cell in row)
    )
    kept = [
        column
        for column, title in enumerate(titles)
        if title or column in flaws or not np.isnan(values[:, column]).all()
    ]
    return Table(
        source,
        [titles[n] for n in kept],
        values[:, kept],
        lambda: lines,
        {kept.index(n): flaw for n, flaw in flaws.items()},
    )


def _workbook(source: str, sheet: str | None, decimal: str | None) -> Table:
    import openpyxl

    try:
        with zipfile.ZipFile(source) as archive, warnings.catch_warnings(action="ignore"):
            if (size := sum(each.file_size for each in archive.infolist())) > MOST_BYTES:
                raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MOST_BYTES:,}.")
            book, sheets = (
                openpyxl.load_workbook(io.BytesIO(Path(source).read_bytes()), read_only=True, data_only=True),
                {},
            )
            for each in book.worksheets:
                each.reset_dimensions()
                sheets[each.title] = [["" if x is None else cells.cleaned(str(x)) for x in row] for row in each.values]
    except InputError:
        raise
    except Exception as error:  # Damage can show as almost any error.
        raise InputError(f"this is no Excel workbook that can be read ({error!s:.100}).") from None
    if sheet is not None and sheet not in sheets:
        raise unknown("sheet", sheet, sheets)
    names = (
        [sheet]
        if sheet
        else [name for name, rows in sheets.items() if sum(any(map(cells.is_numeric, row)) for row in rows) > 1]
    )
    if len(names) != 1:
        raise InputError(f"say which sheet to read, with sheet=. It has: {listing(sheets)}.")
    titles, first = _head(sheets[names[0]][:_SAMPLE])
    return _of_cells(source, titles, list(enumerate(sheets[names[0]], start=1))[first:], decimal)


def _matlab(source: str) -> Table:
    """The columns are those of the longest arrays, in structures too."""
    import scipy.io

    def arrays(stem: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            yield from (each for key, inner in value.items() for each in arrays(f"{stem}.{key}".lstrip("."), inner))
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.ndim in (1, 2) and value.size:
            wide = [value] if value.ndim == 1 else value if value.shape[0] < value.shape[1] else value.T
            yield from ((stem + f" {number + 1}" * (value.ndim == 2), each) for number, each in enumerate(wide))

    try:
        found = dict(arrays("", scipy.io.loadmat(source, appendmat=False, simplify_cells=True)))
    except NotImplementedError:
        raise InputError("this is MATLAB's format 7.3. Save it with: save(name, '-v7')") from None
    except Exception as error:
        raise InputError(f"this is no MATLAB file that can be read ({error!s:.100}).") from None
    if not (longest := max(map(len, found.values()), default=0)):
        raise InputError("there is no array of numbers.")
    columns = {name: each for name, each in found.items() if len(each) == longest}
    return Table(source, list(columns), np.column_stack(list(columns.values())).astype(float))
