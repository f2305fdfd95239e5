"""How far a loop is from instability."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.optimize

from linkwork.control.linear import Linear
from linkwork.errors import InputError
from linkwork.model.system import Floats


@dataclass(frozen=True)
class Margins:
    """How much a loop can take. A margin that nothing limits is infinite, or for `lower_gain` zero.

    Attributes:
        stable: whether the closed loop is. If not, the margins only say where the nearest borders lie.
        gain, lower_gain: the factors above and below one at which the loop's gain makes it unstable.
        phase: in radians, at the `crossover` frequency in rad/s, where the gain is one.
        delay: the seconds of delay that can be added.
    """

    stable: bool
    gain: float
    lower_gain: float
    phase: float
    crossover: float
    delay: float


def margins(loop: Linear) -> Margins:
    """The margins of a loop gain with one input, in negative feedback. Each crossing is found by root finding."""
    if not isinstance(loop, Linear) or loop.D.shape != (1, 1):
        raise InputError(f"give a Linear model with one input and one output, as from loop_gain, not {loop!r:.200}.")
    grid = _frequencies(loop)

    def gain(frequency: Any) -> Any:
        return loop.response(frequency)[:, 0, 0]

    ends = [0.0] * bool((abs(loop.poles - bool(loop.period)) > 1e-7 * (loop.period or 1)).all())
    real = gain([*ends, *_roots(lambda w: np.sin(np.angle(gain(w))), grid), *(grid[-1:] if loop.period else ())])
    factors = -1 / real.real[(real.real < 0) & (abs(real.imag) < 1e-6 * abs(real))]
    crossovers = np.array(_roots(lambda w: np.log(np.maximum(abs(gain(w)), 1e-300)), grid))
    phases = np.angle(-gain(crossovers))
    nearest = abs(phases).argmin() if len(phases) else None
    return Margins(
        stable=loop.closed().stable,
        gain=float(factors[factors >= 1].min(initial=math.inf)),
        lower_gain=float(factors[factors < 1].max(initial=0.0)),
        phase=math.inf if nearest is None else float(phases[nearest]),
        crossover=math.nan if nearest is None else float(crossovers[nearest]),
        delay=float((phases % (2 * math.pi) / crossovers).min(initial=math.inf)),
    )


def _frequencies(loop: Linear) -> Floats:
    """Well past every pole on both sides, and close round each that rings."""
    poles = np.concatenate([loop.poles, loop.closed().poles])
    poles = np.log(poles[abs(poles) > 1e-12]) / loop.period if loop.period else poles
    sizes = abs(poles[abs(poles) > 1e-6]) if (abs(poles) > 1e-6).any() else np.ones(1)
    top = math.pi / loop.period if loop.period else sizes.max() * 1e4
    near = abs(poles.imag)[:, None] + (abs(poles.real) + 1e-9 * abs(poles))[:, None] * np.linspace(-4, 4, 16)
    grid = np.concatenate([np.geomspace(min(sizes.min(), top) * 1e-3, top, 3000), near.ravel()])
    return np.unique(grid[(grid >= grid[0]) & (grid <= top)])


def _roots(function: Callable[[Any], Floats], grid: Floats) -> list[float]:
    values = function(grid)
    changes = np.flatnonzero((values[:-1] * values[1:] < 0) & (abs(values[:-1]) + abs(values[1:]) > 1e-9))
    # A change of sign that is only rounding may be gone when the ends are worked out one at a time.
    brackets = (grid[n : n + 2] for n in changes if function(grid[n])[0] * function(grid[n + 1])[0] <= 0)
    return [scipy.optimize.brentq(lambda w: function(w)[0], *ends, xtol=1e-300, rtol=1e-14) for ends in brackets]
