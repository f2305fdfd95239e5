"""Kernels for a browser. The object code needs no linker: it imports its memory, its stack and C's mathematics."""

from dataclasses import dataclass

from linkwork.native.targets.target import Target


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

    def adapted(self, text: str) -> str:
        """It has no fused multiply-add, and a call to an exact one would take thirty times as long as the two steps."""
        head, kernel, body = text.replace("@llvm.fma.", "@llvm.fmuladd.").partition("define void @kernel(")
        return head + kernel + body.replace(" #0 {", ' #0 "wasm-export-name"="kernel" {', 1)


BROWSER = WebAssembly()
