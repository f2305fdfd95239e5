"""Signals in a scenario, and the tables that they read."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from linkwork.errors import InputError, listing, unknown
from linkwork.files.reading import read_table
from linkwork.model import signals
from linkwork.arrays import Floats
from linkwork.units import each_to_si, factor

READING = ("delimiter", "decimal", "sheet")

# The key by which a signal, a log and a policy are known, and the key of the file that each reads.
_FILE_KEYS = {"signal": "file", "outputs": "file", "scales": "weights"}


def is_signal(given: object) -> bool:
    return isinstance(given, dict)


def _file_keys(tables: object) -> Iterator[tuple[dict[str, Any], str]]:
    """Each table that names a file to read, with the key that does."""
    if isinstance(tables, dict):
        places = [(tables, key) for mark, key in _FILE_KEYS.items() if mark in tables] + [(tables.get("urdf"), "file")]
        yield from (
            (table, key) for table, key in places if isinstance(table, dict) and isinstance(table.get(key), str)
        )
    for each in tables.values() if isinstance(tables, dict) else tables if isinstance(tables, list) else ():
        yield from _file_keys(each)


def anchor_files(tables: object, folder: Path) -> None:
    """Make the paths of the files that a scenario reads absolute, taking them from `folder`."""
    for table, key in _file_keys(tables):
        table[key] = str(folder.absolute() / table[key])


def files_of(tables: object) -> list[Path]:
    return [Path(table[key]) for table, key in _file_keys(tables)]


def takes_seed(tables: object) -> bool:
    """Whether there is a random signal in them that has no seed of its own."""
    if isinstance(tables, dict) and (make := signals.KINDS.get(str(tables.get("signal")))):
        return "seed" in inspect.signature(make).parameters and "seed" not in tables
    children = tables.values() if isinstance(tables, dict) else tables if isinstance(tables, list) else ()
    return any(map(takes_seed, children))


def signal(settings: dict[str, Any], unit: str, seed: int) -> signals.Signal:
    """Build a signal from its table, whose values are converted in place."""
    kind = settings.get("signal")
    if not isinstance(kind, str) or kind not in signals.KINDS:
        raise unknown("signal", kind, signals.KINDS, key="signal")
    keys = inspect.signature(signals.KINDS[kind]).parameters
    read = _from_file(settings, unit) if kind == "table" and "file" in settings else {}
    for key in keys:
        if keys[key].default is inspect.Parameter.empty and key not in settings and key not in read:
            raise InputError.of(key, f"is missing.")
    for key in settings.keys() - {"signal", *(("file", "column", "unit", *READING) if read else ())}:
        if key not in keys or key in read:
            raise unknown("key", key, keys.keys() - read.keys())
        if key != "hold":
            settings[key] = each_to_si(key, settings[key], signals.unit_of(key, unit))
    arguments = ({"seed": seed} if "seed" in keys else {}) | {key: settings[key] for key in keys if key in settings}
    return signals.KINDS[kind](**arguments, **read)


def _from_file(settings: dict[str, Any], unit: str) -> dict[str, Floats]:
    """The time is the column that is called so, or else the first. Columns are counted from 1."""
    if not isinstance(settings["file"], str):
        raise InputError.of("file", f"must be a path in quotes, but is {settings['file']!r:.80}.")
    anchor_files(settings, Path())
    table = read_table(settings["file"], **{key: str(settings[key]) for key in READING if key in settings})
    time = table.time_name() or table.names[0]
    others = [name for name in table.names if name != time]
    chosen = settings.get("column")
    if chosen is None and len(others) != 1:
        raise InputError.of("column", f"is missing. Say which has the values, of: {listing(table.names)}.")
    column = others[0] if chosen is None else chosen - 1 if isinstance(chosen, int) and chosen > 0 else str(chosen)
    size = factor("unit", str(settings.get("unit", table.unit(column))), unit)
    return {"times": table.seconds(time), "values": table.whole(column) * size}
