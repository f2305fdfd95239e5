"""NumPy on traced values: an array that holds them, and versions of the functions that would branch on them."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from linkwork.model import operations
from linkwork.model.tracing import trusted
from linkwork.model.tracing.tape import Kind, Traced, Untraceable, bitwise, kind_of

# Longer tables than this belong in a table signal, which is searched and not written out.
_LONGEST_TABLE = 500
_NUMBERS = (Traced, float, int, np.floating, np.integer, np.bool)
DTYPES = {Kind.BOOL: np.dtype(bool), Kind.INT: np.dtype(int), Kind.FLOAT: np.dtype(float)}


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
    **{name: functools.partial(bitwise, name) for name in ("bitwise_and", "bitwise_or", "bitwise_xor")},
    "invert": lambda a: ~a if type(a) is Traced else np.invert(a),
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "isinf": lambda a: abs(a) == np.inf,
    "isfinite": lambda a: scalar("logical_not", scalar("isnan", a * 0.0)),
    "fmax": lambda a, b: choose(scalar("isnan", a), b, choose(a < b, b, a)),
    "fmin": lambda a, b: choose(scalar("isnan", a), b, choose(b < a, b, a)),
    "heaviside": lambda a, at_zero: choose(scalar("isnan", a), a, choose(a == 0, at_zero * 1.0, (a > 0) * 1.0)),
    "clip": lambda a, low, high: scalar("minimum", scalar("maximum", a, low), high),
    "expit": lambda a: 1 / (1 + scalar("exp", -a)),
}


class TracedArray(np.ndarray[Any, Any]):
    """An array of objects, each a number or a traced value. `kind` stands for the dtype of the plain array."""

    kind: Kind

    def __array_finalize__(self, source: object) -> None:
        self.kind = getattr(source, "kind", Kind.FLOAT)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(value, np.ndarray | list | tuple):
            value = np.frompyfunc(self._stored, 1, 1)(_bare(value))
        else:
            value = self._stored(value)
        super().__setitem__(key, value)

    def _stored(self, value: object) -> object:
        if kind_of(value) > self.kind:
            raise Untraceable("writes to an array of integers or truth values", "make it an array of floats")
        return cast(value, self.kind) if isinstance(value, _NUMBERS) else value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _ufunc(self, ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _function(self, function, types, args, kwargs)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        kind = next((kind for kind, each in DTYPES.items() if each == dtype), None)
        if kind is None and self.kind is Kind.BOOL and np.dtype(dtype).kind in "if":
            kind = Kind.INT if np.dtype(dtype).kind == "i" else Kind.FLOAT
        if kind is not None and (kind >= self.kind or all(type(each) is Traced and each.is_bit for each in self.flat)):
            return of_kind(np.array(self, dtype=object), kind)
        return self.copy() if np.dtype(dtype) == object else np.asarray(self).astype(dtype)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return _dot(self, other)


def cast(value: Any, kind: Kind) -> Any:
    """A plain number becomes one of NumPy's, as it would in a plain array: Python's own differ at 1 / 0 and ~True."""
    return value.cast(kind) if type(value) is Traced else DTYPES[kind].type(value)


def of_kind(array: Any, kind: Kind | None = None) -> TracedArray:
    """An array of objects as one of ours, with its elements promoted in place: by default, as NumPy promotes them."""
    result = array.view(TracedArray)
    result.kind = kind = max(map(kind_of, array.flat), default=Kind.FLOAT) if kind is None else kind
    if array.flags.writeable:
        bare = _bare(array)
        np.frompyfunc(lambda each: cast(each, kind) if isinstance(each, _NUMBERS) else each, 1, 1)(bare, out=bare)
    return result


def wrap(value: Any) -> Any:
    """Give an array of objects our behaviour. One with no axes is its element."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.item() if not value.ndim else value if type(value) is TracedArray else of_kind(value)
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
    logical = ufunc in (np.logical_and, np.logical_or, np.logical_xor)
    if options.pop("where", True) is not True:
        raise Untraceable("gives a ufunc where=", "use np.where")
    if (dtype := options.pop("dtype", None)) is not None and np.dtype(dtype) not in (
        object,
        bool if logical else float,
    ):
        raise Untraceable(f"computes in {np.dtype(dtype)}", "leave dtype out")
    if method == "at":
        raise Untraceable(f"uses {ufunc.__name__}.at", "write a loop")
    if ufunc is np.matmul and not options:
        result = _matmul(*inputs)
    elif method == "__call__" and not any(isinstance(each, np.ndarray | list | tuple) for each in inputs):
        result = _scalar_version(ufunc.__name__)(*inputs)
    else:
        identity = {} if ufunc.identity is None and ufunc.nin != 2 else {"identity": ufunc.identity}
        elementwise = np.frompyfunc(_scalar_version(ufunc.__name__), ufunc.nin, 1, **identity)
        if method in ("reduce", "accumulate") and type(first := inputs[0]) is TracedArray:
            if logical and first.kind is not Kind.BOOL:
                inputs = (first != 0,)
            elif ufunc in (np.add, np.multiply) and first.kind is Kind.BOOL:
                inputs = (first.astype(int),)
        result = wrap(getattr(elementwise, method)(*map(_bare, inputs), **options))
    if out is None:
        return result
    out[0][...] = result
    return out[0]


def _function(_: Any, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if function in FUNCTIONS:
        return FUNCTIONS[function](*args, **kwargs)
    if function.__name__ not in trusted.ON_OBJECTS:
        raise Untraceable(f"uses {function.__name__}, which has no compiled form", "use NumPy's elementary functions")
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
    if left.ndim == right.ndim == 1 or not (1 <= left.ndim <= 2 and 1 <= right.ndim <= 2):
        return wrap(np.matmul(left, right))
    columns = np.atleast_2d(right.T).tolist()
    table = [[_sum_of_products(row, column) for column in columns] for row in np.atleast_2d(left).tolist()]
    return wrap(np.array(table, dtype=object).reshape(left.shape[:-1] + right.shape[1:]))


def _dot(left: Any, right: Any) -> Any:
    return _matmul(left, right) if np.ndim(left) and np.ndim(right) else np.multiply(left, right)


def _where(condition: Any, a: Any, b: Any) -> Any:
    a, b = _bare(a), _bare(b)
    chosen, kind = (
        np.frompyfunc(choose, 3, 1)(_bare(condition), a, b),
        max(map(kind_of, (*a.flat, *b.flat)), default=None),
    )
    return of_kind(chosen, kind) if isinstance(chosen, np.ndarray) else cast(chosen, kind or kind_of(chosen))


def _nan_to_num(
    x: Any, copy: bool = True, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Any:
    if not copy:
        x[...] = _nan_to_num(x, True, nan, posinf, neginf)
        return x
    highest = sys.float_info.max if posinf is None else posinf
    lowest = -sys.float_info.max if neginf is None else neginf
    return _where(np.isnan(x), nan, _where(x == np.inf, highest, _where(x == -np.inf, lowest, x)))


def _filled_like(value: int) -> Callable[..., Any]:
    def make(model: Any, dtype: Any = None, *_: object, shape: Any = None, **__: object) -> Any:
        made = np.full(np.shape(model) if shape is None else shape, value, dtype or DTYPES[model.kind])
        return of_kind(made.astype(object), Kind.FLOAT) if made.ndim and made.dtype in (float, object) else made

    return make


def _square(matrix: Any) -> Any:
    matrix = np.array(matrix, dtype=object)
    if matrix.ndim != 2 or len(matrix) != len(matrix.T):
        raise Untraceable("does linear algebra on what is not one square matrix", "take the matrices one at a time")
    return matrix


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, function in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        a = a if limit is None else function(a, limit)
    return a


def _solve(matrix: Any, right: Any) -> Any:
    """Gaussian elimination. Rows are swapped by selects, since the best pivot changes with the state."""
    if not any(type(each) is Traced for each in _square(matrix).flat):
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
    matrix = _square(matrix)
    minors = (np.delete(matrix[1:], column, axis=1) for column in range(len(matrix)))
    return sum((-1) ** j * matrix[0, j] * _det(minor) for j, minor in enumerate(minors)) if len(matrix) else 1


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = wrap(np.array(x, dtype=object, ndmin=1))
    if ord is not None and (isinstance(axis, tuple) or (axis is None and x.ndim > 1) or ord == 0):
        raise Untraceable("takes a matrix norm, or counts with a norm", "write it out")
    if ord == -np.inf:
        return np.min(abs(x), axis=axis, keepdims=keepdims)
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
    # Before the table the slope is zero, which must not meet an infinity.
    inside = value + slope * _where(x == -np.inf, 0.0, x - start)
    return _where(x > xp[-1], fp[-1] if right is None else right, inside)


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
    np.nan_to_num: _nan_to_num,
    np.zeros_like: _filled_like(0),
    np.empty_like: _filled_like(0),
    np.ones_like: _filled_like(1),
    np.dot: _dot,
    np.cross: _cross,
    np.interp: _interp,
    np.linalg.solve: _solve,
    np.linalg.inv: lambda matrix: _solve(matrix, np.eye(len(matrix))),
    np.linalg.det: _det,
    np.linalg.norm: _norm,
}
