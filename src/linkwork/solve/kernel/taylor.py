"""One step of the Taylor method."""

from linkwork.native.builder import Index
from linkwork.native.storage import Rows
from linkwork.native.values import Value, fma, horner, maximum, minimum
from linkwork.solve import taylor
from linkwork.solve.kernel.control import power
from linkwork.solve.kernel.lanes import Evaluator, Lanes, split_graph
from linkwork.solve.kernel.scheme import Interpolant, Scheme
from linkwork.solve.tableaux import real_radius, taylor_growth


class Taylor(Scheme):
    """The series is known before the step is chosen, so the step is planned from its last two terms.

    Those cannot show a corner ahead, or terms that vanish by chance. So the end of each step is also held against
    the derivative there, and a step that does not fit is rejected.
    """

    def __init__(self, lanes: Lanes, order: int) -> None:
        super().__init__(lanes)
        self.degree = self.error_order = order
        series = taylor.coefficients(lanes.equations, order)
        self._expand = Evaluator(lanes, split_graph(series, len(lanes.equations.sizes)))
        self._terms = [Rows(self.code, lanes.size, scratch=True) for _ in range(order)]
        # A smooth misfit grows as h^order, so the error that it leaves is about this share of misfit * h.
        self._share = 0.25 / (order + 1) if taylor.is_smooth(lanes.equations) else 1.0
        self.work = 200 + self._expand.size + 4 * order * lanes.size

    def plan(self) -> Value:
        lanes, code = self.lanes, self.code
        self._expand(lanes.clock.value, lanes.x, *self._terms, inline=True)
        self._tail = [code.local(0.0), code.local(0.0)]
        for index in code.each(lanes.size):
            weight = 1.0 / maximum(fma(abs(lanes.x[index]), lanes.setting("rtol"), lanes.atol[index]), 1e-100)
            for size, term in zip(self._tail, self._terms[-2:], strict=True):
                size.put(maximum(size.value, abs(term[index]) * weight))
        before, last = (size.value for size in self._tail)
        return minimum(power(before, -1 / (self.degree - 1)), power(last, -1 / self.degree))

    def _series(self, index: Index) -> list[Value]:
        return [term[index] for term in self._terms]

    def attempt(self, h: Value, arrival: Value) -> None:
        lanes, dt = self.lanes, self.lanes.signed(h)
        for index in self.code.each(lanes.size):
            self.x_new[index] = horner(dt, [lanes.x[index], *self._series(index)])
        lanes.derive(arrival, self.x_new, self.rate_new)

    def error_squared(self, h: Value) -> Value:
        total, dt = self.code.local(0.0), self.lanes.signed(h)
        for index in self.code.each(self.lanes.size):
            slope = horner(dt, [term * k for k, term in enumerate(self._series(index), start=1)])
            error = (slope - self.rate_new[index]) * self.weight(index) * (h * self._share)
            total.put(fma(error, error, total.value))
        return total.value * (1 / self.lanes.size)

    def interpolate(self, h: Value) -> Interpolant:
        interpolant, dt = Interpolant(self.lanes, self.degree), self.lanes.signed(h)
        scale = dt
        for scaled, term in zip(interpolant.terms, self._terms, strict=True):
            for index in self.code.each(self.lanes.size):
                scaled[index] = term[index] * scale
            scale = scale * dt
        return interpolant

    def strained(self, h: Value, *, adaptive: bool) -> Value:
        """When one fast mode rules the series, its last two terms are in the ratio of its rate to the order."""
        before, last = (size.value for size in self._tail)
        return h * last * self.degree > before * (0.75 * real_radius(taylor_growth(self.degree)))
