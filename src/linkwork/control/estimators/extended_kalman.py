"""The extended Kalman filter, on the plant's own equations and their exact Jacobians."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.control.design.multiple_shooting import stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About, point_of
from linkwork.control.design.riccati import Weights, weight_matrix
from linkwork.control.estimators.state_estimate import Estimator
from linkwork.control.loop.filters import Filter
from linkwork.control.loop.update import Cell, Update
from linkwork.errors import InputError, not_negative
from linkwork.model.draft import Expression, column, elements
from linkwork.model.names import as_names
from linkwork.model.settings import MATRIX, MEASURED, OPERATING_POINT

# Its work grows as the cube of their number.
MOST_STATES = 30


@dataclass(frozen=True, kw_only=True)
class ExtendedKalman(Filter, kind="extended_kalman"):
    """An extended Kalman filter. It estimates the state from the signals in `measure`, also far from an equilibrium.

    Args:
        process_noise, measurement_noise: as for `Kalman`.
        about: the first estimate, and the values of the inputs that no controller sets; by default the plant's start.
        start_variance: of the first estimate's error, given as the noises are.
        estimates: the states and outputs that it gives; by default all the states.

    The outputs "deviation.STATE" are the standard deviations that it expects of its errors. "innovation" is the square
    of its surprise at each reading, in units of what it expects. If the noises are right, that averages the number of
    signals.
    """

    measure: Annotated[str | Sequence[str], MEASURED]
    process_noise: Annotated[Weights, MATRIX]
    measurement_noise: Annotated[Weights, MATRIX]
    about: Annotated[About, OPERATING_POINT] = None
    start_variance: Annotated[Weights, MATRIX] = 0.01
    estimates: Annotated[str | Sequence[str] | None, MEASURED] = None

    def _estimates(self, update: Update) -> dict[str, Expression]:
        update.require_samples()
        readings, plant = column(map(update.read, as_names(self.measure))), update.plant
        with update.designing():
            model = self._model(update)
            local = update.local_model(self.about)
            commands = Estimator(update, local, None, predict=bool(update.channel.delay))
            resting = update.vector(model.command)
            felt, acting = (
                resting + ca.vertcat(each, ca.SX(resting.numel() - each.numel(), 1))
                for each in (commands.felt, commands.acting)
            )
            x, p = Cell.stack([update.keep(label=name) for name in plant.states]), _Symmetric(update, len(plant.states))
            first = (
                update.vector(model.state),
                update.draft.matrix(weight_matrix("start_variance", self.start_variance, plant.states)),
            )
            later = self._predicted(update, model, x.value, p.value, felt)
            state, spread = (ca.if_else(update.channel.sample == 0, *each) for each in zip(first, later, strict=True))
            project = model.function(model.projected, ca.jacobian(model.projected, model.x))
            tangent = project(state, acting)[1]
            state, spread = self._corrected(update, model, state, tangent @ spread @ tangent.T, acting, readings)
            x.set(state := project(state, acting)[0])
            p.set(spread)
            names = as_names(plant.states if self.estimates is None else self.estimates)
            values = model.function(column(model[name] for name in names))(state, acting)
        for name, variance in zip(plant.states, elements(ca.diag(p.value)), strict=True):
            update.draft.output(
                f"{update.name}.deviation.{name}", ca.sqrt(ca.fmax(variance, 0)), plant.units.get(name, "")
            )
        return dict(zip(names, elements(values), strict=True))

    def _model(self, update: Update) -> Nominal:
        """Its inputs are those that are driven, and then any others that have noise."""
        plant, noise = update.plant, self.process_noise
        if len(plant.states) > MOST_STATES:
            raise InputError(f"the plant has {len(plant.states)} states, and the limit is {MOST_STATES}. Use a Kalman.")
        if plant.equations.derivative.jac_sparsity(0, 0).nnz():
            raise InputError("it needs equations in which the time does not appear. Make the forcing a driven input.")
        shaken = [name for name in plant.inputs if isinstance(noise, Mapping) and name in noise]
        return Nominal(plant, list(dict.fromkeys([*update.drives, *shaken])), point_of(plant, self.about))

    def _predicted(
        self, update: Update, model: Nominal, x: Expression, p: Expression, u: Expression
    ) -> tuple[Expression, Expression]:
        """In two halves of a period, so that Simpson's rule can sum the noise that builds up."""
        plant, period, noise = update.plant, update.nominal_period, self.process_noise
        inputs = dict.fromkeys(plant.inputs, np.zeros(len(plant.states)))
        density = update.draft.matrix(weight_matrix("process_noise", noise, plant.states, inputs))
        ahead = stepped(model, period / 2)(model.x, model.u)
        half = ca.Function("f", [model.x, model.u], [ahead, ca.jacobian(ahead, model.x)])
        middle, first = half(x, u)
        end, second = half(middle, u)
        pushes = model.function(ca.jacobian(model.rates, model.u))(middle, u)
        for place, name in enumerate(model.drives):
            if isinstance(noise, Mapping) and name in noise:
                size = update.draft.constant(not_negative(f"process_noise.{name}", noise[name]))
                density += size * pushes[:, place] @ pushes[:, place].T
        share = density * (period / 6)
        return end, second @ (first @ (p + share) @ first.T + 4 * share) @ second.T + share

    def _corrected(
        self, update: Update, model: Nominal, x: Expression, p: Expression, u: Expression, readings: Expression
    ) -> tuple[Expression, Expression]:
        """The readings are whitened and then taken one at a time, which needs no inverse."""
        names = as_names(self.measure)
        variances = weight_matrix("measurement_noise", self.measurement_noise, names, definite=True)
        whitening, outputs = (
            update.draft.matrix(np.linalg.inv(np.linalg.cholesky(variances))),
            column(map(model.__getitem__, names)),
        )
        expected, slopes = model.function(outputs, ca.jacobian(outputs, model.x))(x, u)
        change, innovation = ca.SX(*x.shape), 0
        for miss, row in zip(
            elements(whitening @ (readings - expected)), ca.vertsplit(whitening @ slopes), strict=True
        ):
            shared, left = p @ row.T, miss - row @ change
            gain = shared / (variance := row @ shared + 1)
            change, p, innovation = change + gain * left, p - gain @ shared.T, innovation + left**2 / variance
        update.show("innovation", innovation)
        return x + change, p


class _Symmetric:
    """A matrix of which one triangle is kept."""

    def __init__(self, update: Update, size: int) -> None:
        self._cells = {
            place: update.keep(label="covariance") for place in itertools.combinations_with_replacement(range(size), 2)
        }
        self.value = ca.SX(size, size)
        for (row, other), cell in self._cells.items():
            self.value[row, other] = self.value[other, row] = cell.value

    def set(self, matrix: Expression) -> None:
        for place, cell in self._cells.items():
            cell.set(ca.densify(matrix[place]))
