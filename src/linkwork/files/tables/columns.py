"""A table's columns by name, as the file has them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, unknown
from linkwork.files.tables.cells import NotANumber, cleaned
from linkwork.files.tables.contents import Contents
from linkwork.files.tables.options import Key, Options
from linkwork.files.tables.titles import Basis, Title
from linkwork.files.tables.values import Values, values_of


class Columns:
    """A column becomes numbers when it is first asked for, so one of text costs nothing and is no error until then."""

    def __init__(self, source: str, contents: Contents, options: Options) -> None:
        self.source, self.contents, self.options = source, contents, options
        self._titles, self._values = dict[str, Title](), dict[str, Values]()
        for number, title in enumerate(contents.titles, start=1):
            name = title.name or f"column {number}"
            while name in self._titles:
                name += f" {number}"
            self._titles[name] = title
        self.names, self.titles = list(self._titles), [each.text for each in contents.titles]
        self.units = {name: title.unit for name, title in self._titles.items()}
        self._cells = dict(zip(self.names, contents.columns, strict=True))
        for key, unit in (options.units or {}).items():
            self.declare(key, str(unit))

    @property
    def is_file(self) -> bool:
        return bool(self.contents.format)

    def __len__(self) -> int:
        return len(self.contents.columns[0])

    def __getitem__(self, key: Key) -> Floats:
        values = self.values(key)
        return values.numbers + values.origin if values.origin else values.numbers.copy()

    def name(self, key: Key) -> str:
        if isinstance(key, int | np.integer) and -len(self.names) <= key < len(self.names):
            return self.names[key]
        if isinstance(key, str) and key in self._titles:
            return key
        for names in (self.titles, [name.lower() for name in self.names], [text.lower() for text in self.titles]):
            if (plain := cleaned(key) if isinstance(key, str) and key not in names else key) in names:
                return self.names[names.index(plain)]
        raise InputError(f"{self.source}: {unknown('column', key, self.names)}", key="column")

    def declare(self, key: Key, unit: str) -> None:
        """Give a column its unit, in place of the file's or of a guess."""
        self.units[name := self.name(key)] = unit
        self._titles[name] = replace(self._titles[name], unit=unit, basis=Basis.STATED)

    def unit(self, key: Key) -> str:
        return self.units[self.name(key)]

    def title(self, key: Key) -> Title:
        title, unit = self._titles[self.name(key)], self.unit(key)
        return title if title.unit == unit else replace(title, unit=unit, basis=Basis.STATED)

    def first_cell(self, key: Key) -> object:
        return self._cells[self.name(key)][0]

    def values(self, key: Key) -> Values:
        if (name := self.name(key)) not in self._values:
            cells, mark = self._cells[name], str(self.contents.form.get("decimal", "."))
            try:
                self._values[name] = values_of(cells, mark, self.units[name], self.options.day_first)
            except NotANumber as flaw:
                found = f'has "{cells[flaw.row]!s:.40}" in column {self.names.index(name) + 1}'
                problem = f". {flaw.cure}" if flaw.cure else ", where a number should be."
                raise InputError(f"{self.place(flaw.row)} {found}{problem}", key="file") from None
        return self._values[name]

    def place(self, row: int) -> str:
        lines = self.contents.lines
        return f"{self.source}: " + (f"row {row + 1}" if lines is None else f"line {lines()[row]}")

    def without_blanks(self, key: Key, numbers: Floats) -> Floats:
        """`numbers` are the column's, or the first of them."""
        if (blank := np.isnan(numbers)).any():
            raise InputError(f'{self.place(int(blank.argmax()))} has no number for "{self.name(key)}".', key="file")
        return numbers
