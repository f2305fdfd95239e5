"""Users' functions and text as expressions of a draft."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linkwork.errors import InputError, finite
from linkwork.model.draft import Draft, Expression
from linkwork.model.expressions.from_sympy import converted
from linkwork.model.names import Symbolic, is_sympy
from linkwork.model.tracing.traced_function import trace
from linkwork.model.tracing.user_function import UserFunction

# One value: a number, an expression as text or in SymPy, or a function of (t, x, u, p).
Definition: TypeAlias = float | str | Symbolic | Callable[..., object]


@dataclass(frozen=True)
class _Arrangement:
    """Splits a flat array into t, the `parts` of the state, the inputs and the parameters, and passes `count`."""

    states: int
    parts: int
    params: tuple[str, ...]
    count: int

    def __call__(self, flat: NDArray[np.generic]) -> Sequence[object]:
        end, size = len(flat) - len(self.params), self.states // self.parts
        state = [flat[1 + part * size : 1 + (part + 1) * size] for part in range(self.parts)]
        params = dict(zip(self.params, flat[end:], strict=True))
        return (flat[0], *state, flat[1 + self.states : end], params)[: self.count]


def _argument_count(function: Callable[..., object], state_names: str) -> int:
    """A function takes t and the state, and may take u and p as well."""
    if not callable(function):
        raise InputError(f"expected a function of (t, {state_names}, u, p), but found {function!r:.200}.")
    short = 2 + state_names.count(",")
    try:
        signature = inspect.signature(function)
    except ValueError:
        return short
    positional = [each for each in signature.parameters.values() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    required = sum(each.default is each.empty for each in positional)
    # In f(t, x, k=2, c=1) the last two are not u and p.
    wants_all = required > short or [each.name for each in positional[short : short + 2]] == ["u", "p"]
    count = short + 2 if wants_all or len(positional) < short else short
    try:
        signature.bind(*range(count))
    except TypeError:
        name = getattr(function, "__name__", "the function")
        raise InputError(
            f"{name} takes {signature}, but must take (t, {state_names}, u, p) or (t, {state_names})."
        ) from None
    return count


def call(draft: Draft, function: Callable[..., object], size: int, state_names: str = "x") -> list[Expression]:
    """The `size` results of f(t, x, u, p); or of f(t, x, v, u, p), with the state in halves, for "x, v"."""
    names = ("t", *draft.states, *draft.inputs, *draft.params)
    count = _argument_count(function, state_names)
    arrange = _Arrangement(len(draft.states), 1 + state_names.count(","), tuple(draft.params), count)
    start = np.array([0.0, *(draft.values[name] for name in names[1:])])
    return trace(UserFunction(function, arrange, names, len(draft.states), size), start).express(draft)


def express(
    draft: Draft,
    key: str,
    given: Definition,
    later: Callable[[str], Expression] | None = None,
    also: Sequence[str] = (),
) -> Expression:
    """Text may use all the draft's names, and those in `also`, which `later` defines when they are first needed."""
    names = draft.names()

    def look_up(name: str) -> Expression:
        return later(name) if later and name not in names else names[name]

    if is_sympy(given):
        return converted(key, given, draft, dict.fromkeys([*names, *also]), look_up)
    if callable(given):
        return call(draft, given, 1)[0]
    if not isinstance(given, str):
        return draft.constant(finite(key, given))
    if given in names:  # Whatever signs it has in it.
        return names[given]
    try:
        from linkwork.model.expressions import parser

        return parser.parse(given, draft, dict.fromkeys([*names, *also]), look_up)
    except InputError as error:
        raise error if error.key else InputError.of(key, f"at {error}") from None
