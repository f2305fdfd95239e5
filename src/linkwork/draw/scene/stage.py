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
from linkwork.draw.run_groups import Cast
from linkwork.draw.scene.artists import Puppet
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


class Stage:
    """Axes that frame a cast, and a puppet for each of its groups."""

    def __init__(self, cast: Cast, phase: Sequence[str] | None, poses: Floats, trail: Floats) -> None:
        self.cast, self._scene = cast, scene_of(cast.system, phase)
        self.to_scale = self._scene is cast.system.scene
        # Two lengths against each other are a path in a plane, which must not be stretched either.
        self.even = self.to_scale or all(cast.system.units.get(str(name)) == "m" for name in self._scene[0].start)
        self.puppets = [Puppet(group, scene_of(group.system, phase), poses, trail) for group in cast.groups]
        points = np.concatenate([puppet.points() for puppet in self.puppets])
        points = np.clip(points[np.isfinite(points).all(axis=1)], -1e100, 1e100)
        low, high = (points.min(axis=0), points.max(axis=0)) if len(points) else (np.zeros(2), np.zeros(2))
        moves = high - low > 1e-9 * np.maximum(abs(low), abs(high))
        sizes = np.where(moves, high - low, 0 if self.even else np.maximum(abs(high), 1.0))
        if self.even:
            longest = sizes.max() or 1.0
            sizes = np.maximum(sizes, 0.45 * longest) + 0.08 * longest
        self._centre, self.sizes = (low + high) / 2, sizes * 1.08

    def only(self, number: int) -> Stage:
        """One group of the cast alone, in the frame of them all."""
        alone = copy.copy(self)
        alone.cast = self.cast.only(number)
        alone.puppets = [self.puppets[number]]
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
            across, up = (style.caption(self.cast.system, str(name)) for name in self._scene[0].start)
            axes.set(xlabel=across, ylabel=up)
        style.tidy(axes)
        axes.grid(not any(shape.kind == "wall" for shape in self._scene))
        axes.locator_params(axis="x", nbins=6)
        if self.cast.labels:
            samples = [Line2D([], [], color=tint, linewidth=3) for tint in self.cast.colours]
            style.legend(axes, samples, self.cast.labels)
        return [artist for puppet in self.puppets for artist in puppet.dress(axes, self.sizes.max(), self.cast.size)]

    def pose(self, at: int) -> None:
        for puppet in self.puppets:
            puppet.pose(at)

    def trail_colours(self) -> Floats:
        """A lone mechanism's trail stands out from it; several runs are told apart by theirs."""
        if self.cast.size == 1 and self.to_scale:
            return to_rgba_array(style.PALETTE[1])
        return np.concatenate([np.resize(puppet.colours, (len(puppet.trails), 4)) for puppet in self.puppets])

    def trails(self, part: slice = slice(None)) -> list[Floats]:
        return [trail[part] for puppet in self.puppets for trail in puppet.trails]
