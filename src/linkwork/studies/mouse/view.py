"""The lab's view of the mouse in its maze."""

from pathlib import Path

import numpy as np

from linkwork.draw.recording import Recording
from linkwork.files.tables.reading import read_table
from linkwork.lab.clips import Chapter, Film
from linkwork.lab.views import View, played
from linkwork.model.scene import names_in
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.studies.mouse import STARTER, STUDY
from linkwork.studies.mouse.contest import TIME_LIMIT
from linkwork.studies.mouse.maze import generate
from linkwork.studies.mouse.programs import firmware
from linkwork.studies.mouse.programs.building import can_be_built
from linkwork.studies.mouse.walls import placed

# The example's own run, at every tenth row. `write_recorded_run` makes it again.
RECORDED_RUN = Path(__file__).with_name("recorded-run.csv")


def view(own: Scenario | None) -> View:
    mouse = own if own and own.document.study is STUDY else None
    return View("Mouse", played(lambda: film(mouse or open_scenario("mouse"))), shows_own=bool(mouse))


def _driven(scenario: Scenario) -> Recording:
    document = scenario.document
    with firmware.built(scenario.system, [STARTER]) as program:
        return program.drive(generate(document.seed), document.numbers("firmware"), TIME_LIMIT, document.seed).log


def film(scenario: Scenario) -> Film:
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
