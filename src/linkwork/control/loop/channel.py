"""The inputs that some controllers set together, with their clock and their actuators."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import casadi as ca

from linkwork.control.loop.hardware import Actuator, Range, any_of
from linkwork.errors import InputError, positive
from linkwork.model.draft import Draft, Expression, Sampling, column, elements
from linkwork.model.hybrid import sampling
from linkwork.model.settings import as_param
from linkwork.model.structure import Structure
from linkwork.model.system import System


@dataclass(frozen=True)
class Duration:
    """A parameter, with the value that designs are made for."""

    name: str
    nominal: float
    symbol: Expression


class Senses(Protocol):
    """What a channel gets when it reads a signal, and in a continuous loop the signal's derivative."""

    def value(self, channel: Channel, name: str) -> Expression: ...

    def slope(self, channel: Channel, name: str) -> Expression: ...


class Channel:
    """Without a period it has no samples, and its commands follow the readings at every moment."""

    sets_commands = True

    def __init__(
        self,
        draft: Draft,
        plant: System,
        drives: Sequence[str],
        timing: tuple[Duration | None, Duration | None],
        senses: Senses,
    ) -> None:
        self.draft, self.plant, self.drives, (self.period, self.delay) = draft, plant, drives, timing
        self._senses = senses
        self.measured: dict[str, Expression] = {}
        self.resting = [plant.defaults.get(name, 0.0) for name in drives]
        self.units = [plant.units.get(name) or draft.units.get(name, "") for name in drives]
        # The inputs that it sees at once, each with the name that it sees them through.
        self.needs: dict[str, str] = {}
        self.controllers: list[str] = []  # The last is the one that is writing its update.
        self.samplings: list[Sampling] = []
        self.earliest: list[Sampling] = []
        self.states: list[str] = []
        self.jump: dict[str, Expression] = {}
        self.sample: Expression = 0
        # What each input becomes; and its command, which is the same but for the actuator's lag.
        self.wires: dict[str, Expression] = {}
        self.commands: dict[str, Expression] = {}
        # For each input, whether a limit cuts its command, or that of an outer loop.
        self.saturated: dict[str, Expression] = {}
        # The commands that are acting. If they are not held, these stand for them until they are known.
        self.last = [ca.SX.sym("u") for _ in drives]
        if self.period:
            own, self.sample = sampling.every(draft, self.period.symbol)
            self.samplings, self.jump = [own], own.jump
        if self.period and self.sets_commands:
            self._held = [draft.hidden_mode(name) for name in drives]
            self.last = [
                self._since_start(mode, rest) for (_, mode), rest in zip(self._held, self.resting, strict=True)
            ]

    def read(self, name: str) -> Expression:
        if name not in self.measured:
            self.measured[name] = self._senses.value(self, name)
        return self.measured[name]

    def slope(self, name: str) -> Expression:
        return self._senses.slope(self, name)

    def before_commands(self, value: Expression) -> Expression:
        """The value as it is at a sample, before any channel has set its commands."""
        assert self.period
        self.earliest = self.earliest or [sampling.every(self.draft, self.period.symbol)[0]]
        name, mode = self.draft.hidden_mode()
        self.earliest[0].jump[name] = value
        return mode

    def _was_given(self, commands: Expression, given: Expression) -> None:
        """Put what was `given` in place of some symbols of `last`."""
        for table, names in ((self.jump, list(self.jump)), (self.draft.rates, self.states)):
            table.update(
                zip(names, elements(ca.substitute(column(map(table.get, names)), commands, given)), strict=True)
            )

    def _since_start(self, mode: Expression, resting: float) -> Expression:
        return ca.if_else(self.sample == 0, self.draft.constant(resting), mode) if resting else mode

    @functools.cached_property
    def delay_line(self) -> sampling.DelayLine:
        assert self.period and self.delay
        line = sampling.DelayLine(self.draft, self.period.symbol, self.delay.symbol)
        self.samplings.insert(0, line.sampling)
        return line

    def held_names(self) -> dict[str, str]:
        """The mode in which each command is held."""
        return {drive: name for drive, (name, _) in zip(self.drives, self._held, strict=True)}

    def hold(self, value: Expression) -> Expression:
        """The value as it was at the last sample."""
        if not self.period:
            return value
        name, mode = self.draft.hidden_mode()
        self.jump[name] = value
        return mode

    def room(self, actuators: Sequence[Actuator]) -> tuple[list[Range], list[Range]]:
        """For each input: the limits of its actuator and of the plant; and what its rate leaves of those just now."""
        stops = [
            Range.declare(self.draft, name, each.limits, unit).within(self._plant_range(name))
            for name, each, unit in zip(self.drives, actuators, self.units, strict=True)
        ]
        return stops, [self._reachable(number, each, stops[number]) for number, each in enumerate(actuators)]

    def show_saturation(self, name: str) -> None:
        self.draft.output(flag := f"{name}.saturated", self.saturated[name])
        self.draft.declare(Structure(driven_inputs={name: flag}))

    def follow(self, outer: Channel) -> None:
        """It counts as saturated also while the channel that sets one of its targets is."""
        for name, own in self.saturated.items():
            self.saturated[name] = any_of([own, *outer.saturated.values()])
            if flag := self.draft.structure.driven_inputs.get(name):
                self.draft.outputs[flag] = self.saturated[name]

    def _plant_range(self, name: str) -> Range:
        """What the plant itself keeps an input within, such as a robot joint's effort limit."""
        if (size := self.plant.structure.limits.get(name)) is None:
            return Range()
        if isinstance(size, str):
            if size not in self.draft.names():  # Exported code is drafted without its plant.
                self.draft.param(size, self.plant.params[size], self.plant.units.get(size, ""), positive)
            size = self.draft.names()[size]
        return Range(-ca.SX(size), ca.SX(size))

    def _reachable(self, number: int, actuator: Actuator, room: Range) -> Range:
        name, unit = self.drives[number], self.units[number]
        if not self.period and (actuator.rate or actuator.lag):
            raise InputError.of("period", f'is missing: the rate and lag of "{name}" act at samples.')
        if not (self.period and actuator.rate):
            return room
        most = as_param(self.draft, name, actuator, "rate", u=unit) * self.period.symbol
        return Range(self.last[number] - most, self.last[number] + most).within(room)

    def deliver(self, number: int, command: Expression, actuator: Actuator) -> None:
        draft, name = self.draft, self.drives[number]
        self.wires[name] = self.commands[name] = command
        if not self.period:
            self._was_given(self.last[number], ca.SX(command))
            return
        self.jump[self._held[number][0]] = command
        self.wires[name] = self.commands[name] = goal = self.last[number]
        if actuator.lag:
            # Between samples the lag has a closed form. So it adds no state, and however short, no stiffness.
            constant = as_param(draft, name, actuator, "lag")
            (gap_name, gap), since = draft.hidden_mode(), self.hold(draft.t)
            decay = ca.exp(ca.fmax(draft.t - since, 0) * (-1 / constant))
            self.wires[name] = goal + ca.if_else(constant > 0, gap * decay, 0)
            self.jump[gap_name] = self.wires[name] - command
            draft.output(f"{name}.command", goal, self.units[number])


class Listener(Channel):
    """An estimator's. Its samples come before the controllers', and it is only told the commands of `drives`."""

    sets_commands = False

    def hear(self, last: Mapping[str, Expression]) -> None:
        self._was_given(column(self.last), column(last[name] for name in self.drives))
