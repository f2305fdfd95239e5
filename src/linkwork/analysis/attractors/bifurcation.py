"""Bifurcation diagrams: a section for each value of one parameter."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from linkwork.analysis.attractors.carrying import carried
from linkwork.analysis.attractors.crossings import Dots, Surface, View, Viewing, dots_of, view_of, warn_of_endings
from linkwork.analysis.forcing import active_states
from linkwork.analysis.long_runs import Request, checked_axis, wrapped
from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import require_known
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.job import Job
from linkwork.solve.options import Inputs, SolverOptions

_PERIODS, _LONGEST_PERIOD = 400, 32
_WAYS = {"up": [1], "down": [-1], "both": [1, -1]}


def repeats_after(system: System, states: Floats, sizes: Floats) -> int:
    """After how many rows the last of them come back to a thousandth of the sizes; or 0."""
    # A state that a surface pins to zero has only rounding for its size.
    active, sizes = active_states(system.equations), np.maximum(sizes, 1e-5 * sizes.max())
    for lag in range(1, min(_LONGEST_PERIOD, len(states) // 2) + 1):
        last = states[-2 * max(lag, 4) :]
        if (abs(wrapped(system, last[lag:] - last[:-lag])) <= 1e-3 * sizes)[:, active].all():
            return lag
    return 0


@dataclass(frozen=True, eq=False, repr=False)
class Diagram(Dots):
    """`diagram["x"]` gives any state or output at each dot, and `diagram[name]` the parameter.

    Attributes:
        name, values: the parameter, and its value in each run, in the order of the sweep.
        rising: for each run, whether it is of a sweep upward.
        t, x, run: the time of each dot, its state with the angles within [-pi, pi], and the number of its run.
    """

    name: str
    values: Floats
    rising: Bools
    caption: str

    @property
    def run(self) -> Indices:
        return self._members

    @functools.cached_property
    def cycles(self) -> Indices:
        """For each run, how many dots its motion repeats after: 2 for a doubled period. 0 if not within 32."""
        sizes = abs(self.x).max(axis=0, initial=1e-9)
        runs = np.split(self.x, np.searchsorted(self.run, np.arange(1, len(self.values))))
        return np.array([repeats_after(self.system, each, sizes) for each in runs])

    def __repr__(self) -> str:
        return f"Diagram({len(self.t):,} dots over {len(self.values):,} values of {self.name}, {self.caption})"


def bifurcation(
    system: System,
    name: str,
    values: ArrayLike,
    x0: Start = None,
    until: float | None = None,
    *,
    when: Surface | None = None,
    direction: int | None = None,
    period: float | None = None,
    periods: int | None = None,
    transient: float | None = None,
    carry: Literal["up", "down", "both"] | None = None,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    threads: int | None = None,
    progress: bool | None = None,
    **solver: Unpack[SolverOptions],
) -> Diagram:
    """A bifurcation diagram: a Poincaré section at each of the rising `values` of a parameter, input or state.

    Args:
        until, when, direction, period, periods, transient: as for `section`. By default it runs for 400 periods, of
            which half are left out. If the forcing's frequency is what varies, the period follows it.
        carry: sweep that way, with each run starting where the last ended. By default all start at `x0`, at once.
    """
    request = Request(x0, t0, params, inputs, events, solver)
    viewing = Viewing(when=when, direction=direction, period=period, periods=periods, until=until, transient=transient)
    require_known("way to sweep", [carry or "up"], _WAYS, key="carry")

    def work(job: Job) -> tuple[Diagram, Job]:
        axis = checked_axis(job.system, name, values, "name")
        ways = np.array([axis[::way] for way in _WAYS[carry or "up"]])
        members = job.with_members(ways.size, {name: ways.ravel()}, noise=job.first_member)
        view, members = view_of(request, members, viewing, _PERIODS, 0.5, usual=job)
        if carry:
            seen, outcomes, starts = _swept(view, members.alone(0), name, ways, progress)
            members = replace(members, starts=starts)
        else:
            with Progress("Simulating", progress) as bar:
                times, record = view.run(members, thread_count(threads), bar.update)
            seen, outcomes = view.seen(members, times, record), record.report["outcome"]
        warn_of_endings(members, view, outcomes, "runs", len(seen[0]))
        rising = np.repeat(np.array(_WAYS[carry or "up"]) > 0, len(axis))
        found = Diagram(*dots_of(members, *seen), name, ways.ravel(), rising, view.in_words(members))
        last = members.alone(len(axis) - 1)
        return found, request.lasting(last, float(view.spans(last)[0]) / 20)

    return request.answered(system, work)


def _swept(
    view: View, job: Job, name: str, ways: Floats, progress: bool | None
) -> tuple[tuple[Floats, Indices, Floats], Floats, Floats]:
    """The dots; and each run's outcome and start."""
    parts, outcomes, starts = [], [], []
    for step, (members, times, record) in enumerate(carried(job, name, ways, view.run, progress)):
        t, way, states = view.seen(members, times, record)
        parts.append((t, way * ways.shape[1] + step, states))
        outcomes.append(record.report["outcome"])
        starts.append(members.starts)
    t, runs, states = map(np.concatenate, zip(*parts, strict=True))
    order = runs.argsort(kind="stable")
    return (
        (t[order], runs[order], states[order]),
        np.transpose(outcomes).ravel(),
        np.hstack(starts).reshape(ways.size, -1),
    )
