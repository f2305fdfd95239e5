"""Members that stay in the lanes of a stepping kernel, where they are read and written in place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError, require_memory
from linkwork.model.system import MEMBER
from linkwork.native.foreign import blank_memory
from linkwork.native.targets.jit import object_code
from linkwork.native.targets.target import host
from linkwork.solve.backends.threads import width_for
from linkwork.solve.job import Job, outside_of
from linkwork.solve.kernel.driver import Variant
from linkwork.solve.kernel.lanes import CLOSED, VACANT
from linkwork.solve.kernel.stepping import stepping_for
from linkwork.version import __version__

# The attempts in one period, after which a member is given up. It also bounds how long Ctrl-C waits.
_MOST_STEPS = 100_000


@dataclass(frozen=True)
class Linkable:
    """All that a program needs to step one member by itself, with no Python.

    It calls `kernel(workspace, addresses of the buffers)`. To go to a time, it first sets the row "(periods)" to zero
    and the buffer "period" to that time. The row "(phase)" then holds the Outcome.
    """

    text: str
    workspace: Floats
    rows: dict[str, int]
    buffers: dict[str, Floats]

    def object_code(self, name: str) -> bytes:
        """For the system's linker, with the kernel called `name`."""
        return object_code(self.text.replace("@kernel(", f"@{name}("), host(), linked=True)


class LaneStorage:
    """The storage behind a `Stepper`. It checks nothing, so that a caller which has can be quick.

    `blocks` is (blocks, rows, lanes), and `rows` says where each name is. The outputs in `watch` are worked out in each
    call, and lie in neighbouring rows in that order.
    """

    def __init__(self, job: Job, period: float, watch: Sequence[str], width: int | None = None) -> None:
        size, width = job.members, width or width_for(job, 1, job.members)
        self.job, self.size = job, size
        self._arguments = job, period, watch, width
        system, settings = job.system, job.settings
        variant = Variant(settings.method, settings.dt is None, width, order=settings.order)
        driver = self._driver = stepping_for(system.equations, variant, tuple(map(system.outputs.index, watch)))
        self._lanes, self.room = driver.lanes, job.memory()
        count = -(-size // variant.width)
        cure, slots = "Ask for fewer.", driver.kernel.slots + self.room
        require_memory(8.0 * count * variant.width * slots, f"{size:,} members", cure)
        self.blocks = driver.kernel.workspace(count)
        # As (blocks, rows), with the lanes as one element. NumPy copies those in one loop, and not in one for each.
        self._vectors = self.blocks.view(f"V{self.blocks[0, 0].nbytes}")[..., 0]
        self.memory = blank_memory(self.room, variant.width, count)
        self.rows = self._rows(watch)
        # Where each member's lane begins in the flattened blocks.
        block, lane = self.places(np.arange(size))
        self._origins = block * self.blocks[0].size + lane
        self._fill_in(period)
        self._outside, self._period = outside_of(system), np.zeros(1)
        self._buffers: dict[str, Any] = {each.name: np.empty((each.capacity, each.columns)) for each in driver.journals}
        self._buffers |= self._outside.buffers | {"period": self._period}
        self._run = driver.kernel.bind_each(self.blocks, self._buffers, {"memory": self.memory})

    def __reduce__(self) -> tuple[object, ...]:
        """Machine code and addresses cannot be copied. A copy makes its own, and is given what is in the lanes."""
        return LaneStorage, self._arguments, (self._layout, self.blocks, self.memory)

    def __setstate__(self, state: tuple[object, Floats, Floats]) -> None:
        layout, blocks, memory = state
        if layout != self._layout:
            raise InputError("this Stepper was pickled by another version of linkwork, or its libraries. Make it anew.")
        self.blocks[...], self.memory[...] = blocks, memory

    @property
    def _layout(self) -> object:
        return __version__, self.rows, self.blocks.shape, self.memory.shape

    def _rows(self, watch: Sequence[str]) -> dict[str, int]:
        system, lanes = self.job.system, self._lanes
        found = {"t": lanes.clock.index, "(phase)": lanes.phase.index, "(periods)": self._driver.periods.index}
        held = (*system.states, *system.modes)
        for names, rows in ((held, lanes.state), (system.positions, lanes.values), (watch, self._driver.watched)):
            found |= {name: row for row, name in enumerate(names, start=rows.start)}
        return found

    def _fill_in(self, period: float) -> None:
        lanes, settings = self._lanes, self.job.settings
        numbers = {"start": settings.t0, "dt": settings.dt or 0.0, "rtol": settings.rtol, "max_step": np.inf}
        numbers["max_steps"] = _MOST_STEPS + period / (settings.dt or np.inf)
        for name, value in numbers.items():
            self.blocks[:, lanes.settings[name].index] = value
        self.blocks[:, lanes.atol.span] = np.reshape(settings.atol, (-1, 1))
        self.blocks[:, lanes.phase.index] = CLOSED
        self.blocks[:, self._driver.horizon.index] = period
        block, lane = self.places(everyone := np.arange(self.size))
        self.blocks[block, lanes.values.span, lane] = self.job.values_of(everyone)

    def places(self, members: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The block and the lane of each."""
        return np.divmod(members, self.blocks.shape[2])

    def read(self, name: str) -> Floats:
        return self._vectors[:, self.rows[name]].copy().view(float)[: self.size]

    def table(self, rows: slice | list[int], kind: type = float) -> Any:
        """As (members, rows). Each row stays in one piece, which makes the copy quick."""
        return self._vectors[:, rows].T.copy().view(float)[:, : self.size].astype(kind, copy=False).T

    def states(self, *, modes: bool = False) -> Floats:
        return self.table((self._lanes.state if modes else self._lanes.x).span)

    def write(self, name: str, values: Any, members: NDArray[np.intp] | None = None) -> None:
        """One number, or one for each of the `members`, who are by default all."""
        row, (count, _, width) = self.rows[name], self.blocks.shape
        if members is None and np.size(values) == 1:
            self.blocks[:, row] = values
        elif members is None and np.size(values) == count * width:
            self._vectors[:, row] = np.ascontiguousarray(values, float).view(self._vectors.dtype)
        else:
            origins = self._origins if members is None else self._origins[members]
            self.blocks.reshape(-1)[row * width :][origins] = values

    def restart(self, members: NDArray[np.intp], starts: Iterable[Floats | float], numbers: Any) -> None:
        """They start in the next call, with the noise of these member numbers, and take no step in it.

        `starts` has an entry for each state: one number, or one for each member.
        """
        lanes = self._lanes
        flat = self.blocks.reshape(-1)
        width = self.blocks.shape[2]
        origins = self._origins[members]
        for row, values in enumerate([*starts, *[0.0] * len(lanes.modes)], start=lanes.state.start):
            flat[row * width :][origins] = values
        flat[(lanes.constants.start + MEMBER) * width :][origins] = numbers
        flat[lanes.phase.index * width :][origins] = VACANT

    def advance(self, period: float) -> None:
        """With a period of zero, only the starts and the watched outputs are brought up to date."""
        self._period[0] = period
        self._run()
        self._outside.check()

    def present(self) -> Job:
        """The members as they are now."""
        job, values = self.job, self.table(self._lanes.values.span).T
        columns = dict(zip(job.system.positions, values, strict=False))
        return job.with_members(self.size, columns, self.states(), noise=values[job.context + MEMBER])

    def linkable(self) -> Linkable:
        """Of a single member."""
        kernel, buffers = self._driver.kernel, self._buffers | {"memory": self.memory}
        in_order = {name: buffers[name].ravel() for name in kernel.buffers}
        return Linkable(kernel.text, self.blocks[0, :, 0], self.rows, in_order)
