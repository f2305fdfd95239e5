"""The record of a trace, and the number-like value that writes it.

Users' code never meets a CasADi SX, which turns into NaN without a word when it is converted to a float.
"""

from __future__ import annotations

import enum
import functools
import math
import numbers
import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, SupportsFloat, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.model.expressions.operations import COMPARISONS
from linkwork.model.tracing.obstacles import TooLarge, Untraceable, users_line

Scalar: TypeAlias = "Traced | float"
# An operation, and the earlier steps that are its operands; or "literal" and a number.
Step: TypeAlias = tuple[str, *tuple[Any, ...]]
_Value = TypeVar("_Value")

# Past this, compiling takes longer than calling a vectorised function would.
MOST_OPERATIONS = 30_000

# The operations that can turn numbers into NaN, whose lines are worth remembering.
_RISKY = frozenset(
    ["divide", "power", "sqrt", "log", "log2", "log10", "log1p", "arcsin", "arccos", "arccosh", "arctanh"]
)
SEQUENCES = (np.ndarray, list, tuple)
_NOT_REAL = (complex, np.complexfloating, str, type(None))
_LOGICAL = COMPARISONS | {"logical_and", "logical_or", "logical_not", "isnan"}
# The operations whose result is of the same kind as their operands; and those that give integers from integers.
_KEEPING = frozenset(["where", "multiply", "maximum", "minimum", "absolute"])
_WHOLE = frozenset(["add", "subtract", "negative", "square", "sign", "remainder", "fmod", "floor_divide"])
# Those that take one branch or another: by the difference of their operands, or by their first alone.
BY_DIFFERENCE = COMPARISONS | {"maximum", "minimum"}
BY_VALUE = frozenset(["absolute", "sign", "floor", "ceil", "trunc", "rint", "remainder", "fmod", "floor_divide"])
_BRANCHING = BY_DIFFERENCE | BY_VALUE | _LOGICAL | {"where", "copysign", "entry"}
_NEGATIVE_ZERO = frozenset(["multiply", "negative", "remainder", "fmod", "floor_divide"])


class Kind(enum.IntEnum):
    """What a value is in the plain function, in the order of promotion. In compiled code each is a double."""

    BOOL = 0
    INT = 1
    FLOAT = 2


def kind_of(value: object) -> Kind:
    if type(value) is Traced:
        return value.kind
    if isinstance(value, int | np.integer | np.bool):
        return Kind.BOOL if isinstance(value, bool | np.bool) else Kind.INT
    return Kind.FLOAT


@dataclass(frozen=True)
class Structure:
    """A finished tape without its numbers: all that its compiled code depends on."""

    steps: tuple[Step, ...]
    results: tuple[int, ...]
    table: int = 0  # How many numbers it keeps to look up.
    raises: bool = False

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        """Only of what is the same in every process, since it is pickled along."""
        return hash((len(self.steps), self.results))

    @functools.cached_property
    def may_fail(self) -> bool:
        """Whether an operation in it can turn numbers into NaN. A division by a constant does not count."""
        risky = (step for step in self.steps if step[0] in _RISKY)
        return any(name != "divide" or self.steps[operands[-1]] != ("constant",) for name, *operands in risky)

    @functools.cached_property
    def branches(self) -> bool:
        """Whether it has a jump or a corner, so that one point says little of another."""
        return not _BRANCHING.isdisjoint(step[0] for step in self.steps)


def play(
    steps: Sequence[Step], arguments: Iterable[_Value], constants: Iterable[_Value], apply: Callable[..., _Value]
) -> list[_Value]:
    """The value of every step, with `apply(name, *operands)` doing the operations."""
    values, numbers_ = list(arguments), iter(constants)
    for name, *operands in steps[len(values) :]:
        if name == "constant":
            values.append(next(numbers_))
        else:
            values.append(operands[0] if name == "literal" else apply(name, *[values[at] for at in operands]))
    return values


class Tape:
    """The steps of a trace. The arguments come first.

    Every number that meets a traced value is a "constant" step, with its value kept apart. So two traces that differ
    only in their numbers have equal steps, and share their compiled code.

    A `thorough` tape follows branches and keeps tables. Beside NumPy's operations it has these two, whose `first` is a
    place in its `table`:
        entry(first, size, index): one of `size` numbers.
        position(x, first, count, rounds): rises with x from 0.5, and passes 1, 2, ... `count` at the knots.
    """

    def __init__(self, arguments: int, *, thorough: bool, searches: bool) -> None:
        self.arguments, self.thorough = arguments, thorough
        self.searches = searches  # Whether even a short table is to be searched, and not written out.
        self.steps: list[Step] = [("argument",)] * arguments
        self.constants: list[float] = []
        self.results: tuple[int, ...] = ()
        self.truth = False  # Whether its only result is a truth value.
        self.raises = False  # Whether the function fails on some path, where the results are NaN.
        self.lines: dict[int, str | None] = {}
        self.table: Floats = np.empty(0)
        # Only while a thorough tape is written: which way to branch, and the name and operands of each step.
        self.decide: Callable[[Traced], bool] | None = None
        self.sources: dict[int, tuple[str, *tuple[Any, ...]]] = {}
        self._done: dict[Hashable, Traced] = {}
        self._kept: dict[bytes, int] = {}

    def finish(self, results: Sequence[Scalar]) -> None:
        self.results = tuple(map(self.index, results))
        if self.thorough:
            self.table = np.frombuffer(b"".join(self._kept))
            self.decide, self.sources, self._done, self._kept = None, {}, {}, {}

    def equals(self, other: Tape) -> bool:
        numbers_ = (np.append(each.constants, each.table).tobytes() for each in (self, other))
        return self.structure == other.structure and operator.eq(*numbers_)

    def keep(self, values: ArrayLike) -> int:
        """Put them in the table, and return the place of the first."""
        if not self.thorough:
            raise Untraceable("looks up a table", "give it as a signal")
        return self._kept.setdefault(np.asarray(values, dtype=float).tobytes(), sum(map(len, self._kept)) // 8)

    def position(self, x: Traced, first: int, count: int) -> Traced:
        if (key := ("position", x.step, first)) not in self._done:
            rounds = 4 * math.ceil(count.bit_length() / 4)  # So that tables of about one length share their code.
            operands = x.step, self.index(first), self.index(count), self._literal(rounds)
            self._done[key] = self._push(("position", *operands))
        return self._done[key]

    def _literal(self, value: float) -> int:
        self.steps.append(("literal", float(value)))
        return len(self.steps) - 1

    def identity(self, value: Scalar) -> Hashable:
        """Equal for values that are certain to be the same."""
        return kind_of(value), self.index(value) if type(value) is Traced else _real(value).hex()

    def index(self, value: SupportsFloat) -> int:
        if type(value) is Traced:
            if value.tape is not self:
                raise Untraceable("keeps a value from an earlier call", "keep it in a state instead")
            return value.step
        self.constants.append(_real(value))
        self.steps.append(("constant",))
        return len(self.steps) - 1

    def _push(self, step: Step) -> Traced:
        if step[0] in _RISKY:
            self.lines[len(self.steps)] = users_line(sys._getframe(1))
        self.steps.append(step)
        if len(self.steps) > MOST_OPERATIONS:
            raise TooLarge(f"has more than {MOST_OPERATIONS:,} operations", "a vectorised function loses little by it")
        return Traced(self, len(self.steps) - 1)

    def apply(self, name: str, *operands: Scalar) -> Traced:
        if not self.thorough:
            return self._written(name, operands)
        if (key := (name, *map(self.identity, operands))) not in self._done:
            first = len(self.steps)
            result = self._done[key] = self._written(name, operands)
            if result.step >= first:
                self.sources.setdefault(result.step, (name, *operands))
        return self._done[key]

    def _written(self, name: str, operands: tuple[Scalar, ...]) -> Traced:
        if (
            name == "power"
            and not isinstance(power := operands[1], Traced)
            and abs(power) <= 16
            and (power * 2) % 1 == 0
        ):
            # A small whole or half power is part of the structure: it becomes multiplications and a square root.
            exponent = self._literal(power)
            result = self._push((name, self.index(operands[0]), exponent))
        else:
            result = self._push((name, *map(self.index, operands)))
        if name in _LOGICAL:
            return result.cast(Kind.BOOL)
        values = operands[name == "where" :]
        for each in values:
            if type(each) is float or (type(each) is Traced and each.kind is result.kind):
                return result  # One float among them makes it a float.
        return _as_integers_do(name, result, max(map(kind_of, values)), operands[-1])

    @functools.cached_property
    def structure(self) -> Structure:
        return Structure(tuple(self.steps), self.results, len(self.table), self.raises)


def _real(value: SupportsFloat) -> float:
    if isinstance(value, _NOT_REAL):
        raise Untraceable(f"computes with {value!r}", "use real numbers only")
    return float(value)


def _as_integers_do(name: str, result: Traced, kind: Kind, last: object) -> Traced:
    """The result of an operation whose operands are promoted to `kind`."""
    if kind is Kind.FLOAT:
        return result
    if name == "add" and kind is Kind.BOOL:
        raise Untraceable("adds two comparisons, which NumPy takes for an or", "write | or multiply one by 1.0")
    if name == "reciprocal":
        raise Untraceable("takes the reciprocal of an integer, which NumPy rounds", "write 1 / x")
    if name in _WHOLE or (name == "power" and isinstance(last, int) and last >= 0):
        kind = Kind.INT
    elif name not in _KEEPING:
        return result
    return result.whole() if kind is Kind.INT and name in _NEGATIVE_ZERO else result.cast(kind)


def bitwise(name: str, a: Any, b: Any) -> Traced:
    """&, | or ^, by NumPy's name. Only on truth values do they mean and, or and xor."""
    traced, other = (a, b) if type(a) is Traced else (b, a)
    if type(traced) is not Traced:
        return getattr(np, name)(a, b)
    kind, known = max(traced.kind, kind_of(other)), type(other) is not Traced
    if kind is not Kind.FLOAT and traced.is_bit and (other in (0, 1) if known else other.is_bit):
        logical = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "bitwise_xor": "not_equal"}[name]
        return traced.tape.apply(logical, a, b).cast(kind)
    if kind is Kind.INT and name == "bitwise_and" and known and 0 < other < 2**52 and not other & (int(other) + 1):
        return traced % (int(other) + 1)  # A mask of the lowest bits.
    raise Untraceable("works on the bits of a number", "use % and //, or put each comparison in brackets")


def _operator(name: str, *, swapped: bool = False, on_bits: bool = False) -> Callable[[Traced, object], Traced]:
    def method(self: Traced, other: Any) -> Traced:
        if type(other) is not Traced and isinstance(other, SEQUENCES):
            return getattr(np, name)(*((other, self) if swapped else (self, other)))
        apply = bitwise if on_bits else self.tape.apply
        return apply(name, other, self) if swapped else apply(name, self, other)

    return method


def _refusal(reason: str, cure: str) -> Callable[..., NoReturn]:
    def method(*_: object) -> NoReturn:
        raise Untraceable(reason, cure)

    return method


class Traced:
    """A real number that is not known yet."""

    __slots__ = ("kind", "step", "tape")
    shape, ndim, size, imag = (), 0, 1, 0.0

    def __init__(self, tape: Tape, step: int, kind: Kind = Kind.FLOAT) -> None:
        self.tape, self.step, self.kind = tape, step, kind

    def cast(self, kind: Kind) -> Traced:
        """The same value, which must be one that `kind` can hold."""
        return self if kind is self.kind else Traced(self.tape, self.step, kind)

    def whole(self) -> Traced:
        """A whole number as an integer. Adding zero takes the sign off a zero."""
        return (self + 0.0).cast(Kind.INT)

    @property
    def is_bit(self) -> bool:
        return self.kind is Kind.BOOL or self.tape.steps[self.step][0] in _LOGICAL

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __floordiv__ = _operator("floor_divide")
    __rfloordiv__ = _operator("floor_divide", swapped=True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", swapped=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", swapped=True)
    __lt__, __gt__ = _operator("less"), _operator("less", swapped=True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", swapped=True)
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __and__ = __rand__ = _operator("bitwise_and", on_bits=True)
    __or__ = __ror__ = _operator("bitwise_or", on_bits=True)
    __xor__ = __rxor__ = _operator("bitwise_xor", on_bits=True)

    __float__ = __complex__ = _refusal(
        "passes the time or the state to something that needs a plain number",
        "use NumPy's or math's functions, and np.interp or a table signal for data",
    )
    __int__ = __index__ = __hash__ = _refusal(
        "needs the time or the state as a plain integer or a key",
        "use np.where, or index a list or an array that is made outside the function",
    )
    __str__ = __format__ = _refusal("prints the time or the state", "take the printing out")
    __reduce_ex__ = _refusal("stores the time or the state", "read them from the result")

    def __bool__(self) -> bool:
        if self.tape.decide is None:
            raise Untraceable("branches on the time or the state", "use np.where")
        return self.tape.decide(self)

    def __trunc__(self) -> Traced:
        return self.cast(Kind.INT) if self.kind < Kind.FLOAT else self.tape.apply("trunc", self).whole()

    def astype(self, dtype: Any) -> Traced:
        if np.dtype(dtype) not in (int, float):
            raise Untraceable(f"computes in {np.dtype(dtype)}", "use float or int")
        return self.__trunc__() if np.dtype(dtype) == int else self.cast(Kind.FLOAT)

    def __divmod__(self, other: Scalar) -> tuple[Traced, Traced]:
        return self // other, self % other

    def __round__(self, digits: int | None = None) -> Traced:
        if digits is None:
            return self.tape.apply("rint", self).whole()
        if digits < 0:
            return self.tape.apply("rint", self / 10.0**-digits) * 10.0**-digits
        return self.tape.apply("rint", self * 10.0**digits) / 10.0**digits

    def clip(self, *limits: Scalar | None) -> Traced:
        return np.clip(self, *limits)  # type: ignore[call-overload]

    def __neg__(self) -> Traced:
        return self.tape.apply("negative", self)

    def __pos__(self) -> Traced:
        return self

    def __abs__(self) -> Traced:
        return self.tape.apply("absolute", self)

    def __invert__(self) -> Traced:
        if self.kind is Kind.FLOAT:
            raise TypeError("~ needs an integer or a truth value")
        return self.tape.apply("logical_not", self) if self.kind is Kind.BOOL else -1 - self

    def __deepcopy__(self, _: object) -> Traced:
        return self

    item = conjugate = copy = __copy__ = __pos__
    real = property(__pos__)


numbers.Real.register(Traced)
