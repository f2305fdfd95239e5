"""What a scenario's [[column]] tables say, for the commands that read measurements."""

from pathlib import Path
from typing import Any

from linkwork.errors import InputError
from linkwork.files.folder import is_result
from linkwork.files.reading import read_table
from linkwork.files.table import Table
from linkwork.learn.fit.columns import Column, Marker
from linkwork.scenario.loading import Scenario
from linkwork.scenario.schema.commands import ColumnSection
from linkwork.units import to_si


def read_measurements(scenario: Scenario, path: Path, options: dict[str, Any]) -> Table:
    """What a command wrote is in radians, though its titles do not say so."""
    table = read_table(path, **options)
    if is_result(path):
        table.units |= {
            name: "rad" for name, unit in table.units.items() if not unit and scenario.system.units.get(name) == "rad"
        }
    return table


def columns_in_si(scenario: Scenario) -> list[ColumnSection] | None:
    def converted(column: ColumnSection) -> ColumnSection:
        if column.offset is None:
            return column
        unit = scenario.system.units.get(column.name, "")
        return column.replaced(offset=to_si(f"{column.name}.offset", column.offset, unit))

    return scenario.document.column and list(map(converted, scenario.document.column))


def key_of(given: Any) -> Any:
    """A scenario counts columns from 1."""
    if isinstance(given, int) and given < 1:
        raise InputError(f"columns are counted from 1, but one is {given}.")
    return list(map(key_of, given)) if isinstance(given, list) else given - 1 if isinstance(given, int) else given


def source_of(section: ColumnSection) -> Column | Marker:
    given = {key: key_of(x) if key in ("column", "x", "y", "origin") else x for key, x in section.given("name").items()}
    if {"x", "y"} <= given.keys() <= {"x", "y", "origin", "down"}:
        return Marker(**given)
    if given.keys() & {"x", "y", "origin", "down"}:
        raise InputError(f"{section.name} is either a column, or a marker with x and y, but has {', '.join(given)}.")
    return Column(given.pop("column", section.name), **given)
