"""Where some states go in given times, and how that changes with them and with one parameter."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from linkwork.analysis.forcing import active_states
from linkwork.analysis.long_runs import sampled, timed
from linkwork.analysis.tangents import NotSmooth, tangent, with_tangent
from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.backends.kernels import width_for
from linkwork.solve.backends.threads import Record, Relaunch
from linkwork.solve.evaluation import settled_rows
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome

# For each row of states, a value of some parameters and inputs.
Columns = Mapping[str, Floats]
# As a share of a value's size: the step of a central difference.
_NUDGE = 1e-5
# Up to so many members, setting up their run costs as much as it does.
_FEW = 512
_ROUGH = 1e-7


@functools.lru_cache(maxsize=16)
def _with_tangents(system: System, free: str | None) -> System | None:
    """None if only differences will do. Under constraints the starts are assembled, outside the graph."""
    try:
        return None if system.equations.constraints else with_tangent(system, [free] if free else [], [])
    except NotSmooth:
        return None


class Flow:
    """It takes and gives only the `active` states. `free` names the parameter or input whose slope is wanted too."""

    def __init__(self, job: Job, free: str | None = None, threads: int = 1) -> None:
        system = job.system
        if system.equations.samplers or system.structure.loose_modes:
            found = "a sampled loop" if system.equations.samplers else "a rope or a release"
            raise InputError(
                f"orbits and branches need states that say all there is, but it has {found}. Use a section."
            )
        self.job, self.free, self._threads = job, free, threads
        self.active, self._size = active_states(system.equations), len(system.states)
        self.jumps = [number for number, each in enumerate(system.equations.triggers) if each.reset]
        extended = _with_tangents(system, free)
        self.exact = extended is not None
        # One kernel serves all its runs, with or without tangents.
        solved = job.extended(extended) if extended else job
        self._solved = replace(solved, width=width_for(solved, 1, 8))
        self._ready: dict[tuple[object, ...], Relaunch] = {}

    @property
    def noise(self) -> float:
        """Roughly the relative error of its slopes."""
        error = 1e-9 if self.job.settings.dt else self.job.settings.rtol
        return max(1e-9, 100 * error) if self.exact else max(1e-6, 1e4 * error)

    def whole(self, x: Floats) -> Floats:
        """Rows of all the states. The idle ones are those of the start."""
        if len(self.active) == self._size:
            return x
        states = self.job.starts.repeat(len(x), axis=0)
        states[:, self.active] = x
        return states

    def _members(self, job: Job, t: Floats, starts: Floats, columns: Columns) -> Job:
        return job.with_members(len(starts), columns, starts, noise=job.first_member).closed(t)

    def closed(self, t: Floats, x: Floats, columns: Columns) -> Floats:
        """The nearest states that meet the constraints."""
        return self._members(self.job, t, x, columns).starts if self.job.system.equations.constraints else x

    def run(self, times: Floats, x: Floats, columns: Columns) -> Record:
        """Its states are whole, and followed by others."""
        starts = np.zeros((len(x), self._solved.starts.shape[1]))
        starts[:, : self._size] = self.whole(x)
        return sampled(self._members(self._solved, times[:, 0], starts, columns), times, self._threads)

    def own(self, rows: Floats) -> Floats:
        """The System's states and modes, from those of a `run`."""
        first = self._solved.starts.shape[1]
        return np.concatenate([rows[..., : self._size], rows[..., first : first + len(self.job.system.modes)]], axis=-1)

    def _ends(self, record: Record) -> Floats:
        return np.where((record.report["outcome"] == Outcome.REACHED_END)[:, None], record.final, np.nan)

    def _again(self, times: Floats, starts: Floats, columns: Columns) -> Record:
        """For runs like many others. The Record lasts until the next."""
        job = self._solved
        if len(starts) > _FEW or job.system.equations.constraints or job.settings.dt:
            return sampled(self._members(job, times[:, 0], starts, columns), times, self._threads)
        if not (ready := self._ready.get(key := (times.shape, *columns))):
            ready = self._ready[key] = Relaunch(timed(self._members(job, times[:, 0], starts, columns), times))
        ready.starts[...], ready.times[...] = starts, times
        for place, column in enumerate(columns.values()):
            ready.varied[:, place] = column
        return ready()

    def returned(self, times: Floats, x: Floats, turning: Bools) -> Floats | None:
        """Roughly, by single shooting: the states at `times` of a run from near `x` that ends as it began; or None."""
        if not self.exact or self.job.settings.dt:
            return None
        active, tangents, own = self.active, self._size + self.active, np.diag(sizes := sizes_of(x[None]))
        starts = np.zeros((len(x), 2 * self._size))
        starts[:, : self._size], starts[:, tangents] = self.whole(x[None]), own
        rough = replace(self._solved.settings, times=times, rtol=_ROUGH, atol=_ROUGH * sizes.min())
        ready = Relaunch(
            replace(self._solved, settings=rough, starts=starts, own_times=times[None].repeat(len(x), axis=0))
        )
        for _ in range(12):
            ready.starts[:, active] = x
            samples = ready().samples
            miss = samples[0, -1, active] - x
            miss -= math.tau * (miss / math.tau).round() * turning
            try:
                step = np.linalg.solve(own - samples[:, -1, tangents].T, miss)
            except np.linalg.LinAlgError:
                break
            if not (length := abs(step).max()) < 0.5:
                break
            if length < 1e-4:
                return samples[0][:, active] + samples[..., tangents].transpose(1, 2, 0) @ step
            x = x + step * sizes
        return None

    def ends(self, times: Floats, x: Floats, columns: Columns, sizes: Floats) -> tuple[Floats, Floats, int]:
        """The ends, which are NaN if a run fails; their slopes; and how many resets there were on the way.

        The slopes are as (rows, states, ways), along each state and then any free value. `sizes` has one for each way.
        """
        count = 0

        def reached(starts: Floats, columns: Columns) -> Floats:
            nonlocal count
            rows = times.repeat(repeats := len(starts) // len(x), axis=0)
            record = self._again(rows, starts, columns)
            count = len(self.resets(record, repeats))
            return self._ends(record)

        return *self._linearised(reached, x, columns, sizes), count

    def resets(self, record: Record, repeats: int = 1) -> np.ndarray:
        """The journal's rows for the events that reset the state, in order; of each first of so many members."""
        rows = record.journals["incidents"]
        if not self.jumps:
            return rows[:0]
        rows = rows[np.isin(rows["kind"], self.jumps) & (rows["member"] % repeats == 0)]
        return rows[rows["t"].argsort(kind="stable")]

    def _read(self, job: Job, t: Floats, starts: Floats, columns: Columns, output: str | None = None) -> Floats:
        job, members = self._members(job, t, starts, columns), np.arange(len(starts))
        rows = np.hstack([job.starts, np.zeros((len(starts), len(job.system.modes)))])
        if job.system.equations.settle:
            rows = settled_rows(job.system, t, rows, job.values_of(members))
        if output:
            return readout.read(job, [output], t[:, None], rows[:, None])[:, 0]
        return readout.evaluate(job, None, members, t[:, None], rows[:, None])[:, 0]

    def rates(self, t: Floats, x: Floats, columns: Columns) -> Floats:
        return self._read(self.job, t, self.whole(x), columns)[:, self.active]

    def rate_slopes(self, t: float, x: Floats, columns: Columns, sizes: Floats) -> tuple[Floats, Floats]:
        """The derivative at one state, with its slopes as in `ends`."""

        def rates(starts: Floats, columns: Columns) -> Floats:
            return self._read(self._solved, np.full(len(starts), t), starts, columns)

        found, slopes = self._linearised(rates, x[None], columns, sizes)
        return found[0], slopes[0]

    def output_slopes(self, name: str, t: Floats, x: Floats, columns: Columns, sizes: Floats) -> tuple[Floats, Floats]:
        """An output in each state, with its slopes as (rows, ways)."""

        def read(starts: Floats, columns: Columns) -> Floats:
            return self._read(self.job, t.repeat(len(starts) // len(x)), starts, columns, name)

        found, slopes = self.differenced(read, x, columns, sizes)
        return found[:, 0], slopes[:, 0]

    def _linearised(
        self, function: Callable[[Floats, Columns], Floats], x: Floats, columns: Columns, sizes: Floats
    ) -> tuple[Floats, Floats]:
        """`function` gives a value for each state, and then for each tangent if there are any."""
        if not self.exact:
            found, slopes = self.differenced(function, x, columns, sizes)
            return found[:, self.active], slopes[:, self.active]
        (count, states), ways = x.shape, len(sizes)
        starts = np.zeros((count, ways, 2 * self._size))
        starts[..., : self._size] = self.whole(x)[:, None]
        starts[:, np.arange(states), self._size + self.active] = sizes[:states]
        columns = {name: each.repeat(ways) for name, each in columns.items()}
        if self.free:
            columns[tangent(self.free)] = np.tile(np.append(np.zeros(states), sizes[-1]), count)
        rows = function(starts.reshape(count * ways, -1), columns).reshape(count, ways, -1)
        return rows[:, 0, self.active], rows[..., self._size + self.active].transpose(0, 2, 1) / sizes

    def differenced(
        self, function: Callable[[Floats, Columns], Floats], x: Floats, columns: Columns, sizes: Floats
    ) -> tuple[Floats, Floats]:
        """A function of whole states, with its slopes by central differences."""
        (count, states), ways = x.shape, len(sizes)
        steps = np.tile(_NUDGE * np.vstack([np.zeros(ways), np.diag(sizes), -np.diag(sizes)]), (count, 1))
        columns = {name: each.repeat(1 + 2 * ways) for name, each in columns.items()}
        if self.free:
            columns[self.free] = columns[self.free] + steps[:, -1]
        starts = self.whole(x.repeat(1 + 2 * ways, axis=0) + steps[:, :states])
        rows = function(starts, columns).reshape(count, 1 + 2 * ways, -1)
        return rows[:, 0], (rows[:, 1 : 1 + ways] - rows[:, 1 + ways :]).transpose(0, 2, 1) / (2 * _NUDGE * sizes)

    @functools.cached_property
    def tied(self) -> int:
        """How many of the states the constraints decide."""
        job = self.job
        if not job.system.equations.constraints:
            return 0
        [projector] = Poses(job.system, job.settings.t0, job.starts, job.values[None]).tangent_projectors()
        return self._size - round(np.trace(projector))


def sizes_of(states: Floats) -> Floats:
    """A typical size of each, from rows of them. One that is next to nothing takes that of the largest."""
    sizes = np.fmax.reduce(abs(states), axis=0)
    largest = sizes.max() if sizes.max() > 1e-9 else 1.0
    return np.where(sizes > 1e-4 * largest, sizes, largest)
