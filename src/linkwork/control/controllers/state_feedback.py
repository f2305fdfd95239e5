"""Feedback from the whole state: with given gains, or with the optimal ones."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.control.controllers.feedback import Setpoint, gain_params, regulated
from linkwork.control.design.linear import Linear
from linkwork.control.design.local_model import LocalModel, dependent_rows
from linkwork.control.design.operating_point import About
from linkwork.control.design.regulator import Cost, Regulator
from linkwork.control.design.reweighting import Reweighting
from linkwork.control.design.riccati import Weights
from linkwork.control.estimators.state_estimate import Estimator, Kalman
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.errors import InputError, listing, numbers, require_known, warn
from linkwork.model.draft import Expression
from linkwork.model.names import as_names
from linkwork.model.settings import MATRIX, MEASURED, OPERATING_POINT, TARGET, Role, Setting
from linkwork.model.structure import Structure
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

    The gains are the parameters "gain.STATE", or with several inputs "gain.INPUT.STATE". Under constraints, x is the
    independent states, as `linearise` chooses them.
    """

    about: Annotated[About, OPERATING_POINT] = None
    track: Annotated[str | Sequence[str] | None, MEASURED] = None
    target: Annotated[Target | Sequence[Target] | None, TARGET] = None
    observer: Annotated[Kalman | None, Setting(role=Role.OBSERVER)] = None
    predict: bool = False
    model: Annotated[System | Linear | None, Setting(role=Role.PLANT_MODEL)] = None

    @property
    def _tracked(self) -> list[str]:
        return [] if self.track is None else as_names(self.track)

    def _estimator(self, law: Law) -> Estimator[Law]:
        return Estimator(law, law.local_model(self.about, self.model), self.observer, self.predict)

    def _setpoint(self, estimator: Estimator[Law]) -> Setpoint:
        return Setpoint(estimator.law, estimator.model, self._tracked, self.target)


@dataclass(frozen=True, kw_only=True)
class _WithGain(OnState):
    """With `terms`, each state's share of the command is the output "term.STATE"."""

    terms: bool = False

    @abstractmethod
    def _design(self, law: Law, model: LocalModel) -> Floats:
        """The gain, with a column for each state, and after those for any integrals of the tracked errors."""

    def _gain(self, law: Law, model: LocalModel) -> Expression:
        with law.designing():
            gain = self._design(law, model)
        return gain_params(law, model, gain, self._tracked)

    def _command(self, law: Law) -> list[Expression]:
        estimator = self._estimator(law)
        gain, x = self._gain(law, estimator.model), estimator.present(estimator.state)
        return regulated(estimator, self._setpoint(estimator), gain, x, itemised=self.terms)


@dataclass(frozen=True)
class StateFeedback(_WithGain, kind="state_feedback"):
    """Feedback with a `gain` of your own: a row for each input, or for one input a list or the gains by name."""

    gain: Annotated[ArrayLike | Mapping[str, float], MATRIX]

    def _design(self, law: Law, model: LocalModel) -> Floats:
        states, given = model.plant.states, self.gain
        dependent_rows(model.chart, "gain", given)
        if isinstance(given, Mapping):
            require_known("state", given, states, key="gain")
            given = [given.get(name, 0.0) for name in states]
        gain = np.atleast_2d(numbers("gain", given))
        if model.chart.tied and gain.shape[1:] == (len(states),):
            gain = gain @ model.chart.basis
        shape = (len(model.command), len(model.states))
        if gain.shape != shape:
            raise InputError.of(
                "gain", f"must be {shape[0]} by {shape[1]}, for {listing(model.states)}, but is {gain.shape}."
            )
        return gain


@dataclass(frozen=True, kw_only=True)
class LQR(_WithGain, kind="lqr"):
    """The linear quadratic regulator, designed on the plant's linear model when the loop is closed.

    Args:
        state_cost, input_cost: as for `lqr`. A weight by name may be on any state or output.
        integral_cost: adds integral action: the weight on the integral of each tracked error.
        discrete: whether to design for the loop's period, or else in continuous time.
    """

    state_cost: Cost = 1.0
    input_cost: Cost = 1.0
    integral_cost: Annotated[Weights | None, MATRIX] = None
    discrete: bool = True

    def _regulator(self, model: LocalModel) -> Regulator:
        costs = self.state_cost, self.input_cost
        return Regulator(model, *costs, self.discrete, self.integral_cost, self._tracked)

    def _design(self, law: Law, model: LocalModel) -> Floats:
        return self._regulator(model).gain(law.name)

    def _gain(self, law: Law, model: LocalModel) -> Expression:
        earlier, gain = set(law.draft.params), super()._gain(law, model)
        gains = tuple(name for name in law.draft.params if name not in earlier)
        law.draft.declare(Structure(designs=(Reweighting(law.name, self._regulator(model), gains),)))
        return gain


class _Derived(Kalman):
    """The filter that an `LQG` made for itself, which `dataclasses.replace` hands back to it."""


@dataclass(frozen=True, kw_only=True)
class LQG(LQR, kind="lqg"):
    """Linear quadratic Gaussian control: an `LQR` whose observer is a `Kalman` filter with these arguments."""

    measure: Annotated[str | Sequence[str], MEASURED]
    process_noise: Annotated[Weights, MATRIX]
    measurement_noise: Annotated[Weights, MATRIX]

    def __post_init__(self) -> None:
        if not isinstance(self.observer, _Derived | None):
            warn("LQG ignores observer, and makes its own from measure and the noises. Use LQR(observer=) for yours.")
        noises = {"process_noise": self.process_noise, "measurement_noise": self.measurement_noise}
        object.__setattr__(self, "observer", _Derived(measure=self.measure, **noises))
