"""Child processes that leave nothing behind, and the threads that wait on them."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from linkwork.solve.launch import thread_count
from linkwork.solve.progress import Progress

T = TypeVar("T")


@contextlib.contextmanager
def child(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Whatever the child has started ends with it."""
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()


def cause_of(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"killed by {signal.Signals(-status).name} ({signal.strsignal(-status)})"


def in_parallel(
    work: Callable[[Any], T], tasks: Iterable[Any], cancelled: threading.Event, progress: bool | None
) -> list[T]:
    """On a thread for each core. If that is cut short, `cancelled` tells those under way to stop."""
    with ThreadPoolExecutor(thread_count(None)) as pool, Progress("Driving", progress) as bar:
        futures = [pool.submit(work, task) for task in tasks]
        results = list[T]()
        try:
            for future in futures:
                results.append(future.result())
                bar.update(lambda: len(results) / len(futures))
        except BaseException:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
    return results
