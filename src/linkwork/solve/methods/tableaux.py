"""Explicit Runge-Kutta methods, as data."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Bools, Floats
from linkwork.solve.methods import dop853

# The weight of each stage that has one.
Row: TypeAlias = Mapping[int, float]


@dataclass(frozen=True, eq=False)
class Tableau:
    """Stage 0 is the derivative at the start; stage s is taken at time c[s - 1] and with the weights a[s - 1].

    Stage `last` is at the end of the step, so that its weights are the step's and the next step reuses it.
    Any stages after it are for dense output only.
    """

    order: int
    a: tuple[Row, ...]
    c: tuple[float, ...]
    last: int
    errors: tuple[Row, ...] = ()
    error_order: int = 0
    corrections: tuple[Row, ...] = ()

    @functools.cached_property
    def interpolant(self) -> list[Row]:
        """Row j gives the coefficient of s^(j + 1) in (x(t + s h) - x(t)) / h.

        It is Hermite's cubic through the ends, plus the corrections, which are multiplied by s^2 (1 - s)^2 and
        then by s and 1 - s in turn. A first-order method has the straight line.
        """
        start, step, end = (self._vector(row) for row in ({0: 1.0}, self.a[self.last - 1], {self.last: 1.0}))
        nested = [step, start - step, 2 * step - start - end, *map(self._vector, self.corrections)]
        nested = nested if self.order > 1 else nested[:1]
        factor, total = np.ones(1), np.zeros((len(nested) + 1, len(step)))
        for depth, term in enumerate(nested):
            factor = np.convolve(factor, (1, -1) if depth % 2 else (0, 1))
            total[: len(factor)] += np.outer(factor, term)
        return [{stage: weight for stage, weight in enumerate(row) if abs(weight) > 1e-15} for row in total[1:]]

    def _vector(self, row: Row) -> Floats:
        return np.array([row.get(stage, 0.0) for stage in range(len(self.a) + 1)])

    def stable_radius(self, direction: complex = -1.0) -> float:
        """How far z can go in a direction before a step amplifies more than the true solution does."""
        radii = np.arange(1, 120_000) * 1e-4
        return float(radii[self.amplifies(radii * direction).argmax()])

    def amplifies(self, z: NDArray[np.inexact]) -> Bools:
        """Whether one step multiplies x by more than the true solution does, when h x' = z x."""
        stages = [np.ones_like(z)]
        with np.errstate(all="ignore"):
            for row in self.a[: self.last]:
                stages.append(1 + z * sum(weight * stages[stage] for stage, weight in row.items()))
            return np.abs(stages[-1]) > np.maximum(1, np.exp(np.real(z))) * (1 + 1e-6)


def _rows(*rows: list[float]) -> tuple[Row, ...]:
    return tuple({stage: weight for stage, weight in enumerate(row) if weight} for row in rows)


EULER = Tableau(order=1, a=_rows([1]), c=(1,), last=1)

RK4 = Tableau(
    order=4, a=_rows([1 / 2], [0, 1 / 2], [0, 0, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]), c=(1 / 2, 1 / 2, 1, 1), last=4
)

# Bogacki and Shampine's pair, which only solve_ivp offers.
RK23 = Tableau(
    order=3,
    a=_rows([1 / 2], [0, 3 / 4], [2 / 9, 1 / 3, 4 / 9]),
    c=(1 / 2, 3 / 4, 1),
    last=3,
    errors=_rows([5 / 72, -1 / 12, -1 / 9, 1 / 8]),
    error_order=2,
)

# Dormand and Prince's pair, with Shampine's interpolant.
RK45 = Tableau(
    order=5,
    a=_rows(
        [1 / 5],
        [3 / 40, 9 / 40],
        [44 / 45, -56 / 15, 32 / 9],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ),
    c=(1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1),
    last=6,
    errors=_rows([-71 / 57600, 0, 71 / 16695, -71 / 1920, 17253 / 339200, -22 / 525, 1 / 40]),
    error_order=4,
    corrections=(
        {
            0: -12715105075 / 11282082432,
            2: 87487479700 / 32700410799,
            3: -10690763975 / 1880347072,
            4: 701980252875 / 199316789632,
            5: -1453857185 / 822651844,
            6: 69997945 / 29380423,
        },
    ),
)

DOP853 = Tableau(
    order=8, a=dop853.A, c=dop853.C, last=12, errors=dop853.ERRORS, error_order=7, corrections=dop853.CORRECTIONS
)

TABLEAUX = {"euler": EULER, "rk23": RK23, "rk4": RK4, "rk45": RK45, "dop853": DOP853}


@functools.cache
def taylor_growth(order: int) -> Tableau:
    """Horner's rule for the exponential: not the Taylor method, but a tableau with the same stability."""
    weights = [1 / k for k in range(order, 0, -1)]
    return Tableau(order, tuple({stage: weight} for stage, weight in enumerate(weights)), tuple(weights), last=order)


@functools.cache
def real_radius(tableau: Tableau) -> float:
    return tableau.stable_radius()
