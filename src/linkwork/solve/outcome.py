"""How a run ended."""

import enum

import numpy as np
from numpy.typing import NDArray


class Outcome(enum.IntEnum):
    """How a run ended. `failed` says whether it broke down.

    An ensemble holds these as an array of integers, which compares with them: `runs.outcome == Outcome.DIVERGED`.
    """

    REACHED_END = 1
    STOPPED = 2
    """An event with `stop=True` happened."""
    ACCUMULATED = 3
    """An event happened ever more often, like a ball coming to rest, and the run ended where they pile up."""
    DIVERGED = 4
    """A state grew without bound."""
    UNDEFINED = 5
    """The derivative, or the start, is not a number."""
    STALLED = 6
    """The tolerance needs a step too small for the clock to show, or an implicit step does not converge."""
    STEP_LIMIT = 7
    UNSTABLE = 8
    """The fixed step is too long for the method, so what the run shows is the method's own growth."""
    JAMMED = 9
    """A constraint cannot be kept: a loop does not close, or a prescribed motion has run into a dead point."""

    @property
    def failed(self) -> bool:
        return self >= Outcome.DIVERGED

    def __str__(self) -> str:
        return self.name


def broke_down(outcomes: NDArray[np.number]) -> NDArray[np.bool]:
    """`Outcome.failed` for each of an array."""
    return outcomes >= Outcome.DIVERGED
