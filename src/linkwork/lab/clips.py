"""Views that are worked out whole and then played."""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from linkwork.arrays import Floats, Indices
from linkwork.draw.recording import Recording
from linkwork.draw.scene.space.viewpoint import USUAL
from linkwork.errors import InputError
from linkwork.lab import orders
from linkwork.lab.description import TICK, described
from linkwork.lab.guide import Guide, Words
from linkwork.lab.panels import Chart
from linkwork.lab.session import Session, listed
from linkwork.model.scene import names_in
from linkwork.scenario.loading import Scenario

_FORESEEN = 200  # Rows that frame the scene.


@dataclass(frozen=True)
class Chapter:
    """Once it has been played, its `result` stays in a list, where a click plays it again."""

    begins: float
    note: Words
    scenario: Callable[[], Scenario]
    result: tuple[Words | str, ...] = ()  # A cell for each of the film's columns; or nothing.
    met: tuple[bool | None, ...] = ()  # For each cell, whether it meets its goal, if it has one.


@dataclass(frozen=True)
class Film:
    title: str
    recording: Recording
    speed: float
    charts: list[Chart]
    chapters: list[Chapter]
    guide: Guide
    columns: list[Words]
    ending: Words


class Clip(Session):
    def __init__(self, film: Film) -> None:
        super().__init__()
        self._film = film
        self.system = film.recording.system
        self.period, self.speed = TICK * film.speed, film.speed
        self._ticks = 0
        self.names = list(dict.fromkeys(["t", *film.recording.columns, *names_in(self.system.scene)]))
        self._table = np.column_stack([film.recording[name] for name in self.names])
        self._last = int(np.ceil(self._table[-1, 0] / self.period))

    def description(self) -> dict[str, object]:
        film, scene = self._film, self.system.scene
        chapters = [{"note": each.note, "result": each.result, "met": each.met} for each in film.chapters]
        return described(self.system, self.names, scene, USUAL, self.period, self.speed) | {
            "title": film.title,
            "guide": asdict(film.guide),
            "charts": film.charts,
            "film": {"chapters": chapters, "columns": film.columns, "ending": film.ending},
        }

    def _rows_at(self, ticks: Sequence[int]) -> Indices:
        """The last row of the recording by each of these."""
        return np.searchsorted(self._table[:, 0], np.multiply(ticks, self.period) + 1e-9, side="right") - 1

    def _chapter(self) -> int:
        return bisect.bisect(self._film.chapters, self._ticks * self.period + 1e-9, key=lambda each: each.begins) - 1

    def _sought(self, order: orders.Order) -> int:
        match order:
            case orders.Advance():
                return self._ticks + order.ticks
            case orders.Seek() if order.chapter < len(self._film.chapters):
                return math.ceil(self._film.chapters[order.chapter].begins / self.period - 1e-9)
            case orders.Seek():
                return self._last
            case orders.Plain(do="reset"):
                return 0
        raise InputError(f'this view is only played, and cannot "{order.do}".')

    def _obey(self, order: orders.Order) -> dict[str, object]:
        before, self._ticks = self._ticks, min(self._sought(order), self._last)
        fresh, ended = order.do != "advance", self._ticks == self._last
        first = self._ticks if fresh else min(before + 1, self._ticks)
        return {
            "rows": listed(self._table[self._rows_at(range(first, self._ticks + 1))]),
            "fresh": fresh,
            "chapter": self._chapter(),
            "note": self._film.chapters[self._chapter()].note["en"],
            "ended": self._film.ending["en"] if ended else None,
            "ending": {"outcome": "REACHED_END"} if ended else None,
            **({"foreseen": listed(self._table[:: 1 + len(self._table) // _FORESEEN])} if fresh else {}),
        }

    def _past(self) -> Floats:
        return self._table[: self._rows_at([self._ticks])[0] + 1]

    def _present(self) -> Scenario:
        return self._film.chapters[self._chapter()].scenario()
