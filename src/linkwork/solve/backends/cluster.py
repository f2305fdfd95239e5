"""Work on a Dask cluster. Only Systems and numbers are sent: each worker compiles for its own processor."""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import math
import pickle
import queue
import signal
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import resource_tracker
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from linkwork.errors import InputError, LinkworkError, extra
from linkwork.interrupts import on_another_thread
from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import Record, launch
from linkwork.solve.job import Job
from linkwork.solve.options import Client
from linkwork.version import __version__

if TYPE_CHECKING:
    from distributed import Future, LocalCluster

_Done = TypeVar("_Done")

_SECONDS_TO_CONNECT, _SECONDS_WITHOUT_WORKERS = 4, 15
_LARGEST_SHARE = 16_384


def _distributed() -> ModuleType:
    return extra("distributed", "a cluster", "dask")


def _local_cluster(distributed: ModuleType) -> LocalCluster:
    return distributed.LocalCluster(
        host="127.0.0.1",
        threads_per_worker=1,
        dashboard_address=None,
        worker_dashboard_address=None,
        # The scheduler serves a few pages even with no dashboard, and by default to everyone.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@contextlib.contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too. Those started in this block never get it, and are shut down by us."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would let the signal through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Client | None]:
    """A client of the scheduler at `address`, if any; for "local", of a new cluster that only this machine reaches."""
    if not address:
        yield None
        return
    distributed = _distributed()
    with contextlib.ExitStack() as stack:
        if address == "local":
            with _ctrl_c_held():
                address = stack.enter_context(_local_cluster(distributed))
        try:
            # Dask's own timeout does not cover a port that accepts the connection and then says nothing.
            attempt = functools.partial(distributed.Client, address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
            client = on_another_thread(attempt, _SECONDS_TO_CONNECT + 2)
        except Exception as error:  # A bad address or a stranger on the port can raise anything.
            raise InputError(
                f'no Dask scheduler answered at "{address}" ({error}). Check the address, or use --cluster local.'
            ) from None
        yield stack.enter_context(client)


class MissingOnWorker(LinkworkError, ModuleNotFoundError):
    """A worker cannot import a module that the work needs."""


def _on_worker(version: str, pickled: bytes) -> object:
    if version != __version__:
        raise LinkworkError(f"a worker has linkwork {__version__}, but this is {version}. Install the same on all.")
    work, arguments = pickle.loads(pickled)
    return work(*arguments)


@dataclass(frozen=True)
class _Order:
    """To unpickle it is to do the work."""

    pickled: bytes

    def __reduce__(self) -> tuple[object, ...]:
        return _on_worker, (__version__, self.pickled)


def _packed(work: Callable[..., object], arguments: tuple[object, ...]) -> bytes:
    """For `pickle.loads` to run. A worker that cannot unpickle a task shuts down, so Dask is given only bytes.

    Whatever the worker lacks, even linkwork, is then an error of the task; and the scheduler needs none of it.
    """
    try:
        return pickle.dumps(_Order(extra("cloudpickle", "a cluster", "dask").dumps((work, arguments))))
    except (pickle.PicklingError, TypeError) as error:
        cure = "Keep open files, locks and the like out of its functions, or leave the cluster out."
        raise InputError(f"the System cannot be sent to a cluster: {error}. {cure}", key="client") from error


def spread(
    client: Client, work: Callable[..., _Done], tasks: Iterable[tuple[object, ...]]
) -> Iterator[tuple[int, _Done]]:
    """Yield each task's position and `work(*task)`, as they finish. Only a few for each thread are under way.

    A task carries all that it needs, so that Dask can run it again if its worker dies.
    """
    if not isinstance(client, _distributed().Client):
        raise InputError.of("client", f"must be a dask.distributed.Client, but is {client!r:.200}.")
    waiting = enumerate(tasks)
    running: dict[Future, int] = {}
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    try:
        while True:
            room = max(0, 2 * _threads(client) + 2 - len(running))
            for position, task in itertools.islice(waiting, room):
                future = client.submit(pickle.loads, _packed(work, task), key=f"linkwork-{uuid.uuid4()}")
                running[future] = position
                future.add_done_callback(finished.put)
            if not running:
                return
            with contextlib.suppress(queue.Empty):
                future = finished.get(timeout=0.2)
                yield running.pop(future), _result(client, future)
    finally:
        with contextlib.suppress(Exception):
            client.cancel(list(running))


def _threads(client: Client) -> int:
    """How many threads the workers have, once there are any."""
    for _ in range(10 * _SECONDS_WITHOUT_WORKERS):
        if client.status != "running":
            raise LinkworkError("the connection to the cluster was lost.")
        if threads := sum(client.nthreads().values()):
            return threads
        time.sleep(0.1)
    raise LinkworkError(
        f"the cluster has had no workers for {_SECONDS_WITHOUT_WORKERS} s. Start some with: dask worker"
    )


def _result(client: Client, future: Future) -> Any:
    """An error of the work is raised as it would have been here."""
    while True:
        try:
            return future.result(timeout=0.5)
        except ModuleNotFoundError as error:
            cure = "Install it on every worker, or send a file of your own with client.upload_file."
            raise MissingOnWorker(f"on a worker: {error}. {cure}", name=error.name) from error
        except Exception as error:
            if future.status == "error" and not isinstance(error, _distributed().KilledWorker):
                raise
            if not isinstance(error, TimeoutError):
                raise LinkworkError(f"the cluster failed: {error!r:.300}. See its workers' logs.") from error
            _threads(client)  # Its worker died just after finishing, and it is being done again.


def launch_on(client: Client, job: Job, bar: Progress) -> Record:
    """`launch`, with the members shared out among the workers."""
    size = min(_LARGEST_SHARE, max(32, math.ceil(job.members / 64)))
    parts = [slice(first, first + size) for first in range(0, job.members, size)]
    shares = ((job.part(part),) for part in parts)
    whole, incidents = None, []
    for position, record in spread(client, launch, shares):
        whole, part = whole or _like(record, job.members), parts[position]
        whole.final[part], whole.samples[part] = record.final, record.samples
        for name, row in record.report.items():
            whole.report[name][part] = row
        incidents.append(record.journals["incidents"].copy())
        incidents[-1]["member"] += part.start
        bar.update(lambda: len(incidents) / len(parts))
    assert whole
    whole.journals["incidents"] = np.concatenate(incidents)
    return whole


def _like(record: Record, members: int) -> Record:
    final, samples = (np.empty((members, *each.shape[1:])) for each in (record.final, record.samples))
    return Record(final, {name: np.empty(members) for name in record.report}, samples, {})
