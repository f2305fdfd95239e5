"""Run a job's kernel on threads, in slices short enough for progress and Ctrl-C."""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats, Indices
from linkwork.errors import count, free_memory, require_memory
from linkwork.native.foreign import blank_memory
from linkwork.native.targets.jit import Kernel
from linkwork.native.targets.target import host
from linkwork.solve.backends.kernels import Workspace, begin_compiling, kernel_for, width_for
from linkwork.solve.backends.progress import Tell
from linkwork.solve.initial_state import singular_members
from linkwork.solve.job import Job
from linkwork.solve.kernel.driver import REPORT, Variant
from linkwork.solve.kernel.lanes import CLOSED, RUNNING, Numbers
from linkwork.solve.settings import check_step

# Roughly the instructions in one call of a kernel: some hundredths of a second.
_WORK_PER_CALL = 1e8
_NO_CLOCKS = np.array([math.inf])

# A journal, whose fields the Driver names.
Records = NDArray[np.void]


@dataclass
class Record:
    """What the kernel leaves behind. States here are followed by their modes."""

    final: Floats
    report: dict[str, Floats]
    samples: Floats
    journals: dict[str, Records]


def thread_count(wanted: int | None) -> int:
    """The threads that were asked for, or one for each core."""
    if wanted is not None:
        return count("threads", wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    """One thread's lanes and journals."""

    def __init__(self, kernel: Kernel, job: Job, shared: dict[str, Floats], memory: int, keeps_steps: bool) -> None:
        settings, layout = job.settings, kernel.layout
        work = layout.work * max(1, layout.width // host().lanes)
        passes = 200 if job.system.equations.calls_python else math.ceil(_WORK_PER_CALL / work)
        steps = settings.dt or settings.first_step or 0.0, settings.rtol, settings.max_step, settings.max_steps
        members = job.members, job.first_member, job.member_stride
        numbers = Numbers(
            *settings.clocks, *steps, *members, passes, keeps_steps, settings.predicts, settings.stops_if_stiff
        )
        space = self._space = Workspace(kernel, job, numbers)
        if settings.times is not None:
            space.array[layout.rows["samples"]] = len(settings.times)
        if memory:
            space.buffers["memory"] = blank_memory(memory, layout.width)
        self.entries: dict[str, list[Floats]] = {name: [] for name in space.pages}
        self._call = kernel.bind(space.array, shared | space.buffers)
        self._written, self._room = 0, math.inf

    @property
    def lanes(self) -> Floats:
        return self._space.array

    def _row(self, name: str) -> Floats:
        return self._space.array[self._space.layout.rows[name]]

    def advance(self) -> bool:
        """Do one slice of work, and return whether there is more."""
        self._call()
        self._space.outside.check()
        for name, page in self._space.pages.items():
            if (filled := self._row(name))[0]:
                self.entries[name].append(written := page[: int(filled[0])].copy())
                filled.fill(0)
                self._written += written.nbytes
        if self._written > 64e6:
            self._guard_memory()
        return set(self._row("phase").tolist()) != {CLOSED}

    def _guard_memory(self) -> None:
        """End the members at once, as if out of steps, when the journals could not be joined up any more."""
        if self._room == math.inf:
            self._room = free_memory() / 3
        if self._written > self._room:
            self._row("max_steps").fill(0)

    def unfinished(self) -> float:
        """How much is left of the members in its lanes, counted in members."""
        start, end, clock, phase = map(self._row, ("start", "end", "clock", "phase"))
        return float(((end - clock) / (end - start))[phase == RUNNING].sum())


def _variant(job: Job, threads: int, pieces: bool) -> Variant:
    settings, width, own_times = job.settings, job.width or width_for(job, threads), job.own_times is not None
    # A run's kernel can keep both samples and steps, so that reading it at other times compiles nothing.
    for_runs = job.members == 1 or bool(job.width)
    samples = for_runs or settings.times is not None
    return Variant(settings.method, settings.dt is None, width, samples, for_runs, pieces, settings.order, own_times)


def expect(job: Job, threads: int) -> None:
    """Begin to compile what `launch` will need, so that the caller can prepare the next job meanwhile."""
    begin_compiling(job.system.equations, _variant(job, threads, False))


def launch(
    job: Job, *, steps: bool = False, pieces: bool = False, threads: int = 1, tell: Tell | None = None
) -> Record:
    """Solve every member. `steps` and `pieces` ask for the journals of those names, of a single member."""
    check_step(job.system, job.settings)
    # Python runs one thread at a time, and the user's function may not expect to be entered twice.
    threads = 1 if job.system.equations.calls_python else threads
    kernel = kernel_for(job.system.equations, _variant(job, threads, pieces))
    width = kernel.layout.width
    buffers, singular = _buffers(job), singular_members(job)
    if len(singular):
        buffers["final"][singular, 0] = math.nan  # Which ends them at once.
    threads = min(threads, math.ceil(job.members / width))
    memory = job.memory()
    require_memory(8.0 * memory * threads * width, "the delay", "Shorten it, or lengthen the period.")
    workers = [_Worker(kernel, job, buffers, memory, steps) for _ in range(threads)]

    def share_done() -> float:
        taken = min(int(buffers["taken"].view(np.int64)[0]), job.members)
        return (taken - sum(worker.unfinished() for worker in workers)) / job.members

    def tick() -> None:
        if tell:
            tell(share_done)

    with _in_background(workers[1:], tick) if threads > 1 else contextlib.nullcontext():
        while workers[0].advance():
            tick()
    journals = {name: _joined(name, record, workers) for name, record in kernel.layout.dtypes.items()}
    if len(singular):
        _restore_starts(job, singular, buffers, journals)
    return Record(buffers["final"], dict(zip(REPORT, buffers["report"], strict=True)), buffers["samples"], journals)


class Relaunch:
    """A small Job with times of its own, to be solved again and again at a fraction of the cost of `launch`.

    Write into `starts`, `times` and `varied` before a call. Each call overwrites the Record of the last.
    """

    def __init__(self, job: Job) -> None:
        check_step(job.system, job.settings)
        kernel, buffers = kernel_for(job.system.equations, _variant(job, 1, False)), _buffers(job)
        buffers["varied"] = self.varied = job.varied.copy()
        self._job, self._worker = job, _Worker(kernel, job, buffers, job.memory(), False)
        self._unused, self._taken, self._records = self._worker.lanes.copy(), buffers["taken"], kernel.layout.dtypes
        self._first = buffers["final"].copy()
        self.starts, self.times = self._first[:, : job.starts.shape[1]], buffers["clocks"][:, :-1]
        self._record = Record(
            buffers["final"], dict(zip(REPORT, buffers["report"], strict=True)), buffers["samples"], {}
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Relaunch, (self._job,)

    def __call__(self) -> Record:
        worker, record = self._worker, self._record
        worker.lanes[...], record.final[...], self._taken[0] = self._unused, self._first, 0
        record.samples.fill(math.nan)
        for pages in worker.entries.values():
            pages.clear()
        while worker.advance():
            pass
        record.journals = {name: _joined(name, each, [worker]) for name, each in self._records.items()}
        return record


def _restore_starts(job: Job, members: Indices, buffers: dict[str, Floats], journals: dict[str, Records]) -> None:
    buffers["final"][members, 0] = job.starts[members, 0]
    buffers["samples"][members] = math.nan
    if "steps" in journals:
        journals["steps"]["state"][:, 0] = job.starts[0, 0]


def _joined(journal: str, record: np.dtype[np.void], workers: list[_Worker]) -> Records:
    """The pages are plain numbers until now, since NumPy copies and joins those much faster."""
    if not (pages := [page for worker in workers for page in worker.entries[journal]]):
        return np.empty(0, record)
    return np.frombuffer(pages[0] if len(pages) == 1 else np.concatenate(pages), record)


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
        "clocks": _NO_CLOCKS,
        "samples": np.empty((job.members, 0, final.shape[1])),
    }
    if settings.times is not None:
        clocks = job.own_times
        if clocks is None:
            clocks = np.clip(settings.times * settings.direction, *settings.clocks)
        buffers["clocks"] = np.full((*clocks.shape[:-1], clocks.shape[-1] + 1), math.inf)
        buffers["clocks"][..., :-1] = clocks
        buffers["samples"] = np.full((job.members, clocks.shape[-1], final.shape[1]), math.nan)
    return buffers


@contextlib.contextmanager
def _in_background(workers: list[_Worker], tick: Callable[[], None]) -> Iterator[None]:
    """Give each worker a thread, and wait for them after the block. The caller's own thread is already on a core."""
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
