"""The stepping loop for a System's equations: what it is cached under, and how wide it is made."""

import functools

from linkwork.interrupts import interruptible
from linkwork.model.system import Equations
from linkwork.native.targets.cache import Generator
from linkwork.native.targets.jit import Kernel, Source
from linkwork.native.targets.target import forced_width, host
from linkwork.solve.job import Job
from linkwork.solve.kernel.driver import Driver, Variant
from linkwork.solve.kernel.lanes import derivative_routines
from linkwork.solve.kernel.stepping import Stepping

GENERATOR = Generator("model", "native", "solve")


def source_for(equations: Equations, variant: Variant) -> Source:
    writer = Driver if variant.watched is None else Stepping
    subject = equations.digest, equations.sticks, variant
    return Source(subject, lambda target: writer(equations, variant, target).write(), GENERATOR)


def kernel_for(equations: Equations, variant: Variant) -> Kernel:
    return _loaded(equations, equations.sticks, variant)


@functools.lru_cache(maxsize=96)
@interruptible()
def _loaded(equations: Equations, sticks: bool, variant: Variant) -> Kernel:
    """Equations are equal if their digests are. Those leave out `sticks`, and stay as they are for stored files."""
    return source_for(equations, variant).loaded()


def width_for(job: Job, threads: int) -> int:
    """How many members a thread steps at once. This changes the speed only, never a result."""
    if job.system.equations.calls_python:
        return 1
    if forced := forced_width():
        return forced
    lanes, share = host().lanes, job.members / threads
    if share <= 1 or lanes == 1:
        return 1
    # A small derivative is one long chain of dependent instructions. Two registers' worth of members give
    # the processor other work while it waits.
    size = derivative_routines(job.system.equations)[1].size
    wide = lanes * (2 if size < 1000 and job.settings.method != "taylor" else 1)
    return wide if share >= 2 * wide else lanes
