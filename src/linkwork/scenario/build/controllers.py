"""From a scenario's [[controller]] sections, in SI, to controllers."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from linkwork import control
from linkwork.control.design.operating_point import Trim, levels
from linkwork.control.loop.filters import Filter
from linkwork.control.loop.law import Controller
from linkwork.errors import InputError
from linkwork.files.tables.record import Record
from linkwork.model.names import as_names
from linkwork.model.settings import Role, required_of, settings_of
from linkwork.model.system import System
from linkwork.scenario.build.inputs import spare_inputs
from linkwork.scenario.build.loop_units import TRIM, converted_targets
from linkwork.scenario.build.signals import signal
from linkwork.scenario.build.tables import open_table
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.loops import COEFFICIENTS, ControllerSection, EstimatorSection, LogSection


class ControllerBuilder:
    """A controller that does not say what it drives gets the spare input, if there is just one."""

    def __init__(self, document: Document, plant: System, trim: Trim | None) -> None:
        self._sections = {section.name: section for section in document.controller or ()}
        self._plant, self._trim, self._seed, self._spare = plant, trim, document.seed, spare_inputs(plant, document)

    def team(self, name: str) -> list[Controller]:
        """A controller and those that are part of it."""
        return [self._built(each) for key, each in self._sections.items() if name in (key, each.part_of)]

    def estimator(self, section: EstimatorSection) -> Filter:
        given = section.given("kind")
        if missing := [key for key in required_of(section.made) if key not in given]:
            raise InputError.of(f"{section.name}.{missing[0]}", "is missing.")
        points = (key for key, each in settings_of(section.made).items() if each.role is Role.OPERATING_POINT)
        return section.made(**given, **dict.fromkeys(points, self._trim))

    def _built(self, section: ControllerSection, inner: ControllerSection | None = None, depth: int = 0) -> Controller:
        if depth > len(self._sections):
            raise InputError(f"{section.name}.target: there is an algebraic loop, in which it sets its own target.")
        with within(section.name, keyed=True):
            given = self._arguments(section, inner.followed if inner else as_names(section.drives or self._spare))
        if not inner and section.drives is None and len(self._spare) == 1:
            given["drives"] = self._spare
        for key, target in section.with_role(Role.TARGET).items():
            if isinstance(target, str) and target in self._sections:
                given[key] = self._built(self._sections[target], section, depth + 1)
        return section.made(**given)

    def _arguments(self, section: ControllerSection, driven: list[str]) -> dict[str, Any]:
        """Those of the class, from the keys of the file."""
        given, settings = section.given("kind", "part_of"), settings_of(section.made)

        def taken(keys: Iterable[str]) -> dict[str, Any]:
            if missing := [key for key in keys if key not in given]:
                raise InputError.of(missing[0], "is missing.")
            return {key: given.pop(key) for key in keys}

        for key, setting in settings.items():
            match setting.role, given.get(key):
                case Role.OPERATING_POINT, _:
                    given[key] = self._trim
                case Role.OBSERVER, _ if given.keys() & settings_of(control.Kalman).keys() - settings.keys():
                    given[key] = control.Kalman(**taken(settings_of(control.Kalman)))
                case Role.TRANSFER_FUNCTION, _:
                    given[key] = control.Linear.from_transfer(**taken(COEFFICIENTS))
                case Role.PLANT_MODEL, dict():
                    given[key] = self._identified(key, getattr(section, key), as_names(section.drives or self._spare))
                case Role.MEASURED, list() if setting.written is str:
                    raise InputError.of(key, "must be one name for this kind, and not a list.")
                case Role.TARGET | Role.OFFSET, value if value == TRIM:
                    given[key] = self._in_trim(key, section.followed if setting.role is Role.TARGET else driven)
                case Role.TARGET, dict() | list():
                    given[key] = converted_targets(section, key, self._plant, partial(signal, seed=self._seed))
        return taken(required_of(section.made)) | given

    def _in_trim(self, key: str, names: list[str]) -> float:
        if not self._trim:
            raise InputError.of(key, 'is "trim", but the scenario has no [trim].')
        return levels(self._plant, self._trim, ["".join(names[:1])])[0]

    def _identified(self, key: str, log: LogSection, inputs: list[str]) -> control.Linear:
        """The log has the columns t, the inputs and the outputs, under the plant's names."""
        units, names = self._plant.units, [*inputs, *as_names(log.outputs)]
        record = Record(open_table(log.file, log.given()))
        steps = np.diff(record.t)
        columns = np.column_stack([record.whole(name, units.get(name, "")) for name in names])
        if not len(steps) or np.ptp(steps) > 1e-3 * steps.mean():
            raise InputError.of(key, "needs a log with evenly spaced times.")
        departures = list(zip(names, (columns - levels(self._plant, self._trim, names)).T, strict=True))
        causes, effects = dict(departures[: len(inputs)]), dict(departures[len(inputs) :])
        return control.identify(causes, effects, steps.mean(), order=log.order)
