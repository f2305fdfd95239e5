"""Kernels for a browser. The object code needs no linker: it imports its memory, its stack and C's mathematics."""

import io
from collections.abc import Callable
from dataclasses import dataclass

from linkwork.native.targets.target import Target

# Lines of text; and the locals of one function that a browser accepts, with room for its arguments.
_LONG, _MOST_LOCALS = 15_000, 49_900
_HEADER, _CODE_SECTION = 8, b"\x0a"


@dataclass(frozen=True)
class WebAssembly(Target):
    triple: str = "wasm32-unknown-unknown"
    cpu: str = "mvp"
    features: str = "+nontrapping-fptoint,+sign-ext"

    @property
    def attributes(self) -> str:
        return "nounwind"

    @property
    def placing(self) -> dict[str, object]:
        return {"reloc": "static", "codemodel": "default"}

    def compiled(self, text: str, compile_with: Callable[[int], bytes], *, hasty: bool) -> bytes:
        """LLVM's optimiser for it is quadratic, and a browser has its own. But only LLVM's lets values share locals."""
        if text.count("\n") > _LONG and most_locals(code := compile_with(0)) <= _MOST_LOCALS:
            return code
        return compile_with(2)

    def adapted(self, text: str) -> str:
        """It has no fused multiply-add, and a call to an exact one would be far slower than the two steps."""
        head, kernel, body = text.replace("@llvm.fma.", "@llvm.fmuladd.").partition("define void @kernel(")
        return head + kernel + body.replace(" #0 {", ' #0 "wasm-export-name"="kernel" {', 1)


def _number(stream: io.BytesIO) -> int:
    """In LEB128."""
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + (_number(stream) << 7)


def most_locals(code: bytes) -> int:
    stream, most = io.BytesIO(code[_HEADER:]), 0
    while stream.read(1) != _CODE_SECTION:
        stream.read(_number(stream))
    _number(stream)
    for _ in range(_number(stream)):
        body = io.BytesIO(stream.read(_number(stream)))
        groups = [(_number(body), body.read(1)) for _ in range(_number(body))]
        most = max(most, sum(count for count, _type in groups))
    return most


BROWSER = WebAssembly()
