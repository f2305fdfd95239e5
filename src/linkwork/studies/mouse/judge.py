"""What a referee makes of a drive, from the true path."""

from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.firmware.endings import Cause
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.programs.firmware import Drive


def cells(log: Recording) -> Floats:
    """The column and row that the mouse is in, at each time."""
    return np.floor(np.nan_to_num(np.column_stack([log["x"], log["y"]])) / log.system.params["cell"])


def legs(log: Recording, maze: Maze) -> list[tuple[float, float]]:
    """When it left the start's cell and when it entered the goal; then the same for its way back; and so on."""
    t, visited = log["t"], cells(log)
    home = (visited == 0).all(axis=1)
    goal = (visited[:, None] == np.array(maze.goal)).all(axis=2).any(axis=1)
    marks = np.flatnonzero((home | goal) & np.logical_or.accumulate(home))
    ends = np.flatnonzero(home[marks[:-1]] != home[marks[1:]])
    return [(float(t[marks[end]]), float(t[marks[end + 1]])) for end in ends]


def verdict(drive: Drive) -> dict[str, Any]:
    times = [round(end - start, 6) for start, end in legs(drive.log, drive.maze)[::2]]
    return {
        "maze": drive.maze.name,
        "solvable": drive.maze.solvable,
        "reached_goal": bool(times) or (0, 0) in drive.maze.goal,
        "crashed": drive.ending.cause is Cause.CRASH,
        "ending": str(drive.ending),
        "time": float(drive.log["t"][-1]),
        "search_time": times[0] if times else None,
        "speed_time": min(times[1:], default=None),
        "run_times": times,
        "clearance": float(drive.log["clearance"].min()),
    }
