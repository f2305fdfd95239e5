"""The gain round a loop, and how far it is from instability."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np
import scipy.optimize

from linkwork.control.channel import Channel
from linkwork.control.closing import checked_parts, measurable
from linkwork.control.hardware import Actuator
from linkwork.control.linear import Linear
from linkwork.control.operating import About, levels, linearise, point_of, trim
from linkwork.control.wiring import Controllers, Wiring
from linkwork.errors import InputError, unknown
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import Floats, System
from linkwork.solve.requests import checked_system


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


def loop_gain(
    plant: System,
    controller: Controllers,
    *,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    about: About = None,
) -> Linear:
    """The linear model L of the loop that `close` would make, cut at the plant's inputs; `L.closed()` closes it.

    It is exact at the samples, with the delay and the actuators' lag. Limits are left out.
    """
    return next(loop_gains(plant, controller, period, delay, actuators, about, [{}]))


def loop_gains(
    plant: System,
    controller: Controllers,
    period: float | None,
    delay: float,
    actuators: Mapping[str, Actuator] | None,
    about: About,
    changes: Iterable[Mapping[str, float]],
) -> Iterator[Linear]:
    """Of one design, for each of these changes to the plant's parameters."""
    draft, measured = Draft(), dict[str, Expression]()

    def sense(channel: Channel, name: str) -> Expression:
        if name not in measurable(plant):
            raise unknown("signal", name, measurable(plant))
        return measured.setdefault(name, ca.SX.sym("y"))

    wiring = Wiring(draft, checked_system(plant), period, delay, sense, {}, limited=False)
    wiring.add(controller)
    timings = {tuple(each.nominal if each else 0.0 for each in (ch.period, ch.delay)) for ch in wiring.channels}
    if len(timings) > 1 or draft.arrays or draft.memory is not None or any(each.callback for each in draft.formulas):
        raise InputError("a loop gain needs controllers with one period and delay, and with no solver or table.")
    drives = [name for channel in wiring.channels for name in channel.drives if name in plant.inputs]
    lags = _lags(drives, checked_parts("actuators", actuators, Actuator, plant.inputs))
    [(period, delay)] = timings
    feedback = _linear_controller(wiring, column(measured.values()), levels(plant, about, list(measured)), drives)
    feedback, state = replace(feedback, period=period or None, C=-feedback.C, D=-feedback.D), point_of(plant, about)
    for params in changes:
        # A changed plant may need other commands to stay where it is.
        rest = (
            trim(plant, dict(zip(plant.states, state, strict=False)), free=drives, guess=about, params=params)
            if params
            else about
        )
        model = lags.then(linearise(plant, rest, inputs=drives, outputs=list(measured), params=params))
        yield (model.sampled(period, delay=delay) if period else model).then(feedback)


def _lags(drives: list[str], actuators: Mapping[str, Actuator]) -> Linear:
    lags = np.array([actuators.get(name, Actuator()).lag or 0.0 for name in drives])
    slow, pick = lags[lags > 0], np.eye(len(drives))[lags > 0]
    states = [name for name, lag in zip(drives, lags, strict=True) if lag]
    return Linear(np.diag(-1 / slow), pick / slow[:, None], pick.T, np.diag(lags == 0), states=states, inputs=drives)


def _linear_controller(wiring: Wiring, y: Expression, rest: Floats, drives: list[str]) -> Linear:
    """From the readings to the commands, at the second sample of a plant at rest."""
    draft = wiring.draft
    for name in drives:
        draft.output(f"({name})", next(each.commands[name] for each in wiring.channels if name in each.drives))
    wiring.connect()
    after = modes = column(draft.modes.values())
    for sampling in draft.samplings:
        after = ca.substitute(column((draft.modes | sampling.jump).values()), modes, after)
    both = ca.vertcat(after, ca.substitute(column(draft.outputs[f"({name})"] for name in drives), modes, after))
    t, _, _, inputs, params, constants = draft.symbols()
    values = [0.0, *(draft.values[name] for name in (*draft.inputs, *draft.params)), *(x for _, x in draft.constants)]
    function = ca.Function(
        "f", [modes, y, ca.vertcat(t, inputs, params, constants)], [after, ca.jacobian(both, ca.vertcat(modes, y))]
    )
    jacobian = function(function(0, rest, values)[0], rest, values)[1].full()
    size = modes.numel()
    # What reaches no command, such as a counter or a term that is only shown, is no part of the loop.
    kept = abs(jacobian[size:, :size]).any(axis=0)
    for _ in range(size):
        kept |= abs(jacobian[:size, :size][kept]).any(axis=0)
    # Nor is what no reading reaches, such as an integral whose gain is zero.
    reached = abs(jacobian[:size, size:]).any(axis=1)
    for _ in range(size):
        reached |= abs(jacobian[:size, :size][:, reached]).any(axis=1)
    (a, b), (c, d) = (np.hsplit(rows, [size]) for rows in np.vsplit(jacobian, [size]))
    kept &= reached
    states = [f"memory{number + 1}" for number in range(kept.sum())]
    return Linear(a[kept][:, kept], b[kept], c[:, kept], d, states=states, outputs=drives)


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
