"""A progress bar that appears only when work turns out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

_PATIENCE, _INTERVAL = 1.0, 0.1

# Is given, now and then, a function that says what share of the work is done.
Tell = Callable[[Callable[[], float]], None]


def part_of(tell: Tell, done: int, parts: int) -> Tell:
    """For the part that follows `done` others, of `parts` equal ones."""
    return lambda share: tell(lambda: (done + share()) / parts)


class Progress:
    """`show` may be True, False, or None for a bar only where someone is watching: a terminal or a notebook."""

    def __init__(self, title: str, show: bool | None) -> None:
        self._title, self._show = title, show
        self._due = time.monotonic() + _PATIENCE
        self._bar: Any = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def update(self, share: Callable[[], float]) -> None:
        """`share` gives how much of the work is done, and is called only if the bar is drawn."""
        if self._show is False or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _INTERVAL
        if self._bar is None:
            if not (self._show or "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
                self._show = False
                return
            self._start()
        self._bar.update(self._bar.task_ids[0], completed=share(), refresh=True)

    def _start(self) -> None:
        from rich import console, progress

        terminal = console.Console(stderr=True)
        self._bar = progress.Progress(
            console=terminal, auto_refresh=False, transient=terminal.is_terminal, redirect_stdout=False
        )
        self._bar.add_task(self._title, total=1.0)
        self._bar.start()
