"""Keeping Ctrl-C alive: CasADi's bindings swallow an exception that is raised while they convert an argument."""

import _thread
import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from types import FrameType
from typing import TypeVar

_CASADI = f"{os.sep}casadi{os.sep}"
T = TypeVar("T")


def interrupt(_: int, frame: FrameType | None) -> None:
    """A signal handler that raises KeyboardInterrupt; or, inside CasADi, asks again in a moment."""
    while frame and _CASADI not in frame.f_code.co_filename:
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    threading.Timer(0.001, _thread.interrupt_main).start()


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """For a block, or as a decorator, around long work with CasADi. A handler of the user's own is left alone."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def begun(work: Callable[[], T]) -> Future[T]:
    """On a thread that does not keep the process alive."""
    result: Future[T] = Future()

    def attempt() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return result


def awaited(result: Future[T], seconds: float = float("inf")) -> T:
    """Wait in a way that hears Ctrl-C."""
    while not result.done():
        if (seconds := seconds - 0.1) < 0:
            raise TimeoutError("no reply")
        wait([result], timeout=0.1)
    return result.result()


def on_another_thread(work: Callable[[], T], seconds: float = float("inf")) -> T:
    """Do work that cannot be interrupted or may never end. The thread that waits for it can give up."""
    return awaited(begun(work), seconds)
