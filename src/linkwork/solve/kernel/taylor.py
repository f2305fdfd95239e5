"""One step of the Taylor method."""

from linkwork.native.ir.builder import Index
from linkwork.native.ir.storage import Rows, Slot, scratch
from linkwork.native.ir.values import Value, fma, horner, maximum, minimum, select
from linkwork.solve.kernel.lanes import Evaluator, Lanes, split_graph
from linkwork.solve.kernel.scheme import Interpolant, Scheme
from linkwork.solve.methods import taylor
from linkwork.solve.methods.tableaux import real_radius, taylor_growth

# A step is checked at its end and at these shares of it before, which are in step with no round period.
_CHECKS, _CHECK_SPACING = 4, 0.2618


def _rough_log2(x: Value) -> Value:
    """Within 0.09, by reading the bits as a number. A step need not be exact, and is waited on by all that follows."""
    return fma((x.to_bits() >> 12 | x.like(2.0**52).to_bits()).from_bits() - 2.0**52, 2.0**-40, -1023.0)


def _rough_exp2(y: Value) -> Value:
    return (fma(y, 2.0**40, 2.0**52 + 1022.94 * 2.0**40).to_bits() << 12).from_bits()


class Taylor(Scheme):
    """The series is known before the step is chosen, so the step is planned from its last two terms.

    Those cannot show a corner ahead, or terms that vanish by chance. So a step is also held against the derivative
    at several points, and rejected if it does not fit. With plain equations, only the first step after a jump, and
    one that is planned much longer than the last, need that check.
    """

    def __init__(self, lanes: Lanes, order: int) -> None:
        super().__init__(lanes)
        self.degree = self.error_order = order
        series = taylor.coefficients(lanes.equations, order)
        self._expand = Evaluator(lanes, split_graph(series, len(lanes.equations.sizes)))
        self._terms = [Rows(self.code, lanes.size, scratch=True) for _ in range(order)]
        self._plain = taylor.is_plain(lanes.equations)
        self._previous = Slot(self.code)
        self.work = 200 + self._expand.size + 4 * order * lanes.size

    def restart(self, *, inline: bool) -> None:
        super().restart(inline=inline)
        self._previous.set(0.0)

    def plan(self) -> Value:
        lanes, code = self.lanes, self.code
        self._expand(lanes.clock.value, lanes.x, *self._terms, inline=True)
        self._tail = [code.local(0.0), code.local(0.0)]
        for index in code.each(lanes.size):
            weight = 1.0 / maximum(fma(abs(lanes.x[index]), lanes.setting("rtol"), lanes.atol[index]), 1e-300)
            for size, term in zip(self._tail, self._terms[-2:], strict=True):
                size.put(maximum(size.value, abs(term[index]) * weight))
        before, last = (size.value for size in self._tail)
        logarithms = _rough_log2(before) * (-1 / (self.degree - 1)), _rough_log2(last) * (-1 / self.degree)
        self._planned = _rough_exp2(minimum(*logarithms))
        return self._planned

    def _series(self, index: Index) -> list[Value]:
        return [term[index] for term in self._terms]

    def attempt(self, h: Value, arrival: Value) -> None:
        lanes, dt = self.lanes, self.lanes.signed(h)
        for index in self.code.each(lanes.size):
            self.x_new[index] = horner(dt, [lanes.x[index], *self._series(index)])
            self.rate_new[index] = self._terms[0][index]  # Only a diagnosis reads it, so the old one will do.
        self._arrival = arrival

    def error_squared(self, h: Value) -> Value:
        lanes, code, total = self.lanes, self.code, self.code.local(0.0)
        for index in code.each(lanes.size):
            total.put(fma(self.x_new[index], 0.0, total.value))  # Passes on a NaN.
        sudden = self._planned > self._previous.value * 2.0
        with code.when(sudden, rare=True) if self._plain else code.masked(code.mask):
            total.set(self._misfit_squared(h))
        self._previous.set(select(total.value < 1.0, h, 0.0))
        return total.value

    def _misfit_squared(self, h: Value) -> Value:
        lanes, code, total = self.lanes, self.code, self.code.local(0.0)
        x, rate = scratch(code, lanes.size), scratch(code, lanes.size)
        # The misfit of a plain series grows as h^order, so the error that it leaves is only a share of misfit * h.
        reach = h * (0.25 / (self.degree + 1) if self._plain else 0.5)
        for point in code.loop(_CHECKS):
            back = h * (point.to_real() * _CHECK_SPACING)
            dt = lanes.signed(h - back)
            for index in code.each(lanes.size):
                x[index] = horner(dt, [lanes.x[index], *self._series(index)])
            lanes.derive(self._arrival - back, x, rate)
            for index in code.each(lanes.size):
                slope = horner(dt, [term * k for k, term in enumerate(self._series(index), start=1)])
                error = (slope - rate[index]) * self.weight(index) * reach
                total.put(fma(error, error, total.value))
        return total.value * (1 / lanes.size)

    def interpolate(self, h: Value) -> Interpolant:
        interpolant = Interpolant(self.lanes, self.degree)
        dt = self.lanes.signed(h)
        scale = dt
        for scaled, term in zip(interpolant.terms, self._terms, strict=True):
            for index in self.code.each(self.lanes.size):
                scaled[index] = term[index] * scale
            scale = scale * dt
        return interpolant

    def stiffness_test(self, h: Value, *, adaptive: bool) -> Value:
        """When one fast mode rules the series, its last two terms are in the ratio of its rate to the order."""
        before, last = (size.value for size in self._tail)
        return h * last * self.degree > before * (0.75 * real_radius(taylor_growth(self.degree)))
