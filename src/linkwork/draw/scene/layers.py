"""The shapes of a scene as layers of outlines, at many times at once. Arrays here are (members, times, ...)."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.run_groups import Group, Replay
from linkwork.draw.scene.framing import held
from linkwork.draw.scene.pen import NO_COLOUR, Layer
from linkwork.draw.scene.symbols import OWN, SYMBOLS, Piece, Placed, direction, laid
from linkwork.model.scene import Point, Shape, names_in

_TURN = np.linspace(0, 2 * np.pi, 28, endpoint=False)
_DISC = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
# Shapes that are drawn along their two ends: as (share of the way, share of the width to the left).
_SPANNING = {
    "plate": np.array([[0, -0.5], [1, -0.5], [1, 0.5], [0, 0.5]]),
    "oval": _DISC[::2] / 2 + (0.5, 0),
    "arrow": np.array([[0, -0.12], [0.6, -0.12], [0.6, -0.5], [1, 0], [0.6, 0.5], [0.6, 0.12], [0, 0.12]]),
}
_STROKES = {"string": 1.8, "rod": 6.0}
_OUTLINES = {
    "bob": _DISC,
    "block": np.array([[-2.0, -1.1], [2.0, -1.1], [2.0, 1.1], [-2.0, 1.1]]),
    "pivot": np.array([[0.0, 0.0], [0.8, 1.2], [-0.8, 1.2]]),
}
_WHITE, _INK, _GREY = to_rgba_array(["white", style.INK, "#999999"])[:, None]
_ALWAYS = slice(None)

_Table = dict[str | float, Floats]


def _spanning(kind: str, start: Floats, end: Floats, width: Floats) -> Floats:
    along = (end - start) / np.maximum(np.linalg.norm(end - start, axis=-1, keepdims=True), 1e-300)
    return start[..., None, :] + _SPANNING[kind] @ np.stack([end - start, along[..., ::-1] * (-1, 1) * width], axis=-2)


def wall_outlines(scene: Sequence[Shape]) -> Floats:
    walls = np.array([shape.parts for shape in scene if shape.kind == "wall"])
    return _spanning("plate", *np.hsplit(walls.reshape(-1, 5), [2, 4]))


def _read(group: Group | Replay, shapes: Sequence[Shape], times: Floats) -> _Table:
    """The values of each of the shapes' parts, be it a name or a number."""
    names = names_in(shapes)
    used = (part for shape in shapes for part in shape.parts)
    values = held(group, names, times)
    table: _Table = {name: values[..., column] for column, name in enumerate(names)}
    return table | {part: np.broadcast_to(part, values.shape[:2]) for part in used if not isinstance(part, str)}


def _place(table: _Table, point: Point, when: slice = _ALWAYS) -> Floats:
    return np.stack([table[part][:, when] for part in point], axis=-1)


class Proportions(NamedTuple):
    """What makes masses and strokes suit the picture, and thinner in a crowd."""

    extent: float
    slim: float
    radius: float  # Of the heaviest mass.
    heaviest: float
    lowest: float
    middle: float
    lone: bool


class Scene:
    """The shapes of one group of runs."""

    def __init__(self, group: Group | Replay, scene: Sequence[Shape], poses: Floats, trail: Floats) -> None:
        self.colours = group.colours
        self._shapes = [shape for shape in scene if shape.kind not in ("trace", "wall")]
        self.walls = wall_outlines(scene)
        self.wall_colours = [shape.colour or "#555555" for shape in scene if shape.kind == "wall"]
        self._table = _read(group, self._shapes, poses)
        traces = [shape for shape in scene if shape.kind == "trace"]
        table = _read(group, traces, trail)
        self.trails = np.concatenate([np.empty((0, len(trail), 2)), *(_place(table, s.start) for s in traces)])

    @property
    def size(self) -> int:
        return len(self._shapes) * len(self.colours)

    def _of(self, *kinds: str) -> list[Shape]:
        return [shape for shape in self._shapes if shape.kind in kinds]

    def _ends(self, shape: Shape, when: slice) -> list[Floats]:
        return [_place(self._table, point, when) for point in (shape.start, shape.end or shape.start)]

    def _tints(self, shape: Shape, usual: Floats) -> Floats:
        """For each member. A shape's own colour is as faint as the member is."""
        if shape.colour:
            return to_rgba_array([shape.colour] * len(self.colours), self.colours[:, 3])
        return np.broadcast_to(usual, self.colours.shape)

    def tracks(self) -> list[tuple[Floats, str]]:
        """Two points of each, and its colour."""
        lines = (shape for shape in self._of("track") if shape.end)
        return [(np.array(self._ends(shape, slice(1)))[:, 0, 0], shape.colour or "#999999") for shape in lines]

    @functools.cached_property
    def points(self) -> Floats:
        """Everywhere that it reaches."""
        found = [self.trails, self.walls]
        for shape in self._shapes:
            if shape.kind == "oval":  # There may be many, so a few points stand for each.
                start, end = self._ends(shape, _ALWAYS)
                half = self._table[shape.size][..., None] / 2
                found += [start, end, (start + end) / 2 - half, (start + end) / 2 + half]
            elif shape.kind in _SPANNING:
                found.append(self._spanned(shape, _ALWAYS))
            elif shape.kind in ("disc", "wheel", "pulley"):
                centre, rim = self._ends(shape, _ALWAYS)
                spoke = rim - centre if shape.end else self._table[shape.size][..., None]
                found += [centre + side * np.linalg.norm(spoke, axis=-1, keepdims=True) for side in (-1, 1)]
            elif shape.kind not in ("track", "rail"):
                corners = shape.start, shape.end, shape.via if shape.kind in ("web", "rope") else None
                found += [_place(self._table, point) for point in corners if point]
        return np.concatenate([each.reshape(-1, 2) for each in found])

    def _spanned(self, shape: Shape, when: slice) -> Floats:
        start, end = self._ends(shape, when)
        return _spanning(shape.kind, start, end, self._table[shape.size][:, when, None])

    def proportions(self, extent: float, crowd: int) -> Proportions:
        slim, heights = min(1.0, 2.0 / crowd**0.35), self.points[:, 1]
        radius = 0.026 * extent * slim * min(1.0, 2.0 / max(len(self._of(*_STROKES, "plate")), 1) ** 0.45)
        heaviest = max((self._table[shape.size].max() for shape in self._of("bob", "block")), default=0.0) or 1.0
        lowest = heights.min(initial=np.inf)
        middle = (lowest + heights.max()) / 2 if len(heights) else 0.0
        return Proportions(extent, slim, radius, heaviest, lowest, middle, crowd == 1)

    def layers(self, when: slice, sizes: Proportions) -> list[Layer]:
        """From the bottom up."""
        symbols = (shape for kind in SYMBOLS for shape in self._of(kind))
        pieces = [piece for shape in symbols for piece in self._pieces(shape, when, sizes)]
        # A lone mechanism's points have the colour of their trails.
        marked = to_rgba_array(style.PALETTE[1]) if sizes.lone and len(self._shapes) > 1 else self.colours
        marked = np.concatenate([NO_COLOUR, *(self._tints(shape, marked) for shape in self._of("marker"))])
        layers = [
            self._symbols([piece for piece in pieces if not piece.on_top], sizes.slim),
            self._filled(self._of(*_SPANNING, "block", "pivot"), when, sizes, 0.8),
            self._strokes(when, sizes.slim),
            self._filled(self._of("bob"), when, sizes, 0),
            self._symbols([piece for piece in pieces if piece.on_top], sizes.slim),
            self._dots(self._of("rod", "plate"), when, 3.2 * sizes.slim, _WHITE, 0),
            self._dots(self._of("pin", "bearing", "pulley"), when, 7 * sizes.slim, _WHITE, sizes.slim),
            self._dots(self._of("marker"), when, 8.4 * sizes.slim, marked, 0),
        ]
        return [layer for layer in layers if layer.outlines]

    def _strokes(self, when: slice, slim: float) -> Layer:
        shapes = self._of(*_STROKES)
        widths = np.repeat([_STROKES[shape.kind] * slim for shape in shapes], len(self.colours))
        edges = np.concatenate([NO_COLOUR, *(self._tints(shape, self.colours) for shape in shapes)])
        return Layer([np.stack(self._ends(shape, when), axis=2) for shape in shapes], NO_COLOUR, edges, widths)

    def _dots(self, shapes: list[Shape], when: slice, diameter: float, faces: Floats, rim: float) -> Layer:
        centres = [_place(self._table, shape.start, when)[:, :, None] for shape in shapes]
        return Layer(centres, faces, _INK if rim else NO_COLOUR, np.array([rim]), diameter=diameter)

    def _filled(self, shapes: list[Shape], when: slice, sizes: Proportions, rim: float) -> Layer:
        outlines = [self._outlines(shape, when, sizes) for shape in shapes]
        tints = (self._fills(shape)[: len(each)] for shape, each in zip(shapes, outlines, strict=True))
        fills = np.concatenate([NO_COLOUR, *tints])
        closed = [np.concatenate([each, each[:, :, :1]], axis=2) for each in outlines]
        # A rim keeps a thin plate in sight. On many small ovals it would take most of the time.
        rims = np.repeat([rim * (shape.kind != "oval") for shape in shapes], list(map(len, outlines)))
        return Layer(closed, fills, fills, rims, closed=True)

    def _outlines(self, shape: Shape, when: slice, sizes: Proportions) -> Floats:
        if shape.kind in _SPANNING:
            return self._spanned(shape, when)
        places = _place(self._table, shape.start, when)
        size = sizes.radius * np.maximum(self._table[shape.size][:, when, None] / sizes.heaviest, 0.02) ** (1 / 3)
        if shape.kind == "pivot":  # A stand below what stays above it, and otherwise a hanger.
            places = places[:1] if (places == places[:1]).all() else places
            stands = sizes.lowest >= places[..., 1:].min(axis=0, keepdims=True)
            size = 0.022 * sizes.extent * np.where(stands, -1, 1)
        along = direction(places, _place(self._table, shape.via, when)) if shape.via else np.array([1.0, 0.0])
        return laid(_OUTLINES[shape.kind], places, along * size)

    def _fills(self, shape: Shape) -> Floats:
        if shape.kind in ("pivot", "arrow"):
            return self._tints(shape, _INK if shape.kind == "pivot" else _GREY)
        return self._tints(shape, self.colours * (1, 1, 1, 1 if shape.kind == "bob" else 0.6))

    def _pieces(self, shape: Shape, when: slice, sizes: Proportions) -> list[Piece]:
        start, end = self._ends(shape, when)
        via = _place(self._table, shape.via, when) if shape.via else (start + end) / 2
        size = self._table[shape.size][:, when, None]
        if shape.kind == "bearing":  # It hangs what stays well below it, and does not turn over on the way.
            via = start + np.array([0, sizes.middle - self._table[shape.start[1]].min() + 0.1 * sizes.extent])
        pieces = SYMBOLS[shape.kind](Placed(start, end, via, size, 0.013 * sizes.extent))
        pieces = [piece._replace(colour=shape.colour or piece.colour) for piece in pieces]
        return [piece._replace(points=np.where(size[..., None] == 0, np.nan, piece.points)) for piece in pieces]

    def _symbols(self, pieces: list[Piece], slim: float) -> Layer:
        members = len(self.colours)
        tints = (self.colours if p.colour == OWN else to_rgba_array(p.colour).repeat(members, axis=0) for p in pieces)
        edges = np.concatenate([NO_COLOUR, *tints])
        fills = edges.copy()
        # So that all the members on top of each other are as dark as one alone.
        fills[:, 3] = np.repeat([1 - (1 - piece.shade) ** (1 / members) for piece in pieces], members)
        widths = np.repeat([piece.width * slim for piece in pieces], members)
        return Layer([piece.points for piece in pieces], fills, edges, widths)
