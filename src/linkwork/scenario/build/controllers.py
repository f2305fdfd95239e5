"""From a scenario's [[controller]] sections to controllers."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from linkwork import control
from linkwork.control.design.operating_point import Trim, levels
from linkwork.control.loop.closed_loop import measurable
from linkwork.control.loop.law import Controller, unit_of
from linkwork.errors import InputError, require_known, unknown
from linkwork.files.reading import read_table
from linkwork.model.names import as_names
from linkwork.model.system import System
from linkwork.scenario.build.inputs import announce_guess, possible_inputs, spare_inputs
from linkwork.scenario.build.signals import is_signal, signal, signal_in_si
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import Document
from linkwork.scenario.schema.fields import Section
from linkwork.scenario.schema.loops import ControllerSection, LogSection
from linkwork.units import to_si

_KINDS: dict[str, type[Controller]] = {
    "pid": control.PID,
    "lead_lag": control.LeadLag,
    "compensator": control.Compensator,
    "state_feedback": control.StateFeedback,
    "lqr": control.LQR,
    "lqg": control.LQG,
    "adaptive": control.Adaptive,
    "sliding_mode": control.SlidingMode,
    "h_infinity": control.HInfinity,
    "feedback_linearisation": control.FeedbackLinearisation,
    "backstepping": control.Backstepping,
    "swing_up": control.SwingUp,
    "mpc": control.MPC,
    "nonlinear_mpc": control.NonlinearMPC,
    "planned": control.Planned,
    "policy": control.Policy,
    "iterative": control.Iterative,
    "custom": control.Custom,
}
# The keys whose units follow from those of the measurement and the command.
_QUANTITIES = {"limits", "offset", "size", "effort", "error", "disturbance", "kp", "ki", "kd"}
_QUANTITIES |= {"filter", "zero", "pole", "rate", "pull", "bandwidth"}
_BY_SIGNAL = ("bounds", "final_bounds", "scales", "ranges")
_OBSERVER = ("measure", "process_noise", "measurement_noise")
_SINGLE = (control.PID, control.LeadLag, control.Compensator, control.HInfinity, control.Iterative)


class Workshop:
    """Builds controllers, and converts their sections to SI as it goes.

    A controller that does not say what it drives gets the spare input, if there is just one.
    """

    def __init__(
        self, sections: dict[str, ControllerSection], plant: System, document: Document, trim: Trim | None
    ) -> None:
        self._sections, self._plant, self._trim, self._seed = sections, plant, trim, document.seed
        self._spare, self._possible = spare_inputs(plant, document), possible_inputs(plant, document)
        self._used: set[str] = set()

    def team(self, name: str) -> tuple[list[Controller], set[str]]:
        """A controller and those that are part of it; and their names, with those of their outer loops."""
        self._used = set()
        return [self._built(each) for key, each in self._sections.items() if name in (key, each.part_of)], self._used

    def _built(self, section: ControllerSection, inner: ControllerSection | None = None, depth: int = 0) -> Controller:
        """The command of an outer controller is a value of what the `inner` one measures."""
        self._used.add(section.name)
        if depth > len(self._sections):
            raise InputError(f"{section.name}.target: there is an algebraic loop, in which it sets its own target.")
        outer = self._sections.get(section.target) if isinstance(section.target, str) else None
        with within(section.name, keyed=True):
            kind = _kind_of(section)
            driven = _followed(inner) if inner else as_names(section.drives or self._spare)
            given = self._arguments(section, "".join(_followed(section)[:1]), "".join(driven[:1]), bool(outer))
            given = _completed(kind, given, self._trim)
        if not inner and section.drives is None and len(self._spare) == 1:
            given["drives"] = self._spare
            if len(self._possible) > 1:
                announce_guess(f"{section.name}.drives", self._spare, self._possible, "its [[controller]]")
                section.drives = self._spare[0]
        if outer:
            given["target"] = self._built(outer, section, depth + 1)
        return kind(**given)

    def _arguments(self, section: ControllerSection, measured: str, driven: str, cascaded: bool) -> dict[str, Any]:
        for key in ("measure", "track"):
            require_known("signal", as_names(getattr(section, key) or []), measurable(self._plant), key=key)
        units, worked_out = self._plant.units, dict[str, Any]()
        for key, given in section.given().items():
            unit = unit_of(key, units.get(measured, ""), units.get(driven, ""))
            if key in ("target", "offset") and given == "trim":
                if not self._trim:
                    raise InputError.of(key, 'is "trim", but the scenario has no [trim].')
                worked_out[key] = levels(self._plant, self._trim, [measured if key == "target" else driven])[0]
            elif key == "target" and not cascaded:
                worked_out[key] = self._target(section, unit)
            elif key in _QUANTITIES or (key == "gain" and isinstance(given, str)):
                convert(section, key, unit)
            elif key in _BY_SIGNAL:
                converted = {name: _in_si(f"{key}.{name}", x, units.get(name, "")) for name, x in given.items()}
                setattr(section, key, converted)
            elif key == "model" and section.model:
                worked_out[key] = self._identified(section.model, as_names(section.drives or self._spare))
        return section.given("kind", "part_of") | worked_out

    def _identified(self, log: LogSection, inputs: list[str]) -> control.Linear:
        """The log has the columns t, the inputs and the outputs, under the plant's names."""
        table, names = read_table(log.file), [*inputs, *as_names(log.outputs)]
        steps = np.diff(table.seconds(table.time_name() or "t"))
        units = self._plant.units
        columns = np.column_stack([table.converted(name, units.get(name, "")) for name in names])
        if not len(steps) or np.ptp(steps) > 1e-3 * steps.mean():
            raise InputError.of("model", "needs a log with evenly spaced times.")
        departures = list(zip(names, (columns - levels(self._plant, self._trim, names)).T, strict=True))
        causes, effects = dict(departures[: len(inputs)]), dict(departures[len(inputs) :])
        return control.identify(causes, effects, steps.mean(), order=log.order)

    def _target(self, section: ControllerSection, unit: str) -> Any:
        def converted(given: object, unit: str) -> Any:
            if not is_signal(given):
                return to_si("target", given, unit)
            with within("target", keyed=True):
                return signal_in_si(given, unit)

        def built(given: Any, unit: str) -> Any:
            with within("target", keyed=True):
                return signal(given, unit, self._seed) if is_signal(given) else given

        if not isinstance(section.target, list):
            section.target = converted(section.target, unit)
            return built(section.target, unit)
        units = [self._plant.units.get(name, "") for name in _followed(section)] + [""] * len(section.target)
        section.target = list(map(converted, section.target, units))
        return list(map(built, section.target, units))


def _followed(section: ControllerSection) -> list[str]:
    return as_names(section.track or section.measure or [])


def _in_si(key: str, given: Any, unit: str) -> Any:
    """A number; or a pair, either end of which may be infinite."""
    if isinstance(given, list):
        return [each if each in (np.inf, -np.inf) else to_si(key, each, unit) for each in given]
    return to_si(key, given, unit)


def convert(section: Section, key: str, unit: str) -> None:
    setattr(section, key, (_in_si if key in ("limits", "effort") else to_si)(key, getattr(section, key), unit))


def _kind_of(section: ControllerSection) -> type[Controller]:
    if section.kind is None and section.name not in _KINDS:
        raise InputError.of("kind", f"is missing. Choose from: {', '.join(_KINDS)}.")
    if (kind := section.kind or section.name) not in _KINDS:
        raise unknown("kind", kind, _KINDS, key="kind")
    return _KINDS[kind]


def _completed(kind: type[Controller], given: dict[str, Any], trim: Trim | None) -> dict[str, Any]:
    """The arguments of the class, from the keys of the file."""

    def taken(*keys: str) -> dict[str, Any]:
        for key in keys:
            if key not in given:
                raise InputError.of(key, "is missing.")
        return {key: given.pop(key) for key in keys}

    fields = {field.name: field for field in dataclasses.fields(kind)}
    if "about" in fields:
        given["about"] = trim
        if "observer" in fields and "measure" not in fields and given.keys() & set(_OBSERVER):
            given["observer"] = control.Kalman(**taken(*_OBSERVER))
    if kind is control.Compensator:
        given["model"] = control.Linear.from_transfer(**taken("numerator", "denominator"))
    for key in given:
        if key not in fields:
            raise InputError.of(key, f"is not for a controller of the kind {kind.__name__}.")
    if kind in _SINGLE and isinstance(given.get("measure"), list):
        raise InputError.of("measure", "must be one name for this kind, and not a list.")
    return taken(*(name for name, field in fields.items() if field.default is dataclasses.MISSING)) | given
