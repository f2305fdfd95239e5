"""Each controller of a scenario in the same winds and noise; and again for each value of a sweep."""

from __future__ import annotations

import collections
import itertools
import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass
from typing import TypedDict

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.online_optimiser import solves
from linkwork.control.metrics.performance import Performance, scored, scoring
from linkwork.errors import InputError, count, positive, warn
from linkwork.learn.tune.objective import trial_job
from linkwork.learn.tune.space import ranges
from linkwork.model.names import matches
from linkwork.scenario.build.values import ranges_in_si
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.ranking import Flags, Row, Scores, wilson
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.commands import CompareSection, RunSection
from linkwork.scenario.source import example_with
from linkwork.solve.backends.progress import Progress
from linkwork.solve.job import Job
from linkwork.solve.outcome import broke_down
from linkwork.solve.requests import prepared, with_signals
from linkwork.solve.results import Runs, endings
from linkwork.solve.settings import checked_settings
from linkwork.units import to_si

MOST_TRIALS, MOST_VALUES = 1_000_000, 40
SCORES = ("rms", "peak", "effort", "saturated")


class Sweep(TypedDict):
    name: str
    unit: str
    values: list[float]
    # For each controller, at each value.
    held: dict[str, list[float]]
    intervals: dict[str, list[list[float]]]
    cut_short: str | None


def section_of(scenario: Scenario) -> CompareSection:
    return scenario.document.compare or CompareSection()


def resolved(scenario: Scenario) -> Scenario:
    """The scenario with its [compare] checked, completed and in SI."""
    if not scenario.loops.rivals:
        advice = f"For an example, see: linkwork new {example_with('compare')} FILE"
        raise InputError(f"there is no [[controller]] to compare. {advice}")
    wanted, first = section_of(scenario), with_signals(scenario.loops.closed(scenario.loops.rivals[0]))
    with within("compare", keyed=True):
        if count("trials", wanted.trials) > MOST_TRIALS:
            raise InputError.of("trials", f"is {wanted.trials:,}, and the limit is {MOST_TRIALS:,}.")
        if not wanted.error:
            wanted = wanted.replaced(error=_default_error(scenario))
            text = json.dumps(wanted.error, ensure_ascii=False)
            warn(f"compare.error is not given, so {wanted.error} was guessed. Declare it in [compare]: error = {text}")
        if wanted.values is not None and not 1 <= len(wanted.values) <= MOST_VALUES:
            raise InputError.of("values", f"must list from 1 to {MOST_VALUES}.")
        wanted = wanted.replaced(vary=ranges_in_si(first, "vary", wanted.vary))
        return scenario.replaced(compare=_sweep_in_si(wanted, _sweep_unit(scenario)) if wanted.sweep else wanted)


def _sweep_unit(scenario: Scenario) -> str:
    units, name = with_signals(scenario.system).units, section_of(scenario).sweep
    return units.get(str(name), units.get(f"loop.{name}", ""))


def _sweep_in_si(wanted: CompareSection, unit: str) -> CompareSection:
    if wanted.values:
        return wanted.replaced(values=[to_si("values", each, unit) for each in wanted.values])
    if wanted.step is None:
        raise InputError.of("sweep", "needs its values, or a step by which to raise it until all fail.")
    return wanted.replaced(step=positive("step", to_si("step", wanted.step, unit)))


def _default_error(scenario: Scenario) -> str:
    """What the first controller follows, less its target if that is a number; or else the first state."""
    first = next(each for each in scenario.document.controller or () if each.name in scenario.loops.rivals)
    name, *_ = first.followed or scenario.system.states
    loop, target = scenario.loops.closed(first.name), f"{first.name}.target"
    level = loop.defaults.get(target, 0.0)
    if target in loop.signals:
        raise InputError.of("error", 'is missing. Say what should be zero, as in error = "x - sin(t)".')
    return f"{name} - {level!r}" if level else name


def job_of(scenario: Scenario, controller: str) -> Job:
    """Trial n is member n, whose winds and noise do not depend on the controller."""
    system, named = prepared(scenario.loops.closed(controller))
    run, trials = scenario.document.run, section_of(scenario).trials
    with among("run", RunSection.model_fields, "run"):
        settings = checked_settings(system, run.until, **run.given("until"))
        if settings.direction < 0:
            raise InputError.of("until", "must be after the start.")

    with within("compare", keyed=True):
        varied = ranges(system, "vary", ranges_in_si(system, "vary", section_of(scenario).vary))
    return trial_job(system, settings, None, named, trials, varied, scenario.document.seed, 0).solved_with(times=None)


@dataclass(frozen=True)
class Trials:
    job: Job
    scores: Performance
    runs: Runs

    @classmethod
    def of(cls, scenario: Scenario, controllers: Iterable[str], progress: bool | None = False) -> list[Trials]:
        """All are prepared before any is solved, so that each is compiled while the next is designed."""
        jobs = []
        for job in (job_of(scenario, name) for name in controllers):
            with within("compare", keyed=True):
                jobs.append((job, scoring(job, str(section_of(scenario).error), None)))
        with within("compare", keyed=True):
            return [cls(job, *scored(extended, progress)) for job, extended in jobs]

    def summary(self, name: str, scored: Flags, independent: int) -> Row:
        """With the scores of the `scored` trials. A failed one has none, since falling early can look very good."""
        held, sound = self.scores.held, ~broke_down(self.runs.outcome)
        share = float(held.mean())
        return {
            "name": name,
            "held": share,
            "held_interval": wilson(share, independent),
            "survival": self.scores.survival.mean(),
            **self._over(scored),
            "while_running": self._over(sound),
            "operations": sum(each.update.n_instructions() for each in self.job.system.equations.samplers),
            "solves": next(map(asdict, solves(self.job.system).values()), None),
            "ends": dict(collections.Counter(itertools.compress(endings(self.runs), ~held)).most_common()),
            "broken": int((~sound).sum()),
        }

    def _over(self, trials: Flags) -> Scores:
        """Each score is a mean, but for the peak, which is the largest."""

        def over(values: Floats, reduce: Callable[[Floats], float] = np.mean) -> float | None:
            return reduce(kept) if (kept := values[trials & np.isfinite(values)]).size else None

        each = self.scores
        return Scores(
            rms=over(each.rms), peak=over(each.peak, np.max), effort=over(each.effort), saturated=over(each.saturated)
        )

    def record(self, number: int) -> dict[str, float]:
        found = {key: float(values[number]) for key, values in vars(self.scores).items()}
        return found if found["held"] else found | dict.fromkeys(SCORES, np.nan)


def independent_trials(trials: Collection[Trials]) -> int:
    """Where nothing differs from trial to trial, a hundred tell no more than one."""
    ends = np.column_stack([values for each in trials for values in (each.runs.final, each.scores.rms)])
    return 1 if np.array_equal(ends[1:], ends[:-1], equal_nan=True) else len(ends)


def warn_of_ignored_changes(scenario: Scenario) -> None:
    vary, known = section_of(scenario).vary, with_signals(scenario.system).variable
    replaced = because("compare.vary draws it", (name for pattern in vary for name in matches(pattern, known)))
    warn_of_ignored(scenario, "compare", replaced=replaced, draws=bool(vary))


def swept(scenario: Scenario, progress: bool | None) -> Sweep | None:
    """A `resolved` scenario is opened afresh for each value, so its trim and its designs follow."""
    wanted, rivals = section_of(scenario), scenario.loops.rivals
    if not wanted.sweep:
        return None
    asked = wanted.values or [float(f"{wanted.step * (n + 1):.12g}") for n in range(MOST_VALUES)]
    values = list[float]()
    held = {name: list[float]() for name in rivals}
    intervals = {name: list[list[float]]() for name in rivals}
    note = None
    with Progress("Sweeping", progress) as bar:
        for value in asked:
            try:
                changed = resolved(scenario.changed({wanted.sweep: int(value) if value == int(value) else value}))
                trials = Trials.of(changed, rivals)
            except InputError as error:
                note = f"{wanted.sweep} = {value:g}: {error.without_file()}"
                if wanted.values or not values:
                    raise InputError(f"compare.sweep: with {note}") from None
                break
            warn_of_ignored_changes(changed)
            shares, independent = [float(each.scores.held.mean()) for each in trials], independent_trials(trials)
            values.append(value)
            for name, share in zip(rivals, shares, strict=True):
                held[name].append(share)
                intervals[name].append(wilson(share, independent))
            bar.update(lambda: len(values) / len(asked) if wanted.values else 1 - np.mean(shares))  # noqa: B023
            if not (wanted.values or any(shares)):
                break
    unit = _sweep_unit(scenario)
    return Sweep(name=wanted.sweep, unit=unit, values=values, held=held, intervals=intervals, cut_short=note)
