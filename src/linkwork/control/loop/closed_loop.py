"""`close`: a plant and its controllers become one System."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from linkwork.control.loop.filters import Filters
from linkwork.control.loop.hardware import Actuator, Sensor
from linkwork.control.loop.senses import Sensors, measurable
from linkwork.control.loop.unused import unused_hardware, unused_timing, unused_values
from linkwork.control.loop.wiring import Controllers, Wiring
from linkwork.errors import InputError, require_known, warn
from linkwork.interrupts import interruptible
from linkwork.model.draft import Draft
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.model.tracing.remaking import remakeable
from linkwork.model.tracing.traced_function import warn_of_calls
from linkwork.solve.requests import checked_system

Part = TypeVar("Part", Sensor, Actuator)


@remakeable
def close(
    plant: System,
    controller: Controllers,
    *,
    period: float | None = None,
    delay: float = 0.0,
    sensors: Mapping[str, Sensor] | None = None,
    actuators: Mapping[str, Actuator] | None = None,
    estimators: Filters = None,
    seed: int = 0,
) -> System:
    """Close a loop. The result has the plant's states, and each input that a controller sets has become an output.

    Args:
        controller: one or a list. The commands of those that drive the same input add up.
        period: from the start of a run on, a controller reads and sets its command once in each, and the command is
            held. Without one, the feedback is continuous, and what a controller keeps is added to the states.
        delay: the age of each measurement. Before the start, the plant is taken to have been as it starts.
        sensors: the flaws of each measurement, by its name.
        actuators: the limits and lag of each input, by its name.
        estimators: one or a list. The controllers read their estimates in place of those signals. With any, the list
            of controllers may be empty.
        seed: of the sensors' noise.

    Every number of these and of the controllers becomes a parameter, such as "loop.delay" or "pid.kp", and each
    target an input, such as "pid.target". A setting that the loop has no use for, such as a sensor that nothing
    reads, gives a warning.
    """
    loop, wiring = wired(plant, controller, period, delay, sensors, actuators, seed, estimators)
    for message in (
        *unused_hardware(wiring, sensors or (), actuators or ()),
        *unused_timing(wiring, {"period": period, "delay": delay}),
        *unused_values(wiring, plant.defaults, actuators or {}),
    ):
        warn(message)
    return loop


@interruptible()
def wired(
    plant: System,
    controller: Controllers,
    period: float | None,
    delay: float,
    sensors: Mapping[str, Sensor] | None,
    actuators: Mapping[str, Actuator] | None,
    seed: int,
    estimators: Filters = None,
) -> tuple[System, Wiring]:
    """The loop, and its Wiring, which tells what is read and what is driven."""
    draft = Draft.of(plant := checked_system(plant))
    actuators = checked_parts("actuators", actuators, Actuator, plant.inputs)
    senses = Sensors(draft, checked_parts("sensors", sensors, Sensor, measurable(plant)), actuators)
    wiring = Wiring(draft, plant, period, delay, senses, actuators)
    senses.seed = draft.param(f"{wiring.stem}.seed", seed)
    draft.declare(Structure(seeds=(f"{wiring.stem}.seed",)))
    wiring.add(controller, estimators)
    wiring.connect()
    warn_of_calls(draft.traced_functions[len(plant.traced_functions) :])
    return draft.finish(), wiring


def checked_parts(
    key: str, given: Mapping[str, Part] | None, kind: type[Part], known: Collection[str]
) -> Mapping[str, Part]:
    if not isinstance(given or {}, Mapping) or not all(isinstance(each, kind) for each in (given or {}).values()):
        raise InputError.of(key, f"must map names to {kind.__name__} values, but is {given!r:.200}.")
    for name in given or ():
        require_known("signal" if kind is Sensor else "input", [name], known, key=f"{key}.{name}")
    return given or {}
