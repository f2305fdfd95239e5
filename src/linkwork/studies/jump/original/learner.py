"""The paper's learner, and its study of four by four choices of weights."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from linkwork.arrays import Floats
from linkwork.studies.jump.kimura import JUMPED, Trials

Gains: TypeAlias = tuple[float, ...]
Weights: TypeAlias = tuple[float, ...]

# The paper gives neither its start nor its budget.
START, BUDGET = (200.0, 0.0) * 3, 20
WEIGHTS: tuple[Weights, ...] = ((1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2))
POSTURE_GOAL, DIRECTION_GOAL, SPEED_GOAL, FAILED = 50.0, 0.1, 2.0, 1000.0

# The gains of the paper's Table 1, by evaluation weights (rows) and step weights; and its means and deviations.
PUBLISHED = (
    ("300/150 300/0 250/0", "500/0 250/0 250/0", "400/0 600/0 250/50", "350/100 350/0 300/50"),
    ("250/150 300/0 250/100", "400/150 300/0 300/150", "250/150 300/0 250/100", "350/100 250/0 400/0"),
    ("300/150 300/0 250/0", "500/0 250/0 250/0", "400/0 500/0 250/100", "350/100 350/0 300/50"),
    ("400/0 300/0 250/150", "500/0 250/0 250/0", "450/0 300/0 250/100", "450/0 300/0 300/150"),
)
PUBLISHED_STATISTICS = {
    "t": [0.179, 0.016],
    "vx": [0.179, 0.12],
    "vy": [2.18, 0.21],
    "posture_met": 12,
    "direction_met": 12,
    "speed_met": 16,
    "torque_outside": 1,
}


@dataclass(frozen=True)
class Judged:
    """One trial. The posture error is in degrees."""

    gains: Gains
    jumped: bool
    posture: float
    direction: float
    vy: float
    flags: tuple[bool, ...]

    @classmethod
    def of(cls, gains: Gains, trials: Trials, row: int, weights: Weights, pi: float) -> Judged:
        jumped, vy = bool(trials.ending[row] == JUMPED), float(trials.vy[row])
        posture = 3 * np.dot(weights, abs(pi / 2 - trials.phi[row])) / sum(weights) * 180 / pi
        errors = (float(posture), abs(float(trials.vx[row]) / vy)) if jumped else (FAILED, FAILED)
        return cls(gains, jumped, *errors, vy, tuple(trials.flags[row].tolist()))

    @property
    def goals_met(self) -> tuple[bool, bool, bool]:
        return self.posture < POSTURE_GOAL, self.direction < DIRECTION_GOAL, self.jumped and self.vy > SPEED_GOAL


# Yields the gains that it wants tried, and is sent their trials.
_Asking: TypeAlias = Generator[list[Gains], list[Judged], None]


class Learner:
    """`history` has each adopted trial, with the number of trials run by then."""

    def __init__(self, weights: Weights, steps: Weights, start: Gains = START, budget: int = BUDGET) -> None:
        self.weights, self.steps, self._start, self._budget = weights, steps, start, budget
        self.counter = self.trials = 0
        self.history: list[tuple[int, Judged]] = []

    @property
    def current(self) -> Judged:
        return self.history[-1][1]

    def _tried(self, candidates: list[Gains]) -> Generator[list[Gains], list[Judged], list[Judged]]:
        results = yield candidates
        # The flags that count are those of the last trial run, even if it is rejected.
        self.trials, self._flags = self.trials + len(results), results[-1].flags
        return results

    def _adopt(self, gains: Gains) -> _Asking:
        [trial] = yield from self._tried([gains])
        self.history.append((self.trials, trial))

    def learn(self) -> _Asking:
        yield from self._adopt(self._start)
        while not all(self.current.goals_met):
            self.counter += 1
            if self.counter - 1 > self._budget:
                return
            before = self.current.gains
            yield from self._descend(0, lambda trial: trial.posture)
            yield from self._descend(1, lambda trial: trial.direction)
            if self.current.gains == before:
                yield from self._adopt(tuple(x + 50 * self.steps[n // 2] * (n % 2 == 0) for n, x in enumerate(before)))

    def _descend(self, kind: int, error: Callable[[Judged], float]) -> _Asking:
        """On the P gains with the posture (`kind` 0), or on the D gains with the direction (1)."""
        while self.current.jumped:
            self.counter += 1
            if self.current.goals_met[kind] or self.counter > self._budget:
                return
            results = yield from self._tried([self._candidate(joint, kind) for joint in range(3)])
            winner = min([self.current, *results], key=lambda trial: (error(trial), trial.gains))
            if winner.gains == self.current.gains:
                return
            self.history.append((self.trials, winner))

    def _candidate(self, joint: int, kind: int) -> Gains:
        change = (-30 if self._flags[3 if kind else joint] else 50) * (1 if kind else self.steps[joint])
        return tuple(x + change * (place == 2 * joint + kind) for place, x in enumerate(self.current.gains))


def teach(learners: Sequence[Learner], run: Callable[[Floats], Trials], pi: float = math.pi) -> None:
    """Run the learners side by side, with the trials that they ask for in each round as one batch."""
    processes = {learner: learner.learn() for learner in learners}
    asked = {learner: next(process) for learner, process in processes.items()}
    while asked:
        trials = run(np.array([gains for each in asked.values() for gains in each]))
        rows = itertools.count()
        for learner, candidates in list(asked.items()):
            results = [Judged.of(gains, trials, next(rows), learner.weights, pi) for gains in candidates]
            try:
                asked[learner] = processes[learner].send(results)
            except StopIteration:
                del asked[learner]
