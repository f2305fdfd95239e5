"""The same loop, for members that stay in their lanes and are moved on by one period in each call."""

from __future__ import annotations

import functools

from linkwork.interrupts import interruptible
from linkwork.model.system import Equations
from linkwork.native.ir.storage import Buffer, Rows, Slot
from linkwork.native.ir.values import Value, select
from linkwork.solve.kernel.driver import AT_COMMAND, UNBROKEN, Driver, Variant
from linkwork.solve.kernel.lanes import RUNNING, VACANT, Evaluator, split
from linkwork.solve.outcome import Outcome


class Stepping(Driver):
    """All that a member is lies in its lane of the workspace, where the caller reads and writes it.

    A lane whose phase is VACANT starts from the state that is in it. Otherwise, if the buffer "period" is not zero, a
    lane that has not ended goes on to the next multiple of that, which `periods` counts. Then `watched` is filled in.
    """

    def __init__(self, equations: Equations, variant: Variant, outputs: tuple[int, ...]) -> None:
        self._outputs = outputs
        super().__init__(equations, variant)

    @property
    def _pauses_often(self) -> bool:
        return True

    def _write_loop(self) -> None:
        code, lanes, phase = self.code, self.lanes, self.lanes.phase
        self.periods = Slot(code)
        self.watched = Rows(code, len(self._outputs), scratch=True)
        self.horizon = Slot(code)  # The usual period, by which a start chooses its first step.
        self.cause = self._events.cause if self._events else None
        read = self._outputs and Evaluator(lanes, split(lanes.equations.some_outputs(self._outputs)))
        for evaluator in lanes.evaluators:  # The caller may have changed any value.
            evaluator.prepare(inline=evaluator.size < 250)
        period, fresh = Buffer(code, "period")[0], phase.value == VACANT
        with code.when((phase.value == Outcome.REACHED_END) & (period > 0.0)):
            self.periods.add(1.0)
            lanes.settings["end"].set(self.periods.value * period + lanes.setting("start"))
            self._pause.set(AT_COMMAND)
            phase.set(RUNNING)
            for counter in (lanes.accepted, lanes.rejected):
                counter.set(0.0)
        with code.when(fresh):
            self.periods.set(0.0)
            lanes.settings["end"].set(lanes.setting("start") + self.horizon.value)
            self._begin()
            phase.set(RUNNING)
        with code.repeat(lambda: phase.value == RUNNING):
            self._incidents.filled[0] = 0.0  # Nobody reads them.
            with code.when(self._pause.value != UNBROKEN):
                self._restart()
            phase.set(select(fresh & (phase.value == RUNNING), Outcome.REACHED_END, phase.value))
            with code.when(phase.value == RUNNING):
                self._step()
        if read:
            read(lanes.clock.value, lanes.x, self.watched, inline=True)

    def _note_unstable(self, h: Value, unstable: Value) -> None:
        pass


@functools.lru_cache(maxsize=32)
@interruptible()
def stepping_for(equations: Equations, variant: Variant, outputs: tuple[int, ...]) -> Stepping:
    return Stepping(equations, variant, outputs)
