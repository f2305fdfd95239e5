"""What is added to links: a force, a constraint or a point. Each is a dataclass whose fields carry their `Setting`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, TypeAlias

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite
from linkwork.model.settings import Setting, checked, settings_of

if TYPE_CHECKING:
    from linkwork.mechanics.assembly import Assembly

Triple: TypeAlias = tuple[float, float, float]
Offset: TypeAlias = float | tuple[float, float] | Triple
Direction: TypeAlias = str | Triple


def pair(key: str, offset: object) -> tuple[float, float]:
    """An offset as (along, across)."""
    if getattr(offset, "ndim", 0):
        offset = offset.tolist()  # type: ignore[attr-defined]
    if isinstance(offset, tuple | list):
        if len(offset) != 2:
            cure = " Three numbers are for a Body, in space." * (len(offset) == 3)
            raise InputError.of(key, f"must be a distance or a pair (along, across), but is {offset!r}.{cure}")
        return finite(key, offset[0]), finite(key, offset[1])
    return finite(key, offset), 0.0


def triple(key: str, given: object) -> Triple:
    if not isinstance(given, tuple | list | np.ndarray) or np.shape(np.array(given, object)) != (3,):
        raise InputError.of(key, f"must be three numbers, (x, y, z), but is {given!r:.200}.")
    return finite(key, given[0]), finite(key, given[1]), finite(key, given[2])


def offset(key: str, given: object) -> float | tuple[float, ...]:
    """A distance, a point in the plane, or one in space."""
    if not (shape := np.shape(np.array(given, object))):
        return finite(key, given)
    return triple(key, given) if shape[0] > 2 else pair(key, given)


def direction(key: str, given: object) -> Floats:
    """In space, and of length one."""
    if isinstance(given, str):
        if (axis := given.strip().lower()).lstrip("+-") not in ("x", "y", "z"):
            raise InputError.of(key, f'must be (x, y, z), or such as "z" and "-y", but is "{given:.80}".')
        return np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) + 0.0
    if not (size := math.hypot(*(parts := triple(key, given)))):
        raise InputError.of(key, "is zero, which has no direction.")
    return np.array(parts) / size


def checked_limits(key: str, given: object) -> None:
    ends = [finite(key, end) for end in given] if isinstance(given, tuple | list) else []
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError.of(key, f"must be (lower, upper), in that order, but is {given}.")


def _distance(key: str, given: object) -> float:
    return float(np.linalg.norm(offset(key, given)))


# A point of a link, or with None the one that the part takes by default.
At: TypeAlias = Annotated[Offset | None, Setting("m", _distance)]


DIRECTION = Setting(written=str | Triple)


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
    """What `chain` and `spatial` take as `forces`."""


class Constraint(Part):
    """What `chain` and `spatial` take as `constraints`."""
