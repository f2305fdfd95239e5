"""What firmware reads of a plant whose sensors have flaws."""

from collections.abc import Mapping

import casadi as ca

from linkwork.control.loop.hardware import Sensor, reading
from linkwork.errors import require_known
from linkwork.model.draft import Draft
from linkwork.model.system import System

# Firmware reads when it likes, so the noise cannot go by its samples. It changes this often, in seconds.
_NOISE_PERIOD = 1e-5


def with_readings(system: System, sensors: Mapping[str, Sensor], seed: int) -> tuple[System, dict[str, str]]:
    """The System with a hidden output for each sensor's reading, and the names of those by what they read."""
    if not sensors:
        return system, {}
    draft = Draft.of(system)
    signals = draft.states | draft.outputs
    require_known("state or output", sensors, signals, key="sensors")
    sample, stream = ca.floor(draft.t / _NOISE_PERIOD + 0.5), draft.constant(seed)
    names = {name: f"(reading of {name})" for name in sensors}
    for name, sensor in sensors.items():
        flaws = sensor._declare(draft, name)
        draft.output(names[name], reading(draft, name, signals[name], flaws, stream, sample), draft.units[name])
    return draft.finish(), names
