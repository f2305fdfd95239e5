"""From rows of cells to columns."""

import itertools
from collections.abc import Mapping, Sequence

from linkwork.errors import InputError
from linkwork.files.tables.cells import decimal_mark, filled, is_numeric
from linkwork.files.tables.contents import Contents, check_size, is_blank
from linkwork.files.tables.titles import Title

Row = Sequence[str | float]


def contents_of(
    format: str,
    titles: Sequence[Title],
    rows: Sequence[tuple[int, Row]],
    decimal: str | None,
    form: Mapping[str, object],
) -> Contents:
    """From rows with their line numbers. Any words below the last number are left out."""
    numeric = (place for place in reversed(range(len(rows))) if any(map(_is_number, rows[place][1])))
    kept = [(line, cells) for line, cells in rows[: next(numeric, -1) + 1] if filled(cells)]
    if not kept:
        raise InputError("there is no row of numbers.")
    check_size(len(kept), len(titles))
    for line, cells in kept:
        if len(cells) > len(titles) < filled(cells):
            raise InputError(f"line {line} has {filled(cells)} values, but the table has {len(titles)} columns.")
    given = list(itertools.zip_longest(*(cells[: len(titles)] for _, cells in kept), fillvalue=""))
    columns = given + [("",) * len(kept)] * (len(titles) - len(given))
    mark = decimal or decimal_mark(
        cell for column in columns if _is_of_numbers(column) for cell in column if isinstance(cell, str)
    )
    used = [n for n, title in enumerate(titles) if title.name or not is_blank(columns[n])]
    lines = [line for line, _ in kept]
    return Contents(
        format, [titles[n] for n in used], [columns[n] for n in used], {**form, "decimal": mark}, lines.copy
    )


def _is_of_numbers(column: Row) -> bool:
    first = list(itertools.islice((cell for cell in column if cell != ""), 50))
    return 2 * sum(map(_is_number, first)) > len(first)


def _is_number(cell: str | float) -> bool:
    return not isinstance(cell, str) or is_numeric(cell)
