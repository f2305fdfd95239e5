"""Draw outlines straight on Matplotlib's renderer. Its own collections take several times as long for each frame."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from linkwork.arrays import Floats, Indices, Pixels

NO_COLOUR = np.empty((0, 4))
_NO_OFFSETS, _NO_TRANSFORMS, _SOLID, _SMOOTH = np.zeros((1, 2)), np.empty((0, 3, 3)), [(0, None)], np.array([True])


class Layer(NamedTuple):
    """Each of the `outlines` is (members, times, points, 2). Colours and widths go by outline and then by member.

    With a `diameter`, in points as the widths are, each has one point, which is the centre of a dot.
    """

    outlines: Sequence[Floats]
    faces: Floats
    edges: Floats
    widths: Floats
    closed: bool = False  # The last point of each is then its first again.
    diameter: float = 0.0


@functools.cache
def _closing(points: int) -> NDArray[np.uint8]:
    return np.array([Path.MOVETO, *[Path.LINETO] * (points - 2), Path.CLOSEPOLY], dtype=np.uint8)


class Pen:
    """For axes whose place and limits stay as they are now."""

    def __init__(self, renderer: RendererBase, axes: Axes) -> None:
        self._renderer, self._to_pixels, self._unmoved = renderer, axes.transData.get_affine().frozen(), Affine2D()
        self.axes, self._context = axes, renderer.new_gc()
        self._context.set_clip_rectangle(axes.bbox.frozen())
        self._context.set_capstyle("round")

    def pixels(self) -> tuple[Floats, Floats, Indices]:
        """For `paste`: the pixels in a unit across and up, the pixel of the origin, and two corners of the axes."""
        fine = self._renderer.get_image_magnification()
        matrix = fine * self.axes.transData.get_affine().get_matrix()[:2]
        return matrix.diagonal(), matrix[:, 2], np.round(fine * self.axes.bbox.get_points()).astype(np.intp)

    def paste(self, corner: Indices, pixels: Pixels) -> None:
        """RGBA, from the lowest row up."""
        x, y = corner / self._renderer.get_image_magnification()
        self._renderer.draw_image(self._context, x, y, pixels)

    def draw(self, layer: Layer) -> None:
        """At its first time."""
        self.prepare(layer)(0)

    def prepare(self, layer: Layer) -> Callable[[int], None]:
        """A function that draws it at any of its times. The paths are made once, on points that it overwrites."""
        by_time = [each.swapaxes(0, 1).reshape(each.shape[1], -1, 2) for each in layer.outlines]
        poses = np.concatenate(by_time, axis=1) if len(by_time) > 1 else by_time[0]
        points = np.empty(poses.shape[1:])
        place: tuple[object, ...]
        if layer.diameter:
            radius = self._renderer.points_to_pixels(layer.diameter / 2)
            place = self._unmoved, [Path.unit_circle()], np.diag([radius, radius, 1])[None], points, self._to_pixels
        else:
            ends = itertools.accumulate((each.shape[2] for each in layer.outlines for _ in each), initial=0)
            lines = (points[first:last] for first, last in itertools.pairwise(ends))
            paths = [Path(line, _closing(len(line)) if layer.closed else None) for line in lines]
            place = self._to_pixels, paths, _NO_TRANSFORMS, _NO_OFFSETS, self._unmoved
        looks = layer.faces, layer.edges, layer.widths, _SOLID, _SMOOTH, [None], "screen"

        def draw(at: int) -> None:
            points[:] = poses[at]
            self._renderer.draw_path_collection(self._context, *place, *looks)  # type: ignore[arg-type,call-arg]

        return draw
