"""A force plate's record."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, not_negative, warn
from linkwork.learn.inverse.smoothing import Smoother, checked_samples, checked_times

# By default a force is light below this share of its peak. One that is light for longer, in seconds, is only noise.
_LIGHT, _ONSET = 0.02, 0.02
# A peak is a mere spike if the force is above this share of it for less than that time.
_SPIKE = 0.2


@dataclass(frozen=True, eq=False)
class ForcePlate:
    """A measured force on a link, in newtons and world axes, which acts at the centre of pressure (x, y), in metres.

    Args:
        y: the height of the plate; by default 0.
        t: its own times, on the same clock as the motion's; by default those of the motion.
        threshold: the force below which the centre of pressure is not believed; by default 2% of the peak. Such a
            force acts where the nearest firm one did, if that is within 20 ms, and is otherwise taken to be zero.
    """

    link: str
    force_x: ArrayLike
    force_y: ArrayLike
    x: ArrayLike
    _: KW_ONLY
    y: ArrayLike | None = None
    t: ArrayLike | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.link, str):
            raise InputError.of("link", f"must be the name of one link, but is {self.link!r:.80}.")

    def _at(self, times: Floats, cutoff: float | None) -> tuple[Floats, Bools]:
        """The force and its moment about the origin, filtered; and which times are clear of the record's ends.

        The moment is filtered and not the centre of pressure, which jumps at each landing and has no value in flight.
        """
        what = f'the plate under "{self.link}"'
        t = times if self.t is None else checked_times(f"t of {what}", self.t)
        if t[0] >= times[-1] or t[-1] <= times[0]:
            spans = f"runs from {t[0]:g} to {t[-1]:g} s, and the motion from {times[0]:g} to {times[-1]:g} s"
            raise InputError(f"{what} {spans}. Put them on one clock.", key="plates")
        given = {"force_x": self.force_x, "force_y": self.force_y, "x": self.x, "y": 0.0 if self.y is None else self.y}
        fx, fy, x, y = (checked_samples(f"{key} of {what}", each, t) for key, each in given.items())
        size = np.hypot(fx, fy)
        peak = np.nan_to_num(size).max()
        least = _LIGHT * peak if self.threshold is None else not_negative("threshold", self.threshold)
        light = size <= least
        if not len(firm := np.flatnonzero(size > least)):
            raise InputError(f"{what} never has a force above {least:g} N. Check its columns.", key="plates")
        if self.threshold is None and (size > _SPIKE * peak).sum() < max(3, _ONSET / np.median(np.diff(t))):
            problem = f"{what} has a spike of {peak:.4g} N at t = {t[np.nanargmax(size)]:.6g}"
            cure = "If it is a fault, blank it with NaN; and otherwise give a threshold."
            warn(f"{problem}, beside which forces under {least:.4g} N are taken to be noise, and left out. {cure}")
        if self.y is None and fy[firm].mean() < 0:
            warn(f"{what} pulls down. Give the force on the link, which is the opposite of that on the plate.")
        nearest = firm[np.interp(t, t[firm], np.arange(len(firm))).round().astype(int)]
        x, y = (np.where(light, each[nearest], each) for each in (x, y))
        wrench = np.column_stack([fx, fy, x * fy - y * fx])
        wrench[light & (np.abs(t - t[nearest]) > _ONSET)] = 0
        (found,), clear = Smoother(t, cutoff, what).at(times, wrench)
        return found, clear


def warn_if_far(link: str, t: Floats, wrench: Floats, joint: Floats, tip: Floats) -> None:
    """Of a firm force whose line passes nowhere near its link."""
    size, length = np.hypot(wrench[:, 0], wrench[:, 1]), float(np.median(np.linalg.norm(tip - joint, axis=1)))
    moment = wrench[:, 2] - joint[:, 0] * wrench[:, 1] + joint[:, 1] * wrench[:, 0]
    arm = np.abs(moment) / np.where(size > 0.2 * size.max(), size, np.inf)
    if 0 < 2.5 * length < arm.max():
        problem = f'the plate\'s force passes {arm.max():.3g} m from the joint of "{link}" at t = {t[arm.argmax()]:.6g}'
        cure = "Check that the plate and the motion share their origin, unit and clock."
        warn(f"{problem}, though that link is {length:.3g} m long. {cure}")
