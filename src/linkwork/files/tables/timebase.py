"""The time of each row: from a column, from a rate, or from what the file's header states."""

from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, positive, warn
from linkwork.files.tables.columns import Columns
from linkwork.files.tables.options import Key
from linkwork.files.tables.spellings import conversion, converts
from linkwork.files.tables.titles import Basis
from linkwork.files.tables.values import looks_like_time

# So many whole numbers, with no unit, are more likely counts or milliseconds than seconds.
_MANY = 10
_DAYS = (40_000, 55_000)  # From 2009 to 2050, as spreadsheets count.


class TimeBase(NamedTuple):
    """
    Attributes:
        t: in seconds. It is shorter than the table if its column ends early, as that of a shorter run does.
        column: the name of the one that has the times, or that counts the samples.
        basis: in words.
        origin: for stamps, the one that is t = 0.
    """

    t: Floats
    column: str | None
    basis: str
    origin: float | None = None


def time_name(table: Columns) -> str | None:
    """The one column whose title says most clearly that it is the time. Failing that, one that holds times."""

    def rank(name: str) -> float:
        title = table.title(name)
        clock = looks_like_time(table.first_cell(name))
        if title.unit and title.basis is Basis.STATED and not clock and (title.timeliness or name == table.names[0]):
            if converts(title.unit, "s"):
                return title.timeliness or 0.5
            return 0 if converts(title.unit, "") else title.timeliness  # As T (K) is not.
        return title.timeliness or 0.5 * clock

    ranks = {name: rank(name) for name in table.names}
    best = [name for name in ranks if ranks[name] == max(ranks.values()) > 0]
    return best[0] if len(best) == 1 else None


def time_base(table: Columns, time: Key | None, rate: float | None, start: float | None) -> TimeBase:
    found = _found(table, time, rate)
    if start is None:
        return found
    return TimeBase(found.t - found.t[0] + start, found.column, f"{found.basis}, moved to the start given")


def _found(table: Columns, time: Key | None, rate: float | None) -> TimeBase:
    """With both a column and a rate, the column counts frames."""
    name, stated = None if time is None else table.name(time), table.contents.rate
    if rate is not None:
        basis = f"{positive('rate', rate):g} rows a second"
        if name is None:
            return TimeBase(np.arange(len(table)) / rate, None, basis)
        return TimeBase(_rising(table, name) / rate, name, f'"{name}" counted at {basis}')
    name = name or time_name(table)
    if stated and (name is None or table.title(name).counts or _steps_by_one(table, name)):
        name = name or next((each for each in table.names if table.title(each).counts), None)
        counts = np.arange(len(table)) if name is None else _rising(table, name)
        return TimeBase(table.contents.start + (counts - counts[0]) / stated, name, f"the file's rate of {stated:g} Hz")
    if name is None:
        problem = f"is missing: no one column of {listing(table.names)} is called so. Give time, or rate."
        raise InputError.of("time", problem)
    return _of_column(table, name)


def _steps_by_one(table: Columns, name: str) -> bool:
    values = table.values(name)
    return not (table.units[name] or values.is_clock) and bool((np.diff(values.numbers) == 1).all())


def _of_column(table: Columns, name: str) -> TimeBase:
    values, title, times = table.values(name), table.title(name), _rising(table, name)
    if values.is_clock:
        basis = "as stamps counted from the first" if values.origin is not None else "as durations"
        return TimeBase(times, name, f'"{name}", {basis}', values.origin)
    cure = f'Give the samples in a second with rate=, or its unit with units=, or in its title as in "{name} (s)".'
    if title.counts:
        raise InputError(f'{table.source}: "{name}" counts samples, and nothing says how fast. {cure}', key="rate")
    unit = "" if ":" in title.unit else title.unit  # As in hh:mm:ss, over numbers that are seconds already.
    if not unit and table.is_file and len(times) >= _MANY and (times == times.round()).all():
        warn(f'{table.source}: "{name}" has only whole numbers, as a counter has. They are taken as seconds. {cure}')
    elif not unit and table.is_file and _DAYS[0] < times[0] <= times[-1] < _DAYS[1]:
        cure = 'Give its unit, "s" or "day", with units=.'
        warn(f'{table.source}: "{name}" is taken as seconds, but may be a spreadsheet\'s dates. {cure}')
    size = conversion(f'{table.source}: "{name}"', unit, "s").size
    return TimeBase(times * size, name, f'"{name}", in {unit}' if unit else f'"{name}", taken as seconds')


def _rising(table: Columns, name: str) -> Floats:
    times = table.values(name).numbers
    times = table.without_blanks(name, times[: len(times) - int(np.isfinite(times)[::-1].argmax())])
    if (back := np.diff(times) < 0).any():
        row = int(back.argmax()) + 1
        raise InputError(
            f"{table.place(row)}: the time runs backward, from {times[row - 1]:g} to {times[row]:g}.", key="file"
        )
    return times
