"""Reading a table of numbers from a text file."""

import csv
import math
import re
import unicodedata
from pathlib import Path

import numpy as np

from linkwork.errors import InputError
from linkwork.files.text import read_text
from linkwork.model.system import Floats

MOST_BYTES = 200_000_000


def read_columns(path: Path) -> tuple[list[str], Floats]:
    """The columns' titles, and the rows. Columns are parted by semicolons, tabs, commas or spaces.

    The titles are the last line above the numbers. Empty lines, and those that begin with #, are passed over.
    """
    try:
        return _parsed(unicodedata.normalize("NFKC", read_text(path, MOST_BYTES)))
    except InputError as error:
        raise InputError(f"{path}: {error}", key="file") from None


def _parsed(text: str) -> tuple[list[str], Floats]:
    lines = {number: line for number, line in enumerate(text.split("\n"), start=1) if line.strip(' \t,;"')}
    last = next((line for line in reversed(lines.values()) if not line.lstrip().startswith("#")), "")
    mark = next((mark for mark in ";\t," if mark in last.strip()), " ")
    titles, rows = list[str](), list[list[float]]()
    for number, line in lines.items():
        cells, remark = _cells(line.lstrip("# "), mark), line.lstrip().startswith("#")
        values = [_number(cell, mark) for cell in cells]
        fits = len(cells) == len(_cells(last, mark))
        if not rows and (remark or not fits or not any(map(math.isfinite, values))):
            if fits and not remark and len(titles) == len(cells):  # A row of units.
                cells = [f"{title} ({unit.strip('()[]')})" for title, unit in zip(titles, cells, strict=True)]
            titles = cells if fits else titles
        elif not remark:
            for cell in (cell for cell, value in zip(cells, values, strict=True) if not math.isfinite(value)):
                raise InputError(f'line {number} has "{cell:.40}" where a number should be.')
            if rows and len(values) != len(rows[0]):
                raise InputError(f"line {number} has {len(values)} values, but those above have {len(rows[0])}.")
            rows.append(values)
    if not rows:
        raise InputError("there is no row of numbers.")
    return titles or [f"column {number + 1}" for number in range(len(rows[0]))], np.array(rows)


def _cells(line: str, mark: str) -> list[str]:
    if mark == " ":  # A unit stays with its title.
        return re.split(r"\s+(?![(\[\s])", line.strip())
    try:
        return [
            cell.strip() for cell in next(csv.reader([line.rstrip(mark + " ")], delimiter=mark, skipinitialspace=True))
        ]
    except csv.Error:
        return [line]


def _number(cell: str, mark: str) -> float:
    """NaN if it is none. Where commas do not part the columns, they are decimal commas."""
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-").replace(",", "," if mark == "," else "."))
    except ValueError:
        return math.nan
