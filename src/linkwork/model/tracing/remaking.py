"""Make a System again, with a function called that was first compiled."""

from __future__ import annotations

import copy
import functools
import weakref
from collections.abc import Callable
from typing import ParamSpec

from linkwork.model.system import System

_Arguments = ParamSpec("_Arguments")
_RECIPES = weakref.WeakKeyDictionary[System, functools.partial[System]]()


def remakeable(make: Callable[_Arguments, System]) -> Callable[_Arguments, System]:
    """For a function that makes a System: keep its arguments, if the System has compiled functions in it."""

    @functools.wraps(make)
    def remembering(*args: _Arguments.args, **options: _Arguments.kwargs) -> System:
        system = make(*args, **options)
        if any(traced.tape for traced in system.traced_functions):
            kept = {key: _as_it_is_now(each) for key, each in options.items()}
            again: Callable[..., System] = remembering
            _RECIPES[system] = functools.partial(again, *map(_as_it_is_now, args), **kept)
        return system

    return remembering


def _as_it_is_now(argument: object) -> object:
    return copy.copy(argument) if isinstance(argument, dict | list) else argument


def remade(system: System) -> System:
    """Inside `settling`: the System made again, and so those that it was made from; or itself, if it cannot be."""
    if (recipe := _RECIPES.get(system)) is None:
        return system

    def renewed(argument: object) -> object:
        if isinstance(argument, dict):
            return {key: renewed(each) for key, each in argument.items()}
        return remade(argument) if isinstance(argument, System) else argument

    return recipe.func(*map(renewed, recipe.args), **{key: renewed(each) for key, each in recipe.keywords.items()})
