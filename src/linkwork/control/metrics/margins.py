"""How far a loop is from instability."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from linkwork.arrays import Bools, Floats
from linkwork.control.design.balancing import fastest_rate
from linkwork.control.design.linear import Linear
from linkwork.control.design.spectrum import Complexes, Resolvent, spectrum
from linkwork.errors import InputError


@dataclass(frozen=True)
class Margins:
    """How much a loop can take. A margin that nothing limits is infinite, or for `lower_gain` zero.

    Attributes:
        stable: whether the closed loop is.
        gain, lower_gain: the loop is stable when its gain is multiplied by a factor between these. For an unstable
            loop they are the ends of the nearest such range, and both are zero if there is none.
        phase: in radians, at the `crossover` frequency in rad/s, where the gain is one. Negative if it is unstable,
            or if it is more lead, and not more lag, that would make it so.
        delay: the seconds of delay that can be added. Zero if it is unstable.
    """

    stable: bool
    gain: float
    lower_gain: float
    phase: float
    crossover: float
    delay: float


def margins(loop: Linear) -> Margins:
    """The gain and phase margins of a loop gain with one input, in negative feedback, by root finding."""
    if not isinstance(loop, Linear) or loop.D.shape != (1, 1):
        raise InputError(f"give a Linear model with one input and one output, as from loop_gain, not {loop!r:.200}.")
    closed, gain = loop.closed(), _response(loop)
    stable, grid = closed.stable, _frequencies(loop, closed)
    borders = _borders(loop, gain, grid, _near_one(gain(grid)) if stable else np.ones(len(grid), bool))
    above = int(np.searchsorted(borders, 1.0))
    lower, upper = borders[above - 1 : above + 1] if stable else _nearest_stable_range(loop, borders, above)
    crossovers = np.array(_roots(lambda w: np.log(np.maximum(abs(gain(w)), 1e-300)), grid))
    phases = np.angle(-gain(crossovers))
    phase, crossover = min(zip(phases, crossovers, strict=True), key=lambda x: abs(x[0]), default=(math.inf, math.nan))
    # A gain that stays at one or more however high the frequency goes unstable with the least delay.
    bears_delay = stable and bool(loop.period or abs(loop.D.item()) < 1)
    return Margins(
        stable=stable,
        gain=float(upper),
        lower_gain=float(lower),
        phase=float(phase if stable else -abs(phase)),
        crossover=float(crossover),
        delay=float((phases % (2 * math.pi) / crossovers).min(initial=math.inf)) if bears_delay else 0.0,
    )


def _response(loop: Linear) -> Callable[[ArrayLike], Complexes]:
    """The gain as a function of frequency. Where its terms cancel to rounding it has no phase, and is zero."""
    resolvent, c, d = Resolvent(loop.A), loop.C[0], loop.D.item()

    def gain(frequencies: ArrayLike) -> Complexes:
        s = 1j * np.atleast_1d(frequencies)
        x = resolvent(np.exp(s * loop.period) if loop.period else s, loop.B)[:, :, 0]
        with np.errstate(all="ignore"):  # At a pole the gain is infinite.
            return np.where(abs(total := c @ x + d) < 1e-13 * (abs(c) @ abs(x)), 0, total)

    return gain


def _near_one(values: Complexes) -> Bools:
    """Where a crossing may limit a stable loop: not where the gain is far below that at another crossing under one.

    A long delay has hundreds of those.
    """
    sizes, crosses = np.minimum(abs(values[:-1]), abs(values[1:])), values.imag[:-1] * values.imag[1:] < 0
    sure = crosses & (np.maximum(values.real[:-1], values.real[1:]) < 0)
    return abs(values) >= 0.2 * sizes[sure & (np.maximum(abs(values[:-1]), abs(values[1:])) < 0.9)].max(initial=0)


def _borders(loop: Linear, gain: Callable[[ArrayLike], Complexes], grid: Floats, wanted: Bools) -> Floats:
    """In order: zero, the factors on the gain that put a closed-loop pole on the border of stability, and infinity."""
    poles, errors, _ = spectrum(loop.A)
    at_rest = [0.0] * bool((abs(poles - bool(loop.period)) > errors).all())
    edges = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
    stretches = (grid[max(start - 1, 0) : stop + 1] for start, stop in edges)
    crossings = gain([*at_rest, *(w for each in stretches for w in _roots(lambda w: np.sin(np.angle(gain(w))), each))])
    real: Complexes = np.append(crossings, gain(math.pi / loop.period) if loop.period else loop.D + 0j)
    factors = -1 / real.real[(real.real < 0) & (abs(real.imag) < 1e-6 * abs(real))]
    return np.concatenate([[0.0], np.sort(factors[factors > 0]), [math.inf]])


def _nearest_stable_range(loop: Linear, borders: Floats, above: int) -> tuple[float, float]:
    """`above` is the place of the first border from one on."""
    found = []
    for place, way in ((above, -1), (above + 1, 1)):
        while 0 < place < len(borders):
            lower, upper = borders[place - 1 : place + 1]
            factor = math.sqrt(lower * upper) if lower and upper < math.inf else 2 * lower or min(upper / 2, 1)
            closed = replace(loop, C=loop.C * factor, D=loop.D * factor).closed()
            if not (unstable := int((closed.growth(closed.poles) >= 0).sum())):
                found.append((max(lower, 1 / upper), (lower, upper)))
                break
            place += way * math.ceil(unstable / 2)  # No more than a pair of poles crosses at one border.
    return min(found)[1] if found else (0.0, 0.0)


def _frequencies(loop: Linear, closed: Linear) -> Floats:
    """Well past every pole and zero on both sides, and close round each that rings."""
    rest = float(bool(loop.period))
    spectra = spectrum(loop.A), spectrum(closed.A)
    points = np.concatenate([*(values[abs(values - rest) > errors] for values, errors, _ in spectra), _zeros(loop)])
    points = np.log(points[abs(points) > 1e-12]) / loop.period if loop.period else points
    sizes = abs(points) if len(points) else np.ones(1) / (loop.period or 1)
    top = math.pi / loop.period if loop.period else sizes.max() * 1e4
    near = abs(points.imag)[:, None] + (abs(points.real) + 1e-9 * abs(points))[:, None] * np.linspace(-4, 4, 16)
    grid = np.concatenate([np.geomspace(min(sizes.min(), top) * 1e-4, top, 2000), near.ravel()])
    return np.unique(grid[(grid >= grid[0]) & (grid <= top)])


def _zeros(loop: Linear) -> Complexes:
    """Those away from rest."""
    zeros, rest = loop.zeros, float(bool(loop.period))
    return zeros[
        abs(zeros - rest) > 1e-12 * fastest_rate(abs(loop.A - rest * np.eye(len(loop.A))) + abs(loop.B @ loop.C))
    ]


def _roots(function: Callable[[ArrayLike], Floats], grid: Floats) -> list[float]:
    def single(frequency: float) -> float:
        return float(function(frequency)[0])

    values = function(grid)
    grid, values = grid[clear := abs(values) > 1e-9], values[clear]  # The sign of the others may be rounding's.
    changes = np.flatnonzero(values[:-1] * values[1:] < 0)
    brackets = [(grid[n], grid[n + 1]) for n in changes]
    for n in _near_misses(values):
        ends, side = (grid[n - 1], grid[n + 1]), np.sign(values[n])
        options = {"bounds": ends, "args": (side,), "options": {"xatol": 1e-6 * (ends[1] - ends[0])}}
        turn = scipy.optimize.minimize_scalar(lambda w, side: side * single(w), **options).x
        brackets += [(ends[0], turn), (turn, ends[1])]
    # A change of sign that is only rounding may be gone when the ends are worked out one at a time.
    sure = (ends for ends in brackets if single(ends[0]) * single(ends[1]) <= 0)
    return [scipy.optimize.brentq(single, *ends, xtol=1e-300, rtol=1e-14, disp=False) for ends in sure]


def _near_misses(values: Floats) -> list[int]:
    """Where the values turn back so near to zero that they may cross it twice between two points of the grid."""
    before, here, after = (each * np.sign(values[1:-1]) for each in (values[:-2], values[1:-1], values[2:]))
    bend = before + after - 2 * here
    return (np.flatnonzero((here <= before) & (here <= after) & (here < 4 * bend) & (bend > 1e-9)) + 1).tolist()
