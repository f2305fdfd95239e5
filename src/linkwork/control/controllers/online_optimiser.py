"""An optimiser that a sampled loop calls at each sample."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.loop.law import Law
from linkwork.model import foreign
from linkwork.model.draft import Expression
from linkwork.model.system import System
from linkwork.model.tracing.traced_function import TracedFunction

# Reading a run at other times solves it again. With this many answers kept, that costs no optimising.
_REMEMBERED = 20_000


class Optimiser(ABC):
    """Its answer depends on its arguments alone, so whatever it keeps must be passed back to it."""

    def __init__(self, name: str, size: int) -> None:
        self.title, self.size, self.names = name, size + 1, tuple[str, ...]()
        self.seconds: list[float] = []
        self.failures = 0
        self._answers: dict[bytes, Floats] = {}

    @abstractmethod
    def solve(self, arguments: Floats) -> tuple[Floats, bool]:
        """The answer, which is the fallback's if the solve failed; and whether it succeeded."""

    def __call__(self, arguments: Floats) -> Floats:
        if np.isnan(arguments).any():
            return np.full(self.size, np.nan)
        if (key := arguments.tobytes()) not in self._answers:
            start = time.perf_counter()
            answer, solved = self.solve(arguments.copy())
            self.seconds.append(time.perf_counter() - start)
            self.failures += not solved
            if len(self._answers) == _REMEMBERED:
                del self._answers[next(iter(self._answers))]
            self._answers[key] = np.append(answer, not solved)
        return self._answers[key]

    def ask(self, law: Law, arguments: Sequence[Expression]) -> list[Expression]:
        """The answer, as expressions. The output "failures" counts the samples at which it was the fallback's."""
        self.names = tuple(map(str, range(len(arguments))))
        law.draft.traced_functions.append(TracedFunction(self.names, self.title, callback=self))  # type: ignore[arg-type]
        *answer, failed = foreign.python(len(law.draft.traced_functions) - 1, arguments, self.size)
        failures = law.keep(shown="failures")
        failures.set(failures.value + failed)
        return answer


@dataclass(frozen=True)
class Solves:
    """How many distinct problems it has solved, how many of those `failed`, and the seconds that they took."""

    count: int
    failed: int
    mean: float
    p99: float
    longest: float


def solves(loop: System) -> dict[str, Solves]:
    """The work of each predictive controller of a loop, in all its runs so far."""
    found = {
        each.as_joined([callback.title])[0]: callback
        for each in loop.traced_functions
        if isinstance(callback := each.callback, Optimiser)
    }
    return {
        name: Solves(len(times), each.failures, float(np.mean(times)), float(np.percentile(times, 99)), max(times))
        for name, each in found.items()
        if (times := each.seconds)
    }
