"""What a mechanism was made from."""

import pickle
from dataclasses import dataclass
from typing import Self

from linkwork.mechanics.link import Link
from linkwork.mechanics.part import Part


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The arguments of `chain`, from which an analysis can derive the mechanism again with more loads on it."""

    links: tuple[Link, ...]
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
