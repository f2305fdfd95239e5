"""A progress bar that appears only when work turns out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from html import escape

_PATIENCE, _INTERVAL = 1.0, 0.1

# Is given, now and then, a function that says what share of the work is done.
Tell = Callable[[Callable[[], float]], None]


def part_of(tell: Tell, done: int, parts: int) -> Tell:
    """For the part that follows `done` others, of `parts` equal ones."""
    return lambda share: tell(lambda: (done + share()) / parts)


class _TerminalBar:
    def __init__(self, title: str) -> None:
        from rich import console, progress

        terminal = console.Console(stderr=True, force_jupyter=False)
        self._bar = progress.Progress(
            console=terminal, auto_refresh=False, transient=terminal.is_terminal, redirect_stdout=False
        )
        self._task = self._bar.add_task(title, total=1.0)
        self._bar.start()

    def show(self, share: float) -> None:
        self._bar.update(self._task, completed=share, refresh=True)

    def close(self) -> None:
        self._bar.stop()


class _NotebookBar:
    """Plain HTML in an output that is updated. Rich's bar would need ipywidgets there."""

    def __init__(self, title: str) -> None:
        self._title, self._began = title, time.monotonic() - _PATIENCE
        self._output = sys.modules["IPython"].display.display(self._drawn(0), raw=True, display_id=True)

    def _drawn(self, share: float) -> dict[str, str]:
        words = f"{share:.0%}"
        if 0 < share < 1:
            words += f", about {(time.monotonic() - self._began) * (1 - share) / share:,.0f} s left"
        bar = f'<progress value="{share:.3f}" style="width: 20em; vertical-align: middle"></progress>'
        return {"text/html": f"{escape(self._title)} {bar} {words}", "text/plain": f"{self._title} {words}"}

    def show(self, share: float) -> None:
        self._output.update(self._drawn(share), raw=True)

    def close(self) -> None:
        pass


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class Progress:
    """`show` may be True, False, or None for a bar only where someone is watching: a terminal or a notebook."""

    def __init__(self, title: str, show: bool | None) -> None:
        self._title, self._show = title, show
        self._due = time.monotonic() + _PATIENCE
        self._bar: _TerminalBar | _NotebookBar | None = None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._bar:
            if not failure:
                self._bar.show(1.0)
            self._bar.close()

    def update(self, share: Callable[[], float]) -> None:
        """`share` gives how much of the work is done, and is called only if the bar is drawn."""
        if self._show is False or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _INTERVAL
        if self._bar is None:
            if not (self._show or _in_notebook() or (sys.stderr and sys.stderr.isatty())):
                self._show = False
                return
            self._bar = (_NotebookBar if _in_notebook() else _TerminalBar)(self._title)
        self._bar.show(share())
