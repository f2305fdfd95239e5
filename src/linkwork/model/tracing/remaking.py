"""Make a System again, with a function called that was first compiled."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ParamSpec

from linkwork.model.system import System

if TYPE_CHECKING:
    from linkwork.model.tracing.formula import Formula
    from linkwork.model.tracing.user_function import UserFunction

_Arguments = ParamSpec("_Arguments")
_RECIPES = weakref.WeakKeyDictionary[System, functools.partial[System]]()
_SETTLED = contextvars.ContextVar[Sequence["Formula"]]("settled", default=())


def remakeable(make: Callable[_Arguments, System]) -> Callable[_Arguments, System]:
    """For a function that makes a System: keep its arguments, if the System has compiled functions in it."""

    @functools.wraps(make)
    def remembering(*args: _Arguments.args, **options: _Arguments.kwargs) -> System:
        system = make(*args, **options)
        if any(formula.tape for formula in system.formulas):
            kept = {key: _as_it_is_now(each) for key, each in options.items()}
            again: Callable[..., System] = remembering
            _RECIPES[system] = functools.partial(again, *map(_as_it_is_now, args), **kept)
        return system

    return remembering


def _as_it_is_now(argument: object) -> object:
    return copy.copy(argument) if isinstance(argument, dict | list) else argument


def settled(function: UserFunction) -> Formula | None:
    """While a System is made again: this function's formula, so that it keeps the numbers that it was traced with."""
    for formula in _SETTLED.get():
        if formula.function and formula.function.function is function.function and formula.names == function.names:
            return formula
    return None


@contextlib.contextmanager
def settling(formulas: Sequence[Formula]) -> Iterator[None]:
    """Inside this, each of these formulas stands for its function, which is not traced again."""
    token = _SETTLED.set(formulas)
    try:
        yield
    finally:
        _SETTLED.reset(token)


def remade(system: System) -> System:
    """Inside `settling`: the System made again, and so those that it was made from; or itself, if it cannot be."""
    if (recipe := _RECIPES.get(system)) is None:
        return system

    def renewed(argument: object) -> object:
        return remade(argument) if isinstance(argument, System) else argument

    return recipe.func(*map(renewed, recipe.args), **{key: renewed(each) for key, each in recipe.keywords.items()})
