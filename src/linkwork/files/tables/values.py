"""A column's cells as floats. Clock times and dates become seconds."""

import math
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.files.tables.cells import NotANumber, cleaned, number
from linkwork.files.tables.contents import Cells

DAY = 86_400
_CLOCK = re.compile(
    r"(?:^|(?<=[\s,_T]))(?P<sign>-)?(?P<parts>\d+(?::[0-5]\d){1,2})(?P<fraction>[.,]\d+|:\d{3})?\s*(?P<half>[AaPp][Mm])?"
    r"\s*(?:Z|UTC|GMT)?$"
)
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}|\d{4}([-/.])\d{1,2}\2\d|\d{8}T|[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d"
)


class Values(NamedTuple):
    """For stamps, which are dates or times of day, `origin` is the first and `numbers` count from it."""

    numbers: Floats
    is_clock: bool = False
    origin: float | None = None


def looks_like_time(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) < 50 and bool(_CLOCK.search(cell.strip()) or _DATE.search(cell))


def is_dated(cell: object) -> bool:
    return looks_like_time(cell) and bool(_DATE.search(str(cell)))


def values_of(cells: Cells, mark: str, unit: str, day_first: bool | None) -> Values:
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O":
        return Values(cells.astype(float, copy=False))
    texts, numbers = dict[int, str](), np.full(len(cells), math.nan)
    for row, cell in enumerate(cells):
        if (value := cell if isinstance(cell, float) else number(text := cleaned(str(cell)), mark)) is not None:
            numbers[row] = value
        elif texts or looks_like_time(text):
            texts[row] = text
        else:
            raise NotANumber(row)
    if not texts:
        return Values(numbers)
    rows, given = list(texts), list(texts.values())
    dated = bool(_DATE.search(given[0]))
    try:
        seconds, origin = _stamps(given, day_first) if dated else _clock_times(given, unit)
    except NotANumber as flaw:
        raise NotANumber(rows[flaw.row], flaw.cure) from None
    if origin is not None and not np.isnan(numbers).all():  # Plain numbers can be among durations, but not stamps.
        raise NotANumber(rows[0])
    numbers[rows] = seconds
    return Values(numbers, True, origin)


def _seconds(clock: re.Match[str], in_minutes: bool = False) -> float:
    parts = list(map(int, clock["parts"].split(":")))
    hours, minutes, seconds = (
        [0] * (in_minutes and len(parts) == 2) + parts + [0] * (not in_minutes and len(parts) == 2)
    )
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"].lower() == "pm")
    size = 3600 * hours + 60 * minutes + seconds + float("0." + (clock["fraction"] or "")[1:])
    return -size if clock["sign"] else size


def _clock_times(texts: Sequence[str], unit: str) -> tuple[Floats, float | None]:
    """They are times of day if they say AM or PM, or begin between 1:00:00 and 24:00:00. Others are durations."""
    stated = re.fullmatch(r"(h|m)\w*:[ms][\w.]*", unit.lower())
    seconds, halves = np.empty(len(texts)), False
    for row, text in enumerate(texts):
        if not (clock := _CLOCK.match(text)):
            raise NotANumber(row)
        if clock["parts"].count(":") == 1 and not (stated or clock["fraction"] or clock["half"]):
            raise NotANumber(row, 'If it is a time, give its column the unit "mm:ss" or "hh:mm", with units=.')
        halves |= bool(clock["half"])
        seconds[row] = _seconds(clock, bool(clock["fraction"] or (stated and stated[1] == "m")))
    if not (halves or (seconds[0] >= 3600 and seconds.max() < DAY)):
        return seconds, None
    midnights = np.cumsum(np.diff(seconds, prepend=seconds[0]) < -DAY / 2)
    return (seconds - seconds[0] + DAY * midnights).round(9), float(seconds[0])


def _stamps(texts: Sequence[str], day_first: bool | None) -> tuple[Floats, float]:
    """The origin is in seconds from 1970."""
    import pandas

    if re.match(r"\d{4}", texts[0]):
        moments = pandas.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        if not moments.isna().any():
            return ((moments - moments[0]) / pandas.Timedelta(1, "s")).to_numpy(), moments[0].timestamp()
        day_first = False
    clocks = [_CLOCK.search(text) for text in texts]
    dates = [text[: clock.start()].rstrip(" ,_T") if clock else text for text, clock in zip(texts, clocks, strict=True)]
    within = np.array([_seconds(clock) if clock else 0.0 for clock in clocks])
    orders = [{"dayfirst": False}, {"dayfirst": True}] if day_first is None else [{"dayfirst": day_first}]
    orders += [{"yearfirst": True}] * (day_first is None and not re.search(r"\d{4}", dates[0]))
    readings = [_midnights(dates, order) for order in orders]
    readings = [days for days in readings if (np.diff(days) >= 0).all()] or readings[:1]
    if (apart := np.ptp([days - days[0] for days in readings], axis=0) > 0).any():
        cure = "Say with day_first= whether its day or its month is first, or write a year that is first in full."
        raise NotANumber(int(apart.argmax()), cure)
    return (readings[0] - readings[0][0] + (within - within[0])).round(9), float(readings[0][0] + within[0])


def _midnights(dates: list[str], order: dict[str, bool]) -> Floats:
    import pandas

    known = dict[str, float]()
    for date in dict.fromkeys(dates):
        with warnings.catch_warnings(action="ignore"):  # It warns of a day above 12 where it expects the month.
            moment = pandas.to_datetime(date, utc=True, errors="coerce", format="mixed", **order)
        if pandas.isna(moment) or not _DATE.search(date):
            raise NotANumber(dates.index(date))
        known[date] = moment.timestamp()
    return np.array([known[date] for date in dates])
