"""The tables that a scenario or a command reads. Their columns are counted from 1."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linkwork.errors import InputError
from linkwork.files.folder import is_result
from linkwork.files.tables.reading import read_table
from linkwork.files.tables.table import Table
from linkwork.scenario.schema.fields import TableSection, flattened
from linkwork.units import to_si

READING = tuple(TableSection.model_fields)


def key_of(given: Any) -> Any:
    """A column, or a list of them, as Python counts them."""
    if isinstance(given, int) and given < 1:
        raise InputError(f"columns are counted from 1, but one is {given}.")
    return list(map(key_of, given)) if isinstance(given, list) else given - 1 if isinstance(given, int) else given


def open_table(
    path: str | os.PathLike[str], settings: Mapping[str, Any], units: Mapping[str, str] | None = None
) -> Table:
    """With the options among `settings`. What a command wrote has radians where `units` says so."""
    options = {key: settings[key] for key in READING if key in settings}
    options |= {key: str(options[key]) for key in ("delimiter", "decimal", "sheet") if key in options}
    options |= {"time": key_of(options.get("time")), "units": flattened(options.get("units"))}
    options |= {key: to_si(key, options[key], unit) for key, unit in (("rate", "Hz"), ("start", "s")) if key in options}
    table = read_table(path, **options)
    if is_result(Path(path)):
        for name in table.names:
            if name == table.title(name).text and name not in (table.options.units or ()):
                table.declare(name, "s" if name == "t" else "rad" * ((units or {}).get(name) == "rad"))
    return table
