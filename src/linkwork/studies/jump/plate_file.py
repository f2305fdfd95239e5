"""A real jump, from a force plate's file."""

from collections.abc import Mapping

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, as_list, listing, require_known, warn
from linkwork.files.tables.record import Record
from linkwork.files.tables.spellings import converts
from linkwork.scenario.build.tables import READING, key_of, open_table
from linkwork.studies.jump.plate import Plate

_USUAL_RATE = 1000


def read_plate(path: str, options: Mapping[str, object]) -> tuple[Plate, Record, Floats]:
    """A first column that only rises is the time. `options` are the table's, and its `column` or columns of force."""
    require_known("option of a force plate", options, ["column", *READING])
    table = open_table(path, options)
    rises = len(table.names) > 1 and not (table.has_times or table.title(0).counts) and (np.diff(table[0]) > 0).all()
    record = Record(table, 0) if rises else Record(table, rate=None if table.has_times else _USUAL_RATE)
    columns = key_of(as_list(options["column"])) if "column" in options else _vertical(record)
    force = sum((record.whole(key, "N") for key in columns), np.zeros(len(record.t)))
    if not (plate := Plate.of(record.t, force)):
        raise InputError(f"{path} has no jump in it: the force never falls to zero.")
    return plate, record, force


def _vertical(record: Record) -> list[str]:
    """The columns that bear a good share of the weight at first. There may be one for each foot."""
    table = record.table
    forces = {name: table[name] for name in record.others if converts(table.units[name], "N")}
    standing = {name: float(np.median(np.nan_to_num(each[: 1 + len(each) // 20]))) for name, each in forces.items()}
    found = [name for name, weight in standing.items() if weight > 0.2 * max(standing.values())] or list(forces)
    if len(found) > 2 or any("run" in table.title(name).words for name in found[1:]):
        warn(f"{table.source}: {listing(found)} are added up. To choose, give --set force_plate.column=NAME.")
    return found
