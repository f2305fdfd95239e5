"""What is added to links: a force, a constraint or a point. Each is a dataclass whose fields carry their `Setting`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, TypeAlias

from linkwork.errors import InputError, finite
from linkwork.model.settings import Setting, checked, settings_of

if TYPE_CHECKING:
    from linkwork.mechanics.assembly import Assembly

Offset: TypeAlias = float | tuple[float, float]


def pair(key: str, offset: object) -> tuple[float, float]:
    """An offset as (along, across)."""
    if getattr(offset, "ndim", 0):
        offset = offset.tolist()  # type: ignore[attr-defined]
    if isinstance(offset, tuple | list):
        if len(offset) != 2:
            raise InputError.of(key, f"must be a distance or a pair (along, across), but is {offset!r}.")
        return finite(key, offset[0]), finite(key, offset[1])
    return finite(key, offset), 0.0


def _distance(key: str, offset: object) -> float:
    return math.hypot(*pair(key, offset))


# A point of a link, or with None the one that the part takes by default.
At: TypeAlias = Annotated[Offset | None, Setting("m", _distance)]


class Declared:
    """A dataclass whose numbers are checked by their settings' rules."""

    # Where it names "base" for a joint: whether that stands for a travel, and not for an angle.
    _base_slides: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for key, setting in settings_of(self).items():
            if setting.written is str and not isinstance(given := getattr(self, key), str):
                raise InputError.of(key, f"of a {type(self).__name__} must be text, but is {given!r:.200}.")
            if setting.written is float or (
                getattr(self, key) is not None and (setting.is_number or setting.rule is _distance)
            ):
                checked(self, key)


class Part(Declared, ABC):
    def _prepare(self, assembly: Assembly) -> None:
        """Before any link is placed."""

    @abstractmethod
    def _add_to(self, assembly: Assembly) -> None:
        """Declare its inputs, parameters, outputs and shapes, and add its loads and the energy that it stores."""


class ForceElement(Part):
    """What `chain` takes as `forces`."""


class Constraint(Part):
    """What `chain` takes as `constraints`."""
