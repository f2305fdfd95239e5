"""What each lane knows about the member that it is solving."""

from __future__ import annotations

import functools

from linkwork.model.system import DIRECTION, Equations
from linkwork.native import graph
from linkwork.native.builder import Builder
from linkwork.native.lower import Routine
from linkwork.native.storage import Array, Readable, Rows, Slot
from linkwork.native.values import Value

# A lane's phase is one of these or, once its member has ended and until that is reported, the Outcome.
VACANT, RUNNING, CLOSED = 0, -1, -2

_STEADY_ARGUMENTS = (3, 4, 5)


@functools.lru_cache(maxsize=32)
def derivative_routines(equations: Equations) -> tuple[Routine, Routine]:
    """The part of the derivative that is fixed for a member, and the rest, which takes that as a last argument."""
    steady, moving = graph.lift(graph.read(equations.derivative), _STEADY_ARGUMENTS, len(equations.sizes))
    return Routine(steady), Routine(moving)


class Lanes:
    """The `clock` is the time multiplied by its direction, so it always runs forward and steps are positive."""

    def __init__(self, code: Builder, equations: Equations) -> None:
        self.code, self.equations = code, equations
        _, self.size, modes, inputs, params, constants = equations.sizes
        self._prepare, self.derivative = derivative_routines(equations)

        # Python fills these in before the first call.
        self.settings = {
            name: Slot(code)
            for name in ("start", "end", "dt", "rtol", "max_step", "max_steps", "members", "first_member", "passes")
        }
        self.atol = Rows(code, self.size)
        self.values = Rows(code, inputs + params + constants)
        self.constants = self.values.part(inputs + params, constants)

        self.phase, self.member, self.clock, self.step = Slot(code), Slot(code), Slot(code), Slot(code)
        self.accepted, self.rejected = Slot(code), Slot(code)
        self.state = Rows(code, self.size + modes)
        self.x, self.modes = self.state.part(0, self.size), self.state.part(self.size, modes)
        self.rate = Rows(code, self.size)
        self._steady = Rows(code, len(self._prepare.graph.results[0]), scratch=True)
        self._fixed = [self.values.part(0, inputs), self.values.part(inputs, params), self.constants]

    def setting(self, name: str) -> Value:
        return self.settings[name].value

    def signed(self, duration: Value) -> Value:
        """Turn a reading of the clock into a time, or back."""
        return duration * self.constants[DIRECTION]

    def arguments(self, clock: Value, x: Readable) -> list[Readable]:
        return [[self.signed(clock)], x, self.modes, *self._fixed]

    def prepare(self) -> None:
        """Compute what depends on the member's values alone. Masked lanes just compute theirs again."""
        self._prepare.call(self.code, self.arguments(self.clock.value, self.x), [self._steady])

    def derive(self, clock: Value, x: Array, rate: Array, *, inline: bool = False) -> None:
        evaluate = self.derivative.inline if inline else self.derivative.call
        evaluate(self.code, [*self.arguments(clock, x), self._steady], [rate])
