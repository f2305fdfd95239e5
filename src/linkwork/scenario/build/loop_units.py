"""The sections of a loop in SI. Each setting declares its unit in those of a measurement and a command."""

import math
from collections.abc import Callable
from typing import TypeVar

from linkwork.control.loop.hardware import Actuator, Sensor
from linkwork.control.loop.senses import measurable
from linkwork.errors import InputError, require_known
from linkwork.model.names import as_names
from linkwork.model.settings import Role, Setting, settings_of
from linkwork.model.system import System
from linkwork.scenario.build.inputs import announce_guess, possible_inputs, spare_inputs
from linkwork.scenario.build.signals import is_signal, signal_in_si
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.loops import ActuatorSection, ControllerSection, EstimatorSection, SensorSection
from linkwork.units import si_unit_of, to_si

Part = TypeVar("Part", SensorSection, ActuatorSection)

# A target or an offset that is this has its value in the scenario's trim.
TRIM = "trim"


def loop_in_si(document: Document, plant: System) -> Document:
    """A copy, in which a controller that did not say what it drives has the spare input, if that was a guess."""
    converted = {
        "sensor": _parts("sensor", document.sensor or [], Sensor, plant),
        "actuator": _parts("actuator", document.actuator or [], Actuator, plant),
        "estimator": [_estimator(each, plant) for each in document.estimator or ()],
        "controller": [_controller(each, document, plant) for each in document.controller or ()],
    }
    return document.replaced(**{title: sections for title, sections in converted.items() if sections})


def _parts(title: str, sections: list[Part], kind: type, plant: System) -> list[Part]:
    parts = dict[str, Part]()
    noun, known = ("signal", measurable(plant)) if kind is Sensor else ("input", list(plant.inputs))
    for number, section in enumerate(sections, start=1):
        with within(f"{title}{number}", keyed=True):
            require_known(noun, [section.name], known, key="name")
            if section.name in parts:
                raise InputError.of("name", f'is "{section.name}", as that of an earlier one is.')
            unit, given = plant.units.get(section.name, ""), section.given("name")
            values = {key: _in_si(key, x, settings_of(kind)[key], unit, unit) for key, x in given.items()}
            kind(**values)  # Its rules refuse a value here, where the error gets its place.
            parts[section.name] = section.replaced(**values)
    return list(parts.values())


def _estimator(section: EstimatorSection, plant: System) -> EstimatorSection:
    values = dict[str, object]()
    with within(section.name, keyed=True):
        for key, given in section.only(*section.settings).items():
            if (setting := section.settings[key]).role is Role.MEASURED:
                require_known("signal", as_names(given), measurable(plant), key=key)
            elif setting.role is Role.BY_NAME:
                values[key] = {name: to_si(f"{key}.{name}", x, si_unit_of(name, x)) for name, x in given.items()}
            else:
                values[key] = _in_si(key, given, setting, "", "")
    return section.replaced(**values)


def _controller(section: ControllerSection, document: Document, plant: System) -> ControllerSection:
    sections, values = document.controller or [], dict[str, object]()
    inner = next((each for each in sections if section.name in each.named_targets), None)
    spare, possible = spare_inputs(plant, document), possible_inputs(plant, document)
    # The command of an outer controller is a value of what the inner one measures.
    driven = inner.followed if inner else as_names(section.drives or spare)
    y, u = (plant.units.get("".join(names[:1]), "") for names in (section.followed, driven))
    with within(section.name, keyed=True):
        for key in section.with_role(Role.MEASURED):
            require_known("signal", as_names(getattr(section, key) or []), measurable(plant), key=key)
        for key in section.only(*section.settings):
            given, setting = getattr(section, key), section.settings[key]
            if setting.role is Role.LIMITS and isinstance(given, dict):
                values[key] = {
                    name: _in_si(f"{key}.{name}", x, setting, y, plant.units.get(name, "")) for name, x in given.items()
                }
            elif setting.role is Role.BY_NAME:
                units = {name: plant.units.get(name, "") for name in given}
                values[key] = {name: _in_si(f"{key}.{name}", given[name], setting, units[name], u) for name in given}
            elif setting.role is not Role.TARGET:
                values[key] = _in_si(key, given, setting, y, u)
            elif given not in (TRIM, *(each.name for each in sections)):
                values[key] = converted_targets(section, key, plant, signal_in_si)
    if not inner and section.drives is None and len(spare) == 1 < len(possible):
        announce_guess(f"{section.name}.drives", spare, possible, "its [[controller]]")
        values["drives"] = spare[0]
    return section.replaced(**values)


def converted_targets(
    section: ControllerSection, key: str, plant: System, of_signal: Callable[[dict[str, object], str], object]
) -> object:
    """A target, or each of a list of them, in the unit of the signal that it is for."""
    units = (plant.units.get(name, "") for name in section.followed)

    def converted(target: object) -> object:
        if not is_signal(target):
            return to_si(key, target, next(units, ""))
        with within(key, keyed=True):
            return of_signal(target, next(units, ""))

    given = getattr(section, key)
    return list(map(converted, given)) if isinstance(given, list) else converted(given)


def _in_si(key: str, given: object, setting: Setting, y: str, u: str) -> object:
    unit, has_ends = setting.unit_for(y, u), setting.role in (Role.LIMITS, Role.BY_NAME)
    if has_ends and isinstance(given, list):
        return [each if each in (math.inf, -math.inf) else to_si(key, each, unit) for each in given]
    if setting.role is Role.OFFSET and given == TRIM:
        return given
    quantity = has_ends or setting.is_number or (setting.role is Role.MATRIX and isinstance(given, str))
    return to_si(key, given, unit) if quantity else given
