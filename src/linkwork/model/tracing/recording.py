"""Run a user's function on traced values."""

import operator
from collections.abc import Sequence

import numpy as np

from linkwork.model.tracing.arrays import TracedArray
from linkwork.model.tracing.branching import Explorer, WouldRaise
from linkwork.model.tracing.guarding import fresh_guards, guarded
from linkwork.model.tracing.obstacles import TooLarge, Untraceable
from linkwork.model.tracing.reads import Reads
from linkwork.model.tracing.tape import Kind, Scalar, Tape, Traced, kind_of
from linkwork.model.tracing.user_function import StateChanged, UserFunction, line_of
from linkwork.model.tracing.watching import Watch


def record(function: UserFunction, reads: Reads, *, writable: bool = False) -> Tape:
    """Most functions run straight through. Only the others pay for following paths and keeping tables."""
    try:
        return _recorded(function, reads, writable, thorough=False)
    except (StateChanged, TooLarge):
        raise
    except (Untraceable, Exception):
        pass
    return _recorded(function, reads, writable, thorough=True)


def is_refused_write(function: UserFunction, error: Exception) -> bool:
    """NumPy has no error of its own for a read-only array. So see if the line passes with copies that are writable."""
    if not isinstance(error, ValueError):
        return False
    try:
        record(function, Reads(), writable=True)
    except (Untraceable, Exception) as again:
        return not isinstance(again, ValueError) or line_of(again) != line_of(error)
    return True


def _recorded(function: UserFunction, reads: Reads, writable: bool, thorough: bool) -> Tape:
    # A function that comes with one call is analysed no further, and often comes again with other data.
    tape = Tape(len(function.names), thorough=thorough, searches=function.watched)
    with fresh_guards(Watch(writable=writable), reads, thorough=thorough):
        results = Explorer(tape, lambda: _record(function, tape)).results() if thorough else _record(function, tape)
    if results is None:
        raise ValueError("it fails on every path")
    tape.finish(results)
    tape.truth = len(results) == 1 and kind_of(results[0]) is Kind.BOOL
    return tape


def _record(function: UserFunction, tape: Tape) -> Sequence[Scalar]:
    """One call. The search for the user's line stops at this function."""
    flat = np.empty(tape.arguments, dtype=object)
    flat[:] = given = [Traced(tape, step) for step in range(tape.arguments)]
    returned = guarded(function.function)(*function.arrange(flat.view(TracedArray)), *map(guarded, function.extras))
    if returned is None and tape.thorough:
        raise WouldRaise
    returned = function.gather(returned) if function.gather else returned
    if function.watched and any(map(operator.is_not, flat, given)):
        if tape.thorough:  # Perhaps only on a path that is never taken.
            raise Untraceable("writes to its y", "copy y first", function.home)
        raise StateChanged(f"{function.home}: {function.title} writes to its y")
    results = np.array(returned, dtype=object).ravel()
    if len(results) != function.size or returned is None:
        raise ValueError(f"{len(results)} results")
    return results.tolist()
