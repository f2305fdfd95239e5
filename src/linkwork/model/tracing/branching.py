"""Follow every path through a function that branches on traced values, and join their results by choices."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from types import TracebackType
from typing import Any, NamedTuple, TypeAlias

from linkwork.model.tracing.bytecode import must_raise
from linkwork.model.tracing.obstacles import TooLarge, Untraceable, is_library
from linkwork.model.tracing.tape import Kind, Scalar, Tape, Traced, kind_of

MOST_PATHS = 256
_TOO_MANY = (
    f"branches into more than {MOST_PATHS} paths",
    "use np.where, min, max or % for some of its branches; as it is, a brief pulse can be stepped over",
)
# None stands for a path on which the function raises.
Results: TypeAlias = Sequence[Scalar] | None


class WouldRaise(BaseException):
    """The plain function is certain to fail on this path."""


class _Range(NamedTuple):
    """What a value can still be: a number from `low` to `high`, or perhaps NaN."""

    low: float = -math.inf
    high: float = math.inf
    nan: bool = True

    @property
    def possible(self) -> bool:
        return self.nan or self.low <= self.high

    def split(self, limit: float, *, below: bool, strict: bool) -> tuple[_Range, _Range]:
        """Where it is `below` the limit, or else above it; and where it is not."""
        edge = math.nextafter(limit, -math.inf) if strict == below else limit
        under = self._replace(high=min(self.high, edge))
        over = self._replace(low=max(self.low, math.nextafter(edge, math.inf)))
        return (under._replace(nan=False), over) if below else (over._replace(nan=False), under)


class _Route:
    """One run of the function. It turns as `plan` says, and takes each fork after those as true."""

    def __init__(self, tape: Tape, plan: Sequence[bool], on_fork: Callable[[], None]) -> None:
        self._tape, self._plan, self._on_fork = tape, iter(plan), on_fork
        self.forks: list[Traced] = []
        self._decided: dict[int, bool] = {}
        self._ranges = {0: _Range(nan=False)}  # The time is always a number.

    def decide(self, value: Traced) -> bool:
        condition = value if value.is_bit else self._tape.apply("not_equal", value, 0.0)
        if condition.step not in self._decided:
            self._decided[condition.step] = self._by_range(condition)
        return self._decided[condition.step]

    def _by_range(self, condition: Traced) -> bool:
        """Earlier comparisons with numbers may settle it. Without this, each `elif a <= t < b` doubles the paths."""
        name, *sides = self._tape.sources[condition.step]
        if name not in ("less", "less_equal"):
            return self._turn(condition)
        a, b = self._rearranged(*sides)
        if isinstance(a, Traced) == isinstance(b, Traced):
            return self._turn(condition)
        value, limit = (a, b) if isinstance(a, Traced) else (b, a)
        if not math.isfinite(limit):
            return self._turn(condition)
        known = self._ranges.get(value.step, _Range())
        true, false = known.split(float(limit), below=value is a, strict=name == "less")
        outcome = self._turn(condition) if true.possible and false.possible else true.possible
        self._ranges[value.step] = true if outcome else false
        return outcome

    def _rearranged(self, a: Any, b: Any) -> tuple[Any, Any]:
        """Comparing x - y with zero is exactly comparing x with y."""
        difference, other = (a, b) if isinstance(a, Traced) else (b, a)
        name, *terms = self._tape.sources.get(difference.step, ("argument",))
        if name != "subtract" or isinstance(other, Traced) or other != 0:
            return a, b
        return (terms[0], terms[1]) if difference is a else (terms[1], terms[0])

    def _turn(self, condition: Traced) -> bool:
        if (planned := next(self._plan, None)) is not None:
            return planned
        self.forks.append(condition)
        self._on_fork()
        return True


class Explorer:
    """`run` calls the function once. The paths share one tape, on which what they have in common is written once."""

    def __init__(self, tape: Tape, run: Callable[[], Sequence[Scalar]]) -> None:
        self._tape, self._run, self._paths = tape, run, 1

    def results(self, plan: tuple[bool, ...] = ()) -> Results:
        """Of all the paths that begin with these turns."""
        route = _Route(self._tape, plan, self._count_path)
        self._tape.decide = route.decide
        found = self._followed()
        for depth, condition in reversed(list(enumerate(route.forks))):
            found = self._joined(condition, found, self.results((*plan, *[True] * depth, False)))
        return found

    def _count_path(self) -> None:
        self._paths += 1
        if self._paths > MOST_PATHS:
            raise Untraceable(*_TOO_MANY)

    def _followed(self) -> Results:
        try:
            return self._run()
        except TooLarge:
            if self._paths > 2:
                raise Untraceable("branches into paths that are too long together", _TOO_MANY[1]) from None
            raise
        except (WouldRaise, Untraceable, Exception) as error:
            if not _is_certain(error):
                raise
            self._tape.raises = True
            return None

    def _joined(self, condition: Traced, true: Results, false: Results) -> Results:
        if true is not None and false is not None:
            return [self._choice(condition, a, b) for a, b in zip(true, false, strict=True)]
        if (sound := false if true is None else true) is None:
            return None
        if any(kind_of(each) is Kind.BOOL for each in sound):
            raise Untraceable("gives a truth value on one path, and fails on another", "return one on every path")
        return [self._choice(condition, *((math.nan, each) if true is None else (each, math.nan))) for each in sound]

    def _choice(self, condition: Traced, a: Scalar, b: Scalar) -> Scalar:
        tape = self._tape
        if tape.identity(a) == tape.identity(b):
            return a
        if kind_of(a) is not Kind.BOOL or kind_of(b) is not Kind.BOOL:
            return tape.apply("where", condition, a, b)
        # An event needs to see `and` and `or` as logic, and not as a choice between numbers.
        otherwise = tape.apply("logical_not", condition)
        a, b = (side if tape.identity(each) == tape.identity(condition) else each for each, side in ((a, 1), (b, 0)))
        if not isinstance(a, Traced) and not isinstance(b, Traced):
            return bool(a) if bool(a) == bool(b) else condition if a else otherwise
        if not isinstance(a, Traced):
            return tape.apply("logical_or", condition, b) if a else tape.apply("logical_and", otherwise, b)
        if not isinstance(b, Traced):
            return tape.apply("logical_or", otherwise, a) if b else tape.apply("logical_and", condition, a)
        return tape.apply(
            "logical_or", tape.apply("logical_and", condition, a), tape.apply("logical_and", otherwise, b)
        )


def _is_certain(error: BaseException) -> bool:
    """Whether plain numbers would fail here too. Most errors come from what a traced value cannot do."""
    places = [place for place in _places(error.__traceback__) if not is_library(place.tb_frame.f_code.co_filename)]
    if isinstance(error, WouldRaise) or any(must_raise(each.tb_frame.f_code, each.tb_lasti) for each in places):
        return True
    return isinstance(error, UnboundLocalError | ZeroDivisionError) and bool(places) and not places[-1].tb_next


def _places(place: TracebackType | None) -> Iterator[TracebackType]:
    while place:
        yield place
        place = place.tb_next
