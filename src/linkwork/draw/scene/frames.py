"""Pictures of a Stepper's members as they are now, for a video whose course is not known beforehand."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from linkwork.arrays import Floats, Pixels
from linkwork.draw import style
from linkwork.draw.fonts import add_fallback
from linkwork.draw.recording import Recording
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.framing import Framing
from linkwork.draw.scene.pen import Pen
from linkwork.draw.scene.viewports import viewport_of
from linkwork.model.scene import names_in
from linkwork.solve.stepper import Stepper

_INCHES, _DPI = (6.0, 4.0), 100
# The axes' left, bottom, width and height, as shares of the picture.
_PLACE = np.array([0.14, 0.13, 0.83, 0.79])
_FURTHEST = 1e100  # That the view follows a member.


class Camera:
    """The view stands still, and widens when something would leave it."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self._names = list(dict.fromkeys(["t", *names_in(scene_of(stepper.system, None))]))
        self._canvas = FigureCanvasAgg(Figure(figsize=_INCHES, dpi=_DPI))
        self._seen: list[Floats] = []
        self._view: Floats = np.array([np.inf, -np.inf])  # Two opposite corners.

    def __reduce__(self) -> tuple[type[Camera], tuple[Stepper]]:
        return Camera, (self._stepper,)

    def frames(self) -> list[Pixels]:
        """For each member, as (height, width, RGB)."""
        return [self._frame(row) for row in self._stepper[self._names]]

    def _frame(self, values: Floats) -> Pixels:
        columns = dict(zip(self._names, values[:, None], strict=True))
        runs = RunGroups(Recording(self._stepper.system, columns), None)
        viewport = viewport_of(runs, None, columns["t"], columns["t"])
        points = viewport.points()
        points = points[(abs(points) < _FURTHEST).all(axis=1)]
        if not self._seen or ((points < self._view[0]) | (points > self._view[1])).any():
            self._widen(viewport, points)
        self._canvas.restore_region(self._background)
        viewport.framed_as(self._mounted)
        viewport.poses(self._pen, slice(None))(0, slice(0))
        self._clock.set_text(f"t = {values[0]:.{self._digits}f} s")
        self._canvas.figure.draw_artist(self._clock)
        return np.array(self._canvas.buffer_rgba())[..., :3].copy()

    @property
    def _digits(self) -> int:
        return max(2, int(np.ceil(-np.log10(self._stepper.period))))

    def _widen(self, viewport: Framing[Any], points: Floats) -> None:
        self._seen.append(points if len(points) else np.zeros((1, points.shape[1])))
        self._view, self._mounted = viewport.widen(np.vstack(self._seen), _PLACE[2:] * _INCHES), viewport
        figure = self._canvas.figure
        figure.clear()
        axes = figure.add_axes(tuple(_PLACE))
        viewport.mount(axes)
        self._clock = axes.text(0, 1.025, "", transform=axes.transAxes, family="monospace", color=style.INK)
        self._clock.set_animated(True)
        add_fallback(figure)
        self._canvas.draw()
        self._pen = Pen(self._canvas.get_renderer(), axes)
        self._background = self._canvas.copy_from_bbox(figure.bbox)
