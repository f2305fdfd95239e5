"""A user's function, and all that it reaches, as it must look to be traced.

Functions are copied, with stand-ins bound in their globals and cells; no real module is ever patched. Whatever they
can reach is made read-only or copied, so a function that keeps state is found out before it has changed anything.
That holds for Python code wherever it is installed. Only what `trusted` lists runs as it is.

Each read from outside is noted in the trace's `Reads`, or else must give those up.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import contextvars
import enum
import functools
import inspect
import io
import operator
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MappingProxyType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from linkwork.model.tracing import bytecode, look_ups, trusted
from linkwork.model.tracing.arrays import TracedArray
from linkwork.model.tracing.frozen import STATEFUL, FrozenDict, FrozenList, FrozenSet, Refusal, keeps_state
from linkwork.model.tracing.obstacles import Untraceable, is_library
from linkwork.model.tracing.reads import LARGEST_ARRAY, MISSING, Reads, reached
from linkwork.model.tracing.stand_ins import REPLACEMENTS, Int, from_numpy, from_scipy
from linkwork.model.tracing.tape import Traced
from linkwork.model.tracing.watching import Watch, contents, fingerprint

_RANDOM = ("draws random numbers", "give them as a noise signal")
_PLAIN = frozenset([float, int, bool, str, type(None), np.float64, Traced])
_NUMPY_FUNCTION = type(np.where)
_CACHED_FUNCTION = type(functools.cache(len))
_LARGEST_SPARSE = 4_000_000
_HEAP_TYPE = 1 << 9  # The flag of a class that is not built into an extension.


class _Guards:
    """Those of one trace."""

    def __init__(self, watch: Watch, reads: Reads, thorough: bool) -> None:
        # By the id of each object: the object, so that its id is not used again, and its stand-in.
        self.stand_ins: dict[int, tuple[object, object]] = {}
        # The guarded version of each class that the function makes objects of.
        self.classes: dict[type, type] = {}
        self.watch, self.reads, self.thorough = watch, reads, thorough


_GUARDS = contextvars.ContextVar[_Guards]("guards")


def guarded(value: object) -> Any:
    """Within one `fresh_guards` block an object has one stand-in, so that `is` still tells objects apart."""
    if type(value) in _PLAIN:
        return value
    made = _GUARDS.get().stand_ins
    if id(value) not in made:
        made[id(value)] = value, _stand_in(value)
    return made[id(value)][1]


@contextlib.contextmanager
def fresh_guards(watch: Watch, reads: Reads, *, thorough: bool) -> Iterator[None]:
    token = _GUARDS.set(_Guards(watch, reads, thorough))
    try:
        yield
    finally:
        _GUARDS.reset(token)
        changed = watch.undo()
    if changed:
        raise Untraceable(f"changes {changed}", STATEFUL[1])


def _reads() -> Reads:
    """A guard that has got out of its trace notes its reads for nobody."""
    return guards.reads if (guards := _GUARDS.get(None)) else Reads()


def _stand_in(value: Any) -> object:
    kind, guards = type(value), _GUARDS.get()
    if id(value) in REPLACEMENTS:
        return REPLACEMENTS[id(value)]
    if kind in (_Guard, TracedArray) or kind in guards.classes.values():
        return value
    if guards.thorough and callable(value) and (found := _seen_through(value)) is not None:
        return found
    if kind is np.ufunc:  # One made by np.frompyfunc takes objects only, and hides a Python function.
        return value if value.ntypes > 1 or "O" not in value.types[0] else Refusal(_unknown(value))
    if kind is _NUMPY_FUNCTION and trusted.is_pure(value.__module__, value.__name__):
        return from_numpy(value)
    if isinstance(value, ModuleType):
        return Refusal(trouble) if (trouble := _trouble(value)) else _Guard(value)
    if (container := _container(value)) is not None:
        return container
    if trouble := _trouble(value) or _trouble(getattr(value, "__self__", None) if inspect.isroutine(value) else None):
        return Refusal(trouble)
    if (function := _callable(value)) is not None:
        return function
    if isinstance(value, enum.Enum | int | float | str) and hasattr(value, "__dict__"):
        return _constant(value, kind)
    if trusted.is_constant(kind):
        return value
    if trusted.is_quantity(kind):
        guards.reads.give_up()
        return value
    if not trusted.holds_data(kind) or (copy := guards.watch.copy_of(value)) is None:
        return _Guard(value)
    guards.reads.note(lambda: [fingerprint(value)])
    return look_ups.as_curve(copy) if guards.thorough else copy


def _seen_through(value: Any) -> object:
    """The stand-in of a callable that only a thorough trace can follow, or None."""
    if value is int:
        return Int
    if isinstance(value, type) and look_ups.evaluator_of(value) and trusted.holds_data(value):
        return lambda *args, **options: look_ups.Curve(from_numpy(value)(*args, **options))
    if (numba := sys.modules.get("numba.core.dispatcher")) and isinstance(value, numba.Dispatcher):
        return guarded(value.py_func)
    return from_scipy(value)


def _constant(value: object, kind: type) -> object:
    """An Enum, a member, or a user's kind of number or text: itself, unless it has methods or holds what can change."""
    members = kind.__members__ if issubclass(kind, enum.Enum) else {}
    owners = [base for base in kind.__mro__ if base.__module__ not in ("builtins", "enum")]

    def is_fixed(name: str, held: object) -> bool:
        if isinstance(held, FunctionType):
            return name in ("__init__", "__new__", "_new_member_") or held.__module__ == "enum"
        pythons_own = name in members or (name[0] == name[-1] == "_" and name != "_value_")
        return pythons_own or set(map(type, held if type(held) is tuple else [held])) <= _PLAIN

    for owner in (value, *owners, *members.values()):
        if not all(is_fixed(name, held) for name, held in vars(owner).items()):
            return _Guard(value)
        _GUARDS.get().watch.attributes_of(owner)
        _note_contents(vars(owner))
    return value


def _note_contents(container: Any) -> None:
    _reads().note(lambda: contents(container))


def _array(value: Any) -> object:
    guards = _GUARDS.get()
    if type(value) is np.ndarray and not value.dtype.hasobject and value.nbytes <= LARGEST_ARRAY:
        guards.reads.note(lambda: [value.dtype, value.shape, value.tobytes()])
    else:
        guards.reads.give_up()
    if value.dtype == object and value.ndim:
        return guards.watch.read_only(np.frompyfunc(guarded, 1, 1)(value))
    array = guards.watch.read_only(value)
    return array.view(look_ups.Indexable) if guards.thorough and type(array) is np.ndarray else array


def _container(value: Any) -> object:
    """A read-only version, or None if it is no container."""
    kind = type(value)
    if isinstance(value, np.ndarray):
        return _array(value)
    if kind.__module__.startswith("scipy.sparse") and np.prod(getattr(value, "shape", np.inf)) <= _LARGEST_SPARSE:
        _reads().give_up()
        return guarded(value.toarray())
    if isinstance(value, set) or kind is frozenset:
        _note_contents(value)
        return FrozenSet(map(guarded, value))
    if kind in (dict, MappingProxyType):
        return _frozen(value)
    if kind is list:
        _note_contents(value)
        return _GUARDS.get().watch.contents_of(FrozenList(map(guarded, value)))
    if kind is tuple:
        return tuple(map(guarded, value))
    if isinstance(value, tuple) and hasattr(kind, "_fields"):
        return tuple.__new__(_guarded_class(kind), map(guarded, value))
    return None


def _frozen(entries: Mapping[object, object]) -> FrozenDict:
    _note_contents(entries)
    return _GUARDS.get().watch.contents_of(FrozenDict({guarded(key): guarded(x) for key, x in entries.items()}))


def _callable(value: Any) -> object:
    """The stand-in of a function, method or class, or None if it is something else."""
    if isinstance(value, functools.partial):
        return functools.partial(guarded(value.func), *guarded(value.args), **guarded(value.keywords))
    if isinstance(value, np.vectorize | _CACHED_FUNCTION):
        _reads().give_up()
    if isinstance(value, np.vectorize):
        return np.vectorize(guarded(value.pyfunc), value.otypes, excluded=value.excluded, signature=value.signature)
    if isinstance(value, _CACHED_FUNCTION):
        return lambda *args, **options: guarded(value(*args, **options))  # A traced value cannot be a key.
    if isinstance(value, MethodType):
        return functools.partial(guarded(value.__func__), guarded(value.__self__))
    owner = getattr(value, "__self__", None) if isinstance(value, BuiltinFunctionType | MethodWrapperType) else None
    if owner is not None and not isinstance(owner, ModuleType):
        stand_in = _frozen(owner) if isinstance(owner, dict) else guarded(owner)
        return Refusal(_unknown(value)) if type(stand_in) is _Guard else getattr(stand_in, value.__name__)
    if not isinstance(value, type) and not inspect.isroutine(value):
        return None
    module = getattr(value, "__globals__", {}).get("__name__", getattr(value, "__module__", None))
    if trusted.is_pure(module or "", getattr(value, "__name__", "")):
        return value
    if isinstance(value, enum.EnumType):
        return _constant(value, value)
    return _Guard(value) if isinstance(value, FunctionType | type) else Refusal(_unknown(value))


def _unknown(function: object) -> tuple[str, str]:
    name = getattr(function, "__qualname__", getattr(function, "__name__", type(function).__name__))
    return f"calls {name}, which may do more than compute", "move that out of the function"


def _guarded_class(kind: type) -> type:
    """A subclass with guarded methods. Its objects are the function's own, to do with as it likes."""
    classes = _GUARDS.get().classes
    if kind not in classes:
        own = [base for base in reversed(kind.__mro__) if not trusted.is_pure(base.__module__, base.__name__)]
        members = {name: member for base in own for name, member in vars(base).items()}
        if "__init_subclass__" in members or trusted.holds_data(kind) or not kind.__flags__ & _HEAP_TYPE:
            raise Untraceable(*_unknown(kind))
        for base in own:
            _note_contents(vars(base))
        namespace = {name: each for name, member in members.items() if (each := _member(name, member)) is not None}
        classes[kind] = type(kind)(kind.__name__, (kind,), namespace | {"__slots__": ()})
        _GUARDS.get().watch.attributes_of(classes[kind])
    return classes[kind]


def _member(name: str, member: object) -> object:
    """What stands for a class's member in its guarded subclass, or None if it may be inherited."""
    if isinstance(member, FunctionType):
        return lambda *args, **options: guarded(member)(*args, **options)
    if isinstance(member, staticmethod | classmethod):
        return type(member)(_member(name, member.__func__))  # type: ignore[arg-type]
    if isinstance(member, property):
        return property(*(each and _member(name, each) for each in (member.fget, member.fset)))  # type: ignore[arg-type]
    if isinstance(member, functools.cached_property):
        return functools.cached_property(_member(name, member.func))  # type: ignore[arg-type]
    return None if name.startswith(("__", "_abc_")) or hasattr(member, "__get__") else guarded(member)


def _trouble(value: object) -> tuple[str, str] | None:
    if isinstance(value, ModuleType):
        return _RANDOM if value.__name__ in ("random", "numpy.random") else None
    if isinstance(value, random.Random) or type(value).__module__.startswith("numpy.random"):
        return _RANDOM
    return STATEFUL if isinstance(value, collections.deque | io.IOBase | Iterator | list) else None


class _Guard:
    """A function, class, object or module. What is read from it is guarded in turn."""

    __slots__ = ("_copy", "_real")
    _real: Any
    _copy: Callable[..., object] | None

    def __init__(self, real: object) -> None:
        object.__setattr__(self, "_real", real)
        object.__setattr__(self, "_copy", None)

    __setattr__ = __delattr__ = __setitem__ = __delitem__ = keeps_state

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For isinstance and super.
        if guards := _GUARDS.get(None):
            guards.watch.attributes_of(type(self._real))
            guards.reads.give_up()
        return type(self._real)

    def __getattr__(self, name: str) -> object:
        if not isinstance(self._real, ModuleType | type):
            member = inspect.getattr_static(type(self._real), name, None)
            if isinstance(member, property):
                _reads().attribute(type(self._real), name)
                return guarded(member.fget)(self)
        found = _reads().attribute(self._real, name)
        return guarded(getattr(self._real, name) if found is MISSING else found)

    def __eq__(self, other: object) -> bool:
        _reads().give_up()
        return self._real == (other._real if type(other) is _Guard else other)

    def __hash__(self) -> int:
        _reads().give_up()
        return hash(self._real)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, self._real)

    def _special(self, operation: Callable[..., object], name: str, *args: object) -> Any:
        """The user's own special method is guarded. A library's only reads."""
        method = _reads().attribute(type(self._real), name)
        if isinstance(method, FunctionType) and not is_library(method.__code__.co_filename):
            return guarded(method)(self, *args)
        _reads().give_up()
        return operation(self._real, *args)

    def __getitem__(self, key: object) -> object:
        return guarded(self._special(operator.getitem, "__getitem__", key))

    def __contains__(self, key: object) -> bool:
        _reads().give_up()
        return (key._real if type(key) is _Guard else key) in self._real

    def __iter__(self) -> Iterator[object]:
        return map(guarded, self._special(iter, "__iter__"))

    def __len__(self) -> int:
        return self._special(len, "__len__")

    def __bool__(self) -> bool:
        _reads().give_up()
        return bool(self._real)

    def __call__(self, *args: object, **options: object) -> object:
        if isinstance(self._real, type):
            return _guarded_class(self._real)(*args, **options)
        if (copy := self._copy) is None:
            copy = _copied(self._real) if isinstance(self._real, FunctionType) else guarded(_read(self, "__call__"))
            object.__setattr__(self, "_copy", copy)
        return copy(*args, **options)


def _read(guard: _Guard, name: str) -> object:
    _reads().attribute(guard._real, name)
    return getattr(guard._real, name)


def _forward(name: str) -> None:
    setattr(_Guard, name, lambda guard, *operands: guarded(_read(guard, name))(*operands))


for _operation in ("add", "sub", "mul", "truediv", "matmul", "pow"):
    _forward(f"__{_operation}__")
    _forward(f"__r{_operation}__")


def _import(*args: Any) -> object:
    _reads().give_up()
    return guarded(builtins.__import__(*args))


class _Super:
    """super, whose methods are guarded too."""

    def __init__(self, *args: Any) -> None:
        if not args:
            frame = sys._getframe(1)
            args = frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]]
        kind, instance = args
        self._parts = (kind._real if type(kind) is _Guard else kind), instance

    def __getattribute__(self, name: str) -> object:
        kind, instance = object.__getattribute__(self, "_parts")
        real = instance._real if type(instance) is _Guard else instance
        found = getattr(super(kind, real), name)
        _reads().give_up()
        if isinstance(found, MethodType) and found.__self__ is real:
            return functools.partial(guarded(found.__func__), instance)
        return guarded(found) if type(instance) is _Guard else found


_BUILTINS: dict[str, object] = {
    name: REPLACEMENTS.get(id(value), value) if trusted.is_pure("builtins", name) else Refusal(_unknown(value))
    for name, value in vars(builtins).items()
} | {"__import__": _import, "super": _Super}
_THOROUGH_BUILTINS = _BUILTINS | {"int": Int}


def _copied(function: FunctionType) -> FunctionType:
    code, scope = function.__code__, function.__globals__
    reads, writes = bytecode.survey(code)
    handler = bytecode.handler_line(code)
    if (writes or handler) and is_library(code.co_filename):
        raise Untraceable(*_unknown(function))
    if writes:
        raise Untraceable(*STATEFUL, line=f"{code.co_filename}, line {min(writes.values())}")
    if handler:
        line = f"{code.co_filename}, line {handler}"
        raise Untraceable("catches exceptions", "test for the case with np.where", line)
    guards = _GUARDS.get()
    guards.reads.note(functools.partial(reached, function))
    names = {name: guarded(scope[name]) for name in reads if name in scope}
    names |= {"__builtins__": _THOROUGH_BUILTINS if guards.thorough else _BUILTINS, "__name__": scope.get("__name__")}
    closure = zip(code.co_freevars, function.__closure__ or (), strict=True)
    cells = tuple(cell if name == "__class__" else CellType(guarded(cell.cell_contents)) for name, cell in closure)
    copy = FunctionType(code, names, function.__name__, guarded(function.__defaults__), cells)
    copy.__kwdefaults__ = function.__kwdefaults__ and {key: guarded(x) for key, x in function.__kwdefaults__.items()}
    return copy
