"""`Stepper`: members of a System that are moved on one period at a time, from outside."""

from __future__ import annotations

import copy
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import InputError, count, finite, numbers, positive, require_known
from linkwork.model.system import System
from linkwork.model.tracing.renewing import for_stepping, require_unchanged
from linkwork.solve import readout
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.assembly.starts import Start, given_values, starts_of
from linkwork.solve.backends.in_place import LaneStorage
from linkwork.solve.job import Job
from linkwork.solve.kernel.projection import START_STRAIN
from linkwork.solve.options import Inputs
from linkwork.solve.outcome import Outcome
from linkwork.solve.requests import ensemble_job, prepared, require_system
from linkwork.solve.settings import checked_settings

if TYPE_CHECKING:
    from linkwork.model.events import Events


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Some members, whole."""

    _owner: uuid.UUID
    _lanes: Floats
    _memory: Floats


def stepping_job(
    system: System,
    period: float,
    x0: Start = None,
    t0: float = 0.0,
    params: Mapping[str, ArrayLike] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    **options: Any,
) -> Job:
    with for_stepping(require_system(system)) as stepped:
        system, named = prepared(stepped, params, inputs, events)
    until = positive("period", period) + finite("t0", t0)
    return ensemble_job(system, checked_settings(system, until, t0, **options, goes_on=True), x0, named)


class Stepper:
    """Advance a simulation by one period at a time, from a loop of your own.

    For what cannot be in a System: an optimiser, embedded code, a learner, a person.

    Arrays have a first axis for the members, and `which` chooses members by number or by mask. The arguments are those
    of `ensemble`, but that `members` may give their number, and that the outputs in `watch` are worked out in each
    step, which makes them quick to read.

    A member that an event stops, or that breaks down, stays as it is until it is reset.

    A copy, by `copy` or `pickle`, goes on from the same moment on its own, with the same noise.
    """

    def __init__(
        self,
        system: System,
        period: float,
        x0: Start = None,
        *,
        members: int | None = None,
        t0: float = 0.0,
        method: str | None = None,
        dt: float | None = None,
        rtol: float | None = None,
        atol: ArrayLike | None = None,
        params: Mapping[str, ArrayLike] | None = None,
        inputs: Inputs | None = None,
        events: Events = None,
        watch: Sequence[str] = (),
    ) -> None:
        options = {"method": method, "dt": dt, "rtol": rtol, "atol": atol}
        job = stepping_job(system, period, x0, t0, params, inputs, events, **options)
        self.system, self.period = job.system, float(period)
        size = job.members if members is None else count("members", members)
        if job.members not in (1, size):
            raise InputError.of("members", f"is {size:,}, but the arrays give {job.members:,}.")
        require_known("name", watch, job.system.names, key="watch")
        watched = [name for name in dict.fromkeys(watch) if name in job.system.outputs]
        self._storage = LaneStorage(job, size, self.period, watched)
        self._numbers = 0  # How many members have been started, each with a number of its own for its noise.
        self._identity = uuid.uuid4()  # Its copies have the same, so they can exchange snapshots.
        self._start(np.arange(size), self._storage.job.starts)

    def __copy__(self) -> Stepper:
        """Only the System is shared, since two Steppers with the same members would move each other."""
        return copy.deepcopy(self, {id(self.system): self.system})

    def __len__(self) -> int:
        return self._storage.size

    def _start(self, members: Indices, starts: Floats) -> None:
        self._storage.restart(members, starts.T, self._numbers + np.arange(len(members)))
        self._numbers += len(members)
        self._storage.advance(0.0)

    def _chosen(self, which: ArrayLike | None) -> Indices:
        try:
            return np.atleast_1d(np.arange(len(self))[slice(None) if which is None else which])  # type: ignore[index]
        except IndexError:
            message = f"must choose among {len(self):,} members, but is {which!r:.200}."
            raise InputError.of("which", message) from None

    def _write(self, name: str, given: ArrayLike, members: Indices | None = None) -> None:
        values = numbers(name, given)
        size = len(self) if members is None else len(members)
        if values.shape not in ((), (size,)):
            raise InputError.of(name, f"must be one number or {size:,}, but has the shape {values.shape}.")
        if name in self.system.rules and values.size:
            for extreme in (values.min(), values.max()):
                self.system.checked(name, extreme)
        self._storage.write(name, values, members)

    def _by_name(self, inputs: ArrayLike) -> dict[str, Floats]:
        table, names = numbers("inputs", inputs), self.system.inputs
        if len(names) != 1 and table.shape[-1:] != (len(names),):
            message = f"must have a value for each of {list(names)}, but has the shape {table.shape}."
            raise InputError.of("inputs", message)
        return dict(zip(names, [table.squeeze()] if len(names) == 1 else table.T, strict=True))

    def step(self, inputs: Mapping[str, ArrayLike] | ArrayLike | None = None) -> None:
        """Move on by one period, with the inputs held: by name, or all in order as (inputs,) or (members, inputs)."""
        if inputs is not None:
            named = inputs if isinstance(inputs, Mapping) else self._by_name(inputs)
            require_known("input or parameter", named, self.system.positions)
            self.system.warn_if_geometry(named)
            for name, given in named.items():
                self._write(name, given)
        require_unchanged(self.system.traced_functions)
        self._storage.advance(self.period)

    def set(self, values: Mapping[str, ArrayLike], which: ArrayLike | None = None) -> None:
        """Change parameters, inputs or states. Time goes on, and controllers keep what they know.

        Under constraints the other states follow, on the same branch. A change that they cannot follow is refused.
        """
        require_known("input, parameter or state", values, self.system.defaults)
        storage, members = self._storage, self._chosen(which)
        before = storage.blocks.copy() if storage.room or self.system.equations.constraints else None
        poses = self._poses(members) if self.system.equations.constraints else None
        for name, given in values.items():
            self._write(name, given, members)
        try:
            if storage.room and storage.present().memory() > storage.room:
                raise InputError("a Stepper's delay cannot grow past the longest that it was made with.")
            if poses:
                self._reassemble(poses, members, values)
        except InputError:
            storage.blocks[...] = before
            raise
        storage.advance(0.0)

    def _poses(self, members: NDArray[np.intp]) -> Poses:
        states, modes = np.hsplit(self._storage.states(modes=True)[members], [len(self.system.states)])
        return Poses(self.system, self.t[members], states, self._storage.present().values_of(members), modes)

    def _reassemble(self, before: Poses, members: NDArray[np.intp], changed: Collection[str]) -> None:
        for mode in self.system.structure.judged_modes:
            self._storage.write(mode, np.zeros(len(members)), members)
        after = self._poses(members)
        given = {name: x for name, x in after.read(()).items() if name in changed}
        if after.strained(limit=START_STRAIN).any():
            after = before.moved(given, after.values, self._storage.job.started_by, steady=True)
            after.require_assembled(given, "values")
            for name, x in after.read(()).items():
                self._storage.write(name, x, members)

    def _starts(self, x0: Start, members: NDArray[np.intp]) -> Floats:
        """With the parameters that the members have now."""
        job, system = self._storage.job, self.system
        if not system.equations.constraints:
            return job.starts[members] if x0 is None else starts_of(system, "x0", x0)
        values, t0 = self._storage.present().values_of(members), job.settings.t0
        if x0 is not None and not isinstance(x0, Mapping):
            return starts_of(system, "x0", x0, dict(zip(system.positions, values.T, strict=False)), t0)
        given = given_values(system, "x0", x0 or {})[0]
        poses = Poses(system, t0, job.starts[members], job.values_of(members)).moved(given, values, job.started_by)
        poses.require_assembled(given, "x0")
        return poses.states

    def reset(self, x0: Start = None, which: ArrayLike | None = None) -> None:
        """Start again, by default from each member's first start. The inputs are as at first, and the noise is new."""
        members, job = self._chosen(which), self._storage.job
        starts = self._starts(x0, members)
        if starts.ndim > 2 or (starts.ndim == 2 and len(starts) != len(members)):
            raise InputError.of("x0", f"must be one state or {len(members):,}, but has the shape {starts.shape}.")
        for name, values in zip(self.system.inputs, job.values_of(members).T, strict=False):
            self._storage.write(name, values, members)
        self._start(members, starts)

    def snapshot(self, which: ArrayLike | None = None) -> Snapshot:
        storage = self._storage
        block, lane = storage.places(self._chosen(which))
        return Snapshot(self._identity, storage.blocks[block, :, lane], storage.memory[block, :, lane])

    def restore(self, snapshot: Snapshot, which: ArrayLike | None = None) -> None:
        """Put members back as they were, noise and all. A snapshot of one may be copied into many."""
        block, lane = self._storage.places(self._chosen(which))
        if getattr(snapshot, "_owner", None) != self._identity or len(snapshot._lanes) not in (1, len(block)):
            raise InputError.of("snapshot", f"must be of this Stepper, and of one member or {len(block):,}.")
        self._storage.blocks[block, :, lane] = snapshot._lanes
        self._storage.memory[block, :, lane] = snapshot._memory

    @property
    def t(self) -> Floats:
        return self._storage.read("t")

    @property
    def x(self) -> Floats:
        return self._storage.states()

    @property
    def outcome(self) -> NDArray[np.int8]:
        """`Outcome.REACHED_END` for the members that can go on."""
        return self._storage.read("(phase)").astype(np.int8)

    @property
    def ended(self) -> Bools:
        return self._storage.read("(phase)") != Outcome.REACHED_END.value

    def __getitem__(self, names: str | Sequence[str]) -> Floats:
        """Any state, input, parameter or output, now: as (members,), or for a list of names (members, names)."""
        storage, rows = self._storage, self._storage.rows
        if isinstance(names, str):
            return storage.read(names) if names in rows else self[[names]][:, 0]
        if all(name in rows for name in names):
            return storage.table([rows[name] for name in names])
        return readout.read(storage.present(), names, self.t[:, None], storage.states(modes=True)[:, None])[:, 0]
