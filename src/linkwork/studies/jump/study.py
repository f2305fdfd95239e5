"""The paper's study: its learner under four by four choices of weights, beside what it published."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.studies.jump import kimura, trial
from linkwork.studies.jump.original import exact, learner, paper
from linkwork.studies.jump.original.learner import Gains, Learner
from linkwork.studies.jump.trial import Jump


@dataclass(frozen=True)
class Model:
    trials: Callable[[Floats], kimura.Trials]
    jump: Callable[[Gains], Jump]
    pi: float


MODELS = {
    "paper": Model(paper.trials, trial.faithful, paper.PI),
    "exact": Model(exact.trials, trial.converged, math.pi),
}


def outcome(each: Learner) -> dict[str, object]:
    return {
        "weights": list(each.weights),
        "step_weights": list(each.steps),
        "gains": kimura.spelt(each.current.gains),
        "counter": each.counter,
        "trials": each.trials,
        "posture_error": each.current.posture,
        "direction_error": each.current.direction,
        "goals_met": dict(zip(("posture", "direction", "speed"), each.current.goals_met, strict=True)),
    }


def study(model: Model, start: Gains, budget: int) -> tuple[dict[str, object], dict[str, Jump]]:
    """The results, and the distinct jumps that were learned."""
    learners = [
        Learner(weights, steps, start, budget) for weights, steps in itertools.product(learner.WEIGHTS, repeat=2)
    ]
    learner.teach(learners, model.trials, model.pi)
    published = [kimura.parse_gains(gains) for row in learner.PUBLISHED for gains in row]
    learned = [each.current.gains for each in learners]
    jumps = {gains: model.jump(gains) for gains in dict.fromkeys(learned + published)}
    cells = [
        outcome(each)
        | {key: jumps[own].figures[key] for key in ("jumped", "t", "vx", "vy")}
        | {"published": kimura.spelt(theirs)}
        for each, own, theirs in zip(learners, learned, published, strict=True)
    ]
    statistics = {
        "published": learner.PUBLISHED_STATISTICS,
        "published_gains": _statistics(model, published, jumps),
        "learned": _statistics(model, learned, jumps),
    }
    distinct = {kimura.spelt(gains): jumps[gains] for gains in learned if jumps[gains].figures["jumped"]}
    return {"cells": cells, "statistics": statistics, "likeness": _likeness(list(distinct.values()))}, distinct


def _statistics(model: Model, gains: list[Gains], jumps: dict[Gains, Jump]) -> dict[str, object]:
    trials = model.trials(np.array(gains))
    weights = np.repeat(learner.WEIGHTS, 4, axis=0)
    judged = (learner.Judged.of(own, trials, row, weights[row], model.pi) for row, own in enumerate(gains))
    met = np.sum([each.goals_met for each in judged], axis=0)
    peaks = np.array([jumps[each].figures["peak_torques"] for each in gains])
    return (
        {key: [getattr(trials, key).mean(), getattr(trials, key).std(ddof=1)] for key in ("t", "vx", "vy")}
        | dict(zip(("posture_met", "direction_met", "speed_met"), met.tolist(), strict=True))
        | {"torque_outside": int(((peaks < 100) | (peaks > 500)).any(axis=1).sum())}
    )


def _likeness(jumps: Sequence[Jump]) -> dict[str, float] | None:
    """How far the jumps differ at equal shares of their push, as an RMS deviation from their mean."""
    if len(jumps) < 2:
        return None

    def deviation(stem: str) -> float:
        recordings = [each.recording for each in jumps]
        shares = np.linspace(0, 1, 50)
        curves = [[np.interp(shares * r["t"][-1], r["t"], r[f"{stem}{n}"]) for n in (1, 2, 3)] for r in recordings]
        return float(np.sqrt(np.var(curves, axis=0).mean()))

    return {"angles": deviation("phi"), "torques": deviation("tau")}
