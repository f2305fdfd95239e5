"""From samples to a smooth signal and its derivatives: the zero-lag filter, uneven times, gaps and the ends."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import InputError, numbers

LEAST_SAMPLES = 8
# Two passes of a second-order Butterworth filter halve the power at this share of one pass's cut-off.
_TWO_PASSES = (math.sqrt(2) - 1) ** 0.25


def checked_times(key: str, given: ArrayLike) -> Floats:
    """Times that are even but for their rounding, as 0.007 and 0.013 are at 150 Hz, are made even."""
    t = numbers(key, given)
    if t.ndim != 1 or len(t) < LEAST_SAMPLES or not np.isfinite(t).all():
        raise InputError.of(key, f"must be a row of at least {LEAST_SAMPLES} times, with no blanks.")
    if (stuck := np.diff(t) <= 0).any():
        row = int(stuck.argmax())
        raise InputError.of(key, f"must rise, but goes from {t[row]:g} to {t[row + 1]:g} at sample {row + 2:,}.")
    count = np.arange(len(t))
    step, first = np.polyfit(count, t - t[0], 1)
    even = t[0] + first + step * count
    digit = next((x for x in 10.0 ** -np.arange(1, 8) if np.abs(t / x - np.round(t / x)).max() < 1e-4), 0.0)
    return even if 1e-6 * step < np.abs(t - even).max() < 0.6 * digit < 0.3 * step else t


def checked_samples(key: str, given: ArrayLike, t: Floats) -> Floats:
    """A number stands for all times. A blank is NaN."""
    values = numbers(key, given)
    if values.shape not in ((), t.shape):
        raise InputError.of(
            key, f"must have a value for each of the {len(t):,} times, but has the shape {values.shape}."
        )
    if np.isinf(values).any() or np.isnan(values).all():
        raise InputError.of(key, "must have finite numbers, with NaN for any that is missing.")
    return np.broadcast_to(values, t.shape).copy()


def complete(columns: Floats) -> Bools:
    """Which rows have no blank."""
    return ~np.isnan(columns.sum(axis=1))


@dataclass(frozen=True)
class Smoother:
    """For records at the times `t`, whose columns are blank in the same rows. `what` names them in messages."""

    t: Floats
    cutoff: float | None
    what: str

    def __post_init__(self) -> None:
        if self.cutoff and self.cutoff >= (nyquist := 0.5 / self.step) * (1 - 1e-9):
            problem = f"is {self.cutoff:g} Hz, but {self.what} has {2 * nyquist:.6g} samples a second"
            raise InputError.of("cutoff", f"{problem}, so it must be below {nyquist:.6g} Hz.")

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.t)))

    @property
    def margin(self) -> float:
        """How far the end of a stretch makes itself felt."""
        return max(1 / self.cutoff if self.cutoff else 0.0, 2.5 * self.step)

    @property
    def longest_bridge(self) -> float:
        """Between two samples. The filter would take out most of what could happen in so short a time."""
        return max(0.25 / self.cutoff if self.cutoff else 0.0, 3.5 * self.step)

    def stretches(self, known: Bools) -> list[Indices]:
        """The rows of each run of samples that has no long gap, and is long enough to work with."""
        rows = np.flatnonzero(known)
        runs = np.split(rows, np.flatnonzero(np.diff(self.t[rows]) > self.longest_bridge) + 1)
        found = [run for run in runs if len(run) >= LEAST_SAMPLES and np.ptp(self.t[run]) > 2 * self.margin]
        if not found:
            problem = f"{self.what} has no stretch of {LEAST_SAMPLES} samples and {2 * self.margin:.3g} s without a gap"
            raise InputError(f"{problem}. Give a longer record{', or a higher cutoff' * bool(self.cutoff)}.")
        return found

    def at(self, times: Floats, values: Floats, order: int = 0) -> tuple[Floats, Bools]:
        """The columns and their derivatives up to `order`, as (orders, times, columns), with NaN in long gaps.

        Also, which times are clear of the ends.
        """
        found, clear = np.full((order + 1, len(times), values.shape[1]), np.nan), np.zeros(len(times), dtype=bool)
        for t, smooth in self._filtered(values):
            inside = (times >= t[0] - 1e-3 * self.step) & (times <= t[-1] + 1e-3 * self.step)
            curve = _curve(t, smooth, 5 if order else 1)
            found[:, inside] = [curve(times[inside], derivative) for derivative in range(order + 1)]
            if order or self.cutoff:
                inside = (times >= t[0] + self.margin) & (times <= t[-1] - self.margin)
            clear |= inside
        return found, clear

    def _filtered(self, values: Floats) -> Iterator[tuple[Floats, Floats]]:
        for rows in self.stretches(complete(values)):
            t, samples = self.t[rows], values[rows]
            if self.cutoff:
                even = np.linspace(t[0], t[-1], math.ceil((t[-1] - t[0]) / self.step - 1e-3) + 1)
                # A cubic through two noisy samples that nearly coincide would swing far from both.
                degree = 3 if np.diff(t).min() > 0.25 * self.step else 1
                t, samples = even, _low_pass(_curve(t, samples, degree)(even), self.cutoff * (even[1] - even[0]))
            yield t, samples

    def noise_in_accelerations(self, values: Floats) -> Floats:
        """For each column, unfiltered. Sixth divided differences leave nearly nothing of a smooth motion."""
        rows = max(self.stretches(complete(values)), key=len)
        t, differences = self.t[rows, None], values[rows]
        for order in range(1, 7):
            differences = np.diff(differences, axis=0) / (t[order:] - t[:-order]) * order * self.step
        deviation = np.sqrt(np.mean(differences**2, axis=0) / math.comb(12, 6))
        return deviation * math.pi**2 / math.sqrt(5) / self.step**2


def _curve(t: Floats, values: Floats, degree: int) -> Callable[..., Floats]:
    from scipy.interpolate import make_interp_spline

    return make_interp_spline(t, values, degree)


def _low_pass(values: Floats, cutoff: float) -> Floats:
    """`cutoff` is in cycles a sample."""
    from scipy.signal import butter, sosfiltfilt

    sections = butter(2, 2 / math.pi * math.atan(math.tan(math.pi * cutoff) / _TWO_PASSES), output="sos")
    window, pad = max(math.ceil(1 / cutoff), 6), min(math.ceil(3 / cutoff), len(values) - 1)
    before, after = (_continued(each, window, pad) for each in (values, values[::-1]))
    return sosfiltfilt(sections, np.vstack([before[::-1], values, after]), axis=0, padlen=0)[pad:-pad]


def _continued(values: Floats, window: int, count: int) -> Floats:
    """What may have come before the first sample, nearest first.

    The usual reflection through that sample would force the acceleration there to zero. This one keeps the value and
    the curvature of a cubic that is fitted to the first `window` samples.
    """
    first = values[:window]
    level, _, curvature, _ = np.polynomial.polynomial.polyfit(np.arange(len(first)) / window, first, 3)
    back = np.arange(1, count + 1)[:, None] / window
    return 2 * (level + curvature * back**2) - values[1 : count + 1]
