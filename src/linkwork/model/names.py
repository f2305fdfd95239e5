"""Conventions of the names in a System."""

import fnmatch
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Protocol, TypeGuard, TypeVar

from linkwork.errors import InputError, as_list, unknown

_Value = TypeVar("_Value")


class Symbolic(Protocol):
    """A SymPy expression, as far as a type checker needs to know one."""

    @property
    def free_symbols(self) -> object: ...


def is_sympy(given: object) -> TypeGuard[Symbolic]:
    """Whoever has such a value has imported SymPy, so this need not."""
    sympy = sys.modules.get("sympy")
    return sympy is not None and isinstance(given, sympy.Basic | sympy.MatrixBase)


def entries(given: object) -> list[Any]:
    """One thing or several, or a SymPy Matrix of them."""
    return list(given.flat()) if is_sympy(given) and hasattr(given, "flat") else as_list(given)


def rate_name(name: str) -> str:
    return f"{name}_rate"


def momentum_name(coordinate: str) -> str:
    return f"{coordinate}_momentum"


def name_of(given: object) -> str:
    """A SymPy symbol q or function q(t) stands for "q", and its derivative for "q_rate". All else is left as it is."""
    if is_sympy(given):
        sympy = sys.modules["sympy"]
        if isinstance(given, sympy.Derivative):
            return name_of(given.expr) + rate_name("") * int(given.derivative_count)
        return str(getattr(given, "name", given))
    return given  # type: ignore[return-value]


def _plain(value: _Value) -> _Value:
    """SymPy's pi / 2 is a number."""
    is_number = is_sympy(value) and getattr(value, "is_number", False) and getattr(value, "is_real", False)
    return float(value) if is_number else value  # type: ignore[arg-type, return-value]


def by_name(key: str, given: Mapping[str, _Value] | None) -> dict[str, _Value]:
    """An argument that maps names to values."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError.of(key, f"must map names to values, but is {given!r:.200}.")
    named = {name_of(name): _plain(value) for name, value in (given or {}).items()}
    if len(named) < len(given or ()):
        raise InputError.of(key, f"has a name twice: {list(given or ())}.")
    return named


def is_hidden(name: str) -> bool:
    """A name in brackets is the library's own. It can be read, but tables, sliders and patterns leave it out."""
    return name.startswith("(") and name.endswith(")")


def matches(pattern: str, known: Collection[str]) -> list[str]:
    """A name with * or ? in it stands for all that it matches."""
    if pattern in known:
        return [pattern]
    wild = isinstance(pattern, str) and ("*" in pattern or "?" in pattern)
    return [name for name in known if wild and fnmatch.fnmatchcase(name, pattern) and not is_hidden(name)]


def matching(kind: str, pattern: str, known: Collection[str], key: str | None = None) -> list[str]:
    """The same, but that there must be at least one."""
    if not (names := matches(pattern, known)):
        raise unknown(kind, pattern, known, key=key)
    return names


def as_names(given: str | Symbolic | Iterable[str]) -> list[str]:
    several = isinstance(given, Iterable) or is_sympy(given)
    return list(map(name_of, entries(given))) if several else [str(given)]


def prefixed(part: str, name: str) -> str:
    """What a part's name for something becomes in the System that it is joined into. A hidden one stays hidden."""
    return f"({part}.{name[1:]}" if is_hidden(name) else f"{part}.{name}"
