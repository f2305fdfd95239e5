"""What a force plate tells of a jump. A simulated force is measured in the same way as a real one."""

from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.units import GRAVITY


@dataclass(frozen=True)
class Plate:
    """The push runs from the last moment within 5% of the weight to the lift-off, where the force is 3% of it."""

    weight: float
    peak_force: float
    push_time: float
    speed: float
    lift_off: float

    @classmethod
    def of(cls, t: Floats, force: Floats, mass: float | None = None, gravity: float = GRAVITY) -> "Plate | None":
        """None if the body never leaves the ground. One of unknown mass must stand still for a tenth of a second."""
        weight = float(force[t <= t[0] + 0.1].mean()) if mass is None else mass * gravity
        if not weight > 0:
            raise InputError(f"the record must begin with the body standing on the plate, but reads {weight:g} N.")
        if not (off := int((force < 0.03 * weight).argmax())):
            return None
        peak = int(force[:off].argmax())
        onset = np.flatnonzero(force[: peak + 1] <= 1.05 * weight).max(initial=0)
        speed = gravity * np.trapezoid(force[: off + 1] / weight - 1, t[: off + 1])
        return cls(weight, float(force[peak]), float(t[off] - t[onset]), float(speed), float(t[off]))
