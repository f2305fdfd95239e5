"""A maze as a System meets it: rays, distances and the scene."""

import math
from dataclasses import replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.errors import positive
from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression
from linkwork.model.scene import Shape
from linkwork.model.system import System
from linkwork.studies.mouse.maze import MOST_CELLS, Maze

# The half cells in a row of the array, which has room for the largest maze.
_STRIDE = 2 * MOST_CELLS + 1


class Pose(NamedTuple):
    """The middle of the axle in the maze, and the rotation from the body's axes, forward and left, to the maze's."""

    here: Expression
    turn: Expression

    @classmethod
    def of(cls, draft: Draft) -> "Pose":
        x, y, heading = (draft.states[name] for name in ("x", "y", "heading"))
        cos, sin = ca.cos(heading), ca.sin(heading)
        return cls(ca.vertcat(x, y), ca.blockcat([[cos, -sin], [sin, cos]]))

    def place(self, point: Expression) -> Expression:
        """Where in the maze a point of the body is."""
        return self.here + self.turn @ point


class Hit(NamedTuple):
    """Where a beam ends. `facing` is the cosine of its angle of incidence, and zero if it meets nothing."""

    distance: Expression
    facing: Expression


class Surface(NamedTuple):
    """A wall or post as a point sees it. The `normal` points away from it. It counts only if it is `present`."""

    distance: Expression
    normal: Expression
    present: Expression


class Walls:
    """The maze is the System's one array, so that another maze compiles nothing again."""

    def __init__(self, draft: Draft, cell: float, wall: float, reach: float) -> None:
        self._first = draft.array(np.zeros(_STRIDE**2))
        self._lines = math.ceil(reach / cell + 1e-9)
        self._cell = draft.param("cell", cell, "m", positive)
        self._half = draft.param("wall", wall, "m", positive) / 2
        self._reach = draft.constant(reach)

    def _solid(self, axis: int, line: Expression, cell: Expression) -> Expression:
        """Whether a wall stands across the axis on this grid line, beside this cell."""
        place = 2 * line * (_STRIDE, 1)[axis] + (2 * cell + 1) * (1, _STRIDE)[axis]
        return foreign.read(self._first + ca.if_else(ca.logic_and(place >= 0, place < _STRIDE**2), place, 0))

    def ray(self, start: Expression, way: Expression) -> Hit:
        """It meets the near face of each grid line in its reach, where there is a wall or a post."""
        nearest, facing, per_cell = self._reach, 0, 1 / self._cell
        for axis in (0, 1):
            sign = ca.copysign(1, way[axis])
            slowness = 1 / ca.fmax(ca.fabs(way[axis]), 1e-9)
            first = ca.floor((sign * start[axis] + self._half) * per_cell) + 1
            for line in (first + further for further in range(self._lines)):
                distance = (line * self._cell - self._half - sign * start[axis]) * slowness
                along = (start[1 - axis] + way[1 - axis] * ca.fmin(distance, self._reach)) * per_cell
                post = ca.fabs(along - ca.floor(along + 0.5)) <= self._half * per_cell
                hit = ca.logic_or(post, self._solid(axis, sign * line, ca.floor(along)))
                facing = ca.if_else(ca.logic_and(hit, distance < nearest), ca.fabs(way[axis]), facing)
                nearest = ca.if_else(hit, ca.fmin(nearest, distance), nearest)
        return Hit(nearest, facing)

    def distance(self, point: Expression) -> Expression:
        """To the nearest post, or wall of the point's own cell. No other wall can be nearer than those."""
        cell = ca.floor(point * (1 / self._cell))
        inside = point - cell * self._cell
        gaps = ca.fmax(ca.fmin(inside, self._cell - inside) - self._half, 0)
        nearest = ca.sqrt(ca.sumsqr(gaps) + 1e-200)
        for axis in (0, 1):
            for side, gap in enumerate((inside[axis], self._cell - inside[axis])):
                solid = self._solid(axis, cell[axis] + side, cell[1 - axis])
                nearest = ca.if_else(solid, ca.fmin(nearest, gap - self._half), nearest)
        return nearest

    def surfaces(self, point: Expression) -> list[Surface]:
        """What a circle about the point can touch: the nearer wall on each axis, or else the post between them.

        A post is flush with its walls. To count it beside one of them would put a bump in a smooth wall.
        """
        cell, lines = ca.floor(point * (1 / self._cell)), ca.floor(point * (1 / self._cell) + 0.5)
        offset = point - lines * self._cell
        away, gaps = ca.copysign(1, offset), ca.fabs(offset) - self._half
        walls = [
            Surface(gaps[axis], away * ca.DM.eye(2)[:, axis], self._solid(axis, lines[axis], cell[1 - axis]))
            for axis in (0, 1)
        ]
        # A point that is pressed into the post leaves it by the nearest face.
        sunk = ca.fmin(ca.mmax(gaps), 0)
        outward = ca.fmax(gaps - sunk + 1e-12, 0)
        length, alone = ca.norm_2(outward), ca.logic_not(ca.logic_or(*(each.present for each in walls)))
        return [*walls, Surface(length + sunk, away * outward / length, alone)]


def wall_shapes(maze: Maze, cell: float, wall: float) -> list[Shape]:
    shapes = []
    for x, y in np.argwhere(maze.solid).tolist():
        half = np.array([cell / 2 * (x % 2), cell / 2 * (y % 2)] if (x + y) % 2 else [wall / 2, 0])
        start, end = (np.array([x, y]) * cell / 2 + side * half for side in (-1, 1))
        shapes.append(Shape("wall", tuple(start.tolist()), tuple(end.tolist()), wall))
    return shapes


def _goal_shapes(maze: Maze, cell: float) -> list[Shape]:
    """Paint on the floor. It is of the kind "wall" only in that it never moves."""
    ends = ([((x + side) * cell, (y + 0.5) * cell) for side in (0, 1)] for x, y in maze.goal)
    return [Shape("wall", west, east, cell, colour="#7CC48F") for west, east in ends]


def placed(system: System, maze: Maze) -> System:
    """The same mouse in another maze."""
    solid = np.zeros((_STRIDE, _STRIDE))
    solid[: maze.solid.shape[0], : maze.solid.shape[1]] = maze.solid
    cell, mouse = system.params["cell"], (shape for shape in system.scene if shape.kind != "wall")
    scene = (*_goal_shapes(maze, cell), *mouse, *wall_shapes(maze, cell, system.params["wall"]))
    return replace(system, arrays=(solid.ravel(), *system.arrays[1:]), scene=scene)
