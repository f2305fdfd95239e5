"""A path on its maze, and a crash from close by."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Circle, Rectangle

from linkwork.draw.figures import finish, new_figure
from linkwork.draw.scene.layers import wall_outlines
from linkwork.studies.mouse.walls import wall_shapes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from linkwork.arrays import Floats
    from linkwork.studies.mouse.crashes import CrashPicture
    from linkwork.studies.mouse.maze import Maze
    from linkwork.studies.mouse.paths import PathPicture


def plot_path(picture: PathPicture) -> None:
    """A later part of the path lies on top."""
    path, maze, wall, points, shade, label, title, crashed = picture
    figure = new_figure(path, 8.6, 8)
    axes = figure.add_subplot()
    for cell in maze.goal:
        axes.add_patch(Rectangle(cell, 1, 1, color="#FFF2C0", linewidth=0))
    _draw_walls(axes, maze, 1, wall)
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


def plot_crash(picture: CrashPicture) -> None:
    """The body's outline and wheels, its beams with their readings, the end of its path, and where it hit."""
    figure = new_figure(picture.file, 7.6, 8.2)
    axes = figure.add_subplot()
    _draw_walls(axes, picture.maze, picture.cell, picture.wall)
    # The fills hide the parts of the edges that are inside the outline.
    for look in ({"color": "#1F4E79", "linewidth": 2}, {"color": "#CFE2F3", "linewidth": 0}):
        for x, y, radius in picture.circles:
            axes.add_patch(Circle((x, y), radius)).set(**look)
    axes.add_collection(LineCollection(list(picture.wheels), color="#222222", linewidths=5, label="wheels"))
    axes.plot(*picture.path.T, ":", color="#222222", marker="o", markevery=[-1], label="path of the axle")
    for name, ends in picture.beams.items():
        reading = np.linalg.norm(ends[1] - ends[0])
        axes.plot(*ends.T, marker="o", markersize=4, markevery=[0], label=f"{name}: {1000 * reading:.0f} mm")
    axes.plot(*_nearest_wall(picture), "X", color="#D00000", markeredgecolor="white", markersize=13, label="touch")
    across, up = picture.path[-1][:, None] + np.array([-1.2, 1.2]) * picture.cell
    axes.set(aspect="equal", xlim=across, ylim=up, xlabel="x (m)", ylabel="y (m)")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    finish(figure, picture.file, picture.title)


def _draw_walls(axes: Axes, maze: Maze, cell: float, wall: float) -> None:
    outlines = wall_outlines(wall_shapes(maze, cell, wall))
    axes.add_collection(PolyCollection(list(outlines), color="#444444", linewidths=0.3))


def _nearest_wall(picture: CrashPicture) -> Floats:
    """The point of any wall or post that is nearest to the outline."""
    corners = np.asarray(wall_outlines(wall_shapes(picture.maze, picture.cell, picture.wall)))
    centres, radii = picture.circles[:, None, :2], picture.circles[:, 2:]
    points = np.clip(centres, corners.min(axis=1), corners.max(axis=1))
    gaps = np.linalg.norm(points - centres, axis=2) - radii
    return np.asarray(points.reshape(-1, 2)[gaps.argmin()])
