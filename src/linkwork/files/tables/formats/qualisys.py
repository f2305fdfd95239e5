"""Qualisys's TSV files of markers, which are in millimetres and need not have a row of titles."""

import re
from dataclasses import replace

from linkwork.files.tables.cells import is_numeric, number
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile, rows_of
from linkwork.files.tables.titles import Title


def read(text: TextFile) -> Contents | None:
    if not text.head[0].startswith("NO_OF_FRAMES"):
        return None
    rows = list(rows_of(text.head, "\t"))
    facts = {row[0]: list(filter(None, row[1:])) for row in rows if row and not is_numeric(row[0])}
    first = next((n for n, row in enumerate(rows) if row and is_numeric(row[0])), None)
    if first is None or not (facts.get("MARKER_NAMES") and facts.get("FREQUENCY")):
        return None
    if titled := any(cell.endswith(" X") for cell in rows[first - 1]):
        titles = [Title.of(cell, "mm" if re.search(" [XYZ]$", cell) else "") for cell in rows[first - 1]]
    else:
        names = [f"{marker}.{axis}" for marker in facts["MARKER_NAMES"] for axis in "xyz"]
        leading = ["Frame", "Time"] * (len(rows[first]) >= len(names) + 2)
        titles = [Title(f"column {n}", name, "mm" * (name in names)) for n, name in enumerate(leading + names, start=1)]
    found = text.below("Qualisys", titles, first * titled, first, "\t")
    return replace(found, rate=number(facts["FREQUENCY"][0], "."))
