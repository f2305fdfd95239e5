"""`animate`: runs as a GIF or MP4, in real time."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from linkwork.draw import style, video
from linkwork.draw.cast import Cast, Drawable
from linkwork.draw.playback import check_animation
from linkwork.draw.stage import Stage
from linkwork.model.system import Floats
from linkwork.solve.progress import Progress
from linkwork.store import atomic

# The fewest and most points of a trail between two frames, and the seconds for which it stays bright.
_DETAIL, _GLOW = (8, 32), 0.6
_DPI = 100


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
    progress: bool | None = None,
) -> Path:
    """Save a run, or several overlaid, as a ".gif" or ".mp4" (an extra), and return its path.

    Args:
        fps: frames a second. A GIF cannot show more than 50, and gets that many instead.
        speed: simulated seconds in a second of playback. By default 1 for a run of 0.1 to 60 s; a shorter or
            longer one plays in 10 s. Any speed but 1 is written on the frames.
        trace: whether the tip leaves a trail.

    The other arguments are those of `plot`.
    """
    cast, path = Cast(runs, labels), Path(path)
    (start, end), kind = cast.span, path.suffix.lower()
    speed = check_animation(kind, abs(end - start), fps, speed)
    duration = abs(end - start) / speed
    ticks = video.gif_ticks(duration, fps) if kind == ".gif" else np.arange(max(1, round(duration * fps)) + 1)
    film = _Film(cast, np.interp(ticks[:-1], [0, ticks[-1]], [start, end]), duration, phase, trace)
    film.caption(title, speed)
    with atomic(path) as partial, Progress("Drawing", progress) as bar:
        if kind == ".gif":
            video.write_gif(partial, film.frames(bar), ticks, np.vstack([cast.colours, film.trail_colours]))
        else:
            video.write_mp4(partial, film.frames(bar), film.canvas.get_width_height(), fps)
    return path


class _Film:
    """The axes are drawn once. A frame redraws only what moves, and the old trail sinks into the background."""

    def __init__(self, cast: Cast, times: Floats, duration: float, phase: Sequence[str] | None, trace: bool) -> None:
        self._times = times
        steps = max(np.max(group.result.steps) for group in cast.groups)
        self._detail = int(np.clip(5 * steps // len(times), *_DETAIL)) if cast.size <= 50 else 1
        trail = np.interp(np.arange((len(times) - 1) * self._detail + 1) / self._detail, np.arange(len(times)), times)
        self._stage = stage = Stage(cast, phase, times, trail)
        inner = np.array([1.0, stage.shape]) * 5.0 / max(1.0, stage.shape) * (1.3 if stage.shape < 0.7 else 1.0)
        # Sizes in whole even pixels, as video encoders need them.
        self._figure = Figure(
            figsize=tuple(np.round((inner + np.array([0.9, 1.2])) * 10) / 10 + 1e-6), dpi=_DPI, layout="constrained"
        )
        self.canvas, self._axes = FigureCanvasAgg(self._figure), self._figure.add_subplot()
        self._moving = stage.mount(self._axes)
        self.trail_colours = stage.trail_colours()
        self._trace = trace or not stage.to_scale
        self._glow = max(1, round(_GLOW * len(times) / max(duration, 0.01))) * self._detail
        # Opaque but pale, so that the pieces do not darken where they join.
        pale = 1 - (1 - self.trail_colours) * (0.3 if stage.to_scale else 0.55)
        self._old = LineCollection([], colors=pale, linewidths=0.9, capstyle="round")
        self._new = LineCollection([], colors=self.trail_colours, linewidths=1.5 / cast.size**0.2, capstyle="round")
        for collection in (self._old, self._new):
            self._axes.add_collection(collection, autolim=False)
        # Above the axes, or inside them if the legend is there.
        x, y = (0.02, 0.95) if cast.labels else (0, 1.015)
        self._clock = self._axes.text(x, y, "t", transform=self._axes.transAxes, family="monospace")
        step = abs(times[1] - times[0]) if len(times) > 1 else 1.0
        self._digits = int(np.clip(np.ceil(-np.log10(step or 1.0)), 0, 12))
        self._remark = ""

    def caption(self, title: str | None, speed: float) -> None:
        if title:
            self._figure.suptitle(style.plain(title), wrap=True)
        self._remark = "" if speed == 1 else f"  (speed {speed:.3g}x)"

    def frames(self, bar: Progress) -> Iterator[video.Frame]:
        canvas, draw = self.canvas, self._axes.draw_artist
        for artist in (*self._moving, self._old, self._new, self._clock):
            artist.set_animated(True)
        canvas.draw()
        background = canvas.copy_from_bbox(self._figure.bbox)
        for index, time in enumerate(self._times):
            canvas.restore_region(background)
            if self._trace:
                now = index * self._detail
                self._old.set_segments(self._stage.trails(slice(max(0, now - self._detail), now + 1)))
                draw(self._old)
                background = canvas.copy_from_bbox(self._figure.bbox)
                self._new.set_segments(self._stage.trails(slice(max(0, now - self._glow), now + 1)))
                draw(self._new)
            self._stage.pose(index)
            self._clock.set_text(f"t = {time:.{self._digits}f} s{self._remark}")
            for artist in (*self._moving, self._clock):
                draw(artist)
            bar.update(lambda: index / len(self._times))  # noqa: B023
            yield np.array(canvas.buffer_rgba())
