"""Conventions of the names in a System."""

import fnmatch
from collections.abc import Collection, Iterable

from linkwork.errors import unknown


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


def as_names(given: str | Iterable[str]) -> list[str]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]
