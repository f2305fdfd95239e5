"""What a traced function sees in place of math, NumPy's constructors, float, int, min, max and scipy.linalg."""

from __future__ import annotations

import builtins
import contextlib
import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkwork.model.expressions import operations
from linkwork.model.tracing.array_functions import OWN_VERSIONS, SCIPYS_VERSIONS
from linkwork.model.tracing.arrays import (
    DTYPES,
    FUNCTIONS,
    TracedArray,
    cast,
    choose,
    holds_traced,
    of_kind,
    really_traced,
    scalar,
    wrap,
)
from linkwork.model.tracing.tape import Kind, Scalar, Traced

FUNCTIONS.update(OWN_VERSIONS)


class _FloatType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, float | Traced)


class _Float(metaclass=_FloatType):
    """float, which lets a traced value through. NumPy takes it for a dtype because of the attribute."""

    dtype = np.dtype(float)
    plain: type = float

    def __new__(cls, value: object = 0.0) -> Any:
        if isinstance(value, TracedArray):
            value = value.item()
        return value.cast(Kind.FLOAT) if type(value) is Traced else cls.plain(value)


class _Float64(_Float):
    plain = np.float64


class _IntType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, int) or (type(value) is Traced and value.kind is Kind.INT)


class Int(metaclass=_IntType):
    """int, likewise."""

    dtype = np.dtype(int)

    def __new__(cls, value: Any = 0, *base: int) -> Any:
        if isinstance(value, TracedArray):
            value = value.item()
        return math.trunc(value) if type(value) is Traced else int(value, *base)


def _extreme(builtin: Callable[..., object], beats: Callable[[Scalar, Scalar], Scalar]) -> Callable[..., object]:
    def extreme(*given: Any, **options: object) -> object:
        values = list(given[0] if len(given) == 1 else given)
        if options or not holds_traced(values):
            return builtin(values, **options)
        return functools.reduce(lambda best, value: choose(beats(value, best), value, best), values)

    return extreme


def _from_math(name: str) -> Callable[..., Scalar]:
    def function(*given: Scalar | TracedArray) -> Scalar:
        operands: list[Scalar] = [each.item() if isinstance(each, TracedArray) else each for each in given]
        if not holds_traced(operands):
            return getattr(math, name)(*operands)
        if name == "log" and len(operands) == 2:
            return scalar("log", operands[0]) / scalar("log", operands[1])
        if name == "hypot" and len(operands) != 2:
            return functools.reduce(functools.partial(scalar, name), [0.0, *operands])
        result: Any = scalar(operations.SYNONYMS.get(name, name), *(cast(each, Kind.FLOAT) for each in operands))
        return result.whole() if name in ("floor", "ceil", "trunc") else result

    return function


def _constructor(make: Callable[..., NDArray[np.generic]]) -> Callable[..., object]:
    """An array of doubles may be about to have traced values put in it, so it is made as an array of objects."""

    def construct(*args: object, **options: Any) -> object:
        if holds_traced(args):
            types = [each for each in args[1:] if isinstance(each, type | np.dtype)]
            given = [each for each in args if not isinstance(each, type | np.dtype)]
            wanted = options.pop("dtype", None) or next(iter(types), None)
            if wanted is None or np.dtype(wanted) in (np.float64, object):
                return _holding(make, given, None if wanted is None else Kind.FLOAT, options)
            args, options["dtype"] = tuple(given), wanted
        made = make(*args, **options)
        # What np.asarray hands back must stay the same array, so that a write to one is a write to the other.
        fresh = made.base is None and not any(made is each for each in args)
        return of_kind(made.astype(object), Kind.FLOAT) if fresh and made.dtype == np.float64 and made.ndim else made

    return construct


def _holding(make: Callable[..., object], args: list[Any], kind: Kind | None, options: dict[str, object]) -> object:
    """The array that a constructor makes from traced values. Without a `kind`, it is that of the first argument."""
    model = args[0]
    if type(model) is TracedArray:
        if kind not in (None, model.kind):
            args[0] = model = model.astype(float)
        kind = model.kind
    made = np.asarray(make(*args, dtype=object, **options))
    if make in (np.zeros_like, np.ones_like, np.full_like) and kind is None:
        kind = of_kind(np.array(model, dtype=object)).kind
    if make is np.full_like and kind is not Kind.FLOAT:
        return make(np.empty(made.shape, DTYPES[kind or Kind.BOOL]), *args[1:])
    return wrap(of_kind(made, kind))


_MATH = [name for name in (*operations.NAMES, *operations.SYNONYMS) if hasattr(math, name) and name != "remainder"]
_CONSTRUCTORS = [np.array, np.asarray, np.asanyarray, np.zeros, np.ones, np.full, np.eye, np.identity]
_CONSTRUCTORS += [np.zeros_like, np.ones_like, np.full_like]

# By the identity of the original, so that `from math import sin as s` is found too.
REPLACEMENTS: dict[int, object] = {
    id(float): _Float,
    id(np.float64): _Float64,
    id(min): _extreme(builtins.min, lambda value, best: value < best),
    id(max): _extreme(builtins.max, lambda value, best: value > best),
    id(math.fsum): lambda values: sum(values, 0.0),
    **{id(getattr(math, name)): _from_math(name) for name in _MATH},
    **{id(make): _constructor(make) for make in _CONSTRUCTORS},  # type: ignore[arg-type]
    id(np.empty): _constructor(np.zeros),
    id(np.empty_like): _constructor(np.zeros_like),
}


def from_numpy(function: Callable[..., object]) -> Callable[..., object]:
    """A NumPy function that also sees traced values inside lists, and takes our arrays of plain numbers."""

    def call(*args: object, **options: object) -> object:
        if not really_traced([*args, *options.values()]):
            copies: list[NDArray[np.generic]] = []
            # The copies are read-only. A function that writes to one, or gives a view of one, needs the original.
            with contextlib.suppress(ValueError):
                numeric = {key: _as_numbers(each, copies) for key, each in options.items()}
                result = function(*_as_numbers(args, copies), **numeric)
                parts = result if isinstance(result, list | tuple) else [result]
                if not any(np.may_share_memory(part, copy) for copy in copies for part in parts):
                    return wrap(result)
        return wrap(function(*_as_arrays(args), **options))

    return call


def from_scipy(function: object) -> Callable[..., object] | None:
    """The stand-in for one of the functions of scipy.linalg that have one."""
    scipys = sys.modules.get("scipy.linalg")
    if (name := next((name for name in SCIPYS_VERSIONS if getattr(scipys, name, scipys) is function), None)) is None:
        return None
    plain = from_numpy(getattr(scipys, name))
    return lambda *args, **options: (SCIPYS_VERSIONS[name] if really_traced(args) else plain)(*args, **options)


def _as_numbers(value: Any, copies: list[NDArray[np.generic]]) -> Any:
    if type(value) is TracedArray:
        copies.append(copy := np.array(value, dtype=DTYPES[value.kind]))
        copy.flags.writeable = False
        return copy
    return type(value)(_as_numbers(each, copies) for each in value) if type(value) in (list, tuple) else value


def _as_arrays(value: Any) -> Any:
    if isinstance(value, list) and really_traced(value) and not any(np.ndim(each) for each in value):
        return wrap(np.array(value, dtype=object))
    return type(value)(map(_as_arrays, value)) if type(value) in (list, tuple) else value
