"""What a traced function sees in place of math, NumPy's constructors, float, min and max."""

import builtins
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from linkwork.model import operations
from linkwork.model.tracing.arrays import TracedArray, choose, holds_traced, scalar, wrap
from linkwork.model.tracing.tape import Traced


class _FloatType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, float | Traced)


class _Float(metaclass=_FloatType):
    """float, which lets a traced value through. NumPy takes it for a dtype because of the attribute."""

    dtype = np.dtype(float)

    def __new__(cls, value: Any = 0.0) -> Any:
        if isinstance(value, TracedArray):
            value = value.item()
        return value if type(value) is Traced else float(value)


def _extreme(builtin: Callable[..., Any], beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def extreme(*given: Any, **options: Any) -> Any:
        values = list(given[0] if len(given) == 1 else given)
        if options or not holds_traced(values):
            return builtin(values, **options)
        return functools.reduce(lambda best, value: choose(beats(value, best), value, best), values)

    return extreme


def _from_math(name: str) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        operands = tuple(each.item() if isinstance(each, TracedArray) else each for each in operands)
        if not holds_traced(operands):
            return getattr(math, name)(*operands)
        if name == "log" and len(operands) == 2:
            return scalar("log", operands[0]) / scalar("log", operands[1])
        if name == "hypot" and len(operands) != 2:
            return functools.reduce(functools.partial(scalar, name), operands, 0.0)
        return scalar(operations.SYNONYMS.get(name, name), *operands)

    return function


def _constructor(make: Callable[..., Any]) -> Callable[..., Any]:
    """An array of doubles may be about to have traced values put in it, so it is made as an array of objects."""

    def construct(*args: Any, **options: Any) -> Any:
        if holds_traced(args):
            wanted = options.pop("dtype", None) or next((each for each in args[1:] if isinstance(each, type)), float)
            if np.dtype(wanted) in (np.float64, object):
                return wrap(make(*(each for each in args if not isinstance(each, type)), dtype=object, **options))
            options["dtype"] = wanted
        made = make(*args, **options)
        return made.astype(object).view(TracedArray) if made.dtype == np.float64 and made.ndim else made

    return construct


_MATH = [name for name in (*operations.NAMES, *operations.SYNONYMS) if hasattr(math, name) and name != "remainder"]
_CONSTRUCTORS = [np.array, np.asarray, np.asanyarray, np.zeros, np.ones, np.full, np.eye, np.identity]
_CONSTRUCTORS += [np.zeros_like, np.ones_like, np.full_like]

# By the identity of the original, so that `from math import sin as s` is found too.
REPLACEMENTS: dict[int, Any] = {
    id(float): _Float,
    id(np.float64): _Float,
    id(min): _extreme(builtins.min, lambda value, best: value < best),
    id(max): _extreme(builtins.max, lambda value, best: value > best),
    id(math.fsum): sum,
    **{id(getattr(math, name)): _from_math(name) for name in _MATH},
    **{id(make): _constructor(make) for make in _CONSTRUCTORS},  # type: ignore[arg-type]
    id(np.empty): _constructor(np.zeros),
    id(np.empty_like): _constructor(np.zeros_like),
}


def from_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    """A NumPy function that also sees traced values inside lists, and takes our arrays of plain numbers."""

    def prepared(value: Any, traced: bool) -> Any:
        if isinstance(value, TracedArray) and not traced:
            return np.array(value.tolist())
        if isinstance(value, list) and _really_traced(value) and not any(np.ndim(each) for each in value):
            return wrap(np.array(value, dtype=object))
        return type(value)(prepared(each, traced) for each in value) if type(value) in (list, tuple) else value

    def call(*args: Any, **options: Any) -> Any:
        return wrap(function(*prepared(args, _really_traced(args)), **options))

    return call


def _really_traced(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(type(each) is Traced for each in value.flat)
    return any(map(_really_traced, value)) if isinstance(value, list | tuple) else type(value) is Traced
