"""A small neural network as a controller, and its file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from linkwork.control.design.operating_point import About, levels
from linkwork.control.loop.law import Controller, Law
from linkwork.errors import InputError, count, listing, numbers, positive
from linkwork.model.draft import Expression, column
from linkwork.model.settings import BY_SIGNAL, OPERATING_POINT, Setting, checked
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.store import read_arrays, write_arrays

MOST_WEIGHTS = 2000


@dataclass(frozen=True, kw_only=True)
class Policy(Controller, kind="policy"):
    """A small neural network as a controller. Its command is:

    size tanh(W2 tanh(W1 y + b1) + b2), where y is each reading's departure from `about`, over its scale.

    Its weights are the parameters "w1", "w2", ..., for `tune` to train; untrained, it gives zero. Beside another
    controller of the same input, it is a residual that is bounded by `size`.

    Args:
        scales: the signals that it reads, each with its usual size.
        weights: a list of them, or a file that `save` wrote.
    """

    scales: Annotated[Mapping[str, float], BY_SIGNAL]
    size: Annotated[float, Setting("{u}", positive)]
    hidden: Annotated[int, Setting(rule=count)] = 8
    weights: Annotated[ArrayLike | str | os.PathLike[str] | None, Setting(written=str | list[float])] = None
    about: Annotated[About, OPERATING_POINT] = None

    def _shape(self, plant: System) -> dict[str, ArrayLike]:
        """What a saved policy must have in common with the one that opens it."""
        own = {"signals": list(self.scales), "scales": list(map(float, self.scales.values())), "hidden": self.hidden}
        return {"states": list(plant.states), "inputs": list(plant.inputs), **own, "size": float(self.size)}  # type: ignore[dict-item]

    def save(self, path: str | os.PathLike[str], plant: System, values: Mapping[str, float]) -> None:
        """Write the weights among `values`, such as a search's, as plain arrays."""
        stem = f"{self.name or 'policy'}.w"
        weights = {n: values[name] for n in range(1, MOST_WEIGHTS + 1) if (name := f"{stem}{n}") in values}
        if not weights or max(weights) != len(weights):
            raise InputError.of("values", f'must have all the weights, from "{stem}1" on.')
        write_arrays(path, self._shape(plant) | {"weights": list(weights.values())})

    def _loaded(self, law: Law, path: str | os.PathLike[str]) -> ArrayLike:
        if not (saved := read_arrays(path)) or "weights" not in saved:
            raise law.refuse(
                "weights", f"is {path}, which is missing, damaged, or no policy of a format that this linkwork reads."
            )
        for key, own in self._shape(law.plant).items():
            if not np.array_equal(saved.get(key, ()), own):
                theirs, ours = (listing(map(str, np.ravel(each).tolist())) for each in (saved.get(key, ()), own))
                raise law.refuse(
                    "weights", f"were made for another plant or network, with the {key} {theirs}; here they are {ours}."
                )
        return saved["weights"]

    def _command(self, law: Law) -> list[Expression]:
        if not isinstance(self.scales, Mapping) or not self.scales:
            raise law.refuse("scales", "must map the signals that it reads to their usual sizes.")
        readings = column(map(law.read, self.scales))
        with law.designing():
            hidden = int(checked(self, "hidden"))
        outputs = len(law.drives)
        scales = [positive(f"{law.name}.scales.{name}", x) for name, x in self.scales.items()]
        first = hidden * (len(scales) + 1)
        total = first + outputs * (hidden + 1)
        if total > MOST_WEIGHTS:
            raise law.refuse("hidden", f"makes {total:,} weights, and the limit is {MOST_WEIGHTS:,}.")
        given = self._loaded(law, self.weights) if isinstance(self.weights, str | os.PathLike) else self.weights
        untrained = np.pad(np.random.default_rng(0).normal(size=first) / np.sqrt(len(scales) + 1), (0, total - first))
        if (values := untrained if given is None else numbers(f"{law.name}.weights", given)).shape != (total,):
            raise law.refuse("weights", f"must be {total} numbers, but has the shape {values.shape}.")
        keys = [f"w{number}" for number in range(1, total + 1)]
        w = column(map(law.param, keys, values))
        law.draft.declare(Structure(weights=tuple(f"{law.name}.{key}" for key in keys)))
        origin = law.vector(levels(law.plant, self.about, list(self.scales)))
        y = (readings - origin) * column(law.draft.constant(1 / x) for x in scales)
        middle = ca.tanh(ca.reshape(w[:first], hidden, -1) @ ca.vertcat(y, 1))
        last = ca.tanh(ca.reshape(w[first:], outputs, -1) @ ca.vertcat(middle, 1))
        return ca.vertsplit(law.setting("size") * last)
