"""What cannot be guarded during a trace is copied or noted before it, and looked at afterwards."""

import contextlib
import operator
import pickle
import sys
import warnings
from collections.abc import Iterable
from types import MappingProxyType
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

# Bytes of an array: in any trace, and in one that may write to it.
_LARGEST_COPY, _LARGEST_WRITABLE = 1_000_000, 100_000_000
_Container = TypeVar("_Container", bound=list[object] | dict[object, object])


def fingerprint(value: object) -> bytes | None:
    if isinstance(value, np.ndarray):
        return value.tobytes()
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except Exception:
        return None


def contents(container: Iterable[object]) -> list[object]:
    return [*container, *container.values()] if isinstance(container, dict | MappingProxyType) else [*container]


class Watch:
    def __init__(self, *, writable: bool = False) -> None:
        self._writable = writable
        self._copies: list[tuple[object, bytes | None]] = []
        self._containers: list[tuple[list[object] | dict[object, object], list[object]]] = []
        self._owners: dict[int, tuple[object, dict[str, object]]] = {}
        self._random: bytes | None = None
        self._quiet = contextlib.ExitStack()

    def read_only(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        """A small array is copied as well, since a ufunc's `at` writes whatever the flag says."""
        if self._writable and array.nbytes <= _LARGEST_WRITABLE:
            return array.copy(order="K")
        if array.nbytes > _LARGEST_COPY:
            array = array.view()
        else:
            array = array.copy(order="K")
            self._copies.append((array, fingerprint(array)))
        array.flags.writeable = False
        return array

    def copy_of(self, value: object) -> object:
        """For a frame or a spline, which works by code that cannot be guarded. None if it cannot be copied."""
        if (original := fingerprint(value)) is None:
            return None
        if self._random is None and "numpy.random" in sys.modules:  # A frame's `sample` draws from NumPy's own stream.
            self._random = fingerprint(np.random.get_state())
        # What a frame has to say about being given a traced value means nothing to the user.
        self._quiet.enter_context(warnings.catch_warnings(action="ignore"))
        copy = pickle.loads(original)
        self._copies.append((copy, fingerprint(copy)))
        return copy

    def contents_of(self, container: _Container) -> _Container:
        """For a read-only copy, which `list.append(log, t)` changes all the same."""
        self._containers.append((container, contents(container)))
        return container

    def attributes_of(self, owner: object) -> None:
        """For a class or a constant that the function has got hold of, as in `type(self).calls += 1`."""
        self._owners.setdefault(id(owner), (owner, dict(vars(owner))))

    def undo(self) -> str | None:
        """Put back whatever of the user's has changed. Return, in words, something that the function changed."""
        self._quiet.close()
        changed = None
        if self._random and self._random != fingerprint(np.random.get_state()):
            np.random.set_state(pickle.loads(self._random))
            changed = "NumPy's stream of random numbers"
        for owner, before in self._owners.values():
            for name, value in list(vars(owner).items()):
                # Python itself keeps notes on a class under special names, as when an object is copied.
                if not name.startswith("__") and value is not before.get(name, before):
                    setattr(owner, name, before[name]) if name in before else delattr(owner, name)
                    changed = f"{getattr(owner, '__name__', owner)}.{name}"
        for container, held in self._containers:
            if len(now := contents(container)) != len(held) or any(map(operator.is_not, now, held)):
                return "a list or dict that outlives the call"
        for copy, seen in self._copies:
            if fingerprint(copy) != seen:
                return f"an object of the class {type(copy).__name__}"
        return changed
