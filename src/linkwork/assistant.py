"""A second process, for one piece of a command's work. It imports its libraries while the command does the same."""

import contextlib
import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from subprocess import DEVNULL, PIPE

from linkwork.errors import LinkworkWarning, warn

Work = Callable[[], object]


class Assistant:
    """It only ever saves time: if it has no process, or that fails in any way, the work is done here instead."""

    def __init__(self, modules: Sequence[str] = ()) -> None:
        """With `modules` to import, it starts a process."""
        self._process: subprocess.Popen[bytes] | None = None
        if modules and (os.cpu_count() or 1) > 1:
            with contextlib.suppress(OSError):
                command = [sys.executable, "-P", "-m", __name__, *modules]
                self._process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    @contextlib.contextmanager
    def doing(self, work: Work) -> Iterator[None]:
        """The work is done by the end of the block. If the block is cut short, it is stopped."""
        process, said = self._process, list[bytes]()
        try:
            if process and (order := _pickled(work)):
                courier = threading.Thread(target=lambda: said.append(process.communicate(order)[0]), daemon=True)
                courier.start()
                yield
                while courier.is_alive():  # On Windows, a wait without an end would not hear Ctrl-C.
                    courier.join(0.1)
            else:
                yield
        finally:
            self.close()
        if not (process and said and process.returncode == 0):
            work()
            return
        for message in pickle.loads(said[0]):
            warn(message)


def _pickled(work: Work) -> bytes | None:
    try:
        return pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
    except Exception:  # Pickle has no one error for what it cannot take.
        return None


def _assist(modules: Sequence[str]) -> None:
    gc.set_threshold(1_000_000)  # As the command does.
    for module in modules:
        importlib.import_module(module)
    work = pickle.load(sys.stdin.buffer)  # If the command has ended, this fails and so ends the process too.
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LinkworkWarning)
        work()
    pickle.dump([str(each.message) for each in caught], sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _assist(sys.argv[1:])
