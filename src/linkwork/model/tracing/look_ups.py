"""Tables that are read at a traced place: arrays by index, and SciPy's interpolators by a search."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.model import splines
from linkwork.model.tracing.arrays import DTYPES, bare, choose, holds_traced, wrap
from linkwork.model.tracing.branching import WouldRaise
from linkwork.model.tracing.obstacles import Untraceable
from linkwork.model.tracing.tape import Kind, Scalar, Traced


def row_at(table: ArrayLike, row: Traced) -> Any:
    """`row` is a whole number. If it is out of range, some other row is read."""
    table, tape = np.asarray(table), row.tape
    # Narrower numbers would round or overflow in the plain function.
    if (kind := next((kind for kind, dtype in DTYPES.items() if dtype == table.dtype), None)) is None:
        raise Untraceable(f"looks up a table of {table.dtype}", "make it an array of floats, as with .astype(float)")
    first, size = tape.keep(np.moveaxis(table, 0, -1)), len(table)
    starts = range(first, first + table.size, size)
    entries = [tape.apply("entry", start, size, row).cast(kind) for start in starts]
    return wrap(bare(entries).reshape(table.shape[1:]))


def passed(knots: Floats, x: Traced) -> Traced:
    """How many of the rising `knots` are at or below x. It is the floor of a position, so the solver locates each."""
    if not len(knots):
        return x.tape.apply("multiply", x, 0.0)
    reach = (knots[-1] - knots[0]) / len(knots) or max(abs(knots[0]), 1.0)
    first = x.tape.keep(np.concatenate([[knots[0] - reach], knots, [knots[-1] + reach]]))
    return x.tape.apply("floor", x.tape.position(x, first, len(knots))).whole()


def _count_below(knots: Floats, x: Traced) -> Traced:
    return len(knots) - passed(-knots[::-1], -x)


def searchsorted(a: ArrayLike, x: Traced, side: str = "left") -> Scalar:
    if type(x) is not Traced or not (np.diff(knots := np.array(a, dtype=float)) >= 0).all():
        raise Untraceable("searches for several values, or in points that are not in order", "search for one at a time")
    return choose(x.tape.apply("isnan", x), len(knots), {"left": _count_below, "right": passed}[side](knots, x))


def indexed(table: ArrayLike, key: object) -> Any:
    """table[key], where the key is a traced integer, alone or among plain integers and slices."""
    table, parts = np.asarray(table), key if isinstance(key, tuple) else (key,)
    traced = [place for place, part in enumerate(parts) if not isinstance(part, int | np.integer | slice)]
    if len(traced) != 1 or type(index := parts[traced[0]]) is not Traced or index.kind is not Kind.INT:
        raise Untraceable("indexes by what is not one integer", "use one index from int(), or np.where")
    before, after = parts[: traced[0]], parts[traced[0] + 1 :]
    rows = np.moveaxis(table[*before, :, *after], sum(isinstance(part, slice) for part in before), 0)
    if not -len(rows) <= index < len(rows):
        raise WouldRaise
    return row_at(rows, choose(index < 0, index + len(rows), index))  # type: ignore[arg-type]


class Indexable(np.ndarray[tuple[int, ...], np.dtype[Any]]):
    """An array of numbers that takes a traced index."""

    def __getitem__(self, key: Any) -> Any:
        return indexed(self, key) if holds_traced(key) else super().__getitem__(key)

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(Indexable)


def _piecewise(knots: Floats, origins: Floats, coefficients: Floats, x: Traced) -> Any:
    """`coefficients` is (powers, pieces, ...), from the constant on. The first and last pieces go on for ever."""
    piece = passed(knots[1:-1], x)
    since = x - row_at(origins, piece)
    terms = [row_at(each, piece) for each in coefficients[::-1]]
    return functools.reduce(lambda total, term: total * since + term, terms)


def straight_lines(knots: Floats, values: Floats, x: Traced) -> Any:
    """Through the points, and on along the first and last line. `values` is (points, ...)."""
    widths = np.diff(knots).reshape(-1, *[1] * (values.ndim - 1))
    slopes = np.divide(np.diff(values, axis=0), widths, out=np.zeros(values[1:].shape), where=widths > 0)
    return _piecewise(knots, knots[:-1], np.array([values[:-1], slopes]), x)


def _spline(curve: Any, x: Traced, nu: int = 0, extrapolate: bool | str | None = None) -> Any:
    knots, middles, coefficients = splines.polynomials(curve.derivative(nu) if nu else curve)
    first, last = knots[0], knots[-1]
    if (extrapolate := curve.extrapolate if extrapolate is None else extrapolate) == "periodic":
        x = first + (x - first) % (last - first)
    value = _piecewise(knots, middles, coefficients, x)
    return value if extrapolate else _filled(x, first, last, value, math.nan, math.nan)


def _filled(x: Traced, first: float, last: float, value: Any, below: ArrayLike, above: ArrayLike) -> Any:
    """With other values outside the table."""
    for outside, fill in ((x < first, below), (x > last, above)):
        value = np.where(outside, np.broadcast_to(fill, np.shape(value)).astype(float), value)  # type: ignore[call-overload]
    return value


def _interp1d(curve: Any, x: Traced) -> Any:
    """It is frozen in SciPy, and only its private attributes tell its kind."""
    knots, values = curve.x.astype(float), np.moveaxis(curve.y, curve.axis, 0).astype(float)
    if curve.bounds_error and (x < knots[0] or x > knots[-1]):
        raise WouldRaise
    middles, unknown = knots[:-1] / 2 + knots[1:] / 2, np.full_like(values[:1], math.nan)
    extrapolates = isinstance(curve.fill_value, str)
    first, last = (unknown, unknown) if extrapolates else (values[:1], values[-1:])
    kinds: dict[str, Callable[[], Any]] = {
        "linear": lambda: straight_lines(knots, values, x),
        "spline": lambda: wrap(bare(_spline(curve._spline, x)).reshape(values.shape[1:])),
        "zero": lambda: row_at(values, passed(knots[1:], x)),
        "previous": lambda: row_at(np.concatenate([first, values]), passed(knots, x)),
        "next": lambda: row_at(np.concatenate([values, last]), _count_below(knots, x)),
        "nearest": lambda: row_at(values, _count_below(middles, x)),
        "nearest-up": lambda: row_at(values, passed(middles, x)),
    }
    value = kinds["zero" if curve._kind == "spline" and not curve._spline.k else curve._kind]()
    if curve.bounds_error or extrapolates:
        return value
    fills = curve.fill_value if isinstance(curve.fill_value, tuple) else [curve.fill_value] * 2
    return _filled(x, knots[0], knots[-1], value, *fills)


def evaluator_of(kind: type) -> Callable[..., Any] | None:
    """For a class of SciPy's interpolators that can be read at a traced place."""
    if (scipys := sys.modules.get("scipy.interpolate")) and kind is scipys.interp1d:
        return _interp1d
    return _spline if splines.is_spline(kind) else None


class Curve:
    """Stands for one of those interpolators."""

    def __init__(self, curve: Any) -> None:
        self._curve = curve

    def __getattr__(self, name: str) -> object:
        found = getattr(self._curve, name)
        return (lambda *args, **options: as_curve(found(*args, **options))) if callable(found) else found

    def __call__(self, x: Any, *args: object, **options: object) -> Any:
        if not holds_traced(x):
            return self._curve(x, *args, **options)
        if np.ndim(x):
            values = bare([bare(self(each, *args, **options)) for each in bare(x).ravel()])
            shaped = values.reshape(*np.shape(x), *values.shape[1:])
            return wrap(np.moveaxis(shaped, range(np.ndim(x)), range(self._curve.axis, self._curve.axis + np.ndim(x))))
        evaluate = evaluator_of(type(self._curve))
        assert evaluate
        place: Scalar = bare(x).item()
        return evaluate(self._curve, place, *args, **options) if type(place) is Traced else self._curve(place)


def as_curve(value: object) -> object:
    return Curve(value) if evaluator_of(type(value)) else value
