"""The record of a trace, and the number-like value that writes it.

Users' code never meets a CasADi SX, which turns into NaN without a word when it is converted to a float.
"""

from __future__ import annotations

import math
import numbers
import os
import sys
import sysconfig
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from linkwork.errors import PACKAGE

# Past this, compiling takes longer than calling a vectorised function would.
MOST_OPERATIONS = 30_000

_LIBRARIES = (PACKAGE, *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")))
# The operations that can turn numbers into NaN, whose lines are worth remembering.
_RISKY = frozenset(
    ["divide", "power", "sqrt", "log", "log2", "log10", "log1p", "arcsin", "arccos", "arccosh", "arctanh"]
)
_REPLAY: dict[str, Callable[..., Any]] = {"erf": np.vectorize(math.erf)}


class Untraceable(BaseException):
    """Not an Exception, so that a function's own `except Exception` cannot hide it."""

    def __init__(self, reason: str, cure: str, line: str | None = None) -> None:
        self.reason = reason
        self.cure = cure
        self.line = line or users_line(sys._getframe())


class TooLarge(Untraceable):
    pass


def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARIES) or filename.startswith("<frozen")


def users_line(frame: FrameType | None) -> str | None:
    """The innermost line of the stack that is the user's, inside the function that is being traced."""
    while frame and frame.f_code.co_name != "_record":
        if not is_library(frame.f_code.co_filename):
            return f"{frame.f_code.co_filename}, line {frame.f_lineno}"
        frame = frame.f_back
    return None


class Tape:
    """Each step is (operation, earlier steps...). The arguments come first.

    Every number that meets a traced value is a "constant" step, with its value kept apart. So two traces that differ
    only in their numbers have equal steps, and share their compiled code.
    """

    def __init__(self, arguments: int) -> None:
        self.arguments = arguments
        self.steps: list[tuple[Any, ...]] = [("argument",)] * arguments
        self.constants: list[float] = []
        self.results: tuple[int, ...] = ()
        self.lines: dict[int, str | None] = {}

    def index(self, value: Any) -> int:
        if type(value) is Traced:
            if value.tape is not self:
                raise Untraceable("keeps a value from an earlier call", "keep it in a state instead")
            return value.step
        if isinstance(value, complex | np.complexfloating | str) or value is None:
            raise Untraceable(f"computes with {value!r}", "use real numbers only")
        self.constants.append(float(value))
        self.steps.append(("constant",))
        return len(self.steps) - 1

    def push(self, *step: Any) -> Traced:
        if step[0] in _RISKY:
            self.lines[len(self.steps)] = users_line(sys._getframe(1))
        self.steps.append(step)
        if len(self.steps) > MOST_OPERATIONS:
            raise TooLarge(f"has more than {MOST_OPERATIONS:,} operations", "a vectorised function loses little by it")
        return Traced(self, len(self.steps) - 1)

    def apply(self, name: str, *operands: Any) -> Traced:
        fixed_power = name == "power" and type(operands[1]) is not Traced
        if fixed_power and (operands[1] * 2) % 1 == 0 and abs(operands[1]) <= 16:
            # A small whole or half power is part of the structure: it becomes multiplications and a square root.
            self.steps.append(("literal", float(operands[1])))
            exponent = len(self.steps) - 1
            return self.push(name, self.index(operands[0]), exponent)
        steps = [self.index(operand) for operand in operands]
        if name == "add" and self.is_truth(steps[0]) and self.is_truth(steps[1]):
            raise Untraceable("adds two comparisons, which NumPy takes for an or", "write | or multiply one by 1.0")
        return self.push(name, *steps)

    def is_truth(self, step: int) -> bool:
        return self.steps[step][0].startswith(("less", "equal", "not_equal", "logical"))

    def play(self, arguments: Sequence[Any], constants: Sequence[Any], apply: Callable[..., Any]) -> list[Any]:
        """The value of every step, with `apply(name, *operands)` doing the operations."""
        values, numbers_ = list(arguments), iter(constants)
        for name, *operands in self.steps[self.arguments :]:
            if name == "constant":
                values.append(next(numbers_))
            else:
                values.append(operands[0] if name == "literal" else apply(name, *[values[at] for at in operands]))
        return values

    def replay(self, arguments: Any) -> list[Any]:
        """The value of every step for numbers, or for arrays of them."""
        with np.errstate(all="ignore"):
            return self.play(arguments, self.constants, _with_numpy)

    def line_at_fault(self, arguments: Any) -> str | None:
        """The line that made the NaN or infinity that reaches a result."""
        values = self.replay(arguments)
        suspects, line = list(self.results), None
        while (at := next((each for each in suspects if not np.isfinite(values[each])), None)) is not None:
            name, *suspects = self.steps[at]
            line = self.lines.get(at) or line
            if name == "where":
                suspects = [suspects[1 if values[suspects[0]] else 2]]
        return line


def _with_numpy(name: str, *operands: Any) -> Any:
    result = (_REPLAY.get(name) or getattr(np, name))(*operands)
    return result * 1.0 if result.dtype.kind == "b" else result


def _operator(name: str, *, swapped: bool = False) -> Callable[[Traced, Any], Any]:
    def method(self: Traced, other: Any) -> Any:
        if isinstance(other, np.ndarray | list | tuple):
            return getattr(np, name)(*((other, self) if swapped else (self, other)))
        return self.tape.apply(name, other, self) if swapped else self.tape.apply(name, self, other)

    return method


def _refusal(reason: str, cure: str) -> Callable[..., NoReturn]:
    def method(*_: Any) -> NoReturn:
        raise Untraceable(reason, cure)

    return method


class Traced:
    """A real number that is not known yet."""

    __slots__ = ("step", "tape")
    shape, ndim, size, imag = (), 0, 1, 0.0

    def __init__(self, tape: Tape, step: int) -> None:
        self.tape, self.step = tape, step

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
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __and__ = __rand__ = _operator("logical_and")
    __or__ = __ror__ = _operator("logical_or")

    __bool__ = _refusal(
        "branches on the time or the state",
        "use np.where(condition, a, b), min or max, or an event; as it is, a brief pulse can be stepped over",
    )
    __float__ = __complex__ = _refusal(
        "passes the time or the state to something that needs a plain number",
        "use NumPy's or math's functions, and np.interp or a table signal for data",
    )
    __int__ = __index__ = __hash__ = _refusal("turns the time or the state into an integer", "use np.floor or np.where")
    __str__ = __format__ = _refusal("prints the time or the state", "take the printing out")

    __xor__ = __rxor__ = _operator("not_equal")

    def __divmod__(self, other: Any) -> tuple[Traced, Traced]:
        return self // other, self % other

    def __round__(self, digits: int = 0) -> Traced:
        return self.tape.apply("rint", self * 10.0**digits) / 10.0**digits

    def clip(self, *limits: Any) -> Any:
        return np.clip(self, *limits)  # type: ignore[call-overload]

    def __neg__(self) -> Traced:
        return self.tape.push("negative", self.step)

    def __pos__(self) -> Traced:
        return self

    def __abs__(self) -> Traced:
        return self.tape.push("absolute", self.step)

    def __invert__(self) -> Traced:
        return self.tape.push("logical_not", self.step)

    def __deepcopy__(self, _: object) -> Traced:
        return self

    item = conjugate = copy = __pos__
    real = property(__pos__)


numbers.Real.register(Traced)
