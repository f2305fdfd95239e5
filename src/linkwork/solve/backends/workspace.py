"""The lanes of a stepping loop, set up for a job."""

import numpy as np

from linkwork.native.targets.jit import Kernel
from linkwork.solve.job import Job, outside_of
from linkwork.solve.kernel.lanes import Numbers


class Workspace:
    """`array` is (*blocks, rows, lanes). `buffers` has the journals' pages, and what the call nodes reach."""

    def __init__(self, kernel: Kernel, job: Job, numbers: Numbers, *blocks: int) -> None:
        layout = self.layout = kernel.layout
        self.array, self.outside = kernel.workspace(*blocks), outside_of(job.system)
        by_lane = self.array.swapaxes(-1, -2)
        by_lane[..., layout.span(Numbers._fields[0], len(numbers))] = numbers
        by_lane[..., layout.span("atol", len(job.system.states))] = job.settings.atol
        by_lane[..., layout.span("values", len(job.values))] = job.values
        self.pages = {
            name: np.empty((layout.capacities[name], record.itemsize // 8)) for name, record in layout.dtypes.items()
        }
        self.buffers = self.pages | self.outside.buffers
