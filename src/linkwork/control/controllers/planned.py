"""Planning a motion, and following it by time-varying LQR."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.mpc import MOST_STEPS
from linkwork.control.controllers.state_feedback import LQR
from linkwork.control.design.multiple_shooting import Shooting, stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About, free_inputs, point_of
from linkwork.control.design.riccati import Weights, weight_matrix
from linkwork.control.estimators.state_estimate import Knowledge
from linkwork.control.loop.hardware import Limits, ends_of
from linkwork.control.loop.law import Law
from linkwork.errors import InputError, LinkworkError, count, positive, warn
from linkwork.model import foreign
from linkwork.model.draft import Expression, column
from linkwork.model.names import as_names
from linkwork.model.system import System
from linkwork.solve.requests import Start, checked_system, starts_of

_ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The states `x` at the times `t`, and the commands `u` that are held between them."""

    t: Floats
    x: Floats
    u: Floats


def plan(
    plant: System,
    goal: About,
    duration: float,
    *,
    steps: int = 100,
    x0: Start = None,
    drives: str | Sequence[str] | None = None,
    limits: Limits = None,
    bounds: Mapping[str, Limits] | None = None,
    state_cost: Weights = 0.0,
    input_cost: Weights = 1.0,
) -> Trajectory:
    """A cheap way from `x0` to exactly the `goal`, within `limits` on the commands and `bounds` on signals."""
    drives = free_inputs(checked_system(plant)) if drives is None else as_names(drives)
    model = Nominal(plant, drives, point_of(plant, goal))
    start = starts_of(plant, "x0", x0)
    if count("steps", steps) > MOST_STEPS:
        raise InputError.of("steps", f"is {steps:,}, and the limit is {MOST_STEPS}.")
    t = np.linspace(0, positive("duration", duration), int(steps) + 1)
    bounds = bounds or {}
    q = weight_matrix("state_cost", state_cost, plant.states)
    r = weight_matrix("input_cost", input_cost, drives, definite=True)
    bounded = [ends_of(f"bounds.{name}", each) for name, each in bounds.items()]
    ends = np.array(bounded + [(-np.inf, np.inf)] * len(start))
    ends = np.tile(ends.T[:, None], (1, len(t) - 1, 1))
    ends[:, -1, len(bounds) :] = model.state
    weights = q + 1e-6 * r.min(where=r > 0, initial=np.inf) * np.eye(len(q)), r, 0 * q
    shooting = Shooting(model, t[1], len(t) - 1, weights, [*bounds, *plant.states], "ipopt")
    known = np.hstack([start, model.state, model.command])
    resting = np.tile(model.command, (len(t) - 1, 1))
    room = [np.full((len(t) - 1, len(drives)), end) for end in ends_of("limits", limits)]
    for attempt in range(_ATTEMPTS):  # A straight line, and then with a growing swing laid over it.
        swing = 0.5 * attempt * np.sin(np.linspace(0, (attempt + 1) * np.pi, len(t)))
        x, u, solved = shooting(known, np.linspace(start, model.state, len(t)) + swing[:, None], resting, room, ends)
        if solved:
            return _checked(model, Trajectory(t, x, u))
    raise LinkworkError(
        f"no way to the goal in {duration:g} s was found in {_ATTEMPTS} attempts. Allow more time, or wider limits."
    )


def _checked(model: Nominal, way: Trajectory) -> Trajectory:
    """The solver's tolerance is absolute and its steps are coarse, so each is taken again, in shorter ones."""
    after = stepped(model, way.t[1], finer=2).map(len(way.u))(way.x[:-1].T, way.u.T).full().T
    spans = np.ptp(np.vstack([way.x, np.nan_to_num(after)]), axis=0)
    misses = np.nan_to_num(abs(after - way.x[1:]).sum(axis=0), nan=np.inf)
    shares = misses / (spans + 1e-9 * abs(way.x).max() + 1e-300)
    if shares.max() > 0.05:
        warn(
            f"the plan does not follow the plant's equations: its errors in {model.plant.states[shares.argmax()]} add "
            f"up to {shares.max():.0%} of that state's range. Plan in more steps, or in units of the motion's size."
        )
    return way


@dataclass(frozen=True, kw_only=True)
class Planned(LQR):
    """Plans from the plant's start to `about` when the loop is closed, and follows that by time-varying LQR.

    Args:
        duration, bounds: as for `plan`.
        effort: the plan's limits. Leave some of the actuator's to the feedback.
    """

    duration: float
    effort: Limits = None
    bounds: Mapping[str, Limits] | None = None

    def _command(self, law: Law) -> list[Expression]:
        knowledge = self._knowledge(law)
        law.require_samples()
        with law.designing():
            table = self._table(knowledge)
        (n, m), width = (len(knowledge.state), len(law.drives)), table.shape[1]
        first = law.draft.array(table.ravel()) + width * ca.fmin(law.channel.sample, len(table) - 1)
        x, u, gain = ca.vertsplit(column(foreign.read(first + each) for each in range(width)), [0, n, n + m, width])
        return ca.vertsplit(u - ca.reshape(gain, m, n) @ (column(map(law.read, knowledge.plant.states)) - x))

    def _table(self, knowledge: Knowledge) -> Floats:
        """A row for each period, with the state, the command and the gain. The last holds for ever."""
        if self.track or self.observer or self.predict or self.integral_cost is not None:
            raise InputError("it reads the whole state, and takes no track, observer, predict or integral_cost.")
        plant, law, period = knowledge.plant, knowledge.law, knowledge.period
        if self.target is not None:
            warn(f"{law.name}.target is ignored, since the plan ends at about.")
        periods = max(1, round(positive("duration", self.duration) / period))
        share = math.ceil(periods / 100)  # The periods in one step of the plan.
        steps = math.ceil(periods / share)
        options: Any = {"steps": steps, "drives": law.drives, "limits": self.effort, "bounds": self.bounds}
        start = {name: x for name, x in zip(law.plant.states, law.plant.start, strict=True) if name in plant.states}
        way = plan(plant, knowledge.about, steps * share * period, x0=start, **options)
        q = self._state_weights(knowledge)
        r = self._input_weights(law)
        optimum = self._optimum(knowledge)
        model = Nominal(plant, law.drives, point_of(plant, knowledge.about))
        last = optimum.solution if self.discrete else optimum.solution / period  # As a sum over samples.
        rows = _schedule(model, stepped(model, period), way, share, q, r, last)
        return np.vstack([*rows, np.hstack([model.state, model.command, self._gain(knowledge).T.ravel()])])


def _schedule(
    model: Nominal, advance: ca.Function, way: Trajectory, share: int, q: Floats, r: Floats, p: Floats
) -> list[Floats]:
    """For each period, the state, the command and the gain, by Riccati's recursion from the end."""
    after, points, rows = advance(model.x, model.u), [], []
    slopes = ca.Function("f", [model.x, model.u], [ca.jacobian(after, each) for each in (model.x, model.u)])
    for x, u in zip(way.x, way.u, strict=False):
        for _ in range(share):
            points.append((x, u))
            x = advance(x, u).full()[:, 0]
    for x, u in reversed(points):
        a, b = (each.full() for each in slopes(x, u))
        gain = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
        p = q + gain.T @ r @ gain + (a - b @ gain).T @ p @ (a - b @ gain)
        rows.append(np.hstack([x, u, gain.T.ravel()]))
    return rows[::-1]
