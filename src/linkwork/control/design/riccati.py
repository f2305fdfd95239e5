"""Optimal gains for linear models: the linear quadratic regulator, and its dual, the Kalman filter."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike

from linkwork.arrays import Bools, Floats
from linkwork.control.design.balancing import (
    balance_system,
    blocks,
    fastest_rate,
    power_of_two,
    reached,
    rescaled,
    used,
)
from linkwork.control.design.controllability import Eigenmode
from linkwork.control.design.linear import Linear
from linkwork.control.design.spectrum import Complexes
from linkwork.errors import InputError, LinkworkError, listing, not_negative, numbers, unknown, warn

# A matrix, its diagonal, one number for all, or numbers by name.
Weights: TypeAlias = ArrayLike | Mapping[str, float]

# The largest residual of a solution that is accepted, as a share of the equation's terms.
_RESIDUAL = 1e-9


@dataclass(frozen=True, eq=False)
class Optimum:
    """A `gain`, the `solution` of the Riccati equation behind it, and the `poles` that it gives."""

    gain: Floats
    solution: Floats
    poles: Complexes


def weight_matrix(
    key: str,
    given: Weights,
    names: Sequence[str],
    others: Mapping[str, Floats] | None = None,
    *,
    definite: bool = False,
) -> Floats:
    """A weight may also be on one of the `others`, each of which is a combination of the `names`."""
    size = len(names)
    if isinstance(given, Mapping):
        rows = {**(others or {}), **dict(zip(names, np.eye(size), strict=True))}
        if strange := [name for name in given if name not in rows]:
            raise InputError.of(key, f"has the {unknown('name', strange[0], rows)}")
        parts = (not_negative(f"{key}.{name}", x) * np.outer(rows[name], rows[name]) for name, x in given.items())
        matrix = sum(parts, np.zeros((size, size)))
    elif (array := numbers(key, given)).shape in ((), (size,), (size, size)):
        matrix = array if array.ndim == 2 else np.diag(np.broadcast_to(array, size))
    else:
        raise InputError.of(
            key,
            f"has the shape {array.shape}, but must be one number, {size} numbers or {size} by {size}, "
            f"for {listing(names)}.",
        )
    if not np.isfinite(matrix).all() or abs(matrix - matrix.T).max() > 1e-9 * abs(matrix).max():
        raise InputError.of(key, "must be finite and symmetric.")
    # Scaled to a unit diagonal, so that weights of very different sizes are judged alike.
    scales = np.sqrt(np.where(np.diag(matrix), abs(np.diag(matrix)), 1))
    sizes, directions = np.linalg.eigh(matrix / np.outer(scales, scales))
    if sizes[0] <= (1e-12 if definite else -1e-9):
        name = names[int(abs(directions[:, 0]).argmax())]
        need = "above zero" if definite else "zero or more"
        raise InputError.of(key, f"must be {need} in every direction, but is not for {name}.")
    return (matrix + matrix.T) / 2


def lqr(model: Linear, *, state_cost: Weights = 1.0, input_cost: Weights = 1.0) -> Optimum:
    """Design a linear quadratic regulator for a linear model.

    Design u = -gain @ x to minimise the integral of x'Qx + u'Ru; or for a sampled model, its sum over samples.

    Each cost is a matrix, its diagonal, a number, or weights by name. A name may also be an output of the model.
    A position that nothing depends on may have no weight. It then gets no gain, and is left to drift.
    """
    plain = {
        name: row
        for name, row, direct in zip(_linear(model).outputs, model.C, model.D, strict=True)
        if not direct.any()
    }
    if not model.inputs:
        raise InputError("the model has no input to control it by.")
    q = weight_matrix("state_cost", state_cost, model.states, plain)
    r = weight_matrix("input_cost", input_cost, model.inputs, definite=True)
    kept = ~_idle(model, used(model.B), used(q)) & ~_adrift(model, used(q))
    unmoved, unweighed = _obstacles(_part(model, kept), q[np.ix_(kept, kept)])
    if unmoved:  # It may be a momentum that is kept, which an unweighted speed takes up, as a reaction wheel's does.
        kept[kept] = ~_adrift(_part(model, kept), used(q)[kept])
        unmoved, unweighed = _obstacles(_part(model, kept), q[np.ix_(kept, kept)])
    if unmoved:
        raise InputError(f"the plant cannot be stabilised: {unmoved} cannot be controlled by {listing(model.inputs)}.")
    if unweighed:
        raise InputError.of("state_cost", f"puts no weight on {unweighed}, which would never settle.")
    return _optimum(model, q, r, kept)


def kalman(model: Linear, *, process_noise: Weights, measurement_noise: Weights) -> Optimum:
    """Design a steady-state Kalman filter for a linear model.

    Design the estimate x' = A x + B u + gain @ (y - C x - D u). The `solution` is the covariance of its error.

    The noises are white, on the states' rates and on the outputs. Each is a covariance for a sampled model, and else
    a spectral density, given as the costs of `lqr` are. Process noise may also be named after an input.
    """
    pushes = dict(zip(_linear(model).inputs, model.B.T, strict=True))
    q = weight_matrix("process_noise", process_noise, model.states, pushes)
    r = weight_matrix("measurement_noise", measurement_noise, model.outputs, definite=True)
    dual = Linear(model.A.T, model.C.T, period=model.period, states=model.states)
    kept = ~_idle(model, used(model.B) | used(q), used(model.C.T))
    unseen, unshaken = _obstacles(_part(dual, kept), q[np.ix_(kept, kept)])
    if unseen:
        raise InputError(f"the state cannot be estimated: {unseen} does not show in {listing(model.outputs)}.")
    if unshaken:
        raise InputError.of("process_noise", f"does not reach {unshaken}, so it would go uncorrected.")
    found = _optimum(dual, q, r, kept)
    return replace(found, gain=found.gain.T)


def finite_horizon(steps: Sequence[Sequence[Floats]], q: Floats, r: Floats, p: Floats) -> list[tuple[Floats, Floats]]:
    """For each step's A and B, the gain and the cost of departing from it, by Riccati's recursion back from `p`."""
    found: list[tuple[Floats, Floats]] = []
    for a, b in reversed(steps):
        block = r + b.T @ p @ b
        gain = np.linalg.solve(block, b.T @ p @ a)
        p = q + gain.T @ r @ gain + (a - b @ gain).T @ p @ (a - b @ gain)
        found.append((np.asarray(gain, float), block))
    return found[::-1]


def _linear(model: Linear) -> Linear:
    if not isinstance(model, Linear):
        raise InputError(f"give a Linear model, as from linearise or Linear(A, B), not {model!r:.200}.")
    return model


def _part(model: Linear, kept: Bools) -> Linear:
    states = np.compress(kept, model.states).tolist()
    return Linear(model.A[np.ix_(kept, kept)], model.B[kept], period=model.period, states=states)


def _growths(model: Linear) -> Floats:
    """For each state, the fastest growth in its block of A."""
    found = np.zeros(len(model.A))
    for block in blocks(model.A):
        part = _part(model, np.isin(np.arange(len(found)), block))
        found[block] = part.growth(part.poles).max()
    return found


def _idle(model: Linear, pushed: Bools, watched: Bools) -> Bools:
    """The states that nothing reaches and that lead to nothing that matters. They may rest, but must not grow."""
    driven = reached(model.A, pushed)
    return ~reached(model.A.T, driven | watched | (_growths(model) > 0))


def _adrift(model: Linear, weighed: Bools) -> Bools:
    """The pure integrators that have no weight and that nothing depends on, such as a wheel's angle."""
    return ~weighed & weighed.any() & ~used((model.A - np.eye(len(weighed)) * bool(model.period)).T)


def _obstacles(model: Linear, q: Floats) -> tuple[Eigenmode | None, Eigenmode | None]:
    """A mode that is not stable and cannot be moved, and one on the border of stability that costs nothing."""
    unmoved = (mode for mode in model.uncontrollable() if model.growth(mode.pole) >= 0)
    free = (mode for mode in replace(model, C=q).unobservable() if model.growth(mode.pole) == 0)
    return next(unmoved, None), next(free, None)


def _optimum(model: Linear, q: Floats, r: Floats, kept: Bools) -> Optimum:
    """Only the `kept` states that lead to a cost or to an instability enter the equation. The others get no gain."""
    kept = kept & reached(model.A.T, kept & (used(q) | (_growths(model) >= 0)))
    gain, p, both = np.zeros(model.B.T.shape), np.zeros(q.shape), np.ix_(kept, kept)
    if kept.any():
        gain[:, kept], p[both] = _solved(_part(model, kept), q[both], r)
    return Optimum(gain, p, replace(model, A=model.A - model.B @ gain).poles)


def _solved(model: Linear, q: Floats, r: Floats) -> tuple[Floats, Floats]:
    """The gain and the solution. They are found in balanced units of the states, the inputs and time."""
    whitening = np.linalg.inv(np.linalg.cholesky(r)).T
    b, motion = model.B @ whitening, model.A - np.eye(len(q)) * bool(model.period)
    rate = float(power_of_two(fastest_rate(np.block([[motion, b @ b.T], [q, motion.T]]))))
    scales = balance_system(motion / rate, b / rate**0.5, np.sqrt(abs(np.diag(q)) / rate)[None], 1.0)
    tick, squares = 1.0 if model.period else 1 / rate, np.outer(scales, scales)
    balanced = Linear(rescaled(model.A, scales) * tick, b / scales[:, None] * tick**0.5, period=model.period)
    gain, p = _checked(balanced, q * squares * tick)
    return whitening @ gain / scales / tick**0.5, p / squares


def _checked(model: Linear, q: Floats) -> tuple[Floats, Floats]:
    """For R = I. SciPy's answer can be far off with no sign of it, so it only starts Newton's method.

    That converges from any gain that stabilises, so the last start is the solution for a better conditioned cost.
    """
    solve = scipy.linalg.solve_discrete_are if model.period else scipy.linalg.solve_continuous_are
    stabilising = []
    for cost, balanced in ((q, False), (q, True), (q + np.eye(len(q)), False)):
        # The residual and the poles judge each result, so the solvers' own complaints are not needed.
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(np.linalg.LinAlgError, ValueError):
            start = solve(model.A, model.B, cost, np.eye(len(model.inputs)), balanced=balanced)
            for miss, gain, p in _newton(model, q, start):
                if not replace(model, A=model.A - model.B @ gain).stable:
                    break
                stabilising.append((miss, gain, p))
        if any(miss <= _RESIDUAL for miss, *_ in stabilising):
            break
    cure = "Bring the weights nearer to each other, or simplify the model."
    if not stabilising:
        raise LinkworkError(f"the Riccati equation is too ill-conditioned to solve. {cure}")
    miss, gain, p = min(stabilising, key=lambda each: each[0])
    if miss > _RESIDUAL:
        warn(f"the Riccati equation is ill-conditioned: the gain stabilises, but may be far from the optimum. {cure}")
    return gain, p


def _newton(model: Linear, q: Floats, p: Floats) -> Iterator[tuple[float, Floats, Floats]]:
    """The residual, the gain and the solution at each step of Kleinman's or Hewer's method, until it gains no more."""
    a, b, unit, last = model.A, model.B, np.eye(len(q)), np.inf
    for _ in range(60):
        gain = np.linalg.solve(np.eye(b.shape[1]) + b.T @ p @ b, b.T @ p @ a) if model.period else b.T @ p
        # A sampled model is written as its change over a period, lest p drown the other terms when that is short.
        change = a - unit * bool(model.period) - b @ gain
        residual, terms = (
            f.T @ x + x @ f + f.T @ x @ f * bool(model.period) + k.T @ k + cost
            for f, x, k, cost in ((change, p, gain, q), map(abs, (change, p, gain, q)))
        )
        sizes = np.sqrt(np.diag(terms) + 1e-6 * terms.max() + 1e-300)
        if model.period:
            step = scipy.linalg.solve_discrete_lyapunov((unit + change).T, residual)
        else:
            step = scipy.linalg.solve_continuous_lyapunov(change.T, -residual)
        # A small residual can hide a large error, so the next step must also move the gain by under a thousandth.
        doubt = abs(b.T @ step).max() / (abs(b.T @ p).max() + 1e-300)
        miss = float(max(abs(residual / np.outer(sizes, sizes)).max(), 1e3 * _RESIDUAL * doubt))
        if last <= _RESIDUAL and not miss < last / 2:
            return
        yield (last := miss), np.asarray(gain, float), p
        p = p + (step + step.T) / 2
