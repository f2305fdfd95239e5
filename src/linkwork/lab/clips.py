"""Views that are worked out whole and then played."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats, Indices
from linkwork.draw.recording import Recording
from linkwork.errors import InputError
from linkwork.lab import orders
from linkwork.lab.session import TICK, Chart, Session, listed
from linkwork.model.scene import names_in
from linkwork.scenario.loading import Scenario


@dataclass(frozen=True)
class Chapter:
    begins: float
    note: str
    scenario: Callable[[], Scenario]


@dataclass(frozen=True)
class Film:
    title: str
    recording: Recording
    speed: float
    charts: list[Chart]
    chapters: list[Chapter]


class Clip(Session):
    def __init__(self, film: Film) -> None:
        super().__init__()
        self._film = film
        self.system = film.recording.system
        self.period = TICK * film.speed
        self._ticks = 0
        self.names = list(dict.fromkeys(["t", *film.recording.columns, *names_in(self.system.scene)]))
        self._table = np.column_stack([film.recording[name] for name in self.names])
        self._last = int(np.ceil(self._table[-1, 0] / self.period))

    def _details(self) -> dict[str, object]:
        return {"title": self._film.title, "charts": self._film.charts}

    def _rows_at(self, ticks: Sequence[int]) -> Indices:
        """The last row of the recording by each of these."""
        return np.searchsorted(self._table[:, 0], np.multiply(ticks, self.period) + 1e-9, side="right") - 1

    def _chapter(self) -> Chapter:
        chapters = self._film.chapters
        return chapters[bisect.bisect(chapters, self._ticks * self.period + 1e-9, key=lambda each: each.begins) - 1]

    def _obey(self, order: orders.Order) -> dict[str, object]:
        if not (isinstance(order, orders.Advance) or order.do == "reset"):
            raise InputError(f'this view is only played, and cannot "{order.do}".')
        before = self._ticks
        self._ticks = min(before + order.ticks, self._last) if isinstance(order, orders.Advance) else 0
        return {
            "rows": listed(self._table[self._rows_at(range(min(before + 1, self._ticks), self._ticks + 1))]),
            "fresh": order.do == "reset",
            "note": self._chapter().note,
            "ended": "That is the end. Reset it to watch again." if self._ticks == self._last else None,
        }

    def _past(self) -> Floats:
        return self._table[: self._rows_at([self._ticks])[0] + 1]

    def _foreseen(self) -> Floats:
        return self._table

    def _present(self) -> Scenario:
        return self._chapter().scenario()
