"""Functions and control flow in generated code.

Code is written as if for one lane. Inside `when` and `repeat`, the lanes whose condition is false are masked:
they compute along with the rest, but their stores are dropped.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import TypeAlias

from linkwork.native.ir.layout import Layout, Listing
from linkwork.native.ir.values import MASK, REAL, WHOLE, Value, literal, select, type_name

Index: TypeAlias = "Value | int"

# Loops over at most this many elements are written out, and arrays of that size can live in registers.
UNROLLED = 8

_RARELY = ', !prof !{!"branch_weights", i32 1, i32 1000}'


class Module:
    """One compilation unit, for `width` lanes on a processor whose registers hold `register_lanes` doubles."""

    def __init__(self, width: int, register_lanes: int = 1) -> None:
        self.layout, self.register_lanes = Layout(width), register_lanes
        self._declarations: dict[str, str] = {}
        self._functions: dict[Hashable, str] = {}
        self._bodies: list[str] = []

    def reserve(self, slots: int, name: str | None = None) -> int:
        """Return the first of that many new rows of the workspace, which the caller can find by `name`."""
        first = self.layout.slots
        self.layout.slots += slots
        if name:
            self.layout.rows[name] = first
        return first

    def declare(self, name: str, result: str, arguments: list[str]) -> None:
        self._declarations[name] = f"declare {result} @{name}({', '.join(arguments)})"

    def function(self, key: Hashable, write: Callable[[str], Builder]) -> str:
        """The name of the helper function for `key`, which `write` defines on first use."""
        if key not in self._functions:
            name = self._functions[key] = f"helper{len(self._functions)}"
            self._bodies.append(write(name).text())
        return self._functions[key]

    def listing(self, entry: Builder, *, hasty: bool = False) -> Listing:
        return Listing("\n".join([*self._declarations.values(), *self._bodies, entry.text()]), self.layout, hasty)


class Builder:
    """One function, under construction."""

    def __init__(self, module: Module, head: str = "void @kernel(ptr noalias %workspace, ptr noalias %buffers)"):
        self.module = module
        self.width = module.layout.width
        self.mask: Value | None = None
        self._head = head
        self._allocas: list[str] = []
        self._lines: list[str] = []
        self._names = 0
        self._ending = "ret void"

    @classmethod
    def of(cls, value: Value) -> Builder:
        """The function that a value is in."""
        assert isinstance(value.code, cls)
        return value.code

    def text(self) -> str:
        body = "\n  ".join([*self._allocas, *self._lines, self._ending])
        return f"define {self._head} #0 {{\nentry:\n  {body}\n}}"

    def name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def line(self, instruction: str) -> None:
        self._lines.append(instruction)

    def emit(self, kind: str, width: int, instruction: str) -> Value:
        ref = "%" + self.name()
        self._lines.append(f"{ref} = {instruction}")
        return Value(self, ref, kind, width)

    def alloca(self, type_: str) -> str:
        ref = "%" + self.name()
        self._allocas.append(f"{ref} = alloca {type_}")
        return ref

    def returns(self, value: Value) -> None:
        self._ending = f"ret {value}"

    def constant(self, number: float, kind: str = REAL, width: int | None = None) -> Value:
        width = width or self.width
        text = literal(number, kind)
        return Value(self, text if width == 1 else f"splat ({kind} {text})", kind, width)

    def whole(self, number: int) -> Value:
        """An integer that is the same in all lanes."""
        return self.constant(number, WHOLE, 1)

    def lane_numbers(self) -> Value:
        numbers = ", ".join(f"i64 {lane}" for lane in range(self.width))
        return Value(self, "0" if self.width == 1 else f"<{numbers}>", WHOLE, self.width)

    def call(self, name: str, kind: str, width: int, *arguments: Value, library: str = "") -> Value:
        """Call a function that is defined elsewhere. `library` is the function of C's that it is, or may come to."""
        if library and library not in (known := self.module.layout.library_functions):
            known.append(library)
        result = type_name(kind, width)
        self.module.declare(name, result, [argument.type for argument in arguments])
        return self.emit(kind, width, f"call {result} @{name}({', '.join(map(str, arguments))})")

    def _bits(self, mask: Value) -> Value:
        """A scalar with one bit for each lane of `mask`."""
        if mask.width == 1:
            return mask.to_whole()
        packed = self.emit(f"i{mask.width}", 1, f"bitcast {mask} to i{mask.width}")
        return self.emit(WHOLE, 1, f"zext {packed} to i64")

    def active(self, condition: Value | None = None) -> Value:
        """The lanes that are not masked, and in which `condition` holds."""
        if condition is None:
            return self.constant(True, MASK) if self.mask is None else self.mask
        return condition if self.mask is None else self.mask & condition

    def anywhere(self, mask: Value) -> Value:
        """A scalar that is true if `mask` is in any lane, masked or not."""
        return mask if mask.width == 1 else self._bits(mask) != 0

    def queue(self) -> tuple[Value, Value]:
        """How many lanes are active, and how many active lanes stand before each."""
        bits = self._bits(self.active())
        before = bits & ((self.constant(1, WHOLE) << self.lane_numbers()) - 1)
        suffix = "i64" if self.width == 1 else f"v{self.width}i64"
        return self.call("llvm.ctpop.i64", WHOLE, 1, bits), self.call(f"llvm.ctpop.{suffix}", WHOLE, self.width, before)

    def _label(self, name: str) -> None:
        """Fall through to a new block."""
        self.line(f"br label %{name}")
        self.line(f"{name}:")

    @contextlib.contextmanager
    def masked(self, mask: Value | None) -> Iterator[None]:
        outer, self.mask = self.mask, mask
        yield
        self.mask = outer

    @contextlib.contextmanager
    def _branch(self, condition: Value, then: str | None, rare: bool) -> Iterator[None]:
        # A scalar condition is the same in all lanes, so the branch is all the masking that it needs.
        mask = self.mask if condition.width == 1 else self.active(condition)
        taken = condition if mask is None or condition.width == 1 else self.anywhere(mask)
        body, after = self.name(), self.name()
        weights = _RARELY if rare else ""
        self.line(f"br {taken}, label %{body}, label %{after}{weights}")
        self.line(f"{body}:")
        with self.masked(mask):
            yield
        self.line(f"br label %{then or after}")
        self.line(f"{after}:")

    def when(self, condition: Value, *, rare: bool = False) -> contextlib.AbstractContextManager[None]:
        """Run a block in the lanes where `condition` holds, and skip it if there are none."""
        return self._branch(condition, None, rare)

    @contextlib.contextmanager
    def repeat(self, condition: Callable[[], Value]) -> Iterator[None]:
        """Run a block again and again, in each lane for as long as `condition` holds there."""
        top = self.name()
        self._label(top)
        with self._branch(condition(), top, rare=False):
            yield

    def loop(self, stop: Index, start: Index = 0, stride: int = 1) -> Iterator[Value]:
        """Count from `start` up to `stop` at run time, alike in all lanes."""
        counter = Local(self, start if isinstance(start, Value) else self.whole(start))
        with self.repeat(lambda: counter.value < stop):
            index = counter.value
            yield index
            counter.put(index + stride)

    def each(self, size: int) -> Iterator[Index]:
        """Visit the elements of arrays of `size`: written out if they are few, else in a loop."""
        return iter(range(size)) if size <= UNROLLED else self.loop(size)

    def end_block(self) -> None:
        """LLVM's back end is quadratic in the length of a block. A way out that is never taken keeps them short."""
        never = self.emit(MASK, 1, f"icmp eq {self.emit('ptr', 1, 'load volatile ptr, ptr %buffers')}, null")
        out, on = self.name(), self.name()
        self.line(f"br {never}, label %{out}, label %{on}{_RARELY}")
        for line in (f"{out}:", "ret void", f"{on}:"):
            self.line(line)

    def local(self, start: Value | float) -> Local:
        return Local(self, start if isinstance(start, Value) else self.constant(start))


class Local:
    """A variable that lives in a register, for one call of the function."""

    def __init__(self, code: Builder, start: Value) -> None:
        self._code, self._start = code, start
        self._address = code.alloca(start.type)
        self.put(start)

    @property
    def value(self) -> Value:
        return self._code.emit(self._start.kind, self._start.width, f"load {self._start.type}, ptr {self._address}")

    def put(self, value: Value | float) -> None:
        """Store in every lane, masked or not."""
        value = value.widened(self._start.width) if isinstance(value, Value) else self._start.like(value)
        self._code.line(f"store {value}, ptr {self._address}")

    def set(self, value: Value | float) -> None:
        """Store in the active lanes."""
        mask = self._code.mask
        self.put(value if mask is None else select(mask, value, self.value))
