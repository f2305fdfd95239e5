"""`read_table`: text, Excel and MATLAB files of numbers."""

import csv
import os
from pathlib import Path

from linkwork.errors import InputError
from linkwork.files import cells
from linkwork.files.delimited import START, read_delimited
from linkwork.files.table import Table
from linkwork.files.text import read_bytes
from linkwork.files.workbooks import read_matlab, read_workbook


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
        content = read_bytes(Path(path), cells.MOST_BYTES, START)
        if content.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError("this is an old Excel file. Save it as .xlsx or as CSV.")
        if content.startswith(b"MATLAB"):
            return read_matlab(source)
        if content.startswith(b"PK\x03\x04"):
            return read_workbook(source, sheet, decimal)
        return read_delimited(source, content, delimiter, decimal)
    except (InputError, csv.Error) as error:
        raise InputError(str(error)).inside(source, key="file") from None
