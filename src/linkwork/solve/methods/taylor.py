"""The Taylor method as a graph transform: from the derivative to the coefficients of the solution."""

import functools
import math

from linkwork.errors import InputError
from linkwork.model.system import Equations
from linkwork.native import graph
from linkwork.native.graph import Graph

_TIME, _STATE = 0, 1
# The series are written out in full, so the code grows with the square of the order. These are its limits in
# instructions: the most that is compiled, and the most that is chosen unasked.
_LARGEST, _MODEST = 100_000, 8_000
_LOWEST_ORDER = 6
# From this tolerance down, the Taylor method is quicker than DOP853.
_TIGHT = 1e-9
# A series of these shows what lies ahead. Others have corners, or like tanh and exp can be flat to the last digit
# just before they switch.
_PLAIN = frozenset(["input", "assign", "add", "sub", "mul", "div", "neg", "twice", "inv", "sq", "sin", "cos"])


@functools.lru_cache(maxsize=32)
def _moving(equations: Equations) -> tuple[Graph, frozenset[int]]:
    """The derivative's graph, and its nodes that change during a step."""
    derivative, moving = graph.read(equations.derivative), set[int]()
    for index in derivative.needed(derivative.roots):
        op, args, detail = derivative.nodes[index]
        if detail[0] in (_TIME, _STATE) if op == "input" else not moving.isdisjoint(args):
            moving.add(index)
    return derivative, frozenset(moving)


@functools.lru_cache(maxsize=32)
def is_plain(equations: Equations) -> bool:
    """Whether the derivative is made of plain operations, and of choices by a mode or a parameter."""
    derivative, moving = _moving(equations)
    nodes = (derivative.nodes[index] for index in moving)
    return all(op in _PLAIN or (op in ("select", "if_else_zero") and args[0] not in moving) for op, args, _ in nodes)


@functools.lru_cache(maxsize=32)
def _size(equations: Equations, order: int) -> float:
    derivative, moving = _moving(equations)
    nodes = [derivative.nodes[index] for index in moving]
    linear = ("input", "add", "sub", "neg", "twice", "select")
    products = sum(op not in linear and (op != "mul" or moving.issuperset(args)) for op, args, _ in nodes)
    return order * (len(nodes) + products * order / 2)


def _best_order(rtol: float) -> int:
    """Jorba and Zou's order, 1 - ln(rtol) / 2, in steps of two so that nearby tolerances share their code."""
    return min(20, max(_LOWEST_ORDER, 2 * round((1 - math.log(rtol) / 2) / 2)))


def order_for(equations: Equations, rtol: float) -> int:
    """The best order, or the highest that can be compiled."""
    if equations.calls_python:
        raise InputError.of("method", '"taylor" needs a function that can be compiled. Use "dop853".')
    for order in range(_best_order(rtol), _LOWEST_ORDER - 1, -2):
        if _size(equations, order) <= _LARGEST:
            return order
    size = _size(equations, _LOWEST_ORDER)
    message = f'"taylor" would take {size:,.0f} instructions, and the limit is {_LARGEST:,}. Use "dop853".'
    raise InputError.of("method", message)


def is_quicker(equations: Equations, rtol: float) -> bool:
    """Whether to prefer it to DOP853. That depends on the problem alone, so a member gets the same in any batch."""
    return (
        rtol <= _TIGHT
        and not equations.calls_python
        and _size(equations, _best_order(rtol)) <= _MODEST
        and is_plain(equations)
    )


def coefficients(equations: Equations, order: int) -> Graph:
    """A graph with the derivative's arguments, whose result k - 1 is the coefficient of h^k in x(t + h)."""
    from linkwork.native.series import Algebra, Series, expand

    derivative, _ = _moving(equations)
    algebra, series = Algebra(derivative), dict[int, Series]()
    [rates] = derivative.results

    def rate(state: int, k: int) -> int | None:
        return series[rates[state]][k]

    def solution(state: int, k: int) -> int | None:
        return algebra.scaled(1 / k, rate(state, k - 1))

    for index in derivative.needed(rates):
        op, args, detail = derivative.nodes[index]
        if op == "input" and detail[0] == _STATE:
            series[index] = Series(algebra, index, functools.partial(solution, detail[1]))
            series[index].derivative = functools.partial(rate, detail[1])
        elif op == "input" and detail[0] == _TIME:
            series[index] = Series(algebra, index, lambda k: algebra.one if k == 1 else None)
        else:
            series[index] = expand(algebra, index, [series[arg] for arg in args])
    results = []
    for k in range(1, order + 1):
        for each in series.values():  # In the graph's order, so that no request goes deep.
            each[k - 1]
        terms = (solution(state, k) for state in range(len(rates)))
        results.append([algebra.number(0) if term is None else term for term in terms])
    return Graph(algebra.nodes, results)
