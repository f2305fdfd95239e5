"""The same loop, for members that stay in their lanes and are moved on by one period in each call."""

from __future__ import annotations

from linkwork.native.ir.storage import Buffer, Rows, Slot
from linkwork.native.ir.values import Value, select
from linkwork.solve.kernel.driver import AT_COMMAND, UNBROKEN, Driver
from linkwork.solve.kernel.lanes import RUNNING, VACANT, Evaluator, split
from linkwork.solve.outcome import Outcome


class Stepping(Driver):
    """All that a member is lies in its lane of the workspace, where the caller reads and writes it.

    A lane whose phase is VACANT starts from the state that is in it. Otherwise, if the buffer "period" is not zero, a
    lane that has not ended goes on to the next multiple of that, which "periods" counts. Then "watched" is filled in.
    """

    @property
    def _pauses_often(self) -> bool:
        return True

    def _write_loop(self) -> None:
        code, lanes, phase = self.code, self.lanes, self.lanes.phase
        outputs = self.variant.watched or ()
        periods, watched = Slot(code, "periods"), Rows(code, len(outputs), "watched", scratch=True)
        horizon = Slot(code, "horizon")  # The usual period, by which a start chooses its first step.
        read = outputs and Evaluator(lanes, split(lanes.equations.some_outputs(outputs)))
        for evaluator in lanes.evaluators:  # The caller may have changed any value.
            evaluator.prepare(inline=evaluator.size < 250)
        period, fresh = Buffer(code, "period")[0], phase.value == VACANT
        with code.when((phase.value == Outcome.REACHED_END) & (period > 0.0)):
            periods.add(1.0)
            lanes.settings["end"].set(periods.value * period + lanes.setting("start"))
            self._pause.set(AT_COMMAND)
            phase.set(RUNNING)
            for counter in (lanes.accepted, lanes.rejected):
                counter.set(0.0)
        with code.when(fresh):
            periods.set(0.0)
            lanes.settings["end"].set(lanes.setting("start") + horizon.value)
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
            read(lanes.clock.value, lanes.x, watched, inline=True)

    def _note_unstable(self, h: Value, unstable: Value) -> None:
        pass
