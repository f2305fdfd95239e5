"""Axes that frame the scenes of some runs, to scale."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.artists import SceneArtists
from linkwork.errors import InputError
from linkwork.model.scene import Shape
from linkwork.model.system import System


def scene_of(system: System, phase: Sequence[str] | None) -> tuple[Shape, ...]:
    """The System's own scene; or one that traces two of its values against each other."""
    if phase is None and system.scene:
        return system.scene
    if phase is not None and (isinstance(phase, str) or len(phase) != 2):
        raise InputError.of("phase", f"must be two names, across and up, but is {phase!r}.")
    across, up = phase or (("t", *system.states) if len(system.states) == 1 else system.states)[:2]
    return Shape("trace", (across, up)), Shape("marker", (across, up))


class Viewport:
    """The limits of axes that hold some runs, and the artists of each group's scene."""

    def __init__(self, runs: RunGroups, phase: Sequence[str] | None, poses: Floats, trail: Floats) -> None:
        self.runs, self._shapes = runs, scene_of(runs.system, phase)
        self.to_scale = self._shapes is runs.system.scene
        # Two lengths against each other are a path in a plane, which must not be stretched either.
        self.even = self.to_scale or all(runs.system.units.get(str(name)) == "m" for name in self._shapes[0].start)
        self.scenes = [SceneArtists(group, scene_of(group.system, phase), poses, trail) for group in runs.groups]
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

    def mount(self, axes: Axes) -> list[Artist]:
        """Frame the axes, and return the artists that `pose` moves."""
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
        return [artist for scene in self.scenes for artist in scene.add_to(axes, self.sizes.max(), self.runs.size)]

    def pose(self, at: int) -> None:
        for scene in self.scenes:
            scene.pose(at)

    def trail_colours(self) -> Floats:
        """A lone mechanism's trail stands out from it; several runs are told apart by theirs."""
        if self.runs.size == 1 and self.to_scale:
            return to_rgba_array(style.PALETTE[1])
        return np.concatenate([np.resize(scene.colours, (len(scene.trails), 4)) for scene in self.scenes])

    def trails(self, part: slice = slice(None)) -> list[Floats]:
        return [trail[part] for scene in self.scenes for trail in scene.trails]
