"""The call nodes of a graph: reading arrays and memory, random numbers, and calls back into Python."""

import ctypes
from collections.abc import Callable, Generator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats
from linkwork.native.ir.builder import Builder
from linkwork.native.ir.storage import Buffer
from linkwork.native.ir.values import Value, select

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64


def _read(code: Builder, arguments: Sequence[Value], results: int) -> list[Value]:
    return [Buffer(code, "arrays")[arguments[0]]]


def blank_memory(size: int, width: int, *blocks: int) -> Floats:
    """The buffer "memory", with room for `size` numbers in each lane."""
    memory = np.zeros((*blocks, 2 + size, width))
    memory[..., 0, :] = size
    return memory


def memory_place(code: Builder, index: Value) -> tuple[Buffer, Value]:
    """Where a lane keeps this element of its memory. The buffer has a column for each lane.

    Its first row holds the memory's size. The second takes any index out of range, as from a member that is NaN.
    """
    memory = Buffer(code, "memory")
    row = select((index >= 0.0) & (index < memory[0]), index + 2.0, 1.0)
    return memory, row.to_whole() * code.width + code.lane_numbers()


def _recall(code: Builder, arguments: Sequence[Value], results: int) -> list[Value]:
    memory, place = memory_place(code, arguments[0])
    return [memory[place]]


def _mixed(bits: Value) -> Value:
    """The output function of SplitMix64, by Steele, Lea and Flood with Stafford's constants."""
    bits = (bits ^ (bits >> 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    bits = (bits ^ (bits >> 27)) * (0x94D049BB133111EB - 2**64)
    return bits ^ (bits >> 31)


def _random(code: Builder, arguments: Sequence[Value], results: int) -> list[Value]:
    """Uniform numbers in (0, 1] that are a hash of the arguments."""
    state = arguments[0].like(0.0).to_bits()
    for argument in arguments:
        state = _mixed((state ^ (argument + 0.0).to_bits()) + _GOLDEN)  # Adding zero makes -0 and 0 one key.
    uniforms = []
    for _ in range(results):
        state = state + _GOLDEN
        uniforms.append(2.0 - ((_mixed(state) >> 12) | (1023 << 52)).from_bits())
    return uniforms


def _python(code: Builder, arguments: Sequence[Value], results: int) -> list[Value]:
    assert code.width == 1, "a masked lane must not call the user's function"
    exchange = Buffer(code, "exchange")
    for index, argument in enumerate(arguments):
        exchange[index] = argument
    code.line(f"call void {code.emit('ptr', 1, f'load ptr, {Buffer(code, _ENTRY).address()}').ref}()")
    return [exchange[index] for index in range(results)]


_ENTRY = "callback"
CALLS = {"read": _read, "look_up": _read, "recall": _recall, "random": _random, "python": _python}


class Callback(Protocol):
    """A function from `len(names)` numbers to `size` numbers."""

    @property
    def names(self) -> Sequence[str]: ...
    @property
    def size(self) -> int: ...
    def __call__(self, arguments: Floats, /) -> ArrayLike: ...


class Outside:
    """What one thread's call nodes reach: the arrays, and the callbacks with a buffer to exchange numbers through."""

    def __init__(self, arrays: Sequence[Floats] = (), callbacks: Sequence[Callback | None] = ()) -> None:
        self.buffers: dict[str, NDArray[np.generic]] = {}
        self._errors: list[BaseException] = []
        if arrays:
            self.buffers["arrays"] = np.concatenate(arrays)
        if any(callbacks):
            exchange = np.zeros(max(max(1 + len(each.names), each.size) for each in callbacks if each))
            server = _serve(callbacks, exchange, self._errors.append)
            next(server)
            # A generator resumes inside its try block. A function would be entered outside one, and ctypes would
            # swallow a Ctrl-C that arrived just then.
            self._entry = ctypes.CFUNCTYPE(None)(server.__next__)
            entry = np.array([ctypes.cast(self._entry, ctypes.c_void_p).value], dtype=np.uintp)
            self.buffers |= {"exchange": exchange, _ENTRY: entry}

    def check(self) -> None:
        """Raise what a callback raised."""
        if self._errors:
            raise self._errors[0]


def _serve(
    callbacks: Sequence[Callback | None], exchange: Floats, report: Callable[[BaseException], None]
) -> Generator[None]:
    try:
        while True:
            yield
            callback = callbacks[int(exchange[0])]
            assert callback is not None
            exchange[: callback.size] = callback(exchange[1 : 1 + len(callback.names)])
    except GeneratorExit:
        return
    except BaseException as error:
        report(error)
    while True:  # NaN brings the kernel to an end.
        exchange[:] = np.nan
        yield
