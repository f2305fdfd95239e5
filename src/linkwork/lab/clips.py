"""Views that are worked out whole and then played: the jumper learning, and the mouse in its maze."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.errors import InputError
from linkwork.files.reading import read_table
from linkwork.lab import orders
from linkwork.lab.session import TICK, Session, listed
from linkwork.model.scene import names_in
from linkwork.scenario.contest import STARTER, TIME_LIMIT
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.studies.jump import kimura, learner, study
from linkwork.studies.mouse import firmware
from linkwork.studies.mouse.building import can_be_built
from linkwork.studies.mouse.maze import generate
from linkwork.studies.mouse.walls import placed

# The example's own run, at every tenth row. `write_recorded_run` makes it again.
RECORDED_RUN = Path(__file__).with_name("mouse-run.csv")
_PAUSE = 0.08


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
    charts: list[dict[str, Any]]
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

    def _details(self) -> dict[str, Any]:
        return {"title": self._film.title, "charts": self._film.charts}

    def _rows_at(self, ticks: Any) -> Any:
        """The last row of the recording by each of these."""
        return np.searchsorted(self._table[:, 0], np.multiply(ticks, self.period) + 1e-9, side="right") - 1

    def _chapter(self) -> Chapter:
        chapters = self._film.chapters
        return chapters[bisect.bisect(chapters, self._ticks * self.period + 1e-9, key=lambda each: each.begins) - 1]

    def _obey(self, order: orders.Order) -> dict[str, Any]:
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
        return self._table[: self._rows_at(self._ticks) + 1]

    def _present(self) -> Scenario:
        return self._chapter().scenario()


def jumper() -> Film:
    """Each jump that the paper's learner adopts, one after the other."""
    model = study.MODELS["exact"]
    pupil = learner.Learner((1, 1, 1), (1, 1, 1))
    learner.teach([pupil], model.trials, model.pi)
    chapters, parts, begins = [], [], 0.0
    for trials, judged in pupil.history:
        jump = model.jump(judged.gains).recording
        gains = dict(zip(kimura.GAINS, judged.gains, strict=True))
        learned = {"trials": trials, "take-off speed": judged.vy * judged.jumped}
        parts.append({**jump.columns, "t": jump["t"] + begins} | {k: x + 0 * jump["t"] for k, x in learned.items()})
        errors = f"posture error {judged.posture:.0f}°, direction error {judged.direction:.2f}, {judged.vy:.2f} m/s up"
        note = f"Trial {trials}, gains {kimura.spelt(judged.gains)}: {errors if judged.jumped else 'no take-off'}."
        chapters.append(Chapter(begins, note, lambda gains=gains: open_scenario("jump", gains)))  # type: ignore[misc]
        begins += jump["t"][-1] + _PAUSE
    recording = Recording(jump.system, {name: np.concatenate([each[name] for each in parts]) for name in parts[0]})
    charts: list[dict[str, Any]] = [{"across": "trials", "up": ["take-off speed"]}]
    charts += [{"across": "t", "up": up} for up in (["tau1", "tau2", "tau3"], ["ground_force"])]
    return Film("Kimura's body learns to jump", recording, 0.2, charts, chapters)


def _driven(scenario: Scenario) -> Recording:
    document = scenario.document
    with firmware.built(scenario.system, [STARTER]) as program:
        return program.drive(generate(document.seed), document.firmware or {}, TIME_LIMIT, document.seed).log


def mouse(scenario: Scenario) -> Film:
    if can_be_built():
        recording = _driven(scenario)
        note = "Its C firmware searches the maze, returns, and makes a speed run."
    else:
        scenario, table = open_scenario("mouse"), read_table(RECORDED_RUN)
        columns = {name: table[number] for number, name in enumerate(_recorded_names(scenario))}
        recording = Recording(placed(scenario.system, generate(scenario.document.seed)), columns)
        note = "There is no C compiler here to build the firmware, so this is a recorded run of the example."
    title = scenario.title
    return Film(title, recording, 2, [{"across": "t", "up": ["speed"]}], [Chapter(0, note, lambda: scenario)])


def _recorded_names(scenario: Scenario) -> list[str]:
    system = scenario.system
    return ["t", "speed", *(name for name in names_in(system.scene) if name not in system.params)]


def write_recorded_run(path: Path = RECORDED_RUN) -> None:
    log = _driven(scenario := open_scenario("mouse"))
    names = _recorded_names(scenario)
    rows = np.column_stack([log[name][::10] for name in names])
    np.savetxt(path, rows, "%.3f", ",", header=",".join(name.strip("()") for name in names), comments="")
