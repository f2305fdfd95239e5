"""The operations that users' equations may use, under NumPy's names, as expressions."""

import math
import operator
from collections.abc import Callable

import casadi as ca

from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid import switches


def _opaque(value: Expression, anchor: Expression, guise: int = 1) -> Expression:
    """The same value, hidden from CasADi's rewrites. It costs nothing, since `native/graph.py` sees through it.

    `anchor` is any expression that is not a constant. In two guises a value is not seen to equal itself.
    """
    one = ca.logic_or(anchor, guise)
    return ca.logic_not(one) if value.is_zero() else value * one


def _zero(anchor: Expression) -> Expression:
    """A zero that is really added or multiplied by. Adding it takes the sign off another zero."""
    return _opaque(ca.SX(0), anchor)


def _where(condition: Expression, *branches: Expression) -> Expression:
    """CasADi would take a choice of zero for zero whatever it is multiplied by, even NaN."""
    return ca.if_else(condition, *(_zero(condition) if each.is_zero() else each for each in branches))


def _isnan(a: Expression) -> Expression:
    return ca.SX(math.isnan(float(a))) if a.is_constant() else a != _opaque(a, a)


def _passing_nan(extreme: Callable[..., Expression]) -> Callable[..., Expression]:
    """NumPy's maximum and minimum pass a NaN on from either side, so a clip does not hide a broken equation."""
    return lambda a, b: ca.if_else(_isnan(a), a, ca.if_else(_isnan(b), b, extreme(a, b)))


def _remainder(a: Expression, b: Expression) -> Expression:
    """Python's %, which takes the sign of the divisor, even where it is zero."""
    rest = ca.sign(b) * ca.fmod(a, b) + _zero(a)
    return ca.sign(b) * ca.if_else(rest < 0, rest + ca.fabs(b), rest)


def _floor_divide(a: Expression, b: Expression) -> Expression:
    rest, ratio = ca.fmod(a, b), apply(None, "divide", a, b)
    whole = ca.floor((a - rest) / b - (rest * ca.sign(b) < 0) + 0.5)
    return ca.if_else(b, ca.copysign(whole, ratio), ratio)


def _rint(a: Expression) -> Expression:
    return ca.if_else(ca.fabs(a) == ca.inf, a, ca.copysign(a - ca.remainder(a, 1), a))


def _logaddexp(a: Expression, b: Expression) -> Expression:
    gap = ca.if_else(a == b, 0, ca.fabs(a - b))  # Two infinities have no difference.
    return ca.fmax(a, b) + ca.log1p(ca.exp(-gap))


_OPERATIONS: dict[str, Callable[..., Expression]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "power": operator.pow,
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "cbrt": lambda a: ca.sign(a) * ca.fabs(a) ** (1 / 3),
    "exp2": lambda a: 2**a,
    "log2": lambda a: ca.log(a) / math.log(2),
    "log10": lambda a: ca.log(a) / math.log(10),
    "logaddexp": _logaddexp,
    "radians": lambda a: a * (math.pi / 180),
    "degrees": lambda a: a * (180 / math.pi),
    "trunc": lambda a: ca.sign(a) * ca.floor(ca.fabs(a)),
    "rint": _rint,
    "absolute": ca.fabs,
    "sign": lambda a: ca.sign(a) + _zero(a),
    "maximum": _passing_nan(ca.fmax),
    "minimum": _passing_nan(ca.fmin),
    "isnan": _isnan,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "logical_and": ca.logic_and,
    "logical_or": ca.logic_or,
    "logical_not": ca.logic_not,
    "where": _where,
    **{name: getattr(ca, name) for name in ("sqrt", "exp", "expm1", "log", "log1p", "hypot", "erf", "fmod")},
    **{name: getattr(ca, name) for name in ("copysign", "floor", "ceil")},
    **{name: getattr(ca, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": getattr(ca, f"a{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}

NAMES = frozenset(_OPERATIONS)
COMPARISONS = frozenset(["less", "less_equal", "equal", "not_equal"])
# Those that CasADi may cancel against their operands.
_CANCELLING = COMPARISONS | {"add", "subtract", "multiply", "divide", "reciprocal", "power", "square", "log", "log1p"}

# Other names for the same things, in NumPy and in math.
SYNONYMS = {
    "abs": "absolute",
    "fabs": "absolute",
    "max": "maximum",
    "min": "minimum",
    "mod": "remainder",
    "pow": "power",
    "float_power": "power",
    "deg2rad": "radians",
    "rad2deg": "degrees",
    **{name.replace("arc", "a"): name for name in NAMES if name.startswith("arc")},
}


def apply(draft: Draft | None, name: str, *arguments: Expression) -> Expression:
    """With a draft, the solver is told where the operation jumps or has a corner."""
    operands = [ca.SX(argument) for argument in arguments]
    plain = _OPERATIONS[name](*operands)
    if name in _CANCELLING and _has_cancelled(plain, operands):
        return _uncancelled(name, operands, plain)
    return plain if draft is None else switches.located(draft, name, operands, plain)


def _has_cancelled(result: Expression, operands: list[Expression]) -> bool:
    """CasADi rewrites x - x, x != x, sqrt(x)^2 and their like as in algebra, which is wrong for NaN and infinity.

    What it leaves is a constant, or a part of an operand.
    """
    if result.is_constant():
        return True
    key = result.element_hash()
    return any(each.dep(index).element_hash() == key for each in operands for index in range(each.n_dep()))


def _uncancelled(name: str, operands: list[Expression], cancelled: Expression) -> Expression:
    operation = _OPERATIONS[name]
    anchor = next((each for each in operands if not each.is_constant()), None)
    if anchor is None:
        return ca.SX(float(operation(*map(ca.DM, operands))))
    hidden = [_opaque(each, anchor, guise) for guise, each in enumerate(operands, start=1)]
    exact = operation(hidden[0], operands[1]) if name == "power" else operation(*hidden)
    if operands[0].is_op(ca.OP_SQRT) and not cancelled.is_constant():  # The long way round has no slope at zero.
        return ca.if_else(exact == cancelled, cancelled + _zero(anchor), exact)
    return exact
