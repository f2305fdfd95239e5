"""Spreadsheets: .xlsx and .ods by calamine, and .xls by xlrd. Times are read as they are stored, not as they show."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterable
from typing import Any

from linkwork.errors import InputError, listing, require_known
from linkwork.files.tables.cells import cleaned, has_number
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.formats.extents import check_extents
from linkwork.files.tables.grid import Row, contents_of
from linkwork.files.tables.header import SAMPLE, header_of
from linkwork.files.tables.options import Options

_TIMES = (datetime.date, datetime.time, datetime.timedelta)
_DAY = datetime.timedelta(days=1)


def read(source: str, start: bytes, options: Options) -> Contents | None:
    if not (old := start.startswith(b"\xd0\xcf\x11\xe0")) and not start.startswith(b"PK\x03\x04"):
        return None
    try:
        sheet, rows = (_old_sheet if old else _sheet)(source, options.sheet)
    except InputError:
        raise
    except Exception as error:  # Damage can show as almost any error.
        raise InputError(f"this is no workbook that can be read ({error!s:.100}).") from None
    header = header_of(source, _as_text(rows[: SAMPLE + (options.header or 0)]), options.header)
    body = list(enumerate(rows, start=1))[header.first :]
    return contents_of("workbook", header.titles, body, options.decimal, {"sheet": sheet, "header": header.line})


def _as_text(rows: Iterable[Iterable[object]]) -> list[list[str]]:
    return [[cleaned(str(cell)).removesuffix(".0") for cell in row] for row in rows]


def _chosen(wanted: str | None, names: list[str], head: Any) -> str:
    """The one sheet that has numbers. `head` gives the first rows of a sheet."""
    if wanted is not None:
        require_known("sheet", [wanted], names)
        return wanted
    numeric = [name for name in names if len(names) == 1 or sum(map(has_number, _as_text(head(name)))) > 1]
    if len(numeric) != 1:
        raise InputError(f"say which sheet to read, with sheet=. It has: {listing(names)}.")
    return numeric[0]


def _sheet(source: str, wanted: str | None) -> tuple[str, list[Row]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    def rows_of(book: Any, name: str, most: int | None = None) -> list[list[Any]]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return sheet.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)

    with open(source, "rb") as file, zipfile.ZipFile(file) as archive:
        check_extents(archive)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        name = _chosen(wanted, names, lambda name: rows_of(book, name, SAMPLE))
        stored = shown = rows_of(book, name)
        if any(isinstance(cell, _TIMES) for row in shown for cell in row) and "xl/styles.xml" in archive.namelist():
            stored = rows_of(CalamineWorkbook.from_filelike(_without_styles(archive)), name)
    return name, [list(map(_cell, *pair)) for pair in zip(shown, stored, strict=True)]


def _without_styles(archive: zipfile.ZipFile) -> io.BytesIO:
    """Calamine rounds a cell that is formatted as a time to milliseconds. In this copy, none is."""
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as bare:
        for name in archive.namelist():
            if name != "xl/styles.xml" and not name.startswith("xl/media/"):
                bare.writestr(name, archive.read(name))
    copy.seek(0)
    return copy


def _old_sheet(source: str, wanted: str | None) -> tuple[str, list[Row]]:
    import xlrd

    def rows_of(name: str) -> list[Row]:
        return [list(map(cell_of, row)) for row in book.sheet_by_name(name).get_rows()]

    def cell_of(cell: Any) -> str | float:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _cell(xlrd.xldate_as_datetime(cell.value, book.datemode), cell.value)
        return xlrd.error_text_from_code[cell.value] if cell.ctype == xlrd.XL_CELL_ERROR else _cell(cell.value, None)

    with xlrd.open_workbook(source, logfile=io.StringIO(), ragged_rows=True) as book:
        name = _chosen(wanted, book.sheet_names(), lambda name: rows_of(name)[:SAMPLE])
        return name, rows_of(name)


def _cell(shown: Any, stored: object) -> str | float:
    """A time becomes text, as it would be in a CSV file. Excel stores it in days."""
    if isinstance(shown, float | int) and not isinstance(shown, bool):
        return float(shown)
    if isinstance(shown, _TIMES) and isinstance(stored, float | int):
        if not isinstance(shown, datetime.date) or shown.year < 1905:  # A long duration shows as a day in 1900.
            return _duration(stored * 86_400)
        day = datetime.datetime(shown.year, shown.month, shown.day)
        rounded_up = isinstance(shown, datetime.datetime) and shown == day and stored % 1 > 0.5
        return str(day + _DAY * (stored % 1 - rounded_up))
    if isinstance(shown, datetime.timedelta):
        return _duration(shown.total_seconds())
    text = cleaned(str(getattr(shown, "value", shown)))  # An error, such as #DIV/0!, has a value.
    if long := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", text):  # As OpenDocument stores a day or more.
        return _duration(3600 * int(long[1]) + 60 * int(long[2]) + float(long[3]))
    return text


def _duration(seconds: float) -> str:
    whole, nanoseconds = divmod(round(abs(seconds) * 1e9), 10**9)
    return f"{'-' * (seconds < 0)}{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}.{nanoseconds:09}"
