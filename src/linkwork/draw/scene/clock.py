"""The time that is written on each frame. Setting a text takes longer than all the rest, so its digits are stamped."""

import itertools

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgb
from matplotlib.text import Text

from linkwork.arrays import Floats, Pixels

_PREFIX = "t = "


class Clock:
    """`text` keeps what stays the same, and is drawn with the background."""

    def __init__(self, text: Text, times: Floats, remark: str) -> None:
        step = abs(times[1] - times[0]) if len(times) > 1 else 1.0
        digits = int(np.clip(np.ceil(-np.log10(step or 1.0)), 0, 12))
        readings = [f"{time:.{digits}f}" for time in times.tolist()]
        self._width = max(map(len, readings))
        self._readings = [reading.rjust(self._width) for reading in readings]
        text.set_fontfamily("DejaVu Sans Mono")  # It comes with Matplotlib, and its characters are of one width.
        self._text, self._suffix = text, f" s{remark}"
        self._ink = 255 * np.array([*to_rgb(text.get_color()), 1], dtype=np.float32)
        self._write(" ")

    def _write(self, character: str) -> None:
        self._text.set_text(_PREFIX + character * self._width + self._suffix)

    def make_stamps(self, width: int, height: int, dpi: float) -> None:
        """Once the figure is laid out. Each character is drawn in every place of the number."""
        renderer, stamps = RendererAgg(width, height, dpi), {}
        box, sheet = self._text.get_window_extent(renderer), np.asarray(renderer.buffer_rgba())
        advance = box.width / len(self._text.get_text())
        edges = [min(round(box.x0 + advance * (len(_PREFIX) + place)), width) for place in range(self._width + 1)]
        self._area = slice(max(height - int(box.y1) - 2, 0), height - int(box.y0) + 2), slice(edges[0], edges[-1])
        for character in {*"".join(self._readings)}:
            sheet[self._area] = 0
            self._write(character)
            self._text.draw(renderer)
            stamps[character] = sheet[self._area][..., 3:] / np.float32(255)
        self._write(" ")
        cells = [slice(left - edges[0], right - edges[0]) for left, right in itertools.pairwise(edges)]
        self._cells = [{character: stamp[:, cell] for character, stamp in stamps.items()} for cell in cells]

    def stamp(self, frame: Pixels, index: int) -> None:
        number = np.concatenate([cell[each] for cell, each in zip(self._cells, self._readings[index], strict=True)], 1)
        area = frame[self._area]
        area[...] = area + (self._ink - area) * number + 0.5
