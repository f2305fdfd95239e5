"""What all controllers share, and what each writes its update on."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias, TypeVar

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.linear import Linear
from linkwork.control.design.local_model import LocalModel
from linkwork.control.design.operating_point import About, levels
from linkwork.control.loop.channel import Channel, Duration
from linkwork.control.loop.hardware import Range
from linkwork.errors import InputError, finite, listing, not_negative, positive
from linkwork.model.draft import Expression, column, elements
from linkwork.model.settings import LIMITS, Limits, Setting, as_param, settings_of
from linkwork.model.signals import Signal, as_signal
from linkwork.model.structure import Structure
from linkwork.model.system import Rule, System

T = TypeVar("T")

# The controllers that a scenario can name, by their `kind`.
KINDS: dict[str, type[Controller]] = {}


@dataclass(frozen=True, kw_only=True)
class Controller(ABC):
    """The options that every controller has. A subclass that states its `kind` can be used in a scenario.

    Args:
        name: begins the names of its parameters and outputs; by default its kind, such as "pid".
        drives: the plant's input, or inputs, that it sets; needed if several are free of signals and no disturbances.
        limits: of its command: the largest size, or (lower, upper). They hold for every input that it drives; for
            an input's own, give that an `Actuator`.
        period, delay: its own, in place of the loop's.
    """

    name: str | None = None
    drives: str | Sequence[str] | None = None
    limits: Annotated[Limits, LIMITS] = None
    period: Annotated[float | None, Setting("s", positive)] = None
    delay: Annotated[float | None, Setting("s", not_negative)] = None

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            KINDS[kind] = cls

    @abstractmethod
    def _command(self, law: Law) -> list[Expression]:
        """Write one sample's update on `law`, and return the command for each input, before any limit."""


# A number, a signal or function of time, or an outer controller whose command it is.
Target: TypeAlias = float | Signal | Callable[[float], float] | Controller


@dataclass
class Cell:
    """A number that a controller keeps: its `value` from the last sample, or `start` at the first."""

    value: Expression
    set: Callable[[Expression], None]

    @staticmethod
    def stack(cells: Sequence[Cell]) -> Cell:
        """Several as one column."""

        def store(values: Expression) -> None:
            for cell, value in zip(cells, elements(ca.densify(values)), strict=True):
                cell.set(value)

        return Cell(column(cell.value for cell in cells), store)


class Law:
    """One controller's view of its loop. Its settings become parameters, and what it keeps becomes modes."""

    def __init__(self, channel: Channel, name: str, controller: Controller) -> None:
        self.channel, self.name, self.controller = channel, name, controller
        self.draft, self.plant, self.drives = channel.draft, channel.plant, channel.drives
        self.read = channel.read
        # What each command may be without meeting a limit.
        self.ranges: list[Range] = []
        # The same without what changes from sample to sample.
        self.limits: list[Range] = []
        # An optimiser's command is never cut, so it counts as saturated when it lies on a limit.
        self.plans_within_limits = False
        self.outer: dict[str, Controller] = {}
        self.measured_unit, self.command_unit = "", channel.units[0]

    def commands(self) -> list[Expression]:
        """Have the controller write its update."""
        for key, setting in settings_of(self.controller).items():
            idle = map(np.asarray, (getattr(type(self.controller), key, None), None, ()))
            if setting.refusal and not any(np.array_equal(getattr(self.controller, key), each) for each in idle):
                raise self.refuse(key, setting.refusal)
        return [ca.SX(each) for each in self.controller._command(self)]

    def refuse(self, key: str, problem: str) -> InputError:
        return InputError.of(f"{self.name}.{key}", problem)

    @contextlib.contextmanager
    def designing(self) -> Iterator[None]:
        """The errors of a design in this block become this controller's."""
        try:
            yield
        except InputError as error:
            if error.is_of_key:
                raise self.refuse(str(error.key), error.problem) from None
            raise error.inside(self.name, key=self.name) from None

    def require_samples(self) -> Duration:
        """Whatever uses the period, or keeps anything, needs a sampled loop."""
        if self.channel.period is None:
            raise InputError.of("period", f'is missing: "{self.name}" keeps values from sample to sample.')
        return self.channel.period

    @property
    def period(self) -> Expression:
        return self.require_samples().symbol

    @property
    def nominal_period(self) -> float:
        """The period that designs are made for; zero in a continuous loop."""
        return self.channel.period.nominal if self.channel.period else 0.0

    @property
    def nominal_delay(self) -> float:
        return self.channel.delay.nominal if self.channel.delay else 0.0

    def single(self, measure: str) -> Expression:
        """The reading of a controller that has one measurement and one command. Its unit goes into the settings'."""
        if len(self.drives) != 1:
            raise self.refuse("drives", f"must be one input, but is {list(self.drives)}.")
        reading, self.measured_unit = self.read(measure), self.plant.units.get(measure, "")
        return reading

    def setting(self, key: str) -> Expression:
        """A setting of the controller as a parameter, with the unit and the rule that its field declares."""
        return as_param(self.draft, self.name, self.controller, key, y=self.measured_unit, u=self.command_unit)

    def param(self, key: str, value: object, rule: Rule = finite, unit: str = "") -> Expression:
        """A parameter that is no setting, such as a gain that was designed."""
        return self.draft.param(f"{self.name}.{key}", value, unit, rule)

    def vector(self, values: Floats) -> Expression:
        return column(map(self.draft.constant, values))

    def local_model(self, about: About, model: System | Linear | None = None) -> LocalModel:
        """What to design on: the plant, or a `model` in its place."""
        if isinstance(model, Linear):
            shared = [name for name in (*model.states, *model.inputs, *model.outputs) if name in self.plant.names]
            model, about = model.system(dict(zip(shared, levels(self.plant, about, shared), strict=True))), None
        if not isinstance(model, System | None):
            raise self.refuse("model", f"must be a System or a Linear, but is {model!r:.200}.")
        if others := [name for name in self.drives if name not in (model or self.plant).inputs]:
            raise self.refuse("drives", f'is "{others[0]}", but feedback from the state needs an input of the plant.')
        return LocalModel(model or self.plant, about, self.drives, self.nominal_period)

    def plant_param(self, name: str) -> Expression:
        """The value that the plant was described with. A run that changes the plant does not tell the controller."""
        return self.draft.constant(self.plant.params[name])

    def target(self, given: Target, key: str = "target", unit: str | None = None) -> Expression:
        """A target is an input of the loop, so that a run can give it another value or a signal."""
        name = f"{self.name}.{key}"
        varies = isinstance(given, Signal | Controller) or callable(given)
        if isinstance(given, Controller):
            self.outer[name] = given
        elif varies:
            self.draft.signals[name] = as_signal(given)  # type: ignore[arg-type]
        self.channel.needs[name] = name
        return self.draft.input(
            name, self.measured_unit if unit is None else unit, 0.0 if varies else finite(name, given)
        )

    def followed(self, given: Target, key: str, unit: str) -> Expression:
        """A target whose dependence on time can be differentiated. Only a number or a controller is an input."""
        if isinstance(given, Controller) or not (isinstance(given, Signal) or callable(given)):
            return self.target(given, key, unit)
        value = as_signal(given)._express(f"{self.name}.{key}", unit, self.draft)
        self.draft.output(f"{self.name}.{key}", value, unit)
        return value

    def per_tracked(self, names: Sequence[str], targets: Sequence[T]) -> list[tuple[T, str, str]]:
        """For each tracked name: its target, the key of that, and its unit."""
        if len(targets) != len(names):
            raise self.refuse("target", f"must have a value for each of {listing(names)}.")
        keys = ["target"] if len(names) == 1 else [f"target.{name}" for name in names]
        return list(zip(targets, keys, (self.plant.units.get(name, "") for name in names), strict=True))

    def keep(self, start: Expression = 0.0, shown: str | None = None, unit: str = "", *, label: str = "kept") -> Cell:
        """With `shown`, it is also an output."""
        self.require_samples()
        name, mode = self.draft.hidden_mode(f"{self.name}.{label}")
        if shown:
            self.draft.output(f"{self.name}.{shown}", mode, unit)
        zero = isinstance(start, int | float) and start == 0
        value = mode if zero else ca.if_else(self.channel.sample == 0, start, mode)
        return Cell(value, lambda new: self.channel.jump.update({name: new}))

    def keep_column(self, size: int, label: str = "kept") -> Cell:
        return Cell.stack([self.keep(label=label) for _ in range(size)])

    def keep_first(self, value: Expression) -> Expression:
        """The value as it was at the first sample."""
        cell = self.keep(value)
        cell.set(cell.value)
        return cell.value

    def show(self, key: str, value: Expression, unit: str = "") -> None:
        self.draft.output(f"{self.name}.{key}", self.channel.hold(value), unit)

    def show_error(self, error: Expression) -> None:
        self.show("error", error, self.measured_unit)
        self.draft.declare(Structure(errors=(f"{self.name}.error",)))
