"""Compile a module's text, load the object code, and call it."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import math
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from linkwork.interrupts import on_another_thread
from linkwork.native.ir.builder import Builder
from linkwork.native.targets import cache
from linkwork.native.targets.loading import WITNESS, load
from linkwork.native.targets.target import Target, host
from linkwork.version import __version__

if TYPE_CHECKING:
    from llvmlite.binding import ExecutionEngine, ModuleRef, TargetMachine

# A CFUNCTYPE call releases the GIL.
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
_CACHE_LINE = 64


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def _machine(target: Target, effort: int = 2, linked: bool = False) -> TargetMachine:
    family = _llvm().Target.from_triple(target.triple)
    placing = {"reloc": "pic", "codemodel": "small"} if linked else {"jit": True}
    return family.create_target_machine(cpu=target.cpu, features=target.features, opt=effort, **placing)


def object_code(text: str, target: Target, effort: int = 2, *, linked: bool = False) -> bytes:
    """For loading into this process; or if `linked`, for the system's linker."""
    machine = _machine(target, effort, linked)
    return machine.emit_object(_optimised(text, target, machine))


def assembly(text: str, target: Target) -> str:
    """The same code, to read."""
    machine = _machine(target)
    return machine.emit_assembly(_optimised(text, target, machine))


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


def _cached_object_code(text: str, target: Target, effort: int) -> bytes:
    # The text stands for the graph and every option, so no change to either can meet stale code.
    versions = (__version__, _llvm().llvm_version_info)
    key = hashlib.sha256(f"{versions}{target}{target.attributes}{effort}{text}".encode()).hexdigest()
    code = cache.read(key)
    if code is None:
        code = on_another_thread(lambda: object_code(text, target, effort))  # LLVM cannot be interrupted.
        cache.write(key, code)
    return code


def _loaded(text: str, effort: int, library_functions: Collection[str] = ()) -> ExecutionEngine:
    return load(_cached_object_code(text + WITNESS, host(), effort), _machine(host()), library_functions)


# Each row of the table is a workspace's address, followed by those of its buffers.
_EACH = """
define void @each(ptr %kernel, ptr %first, ptr %end, i64 %stride) {
entry:
  br label %next
next:
  %row = phi ptr [%first, %entry], [%following, %next]
  %workspace = load ptr, ptr %row
  %buffers = getelementptr ptr, ptr %row, i64 1
  call void %kernel(ptr %workspace, ptr %buffers)
  %following = getelementptr i8, ptr %row, i64 %stride
  %done = icmp eq ptr %following, %end
  br i1 %done, label %out, label %next
out:
  ret void
}"""


@functools.cache
def _each() -> tuple[Any, Any]:
    """With its engine, which has to stay alive."""
    engine = _loaded(_EACH, 2)
    signature = ctypes.CFUNCTYPE(None, _ENTRY, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
    return signature(engine.get_function_address("each")), engine


def address(array: NDArray[Any]) -> int:
    return array.ctypes.data


class Kernel:
    """A loaded entry point. It holds no state, so any number of threads can run it, each in its own workspace."""

    def __init__(self, entry: Builder, *, hasty: bool = False) -> None:
        """`hasty` gives slower code with the same results, much sooner if it is long."""
        module = entry.module
        self.width = module.width
        self.slots = module.slots
        self.buffers = tuple(module.buffers)
        self.text = module.text(entry)
        self._engine = _loaded(self.text, 0 if hasty else 2, module.library_functions)
        self._entry = _ENTRY(self._engine.get_function_address("kernel"))

    def workspace(self, *blocks: int) -> NDArray[np.float64]:
        """Zeros of shape (*blocks, slots, width), aligned so that no vector straddles two cache lines."""
        size = math.prod(blocks) * self.slots * self.width
        memory = np.zeros(size + _CACHE_LINE // 8)
        skip = -address(memory) % _CACHE_LINE // 8
        return memory[skip : skip + size].reshape(*blocks, self.slots, self.width)

    def bind_each(
        self, workspaces: NDArray[np.float64], shared: Mapping[str, NDArray[Any]], own: Mapping[str, NDArray[Any]]
    ) -> Callable[[], None]:
        """One call that runs the entry point on each workspace in turn. Arrays in `own` have a part for each."""

        def addresses(array: NDArray[Any], apart: bool) -> Any:
            return address(array) + np.arange(len(workspaces), dtype=np.uintp) * (array.strides[0] * apart)

        columns = [
            addresses(own[name], True) if name in own else addresses(shared[name], False) for name in self.buffers
        ]
        table = np.column_stack([addresses(workspaces, True), *columns])
        call = functools.partial(
            _each()[0], self._entry, address(table), address(table) + table.nbytes, table.strides[0]
        )
        call.__dict__["keeps"] = (self, workspaces, shared, own, table)
        return call

    def bind(self, workspace: NDArray[np.float64], buffers: Mapping[str, NDArray[Any]]) -> Callable[[], None]:
        """A call of the entry point on these arrays, which must be contiguous. The call keeps them alive."""
        arrays = [buffers[name] for name in self.buffers]
        table = (ctypes.c_void_p * len(arrays))(*map(address, arrays))
        call = functools.partial(self._entry, address(workspace), table)
        call.__dict__["keeps"] = (self, workspace, arrays)
        return call
