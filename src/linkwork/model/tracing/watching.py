"""What cannot be guarded during a trace is copied or noted before it, and looked at afterwards."""

import contextlib
import pickle
import sys
import warnings

import numpy as np
from numpy.typing import NDArray

_LARGEST_COPY = 1_000_000  # Bytes of an array.


def _fingerprint(value: object) -> bytes | None:
    if isinstance(value, np.ndarray):
        return value.tobytes()
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except Exception:
        return None


class Watch:
    def __init__(self) -> None:
        self._copies: list[tuple[object, bytes | None]] = []
        self._classes: dict[type, dict[str, object]] = {}
        self._random: bytes | None = None
        self._quiet = contextlib.ExitStack()

    def read_only(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        """A small array is copied as well, since a ufunc's `at` writes whatever the flag says."""
        if array.nbytes > _LARGEST_COPY:
            array = array.view()
        else:
            array = array.copy(order="K")
            self._copies.append((array, _fingerprint(array)))
        array.flags.writeable = False
        return array

    def copy_of(self, value: object) -> object:
        """For a frame or a spline, which works by code that cannot be guarded. None if it cannot be copied."""
        if (original := _fingerprint(value)) is None:
            return None
        if self._random is None and "numpy.random" in sys.modules:  # A frame's `sample` draws from NumPy's own stream.
            self._random = _fingerprint(np.random.get_state())
        # What a frame has to say about being given a traced value means nothing to the user.
        self._quiet.enter_context(warnings.catch_warnings(action="ignore"))
        copy = pickle.loads(original)
        self._copies.append((copy, _fingerprint(copy)))
        return copy

    def attributes_of(self, kind: type) -> None:
        """For a class that the function has got hold of, as in `type(self).calls += 1`."""
        if kind not in self._classes:
            self._classes[kind] = dict(vars(kind))

    def undo(self) -> str | None:
        """Put back whatever of the user's has changed. Return, in words, something that the function changed."""
        self._quiet.close()
        changed = None
        if self._random and self._random != _fingerprint(np.random.get_state()):
            np.random.set_state(pickle.loads(self._random))
            changed = "NumPy's stream of random numbers"
        for kind, before in self._classes.items():
            for name, value in list(vars(kind).items()):
                # Python itself keeps notes on a class under special names, as when an object is copied.
                if not name.startswith("__") and value is not before.get(name, before):
                    setattr(kind, name, before[name]) if name in before else delattr(kind, name)
                    changed = f"{kind.__name__}.{name}"
        for copy, fingerprint in self._copies:
            if _fingerprint(copy) != fingerprint:
                return f"an object of the class {type(copy).__name__}"
        return changed
