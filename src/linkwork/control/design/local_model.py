"""A plant about an operating point: what the designs and the estimators of state feedback start from."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About, levels, linearise, point_of
from linkwork.control.design.riccati import Weights, weight_matrix
from linkwork.errors import InputError, numbers, warn
from linkwork.model.draft import Draft
from linkwork.model.system import System
from linkwork.solve.assembly.chart import Chart, chart_at


class LocalModel:
    """`state` and `command` are the point, for the inputs `drives`. The loop's `period` is zero if it is continuous.

    Its `states` are the plant's independent ones.
    """

    def __init__(self, plant: System, about: About, drives: Sequence[str], period: float) -> None:
        self.plant, self.about, self.drives, self.period = plant, about, drives, period
        self._point, size = point_of(plant, about), len(plant.states)
        self.chart = chart_at(plant, self._point)
        if not self.chart.names:
            raise InputError("the constraints leave the plant no freedom, so there is nothing to control.")
        self.states, self.state = self.chart.names, self._point[self.chart.kept]
        self.command = self._point[[size + plant.inputs.index(name) for name in drives]]

    def linear(self, outputs: Sequence[str] | None = None) -> Linear:
        return linearise(self.plant, self.about, inputs=self.drives, outputs=outputs)

    @functools.cached_property
    def plain(self) -> Linear:
        return self.linear()

    def nonlinear(self, draft: Draft | None = None) -> Nominal:
        return Nominal(self.plant, self.drives, self._point, draft)

    def levels(self, names: Sequence[str]) -> Floats:
        return levels(self.plant, self.about, names)


def dependent_rows(chart: Chart, key: str, given: object) -> dict[str, Floats]:
    """Each dependent state as a combination of the independent ones. It warns if one that is `given` cannot move."""
    rows = {chart.system.states[place]: chart.basis[place] for place in chart.dependent}
    for name, row in rows.items():
        if isinstance(given, Mapping) and name in given and not row.any():
            warn(f"{key}.{name} has no effect, since the constraints hold {name} still at the operating point.")
    return rows


def state_weights(chart: Chart, key: str, given: Weights, others: Mapping[str, Floats] | None = None) -> Floats:
    """The matrix on the independent states. Weights may also be for all the plant's states, or name `others`."""
    states = chart.system.states
    if chart.dependent and not isinstance(given, Mapping) and numbers(key, given).shape[:1] == (len(states),):
        return chart.basis.T @ weight_matrix(key, given, states) @ chart.basis
    return weight_matrix(key, given, chart.names, {**(others or {}), **dependent_rows(chart, key, given)})


def on_all_states(chart: Chart, weights: Floats) -> Floats:
    """Weights on the independent states, with zeros for the others."""
    whole = np.zeros((len(chart.state),) * 2)
    whole[np.ix_(chart.kept, chart.kept)] = weights
    return whole
