"""Short forms of the sums that mechanics gives, without a search.

Products of sines and cosines are turned into sums. That form is unique, so all that can cancel does, and what is left
has cos(a - b) for cos(a) cos(b) + sin(a) sin(b). Its terms are then gathered as a textbook gathers them.
"""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import sympy as sp

from linkwork.analysis.symbolic.reading import MAX_OPERATIONS, Expr, number, too_large

# The coefficient of each pair: a product with no sine or cosine in it, and one sine, one cosine, or 1.
_Series = dict[tuple[Expr, Expr], Expr]
_ONE = sp.S.One
_WAVES = (sp.sin, sp.cos)
_MOST_TO_RESPELL = 100


def _summed(terms: Iterable[tuple[tuple[Expr, Expr], Expr]]) -> _Series:
    total: _Series = {}
    for key, share in terms:
        total[key] = total.get(key, 0) + share
        if not total[key] or (total[key].is_Float and abs(total[key]) < 1e-14 * abs(share)):
            del total[key]
    return total


@functools.lru_cache(maxsize=4096)
def _wave_product(first: Expr, second: Expr) -> list[tuple[Expr, Expr]]:
    if _ONE in (first, second):
        return [(_ONE, first * second)]
    if (first.func, second.func) == (sp.cos, sp.sin):
        first, second = second, first
    apart, together = first.args[0] - second.args[0], first.args[0] + second.args[0]
    if first.func != second.func:
        waves = sp.sin(apart), sp.sin(together)
    else:
        waves = sp.cos(apart), sp.cos(together) * (1 if first.func == sp.cos else -1)
    return [(wave / 2).as_coeff_Mul() for wave in waves if wave != 0]


def _product(first: _Series, second: _Series) -> _Series:
    if len(first) * len(second) > MAX_OPERATIONS:
        raise too_large()
    return _summed(
        ((plain, wave), share * own * other * carried)
        for (left, left_wave), own in first.items()
        for (right, right_wave), other in second.items()
        for carried, plain in [(left * right).as_coeff_Mul()]
        for share, wave in _wave_product(left_wave, right_wave)
    )


def _rounded(value: float) -> Expr:
    """So that two which differ only by their rounding are seen to be one."""
    return sp.Float(float(f"{value:.14g}")) if (exact := number(value)).is_Float else exact


def _flat(series: _Series) -> list[Expr]:
    """A coefficient that is not exact takes in any root or pi beside it, and may then prove to be exact after all."""
    inexact = _summed(
        ((rest, wave), share * float(exact))
        for (plain, wave), share in series.items()
        if share.is_Float
        for exact, rest in [plain.as_independent(sp.Symbol, as_Add=False)]
    )
    exact = [share * plain * wave for (plain, wave), share in series.items() if not share.is_Float]
    return exact + [_rounded(float(share)) * plain * wave for (plain, wave), share in inexact.items()]


class Tidier:
    """`moves` tells the symbols that vary in time. The others are constants, of which coefficients are made."""

    def __init__(self, moves: Callable[[Expr], bool]) -> None:
        self._varies = moves
        self._series = functools.cache(self._expanded)

    def terms(self, expression: Expr) -> list[Expr]:
        """Multiplied out, with at most one sine or cosine in each."""
        return _flat(self._series(sp.sympify(expression)))

    def _expanded(self, expression: Expr) -> _Series:
        if expression.is_Number:
            return {(_ONE, _ONE): expression} if expression else {}
        if expression.is_Add:
            return _summed(term for each in expression.args for term in self._series(each).items())
        if expression.is_Mul:
            return functools.reduce(_product, sorted(map(self._series, expression.args), key=len))
        if expression.is_Pow and expression.exp.is_Integer and 1 < expression.exp <= 6:
            return functools.reduce(_product, [self._series(expression.base)] * int(expression.exp))
        if isinstance(expression, _WAVES):
            share, wave = expression.func(sp.Add(*self.terms(expression.args[0]))).as_coeff_Mul()
            return {(_ONE, wave) if isinstance(wave, _WAVES) else (wave, _ONE): share}
        share, whole = self._inside(expression).as_coeff_Mul()
        return {(whole, _ONE): share}

    def _inside(self, expression: Expr) -> Expr:
        """What cannot be multiplied out is tidied within."""
        if expression.is_Atom:
            return expression
        parts = [self.gathered(each) if isinstance(each, sp.Expr) else self._inside(each) for each in expression.args]
        return _rebuilt(expression, parts)

    def gathered(self, expression: Expr) -> Expr:
        """The shorter of two forms: by motion, as (m1 + m2) g sin(a); or by coefficient, as b (v1 - v2)."""
        forms = [_merged(self._by(terms, side)) for terms in self._spellings(expression) for side in (1, 0)]
        return min(forms, key=length)

    def by_motion(self, expression: Expr) -> Expr:
        return min((_added(self._by(terms, 1)) for terms in self._spellings(expression)), key=length)

    def by_strength(self, expression: Expr, strengths: Sequence[Expr]) -> Expr:
        """A term for each spring, damper or force, which is told by the one of `strengths` that multiplies it."""
        terms, found = self.terms(expression), []
        while counts := Counter(x for term in terms for x in sp.Mul.make_args(term) if x in strengths):
            strength = max(strengths, key=counts.__getitem__)
            own = [term / strength for term in terms if strength in sp.Mul.make_args(term)]
            terms = [term for term in terms if strength not in sp.Mul.make_args(term)]
            outside, inside = _factored(own)
            found.append(sp.Mul(strength, outside, self.gathered(inside)))
        return sp.Add(*found, self.gathered(sp.Add(*terms)))

    def _spellings(self, expression: Expr) -> list[list[Expr]]:
        """Its terms; and those again with powers in place of double angles, and with products in place of sums."""
        terms = self.terms(expression)
        angles = {wave.args[0] for _, wave in self._series(sp.sympify(expression)) if wave != 1}
        # Both a + b and a - b come of a product such as sin(a) cos(b), and 2 a of a square.
        parts = [frozenset(part.as_coeff_Mul()[1] for part in sp.Add.make_args(angle)) for angle in angles]
        multiples = any(
            abs(part.as_coeff_Mul()[0]) in (2, 3, 4) for angle in angles for part in sp.Add.make_args(angle)
        )
        if len(terms) > _MOST_TO_RESPELL or not (multiples or len(set(parts)) < len(parts)):
            return [terms]
        return [terms, *(self._in_powers(expression, kept) for kept in _WAVES)]

    def _in_powers(self, expression: Expr, kept: Callable[[Expr], Expr]) -> list[Expr]:
        """With the squares of only one of sine and cosine."""
        terms = []
        for (plain, wave), share in self._series(expression).items():
            opened = self._opened(wave) if wave != 1 else wave
            other = sp.cos if kept is sp.sin else sp.sin
            opened = sp.expand(opened).replace(
                lambda x, other=other: x.is_Pow and x.base.func is other and x.exp.is_Integer and x.exp > 1,
                lambda x: (1 - kept(x.base.args[0]) ** 2) ** (x.exp // 2) * x.base ** (x.exp % 2),
            )
            terms += [share * plain * part for part in sp.Add.make_args(sp.expand(opened))]
        return list(sp.Add.make_args(sp.Add(*terms)))

    def _opened(self, wave: Expr) -> Expr:
        """In single angles. A phase such as w t + p stays whole, as a - b does in 2 a - 2 b."""
        angle, whole = wave.args[0], sp.Dummy()
        if angle.is_Add and all(part.as_coeff_Mul()[0] in (2, -2) for part in angle.args):
            return sp.expand_trig(wave.func(2 * whole)).xreplace({whole: angle / 2})
        parts = ((part, *part.as_coeff_Mul()) for part in sp.Add.make_args(angle))
        single = sp.Add(*(part for part, n, x in parts if x.is_Symbol and self._varies(x) and abs(n) in range(5)))
        return sp.expand_trig(wave.func(single + whole)).xreplace({whole: angle - single})

    def _moves(self, factor: Expr) -> bool:
        return any(map(self._varies, factor.free_symbols))

    def _by(self, terms: list[Expr], side: int) -> list[tuple[Expr, Expr]]:
        """Gather the terms that have the same moving part (`side` 1), or the same constant part (0)."""
        groups = defaultdict(list)
        for term in terms:
            share, rest = term.as_coeff_Mul()
            factors = sp.sift(sp.Mul.make_args(rest), self._moves, binary=True)[::-1]
            groups[sp.Mul(*factors[side])].append(share * sp.Mul(*factors[1 - side]))
        return [(common * outside, inside) for common, rest in groups.items() for outside, inside in [_factored(rest)]]


def _added(products: list[tuple[Expr, Expr]]) -> Expr:
    return sp.Add(*(outside * inside for outside, inside in products))


def _merged(products: list[tuple[Expr, Expr]]) -> Expr:
    """Those that have the same sum in them are gathered once more, as k (a - b) + c (a - b) are."""
    groups = defaultdict(list)
    for outside, inside in products:
        groups[inside].append(outside)
    return sp.Add(*groups.pop(_ONE, ()), *(sp.Mul(*_factored(each), inside) for inside, each in groups.items()))


def _factored(terms: list[Expr]) -> tuple[Expr, Expr]:
    """What the terms have in common, and the sum of what is left of them, which leads with a plus."""
    if len(terms) == 1:
        return terms[0], _ONE
    shares, powers = zip(*((x, rest.as_powers_dict()) for x, rest in (t.as_coeff_Mul() for t in terms)), strict=True)
    common = _ONE
    for base in powers[0]:
        exponents = [sp.sympify(each.get(base, 0)) for each in powers]
        if all(x.is_Rational and x * exponents[0] > 0 for x in exponents):
            common *= base ** min(exponents, key=abs)
    if len(set(map(abs, shares))) == 1:
        inside = sp.Add(*(sp.sign(x) * term.as_coeff_Mul()[1] / common for x, term in zip(shares, terms, strict=True)))
        common *= abs(shares[0])
    else:
        inside = sp.Add(*(term / common for term in terms))
    return (-common, -inside) if inside.could_extract_minus_sign() else (common, inside)


def _rebuilt(expression: Expr, parts: Sequence[Expr]) -> Expr:
    """SymPy would spend long on trying to order the arguments of a least or a greatest."""
    return expression.func(*parts, **({"evaluate": False} if isinstance(expression, sp.Min | sp.Max) else {}))


def replaced(expression: Expr, swaps: Mapping[Expr, Expr]) -> Expr:
    """As `xreplace`, but quick. It takes a matrix too."""

    @functools.cache
    def visit(part: Expr) -> Expr:
        if part in swaps:
            return swaps[part]
        parts = tuple(map(visit, part.args))
        return part if parts == part.args else _rebuilt(part, parts)

    return expression.applyfunc(visit) if isinstance(expression, sp.MatrixBase) else visit(expression)


def length(expression: Expr) -> int:
    return 1 + sum(length(part) for part in expression.args if part != -1)
