"""What a viewport on a plane and one into space have in common."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from linkwork.arrays import Floats
from linkwork.draw import style
from linkwork.draw.run_groups import Group, Replay, RunGroups
from linkwork.draw.scene.pen import Pen


class _Scene(Protocol):
    """The shapes of one group of runs."""

    colours: Floats
    trails: Floats  # As (trails, points, 2), by trace and then by member.

    @property
    def size(self) -> int:
        """How many shapes it has in each pose, over all its members."""


_AnyScene = TypeVar("_AnyScene", bound=_Scene)


def held(group: Group | Replay, names: Sequence[str], times: Floats) -> Floats:
    """The values as (members, times, names). A member that has ended keeps its last."""
    values = group.read(names, times) if names else np.empty((len(group.colours), len(times), 0))
    known = np.isfinite(values).all(axis=-1)
    last = np.maximum.accumulate(np.where(known, np.arange(known.shape[1]), 0), axis=1)
    return np.take_along_axis(values, last[..., None], axis=1)


class _Pose(Artist):
    """The scenes at one time, as a part of a figure."""

    zorder = 3

    def __init__(self, paint: Callable[[Pen], None]) -> None:
        super().__init__()
        self._paint = paint
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        if self.get_visible():
            self._paint(Pen(renderer, self.axes))


class Framing(ABC, Generic[_AnyScene]):
    """The limits of axes that hold some runs, and each group's scene."""

    runs: RunGroups
    scenes: list[_AnyScene]
    to_scale: bool  # Whether it shows the System's own scene.
    even: bool  # Whether a length is the same across and up.
    sizes: Floats
    _centre: Floats

    @abstractmethod
    def points(self) -> Floats:
        """Where the scenes reach, in their own two or three coordinates."""

    @abstractmethod
    def widen(self, seen: Floats, shape: Floats) -> Floats:
        """Frame these points loosely, on axes of this width and height. Return two corners of what that holds."""

    @abstractmethod
    def framed_as(self, other: Self) -> None:
        """Take the proportions of one whose axes this is to be drawn on."""

    @abstractmethod
    def poses(self, pen: Pen, when: slice) -> Callable[[int, slice], None]:
        """A function that draws any one of these poses, over a part of the trails that has been drawn already."""

    @abstractmethod
    def _last_pose(self, trail: slice) -> Callable[[Pen], None]: ...

    @abstractmethod
    def _furnish(self, axes: Axes) -> None:
        """Draw what never moves."""

    def solid_colours(self) -> Floats:
        """Those that are drawn in light and shade."""
        return np.empty((0, 3))

    def flat_colours(self) -> Floats:
        """Those that shapes in a plane have of their own."""
        return np.empty((0, 4))

    def only(self, number: int) -> Self:
        """One group alone, in the frame of them all."""
        alone = copy.copy(self)
        alone.runs = self.runs.only(number)
        alone.scenes = [self.scenes[number]]
        return alone

    @property
    def shape(self) -> float:
        """The height that the axes want, for a width of one."""
        return float(self.sizes[1] / self.sizes[0]) if self.even else 0.8

    @property
    def inches(self) -> Floats:
        """The width and height that it wants in an animation."""
        return np.array([1.0, self.shape]) * 5.0 / max(1.0, self.shape) * (1.3 if self.shape < 0.7 else 1.0)

    def mount(self, axes: Axes) -> None:
        """Frame the axes, and draw what never moves."""
        low, high = self._centre - self.sizes / 2, self._centre + self.sizes / 2
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axes.set_aspect("equal" if self.even else "auto")
        self._furnish(axes)
        if self.runs.labels:
            samples = [Line2D([], [], color=tint, linewidth=3) for tint in self.runs.colours]
            style.legend(axes, samples, self.runs.labels)

    def add_last_pose(self, axes: Axes, trail: slice = slice(0)) -> None:
        axes.add_artist(_Pose(self._last_pose(trail)))

    def trail_colours(self) -> Floats:
        """A lone mechanism's trail stands out from it; several runs are told apart by theirs."""
        if self.runs.size == 1 and self.to_scale:
            return to_rgba_array(style.PALETTE[1])
        return np.concatenate([np.resize(scene.colours, (len(scene.trails), 4)) for scene in self.scenes])

    def trails(self, part: slice = slice(None)) -> Floats:
        """As (trails, points, 2)."""
        return np.concatenate([scene.trails[:, part] for scene in self.scenes])
