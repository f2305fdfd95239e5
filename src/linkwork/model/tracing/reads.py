"""What a trace read from outside its function, so that it can later be proved to be unchanged."""

import functools
import operator
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from linkwork.model.tracing import bytecode, trusted

MISSING = object()
# Of an array that is worth comparing, in bytes.
LARGEST_ARRAY = 1_000_000
_BY_VALUE = frozenset([float, int, bool, str, bytes, np.float64, np.int64, MethodType])
_CODE = (CodeType, FunctionType, BuiltinFunctionType, ModuleType, np.ufunc, type(np.where), type, type(None))

Probe = Callable[[], Sequence[object]]


def reached(function: FunctionType) -> list[object]:
    """Its code, and what that names: globals, enclosing variables and defaults."""
    code, scope = function.__code__, function.__globals__
    found = [code, function.__defaults__, *[scope.get(name, MISSING) for name in bytecode.survey(code)[0]]]
    if function.__closure__:
        found += [cell.cell_contents for cell in function.__closure__]
    return [*found, *function.__kwdefaults__.items()] if function.__kwdefaults__ else found


def same(these: Sequence[object], those: Sequence[object]) -> bool:
    """Each is the very same object, or an equal one that cannot change."""
    return len(these) == len(those) and (all(map(operator.is_, these, those)) or all(map(_alike, these, those)))


def _alike(a: object, b: object) -> bool:
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple and type(b) is tuple:
        return same(a, b)
    return type(a) in _BY_VALUE and a == b and (bool(a) or repr(a) == repr(b))  # Zero has two signs.


def _attribute(owner: object, name: str) -> list[object]:
    return [getattr(owner, name, MISSING)]


class Reads:
    """Every read passes through a guard. Each either leaves a probe here that repeats it, or calls `give_up`."""

    def __init__(self) -> None:
        self._probes: dict[object, tuple[Probe, Sequence[object]]] = {}
        self._of_libraries: set[object] = set()
        self.complete = True

    def note(self, probe: Probe) -> None:
        self._probes[probe] = probe, probe()

    def attribute(self, owner: object, name: str) -> object:
        """Read it, or give MISSING."""
        found = getattr(owner, name, MISSING)
        self._probes[id(owner), name] = functools.partial(_attribute, owner, name), [found]
        if isinstance(owner, ModuleType) and trusted.is_pure(owner.__name__, name):
            self._of_libraries.add((id(owner), name))
        return found

    @property
    def has_data(self) -> bool:
        """Whether it has anything but code: a number, array or object of the user's, which they may yet change."""
        for key, (_, seen) in self._probes.items():
            if key not in self._of_libraries and not all(each is MISSING or isinstance(each, _CODE) for each in seen):
                return True
        return not self.complete

    def give_up(self) -> None:
        self.complete = False

    def unchanged(self) -> bool:
        try:
            return self.complete and all(same(probe(), seen) for probe, seen in self._probes.values())
        except Exception:  # An enclosing variable has been deleted, say.
            return False
