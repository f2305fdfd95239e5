"""Versions of the NumPy functions whose own code would branch on traced values, or needs real numbers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from linkwork.arrays import Floats, Objects
from linkwork.model.tracing import look_ups
from linkwork.model.tracing.arrays import (
    DTYPES,
    TracedArray,
    bare,
    cast,
    choose,
    dot,
    matrix_product,
    of_kind,
    really_traced,
    wrap,
)
from linkwork.model.tracing.obstacles import Untraceable
from linkwork.model.tracing.tape import Kind, Scalar, Traced, kind_of

# A longer table than this is searched, and not written out. The second is for a tape that `searches`.
_LONGEST_TABLE, _LONGEST_SHORT_TABLE = 500, 4
_Limit = ArrayLike | None


def _where(condition: object, a: object, b: object) -> Any:
    a, b = bare(a), bare(b)
    chosen = np.frompyfunc(choose, 3, 1)(bare(condition), a, b)
    kind = max(map(kind_of, (*a.flat, *b.flat)), default=None)
    return of_kind(chosen, kind) if isinstance(chosen, np.ndarray) else cast(chosen, kind or kind_of(chosen))


def _nan_to_num(
    x: TracedArray, copy: bool = True, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> TracedArray:
    if not copy:
        x[...] = _nan_to_num(x, True, nan, posinf, neginf)
        return x
    highest = sys.float_info.max if posinf is None else posinf
    lowest = -sys.float_info.max if neginf is None else neginf
    return _where(np.isnan(x), nan, _where(x == np.inf, highest, _where(x == -np.inf, lowest, x)))


def _filled_like(value: int) -> Callable[..., object]:
    def make(
        model: TracedArray, dtype: DTypeLike | None = None, *_: object, shape: Sequence[int] | None = None, **__: object
    ) -> object:
        made = np.full(np.shape(model) if shape is None else shape, value, dtype or DTYPES[model.kind])
        return of_kind(made.astype(object), Kind.FLOAT) if made.ndim and made.dtype in (float, object) else made

    return make


def _square(matrix: object) -> Objects:
    matrix = np.array(matrix, dtype=object)
    if matrix.ndim != 2 or len(matrix) != len(matrix.T):
        raise Untraceable("does linear algebra on what is not one square matrix", "take the matrices one at a time")
    return matrix


def _clip(a: Objects, a_min: _Limit = None, a_max: _Limit = None, *, min: _Limit = None, max: _Limit = None) -> object:
    for limit, function in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        a = a if limit is None else function(a, limit)
    return a


def _solve(matrix: Objects, right: ArrayLike) -> object:
    """Gaussian elimination. Rows are swapped by selects, since the best pivot changes with the state."""
    if not any(type(each) is Traced for each in _square(matrix).ravel().tolist()):
        return matrix_product(np.linalg.inv(np.array(matrix, dtype=float)), right)
    size = len(matrix)
    rows = list(wrap(np.column_stack([bare(matrix), bare(right)])))
    for k in range(size):
        for i in range(k + 1, size):
            better = abs(rows[i][k]) > abs(rows[k][k])
            rows[k], rows[i] = _where(better, rows[i], rows[k]), _where(better, rows[k], rows[i])
        rows[k] = rows[k] / rows[k][k]
        rows = [row if i == k else row - row[k] * rows[k] for i, row in enumerate(rows)]
    return wrap(np.array(rows, dtype=object)[:, size:].reshape(np.shape(right)))


def _det(matrix: Objects) -> Scalar:
    """By cofactors, which suits the small matrices that are written out by hand."""
    matrix = _square(matrix)
    minors = (np.delete(matrix[1:], column, axis=1) for column in range(len(matrix)))
    return sum((-1) ** j * matrix[0, j] * _det(minor) for j, minor in enumerate(minors)) if len(matrix) else 1


def _norm(
    x: Objects, ord: float | None = None, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> object:
    x = wrap(np.array(x, dtype=object, ndmin=1))
    if ord is not None and (isinstance(axis, tuple) or (axis is None and x.ndim > 1) or ord == 0):
        raise Untraceable("takes a matrix norm, or counts with a norm", "write it out")
    if ord == -np.inf:
        return np.min(abs(x), axis=axis, keepdims=keepdims)
    if ord == np.inf:
        return np.max(abs(x), axis=axis, keepdims=keepdims)
    return np.sum(x * x if ord in (None, 2) else abs(x) ** ord, axis=axis, keepdims=keepdims) ** (1 / (ord or 2))


def _on_lines(knots: Floats, values: Floats, x: Scalar) -> object:
    return look_ups.straight_lines(knots, values, x) if type(x) is Traced else np.interp(x, knots, values)  # type: ignore[arg-type]


def _interp(x: Objects, xp: Any, fp: Any, left: object = None, right: object = None) -> object:
    if not (np.diff(np.array(xp, dtype=float)) >= 0).all():
        raise Untraceable("interpolates in points that are not in order", "sort them, as np.interp needs")
    xp, fp = (each if isinstance(each, list | tuple | np.ndarray) else np.asarray(each) for each in (xp, fp))
    searches = any(type(each) is Traced and each.tape.searches for each in bare(x).ravel().tolist())
    if len(xp) > (_LONGEST_SHORT_TABLE if searches else _LONGEST_TABLE) and not really_traced(fp):
        knots, values = np.array(xp, dtype=float), np.array(fp, dtype=float)
        inside = wrap(np.frompyfunc(functools.partial(_on_lines, knots, values), 1, 1)(bare(x)))
        inside = _where(x < xp[0], fp[0] if left is None else left, inside)
        return _where(x > xp[-1], fp[-1] if right is None else right, inside)
    start, value, slope = xp[0], fp[0] if left is None else left, 0.0
    for a, b, low, high in zip(xp, xp[1:], fp, fp[1:], strict=False):
        passed = x >= a
        new = (a, low, (high - low) / (b - a) if b > a else 0.0)
        start, value, slope = (_where(passed, *pair) for pair in zip(new, (start, value, slope), strict=True))
    # Before the table the slope is zero, which must not meet an infinity.
    inside = value + slope * _where(x == -np.inf, 0.0, x - start)
    return _where(x > xp[-1], fp[-1] if right is None else right, inside)


def _cross(a: Objects, b: Objects) -> object:
    a, b = (np.moveaxis(wrap(np.array(each, dtype=object)), -1, 0) for each in (a, b))
    if len(a) == len(b) == 2:
        return a[0] * b[1] - a[1] * b[0]
    parts = [a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3] for i in range(3)]
    return np.moveaxis(wrap(np.array(parts, dtype=object)), 0, -1)


def _scipys_solve(
    a: Objects, b: ArrayLike, lower: bool = False, *, assume_a: str | None = None, transposed: bool = False, **_: bool
) -> object:
    """The other options only save time. For a symmetric matrix, SciPy reads one triangle."""
    matrix = _square(a)
    if assume_a in ("sym", "symmetric", "her", "hermitian", "pos", "positive definite"):
        matrix = np.where(np.tri(len(matrix), dtype=bool) == lower, matrix, matrix.T)
    elif assume_a not in (None, "gen", "general"):
        raise Untraceable(f'solves with assume_a="{assume_a}"', "leave that out")
    return _solve(matrix.T if transposed else matrix, b)


# By their names in scipy.linalg, which NumPy's own dispatch does not reach.
SCIPYS_VERSIONS: dict[str, Callable[..., object]] = {
    "solve": _scipys_solve,
    "inv": lambda a, **_: _solve(a, np.eye(len(a))),
    "det": lambda a, **_: _det(a),
    "norm": lambda a, ord=None, axis=None, keepdims=False, **_: _norm(a, ord, axis, keepdims),
}
OWN_VERSIONS: dict[object, Callable[..., object]] = {
    np.where: _where,
    np.select: lambda conditions, choices, default=0: functools.reduce(
        lambda rest, pair: _where(pair[0], pair[1], rest), zip(conditions[::-1], choices[::-1], strict=True), default
    ),
    np.sinc: lambda x: _where(x == 0, 1.0, np.sin(np.pi * x) / (np.pi * x)),
    np.clip: _clip,
    np.nan_to_num: _nan_to_num,
    np.zeros_like: _filled_like(0),
    np.empty_like: _filled_like(0),
    np.ones_like: _filled_like(1),
    np.dot: dot,
    np.cross: _cross,
    np.interp: _interp,
    np.searchsorted: look_ups.searchsorted,
    np.linalg.solve: _solve,
    np.linalg.inv: lambda matrix: _solve(matrix, np.eye(len(matrix))),
    np.linalg.det: _det,
    np.linalg.norm: _norm,
}
