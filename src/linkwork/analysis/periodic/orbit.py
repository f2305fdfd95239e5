"""A periodic orbit that has been found."""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from linkwork.analysis.periodic.curve import Linearised, Stability
from linkwork.analysis.periodic.shooting import Shooting
from linkwork.arrays import Floats
from linkwork.errors import listing
from linkwork.model.system import Frozen, System
from linkwork.solve import readout
from linkwork.solve.job import Job

_SAMPLES = 1000
# Up to this growth in a period, one run from the start stays on the orbit.
_FOLLOWED = 1e4


def job_at(job: Job, name: str | None, value: float, start: Floats) -> Job:
    """With a System that has the Job's values, this one and this start as its own."""
    system, values = job.system, job.values.copy()
    if name:
        values[system.positions[name]] = value
    inputs, params = np.split(values[: len(system.positions)], [len(system.inputs)])
    own = Frozen(dict(zip(system.params, params.tolist(), strict=True)))
    system = replace(system, params=own, resting_inputs=tuple(inputs.tolist()), start=tuple(start.tolist()))
    return replace(job, system=system, values=values, starts=start[None])


def show_number(number: complex) -> str:
    return f"{number.real:.6g}" + f"{number.imag:+.6g}i" * bool(number.imag)


class Orbit:
    """`orbit["x"]` gives any state or output at the times `t`, which cover one period.

    Attributes:
        period: in seconds.
        multipliers: Floquet's, from the largest down. A free orbit has a 1 among them, and two if it keeps its energy.
        stable: whether none of the others is outside the unit circle.
        x0: its state at the start. For a free orbit with resets, that is just after one.
        system: with the orbit's own values and start, so that `simulate` follows it.
    """

    def __init__(self, curve: Shooting, found: Linearised, stability: Stability) -> None:
        self._curve, self._y, self._resets = curve, found.y, found.resets
        self.period, self.multipliers = float(found.y[-2]), stability.numbers
        self.stable = bool((stability.growths <= 0).all())

    @functools.cached_property
    def _begins(self) -> float:
        curve, t0 = self._curve, self._curve.flow.job.settings.t0
        if curve.forcing:
            return t0
        if not self._resets:
            return float(curve.edges(self._y)[0])
        resets = curve.resets(self._y)["t"]
        return float(resets[abs(((resets - t0) / self.period + 0.5) % 1 - 0.5).argmin()]) + 1e-12 * self.period

    @functools.cached_property
    def x0(self) -> Floats:
        curve, y, times = self._curve, self._y, np.array([self._begins])
        on_node = self._begins == curve.edges(y)[0]
        x = curve.nodes(y)[:1] if on_node else curve.path(y, times)[:, curve.flow.active]
        return curve.flow.whole(curve.flow.closed(times, x, curve.columns(y, 1)))[0].copy()

    @functools.cached_property
    def _job(self) -> Job:
        return job_at(self._curve.flow.job, self._curve.flow.free, self._y[-1], self.x0)

    @property
    def system(self) -> System:
        return self._job.system

    @functools.cached_property
    def t(self) -> Floats:
        return self._job.settings.t0 + np.linspace(0, self.period * (1 - 1e-10), _SAMPLES + 1)

    @functools.cached_property
    def _states(self) -> Floats:
        return self._states_at(self.t)

    def _states_at(self, times: Floats) -> Floats:
        """One run keeps idle states and modes whole, which the segments each start anew."""
        curve, flow = self._curve, self._curve.flow
        if abs(self.multipliers[0]) > _FOLLOWED:
            return curve.path(self._y, times - self.t[0] + self._begins)
        rows = np.append(self.t[0], times)[None]
        return flow.own(flow.run(rows, self.x0[None, flow.active], curve.columns(self._y, 1)).samples[0, 1:])

    @property
    def x(self) -> Floats:
        return self._states[:, : len(self.x0)]

    def __getitem__(self, name: str) -> Floats:
        return readout.read(self._job, [name], self.t, self._states[None])[0, :, 0]

    def range(self, name: str) -> tuple[float, float]:
        """The least and the most of a state or output, also between the times `t`."""
        places = int((values := self[name]).argmin()), int(values.argmax())
        around = [np.linspace(self.t[max(place - 1, 0)], self.t[min(place + 1, _SAMPLES)], 200) for place in places]
        times = np.sort(np.concatenate(around))
        closer = readout.read(self._job, [name], times, self._states_at(times)[None])
        return float(min(closer.min(), values.min())), float(max(closer.max(), values.max()))

    def __repr__(self) -> str:
        kind, multipliers = "stable" if self.stable else "unstable", listing(map(show_number, self.multipliers), most=4)
        return f"Orbit({kind}, with the period {self.period:.9g} and the multipliers {multipliers})"
