"""LabVIEW's measurement files (.lvm), whose header has each channel's unit and the time between samples."""

from dataclasses import replace

from linkwork.files.tables.cells import number
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile, rows_of
from linkwork.files.tables.titles import Title


def read(text: TextFile) -> Contents | None:
    line = next((n for n, each in enumerate(text.head) if each.startswith("X_Value")), None)
    if line is None or not text.head[0].startswith("LabVIEW Measurement"):
        return None
    delimiter = "\t" if "\t" in text.head[line] else ","
    *above, names = rows_of(text.head[: line + 1], delimiter)
    facts = {row[0]: row[1:] + [""] * len(names) for row in above if row}
    units = ["", *facts.get("Y_Unit_Label", [""] * len(names))]
    titles = [Title.of(name, unit) for name, unit in zip(names, units, strict=False)]
    # Its column of times may be left empty.
    timed = not any(each.startswith(delimiter) for each in text.head[line + 1 :])
    titles[0] = Title("X_Value", "time", "s") if timed else Title.of("")
    found = text.below("LabVIEW", titles, line + 1, line + 1, delimiter)
    start, step = (number(facts.get(key, [""])[0].replace(",", "."), ".") or 0.0 for key in ("X0", "Delta_X"))
    return replace(found, rate=1 / step, start=start if start == start else 0.0) if step > 0 else found
