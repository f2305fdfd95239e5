"""A tape as CasADi expressions."""

import functools
from collections.abc import Sequence

import casadi as ca

from linkwork.model.draft import Draft, Expression, column
from linkwork.model.expressions import operations
from linkwork.model.tracing.tape import BY_DIFFERENCE, BY_VALUE, Structure, play

_MOST_MARGINS = 256


def expressions(
    structure: Structure, arguments: Sequence[Expression], constants: Sequence[Expression], draft: Draft | None
) -> list[Expression]:
    """The value of every step."""
    done: dict[tuple[object, ...], Expression] = {}

    def apply(name: str, *operands: Expression) -> Expression:
        # Equal steps become one node now, so that `operations` sees what would cancel once they were merged.
        key = (name, *(each.element_hash() if isinstance(each, ca.SX) else repr(each) for each in operands))
        if key not in done:
            done[key] = operations.apply(draft, name, *operands)
        return done[key]

    return play(structure.steps, arguments, constants, apply)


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
