"""The controllers that set the same inputs, with their clock and their actuators."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import casadi as ca

from linkwork.control.loop.hardware import Actuator, Range, any_of
from linkwork.control.loop.law import Controller, Law
from linkwork.errors import InputError, not_negative, positive
from linkwork.model.draft import Draft, Expression, Sampling
from linkwork.model.hybrid import sampling
from linkwork.model.structure import Structure
from linkwork.model.system import System


@dataclass(frozen=True)
class Duration:
    """A parameter, with the value that designs are made for."""

    nominal: float
    symbol: Expression


class Channel:
    """Without a period it has no samples, and its commands follow the readings at every moment."""

    def __init__(
        self,
        draft: Draft,
        plant: System,
        drives: Sequence[str],
        timing: tuple[Duration | None, Duration | None],
        sense: Callable[[Channel, str], Expression],
    ) -> None:
        self.draft, self.plant, self.drives, (self.period, self.delay) = draft, plant, drives, timing
        self._sense = sense
        self.measured: dict[str, Expression] = {}
        self.resting = [plant.defaults.get(name, 0.0) for name in drives]
        self.units = [plant.units.get(name) or draft.units.get(name, "") for name in drives]
        # The inputs that it sees at once, each with the name that it sees them through.
        self.needs: dict[str, str] = {}
        self.controllers: Mapping[str, Controller] = {}
        self.laws: list[Law] = []
        self.samplings: list[Sampling] = []
        self.jump: dict[str, Expression] = {}
        self.sample: Expression = 0
        # What each input becomes; and its command, which is the same but for the actuator's lag.
        self.wires: dict[str, Expression] = {}
        self.commands: dict[str, Expression] = {}
        # For each input, whether a limit cuts its command, or that of an outer loop.
        self.saturated: dict[str, Expression] = {}
        if self.period:
            own, self.sample = sampling.every(draft, self.period.symbol)
            self.samplings, self.jump = [own], own.jump
            self._held = [draft.hidden_mode(name) for name in drives]
            self.last = [
                self._since_start(mode, rest) for (_, mode), rest in zip(self._held, self.resting, strict=True)
            ]

    def read(self, name: str) -> Expression:
        if name not in self.measured:
            self.measured[name] = self._sense(self, name)
        return self.measured[name]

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

    def write(self, controllers: Mapping[str, Controller], actuators: Mapping[str, Actuator], limited: bool) -> None:
        """The controllers' commands add up. Each is told what room the others leave it, against wind-up."""
        self.controllers = controllers
        hardware = [actuators.get(name, Actuator()) for name in self.drives]
        stops = [
            Range.declare(self.draft, name, each.limits, unit).within(self._plant_range(name)) if limited else Range()
            for name, each, unit in zip(self.drives, hardware, self.units, strict=True)
        ]
        rooms = [
            self._room(number, each, stops[number]) if limited else Range() for number, each in enumerate(hardware)
        ]
        shared = bool(self.period) and len(controllers) > 1
        cells = {name: [self.draft.hidden_mode() for _ in self.drives] for name in controllers} if shared else {}
        parts = {name: [mode for _, mode in each] for name, each in cells.items()}
        cut: list[Expression] = [0] * len(self.drives)
        for name, controller in controllers.items():
            own = Range.declare(self.draft, name, controller.limits if limited else None, self.units[0])
            self.laws.append(law := Law(self, name))
            law.limits = [each.within(own) for each in stops]
            for number, room in enumerate(rooms):
                law.ranges.append(room.less(sum(parts[other][number] for other in parts if other != name)).within(own))
            wanted = [ca.SX(each) for each in controller._command(law)]
            parts[name] = [own.clip(each) for each in wanted]
            cut = [any_of([so_far, own.under(x), own.over(x)]) for so_far, x in zip(cut, wanted, strict=True)]
            if law.plans_within_limits:
                cut = [
                    any_of([so_far, room.reached(x)]) for so_far, room, x in zip(cut, law.ranges, wanted, strict=True)
                ]
            self.jump |= {key: part for (key, _), part in zip(cells.get(name, ()), parts[name], strict=False)}
        for number, (name, room) in enumerate(zip(self.drives, rooms, strict=True)):
            total = functools.reduce(operator.add, (each[number] for each in parts.values()))
            saturated = any_of([cut[number], room.under(total), room.over(total)])
            self.saturated[name] = saturated if saturated.is_zero() else self.hold(saturated)
            if name in self.plant.inputs and limited:
                self.draft.output(flag := f"{name}.saturated", self.saturated[name])
                self.draft.declare(Structure(driven_inputs={name: flag}))
            self._deliver(number, room.clip(total), hardware[number].lag if limited else None)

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

    def _room(self, number: int, actuator: Actuator, room: Range) -> Range:
        name, unit = self.drives[number], self.units[number]
        if not self.period and (actuator.rate or actuator.lag):
            raise InputError.of("period", f'is missing: the rate and lag of "{name}" act at samples.')
        if not (self.period and actuator.rate):
            return room
        most = self.draft.param(f"{name}.rate", actuator.rate, unit and f"{unit}/s", positive) * self.period.symbol
        return Range(self.last[number] - most, self.last[number] + most).within(room)

    def _deliver(self, number: int, command: Expression, lag: float | None) -> None:
        draft, name = self.draft, self.drives[number]
        self.wires[name] = self.commands[name] = command
        if not self.period:
            return
        self.jump[self._held[number][0]] = command
        self.wires[name] = self.commands[name] = goal = self.last[number]
        if lag:
            # Between samples the lag has a closed form. So it adds no state, and however short, no stiffness.
            constant = draft.param(f"{name}.lag", lag, "s", not_negative)
            (gap_name, gap), since = draft.hidden_mode(), self.hold(draft.t)
            decay = ca.exp(ca.fmax(draft.t - since, 0) * (-1 / constant))
            self.wires[name] = goal + ca.if_else(constant > 0, gap * decay, 0)
            self.jump[gap_name] = self.wires[name] - command
            draft.output(f"{name}.command", goal, self.units[number])
