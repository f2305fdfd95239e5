"""Write a kernel for a target, compile it, load it, and call it. With a warm cache, only the last two are done."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import json
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from types import ModuleType
from typing import TYPE_CHECKING

import casadi
import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.interrupts import awaited, begun
from linkwork.native.ir.layout import Layout, Listing
from linkwork.native.targets import cache
from linkwork.native.targets.loading import load
from linkwork.native.targets.target import Target, host
from linkwork.version import __version__

if TYPE_CHECKING:
    from llvmlite.binding import ModuleRef, TargetMachine

Buffers = Mapping[str, NDArray[np.generic]]
NATIVE = cache.Generator("native")

# A CFUNCTYPE call releases the GIL.
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
_CACHE_LINE = 64
_NO_BYTES = ctypes.c_char * 0


@functools.cache
def _llvm() -> ModuleType:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def _machine(target: Target, effort: int = 2, linked: bool = False) -> TargetMachine:
    if target.triple != host().triple:
        _llvm().initialize_all_targets()
        _llvm().initialize_all_asmprinters()
    family = _llvm().Target.from_triple(target.triple)
    placing = {"reloc": "pic", "codemodel": "small"} if linked else target.placing
    return family.create_target_machine(cpu=target.cpu, features=target.features, opt=effort, **placing)


def object_code(text: str, target: Target, effort: int = 2, *, linked: bool = False) -> bytes:
    """For loading into this process; or if `linked`, for the system's linker."""
    machine = _machine(target, effort, linked)
    return machine.emit_object(_optimised(text, target, machine))


def _optimised(text: str, target: Target, machine: TargetMachine) -> ModuleRef:
    llvm = _llvm()
    module = llvm.parse_assembly(f"{text}\nattributes #0 = {{ {target.attributes} }}", llvm.create_context())
    module.triple = target.triple
    module.data_layout = str(machine.target_data)
    module.verify()
    # The code is already as we want it, so these few passes stand in for -O2, which takes several times as long.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_aggressive_dce_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return module


@dataclass(frozen=True)
class Source:
    """How a kernel is written. The repr of `subject` must stand for all that `write` reads, but the target."""

    subject: object
    write: Callable[[Target], Listing]
    generator: cache.Generator = NATIVE

    def compiled(self, target: Target, linked_as: str | None = None) -> tuple[Layout, bytes]:
        """Object code to load into a process; or, if the kernel is given a name, for the system's linker."""
        return self.started(target, linked_as)()

    def started(self, target: Target, linked_as: str | None = None) -> Callable[[], tuple[Layout, bytes]]:
        """The same, as a function that waits for it. Python can do other work while LLVM does."""
        tools = __version__, sys.version, np.__version__, casadi.__version__, _llvm().llvm_version_info
        key = hashlib.sha256(repr((self.subject, target, linked_as, self.generator.digest, tools)).encode()).hexdigest()
        if entry := cache.read(key):
            described, _, code = entry.partition(b"\n")
            return lambda: (Layout(**json.loads(described)), code)
        text, layout, hasty = self.write(target)
        text = text.replace("@kernel(", f"@{linked_as}(") if linked_as else target.adapted(text)
        compile_with = functools.partial(object_code, text, target, linked=bool(linked_as))
        compiling = begun(lambda: target.compiled(text, compile_with, hasty=hasty))

        def finished() -> tuple[Layout, bytes]:
            code = awaited(compiling)
            if self.generator.is_unchanged():
                cache.write(key, json.dumps(asdict(layout)).encode() + b"\n" + code)
            return layout, code

        return finished

    def loaded(self) -> Kernel:
        return Kernel(*self.compiled(host()))


# Runs another kernel on each row of a table: a workspace's address, followed by those of its buffers.
_EACH = """
define void @kernel(ptr %first, ptr %plan) {
entry:
  %fields = load {ptr, ptr, i64}, ptr %plan
  %other = extractvalue {ptr, ptr, i64} %fields, 0
  %end = extractvalue {ptr, ptr, i64} %fields, 1
  %stride = extractvalue {ptr, ptr, i64} %fields, 2
  br label %next
next:
  %row = phi ptr [%first, %entry], [%following, %next]
  %workspace = load ptr, ptr %row
  %buffers = getelementptr ptr, ptr %row, i64 1
  call void %other(ptr %workspace, ptr %buffers)
  %following = getelementptr i8, ptr %row, i64 %stride
  %done = icmp eq ptr %following, %end
  br i1 %done, label %out, label %next
out:
  ret void
}"""


@functools.cache
def _each() -> Kernel:
    return Source("each", lambda target: Listing(_EACH, Layout(1))).loaded()


def address(array: NDArray[np.generic]) -> int:
    try:  # This way takes a third of the time, which a short run notices.
        return ctypes.addressof(_NO_BYTES.from_buffer(array.data))
    except TypeError:  # It is read-only.
        return array.ctypes.data


class Kernel:
    """A loaded entry point. It holds no state, so any number of threads can run it, each in its own workspace."""

    def __init__(self, layout: Layout, code: bytes) -> None:
        self.layout = layout
        self._engine = load(code, _machine(host()), layout.library_functions)
        self._address = self._engine.get_function_address("kernel")
        self._entry = _ENTRY(self._address)

    def workspace(self, *blocks: int) -> Floats:
        """Zeros of shape (*blocks, slots, width), aligned so that no vector straddles two cache lines."""
        shape = (*blocks, self.layout.slots, self.layout.width)
        size = math.prod(shape)
        memory = np.zeros(size + _CACHE_LINE // 8)
        skip = -address(memory) % _CACHE_LINE // 8
        return memory[skip : skip + size].reshape(shape)

    def _call(self, first: int, addresses: list[int], *kept: object) -> Callable[[], None]:
        call = functools.partial(self._entry, first, (ctypes.c_void_p * len(addresses))(*addresses))
        call.__dict__["keeps"] = (self, kept)
        return call

    def bind(self, workspace: Floats, buffers: Buffers) -> Callable[[], None]:
        """A call of the entry point on these arrays, which must be contiguous. The call keeps them alive."""
        arrays = [buffers[name] for name in self.layout.buffers]
        return self._call(address(workspace), list(map(address, arrays)), workspace, arrays)

    def bind_each(self, workspaces: Floats, shared: Buffers, own: Buffers) -> Callable[[], None]:
        """One call that runs the entry point on each workspace in turn. Arrays in `own` have a part for each."""

        def addresses(array: NDArray[np.generic], apart: bool) -> NDArray[np.integer]:
            return address(array) + np.arange(len(workspaces), dtype=np.uintp) * (array.strides[0] * apart)

        columns = [addresses({**shared, **own}[name], name in own) for name in self.layout.buffers]
        table = np.column_stack([addresses(workspaces, True), *columns])
        plan = [self._address, address(table) + table.nbytes, table.strides[0]]
        return _each()._call(address(table), plan, self, workspaces, shared, own, table)
