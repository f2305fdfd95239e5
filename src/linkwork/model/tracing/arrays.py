"""NumPy on traced values: an array that holds them, and what ufuncs and products do with it."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from linkwork.arrays import Objects
from linkwork.model.expressions import operations
from linkwork.model.tracing import trusted
from linkwork.model.tracing.obstacles import Untraceable
from linkwork.model.tracing.tape import SEQUENCES, Kind, Scalar, Traced, bitwise, kind_of

# What stands for each of NumPy's functions whose own code would not do. `stand_ins` fills it in.
FUNCTIONS: dict[object, Callable[..., object]] = {}
_NUMBERS = (Traced, float, int, np.floating, np.integer, np.bool)
_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)
DTYPES = {Kind.BOOL: np.dtype(bool), Kind.INT: np.dtype(int), Kind.FLOAT: np.dtype(float)}


def scalar(name: str, *operands: Scalar) -> Scalar:
    """One of `operations.NAMES`, on numbers or traced values."""
    for operand in operands:
        if type(operand) is Traced:
            return operand.tape.apply(name, *operands)
    return getattr(np, name)(*operands)


def choose(condition: Scalar, a: Scalar, b: Scalar) -> Scalar:
    return scalar("where", condition, a, b) if type(condition) is Traced else a if condition else b


# The ufuncs that are made of other operations.
_COMPOSED: dict[str, Callable[..., Scalar]] = {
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


class TracedArray(np.ndarray[tuple[int, ...], np.dtype[Any]]):
    """An array of objects, each a number or a traced value. `kind` stands for the dtype of the plain array."""

    kind: Kind

    def __array_finalize__(self, source: object) -> None:
        self.kind = getattr(source, "kind", Kind.FLOAT)

    def __setitem__(self, key: Any, value: object) -> None:
        store = np.frompyfunc(self._stored, 1, 1)
        super().__setitem__(key, store(bare(value)) if isinstance(value, SEQUENCES) else self._stored(value))

    def _stored(self, value: object) -> object:
        if kind_of(value) > self.kind:
            raise Untraceable("writes to an array of integers or truth values", "make it an array of floats")
        return cast(value, self.kind) if isinstance(value, _NUMBERS) else value

    def astype(self, dtype: DTypeLike, *_: object, **__: object) -> Any:  # type: ignore[override]
        kind = next((kind for kind, each in DTYPES.items() if each == dtype), None)
        if kind is None and self.kind is Kind.BOOL and np.dtype(dtype).kind in "if":
            kind = Kind.INT if np.dtype(dtype).kind == "i" else Kind.FLOAT
        if kind is not None and (kind >= self.kind or all(type(each) is Traced and each.is_bit for each in self.flat)):
            return of_kind(np.array(self, dtype=object), kind)
        return self.copy() if np.dtype(dtype) == object else np.asarray(self).astype(dtype)

    def dot(self, other: ArrayLike) -> object:  # type: ignore[override]
        return dot(self, other)


def cast(value: Any, kind: Kind) -> Any:
    """A plain number becomes one of NumPy's, as it would in a plain array: Python's own differ at 1 / 0 and ~True."""
    return value.cast(kind) if type(value) is Traced else DTYPES[kind].type(value)


def of_kind(array: NDArray[np.generic], kind: Kind | None = None) -> TracedArray:
    """An array of objects as one of ours, with its elements promoted in place: by default, as NumPy promotes them."""
    result = array.view(TracedArray)
    result.kind = kind = max(map(kind_of, array.flat), default=Kind.FLOAT) if kind is None else kind
    if array.flags.writeable:
        objects = bare(array)
        np.frompyfunc(lambda each: cast(each, kind) if isinstance(each, _NUMBERS) else each, 1, 1)(objects, out=objects)
    return result


def wrap(value: Any) -> Any:
    """Give an array of objects our behaviour. One with no axes is its element."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.item() if not value.ndim else value if type(value) is TracedArray else of_kind(value)
    return type(value)(map(wrap, value)) if type(value) in (list, tuple) else value


def bare(value: object) -> Objects:
    """The same, but such that NumPy does not hand it back to us."""
    return np.asarray(value, dtype=object)


def holds_traced(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_traced, value))
    return type(value) is Traced or (isinstance(value, np.ndarray) and value.dtype == object)


def really_traced(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(type(each) is Traced for each in value.flat)
    return any(map(really_traced, value)) if isinstance(value, list | tuple) else type(value) is Traced


@functools.cache
def _scalar_version(name: str) -> Callable[..., Scalar]:
    name = operations.SYNONYMS.get(name, name)
    if name not in operations.NAMES and name not in _COMPOSED:
        raise Untraceable(f"uses {name}, which has no compiled form", "write it with NumPy's elementary functions")
    return _COMPOSED.get(name) or functools.partial(scalar, name)


def _ufunc(
    _: object, ufunc: np.ufunc, method: str, *inputs: Any, out: tuple[Objects] | None = None, **options: Any
) -> object:
    logical = ufunc in _LOGICAL
    if options.pop("where", True) is not True:
        raise Untraceable("gives a ufunc where=", "use np.where")
    dtype = np.dtype(options.pop("dtype", None) or object)
    if dtype not in (object, bool if logical else float):
        raise Untraceable(f"computes in {dtype}", "leave dtype out")
    if method == "at":
        raise Untraceable(f"uses {ufunc.__name__}.at", "write a loop")
    if ufunc is np.matmul and not options:
        result = matrix_product(*inputs)
    elif method == "__call__" and not any(isinstance(each, SEQUENCES) for each in inputs):
        result = _scalar_version(ufunc.__name__)(*inputs)
    else:
        identity = {} if ufunc.identity is None and ufunc.nin != 2 else {"identity": ufunc.identity}
        elementwise = np.frompyfunc(_scalar_version(ufunc.__name__), ufunc.nin, 1, **identity)
        if method in ("reduce", "accumulate") and type(first := inputs[0]) is TracedArray:
            if logical and first.kind is not Kind.BOOL:
                inputs = (first != 0,)
            elif ufunc in (np.add, np.multiply) and first.kind is Kind.BOOL:
                inputs = (first.astype(int),)
        result = wrap(getattr(elementwise, method)(*map(bare, inputs), **options))
    if out is None:
        return result
    out[0][...] = result
    return out[0]


def _function(
    _: object, function: Callable[..., object], types: object, args: Iterable[object], kwargs: dict[str, object]
) -> object:
    if function in FUNCTIONS:
        return FUNCTIONS[function](*args, **kwargs)
    if function.__name__ not in trusted.ON_OBJECTS:
        raise Untraceable(f"uses {function.__name__}, which has no compiled form", "use NumPy's elementary functions")
    return wrap(getattr(function, "_implementation", function)(*args, **kwargs))


# NumPy applies a function to a plain array of objects by calling each one's method of that name.
for _name in operations.NAMES:
    setattr(Traced, _name, functools.partialmethod(lambda x, name, *rest: scalar(name, x, *rest), _name))
for _class in (Traced, TracedArray):
    _class.__array_ufunc__, _class.__array_function__ = _ufunc, _function  # type: ignore[union-attr,method-assign]


def _sum_of_products(row: list[Scalar], column: list[Scalar]) -> Scalar:
    """A matrix's zeros are left out, so that a sparse one makes a small graph."""
    terms = [a * b for a, b in zip(row, column, strict=True) if (type(a) is Traced or a) and (type(b) is Traced or b)]
    return functools.reduce(operator.add, terms) if terms else 0.0


def matrix_product(left: object, right: object) -> object:
    left, right = bare(left), bare(right)
    if left.ndim == right.ndim == 1 or not (1 <= left.ndim <= 2 and 1 <= right.ndim <= 2):
        return wrap(np.matmul(left, right))
    columns = np.atleast_2d(right.T).tolist()
    table = [[_sum_of_products(row, column) for column in columns] for row in np.atleast_2d(left).tolist()]
    return wrap(bare(table).reshape(left.shape[:-1] + right.shape[1:]))


def dot(left: ArrayLike, right: ArrayLike) -> object:
    return matrix_product(left, right) if np.ndim(left) and np.ndim(right) else np.multiply(left, right)
