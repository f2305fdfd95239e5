"""Where some states go in given times, and how that changes with them and with one parameter."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from linkwork.analysis.forcing import active_states
from linkwork.analysis.long_runs import sampled
from linkwork.analysis.tangents import NotSmooth, tangent, with_tangent
from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.backends.kernels import width_for
from linkwork.solve.backends.threads import Record
from linkwork.solve.evaluation import settled_rows
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome

# For each row of states, a value of some parameters and inputs.
Columns = Mapping[str, Floats]
# As a share of a value's size: the step of a central difference.
_NUDGE = 1e-5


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
        extended = _with_tangents(system, free)
        self.exact = extended is not None
        # One kernel serves all its runs, with or without tangents.
        solved = job.extended(extended) if extended else job
        self._solved = replace(solved, width=width_for(solved, 1, 8))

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

    def ends(self, times: Floats, x: Floats, columns: Columns, sizes: Floats) -> tuple[Floats, Floats, int]:
        """The ends, which are NaN if a run fails; their slopes; and how many resets there were on the way.

        The slopes are as (rows, states, ways), along each state and then any free value. `sizes` has one for each way.
        """
        count = 0

        def reached(starts: Floats, columns: Columns) -> Floats:
            nonlocal count
            rows = times.repeat(repeats := len(starts) // len(x), axis=0)
            record = sampled(self._members(self._solved, rows[:, 0], starts, columns), rows, self._threads)
            count = len(self.resets(record, repeats))
            return self._ends(record)

        return *self._linearised(reached, x, columns, sizes), count

    def resets(self, record: Record, repeats: int = 1) -> np.ndarray:
        """The journal's rows for the events that reset the state, in order; of each first of so many members."""
        kinds = [number for number, each in enumerate(self.job.system.equations.triggers) if each.reset]
        rows = record.journals["incidents"]
        if not kinds:
            return rows[:0]
        rows = rows[np.isin(rows["kind"], kinds) & (rows["member"] % repeats == 0)]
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
