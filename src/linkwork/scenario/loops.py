"""A scenario's controllers, and the loops that they make with its plant."""

from __future__ import annotations

from typing import Any

from linkwork import control
from linkwork.control.closing import measurable
from linkwork.control.export import Source, as_c
from linkwork.control.operating import Trim
from linkwork.errors import InputError, not_negative, positive, unknown
from linkwork.model.system import System
from linkwork.scenario.controllers import Workshop, convert
from linkwork.scenario.places import located, within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.loops import ControllerSection, LoopSection
from linkwork.scenario.values import spare_inputs, with_params

NO_CONTROLLER = "none"


class Loops:
    """`rivals` names the controllers that stand alone: those that are neither part of another nor its target."""

    def __init__(self, document: Document, plant: System, trim: Trim | None) -> None:
        self.plant = plant
        self.trim = trim
        self._document = document
        self._loop = document.loop or LoopSection()
        self._sections = dict[str, ControllerSection]()
        for section in document.controller or ():
            if section.name in (NO_CONTROLLER, "trim", *self._sections):
                raise InputError(f'controller: the name "{section.name}" is taken. Give each its own.')
            self._sections[section.name] = section
        with within("loop", keyed=True):
            not_negative("delay", self._loop.delay)
            positive("period", 1 if self._loop.period is None else self._loop.period)
        outer = [each.target for each in self._sections.values()]
        self.rivals = [name for name, each in self._sections.items() if not each.part_of and name not in outer]
        self._hardware: dict[str, Any] = {
            "sensors": self._parts("sensor", control.Sensor),
            "actuators": self._parts("actuator", control.Actuator),
        }
        workshop = Workshop(self._sections, plant, spare_inputs(plant, document), trim, document.seed)
        self._controllers = {name: workshop.team(name) for name in self.rivals}
        if idle := [name for name in self._sections if name not in workshop.used]:
            raise InputError(
                f"{idle[0]} is in no loop: its part_of or the targets do not lead to a controller that stands alone."
            )
        self._closed = {NO_CONTROLLER: plant}

    @property
    def chosen(self) -> str:
        known = [*self.rivals, NO_CONTROLLER]
        if self._loop.controller not in (None, *known):
            raise located(unknown("controller", self._loop.controller, known), "loop.controller")
        return self._loop.controller or known[0]

    def closed(self, name: str) -> System:
        if name not in self._closed:
            seed = self._document.seed
            options = self._loop.given("controller") | self._hardware
            try:
                loop = control.close(self.plant, self._controllers[name], seed=seed, **options)
            except InputError as error:
                raise located(error, "loop.period" if error.key == "period" else error.key or name) from None
            self._closed[name] = with_params(loop, self._own_params(loop), seed)
        return self._closed[name]

    def _own_params(self, loop: System) -> dict[str, Any]:
        """Those of the scenario's [params] that belong to the controllers in this loop."""
        added = loop.params.keys() - self.plant.params.keys()
        heads = tuple(f"{name}." for name in self._sections if any(each.startswith(f"{name}.") for each in added))
        return {key: value for key, value in self._document.params.items() if key.startswith(heads)}

    def as_c(self, chosen: str, **options: Any) -> Source:
        options |= {"period": self._loop.period, "delay": self._loop.delay, "actuators": self._hardware["actuators"]}
        return as_c(self.plant, self._controllers[chosen], params=self.closed(chosen).params, **options)

    def _parts(self, title: str, kind: type) -> dict[str, Any]:
        parts = {}
        known = measurable(self.plant) if title == "sensor" else self.plant.inputs
        for number, section in enumerate(getattr(self._document, title) or (), start=1):
            with within(f"{title}{number}", keyed=True):
                if section.name not in known:
                    raise unknown("signal" if title == "sensor" else "input", section.name, known, key="name")
                if section.name in parts:
                    raise InputError(f'name is "{section.name}", as that of an earlier one is.', key="name")
                unit = self.plant.units.get(section.name, "")
                for key in section.given("name", "lag"):
                    convert(section, key, unit and f"{unit}/s" if key == "rate" else unit)
                parts[section.name] = kind(**section.given("name"))
        return parts

    def policies(self, name: str) -> list[control.Policy]:
        return [each for each in self._controllers.get(name, ()) if isinstance(each, control.Policy)]
