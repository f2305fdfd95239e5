"""A user's function with its way of being called, and the errors that point into it."""

from __future__ import annotations

import functools
import math
import traceback
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError, LinkworkError, listing, plural
from linkwork.model.tracing.obstacles import is_library
from linkwork.model.tracing.reads import reached


class StateChanged(Exception):
    """A function wrote to its state argument, which under SciPy changes the solution."""


class UserFunction(NamedTuple):
    """`arrange` turns one flat array, of the values that `names` lists, into the function's arguments.

    The names begin with "t" and the `states` states. `extras` are passed on after the arranged arguments.
    """

    function: Callable[..., Any]
    arrange: Callable[[NDArray[Any]], Sequence[object]]
    names: tuple[str, ...]
    states: int
    size: int
    extras: tuple[object, ...] = ()
    # Whether to raise StateChanged if it writes to the state that it is given. Otherwise it writes to a copy.
    watched: bool = False
    # Makes one list of what the function returns, if that has parts.
    gather: Callable[[Any], ArrayLike] | None = None
    # What a run calls each of the values, where that is not `names`.
    sources: tuple[str, ...] = ()
    # Whether an error of its own along the path must be raised, even where machine code gives a number.
    strict: bool = False

    @property
    def code(self) -> CodeType | None:
        return code_of(self.function)

    def roots(self) -> list[object]:
        """All that it can reach comes through these. A lambda that is made anew for each call has the same."""
        try:
            return [self.extras, *(reached(self.function) if type(self.function) is FunctionType else [self.function])]
        except ValueError:  # An enclosing variable has no value yet.
            return [object()]

    @property
    def title(self) -> str:
        return getattr(self.function, "__name__", None) or getattr(self.code, "co_qualname", "the function")

    @property
    def home(self) -> str:
        return f"{self.code.co_filename}, line {self.code.co_firstlineno}" if self.code else "a built-in function"

    def moment(self, flat: Floats) -> str:
        pairs = zip(self.names[1 : 1 + self.states], flat[1:], strict=False)
        state = listing((f"{name} = {value:.6g}" for name, value in pairs), most=8)
        return f"at t = {flat[0]:g}" + f" with {state}" * bool(state)

    def __call__(self, flat: Floats) -> Floats:
        """Call it on plain numbers. Whatever goes wrong is told with the time, the state and the user's line."""
        given = flat.copy()
        try:
            returned = self.function(*self.arrange(given), *self.extras)
        except Exception as error:
            self._reraise(error, flat)
        returned = self.gather(returned) if self.gather else returned
        if self.watched and given.tobytes() != flat.tobytes():
            raise StateChanged(f"{self.home}: {self.title} writes to its y")
        try:
            values = np.asarray(returned, dtype=float).ravel()
            if values.size == self.size and not (math.isnan(values[0]) and None in np.ravel(returned).tolist()):
                return values
            found = repr(returned) if returned is None or values.size == self.size else plural(values.size, "value")
        except (TypeError, ValueError):
            found = repr(returned)
        needed = "one number is" if self.size == 1 else f"{self.size} numbers are"
        hint = " Is a return missing?" * (returned is None)
        raise InputError(
            f"{self.title} ({self.home}) returned {found:.200} {self.moment(flat)}, but {needed} needed.{hint}"
        )

    def gives_truth(self, flat: Floats) -> bool:
        """Whether it returns one truth value here. A function that fails here is left for the run to report."""
        try:
            with np.errstate(all="ignore"):
                returned = np.asarray(self.function(*self.arrange(flat.copy()), *self.extras))
        except Exception:
            return False
        return returned.dtype == bool and returned.size == 1

    def _reraise(self, error: Exception, flat: Floats) -> NoReturn:
        """The error keeps its type, since the caller may be waiting to catch it."""
        context = f"{self.title} raised this {self.moment(flat)}, in {line_of(error) or self.home}."
        kind: type = type(error)
        if kind is Exception:
            raise LinkworkError(f"{error}; {context}") from error
        if kind.__module__ == "builtins" and not isinstance(error, LinkworkError) and len(error.args) <= 1:
            raise _ours(kind)(f"{error}; {context}" if error.args else context) from error
        error.add_note(context)
        raise error


def code_of(function: Callable[..., object]) -> CodeType | None:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


@functools.cache
def _ours(kind: type) -> type[Exception]:
    """A built-in kind of error that is also ours. Pickle cannot find it by name, so it is told how to make it."""

    def reduced(error: Exception) -> tuple[object, ...]:
        return _our_error, (kind, error.args), vars(error)

    return type(kind.__name__, (LinkworkError, kind), {"__module__": "builtins", "__reduce__": reduced})


def _our_error(kind: type, args: tuple[object, ...]) -> Exception:
    return _ours(kind)(*args)


def line_of(error: BaseException) -> str | None:
    """The innermost line of an error's traceback that is the user's."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return next((f"{file}, line {line}" for file, line in reversed(frames) if not is_library(file)), None)
