"""NumPy on traced values: an array that holds them, and versions of the functions that would branch on them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from linkwork.model import operations
from linkwork.model.tracing.tape import Traced, Untraceable

# Longer tables than this belong in a table signal, which is searched and not written out.
_LONGEST_TABLE = 500


def scalar(name: str, *operands: Any) -> Any:
    """One of `operations.NAMES`, on numbers or traced values."""
    for operand in operands:
        if type(operand) is Traced:
            return operand.tape.apply(name, *operands)
    return getattr(np, name)(*operands)


def choose(condition: Any, a: Any, b: Any) -> Any:
    return scalar("where", condition, a, b) if type(condition) is Traced else a if condition else b


# The ufuncs that are made of other operations.
_COMPOSED: dict[str, Callable[..., Any]] = {
    "greater": lambda a, b: scalar("less", b, a),
    "greater_equal": lambda a, b: scalar("less_equal", b, a),
    "bitwise_and": functools.partial(scalar, "logical_and"),
    "bitwise_or": functools.partial(scalar, "logical_or"),
    "invert": functools.partial(scalar, "logical_not"),
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "isnan": lambda a: a != a,
    "isinf": lambda a: abs(a) == np.inf,
    "isfinite": lambda a: abs(a) < np.inf,
    "fmax": lambda a, b: choose(a != a, b, choose(a < b, b, a)),
    "fmin": lambda a, b: choose(a != a, b, choose(b < a, b, a)),
    "heaviside": lambda a, at_zero: choose(a == 0, at_zero, a > 0) if type(a) is Traced else np.heaviside(a, at_zero),
    "clip": lambda a, low, high: scalar("minimum", scalar("maximum", a, low), high),
    "expit": lambda a: 1 / (1 + scalar("exp", -a)),
}


class TracedArray(np.ndarray[Any, Any]):
    """An array of objects, each a number or a traced value."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _ufunc(self, ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _function(self, function, types, args, kwargs)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        truths = all(type(each) is Traced and each.tape.is_truth(each.step) for each in self.flat)
        if truths and np.dtype(dtype).kind in "if":
            return self * 1.0
        return self.copy() if np.dtype(dtype) in (np.float64, object) else np.asarray(self).astype(dtype)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return _dot(self, other)


def wrap(value: Any) -> Any:
    """Give an array of objects our behaviour. One with no axes is its element."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.view(TracedArray) if value.ndim else value.item()
    return type(value)(map(wrap, value)) if type(value) in (list, tuple) else value


def _bare(value: Any) -> Any:
    """The same, but such that NumPy does not hand it back to us."""
    return np.asarray(value, dtype=object)


def holds_traced(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return type(value) is Traced or (isinstance(value, np.ndarray) and value.dtype == object)


@functools.cache
def _scalar_version(name: str) -> Callable[..., Any]:
    name = operations.SYNONYMS.get(name, name)
    if name not in operations.NAMES and name not in _COMPOSED:
        raise Untraceable(f"uses {name}, which has no compiled form", "write it with NumPy's elementary functions")
    return _COMPOSED.get(name) or functools.partial(scalar, name)


def _ufunc(_: Any, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
    if ufunc is np.matmul:
        result = _matmul(*inputs)
    elif method == "__call__" and not any(isinstance(each, np.ndarray | list | tuple) for each in inputs):
        result = _scalar_version(ufunc.__name__)(*inputs)
    else:
        identity = {} if ufunc.identity is None and ufunc.nin != 2 else {"identity": ufunc.identity}
        elementwise = np.frompyfunc(_scalar_version(ufunc.__name__), ufunc.nin, 1, **identity)
        options.pop("dtype", None)
        if options.get("where", True) is not True:
            raise Untraceable("gives a ufunc where=", "use np.where")
        result = wrap(getattr(elementwise, method)(*map(_bare, inputs), **options))
    if out is None:
        return result
    out[0][...] = result
    return out[0]


def _function(_: Any, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if function in FUNCTIONS:
        return FUNCTIONS[function](*args, **kwargs)
    # NumPy's own code, which moves the objects about or comes back to us through ufuncs.
    return wrap(getattr(function, "_implementation", function)(*args, **kwargs))


# NumPy applies a function to a plain array of objects by calling each one's method of that name.
for _name in operations.NAMES:
    setattr(Traced, _name, functools.partialmethod(lambda x, name, *rest: scalar(name, x, *rest), _name))
Traced.__array_ufunc__, Traced.__array_function__ = _ufunc, _function  # type: ignore[attr-defined]


def _sum_of_products(row: Any, column: Any) -> Any:
    """A matrix's zeros are left out, so that a sparse one makes a small graph."""
    terms = [a * b for a, b in zip(row, column, strict=True) if (type(a) is Traced or a) and (type(b) is Traced or b)]
    return functools.reduce(lambda total, term: total + term, terms) if terms else 0.0


def _matmul(left: Any, right: Any) -> Any:
    left, right = np.asarray(left, dtype=object), np.asarray(right, dtype=object)
    if not (1 <= left.ndim <= 2 and 1 <= right.ndim <= 2):
        return wrap(np.matmul(left, right))
    columns = np.atleast_2d(right.T).tolist()
    table = [[_sum_of_products(row, column) for column in columns] for row in np.atleast_2d(left).tolist()]
    return wrap(np.array(table, dtype=object).reshape(left.shape[:-1] + right.shape[1:]))


def _dot(left: Any, right: Any) -> Any:
    return _matmul(left, right) if np.ndim(left) and np.ndim(right) else np.multiply(left, right)


def _where(condition: Any, a: Any, b: Any) -> Any:
    return wrap(np.frompyfunc(choose, 3, 1)(_bare(condition), _bare(a), _bare(b)))


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, function in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        a = a if limit is None else function(a, limit)
    return a


def _solve(matrix: Any, right: Any) -> Any:
    """Gaussian elimination. Rows are swapped by selects, since the best pivot changes with the state."""
    if not any(type(each) is Traced for each in np.ravel(_bare(matrix))):
        return _matmul(np.linalg.inv(np.array(matrix, dtype=float)), right)
    size = len(matrix)
    rows = list(wrap(np.column_stack([np.array(matrix, dtype=object), np.array(right, dtype=object)])))
    for k in range(size):
        for i in range(k + 1, size):
            better = abs(rows[i][k]) > abs(rows[k][k])
            rows[k], rows[i] = _where(better, rows[i], rows[k]), _where(better, rows[k], rows[i])
        rows[k] = rows[k] / rows[k][k]
        rows = [row if i == k else row - row[k] * rows[k] for i, row in enumerate(rows)]
    return wrap(np.array(rows, dtype=object)[:, size:].reshape(np.shape(right)))


def _det(matrix: Any) -> Any:
    """By cofactors, which suits the small matrices that are written out by hand."""
    matrix = np.array(matrix, dtype=object)
    minors = (np.delete(matrix[1:], column, axis=1) for column in range(len(matrix)))
    return sum((-1) ** j * matrix[0, j] * _det(minor) for j, minor in enumerate(minors)) if len(matrix) else 1


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = wrap(np.array(x, dtype=object, ndmin=1))
    if ord is not None and axis is None and x.ndim > 1:
        raise Untraceable("takes a matrix norm", "write it out")
    if ord == np.inf:
        return np.max(abs(x), axis=axis, keepdims=keepdims)
    return np.sum(x * x if ord in (None, 2) else abs(x) ** ord, axis=axis, keepdims=keepdims) ** (1 / (ord or 2))


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    if len(xp) > _LONGEST_TABLE:
        raise Untraceable(f"interpolates in more than {_LONGEST_TABLE} points", "give them as a table signal")
    if not (np.diff(np.array(xp, dtype=float)) >= 0).all():
        raise Untraceable("interpolates in points that are not in order", "sort them, as np.interp needs")
    start, value, slope = xp[0], fp[0] if left is None else left, 0.0
    for a, b, low, high in zip(xp, xp[1:], fp, fp[1:], strict=False):
        passed = x >= a
        new = (a, low, (high - low) / (b - a) if b > a else 0.0)
        start, value, slope = (_where(passed, *pair) for pair in zip(new, (start, value, slope), strict=True))
    return _where(x > xp[-1], fp[-1] if right is None else right, value + slope * (x - start))


def _cross(a: Any, b: Any) -> Any:
    a, b = (np.moveaxis(wrap(np.array(each, dtype=object)), -1, 0) for each in (a, b))
    if len(a) == len(b) == 2:
        return a[0] * b[1] - a[1] * b[0]
    parts = [a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3] for i in range(3)]
    return np.moveaxis(wrap(np.array(parts, dtype=object)), 0, -1)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.select: lambda conditions, choices, default=0: functools.reduce(
        lambda rest, pair: _where(pair[0], pair[1], rest), zip(conditions[::-1], choices[::-1], strict=True), default
    ),
    np.sinc: lambda x: _where(x == 0, 1.0, np.sin(np.pi * x) / (np.pi * x)),
    np.clip: _clip,
    np.dot: _dot,
    np.cross: _cross,
    np.interp: _interp,
    np.linalg.solve: _solve,
    np.linalg.inv: lambda matrix: _solve(matrix, np.eye(len(matrix))),
    np.linalg.det: _det,
    np.linalg.norm: _norm,
}
