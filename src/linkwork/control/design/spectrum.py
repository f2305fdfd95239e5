"""Eigenvalues with their rounding errors, and the resolvent. Both work on each balanced block by itself."""

import copy
import functools
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.control.design.balancing import EPSILON, balanced_blocks

Complexes: TypeAlias = NDArray[np.complex128]

# How far an entry of a model is taken to be off, as a share of it, from the arithmetic that made it.
_ROUNDING = 200 * EPSILON


class Spectrum(NamedTuple):
    """The eigenvalues, how far rounding may have moved each, and the size of the block that each comes from."""

    values: Complexes
    errors: Floats
    sizes: Floats


def spectrum(a: Floats) -> Spectrum:
    return copy.deepcopy(_spectrum(np.asarray(a, float).tobytes(), len(a)))


@functools.lru_cache(maxsize=4)  # A loop's poles, stability and margins all ask for the same few.
def _spectrum(entries: bytes, rows: int) -> Spectrum:
    a = np.frombuffer(entries).reshape(rows, rows)
    values, errors, sizes = np.zeros(len(a), complex), np.zeros(len(a)), np.zeros(len(a))
    for block, _, part in balanced_blocks(a):
        size = float(np.linalg.norm(part, np.inf))
        values[block], errors[block] = _eigenvalues(part / size) if size else (0, 0)
        values[block] = values[block] * size if len(block) > 1 else part[0]
        errors[block], sizes[block] = errors[block] * size, size
    return Spectrum(values, errors, sizes)


def _eigenvalues(a: Floats) -> tuple[Complexes, Floats]:
    """Of a matrix of size one. The error is that of first order, from each entry's rounding and from the residual."""
    values, left, right = scipy.linalg.eig(a, left=True)
    doubt = _ROUNDING * abs(a) @ abs(right) + 4 * abs(a @ right - right * values)
    overlap = np.maximum(abs((left.conj() * right).sum(axis=0)), EPSILON**2)
    # At a double eigenvalue first order gives no bound. That one moves by the square root of the rounding.
    spread = np.linalg.norm(a - np.eye(len(a)) * np.diag(a).mean(), np.inf)
    return values, np.minimum((abs(left) * doubt).sum(axis=0) / overlap, np.sqrt(_ROUNDING * spread) + _ROUNDING)


class Resolvent:
    """Solves (s I - a) x = b at many points s, from one Schur form."""

    def __init__(self, a: Floats) -> None:
        self._a = a.astype(complex)
        self._into, self._back = np.zeros((2, *a.shape), complex)
        poles, end = np.zeros(len(a), complex), len(a)
        for block, scales, part in balanced_blocks(a):
            triangle, basis = scipy.linalg.schur(part, "complex")
            place = slice(end - len(block), end)
            self._into[place, block], self._back[block, place] = basis.conj().T / scales, scales[:, None] * basis
            poles[place], end = np.diag(triangle), place.start
        self._triangle = np.triu(self._into @ a @ self._back, 1) + np.diag(poles)

    def __call__(self, points: Complexes, b: Floats) -> Complexes:
        """x as (states, points, columns). A step of refinement restores the entries that are small beside others."""
        with np.errstate(all="ignore"):  # At a pole x is infinite.
            x = self._solved(points, np.repeat(b[:, None], len(points), axis=1))
            better = x + self._solved(points, b[:, None] + np.tensordot(self._a, x, 1) - points[:, None] * x)
        return np.where(np.isfinite(better), better, x)

    def _solved(self, points: Complexes, b: Floats | Complexes) -> Complexes:
        x = np.tensordot(self._into, b, 1)
        if len(points) == 1 and x.size and (points != np.diag(self._triangle)).all():  # As in root finding.
            shifted = -self._triangle
            shifted.flat[:: len(x) + 1] += points
            return (self._back @ scipy.linalg.solve_triangular(shifted, x[:, 0], check_finite=False))[:, None]
        flat = x.reshape(len(x), len(points) * b.shape[2])
        for row in reversed(range(len(x))):
            flat[row] += self._triangle[row, row + 1 :] @ flat[row + 1 :]
            x[row] /= (points - self._triangle[row, row])[:, None]
        return np.tensordot(self._back, x, 1)
