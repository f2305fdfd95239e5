"""A plant about an operating point: what the designs and the estimators of state feedback start from."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About, levels, linearise, point_of
from linkwork.model.draft import Draft
from linkwork.model.system import System


class LocalModel:
    """`state` and `command` are the point, for the inputs `drives`. The loop's `period` is zero if it is continuous."""

    def __init__(self, plant: System, about: About, drives: Sequence[str], period: float) -> None:
        self.plant, self.about, self.drives, self.period = plant, about, drives, period
        self._point, size = point_of(plant, about), len(plant.states)
        self.state, self.command = self._point[:size], self._point[[size + plant.inputs.index(name) for name in drives]]

    def linear(self, outputs: Sequence[str] | None = None) -> Linear:
        return linearise(self.plant, self.about, inputs=self.drives, outputs=outputs)

    @functools.cached_property
    def plain(self) -> Linear:
        return self.linear()

    def nonlinear(self, draft: Draft | None = None) -> Nominal:
        return Nominal(self.plant, self.drives, self._point, draft)

    def levels(self, names: Sequence[str]) -> Floats:
        return levels(self.plant, self.about, names)
