"""CMA-ES in the unit cube, which can be taken up again from its costs so far."""

import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.store import read_arrays, write_arrays


class Checkpoint:
    """The costs of each generation. The strategy is seeded, so telling it those again puts it where it was."""

    def __init__(self, path: str | os.PathLike[str] | None, key: str, cost: Callable[[Floats], float]) -> None:
        """The best so far is tried again, since the key cannot see a change in a Python function."""
        self._path, self._key = path and Path(path), key
        saved = read_arrays(self._path) if self._path else None
        if self._path and os.path.lexists(self._path) and not (saved and "search" in saved):
            raise InputError(f"{path} exists, and is no checkpoint of a search. Choose another name.", key="checkpoint")
        self.costs: list[Floats] = []
        if saved and str(saved["search"]) == key and cost(saved["values"]) == saved["cost"]:
            self.costs = list(saved["costs"])

    def save(self, values: Floats, cost: float) -> None:
        if self._path and self.costs:
            write_arrays(
                self._path, {"search": self._key, "costs": np.array(self.costs), "values": values, "cost": cost}
            )


def _ranked(costs: Floats) -> Floats:
    """Mean costs, from (candidates, trials). One with any NaN comes after all others, by how many it has."""
    means, broken = costs.mean(axis=1), np.isnan(costs).mean(axis=1)
    worst = np.fmax.reduce(np.append(means, 0))
    return np.where(broken > 0, worst + (1 + abs(worst)) * (1 + broken), means)


def evolve(
    cost: Callable[[Floats], Floats], start: Floats, spread: float, population: int, seed: int, past: list[Floats]
) -> Iterator[tuple[Floats, Floats]]:
    """Yield each generation's places and mean costs, until it has converged. `past` is used first, and added to."""
    random = np.random.default_rng(seed)
    options: dict[str, object] = {"bounds": [0, 1], "popsize": population, "verbose": -9, "verb_log": 0, "seed": np.nan}
    options |= {"randn": lambda *shape: random.standard_normal(shape), "signals_filename": "", "tolflatfitness": 20}
    options |= {"CMA_diagonal": len(start) > 150, "tolx": 1e-9, "tolfun": 0, "tolfunhist": 0, "maxiter": np.inf}
    with warnings.catch_warnings(action="ignore"):
        import cma

        # It needs two dimensions, and gets an idle one if there is only one.
        strategy = cma.CMAEvolutionStrategy(np.resize(start, max(2, len(start))), spread, options)
    for generation in range(10**9):
        with warnings.catch_warnings(action="ignore"):
            asked = strategy.ask()
        places = np.array(asked)[:, : len(start)]
        if generation == len(past):
            costs = cost(places)
            past.append(np.array([costs.mean(axis=1), _ranked(costs)]))
        yield places, past[generation][0]
        with warnings.catch_warnings(action="ignore"):
            strategy.tell(asked, past[generation][1].tolist())
            if strategy.stop():
                return
