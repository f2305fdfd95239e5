"""Axes that frame scenes in a plane, to scale, or two values against each other."""

import functools
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.framing import Framing
from linkwork.draw.scene.layers import Proportions, Scene
from linkwork.draw.scene.pen import Layer, Pen

# How much larger a view that has been widened is than what it has had to hold.
_ROOM = 1.6


class Viewport(Framing[Scene]):
    def __init__(self, runs: RunGroups, phase: Sequence[str] | None, poses: Floats, trail: Floats) -> None:
        self.runs, self._shapes = runs, scene_of(runs.system, phase)
        self.to_scale = self._shapes is runs.system.scene
        # Two lengths against each other are a path in a plane, which must not be stretched either.
        self.even = self.to_scale or all(runs.system.units.get(str(name)) == "m" for name in self._shapes[0].start)
        self.scenes = [Scene(group, scene_of(group.system, phase), poses, trail) for group in runs.groups]
        points = self.points()
        points = np.clip(points[np.isfinite(points).all(axis=1)], -1e100, 1e100)
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), np.zeros(2))
        moves = high - low > 1e-9 * np.maximum(abs(low), abs(high))
        sizes = np.where(moves, high - low, 0 if self.even else np.maximum(abs(high), 1.0))
        if self.even:
            longest = sizes.max() or 1.0
            sizes = np.maximum(sizes, 0.45 * longest) + 0.08 * longest
        self._centre, self.sizes = (low + high) / 2, sizes * 1.08
        self._extent = self.sizes.max()

    def points(self) -> Floats:
        return np.concatenate([scene.points for scene in self.scenes])

    def flat_colours(self) -> Floats:
        return to_rgba_array(list(dict.fromkeys(shape.colour for shape in self._shapes if shape.colour)))

    def widen(self, seen: Floats, shape: Floats) -> Floats:
        low, high = seen.min(axis=0), seen.max(axis=0)
        sizes = _ROOM * np.where(high > low, high - low, self.sizes)
        self._centre, self.sizes = (low + high) / 2, shape * (sizes / shape).max() if self.even else sizes
        return self._centre + np.outer([-0.5, 0.5], self.sizes)

    def framed_as(self, other: Self) -> None:
        self.proportions = other.proportions

    def _furnish(self, axes: Axes) -> None:
        if self.to_scale:
            axes.set(xlabel="x (m)", ylabel="y (m)")
        else:
            across, up = (style.caption(self.runs.system, str(name)) for name in self._shapes[0].start)
            axes.set(xlabel=across, ylabel=up)
        style.tidy(axes)
        axes.grid(not any(shape.kind == "wall" for shape in self._shapes))
        axes.locator_params(axis="x", nbins=6)
        for scene in self.scenes:
            for (first, second), colour in scene.tracks():
                axes.axline(tuple(first), tuple(second), color=colour, linewidth=1.5, zorder=1)
            walls = PolyCollection(list(scene.walls), color=scene.wall_colours, linewidths=0.3)
            axes.add_collection(walls, autolim=False)

    @functools.cached_property
    def proportions(self) -> list[Proportions]:
        return [scene.proportions(self._extent, self.runs.size) for scene in self.scenes]

    def layers(self, when: slice) -> list[Layer]:
        """Of some of the poses."""
        scenes = zip(self.scenes, self.proportions, strict=True)
        return [layer for scene, proportions in scenes for layer in scene.layers(when, proportions)]

    def poses(self, pen: Pen, when: slice) -> Callable[[int, slice], None]:
        draws = list(map(pen.prepare, self.layers(when)))

        def draw_all(at: int, trail: slice) -> None:
            for draw in draws:
                draw(at)

        return draw_all

    def _last_pose(self, trail: slice) -> Callable[[Pen], None]:
        return functools.partial(_paint, self.layers(slice(-1, None)))


def _paint(layers: Sequence[Layer], pen: Pen) -> None:
    scaled = pen.axes.transData.transform_non_affine  # A user may have made an axis logarithmic.
    for layer in layers:
        outlines = [np.reshape(scaled(each.reshape(-1, 2)), each.shape) for each in layer.outlines]
        pen.draw(layer._replace(outlines=outlines))
