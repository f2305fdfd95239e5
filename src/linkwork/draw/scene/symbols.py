"""A textbook's symbols for the parts of a linkage, as outlines. Arrays here are (members, times, ..., 2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw import style

OWN, _GREY, _RED = "own", "#999999", "#B2182B"
_TURN = np.linspace(0, 2 * np.pi, 61)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_BOX = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
_SHARES = np.linspace(0, 1, 25)
_ZIGZAG = np.array(
    [[0, 0], [0.12, 0], *([0.12 + 0.76 * (n + 0.5) / 12, (-1) ** n] for n in range(12)), [0.88, 0], [1, 0]]
)
_CYLINDER = [[0, 0], [0.35, 0], [0.35, 1], [0.65, 1], [0.35, 1], [0.35, -1], [0.65, -1]]
_PISTON = [[1, 0], [0.5, 0], [0.5, 0.65], [0.5, -0.65]]
_HATCH = np.array([[[x, -2.4], [x - 0.7, -3.2], [x, -2.4]] for x in np.linspace(-2.2, 2.2, 6)]).reshape(-1, 2)


class Placed(NamedTuple):
    """A shape's places. `unit` is a small length, in proportion to the picture."""

    start: Floats
    end: Floats
    via: Floats
    size: Floats  # (members, times, 1)
    unit: float


class Piece(NamedTuple):
    """A line, which is filled if it has a `shade`. Its colour may be the member's `OWN`."""

    points: Floats
    colour: str = OWN
    width: float = 1.5
    shade: float = 0.0
    on_top: bool = False


def direction(start: Floats, end: Floats) -> Floats:
    """Along x, between two points that meet."""
    length = np.linalg.norm(end - start, axis=-1, keepdims=True)
    return np.where(length > 0, (end - start) / np.maximum(length, 1e-300), (1, 0))


def _left(vector: Floats) -> Floats:
    return vector[..., ::-1] * (-1, 1)


def laid(outline: Floats, origin: Floats, along: Floats, across: Floats | None = None) -> Floats:
    """An outline in the axes `along` and `across`, which by default is as long and a quarter turn on."""
    return origin[..., None, :] + outline @ np.stack([along, _left(along) if across is None else across], axis=-2)


def _disc(at: Placed) -> list[Piece]:
    spoke = at.end - at.start
    spot = laid(0.09 * _CIRCLE[::3] + (0.8, 0), at.start, spoke)
    line = np.stack([at.start, at.start + 0.8 * spoke], axis=-2)
    return [Piece(laid(_CIRCLE, at.start, spoke), shade=0.22), Piece(line), Piece(spot, shade=1)]


def _wheel(at: Placed) -> list[Piece]:
    spokes = (_CIRCLE[:-1:10, None] * [[0], [1]]).reshape(-1, 2)
    pieces = (spokes, OWN, 0.8), (0.96 * _CIRCLE, style.INK, 1.0), (_CIRCLE, style.INK, 1.8), (spokes[:2], OWN, 2.5)
    return [Piece(laid(outline, at.start, at.end - at.start), colour, width) for outline, colour, width in pieces]


def _pulley(at: Placed) -> list[Piece]:
    return [Piece(laid(_CIRCLE, at.start, at.size * (1, 0)), style.INK, shade=0.08)]


def _spring(at: Placed) -> list[Piece]:
    return [Piece(laid(_ZIGZAG, at.start, at.end - at.start, 1.3 * at.unit * _left(direction(*at[:2]))), style.INK)]


def _damper(at: Placed) -> list[Piece]:
    axes = at.end - at.start, 1.3 * at.unit * _left(direction(*at[:2]))
    return [Piece(laid(np.array(part), at.start, *axes), style.INK) for part in (_CYLINDER, _PISTON)]


def _rope(at: Placed) -> list[Piece]:
    parabola = np.column_stack([_SHARES, 4 * _SHARES * (1 - _SHARES)])
    return [Piece(laid(parabola, at.start, at.end - at.start, at.via - (at.start + at.end) / 2), style.INK)]


def _muscle(at: Placed) -> list[Piece]:
    side = np.column_stack([_SHARES, np.sin(np.pi * np.clip(1.25 * _SHARES - 0.125, 0, 1)) ** 1.5])
    length = np.linalg.norm(at.end - at.start, axis=-1, keepdims=True)
    across = np.minimum(1.4 * at.unit, 0.1 * length) * _left(direction(*at[:2]))
    return [Piece(laid(np.vstack([side, side[::-1] * (1, -1)]), at.start, at.end - at.start, across), _RED, shade=0.6)]


def _web(at: Placed) -> list[Piece]:
    return [Piece(np.stack([at.start, at.end, at.via, at.start], axis=-2), width=2.5, shade=0.3)]


def _rail(at: Placed) -> list[Piece]:
    return [Piece(laid(np.array([[-1e3, 0], [1e3, 0]]), at.start, at.unit * direction(*at[:2])), _GREY)]


def _slot(at: Placed) -> list[Piece]:
    along = direction(at.start, at.via)
    half = abs(((at.end - at.start) * along).sum(axis=-1, keepdims=True)) / 2 + 3.0 * at.unit
    return [Piece(laid(_BOX, (at.start + at.end) / 2, half * along, 1.0 * at.unit * _left(along)), width=1, shade=0.15)]


def _collar(at: Placed) -> list[Piece]:
    box = laid(_BOX * (2.4, 1.6), at.start, at.unit * direction(at.start, at.via))
    return [Piece(box, "#DDDDDD", shade=1, on_top=True), Piece(box, style.INK, 1.0, on_top=True)]


def _bearing(at: Placed) -> list[Piece]:
    """It stands below its point, or hangs it if `via` is lower."""
    way = np.where(at.via[..., 1:] < at.start[..., 1:], -at.unit, at.unit) * (1, 0)
    stand = np.array([[0, 0], [1.4, -2.4], [-1.4, -2.4], [0, 0]])
    return [
        Piece(laid(stand, at.start, way), style.INK, 1.2, shade=0.15),
        Piece(laid(_HATCH, at.start, way), style.INK, 0.9),
    ]


SYMBOLS: dict[str, Callable[[Placed], list[Piece]]] = {
    "rail": _rail,
    "bearing": _bearing,
    "disc": _disc,
    "wheel": _wheel,
    "pulley": _pulley,
    "web": _web,
    "slot": _slot,
    "spring": _spring,
    "damper": _damper,
    "rope": _rope,
    "muscle": _muscle,
    "collar": _collar,
}
