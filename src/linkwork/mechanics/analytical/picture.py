"""The scene of some named points and the lines between them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from linkwork.errors import InputError, as_list, require_known
from linkwork.model.scene import Kind, Point, Shape

# Two points by name, and then what joins them if it is not a string.
Line: TypeAlias = Sequence[str]
_KINDS: dict[str, Kind] = {"string": "string", "rod": "rod", "spring": "spring", "track": "track"}


def scene_of(moving: Mapping[str, bool], lines: Iterable[Line]) -> list[Shape]:
    """A point that moves is a bob, and any other a pivot. The last bob leaves a trail."""
    joins = [_join(as_list(line), moving) for line in as_list(lines)]
    bobs = [_place(name) for name in moving if moving[name]]
    rails = {end for join in joins if join.kind == "track" for end in (join.start, join.end)}
    pivots = [Shape("pivot", _place(name)) for name in moving if not moving[name] and _place(name) not in rails]
    return [*pivots, *joins, *(Shape("bob", bob) for bob in bobs), *(Shape("trace", bob) for bob in bobs[-1:])]


def _place(name: str) -> Point:
    return f"{name}.x", f"{name}.y"


def _join(line: list[str], points: Mapping[str, bool]) -> Shape:
    if len(line) not in (2, 3) or not all(isinstance(part, str) for part in line):
        example = '[("pivot", "bob"), ("bob", "weight", "spring")]'
        raise InputError.of("lines", f"must each name two points, as in {example}, but one is {line!r:.200}.")
    start, end, kind, *_ = *line, "string"
    require_known("point", (start, end), points, key="lines")
    require_known("kind of line", [kind], _KINDS, key="lines")
    return Shape(_KINDS[kind], _place(start), _place(end))
