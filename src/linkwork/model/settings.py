"""How a controller, or a part of a mechanism, declares a setting: once, on its dataclass field.

That is as in `Annotated[float, Setting("s", positive)]`. Its parameters, a scenario's keys and their conversion to SI
all follow from it.
"""

import dataclasses
import enum
import functools
import math
import typing
from collections.abc import Mapping
from typing import Annotated, TypeAlias

from linkwork.errors import InputError, finite, positive
from linkwork.model.draft import Draft, Expression
from linkwork.model.system import Rule


class Role(enum.Enum):
    """What a setting stands for, where its type does not tell. Beside each is what a scenario gives for it."""

    PLAIN = enum.auto()  # A value of the field's type. A float may have a unit.
    LIMITS = enum.auto()  # A size, or [lower, upper].
    BY_NAME = enum.auto()  # A table of either. In their unit, {y} is that of the plant's name that each is under.
    MATRIX = enum.auto()  # A number, a list, rows, or numbers by name.
    MEASURED = enum.auto()  # Signals of the plant. The first such setting that is given says what the target is for.
    TARGET = enum.auto()  # A quantity, a signal, a list of those, "trim", or the name of an outer controller.
    OFFSET = enum.auto()  # The command at rest: a quantity, or "trim".
    OPERATING_POINT = enum.auto()  # Nothing: it is the scenario's trim.
    OBSERVER = enum.auto()  # The keys of a Kalman filter, beside the controller's own.
    PLANT_MODEL = enum.auto()  # A log to identify the plant from.
    TRANSFER_FUNCTION = enum.auto()  # The keys numerator and denominator.


@dataclasses.dataclass(frozen=True)
class Setting:
    """A field without one is plain, and has no unit.

    Args:
        unit: in SI, where {y} stands for the unit of the measurement and {u} for that of the command. In a
            part they are the travel and the effort of the joint of `link`, and {other} is the travel of `other`.
        rule: refuses a number that is out of range.
        written: the type that a scenario gives, if that is narrower than the field's.
        refusal: for a keyword that is only still there for the calls that leave it at its default: why it must be.
    """

    unit: str = ""
    rule: Rule = finite
    role: Role = Role.PLAIN
    written: object = None
    refusal: str = ""

    @property
    def is_number(self) -> bool:
        return self.written in (float, float | None)

    def unit_for(self, y: str, u: str) -> str:
        """None if it depends on a unit that is not known."""
        return "" if ("{y}" in self.unit and not y) or ("{u}" in self.unit and not u) else self.unit.format(y=y, u=u)


GAIN, TARGET = Setting("{u}/({y})"), Setting("{y}", role=Role.TARGET)
LIMITS, BY_SIGNAL = Setting("{u}", role=Role.LIMITS), Setting("{y}", role=Role.BY_NAME)
MATRIX, MEASURED, OPERATING_POINT = (Setting(role=each) for each in (Role.MATRIX, Role.MEASURED, Role.OPERATING_POINT))


def settings_of(owner: object) -> Mapping[str, Setting]:
    """For each field of a dataclass, or of an instance of one, in order."""
    kind: type = owner if isinstance(owner, type) else type(owner)
    return _declared(kind)


@functools.cache
def _declared(kind: type) -> Mapping[str, Setting]:
    hints, found = typing.get_type_hints(kind, include_extras=True), {}
    for name in (field.name for field in dataclasses.fields(kind)):
        own, *notes = typing.get_args(hints[name]) if typing.get_origin(hints[name]) is Annotated else [hints[name]]
        setting = next((each for each in notes if isinstance(each, Setting)), Setting())
        found[name] = dataclasses.replace(setting, written=setting.written or own)
    return found


def required_of(kind: type) -> list[str]:
    """The fields of a dataclass that have no default."""
    return [
        each.name for each in dataclasses.fields(kind) if each.default is each.default_factory is dataclasses.MISSING
    ]


def checked(owner: object, key: str) -> float:
    """The value of a setting, if its rule allows it."""
    return settings_of(owner)[key].rule(key, getattr(owner, key))


def as_param(draft: Draft, stem: str, owner: object, key: str, *, y: str = "", u: str = "") -> Expression:
    """Make a setting the parameter "stem.key", with its unit and its rule."""
    setting = settings_of(owner)[key]
    return draft.param(f"{stem}.{key}", getattr(owner, key), setting.unit_for(y, u), setting.rule)


# The largest size either way, or (lower, upper) with an infinity for a side that has no limit.
Limits: TypeAlias = float | tuple[float, float] | None


def ends_of(key: str, limits: Limits) -> tuple[float, float]:
    if not isinstance(limits, tuple | list):
        return (-math.inf, math.inf) if limits is None else (-positive(key, limits), positive(key, limits))
    ends = [float(x) if x in (-math.inf, math.inf) else finite(key, x) for x in limits]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError.of(key, f"must be a size, or (lower, upper) in that order, but is {limits}.")
    return ends[0], ends[1]
