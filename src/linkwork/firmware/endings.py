"""Why a run of firmware, or a client's session, ended."""

from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    FINISHED = "finished"
    STOPPED = "stopped"  # By the firmware, for a reason of its own.
    RETURNED = "main returned"
    EVENT = "event"  # One of the plant's, which stops a run.
    CRASH = "crash"
    TIME_LIMIT = "time limit"
    MOVE_LIMIT = "move limit"
    BUDGET_SPENT = "budget spent"
    IDLE = "idle"
    CANCELLED = "cancelled"
    FAULT = "fault"
    HANG = "hang"
    RESET = "chip reset"
    FLOOD = "flood"
    BROKE_DOWN = "broke down"


_FAILURES = (Cause.FAULT, Cause.HANG, Cause.RESET, Cause.FLOOD, Cause.BROKE_DOWN)


@dataclass(frozen=True)
class Ending:
    cause: Cause
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.cause in _FAILURES

    def __str__(self) -> str:
        """Firmware's own reason stands alone, unless a reader could take it for the referee's."""
        if self.cause is Cause.STOPPED and not self.detail.startswith((Cause.CRASH, Cause.TIME_LIMIT, *_FAILURES)):
            return self.detail
        return f"{self.cause}: {self.detail}" if self.detail else self.cause.value
