"""A System's functions as SymPy expressions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import casadi as ca
import sympy as sp

from linkwork.errors import InputError
from linkwork.model.draft import ROUNDING
from linkwork.model.system import TIE, System
from linkwork.native import graph

Expr: TypeAlias = Any  # SymPy has no type annotations to speak of.

# Of one expression, written out without abbreviations.
MAX_OPERATIONS = 20_000
_LARGEST_DENOMINATOR = 24
_STATES, _MODES, _CONSTANTS = 1, 2, 5
_UNPRINTABLE = {
    "python": "a Python function that could not be traced. Write it as text, or follow the warning that it gave",
    "read": "a table. Make that an input, which is printed as a symbol",
    "random": "random numbers. Make them an input, which is printed as a symbol",
}
_KEPT = "a value that is kept from one moment to the next, such as a table's present piece, noise, or an event's mode"


def too_large() -> InputError:
    limit = f"one of them has over {MAX_OPERATIONS:,} operations, which is the limit"
    return InputError(f"the equations are too large to print: {limit}. Try a part of the System.")


def number(value: float) -> Expr:
    """Exact, if but for rounding it is a small fraction, or that times pi, or the sine of 45 or 60 degrees."""
    if not math.isfinite(value):
        return sp.Float(value)
    if value == int(value) and abs(value) < 1e6:
        return sp.Integer(int(value))
    for unit, largest in ((sp.S.One, _LARGEST_DENOMINATOR), (sp.pi, 12), (sp.sqrt(2), 4), (sp.sqrt(3), 4)):
        share = Fraction(value / float(unit)).limit_denominator(largest)
        if abs(share) < 1000 and math.isclose(share * float(unit), value, rel_tol=2e-15):
            return sp.Rational(share) * unit
    return sp.Float(value)


def _truth(value: Expr) -> Expr:
    return sp.Ne(value, 0) if isinstance(value, sp.Expr) else value


def _amount(value: Expr) -> Expr:
    return value if isinstance(value, sp.Expr) else sp.Piecewise((1, value), (0, True))


_LOGIC: dict[str, Callable[..., Expr]] = {"not": sp.Not, "and": sp.And, "or": sp.Or}
_ARITHMETIC: dict[str, Callable[..., Expr]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "pow")},
    **{name: getattr(sp, name) for name in ("exp", "log", "sqrt", "floor", "sign", "erf", "atan2")},
    **{name: getattr(sp, name) for stem in ("sin", "cos", "tan") for name in (stem, f"a{stem}", f"{stem}h")},
    **{name: getattr(sp, name) for name in ("asinh", "acosh", "atanh")},
    "lt": sp.Lt,
    "le": sp.Le,
    "eq": sp.Eq,
    "ne": sp.Ne,
    "fmin": sp.Min,
    "fmax": sp.Max,
    "fabs": sp.Abs,
    "div": operator.truediv,
    "constpow": operator.pow,
    "ceil": sp.ceiling,
    "sq": lambda a: a**2,
    "twice": lambda a: 2 * a,
    "inv": lambda a: 1 / a,
    "log1p": lambda a: sp.log(1 + a),
    "expm1": lambda a: sp.exp(a) - 1,
    "hypot": lambda a, b: sp.sqrt(a**2 + b**2),
    "copysign": lambda a, b: sp.Abs(a) * sp.sign(b),
    "fmod": lambda a, b: sp.sign(a) * sp.Mod(sp.Abs(a), sp.Abs(b)),
    "remainder": lambda a, b: a - b * sp.floor(a / b + sp.S.Half),
}


def _applied(op: str, operands: list[Expr]) -> Expr:
    if op in _LOGIC:
        return _LOGIC[op](*map(_truth, operands))
    truths = [not isinstance(each, sp.Expr) for each in operands]
    if op == "eq" and all(truths):
        return sp.Equivalent(*operands)
    if op == "lt" and all(truths):
        return sp.And(sp.Not(operands[0]), operands[1])
    if op == "lt" and truths == [False, True] and operands[0] == sp.S.Half:
        return operands[1]
    if op in ("fmin", "fmax"):  # SymPy would spend long on trying to order them.
        return _ARITHMETIC[op](*map(_amount, operands), evaluate=all(each.is_number for each in operands))
    return _ARITHMETIC[op](*map(_amount, operands))


def _choice(holds: Expr, then: Expr, otherwise: Expr) -> Expr:
    """One that only clips a value is written as the least or the greatest."""
    if isinstance(holds, sp.Rel) and holds.rel_op not in ("==", "!="):
        for low, high, below, above in (
            (holds.lts, holds.gts, then, otherwise),
            (holds.gts, holds.lts, otherwise, then),
        ):
            if (below, above) == (low, high):
                return sp.Min(low, high, evaluate=False)
            # As in: 0 if x < 0, and otherwise min(x, 1).
            capped = isinstance(above, sp.Min) and all(x == low or (x - high).is_positive for x in above.args)
            if below == high and (above == low or (capped and low in above.args)):
                return sp.Max(below, above, evaluate=False)
    return sp.Piecewise((then, holds), (otherwise, True))


class Reader:
    """Reads one function of a System. `values` has what stands for each of the System's names."""

    def __init__(self, system: System, function: ca.Function, values: dict[str, Expr]) -> None:
        self._system, self._values, self._graph = system, values, graph.read(function)
        self._names = [("t",), system.states, system.modes, system.inputs, tuple(system.params)]
        self._done: dict[int, tuple[Expr, int]] = {}
        self.results = self._graph.results  # As the numbers of their nodes.

    def name_of(self, node: int) -> str:
        """Empty, unless it is just one of the System's names."""
        op, _, detail = self._graph.nodes[node]
        return self._names[detail[0]][detail[1]] if op == "input" and detail[0] != _CONSTANTS else ""

    def is_computed(self, node: int) -> bool:
        return bool(self._graph.nodes[node].args)

    def is_in_pieces(self, node: int) -> bool:
        needed = (self._graph.nodes[each] for each in self._graph.needed([node]))
        return any(op == "call" or (op == "input" and detail[0] == _MODES) for op, _, detail in needed)

    def stand_in(self, node: int, symbol: Expr) -> None:
        """From now on, this is read in place of all that the node is made of."""
        self._done[node] = symbol, 1

    def read(self, nodes: Iterable[int]) -> list[Expr]:
        try:
            return [_amount(self._read(node)) for node in nodes]
        except RecursionError:
            raise too_large() from None

    def _read(self, node: int) -> Expr:
        if node not in self._done:
            value = self._built(*self._graph.nodes[node])
            parts = (self._done[each][1] for each in self._graph.nodes[node].args if each in self._done)
            self._done[node] = value, 1 if value.is_Atom else 1 + sum(parts)
            if self._done[node][1] > MAX_OPERATIONS:
                raise too_large()
        return self._done[node][0]

    def _built(self, op: str, args: tuple[int, ...], detail: Any) -> Expr:
        if op == "const":  # These two only settle ties.
            return sp.S.Zero if abs(detail) in (TIE, ROUNDING) else number(detail)
        if op == "input":
            return self._given(*detail)
        if op in ("select", "if_else_zero"):
            return self._chosen(*args)
        if op == "call":
            raise InputError(f"the equations cannot be printed, since they use {_UNPRINTABLE.get(detail[0], _KEPT)}.")
        return _applied(op, [self._read(each) for each in args])

    def _chosen(self, condition: int, *branches: int) -> Expr:
        """A branch that is never taken is not read."""

        def branch(number: int) -> Expr:
            return self._read(branches[number]) if number < len(branches) else sp.S.Zero

        if (holds := _truth(self._read(condition))) in (sp.true, sp.false):
            return branch(0 if holds else 1)
        return _choice(holds, _amount(branch(0)), _amount(branch(1)))

    def _given(self, argument: int, place: int) -> Expr:
        if argument == _CONSTANTS:
            return number(self._system.constants[place])
        name = self._names[argument][place]
        return self._values[name] if name in self._values else self._timed(place)

    def _timed(self, mode: int) -> Expr:
        """A mode that the time alone decides, as the truth of t > 5 does, is read as what decides it."""
        system = self._system
        if settle := system.equations.settle:
            reader = Reader(system, settle, self._values)
            node = reader.results[0][len(system.states) + mode]
            needed = (reader._graph.nodes[each] for each in reader._graph.needed([node]))
            if not any(op == "input" and detail[0] in (_STATES, _MODES) for op, _, detail in needed):
                return reader._read(node)
        raise InputError(f"the equations cannot be printed, since they use {_KEPT}. Make that an input.")
