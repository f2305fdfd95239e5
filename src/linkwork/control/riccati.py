"""Optimal gains for linear models: the linear quadratic regulator, and its dual, the Kalman filter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from linkwork.control.linear import Linear
from linkwork.errors import InputError, LinkworkError, listing, not_negative, numbers, unknown
from linkwork.model.system import Floats

# A matrix, its diagonal, one number for all, or numbers by name.
Weights: TypeAlias = ArrayLike | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Optimum:
    """A `gain`, the `solution` of the Riccati equation behind it, and the `poles` that it gives."""

    gain: Floats
    solution: Floats
    poles: Any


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
            raise InputError(f"{key} has the {unknown('name', strange[0], rows)}", key=key)
        parts = (not_negative(f"{key}.{name}", x) * np.outer(rows[name], rows[name]) for name, x in given.items())
        matrix = sum(parts, np.zeros((size, size)))
    elif (array := numbers(key, given)).shape in ((), (size,), (size, size)):
        matrix = array if array.ndim == 2 else np.diag(np.broadcast_to(array, size))
    else:
        raise InputError(
            f"{key} has the shape {array.shape}, but must be one number, {size} numbers or {size} by {size}, "
            f"for {listing(names)}.",
            key=key,
        )
    if not np.isfinite(matrix).all() or abs(matrix - matrix.T).max() > 1e-9 * abs(matrix).max():
        raise InputError(f"{key} must be finite and symmetric.", key=key)
    # Scaled to a unit diagonal, so that weights of very different sizes are judged alike.
    scales = np.sqrt(np.where(np.diag(matrix), abs(np.diag(matrix)), 1))
    sizes, directions = np.linalg.eigh(matrix / np.outer(scales, scales))
    if sizes[0] <= (1e-12 if definite else -1e-9):
        name = names[int(abs(directions[:, 0]).argmax())]
        need = "above zero" if definite else "zero or more"
        raise InputError(f"{key} must be {need} in every direction, but is not for {name}.", key=key)
    return (matrix + matrix.T) / 2


def lqr(model: Linear, *, state_cost: Weights = 1.0, input_cost: Weights = 1.0) -> Optimum:
    """Design u = -gain @ x to minimise the integral of x'Qx + u'Ru; or for a sampled model, its sum over samples.

    Each cost is a matrix, its diagonal, a number, or weights by name. A name may also be an output of the model.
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
    for mode in model.uncontrollable():
        if model.growth(mode.pole) >= 0:
            raise InputError(f"the plant cannot be stabilised: {mode} cannot be controlled by {listing(model.inputs)}.")
    for mode in Linear(model.A, model.B, _root(q), states=model.states).unobservable():
        if model.growth(mode.pole) == 0:
            raise InputError(f"state_cost puts no weight on {mode}, which would never settle.", key="state_cost")
    return _solved(model, q, r)


def kalman(model: Linear, *, process_noise: Weights, measurement_noise: Weights) -> Optimum:
    """Design the estimate x' = A x + B u + gain @ (y - C x - D u). The `solution` is the covariance of its error.

    The noises are white, on the states' rates and on the outputs. Each is a covariance for a sampled model, and else
    a spectral density, given as the costs of `lqr` are. Process noise may also be named after an input.
    """
    pushes = dict(zip(_linear(model).inputs, model.B.T, strict=True))
    q = weight_matrix("process_noise", process_noise, model.states, pushes)
    r = weight_matrix("measurement_noise", measurement_noise, model.outputs, definite=True)
    for mode in model.unobservable():
        if model.growth(mode.pole) >= 0:
            raise InputError(f"the state cannot be estimated: {mode} does not show in {listing(model.outputs)}.")
    for mode in Linear(model.A, _root(q), states=model.states).uncontrollable():
        if model.growth(mode.pole) == 0:
            raise InputError(f"process_noise does not reach {mode}, so it would go uncorrected.", key="process_noise")
    dual = _solved(Linear(model.A.T, model.C.T, period=model.period), q, r)
    return replace(dual, gain=dual.gain.T)


def _linear(model: Linear) -> Linear:
    if not isinstance(model, Linear):
        raise InputError(f"give a Linear model, as from linearise or Linear(A, B), not {model!r:.200}.")
    return model


def _root(matrix: Floats) -> Floats:
    """A symmetric matrix with the same null space and with all other directions weighed alike."""
    scales = np.sqrt(np.where(np.diag(matrix) > 0, np.diag(matrix), 1))
    sizes, directions = np.linalg.eigh(matrix / np.outer(scales, scales))
    basis = np.linalg.qr(directions[:, sizes > 1e-12] * scales[:, None])[0]
    return basis @ basis.T


def _solved(model: Linear, q: Floats, r: Floats) -> Optimum:
    a, b = model.A, model.B
    try:
        p = (scipy.linalg.solve_discrete_are if model.period else scipy.linalg.solve_continuous_are)(a, b, q, r)
        gain = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a) if model.period else np.linalg.solve(r, b.T @ p)
        poles = np.sort_complex(np.linalg.eigvals(a - b @ gain))
        if (model.growth(poles) <= 0).all():
            return Optimum(gain, p, poles)
    except (np.linalg.LinAlgError, ValueError):
        pass
    raise LinkworkError("the Riccati equation is too ill-conditioned to solve. Bring the weights nearer to each other.")
