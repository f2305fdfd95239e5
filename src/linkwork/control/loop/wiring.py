"""Set controllers to work on a draft: name them, group them by what they drive, and put them in order."""

import graphlib
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

from linkwork.control.design.operating_point import free_inputs
from linkwork.control.loop.channel import Channel, Duration, Listener, Senses
from linkwork.control.loop.custom import Custom
from linkwork.control.loop.filters import FILTER_KINDS, Filter, Filters
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.law import Controller, Law
from linkwork.control.loop.senses import Estimated, measurable
from linkwork.control.loop.summation import add_up
from linkwork.control.loop.update import Update
from linkwork.errors import InputError, as_list, listing, require_known, warn
from linkwork.model.draft import Draft
from linkwork.model.names import as_names
from linkwork.model.settings import settings_of
from linkwork.model.structure import Structure
from linkwork.model.system import System

# A controller, a function of (t, x) that returns the command, or several of those.
Controllers: TypeAlias = Controller | Callable[..., object] | Iterable[Controller | Callable[..., object]]

MOST_CONTROLLERS = 100


class Wiring:
    """Without `limited`, limits and actuators are left out."""

    def __init__(
        self,
        draft: Draft,
        plant: System,
        period: float | None,
        delay: float,
        senses: Senses,
        actuators: Mapping[str, Actuator],
        *,
        limited: bool = True,
    ) -> None:
        self.draft, self.plant, self._actuators, self._limited = draft, plant, actuators, limited
        self.channels: list[Channel] = []
        self.listeners: list[Listener] = []
        self.laws: list[Law] = []
        self.names: list[str] = []
        self.stem = self._unused("loop")
        self._period, self._delay = self._timing(self.stem, period, delay)
        self.senses = Estimated(senses, self._delay)

    def _unused(self, stem: str) -> str:
        taken = {name.partition(".")[0] for name in (*self.draft.units, *self.plant.names) if "." in name}
        names = itertools.chain([stem], (f"{stem}{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in taken and name not in self.names)

    def _timing(self, stem: str, period: float | None, delay: float | None) -> tuple[Duration | None, Duration | None]:
        def declared(key: str, value: float) -> Duration:
            name, setting = f"{stem}.{key}", settings_of(Controller)[key]
            nominal = setting.rule(key if stem == self.stem else name, value)
            self.draft.declare(Structure(timings=(name,), owners={} if stem == self.stem else {name: stem}))
            return Duration(name, nominal, self.draft.param(name, nominal, setting.unit, setting.rule))

        return (
            None if period is None else declared("period", period),
            None if delay is None or delay == 0 else declared("delay", delay),
        )

    def add(self, given: Controllers, estimators: Filters = None) -> None:
        listed, filters = as_list(given), as_list(estimators or ())
        if not listed and not filters:
            raise InputError("give at least one controller.", key="controller")
        groups: dict[tuple[str, ...], list[Controller]] = {}
        for controller in map(_as_controller, listed):
            groups.setdefault(self._drives(controller), []).append(controller)
        for each in filters:
            self._add_filter(each, list(dict.fromkeys(itertools.chain(*groups))))
        for drives, controllers in groups.items():
            self._add_channel(drives, controllers)
        for listener in self.listeners:
            listener.hear({name: x for each in self.channels for name, x in zip(each.drives, each.last, strict=True)})
        in_order = [each for channel in (*self.listeners, *self.in_order()) for each in channel.samplings]
        self.draft.samplings[:0] = [*(each for channel in self.channels for each in channel.earliest), *in_order]

    def _add_filter(self, given: Filter, drives: list[str]) -> None:
        if not isinstance(given, Filter):
            raise InputError.of("estimators", f"must be such as ExtendedKalman(...), but one is {given!r:.200}.")
        draft, plant, known = self.draft, self.plant, self.senses.estimates
        name = self._name(given, next((key for key, kind in FILTER_KINDS.items() if kind is type(given)), None))
        self.listeners.append(listener := Listener(draft, plant, drives, (self._period, self._delay), self.senses))
        listener.controllers.append(name)
        earlier = set(draft.names())
        for signal, value in given._estimates(Update(listener, name, given)).items():
            require_known("signal", [signal], measurable(plant), key=f"{name}.estimates")
            if signal in known:
                raise InputError.of(f"{name}.estimates", f'has "{signal}", which an earlier estimator gives already.')
            known[signal] = listener.hold(value)
            draft.output(f"{name}.estimate.{signal}", known[signal], plant.units.get(signal, ""))
        draft.declare(Structure(owners={each: name for each in draft.names() if each not in earlier}))

    def _drives(self, controller: Controller) -> tuple[str, ...]:
        plant = self.plant
        key = f"{controller.name or type(controller).__name__.lower()}.drives"
        free = free_inputs(plant) or plant.inputs
        controls = [name for name in free if name not in plant.structure.disturbances]
        names = as_names(controls if controller.drives is None else controller.drives)
        if not plant.inputs:
            raise InputError("the plant has no input to control it by. Give a link a motor, or declare an input.")
        if controller.drives is None and not controls:
            cure = "Give a link a motor, declare another input, or name the disturbance that it is to set."
            problem = f"is missing, and the plant has only disturbances to set: {listing(free)}."
            if len(names := list(free)) > 1:
                raise InputError.of(key, f"{problem} {cure}")
            warn(f"{key} {problem} So it sets that. {cure}")
        if controller.drives is None and len(names) != 1:
            raise InputError.of(key, f"is missing. Say which it sets of: {listing(plant.inputs)}.")
        require_known("input", names, plant.inputs, key=key)
        for name in names:
            if name in plant.signals:
                raise InputError.of(key, f'has "{name}", which a signal drives already.')
        if not names or len(set(names)) < len(names):
            raise InputError.of(key, f"must name each input once, but is {names}.")
        return tuple(names)

    def _add_channel(self, drives: tuple[str, ...], controllers: list[Controller]) -> Channel:
        named = {self._name(controller): controller for controller in controllers}
        (name, first), *_ = named.items()
        overlap = any(set(drives) & set(channel.drives) for channel in self.channels)
        if overlap or any((each.period, each.delay) != (first.period, first.delay) for each in controllers):
            raise InputError(f"the controllers of {listing(drives)} add up, so they need the same drives and timing.")
        period, delay = self._timing(name, first.period, first.delay)
        timing = period or self._period, self._delay if first.delay is None else delay
        if timing[1] and not timing[0]:
            raise InputError.of("period", "is missing: a delay needs a sampled loop.")
        self.channels.append(channel := Channel(self.draft, self.plant, drives, timing, self.senses))
        self.laws += (laws := [Law(channel, *each) for each in named.items()])
        add_up(channel, laws, self._actuators, self._limited)
        for target, outer in (each for law in laws for each in law.outer.items()):
            if outer.drives is not None and as_names(outer.drives) != [target]:
                warn(f"drives has no effect on an outer controller, whose command is {target}. Leave it out.")
            channel.follow(self._add_channel((target,), [replace(outer, drives=target)]))
        return channel

    def _name(self, part: Controller | Filter, stem: str | None = None) -> str:
        name = self._unused(stem or type(part).__name__.lower()) if part.name is None else part.name
        if name in self.names:
            raise InputError(f'two controllers are named "{name}".', key="name")
        if len(self.names) == MOST_CONTROLLERS:
            raise InputError(f"a loop takes up to {MOST_CONTROLLERS} controllers.")
        self.names.append(name)
        return name

    def in_order(self) -> list[Channel]:
        """Each after those whose commands it sees at once."""
        setter = {name: channel for channel in self.channels for name in channel.drives}
        graph = {channel: [setter[name] for name in channel.needs if name in setter] for channel in self.channels}
        try:
            return list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as error:
            steps: list[str] = []
            for source, channel in itertools.pairwise(error.args[1]):
                name = next(name for name in source.drives if name in channel.needs)
                steps += dict.fromkeys([name, channel.needs[name], channel.controllers[0]])
            raise InputError(
                f"there is an algebraic loop: {' -> '.join([*steps, steps[0]])}, with no time in between. "
                "Measure a state, or add a delay or an actuator's lag."
            ) from None

    def connect(self) -> None:
        """Join each command to its input, where the draft has that."""
        for channel in reversed(self.in_order()):
            for name, value in channel.wires.items():
                if name in self.draft.inputs:
                    self.draft.connect(name, value)


def _as_controller(given: Controller | Callable[..., object]) -> Controller:
    if isinstance(given, Controller):
        return given
    if not callable(given) or isinstance(given, type):
        raise InputError(f"give a controller, such as PID(...), or a function, not {given!r:.200}.", key="controller")
    return Custom(given)
