"""What all controllers share, and what each writes its update on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias, TypeVar

import casadi as ca
import numpy as np

from linkwork.control.loop.channel import Channel
from linkwork.control.loop.hardware import Range
from linkwork.control.loop.update import Update
from linkwork.errors import finite, listing, not_negative, positive
from linkwork.model.draft import Expression
from linkwork.model.settings import LIMITS, Limits, Setting, settings_of
from linkwork.model.signals import Signal, as_signal
from linkwork.model.structure import Structure

T = TypeVar("T")

# The controllers that a scenario can name, by their `kind`.
KINDS: dict[str, type[Controller]] = {}


@dataclass(frozen=True, kw_only=True)
class Controller(ABC):
    """The options that every controller has. A subclass that states its `kind` can be used in a scenario.

    Args:
        name: begins the names of its parameters and outputs; by default its kind, such as "pid".
        drives: the plant's input, or inputs, that it sets; needed if several are free of signals and no disturbances.
        limits: of its command: the largest size, or (lower, upper). They hold for every input that it drives,
            unless they are given by the inputs' names.
        period, delay: its own, in place of the loop's.
    """

    name: str | None = None
    drives: str | Sequence[str] | None = None
    limits: Annotated[Limits | Mapping[str, Limits], LIMITS] = None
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


class Law(Update):
    """One controller's Update, with its targets and its limits."""

    def __init__(self, channel: Channel, name: str, controller: Controller) -> None:
        super().__init__(channel, name, controller)
        self.controller = controller
        # What each command may be without meeting a limit.
        self.ranges: list[Range] = []
        # The same without what changes from sample to sample.
        self.limits: list[Range] = []
        # An optimiser's command is never cut, so it counts as saturated when it lies on a limit.
        self.plans_within_limits = False
        self.outer: dict[str, Controller] = {}
        self.command_unit = channel.units[0]

    def commands(self) -> list[Expression]:
        """Have the controller write its update."""
        for key, setting in settings_of(self.controller).items():
            idle = map(np.asarray, (getattr(type(self.controller), key, None), None, ()))
            if setting.refusal and not any(np.array_equal(getattr(self.controller, key), each) for each in idle):
                raise self.refuse(key, setting.refusal)
        return [ca.SX(each) for each in self.controller._command(self)]

    def single(self, measure: str) -> Expression:
        """The reading of a controller that has one measurement and one command. Its unit goes into the settings'."""
        if len(self.drives) != 1:
            raise self.refuse("drives", f"must be one input, but is {list(self.drives)}.")
        reading, self.measured_unit = self.read(measure), self.plant.units.get(measure, "")
        return reading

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

    def show_error(self, error: Expression) -> None:
        self.show("error", error, self.measured_unit)
        self.draft.declare(Structure(errors=(f"{self.name}.error",)))
