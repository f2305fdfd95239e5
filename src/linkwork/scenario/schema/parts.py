"""The sections that add parts to links, such as [[pin]]. Each is made from its class, when a file first has one."""

import functools
import operator
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from linkwork.errors import InputError, require_known
from linkwork.mechanics.part import Declared
from linkwork.model.settings import Role, Setting, required_of, settings_of
from linkwork.scenario.schema.fields import DeclaredSection, flattened, in_unit
from linkwork.units import si_unit_of, to_si

# Each section's title, with its public class. Parts are added to a mechanism in this order.
PARTS = {
    "force": "Force",
    "drag": "Drag",
    "contact": "Contact",
    "spring": "Spring",
    "motor": "Motor",
    "muscle": "Muscle",
    "force_law": "ForceLaw",
    "potential": "Potential",
    "pin": "Pin",
    "slot": "Slot",
    "gear": "Gear",
    "belt": "Belt",
    "wheel": "Wheel",
    "rope": "Rope",
    "motion": "Motion",
    "impact": "Impact",
    "heel_strike": "HeelStrike",
    "point": "Point",
    "gyro": "Gyro",
    "accelerometer": "Accelerometer",
    "encoder": "Encoder",
}


class PartSection(DeclaredSection):
    """A setting whose unit depends on a joint is kept as it is written, until the links are known."""

    part: ClassVar[type[Declared]]


def part_class(title: str) -> type:
    return resolve_name(f"linkwork:{PARTS[title]}")


def depends_on_joint(setting: Setting) -> bool:
    return "{" in setting.unit or setting.role is Role.TARGET


@functools.cache
def _section_of(part: type) -> type[PartSection]:
    def written(setting: Setting) -> object:
        return object if depends_on_joint(setting) else _in_a_file(setting.written, setting.unit)

    section = PartSection.with_keys(part.__name__, settings_of(part), written, required_of(part))
    section.part = part
    return section


def _in_a_file(annotation: object, unit: str) -> object:
    """What a file gives for a type: lists for tuples, tables for dataclasses, and never a function."""
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        choices = [each for each in inner if each is not type(None) and typing.get_origin(each) is not Callable]
        if str in choices and any(typing.get_origin(each) is tuple for each in choices):  # A direction, or an angle.
            return Annotated[str | float | list[float], BeforeValidator(functools.partial(_direction, unit))]
        if str in choices:  # Text is a formula then, in which "2*N" is no quantity.
            return str | float if float in choices else str
        if float in choices and all(each is float or typing.get_origin(each) is tuple for each in choices):
            return Annotated[float | list[float] if len(choices) > 1 else float, in_unit(unit)]
        return functools.reduce(operator.or_, (_in_a_file(each, unit) for each in choices))
    if origin in (Sequence, list, tuple):
        return types.GenericAlias(list, _in_a_file(inner[0], unit))
    if origin in (Mapping, dict):
        return Annotated[dict[str, float], BeforeValidator(functools.partial(_each_in, unit))]
    if isinstance(annotation, type) and issubclass(annotation, Declared):
        part: type = annotation
        return Annotated[_section_of(part), BeforeValidator(functools.partial(_with_known_keys, part))]
    return Annotated[float, in_unit(unit)] if annotation is float else annotation


def _direction(unit: str, given: object, info: ValidationInfo) -> object:
    is_axis = isinstance(given, list) or (isinstance(given, str) and given.strip(" +-").lower() in ("x", "y", "z"))
    return given if is_axis or not unit else to_si(info.field_name or "", given, unit)


def _each_in(unit: str, table: object) -> object:
    """With no `unit`, each is in its own."""
    if not isinstance(table := flattened(table), dict):
        return table
    return {name: to_si(name, given, unit or si_unit_of(name, given)) for name, given in table.items()}


def _with_known_keys(part: type[Declared], table: object, info: ValidationInfo) -> object:
    """For a table inside a section, such as a rope's pulley, whose keys are not the section's."""
    if isinstance(table, dict):
        require_known("key", table, settings_of(part))
        if missing := [key for key in required_of(part) if key not in table]:
            raise InputError.of(info.field_name or "", f"has a {part.__name__.lower()} with no {missing[0]}.")
    return table


def entries_of(title: str) -> object:
    """The type of a Document's list of these parts."""

    def validated(table: object) -> object:
        return _section_of(part_class(title)).model_validate(table) if isinstance(table, dict) else table

    return list[Annotated[PartSection, BeforeValidator(validated), SerializeAsAny()]] | None
