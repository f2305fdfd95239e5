"""Child processes that leave nothing behind."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from typing import Any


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
