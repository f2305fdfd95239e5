"""A scenario's controllers, and the loops that they make with its plant."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from linkwork import control
from linkwork.control.closing import measurable
from linkwork.control.export import Source, as_c
from linkwork.control.law import Controller, unit_of
from linkwork.control.operating import Trim, free_inputs, levels
from linkwork.errors import InputError, not_negative, positive, require_known, unknown
from linkwork.files.reading import read_table
from linkwork.model.names import as_names
from linkwork.model.system import System
from linkwork.scenario.inputs import is_signal, signal
from linkwork.scenario.places import located, within
from linkwork.scenario.schema import ControllerSection, Document, LogSection, LoopSection, Section, of_controller
from linkwork.scenario.values import with_params
from linkwork.units import factor, to_si

NO_CONTROLLER = "none"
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
_QUANTITIES = (
    "limits",
    "kp",
    "ki",
    "kd",
    "offset",
    "filter",
    "zero",
    "pole",
    "disturbance",
    "rate",
    "pull",
    "bandwidth",
    "error",
    "effort",
    "size",
)
_BY_SIGNAL = ("bounds", "final_bounds", "scales", "ranges")
_OBSERVER = ("measure", "process_noise", "measurement_noise")


class Loops:
    """`rivals` names the controllers that stand alone: those that are neither part of another nor its target."""

    def __init__(self, document: Document, plant: System, trim: Trim | None) -> None:
        self.plant, self._document, self._trim = plant, document, trim
        self._loop, self._sections = document.loop or LoopSection(), dict[str, ControllerSection]()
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
        self._used: set[str] = set()
        self._controllers = {name: self._team(name) for name in self.rivals}
        if idle := [name for name in self._sections if name not in self._used]:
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
            document, timing = self._document, self._loop.given("controller")
            try:
                loop = control.close(
                    self.plant, self._controllers[name], **timing, **self._hardware, seed=document.seed
                )
            except InputError as error:
                raise located(error, "loop.period" if error.key == "period" else error.key or name) from None
            stems = tuple(each for each in loop.params.keys() - self.plant.params.keys())
            heads = tuple(f"{own}." for own in self._sections if any(stem.startswith(f"{own}.") for stem in stems))
            params = {
                key: x for key, x in document.params.items() if key.startswith(heads) and of_controller(document, key)
            }
            self._closed[name] = with_params(loop, params, document.seed)
        return self._closed[name]

    def as_c(self, chosen: str, **options: Any) -> Source:
        options |= {"period": self._loop.period, "delay": self._loop.delay, "actuators": self._hardware["actuators"]}
        return as_c(self.plant, self._controllers[chosen], params=self.closed(chosen).params, **options)

    def _parts(self, title: str, kind: type) -> dict[str, Any]:
        parts, known = {}, measurable(self.plant) if title == "sensor" else self.plant.inputs
        for number, section in enumerate(getattr(self._document, title) or (), start=1):
            with within(f"{title}{number}", keyed=True):
                if section.name not in known:
                    raise unknown("signal" if title == "sensor" else "input", section.name, known, key="name")
                if section.name in parts:
                    raise InputError(f'name is "{section.name}", as that of an earlier one is.', key="name")
                unit = self.plant.units.get(section.name, "")
                for key in section.given("name", "lag"):
                    _convert(section, key, unit and f"{unit}/s" if key == "rate" else unit)
                parts[section.name] = kind(**section.given("name"))
        return parts

    def _team(self, name: str) -> list[Controller]:
        return [self._built(each) for key, each in self._sections.items() if name in (key, each.part_of)]

    def _built(self, section: ControllerSection, inner: ControllerSection | None = None, depth: int = 0) -> Controller:
        """The command of an outer controller is a value of what the `inner` one measures."""
        self._used.add(section.name)
        if depth > len(self._sections):
            raise InputError(f"{section.name}.target: there is an algebraic loop, in which it sets its own target.")
        outer = self._sections.get(section.target) if isinstance(section.target, str) else None
        with within(section.name, keyed=True):
            kind = _kind_of(section)
            driven = _followed(inner) if inner else as_names(section.drives or free_inputs(self.plant))
            given = self._arguments(section, "".join(_followed(section)[:1]), "".join(driven[:1]), bool(outer))
            given = _completed(kind, given, self._trim)
        if outer:
            given["target"] = self._built(outer, section, depth + 1)
        return kind(**given)

    def _arguments(self, section: ControllerSection, measured: str, driven: str, cascaded: bool) -> dict[str, Any]:
        for key in ("measure", "track"):
            require_known("signal", as_names(getattr(section, key) or []), measurable(self.plant), key=key)
        units, worked_out = self.plant.units, dict[str, Any]()
        for key, given in section.given().items():
            unit = unit_of(key, units.get(measured, ""), units.get(driven, ""))
            if key in ("target", "offset") and given == "trim":
                if not self._trim:
                    raise InputError(f'{key} is "trim", but the scenario has no [trim].', key=key)
                worked_out[key] = levels(self.plant, self._trim, [measured if key == "target" else driven])[0]
            elif key == "target" and not cascaded:
                worked_out[key] = self._target(section, unit)
            elif key in _QUANTITIES or (key == "gain" and isinstance(given, str)):
                _convert(section, key, unit)
            elif key in _BY_SIGNAL:
                setattr(
                    section, key, {name: _in_si(f"{key}.{name}", x, units.get(name, "")) for name, x in given.items()}
                )
            elif key == "model" and section.model:
                worked_out[key] = self._identified(section.model, as_names(section.drives or free_inputs(self.plant)))
        return section.given("kind", "part_of") | worked_out

    def _identified(self, log: LogSection, inputs: list[str]) -> control.Linear:
        """The log has the columns t, the inputs and the outputs, under the plant's names."""
        table, names = read_table(log.file), [*inputs, *as_names(log.outputs)]
        steps, units = np.diff(table.seconds(table.time_name() or "t")), self.plant.units
        columns = np.column_stack(
            [table.whole(name) * factor(name, table.unit(name), units.get(name, "")) for name in names]
        )
        if not len(steps) or np.ptp(steps) > 1e-3 * steps.mean():
            raise InputError("model needs a log with evenly spaced times.", key="model")
        departures = list(zip(names, (columns - levels(self.plant, self._trim, names)).T, strict=True))
        return control.identify(
            dict(departures[: len(inputs)]), dict(departures[len(inputs) :]), steps.mean(), order=log.order
        )

    def policies(self, name: str) -> list[control.Policy]:
        return [each for each in self._controllers.get(name, ()) if isinstance(each, control.Policy)]

    def _target(self, section: ControllerSection, unit: str) -> Any:
        def one(given: object, unit: str) -> Any:
            if not is_signal(given):
                return to_si("target", given, unit)
            with within("target", keyed=True):
                return signal(given, unit, self._document.seed)  # type: ignore[arg-type]

        if not isinstance(section.target, list):
            return one(section.target, unit)
        units = [self.plant.units.get(name, "") for name in _followed(section)] + [""] * len(section.target)
        return list(map(one, section.target, units))


def _followed(section: ControllerSection) -> list[str]:
    return as_names(section.track or section.measure or [])


def _in_si(key: str, given: Any, unit: str) -> Any:
    """A number; or a pair, either end of which may be infinite."""
    if isinstance(given, list):
        return [each if each in (np.inf, -np.inf) else to_si(key, each, unit) for each in given]
    return to_si(key, given, unit)


def _convert(section: Section, key: str, unit: str) -> None:
    setattr(section, key, (_in_si if key in ("limits", "effort") else to_si)(key, getattr(section, key), unit))


def _kind_of(section: ControllerSection) -> type[Controller]:
    if section.kind is None and section.name not in _KINDS:
        raise InputError(f"kind is missing. Choose from: {', '.join(_KINDS)}.", key="kind")
    if (kind := section.kind or section.name) not in _KINDS:
        raise unknown("kind", kind, _KINDS, key="kind")
    return _KINDS[kind]


def _completed(kind: type[Controller], given: dict[str, Any], trim: Trim | None) -> dict[str, Any]:
    """The arguments of the class, from the keys of the file."""

    def taken(*keys: str) -> dict[str, Any]:
        for key in keys:
            if key not in given:
                raise InputError(f"{key} is missing.", key=key)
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
            raise InputError(f"{key} is not for a controller of the kind {kind.__name__}.", key=key)
    if kind in (control.PID, control.LeadLag, control.Compensator, control.HInfinity, control.Iterative) and isinstance(
        given.get("measure"), list
    ):
        raise InputError("measure must be one name for this kind, and not a list.", key="measure")
    return taken(*(name for name, field in fields.items() if field.default is dataclasses.MISSING)) | given
