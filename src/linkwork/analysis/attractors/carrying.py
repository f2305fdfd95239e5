"""A sweep in which each run starts where the one before ended, as an experimenter turns a knob."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import Record
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome


def carried(
    job: Job, name: str, ways: Floats, run: Callable[[Job], tuple[Floats, Record]], progress: bool | None
) -> Iterator[tuple[Job, Floats, Record]]:
    """`ways` has a row of values for each sweep, and those run side by side. One that ends early passes nothing on."""
    if name not in job.system.positions:
        raise InputError(f"the state is carried over, so {name} must be a parameter or an input.", key="name")
    with Progress("Sweeping", progress) as bar:
        for number, values in enumerate(ways.T):
            job = job.with_members(len(values), {name: values}, noise=job.first_member)
            times, record = run(job)
            yield job, times, record
            whole = record.report["outcome"] == Outcome.REACHED_END
            job = replace(job, starts=np.where(whole[:, None], record.final[:, : job.starts.shape[1]], job.starts))
            bar.update(lambda done=number: done / ways.shape[1])  # type: ignore[misc]
