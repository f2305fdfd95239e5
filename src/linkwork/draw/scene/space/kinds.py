"""The solids that stand for each kind of shape."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.scene.space.solids import (
    BALL,
    CUBE,
    DRUM,
    Solids,
    Y,
    Z,
    ball,
    direction,
    length,
    solid,
    spanning,
    square_to,
    wire,
)

_STEEL, _MARK = "#8C8C8C", (0.95, 0.95, 0.95)
# The kinds that do not have their run's colour.
TONES = dict.fromkeys(["pin", "collar"], "#C8C8C8") | {"muscle": "#B2182B", "rope": "#A08050"}
TONES |= dict.fromkeys(["pivot", "bearing", "rail", "track", "wall", "arrow", "spring", "damper", "pulley"], _STEEL)


class Placed(NamedTuple):
    """Shapes of one kind, as (poses, shapes, ...). `via` is half-way if a shape has none."""

    start: Floats
    end: Floats
    via: Floats
    size: Floats
    colour: Floats
    unit: float  # A small length, in proportion to the picture: the radius of a rod.
    heaviest: float
    corners: Floats  # Of the box that holds all that moves.

    @property
    def along(self) -> Floats:
        return self.end - self.start

    @property
    def middle(self) -> Floats:
        return (self.start + self.end) / 2

    @property
    def bulk(self) -> Floats:
        """The radius of a mass."""
        return 3.6 * self.unit * np.maximum(self.size / self.heaviest, 0.05) ** (1 / 3)

    def at(self, share: Floats | float) -> Floats:
        return self.start + share * self.along

    def rod(self, radius: Floats | float, first: float = 0, last: float = 1) -> Solids:
        return spanning(DRUM, self.at(first), self.at(last), radius, self.colour)

    def ball(self, radius: Floats | float) -> Solids:
        return ball(self.start, radius, self.colour)


def _shares(count: int) -> Floats:
    """From 0 to 1, along an axis in front of a Placed's."""
    return np.linspace(0, 1, count).reshape(-1, 1, 1, 1)


def _cylinder(at: Placed) -> list[Solids]:
    """Its mark runs down the side, and in to the axis on both ends."""
    way = direction(at.along)
    side = direction(np.cross(way, at.via - at.middle), otherwise=np.zeros(3)) * at.size
    spoke = 0.505 * np.cross(side, way)
    mark = solid(CUBE, at.middle + spoke, (spoke, 0.07 * side, at.along / 2 + 0.01 * length(side) * way), _MARK)
    return [at.rod(at.size), mark]


def _box(at: Placed) -> list[Solids]:
    first, second = at.along, at.via - at.start
    third = at.size / 2 * direction(np.cross(direction(first), direction(second)))
    return [solid(CUBE, at.start, (first, second, third), at.colour)]


def _bearing(at: Placed) -> list[Solids]:
    """It stands on a foot, or hangs from one if most of the motion is well below it."""
    low, high = at.corners
    up = np.where(at.start[..., 2:] > (low[2] + high[2]) / 2 + 0.1 * (high - low).max(), at.unit, -at.unit) * Z
    foot = spanning(DRUM, at.start + 4.2 * up, at.start + 5 * up, 4.5 * at.unit, at.colour)
    return [at.ball(1.7 * at.unit), spanning(DRUM, at.start, at.start + 4.2 * up, 0.9 * at.unit, at.colour), foot]


def _rail(at: Placed) -> list[Solids]:
    way, (low, high) = direction(at.along), at.corners
    nearest = at.start + way * (((low + high) / 2 - at.start) * way).sum(axis=-1, keepdims=True)
    half = way * ((abs(way) @ (high - low))[..., None] / 2 + 4 * at.unit)
    return [spanning(DRUM, nearest - half, nearest + half, 0.4 * at.unit, at.colour)]


def _spring(at: Placed) -> list[Solids]:
    shares, (first, second) = _shares(81), square_to(at.along)
    coil = at.at(0.1 + 0.8 * shares) + 1.8 * at.unit * (
        np.cos(16 * np.pi * shares) * first + np.sin(16 * np.pi * shares) * second
    )
    path = np.concatenate([[at.start, at.at(0.1)], coil, [at.at(0.9), at.end]])
    return [wire(path, 0.3 * at.unit, at.colour)]


def _rope(at: Placed) -> list[Solids]:
    shares = _shares(17)
    return [wire(at.at(shares) + 4 * shares * (1 - shares) * (at.via - at.middle), 0.35 * at.unit, at.colour)]


def _muscle(at: Placed) -> list[Solids]:
    belly = np.minimum(2 * at.unit, 0.1 * length(at.along))
    return [at.rod(0.3 * at.unit), spanning(BALL, at.at(0.1), at.at(0.9), belly, at.colour)]


def _arrow(at: Placed) -> list[Solids]:
    """Its head is a stack of discs."""
    shares = _shares(17)
    return [
        at.rod(0.14 * at.size, last=0.6),
        wire(at.at(0.6 + 0.4 * shares), at.size / 2 * (1 - shares[:-1]), at.colour),
    ]


def _plate(at: Placed) -> list[Solids]:
    across, through = square_to(at.along)
    return [solid(CUBE, at.middle, (at.along / 2, at.size / 2 * across, at.unit * through), at.colour)]


def _block(at: Placed, half: Floats | float) -> list[Solids]:
    way = direction(at.via - at.start)
    across, through = square_to(way)
    return [solid(CUBE, at.start, (1.8 * half * way, half * across, half * through), at.colour)]


def _disc(at: Placed, radius: Floats) -> list[Solids]:
    return _cylinder(at._replace(start=at.start - at.unit * Y, end=at.start + at.unit * Y, via=at.end, size=radius))


KINDS: dict[str, Callable[[Placed], list[Solids]]] = {
    "sphere": lambda at: [at.ball(at.size)],
    "cylinder": _cylinder,
    "box": _box,
    "oval": lambda at: [spanning(BALL, at.start, at.end, at.size / 2, at.colour)],
    "string": lambda at: [at.rod(0.35 * at.unit)],
    "rod": lambda at: [at.rod(at.unit), ball(np.array([at.start, at.end]), at.unit, at.colour)],
    "bob": lambda at: [at.ball(at.bulk)],
    "pin": lambda at: [at.ball(1.6 * at.unit)],
    "marker": lambda at: [at.ball(1.4 * at.unit)],
    "bearing": _bearing,
    "rail": _rail,
    "spring": _spring,
    "damper": lambda at: [at.rod(0.35 * at.unit), at.rod(1.5 * at.unit, 0.35, 0.65)],
    "rope": _rope,
    "muscle": _muscle,
    "arrow": _arrow,
    # Those of a planar mechanism that has been joined to one in space.
    "pivot": _bearing,
    "track": _rail,
    "plate": _plate,
    "wall": _plate,
    "block": lambda at: _block(at, at.bulk),
    "collar": lambda at: _block(at, 1.6 * at.unit),
    "slot": lambda at: [at.rod(0.6 * at.unit)],
    "web": lambda at: [wire(np.array([at.start, at.end, at.via, at.start]), 0.7 * at.unit, at.colour)],
    "disc": lambda at: _disc(at, length(at.along)),
    "wheel": lambda at: _disc(at, length(at.along)),
    "pulley": lambda at: _disc(at, at.size),
}
