"""`tune`: the values of a System that minimise a cost."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import scipy.optimize

from linkwork.analysis.tangents import NotSmooth
from linkwork.errors import InputError, LinkworkError, count, not_negative, positive, unknown, warn
from linkwork.interrupts import interruptible
from linkwork.learn.evolution import Checkpoint, evolve
from linkwork.learn.objective import Cost, Objective, takes_runs, with_cost
from linkwork.learn.space import Space, ranges
from linkwork.model.functions import Term
from linkwork.model.system import Floats, System
from linkwork.solve.job import Job, Start, ensemble_job, prepared
from linkwork.solve.launch import thread_count
from linkwork.solve.progress import Progress
from linkwork.solve.settings import Settings, checked_settings

_SEARCHES = ("auto", "cma", "gradient")
_SOLVER_OPTIONS = ("t0", "method", "dt", "rtol", "atol", "max_step", "max_steps", "times", "every")
# The generations after which a search that has met nothing but NaN gives up; the seconds between checkpoints.
_PATIENCE, _SAVE_EVERY = 5, 2.0
MOST_MEMBERS = 10_000_000


@dataclass(frozen=True, eq=False)
class Tuned:
    """The best that a search found.

    Attributes:
        values: by name, ready for `params=`, unless they are starts or inputs.
        cost, initial_cost: the mean over the trials, with these values and with those that it began from.
        unseen: the same two on as many trials that the search never met; None for a single trial.
        history: the best cost so far, at the start and after each generation or gradient.
        searches: those that were used, "cma" and "gradient".
        interrupted: whether Ctrl-C cut it short.
    """

    values: dict[str, float]
    cost: float
    initial_cost: float
    unseen: tuple[float, float] | None
    history: Floats
    searches: tuple[str, ...]
    interrupted: bool


def tune(
    system: System,
    bounds: Mapping[str, tuple[float, float]],
    cost: Cost | None = None,
    *,
    running: Term | None = None,
    x0: Start = None,
    until: float | None = None,
    trials: int = 1,
    vary: Mapping[str, tuple[float, float]] | None = None,
    search: Literal["auto", "cma", "gradient"] = "auto",
    generations: int = 100,
    population: int | None = None,
    spread: float = 0.2,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    params: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    events: Any = None,
    threads: int | None = None,
    client: Any = None,
    progress: bool | None = None,
    **solver: Any,
) -> Tuned:
    """Minimise the mean over trials of `cost` at the end of a run plus the integral of `running`.

    Args:
        bounds: (lower, upper) for each parameter, input or start to tune. A name may have * in it.
        cost, running: text, or a function of (t, x, u, p). `cost` may also be a function of an ensemble's Runs.
        trials: each has its own noise and gusts, and every candidate meets the same. Arrays in `x0`, `params` or
            `inputs` give the trials too, as they give an ensemble's members.
        vary: (lower, upper) for values that each trial draws at random.
        search: "cma" is CMA-ES, and "gradient" is L-BFGS-B on exact gradients. "auto" is the first, and then the
            second if the problem is smooth.
        generations: the most generations, and the most gradients.
        population: the candidates in a generation; by default at least 16.
        spread: of the first generation about the System's own values, as a share of the bounds.
        checkpoint: a file to keep the search in. The same call then goes on where it was.
        solver: t0, method, dt, tolerances and times, as for `ensemble`.

    Ctrl-C ends the search with a warning, and the best so far is returned.
    """
    for name in solver.keys() - set(_SOLVER_OPTIONS):
        raise unknown("option", name, _SOLVER_OPTIONS)
    if search not in _SEARCHES:
        raise unknown("search", search, _SEARCHES, key="search")
    if cost is None and running is None:
        raise InputError(
            "cost is missing. Say what to minimise: a cost at the end, a running one, or both.", key="cost"
        )
    system, named = prepared(system, params, inputs, events)
    space, varied = Space(ranges(system, "bounds", bounds)), ranges(system, "vary", vary or {})
    for name in varied.keys() & set(space.names):
        raise InputError(f'vary has "{name}", which is tuned. Leave it out of one of the two.', key="vary")
    generations, seed = count("generations", generations), int(not_negative("seed", seed))
    # A whole number of vectors of candidates.
    population = 16 * math.ceil((4 + 3 * math.log(len(space.names))) / 12) if population is None else population
    if not 4 <= count("population", population) <= MOST_MEMBERS / count("trials", trials):
        raise InputError(
            f"population must be at least 4, and times the trials at most {MOST_MEMBERS:,}.", key="population"
        )
    judge: Any = cost if takes_runs(cost) else None
    costed, settings = with_cost(system, None if judge else cost, running), checked_settings(system, until, **solver)
    seen, unseen = (
        _trials(system, settings, x0, named, int(trials), varied, seed, fresh).extended(costed) for fresh in (0, 1)
    )
    objective = Objective(
        seen if judge else seen.solved_with(times=None), space.names, judge, thread_count(threads), client
    )
    state = _Search(objective, space)
    with Progress("Tuning", progress) as bar:
        try:
            with interruptible():
                if search != "gradient":
                    state.evolve(generations, int(population), positive("spread", spread), seed, checkpoint, bar)
                if search != "cma":
                    state.descend(generations, bar, insist=search == "gradient")
        except KeyboardInterrupt:
            if math.isnan(state.cost):
                raise
            state.interrupted = True
            warn("the search was interrupted. This is the best that it had found.")
    return state.result(replace(objective, trials=unseen) if seen.members > 1 else None)


def _trials(
    system: System,
    settings: Settings,
    x0: Start,
    named: Mapping[str, Any],
    trials: int,
    varied: Mapping[str, tuple[float, float]],
    seed: int,
    fresh: int,
) -> Job:
    job = ensemble_job(system, settings, x0, named)
    if 1 < job.members != trials > 1:
        raise InputError(f"trials is {trials:,}, but the arrays give {job.members:,}.", key="trials")
    size, random = max(trials, job.members), np.random.default_rng([seed, fresh])
    drawn = {name: random.uniform(*ends, size) for name, ends in varied.items()}
    starts = {
        name: np.resize(drawn.pop(name, own), size) for name, own in zip(system.states, job.starts.T, strict=True)
    }
    return replace(ensemble_job(system, settings, starts, {**named, **drawn}), first_member=fresh * size)


@dataclass
class _Search:
    objective: Objective
    space: Space
    history: list[float] = field(default_factory=list)
    searches: list[str] = field(default_factory=list)
    interrupted: bool = False

    def __post_init__(self) -> None:
        self.first = self.objective.start()
        self.initial_cost = float(self.objective(self.first[None]).mean())
        self.values = np.clip(self.first, self.space.lower, self.space.upper)
        self.cost = (
            self.initial_cost if (self.values == self.first).all() else float(self.objective(self.values[None]).mean())
        )
        self.history.append(self.cost)

    def _note(self, values: Floats, cost: float) -> None:
        if not (cost >= self.cost or math.isnan(cost)):
            self.values, self.cost = values, float(cost)
        self.history.append(self.cost)

    def _require_a_number(self) -> None:
        if math.isnan(self.cost):
            raise LinkworkError(
                f"no values tried gave a finite cost. With the first, {self.objective.why_undefined(self.values)}"
            )

    def evolve(self, most: int, population: int, spread: float, seed: int, path: Any, bar: Progress) -> None:
        self.searches.append("cma")
        space, saved = self.space, time.monotonic()
        # The first cost tells of a change in a Python function, which the key cannot see.
        key = repr(
            (self.objective.key(), space.lower.tolist(), space.upper.tolist(), population, spread, seed, self.cost)
        )
        checkpoint = Checkpoint(path, key)
        generations = evolve(
            lambda places: self.objective(space.values(places)),
            space.place(self.values),
            spread,
            population,
            seed,
            checkpoint.costs,
        )
        try:
            for number, (places, costs) in enumerate(itertools.islice(generations, most), start=1):
                best = np.where(np.isnan(costs), np.inf, costs).argmin()
                self._note(space.values(places)[best], costs[best])
                if number >= _PATIENCE:
                    self._require_a_number()
                if time.monotonic() > saved + _SAVE_EVERY:
                    checkpoint.save()
                    saved = time.monotonic()
                bar.update(functools.partial(float, number / most))
        finally:
            checkpoint.save()
        self._require_a_number()

    def descend(self, most: int, bar: Progress, *, insist: bool) -> None:
        try:
            if self.objective.judge:
                raise NotSmooth("the cost is a function of the Runs")
            gradient = self.objective.gradient()
        except NotSmooth as obstacle:
            if insist:
                raise InputError(
                    f'search cannot be "gradient" for this System: {obstacle}. Use "cma".', key="search"
                ) from None
            return
        self._require_a_number()
        self.searches.append("gradient")
        scale, before = abs(self.cost) or 1.0, len(self.history)

        def scaled(place: Floats) -> tuple[float, Floats]:
            values = self.space.values(place)
            cost, slopes = gradient(values)
            # The tangents change the solver's steps, so what is kept is the cost as any other run would have it.
            self._note(values, self.objective(values[None]).mean() if cost < self.cost else math.nan)
            bar.update(lambda: (len(self.history) - before) / most)
            if not np.isfinite([cost, *slopes]).all():
                return 2.0, np.zeros(len(place))  # Worse than the start, so that the step is shortened.
            return cost / scale, slopes * self.space.slopes(place) / scale

        options = {"maxfun": most, "ftol": 1e-13, "gtol": 1e-10}
        start = self.space.place(self.values)
        scipy.optimize.minimize(
            scaled, start, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * len(start), options=options
        )

    def result(self, unseen: Objective | None) -> Tuned:
        check: Any = None
        with contextlib.suppress(KeyboardInterrupt):
            check = unseen and tuple(unseen(np.array([self.values, self.first])).mean(axis=1).tolist())
        values = dict(zip(self.space.names, self.values.tolist(), strict=True))
        return Tuned(
            values, self.cost, self.initial_cost, check, np.array(self.history), tuple(self.searches), self.interrupted
        )
