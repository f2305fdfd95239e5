"""`Stepper`: members of a System that are moved on one period at a time, from outside."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.errors import InputError, count, finite, numbers, positive, require_known, require_memory, unknown
from linkwork.model.system import MEMBER, Floats, System
from linkwork.solve import readout
from linkwork.solve.job import Job, Start, ensemble_job, prepared, starts_of
from linkwork.solve.kernel.driver import Variant
from linkwork.solve.kernel.lanes import CLOSED, VACANT
from linkwork.solve.kernel.stepping import stepping_for
from linkwork.solve.launch import width_for
from linkwork.solve.outcome import Outcome
from linkwork.solve.settings import checked_settings

# The attempts in one period, after which a member is given up. It also bounds how long Ctrl-C waits.
_MOST_STEPS = 100_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Some members, whole."""

    _owner: object
    _lanes: Floats
    _memory: Floats


class Stepper:
    """For what cannot be in a System: an optimiser, firmware, a learner, a person.

    Arrays have a first axis for the members, and `which` chooses members by number or by mask. The arguments are those
    of `ensemble`, but that `members` may give their number, and that the outputs in `watch` are worked out in each
    step, which makes them quick to read.

    A member that an event stops, or that breaks down, stays as it is until it is reset.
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
        inputs: Mapping[str, Any] | None = None,
        events: Any = None,
        watch: Sequence[str] = (),
    ) -> None:
        self.system, named = prepared(system, params, inputs, events)
        self.period, system = positive("period", period), self.system
        settings = checked_settings(system, finite("t0", t0) + self.period, t0, method, dt, rtol, atol)
        job = self._job = ensemble_job(system, settings, x0, named)
        self._size = job.members if members is None else count("members", members)
        if job.members not in (1, self._size):
            raise InputError(f"members is {self._size:,}, but the arrays give {job.members:,}.", key="members")
        require_known("name", watch, system.names, key="watch")
        watched = [name for name in dict.fromkeys(watch) if name in system.outputs]
        variant = Variant(settings.method, settings.dt is None, width_for(job, 1, self._size), order=settings.order)
        self._driver = stepping_for(system.equations, variant, tuple(map(system.outputs.index, watched)))
        self._lay_out(watched)
        self._numbers = self._size
        everyone, rows = np.arange(self._size), np.arange(self._size) % job.members
        self._put(self._driver.lanes.values.span, everyone, job.values_of(rows))
        self._starts = np.array(job.starts[rows])
        self._restart(everyone, self._starts, everyone)
        self._call(0.0)

    def _lay_out(self, watched: list[str]) -> None:
        driver, system, settings = self._driver, self.system, self._job.settings
        lanes, width, self._room = driver.lanes, driver.variant.width, self._job.memory()
        blocks = -(-self._size // width)
        require_memory(
            8.0 * blocks * width * (driver.kernel.slots + self._room), f"{self._size:,} members", "Ask for fewer."
        )
        self._blocks, self._memory = driver.kernel.workspace(blocks), np.zeros((blocks, 2 + self._room, width))
        self._memory[:, 0] = self._room
        fixed = {"start": settings.t0, "dt": settings.dt or 0.0, "rtol": settings.rtol, "max_step": np.inf}
        for name, value in (fixed | {"max_steps": _MOST_STEPS + self.period / (settings.dt or np.inf)}).items():
            self._blocks[:, lanes.settings[name].index] = value
        self._blocks[:, lanes.atol.span] = np.reshape(settings.atol, (-1, 1))
        self._blocks[:, lanes.phase.index], self._blocks[:, driver.horizon.index] = CLOSED, self.period
        self._rows = {"t": lanes.clock.index}
        for names, rows in (
            ((*system.states, *system.modes), lanes.state),
            (system.positions, lanes.values),
            (watched, driver.watched),
        ):
            self._rows |= {name: rows.start + number for number, name in enumerate(names)}
        self._outside, self._orders = self._job.outside(), np.zeros(1)
        self._buffers: dict[str, Any] = {each.name: np.empty((each.capacity, each.columns)) for each in driver.journals}
        self._buffers |= self._outside.buffers | {"period": self._orders}
        self._run = driver.kernel.bind_each(self._blocks, self._buffers, {"memory": self._memory})

    def __len__(self) -> int:
        return self._size

    def _get(self, rows: Any, kind: type = float) -> Any:
        """As (members, rows). Each row stays in one piece, which makes the copy quick."""
        part: Any = self._blocks[:, rows].transpose(1, 0, 2).astype(kind, order="C")
        return part.reshape(len(part), self._blocks[:, 0].size)[:, : self._size].T

    def _row(self, row: int) -> Floats:
        return self._blocks[:, row].flatten()[: self._size]

    def _put(self, rows: Any, members: NDArray[np.intp], values: Any) -> None:
        block, lane = np.divmod(members, self._blocks.shape[2])
        self._blocks[block, rows, lane] = values

    def _chosen(self, which: ArrayLike | None) -> NDArray[np.intp]:
        try:
            return np.atleast_1d(np.arange(self._size)[slice(None) if which is None else which])  # type: ignore[index]
        except IndexError:
            raise InputError(
                f"which must choose among {self._size:,} members, but is {which!r:.200}.", key="which"
            ) from None

    def _call(self, period: float) -> None:
        self._orders[0] = period
        self._run()
        self._outside.check()

    def _restart(self, members: NDArray[np.intp], starts: Floats, numbers: Any) -> None:
        """They start in the next call, and take no step in it."""
        lanes, (block, lane) = self._driver.lanes, np.divmod(members, self._blocks.shape[2])
        flat, width = self._blocks.reshape(-1), self._blocks.shape[2]
        first = block * self._blocks[0].size + lane
        for row, values in enumerate([*starts.T, *[0.0] * len(lanes.modes)], start=lanes.state.start):
            flat[row * width :][first] = values
        flat[(lanes.constants.start + MEMBER) * width :][first] = numbers
        flat[lanes.phase.index * width :][first] = VACANT

    def _write(self, name: str, given: ArrayLike, members: NDArray[np.intp] | None) -> None:
        values, size = numbers(name, given), self._size if members is None else len(members)
        if values.shape not in ((), (size,)):
            raise InputError(f"{name} must be one number or {size:,}, but has the shape {values.shape}.", key=name)
        if name in self.system.rules and values.size:
            for extreme in (values.min(), values.max()):
                self.system.rules[name](name, extreme)
        row = self._blocks[:, self._rows[name]]
        if members is None and (row.size == values.size or not values.ndim):
            row[...] = values.reshape(row.shape) if values.ndim else values
        else:
            self._put(self._rows[name], np.arange(size) if members is None else members, values)

    def step(self, inputs: Mapping[str, ArrayLike] | ArrayLike | None = None) -> None:
        """Move on by one period, with the inputs held: by name, or all in order as (inputs,) or (members, inputs)."""
        if inputs is not None and not isinstance(inputs, Mapping):
            table, names = numbers("inputs", inputs), self.system.inputs
            if len(names) != 1 and table.shape[-1:] != (len(names),):
                raise InputError(
                    f"inputs must have a value for each of {list(names)}, but has the shape {table.shape}.",
                    key="inputs",
                )
            inputs = dict(zip(names, [table.squeeze()] if len(names) == 1 else table.T, strict=True))
        for name, given in (inputs or {}).items():
            if name not in self.system.positions:
                raise unknown("input or parameter", name, self.system.positions)
            self._write(name, given, None)
        self._call(self.period)

    def set(self, values: Mapping[str, ArrayLike], which: ArrayLike | None = None) -> None:
        """Change parameters, inputs or states. Time goes on, and controllers keep what they know."""
        require_known("input, parameter or state", values, self.system.defaults)
        members, before = self._chosen(which), self._blocks.copy() if self._room else None
        for name, given in values.items():
            self._write(name, given, members)
        if before is not None and self._present().memory() > self._room:
            self._blocks[...] = before
            raise InputError("a Stepper's delay cannot grow past the longest that it was made with.")
        self._call(0.0)

    def reset(self, x0: Start = None, which: ArrayLike | None = None) -> None:
        """Start again, by default from each member's first start. The inputs are as at first, and the noise is new."""
        members = self._chosen(which)
        starts = self._starts[members] if x0 is None else starts_of(self.system, "x0", x0)
        if starts.ndim > 2 or (starts.ndim == 2 and len(starts) != len(members)):
            raise InputError(f"x0 must be one state or {len(members):,}, but has the shape {starts.shape}.", key="x0")
        inputs = self._driver.lanes.values.part(0, len(self.system.inputs))
        self._put(inputs.span, members, self._job.values_of(members % self._job.members)[:, : len(inputs)])
        self._restart(
            members, np.broadcast_to(starts, (len(members), starts.shape[-1])), self._numbers + np.arange(len(members))
        )
        self._numbers += len(members)
        self._call(0.0)

    def snapshot(self, which: ArrayLike | None = None) -> Snapshot:
        block, lane = np.divmod(self._chosen(which), self._blocks.shape[2])
        return Snapshot(self._orders, self._blocks[block, :, lane], self._memory[block, :, lane])

    def restore(self, snapshot: Snapshot, which: ArrayLike | None = None) -> None:
        """Put members back as they were, noise and all. A snapshot of one may be copied into many."""
        block, lane = np.divmod(self._chosen(which), self._blocks.shape[2])
        if getattr(snapshot, "_owner", None) is not self._orders or len(snapshot._lanes) not in (1, len(block)):
            raise InputError(f"snapshot must be of this Stepper, and of one member or {len(block):,}.", key="snapshot")
        self._blocks[block, :, lane], self._memory[block, :, lane] = snapshot._lanes, snapshot._memory

    @property
    def t(self) -> Floats:
        return self._row(self._rows["t"])

    @property
    def x(self) -> Floats:
        return self._get(self._driver.lanes.x.span)

    @property
    def outcome(self) -> NDArray[np.int8]:
        """`Outcome.REACHED_END` for the members that can go on."""
        return self._row(self._driver.lanes.phase.index).astype(np.int8)

    @property
    def ended(self) -> NDArray[np.bool]:
        return self._row(self._driver.lanes.phase.index) != Outcome.REACHED_END.value

    def _linkable(self) -> tuple[str, Floats, dict[str, int], dict[str, Floats]]:
        """For a program that steps the one member by itself: the kernel's text, its workspace, where names are in that,
        and its buffers in order. To go to a time, it sets "(periods)" to zero, and the buffer "period" to that time.
        """
        kernel, buffers = self._driver.kernel, self._buffers | {"memory": self._memory}
        rows = self._rows | {"(periods)": self._driver.periods.index, "(phase)": self._driver.lanes.phase.index}
        return kernel.text, self._blocks[0, :, 0], rows, {name: buffers[name].ravel() for name in kernel.buffers}

    def _present(self) -> Job:
        values = self._get(self._driver.lanes.values.span)
        return Job(self.system, self._job.settings, self.x, values[0], tuple(range(values.shape[1])), values)

    def __getitem__(self, names: str | Sequence[str]) -> Floats:
        """Any state, input, parameter or output, now: as (members,), or for a list of names (members, names)."""
        if isinstance(names, str):
            return self._row(self._rows[names]) if names in self._rows else self[[names]][:, 0]
        if all(name in self._rows for name in names):
            return self._get([self._rows[name] for name in names])
        state = self._get(self._driver.lanes.state.span)
        return readout.read(self._present(), names, self.t[:, None], state[:, None])[:, 0]
