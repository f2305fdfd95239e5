"""The time of each row: from a column, from a rate, or from what the file's header states."""

import contextlib
import re
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, positive, warn
from linkwork.files.tables.columns import Columns
from linkwork.files.tables.options import Key
from linkwork.files.tables.spellings import conversion, converts
from linkwork.files.tables.titles import Basis
from linkwork.files.tables.values import DAY, is_dated, looks_like_time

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


def time_names(table: Columns) -> list[str]:
    """The columns whose titles say most clearly that they are the time. Failing those, any that hold times."""

    def rank(name: str) -> float:
        title, clock = table.title(name), looks_like_time(table.first_cell(name))
        if title.unit and not clock and (title.timeliness or name == table.names[0]):
            if converts(title.unit, "s"):
                return title.timeliness + 3.5 if title.timeliness else 0.5
            if title.basis is Basis.STATED and converts(title.unit, ""):  # As T (K) is not.
                return 0
        is_temperature = re.match(r"T[\s_]", name) and not clock
        return 0 if is_temperature else title.timeliness or 0.5 * clock

    ranks = {name: rank(name) for name in table.names}
    return [name for name in ranks if ranks[name] == max(ranks.values()) > 0]


def time_name(table: Columns) -> str | None:
    return found[0] if len(found := time_names(table)) == 1 else None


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
        counts = _rising(table, name)
        if table.is_file and ((counts != counts.round()).any() or not np.diff(counts).all()):
            warn(f'{table.source}: "{name}" is divided by the rate, but does not count the rows. Give one of them.')
        return TimeBase(counts / rate, name, f'"{name}" counted at {basis}')
    name = name or time_name(table)
    if stated and (name is None or table.title(name).counts):
        return _at_rate(table, name, stated)
    if name is None:
        problem = f"is missing: no one column of {listing(table.names)} is called so. Give time, or rate."
        raise InputError.of("time", problem)
    return _of_column(table, name)


def _at_rate(table: Columns, counter: str | None, rate: float) -> TimeBase:
    """A counter shows the samples that were dropped. A first column that goes by that rate has the times themselves."""
    with contextlib.suppress(InputError):  # It may be text.
        if not counter and len(table) > 1 and np.allclose(np.diff(table[0]) * rate, 1, rtol=1e-2) and rate != 1:
            return _of_column(table, table.names[0])
    counter = counter or next((each for each in table.names if table.title(each).counts), None)
    counts = _rising(table, counter) if counter else np.zeros(len(table))
    counts = counts - counts[0] if np.diff(counts).all() else np.arange(len(table), dtype=float)
    return TimeBase(table.contents.start + counts / rate, counter, f"the file's rate of {rate:g} Hz")


def _of_clock(table: Columns, name: str) -> TimeBase:
    """Times of day go with the dates in another column, if there is one."""
    values, unit = table.values(name), table.units[name]
    if ":" not in unit and name in map(table.name, table.options.units or ()):
        warn(f'{table.source}: the unit {unit} has no effect on "{name}", which holds clock times.')
    dated = [each for each in table.names if is_dated(table.first_cell(each))]
    if dated and name not in dated and not ((days := table[dated[0]]) % DAY).any():
        stamps = days - days[0] + table[name] % DAY
        times = _rising(table, name, (stamps - stamps[0]).round(9))
        return TimeBase(times, name, f'"{dated[0]}" and "{name}", counted from the first', days[0] + stamps[0])
    basis = "as stamps counted from the first" if values.origin is not None else "as durations"
    return TimeBase(_rising(table, name), name, f'"{name}", {basis}', values.origin)


def _of_column(table: Columns, name: str) -> TimeBase:
    if table.values(name).is_clock:
        return _of_clock(table, name)
    title, times = table.title(name), _rising(table, name)
    cure = f'Give the samples in a second with rate=, or its unit with units=, or in its title as in "{name} (s)".'
    if title.counts:
        raise InputError(f'{table.source}: "{name}" counts samples, and nothing says how fast. {cure}', key="rate")
    unit = "" if ":" in title.unit else title.unit  # As in hh:mm:ss, over numbers that are seconds already.
    if not unit and table.is_file and (len(times) >= _MANY or table.contents.rate) and (times == times.round()).all():
        warn(f'{table.source}: "{name}" has only whole numbers, as a counter has. They are taken as seconds. {cure}')
    elif not unit and table.is_file and _DAYS[0] < times[0] <= times[-1] < _DAYS[1]:
        cure = 'Give its unit, "s" or "day", with units=.'
        warn(f'{table.source}: "{name}" is taken as seconds, but may be a spreadsheet\'s dates. {cure}')
    size = conversion(f'{table.source}: "{name}"', unit, "s").size
    return TimeBase(times * size, name, f'"{name}", in {unit}' if unit else f'"{name}", taken as seconds')


def _rising(table: Columns, name: str, times: Floats | None = None) -> Floats:
    times = table.values(name).numbers if times is None else times
    times = table.without_blanks(name, times[: len(times) - int(np.isfinite(times)[::-1].argmax())])
    if (back := np.diff(times) < 0).any():
        row = int(back.argmax()) + 1
        raise InputError(
            f"{table.place(row)}: the time runs backward, from {times[row - 1]:g} to {times[row]:g}.", key="file"
        )
    return times
