"""`tune`: the values of a System that minimise a cost."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from linkwork.errors import InputError, count, not_negative, require_known, require_memory
from linkwork.learn.tune.designs import designed, with_design_settings
from linkwork.learn.tune.objective import Cost, Objective, takes_runs, trial_job, with_cost
from linkwork.learn.tune.search import Tuned, minimise
from linkwork.learn.tune.space import Space, ranges
from linkwork.model.events import Events
from linkwork.model.functions import Definition
from linkwork.model.system import System
from linkwork.solve.api import spot_checked
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.job import Job
from linkwork.solve.options import Client, Inputs, RunOptions
from linkwork.solve.requests import prepared
from linkwork.solve.settings import checked_settings


def tune(
    system: System,
    bounds: Mapping[str, tuple[float, float]],
    cost: Cost | None = None,
    *,
    running: Definition | None = None,
    x0: Start = None,
    until: float | None = None,
    trials: int = 1,
    vary: Mapping[str, tuple[float, float]] | None = None,
    search: Literal["auto", "cma", "gradient"] = "auto",
    generations: int = 100,
    population: int | None = None,
    spread: float = 0.2,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    params: Inputs | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    threads: int | None = None,
    client: Client | None = None,
    progress: bool | None = None,
    **solver: Unpack[RunOptions],
) -> Tuned:
    """Minimise the mean over trials of `cost` at the end of a run plus the integral of `running`.

    Args:
        bounds: (lower, upper) for each parameter, input or start to tune, or for an LQR's weight such as
            "lqr.state_cost.x". A name may have * in it.
        cost, running: text, or a function of (t, x, u, p). `cost` may also be a function of an ensemble's Runs.
        trials: each has its own noise and gusts, and every candidate meets the same. Arrays in `x0`, `params` or
            `inputs` give the trials too, as they give an ensemble's members.
        vary: (lower, upper) for values that each trial draws at random.
        search: "cma" is CMA-ES, and "gradient" is L-BFGS-B on exact gradients. "auto" is the first, and then the
            second if the problem is smooth.
        generations: the most generations, and the most gradients.
        population: the candidates in a generation; by default at least 16.
        spread: of the first generation about the System's own values, as a share of the bounds.
        checkpoint: a file to keep the search in. The same call then goes on where it was.
        solver: t0, method, dt, tolerances and times, as for `ensemble`.

    Ctrl-C ends the search with a warning, and the best so far is returned.
    """
    require_known("option", solver, RunOptions.__annotations__)
    if cost is None and running is None:
        raise InputError.of("cost", "is missing. Say what to minimise: a cost at the end, a running one, or both.")
    seed, trials = int(not_negative("seed", seed)), count("trials", trials)

    def searched(system: System) -> tuple[Tuned, Job]:
        system, named = prepared(system, params, inputs, events)
        system = with_design_settings(system, bounds if isinstance(bounds, Mapping) else ())
        space = Space(ranges(system, "bounds", bounds))
        varied = ranges(system, "vary", vary or {})
        if both := [name for name in varied if name in space.names]:
            raise InputError.of("vary", f'has "{both[0]}", which is tuned. Leave it out of one of the two.')
        members = trials * count("population", population or 32)
        require_memory(200.0 * members * len(system.states), f"{trials:,} trials", "Ask for fewer.", key="trials")
        judge = cost if callable(cost) and takes_runs(cost) else None
        costed = with_cost(system, None if judge else cost, running)
        settings = checked_settings(system, until, **solver)
        seen, unseen = (
            trial_job(system, settings, x0, named, trials, varied, seed, fresh).extended(costed) for fresh in (0, 1)
        )
        seen = seen if judge else seen.solved_with(times=None)
        objective = Objective(
            seen, space.names, judge, thread_count(threads), client, solver.get("max_steps") is not None
        )
        check = replace(objective, trials=unseen) if seen.members > 1 else None
        best = minimise(objective, space, check, search, generations, population, spread, seed, checkpoint, progress)
        columns = {name: np.array([value]) for name, value in best.values.items()}
        gains = designed(system, columns)
        return replace(best, gains={name: each.item() for name, each in gains.items()}), seen.crossed(columns | gains)

    return spot_checked(searched, system)
