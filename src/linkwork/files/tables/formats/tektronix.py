"""Tektronix's TDS files, whose settings stand in the first columns, beside the times and the values."""

from dataclasses import replace

from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile, rows_of
from linkwork.files.tables.titles import Title


def read(text: TextFile) -> Contents | None:
    rows = list(rows_of(text.head[:20], ","))
    if len(rows[0]) < 5 or rows[0][0] != "Record Length":
        return None
    facts = {row[0]: row[1] for row in rows if len(row) > 1}
    found = text.below("oscilloscope", [Title.of("")] * len(rows[0]), 0, 0, ",")
    if (width := len(found.titles)) > 5:  # Several channels side by side, which the user must choose from.
        return found
    channel = Title(f"column {width}", facts.get("Source", "value"), facts.get("Vertical Units", "V"))
    time = Title(f"column {width - 1}", "time", facts.get("Horizontal Units", "s"))
    return replace(found, titles=[*found.titles[:-2], time, channel])
