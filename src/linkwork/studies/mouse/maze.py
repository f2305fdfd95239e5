"""Mazes, and the making of legal ones."""

from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Bools

MOST_CELLS = 64
Cell = tuple[int, int]
COMPASS = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}


@dataclass(frozen=True, eq=False)
class Maze:
    """`solid` is on a grid of half cells, as [x, y]. The south-west cell is at [1, 1]."""

    name: str
    solid: Bools
    marked: tuple[Cell, ...] = ()

    @property
    def size(self) -> Cell:
        return self.solid.shape[0] // 2, self.solid.shape[1] // 2

    @property
    def centre(self) -> tuple[Cell, ...]:
        across, up = (range((cells - 1) // 2, cells // 2 + 1) for cells in self.size)
        return tuple((x, y) for x in across for y in up)

    @property
    def goal(self) -> tuple[Cell, ...]:
        return self.marked or self.centre

    @property
    def facts(self) -> dict[str, int]:
        """What firmware is told of it, unless a setting says otherwise."""
        columns, rows = zip(*self.goal, strict=True)
        goal = {"goal.west": min(columns), "goal.south": min(rows), "goal.east": max(columns), "goal.north": max(rows)}
        return {"maze.width": self.size[0], "maze.height": self.size[1], **goal}

    @property
    def solvable(self) -> bool:
        free = set(map(tuple, np.argwhere(~self.solid).tolist()))
        reached, front = set[Cell](), {(1, 1)}
        while front:
            reached |= front
            front = ({(x + dx, y + dy) for x, y in front for dx, dy in COMPASS.values()} & free) - reached
        return any((2 * x + 1, 2 * y + 1) in reached for x, y in self.goal)


def empty(width: int, height: int) -> Bools:
    """The outer walls and the posts."""
    solid = np.pad(np.zeros((2 * width - 1, 2 * height - 1), dtype=bool), 1, constant_values=True)
    solid[::2, ::2] = True
    return solid


def generate(seed: int) -> Maze:
    """By the classic rules: the start has three walls, the goal one door, and every post but the middle one a wall."""
    random = np.random.default_rng(seed)
    solid = np.ones((33, 33), dtype=bool)
    solid[1::2, 1::2] = solid[15:18, 15:18] = solid[1, 2] = False
    solid[16, 16] = True
    seen, trail = {(1, 1), (1, 3), (15, 15), (15, 17), (17, 15), (17, 17)}, [(1, 3)]
    while trail:
        x, y = trail[-1]
        fresh = [(x + 2 * dx, y + 2 * dy) for dx, dy in COMPASS.values()]
        if fresh := [each for each in fresh if each not in seen and min(each) > 0 and max(each) < 32]:
            trail.append(onward := fresh[random.integers(len(fresh))])
            seen.add(onward)
            solid[(x + onward[0]) // 2, (y + onward[1]) // 2] = False
        else:
            trail.pop()
    # Some more openings make more than one route.
    inner = [(x, y) for x, y in np.argwhere(solid) if (x + y) % 2 and 0 < min(x, y) <= max(x, y) < 32]
    for x, y in random.permutation([(x, y) for x, y in inner if max(abs(x - 16), abs(y - 16)) > 2 and x + y > 3])[:30]:
        posts = ((x - 1, y), (x + 1, y)) if x % 2 else ((x, y - 1), (x, y + 1))
        solid[x, y] = not all(solid[max(a - 1, 0) : a + 2, max(b - 1, 0) : b + 2].sum() > 2 for a, b in posts)
    solid[tuple(random.permutation([(14, 18)[random.integers(2)], (15, 17)[random.integers(2)]]))] = False
    return Maze(f"generated-{seed}", solid)
