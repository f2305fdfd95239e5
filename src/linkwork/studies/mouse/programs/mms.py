"""The protocol and statistics of mms, Mack Ward's simulator, as its source behaves."""

import re
from collections import Counter

from linkwork.studies.mouse.maze import Cell, Maze

# Counter-clockwise from north, in eighths of a turn.
_WAYS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
_WALLS = {
    f"wall{side}": eighths
    for eighths, side in enumerate(
        ["Front", "FrontLeft", "Left", "BackLeft", "Back", "BackRight", "Right", "FrontRight"]
    )
}
_TURNS = {"turnLeft": 2, "turnLeft90": 2, "turnLeft45": 1, "turnRight": -2, "turnRight90": -2, "turnRight45": -1}
_MOVES = {"moveForward": 2, "moveForwardHalf": 1}
_MEASURES = ("distance", "turns", "effective-distance")
_RESET_PENALTY, _UNSOLVED = 15, 2000


def _cost(run: Counter[str]) -> float:
    return run["turns"] + run["effective-distance"]


class Simulator:
    """`route` has the places that the mouse has moved to, in half cells, as a list for each start."""

    def __init__(self, maze: Maze) -> None:
        self.maze, self.route, self._heading = maze, [[(1, 1)]], 0
        self._total, self._current = Counter[str](), Counter[str]()
        self._best: Counter[str] | None = None
        self._running, self._penalty = False, 0
        self.crashes = self.moves = 0

    @property
    def solved(self) -> bool:
        return self._best is not None

    @property
    def _cell(self) -> Cell:
        x, y = self.route[-1][-1]
        return x // 2, y // 2

    def statistics(self) -> dict[str, float | None]:
        runs = {"total": self._total, "best-run": self._best, "current-run": self._current}
        found: dict[str, float | None] = {
            f"{name}-{key}": None if run is None else run[key] for name, run in runs.items() for key in _MEASURES
        }
        found["score"] = _UNSOLVED if self._best is None else round(_cost(self._best) + _cost(self._total) / 10, 6)
        return found

    def answer(self, line: str) -> str | None:
        """None for what gets no reply: a command for the display, or one that is unknown or malformed."""
        match line.split():
            case ["mazeWidth" | "mazeHeight" as name]:
                return str(self.maze.size[name == "mazeHeight"])
            case [name, *rest] if name in _WALLS | _MOVES and re.fullmatch(r"([-+]?[0-9]{1,9})?", " ".join(rest)):
                count = int(rest[0]) if rest else 1
                if name in _MOVES:
                    return self._move(count * _MOVES[name])
                return str(self._free(_WALLS[name], max(count, 1)) < max(count, 1)).lower()
            case [name] if name in _TURNS:
                self._heading += _TURNS[name]
                self._moved({"turns": 1})
                return "ack"
            case ["wasReset"]:
                return "false"
            case ["ackReset"]:
                self.route.append([(1, 1)])
                self._heading, self._running, self._penalty = 0, False, _RESET_PENALTY
                self.moves += 1
                return "ack"
            case ["getStat", name] if name in (known := self.statistics()):
                return "-1" if known[name] is None else f"{known[name]:g}"
        return None

    def _free(self, eighths: int, most: int) -> int:
        (x, y), (dx, dy) = self.route[-1][-1], _WAYS[(self._heading + eighths) % 8]
        return next((n for n in range(most) if self.maze.solid[x + (n + 1) * dx, y + (n + 1) * dy]), most)

    def _move(self, asked: int) -> str:
        if free := self._free(0, max(asked, 0)):
            if self._cell == (0, 0):
                self._current, self._running = Counter(), True
                self._count({"effective-distance": self._penalty})
                self._penalty = 0
            (x, y), (dx, dy) = self.route[-1][-1], _WAYS[self._heading % 8]
            self.route[-1].append((x + free * dx, y + free * dy))
            # What counts is the distance that was asked for.
            self._moved({"distance": asked, "effective-distance": asked if asked <= 2 else asked / 2 + 1})
        else:
            self.moves += 1
        self.crashes += (crashed := not 0 < free == asked)
        return "crash" if crashed else "ack"

    def _count(self, amounts: dict[str, float]) -> None:
        for counter in (self._total, self._current)[: 1 + self._running]:
            counter.update(amounts)

    def _moved(self, amounts: dict[str, float]) -> None:
        self._count(amounts)
        self.moves += 1
        if self._cell in self.maze.centre:
            runs = [self._current.copy()] if self._best is None else [self._best, self._current.copy()]
            self._best = min(runs, key=_cost)
        self._running &= self._cell not in (*self.maze.centre, (0, 0))
