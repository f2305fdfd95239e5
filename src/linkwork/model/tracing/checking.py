"""Hold a trace against plain calls of its function: near the start, and later along each solved path."""

import functools
from collections.abc import Callable

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model.system import interpret
from linkwork.model.tracing.expressing import graph_of
from linkwork.model.tracing.obstacles import Unremarkable, Untraceable
from linkwork.model.tracing.replaying import replay
from linkwork.model.tracing.tape import Tape
from linkwork.model.tracing.user_function import UserFunction

# Gives `graph_of` a tape at each row of arguments.
Evaluate = Callable[[Tape, Floats], Floats]

# Plain calls are slow, so a path is checked at few points: so many for the arguments, and so many for the branches.
_FOR_ARGUMENTS, _FOR_BRANCHES = 10, 64
_LATENESS = np.array([0, 0.003, 0.01, 0.97, 0.61])


def obstacle_at(function: UserFunction, point: Floats) -> Untraceable:
    """For a point at which `first_difference` found one."""
    if np.isnan(plainly(function, point[None], forgiving=True)).all():
        return raising(function)
    return mismatch(function, f" {function.moment(point)}")


def raising(function: UserFunction) -> Untraceable:
    """It is about to be called, and will then speak for itself."""
    return Unremarkable("raises an exception on this path", "mend that", function.home)


def mismatch(function: UserFunction, where: str = "") -> Untraceable:
    reason = f"gives other results{where} when it is traced"
    return Untraceable(reason, "make it depend on the values of its arguments alone", function.home)


@functools.lru_cache(maxsize=16)
def _nudges(size: int, states: int) -> Floats:
    shares = np.random.default_rng(0).uniform(0.3, 1, (4, size)) * (np.arange(size) <= states)
    return np.vstack([np.zeros(size), shares * [[0.01], [-0.01], [9], [-9]]])


def _is_out_of_domain(error: Exception) -> bool:
    return isinstance(error, ArithmeticError | ValueError) and not isinstance(error, InputError)


def plainly(function: UserFunction, points: Floats, *, forgiving: bool = False) -> Floats:
    """The function's results at each point; or NaN outside its domain, where the run need never go.

    If `forgiving`, any error marks the outside.
    """
    results = np.empty((len(points), function.size))
    with np.errstate(all="ignore"):
        for row, point in enumerate(points):
            try:
                results[row] = function(point)
            except Exception as error:
                if not (forgiving or _is_out_of_domain(error)):
                    raise
                results[row] = np.nan
    return results


def _near(start: Floats, states: int, span: float) -> Floats:
    """The start, a point on either side of it, and two far and late points."""
    points = start + _nudges(len(start), states) * np.maximum(abs(start), 0.5)
    points[:, 0] = start[0] + span * _LATENESS
    return points


def _interpreted(tape: Tape, point: Floats) -> Floats:
    """By the graph that is to be compiled, with all that CasADi has rewritten in it; if CasADi can evaluate that."""
    if tape.structure.table:
        return np.array(replay(tape, point), dtype=float)[list(tape.results)]
    return interpret(graph_of(tape.structure), [point, np.array(tape.constants)])[: len(tape.results)]


def check_near(tape: Tape, function: UserFunction, start: Floats, span: float) -> None:
    """The check that can be made before there is a path."""
    points = _near(start, function.states, span)
    plain = plainly(function, points, forgiving=tape.raises)
    traced = np.array([_interpreted(tape, point) for point in points])
    known = np.isfinite(plain)
    plain = np.where(known, plain, 0.0)
    # Sums may be taken in another order, so rounding is allowed for, against the largest result.
    scale = np.maximum(abs(plain), abs(plain[:3]).max(axis=0))
    allowed = 1e-8 * scale + 1e-13 * scale.max(axis=1, keepdims=True)
    if (known & ~(abs(traced - plain) <= allowed)).any():
        raise mismatch(function)


def first_difference(tape: Tape, function: UserFunction, path: Floats, evaluate: Evaluate) -> Floats | None:
    """A row of `path` at which the compiled code does not give what the function gives, if one is found.

    The rows that are tried are those where an argument, or the margin of a branch, is greatest or least.
    """
    size, rows = function.size, _extremes(path, _FOR_ARGUMENTS) | {len(path) * 3 // 7}
    if tape.structure.branches:
        along = evaluate(tape, path)
        rows |= _extremes(np.nan_to_num(along[:, size:]), _FOR_BRANCHES)
        if tape.raises and (lost := np.isnan(along[:, :size]).all(axis=1)).any():
            return path[lost.argmax()]
    points = path[sorted(rows)]
    compiled = evaluate(tape, points)[:, :size]
    plain = compiled.copy()
    with np.errstate(all="ignore"):
        for row, point in enumerate(points):
            try:
                plain[row] = function(point)
            except Exception as error:
                # math.sqrt may be out of its domain in what np.where does not choose, which does no harm.
                hidden = (tape.thorough or function.strict) and np.isfinite(compiled[row]).all()
                if hidden or not _is_out_of_domain(error):
                    return point
        sizes = np.where(np.isfinite(compiled), abs(compiled), 0.0)
        close = abs(compiled - plain) <= 1e-8 * sizes + 1e-14 * sizes.max(axis=0)
        doubtful = () if close.all() else np.flatnonzero(~close.all(axis=1))
        differing = (row for row in doubtful if not _within_rounding(tape, function, points[row], plain[row], evaluate))
        return next((points[row] for row in differing), None)


def _extremes(table: Floats, most: int) -> set[int]:
    rows = list({*table.argmin(axis=0).tolist(), *table.argmax(axis=0).tolist()})
    return set(rows[:: 1 + (len(rows) - 1) // most]) if rows else set()


def _within_rounding(tape: Tape, function: UserFunction, point: Floats, plain: Floats, evaluate: Evaluate) -> bool:
    """Whether the last digits explain a difference: where terms cancel, or on the edge of a jump."""
    shares = np.random.default_rng(0).uniform(-1e-13, 1e-13, (8, len(point)))
    points = np.vstack([_near(point, function.states, 1.0)[:3], point * (1 + shares), point * (1 - shares)])
    table = evaluate(tape, points)[:, : function.size]
    # Terms that cancel here show their size a little way off.
    usual = np.where(np.isfinite(table[:3]), abs(table[:3]), 0.0).max(axis=0)
    near = np.delete(table, [1, 2], axis=0)
    low, high = np.fmin.reduce(near), np.fmax.reduce(near)
    slack = (high - low) + 1e-8 * abs(plain) + 1e-12 * usual + 1e-13 * usual.max()
    between = np.isfinite(slack) & (plain >= low - slack) & (plain <= high + slack)
    same = (near == plain) | (np.isnan(near) & np.isnan(plain))
    return bool((between | same.any(axis=0)).all())
