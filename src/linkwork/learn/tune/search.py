"""A search for the least cost, by evolution and then by gradients."""

import contextlib
import functools
import itertools
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import scipy.optimize

from linkwork.analysis.tangents import NotSmooth
from linkwork.arrays import Floats
from linkwork.errors import InputError, LinkworkError, count, positive, require_known, warn
from linkwork.interrupts import interruptible
from linkwork.learn.tune.cma_es import Checkpoint, evolve
from linkwork.learn.tune.space import Space
from linkwork.solve.backends.progress import Progress

_SEARCHES = ("auto", "cma", "gradient")
# The generations after which a search that has met nothing but NaN gives up; the seconds between checkpoints.
_PATIENCE, _SAVE_EVERY = 5, 2.0
MOST_CANDIDATES = 100_000


class Costs(Protocol):
    def __call__(self, candidates: Floats) -> Floats:
        """As (candidates, trials), with NaN for a trial that has no cost."""

    def start(self) -> Floats: ...

    def key(self) -> str: ...

    def why_undefined(self, values: Floats) -> str: ...

    def gradient(self) -> Callable[[Floats], tuple[float, Floats]]: ...


@dataclass(frozen=True, eq=False)
class Tuned:
    """The best that a search found.

    Attributes:
        values: by name, ready for `params=`, unless they are starts, inputs or an LQR's weights.
        gains: those that the tuned weights give, ready for `params=`.
        cost, initial_cost: the mean over the trials, with these values and with those that it began from.
        unseen: the same two on as many trials that the search never met; None unless there are random ones.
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
    gains: dict[str, float] = field(default_factory=dict)


def minimise(
    objective: Costs,
    space: Space,
    unseen: Costs | None,
    search: str,
    generations: int,
    population: int | None,
    spread: float,
    seed: int,
    checkpoint: str | os.PathLike[str] | None,
    progress: bool | None,
) -> Tuned:
    require_known("search", [search], _SEARCHES, key="search")
    # A whole number of vectors of candidates.
    population = 16 * math.ceil((4 + 3 * math.log(len(space.names))) / 12) if population is None else population
    if not 4 <= count("population", population) <= MOST_CANDIDATES:
        raise InputError.of("population", f"must be from 4 to {MOST_CANDIDATES:,}, but is {population:,}.")
    generations = count("generations", generations)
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
    return state.result(unseen)


class _Search:
    def __init__(self, objective: Costs, space: Space) -> None:
        self.objective, self.space = objective, space
        self.searches: list[str] = []
        self.interrupted = False
        self.first = self.objective.start()
        self.initial_cost = float(self.objective(self.first[None]).mean())
        self.values = np.clip(self.first, self.space.lower, self.space.upper)
        moved = (self.values != self.first).any()
        self.cost = float(self.objective(self.values[None]).mean()) if moved else self.initial_cost
        self.history = [self.cost]

    def _note(self, values: Floats, cost: float) -> None:
        if not (cost >= self.cost or math.isnan(cost)):
            self.values, self.cost = values, float(cost)
        self.history.append(self.cost)

    def _require_a_number(self) -> None:
        if math.isnan(self.cost):
            raise LinkworkError(
                f"no values tried gave a finite cost. With the first, {self.objective.why_undefined(self.values)}"
            )

    def evolve(
        self, most: int, population: int, spread: float, seed: int, path: str | os.PathLike[str] | None, bar: Progress
    ) -> None:
        self.searches.append("cma")
        space, saved = self.space, time.monotonic()
        bounds = space.lower.tolist(), space.upper.tolist()
        key = repr((self.objective.key(), *bounds, population, spread, seed, self.cost))
        checkpoint = Checkpoint(path, key, lambda values: self.objective(values[None]).mean(axis=1)[0])

        def costs_at(places: Floats) -> Floats:
            return self.objective(space.values(places))

        generations = evolve(costs_at, space.place(self.values), spread, population, seed, checkpoint.costs)
        try:
            for number, (places, costs) in enumerate(itertools.islice(generations, most), start=1):
                best = np.where(np.isnan(costs), np.inf, costs).argmin()
                self._note(space.values(places)[best], costs[best])
                if number >= _PATIENCE:
                    self._require_a_number()
                if time.monotonic() > saved + _SAVE_EVERY:
                    checkpoint.save(self.values, self.cost)
                    saved = time.monotonic()
                bar.update(functools.partial(float, number / most))
        finally:
            checkpoint.save(self.values, self.cost)
        self._require_a_number()

    def descend(self, most: int, bar: Progress, *, insist: bool) -> None:
        try:
            gradient = self.objective.gradient()
        except NotSmooth as obstacle:
            if insist:
                raise InputError.of("search", f'cannot be "gradient" for this System: {obstacle}. Use "cma".') from None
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

    def result(self, unseen: Costs | None) -> Tuned:
        check = None
        with contextlib.suppress(KeyboardInterrupt):
            if unseen and not self.interrupted:
                best, first = unseen(np.array([self.values, self.first])).mean(axis=1).tolist()
                check = best, first
        if check and np.allclose(check, (self.cost, self.initial_cost), rtol=1e-12, atol=0, equal_nan=True):
            check = None  # Nothing in the trials is random, so they were the same ones.
        values = dict(zip(self.space.names, self.values.tolist(), strict=True))
        return Tuned(
            values, self.cost, self.initial_cost, check, np.array(self.history), tuple(self.searches), self.interrupted
        )
