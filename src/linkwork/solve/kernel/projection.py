"""Keep a lane's state on its constraints."""

from linkwork.model.system import Constraints
from linkwork.native.ir.storage import Array, Rows, copy, scratch
from linkwork.native.ir.values import Value, select
from linkwork.solve.kernel.lanes import RUNNING, Evaluator, Lanes, split
from linkwork.solve.outcome import Outcome

# Strains: each is a gap as a share of its size. A start may have the first. From the second, one step of Newton's
# method leaves nothing that matters. No step that follows the motion opens the third.
START_STRAIN, _SMALL, _GROSS = 1e-6, 1e-5, 0.1
_ROUNDING, _MOST_ROUNDS = 1e-13, 8.0


class Projector:
    def __init__(self, lanes: Lanes, constraints: Constraints) -> None:
        self._lanes, self._code = lanes, lanes.code
        self._project = Evaluator(lanes, split(constraints.projection))
        self._moved, self._strain = scratch(self._code, lanes.size), scratch(self._code, 2)
        self.work = self._project.size + lanes.derive.size

    def _end_unless(self, sound: Value) -> None:
        phase = self._lanes.phase
        phase.set(select(~sound & (phase.value == RUNNING), Outcome.JAMMED, phase.value))

    def restart(self, fresh: Value) -> None:
        """Only a start is moved. At an event, that could carry the state back over its root."""
        lanes = self._lanes
        self._project(lanes.clock.value, lanes.x, self._moved, self._strain)
        ahead = fresh | (lanes.clock.value < lanes.setting("end"))  # A corner at the very end is never passed.
        broken = ahead & (self._strain[0] > select(fresh, START_STRAIN, _GROSS))
        self._end_unless(~broken)
        with self._code.when(fresh & ~broken & (self._strain[0] > _ROUNDING), rare=True):
            copy(self._code, self._moved, lanes.x)

    def after_step(self) -> None:
        """A state that cannot be brought back stays as it is, to show which gap is open."""
        code, lanes, best = self._code, self._lanes, Rows(self._code, self._lanes.size)
        copy(code, self.projected(lanes.clock.value, lanes.x), best)
        strain, swerve = code.local(self._strain[0]), code.local(self._strain[1])
        # Near a singular pose the gaps stay small even on the way to another branch. The swerve shows that.
        followed = (strain.value < _GROSS) & (swerve.value < _GROSS)

        def unsettled() -> Value:
            return followed & ((strain.value > _SMALL) | (swerve.value > _SMALL))

        with code.when(unsettled(), rare=True):
            rounds = code.local(_MOST_ROUNDS)
            with code.repeat(lambda: unsettled() & (rounds.value > 0.0)):
                copy(code, self.projected(lanes.clock.value, best), best)
                strain.set(self._strain[0])
                swerve.set(self._strain[1])
                rounds.set(rounds.value - 1.0)
        sound = followed & (strain.value <= _SMALL)
        self._end_unless(sound)
        with code.when(sound):
            copy(code, best, lanes.x)
            lanes.derive(lanes.clock.value, lanes.x, lanes.rate)

    def projected(self, clock: Value, x: Array) -> Array:
        self._project(clock, x, self._moved, self._strain)
        return self._moved
