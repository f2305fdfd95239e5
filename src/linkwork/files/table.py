"""A table that has been read."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, numbers, unknown
from linkwork.units import factor

_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*)[)\]]")

_TIME_UNIT = re.compile(r"[\s_/]([muµμn]s(?:ec)?|(?:milli|micro|nano)seconds?|min(?:ute)?s?|hours?)$")
_TIME_NAMES = {"t", "time", "times", "timestamp", "seconds", "elapsed", "zeit", "temps", "tiempo", "時間", "時刻"}


class Table:
    """Columns of floats, by name or by position from 0. A blank cell is NaN.

    Attributes:
        names: the titles without their units; "column 1" and so on, if there are none.
        units: by name, as the file gives them, or "".

    A column that has text in it can be there, but asking for it is an error that gives the line.
    """

    def __init__(
        self,
        source: str,
        titles: Sequence[str],
        rows: Floats,
        lines: Callable[[], Sequence[int]] | None = None,
        flaws: Mapping[int, str] | None = None,
    ) -> None:
        self.source, self._rows, self._lines, self._flaws = source, rows, lines, flaws or {}
        self.titles, self.units = list(titles), dict[str, str]()
        for number, title in enumerate(titles, start=1):
            title = unicodedata.normalize("NFKC", title).strip()
            parts = _WITH_UNIT.fullmatch(title)
            name, unit = (parts[1], parts[2].strip()) if parts else (title or f"column {number}", "")
            self.units[f"{name} {number}" if name in self.units else name] = unit
        self.names = list(self.units)

    @classmethod
    def of(cls, columns: Any) -> Table:
        """From a mapping or a data frame, whose index is a column too if it has a name."""
        if not hasattr(columns, "keys"):
            found = type(columns).__name__
            raise InputError.of("data", f'must have named columns, as in {{"t": t, "x": x}}, but is a {found}.')
        if getattr(getattr(columns, "index", None), "name", None) not in (None, *columns):
            columns = columns.reset_index()
        arrays = [numbers(str(name), columns[name]) for name in columns]
        if len({each.shape for each in arrays}) != 1 or arrays[0].ndim != 1:
            raise InputError.of("data", "must have columns of one length.")
        return cls("data", list(map(str, columns)), np.column_stack(arrays))

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Table({len(self):,} rows of {listing(self.names)})"

    def position(self, key: str | int) -> int:
        if isinstance(key, int | np.integer) and -len(self.names) <= key < len(self.names):
            return int(key) % len(self.names)
        for names in (self.names, self.titles, [name.lower() for name in self.names]):
            if key in names:
                return names.index(key)
        raise InputError(f"{self.source}: {unknown('column', key, self.names)}", key="column")

    def __getitem__(self, key: str | int) -> Floats:
        if (position := self.position(key)) in self._flaws:
            raise InputError(f"{self.source}: {self._flaws[position]}", key="file")
        return self._rows[:, position].copy()

    def unit(self, key: str | int) -> str:
        return self.units[self.names[self.position(key)]]

    def place(self, row: int) -> str:
        return f"{self.source}: " + (f"row {row + 1}" if self._lines is None else f"line {self._lines()[row]}")

    def time_name(self) -> str | None:
        """The one column whose title says that it is the time."""
        found = [name for name in self.names if re.split(r"[\s_/]", name.lower())[0] in _TIME_NAMES]
        return found[0] if len(found) == 1 else None

    def whole(self, key: str | int) -> Floats:
        """A column that must have no blank."""
        if (blank := np.isnan(column := self[key])).any():
            raise InputError(
                f'{self.place(int(blank.argmax()))} has no number for "{self.names[self.position(key)]}".', key="file"
            )
        return column

    def converted(self, key: str | int, unit: str) -> Floats:
        """The same, from the unit in its title to this one."""
        return self.whole(key) * factor(self.names[self.position(key)], self.unit(key), unit)

    def seconds(self, key: str | int) -> Floats:
        """A column of times, which must not run backward."""
        name, times = self.names[self.position(key)], self.whole(key)
        unit = self.unit(key) or next(iter(_TIME_UNIT.findall(name.lower())), "")
        unit = "" if ":" in unit else unit  # As in hh:mm:ss, which has become seconds already.
        if (back := np.diff(times) < 0).any():
            row = int(back.argmax()) + 1
            raise InputError(
                f"{self.place(row)}: the time runs backward, from {times[row - 1]:g} to {times[row]:g}.", key="file"
            )
        return times * factor(f'the unit of "{name}"', unit, "s")
