"""Signals in a scenario, and the tables that they read."""

import inspect
import re
from pathlib import Path
from typing import Any

from linkwork.errors import InputError, unknown
from linkwork.files.columns import read_columns
from linkwork.model import signals
from linkwork.model.system import Floats
from linkwork.scenario.units import to_si

# Records of ground motion are in g, and are converted with the gravity that mechanisms have by default.
_G = "9.81 m/s^2"


def is_signal(given: object) -> bool:
    return isinstance(given, dict)


def anchor_files(tables: object, folder: Path) -> None:
    """Make the paths of the files that signals and controllers read absolute, taking them from `folder`."""
    if isinstance(tables, dict):
        for mark, key in (("signal", "file"), ("outputs", "file"), ("scales", "weights")):
            if mark in tables and isinstance(tables.get(key), str):
                tables[key] = str(folder.absolute() / tables[key])
    for each in tables.values() if isinstance(tables, dict) else tables if isinstance(tables, list) else ():
        anchor_files(each, folder)


def signal(settings: dict[str, Any], unit: str, seed: int) -> signals.Signal:
    """Build a signal from its table, whose values are converted in place."""
    kind = settings.get("signal")
    if not isinstance(kind, str) or kind not in signals.KINDS:
        raise unknown("signal", kind, signals.KINDS, key="signal")
    keys = inspect.signature(signals.KINDS[kind]).parameters
    read = _from_file(settings, unit) if kind == "table" and "file" in settings else {}
    for key in keys:
        if keys[key].default is inspect.Parameter.empty and key not in settings and key not in read:
            raise InputError(f"{key} is missing.", key=key)
    for key in settings.keys() - {"signal", *(("file", "column", "unit") if read else ())}:
        if key not in keys or key in read:
            raise unknown("key", key, keys.keys() - read.keys())
        given, wanted = settings[key], signals.unit_of(key, unit)
        if key != "hold":
            settings[key] = (
                [to_si(key, each, wanted) for each in given] if isinstance(given, list) else to_si(key, given, wanted)
            )
    arguments = ({"seed": seed} if "seed" in keys else {}) | {key: settings[key] for key in keys if key in settings}
    return signals.KINDS[kind](**arguments, **read)


def _from_file(settings: dict[str, Any], unit: str) -> dict[str, Floats]:
    """The first column is the time. A title may end in its unit, as in "time (ms)" or "acc [g]"."""
    if not isinstance(settings["file"], str):
        raise InputError(f"file must be a path in quotes, but is {settings['file']!r:.80}.", key="file")
    anchor_files(settings, Path())
    titles, rows = read_columns(Path(settings["file"]))
    units = [found[1].strip() if (found := re.search(r"[(\[](.*)[)\]]$", title)) else "" for title in titles]
    chosen = settings.get("column", 2)
    if "column" not in settings and len(titles) != 2:
        raise InputError(
            f"column is missing: the file has {len(titles)} columns, and not a time and a value.", key="column"
        )
    if chosen not in (*titles, *range(1, len(titles) + 1)):
        raise unknown("column", chosen, titles, key="column")
    column = titles.index(chosen) if isinstance(chosen, str) else int(chosen) - 1
    own = str(settings.get("unit", units[column]))
    size = _G if own in ("g", "G") and unit == "m/s^2" else f"1 {own}" if unit else 1
    return {
        "times": rows[:, 0] * to_si("the unit of the time", f"1 {units[0]}", "s"),
        "values": rows[:, column] * to_si("unit", size, unit),
    }
