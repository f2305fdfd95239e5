"""The processor that code is made for."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass

from linkwork.errors import InputError
from linkwork.native.targets.loading import WITNESS

WIDTHS = (1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    @functools.cached_property
    def lanes(self) -> int:
        """How many doubles one vector register holds."""
        present = self.features.split(",")
        if "+avx512f" in present:
            return 8
        if "+avx2" in present and "+fma" in present:
            return 4
        return 2 if self.triple.startswith(("aarch64", "arm64")) else 1

    @property
    def attributes(self) -> str:
        """LLVM's attributes for every function."""
        # Without alignstack, LLVM spills vectors across cache lines. Without the widths, it splits 512-bit vectors in
        # half on Intel processors.
        common = 'nounwind alignstack=64 "prefer-vector-width"="512" "min-legal-vector-width"="512"'
        # A frame of any size is probed, so that a large one cannot step over the guard page. For Windows LLVM does that
        # unasked, and would take "inline-asm" for the name of a function to call.
        return common if "windows" in self.triple.split("-") else f'{common} "probe-stack"="inline-asm"'

    @property
    def placing(self) -> dict[str, object]:
        """LLVM's options for code that is loaded with no linker."""
        return {"jit": True}

    def compiled(self, text: str, compile_with: Callable[[int], bytes], *, hasty: bool) -> bytes:
        """Object code, at the level of optimisation that suits."""
        return compile_with(0 if hasty else 2)

    def adapted(self, text: str) -> str:
        """A kernel's text, with what this target needs in order to load it."""
        return text + WITNESS


@functools.cache
def host() -> Target:
    import llvmlite.binding as llvm

    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot read the features on some systems; the CPU's name implies them.
        features = ""
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def forced_width() -> int | None:
    """The number of lanes that LINKWORK_LANES asks for, if it is set."""
    text = os.environ.get("LINKWORK_LANES")
    if not text:
        return None
    if text not in map(str, WIDTHS):
        raise InputError(f'LINKWORK_LANES must be one of {", ".join(map(str, WIDTHS))}, but is "{text}".')
    return int(text)
