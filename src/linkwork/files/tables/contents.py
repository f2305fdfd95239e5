"""What a reader finds in a file, and the limits on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.files.tables.cells import BLANKS
from linkwork.files.tables.titles import Title

MOST_BYTES, MOST_COLUMNS, MOST_CELLS = 2_000_000_000, 20_000, 250_000_000

# A column as it is stored: numbers, or cells of which any may be text.
Cells = Floats | Sequence[str | float]


@dataclass(frozen=True)
class Contents:
    """
    Attributes:
        format: in words.
        form: what was taken for each option that this format has, as in {"decimal": ","}.
        lines: gives the line of each row. It is only called for a message.
        rate, start: the rows in a second and the time of the first, if the file states them.
    """

    format: str
    titles: Sequence[Title]
    columns: Sequence[Cells]
    form: Mapping[str, object] = field(default_factory=dict)
    lines: Callable[[], Sequence[int]] | None = None
    rate: float | None = None
    start: float = 0.0


def is_blank(column: Cells) -> bool:
    if isinstance(column, np.ndarray) and column.dtype.kind != "O":
        return bool(np.isnan(column).all())
    return all(str(cell).lower() in BLANKS for cell in column)


def check_size(rows: int, columns: int) -> None:
    """Call this before the cells are laid out."""
    if columns > MOST_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise InputError(f"it has {rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells.")
