"""A linear model from logged data."""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.errors import InputError, count, numbers, positive


def identify(
    inputs: Mapping[str, ArrayLike], outputs: Mapping[str, ArrayLike], period: float, *, order: int | None = None
) -> Linear:
    """System identification: estimate a linear model from recorded inputs and outputs.

    A sampled model from columns of departures from rest. Each input is taken to be held until the next sample.

    Without an `order`, the outputs are the whole state. With one, that many states are found from the past of both
    (predictor-based subspace identification), which holds for data from a closed loop too.
    """
    columns = [numbers(name, each) for name, each in (*inputs.items(), *outputs.items())]
    alike = inputs and outputs and len({each.shape for each in columns}) == 1
    if not (alike and columns[0].ndim == 1 and np.isfinite(columns).all()):
        raise InputError("inputs and outputs must each have columns of finite numbers, all of one length.")
    scales = np.maximum(np.sqrt(np.mean(np.square(columns), axis=1)), 1e-300)
    both, m = np.transpose(columns) / scales, len(inputs)
    past = 0 if order is None else max(20, 3 * count("order", order))
    if len(both) < (least := 3 * (past + 1) * both.shape[1]):
        raise InputError(f"it takes at least {least} samples, but there are {len(both)}.")
    u, y = np.hsplit(both[past:], [m])
    x = y if order is None else _states(both, m, past, int(order))
    causes = np.hstack([x, u])[:-1]
    if np.linalg.matrix_rank(causes, rtol=1e-9) < causes.shape[1]:
        raise InputError(
            "the data do not tell the inputs from the states. Add noise or a chirp to each input, and log again."
        )
    a, b = np.hsplit(_fitted(causes, x[1:]), [x.shape[1]])
    per_input, per_output = scales[:m], scales[m:, None]
    model = functools.partial(Linear, inputs=list(inputs), outputs=list(outputs), period=positive("period", period))
    if order is None:
        return model(per_output * a / per_output.T, per_output * b / per_input, states=list(outputs))
    states = [f"state{n + 1}" for n in range(len(a))]
    return model(a, b / per_input, per_output * _fitted(x, y), states=states)


def _fitted(causes: Floats, effects: Floats) -> Floats:
    return np.linalg.lstsq(causes, effects, rcond=1e-11)[0].T.astype(float)


def _states(both: Floats, inputs: int, past: int, order: int) -> Floats:
    """The directions of the past that best predict the future."""
    history = np.hstack([both[age : len(both) - past + age] for age in range(past)])
    predictor, width = _fitted(history, both[past:, inputs:]), both.shape[1]
    ahead = np.vstack([np.pad(predictor, ((0, 0), (width * step, 0)))[:, : width * past] for step in range(past)])
    directions, sizes, _ = np.linalg.svd(history @ ahead.T, full_matrices=False)
    if order > len(sizes) or sizes[order - 1] < 1e-9 * sizes[0]:
        raise InputError.of("order", f"is {order}, but the data show only {(sizes > 1e-9 * sizes[0]).sum()} states.")
    return directions[:, :order] * np.sqrt(len(history))
