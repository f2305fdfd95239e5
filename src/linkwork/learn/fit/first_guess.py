"""What a fit can read off the data before it has a model that follows them."""

from collections.abc import Iterable

import numpy as np

from linkwork.arrays import Floats
from linkwork.learn.fit.columns import Measured
from linkwork.model.quaternions import turning
from linkwork.model.system import System
from linkwork.solve.assembly.poses import Poses, part_of
from linkwork.solve.job import Job


def first_length(record: Measured, states: int) -> int:
    """The samples in a first segment: about a sixth of a swing, over which even a poor guess stays near the data."""
    from scipy.ndimage import gaussian_filter1d

    spans = []
    for values in record.signals.values():
        # Of the slope, so that a link which tumbles does not seem slow.
        slope = gaussian_filter1d(_filled(record.t, values), 3, order=1, mode="nearest")
        padded = 2 << len(slope).bit_length()
        alike = np.fft.irfft(abs(np.fft.rfft(slope - slope.mean(), padded)) ** 2)
        spans.append(int((alike < alike[0] / 2).argmax()))
    return max(8, 4 * states // len(record.signals), min(spans))


def spreads(system: System, names: Iterable[str], columns: Iterable[Floats]) -> Floats:
    """How much each varies. An angle's whole turns do not count."""
    most = [1.0 if system.is_angle(name) else np.inf for name in names]
    return np.minimum([spread if (spread := float(np.nanstd(each))) > 1e-12 else 1.0 for each in columns], most)


def guessed_states(base: Job, record: Measured, before: Measured | None = None) -> Floats:
    """The state at every row: as measured, or as the slope of what is, or else the start.

    What constraints tie to the measured positions is assembled from them, following on from the start or from the
    record `before`.
    """
    from scipy.ndimage import gaussian_filter1d, median_filter

    system = base.system
    states = {name: np.full(len(record.t), x) for name, x in zip(system.states, base.starts[0], strict=True)}
    columns = {name: _filled(record.t, values) for name, values in record.signals.items() if np.isfinite(values).any()}
    for name, values in columns.items():
        if name in system.coordinates:
            states |= system.coordinates[name].moved(states, values)
    states |= {name: median_filter(values, 3) for name, values in columns.items() if name in states}
    if system.equations.constraints:
        first = Poses(
            system, record.t[0], guessed_states(base, before)[-1:] if before else base.starts, base.values[None]
        )
        placed = {name: states.get(name, columns[name]) for name in first.placing(columns)}
        found = first.moved(part_of(placed, np.arange(1)), first.values).along(placed, record.t).read(())
        states |= {name: found[name] for name in system.structure.positions}
    for name, rate in system.structure.rate_of.items():
        if np.ptp(states[rate]) == 0:
            states[rate] = np.gradient(gaussian_filter1d(states[name], 1.5, mode="nearest"), record.t)
    for _, parts, rates, _ in system.structure.quaternions:
        q = gaussian_filter1d(np.array([states[name] for name in parts]), 1.5, mode="nearest")
        omega = turning(q, np.gradient(q, record.t, axis=1))
        states |= {name: x for name, x in zip(rates, omega, strict=True) if np.ptp(states[name]) == 0}
    return np.column_stack(list(states.values()))


def _filled(t: Floats, values: Floats) -> Floats:
    """With straight lines across the blanks."""
    known = np.isfinite(values)
    return np.interp(t, t[known], values[known]) if known.any() else np.zeros(len(t))
