"""OpenSim's motions and storages (.mot and .sto). They are in SI, but their angles may be in degrees."""

import re
from dataclasses import replace

from linkwork.errors import InputError
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.delimited import TextFile

# Only the model knows which coordinates are angles. These are OpenSim's usual names for what is not one,
# and for what is.
_NO_ANGLE = re.compile(r"(^|_)[tpv][xyz](\b|_)|_[XYZ]$|force|torque|moment|activation|length|power")
_ANGLE = re.compile(r"angle|flex|ext|rot|tilt|list|add|abd|bend|sup|dev|elv|pitch|roll|yaw|theta|(^|_)r[xyz]\b")
_RATE = re.compile(r"(_u|_vel|/speed)$")


def read(text: TextFile) -> Contents | None:
    end = next((n for n, line in enumerate(text.head) if re.fullmatch(r"\W*endheader\W*", line)), None)
    if end is None:
        return None
    if (line := next((n for n in range(end + 1, len(text.head)) if text.head[n].strip()), None)) is None:
        raise InputError("there is nothing after endheader.")
    header = "\n".join(text.head[:end]).lower()
    stated = re.search(r"indegrees\s*=\s*(\w+)", header) or re.search(r"angles are in (\w+)", header)
    angle = stated and ("deg" if stated[1] in ("yes", "degrees") else "rad")
    found = text.plain("OpenSim", line + 1)
    titles = [
        each.guessing(f"{angle}/s" if _RATE.search(each.name) else angle, sure=bool(_ANGLE.search(each.name)))
        if angle and not _NO_ANGLE.search(each.name)
        else each
        for each in found.titles[1:]
    ]
    first = found.titles[0]
    return replace(found, titles=[replace(first, unit=first.unit or "s") if first.timeliness else first, *titles])
