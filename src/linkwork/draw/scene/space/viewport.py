"""Axes that frame scenes in space: a floor with shadows on it, and the solids above."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from linkwork.arrays import Floats
from linkwork.draw.run_groups import Group, Replay, RunGroups
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.framing import Framing, held
from linkwork.draw.scene.pen import Pen
from linkwork.draw.scene.space import raster
from linkwork.draw.scene.space.model import Model
from linkwork.draw.scene.space.room import Floor, Room
from linkwork.draw.scene.space.solids import Solids, hull, wire
from linkwork.draw.scene.space.viewpoint import Viewpoint
from linkwork.model.scene import in_space

_FLOOR, _GRID, _WORDS = "#EFEFEF", "#D2D2D2", "#666666"
# As shares of the room: the margin round it, what `widen` adds, a trail's radius, and how far a shadow is blurred.
_MARGIN, _SPARE, _TRAIL, _BLUR = 0.06, 0.15, 0.0018, 0.005
# The most runs whose trails are drawn over the solids that they pass in front of, and the most points that frame them.
_MOST_THREADED, _MOST_SURVEYED = 50, 30_000


class _Scene:
    """The shapes of one group of runs. `poses` is (times, members, names), and `paths` is (trails, points, 3)."""

    def __init__(self, group: Group | Replay, poses: Floats, trail: Floats, seen: Viewpoint, lone: bool) -> None:
        shapes = in_space(scene_of(group.system, None))
        self.colours, self.model = group.colours, Model(shapes, lone=lone)
        self.size = self.model.size * len(self.colours)
        self.poses = held(group, self.model.names, poses).swapaxes(0, 1)
        self.rows = np.concatenate(self.poses)
        traces = Model([shape for shape in shapes if shape.kind == "trace"])
        points = traces.traced(np.concatenate(held(group, traces.names, trail)))
        self.paths = points.swapaxes(0, 1).reshape(-1, len(trail), 3)
        self.trails = seen.projected(self.paths)

    def hull(self) -> Floats:
        points = self.paths.reshape(-1, 3)
        return np.vstack([self.model.hull(self.rows), hull(points[:: 1 + len(points) // _MOST_SURVEYED])])


class SpatialViewport(Framing[_Scene]):
    to_scale = even = True

    def __init__(self, runs: RunGroups, poses: Floats, trail: Floats, viewpoint: Viewpoint) -> None:
        self.runs, self._viewpoint = runs, viewpoint
        self.scenes = [_Scene(group, poses, trail, viewpoint, runs.size == 1) for group in runs.groups]
        self._frame(self.points())

    def points(self) -> Floats:
        return np.vstack([scene.hull() for scene in self.scenes])

    @property
    def inches(self) -> Floats:
        """A tall scene would be too narrow to show its solids."""
        return super().inches * min(max(self.shape, 1.0), 1.4)

    def _frame(self, points: Floats) -> None:
        first = self.scenes[0]
        self._room = Room(points, first.model.floors(first.rows[0]))
        outline = self._viewpoint.projected(self._room.outline)
        low, high = outline.min(axis=0), outline.max(axis=0)
        sizes = high - low + 2 * _MARGIN * self._room.extent
        self._centre, self.sizes = (low + high) / 2, np.maximum(sizes, 0.55 * sizes.max())

    def widen(self, seen: Floats, shape: Floats) -> Floats:
        spare = _SPARE * np.ptp(seen, axis=0).max() * np.eye(3)
        self._frame(np.vstack([hull(seen) + way for way in (*spare, *-spare)]))
        self.sizes = shape * (self.sizes / shape).max()
        return self._room.corners

    def framed_as(self, other: Self) -> None:
        self._room = other._room

    def _furnish(self, axes: Axes) -> None:
        axes.set_axis_off()
        flat = self._viewpoint.projected
        for floor in self._room.floors:
            disc = PolyCollection([flat(floor.rim)], facecolors=_FLOOR, edgecolors=_GRID, linewidths=1, zorder=0)
            axes.add_collection(disc, autolim=False)
            grid = LineCollection(list(flat(floor.grid)), colors=_GRID, linewidths=0.7, zorder=0)
            axes.add_collection(grid, autolim=False)
        _add_key(axes, self._viewpoint, self._room.floors[0].spacing)

    def solid_colours(self) -> Floats:
        return np.unique(np.vstack([self.runs.colours[:, :3], *(scene.model.colours for scene in self.scenes)]), axis=0)

    def _solids(self, when: slice) -> Solids:
        """As (times, solids)."""
        found = []
        for scene in self.scenes:
            times, members, names = (poses := scene.poses[when]).shape
            sizes = scene.model.proportions(scene.rows[:members], self._room.corners, self.runs.size)
            solids = scene.model.solids(
                poses.reshape(times * members, names), np.tile(scene.colours, (times, 1)), sizes
            )
            found.append(solids.reshape(times, -1))
        return np.concatenate(found, axis=1)

    def _threads(self, part: slice) -> Solids:
        """A part of the trails, as solids."""
        part = part if self.runs.size <= _MOST_THREADED else slice(0)
        paths = np.concatenate([scene.paths[:, part] for scene in self.scenes])
        colours = np.resize(self.trail_colours(), (len(paths), 4))[:, :3]
        return wire(paths.swapaxes(0, 1), _TRAIL * self._room.extent, colours)

    def poses(self, pen: Pen, when: slice) -> Callable[[int, slice], None]:
        solids = self._solids(when)
        return lambda at, trail: _paint(self._room, self._viewpoint, solids[at], self._threads(trail), pen)

    def _last_pose(self, trail: slice) -> Callable[[Pen], None]:
        [solids] = self._solids(slice(-1, None))
        return functools.partial(_paint, self._room, self._viewpoint, solids, self._threads(trail))


def _add_key(axes: Axes, viewpoint: Viewpoint, spacing: float) -> None:
    """The directions and the scale, in the lower left corner. Lengths are inches."""
    corner = axes.figure.dpi_scale_trans + ScaledTranslation(0, 0, axes.transAxes)  # type: ignore[arg-type]
    write = functools.partial(axes.text, color=_WORDS, fontsize=8, transform=corner, in_layout=False)
    origin = np.array([0.22, 0.14])
    for name, way in zip("xyz", viewpoint.projected(np.eye(3)), strict=True):
        if (size := np.linalg.norm(way)) > 0.1:
            x, y = np.transpose([origin, origin + 0.2 * way])
            axes.add_artist(Line2D(x, y, color=_WORDS, linewidth=0.8, transform=corner))
            x, y = origin + way * (0.2 + 0.07 / size)
            write(x, y, name, ha="center", va="center")
    write(0.6, 0.02, f"grid {spacing:g} m")


def _paint(room: Room, viewpoint: Viewpoint, solids: Solids, threads: Solids, pen: Pen) -> None:
    scales, shift, window = pen.pixels()
    scale = abs(scales).max()
    matrix, offset = viewpoint.axes * np.append(scales, scale)[:, None], np.append(shift, 0)
    for floor in room.floors:
        onto, moved = _from_above(floor, matrix, scale)
        pen.paste(*raster.shadow(raster.seen(solids, onto, offset + moved), window, _BLUR * room.extent * scale))
    pen.paste(*raster.painted(raster.seen(solids, matrix, offset), raster.seen(threads, matrix, offset), window))


def _from_above(floor: Floor, matrix: Floats, scale: float) -> tuple[Floats, Floats]:
    """The matrix and offset that take a point to the pixel of the floor straight below it, with its height as depth."""
    normal = floor.axes[2]
    rise = np.append(matrix[:2] @ normal, 0)
    return np.vstack([(matrix - np.outer(rise, normal))[:2], scale * normal]), rise * (floor.origin @ normal)
