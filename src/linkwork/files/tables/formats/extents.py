"""How far a workbook's values reach. Calamine lays out every cell up to the farthest, so this is checked first."""

import re
import zipfile
from collections.abc import Iterator

from linkwork.errors import InputError
from linkwork.files.tables.contents import MOST_BYTES

# A cell takes some hundred bytes on its way in. A full sheet of Excel's has 1,048,576 rows.
MOST_CELLS = 25_000_000
# Above this many cells, a sheet that is nearly all empty is taken for a slip.
_SPARSE = 2_000_000

_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br=["\']([A-Z]+)(\d+)["\'][^>]*(?<!/)>(?!</)')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s/>])([^>]*)>")
_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated=["\'](\d+)')


def check_extents(archive: zipfile.ZipFile) -> None:
    if (size := sum(each.file_size for each in archive.infolist())) > MOST_BYTES:
        raise InputError(f"it unpacks to {size:,} bytes, and the limit is {MOST_BYTES:,}.")
    for name in archive.namelist():
        if name == "content.xml":
            _check_open_document(_blocks(archive, name))
        elif "worksheets/" in name and name.endswith(".xml"):
            _check_excel(_blocks(archive, name))


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A tag that is cut in two is missed, which makes no difference to a large sheet. A small one is one block."""
    with archive.open(name) as part:
        yield from iter(lambda: part.read(10_000_000), b"")


def _check(rows: int, columns: int, filled: int) -> None:
    reach = f"a sheet's values reach row {rows:,} and column {columns:,}"
    if rows * columns > max(_SPARSE, 50 * filled):
        raise InputError(f"{reach}, though it has only {filled:,}. Delete the stray ones.")
    if rows * columns > MOST_CELLS:
        raise InputError(f"{reach}, and the limit is {MOST_CELLS:,} cells. Save it as CSV.")


def _check_excel(blocks: Iterator[bytes]) -> None:
    rows, letters, filled = 0, {b"A"}, 0
    for cells in filter(None, map(_CELL.findall, blocks)):
        rows, filled = max(rows, *(int(row) for _, row in cells)), filled + len(cells)
        letters |= {column for column, _ in cells}
    _check(rows, max(sum((c - 64) * 26**n for n, c in enumerate(reversed(each))) for each in letters), filled)


def _check_open_document(blocks: Iterator[bytes]) -> None:
    """Rows and cells may be repeated, empty or not."""
    row = column = height = rows = columns = filled = 0
    for kind, attributes in (each.groups() for block in blocks for each in _ODS_TAG.finditer(block)):
        repeats = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
        if kind == b"table":
            _check(rows, columns, filled)
            row = rows = columns = filled = 0
        elif kind == b"table-row":
            row, column, height = row + repeats, 0, repeats
        else:
            column += repeats
            if b"value-type" in attributes:
                rows, columns, filled = row, max(columns, column), filled + height * repeats
    _check(rows, columns, filled)
