"""What each lane knows about the member that it is solving."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca

from linkwork.model.system import DIRECTION, Equations
from linkwork.native import graph
from linkwork.native.ir.builder import Builder
from linkwork.native.ir.storage import Array, Readable, Rows, Slot
from linkwork.native.ir.values import Value
from linkwork.native.lower import Routine
from linkwork.solve.switching import with_locks

# A lane's phase is one of these or, once its member has ended and until that is reported, the Outcome.
VACANT, RUNNING, CLOSED = 0, -1, -2

_STEADY_ARGUMENTS = (3, 4, 5)
_LARGE = 3000  # Instructions, past which fetching them holds a derivative back more than their latency does.


class Numbers(NamedTuple):
    """The settings that every lane is given, in neighbouring rows of these names."""

    start: float
    end: float
    dt: float
    rtol: float
    max_step: float
    max_steps: float
    members: int = 0
    first_member: int = 0
    member_stride: int = 0
    passes: int = 0  # Of the loop, in one call.
    keeps_steps: bool = False  # Whether to fill the journal "steps", if there is one.
    predicts: bool = False  # Whether a step that has been shrinking is expected to go on.
    stops_if_stiff: bool = False  # Whether a member ends, as if out of steps, once it looks stiff.


def split(function: ca.Function, *, seldom: bool = False) -> tuple[Routine, Routine]:
    """The part of a function that is fixed for a member, and the rest, which takes that as one more argument."""
    return split_graph(graph.read(function), function.n_in(), seldom=seldom)


def split_graph(whole: graph.Graph, arguments: int, *, seldom: bool = False) -> tuple[Routine, Routine]:
    steady, moving = graph.lift(whole, _STEADY_ARGUMENTS, arguments)
    return Routine(steady, seldom=True), Routine(moving, seldom=seldom)


@functools.lru_cache(maxsize=32)
def derivative_routines(equations: Equations) -> tuple[Routine, Routine]:
    whole = graph.read(equations.derivative)
    if equations.derived:
        whole = graph.with_reciprocals(whole, _STEADY_ARGUMENTS)
        whole = graph.with_sums_regrouped(whole, _STEADY_ARGUMENTS) if whole.size > _LARGE else whole
    return split_graph(whole, len(equations.sizes))


class Evaluator:
    """A function of the System in the hot loop. What it can work out once for a member, it does on admission."""

    def __init__(self, lanes: Lanes, routines: tuple[Routine, Routine]) -> None:
        self._lanes, (self._steady, self.routine) = lanes, routines
        self._kept = Rows(lanes.code, len(self._steady.graph.results[0]), scratch=True)
        self.size = self.routine.size
        lanes.evaluators.append(self)

    def prepare(self, *, inline: bool = False) -> None:
        """Masked lanes just work out their own values again."""
        lanes = self._lanes
        if len(self._kept):
            evaluate = self._steady.inline if inline else self._steady.call
            evaluate(lanes.code, lanes.arguments(lanes.clock.value, lanes.x), [self._kept])

    def __call__(
        self, clock: Value, x: Readable, *results: Array, more: Sequence[Readable] = (), inline: bool = False
    ) -> None:
        evaluate = self.routine.inline if inline else self.routine.call
        evaluate(self._lanes.code, self.arguments(clock, x, more), results)

    def arguments(self, clock: Value, x: Readable, more: Sequence[Readable] = ()) -> list[Readable]:
        return [*self._lanes.arguments(clock, x), *more, self._kept]


class Lanes:
    """The `clock` is the time multiplied by its direction, so it always runs forward and steps are positive."""

    def __init__(self, code: Builder, equations: Equations) -> None:
        _, self.size, modes, inputs, params, constants = equations.sizes
        self.code, (self.equations, switches) = code, with_locks(equations)

        # Python fills these in before the first call.
        self.settings = {name: Slot(code, name) for name in Numbers._fields}
        self.atol = Rows(code, self.size, "atol")
        self.values = Rows(code, inputs + params + constants, "values")
        self.constants = self.values.part(inputs + params, constants)
        self._fixed = [self.values.part(0, inputs), self.values.part(inputs, params), self.constants]

        self.phase = Slot(code, "phase")
        self.member = Slot(code)
        self.clock = Slot(code, "clock")
        self.step = Slot(code)
        self.accepted, self.rejected = Slot(code), Slot(code)
        own = 2 * switches + bool(switches)
        held = Rows(code, self.size + modes + own, "state")
        self.state, self._all_modes = held.part(0, self.size + modes), held.part(self.size, modes + own)
        self.x, self.modes = held.part(0, self.size), held.part(self.size, modes)
        self.locks, self.paused = (self._all_modes.part(modes + first, switches) for first in (0, switches))
        self.released = self._all_modes.part(modes + 2 * switches, own - 2 * switches)
        self.rate = Rows(code, self.size)

        self.evaluators: list[Evaluator] = []
        self.derive = Evaluator(self, derivative_routines(self.equations))

    def setting(self, name: str) -> Value:
        return self.settings[name].value

    def signed(self, duration: Value) -> Value:
        """Turn a reading of the clock into a time, or back."""
        return duration * self.constants[DIRECTION]

    @property
    def time(self) -> Value:
        return self.signed(self.clock.value)

    def arguments(self, clock: Value, x: Readable) -> list[Readable]:
        return [[self.signed(clock)], x, self._all_modes, *self._fixed]
