"""SymPy expressions, walked node by node into the operations that text gets. Nothing is printed or executed."""

import functools
import itertools
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn, TypeAlias

import casadi as ca

from linkwork.errors import InputError, suggestion
from linkwork.model.draft import Draft, Expression
from linkwork.model.expressions import operations
from linkwork.model.names import Symbolic, is_sympy, name_of

_Node: TypeAlias = Any  # SymPy has no annotations.

# By the names of SymPy's classes. Those that take any number of arguments are applied to two at a time.
_OPERATIONS = (
    {name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "erf", "sign", "floor")}
    | {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}
    | {"Add": "add", "Abs": "absolute", "ceiling": "ceil", "Max": "maximum", "Min": "minimum", "Mod": "remainder"}
    | {"StrictLessThan": "less", "LessThan": "less_equal", "Equality": "equal", "Unequality": "not_equal"}
    | {"And": "logical_and", "Or": "logical_or", "Not": "logical_not", "ITE": "where"}
)
_RECIPROCALS = {"sec": "cos", "csc": "sin", "sech": "cosh", "csch": "sinh", "coth": "tanh"}


def converted(
    key: str, given: Symbolic, draft: Draft, known: Collection[str], look_up: Callable[[str], Expression]
) -> Expression:
    """`look_up` gives the expression of each of the `known` names."""
    try:
        return ca.SX(_Walk(key, draft, known, look_up).value(given))
    except RecursionError:
        raise InputError.of(key, "is nested too deeply. Put parts of it in outputs.") from None


def first_order(equations: Sequence[_Node]) -> dict[str, Symbolic] | None:
    """Each state's derivative, if these are SymPy's Eq. One for x'' gives the states "x" and "x_rate"."""
    if not any(is_sympy(each) and getattr(each, "is_Equality", False) for each in equations):
        return None
    found: dict[str, Symbolic] = {}
    for each in equations:
        left = getattr(each, "lhs", None)
        if not (getattr(left, "is_Derivative", False) and hasattr(each.lhs.expr, "name")):
            raise InputError(f"each equation must have a derivative alone on its left, but one is {each!s:.80}.")
        if name_of(each.lhs.expr) in found:
            raise InputError(f"there are two equations for {each.lhs.expr}.")
        states = list(itertools.accumulate(each.lhs.variables, lambda x, t: x.diff(t), initial=each.lhs.expr))
        if any(str(variable) != "t" for variable in each.lhs.variables):
            raise InputError(f"{each.lhs} must be a derivative in the time, which is called t.")
        found |= zip(map(name_of, states[:-1]), [*states[1:-1], each.rhs], strict=True)
    return found


class _Walk:
    def __init__(self, key: str, draft: Draft, known: Collection[str], look_up: Callable[[str], Expression]) -> None:
        self._key, self._known, self._look_up = key, known, look_up
        self._sympy, self._apply = sys.modules["sympy"], functools.partial(operations.apply, draft)
        self._done: dict[_Node, Expression] = {}

    def _refuse(self, node: _Node, problem: str) -> NoReturn:
        raise InputError.of(self._key, f"has {node!s:.80}, {problem}")

    def value(self, node: _Node) -> Expression:
        if isinstance(node, self._sympy.MatrixBase):
            if node.shape != (1, 1):
                raise InputError.of(self._key, f"must be one value, but is a Matrix of the shape {node.shape}.")
            node = node[0]
        if node not in self._done:
            self._done[node] = self._converted(node)
        return self._done[node]

    def _converted(self, node: _Node) -> Expression:
        sympy = self._sympy
        if node.is_Symbol or isinstance(node, sympy.core.function.AppliedUndef):
            return self._named(node, node)
        if isinstance(node, sympy.Derivative) and isinstance(node.expr, sympy.core.function.AppliedUndef):
            return self._named(node, node.expr)
        if isinstance(node, sympy.Derivative | sympy.Subs | sympy.Sum | sympy.Integral) and node.doit() != node:
            return self.value(node.doit())
        if isinstance(node, sympy.logic.boolalg.BooleanAtom):
            return float(bool(node))
        if node.is_Atom and node.is_number:
            return float(node) if node.is_extended_real else self._refuse(node, "which is not a real number.")
        if node.is_Mul or node.is_Pow:
            return self._product(sympy.Mul.make_args(node))
        return self._function(type(node).__name__, node)

    def _named(self, node: _Node, function: _Node) -> Expression:
        variables = [*function.args, *getattr(node, "variables", ())]
        if len(function.args) > 1 or any(not each.is_Symbol or each.name != "t" for each in variables):
            self._refuse(node, "but a function with no definition must be one of the time t alone.")
        if (name := name_of(node)) not in self._known:
            advice = suggestion(name, self._known)
            raise InputError.of(self._key, f'has the unknown name "{name}". If it is a parameter, add it. {advice}')
        return self._look_up(name)

    def _product(self, factors: tuple[_Node, ...]) -> Expression:
        """SymPy writes a / b as a * b**-1."""
        above: list[Expression] = []
        below: list[Expression] = []
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, self._sympy.S.One)
            divides = exponent.is_Number and exponent.is_negative
            (below if divides else above).append(self._power(self.value(base), -exponent if divides else exponent))
        top, bottom = (self._folded("multiply", each or [1.0]) for each in (above, below))
        return self._apply("divide", top, bottom) if below else top

    def _power(self, base: Expression, exponent: _Node) -> Expression:
        if exponent.is_Rational and exponent.q == 2:
            return self._power(self._apply("sqrt", base), 2 * exponent)
        return base if exponent == 1 else self._apply("power", base, self.value(exponent))

    def _folded(self, operation: str, values: list[Expression]) -> Expression:
        return functools.reduce(functools.partial(self._apply, operation), values)

    def _function(self, kind: str, node: _Node) -> Expression:
        if kind in ("StrictGreaterThan", "GreaterThan"):
            return self.value(node.reversed)
        if kind == "Piecewise":
            result: Expression = float("nan")
            for value, condition in (map(self.value, piece.args) for piece in reversed(node.args)):
                always = ca.SX(condition).is_one()
                result = value if always else self._apply("where", condition, value, result)
            return result
        if kind == "Heaviside":  # Made of comparisons, since the solver locates those and not an equality.
            argument, at_zero = map(self.value, node.args)
            above, reached = (self._apply(name, 0.0, argument) for name in ("less", "less_equal"))
            return above + at_zero * (reached - above)
        if kind == "log" and len(node.args) == 2:  # With its base, which only evaluate=False leaves in.
            return self._apply("divide", *(self._apply("log", self.value(each)) for each in node.args))
        if kind == "cot":
            return self._apply("divide", *(self._apply(name, self.value(node.args[0])) for name in ("cos", "sin")))
        if kind in _RECIPROCALS:
            return self._apply("reciprocal", self._apply(_RECIPROCALS[kind], self.value(node.args[0])))
        if kind in ("re", "im", "conjugate"):  # SymPy takes symbols to be complex, and here all are real.
            value = self.value(node.args[0])  # NaN if it is not real, as asin(2) is not.
            return ca.if_else(ca.SX(value) <= ca.inf, 0, ca.SX.nan()) if kind == "im" else value
        if kind == "Derivative":
            self._refuse(node, "which SymPy cannot work out. Make the symbols with real=True.")
        if kind not in _OPERATIONS:
            self._refuse(node, f"but {kind} cannot be compiled. Write it with elementary functions and Piecewise.")
        values = list(map(self.value, node.args))
        if kind in ("Add", "Max", "Min", "And", "Or"):
            return self._folded(_OPERATIONS[kind], values)
        return self._apply(_OPERATIONS[kind], *values)
