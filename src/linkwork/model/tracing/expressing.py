"""A tape as CasADi expressions."""

import functools
import sys
from collections.abc import Sequence

import casadi as ca

from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression, clipped, column
from linkwork.model.expressions import operations
from linkwork.model.tracing.tape import BY_DIFFERENCE, BY_VALUE, Structure, play

_MOST_MARGINS = 256


def _entry(table: Expression, first: Expression, size: Expression, index: Expression) -> Expression:
    """It is read on every path, also those on which the index is wild."""
    return foreign.look_up(table + first + ca.if_else(ca.logic_and(index >= 0, index < size), index, 0))


def _position(table: Expression, x: Expression, first: Expression, count: Expression, rounds: float) -> Expression:
    first, passed = table + first, ca.SX(0)
    for bit in reversed(range(int(rounds))):  # A binary search.
        trial = ca.fmin(passed + 2**bit, count)
        passed = ca.if_else(foreign.look_up(first + trial) <= x, trial, passed)
    low, high = foreign.look_up(first + passed), foreign.look_up(first + passed + 1)
    short_of_next = (passed + 1) * (1 - sys.float_info.epsilon)
    return clipped(passed + (x - low) / (high - low), 0.5, ca.fmin(count + 0.5, short_of_next))


def _applied(draft: Draft | None, table: Expression, name: str, operands: Sequence[Expression]) -> Expression:
    if name in ("entry", "position"):
        return _entry(table, *operands) if name == "entry" else _position(table, *operands)
    return operations.apply(draft, name, *operands)


def expressions(
    structure: Structure,
    arguments: Sequence[Expression],
    constants: Sequence[Expression],
    draft: Draft | None,
    table: Expression = 0,
) -> list[Expression]:
    """The value of every step. `table` is where the tape's own begins in the System's arrays."""
    done: dict[tuple[object, ...], Expression] = {}

    def apply(name: str, *operands: Expression) -> Expression:
        # Equal steps become one node now, so that `operations` sees what would cancel once they were merged.
        key = (name, *(each.element_hash() if isinstance(each, ca.SX) else repr(each) for each in operands))
        if key not in done:
            done[key] = _applied(draft, table, name, operands)
        return done[key]

    return play(structure.steps, arguments, constants, apply)


def guarded_results(located: Sequence[Expression], plain: Sequence[Expression]) -> list[Expression]:
    """The solver follows a branch up to its edge, where it may have no value, as in `sin(t) / t if t > 0 else 1`."""
    return [
        a if ca.is_equal(ca.SX(a), ca.SX(b)) else ca.if_else(ca.fabs(a) < ca.inf, a, b)
        for a, b in zip(located, plain, strict=True)
    ]


@functools.lru_cache(maxsize=64)
def graph_of(structure: Structure) -> ca.Function:
    """A function of the arguments and the constants. It gives the results, followed by the margins of the branches.

    A margin is greatest and least where a branch, such as a contact, is taken most clearly one way and the other.
    """
    steps = structure.steps
    symbols = [ca.SX.sym(kind, steps.count((kind,))) for kind in ("argument", "constant")]
    arguments, constants = (each.elements() for each in symbols)
    values = expressions(structure, arguments, constants, None)
    margins = []
    for step, (name, *operands) in enumerate(steps):
        if name in BY_DIFFERENCE:
            margins.append(values[operands[0]] - values[operands[1]])
        elif name in BY_VALUE or name == "isnan":
            margins.append(values[step if name == "isnan" else operands[0]])
    results = [values[step] for step in structure.results]
    return ca.Function("f", symbols, [column(results + margins[:: 1 + len(margins) // _MOST_MARGINS])])
