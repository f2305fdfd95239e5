"""Members that stay in the lanes of a stepping kernel, where they are read and written in place."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats, Indices
from linkwork.errors import InputError, require_memory
from linkwork.model.system import MEMBER, System
from linkwork.native.foreign import blank_memory
from linkwork.native.ir.layout import Layout
from linkwork.native.targets.jit import Source
from linkwork.native.targets.target import host
from linkwork.solve.backends.kernels import Workspace, kernel_for, source_for, width_for
from linkwork.solve.job import Job
from linkwork.solve.kernel.driver import Variant
from linkwork.solve.kernel.lanes import CLOSED, VACANT, Numbers
from linkwork.version import __version__

# The attempts in one period, after which a member is given up. It also bounds how long Ctrl-C waits.
_MOST_STEPS = 100_000


@dataclass(frozen=True)
class Linkable:
    """All that a program needs to step one member by itself, with no Python.

    It calls `kernel(workspace, addresses of the buffers)`. To go to a time, it first sets the row "(periods)" to zero
    and the buffer "period" to that time. The row "(phase)" then holds the Outcome. If the System has events,
    "(cause)" holds the number of the one that stopped it.
    """

    source: Source
    workspace: Floats
    rows: dict[str, int]
    buffers: dict[str, NDArray[np.generic]]

    def object_code(self, name: str) -> Callable[[], bytes]:
        """For the system's linker, with the kernel called `name`: as a function that waits for it."""
        compiled = self.source.started(host(), linked_as=name)
        return lambda: compiled()[1]


def stepping_variant(job: Job, width: int, watch: Sequence[str]) -> Variant:
    settings, watched = job.settings, tuple(map(job.system.outputs.index, watch))
    return Variant(settings.method, settings.dt is None, width, order=settings.order, watched=watched)


def stepping_numbers(job: Job, period: float) -> Numbers:
    settings, most_steps = job.settings, _MOST_STEPS + period / (job.settings.dt or np.inf)
    return Numbers(settings.t0, 0.0, settings.dt or 0.0, settings.rtol, np.inf, most_steps, predicts=settings.predicts)


def rows_of(system: System, layout: Layout, watch: Sequence[str]) -> dict[str, int]:
    """Where each name is in a lane. "(tick)" counts fixed steps, and "(cause)" is the event that stopped it."""
    first = layout.rows
    found = {"t": first["clock"]}
    found |= {f"({name})": first[name] for name in ("phase", "periods", "dt", "tick", "cause") if name in first}
    for array, names in (("state", (*system.states, *system.modes)), ("values", system.positions), ("watched", watch)):
        found |= {name: row for row, name in enumerate(names, start=first[array])}
    return found


class LaneStorage:
    """The storage behind a `Stepper`. It checks nothing, so that a caller which has can be quick.

    `blocks` is (blocks, rows, lanes), and `rows` says where each name is. The outputs in `watch` are worked out in each
    call, and lie in neighbouring rows in that order.
    """

    def __init__(self, job: Job, size: int, period: float, watch: Sequence[str], width: int | None = None) -> None:
        system, width = job.system, width or width_for(job, 1, size)
        self.size, self.room, self._arguments = size, job.memory(), (job, size, period, watch, width)
        self._variant = stepping_variant(job, width, watch)
        kernel, count = kernel_for(system.equations, self._variant), -(-size // width)
        require_memory(8.0 * count * width * (kernel.layout.slots + self.room), f"{size:,} members", "Ask for fewer.")
        job = self.job = job.with_members(size, {})
        space = Workspace(kernel, job, stepping_numbers(job, period), count)
        self.blocks, self.memory = space.array, blank_memory(self.room, width, count)
        self._layout, self._outside, self._period = kernel.layout, space.outside, np.zeros(1)
        self.rows = rows_of(system, self._layout, watch)
        # As (blocks, rows), with the lanes as one element. NumPy copies those in one loop, and not in one for each.
        self._vectors = self.blocks.view(f"V{self.blocks[0, 0].nbytes}")[..., 0]
        # Where each member's lane begins in the flattened blocks.
        block, lane = self.places(everyone := np.arange(size))
        self._origins = block * self.blocks[0].size + lane
        self.blocks[block, self._layout.span("values", len(job.values)), lane] = job.values_of(everyone)
        self.blocks[:, self._layout.rows["phase"]] = CLOSED
        self.blocks[:, self._layout.rows["horizon"]] = period
        self._buffers = space.buffers | {"period": self._period}
        self._run = kernel.bind_each(self.blocks, self._buffers, {"memory": self.memory})

    def __reduce__(self) -> tuple[object, ...]:
        """Machine code and addresses cannot be copied. A copy makes its own, and is given what is in the lanes."""
        return LaneStorage, self._arguments, (self._format, self.blocks, self.memory)

    def __setstate__(self, state: tuple[object, Floats, Floats]) -> None:
        saved_as, blocks, memory = state
        if saved_as != self._format:
            raise InputError("this Stepper was pickled by another version of linkwork, or its libraries. Make it anew.")
        self.blocks[...], self.memory[...] = blocks, memory

    @property
    def _format(self) -> object:
        return __version__, self.rows, self.blocks.shape, self.memory.shape

    def places(self, members: Indices) -> tuple[Indices, Indices]:
        """The block and the lane of each."""
        return np.divmod(members, self.blocks.shape[2])

    def read(self, name: str) -> Floats:
        return self._vectors[:, self.rows[name]].copy().view(float)[: self.size]

    def table(self, rows: slice | list[int]) -> Floats:
        """As (members, rows). Each row stays in one piece, which makes the copy quick."""
        return self._vectors[:, rows].T.copy().view(float)[:, : self.size].T

    def states(self, *, modes: bool = False) -> Floats:
        system = self.job.system
        return self.table(self._layout.span("state", len(system.states) + modes * len(system.modes)))

    def write(self, name: str, values: Floats | float, members: Indices | None = None) -> None:
        """One number, or one for each of the `members`, who are by default all."""
        row, (count, _, width) = self.rows[name], self.blocks.shape
        if members is None and np.size(values) == 1:
            self.blocks[:, row] = values
        elif members is None and np.size(values) == count * width:
            self._vectors[:, row] = np.ascontiguousarray(values, float).view(self._vectors.dtype)
        else:
            origins = self._origins if members is None else self._origins[members]
            self.blocks.reshape(-1)[row * width :][origins] = values

    def restart(self, members: Indices, starts: Iterable[Floats | float], numbers: NDArray[np.number]) -> None:
        """They start in the next call, with the noise of these member numbers, and take no step in it.

        `starts` has an entry for each state: one number, or one for each member.
        """
        first, flat, width = self._layout.rows, self.blocks.reshape(-1), self.blocks.shape[2]
        origins = self._origins[members]
        for row, values in enumerate([*starts, *[0.0] * len(self.job.system.modes)], start=first["state"]):
            flat[row * width :][origins] = values
        flat[(first["values"] + self.job.context + MEMBER) * width :][origins] = numbers
        flat[first["phase"] * width :][origins] = VACANT

    def advance(self, period: float) -> None:
        """With a period of zero, only the starts and the watched outputs are brought up to date."""
        self._period[0] = period
        self._run()
        self._outside.check()

    def set_step(self, dt: float) -> None:
        """Go on with another fixed step, on whose grid the members are."""
        self.write("(dt)", dt)
        self.write("(tick)", np.round((self.read("t") - self.job.settings.t0) / dt) + 1)

    def limit_steps(self, most: int) -> None:
        """To this many attempts in one period."""
        self.blocks[:, self._layout.rows["max_steps"]] = most

    def present(self) -> Job:
        """The members as they are now."""
        job, values = self.job, self.table(self._layout.span("values", len(self.job.values))).T
        columns = dict(zip(job.system.positions, values, strict=False))
        return job.with_members(self.size, columns, self.states(), noise=values[job.context + MEMBER])

    def linkable(self) -> Linkable:
        """Of a single member."""
        buffers = self._buffers | {"memory": self.memory}
        in_order = {name: buffers[name].ravel() for name in self._layout.buffers}
        return Linkable(source_for(self.job.system.equations, self._variant), self.blocks[0, :, 0], self.rows, in_order)
