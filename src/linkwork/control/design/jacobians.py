"""The Jacobian at an operating point, checked against its limits from either side.

Automatic differentiation at the point alone goes wrong in two ways. Where min, max or sign meet a tie, it blends
branches that may both be idle, so that a foot at rest in the air grips the ground. And sin(pi) is 1e-16, which no
later test can tell from a real link in small units.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from linkwork.arrays import Bools, Floats
from linkwork.errors import warn
from linkwork.solve.assembly.chart import Chart
from linkwork.solve.jacobian import Slopes

# How far the point is moved, as a share of each value; and the size that a zero counts as.
_NUDGE, _ZERO = 1e-13, 1e-60


def limiting_jacobian(
    chart: Chart, outputs: Sequence[str], inputs: Sequence[str], params: Mapping[str, float], point: Floats, at: Floats
) -> Floats:
    """Of the rates and `outputs`, along the independent states and `inputs`. `at` is the whole Jacobian there."""
    plant, size = chart.system, len(chart.names)
    columns = [*range(size), *(size + plant.inputs.index(name) for name in inputs)]
    # Unequal shares, so that no difference of two values stays at its tie.
    way = np.maximum(abs(point), _ZERO) * np.random.default_rng(0).uniform(1, 2, len(point))
    way[: len(plant.states)] = chart.basis @ way[chart.kept]
    angles = {name: x for name, x in {**plant.params, **params}.items() if _right_angles(x)}

    def nudged(share: float) -> Floats:
        turned = {name: x * (1 + share) for name, x in angles.items()}
        return chart.reduced(Slopes(plant, outputs, {**params, **turned})(point + share * way)[1])[:, columns]

    at = chart.reduced(at)[:, columns]
    with np.errstate(invalid="ignore"):
        above, below = (_limit(nudged(side * _NUDGE), nudged(3 * side * _NUDGE), at) for side in (1, -1))
        mean = (above + below) / 2
        kinks = ~_alike(above, below) & (abs(above - below) > 1e-6 * abs(mean).max(axis=1, keepdims=True))
        sound = _alike(at, above) | _alike(at, below) | _alike(at, mean) | ~np.isfinite(at)
    for row, column in np.argwhere(kinks)[:1]:
        name = f"the rate of {chart.names[row]}" if row < size else outputs[row - size]
        warn(
            f"{name} has a kink at the operating point: its slope along {(*chart.names, *inputs)[column]} is "
            f"{below[row, column]:.4g} on one side and {above[row, column]:.4g} on the other, so no linear model "
            "holds on both. Choose a point clear of the limit or the contact."
        )
    return np.where(sound, at, mean)


def _right_angles(value: float) -> bool:
    return 1 < abs(value) < 10 and abs(math.sin(2 * value)) < 1e-14


def _limit(near: Floats, far: Floats, otherwise: Floats) -> Floats:
    """An entry that changes with so small a move is made by that move, or by rounding. Its limit is zero."""
    return np.where(np.isfinite(near + far), np.where(abs(far - near) < 0.1 * abs(near), near, 0.0), otherwise)


def _alike(first: Floats, second: Floats) -> Bools:
    return abs(first - second) <= 1e-3 * abs(second)
