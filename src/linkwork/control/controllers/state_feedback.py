"""Feedback from the whole state: with given gains, or with the optimal ones."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.control.controllers.pid import integrated
from linkwork.control.design.balancing import equilibrated
from linkwork.control.design.linear import Linear
from linkwork.control.design.operating_point import About
from linkwork.control.design.riccati import Optimum, Weights, lqr, weight_matrix
from linkwork.control.estimators.state_estimate import Kalman, Knowledge
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.errors import InputError, listing, numbers, require_known, warn
from linkwork.model.draft import Expression, column
from linkwork.model.names import as_names
from linkwork.model.system import System


@dataclass(frozen=True, kw_only=True)
class OnState(Controller):
    """The options of the controllers that feed the whole state back, as u = u0 - gain @ (x - x0).

    Args:
        about: the operating point x0 and u0, as for `linearise`; by default the plant's start.
        track: a state or output, or one for each input, to bring to the `target`. The operating point then moves
            as the linear model says it must.
        observer: a `Kalman` filter, for when the states cannot all be measured.
        predict: whether to carry the state forward over the delay, by the model and the commands given since.
        model: a System or a `Linear` to design on in the plant's place. It goes by the plant's names.

    The gains are the parameters "gain.STATE", or with several inputs "gain.INPUT.STATE".
    """

    about: About = None
    track: str | Sequence[str] | None = None
    target: Target | Sequence[Target] | None = None
    observer: Kalman | None = None
    predict: bool = False
    model: System | Linear | None = None

    def _knowledge(self, law: Law) -> Knowledge:
        return Knowledge(law, self.about, self.predict, self.model)

    @abstractmethod
    def _gain(self, knowledge: Knowledge) -> Floats:
        """With a column for each state, and after those for any integrals of the tracked errors."""

    @property
    def _tracked(self) -> list[str]:
        return [] if self.track is None else as_names(self.track)

    def _command(self, law: Law) -> list[Expression]:
        knowledge = self._knowledge(law)
        gain, x = self._declared(knowledge), knowledge.read(self.observer)
        return self._regulated(knowledge, gain, x, knowledge.present(x))

    def _declared(self, knowledge: Knowledge) -> Expression:
        law = knowledge.law
        with law.designing():
            gain = self._gain(knowledge)
        names = [*knowledge.plant.states, *(f"integral.{name}" for name in self._tracked)]
        rows = []
        for number, (drive, row) in enumerate(zip(law.drives, gain, strict=True)):
            stem = "gain" if len(law.drives) == 1 else f"gain.{drive}"
            units = [law.unit("gain", law.plant.units.get(name, ""), number) for name in names]
            entries = zip(names, row, units, strict=False)
            rows.append(column(law.param(f"{stem}.{name}", k, unit=unit) for name, k, unit in entries).T)
        return ca.vertcat(*rows)

    def _regulated(
        self,
        knowledge: Knowledge,
        gain: Expression,
        read: Expression,
        x: Expression,
        extra: Expression = 0,
        effect: Expression = 1,
    ) -> list[Expression]:
        """The commands for the state `x`, if each is to act as effect u - extra. `read` is x before any prediction."""
        law = knowledge.law
        size = x.numel()
        origin = knowledge.vector(knowledge.command)
        command = extra - gain[:, :size] @ x
        shift, targets = self._steady(knowledge)
        commands = ca.vertsplit(origin + (command + gain[:, :size] @ shift[:size] + shift[size:]) / effect)
        if gain.size2() > size:
            model = knowledge.model(self._tracked)
            wanted = targets - knowledge.vector(knowledge.levels(self._tracked))
            sensed = self.observer is None or set(self._tracked) <= set(as_names(self.observer.measure))
            if sensed:
                errors = column(map(law.read, self._tracked)) - targets
            else:
                errors = law.draft.matrix(model.C) @ read + law.draft.matrix(model.D) @ knowledge.acting - wanted
            for number, change in enumerate(ca.vertsplit(-gain[:, size:] @ errors * law.period / effect)):
                # The present error acts from the next sample on, as the design assumes.
                integral = law.keep(label="integral")
                commands[number] += integral.value
                integral.set(integrated(law, integral.value, change, commands[number], number))
        return commands

    def _steady(self, knowledge: Knowledge) -> tuple[Expression, Expression]:
        """The states and commands that hold the targets, as departures; and the targets."""
        law = knowledge.law
        if not self._tracked:
            if self.target is not None:
                raise law.refuse("target", "needs track, to say which state or output it is for.")
            return ca.SX.zeros(len(knowledge.state) + len(law.drives)), ca.SX(0, 1)
        levels = knowledge.levels(self._tracked)
        shift = _steady_shift(law, knowledge.model(self._tracked))
        targets = self._targets(law, levels)
        return ca.densify(law.draft.matrix(shift) @ (targets - knowledge.vector(levels))), targets

    def _targets(self, law: Law, levels: Floats) -> Expression:
        given: Any = self.target if isinstance(self.target, list | tuple) else [self.target]
        given = levels if self.target is None else given
        return column(law.target(*each) for each in law.per_tracked(self._tracked, given))


def _steady_shift(law: Law, model: Linear) -> Floats:
    """The states and inputs that keep each output one higher, at rest."""
    size = len(model.A)
    balance = np.block([[model.A, model.B], [model.C, model.D]])
    wanted = np.eye(len(balance))[:, size:]
    rows, columns = equilibrated(balance)
    scaled, aim = balance / rows[:, None] / columns, wanted / rows[:, None]
    shift, _, rank, _ = np.linalg.lstsq(scaled, aim, rcond=1e-12)
    if (abs(scaled @ shift - aim).max(axis=0) > 1e-6 * abs(aim).max(axis=0)).any():
        raise law.refuse("track", f"has {listing(model.outputs)}, which {listing(model.inputs)} cannot hold elsewhere.")
    # If there are many ways, take the shortest.
    shift, free = shift / columns[:, None], np.linalg.svd(scaled)[2][rank:].T / columns[:, None]
    return shift - free @ np.linalg.lstsq(free, shift)[0] if free.size else shift


@dataclass(frozen=True)
class StateFeedback(OnState):
    """Feedback with a `gain` of your own: a row for each input, or for one input a list or the gains by name."""

    gain: ArrayLike | Mapping[str, float]

    def _gain(self, knowledge: Knowledge) -> Floats:
        states, given = knowledge.plant.states, self.gain
        if isinstance(given, Mapping):
            require_known("state", given, states, key="gain")
            given = [given.get(name, 0.0) for name in states]
        gain = np.atleast_2d(numbers("gain", given))
        shape = (len(knowledge.command), len(states))
        if gain.shape != shape:
            raise InputError.of(
                "gain", f"must be {shape[0]} by {shape[1]}, for {listing(states)}, but is {gain.shape}."
            )
        return gain


@dataclass(frozen=True, kw_only=True)
class LQR(OnState):
    """The linear quadratic regulator, designed on the plant's linear model when the loop is closed.

    Args:
        state_cost, input_cost: as for `lqr`. A weight by name may be on any state or output.
        integral_cost: adds integral action: the weight on the integral of each tracked error.
        discrete: whether to design for the loop's period, or else in continuous time.
    """

    state_cost: Weights = 1.0
    input_cost: Weights = 1.0
    integral_cost: Weights | None = None
    discrete: bool = True

    def _state_weights(self, knowledge: Knowledge, key: str = "state_cost") -> Floats:
        plant, cost = knowledge.plant, getattr(self, key)
        weighed = [name for name in plant.outputs if isinstance(cost, Mapping) and name in cost]
        model = knowledge.model(weighed) if weighed else knowledge.plain
        if direct := np.compress(model.D.any(axis=1), model.outputs).tolist():
            raise InputError.of(key, f"weighs {direct[0]}, which moves with the input. Use input_cost.")
        others = dict.fromkeys(plant.outputs, np.empty(0)) | dict(zip(model.outputs, model.C, strict=True))
        return weight_matrix(key, cost, model.states, others)

    def _input_weights(self, law: Law) -> Floats:
        return weight_matrix("input_cost", self.input_cost, law.drives, definite=True)

    def _gain(self, knowledge: Knowledge) -> Floats:
        gain, period = self._optimum(knowledge).gain, knowledge.period
        if period and not self.discrete:
            model = self._design_model(knowledge, period)
            warn_if_unstable(knowledge.law, model, gain, "Shorten the period, or leave discrete=False out.")
        return gain

    def _design_model(self, knowledge: Knowledge, period: float) -> Linear:
        model = knowledge.plain.sampled(period) if period else knowledge.plain
        return model if self.integral_cost is None else _with_integrals(model, knowledge.model(self._tracked))

    def _optimum(self, knowledge: Knowledge) -> Optimum:
        q = self._state_weights(knowledge)
        if self.integral_cost is not None:
            if not self._tracked:
                raise InputError.of("integral_cost", "needs track, to say what is integrated.")
            on_integrals = weight_matrix("integral_cost", self.integral_cost, self._tracked, definite=True)
            q = scipy.linalg.block_diag(q, on_integrals)
        model = self._design_model(knowledge, knowledge.period if self.discrete else 0.0)
        return lqr(model, state_cost=q, input_cost=self.input_cost)


def warn_if_unstable(law: Law, model: Linear, gain: Floats, cure: str) -> None:
    """For a gain that is not the sampled model's own optimum, and so has no guarantee."""
    closed = replace(model, A=model.A - model.B @ gain)
    if (growth := closed.growth(closed.poles).max()) > 0:
        warn(f"{law.name} is unstable on its own model, with a closed-loop pole of size {1 + growth:.6g}. {cure}")


def _with_integrals(model: Linear, tracked: Linear) -> Linear:
    step, size = model.period or 1.0, len(tracked.outputs)
    a = np.block([[model.A, np.zeros((len(model.A), size))], [step * tracked.C, np.eye(size) * bool(model.period)]])
    states = [*model.states, *(f"the integral of {name}" for name in tracked.outputs)]
    return Linear(a, np.vstack([model.B, step * tracked.D]), period=model.period, states=states, inputs=model.inputs)


class _Derived(Kalman):
    """The filter that an `LQG` made for itself, which `dataclasses.replace` hands back to it."""


@dataclass(frozen=True, kw_only=True)
class LQG(LQR):
    """An `LQR` whose observer is a `Kalman` filter with these arguments."""

    measure: str | Sequence[str]
    process_noise: Weights
    measurement_noise: Weights

    def __post_init__(self) -> None:
        if not isinstance(self.observer, _Derived | None):
            warn("LQG ignores observer, and makes its own from measure and the noises. Use LQR(observer=) for yours.")
        noises = {"process_noise": self.process_noise, "measurement_noise": self.measurement_noise}
        object.__setattr__(self, "observer", _Derived(measure=self.measure, **noises))
