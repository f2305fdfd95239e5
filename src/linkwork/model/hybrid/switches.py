"""Operations that jump or have a corner, declared so that the solver can locate them.

Each has a lock, which is one of the System's constants. While that is zero, as it is everywhere outside the stepping
loop, the operation is the plain one. Otherwise it keeps to one branch, which it continues smoothly past its edge:
that of its argument's sign, if the lock is 1 or -1; or for a staircase, that on which floor(argument) is lock - 0.5.
"""

from collections.abc import Callable
from typing import NamedTuple

import casadi as ca

from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid import breakpoints


class _Branches(NamedTuple):
    """Both functions take the operation's first and last operands, and `branch` its lock before those."""

    argument: Callable[[Expression, Expression], Expression]
    branch: Callable[[Expression, Expression, Expression], Expression]
    staircase: bool = False


def _nearest(lock: Expression, a: Expression, b: Expression) -> Expression:
    """A tie goes to the even number."""
    return lock - 0.5 - (a + 1 == lock) * ca.fabs(ca.fmod(lock - 0.5, 2))


_SWITCHING = {
    "less": _Branches(lambda a, b: b - a, lambda lock, a, b: lock > 0),
    "less_equal": _Branches(lambda a, b: b - a, lambda lock, a, b: lock > 0),
    "maximum": _Branches(lambda a, b: b - a, lambda lock, a, b: ca.if_else(lock > 0, b, a)),
    "minimum": _Branches(lambda a, b: b - a, lambda lock, a, b: ca.if_else(lock > 0, a, b)),
    "sign": _Branches(lambda a, b: a, lambda lock, a, b: lock),
    "absolute": _Branches(lambda a, b: a, lambda lock, a, b: lock * a),
    "copysign": _Branches(lambda a, b: b, lambda lock, a, b: lock * ca.fabs(a)),
    "floor": _Branches(lambda a, b: a, lambda lock, a, b: lock - 0.5, staircase=True),
    "ceil": _Branches(lambda a, b: -a, lambda lock, a, b: 0.5 - lock, staircase=True),
    "trunc": _Branches(lambda a, b: a * b, lambda lock, a, b: (lock - 0.5) * b, staircase=True),
    "rint": _Branches(lambda a, b: a + 0.5, _nearest, staircase=True),
    "floor_divide": _Branches(lambda a, b: a / b, lambda lock, a, b: lock - 0.5, staircase=True),
    "remainder": _Branches(lambda a, b: a / b, lambda lock, a, b: a - (lock - 0.5) * b, staircase=True),
    "fmod": _Branches(lambda a, b: a / b, lambda lock, a, b: a - (lock - 0.5) * b, staircase=True),
}


def located(draft: Draft, name: str, operands: list[Expression], plain: Expression) -> Expression:
    """The operation whose value is `plain`, in a form in which no step passes over its jump or corner."""
    if name not in _SWITCHING or plain.is_constant():
        return plain
    branches, a, b = _SWITCHING[name], operands[0], operands[-1]
    if name in ("trunc", "fmod"):  # Their stairs run away from zero, so b takes the sign of a.
        b = located(draft, "sign", [a], ca.sign(a)) * (ca.fabs(b) if name == "fmod" else 1)
    argument = varying = branches.argument(a, b)
    if (timed := breakpoints.timed(draft, name, operands)) is not None:
        # Breakpoints serve for a straight line in time, until a run makes its parameters follow a curve.
        plain, varying = timed, sum(breakpoints.line(draft, argument) or ())
    lock = draft.switch(argument, varying, staircase=branches.staircase)
    return ca.if_else(lock, branches.branch(lock, a, b), plain)
