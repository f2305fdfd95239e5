"""Mu-synthesis by D-K iteration: H-infinity designs (K) in turn with scales (D) that bring their norm down to mu."""

import math
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from linkwork.control.design.linear import Linear
from linkwork.control.design.mixed_sensitivity import Synthesis, balanced, require_stabilisable
from linkwork.control.design.scalings import Scalings
from linkwork.control.design.structured_singular_value import UncertainLoop, uncertain_loop
from linkwork.control.design.uncertainty import covering
from linkwork.errors import InputError, extra

_MOST_ROUNDS, _MOST_STATES = 30, 8
_FIRST_LEVELS = 1e-3, 1e9
_PROGRESS = 0.002  # The share by which a round must lower the bound.
_LEVEL = 0.003  # The share to which a K step finds its level.
_PRICE = 0.01  # The share by which a smaller controller may raise mu.


def mu_synthesis(
    models: Sequence[Linear], on_error: Linear, on_effort: Linear, period: float, delay: float
) -> Synthesis:
    """One controller for all these plants and those between them. Its `norm` is its mu, which is a local optimum.

    If that is under one, then so is the peak of [on_error S, on_effort K S] with each of the plants.
    """
    if (size := len(models[0].A)) > _MOST_STATES:
        raise InputError(
            f"mu-synthesis takes a plant of up to {_MOST_STATES} states, but this has {size}. Use HInfinity."
        )
    require_stabilisable(models[0])
    if all((each.growth(each.poles) == 0).any() for each in models):  # The controller would cancel it.
        raise InputError(
            "mu-synthesis needs a plant with no pole on the imaginary axis. Give it a little damping or a spring."
        )
    own = models[0].poles
    corners = abs(np.concatenate([own[models[0].growth(own) != 0], on_error.poles, on_effort.poles]))
    rate = float(np.exp(np.log(corners).mean()))
    weights = _faster(on_error, 1 / rate), _faster(on_effort, 1 / rate)
    found = _iterated(uncertain_loop(covering(models, rate), *weights, period * rate, delay * rate))
    return replace(found, controller=_faster(found.controller, rate))


def _faster(model: Linear, factor: float) -> Linear:
    return replace(model, A=model.A * factor, B=model.B * factor)


def _iterated(loop: UncertainLoop) -> Synthesis:
    pade = Linear.from_transfer(*_control().pade(loop.late, 2)).to_control()
    plant = loop.whole.to_control() * _control().append(_gain(np.eye(loop.uncertain + 1)), pade)
    if not (controller := _best(plant, None, *_FIRST_LEVELS)):
        raise InputError.of("ranges", "hold a plant that no controller was found to stabilise. Narrow them.")
    scalings, level, frequencies = Scalings.none(loop.uncertain), math.inf, loop.frequencies
    kept = controller
    for _ in range(_MOST_ROUNDS if loop.uncertain else 0):
        before, (scalings, level) = level, scalings.tuned(frequencies, loop.closed(controller, frequencies))
        if level < before:  # It may not be, since only the D step has the exact delay.
            kept = controller
        if level > before * (1 - _PROGRESS) or not (better := _best(plant, _frame(scalings), level / 2, level * 1.05)):
            break
        controller = better
    return _reduced(loop, plant, kept)


def _best(plant: Any, frame: Any, low: float, high: float) -> Linear | None:
    """The K step: the controller that shows the lowest level of mu in this frame of scalings, by bisection."""
    best, count = None, plant.ninputs - 2
    while high > low * (1 + _LEVEL):
        middle = math.sqrt(low * high)
        shrunk = np.diag([1 / middle] * (plant.noutputs - 1) + [1]) * plant
        if found := _within_one(shrunk if frame is None else frame.lft(shrunk, count, count)):
            best, high = found, middle
        else:
            low = middle
    return best


def _frame(scalings: Scalings) -> Any:
    """From the scaled w and the true z to the scaled z and the true w, for each uncertain number in turn."""
    control, one, frames = _control(), _gain(np.eye(1)), []
    for scale, turn in scalings.filters():
        d = scale.to_control()
        turned = _gain(np.eye(2)[::-1]) + np.array([[1], [-1]]) * turn.to_control() * np.array([[1, 1]])
        frames.append(control.append(d, one) * turned * control.append(d**-1, one))
    by_kind = np.eye(2 * len(frames))[np.arange(2 * len(frames)).reshape(-1, 2).T.ravel()]
    return by_kind * control.append(*frames) * by_kind.T


def _within_one(plant: Any) -> Linear | None:
    """A controller that keeps the norm under one, if there is any.

    SB10FD does not always notice that there is none, so its answer is checked. SB10AD does check, but with this many
    disturbances it refuses levels that can be reached.
    """
    slycot = extra("slycot", "mu-synthesis", "control")
    matrices = balanced(Linear(plant.A, plant.B, plant.C, plant.D), 1.0)
    plant = _control().ss(*matrices)
    try:
        found = slycot.sb10fd(plant.nstates, plant.ninputs, plant.noutputs, 1, 1, 1.0, *matrices)[:4]
        closed = plant.lft(_control().ss(*found), 1, 1)
        sound = (closed.poles().real < 0).all() and _control().linfnorm(closed, 1e-4)[0] < 1 + _LEVEL
    except (ArithmeticError, ValueError):
        return None
    return Linear(*found) if sound else None


def _reduced(loop: UncertainLoop, plant: Any, controller: Linear) -> Synthesis:
    """With the fewest states that nearly keep its mu. The scales have given it many, and some are very fast."""
    slycot = extra("slycot", "mu-synthesis", "control")

    def stabilises(model: Linear) -> bool:
        return bool((plant.lft(model.to_control(), 1, 1).poles().real < 0).all())

    if not stabilises(controller):  # Mu means nothing then.
        raise InputError("no controller was found: the solver's leaves the loop unstable. Ease the weights.")
    mu, size = loop.mu(controller), len(controller.A)
    most = mu * (1 + _PRICE) if mu >= 1 else min(mu * (1 + _PRICE), (mu + 1) / 2)
    for order in range(max(1, int((controller.poles.real >= 0).sum())), size):
        a, b, c, d = balanced(controller, 1.0)
        smaller = Linear(*slycot.ab09nd("C", "N", "N", size, 1, 1, a, b, c, d.copy(), nr=order)[1:5])
        if stabilises(smaller) and (own := loop.mu(smaller, give_up=most)) <= most:
            return Synthesis(smaller, own)
    return Synthesis(controller, mu)


def _control() -> ModuleType:
    return extra("control", "mu-synthesis", "control")


def _gain(matrix: Any) -> Any:
    return _control().ss([], [], [], matrix)
