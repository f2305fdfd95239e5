"""A scenario's controllers, and the loops that they make with its plant."""

from collections.abc import Iterable
from typing import Any

from linkwork import control
from linkwork.control.design.operating_point import About, Trim
from linkwork.control.export import Source, as_c
from linkwork.control.loop.closed_loop import wired
from linkwork.control.loop.law import Controller
from linkwork.control.loop.unused import unused_hardware, unused_values
from linkwork.control.loop.wiring import Wiring
from linkwork.control.metrics.loop_gain import LinearLoop
from linkwork.errors import InputError, not_negative, positive, unknown, warn
from linkwork.model.system import System
from linkwork.scenario.build.controllers import ControllerBuilder
from linkwork.scenario.build.loop_units import TRIM, loop_in_si
from linkwork.scenario.build.values import addressee, with_params
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.loops import ControllerSection, LoopSection

NO_CONTROLLER = "none"


class Loops:
    """`rivals` names the controllers that stand alone: those that are neither part of another nor its target.

    `members` has, for each of those, the names of all the controllers in its loop.
    `document` is a copy of the one given, with the sections of the loop in SI.
    """

    def __init__(self, document: Document, plant: System, trim: Trim | None) -> None:
        self.plant = plant
        self.trim = trim
        self._loop = document.loop or LoopSection()
        self._sections = dict[str, ControllerSection]()
        for section in document.controller or ():
            if section.name in (NO_CONTROLLER, TRIM, *self._sections):
                raise InputError(f'controller: the name "{section.name}" is taken. Give each its own.')
            self._sections[section.name] = section
        with within("loop", keyed=True):
            not_negative("delay", self._loop.delay)
            positive("period", 1 if self._loop.period is None else self._loop.period)
        outer = [name for each in self._sections.values() for name in each.named_targets]
        self.rivals = [name for name, each in self._sections.items() if not each.part_of and name not in outer]
        teams = {
            rival: [name for name, x in self._sections.items() if rival in (name, x.part_of)] for rival in self.rivals
        }
        self.members = {rival: set(self.with_outer(team)) for rival, team in teams.items()}
        if idle := [name for name in self._sections if not any(name in each for each in self.members.values())]:
            raise InputError(
                f"{idle[0]} is in no loop: its part_of or the targets do not lead to a controller that stands alone."
            )
        self.document = document = loop_in_si(document, plant)
        self._sensors = {each.name: control.Sensor(**each.given("name")) for each in document.sensor or ()}
        self._actuators = {each.name: control.Actuator(**each.given("name")) for each in document.actuator or ()}
        builder = ControllerBuilder(document, plant, trim)
        self._controllers = {name: builder.team(name) for name in (*self.rivals, NO_CONTROLLER)}
        self.estimators = list(map(builder.estimator, document.estimator or ()))
        self._closed = {} if self.estimators and not self.rivals else {NO_CONTROLLER: plant}
        self._wired = dict[str, tuple[System, Wiring]]()

    def by_input(self, rival: str) -> dict[str, list[Controller]]:
        """For each input that this loop drives, the controllers that set it."""
        channels, own = self.wired(rival)[1].channels, self._controllers[rival]
        setters = {name: each.controllers for each in channels for name in each.drives if name in self.plant.inputs}
        return {name: [each for each in own if each.name in names] for name, names in setters.items()}

    def with_outer(self, names: Iterable[str]) -> list[str]:
        """These controllers, and those that set their targets."""
        found = list(names)
        for name in found:
            found += [each for each in self._sections[name].named_targets if each in self._sections.keys() - found]
        return found

    @property
    def chosen(self) -> str:
        known = [*self.rivals, NO_CONTROLLER]
        if self._loop.controller not in (None, *known):
            raise unknown("controller", self._loop.controller, known).at("loop.controller")
        return self._loop.controller or known[0]

    def closed(self, name: str) -> System:
        if name not in self._closed:
            self._closed[name], wiring = self.wired(name)
            inputs, sensors, actuators = self.document.inputs, self._sensors, self._actuators
            # Not those that a trim has found or replaced.
            given = {key: value for key, value in inputs.items() if value == self.plant.defaults[key]}
            for message in (*unused_hardware(wiring, sensors, actuators), *unused_values(wiring, given, actuators)):
                warn(message)
        return self._closed[name]

    def wired(self, name: str) -> tuple[System, Wiring]:
        """The loop and its Wiring, with no warning of what it leaves unused."""
        if name not in self._wired:
            seed, timing = self.document.seed, (self._loop.period, self._loop.delay)
            try:
                loop, wiring = wired(
                    self.plant, self._controllers[name], *timing, self._sensors, self._actuators, seed, self.estimators
                )
            except InputError as error:
                raise error.at("loop.period" if error.key == "period" else error.key or name) from None
            self._wired[name] = with_params(loop, self._own_params(name), seed), wiring
        return self._wired[name]

    def _own_params(self, rival: str) -> dict[str, object]:
        """Those of the scenario's [params] that belong to the controllers in this loop."""
        document, members = self.document, {*self.members.get(rival, ()), *(each.name for each in self.estimators)}
        return {key: x for key, x in document.params.items() if addressee(document, self.plant, key) in members}

    def check_other_params(self) -> None:
        """A mistake in the [params] of a controller that does not run spoils nothing yet, so it is only a warning."""
        for name in self.rivals:
            try:
                if self._own_params(name):
                    self.wired(name)
            except InputError as error:
                warn(f'{error} That would stop "{name}", which does not run now.')

    def as_c(self, chosen: str, **options: Any) -> Source:
        options |= self.hardware | {"estimators": self.estimators}
        return as_c(self.plant, self._controllers[chosen], params=self.closed(chosen).params, **options)

    @property
    def hardware(self) -> dict[str, Any]:
        """As arguments of `close`."""
        return {"period": self._loop.period, "delay": self._loop.delay, "actuators": self._actuators}

    def linear(self, chosen: str, about: About) -> LinearLoop:
        timing, params = (self._loop.period, self._loop.delay), self.closed(chosen).params
        return LinearLoop(
            self.plant, self._controllers[chosen], *timing, self._actuators, about, self.estimators, params
        )

    def policies(self, name: str) -> list[control.Policy]:
        return [each for each in self._controllers.get(name, ()) if isinstance(each, control.Policy)]
