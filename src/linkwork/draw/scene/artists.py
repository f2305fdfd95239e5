"""The shapes of a scene as Matplotlib's artists, posed at any of a list of times."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.run_groups import Group, Replay
from linkwork.draw.scene.symbols import OWN, SYMBOLS, Piece, Placed, direction, laid
from linkwork.model.scene import Shape, names_in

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


def _spanning(kind: str, start: Floats, end: Floats, width: Floats) -> Floats:
    along = (end - start) / np.maximum(np.linalg.norm(end - start, axis=-1, keepdims=True), 1e-300)
    return start[..., None, :] + _SPANNING[kind] @ np.stack([end - start, along[..., ::-1] * (-1, 1) * width], axis=-2)


def wall_outlines(scene: Sequence[Shape]) -> Floats:
    walls = np.array([shape.parts for shape in scene if shape.kind == "wall"])
    return _spanning("plate", *np.hsplit(walls.reshape(-1, 5), [2, 4]))


def _held(values: Floats) -> Floats:
    """Let a member that has ended keep its last pose."""
    known = np.isfinite(values).all(axis=-1)
    last = np.maximum.accumulate(np.where(known, np.arange(known.shape[1]), 0), axis=1)
    return np.take_along_axis(values, last[..., None], axis=1)


class SceneArtists:
    """The shapes of one group of runs. Arrays here are (members, times, ...)."""

    def __init__(self, group: Group | Replay, scene: Sequence[Shape], poses: Floats, trail: Floats) -> None:
        self.colours = group.colours
        self._shapes = [shape for shape in scene if shape.kind not in ("trace", "wall")]
        self._walls = wall_outlines(scene)
        self._table = self._read(group, self._shapes, poses)
        traces = [shape for shape in scene if shape.kind == "trace"]
        table = self._read(group, traces, trail)
        self.trails = np.concatenate([np.empty((0, len(trail), 2)), *(self._place(table, s.start) for s in traces)])

    @staticmethod
    def _read(group: Group | Replay, shapes: Sequence[Shape], times: Floats) -> dict[str | float, Floats]:
        """The values of each of the shapes' parts, be it a name or a number."""
        names = names_in(shapes)
        used = (part for shape in shapes for part in shape.parts)
        values = _held(group.read(names, times)) if names else np.empty((len(group.colours), len(times), 0))
        table: dict[str | float, Floats] = {name: values[..., column] for column, name in enumerate(names)}
        return table | {part: np.broadcast_to(part, values.shape[:2]) for part in used if not isinstance(part, str)}

    @staticmethod
    def _place(table: dict[str | float, Floats], point: Sequence[str | float], at: int | slice = slice(None)) -> Floats:
        return np.stack([table[part][:, at] for part in point], axis=-1)

    def points(self) -> Floats:
        """Everywhere that it reaches."""
        found = [self.trails, self._walls]
        for shape in self._shapes:
            if shape.kind in _SPANNING:
                found.append(self._spanned(shape, slice(None)))
            elif shape.kind in ("disc", "wheel", "pulley"):
                centre = self._place(self._table, shape.start)
                spoke = (
                    self._place(self._table, shape.end) - centre if shape.end else self._table[shape.size][..., None]
                )
                found += [centre + side * np.linalg.norm(spoke, axis=-1, keepdims=True) for side in (-1, 1)]
            elif shape.kind not in ("track", "rail"):
                corners = shape.start, shape.end, shape.via if shape.kind in ("web", "rope") else None
                found += [self._place(self._table, point) for point in corners if point]
        return np.concatenate([each.reshape(-1, 2) for each in found])

    def _spanned(self, shape: Shape, at: int | slice) -> Floats:
        start, end = (self._place(self._table, point, at) for point in (shape.start, shape.end or shape.start))
        return _spanning(shape.kind, start, end, self._table[shape.size][:, at, None])

    def add_to(self, axes: Axes, extent: float, crowd: int) -> list[Artist]:
        """Make the artists, with masses and strokes in proportion to the picture and thinner in a crowd."""
        slim = min(1.0, 2.0 / crowd**0.35)
        moving = sum(shape.kind in ("string", "rod", "plate") for shape in self._shapes)
        self._radius = 0.026 * extent * slim * min(1.0, 2.0 / max(moving, 1) ** 0.45)
        masses = [self._table[shape.size].max() for shape in self._shapes if shape.kind in ("bob", "block")]
        heights = self.points()[:, 1]
        self._lowest, self._slim = heights.min(initial=np.inf), slim
        self._middle = (self._lowest + heights.max()) / 2 if len(heights) else 0.0
        self._heaviest, self._extent = max(masses, default=0.0) or 1.0, extent
        for shape in self._shapes:
            if shape.kind == "track" and shape.end:
                ends = (tuple(self._place(self._table, point, 0)[0]) for point in (shape.start, shape.end))
                axes.axline(*ends, color="#999999", linewidth=1.5, zorder=1)
        axes.add_collection(PolyCollection(list(self._walls), color="#555555", linewidths=0.3), autolim=False)
        self._strokes = [shape for shape in self._shapes if shape.kind in _STROKES]
        widths = np.repeat([_STROKES[shape.kind] * slim for shape in self._strokes], len(self.colours))
        tints = np.tile(self.colours, (len(self._strokes), 1))
        self._lines = LineCollection([], colors=tints, linewidths=widths, capstyle="round", zorder=4)
        self._blocks = PolyCollection([], linewidths=0.8, zorder=3)
        self._solids = PolyCollection([], linewidths=0, zorder=5)
        self._pins = Line2D([], [], linestyle="", marker="o", markersize=3.2 * slim, color="white", zorder=6, mew=0)
        for collection in (self._blocks, self._lines, self._solids):
            axes.add_collection(collection, autolim=False)
        axes.add_line(self._pins)
        self._markers = axes.scatter([], [], s=70 * slim**2, zorder=6, linewidths=0)
        self._under, self._over = (
            PolyCollection([], zorder=order, capstyle="round", joinstyle="round") for order in (2.5, 5.5)
        )
        self._hinges = Line2D([], [], ls="", marker="o", ms=7 * slim, mfc="white", mec=style.INK, mew=slim, zorder=6)
        self._symbols = sorted(
            (s for s in self._shapes if s.kind in SYMBOLS), key=lambda s: list(SYMBOLS).index(s.kind)
        )
        for collection in (self._under, self._over):
            axes.add_collection(collection, autolim=False)
        axes.add_line(self._hinges)
        # A lone mechanism's points have the colour of their trails.
        self._marked = to_rgba_array(style.PALETTE[1]) if crowd == 1 and len(self._shapes) > 1 else self.colours
        self._markers.set_zorder(7)
        solid = self._blocks, self._lines, self._solids
        return [self._under, *solid, self._over, self._pins, self._hinges, self._markers]

    def follow(self, other: SceneArtists) -> None:
        """Take the first pose of another of the same scene."""
        self._table = other._table
        self.pose(0)

    def pose(self, at: int) -> None:
        ends = [
            np.stack([self._place(self._table, end, at) for end in (s.start, s.end or s.start)], axis=1)
            for s in self._strokes
        ]
        self._lines.set_segments([segment for members in ends for segment in members])

        for collection, kinds in ((self._blocks, (*_SPANNING, "block", "pivot")), (self._solids, ("bob",))):
            shapes = [shape for shape in self._shapes if shape.kind in kinds]
            outlines = [self._outlines(shape, at) for shape in shapes]
            # One array is far quicker than a list, when the shapes are alike.
            alike = len({each.shape[1] for each in outlines}) == 1
            verts = np.concatenate(outlines) if alike else [one for each in outlines for one in each]
            tints = (self._fills(shape)[: len(each)] for shape, each in zip(shapes, outlines, strict=True))
            fills = np.concatenate([self.colours[:0], *tints])
            collection.set(verts=verts, facecolor=fills, edgecolor=fills)
        self._pins.set_data(*self._starts(("rod", "plate"), at).T)
        self._hinges.set_data(*self._starts(("pin", "bearing", "pulley"), at).T)
        self._markers.set(offsets=self._starts(("marker",), at), facecolor=self._marked)
        if self._symbols:
            pieces = [piece for shape in self._symbols for piece in self._pieces(shape, at)]
            self._show(self._under, [piece for piece in pieces if not piece.on_top])
            self._show(self._over, [piece for piece in pieces if piece.on_top])

    def _starts(self, kinds: Sequence[str], at: int) -> Floats:
        places = (self._place(self._table, shape.start, at) for shape in self._shapes if shape.kind in kinds)
        return np.concatenate([np.empty((0, 2)), *places])

    def _pieces(self, shape: Shape, at: int) -> list[Piece]:
        start, end = (self._place(self._table, point, at) for point in (shape.start, shape.end or shape.start))
        via = self._place(self._table, shape.via, at) if shape.via else (start + end) / 2
        size, unit = self._table[shape.size][:, at, None], 0.013 * self._extent
        if shape.kind == "bearing":  # It hangs what stays well below it, and does not turn over on the way.
            lowest = self._table[shape.start[1]].min()
            via = start + np.array([0, self._middle - lowest + 0.1 * self._extent])
        pieces = SYMBOLS[shape.kind](Placed(start, end, via, size, unit))
        return [piece._replace(points=np.where(size[:, None] == 0, np.nan, piece.points)) for piece in pieces]

    def _show(self, collection: PolyCollection, pieces: list[Piece]) -> None:
        members = len(self.colours)
        tints = (self.colours if p.colour == OWN else to_rgba_array(p.colour).repeat(members, axis=0) for p in pieces)
        edges = np.concatenate([self.colours[:0], *tints])
        fills = edges.copy()
        # So that all the members on top of each other are as dark as one alone.
        fills[:, 3] = np.repeat([1 - (1 - piece.shade) ** (1 / members) for piece in pieces], members)
        collection.set_verts([line for piece in pieces for line in piece.points], closed=False)
        widths = np.repeat([piece.width * self._slim for piece in pieces], members)
        collection.set(edgecolor=edges, facecolor=fills, linewidth=widths if pieces else 0)

    def _outlines(self, shape: Shape, at: int) -> Floats:
        if shape.kind in _SPANNING:
            return self._spanned(shape, at)
        share = np.maximum(self._table[shape.size][:, at, None, None] / self._heaviest, 0.02)
        size = 0.022 * self._extent if shape.kind == "pivot" else self._radius * share ** (1 / 3)
        places = self._place(self._table, shape.start, at)
        if shape.kind == "pivot":  # A stand below what stays above it, and otherwise a hanger.
            places, size = np.unique(places, axis=0), size * (-1 if self._lowest >= places[:, 1].min() else 1)
        if shape.via:
            along = direction(places, self._place(self._table, shape.via, at))
            return laid(_OUTLINES[shape.kind], places, along * np.reshape(size, (-1, 1)))
        return places[:, None] + _OUTLINES[shape.kind] * size

    def _fills(self, shape: Shape) -> Floats:
        if shape.kind == "pivot":
            return np.broadcast_to(to_rgba_array(style.INK), self.colours.shape)
        if shape.kind == "arrow":
            return np.broadcast_to(to_rgba_array("#999999"), self.colours.shape)
        return self.colours * (1, 1, 1, 1 if shape.kind == "bob" else 0.6)
