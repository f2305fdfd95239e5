"""A truth value, such as z < 0 and v < 0, as a number that passes through zero where it becomes true.

The truth value itself would not do. It is flat on either side, so the search for events could not see it coming, and
a reset could not tell which way the motion leaves.
"""

import functools
from typing import Literal, NamedTuple

import casadi as ca

from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import TIE

_TRUTHS = (ca.OP_LT, ca.OP_LE, ca.OP_EQ, ca.OP_NE, ca.OP_NOT, ca.OP_AND, ca.OP_OR)


class Crossing(NamedTuple):
    """It happens where `condition` passes through zero in `direction`, if the `guard` holds there."""

    condition: Expression
    direction: int
    guard: Expression | None = None
    written_as: Literal["number", "comparison"] = "number"


def unlocked(draft: Draft, expression: Expression) -> Expression:
    """With its comparisons and corners as the plain operations. The search for events follows those by itself."""
    locks = column(switch.lock for switch in draft.switches if not switch.staircase)
    return ca.substitute(ca.SX(expression), locks, ca.DM.zeros(locks.shape))


def is_truth(expression: Expression) -> bool:
    factors = expression.op() == ca.OP_MUL and all(is_truth(expression.dep(side)) for side in (0, 1))
    return factors or expression.op() in _TRUTHS


def crossing(truth: Expression, direction: int) -> Crossing:
    """Where `truth` becomes true, or with a `direction` of -1 false. A lone a == b keeps the directions of a - b."""
    differences: list[Expression] = []
    margin = _margin(truth, False, differences)
    if not differences:
        return Crossing(margin, direction or 1, written_as="comparison")
    if truth.op() == ca.OP_EQ:
        return Crossing(differences[0], direction)
    # An equality holds for an instant, in which the margin only touches zero. So the margin takes the sign of each
    # difference, and of the crossings that this gives, those count at which nothing else keeps it from zero.
    distance = ca.fmax(-margin, 0)
    sign = functools.reduce(ca.times, map(_side, differences))
    return Crossing(sign * distance, 0, distance <= ca.mmin(ca.fabs(column(differences))))


def _side(value: Expression) -> Expression:
    """Its sign, but never zero, so that the slope of side * value is right at zero too."""
    return ca.if_else(value < 0, -1, 1)


def _margin(truth: Expression, negated: bool, differences: list[Expression]) -> Expression:
    """Above zero where it is true, and below where it is false. The equalities in it are added to `differences`."""
    op = truth.op() if is_truth(truth) else None
    if op == ca.OP_NOT:
        return _margin(truth.dep(0), not negated, differences)
    a, b = (truth.dep(0), truth.dep(1)) if op else (truth, 0)  # A number is true unless it is zero.
    if op in (ca.OP_AND, ca.OP_MUL, ca.OP_OR):
        either = (op == ca.OP_OR) != negated
        return (ca.fmax if either else ca.fmin)(_margin(a, negated, differences), _margin(b, negated, differences))
    if op in (ca.OP_LT, ca.OP_LE):
        margin = b - a + (TIE if op == ca.OP_LE else -TIE)
        return -margin if negated else margin
    if (op == ca.OP_EQ) == negated:
        return ca.fabs(a - b) - TIE
    differences.append(a - b)
    return -_side(a - b) * (a - b)
