"""Motion capture in C3D, by ezc3d. Its markers and its analogue channels have different rates, so each is a sheet."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, extra, require_known, warn
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.options import Options
from linkwork.files.tables.titles import Title

_MIPS = b"\x56"  # The processor whose words have their high byte first.
_Columns = Iterator[tuple[Title, Floats]]


def read(source: str, start: bytes, options: Options) -> Contents | None:
    if start[1:2] != b"P" or not (0 < start[0] < 9 or source.lower().endswith(".c3d")):
        return None
    require_known("sheet", [sheet := options.sheet or "markers"], _SHEETS)
    ezc3d = extra("ezc3d", "a C3D file", "c3d")
    try:
        file = ezc3d.c3d(source, extract_forceplat_data=sheet == "plates")
    except Exception as error:  # Damage can show as almost any error.
        raise InputError(f"this is no C3D file that can be read ({error!s:.100}).") from None
    frames, samples = (file["header"][each] for each in ("points", "analogs"))
    # ezc3d takes a file that was cut off for a shorter one. The header's fifth word is the last frame, from 1.
    promised = int.from_bytes(start[8:10], "big" if start[512 * start[0] - 509 :].startswith(_MIPS) else "little")
    if frames["last_frame"] + 1 < promised:
        warn(f"{source}: it ends at frame {frames['last_frame'] + 1:,}, but its header says {promised:,}. Is it whole?")
    found, rate = list(_SHEETS[sheet](file)), (frames if sheet == "markers" else samples)["frame_rate"]
    if not (found and len(found[0][1]) and rate > 0):
        raise InputError(f"it has no {sheet}. With sheet=, choose one of: {', '.join(_SHEETS)}.")
    times = frames["first_frame"] / (frames["frame_rate"] or rate) + np.arange(len(found[0][1])) / rate
    titles, columns = zip((Title.of("time", "s"), times), *found, strict=True)
    return Contents("C3D", titles, columns, {"sheet": sheet})


def _listed(group: Any, key: str) -> list[str]:
    """A list of more than 255 goes on as KEY2, KEY3 and so on."""
    return [
        each for name in (key, *(f"{key}{n}" for n in range(2, 99))) if name in group for each in group[name]["value"]
    ]


def _vector(name: str, unit: str, values: Floats) -> _Columns:
    return ((Title.of(f"{name}.{axis}", unit), row) for axis, row in zip("xyz", values, strict=False))


def _markers(file: Any) -> _Columns:
    """A model's angles, forces, moments and powers are stored among the markers, with units of their own."""
    group, points = file["parameters"]["POINT"], file["data"]["points"]
    units = {
        name: "".join(_listed(group, f"{kind}_UNITS")[:1])
        for kind in ("ANGLE", "FORCE", "MOMENT", "POWER", "SCALAR")
        for name in _listed(group, f"{kind}S")
    }
    for name, values in zip(_listed(group, "LABELS"), points.swapaxes(0, 1), strict=False):
        yield from _vector(name, units.get(name, "".join(_listed(group, "UNITS")[:1])), values)


def _analogs(file: Any) -> _Columns:
    group = file["parameters"]["ANALOG"]
    names = _listed(group, "LABELS")
    titles = map(Title.of, names, _listed(group, "UNITS") + [""] * len(names))
    return zip(titles, file["data"]["analogs"][0], strict=False)


def _plates(file: Any) -> _Columns:
    """The ground's reaction and its centre of pressure, in the laboratory's axes."""
    for number, plate in enumerate(file["data"]["platform"], start=1):
        yield from _vector(f"plate{number}.force", plate["unit_force"], plate["force"])
        yield from _vector(f"plate{number}.cop", plate["unit_position"], plate["center_of_pressure"])
        yield from _vector(f"plate{number}.moment", plate["unit_moment"], plate["moment"])


_SHEETS = {"markers": _markers, "analogs": _analogs, "plates": _plates}
