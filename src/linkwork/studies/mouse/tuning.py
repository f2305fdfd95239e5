"""The cost of a firmware's settings, for `linkwork tune`."""

import hashlib
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import casadi as ca
import numpy as np

from linkwork.analysis.tangents import NotSmooth
from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.firmware.avr.emulator import is_for_chip
from linkwork.firmware.endings import Cause
from linkwork.firmware.processes import in_parallel
from linkwork.learn.tune.search import Tuned, minimise
from linkwork.learn.tune.space import Space, ordered
from linkwork.model.expressions import parser
from linkwork.scenario.commands.ignored import because
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.studies.mouse import judge
from linkwork.studies.mouse.contest import TIME_LIMIT, mazes_of
from linkwork.studies.mouse.maze import Maze
from linkwork.studies.mouse.programs import firmware

_FIGURES = ("reached_goal", "crashed", "time", "search_time", "speed_time", "clearance")


@dataclass(frozen=True)
class _Races:
    """A trial is a maze, with its own noise. A run that was never made takes the whole time limit."""

    program: firmware.Firmware
    settings: dict[str, float]
    space: Space
    cost: ca.Function
    mazes: Sequence[Maze]
    seed: int

    def _race(self, task: tuple[Floats, int]) -> float:
        values = self.settings | dict(zip(self.space.names, task[0].tolist(), strict=True))
        drive = self.program.drive(self.mazes[task[1]], values, TIME_LIMIT, self.seed + task[1])
        ignored = [name for name in self.space.names if name in drive.ignored]
        if ignored and drive.ending.cause in (Cause.FINISHED, Cause.RETURNED, Cause.TIME_LIMIT):
            raise InputError(f'tune.bounds: the firmware never asks for "{ignored[0]}".')
        verdict = judge.verdict(drive)
        return float(self.cost([TIME_LIMIT if verdict[name] is None else float(verdict[name]) for name in _FIGURES]))

    def __call__(self, candidates: Floats) -> Floats:
        tasks = itertools.product(candidates, range(len(self.mazes)))
        costs = np.array(in_parallel(self._race, tasks, self.program.cancelled, False))
        return np.where(np.isfinite(costs), costs, np.nan).reshape(len(candidates), -1)

    def start(self) -> Floats:
        middles = self.space.values(np.full(len(self.space.names), 0.5))
        return np.array(list(map(self.settings.get, self.space.names, middles)))

    def key(self) -> str:
        mazes = b"".join(maze.solid.tobytes() for maze in self.mazes)
        rest = repr((self.settings, self.space.names, self.cost.serialize())).encode()
        return hashlib.sha256(self.program.identity() + mazes + rest).hexdigest()

    def why_undefined(self, values: Floats) -> str:
        return "the cost's own text gives no number."

    def gradient(self) -> Callable[[Floats], tuple[float, Floats]]:
        raise NotSmooth("it is driven by firmware")


@dataclass(frozen=True)
class FirmwareTuner:
    files: Sequence[Path]
    mazes: Sequence[Path]
    subject = "firmware"

    @property
    def unread(self) -> dict[str, str]:
        trials = because("each --maze is one trial", ["tune.trials"] * bool(self.mazes))
        return because("the firmware drives the mouse", ["run", "inputs"]) | trials

    def __call__(self, scenario: Scenario, *, checkpoint: Path, progress: bool | None) -> Tuned:
        document, wanted = scenario.document, scenario.document.tune
        assert wanted
        if is_for_chip(self.files):
            raise InputError("firmware on a chip cannot ask for settings, so it cannot be tuned. Give C or C++.")
        with within(scenario.name), within("tune", keyed=True):
            if wanted.running or wanted.vary or not wanted.cost:
                raise InputError(
                    f"a mouse takes a cost in {', '.join(_FIGURES)}; and neither running nor vary.", key="cost"
                )
            figures = ca.SX.sym("figures", len(_FIGURES))
            parsed = parser.parse(wanted.cost, None, _FIGURES, lambda name: figures[_FIGURES.index(name)])
            cost = ca.Function("f", [figures], [ca.SX(parsed)])
            bounds = {name: ordered(f"bounds.{name}", pair) for name, pair in wanted.bounds.items()}
            space = Space({name.removeprefix("firmware."): ends for name, ends in bounds.items()})
        mazes = mazes_of(self.mazes, None if self.mazes else wanted.trials, document.seed)
        options = {key: getattr(wanted, key) for key in ("search", "generations", "population", "spread")}
        with firmware.built(scenario.system, self.files) as program:
            races = _Races(program, document.numbers("firmware"), space, cost, mazes, document.seed)
            fresh = document.seed + len(mazes)
            unseen = replace(races, mazes=mazes if self.mazes else mazes_of([], len(mazes), fresh), seed=fresh)
            found = minimise(
                races, space, unseen, seed=document.seed, checkpoint=checkpoint, progress=progress, **options
            )
        return replace(found, values={f"firmware.{name}": value for name, value in found.values.items()})
