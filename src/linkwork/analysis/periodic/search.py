"""`periodic_orbit`: from a rough guess to an orbit, or to the reason why there is none."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np

from linkwork.analysis.forcing import Period, has_cycles, period_of, symmetry_of
from linkwork.analysis.long_runs import Request, ending_of
from linkwork.analysis.periodic.curve import Linearised, newton
from linkwork.analysis.periodic.doubts import is_plainly_sound, nearest_graze, repetition
from linkwork.analysis.periodic.flow import Flow, sizes_of
from linkwork.analysis.periodic.orbit import Orbit
from linkwork.analysis.periodic.shooting import MOST_SEGMENTS, MOST_UNKNOWNS, Shooting
from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, LinkworkError, count, positive, warn
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.assembly.starts import Start
from linkwork.solve.diagnosis.messages import describe
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions
from linkwork.solve.outcome import Outcome

# For all that is solved by Newton's method. A trial that has gone astray is not worth millions of steps.
TIGHT = {"method": "dop853", "rtol": 1e-11, "atol": 1e-12, "max_steps": 200_000}
# A guess that fails is tried again after so many periods, in case a stable orbit draws it in.
_SETTLING = 40
# Shares of the sizes: an orbit that moves less is at rest; and a guess that is this near to that was meant for it.
_STILL, _MEANT = 1e-5, 2e-2
GRAZING, NEAR_GRAZING = 1e-8, 1e-3


class _NoOrbit(LinkworkError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"no periodic orbit was found: {reason}")


class _Unconverged(_NoOrbit):
    """The least telling reason."""


class _Grazing(LinkworkError):
    """The orbit that was meant is there, so no other is sought in its place."""


def periodic_orbit(
    system: System,
    x0: Start = None,
    period: float | None = None,
    *,
    segments: int | None = None,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    **solver: Unpack[SolverOptions],
) -> Orbit:
    """Find a periodic orbit near `x0`, stable or not, with its Floquet multipliers.

    Args:
        period: for a forced System a multiple of the forcing's, by default that itself. Otherwise a guess.
        segments: of the multiple shooting. More help with an orbit that is long or very unstable.
        solver: as for `simulate`, but by default with rtol = 1e-11.

    If the energy is conserved, it is the orbit with that of `x0`. A search that fails, or ends on an equilibrium, a
    shorter period or a grazing impact, raises a LinkworkError that says so.
    """
    request = Request(x0, t0, params, inputs, events, solver)

    def work(job: Job) -> tuple[Orbit, Job]:
        forcing, length, turning = _timing(job, period)
        flow = Flow(job := request.lasting(job, length, **TIGHT))
        pieces = None if segments is None else count("segments", segments)
        guess = _Guess(flow, forcing, length, turning[flow.active], pieces)
        return guess.search(job.starts[0, flow.active]), job

    return request.answered(system, work)


def _timing(job: Job, given: float | None) -> tuple[Period | None, float, Bools]:
    """The forcing, if there is any; the period or its guess; and the angles that turn."""
    if given is None and not has_cycles(job.system):
        raise InputError.of("period", "is missing. Give a guess of it, or for a forced System that of the forcing.")
    forcing = period_of(job, given)
    symmetry = symmetry_of(job, length := float(forcing.of(job)[0]))
    if not symmetry.repeats:
        own = f" Its forcing has the period {period_of(job, None).of(job)[0]:.12g}." if has_cycles(job.system) else ""
        raise InputError.of("period", f"is {length:.12g}, but the equations are not the same after that time.{own}")
    # A forcing whose size is zero leaves it free, but rest is then where its forced orbits begin.
    if symmetry.forced or (has_cycles(job.system) and (given is None or _is_at_rest(job))):
        return forcing, length, symmetry.turning
    return None, positive("period", given), symmetry.turning


def _is_at_rest(job: Job) -> bool:
    return not readout.evaluate(job, None, [0], np.zeros((1, 1)), job.first_state()[None, None]).any()


class _Guess:
    def __init__(self, flow: Flow, forcing: Period | None, period: float, turning: Bools, segments: int | None) -> None:
        self._flow, self._forcing, self._period, self._turning = flow, forcing, period, turning
        self._t0, self._asked = flow.job.settings.t0, segments
        usual = round(4 * forcing.multiple) if forcing and forcing.cycle is not None else 8
        self._segments = segments or min(max(usual, 4), MOST_SEGMENTS, MOST_UNKNOWNS // len(flow.active) or 1)
        if (unknowns := self._segments * len(flow.active)) > MOST_UNKNOWNS:
            raise InputError(f"that makes {unknowns:,} unknowns, and the limit is {MOST_UNKNOWNS:,}.", key="segments")
        self._plain = forcing is not None and not flow.jumps
        self._edges = self._t0 + period * np.arange(self._segments + 1) / self._segments

    def search(self, x: Floats) -> Orbit:
        try:
            return self._from(x, x)
        except _NoOrbit as first:
            settled = self._flow.run(self._t0 + np.array([[0, _SETTLING * self._period]]), x[None], {})
            if settled.report["outcome"][0] != Outcome.REACHED_END:
                raise
            later = settled.final[0, self._flow.active]
            try:
                return self._from(later - 2 * np.pi * np.round((later - x) / (2 * np.pi)) * self._turning, x)
            except _NoOrbit as second:
                raise second if isinstance(first, _Unconverged) else first from None

    def _from(self, x: Floats, given: Floats) -> Orbit:
        # While errors grow little, one segment converges from farther off than several do.
        if self._plain and (path := self._flow.returned(self._edges, x, self._turning)) is not None:
            spans = sizes_of(np.vstack([path, given]))
            with contextlib.suppress(_NoOrbit):
                return self._solved(*self._shooting(self._edges[:-1], path[:-1], spans, self._period), given)
        return self._solved(*self._meshed(x, given), given)

    def _solved(self, curve: Shooting, y: Floats, given: Floats) -> Orbit:
        found, rounds = newton(curve, y, patient=True)
        _check(curve, found, rounds is not None, given)
        # The slopes are as good as they will be, but the last step still gains digits in the state.
        polished = found.y + curve.sizes * curve.solved(found.jacobian, None, -found.residual)
        found = found._replace(y=polished if abs((polished - found.y) / curve.sizes).max() < 1e-6 else found.y)
        if not curve.trusts(stability := curve.stability(found)):
            warn(
                f"its multipliers are rough: one that must be 1 is off by {stability.error:.2g}. Tighten the tolerance."
            )
        return Orbit(curve, found, stability)

    def _meshed(self, x: Floats, given: Floats) -> tuple[Shooting, Floats]:
        """Segments along a run from `x`. They begin far from its resets, where a small change makes a small change."""
        flow, t0, period, plain = self._flow, self._t0, self._period, self._plain
        times = self._edges if plain else t0 + period * np.linspace(0, 2.5, 1501)
        # A second run, a little off, shows whether the energy is conserved near the orbit too.
        starts = x[None] if self._forcing else np.array([x, x + 1e-2 * sizes_of(x[None]) * np.cos(np.arange(len(x)))])
        record = flow.run(times[None].repeat(len(starts), axis=0), starts, {})
        path, resets = record.samples[0][:, flow.active], flow.resets(record, len(starts))["t"]
        spans = sizes_of(np.vstack([path[times <= t0 + period], given]))
        first = _middle_of_flight(np.append(t0, resets), t0 + period) if len(resets) else t0
        if self._forcing is None:
            period = self._return_time(times, path / spans, spans, first)
        within = resets[(resets > first) & (resets < first + period)]
        begins = first + period * np.arange(self._segments) / self._segments
        if len(within):
            begins = _between(first, within, period, self._asked)
        if not plain:  # They are moved to the samples, whose states are known.
            rows = np.unique(np.searchsorted(times, begins).clip(max=len(times) - 1))
            begins, path = times[rows], path[rows]
        if not np.isfinite(nodes := path[: len(begins)]).all() or record.report["t_end"][0] < begins[-1]:
            ending = ending_of(flow.job.with_members(1, {}, flow.whole(x[None])), 0, t0, times[-1])
            raise _NoOrbit(f"the run from the guess does not last a period: {ending}")
        return self._shooting(begins, nodes, spans, period, self._energy(times, record.samples))

    def _shooting(
        self, begins: Floats, nodes: Floats, spans: Floats, period: float, energy: float | None = None
    ) -> tuple[Shooting, Floats]:
        sizes, shares = np.concatenate([*[spans] * len(nodes), [period, 1.0]]), (begins - self._t0) / period
        return Shooting(self._flow, sizes, shares, self._turning, self._forcing, energy), np.append(
            nodes, [period, 0.0]
        )

    def _return_time(self, times: Floats, path: Floats, spans: Floats, first: float) -> float:
        """Near the guess, the time after which it comes closest to where it was."""
        row = np.searchsorted(times, first)
        changes, lags = (path - path[row]) * spans, times - times[row]
        changes -= 2 * np.pi * np.round(changes / (2 * np.pi)) * self._turning
        distances = np.linalg.norm(changes / spans, axis=1)
        dips = 1 + np.flatnonzero((distances[1:-1] < distances[:-2]) & (distances[1:-1] <= distances[2:]))
        dips = dips[abs(np.log(np.maximum(lags[dips] / self._period, 1e-9))) < np.log(1.6)]
        if not len(dips):
            return self._period
        close = dips[distances[dips] <= 2 * distances[dips].min() + 0.05]
        return float(lags[close[abs(lags[close] - self._period).argmin()]])

    def _energy(self, times: Floats, samples: Floats) -> float | None:
        """Its level, if it is conserved."""
        job = self._flow.job
        if self._forcing or not (name := job.system.structure.energy):
            return None
        states = self._flow.own(samples[:, ::10])
        first, second = readout.read(replace(job, starts=job.starts.repeat(2, axis=0)), [name], times[::10], states)
        drift = max(np.fmax.reduce(abs(each - each[0]), axis=None) for each in (first, second))
        scale = abs(second[0, 0] - first[0, 0]) * 100 + abs(first[0, 0]) * 1e-3
        return float(first[0, 0]) if drift <= 100 * self._flow.noise * scale else None


def _middle_of_flight(bounds: Floats, before: float) -> float:
    """Of the longest stretch without a reset that begins `before` then."""
    begins, ends = bounds[bounds < before], np.minimum(np.append(bounds[1:], np.inf), before)[bounds < before]
    return float((begins + ends)[(ends - begins).argmax()] / 2)


def _between(first: float, resets: Floats, period: float, asked: int | None) -> Floats:
    """`first`, and the middle between each two resets. Any more that are asked for go into the middles too."""
    begins = np.append(first, (resets[1:] + resets[:-1]) / 2)
    room = np.minimum(resets, first + period) - begins
    each = max(1, (asked or 1) // len(begins))
    return (begins[:, None] + room[:, None] * np.arange(each) / (2 * each)).ravel()


def _check(curve: Shooting, found: Linearised, converged: bool, given: Floats) -> None:
    job, y = curve.flow.job, found.y
    if not np.isfinite(found.miss):
        raise _NoOrbit("a segment of the guess breaks down or is stopped. Give a better guess.")
    if converged and found.miss < 1e-7 and is_plainly_sound(curve, y):
        return
    where, (extent, laps) = describe(job, curve.flow.whole(curve.nodes(y)[:1])[0]), repetition(curve, y, 1e-5)
    if extent < _STILL and y[-2] > 1e-3 * curve.sizes[-2]:
        if (
            converged
            and curve.forcing
            and (abs(curve.nodes(y)[0] - given) <= _MEANT * np.maximum(curve.spans, 1)).all()
        ):
            return
        cure = "For the multipliers of that rest, start there." if curve.forcing else "Try another guess."
        raise _NoOrbit(f"the search fell onto the equilibrium {where}. {cure}")
    if (graze := nearest_graze(curve, y)).depth < (GRAZING if converged else NEAR_GRAZING):
        problem = f"{graze}. Move a parameter away from there."
        raise _Grazing(f"there is a periodic motion, but {problem}") if converged else _NoOrbit(problem)
    if not converged or found.miss > 1e-4 * extent:
        gap = f"its ends still miss by {found.miss:.2g} of its size, with the period {y[-2]:.6g} through {where}"
        raise _Unconverged(f"the search did not converge: {gap}. Give a better guess, or more segments.")
    if laps > 1 and (not curve.forcing or symmetry_of(job, y[-2] / laps).repeats):
        raise _NoOrbit(
            f"the search fell onto an orbit with the shorter period {y[-2] / laps:.12g}, through {where}. "
            "Ask for that period, or try another guess."
        )
