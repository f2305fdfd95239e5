"""What every view is to the page: something that moves on when it is asked to, and can be saved."""

import tempfile
import threading
from abc import ABC, abstractmethod
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.draw.scene.animation import animate
from linkwork.draw.scene.choice import scene_of
from linkwork.draw.scene.space.viewpoint import USUAL
from linkwork.errors import InputError
from linkwork.files.writing import write_csv
from linkwork.lab import orders
from linkwork.lab.space import Space
from linkwork.model.names import is_hidden
from linkwork.model.scene import in_space, is_spatial
from linkwork.model.system import System
from linkwork.scenario.loading import Scenario
from linkwork.scenario.source import write_scenario

# The seconds of playback in a tick, and in a saved GIF.
TICK, _FILMED = 0.01, 10


class Chart(TypedDict):
    across: str
    up: list[str]


class Session(ABC):
    """A frame has rows of the values in `names`, the first of which is "t". `period` is the time in a tick."""

    system: System
    names: list[str]
    period: float
    viewpoint = USUAL

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._space: Space | None = None

    @abstractmethod
    def _details(self) -> dict[str, object]:
        """The title, the charts, and whatever can be done besides watching."""

    @abstractmethod
    def _obey(self, order: orders.Order) -> dict[str, object]:
        """Return a frame."""

    @abstractmethod
    def _past(self) -> Floats:
        """The rows so far."""

    @abstractmethod
    def _present(self) -> Scenario:
        """A scenario that goes on from here."""

    @abstractmethod
    def _foreseen(self) -> Floats:
        """Rows that show where the scene is likely to go."""

    def description(self) -> dict[str, object]:
        scene = scene_of(self.system, None)
        return {
            "names": self.names,
            "units": {name: self.system.units.get(name, "") for name in self.names} | {"t": "s"},
            "scene": list(map(asdict, in_space(scene) if is_spatial(scene) else scene)),
            "viewpoint": self.viewpoint._asdict() if is_spatial(scene) else None,
            "scaled": bool(self.system.scene),
            "period": self.period,
        } | self._details()

    def answer(self, order: orders.Order) -> dict[str, object] | bytes:
        """Slow work is done outside the lock, so that the view stays live."""
        if isinstance(order, orders.Save):
            return self._saved(order)
        with self._lock:
            frame = self._obey(order)
            return frame | {"space": self._in_space(frame, order)} if is_spatial(self.system.scene) else frame

    def _in_space(self, frame: dict[str, Any], order: orders.Order) -> dict[str, object]:
        if not self._space or order.do in ("reset", "switch"):
            self._space = Space(self.system.scene, self.names, self._foreseen())
        return self._space.shown(np.array([frame["rows"][-1], *frame.get("twins", ())]))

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
            elif len(rows := rows[rows[:, 0] >= rows[-1, 0] - _FILMED * self.period / TICK]) > 1:
                film = Recording(system, dict(zip(names, rows.T, strict=True)))
                animate(film, path, fps=20, speed=self.period / TICK, progress=False, **angles)
            else:
                raise InputError("nothing has moved yet. Let it run, and then save the GIF.")
            return path.read_bytes()


def listed(values: ArrayLike) -> object:
    """JSON has no NaN, and a run that broke down says so in words."""
    return np.nan_to_num(np.asarray(values), posinf=0, neginf=0).tolist()
