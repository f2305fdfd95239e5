"""From the sections of a scenario's parts, such as [[pin]], to the parts."""

import re
from collections.abc import Mapping
from typing import Any

from linkwork.errors import unknown
from linkwork.mechanics.joint import SLIDING, TURNING, Terminology
from linkwork.mechanics.part import Declared
from linkwork.model.settings import Role, Setting
from linkwork.scenario.build.signals import is_signal, signal, signal_in_si
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.parts import PARTS, PartSection, depends_on_joint
from linkwork.units import each_to_si


def with_parts_in_si(document: Document, joints: Mapping[str, Terminology]) -> Document:
    """With the values converted whose units depend on whether a joint turns or slides."""
    converted: dict[str, list[PartSection]] = {}
    for title in filter(document.parts, PARTS):
        for number, section in enumerate(document.parts(title), start=1):
            changes = {}
            for key, unit in _joint_units(section, joints, f"{title}{number}").items():
                given = getattr(section, key)
                with within(f"{title}{number}.{key}" if is_signal(given) else f"{title}{number}", keyed=True):
                    changes[key] = _in_si(key, given, section.settings[key], unit)
            converted.setdefault(title, []).append(section.replaced(**changes))
    return document.replaced(**converted)


def parts_of(document: Document, joints: Mapping[str, Terminology]) -> list[Declared]:
    """Those of a Document in SI."""
    parts = []
    for title in PARTS:
        for number, section in enumerate(document.parts(title), start=1):
            signals = {}
            for key, unit in _joint_units(section, joints, f"{title}{number}").items():
                if is_signal(given := getattr(section, key)):
                    with within(f"{title}{number}.{key}", keyed=True):
                        signals[key] = signal(given, unit, document.seed)
            with within(f"{title}{number}", keyed=True):
                parts.append(_part(section, signals))
    return parts


def _part(section: PartSection, signals: Mapping[str, object]) -> Declared:
    def argument(given: object) -> object:
        if isinstance(given, list):
            return tuple(map(argument, given))
        return _part(given, {}) if isinstance(given, PartSection) else given

    arguments: dict[str, Any] = {key: argument(given) for key, given in section if given is not None}
    return section.part(**{**arguments, **signals})


def _joint_units(section: PartSection, joints: Mapping[str, Terminology], place: str) -> dict[str, str]:
    """The unit of each setting that is given, and that depends on a joint."""
    keys = [
        key for key, each in section.settings.items() if depends_on_joint(each) and getattr(section, key) is not None
    ]
    if not keys:
        return {}
    joints = {"base": SLIDING if section.part._base_slides else TURNING, **joints}

    def joint(key: str) -> Terminology:
        if (name := getattr(section, key, None) or "base") not in joints:
            raise unknown("link", name, joints).at(f"{place}.{key}")
        return joints[name]

    own, other = joint("link"), joint("other")
    return {key: section.settings[key].unit.format(y=own.unit, u=own.effort_unit, other=other.unit) for key in keys}


def _in_si(key: str, given: object, setting: Setting, unit: str) -> object:
    """What may vary in time is a quantity, a signal's table, or a formula in t."""
    if setting.role is Role.TARGET and is_signal(given):
        return signal_in_si(given, unit)
    if setting.role is Role.TARGET and isinstance(given, str) and re.search(r"\bt\b", given):
        return given
    return each_to_si(key, given, unit)
