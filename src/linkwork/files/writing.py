"""Writing tables as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import ArrayLike

from linkwork.arrays import Floats

_ROWS_AT_ONCE = 2000


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a user's name as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """Rows that may have text in them, under the keys of the first."""
    with path.open("w", newline="", encoding="utf-8") as file:
        rows: list[Iterable[object]] = [records[0], *(record.values() for record in records)]
        cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
        csv.writer(file, lineterminator="\n").writerows(cells)


def heading_of(names: Sequence[str]) -> str:
    """The first line of a CSV file."""
    csv.writer(heading := io.StringIO(), lineterminator="\n").writerow(map(as_text, names))
    return heading.getvalue()


def write_csv(path: Path, names: Sequence[str], rows: Floats) -> None:
    """Each number is written in the fewest digits that read back as the same double."""
    with path.open("wb") as file:
        file.write(heading_of(names).encode())
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            file.write(_lines(np.ascontiguousarray(rows[first : first + _ROWS_AT_ONCE])))


def _lines(rows: Floats) -> bytes:
    """A JSON writer formats numbers ten times as fast as Python does. It has no words for NaN and infinity."""
    if not np.isfinite(rows).all():
        return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist()).encode()
    return orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b"],[", b"\n") + b"\n"


def write_columns(path: Path, columns: Mapping[str, ArrayLike]) -> None:
    write_csv(path, list(columns), np.column_stack(list(columns.values())))
