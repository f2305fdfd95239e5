"""A user's function, and all that it reaches, as it must look to be traced.

Functions are copied, with stand-ins bound in their globals and cells; no real module is ever patched. Whatever they
can reach is made read-only, so a function that keeps state is found out before it has changed anything.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import contextvars
import dis
import enum
import functools
import inspect
import io
import itertools
import random
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

import numpy as np

from linkwork.model.tracing.stand_ins import REPLACEMENTS, from_numpy
from linkwork.model.tracing.tape import Traced, Untraceable, is_library

_STATEFUL = ("keeps state of its own", "make that a state of the system, or compute it from the result")
_RANDOM = ("draws random numbers", "give them as a noise signal")
_PLAIN = frozenset([float, int, bool, str, type(None), np.float64, Traced])
_OPEN_MODULES = ("math", "numpy", "numpy.linalg")
_NUMPY_FUNCTION = type(np.where)
_MADE = contextvars.ContextVar[dict[int, tuple[Any, Any]]]("guards")
_LARGEST_SPARSE = 4_000_000


def guarded(value: Any) -> Any:
    """Within one `fresh_guards` block an object has one stand-in, so that `is` still tells objects apart."""
    if type(value) in _PLAIN or isinstance(value, np.ufunc):
        return value
    made = _MADE.get()
    if id(value) not in made:
        made[id(value)] = value, _stand_in(value)  # The value is kept, so that its id is not used again.
    return made[id(value)][1]


@contextlib.contextmanager
def fresh_guards() -> Iterator[None]:
    token = _MADE.set({})
    try:
        yield
    finally:
        _MADE.reset(token)


def _stand_in(value: Any) -> Any:
    if id(value) in REPLACEMENTS:
        return REPLACEMENTS[id(value)]
    if isinstance(value, _NUMPY_FUNCTION):
        return from_numpy(value)
    if isinstance(value, np.ndarray):
        view = value.view()
        view.flags.writeable = False
        return view
    sparse = type(value).__module__.startswith("scipy.sparse")
    if sparse and np.prod(getattr(value, "shape", np.inf)) <= _LARGEST_SPARSE:
        return guarded(value.toarray())
    if isinstance(value, set):
        return _FrozenSet(value)
    if isinstance(value, functools.partial):
        return functools.partial(guarded(value.func), *guarded(value.args), **guarded(value.keywords))
    if type(value) is dict:
        return _FrozenDict({key: guarded(each) for key, each in value.items()})
    if isinstance(value, dict):
        return _Guard(value)
    if type(value) in (list, tuple):
        return (_FrozenList if type(value) is list else tuple)(map(guarded, value))
    if trouble := _trouble(value) or _trouble(getattr(value, "__self__", None)):
        return _Refusal(trouble)
    if isinstance(value, MethodType) and _is_users(value.__func__):
        return functools.partial(guarded(value.__func__), guarded(value.__self__))
    return _Guard(value) if _is_users(value) else value


def _trouble(value: Any) -> tuple[str, str] | None:
    if isinstance(value, ModuleType):
        return _RANDOM if value.__name__ in ("random", "numpy.random") else None
    if isinstance(value, random.Random) or type(value).__module__.startswith("numpy.random"):
        return _RANDOM
    return _STATEFUL if isinstance(value, collections.deque | io.IOBase | Iterator | list) else None


def _is_users(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return not is_library(value.__code__.co_filename)
    kind = value if isinstance(value, type) else type(value)
    if issubclass(kind, tuple | enum.Enum | BaseException):
        return False
    module = value if isinstance(value, ModuleType) else sys.modules.get(kind.__module__)
    name = getattr(module, "__name__", "")
    if name in _OPEN_MODULES:
        return module is value
    if type(value).__name__ == "SimpleNamespace":
        return True
    return name not in sys.builtin_module_names and not is_library(getattr(module, "__file__", None) or "")


def _keeps_state(*_: Any, **__: Any) -> NoReturn:
    raise Untraceable(*_STATEFUL)


class _FrozenList(list[Any]):
    append = extend = insert = pop = remove = clear = sort = __setitem__ = __delitem__ = __iadd__ = _keeps_state


class _FrozenDict(dict[Any, Any]):
    update = setdefault = pop = popitem = clear = __setitem__ = __delitem__ = _keeps_state


class _FrozenSet(frozenset[Any]):
    add = update = discard = remove = pop = clear = _keeps_state


class _Refusal:
    """Stands for something that cannot be used in a trace, and says so if it is."""

    def __init__(self, trouble: tuple[str, str]) -> None:
        self._trouble = trouble

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable(*self._trouble)

    __getattr__ = __call__ = __getitem__ = __next__ = __iter__ = __contains__ = _refuse


class _Guard:
    """A user's function, object or module, or math or NumPy. What is read from it is guarded in turn."""

    __slots__ = ("_copy", "_real")

    def __init__(self, real: Any) -> None:
        object.__setattr__(self, "_real", real)
        object.__setattr__(self, "_copy", None)

    __setattr__ = __delattr__ = __setitem__ = _keeps_state

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For isinstance and super.
        return type(self._real)

    def __getattr__(self, name: str) -> Any:
        if not isinstance(self._real, ModuleType | type):
            member = inspect.getattr_static(type(self._real), name, None)
            if isinstance(member, property):
                return guarded(member.fget)(self)
        return guarded(getattr(self._real, name))

    def __eq__(self, other: object) -> Any:
        return self._real == (other._real if type(other) is _Guard else other)

    def __hash__(self) -> int:
        return hash(self._real)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._real)

    def __getitem__(self, key: Any) -> Any:
        return guarded(self._real[key])

    def __iter__(self) -> Iterator[Any]:
        return map(guarded, self._real)

    def __len__(self) -> int:
        return len(self._real)

    def __bool__(self) -> bool:
        return bool(self._real)

    def __call__(self, *args: Any, **options: Any) -> Any:
        if isinstance(self._real, type):
            return self._real(*args, **options)  # A new object is the function's own, to do with as it likes.
        if self._copy is None:
            copy = _copied(self._real) if isinstance(self._real, FunctionType) else guarded(self._real.__call__)
            object.__setattr__(self, "_copy", copy)
        return self._copy(*args, **options)


def _forward(name: str) -> None:
    setattr(_Guard, name, lambda guard, *operands: guarded(getattr(guard._real, name))(*operands))


for _operation in ("add", "sub", "mul", "truediv", "matmul", "pow"):
    _forward(f"__{_operation}__")
    _forward(f"__r{_operation}__")


@functools.lru_cache(maxsize=256)
def _handler_line(code: CodeType) -> int | None:
    """The line of an `except`. Compiled code raises nothing, so it would never take that way."""
    for step, following in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "PUSH_EXC_INFO" and following.opname != "WITH_EXCEPT_START":
            return (following.positions and following.positions.lineno) or code.co_firstlineno
    return next(filter(None, (_handler_line(each) for each in code.co_consts if isinstance(each, CodeType))), None)


@functools.lru_cache(maxsize=256)
def _survey(code: CodeType) -> tuple[frozenset[str], dict[str, int]]:
    """The globals that some code reads, and the line at which it assigns to each global or enclosing variable."""
    reads, writes = set(), {}
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            reads.add(step.argval)
        elif step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars):
            writes[step.argval] = (step.positions and step.positions.lineno) or code.co_firstlineno
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_reads, inner_writes = _survey(inner)
            reads |= inner_reads
            writes |= {name: line for name, line in inner_writes.items() if name not in code.co_cellvars}
    return frozenset(reads), writes


def _import(*args: Any) -> Any:
    return guarded(builtins.__import__(*args))


_BUILTINS = {name: REPLACEMENTS.get(id(value), value) for name, value in vars(builtins).items()} | {
    "__import__": _import
}


def _copied(function: FunctionType) -> FunctionType:
    code, scope = function.__code__, function.__globals__
    reads, writes = _survey(code)
    if writes:
        raise Untraceable(*_STATEFUL, line=f"{code.co_filename}, line {min(writes.values())}")
    if line := _handler_line(code):
        raise Untraceable("catches exceptions", "test for the case with np.where", f"{code.co_filename}, line {line}")
    names = {name: guarded(scope[name]) for name in reads if name in scope}
    names |= {"__builtins__": _BUILTINS, "__name__": scope.get("__name__")}
    closure = zip(code.co_freevars, function.__closure__ or (), strict=True)
    cells = tuple(cell if name == "__class__" else CellType(guarded(cell.cell_contents)) for name, cell in closure)
    copy = FunctionType(code, names, function.__name__, guarded(function.__defaults__), cells)
    copy.__kwdefaults__ = function.__kwdefaults__ and {key: guarded(x) for key, x in function.__kwdefaults__.items()}
    return copy
