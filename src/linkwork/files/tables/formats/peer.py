"""PEER's records of ground motion (.AT2, .VT2 and .DT2): a header, and then one series, several values to a line."""

import re

import numpy as np

from linkwork.errors import InputError
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile
from linkwork.files.tables.titles import Title

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]?\d+)?"
# The newer form of the header's last line, and the older.
_SIZES = (rf"\bNPTS\s*=\s*(\d+)[\s,]+DT\s*=\s*({_NUMBER})", rf"^\s*(\d+)\s+({_NUMBER})\s+NPTS[\s,]+DT")
_SERIES = re.compile(r"(acceleration|velocity|displacement)\b.*?\bin (?:units of )?([a-z/^*\d]+)", re.IGNORECASE)


def read(text: TextFile) -> Contents | None:
    matches = ((n, re.search(form, line, re.IGNORECASE)) for n, line in enumerate(text.head[:8]) for form in _SIZES)
    last, sizes = next(((n, found) for n, found in matches if found), (0, None))
    if sizes is None:
        return None
    count, step = int(sizes[1]), float(sizes[2])
    if not (count and step > 0):
        raise InputError(f"line {last + 1} must give NPTS and DT above zero.")
    values = list[float]()
    for number, line in enumerate(text.lines()[last + 1 :], start=last + 2):
        if rest := re.sub(_NUMBER, "", line).strip(" \t\x1a"):
            if len(values) >= count:
                break
            raise InputError(f'line {number} has "{rest:.40}", where numbers should be.')
        values += map(float, re.findall(_NUMBER, line))  # A minus sign may be all that parts two of them.
    if len(values) < count or any(values[count:]):  # Zeros may fill the last line up.
        raise InputError(f"its header says NPTS = {count:,}, but it has {len(values):,} values. Is the file whole?")
    series = next(filter(None, map(_SERIES.search, reversed(text.head[: last + 1]))), None)
    title = Title.of(series[1].lower(), series[2].lower()) if series else Title.of("acceleration").guessing("g")
    columns = [np.arange(count) * step, np.array(values[:count])]
    return Contents("PEER record", [Title.of("time", "s"), title], columns, {"encoding": text.encoding})
