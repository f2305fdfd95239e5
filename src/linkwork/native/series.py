"""Power series whose coefficients are nodes of a graph: automatic differentiation to any order.

A coefficient is worked out when it is first asked for, from the recurrence of its operation.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

from linkwork.native.graph import Graph, Node

# A node's number, or None for a coefficient that is known to be zero.
Coefficient: TypeAlias = int | None


class Algebra:
    """Adds nodes to a graph. It leaves out zeros and ones, and never adds the same node twice."""

    def __init__(self, graph: Graph) -> None:
        self.nodes = list(graph.nodes)
        self._known = {node: index for index, node in enumerate(self.nodes)}
        self.one = self.number(1.0)

    def node(self, op: str, *args: Coefficient, detail: object = None) -> int:
        node = Node(op, tuple(self.number(0.0) if arg is None else arg for arg in args), detail)
        if node not in self._known:
            self._known[node] = len(self.nodes)
            self.nodes.append(node)
        return self._known[node]

    def number(self, value: float) -> int:
        return self.node("const", detail=float(value))

    def times(self, a: Coefficient, b: Coefficient) -> Coefficient:
        if a is None or b is None:
            return None
        return b if a == self.one else a if b == self.one else self.node("mul", *sorted((a, b)))

    def scaled(self, factor: float, a: Coefficient) -> Coefficient:
        return self.times(self.number(factor), a)

    def minus(self, a: Coefficient, b: Coefficient) -> Coefficient:
        return a if b is None else self.node("neg", b) if a is None else self.node("sub", a, b)

    def total(self, terms: Iterable[Coefficient]) -> Coefficient:
        result = None
        for term in terms:
            result = term if result is None else result if term is None else self.node("add", result, term)
        return result

    def products(self, pairs: Iterable[tuple[Coefficient, Coefficient]]) -> Coefficient:
        """A sum of products. Those of the newest coefficients come last, so the rest need not wait for them."""
        known = sorted(((a, b) for a, b in pairs if a is not None and b is not None), key=max)
        return self.total(self.times(a, b) for a, b in known)


class Series:
    def __init__(self, algebra: Algebra, first: Coefficient, rule: Callable[[int], Coefficient] | None = None) -> None:
        """Without a `rule` for the coefficients after the first, the series is a constant."""
        self.algebra, self._terms, self.rule = algebra, [first], rule
        # Set where the derivative's series is at hand already, as a state's is.
        self.derivative: Callable[[int], Coefficient] | None = None
        self._parts: tuple[Coefficient, Series] | None = None

    def __getitem__(self, k: int) -> Coefficient:
        while len(self._terms) <= k:
            self._terms.append(self.rule(len(self._terms)) if self.rule else None)
        return self._terms[k]

    def rate(self, k: int) -> Coefficient:
        """The derivative's coefficient k."""
        return self.derivative(k) if self.derivative else self.algebra.scaled(k + 1, self[k + 1])

    def _like(self, other: Series | float) -> Series:
        return other if isinstance(other, Series) else Series(self.algebra, self.algebra.number(other))

    def _from(self, rule: Callable[[int], Coefficient]) -> Series:
        return Series(self.algebra, rule(0), rule)

    def __add__(self, other: Series | float) -> Series:
        right = self._like(other)
        return self._from(lambda k: self.algebra.total([self[k], right[k]]))

    def __sub__(self, other: Series | float) -> Series:
        right = self._like(other)
        difference = self._from(lambda k: self.algebra.minus(self[k], right[k]))
        if self.derivative and right.derivative:
            difference.derivative = lambda k: self.algebra.minus(self.rate(k), right.rate(k))
        return difference

    def __rsub__(self, other: float) -> Series:
        return self._like(other) - self

    def __neg__(self) -> Series:
        return self._from(lambda k: self.algebra.minus(None, self[k]))

    def __mul__(self, other: Series | float) -> Series:
        algebra = self.algebra
        a, left = self._factored()
        b, right = self._like(other)._factored()
        if left and right and left is not right:
            left = self._from(functools.partial(left._convolution, right))
        elif left and right:
            left = self._from(functools.partial(left._cross_terms, first=0))
        return self._multiple(algebra.times(a, b), left or right)

    def _convolution(self, other: Series, k: int) -> Coefficient:
        return self.algebra.products((self[j], other[k - j]) for j in range(k + 1))

    def _factored(self) -> tuple[Coefficient, Series | None]:
        """A constant, and the series that it multiplies."""
        return self._parts or ((self.algebra.one, self) if self.rule else (self[0], None))

    def _multiple(self, factor: Coefficient, base: Series | None) -> Series:
        """Constant factors are gathered and put off, so that each costs at most a fused multiply in a sum."""
        if base is None:
            return Series(self.algebra, factor)
        result = self._from(lambda k: self.algebra.times(factor, base[k]))
        result._parts = factor, base
        return result

    def __truediv__(self, other: Series) -> Series:
        algebra = self.algebra
        inverse = algebra.node("inv", other[0])
        if not other.rule:
            return self * Series(algebra, inverse)

        def rule(k: int) -> Coefficient:
            known = algebra.products((other[j], quotient[k - j]) for j in range(1, k + 1))
            return algebra.times(algebra.minus(self[k], known), inverse)

        quotient = Series(algebra, algebra.node("div", self[0], other[0]), rule)
        return quotient

    def __rtruediv__(self, other: float) -> Series:
        return self._like(other) / self

    def _cross_terms(self, k: int, first: int) -> Coefficient:
        """The sum of self[j] self[k - j] from j = `first` to k - `first`, each product made once."""
        algebra = self.algebra
        half = algebra.products((self[j], self[k - j]) for j in range(first, (k + 1) // 2))
        middle = algebra.times(self[k // 2], self[k // 2]) if k % 2 == 0 else None
        return algebra.total([algebra.scaled(2, half), middle])

    def squared(self) -> Series:
        return self * self

    def root(self) -> Series:
        algebra = self.algebra
        first = algebra.node("sqrt", self[0])
        half = algebra.node("div", algebra.number(0.5), first)
        result = Series(
            algebra, first, lambda k: algebra.times(algebra.minus(self[k], result._cross_terms(k, 1)), half)
        )
        return result

    def through(self, first: int, derivative: Callable[[Series], Series], sign: float = 1) -> Series:
        """y = F(self), given F's value now and sign F' as a function of y. It follows from y' = F' self'."""
        algebra = self.algebra

        def rule(k: int) -> Coefficient:
            derivatives[:] = derivatives or [derivative(result)]
            pairs = ((self.rate(j - 1), derivatives[0][k - j]) for j in range(1, k + 1))
            return algebra.scaled(sign / k, algebra.products(pairs))

        result, derivatives = Series(algebra, first, rule), list[Series]()
        return result

    def function(self, name: str) -> Series:
        sign, derivative = _DERIVATIVES[name]
        return self.through(self.algebra.node(name, self[0]), lambda y: derivative(self, y), sign)

    def partner(self, name: str, y: Series, sign: float) -> Series:
        """The function, such as cos for sin, whose own derivative is `sign` y."""
        return self.through(self.algebra.node(name, self[0]), lambda _: y, sign)


# For y = F(u): F' as a sign, and a function of u and y.
_DERIVATIVES: dict[str, tuple[float, Callable[[Series, Series], Series]]] = {
    "sin": (1, lambda u, y: u.partner("cos", y, -1)),
    "cos": (-1, lambda u, y: u.partner("sin", y, 1)),
    "sinh": (1, lambda u, y: u.partner("cosh", y, 1)),
    "cosh": (1, lambda u, y: u.partner("sinh", y, 1)),
    "tan": (1, lambda u, y: y.squared() + 1),
    "tanh": (1, lambda u, y: 1 - y.squared()),
    "exp": (1, lambda u, y: y),
    "expm1": (1, lambda u, y: y + 1),
    "log": (1, lambda u, y: 1 / u),
    "log1p": (1, lambda u, y: 1 / (u + 1)),
    "asin": (1, lambda u, y: 1 / (1 - u.squared()).root()),
    "acos": (-1, lambda u, y: 1 / (1 - u.squared()).root()),
    "atan": (1, lambda u, y: 1 / (u.squared() + 1)),
    "asinh": (1, lambda u, y: 1 / (u.squared() + 1).root()),
    "acosh": (1, lambda u, y: 1 / (u.squared() - 1).root()),
    "atanh": (1, lambda u, y: 1 / (1 - u.squared())),
    "erf": (2 / math.sqrt(math.pi), lambda u, y: (-u.squared()).function("exp")),
}


def _chosen(condition: Coefficient, a: Series, b: Series) -> Series:
    """The branch that is taken now is followed for the whole step."""
    return a._from(lambda k: None if a[k] is None and b[k] is None else a.algebra.node("select", condition, a[k], b[k]))


def _power(first: int, u: Series, v: Series) -> Series:
    if v.rule:
        return (v * u.function("log")).through(first, lambda y: y)
    # A base that stays at zero, as in max(d, 0)^1.5 out of contact, would give 0 / 0.
    safe = _chosen(u[0], u, u._like(1.0))
    return u.through(first, lambda y: y * v / safe)


def _angle(first: int, y: Series, x: Series) -> Series:
    size = x.squared() + y.squared()
    change = y.through(first, lambda _: x / size) - x.through(first, lambda _: y / size)
    return Series(y.algebra, first, change.__getitem__)


def _remainder(first: int, a: Series, b: Series) -> Series:
    algebra = a.algebra
    rest = a - b * Series(algebra, algebra.node("div", algebra.minus(a[0], first), b[0]))
    return Series(algebra, first, rest.__getitem__)


_RULES: dict[str, Callable[..., Series]] = {
    "assign": lambda _, a: a,
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "div": lambda _, a, b: a / b,
    "neg": lambda _, a: -a,
    "twice": lambda _, a: a * 2,
    "inv": lambda _, a: 1 / a,
    "sq": lambda _, a: a.squared(),
    "sqrt": lambda _, a: a.root(),
    "hypot": lambda _, a, b: (a.squared() + b.squared()).root(),
    "pow": _power,
    "constpow": _power,
    "atan2": _angle,
    "fmod": _remainder,
    "remainder": _remainder,
    "select": lambda _, c, a, b: _chosen(c[0], a, b),
    "if_else_zero": lambda _, c, a: _chosen(c[0], a, Series(a.algebra, None)),
    "fabs": lambda _, a: _chosen(a.algebra.node("lt", a[0], None), -a, a),
    "copysign": lambda first, a, _: _chosen(a.algebra.node("lt", a.algebra.times(first, a[0]), None), -a, a),
    "fmin": lambda _, a, b: _chosen(a.algebra.node("lt", b[0], a[0]), b, a),
    "fmax": lambda _, a, b: _chosen(a.algebra.node("lt", a[0], b[0]), b, a),
}


def expand(algebra: Algebra, index: int, operands: list[Series]) -> Series:
    """The series of the node `index`, from those of its operands. Comparisons and roundings stay as they are now."""
    op = algebra.nodes[index].op
    if any(operand.rule for operand in operands):
        if op in _DERIVATIVES:
            return operands[0].function(op)
        if op in _RULES:
            return _RULES[op](index, *operands)
    return Series(algebra, index)
