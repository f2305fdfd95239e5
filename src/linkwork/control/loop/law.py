"""What all controllers share, and what each writes its update on."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import casadi as ca

from linkwork.control.loop.hardware import Limits, Range
from linkwork.errors import InputError, finite, listing
from linkwork.model.draft import Expression
from linkwork.model.signals import Signal, as_signal
from linkwork.model.system import Rule

if TYPE_CHECKING:
    from linkwork.control.loop.channel import Channel, Duration

# The unit of each setting, in those of the measurement and the command.
_UNITS = (
    dict.fromkeys(["period", "delay", "filter", "lag", "duration", "lead", "step"], "s")
    | dict.fromkeys(["zero", "pole", "bandwidth"], "rad/s")
    | dict.fromkeys(["limits", "offset", "disturbance", "effort", "size"], "{u}")
    | dict.fromkeys(["kp", "gain"], "{u}/({y})")
    | {"ki": "{u}/({y}*s)", "kd": "{u}*s/({y})", "target": "{y}", "error": "{y}", "rate": "1/s^2", "pull": "1/s"}
)


def unit_of(setting: str, y: str, u: str) -> str:
    """The unit of a setting, or none if it depends on one that is not known."""
    pattern = _UNITS.get(setting, "")
    return "" if ("{y}" in pattern and not y) or ("{u}" in pattern and not u) else pattern.format(y=y, u=u)


@dataclass(frozen=True, kw_only=True)
class Controller(ABC):
    """The options that every controller has.

    Args:
        name: begins the names of its parameters and outputs; by default its kind, such as "pid".
        drives: the plant's input, or inputs, that it sets; needed if there is more than one without a signal.
        limits: of its command: the largest size, or (lower, upper). They hold for every input that it drives; for
            an input's own, give that an `Actuator`.
        period, delay: its own, in place of the loop's.
    """

    name: str | None = None
    drives: str | Sequence[str] | None = None
    limits: Limits = None
    period: float | None = None
    delay: float | None = None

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


class Law:
    """One controller's view of its loop. Its settings become parameters, and what it keeps becomes modes."""

    def __init__(self, channel: Channel, name: str) -> None:
        self.channel, self.name = channel, name
        self.draft, self.plant, self.drives = channel.draft, channel.plant, channel.drives
        self.read = channel.read
        # What each command may be without meeting a limit.
        self.ranges: list[Range] = []
        # The same without what changes from sample to sample.
        self.limits: list[Range] = []
        # An optimiser's command is never cut, so it counts as saturated when it lies on a limit.
        self.plans_within_limits = False
        self.outer: dict[str, Controller] = {}
        self._y = ""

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
        reading, self._y = self.read(measure), self.plant.units.get(measure, "")
        return reading

    def unit(self, setting: str, y: str | None = None, drive: int = 0) -> str:
        return unit_of(setting, self._y if y is None else y, self.channel.units[drive])

    def param(self, key: str, value: object, rule: Rule = finite, unit: str | None = None) -> Expression:
        return self.draft.param(f"{self.name}.{key}", value, self.unit(key) if unit is None else unit, rule)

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
        return self.draft.input(name, self._y if unit is None else unit, 0.0 if varies else finite(name, given))

    def followed(self, given: Target, key: str, unit: str) -> Expression:
        """A target whose dependence on time can be differentiated. Only a number or a controller is an input."""
        if isinstance(given, Controller) or not (isinstance(given, Signal) or callable(given)):
            return self.target(given, key, unit)
        value = as_signal(given)._express(f"{self.name}.{key}", unit, self.draft)
        self.draft.output(f"{self.name}.{key}", value, unit)
        return value

    def per_tracked(self, names: Sequence[str], targets: Sequence[Any]) -> list[tuple[Any, str, str]]:
        """For each tracked name: its target, the key of that, and its unit."""
        if len(targets) != len(names):
            raise self.refuse("target", f"must have a value for each of {listing(names)}.")
        keys = ["target"] if len(names) == 1 else [f"target.{name}" for name in names]
        return list(zip(targets, keys, (self.plant.units.get(name, "") for name in names), strict=True))

    def keep(self, start: Any = 0.0, shown: str | None = None, unit: str = "", *, label: str = "kept") -> Cell:
        """With `shown`, it is also an output."""
        self.require_samples()
        name, mode = self.draft.hidden_mode(f"{self.name}.{label}")
        if shown:
            self.draft.output(f"{self.name}.{shown}", mode, unit)
        zero = isinstance(start, int | float) and start == 0
        value = mode if zero else ca.if_else(self.channel.sample == 0, start, mode)
        return Cell(value, lambda new: self.channel.jump.update({name: new}))

    def keep_first(self, value: Expression) -> Expression:
        """The value as it was at the first sample."""
        cell = self.keep(value)
        cell.set(cell.value)
        return cell.value

    def show(self, key: str, value: Expression, unit: str = "") -> None:
        self.draft.output(f"{self.name}.{key}", self.channel.hold(value), unit)
