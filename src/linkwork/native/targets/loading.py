"""Load object code into this process, with every call in it bound to the right function."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Collection
from typing import TYPE_CHECKING

from linkwork.errors import LinkworkError, listing

if TYPE_CHECKING:
    from llvmlite.binding import ExecutionEngine, TargetMachine

# If LLVM's loader misses one symbol, it says nothing and leaves them all at address zero. This word shows whether it
# did. Checking the declared names would not do, since LLVM adds calls of its own.
WITNESS = """
@linkwork_outside = external global i8
@linkwork_witness = global ptr @linkwork_outside
"""
_OUTSIDE = ctypes.c_char()


def load(code: bytes, machine: TargetMachine, library_functions: Collection[str]) -> ExecutionEngine:
    """`code` was compiled with WITNESS, and may call `library_functions`. It lives as long as the engine."""
    import llvmlite.binding as llvm

    llvm.add_symbol("linkwork_outside", ctypes.addressof(_OUTSIDE))
    if sys.platform == "win32":
        # LLVM takes the DLL that was loaded last. That can be msvcrt, whose maths is older than C99's rules.
        library = ctypes.CDLL("ucrtbase")
        for name in library_functions:
            if function := getattr(library, name, None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    if not ctypes.c_void_p.from_address(engine.get_global_value_address("linkwork_witness")):
        missing = listing(sorted(name for name in library_functions if not llvm.address_of_symbol(name)))
        raise LinkworkError(
            f"the compiled code cannot be loaded, since this system lacks {missing or 'a function that LLVM calls'}. "
            f"Please report this, with the system ({llvm.get_process_triple()}) and the version of llvmlite."
        )
    return engine
