"""What `simulate` and `ensemble` return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork import markup
from linkwork.arrays import Floats
from linkwork.errors import InputError, require_memory, warn
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import Record, Records, launch, thread_count
from linkwork.solve.diagnosis import messages
from linkwork.solve.diagnosis.stiffness import Stiffness, jacobians, stiff_members
from linkwork.solve.job import Job
from linkwork.solve.kernel.driver import UNSTABLE_STEP
from linkwork.solve.options import Client
from linkwork.solve.outcome import Outcome, broke_down
from linkwork.solve.requests import require_room
from linkwork.solve.settings import Settings, checked_times

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Occurrences:
    """When an event happened, in which state (before any reset), and to which member; by member, then in order."""

    t: Floats
    x: Floats
    member: NDArray[np.int64]


class _Solved:
    """What a result knows of how it was asked for."""

    _job: Job

    @property
    def system(self) -> System:
        return self._job.system

    @property
    def settings(self) -> Settings:
        return self._job.settings

    def job_with(self, system: System | None = None, **changes: Any) -> Job:
        """The same members to solve again: with other settings, or in a System that adds to this one."""
        return (self._job.extended(system) if system else self._job).solved_with(**changes)


@dataclass(frozen=True, eq=False, repr=False)
class Run(_Solved):
    """One solution. `run["energy"]` gives any state, input, parameter or output at the times `t`.

    Attributes:
        t: the times that were asked for, or else the solver's own. A run that ends early has its end added.
        x: the states, as (times, states).
        final: the state at `t_end`, where the run ended.
        outcome: how it ended, which `message` puts into words.
        steps: how many steps it took, apart from the `rejected` ones.
        events: the occurrences of each event, by its name.

    The other attributes belong to the library, and may change.
    """

    t: Floats
    x: Floats
    final: Floats
    t_end: float
    outcome: Outcome
    message: str
    steps: int
    rejected: int
    events: Mapping[str, Occurrences]
    _job: Job
    _state: Floats
    stiffness: Stiffness | None
    _pieces: Records | None

    def derivatives(self) -> Floats:
        """Of the states, as (times, states)."""
        return readout.evaluate(self._job, None, [0], self.t[None], self._state[None])[0]

    def jacobians(self) -> Floats:
        """Of the derivative with respect to the state, as (times, states, states)."""
        return jacobians(self._job, np.zeros(len(self.t), dtype=np.int64), self.t, self._state)

    def __getitem__(self, names: str | Sequence[str]) -> Floats:
        """One name gives an array over time; a list of names gives (times, names)."""
        table = readout.read(self._job, _as_list(names), self.t, self._state[None])[0]
        return table[:, 0] if isinstance(names, str) else table

    def at(self, times: ArrayLike) -> Run:
        """The same solution at other times, to the method's full accuracy. It is solved again, with the same steps."""
        wanted = checked_times(times, self.settings.t0, self.settings.until)
        again = solve_one(self.job_with(times=wanted))
        if not self.system.equations.calls_python or np.array_equal(again.final, self.final, equal_nan=True):
            return again
        warn(
            "the System's function no longer gives what it gave for this run, so straight lines join its saved states."
        )
        way = self.settings.direction
        wanted = wanted[wanted * way <= self.t_end * way]
        state = np.column_stack([np.interp(wanted * way, self.t * way, each) for each in self._state.T])
        return replace(self, t=wanted, x=state[:, : len(self.final)], _state=state)

    def _detailed_times(self, per_step: int, most: int, *, sharp: bool = False) -> Floats:
        """Times that crowd where the solution changes fast: `per_step` in each step, as far as `most` allows.

        If `sharp`, one more comes just before each step's end, so that a jump there is drawn upright.
        """
        if self.steps > most:
            return np.linspace(self.settings.t0, self.t_end, most)
        ends = self.t if self.settings.times is None else solve_one(self.job_with(times=None)).t
        share = max(1, min(per_step, most // len(ends)))
        places = np.arange((len(ends) - 1) * share + 1) / share
        if sharp and share > 1:
            places = np.union1d(places, np.arange(1, len(ends)) - 1e-4)
        return np.interp(places, np.arange(len(ends)), ends)

    def to_frame(self, names: Sequence[str] | None = None) -> DataFrame:
        """A pandas frame with a row for each time; by default of the states, outputs and inputs."""
        import pandas

        columns = list(_as_list(names or self.system.tabled))
        return pandas.DataFrame(self[columns], pandas.Index(self.t, name="t"), columns)

    def _repr_html_(self) -> str:
        return _ranges(self, {"first": self.x[0], "last": self.final}, self.x)

    def __repr__(self) -> str:
        return f"Run({len(self.t):,} times, {len(self.final)} states: {self.message})"


@dataclass(frozen=True, eq=False, repr=False)
class Runs(_Solved):
    """The members of an ensemble. `runs["energy"]` is (members, times), or (members,) at the end if no times were set.

    Attributes:
        final: the state in which each member ended, as (members, states).
        t_end: when each ended.
        outcome: how each ended, as integers that compare with `Outcome`.
        steps: how many steps each took.
        t: the times that were asked for; empty if none were.
        x: the states at those times, as (members, times, states); NaN after a member's end.
        events: the occurrences of each event, by its name.

    The other attributes belong to the library, and may change.
    """

    final: Floats
    t_end: Floats
    outcome: NDArray[np.int8]
    steps: NDArray[np.int64]
    t: Floats
    x: Floats
    events: Mapping[str, Occurrences]
    _job: Job
    _record: Record

    @property
    def causes(self) -> Floats:
        """For each member that an event ended, the number of that event."""
        return self._record.report["cause"]

    def __len__(self) -> int:
        return len(self.final)

    def __getitem__(self, names: str | Sequence[str]) -> Floats:
        if self.t.size:
            table = readout.read(self._job, _as_list(names), self.t, self._record.samples)
        else:
            table = readout.read(self._job, _as_list(names), self.t_end[:, None], self._record.final[:, None])[:, 0]
        return table[..., 0] if isinstance(names, str) else table

    def at(self, times: ArrayLike) -> Runs:
        """The same members at other times. They are solved again, with the same steps."""
        wanted = checked_times(times, self.settings.t0, self.settings.until)
        return solve_all(self.job_with(times=wanted), thread_count(None))[0]

    def member(self, index: int) -> Run:
        """One member's whole run, with its message. It is solved again alone, which gives the same bits."""
        if not -len(self) <= index < len(self):
            raise InputError(f"there is no member {index}: the ensemble has {len(self):,}.")
        return solve_one(self._job.alone(index % len(self)))

    def to_frame(self, names: Sequence[str] | None = None) -> DataFrame:
        """As a Run's, with a row for each member and time; or without times, for each member at its end."""
        import pandas

        columns = list(_as_list(names or self.system.tabled))
        members = np.arange(len(self))
        rows = [members.repeat(self.t.size), np.tile(self.t, len(self))] if self.t.size else [members, self.t_end]
        index = pandas.MultiIndex.from_arrays(rows, names=["member", "t"])
        return pandas.DataFrame(self[columns].reshape(-1, len(columns)), index, columns)

    def _repr_html_(self) -> str:
        return _ranges(self, {"mean at the end": self.final.mean(axis=0)}, self.final)

    def __repr__(self) -> str:
        return f"Runs({len(self):,} members: {tally(self.outcome)})"


def _ranges(result: Run | Runs, columns: dict[str, Floats], states: Floats) -> str:
    system = result.system
    columns = columns | {"least": np.fmin.reduce(states), "most": np.fmax.reduce(states)}
    rows = [[name, *x, system.units.get(name, "")] for name, *x in zip(system.states, *columns.values(), strict=True)]
    return markup.table(["state", *columns, "unit"], markup.shortened(rows), repr(result))


def _as_list(names: str | Sequence[str]) -> Sequence[str]:
    if not isinstance(names, str | list | tuple):
        raise InputError(f'a result is read by name, as in run["energy"], not by {names!r}.')
    return [names] if isinstance(names, str) else names


def tally(outcomes: NDArray[np.int8]) -> str:
    return ", ".join(f"{number:,} {Outcome(code)}" for code, number in enumerate(np.bincount(outcomes)) if number)


def endings(runs: Run | Runs) -> list[str]:
    """For each member, the name of the event that stopped it, or else its outcome in words."""
    outcomes, ends = np.atleast_1d(runs.outcome), np.atleast_1d(runs.t_end)
    words = [Outcome(code).name.lower().replace("_", " ") for code in outcomes]
    for trigger, (name, log) in zip(runs.system.equations.triggers, runs.events.items(), strict=True):
        last = (outcomes[log.member] == Outcome.STOPPED) & (log.t == ends[log.member])
        for member in log.member[last] if trigger.stop_after else ():
            words[member] = name
    return words


def diagnose_stiffness(job: Job, record: Record) -> dict[int, Stiffness]:
    """Find the members that were stiff or unstable, and take the success away from the unstable ones."""
    incidents = record.journals["incidents"]
    if (
        job.settings.stops_if_stiff
        or not len(incidents)
        or not len(rows := incidents[incidents["kind"] == UNSTABLE_STEP])
    ):
        return {}
    stiff = stiff_members(job, rows)
    if job.settings.dt:
        outcomes, members = record.report["outcome"], list(stiff)
        outcomes[members] = np.where(~broke_down(outcomes[members]), Outcome.UNSTABLE, outcomes[members])
    return stiff


def _occurrences(job: Job, record: Record) -> dict[str, Occurrences]:
    if not job.system.events:
        return {}
    incidents = record.journals["incidents"]
    size = len(job.system.states)
    found, t, x, members = {}, incidents["t"], incidents["state"][:, :size], incidents["member"].astype(np.int64)
    for number, name in enumerate(job.system.events):
        rows = (incidents["kind"] == number).nonzero()[0]
        rows = rows[members[rows].argsort(kind="stable")] if job.members > 1 else rows
        found[name] = Occurrences(t[rows], x[rows], members[rows])  # Whole records are far slower to pick.
    return found


def solve_one(job: Job, progress: bool | None = False, *, pieces: bool = False) -> Run:
    settings, size = job.settings, len(job.system.states)
    # A run that an event may stop can be given an end that it will never reach.
    certain = 0 if job.system.events else abs(settings.until - settings.t0) / (settings.dt or settings.max_step)
    rows = certain if settings.times is None else len(settings.times)
    cure = "Ask for fewer, with every or times."
    require_memory(16.0 * rows * (1 + size), f"{rows:,.0f} rows of {size} states", cure, key="every")
    with Progress("Simulating", progress) as bar:
        record = launch(job, steps=settings.times is None, pieces=pieces, tell=bar.update)
    stiffness = diagnose_stiffness(job, record).get(0)
    t_end, code, steps, rejected, cause = (float(row[0]) for row in record.report.values())
    outcome, final = Outcome(int(code)), record.final[0]
    t, state = _trajectory(job, record, t_end)
    message = messages.explain(job, outcome, t_end, final, stiffness, cause)
    return Run(
        t=t,
        x=state[:, :size],
        final=final[:size],
        t_end=t_end,
        outcome=outcome,
        message=message,
        steps=int(steps),
        rejected=int(rejected),
        events=_occurrences(job, record),
        _job=job,
        _state=state,
        stiffness=stiffness,
        _pieces=record.journals.get("pieces"),
    )


def _trajectory(job: Job, record: Record, t_end: float) -> tuple[Floats, Floats]:
    settings = job.settings
    if settings.times is None:
        return record.journals["steps"]["t"], record.journals["steps"]["state"]
    if t_end == settings.until:
        return settings.times, record.samples[0]
    before = np.searchsorted(settings.times * settings.direction, t_end * settings.direction)
    return np.append(settings.times[:before], t_end), np.vstack([record.samples[0, :before], record.final])


def solve_all(
    job: Job, threads: int, progress: bool | None = False, client: Client | None = None
) -> tuple[Runs, dict[int, Stiffness]]:
    require_room(job.system, job.settings, job.members, 0)
    with Progress("Simulating", progress) as bar:
        if client is None:
            record = launch(job, threads=threads, tell=bar.update)
        else:
            from linkwork.solve.backends.cluster import launch_on

            record = launch_on(client, job, bar)
    stiff, size = diagnose_stiffness(job, record), len(job.system.states)
    report, times = record.report, job.settings.times
    runs = Runs(
        final=record.final[:, :size],
        t_end=report["t_end"],
        outcome=report["outcome"].astype(np.int8),
        steps=report["accepted"].astype(np.int64),
        t=np.empty(0) if times is None else times,
        x=record.samples[..., :size],
        events=_occurrences(job, record),
        _job=job,
        _record=record,
    )
    return runs, stiff
