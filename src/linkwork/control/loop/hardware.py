"""What stands between a controller and its plant."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import casadi as ca

from linkwork.errors import InputError, check_optional, finite, not_negative, positive
from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression

# The largest size either way, or (lower, upper) with an infinity for a side that has no limit.
Limits: TypeAlias = float | tuple[float, float] | None


def ends_of(key: str, limits: Limits) -> tuple[float, float]:
    if not isinstance(limits, tuple | list):
        return (-math.inf, math.inf) if limits is None else (-positive(key, limits), positive(key, limits))
    ends = [float(x) if x in (-math.inf, math.inf) else finite(key, x) for x in limits]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError.of(key, f"must be a size, or (lower, upper) in that order, but is {limits}.")
    return ends[0], ends[1]


@dataclass(frozen=True)
class Range:
    lower: Expression = -math.inf
    upper: Expression = math.inf

    @classmethod
    def declare(cls, draft: Draft, stem: str, limits: Limits, unit: str) -> Range:
        """Make the limits parameters: "limit", or else "lower" and "upper"."""
        if limits is None:
            return cls()
        if not isinstance(limits, tuple | list):
            size = draft.param(f"{stem}.limit", positive(f"{stem}.limits", limits), unit, positive)
            return cls(-size, size)
        ends = ends_of(f"{stem}.limits", limits)
        sides = zip(("lower", "upper"), ends, strict=True)
        return cls(*(x if math.isinf(x) else draft.param(f"{stem}.{side}", x, unit) for side, x in sides))

    @property
    def endless(self) -> bool:
        return _endless(self.lower) and _endless(self.upper)

    def under(self, value: Expression) -> Expression:
        return 0 if _endless(self.lower) else value < self.lower

    def over(self, value: Expression) -> Expression:
        return 0 if _endless(self.upper) else value > self.upper

    def reached(self, value: Expression) -> Expression:
        """Whether the value is at either end, as nearly as an optimiser comes."""
        ends = (end for end in (self.lower, self.upper) if not _endless(end))
        return any_of(ca.fabs(value - end) <= 1e-6 * ca.fabs(end) + 1e-9 for end in ends)

    def clip(self, value: Expression) -> Expression:
        """NaN stays NaN, so that a limit hides no broken controller."""
        if _endless(value):
            return self.lower if value < 0 else self.upper
        below_top = value if _endless(self.upper) else ca.if_else(self.over(value), self.upper, value)
        return below_top if _endless(self.lower) else ca.if_else(self.under(value), self.lower, below_top)

    def within(self, other: Range) -> Range:
        return Range(other.clip(self.lower), other.clip(self.upper))

    def less(self, amount: Expression) -> Range:
        return Range(*(end if _endless(end) else end - amount for end in (self.lower, self.upper)))


def _endless(end: Expression) -> bool:
    return isinstance(end, float) and math.isinf(end)


def any_of(conditions: Iterable[Expression]) -> Expression:
    """Those that are plainly false leave no trace in the graph."""
    possible = [each for each in conditions if not ca.SX(each).is_zero()]
    return functools.reduce(ca.logic_or, possible) if possible else ca.SX(0)


@dataclass(frozen=True, kw_only=True)
class Sensor:
    """A reading is the true value, plus `bias` and white `noise` of that deviation, rounded to the `resolution`."""

    noise: float | None = None
    bias: float | None = None
    resolution: float | None = None

    def __post_init__(self) -> None:
        check_optional(self, _SENSOR_RULES)

    def _declare(self, draft: Draft, name: str) -> dict[str, Expression]:
        given = {key: rule for key, rule in _SENSOR_RULES.items() if getattr(self, key) is not None}
        return {key: draft.param(f"{name}.{key}", getattr(self, key), draft.units[name], given[key]) for key in given}


_SENSOR_RULES = {"noise": not_negative, "bias": finite, "resolution": not_negative}


def reading(
    draft: Draft, name: str, value: Expression, flaws: dict[str, Expression], seed: Expression, sample: Expression
) -> Expression:
    """The noise depends on the signal and not on who reads it, so all controllers meet the same."""
    value = value + flaws.get("bias", 0)
    if "noise" in flaws:
        stream = draft.constant(zlib.crc32(f"{name}.noise".encode()))
        value = value + flaws["noise"] * foreign.normal(seed, stream, draft.member, sample)
    if (step := flaws.get("resolution")) is not None:
        value = ca.if_else(step > 0, ca.floor(value * (1 / step) + 0.5) * step, value)
    return value


@dataclass(frozen=True, kw_only=True)
class Actuator:
    """The command is kept within `limits`, and changes by at most `rate` times the period at each sample.

    The plant's input then follows it with the time constant `lag`.
    """

    limits: Limits = None
    rate: float | None = None
    lag: float | None = None

    def __post_init__(self) -> None:
        check_optional(self, {"rate": positive, "lag": not_negative})
