"""`read_table`: tell a file's format from its first bytes, and give it to its reader."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path

from linkwork.errors import InputError, listing, warn
from linkwork.files.tables.contents import MOST_BYTES, Contents
from linkwork.files.tables.delimited import START, TextFile
from linkwork.files.tables.formats import (
    arduino,
    c3d,
    labview,
    matlab,
    opensim,
    peer,
    preamble,
    qualisys,
    scope,
    tektronix,
    trc,
    vicon,
    workbooks,
)
from linkwork.files.tables.options import Key, Options
from linkwork.files.tables.table import Table
from linkwork.files.tables.values import is_dated
from linkwork.files.text import read_bytes

# Each gives None for a file that is not of its format.
_BINARY = (workbooks.read, matlab.read, c3d.read)
_TEXT = [each.read for each in (trc, opensim, peer, scope, tektronix, labview, vicon, qualisys, arduino, preamble)]


def read_table(
    path: str | os.PathLike[str],
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    day_first: bool | None = None,
    units: Mapping[Key, str] | None = None,
    time: Key | None = None,
    rate: float | None = None,
    start: float | None = None,
) -> Table:
    """Read a table as people and instruments save it. Each argument takes the place of a guess.

    Args:
        delimiter: what parts the columns of a text file; " " for any spaces.
        decimal: "." or ",".
        sheet: of a workbook; or "markers", "analogs" or "plates" of a C3D file.
        encoding: of a text file, such as "cp932".
        header: the line that has the titles, from 1, or 0 for none. A text file is then read as a plain table.
        day_first: whether 03/04/2026 is in April.
        units: by column.
        time, rate: the column of the times; or the rows in a second. With both, the column counts frames.
        start: the time to give the first row, in seconds.
    """
    source = os.fspath(path)
    try:
        form = {"delimiter": delimiter, "decimal": decimal, "sheet": sheet, "encoding": encoding, "header": header}
        options = Options(**form, day_first=day_first, units=units, time=time, rate=rate, start=start)  # type: ignore[arg-type]
        contents = _contents(source, options)
    except InputError as error:
        raise error.inside(source, key="file") from None
    except csv.Error as error:
        raise InputError(str(error)).inside(source, key="file") from None
    if day_first is not None and not any(is_dated(column[0]) for column in contents.columns):
        warn(f"{source}: day_first has no effect, since no column has dates.")
    if idle := [key for key, given in form.items() if given is not None and key not in contents.form]:
        warn(f"{source}: {listing(idle)} has no effect on this format ({contents.format}).")
    return Table(source, contents, options)


def _contents(source: str, options: Options) -> Contents:
    start = read_bytes(Path(source), MOST_BYTES, START)
    if found := next(filter(None, (read(source, start, options) for read in _BINARY)), None):
        return found
    text = TextFile(source, start, options)
    readers = _TEXT if options.header is None else [preamble.read]
    return next(filter(None, (read(text) for read in readers)), None) or text.plain("text", options.header)
