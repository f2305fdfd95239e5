"""What the picture of a path needs, as plain data for another process."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from linkwork.arrays import Floats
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


def plot_paths(pictures: Iterable[PathPicture]) -> None:
    for picture in pictures:
        from linkwork.studies.mouse.pictures import plot_path

        plot_path(*picture)
