"""Tables in Excel's and MATLAB's files."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, unknown
from linkwork.files import cells
from linkwork.files.table import Table


def read_workbook(source: str, sheet: str | None, decimal: str | None) -> Table:
    import openpyxl

    try:
        with zipfile.ZipFile(source) as archive, warnings.catch_warnings(action="ignore"):
            if (size := sum(each.file_size for each in archive.infolist())) > cells.MOST_BYTES:
                raise InputError(f"it unpacks to {size:,} bytes, and the limit is {cells.MOST_BYTES:,}.")
            book = openpyxl.load_workbook(io.BytesIO(Path(source).read_bytes()), read_only=True, data_only=True)
            sheets = {}
            for each in book.worksheets:
                each.reset_dimensions()
                sheets[each.title] = [["" if x is None else cells.cleaned(str(x)) for x in row] for row in each.values]
    except InputError:
        raise
    except Exception as error:  # Damage can show as almost any error.
        raise InputError(f"this is no Excel workbook that can be read ({error!s:.100}).") from None
    if sheet is not None and sheet not in sheets:
        raise unknown("sheet", sheet, sheets)
    numeric = (name for name, rows in sheets.items() if sum(map(cells.has_number, rows)) > 1)
    names = [sheet] if sheet else list(numeric)
    if len(names) != 1:
        raise InputError(f"say which sheet to read, with sheet=. It has: {listing(sheets)}.")
    titles, first = cells.split_head(sheets[names[0]][: cells.SAMPLE])
    return cells.table_of(source, titles, list(enumerate(sheets[names[0]], start=1))[first:], decimal)


def read_matlab(source: str) -> Table:
    """The columns are those of the longest arrays, in structures too."""
    import scipy.io

    def arrays(stem: str, value: object) -> Iterator[tuple[str, Floats]]:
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
