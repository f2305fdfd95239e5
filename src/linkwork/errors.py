"""The errors and warnings that users see, and the checks that word the common ones."""

from __future__ import annotations

import contextlib
import difflib
import importlib
import math
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

PACKAGE = os.path.dirname(__file__) + os.sep


class LinkworkError(Exception):
    """A computation could not be done. The command line exits with status 1."""


class InputError(LinkworkError, ValueError):
    """Something that the user gave is wrong. The command line exits with status 2.

    It reads as its `path`, from the file inward, and then its `problem`: "arm.toml: link2.mass must be above zero."
    `key` is the argument or name at fault, by which a scenario finds the place in its file.
    """

    def __init__(self, message: str, *, key: str | None = None) -> None:
        super().__init__(message)
        self.problem, self.key = message, key
        self.path: tuple[str, ...] = ()
        self._joined = False  # Whether the end of the path is the subject of the problem's sentence.

    @staticmethod
    def of(key: str, problem: str) -> InputError:
        """The error that `key` has a `problem` such as "must be above zero"."""
        return InputError(problem, key=key)._placed((key,), key, joined=True)

    def inside(self, place: str, *, key: str | None = None) -> InputError:
        """The same problem, with `place` at the head of its path. A file that has named itself is not named twice."""
        named = self.path[:1] == (os.path.basename(place),) and len(self.path) > self._joined
        return self._placed((place, *self.path[named:]), key, joined=self._joined)

    def at(self, place: str, *, key: str | None = None) -> InputError:
        """The same problem, with `place` as the fuller name of its key."""
        renamed = self.path[:1] in ((place,), (self.key,) * self._joined)
        return self._placed((place, *self.path[renamed:]), key, joined=self._joined)

    @property
    def is_of_key(self) -> bool:
        return self._joined and self.path == (self.key,)

    def without_file(self) -> str:
        return str(self._placed(self.path[1:], self.key, joined=self._joined))

    def _placed(self, path: tuple[str, ...], key: str | None, *, joined: bool) -> InputError:
        error = InputError(": ".join(path) + (" " if joined else ": ") * bool(path) + self.problem, key=key)
        error.problem, error.path, error._joined = self.problem, path, joined
        return error


class LinkworkWarning(UserWarning):
    """A result was returned, but should not be taken at face value."""


class OutcomeWarning(LinkworkWarning):
    """One that only repeats the message of its result."""


def warn(message: str, kind: type[LinkworkWarning] = LinkworkWarning) -> None:
    """Warn from the first line outside linkwork, which is the one that the user can change."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)


def unwarned(kind: type[LinkworkWarning] = LinkworkWarning) -> contextlib.AbstractContextManager[None]:
    """For a block whose caller reports how it went in its own words."""
    return warnings.catch_warnings(action="ignore", category=kind)


def listing(names: Iterable[str], most: int = 12) -> str:
    """Join names with commas, and cut a long list short."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def show_time(t: float, start: float, end: float, digits: int = 6) -> str:
    """With more than `digits` if a run from `start` to `end` needs them to tell its times apart."""
    ratio = min(abs(start), abs(t)) / abs(end - start) if end != start else 0
    more = math.ceil(math.log10(ratio)) if 1 < ratio < math.inf else 0
    return f"{t:.{min(digits + more, 16)}g}"


def suggestion(name: object, known: Collection[str]) -> str:
    """Offer the known name nearest to `name`, or else list them."""
    lowered = {choice.lower(): choice for choice in known}
    near = difflib.get_close_matches(str(name).lower()[:200], lowered, n=1)
    if near:
        return f'Did you mean "{lowered[near[0]]}"?'
    return f"Choose from: {listing(known)}." if known else "There are none."


def unknown(kind: str, name: object, known: Collection[str], *, key: str | None = None) -> InputError:
    """The error for a name that is not one of `known`."""
    as_text = not isinstance(name, str) and str(name) in known  # A SymPy symbol, say.
    advice = "Give the name as text, in quotes." if as_text else suggestion(name, known)
    return InputError(f'unknown {kind} "{name}". {advice}', key=key or str(name))


def require_known(kind: str, names: Iterable[object], known: Collection[str], *, key: str | None = None) -> None:
    """Refuse the first of `names` that is not one of `known`."""
    for name in names:
        if name not in known:
            raise unknown(kind, name, known, key=key)


def finite(key: str, value: object) -> float:
    """Return `value` as a float, or refuse it by name."""
    if getattr(value, "shape", None) == ():
        value = value.item()  # type: ignore[attr-defined]
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise InputError.of(key, f"must be a number, but is {value!r}.")
    if not -sys.float_info.max <= value <= sys.float_info.max:  # type: ignore[operator]
        raise InputError.of(key, f"must be finite, but is {value}.")
    return float(value)


def positive(key: str, value: object) -> float:
    number = finite(key, value)
    if number <= 0:
        raise InputError.of(key, f"must be above zero, but is {number:g}.")
    return number


def not_negative(key: str, value: object) -> float:
    number = finite(key, value)
    if number < 0:
        raise InputError.of(key, f"must be zero or more, but is {number:g}.")
    return number


def count(key: str, value: object) -> int:
    """Return `value` as a whole number of at least one, or refuse it by name."""
    number = finite(key, value)
    if number < 1 or number != math.floor(number):
        raise InputError.of(key, f"must be a whole number of at least 1, but is {number:g}.")
    return int(number)


def check_optional(owner: object, rules: Mapping[str, Callable[[str, Any], object]]) -> None:
    """Apply each rule to the attribute of its name, unless that is None."""
    for key, rule in rules.items():
        if (value := getattr(owner, key)) is not None:
            rule(key, value)


def as_list(given: object) -> list[Any]:
    """For an argument that takes one thing or several. Text is one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def numbers(key: str, given: object) -> NDArray[np.float64]:
    """Return `given` as an array of floats, or refuse it by name."""
    import numpy as np

    try:
        array = np.asarray(given)
        if array.dtype.kind in "fiubO":
            return array.astype(float, copy=False)
    except (TypeError, ValueError):
        pass
    raise InputError.of(key, f"must be real numbers, in rows of one length, but is {given!r:.200}.")


def extra(module: str, what: str, name: str) -> ModuleType:
    """Import a module that comes with the extra of that name, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise InputError(f'{what} needs an extra. In the linkwork folder, run: pip install ".[{name}]"') from None


def free_memory() -> int:
    """The bytes that a result may take: what is free now, within the container's limit if there is one."""
    import psutil

    free: int = psutil.virtual_memory().available
    try:
        with open("/sys/fs/cgroup/memory.max") as limit:
            return min(free, int(limit.read()))
    except (OSError, ValueError):
        return free


def require_memory(size: float, what: str, cure: str, *, key: str | None = None) -> None:
    """Refuse a request for `size` bytes before any of them is allocated."""
    # Asking the system costs more than a short run does, so small requests are let through.
    if size > 64e6 and size > (free := free_memory()):
        raise InputError(f"{what} would take {size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB is free. {cure}", key=key)
