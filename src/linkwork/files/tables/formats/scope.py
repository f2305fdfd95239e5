"""Oscilloscope files that count samples, with the start and the step beside their row of units, as Rigol's do."""

import re
from dataclasses import replace

from linkwork.errors import InputError
from linkwork.files.tables.cells import NotANumber, filled, number
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile, rows_of
from linkwork.files.tables.titles import Title
from linkwork.files.tables.values import values_of


def read(text: TextFile) -> Contents | None:
    marks = (re.search(r'\bStart[" ]*([,;\t|])[" ]*Increment\W*$', line, re.IGNORECASE) for line in text.head[:-1])
    line, mark = next(((n, found) for n, found in enumerate(marks) if found), (0, None))
    if mark is None:
        return None
    below = next((n for n in range(line + 1, len(text.head)) if re.search(r"\w", text.head[n])), line)
    names, units = rows_of([text.head[line], text.head[below]], mark[1])
    width = filled(names) - 2
    if filled(units) != width + 2 or number(units[0].replace(",", "."), ".") is not None:
        return None  # Start and Increment are columns like any other.
    start, step = (number(cell.replace(",", "."), ".") for cell in units[width : width + 2])
    if start is None or step is None or not step > 0:
        raise InputError(f"line {below + 1} must end in the start and the increment of the time.")
    titles = [Title.of(names[0], "s"), *map(Title.of, names[1:width], units[1:width])]
    found = text.below("oscilloscope", titles, line + 1, below + 1, mark[1])
    try:
        counts = values_of(found.columns[0], str(found.form["decimal"]), "", None).numbers
    except NotANumber:
        return found  # The table names the line, when the times are asked for.
    return replace(found, columns=[start + step * counts, *found.columns[1:]])
