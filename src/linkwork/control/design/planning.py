"""Planning a motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.local_model import on_all_states, state_weights
from linkwork.control.design.multiple_shooting import MOST_STEPS, Shooting, stepped
from linkwork.control.design.nominal_model import Nominal
from linkwork.control.design.operating_point import About, free_inputs, point_of
from linkwork.control.design.riccati import Weights, weight_matrix
from linkwork.errors import InputError, LinkworkError, count, positive, warn
from linkwork.model.names import as_names
from linkwork.model.settings import Limits, ends_of
from linkwork.model.system import System
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.assembly.starts import Start, starts_of
from linkwork.solve.requests import checked_system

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
    """Trajectory optimisation.

    A cheap way from `x0` to exactly the `goal`, within `limits` on the commands and `bounds` on signals.
    """
    plant = checked_system(plant)
    drives = free_inputs(plant) if drives is None else as_names(drives)
    model = Nominal(plant, drives, point_of(plant, goal))
    start = starts_of(plant, "x0", x0)
    if count("steps", steps) > MOST_STEPS:
        raise InputError.of("steps", f"is {steps:,}, and the limit is {MOST_STEPS}.")
    t = np.linspace(0, positive("duration", duration), int(steps) + 1)
    bounds = bounds or {}
    chart = model.chart
    q = on_all_states(chart, state_weights(chart, "state_cost", state_cost))
    r = weight_matrix("input_cost", input_cost, drives, definite=True)
    bounded = [ends_of(f"bounds.{name}", each) for name, each in bounds.items()]
    ends = np.array(bounded + [(-np.inf, np.inf)] * len(chart.names))
    ends = np.tile(ends.T[:, None], (1, len(t) - 1, 1))
    ends[:, -1, len(bounds) :] = model.state[chart.kept]
    weights = q + 1e-6 * r.min(where=r > 0, initial=np.inf) * np.eye(len(q)), r, 0 * q
    shooting = Shooting(model, t[1], len(t) - 1, weights, [*bounds, *chart.names], "ipopt")
    known = np.hstack([start, model.state, model.command])
    resting = np.tile(model.command, (len(t) - 1, 1))
    room = [np.full((len(t) - 1, len(drives)), end) for end in ends_of("limits", limits)]
    for attempt in range(_ATTEMPTS):  # A straight line, and then with a growing swing laid over it.
        swing = 0.5 * attempt * np.sin(np.linspace(0, (attempt + 1) * np.pi, len(t)))
        guess = np.linspace(start, model.state, len(t)) + swing[:, None]
        if chart.tied:
            guess = Poses(plant, 0.0, guess, np.tile(plant.values, (len(t), 1))).assembled({}, 0).states
        x, u, solved = shooting(known, guess, resting, room, ends)
        if solved and _same_branch(model, x[-1]):
            return _checked(model, Trajectory(t, x, u))
    raise LinkworkError(
        f"no way to the goal in {duration:g} s was found in {_ATTEMPTS} attempts. Allow more time, or wider limits."
    )


def _same_branch(model: Nominal, end: Floats) -> bool:
    """Only the independent states are made to reach the goal. Past a dead centre, the others would miss it."""
    misses, angles = end - model.state, np.isin(model.plant.states, model.plant.structure.angles)
    misses[angles] = 2 * np.sin(misses[angles] / 2)
    return bool((abs(misses) < 1e-3 * (1 + abs(model.state)))[model.chart.dependent].all())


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
