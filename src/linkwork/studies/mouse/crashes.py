"""What the close-up of a crash needs, as plain data for another process."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.solve.results import Run
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.outline import circles_of
from linkwork.studies.mouse.sensors import wall_sensors


class CrashPicture(NamedTuple):
    """The last moment of a drive, in metres in the maze.

    `circles` has rows of x, y and radius. `wheels` and `beams` have a start and an end each, and `path` is the axle's.
    """

    file: Path
    maze: Maze
    cell: float
    wall: float
    circles: Floats
    wheels: Floats
    beams: dict[str, Floats]
    path: Floats
    title: str


def crash_picture(file: Path, maze: Maze, log: Recording | Run) -> CrashPicture:
    """The beams are as long as the sensors last read."""
    p, names = log.system.params, wall_sensors(log.system)
    path, heading = np.column_stack([log["x"], log["y"]]), log["heading"][-1]
    turn = np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]])

    def placed(points: object) -> Floats:
        return np.asarray(path[-1] + np.asarray(points) @ turn)

    def beam(name: str) -> Floats:
        x, y, angle = (p[f"{name}.{key}"] for key in ("x", "y", "angle"))
        return placed([[x, y], [x + log[name][-1] * np.cos(angle), y + log[name][-1] * np.sin(angle)]])

    circles = np.array([[*placed([x, y]), radius] for x, y, radius in circles_of(p)])
    wheels = placed([[[end * p["wheel_radius"], side * p["track"] / 2] for end in (-1, 1)] for side in (-1, 1)])
    column, row = np.floor(path[-1] / p["cell"]).astype(int)
    title = f"{Path(maze.name).name}: crash in cell ({column}, {row}) at {log['t'][-1]:.3f} s"
    beams = {name: beam(name) for name in names}
    return CrashPicture(file, maze, p["cell"], p["wall"], circles, wheels, beams, _last(path, 2 * p["cell"]), title)


def _last(path: Floats, length: float) -> Floats:
    """Only the end, since a search has been through the same cells before."""
    behind = np.cumsum(np.linalg.norm(np.diff(path[::-1], axis=0), axis=1))
    return path[-2 - np.searchsorted(behind, length) :]
