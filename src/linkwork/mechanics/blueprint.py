"""What a mechanism was made from."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from linkwork.mechanics.part import Part
from linkwork.mechanics.tree import Tree


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The arguments of `chain` or `spatial`, from which an analysis can derive the mechanism again with more loads."""

    tree: Callable[[Blueprint], Tree]
    links: tuple[Any, ...]
    base: str
    gravity: float
    parts: tuple[Part, ...]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """A part may hold a lambda, or be of a class that a worker lacks. The System must travel all the same."""
        try:
            return _unpacked, (pickle.dumps(vars(self)),)
        except Exception:
            return type(None), ()


def _unpacked(packed: bytes) -> Blueprint | None:
    try:
        return Blueprint(**pickle.loads(packed))
    except Exception:
        return None
