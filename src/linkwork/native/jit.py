"""Compile a module's text, load the object code, and call it."""

import ctypes
import functools
import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkwork.interrupts import on_another_thread
from linkwork.native import cache
from linkwork.native.builder import Builder
from linkwork.native.target import Target, host
from linkwork.version import __version__

# A CFUNCTYPE call releases the GIL.
_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
_CACHE_LINE = 64


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def _machine(target: Target, effort: int = 2) -> Any:
    family = _llvm().Target.from_triple(target.triple)
    return family.create_target_machine(cpu=target.cpu, features=target.features, opt=effort, jit=True)


def object_code(text: str, target: Target, effort: int = 2) -> bytes:
    llvm, machine = _llvm(), _machine(target, effort)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    # The code is already as we want it, so these few passes stand in for -O2, which takes several times as long.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_aggressive_dce_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    return machine.emit_object(module)


def _cached_object_code(text: str, target: Target, effort: int) -> bytes:
    # The text stands for the graph and every option, so no change to either can meet stale code.
    versions = (__version__, _llvm().llvm_version_info)
    key = hashlib.sha256(f"{versions}{target}{effort}{text}".encode()).hexdigest()
    code = cache.read(key)
    if code is None:
        code = on_another_thread(lambda: object_code(text, target, effort))  # LLVM cannot be interrupted.
        cache.write(key, code)
    return code


def address(array: NDArray[Any]) -> int:
    return array.ctypes.data


class Kernel:
    """A loaded entry point. It holds no state, so any number of threads can run it, each in its own workspace."""

    def __init__(self, entry: Builder, *, hasty: bool = False) -> None:
        """`hasty` gives slower code with the same results, much sooner if it is long."""
        module, llvm = entry.module, _llvm()
        self.width, self.slots, self.buffers = module.width, module.slots, tuple(module.buffers)
        self.text = module.text(entry)
        code = _cached_object_code(self.text, host(), 0 if hasty else 2)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine(host()))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._entry = _ENTRY(self._engine.get_function_address("kernel"))

    def workspace(self) -> NDArray[np.float64]:
        """Zeros of shape (slots, width), aligned so that no vector straddles two cache lines."""
        size = self.slots * self.width
        memory = np.zeros(size + _CACHE_LINE // 8)
        skip = -address(memory) % _CACHE_LINE // 8
        return memory[skip : skip + size].reshape(self.slots, self.width)

    def bind(self, workspace: NDArray[np.float64], buffers: Mapping[str, NDArray[Any]]) -> Callable[[], None]:
        """A call of the entry point on these arrays, which must be contiguous. The call keeps them alive."""
        arrays = [buffers[name] for name in self.buffers]
        table = (ctypes.c_void_p * len(arrays))(*map(address, arrays))
        call = functools.partial(self._entry, address(workspace), table)
        call.__dict__["keeps"] = (self, workspace, arrays)
        return call
