"""A user's formula about a mechanism, as text or as a function, and the names that it may use."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from types import SimpleNamespace
from typing import TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from linkwork.errors import InputError, finite, suggestion, warn
from linkwork.model.draft import Draft, Expression
from linkwork.model.names import is_hidden

Formula: TypeAlias = float | str | Callable[..., object]


@dataclass(frozen=True)
class _ByName:
    """Makes a function's arguments from a flat array that begins with t. One with `members` stands for dotted names."""

    members: tuple[tuple[str, ...] | None, ...]

    def __call__(self, flat: NDArray[np.generic]) -> Sequence[object]:
        values = iter(flat[1:])
        return [
            next(values) if members is None else SimpleNamespace(**{key: next(values) for key in members})
            for members in self.members
        ]


@dataclass(frozen=True)
class Scope:
    """The `known` names, in which those that begin with the part's own `name` may go without it."""

    draft: Draft
    name: str
    known: Mapping[str, Expression]
    advice: str = ""  # For a formula that cannot be read.
    needs_slope: bool = False
    _used: set[str] = field(default_factory=set)

    def express(self, key: str, given: Formula) -> Expression:
        key, stem = f"{self.name}.{key}", f"{self.name}."
        full = {name: name for name in self.known if not is_hidden(name)}
        full |= {name.removeprefix(stem): name for name in self.known if name.startswith(stem)}
        if callable(given):
            return ca.SX(self._traced(key, given, full))
        if isinstance(given, Real):
            return self.draft.constant(finite(key, given))
        if not isinstance(given, str):
            raise InputError.of(key, f"must be text, a function or a number, but is a {type(given).__name__}.")
        from linkwork.model.expressions import parser

        def look_up(name: str) -> Expression:
            self._used.add(full[name])
            return self.known[full[name]]

        try:
            return ca.SX(parser.parse(given, self.draft, full, look_up))
        except InputError as error:
            raise InputError.of(key, f"at {error} {self.advice}".strip()) from None

    def warn_of_unused(self, params: Iterable[str]) -> None:
        for name in (name for name in params if f"{self.name}.{name}" not in self._used):
            cure = "Name it in the text, or as an argument with no default."
            warn(f'the parameter "{self.name}.{name}" is not in the formula of "{self.name}". {cure}')

    def _traced(self, key: str, function: Callable[..., object], full: Mapping[str, str]) -> Expression:
        from linkwork.model.tracing.traced_function import trace, warn_of_calls
        from linkwork.model.tracing.user_function import UserFunction

        names, members = ["t"], list[tuple[str, ...] | None]()
        for argument in _arguments(key, function):
            stem = f"{argument}."
            under = {name.removeprefix(stem): full[name] for name in full if name.startswith(stem)}
            if argument not in full and not under:
                advice = f"{suggestion(argument, full)} {self.advice}".strip()
                problem = f'takes "{argument}", which is not a name here. Its arguments are found by their names.'
                raise InputError.of(key, f"{problem} {advice}")
            names += [full[argument]] if argument in full else under.values()
            members.append(None if argument in full else tuple(under))
        self._used.update(names)
        start = np.array([0.0, *(self.draft.values.get(name, 1.0) for name in names[1:])])
        traced = trace(UserFunction(function, _ByName(tuple(members)), tuple(names), len(names) - 1, 1), start)
        if traced.obstacle and self.needs_slope:
            raise InputError.of(key, f"has no known slope: {traced.complaint}. Please {traced.obstacle.cure}.")
        warn_of_calls([traced])
        return traced.express(self.draft, self.known)[0]


def _arguments(key: str, function: Callable[..., object]) -> list[str]:
    """Those that have no default."""
    try:
        required = [each for each in inspect.signature(function).parameters.values() if each.default is each.empty]
    except ValueError:
        required = None
    if required is None or any(each.kind > each.POSITIONAL_OR_KEYWORD for each in required):
        raise InputError.of(key, "must name what it needs in plain arguments, as lambda speed, c: -c * speed does.")
    return [each.name for each in required]
