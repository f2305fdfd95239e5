"""Rotations as products of simple ones. Turning about an axis of the frame takes a third of a full matrix's work."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeAlias

import casadi as ca
import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.model import quaternions
from linkwork.model.draft import Expression

# What is this near to zero in a fixed rotation is taken for zero. Files write a quarter turn as 1.57079632679.
_DUST = 1e-11


def symmetric(matrix: Expression) -> Expression:
    """From its lower triangle, so that the upper costs nothing."""
    return ca.tril2symm(ca.tril(ca.densify(matrix)))


def tidy(numbers: Floats) -> Floats:
    return np.where(abs(numbers - numbers.round()) < _DUST * (1e-4 + (abs(numbers) < 0.5)), numbers.round(), numbers)


def from_rpy(rpy: Sequence[float] | None) -> Floats:
    return tidy(scipy.spatial.transform.Rotation.from_euler("xyz", rpy).as_matrix()) if np.any(rpy) else np.eye(3)


def normals(axis: Floats) -> tuple[Floats, Floats]:
    """Two directions that make a right-handed frame with it: for z, they are x and y."""
    first = np.eye(3)[int(abs(axis[0]) > 0.9)]
    first = tidy((first := first - first @ axis * axis) / np.linalg.norm(first))
    return first, tidy(np.cross(axis, first))


class Turn(ABC):
    """It takes what is in a body's axes to its parent's."""

    quaternion: Expression

    @abstractmethod
    def out(self, columns: Expression) -> Expression: ...

    @abstractmethod
    def back(self, columns: Expression) -> Expression: ...

    def tensor(self, matrix: Expression) -> Expression:
        return self.out(self.out(matrix).T).T

    def symmetric_tensor(self, matrix: Expression) -> Expression:
        return symmetric(self.tensor(matrix))


class General(Turn):
    def __init__(self, matrix: Expression, quaternion: Expression) -> None:
        self._matrix, self.quaternion = matrix, quaternion

    def out(self, columns: Expression) -> Expression:
        return self._matrix @ columns

    def back(self, columns: Expression) -> Expression:
        return self._matrix.T @ columns


class _AboutAxis(Turn):
    """About x, y or z, by its number."""

    def __init__(self, axis: int, sine: Expression, cosine: Expression, quaternion: Expression) -> None:
        self._i, self._j, self._k = (axis + 1) % 3, (axis + 2) % 3, axis
        self._sine, self._cosine, self.quaternion = sine, cosine, quaternion

    def _turned(self, columns: Expression, sine: Expression) -> Expression:
        first, second, found = columns[self._i, :], columns[self._j, :], ca.SX(columns)
        found[self._i, :] = self._cosine * first - sine * second
        found[self._j, :] = sine * first + self._cosine * second
        return found

    def out(self, columns: Expression) -> Expression:
        return self._turned(columns, self._sine)

    def back(self, columns: Expression) -> Expression:
        return self._turned(columns, -self._sine)

    def symmetric_tensor(self, matrix: Expression) -> Expression:
        i, j, k, found = self._i, self._j, self._k, ca.SX(matrix)
        square, mixed = self._sine**2, self._sine * self._cosine
        gap, skew = matrix[i, i] - matrix[j, j], matrix[i, j]
        shift = gap * square + skew * (2 * mixed)
        found[i, i], found[j, j] = matrix[i, i] - shift, matrix[j, j] + shift
        found[i, j] = found[j, i] = gap * mixed + skew * (1 - 2 * square)
        found[:, k] = self.out(matrix[:, k])
        found[k, :] = found[:, k].T
        return found


# From the parent's side to the body's.
Turns: TypeAlias = tuple[Turn, ...]


def fixed(matrix: Floats) -> Turns:
    if np.array_equal(matrix := tidy(matrix), np.eye(3)):
        return ()
    quaternion = ca.SX(tidy(scipy.spatial.transform.Rotation.from_matrix(matrix).as_quat()))
    # Quarter turns only exchange entries, which a matrix of noughts and ones does for nothing.
    if np.count_nonzero(matrix) == 5 and (kept := np.flatnonzero(np.diag(matrix) == 1)).size == 1:
        i, j = (kept[0] + 1) % 3, (kept[0] + 2) % 3
        return (_AboutAxis(int(kept[0]), ca.SX(matrix[j, i]), ca.SX(matrix[i, i]), quaternion),)
    return (General(ca.SX(matrix), quaternion),)


def about(axis: Floats, angle: Expression) -> Turn:
    sine, cosine = ca.sin(angle), ca.cos(angle)
    quaternion = ca.vertcat(ca.SX(axis) * ca.sin(angle / 2), ca.cos(angle / 2))
    if np.count_nonzero(axis) == 1:
        return _AboutAxis(int(abs(axis).argmax()), axis.sum() * sine, cosine, quaternion)
    along = np.outer(axis, axis)
    return General(ca.SX(along) + cosine * ca.SX(np.eye(3) - along) + sine * ca.skew(ca.SX(axis)), quaternion)


def of_quaternion(quaternion: Expression) -> Turn:
    return General(quaternions.matrix_of(quaternion), quaternion)


def out(turns: Turns, columns: Expression) -> Expression:
    for turn in reversed(turns):
        columns = turn.out(columns)
    return columns


def back(turns: Turns, columns: Expression) -> Expression:
    for turn in turns:
        columns = turn.back(columns)
    return columns
