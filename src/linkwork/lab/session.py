"""What every view is to the page: something that moves on when it is asked to, and can be saved."""

import tempfile
import threading
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.draw.scene.animation import animate
from linkwork.errors import InputError
from linkwork.files.writing import write_csv
from linkwork.lab import orders
from linkwork.model.names import is_hidden
from linkwork.model.system import System
from linkwork.scenario.loading import Scenario
from linkwork.scenario.source import write_scenario

_FILMED = 10  # The seconds of playback in a saved GIF.


class Session(ABC):
    """A frame has rows of the values in `names`, the first of which is "t". `period` is the time in a tick."""

    system: System
    names: list[str]
    period: float
    speed: float  # The time in a second of playback.
    phase: list[str] | None = None  # The two names that are drawn, if it has no scene.

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @abstractmethod
    def description(self) -> dict[str, object]:
        """The scene, the charts, and whatever can be done besides watching."""

    @abstractmethod
    def _obey(self, order: orders.Order) -> dict[str, object]:
        """Return a frame."""

    @abstractmethod
    def _past(self) -> Floats:
        """The rows so far."""

    @abstractmethod
    def _present(self) -> Scenario:
        """A scenario that goes on from here."""

    def answer(self, order: orders.Order) -> dict[str, object] | bytes:
        """Slow work is done outside the lock, so that the view stays live."""
        if isinstance(order, orders.Save):
            return self._saved(order)
        with self._lock:
            return self._obey(order)

    def _saved(self, order: orders.Save) -> bytes:
        kind, angles = order.kind, order.model_dump(include={"azimuth", "elevation"}, exclude_none=True)
        with self._lock:
            system, names, rows = self.system, self.names, self._past()
            scenario = self._present() if kind == "toml" else None
        with tempfile.TemporaryDirectory(prefix="linkwork-") as folder:
            path = Path(folder, f"saved.{kind}")
            if scenario:
                tables = scenario.document.given()
                write_scenario(path, tables | {"animation": tables.get("animation", {}) | angles} if angles else tables)
            elif kind == "csv":
                shown = [not is_hidden(name) for name in names]
                write_csv(path, np.compress(shown, names).tolist(), rows[:, shown])
            elif len(rows := rows[rows[:, 0] >= rows[-1, 0] - _FILMED * self.speed]) > 1:
                film = Recording(system, dict(zip(names, rows.T, strict=True)))
                animate(film, path, fps=20, speed=self.speed, phase=self.phase, progress=False, **angles)
            else:
                raise InputError("nothing has moved yet. Let it run, and then save the GIF.")
            return path.read_bytes()


def listed(values: ArrayLike) -> object:
    """With None for what is not finite, since JSON has no NaN."""
    table = np.asarray(values)
    return (table if (known := np.isfinite(table)).all() else np.where(known, table, np.array(None))).tolist()
