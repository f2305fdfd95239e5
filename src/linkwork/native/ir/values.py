"""Values in generated code: Python's operators on them write LLVM instructions.

A value has one number in each lane. One of width 1 is a true scalar, and is broadcast when it meets a vector.
No instruction carries a fast-math flag, so a lane's result never depends on the width.
"""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeAlias

REAL, WHOLE, MASK = "double", "i64", "i1"

Operand: TypeAlias = "Value | float"

_ARITHMETIC = {
    REAL: {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"},
    WHOLE: {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "lshr"},
    MASK: {"&": "and", "|": "or", "^": "xor"},
}
_COMPARISON = {
    REAL: {"<": "fcmp olt", "<=": "fcmp ole", "==": "fcmp oeq", "!=": "fcmp une"},
    WHOLE: {"<": "icmp slt", "<=": "icmp sle", "==": "icmp eq", "!=": "icmp ne"},
}


def type_name(kind: str, width: int) -> str:
    return kind if width == 1 else f"<{width} x {kind}>"


def literal(number: float, kind: str) -> str:
    if kind == REAL:
        return "0x" + struct.pack(">d", number).hex()
    return str(int(number)) if kind == WHOLE else str(bool(number)).lower()


class Emitter(Protocol):
    """What a value needs of the function that it is in."""

    def emit(self, kind: str, width: int, instruction: str) -> Value: ...
    def constant(self, number: float, kind: str, width: int) -> Value: ...
    def call(self, name: str, kind: str, width: int, *arguments: Value, library: str = "") -> Value: ...


def _operator(symbol: str, *, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    def write(self: Value, other: Operand) -> Value:
        a, b = alike(other, self) if swapped else alike(self, other)
        kind, table = (MASK, _COMPARISON) if symbol in _COMPARISON[REAL] else (a.kind, _ARITHMETIC)
        return a.code.emit(kind, a.width, f"{table[a.kind][symbol]} {a}, {b.ref}")

    return write


class Value:
    __slots__ = ("code", "kind", "ref", "width")

    def __init__(self, code: Emitter, ref: str, kind: str, width: int) -> None:
        self.code, self.ref, self.kind, self.width = code, ref, kind, width

    @property
    def type(self) -> str:
        return type_name(self.kind, self.width)

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    def __bool__(self) -> bool:
        raise TypeError("a generated value is not known yet: branch on it with Builder.when")

    def like(self, number: float) -> Value:
        return self.code.constant(number, self.kind, self.width)

    def widened(self, width: int) -> Value:
        if width == self.width:
            return self
        wide = type_name(self.kind, width)
        first = self.code.emit(self.kind, width, f"insertelement {wide} poison, {self}, i32 0")
        return self.code.emit(self.kind, width, f"shufflevector {first}, {wide} poison, <{width} x i32> splat (i32 0)")

    def lane(self, index: int) -> Value:
        return self if self.width == 1 else self.code.emit(self.kind, 1, f"extractelement {self}, i32 {index}")

    def _cast(self, instruction: str, kind: str) -> Value:
        return self.code.emit(kind, self.width, f"{instruction} {self} to {type_name(kind, self.width)}")

    def to_real(self) -> Value:
        """The same number as a double; a mask becomes 0 or 1."""
        return select(self, 1.0, 0.0) if self.kind == MASK else self._cast("sitofp", REAL)

    def to_whole(self) -> Value:
        return self._cast("zext" if self.kind == MASK else "fptosi", WHOLE)

    def to_bits(self) -> Value:
        return self._cast("bitcast", WHOLE)

    def from_bits(self) -> Value:
        return self._cast("bitcast", REAL)

    __add__, __radd__ = _operator("+"), _operator("+", swapped=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", swapped=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", swapped=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", swapped=True)
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")
    __lt__, __gt__ = _operator("<"), _operator("<", swapped=True)
    __le__, __ge__ = _operator("<="), _operator("<=", swapped=True)
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.code.emit(REAL, self.width, f"fneg {self}")

    def __abs__(self) -> Value:
        return intrinsic("fabs", self)


def alike(*operands: Operand) -> list[Value]:
    """Bring numbers and values to the kind and width of the widest value among them."""
    widest = max((each for each in operands if isinstance(each, Value)), key=lambda value: value.width)
    return [each.widened(widest.width) if isinstance(each, Value) else widest.like(each) for each in operands]


def intrinsic(name: str, *operands: Operand) -> Value:
    """Call one of LLVM's functions of doubles. Those without an instruction become a libm call in each lane."""
    values = alike(*operands)
    first = values[0]
    suffix = "f64" if first.width == 1 else f"v{first.width}f64"
    return first.code.call(f"llvm.{name}.{suffix}", REAL, first.width, *values, library=name)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """a * b + c, rounded once. Never `fmuladd`, which leaves the choice to the back end, width by width."""
    return intrinsic("fma", a, b, c)


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt", x)


def copysign(size: Operand, sign: Operand) -> Value:
    return intrinsic("copysign", size, sign)


def select(mask: Value, chosen: Operand, otherwise: Operand) -> Value:
    if not isinstance(chosen, Value) and not isinstance(otherwise, Value):
        chosen = mask.code.constant(chosen, REAL, mask.width)
    a, b = alike(chosen, otherwise)
    width = max(a.width, mask.width)
    return mask.code.emit(a.kind, width, f"select {mask}, {a.widened(width)}, {b.widened(width)}")


def minimum(a: Value, b: Operand) -> Value:
    """Python's min: `a` if either is NaN. A compare and select, since min instructions differ by processor."""
    return select(a > b, b, a)


def maximum(a: Value, b: Operand) -> Value:
    return select(a < b, b, a)


def sign(x: Value) -> Value:
    return select(x > 0.0, 1.0, select(x < 0.0, -1.0, x))


def is_finite(x: Value) -> Value:
    return abs(x) < float("inf")


def any_of(masks: Iterable[Value]) -> Value:
    return functools.reduce(operator.or_, masks)


def dot(terms: Iterable[tuple[float, Value]]) -> Value:
    """The sum of weight * value, in the order given."""
    (weight, value), *others = terms
    total = value if weight == 1 else value * weight
    for weight, value in others:
        total = total + value if weight == 1 else fma(value, weight, total)
    return total


def horner(x: Value, coefficients: Sequence[Operand]) -> Value:
    """The polynomial whose `coefficients` rise from the constant term."""
    total = alike(x, coefficients[-1])[1]
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def pack(scalars: Sequence[Value]) -> Value:
    """Put scalars side by side in one vector, repeating the first up to a power of two."""
    vector = scalars[0].widened(1 << (len(scalars) - 1).bit_length())
    for index, scalar in enumerate(scalars[1:], start=1):
        vector = vector.code.emit(vector.kind, vector.width, f"insertelement {vector}, {scalar}, i32 {index}")
    return vector
