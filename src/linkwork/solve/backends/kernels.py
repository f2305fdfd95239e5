"""The stepping loop for a System's equations: its variant, what it is cached under, and its lanes set up for a job."""

import functools
from collections.abc import Callable

import numpy as np

from linkwork.arrays import Floats
from linkwork.interrupts import interruptible
from linkwork.model.system import Equations
from linkwork.native.ir.layout import Layout
from linkwork.native.targets.cache import Generator
from linkwork.native.targets.jit import Kernel, Source
from linkwork.native.targets.target import forced_width, host
from linkwork.solve.evaluation import outside_of
from linkwork.solve.job import Job
from linkwork.solve.kernel.driver import Driver, Variant
from linkwork.solve.kernel.lanes import Numbers, derivative_routines
from linkwork.solve.kernel.stepping import Stepping

GENERATOR = Generator("model", "native", "solve")


def source_for(equations: Equations, variant: Variant) -> Source:
    writer = Driver if variant.watched is None else Stepping
    subject = equations.digest, equations.sticks, equations.derived, variant
    return Source(subject, lambda target: writer(equations, variant, target).write(), GENERATOR)


def kernel_for(equations: Equations, variant: Variant) -> Kernel:
    return _loading(equations, equations.sticks, variant)()


def begin_compiling(equations: Equations, variant: Variant) -> None:
    _loading(equations, equations.sticks, variant)


@functools.lru_cache(maxsize=96)
@interruptible()
def _loading(equations: Equations, sticks: bool, variant: Variant) -> Callable[[], Kernel]:
    """Equations are equal if their digests are. Those leave out `sticks`, and stay as they are for stored files."""
    compiled = source_for(equations, variant).started(host())
    return functools.cache(lambda: Kernel(*compiled()))


def width_for(job: Job, threads: int, members: int | None = None) -> int:
    """How many members a thread steps at once. This changes the speed only, never a result."""
    if job.system.equations.calls_python or members == 1:
        return 1
    if forced := forced_width():
        return forced
    lanes, share = host().lanes, (members or job.members) / threads
    if share <= 1 or lanes == 1:
        return 1
    # A small derivative is one long chain of dependent instructions. Two registers' worth of members give
    # the processor other work while it waits.
    if share < 4 * lanes or job.settings.method == "taylor":
        return lanes
    return 2 * lanes if derivative_routines(job.system.equations)[1].size < 1000 else lanes


def fill_lanes(by_lane: Floats, layout: Layout, job: Job, numbers: Numbers) -> None:
    by_lane[..., layout.span(Numbers._fields[0], len(numbers))] = numbers
    by_lane[..., layout.span("atol", len(job.system.states))] = job.settings.atol
    by_lane[..., layout.span("values", len(job.values))] = job.values


class Workspace:
    """`array` is (*blocks, rows, lanes). `buffers` has the journals' pages, and what the call nodes reach."""

    def __init__(self, kernel: Kernel, job: Job, numbers: Numbers, *blocks: int) -> None:
        layout = self.layout = kernel.layout
        self.array, self.outside = kernel.workspace(*blocks), outside_of(job.system)
        fill_lanes(self.array.swapaxes(-1, -2), layout, job, numbers)
        self.pages = {
            name: np.empty((layout.capacities[name], record.itemsize // 8)) for name, record in layout.dtypes.items()
        }
        self.buffers = self.pages | self.outside.buffers
