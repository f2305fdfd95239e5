"""Axes that frame the scenes of some runs, to scale."""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.layers import Proportions, Scene
from linkwork.draw.scene.pen import Layer, Pen


class _Pose(Artist):
    """Layers at one time, as a part of a figure."""

    zorder = 3

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__()
        self.layers = layers
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        pen = Pen(renderer, self.axes)
        scaled = self.axes.transData.transform_non_affine  # A user may have made an axis logarithmic.
        for layer in self.layers if self.get_visible() else ():
            outlines = [np.reshape(scaled(each.reshape(-1, 2)), each.shape) for each in layer.outlines]
            pen.draw(layer._replace(outlines=outlines))


class Viewport:
    """The limits of axes that hold some runs, and each group's scene."""

    def __init__(self, runs: RunGroups, phase: Sequence[str] | None, poses: Floats, trail: Floats) -> None:
        self.runs, self._shapes = runs, scene_of(runs.system, phase)
        self.to_scale = self._shapes is runs.system.scene
        # Two lengths against each other are a path in a plane, which must not be stretched either.
        self.even = self.to_scale or all(runs.system.units.get(str(name)) == "m" for name in self._shapes[0].start)
        self.scenes = [Scene(group, scene_of(group.system, phase), poses, trail) for group in runs.groups]
        points = np.concatenate([scene.points() for scene in self.scenes])
        points = np.clip(points[np.isfinite(points).all(axis=1)], -1e100, 1e100)
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), np.zeros(2))
        moves = high - low > 1e-9 * np.maximum(abs(low), abs(high))
        sizes = np.where(moves, high - low, 0 if self.even else np.maximum(abs(high), 1.0))
        if self.even:
            longest = sizes.max() or 1.0
            sizes = np.maximum(sizes, 0.45 * longest) + 0.08 * longest
        self._centre, self.sizes = (low + high) / 2, sizes * 1.08

    def only(self, number: int) -> Viewport:
        """One group alone, in the frame of them all."""
        alone = copy.copy(self)
        alone.runs = self.runs.only(number)
        alone.scenes = [self.scenes[number]]
        return alone

    @property
    def shape(self) -> float:
        """The height that the axes want, for a width of one."""
        return float(self.sizes[1] / self.sizes[0]) if self.even else 0.8

    def mount(self, axes: Axes) -> None:
        """Frame the axes, and draw what never moves."""
        low, high = self._centre - self.sizes / 2, self._centre + self.sizes / 2
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_aspect("equal" if self.even else "auto")
        if self.to_scale:
            axes.set(xlabel="x (m)", ylabel="y (m)")
        else:
            across, up = (style.caption(self.runs.system, str(name)) for name in self._shapes[0].start)
            axes.set(xlabel=across, ylabel=up)
        style.tidy(axes)
        axes.grid(not any(shape.kind == "wall" for shape in self._shapes))
        axes.locator_params(axis="x", nbins=6)
        if self.runs.labels:
            samples = [Line2D([], [], color=tint, linewidth=3) for tint in self.runs.colours]
            style.legend(axes, samples, self.runs.labels)
        for scene in self.scenes:
            for first, second in scene.tracks():
                axes.axline(tuple(first), tuple(second), color="#999999", linewidth=1.5, zorder=1)
            axes.add_collection(PolyCollection(list(scene.walls), color="#555555", linewidths=0.3), autolim=False)

    @functools.cached_property
    def proportions(self) -> list[Proportions]:
        return [scene.proportions(self.sizes.max(), self.runs.size) for scene in self.scenes]

    def layers(self, when: slice) -> list[Layer]:
        """Of some of the poses."""
        scenes = zip(self.scenes, self.proportions, strict=True)
        return [layer for scene, proportions in scenes for layer in scene.layers(when, proportions)]

    def add_last_pose(self, axes: Axes) -> None:
        axes.add_artist(_Pose(self.layers(slice(-1, None))))

    def trail_colours(self) -> Floats:
        """A lone mechanism's trail stands out from it; several runs are told apart by theirs."""
        if self.runs.size == 1 and self.to_scale:
            return to_rgba_array(style.PALETTE[1])
        return np.concatenate([np.resize(scene.colours, (len(scene.trails), 4)) for scene in self.scenes])

    def trails(self, part: slice = slice(None)) -> Floats:
        """As (trails, points, 2)."""
        return np.concatenate([scene.trails[:, part] for scene in self.scenes])
