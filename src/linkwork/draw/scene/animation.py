"""`animate`: runs as a GIF or MP4, in real time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure

from linkwork.arrays import Floats, Pixels
from linkwork.draw import style
from linkwork.draw.fonts import add_fallback
from linkwork.draw.playback import check_animation
from linkwork.draw.run_groups import Drawable, RunGroups
from linkwork.draw.scene import gif, mp4
from linkwork.draw.scene.choice import shows_space
from linkwork.draw.scene.clock import Clock
from linkwork.draw.scene.framing import Framing
from linkwork.draw.scene.pen import NO_COLOUR, Layer, Pen
from linkwork.draw.scene.space.viewpoint import Viewpoint, viewpoint_of
from linkwork.draw.scene.viewports import viewport_of
from linkwork.errors import InputError, show_time
from linkwork.markup import Playable
from linkwork.solve.backends.progress import Progress
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run, endings
from linkwork.store import atomic

# The fewest and most points of a trail between two frames, and the seconds for which it stays bright.
_DETAIL, _GLOW = (8, 32), 0.6
_DPI, _ABREAST, _MOST_APART = 100, 4, 16
# The most that have their outlines worked out together, over members and frames.
_SHAPES_AT_ONCE = 20_000


def animate(
    runs: Drawable,
    path: str | os.PathLike[str],
    *,
    fps: float = 25,
    speed: float | None = None,
    trace: bool = True,
    phase: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    title: str | None = None,
    side_by_side: bool = False,
    azimuth: float | None = None,
    elevation: float | None = None,
    progress: bool | None = None,
) -> Path:
    """Save a run, or several overlaid, as a ".gif" or ".mp4" (an extra), and return its path, which a notebook plays.

    Args:
        fps: frames a second. A GIF cannot show more than 50, and gets that many instead.
        speed: simulated seconds in a second of playback. By default 1 for a run of 0.1 to 60 s; a shorter or
            longer one plays in 10 s. Any speed but 1 is written on the frames.
        trace: whether the tip leaves a trail.
        side_by_side: gives each of up to 16 runs its own axes, to the same scale, and says there how it ended.

    The other arguments are those of `plot`.
    """
    shown, path = RunGroups(runs, labels), Path(path)
    (start, end), kind = shown.span, path.suffix.lower()
    speed = check_animation(kind, abs(end - start), fps, speed)
    if side_by_side and not len(shown.groups) == shown.size <= _MOST_APART:
        raise InputError.of("side_by_side", f"takes a list of up to {_MOST_APART} runs.")
    viewpoint = viewpoint_of(azimuth, elevation, in_space=shows_space(shown.systems, phase))
    duration = abs(end - start) / speed
    ticks = gif.ticks_for(duration, fps) if kind == ".gif" else np.arange(max(1, round(duration * fps)) + 1)
    times = np.interp(ticks[:-1], [0, ticks[-1]], [start, end])
    animation = _Animation(shown, times, speed, phase, viewpoint, trace, side_by_side)
    if title:
        animation.canvas.figure.suptitle(style.plain(title), wrap=True)
    add_fallback(animation.canvas.figure)
    with atomic(path) as partial, Progress("Drawing", progress) as bar:
        if kind == ".gif":
            colours = np.vstack([shown.colours, animation.trail_colours, animation.flat_colours])
            gif.write_gif(partial, animation.frames(bar), ticks, colours, animation.solid_colours)
        else:
            mp4.write_mp4(partial, animation.frames(bar), animation.canvas.get_width_height(), fps)
    return Playable(path)


class _Animation:
    """The axes are drawn once. A frame redraws only what moves, and the old trail sinks into the background."""

    def __init__(
        self,
        runs: RunGroups,
        times: Floats,
        speed: float,
        phase: Sequence[str] | None,
        viewpoint: Viewpoint,
        trace: bool,
        apart: bool,
    ) -> None:
        self._times = times
        steps = max(group.steps for group in runs.groups)
        self._detail = int(np.clip(5 * steps // len(times), *_DETAIL)) if runs.size <= 50 else 1
        trail = np.interp(np.arange((len(times) - 1) * self._detail + 1) / self._detail, np.arange(len(times)), times)
        viewport = viewport_of(runs, phase, times, trail, viewpoint)
        viewports = [viewport.only(number) for number in range(len(runs.groups))] if apart else [viewport]
        rows = -(-len(viewports) // _ABREAST)
        grid = np.array([-(-len(viewports) // rows), rows])
        inner = viewport.inches
        size = (inner * min(1, 10 / (inner[0] * grid[0])) + (0.2, 0.3 * apart)) * grid + (0.7, 1.2)
        # Sizes in whole even pixels, as video encoders need them.
        self._figure = Figure(figsize=tuple(np.round(size * 10) / 10 + 1e-6), dpi=_DPI, layout="constrained")
        self.canvas = FigureCanvasAgg(self._figure)
        self._views = [
            _View(self._figure.add_subplot(rows, grid[0], number + 1), each) for number, each in enumerate(viewports)
        ]
        if apart:
            for view, label in zip(self._views, runs.labels or [""] * len(viewports), strict=False):
                view.set_apart(label)
        self.trail_colours = np.vstack([each.trail_colours() for each in viewports])
        self.solid_colours, self.flat_colours = viewport.solid_colours(), viewport.flat_colours()
        self._trace = trace or not viewport.to_scale
        duration = abs(runs.span[1] - runs.span[0]) / speed
        self._glow = max(1, round(_GLOW * len(times) / max(duration, 0.01))) * self._detail
        # Above the axes, or inside them if the legend is there, or below if there are several.
        axes = self._views[0].axes
        x, y = (0.02, 0.95) if runs.labels else (0, 1.015)
        place = (0.1, 0.08, self._figure.dpi_scale_trans) if apart else (x, y, axes.transAxes)
        text = axes.text(*place[:2], "", transform=place[2], in_layout=not apart)
        self._clock = Clock(text, times, "" if speed == 1 else f"  (speed {speed:.3g}x)")

    def frames(self, bar: Progress) -> Iterator[Pixels]:
        """Each is the same array, drawn anew."""
        self.canvas.draw()
        size, ground = self.canvas.get_width_height(), self.canvas.get_renderer()
        picture = RendererAgg(*size, _DPI)
        behind, frame = (np.asarray(each.buffer_rgba()) for each in (ground, picture))
        self._clock.make_stamps(*size, _DPI)
        for view in self._views:
            view.take_pens(ground, picture)
        for index, time in enumerate(self._times):
            now = index * self._detail
            for view in self._views:
                view.tell_of_end(time)
                if self._trace:
                    view.leave_trail(slice(max(0, now - self._detail), now + 1))
            np.copyto(frame, behind)
            glowing = slice(max(0, now - self._glow), now + 1) if self._trace else slice(0)
            for view in self._views:
                if self._trace:
                    view.draw_glow(glowing)
                view.draw_pose(index, glowing)
            self._clock.stamp(frame, index)
            bar.update(lambda: index / len(self._times))  # noqa: B023
            yield frame


class _View:
    """A viewport on its axes, with its trails."""

    def __init__(self, axes: Axes, viewport: Framing[Any]) -> None:
        self.axes, self._viewport, self._ending = axes, viewport, ""
        viewport.mount(axes)
        self._trails, tints = viewport.trails()[:, None], viewport.trail_colours()
        # Opaque but pale, so that the pieces do not darken where they join.
        pale = 1 - (1 - tints) * (0.3 if viewport.to_scale else 0.55)
        self._old = Layer([], NO_COLOUR, pale, np.array([0.9]))
        self._new = Layer([], NO_COLOUR, tints, np.array([1.5 / viewport.runs.size**0.2]))
        self._at_once = max(1, _SHAPES_AT_ONCE // max(1, sum(scene.size for scene in viewport.scenes)))

    def set_apart(self, label: str) -> None:
        self.axes.set_title(style.plain(label))
        self.axes.label_outer()
        self.axes.xaxis.label.set(x=1, ha="right")
        if isinstance(run := self._viewport.runs.groups[0].result, Run) and run.outcome != Outcome.REACHED_END:
            self._ending = f"{endings(run)[0]} at {show_time(run.t_end, run.t[0], run.t_end, 3)} s"

    def take_pens(self, ground: RendererAgg, picture: RendererAgg) -> None:
        self._lasting, self._passing = Pen(ground, self.axes), Pen(picture, self.axes)

    def tell_of_end(self, time: float) -> None:
        if self._ending and time >= self._viewport.runs.groups[0].end:
            words = self.axes.text(0.98, 0.01, style.plain(self._ending), transform=self.axes.transAxes, ha="right")
            add_fallback(words)
            self.axes.draw_artist(words)
            self._ending = ""

    def leave_trail(self, part: slice) -> None:
        if len(self._trails):
            self._lasting.draw(self._old._replace(outlines=[self._trails[:, :, part]]))

    def draw_glow(self, part: slice) -> None:
        if len(self._trails):
            self._passing.draw(self._new._replace(outlines=[self._trails[:, :, part]]))

    def draw_pose(self, index: int, glowing: slice) -> None:
        """The poses must be drawn in order."""
        if not (at := index % self._at_once):
            self._draw = self._viewport.poses(self._passing, slice(index, index + self._at_once))
        self._draw(at, glowing)
