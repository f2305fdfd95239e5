"""`linkwork mouse`: firmware or an mms client in each of some mazes, with the files that tell of it."""

import functools
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.assistant import Assistant
from linkwork.errors import InputError, count, listing, positive, warn
from linkwork.files.folder import ResultFolder
from linkwork.files.writing import write_columns
from linkwork.firmware.avr.emulator import is_for_chip
from linkwork.firmware.endings import Cause
from linkwork.firmware.processes import in_parallel
from linkwork.model.names import is_hidden
from linkwork.scenario import source
from linkwork.scenario.build.wiring import wiring_of
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.scenario.places import within
from linkwork.scenario.schema.parts import PARTS
from linkwork.studies.mouse import SOURCES, STARTER, STUDY, judge
from linkwork.studies.mouse.crashes import crash_picture
from linkwork.studies.mouse.formats import read_maze
from linkwork.studies.mouse.maze import Maze, generate
from linkwork.studies.mouse.paths import PathPicture, plot_paths
from linkwork.studies.mouse.programs import client, firmware
from linkwork.studies.mouse.programs.firmware import Drive
from linkwork.studies.mouse.section import MouseSection

TIME_LIMIT, BUDGET, MOST_MAZES, _MOST_PICTURED = 600.0, 5000, 1000, 40
_FILES = ("log.csv", "output.txt", "output-timed.txt", "path.png", "crash.png")


@dataclass(frozen=True)
class _Entry:
    maze: Maze
    drive: Drive | None
    session: client.Session | None = None

    @property
    def program(self) -> client.Session | Drive:
        """The user's own: the client if there is one, and otherwise the firmware."""
        return next(each for each in (self.session, self.drive) if each)

    @property
    def route(self) -> Floats:
        """Of a client, in cells."""
        assert self.session
        return np.concatenate(self.session.simulator.route) / 2

    @property
    def log(self) -> dict[str, Floats]:
        if self.drive is None:
            return dict(zip("xy", self.route.T, strict=True))
        return {name: column.round(6) for name, column in self.drive.log.columns.items() if not is_hidden(name)}


def open_mouse(name: str, changes: Mapping[str, object]) -> Scenario:
    """A change that names nothing of the scenario's is a setting of the firmware."""
    scenario = open_scenario(name)
    if scenario.document.study is not STUDY:
        raise InputError(f"{name} has no [mouse]. To start from the example: linkwork new mouse FILE")

    def placed(key: str) -> str:
        titles = type(scenario.document).model_fields.keys() - {*PARTS, "guess"}  # Firmware may have a "gear".
        own = key in scenario.system.names or key.partition(".")[0] in titles
        return f"mouse.{key}" if key in MouseSection.model_fields else key if own else f"firmware.{key}"

    return open_scenario(name, {placed(key): value for key, value in changes.items()})


def mazes_of(files: Sequence[Path], generated: int | None, seed: int, encoding: str | None = None) -> list[Maze]:
    number = int(not files) if generated is None else count("--generate", generated)
    if len(files) + number > MOST_MAZES:
        raise InputError(f"that is {len(files) + number:,} mazes, and the limit is {MOST_MAZES:,}.")
    return [*(read_maze(file, encoding) for file in files), *(generate(seed + each) for each in range(number))]


@dataclass(frozen=True)
class Contest:
    scenario: Scenario
    mazes: Sequence[Maze]
    until: float = TIME_LIMIT
    progress: bool | None = None

    def __post_init__(self) -> None:
        if positive("--time-limit", self.until) > firmware.LONGEST_RUN:
            raise InputError(f"--time-limit is {self.until:g} s, and the most is {firmware.LONGEST_RUN:g}.")

    def _drive(self, program: firmware.Firmware, maze: Maze) -> Drive:
        document = self.scenario.document
        return program.drive(maze, document.numbers("firmware"), self.until, document.seed)

    def with_firmware(self, files: Sequence[Path]) -> list[_Entry]:
        scenario, on_chip = self.scenario, is_for_chip(files)
        warn_of_ignored(
            scenario, "mouse", unread=because("firmware in C or C++ has no pins", ["wiring"] * (not on_chip))
        )
        with within(scenario.name):
            wiring = wiring_of(scenario.document, scenario.system) if on_chip else None
        with firmware.built(scenario.system, files or [STARTER], wiring=wiring) as program:
            drives = in_parallel(lambda maze: self._drive(program, maze), self.mazes, program.cancelled, self.progress)
        self._check_settings(drives)
        for message in dict.fromkeys(message for drive in drives for message in drive.warnings):
            warn(message)
        return [_Entry(drive.maze, drive) for drive in drives]

    def _check_settings(self, drives: Sequence[Drive]) -> None:
        settings = self.scenario.document.numbers("firmware")
        starters = source.read(source.examples()["mouse"])["firmware"].items()
        own = {name for name, value in settings.items() if (name, value) not in starters}
        if ignored := own.intersection(*(drive.ignored for drive in drives)):
            warn(f"the firmware never asked for {listing(sorted(ignored))}, so setting that did nothing.")
        for name in sorted(own - ignored):
            if maze := next(
                (each for each in self.mazes if each.facts.get(name, settings[name]) != settings[name]), None
            ):
                warn(
                    f"{name} = {settings[name]:g} only changes what the firmware is told: in {maze.name} it is "
                    f"{maze.facts[name]}. For another size or goal, give a maze that has it with --maze FILE."
                )

    def with_client(self, command: str, budget: int, physical: bool) -> list[_Entry]:
        bodily = [] if physical else ["params", "start", "firmware", "mouse.reach", "mouse.sensors"]
        bodily += [] if physical else ["mouse.bumpers", "mouse.crash_speed"]
        unread = because("a client has no body without --physical", bodily) | because(
            "a client has no pins", ["wiring"]
        )
        warn_of_ignored(self.scenario, "mouse", unread=unread)
        cancelled = threading.Event()

        def attempt(maze: Maze) -> _Entry:
            session = client.run_client(command, maze, budget, cancelled)
            if not physical:
                return _Entry(maze, None, session)
            route = ", ".join(f"{{{x}, {y}}}" for x, y in session.simulator.route[0])
            header = {"route.h": f"static short ROUTE[][2] = {{{route}}};\n"}
            with firmware.built(self.scenario.system, [SOURCES / "replay.c"], header) as program:
                program.cancelled = cancelled
                return _Entry(maze, self._drive(program, maze), session)

        entries = in_parallel(attempt, self.mazes, cancelled, self.progress)
        if physical:
            self._check_settings([entry.drive for entry in entries if entry.drive])
        return entries

    def _stems(self) -> list[str]:
        """What each maze's files begin with."""
        names = (re.sub(r"[^\w.-]", "_", Path(maze.name).stem)[:60] for maze in self.mazes)
        return [f"{number}-{name}-" for number, name in enumerate(names, start=1)] if len(self.mazes) > 1 else [""]

    def folder(self, out: Path) -> ResultFolder:
        names = [stem + name for stem in self._stems() for name in _FILES]
        return result_folder("mouse", self.scenario, out, ["animation.gif", *names])

    def summary(self, entries: list[_Entry]) -> dict[str, Any]:
        return summary_of(self.scenario, {"runs": list(map(_verdict, entries))})

    def write(
        self,
        entries: list[_Entry],
        summary: dict[str, Any],
        folder: ResultFolder,
        assistant: Assistant,
        *,
        pictures: bool,
    ) -> None:
        named = list(zip(self._stems(), entries, strict=True))
        pictured = named[:_MOST_PICTURED] if pictures else []
        with folder.writing(summary) as aside:
            paths = [self._path(entry, aside / f"{stem}path.png") for stem, entry in pictured]
            crashes = [
                crash_picture(aside / f"{stem}crash.png", entry.maze, entry.drive.log)
                for stem, entry in pictured
                if entry.drive and entry.drive.ending.cause is Cause.CRASH
            ]
            with assistant.doing(functools.partial(plot_paths, paths, crashes)):
                for stem, entry in named:
                    (aside / f"{stem}output.txt").write_text(entry.program.output, encoding="utf-8")
                    if isinstance(entry.program, Drive):
                        timed = entry.program.printout.timed_text
                        (aside / f"{stem}output-timed.txt").write_text(timed, encoding="utf-8")
                    write_columns(aside / f"{stem}log.csv", entry.log)
                if pictures and (drive := entries[0].drive) and (end := drive.log["t"][-1]):
                    from linkwork.draw.scene.animation import animate

                    speed = max(1, round(end / 20))
                    animate(drive.log, aside / "animation.gif", speed=speed, fps=20, progress=self.progress)

    def _path(self, entry: _Entry, file: Path) -> PathPicture:
        cell, wall = (self.scenario.system.params[name] for name in ("cell", "wall"))
        if entry.drive:
            points = np.column_stack([entry.drive.log["x"], entry.drive.log["y"]]) / cell
            shade = entry.drive.log["speed"]
        else:
            points, shade = entry.route, np.arange(len(entry.route), dtype=float)
        ending = entry.program.ending
        title = f"{Path(entry.maze.name).name}: {ending}"
        label = "speed (m/s)" if entry.drive else "moves"
        return PathPicture(file, entry.maze, wall / cell, points, shade, label, title, ending.cause is Cause.CRASH)


def _verdict(entry: _Entry) -> Mapping[str, object]:
    driven = judge.verdict(entry.drive) if entry.drive else None
    if not entry.session:
        return driven or {}
    simulator = entry.session.simulator
    return {
        "maze": entry.maze.name,
        "solvable": Maze("", entry.maze.solid).solvable,
        "reached_goal": simulator.solved,
        "crashed": bool(simulator.crashes or (driven and driven["crashed"])),
        "ending": str(entry.session.ending),
        "moves": simulator.moves,
        "crashes": simulator.crashes,
        "statistics": simulator.statistics(),
        "physical": driven,
    }
