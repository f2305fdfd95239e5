"""What a graph cannot hold, as call nodes that `native/foreign.py` lowers by name.

CasADi sees only stand-in bodies, so a graph with these nodes must be compiled, and never interpreted.
"""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import casadi as ca

# A CasADi SX, or a plain number where nothing varies.
Expression: TypeAlias = Any


@functools.cache
def _stand_in(name: str, arguments: int, results: int) -> ca.Function:
    given = ca.SX.sym("a", arguments)
    options = {"never_inline": True, "is_diff_out": [name not in ("read", "random")]}  # Those two have no slope.
    return ca.Function(name, [given], [ca.sum1(given) * ca.DM(range(1, results + 1))], options)


def _call(name: str, arguments: Sequence[Expression], results: int) -> list[Expression]:
    return ca.vertsplit(_stand_in(name, len(arguments), results)(ca.SX(ca.vertcat(*arguments))))


def read(index: Expression) -> Expression:
    """An element of the System's arrays, laid end to end. The index must be in range for every argument."""
    return _call("read", [index], 1)[0]


def recall(index: Expression) -> Expression:
    """An element of the member's memory, which only sampled updates may read."""
    return _call("recall", [index], 1)[0]


def normal(*key: Expression) -> Expression:
    """A standard normal number that is a function of `key` alone (Box and Muller's transform)."""
    first, second = _call("random", key, 2)
    return ca.sqrt(-2 * ca.log(first)) * ca.cos(2 * ca.pi * second)


def python(callback: int, arguments: Sequence[Expression], results: int) -> list[Expression]:
    """The results of one of the System's callbacks."""
    return _call("python", [callback, *arguments], results)


def calls_python(function: ca.Function) -> bool:
    return any(each.name() == "python" for each in function.find_functions())
