"""Apply a System's sampled updates, each exactly once at each of its times."""

import functools
import math

from linkwork.model.draft import ROUNDING
from linkwork.native.foreign import memory_place
from linkwork.native.ir.storage import Registers, Slot
from linkwork.native.ir.values import Value, fma, minimum, select
from linkwork.solve.kernel.lanes import Evaluator, Lanes, split
from linkwork.solve.outcome import Outcome


class Samplers:
    """Each has the time of its `next` turn, and takes that turn at any pause from `soonest` on.

    So samples at different rates that fall together but for rounding are taken together, in their proper order.
    """

    def __init__(self, lanes: Lanes) -> None:
        self.lanes, self.code, self._samplers = lanes, lanes.code, lanes.equations.samplers
        self._updates = [Evaluator(lanes, split(sampler.update, seldom=True)) for sampler in self._samplers]
        self._next, self._soonest = ([Slot(self.code) for _ in self._samplers] for _ in range(2))
        self.work = sum(update.size + 20 for update in self._updates)

    def begin(self) -> None:
        for soonest in self._soonest:
            soonest.set(-math.inf)

    @property
    def due(self) -> Value:
        return functools.reduce(minimum, (slot.value for slot in self._next))

    def take_turns(self) -> None:
        for number, soonest in enumerate(self._soonest):
            with self.code.when(self.lanes.clock.value >= soonest.value):
                self._take_turn(number)

    def _take_turn(self, number: int) -> None:
        code = self.code
        lanes = self.lanes
        sampler = self._samplers[number]
        update = self._updates[number]
        values, stores, timing = (Registers(code, sampler.update.numel_out(result)) for result in range(3))
        update(lanes.clock.value, lanes.x, values, stores, timing, inline=True)
        for position, mode in enumerate(sampler.changes):
            lanes.modes[mode] = values[position]
        for position in range(0, len(stores), 2):
            memory, place = memory_place(code, stores[position])
            memory[place] = stores[position + 1]
        following = lanes.setting("start") + timing[0]
        self._next[number].set(following)
        self._soonest[number].set(following - fma(abs(following), ROUNDING, timing[1] * 1e-9))
        # A period that is NaN, or too short for the clock to show, would leave the loop open without a word.
        lanes.phase.set(select(following > lanes.clock.value, lanes.phase.value, Outcome.STALLED))
