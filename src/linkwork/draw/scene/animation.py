"""`animate`: runs as a GIF or MP4, in real time."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from linkwork.arrays import Floats, Pixels
from linkwork.draw import style
from linkwork.draw.fonts import add_fallback
from linkwork.draw.playback import check_animation
from linkwork.draw.run_groups import Drawable, RunGroups
from linkwork.draw.scene import video
from linkwork.draw.scene.viewport import Viewport
from linkwork.errors import InputError, show_time
from linkwork.markup import Playable
from linkwork.solve.backends.progress import Progress
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run, endings
from linkwork.store import atomic

# The fewest and most points of a trail between two frames, and the seconds for which it stays bright.
_DETAIL, _GLOW = (8, 32), 0.6
_DPI, _ABREAST, _MOST_APART = 100, 4, 16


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
    duration = abs(end - start) / speed
    ticks = video.gif_ticks(duration, fps) if kind == ".gif" else np.arange(max(1, round(duration * fps)) + 1)
    animation = _Animation(
        shown, np.interp(ticks[:-1], [0, ticks[-1]], [start, end]), duration, phase, trace, side_by_side
    )
    animation.caption(title, speed)
    add_fallback(animation.canvas.figure)
    with atomic(path) as partial, Progress("Drawing", progress) as bar:
        if kind == ".gif":
            video.write_gif(partial, animation.frames(bar), ticks, np.vstack([shown.colours, animation.trail_colours]))
        else:
            video.write_mp4(partial, animation.frames(bar), animation.canvas.get_width_height(), fps)
    return Playable(path)


class _Animation:
    """The axes are drawn once. A frame redraws only what moves, and the old trail sinks into the background."""

    def __init__(
        self, runs: RunGroups, times: Floats, duration: float, phase: Sequence[str] | None, trace: bool, apart: bool
    ) -> None:
        self._times = times
        steps = max(group.steps for group in runs.groups)
        self._detail = int(np.clip(5 * steps // len(times), *_DETAIL)) if runs.size <= 50 else 1
        trail = np.interp(np.arange((len(times) - 1) * self._detail + 1) / self._detail, np.arange(len(times)), times)
        viewport = Viewport(runs, phase, times, trail)
        viewports = [viewport.only(number) for number in range(len(runs.groups))] if apart else [viewport]
        rows = -(-len(viewports) // _ABREAST)
        grid = np.array([-(-len(viewports) // rows), rows])
        inner = (
            np.array([1.0, viewport.shape]) * 5.0 / max(1.0, viewport.shape) * (1.3 if viewport.shape < 0.7 else 1.0)
        )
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
        self._trace = trace or not viewport.to_scale
        self._glow = max(1, round(_GLOW * len(times) / max(duration, 0.01))) * self._detail
        # Above the axes, or inside them if the legend is there, or below if there are several.
        axes = self._views[0].axes
        x, y = (0.02, 0.95) if runs.labels else (0, 1.015)
        place = (0.1, 0.08, self._figure.dpi_scale_trans) if apart else (x, y, axes.transAxes)
        self._clock = axes.text(*place[:2], "t", transform=place[2], family="monospace", in_layout=not apart)
        step = abs(times[1] - times[0]) if len(times) > 1 else 1.0
        self._digits = int(np.clip(np.ceil(-np.log10(step or 1.0)), 0, 12))
        self._remark = ""

    def caption(self, title: str | None, speed: float) -> None:
        if title:
            self._figure.suptitle(style.plain(title), wrap=True)
        self._remark = "" if speed == 1 else f"  (speed {speed:.3g}x)"

    def frames(self, bar: Progress) -> Iterator[Pixels]:
        canvas = self.canvas
        self._clock.set_animated(True)
        canvas.draw()
        background = canvas.copy_from_bbox(self._figure.bbox)
        for index, time in enumerate(self._times):
            canvas.restore_region(background)
            now = index * self._detail
            for view in self._views:
                view.tell_of_end(time)
                if self._trace:
                    view.draw_trail(view.old, slice(max(0, now - self._detail), now + 1))
            background = canvas.copy_from_bbox(self._figure.bbox)
            for view in self._views:
                if self._trace:
                    view.draw_trail(view.new, slice(max(0, now - self._glow), now + 1))
                view.draw_pose(index)
            self._clock.set_text(f"t = {time:.{self._digits}f} s{self._remark}")
            self._figure.draw_artist(self._clock)
            bar.update(lambda: index / len(self._times))  # noqa: B023
            yield np.array(canvas.buffer_rgba())


class _View:
    """A viewport on its axes, with its trails."""

    def __init__(self, axes: Axes, viewport: Viewport) -> None:
        self.axes, self._viewport, self._moving = axes, viewport, viewport.mount(axes)
        tints, self._ending = viewport.trail_colours(), ""
        # Opaque but pale, so that the pieces do not darken where they join.
        pale = 1 - (1 - tints) * (0.3 if viewport.to_scale else 0.55)
        self.old = LineCollection([], colors=pale, linewidths=0.9, capstyle="round")
        self.new = LineCollection([], colors=tints, linewidths=1.5 / viewport.runs.size**0.2, capstyle="round")
        for collection in (self.old, self.new):
            axes.add_collection(collection, autolim=False)
        for artist in (*self._moving, self.old, self.new):
            artist.set_animated(True)

    def set_apart(self, label: str) -> None:
        self.axes.set_title(style.plain(label))
        self.axes.label_outer()
        self.axes.xaxis.label.set(x=1, ha="right")
        if isinstance(run := self._viewport.runs.groups[0].result, Run) and run.outcome != Outcome.REACHED_END:
            self._ending = f"{endings(run)[0]} at {show_time(run.t_end, run.t[0], run.t_end, 3)} s"

    def tell_of_end(self, time: float) -> None:
        if self._ending and time >= self._viewport.runs.groups[0].end:
            words = self.axes.text(0.98, 0.01, style.plain(self._ending), transform=self.axes.transAxes, ha="right")
            add_fallback(words)
            self.axes.draw_artist(words)
            self._ending = ""

    def draw_trail(self, lines: LineCollection, part: slice) -> None:
        lines.set_segments(self._viewport.trails(part))
        self.axes.draw_artist(lines)

    def draw_pose(self, index: int) -> None:
        self._viewport.pose(index)
        for artist in self._moving:
            self.axes.draw_artist(artist)
