"""Signals in a scenario, and the tables that they read."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeGuard

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite, listing, require_known, unknown
from linkwork.files.tables.options import Key
from linkwork.files.tables.record import Record
from linkwork.files.tables.table import Table
from linkwork.files.tables.timebase import time_names
from linkwork.model import signals
from linkwork.scenario.build.tables import READING, open_table
from linkwork.units import each_to_si

# The key by which a signal, a log and a policy are known, and the key of the file that each reads.
_FILE_KEYS = {"signal": "file", "outputs": "file", "scales": "weights"}


def is_signal(given: object) -> TypeGuard[dict[str, object]]:
    return isinstance(given, dict)


def _file_keys(tables: object) -> Iterator[tuple[dict[str, str], str]]:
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


def signal_in_si(settings: Mapping[str, object], unit: str) -> dict[str, object]:
    """A signal's table, checked and converted. A file that is not anchored yet is in the working folder."""
    kind, converted = settings.get("signal"), dict(settings)
    if kind is None:
        raise InputError.of("signal", 'is missing. A table here is a signal, as in { signal = "sine", ... }.')
    if not isinstance(kind, str) or kind not in signals.KINDS:
        raise unknown("signal", kind, signals.KINDS, key="signal")
    keys = dict(inspect.signature(signals.KINDS[kind]).parameters)
    if read := kind in ("table", "spline") and "file" in settings:
        if not isinstance(settings["file"], str):
            raise InputError.of("file", f"must be a path in quotes, but is {settings['file']!r:.80}.")
        anchor_files(converted, Path())
        del keys["times"], keys["values"]
    for key in keys:
        if keys[key].default is inspect.Parameter.empty and key not in settings:
            raise InputError.of(key, "is missing.")
    for key in settings.keys() - {"signal", *(("file", "column", "unit", *READING) if read else ())}:
        require_known("key", [key], keys)
        if key not in ("hold", "ends"):
            converted[key] = each_to_si(key, settings[key], signals.unit_of(key, unit))
    return converted


def signal(settings: Mapping[str, object], unit: str, seed: int) -> signals.Signal:
    given = {"seed": seed} | signal_in_si(settings, unit)
    if "file" in given:
        given |= _from_file(given, unit)
    make = signals.KINDS[str(given["signal"])]
    return make(**{key: given[key] for key in inspect.signature(make).parameters if key in given})


def _from_file(settings: Mapping[str, Any], unit: str) -> dict[str, Floats]:
    table, chosen = open_table(settings["file"], settings), settings.get("column")
    column = None if chosen is None else chosen - 1 if isinstance(chosen, int) and chosen > 0 else str(chosen)
    record = Record(table, None if table.has_times else _time_beside(table, column))
    if column is None and len(record.others) != 1:
        raise InputError.of("column", f"is missing. Say which has the values, of: {listing(table.names)}.")
    own, scale = str(settings["unit"]) if "unit" in settings else None, finite("scale", settings.get("scale", 1))
    return {
        "times": record.t,
        "values": record.whole(record.others[0] if column is None else column, unit, own, scale=scale),
    }


def _time_beside(table: Table, column: Key | None) -> Key:
    """Of runs side by side, each has its times to the left of its values. If no title says, they come first."""
    left = table.names[: 0 if column is None else table.names.index(table.name(column))]
    return next((name for name in reversed(time_names(table)) if name in left), 0)
