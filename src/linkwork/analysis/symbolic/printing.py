"""Expressions as text and as LaTeX, with their terms and factors in a textbook's order."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from linkwork.analysis.symbolic.notation import Notation
from linkwork.analysis.symbolic.reading import Expr

# Among constants, these come first, as in m g l.
_LEADING = ("m", "M", "I", "k", "b", "rho", "g")


class _Ordered:
    """Constants come before what moves, and in a sum the highest derivatives come first."""

    _print: Any
    _LOOSE: tuple[type, ...] = (sp.Add,)  # As factors, these need brackets.

    def __init__(self, notation: Notation, constants: Collection[Expr], last: Collection[Expr]) -> None:
        super().__init__()
        self._spellings, self._constants, self._last = notation.spellings, set(constants), set(last)
        self._places = {symbol: place for place, symbol in enumerate(self._spellings)}

    def _dots(self, expression: Expr) -> int:
        return max((self._spellings[symbol].dots for symbol in expression.free_symbols), default=0)

    def _factor_rank(self, factor: Expr) -> tuple[object, ...]:
        base, symbols = factor.as_base_exp()[0], factor.free_symbols
        if symbols <= self._constants and not base.is_Function:
            letters = {self._spellings[symbol].letter for symbol in symbols}
            group = min((_LEADING.index(x) for x in letters if x in _LEADING), default=len(_LEADING)) if symbols else -1
            return 0, group, self._natural(symbols), str(factor)
        kind = 4 if base.is_Function else 2 if not base.is_Atom else 3 if self._dots(base) else 1
        kind = -1 if base in self._last else kind
        return kind, not isinstance(base, sp.sin), self._natural(symbols), str(factor)

    def _natural(self, symbols: Collection[Expr]) -> list[int]:
        return sorted(self._places[symbol] for symbol in symbols)

    def terms(self, expression: Expr) -> list[str]:
        """Each but the first with its sign."""

        def rank(term: Expr) -> tuple[object, ...]:
            moving, dots = term.free_symbols - self._constants, self._dots(term)
            highest = [symbol for symbol in moving if self._spellings[symbol].dots == dots]
            order = self._natural(highest), self._natural(term.free_symbols), str(term)
            return not moving.isdisjoint(self._last), -dots, not moving, not term.free_symbols, *order

        terms = sorted(sp.Add.make_args(expression), key=rank)
        if not any(self._dots(term) == 2 for term in terms):
            terms.insert(0, terms.pop(next((n for n, x in enumerate(terms) if not _is_negative(x)), 0)))
        signed = [("- " if _is_negative(x) else "+ ") + self._unsigned(x) for x in terms]
        return [re.sub(r"^\+ |(?<=^-) ", "", signed[0]), *signed[1:]]

    def _print_Add(self, expression: Expr, order: object = None) -> str:
        return " ".join(self.terms(expression))

    _print_Mul = _print_Add

    def _unsigned(self, term: Expr) -> str:
        share, rest = term.as_coeff_Mul()
        factors = sorted((each for each in sp.Mul.make_args(rest) if each != 1), key=self._factor_rank)
        below, above = sp.sift(factors, lambda x: bool(x.is_Pow and x.exp.is_Number and x.exp < 0), binary=True)
        return self._quotient(abs(share), above, [each.base**-each.exp for each in below])

    def _product(self, factors: list[Expr], *, alone: bool = False) -> str:
        factors = [each for each in factors if each != 1] or [sp.S.One]
        bare = alone and len(factors) == 1
        return self._join(
            [self._bracketed(x) if isinstance(x, self._LOOSE) and not bare else self._print(x) for x in factors]
        )

    def _quotient(self, share: Expr, above: list[Expr], below: list[Expr]) -> str:
        raise NotImplementedError

    def _join(self, factors: list[str]) -> str:
        """A number is set apart from what comes before it."""
        return factors[0] + "".join((" * " if each[0].isdigit() else " ") + each for each in factors[1:])

    def _bracketed(self, expression: Expr) -> str:
        return f"({self._print(expression)})"


def _is_negative(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[0] < 0)


class Text(_Ordered, StrPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: Expr) -> str:
        return self._spellings[symbol].text

    def _print_Float(self, number: Expr) -> str:
        return f"{float(number):.15g}"

    def _print_Pow(self, power: Expr, rational: bool = False) -> str:
        if power.exp.is_Number and power.exp < 0:
            return self._print_Mul(power)
        return super()._print_Pow(power).replace("**", "^")

    def _print_Piecewise(self, choice: Expr) -> str:
        cases = (
            self._print(x) + (" otherwise" if when == sp.true else f" if {self._print(when)}")
            for x, when in choice.args
        )
        return "{" + "; ".join(cases) + "}"

    def _print_Derivative(self, slope: Expr) -> str:
        return f"(d {self._print(slope.expr)} / d {self._print(slope.variables[0])})"

    def _print_Abs(self, size: Expr) -> str:
        return f"|{self._print(size.args[0])}|"

    def _print_LatticeOp(self, extreme: Expr) -> str:
        return f"{type(extreme).__name__.lower()}({self.stringify(extreme.args, ', ')})"

    def _quotient(self, share: Expr, above: list[Expr], below: list[Expr]) -> str:
        top, bottom = share.as_numer_denom()
        below = [each for each in (bottom, *below) if each != 1]
        under = f"({self._product(below)})" if len(below) > 1 else self._product(below)
        over = self._product([top, *above])
        return f"{over}{' / ' if ' ' in over + under else '/'}{under}" if below else over


class Latex(_Ordered, LatexPrinter):  # type: ignore[misc]
    _LOOSE = sp.Add, sp.Piecewise, sp.Mod

    def _print_Symbol(self, symbol: Expr, style: str = "plain") -> str:
        return self._spellings[symbol].latex

    def _print_Pow(self, power: Expr) -> str:
        if power.exp.is_Number and power.exp < 0:
            return self._print_Mul(power)
        base, exponent = power.base, self._print(power.exp)
        if power.exp == sp.S.Half:
            return rf"\sqrt{{{self._print(base)}}}"
        if isinstance(base, sp.sin | sp.cos):
            return self._print_sin(base, exponent)
        bare = base.is_Symbol or base == sp.pi or (base.is_Integer and base > 0)
        return f"{self._print(base) if bare else self._bracketed(base)}^{{{exponent}}}"

    def _print_Derivative(self, slope: Expr) -> str:
        return rf"\frac{{\partial {self._print(slope.expr)}}}{{\partial {self._print(slope.variables[0])}}}"

    def _print_sin(self, wave: Expr, exp: str | None = None) -> str:
        angle = wave.args[0]
        inside = f" {self._print(angle)}" if angle.is_Symbol else self._bracketed(angle)
        return f"\\{type(wave).__name__}" + f"^{{{exp}}}" * bool(exp) + inside

    _print_cos = _print_sin

    def _bracketed(self, expression: Expr) -> str:
        inside = self._print(expression)
        return rf"\left({inside}\right)" if re.search(r"\\frac|\\begin|\\sqrt", inside) else f"({inside})"

    def _join(self, factors: list[str]) -> str:
        """A word, or a bare sine, is set apart from its neighbours; and a number from what comes before it."""
        joined = factors[0]
        for last, each in itertools.pairwise(factors):
            apart = last.startswith((r"\text", r"\sin", r"\cos")) or each.startswith(r"\text")
            joined += (r" \cdot " if each[0].isdigit() else r" \, " if apart else " ") + each
        return joined

    def _quotient(self, share: Expr, above: list[Expr], below: list[Expr]) -> str:
        top, bottom = share.as_numer_denom()
        if below or (bottom != 1 and not above):
            parts = (self._product(each, alone=True) for each in ([top, *above], [bottom, *below]))
            return r"\frac{{{}}}{{{}}}".format(*parts)
        return rf"\tfrac{{{top}}}{{{bottom}}} {self._product(above)}" if bottom != 1 else self._product([top, *above])
