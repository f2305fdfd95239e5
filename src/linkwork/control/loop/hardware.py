"""What stands between a controller and its plant."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import not_negative, positive
from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression
from linkwork.model.settings import LIMITS, Limits, Setting, as_param, checked, ends_of, settings_of
from linkwork.model.structure import Structure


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
            draft.declare(Structure(command_limits={stem: f"{stem}.limit"}))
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


class _Hardware:
    def __post_init__(self) -> None:
        for key, setting in settings_of(self).items():
            if setting.is_number and getattr(self, key) is not None:
                checked(self, key)


@dataclass(frozen=True, kw_only=True)
class Sensor(_Hardware):
    """The noise, bias and quantisation of a measurement, for `close`.

    A reading is the true value, plus `bias` and white `noise` of that deviation, rounded to the `resolution`.
    """

    noise: Annotated[float | None, Setting("{y}", not_negative)] = None
    bias: Annotated[float | None, Setting("{y}")] = None
    resolution: Annotated[float | None, Setting("{y}", not_negative)] = None

    def _declare(self, draft: Draft, name: str) -> dict[str, Expression]:
        given = (key for key in settings_of(Sensor) if getattr(self, key) is not None)
        return {key: as_param(draft, name, self, key, y=draft.units[name]) for key in given}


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
class Actuator(_Hardware):
    """The saturation, rate limit and lag of an actuator, for `close`.

    The command is kept within `limits`, and changes by at most `rate` times the period at each sample.

    The plant's input then follows it with the time constant `lag`.
    """

    limits: Annotated[Limits, LIMITS] = None
    rate: Annotated[float | None, Setting("{u}/s", positive)] = None
    lag: Annotated[float | None, Setting("s", not_negative)] = None
