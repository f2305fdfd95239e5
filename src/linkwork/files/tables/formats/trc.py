"""Markers from motion capture (.trc). Each has the columns NAME.x, NAME.y and NAME.z."""

import re
from dataclasses import replace

import numpy as np

from linkwork.errors import InputError
from linkwork.files.tables.cells import NotANumber, filled, has_number, number
from linkwork.files.tables.contents import Contents, is_blank
from linkwork.files.tables.delimited import TextFile, rows_of
from linkwork.files.tables.titles import Title
from linkwork.files.tables.values import values_of


def read(text: TextFile) -> Contents | None:
    lines = [n for n, line in enumerate(text.head) if re.search(r"\w", line)]
    if not lines or not (mark := re.match(r'"?PathFileType"?(\W)', text.head[lines[0]])):
        return None
    delimiter = text.options.delimiter or mark[1]
    rows = list(rows_of((text.head[n] for n in lines[:6]), delimiter))
    if len(rows) < 6 or len(rows[3]) < 3 or has_number(rows[4]):
        raise InputError("a .trc file has five lines of header, the fourth with the markers' names, and then frames.")
    facts = dict(zip(rows[1], rows[2], strict=False))
    frame, time, *markers = filter(None, rows[3])
    if (axes := sum(map(bool, rows[4]))) > 3 * len(markers):
        raise InputError(f"line {lines[3] + 1} names {len(markers)} markers, but the next has {axes} coordinates.")
    titles = [Title.of(f"{marker}.{axis}", facts.get("Units", "")) for marker in markers for axis in "xyz"]
    titles = [Title.of(frame), Title.of(time, "s"), *titles]
    titles += [Title.of("")] * (filled(rows[5]) - len(titles))
    found = text.below("TRC markers", titles, lines[3] + 1, lines[5], delimiter)
    # Cortex also names its virtual markers, but gives them neither coordinates nor numbers.
    kept = [n for n, column in enumerate(found.columns) if n < axes + 2 or not is_blank(column)]
    found = replace(found, titles=[found.titles[n] for n in kept], columns=[found.columns[n] for n in kept])
    return _with_exact_times(found, number(facts.get("DataRate", "").replace(",", "."), "."))


def _with_exact_times(found: Contents, rate: float | None) -> Contents:
    """The times are often rounded to milliseconds, which would spoil a derivative. The frames and the rate are not."""
    try:
        frames, times = (values_of(each, str(found.form["decimal"]), "", None).numbers for each in found.columns[:2])
    except NotANumber:
        return found
    for first in (1, 0, frames[0] - times[0] * rate) if rate and rate > 0 else ():
        if np.abs((exact := (frames - first) / rate) - times).max() <= 1.001e-3:
            return replace(found, columns=[frames, exact, *found.columns[2:]])
    return found
