"""Vicon Nexus's CSV files. Each block, such as Devices or Trajectories, has its own rate, and is a sheet."""

import re
from dataclasses import replace

from linkwork.errors import require_known
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile, rows_of
from linkwork.files.tables.grid import contents_of
from linkwork.files.tables.titles import Title

_BLOCK = re.compile(
    r"(Devices|Trajectories|Joints|Segments|Model Outputs)\W*\n(\d+(?:\.\d+)?)\W*\n.*\nFrame(\W)Sub Frame"
)


def read(text: TextFile) -> Contents | None:
    if not _BLOCK.search("\n".join(text.head)):
        return None
    lines = text.lines()
    heads = (n - 3 for n, line in enumerate(lines) if n > 2 and line.startswith("Frame"))
    blocks = {found[1]: (n, found) for n in heads if (found := _BLOCK.match("\n".join(lines[n : n + 4])))}
    if not blocks:
        return None
    require_known("sheet", [sheet := text.options.sheet or list(blocks)[-1]], blocks)
    line, (_, rate, delimiter) = blocks[sheet][0], blocks[sheet][1].groups()
    end = min((n for n, _ in blocks.values() if n > line), default=len(lines))
    groups, names, units, *rows = rows_of(lines[line + 2 : end], delimiter)
    titles, owner, padding = list[Title](), "", [""] * len(names)
    for place, (group, name, unit) in enumerate(zip(groups + padding, names, units + padding, strict=False), start=1):
        # A name that is there more than once takes its marker's or device's, and is still found by its place.
        owner = group.rpartition(":")[2] or owner
        own = f"{name} {place}" if name in names[: place - 1] else name
        whole = f"{owner}.{name}" if name and names.count(name) > 1 else name
        titles.append(Title(own, whole, unit))
    form = {"encoding": text.encoding, "sheet": sheet}
    block = contents_of("Vicon", titles, list(enumerate(rows, start=line + 6)), text.options.decimal, form)
    return replace(block, rate=float(rate))
