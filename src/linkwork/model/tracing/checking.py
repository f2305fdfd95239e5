"""Hold a trace against plain calls of its function: near the start, and later along each solved path."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from linkwork.errors import InputError
from linkwork.model.system import Floats
from linkwork.model.tracing.expressing import graph_of
from linkwork.model.tracing.tape import Tape, Untraceable
from linkwork.model.tracing.user_function import UserFunction

# Gives `graph_of` a tape at each row of arguments.
Evaluate = Callable[[Tape, Floats], Floats]

_EVEN_POINTS, _MOST_POINTS = 3, 64
_LATENESS = np.array([0, 0.003, 0.01, 0.97, 0.61])


def mismatch(function: UserFunction, where: str = "") -> Untraceable:
    reason = f"gives other results{where} when it is traced"
    return Untraceable(reason, "make it depend on the values of its arguments alone", function.home)


@functools.lru_cache(maxsize=16)
def _nudges(size: int, states: int) -> Floats:
    shares = np.random.default_rng(0).uniform(0.3, 1, (4, size)) * (np.arange(size) <= states)
    return np.vstack([np.zeros(size), shares * [[0.01], [-0.01], [9], [-9]]])


def plainly(function: UserFunction, points: Floats) -> Floats:
    """The function's results at each point; or NaN outside its domain, where the run need never go."""
    results = np.empty((len(points), function.size))
    with np.errstate(all="ignore"):
        for row, point in enumerate(points):
            try:
                results[row] = function(point)
            except InputError:
                raise
            except (ArithmeticError, ValueError):
                results[row] = np.nan
    return results


def _interpreted(tape: Tape, points: Floats) -> Floats:
    """The graph that is to be compiled, with all that CasADi has rewritten in it."""
    graph = graph_of(tape.structure)
    results, constants = np.empty((len(points), graph.nnz_out(0))), np.array(tape.constants)
    buffer, evaluate = graph.buffer()
    if constants.size:
        buffer.set_arg(1, constants.data)
    for point, result in zip(points, results, strict=True):
        buffer.set_arg(0, point.data)
        buffer.set_res(0, result.data)
        evaluate()
    return results


def check_near(tape: Tape, function: UserFunction, start: Floats, span: float) -> Floats:
    """Check at the start, on either side of it, and at two far and late points. Return each result's usual size."""
    points = start + _nudges(len(start), function.states) * np.maximum(abs(start), 0.5)
    points[:, 0] = start[0] + span * _LATENESS
    plain, traced = plainly(function, points), _interpreted(tape, points)[:, : function.size]
    known = np.isfinite(plain)
    sizes = np.where(known, abs(plain), 0.0)
    usual = sizes[:3].max(axis=0)
    # Sums may be taken in another order, so rounding is allowed for, against the largest result.
    scale = np.maximum(sizes, usual)
    allowed = 1e-8 * scale + 1e-13 * scale.max(axis=1, keepdims=True)
    if (known & ~(abs(traced - np.where(known, plain, 0.0)) <= allowed)).any():
        raise mismatch(function)
    return usual


def first_difference(
    tape: Tape, function: UserFunction, path: Floats, usual: Floats, evaluate: Evaluate
) -> Floats | None:
    """A row of `path` at which the compiled code does not give what the function gives, if one is found."""
    size = function.size
    if not tape.structure.branches:
        path = path[_evenly(len(path))]
    table = evaluate(tape, path)
    with np.errstate(all="ignore"):
        for row in _telling(table[:, size:]):
            try:
                plain = function(path[row])
            except Exception:  # As math.sqrt does in a branch that is not chosen: there is nothing to compare.
                continue
            error = abs(table[row, :size] - plain) - 1e-9 * abs(plain)
            if not (error <= 1e-12 * usual).all() and not _within_rounding(tape, path[row], plain, usual, evaluate):
                return path[row]
    return None


def _evenly(rows: int) -> list[int]:
    """Not at simple fractions, where a periodic path would repeat itself."""
    return sorted({int((rows - 1) * (share / _EVEN_POINTS) ** 1.3) for share in range(1, _EVEN_POINTS + 1)})


def _telling(margins: Floats) -> list[int]:
    """The rows to call the function at: a few in any case, and those where each branch is most clearly taken."""
    if not margins.size:
        return list(range(len(margins)))
    known = np.where(np.isnan(margins), np.fmin.reduce(margins), margins)
    extremes = np.unique([known.argmin(axis=0), known.argmax(axis=0)]).tolist()
    return sorted({*_evenly(len(margins)), *extremes[:: 1 + len(extremes) // _MOST_POINTS]})


def _within_rounding(tape: Tape, point: Floats, plain: Floats, usual: Floats, evaluate: Evaluate) -> bool:
    """Whether the last digits of the arguments explain the difference, as on the edge of a jump."""
    shares = np.random.default_rng(0).uniform(-1e-13, 1e-13, (8, len(point)))
    near = evaluate(tape, np.vstack([point, point * (1 + shares), point * (1 - shares)]))[:, : len(plain)]
    low, high = np.fmin.reduce(near), np.fmax.reduce(near)
    slack = (high - low) + 1e-9 * abs(plain) + 1e-12 * usual + 1e-13 * usual.max()
    between = np.isfinite(slack) & (plain >= low - slack) & (plain <= high + slack)
    same = (near == plain) | (np.isnan(near) & np.isnan(plain))
    return bool((between | same.any(axis=0)).all())
