"""Turn whatever stops a command into one line and an exit status."""

import contextlib
import functools
import gc
import io
import os
import signal
import sys
import threading
import warnings
from typing import NoReturn

from linkwork.errors import InputError, LinkworkError
from linkwork.interrupts import interrupt

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def complain(message: object) -> None:
    print(f"linkwork: {message}", file=sys.stderr)


def main() -> NoReturn:
    # Being told to terminate unwinds like Ctrl-C, so that partial files are removed.
    for number in (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGINT:  # As under nohup.
            signal.signal(number, interrupt)
    # On Windows, a pipe or a file has the local code page, which may lack the letters of a name or a unit.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")
    say_once = functools.cache(complain)
    warnings.showwarning = lambda message, *_: say_once(f"warning: {message}")
    # Our matrices are small, and the idle threads of linear algebra would spin on the cores that do the work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects come from imports and stay to the end, so looking for cycles often is in vain.
    gc.set_threshold(50_000)
    status = _status()
    if threading.active_count() > 1:
        # A compilation may still be running, and LLVM can neither be stopped nor survive Python's shutdown.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(status)
    gc.freeze()  # Nor need they be searched on the way out.
    sys.exit(status)


def _status() -> int:
    try:
        from linkwork.cli.commands import app

        app(prog_name="linkwork")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except InputError as error:
        complain(error)
        return BAD_INPUT
    except (LinkworkError, MemoryError, OSError) as error:
        complain(str(error) or "out of memory.")
        return FAILED
    except ImportError as error:
        complain(f"a library does not load ({error}). In the linkwork folder, run: pip install --force-reinstall .")
        return FAILED
    return 0
