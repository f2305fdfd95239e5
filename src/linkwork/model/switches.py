"""Operations that jump or have a corner, declared so that the solver can locate them."""

from linkwork.model import timing
from linkwork.model.draft import Draft, Expression


def located(draft: Draft, name: str, operands: list[Expression], plain: Expression) -> Expression:
    """The operation whose value is `plain`, in a form in which no step passes over its jump or corner."""
    timed = timing.timed(draft, name, operands)
    return plain if timed is None else timed
