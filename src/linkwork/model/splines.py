"""Piecewise polynomials as signals: the solver lands on each knot, and their derivatives are exact."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model import foreign
from linkwork.model.draft import ROUNDING, Draft, Expression
from linkwork.model.hybrid import breakpoints

if TYPE_CHECKING:
    from scipy.interpolate import BPoly, BSpline, PPoly

# The ways in which a spline through points may end, with SciPy's name for each.
ENDS = {"rest": "clamped", "free": "not-a-knot", "periodic": "periodic"}


@dataclass(frozen=True, eq=False)
class Spline:
    """`pieces` has a row for each polynomial: its start, its origin, and its coefficients from the constant on."""

    pieces: Floats
    first: float
    last: float
    extrapolate: bool | str


def as_spline(given: object) -> Spline | None:
    """A PPoly, BPoly or BSpline, as CubicSpline and its like are too, with the numbers that it has now."""
    return _read(given) if is_spline(type(given)) else None


def is_spline(kind: type) -> bool:
    if (scipys := sys.modules.get("scipy.interpolate")) is None:  # Whoever has one has imported that.
        return False
    bases = scipys.PPoly, scipys.BPoly, scipys.BSpline
    return any(issubclass(kind, base) and kind.__call__ is base.__call__ for base in bases)


def polynomials(curve: PPoly | BPoly | BSpline) -> tuple[Floats, Floats, Floats]:
    """The knots, the middles between them, and the coefficients about those as (powers, pieces, ...)."""
    if isinstance(curve, sys.modules["scipy.interpolate"].BSpline):
        knots, degree = np.unique(curve.t[curve.k : len(curve.t) - curve.k]), curve.k
    else:
        knots, degree = np.unique(curve.x), len(curve.c) - 1
    # About its middle, a piece needs no rule for which side of a knot it is on.
    middles = (knots[:-1] + knots[1:]) / 2
    terms = (np.moveaxis(curve(middles, order), curve.axis, 0) / math.factorial(order) for order in range(degree + 1))
    return knots, middles, np.array(list(terms))


def through(times: Floats, values: Floats, ends: str) -> Spline:
    """A cubic spline, which repeats or else goes on along its tangents."""
    from scipy.interpolate import CubicSpline

    periodic = ends == "periodic"
    curve = CubicSpline(times, np.append(values[:-1], values[0]) if periodic else values, bc_type=ENDS[ends])
    spline = _read(curve)
    if periodic:
        return spline
    before, after = ([times[n], values[n], curve(times[n], 1) if ends == "free" else 0, 0, 0] for n in (0, -1))
    pieces = np.vstack([[-math.inf, *before], spline.pieces, [times[-1], *after]])
    pieces[1, 0] = times[0]
    return replace(spline, pieces=pieces)


def _read(curve: PPoly | BPoly | BSpline) -> Spline:
    knots, middles, coefficients = polynomials(curve)
    if (width := coefficients[0, 0].size) != 1 or np.iscomplexobj(coefficients):
        found = "complex values" if np.iscomplexobj(coefficients) else f"{width} values at each time"
        raise InputError(
            f"a signal is one real number, but this {type(curve).__name__} has {found}. Make one for each."
        )
    pieces = np.column_stack([[-math.inf, *knots[1:-1]], middles, *coefficients.reshape(len(coefficients), -1)])
    return Spline(pieces, knots[0], knots[-1], curve.extrapolate)


def present_piece(draft: Draft, pieces: Floats, shift: Expression = 0) -> list[Expression]:
    """The rest of the row whose stretch of time is about to be crossed. A row begins with its start, less `shift`."""
    count, width = pieces.shape
    first, last = draft.array(np.append(pieces, math.inf)), draft.constant(count - 1)
    piece = ca.SX(0)
    for bit in reversed(range((count + 1).bit_length())):  # A binary search.
        trial = ca.fmin(piece + 2**bit, last)
        piece = ca.if_else(draft.is_past(foreign.read(first + width * trial) + shift), trial, piece)
    start, *rest, end = (foreign.read(first + width * piece + column) for column in range(width + 1))
    draft.breakpoints += [start + shift, end + shift]
    return [draft.held(each) for each in rest]


def express(draft: Draft, stem: str, spline: Spline) -> Expression:
    first, last, shift = draft.constant(spline.first), draft.constant(spline.last), 0
    if spline.extrapolate == "periodic":
        shift = breakpoints.floor(draft, (draft.t - first) / (last - first)) * (last - first)
    origin, *coefficients = present_piece(draft, spline.pieces, shift)
    value = coefficients.pop()
    for coefficient in reversed(coefficients):
        value = value * (draft.t - shift - origin) + coefficient
    if spline.extrapolate:
        return value
    # Like SciPy, it has no value beyond its knots. A product passes that on to its derivatives.
    draft.breakpoints += [first, last]
    slack = ROUNDING * ca.fabs(draft.t)
    return value * ca.if_else(ca.logic_or(draft.t + slack < first, draft.t - slack > last), math.nan, 1)
