"""What a loop was given and has no use for. Each function yields the words of its warnings."""

import math
from collections.abc import Iterable, Iterator, Mapping

from linkwork.control.design.operating_point import Trim
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.law import Controller
from linkwork.control.loop.wiring import Wiring
from linkwork.errors import listing
from linkwork.model.settings import Role, settings_of


def unused_hardware(wiring: Wiring, sensors: Iterable[str], actuators: Iterable[str]) -> Iterator[str]:
    team, read = listing(wiring.names), wiring.senses.sensed
    driven = [name for channel in wiring.channels for name in channel.drives if name in wiring.plant.inputs]
    for name in sensors:
        if name not in read:
            yield (
                f'the sensor on "{name}" has no effect on {team}, which reads {listing(read) or "nothing"}. '
                "Put it on a signal that is read."
            )
    known = {*sensors, *wiring.senses.estimates, *(name for each in wiring.listeners for name in each.measured)}
    unseen = [name for name in read if name in wiring.plant.states and name not in known]
    if wiring.listeners and unseen:
        yield (
            f"no estimator gives {listing(unseen)}, so the loop reads the true value. "
            "Estimate it too, or put a sensor on it to say that it is measured."
        )
    for name in actuators:
        if name not in driven:
            yield (
                f'the actuator on "{name}" has no effect on {team}, which drives {listing(driven)}. '
                "Put it on an input that is driven."
            )


def unused_timing(wiring: Wiring, given: Mapping[str, float | None]) -> Iterator[str]:
    """`given` has the loop's period, or its delay, or both."""
    for key, value in given.items():
        if (
            value
            and not wiring.listeners
            and all(getattr(law.controller, key) not in (None, value) for law in wiring.laws)
        ):
            name = wiring.laws[0].name
            yield f"the loop's {key} has no effect, since each controller has its own. Set {name}.{key} instead."


def unused_values(wiring: Wiring, values: Mapping[str, float], actuators: Mapping[str, Actuator]) -> Iterator[str]:
    """A command takes the place of its input's value, unless that is where an actuator or a design starts from."""
    read = {name for channel in wiring.channels for name in channel.measured}
    for channel in wiring.channels:
        for name in channel.drives:
            value, actuator = values.get(name), actuators.get(name, Actuator())
            if not value or actuator.lag or actuator.rate or name in read:
                continue
            if not any(_starts_from(law.controller, name, value) for law in wiring.laws if law.channel is channel):
                yield (
                    f"{name} = {value:g} has no effect, since {listing(channel.controllers)} drives that input. "
                    "Add it to the command, as a PID's offset does, or make it another input."
                )


def _starts_from(controller: Controller, name: str, value: float) -> bool:
    """Whether the value is the controller's offset, or part of its operating point."""
    by_role = {setting.role: getattr(controller, key) for key, setting in settings_of(controller).items()}
    if Role.OPERATING_POINT not in by_role:
        return math.isclose(by_role.get(Role.OFFSET, 0.0), value, rel_tol=1e-6)
    about = point.inputs if isinstance(point := by_role[Role.OPERATING_POINT], Trim) else point
    return not isinstance(about, Mapping) or math.isclose(about.get(name, value), value, rel_tol=1e-6)
