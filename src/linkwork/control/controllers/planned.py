"""Following a planned motion by time-varying LQR."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.local_model import LocalModel, on_all_states
from linkwork.control.design.multiple_shooting import stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About
from linkwork.control.design.planning import Trajectory, plan
from linkwork.control.design.regulator import Cost, Regulator
from linkwork.control.design.riccati import finite_horizon
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.errors import positive, warn
from linkwork.model import foreign
from linkwork.model.draft import Expression, column
from linkwork.model.settings import BY_SIGNAL, LIMITS, OPERATING_POINT, TARGET, Limits, Role, Setting, checked
from linkwork.model.system import System

_WHOLE_STATE = Setting(written=object, refusal="is not for a plan, which reads the whole state and ends at about.")


@dataclass(frozen=True, kw_only=True)
class Planned(Controller, kind="planned"):
    """Trajectory optimisation, with feedback along the trajectory.

    Plans from the plant's start to `about` when the loop is closed, and follows that by time-varying LQR.

    Args:
        about, model, state_cost, input_cost, discrete: as for `LQR`.
        duration, bounds: as for `plan`.
        effort: the plan's limits. Leave some of the actuator's to the feedback.
    """

    about: Annotated[About, OPERATING_POINT] = None
    model: Annotated[System | Linear | None, Setting(role=Role.PLANT_MODEL)] = None
    state_cost: Cost = 1.0
    input_cost: Cost = 1.0
    discrete: bool = True
    duration: Annotated[float, Setting("s", positive)]
    effort: Annotated[Limits, LIMITS] = None
    bounds: Annotated[Mapping[str, Limits] | None, BY_SIGNAL] = None

    target: Annotated[Target | None, TARGET] = None
    track: Annotated[None, _WHOLE_STATE] = None
    observer: Annotated[None, _WHOLE_STATE] = None
    predict: Annotated[bool, _WHOLE_STATE] = False
    integral_cost: Annotated[None, _WHOLE_STATE] = None

    def _command(self, law: Law) -> list[Expression]:
        model = law.local_model(self.about, self.model)
        law.require_samples()
        if self.target is not None:
            warn(f"{law.name}.target is ignored, since the plan ends at about.")
        with law.designing():
            table = self._table(law, model)
        (n, m), width = (len(model.plant.states), len(law.drives)), table.shape[1]
        first = law.draft.array(table.ravel()) + width * ca.fmin(law.channel.sample, len(table) - 1)
        x, u, gain = ca.vertsplit(column(foreign.read(first + each) for each in range(width)), [0, n, n + m, width])
        return ca.vertsplit(u - ca.reshape(gain, m, n) @ (law.read_states(model.plant.states, x) - x))

    def _table(self, law: Law, model: LocalModel) -> Floats:
        """A row for each period, with the state, the command and the gain. The last holds for ever."""
        plant, period = model.plant, model.period
        periods = max(1, round(checked(self, "duration") / period))
        share = math.ceil(periods / 100)  # The periods in one step of the plan.
        steps = math.ceil(periods / share)
        # Another model may have other sizes, and so other values of its dependent states.
        chart, shared = model.chart, plant.states if plant is law.plant else model.states
        start = {name: x for name, x in zip(law.plant.states, law.plant.start, strict=True) if name in shared}
        end, limits, bounds = steps * share * period, self.effort, self.bounds
        way = plan(plant, model.about, end, steps=steps, x0=start, drives=law.drives, limits=limits, bounds=bounds)
        design, nominal = Regulator(model, self.state_cost, self.input_cost, self.discrete), model.nonlinear()
        last = design.optimum.solution / (1 if self.discrete else period)  # As a sum over samples.
        q, last = on_all_states(chart, design.q), on_all_states(chart, last)
        rows = _schedule(nominal, stepped(nominal, period), way, share, q, design.r, last)
        gain = design.gain(law.name) @ np.eye(len(q))[chart.kept]
        return np.vstack([*rows, np.hstack([nominal.state, model.command, gain.T.ravel()])])


def _schedule(
    model: Nominal, advance: ca.Function, way: Trajectory, share: int, q: Floats, r: Floats, p: Floats
) -> list[Floats]:
    """For each period, the state, the command and the gain, by Riccati's recursion from the end."""
    after, points = advance(model.x, model.u), []
    slopes = ca.Function("f", [model.x, model.u], [ca.jacobian(after, each) for each in (model.x, model.u)])
    for x, u in zip(way.x, way.u, strict=False):
        for _ in range(share):
            points.append((x, u))
            x = advance(x, u).full()[:, 0]
    gains = finite_horizon([[each.full() for each in slopes(x, u)] for x, u in points], q, r, p)
    return [np.hstack([x, u, gain.T.ravel()]) for (x, u), (gain, _) in zip(points, gains, strict=True)]
