"""Poincaré sections."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkwork.analysis.attractors.at_energy import starts_at, strayed
from linkwork.analysis.attractors.crossings import (
    Dots,
    Surface,
    View,
    Viewing,
    dots_of,
    view_of,
    warn_of_endings,
    with_crossing,
)
from linkwork.analysis.long_runs import Request
from linkwork.arrays import Indices
from linkwork.errors import InputError
from linkwork.model.system import System
from linkwork.solve.api import ensemble
from linkwork.solve.assembly.starts import Start, starts_of
from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.job import Job
from linkwork.solve.requests import prepared, still_job

_PERIODS = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Section(Dots):
    """The crossings of all the orbits. `section["momentum2"]` gives any state or output at each.

    Attributes:
        t: the time of each crossing.
        x: the state there, as (crossings, states), with its angles brought within [-pi, pi].
        orbit: the number of the orbit that it belongs to.
        energy, at: for a section at an energy, that and its coordinate. `at` is also a surface that is one state.
    """

    energy: float | None
    at: str | None
    caption: str

    @property
    def orbit(self) -> Indices:
        return self._members

    def __repr__(self) -> str:
        return f"Section({len(self.t):,} crossings, {self.caption})"


def section(
    system: System,
    energy: float | None = None,
    until: float | None = None,
    *,
    starts: Start = None,
    when: Surface | None = None,
    direction: int | None = None,
    period: float | None = None,
    periods: int | None = None,
    transient: float | None = None,
    at: str | None = None,
    orbits: int = 60,
    seed: int = 0,
    params: Mapping[str, float] | None = None,
    **options: Any,
) -> Section:
    """A Poincaré section: the state once in each period of the forcing, or wherever it crosses a surface.

    Args:
        starts: one or many, as for `ensemble`; by default the System's own.
        when, direction: the surface, as for an `Event`, by default rising; or the name of one of the System's events.
        period, periods: for a stroboscopic section, by default the forcing's; and in place of `until`, how many.
        transient: what is left out at first, in seconds or with `periods` in those; by default a tenth.
        energy: in place of `starts`, a mechanism gets `orbits` random ones with this energy, from the `seed`. It is
            then seen where the coordinate `at`, by default the first, rises through zero. A Hamiltonian's
            coordinates whose momenta are their velocities count first.
        options: t0, inputs, events, threads, progress and the solver's, as for `ensemble`.
    """
    viewing = Viewing(when=when, direction=direction, period=period, periods=periods, transient=transient)
    if energy is not None:
        if idle := [key for key, each in {**viewing, "starts": starts}.items() if each is not None]:
            raise InputError.of(idle[0], "does not go with an energy, which chooses the starts and the surface itself.")
        return _at_energy(system, energy, until, at, orbits, seed, params, options)
    if (orbits, seed) != (60, 0) or (at and when):
        raise InputError("orbits and seed are for a section at an energy, and at is in place of when.", key="energy")
    viewing["until"], viewing["when"] = until, at or when
    threads, progress = thread_count(options.pop("threads", None)), options.pop("progress", None)
    t0, inputs, events = options.pop("t0", 0.0), options.pop("inputs", None), options.pop("events", None)
    driven, named = prepared(system, params, inputs, events)
    rows = np.atleast_2d(starts_of(driven, "starts", starts, named, t0))
    request = Request(rows[0], t0, params, inputs, events, options)  # type: ignore[arg-type]

    def work(job: Job) -> tuple[Section, Job]:
        view, job = view_of(request, job, viewing, _PERIODS, 0.1)
        members = job.with_members(len(rows), {}, rows)
        with Progress("Simulating", progress) as bar:
            times, record = view.run(members, threads, bar.update)
        dots = dots_of(members, *view.seen(members, times, record))
        warn_of_endings(members, view, record.report["outcome"], "orbits", len(dots[0]))
        found = Section(*dots, None, view.when if view.when in job.system.states else None, view.in_words(job))
        return found, request.lasting(job, float(view.spans(job)[0]) / 20)

    return request.answered(system, work)


def _at_energy(
    system: System,
    energy: float,
    until: float | None,
    at: str | None,
    orbits: int,
    seed: int,
    params: Mapping[str, float] | None,
    options: dict[str, Any],
) -> Section:
    system, named = prepared(system, params)
    starts, at = starts_at(job := still_job(system, None, named), energy, at, orbits, seed)
    runs = ensemble(with_crossing(system, at), starts, until, params=params, **options)
    view = View(0, 0, when=at)
    t, members, states = view.seen(runs._job, np.empty(0), runs._record)
    wandered = strayed(job, starts, runs.final, states)
    level = "{:.4g} to {:.4g} J".format(*wandered) if wandered else f"{energy:g} J"
    return Section(
        *dots_of(runs._job, t, members, states), float(energy), at, f"{view.in_words(runs._job)}, at {level}"
    )
