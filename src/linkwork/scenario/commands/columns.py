"""What a scenario's [[column]] tables say, for the commands that read measurements."""

from linkwork.errors import InputError
from linkwork.learn.fit.columns import Column, Marker
from linkwork.scenario.build.tables import key_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.schema.commands import ColumnSection
from linkwork.units import to_si


def columns_in_si(scenario: Scenario) -> list[ColumnSection] | None:
    def converted(column: ColumnSection) -> ColumnSection:
        if column.offset is None:
            return column
        unit = scenario.system.units.get(column.name, "")
        return column.replaced(offset=to_si(f"{column.name}.offset", column.offset, unit))

    return scenario.document.column and list(map(converted, scenario.document.column))


def source_of(section: ColumnSection) -> Column | Marker:
    given = {key: key_of(x) if key in ("column", "x", "y", "origin") else x for key, x in section.given("name").items()}
    if {"x", "y"} <= given.keys() <= {"x", "y", "origin", "down"}:
        return Marker(**given)
    if given.keys() & {"x", "y", "origin", "down"}:
        raise InputError(f"{section.name} is either a column, or a marker with x and y, but has {', '.join(given)}.")
    return Column(given.pop("column", section.name), **given)
