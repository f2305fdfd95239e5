"""How a column is brought to the unit that a signal has."""

import math

from linkwork.errors import warn
from linkwork.files.tables.columns import Columns
from linkwork.files.tables.options import Key
from linkwork.files.tables.spellings import Conversion, conversion, converts, is_clear, is_uncalibrated
from linkwork.files.tables.titles import Basis


def unit_of(table: Columns, key: Key, wanted: str, signal: str = "") -> str:
    """The unit that a column is taken to be in, or "". `signal` is the name of what it is read for."""
    title, where = table.title(key), f'{table.source}: "{table.title(key).text or table.name(key)}"'
    if not title.unit or table.values(key).is_clock:
        return "s" if table.values(key).is_clock else ""
    cure = "Give its unit with units=, or as the column's own unit."
    stated = title.basis is Basis.STATED
    clear = is_clear(title.unit) and not (title.is_of_force and title.unit.lower() in ("g", "kg") and not wanted)
    if not (stated and wanted) and not clear:
        warn(f'{where} is not converted, since "{title.unit}" is not clearly a unit. {cure}')
        return ""
    if stated:
        return title.unit
    if title.basis in (Basis.NAME, Basis.DOUBTFUL_NAME) and title.name == signal:  # It ends the model's own name.
        return ""
    if title.basis is Basis.IF_NEEDED and not wanted:
        if conversion("", title.unit, "").size != 1:
            warn(f"{where} is not converted, though the file's angles are in {title.unit}. {cure}")
        return ""
    # A column that is said to be in degrees may be a rate or an acceleration.
    tried = [title.unit, f"{title.unit}/s", f"{title.unit}/s^2"] if converts(title.unit, "rad") else [title.unit]
    unit = next((each for each in tried if converts(each, wanted)), "")
    if unit and title.basis is Basis.DOUBTFUL_NAME:
        if unit.lower() == "in":  # An input, more often than inches.
            if wanted:
                warn(f"{where} is not taken to be in inches. {cure}")
            return ""
        warn(f"{where} is taken to be in {unit}, though its ending may be a subscript. {cure}")
    return unit


def conversion_of(table: Columns, key: Key, unit: str, wanted: str, scale: float, place: str) -> Conversion:
    """From `unit`. The user's own `scale` is applied as well, and is not a part of this."""
    if is_uncalibrated(unit) and scale != 1:
        return Conversion()
    title = table.title(key)
    found = conversion(place, unit, wanted, of_mass=title.is_of_mass)
    if found.size != 1 and math.isclose(abs(scale), found.size, rel_tol=1e-2):
        warn(
            f'{table.source}: "{table.name(key)}" has a scale of {scale:g}, which converts it from {unit} already, '
            "so it is not converted again. Leave the scale out."
        )
        return Conversion()
    return found
