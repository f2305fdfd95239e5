"""A table that has been read."""

from __future__ import annotations

from typing import Any

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, numbers
from linkwork.files.tables.columns import Columns
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.converting import conversion_of, unit_of
from linkwork.files.tables.options import Key, Options
from linkwork.files.tables.record import Record, form_in_words
from linkwork.files.tables.timebase import time_name
from linkwork.files.tables.titles import Title


class Table(Columns):
    """Columns of floats as the file has them, by name or by position from 0. A blank cell is NaN.

    Attributes:
        names: the titles without their brackets; "column 1" and so on, if there are none.
        units: by name, as the file gives them, or "".

    A column that has text in it can be there, but asking for it is an error that gives the line.
    Printing a table tells how it was read.
    """

    @classmethod
    def of(cls, columns: Any) -> Table:
        """From a mapping or a data frame, whose index is a column too if it has a name."""
        if not hasattr(columns, "keys"):
            found = type(columns).__name__
            raise InputError.of("data", f'must have named columns, as in {{"t": t, "x": x}}, but is a {found}.')
        if getattr(getattr(columns, "index", None), "name", None) not in (None, *columns):
            columns = columns.reset_index()
        arrays = [numbers(str(name), columns[name]) for name in columns]
        if len({each.shape for each in arrays}) != 1 or arrays[0].ndim != 1 or not len(arrays[0]):
            raise InputError.of("data", "must have columns of one length, with numbers in them.")
        return cls("data", Contents("", [Title.of(str(name)) for name in columns], arrays), Options())

    def __repr__(self) -> str:
        return f"Table({len(self):,} rows of {listing(self.names)})"

    def __str__(self) -> str:
        try:
            return Record(self).message
        except InputError as error:
            return f"{form_in_words(self)}\n  {error}"

    def time_name(self) -> str | None:
        return time_name(self)

    @property
    def has_times(self) -> bool:
        options = self.options
        return options.time is not None or bool(options.rate or self.contents.rate or self.time_name())

    def seconds(self, key: Key | None = None) -> Floats:
        """The time of each row, or the times in the column `key`. Dates and times of day count from the first."""
        return Record(self, key).t

    def whole(self, key: Key) -> Floats:
        """A column that must have no blank."""
        return self.without_blanks(key, self[key])

    def converted(self, key: Key, unit: str = "") -> Floats:
        """A column in this unit, or by default in SI."""
        size, zero = conversion_of(self, key, unit_of(self, key, unit), unit, 1.0, self.name(key))
        return self[key] * size + zero
