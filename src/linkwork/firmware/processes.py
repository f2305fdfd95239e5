"""Child processes that leave nothing behind, and the threads that wait on them."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL, PIPE
from typing import Any, TypeVar

from linkwork.solve.backends.progress import Progress
from linkwork.solve.backends.threads import thread_count

T = TypeVar("T")
Task = TypeVar("Task")
_WINDOWS_ERRORS = 0xC0000000


if sys.platform == "win32":
    from linkwork.firmware import windows

    split, never_block = windows.split, windows.never_block

    @contextlib.contextmanager
    def child(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        with subprocess.Popen(command, creationflags=windows.CREATION_FLAGS, **options) as process:
            try:
                with windows.in_job(process.pid):
                    yield process
            finally:
                process.kill()

else:
    split = shlex.split
    # This waits for its input to be closed, which the system does however we end. It then kills its own process group,
    # and the one that the child, whose number it was told, may have made for itself, as `timeout` does.
    # Linux's PR_SET_PDEATHSIG would reach no grandchild, and macOS has nothing like it.
    _WATCHDOG = "trap '' HUP INT TERM TTIN TTOU; read child; read end; kill -s KILL -- -$child; kill -s KILL 0"

    def never_block(pipe: int) -> None:
        os.set_blocking(pipe, False)

    @contextlib.contextmanager
    def child(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
        """The child, and whatever it has started, end with the block; or with this process, even if that is killed."""
        with (
            subprocess.Popen(_WATCHDOG, shell=True, stdin=PIPE, stderr=DEVNULL, bufsize=0, process_group=0) as watchdog,
            subprocess.Popen(command, process_group=watchdog.pid, **options) as process,
        ):
            try:
                assert watchdog.stdin
                with contextlib.suppress(BrokenPipeError):
                    watchdog.stdin.write(b"%d\n" % process.pid)
                yield process
            finally:
                for group in (watchdog.pid, process.pid):
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(group, signal.SIGKILL)


def cause_of(status: int) -> str:
    if status >= _WINDOWS_ERRORS:
        return f"crashed with status 0x{status:X}"
    if status >= 0:
        return f"exited with status {status}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    return f"killed by {name} ({signal.strsignal(-status)})"


def in_parallel(
    work: Callable[[Task], T], tasks: Iterable[Task], cancelled: threading.Event, progress: bool | None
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
