"""The board: a file of numbers that Python and a firmware's program both map. It holds the plant and the log."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from linkwork.arrays import Floats
from linkwork.solve.backends.in_place import Linkable
from linkwork.solve.outcome import Outcome

MOST_OUTPUT, MOST_VARIABLES = 10_000_000, 32
# The rows that the log has, and has room for; the seconds to run; and how many stamps there are.
_ROWS, _ROOM, _SPAN, _STAMPED = range(4)
# For each of the firmware's variables: its latest value, and the first row that has it.
_LATEST, _FIRST_ROWS, _PLANT = (4 + number * MOST_VARIABLES for number in range(3))


def c_header(numbers: Mapping[str, object], lists: Mapping[str, Iterable[int]]) -> str:
    lines = [f"#define {key} {value}" for key, value in numbers.items()]
    lines += [f"static const int {key}[] = {{{', '.join(map(str, each))}}};" for key, each in lists.items()]
    return "\n".join([*lines, ""])


class Layout:
    """Where everything is on the board, for any plant with the equations of this one.

    After the plant come the stamps, each the size of the output at some time and that time; then the rows of the log;
    and then a column for each variable. The file is sparse, so room that is not used costs nothing.
    """

    def __init__(self, plant: Linkable, logged: Sequence[str], log_period: float) -> None:
        self.rows, self.logged, self.log_period = plant.rows, logged, log_period
        *places, self.stamps = (_PLANT + np.cumsum([len(plant.workspace), *map(len, plant.buffers.values())])).tolist()
        self._buffers = dict(zip(plant.buffers, places, strict=True))
        self.log = self.stamps + 2 * MOST_OUTPUT

    def header(self) -> str:
        """For board.h."""
        rows = self.rows
        numbers = {"ROWS": _ROWS, "ROOM": _ROOM, "SPAN": _SPAN, "STAMPED": _STAMPED, "LATEST": _LATEST}
        numbers |= {"FIRST_ROWS": _FIRST_ROWS, "PLANT": _PLANT, "STAMPS": self.stamps, "LOG": self.log}
        numbers |= {"CLOCK": rows["t"], "PERIODS": rows["(periods)"], "PHASE": rows["(phase)"]}
        numbers |= {"TARGET": self._buffers["period"], "RUNNING": Outcome.REACHED_END.value}
        numbers |= {"LOG_PERIOD": round(self.log_period * 1e9), "MOST_OUTPUT": MOST_OUTPUT}
        numbers |= {"MOST_VARIABLES": MOST_VARIABLES}
        return c_header(numbers, {"BUFFERS": self._buffers.values(), "LOGGED": [rows[name] for name in self.logged]})


class Board:
    """For one run of `span` seconds. Firmware can write anywhere on it, so no count that is read from it is trusted."""

    def __init__(self, layout: Layout, file: Path, plant: Linkable, span: float) -> None:
        self._layout, self._room = layout, int(span * 1e9 / round(layout.log_period * 1e9)) + 5
        self._variables = layout.log + self._room * len(layout.logged)
        self._cells = np.memmap(file, dtype=float, mode="w+", shape=self._variables + self._room * MOST_VARIABLES)
        self._cells[[_ROOM, _SPAN]] = self._room, span
        self._cells[_PLANT : layout.stamps] = np.concatenate([plant.workspace, *plant.buffers.values()])

    def __getitem__(self, name: str) -> float:
        """Of the plant, now."""
        return float(self._cells[_PLANT + self._layout.rows[name]])

    def _count(self, place: int, most: int) -> int:
        return int(np.clip(np.nan_to_num(self._cells[place]), 0, most))

    def log(self, variables: Sequence[str]) -> dict[str, Floats]:
        """A variable is NaN until the firmware first logs it."""
        layout, rows = self._layout, self._count(_ROWS, self._room)
        table = np.array(self._cells[layout.log : self._variables].reshape(self._room, -1)[:rows])
        columns = dict(zip(layout.logged, table.T, strict=True))
        for number, name in enumerate(variables):
            columns[name] = np.array(self._cells[self._variables + number * self._room :][:rows])
            columns[name][: self._count(_FIRST_ROWS + number, rows)] = np.nan
        return columns

    def latest(self, variables: Sequence[str]) -> dict[str, float]:
        """The row that the log would get now."""
        own = dict(zip(variables, self._cells[_LATEST:_FIRST_ROWS].tolist(), strict=False))
        return {name: self[name] for name in self._layout.logged} | own

    def stamps(self) -> Floats:
        """As (stamps, 2)."""
        return np.array(self._cells[self._layout.stamps :][: 2 * self._count(_STAMPED, MOST_OUTPUT)]).reshape(-1, 2)
