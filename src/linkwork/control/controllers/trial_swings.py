"""Choosing a swing-up's numbers by trying many on the model, all as one ensemble."""

import functools
from collections.abc import Mapping
from dataclasses import replace

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.local_model import LocalModel
from linkwork.control.loop.closed_loop import wired
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.law import Law
from linkwork.errors import unwarned, warn
from linkwork.model.draft import Expression, column
from linkwork.solve.api import ensemble

# In each round: the candidates, the starts of each, and the decades either way from the best so far.
_ROUNDS = ((384, 3, 1.2), (96, 12, 0.4), (48, 48, 0.15))
# In units of the time in which it falls.
_HORIZON = 90


def best_numbers(
    law: Law, model: LocalModel, given: Mapping[str, float | None], typical: Mapping[str, float]
) -> dict[str, float]:
    """Those that are not `given` are sought round the `typical` ones, to have it caught soonest and for good."""
    period, poles, random = law.nominal_period, model.plain.poles, np.random.default_rng(0)
    best = {key: typical[key] if x is None else x for key, x in given.items()}
    lower, upper = (_number(law, end) for end in (law.limits[0].lower, law.limits[0].upper))
    trial = replace(
        law.controller, name="trial", drives=law.drives, limits=(lower, upper), period=None, delay=None, **best
    )
    until, step = (
        _HORIZON / poles.real[poles.real > 1e-3 * poles.real.max()].min(),
        period / np.ceil(5 * period * abs(poles).max()),
    )
    with unwarned():
        loop = wired(law.plant, trial, period, law.nominal_delay, None, dict[str, Actuator](), 0)[0]
        run = functools.partial(ensemble, loop, until=until, dt=step, times=np.linspace(0, until, 40), progress=False)
        free = [name for name in model.states if model.chart.comes_round(name)]
        for candidates, starts, decades in _ROUNDS:
            spreads = {key: decades * (x is None) * random.uniform(-1, 1, candidates) for key, x in given.items()}
            numbers = {key: best[key] * 10 ** np.append(0, each[1:]) for key, each in spreads.items()}
            nudged = {
                name: np.tile(loop.defaults[name] + random.uniform(-0.35, 0.35, starts), candidates) for name in free
            }
            runs = run(nudged, params={f"trial.{key}": each.repeat(starts) for key, each in numbers.items()})
            held = _held(runs["trial.caught"]).reshape(candidates, starts)
            chosen = (held.mean(axis=1) + 3 * (held > 0).mean(axis=1)).argmax()
            best = {key: float(each[chosen]) for key, each in numbers.items()}
    if (held[chosen] > 0).mean() < 0.75:
        found = f"{(held[chosen] > 0).sum()} of {starts} trial swings within {until:.3g} s"
        warn(f"{law.name} was caught in only {found}. Raise the limits, or tune its four numbers.")
    return best


def _held(caught: Floats) -> Floats:
    """For each run, the share of it for which it had been caught at the end; or 0 if that is under a tenth."""
    shares = np.cumprod(caught[:, ::-1] == 1, axis=1).mean(axis=1)
    return np.where(shares >= 0.1, shares, 0)


def _number(law: Law, value: Expression) -> float:
    """With the parameters as they are declared."""
    params = law.draft.params
    return float(ca.substitute(ca.SX(value), column(params.values()), column(map(law.draft.values.get, params))))
