"""What the driver asks of a method."""

from abc import ABC, abstractmethod

from linkwork.native.ir.builder import Index
from linkwork.native.ir.storage import Array, copy, scratch
from linkwork.native.ir.values import Value, fma, horner, maximum
from linkwork.solve.kernel.lanes import Lanes


class Interpolant:
    """The state inside a step, as a polynomial in the share s of the step that has passed."""

    def __init__(self, lanes: Lanes, degree: int) -> None:
        self._x = lanes.x
        # The coefficients of s, s^2, ...; the constant term is the lane's state.
        self.terms = [scratch(lanes.code, lanes.size) for _ in range(degree)]

    def value(self, index: Index, s: Value) -> Value:
        return horner(s, [self._x[index], *(term[index] for term in self.terms)])


class Scheme(ABC):
    """A way to take one step from a lane's `x`, whose derivative is already in its `rate`."""

    error_order: int
    degree: int  # Of the interpolant.
    work: int  # Roughly the instructions in one step.
    unsolved: Value | None = None  # For an implicit method, where the attempt's iteration did not converge.

    def __init__(self, lanes: Lanes) -> None:
        self.lanes, self.code = lanes, lanes.code
        self.x_new: Array = scratch(self.code, lanes.size)
        self.rate_new: Array = scratch(self.code, lanes.size)

    def restart(self, *, inline: bool) -> None:
        """Forget the steps so far and work out the lane's `rate`, at the start or after a jump."""
        lanes = self.lanes
        lanes.derive(lanes.clock.value, lanes.x, lanes.rate, inline=inline)

    def plan(self) -> Value | None:
        """Get ready for an attempt. Return the step to take, if the method can tell beforehand."""
        return None

    @abstractmethod
    def attempt(self, h: Value, arrival: Value) -> None:
        """Fill in `x_new` and `rate_new`, `h` later by the clock."""

    def error_squared(self, h: Value) -> Value:
        """The mean square of the attempt's error, in tolerances. A method that only takes fixed steps has none."""
        raise NotImplementedError

    @abstractmethod
    def interpolate(self, h: Value) -> Interpolant: ...

    def commit(self) -> None:
        """Move the lane's state to the end of the attempt."""
        copy(self.code, self.x_new, self.lanes.x)
        copy(self.code, self.rate_new, self.lanes.rate)

    def stiffness_test(self, h: Value, *, adaptive: bool) -> Value | None:
        """Where the step looks too long for the method to be stable. Python looks closer at those."""
        return None

    def erratic(self, h: Value) -> Value:
        """Where the attempt ends several times further from Euler's step than that is long."""
        lanes, miss, length = self.lanes, self.code.local(0.0), self.code.local(0.0)
        for index in self.code.each(lanes.size):
            euler = lanes.signed(h) * lanes.rate[index]
            miss.put(miss.value + abs(self.x_new[index] - lanes.x[index] - euler))
            length.put(length.value + abs(euler))
        return miss.value > length.value * 4.0

    def weight(self, index: Index) -> Value:
        """One over the error that is tolerated in a state. The floor keeps 0 / 0 out when atol is zero."""
        lanes = self.lanes
        size = maximum(abs(lanes.x[index]), abs(self.x_new[index]))
        return 1.0 / maximum(fma(size, lanes.setting("rtol"), lanes.atol[index]), 1e-300)
