"""Find the jumps and corners that are a matter of time alone, as in t < 5 or t % 1, and make them breakpoints.

The solver lands on these exactly, with no search. Each such operation becomes a mode, which leaves its result a
straight line in time between breakpoints; so they also nest, as in t % 1 < 0.1.
"""

import casadi as ca

from linkwork.model.draft import Draft, Expression

_DEEPEST = 40


def line(draft: Draft, expression: Expression) -> tuple[Expression, Expression] | None:
    """(a, b) if the expression is a + b t, with a and b fixed between breakpoints."""
    steady = (*draft.params.values(), *(symbol for symbol, _ in draft.constants), *draft.timed.values())
    degrees: dict[int, int] = {symbol.element_hash(): 0 for symbol in steady} | {draft.t.element_hash(): 1}

    def degree(node: Expression, depth: int) -> int:
        """In t; 2 stands for anything that is not a line."""
        if node.is_constant():
            return 0
        if (key := node.element_hash()) not in degrees:
            degrees[key] = 2 if node.is_symbolic() or depth > _DEEPEST else combined(node, depth)
        return degrees[key]

    def combined(node: Expression, depth: int) -> int:
        parts = []
        for index in range(node.n_dep()):
            parts.append(degree(node.dep(index), depth + 1))
            if parts[-1] > 1:
                return 2
        if node.op() == ca.OP_MUL:
            return sum(parts)
        linear = node.op() in (ca.OP_ADD, ca.OP_SUB, ca.OP_NEG, ca.OP_TWICE)
        linear |= (node.op() == ca.OP_DIV and not parts[1]) or (node.op() == ca.OP_IF_ELSE_ZERO and not parts[0])
        return max(parts) * (1 if linear else 2)

    if degree(expression, 0) != 1:
        return None
    return ca.substitute(expression, draft.t, 0), ca.jacobian(expression, draft.t)


def less(draft: Draft, lower: Expression, upper: Expression, *, strict: bool = True) -> Expression:
    plain = lower < upper if strict else lower <= upper
    if not (ends := line(draft, upper - lower)):
        return plain
    moment, slope = -ends[0] / ends[1], ends[1]
    draft.breakpoints.append(moment)
    # The comparison shows that the mode is a truth value, which an event needs to know.
    return draft.held(ca.if_else(slope == 0, plain, draft.is_past(moment) == (slope > 0))) > 0.5


def floor(draft: Draft, value: Expression) -> Expression:
    if not (ends := line(draft, value)):
        return ca.floor(value)
    (start, slope), nearest = ends, ca.floor(value + 0.5)
    # Decided by the moment that the solver landed on, since the value there may round to either side.
    whole = ca.if_else(draft.is_past((nearest - start) / slope) == (slope > 0), nearest, nearest - 1)
    draft.breakpoints += [(whole - start) / slope, (whole + 1 - start) / slope]
    draft.periods.append(1 / ca.fabs(slope))
    return draft.held(ca.if_else(slope == 0, ca.floor(value), whole))


def timed(draft: Draft, name: str, operands: list[Expression]) -> Expression | None:
    """An operation with a jump or a corner, rewritten with `less` and `floor` if its place depends on time alone."""
    a, b = operands[0], operands[-1]
    if name in ("less", "less_equal") and line(draft, b - a):
        return less(draft, a, b, strict=name == "less")
    if name in ("maximum", "minimum") and line(draft, b - a):
        return ca.if_else(less(draft, a, b), *((b, a) if name == "maximum" else (a, b)))
    if name in ("remainder", "floor_divide") and line(draft, a / b):
        whole = floor(draft, a / b)
        return a - whole * b if name == "remainder" else whole
    if name in ("floor", "ceil") and line(draft, a):
        return floor(draft, a) if name == "floor" else -floor(draft, -a)
    if name in ("absolute", "sign") and line(draft, a):
        side = less(draft, ca.SX(0), a) - less(draft, a, ca.SX(0))
        return side * a if name == "absolute" else side
    return None
