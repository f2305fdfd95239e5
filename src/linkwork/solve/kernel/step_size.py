"""The choice of step: fixed, or adapted to a tolerance."""

import sys
from abc import ABC, abstractmethod

from linkwork.native.ir.storage import Slot, scratch
from linkwork.native.ir.values import Value, fma, is_finite, maximum, minimum, select, sqrt
from linkwork.native.maths.exponentials import exp, log_of_regular
from linkwork.solve.kernel.scheme import Scheme
from linkwork.solve.outcome import Outcome

EPSILON = sys.float_info.epsilon
# A failing state or rate past this is taken to be on its way to infinity.
_VAST = 1e10


def _power(base: Value, exponent: float) -> Value:
    return exp(log_of_regular(minimum(maximum(base, 1e-300), 1e300)) * exponent)


class Control(ABC):
    undefined: Value  # Where the attempt that was last judged was not a number.

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, self.lanes, self.code = scheme, scheme.lanes, scheme.code

    @abstractmethod
    def begin(self) -> None:
        """Get ready for a new member, whose derivative at the start is known."""

    @abstractmethod
    def propose(self, stop: Value, planned: Value | None) -> Value:
        """The clock's reading at the end of the next attempt, which must not pass `stop`."""

    @abstractmethod
    def judge(self, h: Value) -> Value:
        """Return where the attempt is accepted, and end the members that cannot go on."""

    def arrive(self) -> None:  # noqa: B027
        """Take note that the clock has moved."""

    def repeat(self, h: Value) -> None:  # noqa: B027
        """Let the next attempt be as long as this one."""

    def _give_up(self, otherwise: Outcome | Value) -> None:
        """End the active lanes: as DIVERGED if a state is running away, or else with the outcome given."""
        lanes = self.lanes
        lanes.phase.set(otherwise)
        for index in self.code.loop(lanes.size):
            x, rate = lanes.x[index], lanes.rate[index]
            runaway = (abs(x) > _VAST) | ((abs(rate) > _VAST) & (lanes.signed(x * rate) > 0.0))
            lanes.phase.set(select(runaway, Outcome.DIVERGED, lanes.phase.value))


class Fixed(Control):
    """Steps end on the grid start + k dt. One that is cut short is followed by the rest of its interval."""

    def __init__(self, scheme: Scheme) -> None:
        super().__init__(scheme)
        # Count the steps instead of summing them: a running sum drifts off the grid.
        self._tick = Slot(self.code, "tick")

    def begin(self) -> None:
        self._tick.set(1.0)
        self.lanes.step.set(self.lanes.setting("dt"))

    def _next_tick(self) -> tuple[Value, Value]:
        """The next point of the grid, and how near to it counts as there."""
        dt = self.lanes.setting("dt")
        tick = self._tick.value * dt + self.lanes.setting("start")
        return tick, fma(abs(tick), 4 * EPSILON, dt * 1e-9)

    def propose(self, stop: Value, planned: Value | None) -> Value:
        tick, slack = self._next_tick()
        return select(tick + slack >= stop, stop, tick)

    def judge(self, h: Value) -> Value:
        total = self.code.local(0.0)
        for index in self.code.each(self.lanes.size):
            total.put(total.value + abs(self.scheme.x_new[index]))
        sound = is_finite(total.value)
        self.undefined = ~sound
        cause = select(total.value > 0.0, Outcome.DIVERGED, Outcome.UNDEFINED)
        if (unsolved := self.scheme.unsolved) is not None:
            sound, cause = sound & ~unsolved, select(unsolved, Outcome.STALLED, cause)
        with self.code.when(~sound, rare=True):
            self._give_up(cause)
        return sound

    def arrive(self) -> None:
        tick, slack = self._next_tick()
        self._tick.add((self.lanes.clock.value + slack >= tick).to_real())


class Adaptive(Control):
    """The first step and the controller of Hairer, Nørsett and Wanner (section II.4), with SciPy's constants.

    While the ideal step keeps shrinking, that controller has every other attempt rejected. So a lane that `predicts`
    expects the shrinking to go on, as Gustafsson proposed.
    """

    SAFETY, MOST_SHRINKING, MOST_GROWTH, LEAST_TREND = 0.9, 0.2, 10.0, 0.7

    def __init__(self, scheme: Scheme) -> None:
        super().__init__(scheme)
        self._retrying, self._ideal = Slot(self.code), Slot(self.code)

    def begin(self) -> None:
        self._ideal.set(0.0)
        self.lanes.step.set(self.lanes.setting("dt"))
        with self.code.when(self.lanes.step.value == 0.0):
            self.lanes.step.set(self._first_step())
        self.repeat(self.lanes.step.value)

    def repeat(self, h: Value) -> None:
        self.lanes.step.set(maximum(h, self._shortest()))
        self._retrying.set(0.0)

    def _first_step(self) -> Value:
        """Take a cautious Euler step, and judge from how much the derivative changes over it."""
        lanes, code = self.lanes, self.code
        weights, probe, rate = (scratch(code, lanes.size) for _ in range(3))
        sums = [code.local(0.0) for _ in range(3)]

        def add(which: int, term: Value) -> None:
            sums[which].put(fma(term, term, sums[which].value))

        for index in code.each(lanes.size):
            scale = fma(abs(lanes.x[index]), lanes.setting("rtol"), lanes.atol[index])
            weights[index] = 1.0 / maximum(scale, 1e-140)
            add(0, lanes.x[index] * weights[index])
            add(1, lanes.rate[index] * weights[index])
        size, speed = (sqrt(total.value * (1 / lanes.size)) for total in sums[:2])
        span = lanes.setting("end") - lanes.clock.value
        trial = minimum(select((size < 1e-5) | (speed < 1e-5), 1e-6, 0.01 * size / speed), span)
        for index in code.each(lanes.size):
            probe[index] = fma(lanes.signed(trial), lanes.rate[index], lanes.x[index])
        lanes.derive(lanes.clock.value + trial, probe, rate)
        for index in code.each(lanes.size):
            add(2, (rate[index] - lanes.rate[index]) * weights[index])
        change = maximum(speed, sqrt(sums[2].value * (1 / lanes.size)) / trial)
        fitting = _power(0.01 / change, 1 / (self.scheme.error_order + 1))
        return minimum(minimum(trial * 100.0, select(change <= 1e-15, maximum(trial * 1e-3, 1e-6), fitting)), span)

    def _shortest(self) -> Value:
        """Ten ticks of the clock's last digit."""
        binade = (self.lanes.clock.value.to_bits() & (0x7FF << 52)).from_bits()
        return maximum(binade * (10 * EPSILON), 1e-300)

    def propose(self, stop: Value, planned: Value | None) -> Value:
        lanes = self.lanes
        step = maximum(self._shortest(), minimum(lanes.step.value, lanes.setting("max_step")))
        return minimum(lanes.clock.value + step, stop)

    def judge(self, h: Value) -> Value:
        lanes, error = self.lanes, self.scheme.error_squared(h)
        accepted, undefined = error < 1.0, error != error
        factor = self.SAFETY * _power(error, -0.5 / (self.scheme.error_order + 1))
        # Steps shrink at each singular pose, and a leap back from there could outrun the error estimate.
        most = select(self._retrying.value != 0.0, 1.0, 2.0 if lanes.equations.constraints else self.MOST_GROWTH)
        # A step that was cut short to land on a stop says nothing against the longer one that was planned.
        cut_short = accepted & (h < lanes.step.value * 0.5)
        factor = factor * self._trend(h * minimum(factor, self.MOST_GROWTH), accepted & ~cut_short)
        factor = select(undefined, self.MOST_SHRINKING, minimum(maximum(factor, self.MOST_SHRINKING), most))
        step = select(cut_short, maximum(h * factor, lanes.step.value), h * factor)
        lanes.step.set(step)
        self._retrying.set((~accepted).to_real())
        self._give_up_if_stuck(accepted, undefined)
        return accepted

    def _trend(self, ideal: Value, telling: Value) -> Value:
        """The share of this ideal step that the next is expected to be."""
        before = self._ideal.value
        self._ideal.set(select(telling, ideal, before))
        shrinking = telling & (ideal < before) & (self.lanes.setting("predicts") != 0.0)
        return select(shrinking, maximum(ideal / before, self.LEAST_TREND), 1.0)

    def _give_up_if_stuck(self, accepted: Value, undefined: Value) -> None:
        self.undefined = undefined
        with self.code.when(~accepted & (self.lanes.step.value < self._shortest()), rare=True):
            self._give_up(select(undefined, Outcome.UNDEFINED, Outcome.STALLED))


class Planned(Adaptive):
    """The method names its own step. This only limits it: at first, in how fast it grows, and after a rejection."""

    def propose(self, stop: Value, planned: Value | None) -> Value:
        assert planned is not None
        self.lanes.step.set(minimum(self.lanes.step.value, planned))
        return super().propose(stop, None)

    def judge(self, h: Value) -> Value:
        lanes, error = self.lanes, self.scheme.error_squared(h)
        accepted = (error < 1.0) & (lanes.step.value >= self._shortest())
        lanes.step.set(select(accepted, maximum(h * self.MOST_GROWTH, lanes.step.value), h * 0.5))
        self._give_up_if_stuck(accepted, error != error)
        return accepted
