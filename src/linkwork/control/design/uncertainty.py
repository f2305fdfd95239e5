"""A set of plants as one transfer function whose coefficients lie in intervals.

Intervals on A and B would do too, but they cover far more. A pole's 1 / inertia multiplies both gravity and the torque,
so they would pair the quickest fall with the weakest push. Its coefficients are the inertia, damping and stiffness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.errors import InputError

# Coefficients that vary by less than this share, or follow others as closely, do so exactly but for rounding.
_ROUNDING = 1e-8


@dataclass(frozen=True)
class UncertainPlant:
    """The plants `centre` + d1 `directions[0]` + d2 `directions[1]` + ..., for real numbers d from -1 to 1.

    Each of those has a row for the numerator and one for the denominator, with the highest power first.
    """

    centre: Floats
    directions: Floats


def covering(models: Sequence[Linear], rate: float) -> UncertainPlant:
    """The set that holds these models of one input and one output, with time in units of 1 / rate."""
    if len({len(each.A) for each in models}) > 1:
        raise InputError.of("ranges", "change the number of states of the plant's linear model. Narrow them.")
    flat = np.array([_coefficients(each, rate).ravel() for each in models])
    # A fraction may be divided by any coefficient that keeps its sign. Take the first that leaves the fewest varying.
    steady = np.flatnonzero((flat > 0).all(axis=0) | (flat < 0).all(axis=0))
    boxes = (_box(flat / flat[:, [place]]) for place in steady)
    centre, directions = min(boxes, key=lambda box: len(box[1]))
    leading = centre.reshape(2, -1)[1, 0]
    return UncertainPlant(centre.reshape(2, -1) / leading, directions.reshape(-1, 2, len(centre) // 2) / leading)


def _coefficients(model: Linear, rate: float) -> Floats:
    """By the Markov parameters, which keep a numerator's leading zeros exact."""
    a, b, size = model.A / rate, model.B / rate, len(model.A)
    denominator = np.atleast_1d(np.poly(model.poles / rate).real)
    markov = [model.D.item(), *((model.C @ np.linalg.matrix_power(a, power) @ b).item() for power in range(size))]
    numerator, terms = (
        np.convolve(*pair)[: size + 1] for pair in ((denominator, markov), (abs(denominator), np.abs(markov)))
    )
    sizes = np.poly(-abs(model.poles / rate))
    found = np.array([numerator, denominator])
    return np.where(abs(found) > 1e-12 * np.array([terms, np.atleast_1d(sizes)]), found, 0.0)


def _box(points: Floats) -> tuple[Floats, Floats]:
    """The centre and the half edges of a box round the points.

    It has an interval on each of a few coefficients, and the others follow from those. Principal axes would make a
    smaller box, but its corners can hold what no plant has, such as an inertia below zero.
    """
    spread = (points - points[0]) / np.maximum(abs(points).max(axis=0), 1e-300)
    triangle, order = scipy.linalg.qr(spread, mode="r", pivoting=True)
    free = order[: np.count_nonzero(abs(np.diag(triangle)) > _ROUNDING)]
    if not len(free):
        return points[0], points[:0]
    shares = spread[:, free]
    slopes = np.linalg.lstsq(shares, points - points[0], rcond=None)[0]
    low, high = shares.min(axis=0), shares.max(axis=0)
    return points[0] + (low + high) / 2 @ slopes, (high - low)[:, None] / 2 * slopes
