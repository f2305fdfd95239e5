"""Inverse dynamics from a scenario and files of measurements."""

from pathlib import Path
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, warn
from linkwork.files.tables.record import Record, noting
from linkwork.files.tables.table import Table
from linkwork.files.writing import write_columns
from linkwork.learn.fit.columns import Column, Marker, Measured, positions
from linkwork.learn.inverse.dynamics import inverse_dynamics, measurable
from linkwork.learn.inverse.plates import ForcePlate
from linkwork.learn.inverse.result import Drive, InverseDynamics, runs_of
from linkwork.mechanics.actuated import actuated
from linkwork.scenario.build.tables import READING, key_of, open_table
from linkwork.scenario.commands.columns import columns_in_si, source_of
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.commands import ForcePlateSection, InverseSection, PlateColumn

_TABLE, _PICTURE = "inverse.csv", "inverse.png"
# The share by which the distance between two markers of one link may change.
_STRETCH = 0.1


def inverse_scenario(scenario: Scenario, data: Path, forces: Path | None, out: Path) -> dict[str, Any]:
    """Return the summary. Without `forces`, any plate's columns are in `data`."""
    folder = result_folder("inverse", scenario, out, [_TABLE, _PICTURE], data, forces)
    with within(scenario.name):
        scenario = scenario.replaced(column=columns_in_si(scenario))
        wanted, plates = scenario.document.inverse or InverseSection(), scenario.document.force_plate or []
        if forces and not plates:
            raise InputError(f"there is no [[force_plate]] to say what the columns of {forces} are.")
        model = actuated(scenario.system)
    sought = [*model.system.structure.rate_of.values(), *model.carried, *(each.motor or "" for each in model.efforts)]
    warn_of_ignored(scenario, "inverse", replaced=because("it is worked out from the measurements", sought))
    table = open_table(data, wanted.given(), scenario.system.units)
    others = [open_table(forces or data, each.given()) if forces or each.sheet else None for each in plates]
    with within(scenario.name), noting() as records:
        with among("inverse", InverseSection.model_fields, "inverse"):
            motion = _motion(scenario, record := Record(table))
        loads = []
        for number, plate in enumerate(plates):
            with among(place := f"force_plate{number + 1}", ForcePlateSection.model_fields, place):
                loads.append(_plate(plate, record, others[number]))
        with among("inverse", InverseSection.model_fields):
            options = wanted.only("cutoff", "driven")
            found = inverse_dynamics(scenario.system, record.t, motion, plates=loads, unit="rad", **options)
    files = {"data": str(data), "forces": forces and str(forces)}
    summary = summary_of(scenario, _results(found) | {"measured": list(motion)} | files, records)
    with folder.writing(summary) as aside:
        from linkwork.draw.plots import plot

        write_columns(aside / _TABLE, {name: found[name] for name in found.names} | {"reliable": found.reliable})
        plot(found, aside / _PICTURE, title=scenario.document.title)
    return summary


def _motion(scenario: Scenario, record: Record) -> dict[str, Floats]:
    """Of the columns that are taken for their titles alone, those that would be worked out anyway are left."""
    columns = {each.name: source_of(each) for each in scenario.document.column or ()}
    measured = Measured.of(record, scenario.system, columns)
    for name, source in columns.items():
        if isinstance(source, Marker):
            _warn_if_stretched(name, source, record)
    usable = {*columns, *measurable(actuated(scenario.system))}
    return {name: x for name, x in (measured.signals | measured.inputs).items() if name in usable}


def _warn_if_stretched(name: str, marker: Marker, record: Record) -> None:
    if marker.origin:
        distances = np.hypot(*(positions(record, marker.x, marker.y) - positions(record, *marker.origin)).T)
        if (changes := np.nan_to_num(np.abs(distances / np.nanmedian(distances) - 1))).max() > _STRETCH:
            problem = f"the markers of {name} are {changes.max():.0%} off their usual distance"
            warn(f"{record.table.place(int(changes.argmax()))}: {problem}. They may be swapped, or out of the plane.")


def _plate(section: ForcePlateSection, motion: Record, table: Table | None) -> ForcePlate:
    """Without a `table` of its own, its columns are among the motion's."""

    def read(key: str, unit: str) -> Floats:
        given = getattr(section, key)
        column = given if isinstance(given, PlateColumn) else PlateColumn(column=given)
        return Column(key_of(column.column), **column.given("column"))._read(record, key, unit)

    if section.y is not None and section.height is not None:
        raise InputError.of("height", "takes the place of the column y. Give one of them.")
    if table is None and (idle := section.only(*{*READING} - {"time", "rate"})):
        warn(f"a plate's {listing(idle)} has no effect without a file of its own. Set it in [inverse].")
    apart = table is not None or section.only("time", "rate")
    record = Record(motion.table if table is None else table, key_of(section.time), section.rate) if apart else motion
    own, other = record.base.origin, motion.base.origin
    t = record.t + (0.0 if own is None or other is None else own - other)  # Stamps count from the motion's first.
    forces, y = (read("force_x", "N"), read("force_y", "N")), section.height if section.y is None else read("y", "m")
    return ForcePlate(section.link, *forces, read("x", "m"), y=y, t=t + section.shift, threshold=section.threshold)


def _results(found: InverseDynamics) -> dict[str, object]:
    return {
        "message": found.message,
        "filter": found.filter,
        "reliable": [found.t[[first, last]].tolist() for first, last in runs_of(found.reliable)],
        "misses": dict(found.misses),
        "joints": {drive.joint: _joint(found, drive) for drive in found._drives},
    }


def _joint(found: InverseDynamics, drive: Drive) -> dict[str, object]:
    """Over the reliable times."""
    if not found.reliable.any():
        raise InputError("no time is clear of the ends and gaps of the records. Give longer ones.")
    effort, power = (np.where(found.reliable, found[name], np.nan) for name in (drive.effort, drive.power))
    peak, works = np.nanargmax(np.abs(effort)), np.diff(found.t) * (power[1:] + power[:-1]) / 2
    return {
        "name": drive.effort,
        "unit": found.units[drive.effort],
        "residual": drive.residual,
        "peak": float(effort[peak]),
        "peak_time": float(found.t[peak]),
        "rms": float(np.sqrt(np.nanmean(effort**2))),
        "positive_work": float(works[works > 0].sum()),
        "negative_work": float(works[works < 0].sum()),
    }
