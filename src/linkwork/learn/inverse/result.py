"""What `inverse_dynamics` returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linkwork.arrays import Bools, Floats
from linkwork.errors import listing, require_known

if TYPE_CHECKING:
    from pandas import DataFrame


class Drive(NamedTuple):
    """The names under which a result has a joint's effort, power and work."""

    joint: str
    effort: str
    power: str
    work: str
    residual: bool


@dataclass(frozen=True, eq=False, repr=False)
class InverseDynamics:
    """The efforts behind a motion. `found["link1.torque"]` is an array over time, with NaN in long gaps.

    Attributes:
        t: the times.
        names, units: all that can be read, and the SI unit of each.
        reliable: false in gaps, and so near an end, a gap or a dead point that the values are only estimates.
        filter: in words.
        misses: for each measurement, the RMS distance from it to the nearest pose of the links.
        message: the filter and the reliable times, in words.
    """

    t: Floats
    units: Mapping[str, str]
    reliable: Bools
    filter: str
    misses: Mapping[str, float]
    _columns: Mapping[str, Floats]
    _drives: tuple[Drive, ...]
    _coordinates: tuple[str, ...]
    _outer_forces: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._columns)

    @property
    def message(self) -> str:
        return f"Filter: {self.filter}. Reliable for t = {spans(self.t, self.reliable) or 'none'}."

    def __getitem__(self, names: str | Sequence[str]) -> Floats:
        """One name gives an array over time; a list of names gives (times, names)."""
        require_known("name", [names] if isinstance(names, str) else names, self._columns)
        return self._columns[names].copy() if isinstance(names, str) else np.column_stack([self[x] for x in names])

    def to_frame(self) -> DataFrame:
        """A pandas frame with a row for each time."""
        import pandas

        return pandas.DataFrame(dict(self._columns) | {"reliable": self.reliable}).set_index("t")

    def __repr__(self) -> str:
        return (
            f"InverseDynamics({listing(each.effort for each in self._drives)} at {len(self.t):,} times. {self.message})"
        )


def runs_of(flags: Bools) -> list[tuple[int, int]]:
    """The first and last index of each run of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def spans(t: Floats, flags: Bools) -> str:
    return listing((f"{t[a]:.6g}" + f" to {t[b]:.6g}" * (b > a) + " s" for a, b in runs_of(flags)), most=4)
