"""How a long run is looked at: once in each period of its forcing, or where it crosses a surface."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias, TypedDict

import casadi as ca
import numpy as np

from linkwork.analysis.forcing import Period, has_cycles, period_of, symmetry_of
from linkwork.analysis.long_runs import Request, ending_of, require_samples, sampled, wrapped
from linkwork.arrays import Floats, Indices
from linkwork.errors import InputError, count, finite, not_negative, warn
from linkwork.model.draft import Draft
from linkwork.model.events import Event
from linkwork.model.names import Symbolic
from linkwork.model.system import System, Trigger
from linkwork.solve import readout
from linkwork.solve.backends.progress import Tell
from linkwork.solve.backends.threads import Record
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome
from linkwork.solve.requests import prepared
from linkwork.solve.results import tally

EVENT = "(section)"
Surface: TypeAlias = str | Symbolic | Callable[..., object]


class Viewing(TypedDict, total=False):
    """See `section`."""

    when: Surface | None
    direction: int | None
    period: float | None
    periods: int | None
    until: float | None
    transient: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Dots:
    """States of the members of a Job, at times of their own."""

    t: Floats
    x: Floats
    _members: Indices
    _job: Job
    _states: Floats  # With their modes, and their angles as they were.

    @property
    def system(self) -> System:
        return self._job.system

    def __getitem__(self, name: str) -> Floats:
        if name in self.system.states:
            return self.x[:, self.system.states.index(name)]
        job = replace(self._job, starts=self.x, varied=self._job.varied[self._members])
        return readout.read(job, [name], self.t[:, None], self._states[:, None])[:, 0, 0]


@functools.lru_cache(maxsize=16)
def with_crossing(system: System, coordinate: str, direction: int = 1) -> System:
    """An angle counts at every whole turn."""
    draft = Draft.of(system)
    condition = ca.sin(draft.states[coordinate]) if coordinate in system.structure.angles else draft.states[coordinate]
    draft.events.append((Trigger(EVENT, direction), condition, None))
    return draft.finish()


@dataclass(frozen=True)
class View:
    """With a `period`, `length` and `transient` count those. Otherwise they are times, and it is seen at an `event`."""

    length: float
    transient: float
    period: Period | None = None
    event: str = EVENT
    when: str = ""
    direction: int = 1

    def spans(self, job: Job) -> Floats:
        """How long each member runs."""
        return self.length * (self.period.of(job) if self.period else np.ones(job.members))

    def run(self, job: Job, threads: int = 1, tell: Tell | None = None) -> tuple[Floats, Record]:
        """Also the times at which each member was sampled."""
        require_samples(job, job.members * (self.length - self.transient if self.period else 1))
        kept = np.arange(self.transient + 1, self.length + 1) / self.length if self.period else np.ones(1)
        times = job.settings.t0 + np.outer(self.spans(job), np.append(0, kept))
        return times, sampled(job, times, threads, tell)

    def seen(self, job: Job, times: Floats, record: Record) -> tuple[Floats, Indices, Floats]:
        """The times, the members and the states with their modes; by member, and then in order."""
        if self.period:
            members, places = np.nonzero(np.isfinite(record.samples[:, 1:, 0]))
            return times[members, places + 1], members, record.samples[members, places + 1]
        system, rows = job.system, record.journals["incidents"]
        kept = rows["kind"] == system.events.index(self.event)
        kept &= abs(rows["t"] - job.settings.t0) >= self.transient
        if self.event == EVENT and self.when in system.structure.angles:  # The sine also passes zero at the top.
            kept &= np.cos(rows["state"][:, system.states.index(self.when)]) > 0
        rows = rows[kept][rows["member"][kept].argsort(kind="stable")]
        return rows["t"], rows["member"].astype(np.intp), rows["state"]

    def in_words(self, job: Job) -> str:
        if self.period:
            periods = self.period.of(job)
            return f"every {periods[0]:.6g} s" if np.ptp(periods) == 0 else "once in each period of the forcing"
        way = {1: "rising through 0", -1: "falling through 0", 0: "passing through 0"}[self.direction]
        plain = (
            next(each for each in job.system.equations.triggers if each.name == self.event).written_as != "comparison"
        )
        return f"at each {self.event}" if self.event != EVENT else f"{self.when} {way if plain else 'becoming true'}"


def dots_of(job: Job, t: Floats, members: Indices, states: Floats) -> tuple[Floats, Floats, Indices, Job, Floats]:
    """The fields of Dots."""
    return t, wrapped(job.system, states[:, : len(job.system.states)]), members, job, states


def view_of(
    request: Request, job: Job, given: Viewing, periods: int, share: float, usual: Job | None = None
) -> tuple[View, Job]:
    """The View, and the Job for it. By default it lasts so many `periods`, of which this `share` is left out.

    A period that is given is that of the member `usual`, if the Job's own have other values.
    """
    when, until, t0 = given.get("when"), given.get("until"), job.settings.t0
    if until is not None and not finite("until", until) > t0:
        raise InputError.of("until", f"must be after the start, {t0:g}, but is {until:g}.")
    if when is None:
        view = _stroboscopic(job, given, periods, usual)
    elif idle := [key for key in ("period", "periods") if given.get(key) is not None]:
        raise InputError.of(idle[0], "is for a stroboscopic view. With a surface, give until.")
    elif until is None:
        raise InputError.of("until", "is missing. Say how long to run.")
    else:
        view, job = _at_surface(job, when, given.get("direction"), until - t0)
    transient, whole = given.get("transient"), view.length
    if transient is not None and not not_negative("transient", transient) < (whole if until is None else until - t0):
        raise InputError.of("transient", f"is {transient:g}, which leaves nothing of the run.")
    left_out = share * whole if transient is None else transient * (1 if until is None else whole / (until - t0))
    view = replace(view, transient=np.floor(left_out) if view.period else left_out)
    return view, request.lasting(job, _longest(view, job))


def _longest(view: View, job: Job) -> float:
    if not np.isfinite(spans := view.spans(job)).all():
        raise InputError("a frequency of zero has no period. Begin above it.", key="values")
    return float(spans.max())


def _stroboscopic(job: Job, given: Viewing, most: int, usual: Job | None) -> View:
    until, periods = given.get("until"), given.get("periods")
    if given.get("direction") is not None:
        raise InputError.of("direction", "is for a surface. Give one with when.")
    if given.get("period") is None and not has_cycles(job.system):
        raise InputError.of("when", 'is missing, and nothing forces it. Give a surface such as "x - 1", or a period.')
    if until is not None and periods is not None:
        raise InputError("give until or periods, not both.", key="periods")
    period = period_of(usual if usual and given.get("period") else job.alone(job.members - 1), given.get("period"))
    lengths = period.of(job)
    for member in {0, job.members - 1} if np.isfinite(lengths).all() else ():
        if not symmetry_of(job, lengths[member], member).repeats:
            warn(f"its equations are not the same after the period {lengths[member]:.9g}, so the dots will not repeat.")
    if until is not None and (periods := int((until - job.settings.t0) / lengths.max() + 1e-9)) < 1:
        raise InputError.of("until", f"is {until:g}, which is less than a period of {lengths.max():g}.")
    return View(count("periods", most if periods is None else periods), 0, period)


def _at_surface(job: Job, when: Surface, direction: int | None, span: float) -> tuple[View, Job]:
    system, way = job.system, 1 if direction is None else direction
    if isinstance(when, str) and when in system.events:
        if direction is not None:
            raise InputError.of("direction", f'has no effect, since the event "{when}" has its own.')
        return View(span, 0, event=when), job
    event = Event(when, direction=way, name=EVENT)
    try:
        is_angle = isinstance(when, str) and when in system.structure.angles
        crossing = with_crossing(system, str(when), way) if is_angle else prepared(system, events=[event])[0]
    except InputError as error:
        raise error.at("when", key="when") from None
    return View(span, 0, when=when if isinstance(when, str) else "the surface", direction=way), job.extended(crossing)


def warn_of_endings(job: Job, view: View, outcomes: Floats, what: str, dots: int) -> None:
    """`what` is the members' name in the plural."""
    if len(early := np.flatnonzero(outcomes != Outcome.REACHED_END)):
        why = ending_of(job, int(early[0]), job.settings.t0, job.settings.t0 + view.spans(job)[early[0]])
        ended = tally(outcomes[early].astype(np.int8))
        warn(f"of {job.members:,} {what}, some ended early and have fewer dots: {ended}. One of those: {why}")
    elif not dots:
        warn(f"there are no dots after the transient. They were to be taken here: {view.in_words(job)}.")
