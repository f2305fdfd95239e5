"""What a solution of the shooting equations may be, other than a true orbit of that period."""

import functools
import math
from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.analysis.periodic.shooting import Shooting
from linkwork.arrays import Floats
from linkwork.model.draft import column
from linkwork.model.system import Equations
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of

_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31])
# Shares of the period from which it is tried whether the orbit has come back already.
_TRIALS = np.array([0.0137, 0.2719, 0.4183])
_SAMPLES = 2000


def is_plainly_sound(curve: Shooting, y: Floats) -> bool:
    """Whether it lasts one cycle of its forcing, has no resets, and is somewhere else after half of that."""
    forcing, nodes = curve.forcing, curve.nodes(y)
    if not forcing or forcing.cycle is None or forcing.multiple != 1 or curve.flow.jumps or len(nodes) % 2:
        return False
    change = nodes[len(nodes) // 2] - nodes[0]
    return bool((abs(change - curve.turns(change)) > 1e-3 * curve.spans).any())


class Repetition(NamedTuple):
    """`extent` is how far it moves, as a share of the sizes. It goes round `laps` times in its period."""

    extent: float
    laps: int


def repetition(curve: Shooting, y: Floats, within: float) -> Repetition:
    """It has come back if it is `within` that share of its extent."""
    shares = curve.shares[0] + _TRIALS[:, None] + np.append(0, 1 / _PRIMES)
    states = curve.path(y, (curve.flow.job.settings.t0 + y[-2] * shares).ravel())[:, curve.flow.active]
    extent = float((np.ptp(states, axis=0) / curve.spans).max())
    states = states.reshape(*shares.shape, -1)
    changes = states[:, 1:] - states[:, :1]
    back = (abs(changes - curve.turns(changes)) / curve.spans).max(axis=(0, 2)) <= within * extent
    return Repetition(extent, math.prod(_PRIMES[back].tolist()))


def lingers(curve: Shooting, y: Floats) -> bool:
    """Whether a free orbit all but stops somewhere, as it does beside a saddle."""
    times = curve.edges(y)[0] + y[-2] * np.arange(_SAMPLES) / _SAMPLES
    rates = curve.flow.rates(times, curve.path(y, times)[:, curve.flow.active], curve.columns(y, _SAMPLES))
    speeds = np.linalg.norm(rates / curve.spans, axis=1)
    return not curve.forcing and bool(speeds.min() < 1e-4 * speeds.max())


class Graze(NamedTuple):
    """`depth` is about how far the event's condition goes past zero, or stays short of it, as a share of its range."""

    depth: float
    event: str = ""
    t: float = math.nan

    def __str__(self) -> str:
        return f'it grazes "{self.event}" at t = {self.t:.6g}, where no multiplier exists'


@functools.lru_cache(maxsize=16)
def _conditions(equations: Equations) -> RowWise:
    """Each event's condition, or NaN where its guard does not let it count."""
    symbols = equations.derivative.sx_in()
    guards = iter(ca.vertsplit(equations.guards(*symbols)) if equations.guards else ())
    pairs = zip(equations.triggers, ca.vertsplit(equations.conditions(*symbols)), strict=True)
    counted = (ca.if_else(next(guards), each, math.nan) if trigger.guarded else each for trigger, each in pairs)
    return RowWise(ca.Function("f", symbols, [column(counted)]))


def nearest_graze(curve: Shooting, y: Floats) -> Graze:
    """Of the resets that it meets slowly, and those that it only just misses."""
    job, found = curve.flow.job, [Graze(math.inf)]
    system, step = job.system, y[-2] / _SAMPLES
    # Friction's own events come to zero without speed as a matter of course.
    if not (jumping := [n for n, each in enumerate(system.equations.triggers) if each.reset and not each.late]):
        return found[0]
    resets, grid = curve.resets(y), curve.edges(y)[0] + step * np.arange(-1, _SAMPLES + 1)
    times = np.append(grid, resets["t"] - 1e-3 * step)
    values = job.with_members(1, curve.columns(y, 1), job.starts).values_of([0])
    arguments = system.arguments(times, curve.path(y, times), values)
    along, before = np.split(_conditions(system.equations)(len(times), arguments, outside_of(system)), [len(grid)])
    near_reset = (abs((grid[1:-1, None] - resets["t"] + y[-2] / 2) % y[-2] - y[-2] / 2) < 2 * step).any(axis=1)
    for number in jumping:
        name, h = system.events[number], along[:, number]
        reach = np.fmax.reduce(abs(h)) or 1.0
        for row in np.flatnonzero(resets["kind"] == number):
            speed = before[row, number] / (1e-3 * step) * y[-2] / math.tau
            found.append(Graze((speed / reach) ** 2 / 2, name, resets["t"][row]))
        for row in np.flatnonzero((np.diff(h)[:-1] * np.diff(h)[1:] < 0) & ~near_reset):
            first, middle, last = h[row : row + 3]
            top = middle - (last - first) ** 2 / (8 * (first - 2 * middle + last))
            found.append(Graze(abs(top) / reach, name, grid[row + 1]))
    return min(each for each in found if not math.isnan(each.depth))
