"""The plant's own equations, for controllers that are derived from them."""

import functools
from collections.abc import Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, require_known
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import System
from linkwork.solve.assembly.chart import chart_at
from linkwork.solve.jacobian import without_friction


class Nominal:
    """Expressions in the symbols `x` and `u`, with the other inputs as at the `point`. Dry friction is left out.

    The plant's numbers are the symbols `fixed`, which are constants of the draft if one is given.
    Under constraints `x` is still all the states, and `projected` is those a step nearer to the constraints.
    """

    def __init__(self, plant: System, drives: Sequence[str], point: Floats, draft: Draft | None = None) -> None:
        equations, size = plant.equations, len(plant.states)
        if plant.structure.loose_modes:
            raise InputError("it needs smooth equations, and those of a rope or a release jump. LQR and MPC do not.")
        if equations.constraints and equations.constraints.move:
            raise InputError("it needs constraints that stay as they are, but this plant has one that moves in time.")
        if equations.is_opaque or equations.samplers or plant.jumps_in_time(equations.derivative):
            raise InputError("it needs a plant whose equations compile, and have no samples, tables or jumps in time.")
        require_known("input", drives, plant.inputs, key="drives")
        self.plant, self.drives = plant, drives
        self.state, self.chart = point[:size], chart_at(plant, point)
        places = [plant.inputs.index(name) for name in drives]
        self.x = ca.SX.sym("x", size)
        self.u = ca.SX.sym("u", len(drives))
        self.command = point[size:][places]
        self._numbers = np.append(point[size:], plant.values[len(plant.inputs) :])
        self.fixed = column(draft.constant(x) if draft else ca.SX.sym("c") for x in self._numbers)
        values = ca.SX(self.fixed)
        values[places] = self.u
        given = ca.vertsplit(values, np.cumsum([0, *equations.sizes[3:]]).tolist())

        def frictionless(function: ca.Function) -> Expression:
            return without_friction(plant, np.zeros(len(plant.modes)), lambda modes: function(0, self.x, modes, *given))

        self.rates, outputs = frictionless(equations.derivative), frictionless(equations.outputs)
        self.projected = self.x
        if tied := equations.constraints:
            arguments = 0, self.x, np.zeros(len(plant.modes)), *given
            self.projected = tied.projection(*arguments)[0]
            if self.chart.locks_when_strained:
                self.projected = self.chart.closing(self.x, tied.gaps(*arguments)[: len(tied.ties)])
        self._named = dict(zip((*plant.states, *plant.outputs), ca.vertsplit(ca.vertcat(self.x, outputs)), strict=True))

    def __getitem__(self, name: str) -> Expression:
        require_known("state or output", [name], self._named)
        return self._named[name]

    def rate(self, expression: Expression) -> Expression:
        return ca.jtimes(expression, self.x, self.rates)

    def unforced(self, expression: Expression) -> Expression:
        return ca.substitute(expression, self.u, ca.SX.zeros(self.u.shape))

    def function(self, *results: Expression) -> ca.Function:
        """Of x and u, with the plant's numbers in."""
        numeric = ca.substitute(list(results), [self.fixed], [ca.DM(self._numbers)])
        return ca.Function("f", [self.x, self.u], ca.cse(numeric))

    @functools.cached_property
    def points(self) -> list[Floats]:
        """The point and some others round it. Each is a state that meets the constraints, followed by a command."""
        random, size = np.random.default_rng(0), len(self.chart.names)
        point = np.append(self.state[self.chart.kept], self.command)

        def moved(step: Floats) -> Floats:
            for trial in point + np.outer([*0.5 ** np.arange(10), 0], step):
                if np.isfinite(state := self.chart.whole(trial[:size])).all():
                    break
            return np.append(state, trial[size:])

        return [moved(reach * random.normal(size=len(point))) for reach in (0.0, *[0.3] * 4)]

    def probed(self, expression: Expression) -> Floats:
        """Its values at the `points`, as (points, rows, columns)."""
        function = self.function(ca.densify(expression))
        return np.array([function(*np.split(point, [len(self.state)])).full() for point in self.points])

    def involves(self, expression: Expression, symbols: Expression) -> bool:
        """By its values, since a graph may hold terms that cancel. A small slope counts if it is not rounding."""
        slope = ca.jacobian(expression, symbols)
        own, others = (np.nan_to_num(abs(self.probed(each))) for each in (slope, ca.jacobian(expression, self.x)))
        return bool(own.max() > 1e-11 * others.max() or (own.any() and self._steady(slope)))

    def _steady(self, expression: Expression) -> bool:
        """Whether some entry keeps its value when every number moves a little. What rounding leaves does not."""
        function = ca.Function("f", [ca.vertcat(self.x, self.u, self.fixed)], [ca.vec(ca.densify(expression))])
        point = np.append(self.points[-1], self._numbers)[:, None]
        values = function(point * (1 + 1e-9 * np.random.default_rng(0).normal(size=(len(point), 32)))).full()
        return bool((np.ptp(values, axis=1) < 1e-3 * abs(values).min(axis=1)).any())
