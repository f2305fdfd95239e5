"""Logs from Arduino's serial monitor, with its "10:15:32.000 -> " stamps, or its plotter's "x:1.2" labels."""

import re
from collections import Counter

from linkwork.files.tables.cells import is_numeric
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile
from linkwork.files.tables.grid import contents_of
from linkwork.files.tables.titles import Title

_STAMP = re.compile(r"(\d+:\d\d:\d\d\.\d+) -> ?")
_LABELLED = re.compile(r"([^\W\d][\w.()/]*) ?[:=] ?([-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan))(?:[\s,;]+|$)")


def read(text: TextFile) -> Contents | None:
    sample = [line for line in text.head if line.strip()]
    if 2 * sum(bool(_STAMP.match(line) or _is_labelled(line)) for line in sample) <= max(len(sample), 2):
        return None
    parsed = [(number, *_parsed(line)) for number, line in enumerate(text.lines(), start=1)]
    numeric = [each for each in parsed if each[3] and all(is_numeric(cell) or cell == "nan" for cell in each[3])]
    if not numeric:
        return None
    [((labels, width), _)] = Counter((labels, len(cells)) for _, _, labels, cells in numeric).most_common(1)
    # What else the sketch printed is left out, and so is a line that the monitor cut short.
    kept = [each for each in numeric if (each[2], len(each[3])) == (labels, width)]
    above = (cells for number, *_, cells in reversed(parsed[: kept[0][0] - 1]) if len(cells) == width)
    titles = [Title.of(each) for each in list(labels) or next(above, [""] * width)]
    stamped = [Title.of("stamp")] * bool(kept[0][1])
    rows = [(number, [stamp] * len(stamped) + cells) for number, stamp, _, cells in kept]
    return contents_of("serial monitor", stamped + titles, rows, ".", {"encoding": text.encoding})


def _is_labelled(line: str) -> bool:
    return bool(line.strip()) and not _LABELLED.sub("", line.strip())


def _parsed(line: str) -> tuple[str, tuple[str, ...], list[str]]:
    """Its stamp, labels and cells."""
    stamp = _STAMP.match(line)
    rest = line[stamp.end() if stamp else 0 :].strip()
    if _is_labelled(rest):
        labels, cells = zip(*_LABELLED.findall(rest), strict=True)
        return stamp[1] if stamp else "", labels, list(cells)
    return (
        stamp[1] if stamp else "",
        (),
        re.split(r"\s*[,;\t]\s*" if re.search("[,;\t]", rest) else " +", rest.rstrip(",;")),
    )
