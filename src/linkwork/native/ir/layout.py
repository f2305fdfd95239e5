"""What is written for a kernel: its text, and the layout of the memory that it is given."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


@dataclass
class Layout:
    """All that a caller needs to know of `kernel(workspace, buffers)`. It is plain data, and is cached with the code.

    The workspace is `slots` rows of `width` doubles, private to one thread. `buffers` holds the addresses of the
    caller's arrays, in the order of the names here.
    """

    width: int
    slots: int = 0
    buffers: list[str] = field(default_factory=list)
    # Where each array that has a name begins in the workspace.
    rows: dict[str, int] = field(default_factory=dict)
    # For each buffer that is filled with records: the shape of each of their fields, and how many it must hold.
    records: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    capacities: dict[str, int] = field(default_factory=dict)
    library_functions: list[str] = field(default_factory=list)  # Those of C that it may call.
    work: int = 0  # Roughly the instructions in one pass of its loop.

    def span(self, name: str, size: int) -> slice:
        """The first rows of a named array."""
        return slice(self.rows[name], self.rows[name] + size)

    @functools.cached_property
    def dtypes(self) -> dict[str, np.dtype[np.void]]:
        return {
            name: np.dtype([(key, float, tuple(shape)) for key, shape in fields.items()])
            for name, fields in self.records.items()
        }


class Listing(NamedTuple):
    """`text` is LLVM's. The target has to supply the functions' attributes, as group #0."""

    text: str
    layout: Layout
    hasty: bool = False  # Asks for slower code with the same results, which is ready much sooner if it is long.
