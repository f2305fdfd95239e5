"""The second derivatives of a Lagrangian in its rates, factorised."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.mechanics.analytical.probing import Probe, probes
from linkwork.model.draft import Draft, Expression, elements

# A pivot that is less than this share of the entries that it came from is only their rounding.
_ROUNDING = 1e-13


class MassMatrix:
    """It may be indefinite, as that of a geodesic in spacetime is. One that is singular in all poses is refused.

    Args:
        problems: for each row, what to say if it is singular.
    """

    def __init__(self, draft: Draft, matrix: Expression, key: str, problems: Sequence[str], cure: str) -> None:
        matrix = ca.tril2symm(ca.tril(ca.densify(matrix)))
        self.diagonal = ca.diag(matrix)
        samples = [_balanced(each) for each in Probe(draft, matrix)(probes(draft)) if np.isfinite(each).all()]
        signs = [_signs(each) for each in samples]
        if samples and not any(each.all() for each in signs):
            row = max(map(_first_dependent, samples))
            raise InputError(f"{problems[row]} {cure}", key=key)
        if samples and all((each <= 0).all() for each in signs):
            raise InputError.of(key, "has a kinetic energy below zero. Check its sign, and those of the masses.")
        self.definite = not samples or any((each > 0).all() for each in signs)
        if self.definite:
            self._factors = ca.ldl(matrix, False)
            pivots = self._factors[0] - _ROUNDING * self.diagonal
        else:
            self._factors = ca.qr(matrix)
            pivots = ca.diag(self._factors[1]) - _ROUNDING * ca.sum2(ca.fabs(matrix))
        draft.pivots |= zip(problems, elements(ca.densify(pivots)), strict=True)
        draft.cures |= dict.fromkeys(problems, cure)

    def solve(self, right: Expression) -> Expression:
        if self.definite:
            return ca.ldl_solve(ca.densify(right), *self._factors)
        rotation, triangle = self._factors
        return ca.densify(ca.solve(ca.triu(triangle), rotation.T @ right))


def _balanced(matrix: Floats) -> Floats:
    """With ones on its diagonal where it can have them, so that the coordinates' units do not matter."""
    sizes = np.sqrt(np.abs(np.diag(matrix)))
    sizes = np.where(sizes > 0, sizes, np.sqrt(np.abs(matrix).max(axis=1)))
    sizes[sizes == 0] = 1
    return np.asarray(matrix / sizes / sizes[:, None])


def _signs(matrix: Floats) -> Floats:
    """Of its eigenvalues."""
    values = np.linalg.eigvalsh(matrix)
    return np.asarray(np.sign(values) * (np.abs(values) > _ROUNDING))


def _first_dependent(matrix: Floats) -> int:
    """The first row that adds nothing to those before it."""
    ranks = (np.linalg.matrix_rank(matrix[: row + 1], tol=10 * _ROUNDING) for row in range(len(matrix)))
    return next((row for row, rank in enumerate(ranks) if rank <= row), len(matrix) - 1)
