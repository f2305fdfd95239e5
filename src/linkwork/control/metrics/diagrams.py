"""The numbers behind the classical plots of a loop gain."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.spectrum import Complexes
from linkwork.control.metrics.margins import Margins, margins
from linkwork.errors import InputError

_POINTS = 1000


class Step(NamedTuple):
    t: Floats
    y: Floats
    caption: str = "closed loop, after a unit step"


@dataclass(frozen=True, eq=False, repr=False)
class Diagrams:
    """`lw.plot` draws them.

    Attributes:
        frequencies, response: in rad/s, and the complex gain at each. These are the Nyquist plot.
        magnitude, phase: the Bode plot, in decibels and in degrees. The phase has no jumps of a turn.
        factors, locus: the closed loop's poles, as (factors, poles), when the gain is multiplied by each factor.
        step: the closed loop's response, as the times `t` and the values `y`.
    """

    loop: Linear
    margins: Margins
    frequencies: Floats
    response: Complexes
    magnitude: Floats
    phase: Floats
    factors: Floats
    locus: Complexes
    step: Step

    def __repr__(self) -> str:
        return f"Diagrams({self.loop!r}, {self.margins!r})"


def diagrams(loop: Linear) -> Diagrams:
    """The Bode and Nyquist plots, the root locus and the closed loop's step response, of a loop gain."""
    if isinstance(loop, Linear) and loop.D.shape != (1, 1):
        raise InputError(f"{loop} has several inputs or outputs. Pick one of each, as in model[output, input].")
    found, closed = margins(loop), loop.closed()
    frequencies = _frequencies(loop, closed, found)
    response = loop.response(frequencies)[:, 0, 0]
    frequencies, response = (each[np.isfinite(response) & (response != 0)] for each in (frequencies, response))
    if not len(response):
        raise InputError("the gain is zero at every frequency, so there is no loop to draw.")
    phase = _phase(response)
    # Whole turns are chosen so that the phase margin is measured from -180 degrees.
    anchor = np.interp(found.crossover, frequencies, phase) if math.isfinite(found.crossover) else phase[0] - 90
    phase -= 360 * np.round((anchor + 180) / 360)
    magnitude = 20 * np.log10(abs(response))
    return Diagrams(loop, found, frequencies, response, magnitude, phase, *_locus(loop), step_of(closed))


def _phase(response: Complexes) -> Floats:
    """In degrees. Its jump is downward at an undamped pole and upward at such a zero, as with a little damping."""
    steps, sizes = np.angle(response[1:] / response[:-1], deg=True), np.pad(np.log(abs(response)), 1, "edge")
    at_peak = sizes[1:-2] + sizes[2:-1] > sizes[:-3] + sizes[3:]
    steps = np.where(abs(steps) > 170, steps % np.where(at_peak, -360, 360), steps)
    return np.cumsum(np.append(np.angle(response[0], deg=True), steps))


def as_rates(model: Linear, points: Complexes) -> Complexes:
    """Poles or zeros in 1/s. Those of a sampled model are ln(z) / period, which for a pure delay is far to the left."""
    if not model.period:
        return points
    return (np.log(np.where(abs(points) > 1e-30, points, 1e-30) + 0j) / model.period).astype(complex)


def _frequencies(loop: Linear, closed: Linear, found: Margins) -> Floats:
    """From well below the slowest corner to well above the fastest, and closely round each that rings."""
    points = as_rates(loop, np.concatenate([loop.poles, loop.zeros, closed.poles]))
    sizes = np.append(abs(points), found.crossover if math.isfinite(found.crossover) else [])
    sizes = sizes[sizes > 1e-7 * sizes.max()] if sizes.any() else np.ones(1)
    top = math.pi / loop.period if loop.period else 30 * sizes.max()
    bottom = min(sizes.min() / 30, top / 100)
    near = abs(points.imag)[:, None] + (abs(points.real) + 1e-4 * abs(points))[:, None] * np.linspace(-4, 4, 24)
    # A delay turns the phase at a steady rate, by up to half a turn for each state.
    even = np.linspace(0, top, 4 * len(loop.A)) if loop.period else np.empty(0)
    grid = np.concatenate(
        [np.geomspace(bottom, top, _POINTS), near[abs(points.imag) > 3 * abs(points.real)].ravel(), even]
    )
    return np.unique(grid[(grid >= bottom) & (grid <= top)])


def _locus(loop: Linear) -> tuple[Floats, Complexes]:
    """Each column follows one pole. Fewer factors are tried for a large model."""
    size = len(loop.A)
    half = int(np.clip(3e8 / (size + 1) ** 3, 6, _POINTS // 2))
    factors = np.append(0, 10 ** (4 * np.linspace(-1, 1, 2 * half + 1) * abs(np.linspace(-1, 1, 2 * half + 1)) ** 0.5))
    factors = factors[abs(1 + factors * loop.D.item()) > 1e-9]

    @functools.cache
    def poles_at(factor: float) -> Complexes:
        return np.linalg.eigvals(loop.A - loop.B @ loop.C * (factor / (1 + factor * loop.D.item()))).astype(complex)

    for _ in range(10 if half > 100 else 0):  # Where branches meet, they move as the square root of the factor.
        meets = np.flatnonzero(np.diff([np.count_nonzero(poles_at(each).imag) for each in factors]))
        factors = np.union1d(factors, (factors[meets] + factors[meets + 1]) / 2)
    rows: list[Complexes] = []
    for poles in map(poles_at, factors):
        rows.append(poles[scipy.optimize.linear_sum_assignment(abs(rows[-1][:, None] - poles))[1]] if rows else poles)
    return factors, np.array(rows)


def step_of(model: Linear) -> Step:
    """Exactly, until a little after it has settled; or if it does not, for long enough to see that."""
    rates = as_rates(model, model.poles)
    rates = rates[abs(rates) > 1e-9 * abs(rates).max(initial=0)]
    if not len(rates):
        return _stepped(model, 20 * (model.period or 0.05))
    if not model.stable:
        growth = rates.real.max()
        return _stepped(model, 4 / growth if growth > 1e-6 * abs(rates).max() else 20 / abs(rates).min())
    step = _stepped(model, 8 / abs(rates.real).min())
    final = step.y[-1]
    for _ in range(3):
        away = np.flatnonzero(abs(step.y - final) > 0.005 * abs(step.y).max())
        step = _stepped(model, 1.3 * step.t[min(away.max(initial=0) + 1, len(step.t) - 1)])
    return step


def _stepped(model: Linear, until: float) -> Step:
    model = model if model.period else model.sampled(until / _POINTS)
    samples, size = max(20, math.ceil(until / (period := float(model.period or 0)))), len(model.A)
    stride = math.ceil(samples / (2 * _POINTS))
    carry = np.linalg.matrix_power(np.block([[model.A, model.B], [np.eye(1, size + 1, size)]]), stride)
    states = [np.eye(size + 1)[-1]]
    for _ in range(samples // stride):
        states.append(carry @ states[-1])
    return Step(np.arange(len(states), dtype=float) * stride * period, np.array(states) @ np.append(model.C, model.D))


def cut_at(loop: Linear, place: int) -> Linear:
    """The gain round one of its inputs, with the loops through all the others closed."""
    return loop.feedback(np.diag(np.arange(len(loop.inputs)) != place) * 1.0)[place, place]


def with_step(found: Diagrams, model: Linear, delay: float, caption: str) -> Diagrams:
    """With the response of another model in place of the closed loop's. It is of a reading that is `delay` old."""
    t, y, _ = step_of(model)
    return replace(found, step=Step(t[t >= delay - 1e-12] - delay, y[t >= delay - 1e-12], caption))
