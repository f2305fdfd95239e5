"""Where generated code keeps numbers: registers, the thread's workspace, and the caller's arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from linkwork.native.ir.builder import UNROLLED, Builder, Index, Local
from linkwork.native.ir.values import REAL, WHOLE, Operand, Value, select, type_name


class Rows:
    """An array in the workspace, with a number for each lane in each element. It lasts from call to call.

    A store to a `scratch` array ignores the mask. That is cheaper, and right for what is rewritten before each use.
    """

    def __init__(
        self, code: Builder, size: int, name: str | None = None, *, scratch: bool = False, start: int | None = None
    ) -> None:
        self.code, self.size, self.scratch = code, size, scratch
        self.start = code.module.reserve(size, name) if start is None else start
        self.base = "%workspace"

    def __len__(self) -> int:
        return self.size

    def part(self, offset: int, size: int) -> Rows:
        return Rows(self.code, size, scratch=self.scratch, start=self.start + offset)

    def address(self, index: Index = 0) -> str:
        row = type_name(REAL, self.code.width)
        at = index + self.start
        return self.code.emit("ptr", 1, f"getelementptr {row}, ptr {self.base}, i64 {getattr(at, 'ref', at)}").ref

    def __getitem__(self, index: Index) -> Value:
        code = self.code
        return code.emit(REAL, code.width, f"load {type_name(REAL, code.width)}, ptr {self.address(index)}, align 8")

    def __setitem__(self, index: Index, value: Operand) -> None:
        code = self.code
        value = value.widened(code.width) if isinstance(value, Value) else code.constant(value)
        if code.mask is not None and not self.scratch:
            value = select(code.mask, value, self[index])
        code.line(f"store {value}, ptr {self.address(index)}, align 8")

    def __iter__(self) -> Iterator[Value]:
        return (self[index] for index in range(self.size))


class Slot:
    """One row of the workspace, used as a variable."""

    def __init__(self, code: Builder, name: str | None = None) -> None:
        self._row = Rows(code, 1, name)

    @property
    def value(self) -> Value:
        return self._row[0]

    def set(self, value: Operand) -> None:
        self._row[0] = value

    def add(self, amount: Operand) -> None:
        self.set(self.value + amount)


class Registers:
    """A short scratch array, indexed by constants only so that LLVM can keep it out of memory."""

    def __init__(self, code: Builder, size: int) -> None:
        self._locals = [Local(code, Value(code, "undef", REAL, code.width)) for _ in range(size)]

    def __len__(self) -> int:
        return len(self._locals)

    def __getitem__(self, index: Index) -> Value:
        assert isinstance(index, int)
        return self._locals[index].value

    def __setitem__(self, index: Index, value: Operand) -> None:
        assert isinstance(index, int)
        self._locals[index].put(value)


Array: TypeAlias = Rows | Registers
Readable: TypeAlias = Array | Sequence[Value]


def scratch(code: Builder, size: int) -> Array:
    """An array for intermediate results, which `Builder.each` can index."""
    return Registers(code, size) if size <= UNROLLED else Rows(code, size, scratch=True)


def copy(code: Builder, source: Array, target: Array) -> None:
    for index in code.each(len(source)):
        target[index] = source[index]


class Buffer:
    """One of the caller's arrays of doubles. Each lane reads and writes at its own index; masked lanes do neither."""

    def __init__(self, code: Builder, name: str) -> None:
        self.code, names = code, code.module.layout.buffers
        if name not in names:
            names.append(name)
        self._entry = names.index(name)

    def address(self) -> Value:
        entry = self.code.emit("ptr", 1, f"getelementptr ptr, ptr %buffers, i64 {self._entry}")
        return self.code.emit("ptr", 1, f"load ptr, {entry}")

    def _pointers(self, index: Index) -> Value:
        if not isinstance(index, Value):
            index = self.code.whole(index)
        elif index.kind == REAL:
            index = index.to_whole()
        return self.code.emit("ptr", index.width, f"getelementptr double, {self.address()}, {index}")

    def __getitem__(self, index: Index) -> Value:
        code, pointers = self.code, self._pointers(index)
        width = pointers.width
        if width == 1:
            return code.emit(REAL, 1, f"load double, {pointers}")
        alignment = Value(code, "8", "i32", 1)
        gather = f"llvm.masked.gather.v{width}f64.v{width}p0"
        return code.call(gather, REAL, width, pointers, alignment, code.active(), code.constant(0.0))

    def __setitem__(self, index: Index, value: Operand) -> None:
        code, pointers = self.code, self._pointers(index)
        width = pointers.width
        value = value.widened(width) if isinstance(value, Value) else code.constant(value, REAL, width)
        if width == 1:
            code.line(f"store {value}, {pointers}")
            return
        scatter = f"llvm.masked.scatter.v{width}f64.v{width}p0"
        mask = code.active()
        code.module.declare(scatter, "void", [value.type, pointers.type, "i32", mask.type])
        code.line(f"call void @{scatter}({value}, {pointers}, i32 8, {mask})")

    def take_numbers(self) -> Value:
        """Give each active lane the next number from a 64-bit counter in this buffer, which threads may share."""
        lanes, before = self.code.queue()
        first = self.code.emit(WHOLE, 1, f"atomicrmw add {self.address()}, {lanes} monotonic")
        return (first + before).to_real()
