"""What a function's code shows before it is run."""

import dis
import functools
import itertools
from types import CodeType


@functools.lru_cache(maxsize=256)
def handler_line(code: CodeType) -> int | None:
    """The line of an `except`. Compiled code raises nothing, so it would never take that way."""
    for step, following in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "PUSH_EXC_INFO" and following.opname != "WITH_EXCEPT_START":
            return (following.positions and following.positions.lineno) or code.co_firstlineno
    return next(filter(None, (handler_line(each) for each in code.co_consts if isinstance(each, CodeType))), None)


def must_raise(code: CodeType, offset: int) -> bool:
    """Whether the code runs straight from this instruction into a `raise`, as when it words the message."""
    for step in (each for each in dis.get_instructions(code) if each.offset >= offset):
        if step.opname == "RAISE_VARARGS":
            return True
        if step.opcode in dis.hasjrel or step.opname.startswith(("RETURN", "YIELD")):
            break
    return False


@functools.lru_cache(maxsize=256)
def survey(code: CodeType) -> tuple[frozenset[str], dict[str, int]]:
    """The globals that some code reads, and the line at which it assigns to each global or enclosing variable."""
    reads, writes = set(), {}
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            reads.add(step.argval)
        elif step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") or (
            step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        ):
            writes[step.argval] = (step.positions and step.positions.lineno) or code.co_firstlineno
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_reads, inner_writes = survey(inner)
            reads |= inner_reads
            writes |= {name: line for name, line in inner_writes.items() if name not in code.co_cellvars}
    return frozenset(reads), writes
