"""The linear quadratic regulator of a plant, which LQR, MPC, a plan and a swing-up each build on."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, TypeAlias

import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.local_model import LocalModel, state_weights
from linkwork.control.design.riccati import Optimum, Weights, lqr, weight_matrix
from linkwork.errors import InputError, warn
from linkwork.model.settings import MATRIX

Cost: TypeAlias = Annotated[Weights, MATRIX]


@dataclass(frozen=True)
class Regulator:
    """With an `integral_cost`, its gain has a column for the integral of each `tracked` error, after the states'."""

    model: LocalModel
    state_cost: Weights
    input_cost: Weights
    discrete: bool = True
    integral_cost: Weights | None = None
    tracked: Sequence[str] = ()

    def on_states(self, key: str, cost: Weights) -> Floats:
        """The matrix of a cost that may name outputs too."""
        plant = self.model.plant
        weighed = [name for name in plant.outputs if isinstance(cost, Mapping) and name in cost]
        linear = self.model.linear(weighed) if weighed else self.model.plain
        if direct := np.compress(linear.D.any(axis=1), linear.outputs).tolist():
            raise InputError.of(key, f"weighs {direct[0]}, which moves with the input. Use input_cost.")
        others = dict.fromkeys(plant.outputs, np.empty(0)) | dict(zip(linear.outputs, linear.C, strict=True))
        return state_weights(self.model.chart, key, cost, others)

    @functools.cached_property
    def q(self) -> Floats:
        """A thin body's spin, and the angle that it sums to, mean nothing, so they have no weight."""
        q, plain = self.on_states("state_cost", self.state_cost), self.model.plain
        spins = np.isin(plain.states, self.model.plant.structure.idle_spins)
        counted = ~(spins | (plain.A[:, spins].any(axis=1) & ~plain.A[:, ~spins].any(axis=1)))
        return q * np.outer(counted, counted)

    @property
    def r(self) -> Floats:
        return weight_matrix("input_cost", self.input_cost, self.model.drives, definite=True)

    @functools.cached_property
    def optimum(self) -> Optimum:
        q = self.q
        if self.integral_cost is not None:
            if not self.tracked:
                raise InputError.of("integral_cost", "needs track, to say what is integrated.")
            on_integrals = weight_matrix("integral_cost", self.integral_cost, self.tracked, definite=True)
            q = scipy.linalg.block_diag(q, on_integrals)
        return lqr(self._linear(self.model.period if self.discrete else 0.0), state_cost=q, input_cost=self.input_cost)

    def gain(self, name: str) -> Floats:
        """`name` is the controller's, for the warning that a continuous design does not bear the loop's period."""
        gain, period = self.optimum.gain, self.model.period
        if self.tracked and self.integral_cost is None:
            rows = self.model.linear(self.tracked).C
            if idle := [
                key for key, row in zip(self.tracked, rows, strict=True) if row.any() and not gain[:, row != 0].any()
            ]:
                raise InputError.of("state_cost", f"puts no weight on {idle[0]}, so its target would do nothing.")
        if period and not self.discrete:
            warn_if_unstable(name, self._linear(period), gain, "Shorten the period, or leave discrete=False out.")
        return gain

    def _linear(self, period: float) -> Linear:
        linear = self.model.plain.sampled(period) if period else self.model.plain
        return linear if self.integral_cost is None else _with_integrals(linear, self.model.linear(self.tracked))


def warn_if_unstable(name: str, model: Linear, gain: Floats, cure: str) -> None:
    """For a gain that is not the sampled model's own optimum, and so has no guarantee."""
    closed = replace(model, A=model.A - model.B @ gain)
    if (growth := closed.growth(closed.poles).max()) > 0:
        warn(f"{name} is unstable on its own model, with a closed-loop pole of size {1 + growth:.6g}. {cure}")


def _with_integrals(model: Linear, tracked: Linear) -> Linear:
    step, size = model.period or 1.0, len(tracked.outputs)
    a = np.block([[model.A, np.zeros((len(model.A), size))], [step * tracked.C, np.eye(size) * bool(model.period)]])
    states = [*model.states, *(f"the integral of {name}" for name in tracked.outputs)]
    return Linear(a, np.vstack([model.B, step * tracked.D]), period=model.period, states=states, inputs=model.inputs)
