"""Run a job's kernel on threads, in slices short enough for progress and Ctrl-C."""

from __future__ import annotations

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.errors import count, free_memory, require_memory
from linkwork.native.foreign import blank_memory
from linkwork.native.targets.target import forced_width, host
from linkwork.solve.backends.progress import Tell
from linkwork.solve.initial_state import singular_members
from linkwork.solve.job import Job, outside_of
from linkwork.solve.kernel.driver import REPORT, Driver, Variant, driver_for
from linkwork.solve.kernel.lanes import CLOSED, RUNNING, derivative_routines
from linkwork.solve.kernel.recording import Journal
from linkwork.solve.settings import check_step

# Roughly the instructions in one call of a kernel: some hundredths of a second.
_WORK_PER_CALL = 1e8


@dataclass
class Record:
    """What the kernel leaves behind. States here are followed by their modes."""

    final: Floats
    report: dict[str, Floats]
    samples: Floats
    journals: dict[str, Floats]


def thread_count(wanted: int | None) -> int:
    """The threads that were asked for, or one for each core."""
    if wanted is not None:
        return count("threads", wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    size = derivative_routines(job.system.equations)[1].size
    wide = lanes * (2 if size < 1000 and job.settings.method != "taylor" else 1)
    return wide if share >= 2 * wide else lanes


class _Worker:
    """One thread's lanes and journals."""

    def __init__(self, driver: Driver, job: Job, shared: dict[str, Floats], memory: int) -> None:
        self.driver, self.workspace = driver, driver.kernel.workspace()
        self._fill_in(job)
        self._pages = {journal.name: np.empty((journal.capacity, journal.columns)) for journal in driver.journals}
        self.entries: dict[str, list[Floats]] = {name: [] for name in self._pages}
        self._outside = outside_of(job.system)
        own = self._pages | self._outside.buffers
        if memory:
            own["memory"] = blank_memory(memory, driver.variant.width)
        self._call = driver.kernel.bind(self.workspace, shared | own)
        self._written, self._room = 0, math.inf

    def _fill_in(self, job: Job) -> None:
        lanes, settings = self.driver.lanes, job.settings
        registers = max(1, self.driver.variant.width // host().lanes)
        work = self.driver.work * registers
        numbers = {
            "start": settings.clocks[0],
            "end": settings.clocks[1],
            "dt": settings.dt or settings.first_step or 0.0,
            "rtol": settings.rtol,
            "max_step": settings.max_step,
            "max_steps": settings.max_steps,
            "members": job.members,
            "first_member": job.first_member,
            "member_stride": job.member_stride,
            "passes": 200 if job.system.equations.calls_python else math.ceil(_WORK_PER_CALL / work),
            "samples": 0 if settings.times is None else len(settings.times),
        }
        by_lane = self.workspace.T
        by_lane[:, [slot.index for slot in lanes.settings.values()]] = [numbers[name] for name in lanes.settings]
        by_lane[:, lanes.atol.span] = settings.atol
        by_lane[:, lanes.values.span] = job.values

    def advance(self) -> bool:
        """Do one slice of work, and return whether there is more."""
        self._call()
        self._outside.check()
        for journal in self.driver.journals:
            if filled := int(self.workspace[journal.filled.start, 0]):
                self.entries[journal.name].append(self._pages[journal.name][:filled].copy())
                self.workspace[journal.filled.start] = 0
                self._written += 8 * filled * journal.columns
        if self._written > 64e6:
            self._guard_memory()
        return set(self.workspace[self.driver.lanes.phase.index].tolist()) != {CLOSED}

    def _guard_memory(self) -> None:
        """End the members at once, as if out of steps, when the journals could not be joined up any more."""
        if self._room == math.inf:
            self._room = free_memory() / 3
        if self._written > self._room:
            self.workspace[self.driver.lanes.settings["max_steps"].index] = 0

    def unfinished(self) -> float:
        """How much is left of the members in its lanes, counted in members."""
        lanes, rows = self.driver.lanes, self.workspace
        start, end = (rows[lanes.settings[name].index] for name in ("start", "end"))
        return float(((end - rows[lanes.clock.index]) / (end - start))[rows[lanes.phase.index] == RUNNING].sum())


def launch(
    job: Job, *, steps: bool = False, pieces: bool = False, threads: int = 1, tell: Tell | None = None
) -> Record:
    """Solve every member. `steps` and `pieces` ask for the journals of those names."""
    check_step(job.system, job.settings)
    # Python runs one thread at a time, and the user's function may not expect to be entered twice.
    threads = 1 if job.system.equations.calls_python else threads
    variant = _variant(job, threads, steps=steps, pieces=pieces)
    driver = driver_for(job.system.equations, variant)
    buffers, singular = _buffers(job), singular_members(job)
    if len(singular):
        buffers["final"][singular, 0] = math.nan  # Which ends them at once.
    threads = min(threads, math.ceil(job.members / variant.width))
    memory = job.memory()
    require_memory(8.0 * memory * threads * variant.width, "the delay", "Shorten it, or lengthen the period.")
    workers = [_Worker(driver, job, buffers, memory) for _ in range(threads)]

    def share_done() -> float:
        taken = min(int(buffers["taken"].view(np.int64)[0]), job.members)
        return (taken - sum(worker.unfinished() for worker in workers)) / job.members

    def tick() -> None:
        if tell:
            tell(share_done)

    with _in_background(workers[1:], tick):
        while workers[0].advance():
            tick()
    journals = {journal.name: _joined(journal, workers) for journal in driver.journals}
    if len(singular):
        _restore_starts(job, singular, buffers, journals)
    return Record(buffers["final"], dict(zip(REPORT, buffers["report"], strict=True)), buffers["samples"], journals)


def _restore_starts(
    job: Job, members: NDArray[np.intp], buffers: dict[str, Floats], journals: dict[str, Floats]
) -> None:
    buffers["final"][members, 0] = job.starts[members, 0]
    buffers["samples"][members] = math.nan
    if "steps" in journals:
        journals["steps"][:, 1] = job.starts[0, 0]


def _variant(job: Job, threads: int, *, steps: bool, pieces: bool) -> Variant:
    settings = job.settings
    return Variant(
        method=settings.method,
        adaptive=settings.dt is None,
        width=width_for(job, threads),
        samples=settings.times is not None,
        steps=steps,
        pieces=pieces,
        order=settings.order,
        own_times=job.own_times is not None,
    )


def _joined(journal: Journal, workers: list[_Worker]) -> Floats:
    pages = [page for worker in workers for page in worker.entries[journal.name]] or [np.empty((0, journal.columns))]
    return pages[0] if len(pages) == 1 else np.concatenate(pages)


def _buffers(job: Job) -> dict[str, Floats]:
    settings, states = job.settings, len(job.system.states)
    final = np.zeros((job.members, states + len(job.system.modes)))
    final[:, :states] = job.starts
    buffers = {
        "taken": np.zeros(1),
        "final": final,
        "report": np.empty((len(REPORT), job.members)),
        "places": np.array([len(job.places), *job.places], dtype=float),
        "varied": np.ascontiguousarray(job.varied),
        "samples": final[:, None, :][:, :0],
    }
    if settings.times is not None:
        clocks = np.clip(settings.times * settings.direction, *settings.clocks)
        buffers["clocks"] = np.append(clocks, math.inf)
        if job.own_times is not None:
            buffers["clocks"] = np.pad(job.own_times, ((0, 0), (0, 1)), constant_values=math.inf)
        buffers["samples"] = np.full((job.members, len(clocks), final.shape[1]), math.nan)
    return buffers


@contextlib.contextmanager
def _in_background(workers: list[_Worker], tick: Callable[[], None]) -> Iterator[None]:
    """Give each worker a thread, and wait for them after the block. The caller's own thread is already on a core."""
    if not workers:
        yield
        return
    interrupted = threading.Event()

    def work(worker: _Worker) -> None:
        while worker.advance() and not interrupted.is_set():
            pass

    with ThreadPoolExecutor(len(workers)) as pool:
        try:
            futures = [pool.submit(work, worker) for worker in workers]
            yield
            while wait(futures, timeout=0.1).not_done:
                tick()
        finally:
            interrupted.set()
    for future in futures:
        future.result()
