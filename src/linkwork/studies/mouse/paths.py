"""What the picture of a path needs, as plain data for another process."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from linkwork.arrays import Floats
from linkwork.studies.mouse.crashes import CrashPicture
from linkwork.studies.mouse.maze import Maze


class PathPicture(NamedTuple):
    """`points` and the `wall` are in cells. The path is coloured by `shade`, which `label` names."""

    file: Path
    maze: Maze
    wall: float
    points: Floats
    shade: Floats
    label: str
    title: str
    crashed: bool


def plot_paths(pictures: Sequence[PathPicture], crashes: Sequence[CrashPicture]) -> None:
    if not pictures:  # Then Matplotlib need not be loaded.
        return
    from linkwork.studies.mouse.pictures import plot_crash, plot_path

    for picture in pictures:
        plot_path(picture)
    for crash in crashes:
        plot_crash(crash)
