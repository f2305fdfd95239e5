"""Keep each switch locked to the branch that the state is on, and pause those that cannot be located.

A paused switch is the plain operation, and its jump is left to the step control.
"""

import math

from linkwork.model.foreign import looks_up
from linkwork.native.ir.storage import Rows, Slot, copy, scratch
from linkwork.native.ir.values import Value, fma, maximum, select
from linkwork.solve.kernel.lanes import Evaluator, Lanes

# A switch that flips this often in a row, to no effect, chatters. It is then paused for so many steps.
_IDLE_FLIPS, _PAUSE = 3, 16
# A flip has no effect if it follows the last within this share of a fixed step; or else within this share of the run,
# while the state keeps within so many tolerances of a straight line.
_SHARE_OF_STEP, _SHARE_OF_RUN, _TOLERANCES = 1 / 16, 1e-4, 10.0


class Locks:
    def __init__(self, lanes: Lanes, conditions: Evaluator, *, adaptive: bool) -> None:
        self.lanes, self.code, self._conditions, self._adaptive = lanes, lanes.code, conditions, adaptive
        code, self._size = self.code, len(lanes.locks)
        self._steps_paused = Slot(code)
        # As they were after the last flip.
        self._clock, self._x, self._locks = Slot(code), Rows(code, lanes.size), Rows(code, self._size)
        self._idle_flips = Rows(code, self._size)
        # Which way each last flipped. The knots of a table are all located, however close, unless it turns back.
        self._ways = Rows(code, self._size) if looks_up(lanes.equations.derivative) else None

    def begin(self) -> None:
        self._resume()
        self._clock.set(-math.inf)
        if self._ways:
            for index in self.code.each(self._size):
                self._ways[index] = self._locks[index] = 0.0
        self.lanes.released[0] = 0.0

    def _resume(self) -> None:
        self._steps_paused.set(0.0)
        for index in self.code.each(self._size):
            self.lanes.paused[index] = 0.0

    def update(self) -> None:
        """A switch's argument may hold others, so the locks are set again until none changes.

        The search's own routine sets them. Another might round an argument to the other side of its edge.
        """
        code, lanes = self.code, self.lanes
        margins, right = scratch(code, len(lanes.equations.triggers)), scratch(code, self._size)
        rounds = code.local(self._size + 1.0)
        with code.repeat(lambda: rounds.value > 0.0):
            self._conditions(lanes.clock.value, lanes.x, margins, right)
            changed = code.local(0.0)
            for index in code.each(self._size):
                changed.put(select(right[index] != lanes.locks[index], 1.0, changed.value))
                lanes.locks[index] = right[index]
            rounds.set((rounds.value - 1.0) * changed.value)

    def note_flip(self) -> None:
        """After a step that a switch cut short, once the new derivative is known."""
        code, lanes, idle = self.code, self.lanes, self._is_idle()
        for index in code.each(self._size):
            flipped = (lanes.locks[index] != self._locks[index]).to_real()
            if self._ways:
                way = lanes.locks[index] - self._locks[index]
                flipped = select(way * self._ways[index] > 0.0, 0.0, flipped)
                self._ways[index] = select(way != 0.0, way, self._ways[index])
            flips = self._idle_flips[index] = select(idle, self._idle_flips[index] + flipped, 0.0)
            with code.when(flips * flipped >= _IDLE_FLIPS, rare=True):
                lanes.paused[index], lanes.locks[index] = 1.0, 0.0
                self._steps_paused.set(_PAUSE)
        self._clock.set(lanes.clock.value)
        copy(code, lanes.x, self._x)
        copy(code, lanes.locks, self._locks)

    def _is_idle(self) -> Value:
        lanes = self.lanes
        elapsed = lanes.clock.value - self._clock.value
        if not self._adaptive:
            return elapsed < lanes.setting("dt") * _SHARE_OF_STEP
        most = self.code.local(0.0)
        for index in self.code.each(lanes.size):
            tolerance = fma(abs(lanes.x[index]), lanes.setting("rtol"), lanes.atol[index])
            bend = abs(lanes.x[index] - fma(lanes.signed(elapsed), lanes.rate[index], self._x[index]))
            most.put(maximum(most.value, bend - tolerance * _TOLERANCES))
        return (most.value <= 0.0) & (elapsed < (lanes.setting("end") - lanes.setting("start")) * _SHARE_OF_RUN)

    @property
    def released(self) -> Value:
        return self.lanes.released[0] != 0.0

    def release(self) -> None:
        """For one step. A branch may have no value past its edge, as in sqrt(max(x, 0))."""
        self.lanes.released[0] = 1.0

    def count_step(self) -> Value:
        """Return where a pause has ended with this step, so that the locks must be updated."""
        ended = self._steps_paused.value == 1.0
        self.lanes.released[0] = 0.0
        self._steps_paused.set(maximum(self._steps_paused.value - 1.0, 0.0))
        with self.code.when(ended, rare=True):
            self._resume()
        return ended
