"""A path on its maze."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Rectangle

from linkwork.draw.figures import finish, new_figure
from linkwork.draw.scene.layers import wall_outlines
from linkwork.studies.mouse.walls import wall_shapes

if TYPE_CHECKING:
    from linkwork.studies.mouse.paths import PathPicture


def plot_path(picture: PathPicture) -> None:
    """A later part of the path lies on top."""
    path, maze, wall, points, shade, label, title, crashed = picture
    figure = new_figure(path, 8.6, 8)
    axes = figure.add_subplot()
    for cell in maze.goal:
        axes.add_patch(Rectangle(cell, 1, 1, color="#FFF2C0", linewidth=0))
    axes.add_collection(
        PolyCollection(list(wall_outlines(wall_shapes(maze, 1, wall))), color="#444444", linewidths=0.3)
    )
    pieces = LineCollection(
        list(np.stack([points[:-1], points[1:]], axis=1)),
        array=shade[1:],
        cmap="turbo",
        linewidths=1.8,
        capstyle="round",
    )
    figure.colorbar(axes.add_collection(pieces), label=label, shrink=0.7)
    axes.plot(
        *points[-1],
        marker="X" if crashed else "o",
        color="#D00000" if crashed else "#222222",
        markersize=10 if crashed else 6,
    )
    axes.set(aspect="equal", xlim=(-0.2, maze.size[0] + 0.2), ylim=(-0.2, maze.size[1] + 0.2), frame_on=False)
    for axis, cells in zip((axes.xaxis, axes.yaxis), maze.size, strict=True):
        axis.set_ticks(np.arange(0, cells, 1 + cells // 20) + 0.5, map(str, range(0, cells, 1 + cells // 20)))
    finish(figure, path, title)
