"""How a loop gets the plant's values: through its sensors, or as symbols where there is no plant."""

from collections.abc import Mapping
from typing import NamedTuple

import casadi as ca

from linkwork.control.loop.channel import Channel, Duration, Senses
from linkwork.control.loop.hardware import Actuator, Sensor, reading
from linkwork.errors import InputError, require_known
from linkwork.model.draft import Draft, Expression, used
from linkwork.model.system import System


def measurable(plant: System) -> list[str]:
    return [*plant.states, *plant.outputs, *plant.inputs]


def _require_measurable(channel: Channel, name: str) -> None:
    require_known("signal", [name], measurable(channel.plant), key=f"{channel.controllers[-1]}.measure")


def _is_early(channel: Channel, name: str) -> bool:
    """Whether it is read just before the commands change."""
    return bool(channel.period) and (name in channel.plant.structure.latched or not channel.sets_commands)


class Sensors:
    """The plant's values as a controller gets them: late, and with their flaws."""

    def __init__(self, draft: Draft, sensors: Mapping[str, Sensor], actuators: Mapping[str, Actuator]) -> None:
        self._draft, self._values, self.seed = draft, draft.names(), None
        self._flaws = {name: {"resolution": 1.0} for name in draft.structure.counted}
        for name, sensor in sensors.items():
            self._flaws[name] = self._flaws.get(name, {}) | sensor._declare(draft, name)
        lagging = {name for name, actuator in actuators.items() if actuator.lag}
        self._direct = {name: symbol for name, symbol in draft.inputs.items() if name not in lagging}

    def value(self, channel: Channel, name: str) -> Expression:
        _require_measurable(channel, name)
        value, flaws = ca.SX(self._values[name]), self._flaws.get(name, {})
        if "noise" in flaws and not channel.period:
            raise InputError.of("period", f'is missing: the noise on "{name}" is drawn at samples.')
        if channel.delay:
            value = channel.delay_line.delayed(value, channel.sample)
        elif not _is_early(channel, name):
            channel.needs |= dict.fromkeys(used(value, self._direct), name)
        elif channel.sets_commands:
            value = channel.before_commands(value)
        return reading(self._draft, name, value, flaws, self.seed, channel.sample)

    def slope(self, channel: Channel, name: str) -> Expression:
        draft, value = self._draft, ca.SX(self._values[name])
        if "resolution" in self._flaws.get(name, {}) or used(value, draft.inputs | draft.modes):
            raise InputError.of("period", f'is missing: "{name}" can jump, so it has no slope.')
        return draft.derivative_of(value)


class Reading(NamedTuple):
    """An `early` one is taken just before the commands change."""

    name: str
    early: bool = False
    slope: bool = False


class Symbols:
    """Stands for the readings, in a draft without the plant."""

    def __init__(self) -> None:
        self.readings: dict[Reading, Expression] = {}

    def value(self, channel: Channel, name: str) -> Expression:
        _require_measurable(channel, name)
        return self.readings.setdefault(Reading(name, _is_early(channel, name)), ca.SX.sym("y"))

    def slope(self, channel: Channel, name: str) -> Expression:
        return self.readings.setdefault(Reading(name, slope=True), ca.SX.sym("y"))


class Estimated:
    """Other `senses`, but for the signals that have `estimates`. `sensed` lists what was asked of those senses."""

    def __init__(self, senses: Senses, delay: Duration | None) -> None:
        self._senses, self._delay = senses, delay
        self.estimates: dict[str, Expression] = {}
        self.sensed: dict[str, None] = {}

    def value(self, channel: Channel, name: str) -> Expression:
        if name not in self.estimates:
            self.sensed[name] = None
            return self._senses.value(channel, name)
        if channel.delay is not self._delay:
            key = f"{channel.controllers[-1]}.delay"
            raise InputError.of(key, f'cannot be its own, since the estimate of "{name}" has the loop\'s.')
        channel.needs |= dict.fromkeys(used(self.estimates[name], channel.draft.inputs), name)
        return self.estimates[name]

    def slope(self, channel: Channel, name: str) -> Expression:
        if name in self.estimates:
            raise InputError.of("period", f'is missing: the slope of the estimate of "{name}" is taken from samples.')
        return self._senses.slope(channel, name)
