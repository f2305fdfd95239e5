"""What a controller knows of the state: read or filtered, and carried forward over the delay."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Generic, TypeVar

import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.control.design.balancing import exponential
from linkwork.control.design.linear import Linear, split_delay
from linkwork.control.design.local_model import LocalModel, dependent_rows
from linkwork.control.design.operating_point import linearise
from linkwork.control.design.riccati import Weights, kalman, weight_matrix
from linkwork.control.loop.update import Cell, Update
from linkwork.errors import warn
from linkwork.model.draft import Expression, column
from linkwork.model.names import as_names
from linkwork.model.settings import MATRIX, MEASURED

_Update = TypeVar("_Update", bound=Update)


@dataclass(frozen=True, kw_only=True)
class Kalman:
    """A steady-state Kalman filter, which gives a controller the whole state from the signals in `measure`.

    Args:
        process_noise: the spectral density of white noise on the states' rates or on the plant's inputs, by name;
            or for the states, a matrix, its diagonal or a number.
        measurement_noise: the variance of each reading, likewise. In a continuous loop, its spectral density.

    The estimate starts at the operating point, and is the outputs or states "estimate.STATE".
    """

    measure: Annotated[str | Sequence[str], MEASURED]
    process_noise: Annotated[Weights, MATRIX]
    measurement_noise: Annotated[Weights, MATRIX]


class Estimator(Generic[_Update]):
    """One controller's knowledge of the state. States and commands here are departures from the `model`'s point."""

    def __init__(self, law: _Update, model: LocalModel, observer: Kalman | None, predict: bool) -> None:
        if not isinstance(observer, Kalman | None):
            raise law.refuse("observer", f"must be a Kalman, but is {observer!r:.200}.")
        if predict and not law.channel.delay:
            warn(f"{law.name}.predict has no effect without a delay, since the readings are of the present already.")
        self.law, self.model, self._observer, self._matrix = law, model, observer, law.draft.matrix
        self.predicts, self.period = bool(predict and law.channel.delay), model.period
        self._whole, self._part = split_delay(self.period, law.nominal_delay) if self.predicts else (0, 0.0)

    @functools.cached_property
    def _past(self) -> list[Expression]:
        """The commands that were really given, limits and all, from the last one back."""
        past = [column(self.law.channel.last) - self.law.vector(self.model.command)]
        for _ in range(self._whole + bool(self._part)):
            older = self.law.keep_column(len(self.law.drives), "past")
            older.set(past[-1])
            past.append(older.value)
        return past

    @property
    def felt(self) -> Expression:
        """The mean command between the moments that the last reading and this one are of."""
        share = self._part / (self.period or 1)
        return (1 - share) * self._past[self._whole] + share * self._past[-1]

    @property
    def acting(self) -> Expression:
        """The command that was acting when the readings were taken."""
        return self._past[self._whole]

    @property
    def since_reading(self) -> list[tuple[float, Expression]]:
        """If it predicts, how long each command has acted since the readings were taken, from the last one back."""
        durations = [self.period] * self._whole + [self._part] * bool(self._part)
        return list(zip(durations, self._past, strict=False)) if self.predicts else []

    def stepped(self, x: Expression) -> Expression:
        """Where the model puts the state at this reading, if it was `x` at the last."""
        carry, push = self.model.plain.held(self.period)
        late = self.model.plain.held(self.period - self._part)[1]
        newer, older = self._past[self._whole], self._past[-1]
        return self._matrix(carry) @ x + self._matrix(late) @ newer + self._matrix(push - late) @ older

    def present(self, x: Expression, effect: Expression = 1, push: Expression | None = None) -> Expression:
        """The state now, if it was `x` when it was read, and each command u has acted as effect u + push."""
        if not self.predicts:
            return x
        carry, total, held = np.eye(len(self.model.state)), 0, functools.cache(self.model.plain.held)
        for duration, command in self.since_reading:
            step, gain = held(duration)
            total += self._matrix(carry @ gain) @ (effect * command + (0 if push is None else push))
            carry = carry @ step
        return self._matrix(carry) @ x + total

    def senses(self, names: Sequence[str]) -> bool:
        return self._observer is None or set(names) <= set(as_names(self._observer.measure))

    def outputs(self, names: Sequence[str]) -> Expression:
        """Their values by the model, at the moment that the readings are of."""
        linear = self.model.linear(names)
        return self._matrix(linear.C) @ self.state + self._matrix(linear.D) @ self.acting

    @functools.cached_property
    def state(self) -> Expression:
        """At the moment that the readings are of."""
        law, observer = self.law, self._observer
        if observer is None:
            return law.read_states(self.model.states, self.model.chart.state) - law.vector(self.model.state)
        names, units = as_names(observer.measure), self.model.plant.units
        y = column(map(law.read, names)) - law.vector(self.model.levels(names))
        starts = zip(self.model.states, self.model.state, strict=True)
        wanted = ((f"estimate.{name}", x, units.get(name, "")) for name, x in starts)
        cells = [
            law.keep(law.draft.constant(x), key, unit) if self.period else law.state(key, x, unit)
            for key, x, unit in wanted
        ]
        kept, model, origin = Cell.stack(cells), self.model.linear(names), law.vector(self.model.state)
        expected = self.stepped(kept.value - origin) if self.period else kept.value - origin
        surprise = y - self._matrix(model.C) @ expected - self._matrix(model.D) @ self.acting
        correction = self._matrix(self._correction(model, observer)) @ surprise
        if not self.period:
            kept.set(self._matrix(model.A) @ expected + self._matrix(model.B) @ self.acting + correction)
            return expected
        kept.set((estimate := expected + correction) + origin)
        return estimate

    def _correction(self, model: Linear, observer: Kalman) -> Floats:
        """The gain that corrects the estimate with the reading of the same moment."""
        plant, size, noise = self.model.plant, len(self.model.state), observer.process_noise
        named = [name for name in plant.inputs if isinstance(noise, Mapping) and name in noise]
        pushes = dict(zip(named, linearise(plant, self.model.about, inputs=named).B.T, strict=True))
        # Noise on a dependent state is the least on the independent ones that moves it as much.
        rows = dependent_rows(self.model.chart, "process_noise", noise)
        pushes |= {name: row / (row @ row or 1) for name, row in rows.items()}
        density = weight_matrix("process_noise", noise, model.states, pushes)
        if not self.period:
            return kalman(model, process_noise=density, measurement_noise=observer.measurement_noise).gain
        # Van Loan's formula for the covariance that builds up over a period, on pieces short enough not to overflow.
        halvings = max(0, int(np.ceil(np.log2(abs(model.poles).max() * self.period + 1e-300))))
        whole = exponential(np.block([[-model.A, density], [0 * density, model.A.T]]) * self.period / 2**halvings)
        carry = whole[size:, size:].T
        built_up = carry @ whole[:size, size:]
        for _ in range(halvings):
            built_up, carry = built_up + carry @ built_up @ carry.T, carry @ carry
        r = weight_matrix("measurement_noise", observer.measurement_noise, model.outputs, definite=True)
        sampled = replace(model, A=carry, period=self.period)
        p = kalman(sampled, process_noise=(built_up + built_up.T) / 2, measurement_noise=r).solution
        return scipy.linalg.cho_solve(scipy.linalg.cho_factor(model.C @ p @ model.C.T + r), model.C @ p).T
