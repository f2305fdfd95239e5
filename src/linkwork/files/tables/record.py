"""What a table means: its times, and its columns in the units that are wanted. It can tell what it took them for."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, plural
from linkwork.files.tables.columns import Columns
from linkwork.files.tables.converting import conversion_of, unit_of
from linkwork.files.tables.options import Key
from linkwork.files.tables.timebase import time_base
from linkwork.files.tables.titles import Basis

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces", "|": "bars"}
_lists = ContextVar[tuple[list["Record"], ...]]("records", default=())


class _Use(NamedTuple):
    unit: str
    to: str
    factor: float
    offset: float

    def __str__(self) -> str:
        if (self.factor, self.offset) == (1, 0):
            return f"in {self.unit}" if self.unit else "as it is" if self.to == "SI" else f"taken as {self.to}"
        shift = f", plus {self.offset:.6g}" * bool(self.offset)
        return f"from {self.unit} to {self.to} (times {self.factor:.6g}{shift})"


class Record:
    """`time` and `rate` take the place of the table's own options."""

    def __init__(self, table: Columns, time: Key | None = None, rate: float | None = None) -> None:
        own = table.options
        timing = (own.time, own.rate) if time is None and rate is None else (time, rate)
        self.table, self.base = table, time_base(table, *timing, own.start)
        self.t = self.base.t
        self._used = dict[str, _Use]()
        for records in _lists.get() if table.is_file else ():
            records.append(self)

    @property
    def others(self) -> list[str]:
        """The columns that neither have the times nor count the rows."""
        return [name for name in self.table.names if name != self.base.column and not self.table.title(name).counts]

    def column(self, key: Key, wanted: str, unit: str | None = None, *, scale: float = 1.0, place: str = "") -> Floats:
        """At the times `t`, in the unit `wanted`, or in SI if that is "". The caller applies its own `scale`.

        Args:
            unit: in place of the table's.
            place: the setting to name in an error.
        """
        table, name = self.table, self.table.name(key)
        values = table[key]
        if np.isfinite(late := values[len(self.t) :]).any():
            row = len(self.t) + int(np.isfinite(late).argmax())
            raise InputError(f'{table.place(row)} has no number for "{self.base.column}".', key="file")
        unit = unit_of(table, key, wanted) if unit is None else unit
        size, zero = conversion_of(table, key, unit, wanted, scale, place or name)
        self._used[name] = _Use(unit, wanted or "SI", size, zero)
        return values[: len(self.t)] * size + zero

    def whole(self, key: Key, wanted: str, unit: str | None = None, *, scale: float = 1.0) -> Floats:
        """The same, of a column that must have no blank."""
        return self.table.without_blanks(key, self.column(key, wanted, unit, scale=scale))

    @property
    def message(self) -> str:
        steps = np.diff(self.t)
        even = len(steps) and np.ptp(steps) <= 1e-3 * steps.mean()
        apart = f", {'' if even else 'about '}{steps.mean():.4g} s apart" if len(steps) else ""
        times = f"times from {self.base.basis}: {self.t[0]:.10g} to {self.t[-1]:.10g} s{apart}"
        used = listing((f"{name} {use}" for name, use in self._used.items()), most=6)
        return f"{form_in_words(self.table)}\n  {times}" + f"; used {used}" * bool(used)

    def summary(self) -> dict[str, object]:
        table = self.table
        return {
            "file": table.source,
            "format": table.contents.format,
            **table.contents.form,
            "rows": len(self.t),
            "units": dict(table.units),
            "time": {"column": self.base.column, "basis": self.base.basis, "first": self.t[0], "last": self.t[-1]},
            "used": {name: use._asdict() for name, use in self._used.items()},
            "message": self.message,
        }


def form_in_words(table: Columns) -> str:
    def titled(name: str) -> str:
        title = table.title(name)
        return f"{name} ({title.unit}{'?' * (title.basis is not Basis.STATED)})" if title.unit else name

    form = table.contents.form
    notes = [
        table.contents.format,
        "sheet" in form and f'sheet "{form["sheet"]}"',
        form.get("encoding") not in (None, "utf-8", "utf-8-sig") and form["encoding"],
        len(table.names) > 1 and _SEPARATORS.get(delimiter := str(form.get("delimiter", "")), delimiter),
        form.get("decimal") == "," and "decimal commas",
        "header" in form and (f"titles on line {form['header']}" if form["header"] else "no titles"),
    ]
    place = f"{os.path.basename(table.source)} ({', '.join(map(str, filter(None, notes)))})".removesuffix(" ()")
    return f"{place}: {plural(len(table), 'row')} of {listing(map(titled, table.names), most=8)}"


@contextlib.contextmanager
def noting() -> Iterator[list[Record]]:
    """A list that gets the Record of each file that is used within the block."""
    token = _lists.set((*_lists.get(), records := list[Record]()))
    try:
        yield records
    finally:
        _lists.reset(token)


def summarised(records: Iterable[Record]) -> dict[str, object]:
    """The entry "tables" of a command's summary, if it read any."""
    distinct = {(each.table.source, each.message): each.summary() for each in records}
    return {"tables": list(distinct.values())} if distinct else {}
