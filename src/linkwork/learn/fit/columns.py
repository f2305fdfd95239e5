"""From the columns of a table to a System's own signals."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from linkwork.arrays import Floats, Indices
from linkwork.errors import InputError, as_list, finite, listing, require_known
from linkwork.files.tables.converting import unit_of
from linkwork.files.tables.options import Key
from linkwork.files.tables.record import Record
from linkwork.model.rotations import as_followed
from linkwork.model.system import System


@dataclass(frozen=True)
class Column:
    """How `fit` reads a signal from a column of a table.

    A signal that is `scale` times a column, in its `unit`, plus `offset` in SI.

    Args:
        column: a name, or a position from 0. With a list of them, their sum, as for relative angles.
        unit: in place of the one in its title.
        unwrap: whether an angle's jumps of a whole turn are taken out.
    """

    column: Key | Sequence[Key]
    _: KW_ONLY
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    unwrap: bool = True

    def _read(self, record: Record, name: str, wanted: str) -> Floats:
        if isinstance(self.column, list | tuple) and not self.column:
            raise InputError(f"the list of columns for {name} is empty. Name at least one.")
        total, scale = np.zeros(len(record.t)), finite("scale", self.scale)
        for key in as_list(self.column):
            unit = unit_of(record.table, key, wanted, name) if self.unit is None else self.unit
            values = record.column(key, wanted, unit, scale=scale, place=f"columns.{name}.unit")
            if wanted == "rad" and not unit and (most := np.fmax.reduce(abs(values))) > 2.1 * math.pi:
                cure = f'Give its unit, "deg" or "rad", in its title as in "{name} (rad)", or as its column\'s unit.'
                raise InputError(
                    f"{name} reaches {most:.4g}, which may be degrees or radians. {cure}", key=f"columns.{name}"
                )
            total += _unwrapped(values) if self.unwrap and wanted == "rad" else values
        return scale * total + finite("offset", self.offset)


@dataclass(frozen=True)
class Marker:
    """An angle that is measured by motion capture, for `fit`.

    An angle from hanging: that of the line to a marker whose columns are `x` and `y`.

    Args:
        origin: the columns of the marker at the joint. Without them, the pivot is the centre of the marker's circle.
        down: whether y grows downward, as in a picture.
    """

    x: Key
    y: Key
    _: KW_ONLY
    origin: Sequence[Key] | None = None
    down: bool = False

    def _read(self, record: Record, name: str, wanted: str) -> Floats:
        points = positions(record, self.x, self.y)
        if wanted != "rad" or (self.origin is not None and len(self.origin) != 2):
            raise InputError(f"{name} must be an angle, and its origin two columns.", key=f"columns.{name}")
        arm = points - (positions(record, *self.origin) if self.origin else _centre(name, points))
        return _unwrapped(np.arctan2(arm[:, 0], arm[:, 1] * (1 if self.down else -1)))


def positions(record: Record, *keys: Key) -> Floats:
    return np.column_stack([record.column(key, "") for key in keys])


def _unwrapped(angles: Floats) -> Floats:
    known = ~np.isnan(angles)
    angles[known] = np.unwrap(angles[known])
    return angles


def _centre(name: str, points: Floats) -> Floats:
    """Of the circle that the points are nearest to. The algebraic fit, which is biased on a short arc, is the guess."""
    import scipy.optimize

    mean = (known := points[~np.isnan(points).any(axis=1)]).mean(axis=0)
    known = known - mean
    guess = np.linalg.lstsq(np.column_stack([2 * known, np.ones(len(known))]), (known**2).sum(axis=1))[0][:2]

    def misses(centre: Floats) -> Floats:
        return (radii := np.linalg.norm(known - centre, axis=1)) - radii.mean()

    centre = scipy.optimize.least_squares(misses, guess).x
    radii = np.linalg.norm(known - centre, axis=1)
    if not radii.std() < 0.05 * radii.mean() < 50 * np.ptp(known, axis=0).max():
        raise InputError(f"{name} has a marker that moves on no clear circle. Give its origin.", key=f"columns.{name}")
    return centre + mean


@dataclass(frozen=True)
class Measured:
    """Blanks are NaN."""

    t: Floats
    signals: dict[str, Floats]
    inputs: dict[str, Floats]

    @classmethod
    def of(cls, record: Record, system: System, columns: Mapping[str, Key | Column | Marker]) -> Measured:
        """Without `columns`, those that are named like the System's states, inputs and outputs are taken."""
        table, known = record.table, [*system.states, *system.outputs, *system.inputs]
        require_known("signal", columns, known, key="columns")
        titles = {name.lower(): name for name in table.names} | {name: name for name in table.names}
        own = {name: titles[name] for name in known if name in titles}
        if columns or own.keys() & set(system.states):
            # Outputs beside the states are most likely worked out from them.
            kept = system.inputs if columns else (*system.states, *system.inputs)
            own = {name: title for name, title in own.items() if name in kept}
        read = {}
        for name, given in {**own, **columns}.items():
            source = given if isinstance(given, Column | Marker) else Column(given)
            read[name] = source._read(record, name, system.units.get(name, ""))
        signals = {name: values for name, values in read.items() if name not in system.inputs}
        if not signals:
            raise InputError(
                f"no column is named like a state or output. Map some, of: {listing(table.names)}.",
                key="columns",
            )
        for name, values in read.items():
            if np.isfinite(values).sum() < 2:
                raise InputError(f"{name} has a column without numbers.", key=f"columns.{name}")
        inputs = {name: values for name, values in read.items() if name not in signals}
        return cls(record.t, as_followed(system.structure, "columns", signals), inputs)

    def part(self, rows: Indices) -> Measured:
        return Measured(self.t[rows], {name: values[rows] for name, values in self.signals.items()}, {})
