"""The operations that users' equations may use, under NumPy's names, as expressions."""

import math
import operator
from collections.abc import Callable
from typing import Any

import casadi as ca

from linkwork.model import switches
from linkwork.model.draft import Draft, Expression


def _remainder(a: Expression, b: Expression) -> Expression:
    """Python's %, which takes the sign of the divisor."""
    rest = ca.fmod(a, b)
    return ca.if_else(rest * ca.sign(b) < 0, rest + b, rest)


def _logaddexp(a: Expression, b: Expression) -> Expression:
    return ca.fmax(a, b) + ca.log1p(ca.exp(-ca.fabs(a - b)))


_OPERATIONS: dict[str, Callable[..., Expression]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "power": operator.pow,
    "remainder": _remainder,
    "floor_divide": lambda a, b: ca.floor((a - _remainder(a, b)) / b + 0.5),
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
    "rint": lambda a: a - ca.remainder(a, 1),
    "absolute": ca.fabs,
    # NumPy's maximum passes a NaN on from either side, so that a broken equation is not hidden by a clip.
    "maximum": lambda a, b: ca.if_else(b != b, b, ca.fmax(a, b)),
    "minimum": lambda a, b: ca.if_else(b != b, b, ca.fmin(a, b)),
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "logical_and": ca.logic_and,
    "logical_or": ca.logic_or,
    "logical_not": ca.logic_not,
    "where": ca.if_else,
    **{name: getattr(ca, name) for name in ("sqrt", "exp", "expm1", "log", "log1p", "hypot", "erf", "fmod")},
    **{name: getattr(ca, name) for name in ("sign", "copysign", "floor", "ceil")},
    **{name: getattr(ca, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": getattr(ca, f"a{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}

NAMES = frozenset(_OPERATIONS)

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


def apply(draft: Draft | None, name: str, *arguments: Any) -> Expression:
    """With a draft, the solver is told where the operation jumps or has a corner."""
    operands = [ca.SX(argument) for argument in arguments]
    plain = _OPERATIONS[name](*operands)
    return plain if draft is None else switches.located(draft, name, operands, plain)
