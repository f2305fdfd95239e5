"""Double-double arithmetic: a number held as an unevaluated sum, good to about 100 bits."""

from __future__ import annotations

from typing import NamedTuple

from linkwork.native.ir.values import Operand, Value, alike, fma, select, sqrt


class Pair(NamedTuple):
    high: Value
    low: Value

    @classmethod
    def of(cls, value: Value) -> Pair:
        return cls(value, value.like(0.0))

    @classmethod
    def sum(cls, a: Operand, b: Operand) -> Pair:
        """a + b exactly (Knuth's two-sum)."""
        a, b = alike(a, b)
        total = a + b
        part = total - a
        return cls(total, (a - (total - part)) + (b - part))

    @classmethod
    def ordered_sum(cls, larger: Value, smaller: Value) -> Pair:
        total = larger + smaller
        return cls(total, smaller - (total - larger))

    @classmethod
    def product(cls, a: Value, b: Operand) -> Pair:
        high = a * b
        return cls(high, fma(a, b, -high))

    def rounded(self) -> Value:
        return self.high + self.low

    def negated(self) -> Pair:
        return Pair(-self.high, -self.low)

    def scaled(self, power_of_two: Operand) -> Pair:
        return Pair(self.high * power_of_two, self.low * power_of_two)

    def plus(self, other: Pair | Operand) -> Pair:
        if isinstance(other, Pair):
            high, low = Pair.sum(self.high, other.high)
            return Pair(high, low + (self.low + other.low))
        high, low = Pair.sum(self.high, other)
        return Pair(high, low + self.low)

    def times(self, other: Pair) -> Pair:
        high, low = Pair.product(self.high, other.high)
        return Pair(high, fma(self.high, other.low, fma(self.low, other.high, low)))

    def over(self, other: Pair) -> Pair:
        high = self.high / other.high
        remainder = fma(-high, other.high, self.high) + fma(-high, other.low, self.low)
        return Pair(high, remainder / other.high)

    def root(self) -> Pair:
        high = sqrt(self.high)
        correction = (fma(-high, high, self.high) + self.low) / (high + high)
        return Pair(high, select(high > 0.0, correction, 0.0))


def choose(mask: Value, chosen: Pair, otherwise: Pair) -> Pair:
    return Pair(select(mask, chosen.high, otherwise.high), select(mask, chosen.low, otherwise.low))
