"""What a referee makes of a drive, from the true path."""

from typing import Any

import numpy as np

from linkwork.firmware.endings import Cause
from linkwork.studies.mouse.programs.firmware import Drive


def timed_runs(drive: Drive) -> list[tuple[float, float]]:
    """When each run left the start's cell, and when it entered the goal."""
    t, cell = drive.log["t"], drive.log.system.params["cell"]
    cells = np.floor(np.nan_to_num(np.column_stack([drive.log["x"], drive.log["y"]])) / cell)
    home = (cells == 0).all(axis=1)
    goal = (cells[:, None] == np.array(drive.maze.goal)).all(axis=2).any(axis=1)
    marks = np.flatnonzero(home | goal)
    ends = np.flatnonzero(home[marks[:-1]] & ~home[marks[1:]])
    return [(float(t[marks[end]]), float(t[marks[end + 1]])) for end in ends]


def verdict(drive: Drive) -> dict[str, Any]:
    times = [round(end - start, 6) for start, end in timed_runs(drive)]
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
