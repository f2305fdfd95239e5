"""The lab's view of the mouse in its maze."""

# ruff: noqa: RUF001  # Japanese has its own brackets and colons.

from pathlib import Path

import numpy as np

from linkwork.draw.recording import Recording
from linkwork.files.tables.reading import read_table
from linkwork.firmware.endings import Cause, Ending
from linkwork.lab.clips import Chapter, Film
from linkwork.lab.guide import Words
from linkwork.lab.panels import Chart
from linkwork.lab.views import View, played
from linkwork.model.scene import names_in
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.studies.mouse import STARTER, STUDY, judge
from linkwork.studies.mouse.commentary import COLUMNS, GUIDE, Commentary
from linkwork.studies.mouse.contest import TIME_LIMIT
from linkwork.studies.mouse.maze import generate
from linkwork.studies.mouse.programs import firmware
from linkwork.studies.mouse.programs.building import can_be_built
from linkwork.studies.mouse.walls import placed

# The example's own run, at every tenth row and where it is measured. `write_recorded_run` makes it again.
RECORDED_RUN = Path(__file__).with_name("recorded-run.csv")
_RECORDED = Words(
    en=" (There is no C compiler here, so this is a recorded run of the example.)",
    ja="（C コンパイラがないため、例題の走行記録を再生しています。）",
)


def view(own: Scenario | None) -> View:
    mouse = own if own and own.document.study is STUDY else None
    return View("Mouse", played(lambda: film(mouse or open_scenario("mouse"))), shows_own=bool(mouse))


def _driven(scenario: Scenario) -> firmware.Drive:
    document = scenario.document
    with firmware.built(scenario.system, [STARTER]) as program:
        return program.drive(generate(document.seed), document.numbers("firmware"), TIME_LIMIT, document.seed)


def film(scenario: Scenario) -> Film:
    if can_be_built():
        drive = _driven(scenario)
        return _film(scenario, drive.log, Commentary(drive.log, drive.maze, drive.ending), Words(en="", ja=""))
    scenario, table = open_scenario("mouse"), read_table(RECORDED_RUN)
    maze = generate(scenario.document.seed)
    columns = {name: table[number] for number, name in enumerate(_recorded_names(scenario))}
    log = Recording(placed(scenario.system, maze), columns)
    return _film(scenario, log, Commentary(log, maze, Ending(Cause.FINISHED)), _RECORDED)


def _film(scenario: Scenario, log: Recording, commentary: Commentary, aside: Words) -> Film:
    chapters = []
    for begins, note, result, arrived in commentary.phases():
        words = Words(en=note["en"] + aside["en"], ja=note["ja"] + aside["ja"])
        chapters.append(Chapter(begins, words, lambda: scenario, result, (None, None, None, None, arrived)))
    charts = [Chart(across="t", up=["speed"])]
    return Film(scenario.title, log, 2, charts, chapters, GUIDE, COLUMNS, commentary.ending())


def _recorded_names(scenario: Scenario) -> list[str]:
    system = scenario.system
    return ["t", "speed", *(name for name in names_in(system.scene) if name not in system.params)]


def write_recorded_run(path: Path = RECORDED_RUN) -> None:
    drive = _driven(scenario := open_scenario("mouse"))
    names, t = _recorded_names(scenario), drive.log["t"]
    kept = np.isin(t, judge.legs(drive.log, drive.maze))
    kept[::10] = kept[-1] = kept[drive.log["speed"].argmax()] = True
    rows = np.column_stack([drive.log[name][kept] for name in names])
    np.savetxt(path, rows, "%.3f", ",", header=",".join(name.strip("()") for name in names), comments="")
