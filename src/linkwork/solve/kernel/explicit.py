"""One step of an explicit Runge-Kutta method."""

from linkwork.native import graph
from linkwork.native.ir.builder import Index
from linkwork.native.ir.storage import Array, Registers, Rows, scratch
from linkwork.native.ir.values import Value, dot, fma, select
from linkwork.native.lower import Routine
from linkwork.solve.kernel.lanes import Lanes
from linkwork.solve.kernel.scheme import Interpolant, Scheme
from linkwork.solve.methods.tableaux import Row, Tableau, real_radius

# Up to this many instructions in all, each stage gets its own copy of the derivative. Past it a call costs
# little beside the work, and the copies would cost compile time and instruction cache.
_INLINE_LIMIT = 1000


class Explicit(Scheme):
    def __init__(self, lanes: Lanes, tableau: Tableau) -> None:
        super().__init__(lanes)
        self.tableau = tableau
        self.error_order = tableau.error_order
        self.degree = len(tableau.interpolant)
        self.work = 100 + tableau.last * (lanes.derive.size + tableau.last * lanes.size)
        self._inline = lanes.derive.size * tableau.last <= _INLINE_LIMIT
        self._k: list[Array] = [lanes.rate, *(scratch(self.code, lanes.size) for _ in tableau.a)]
        self._k[tableau.last] = self.rate_new
        self._stage = scratch(self.code, lanes.size)
        self._weights = scratch(self.code, lanes.size)

    def _combination(self, row: Row, index: Index) -> Value:
        return dot((weight, self._k[stage][index]) for stage, weight in row.items())

    def _take_stage(self, stage: int, h: Value, clock: Value, x: Array, *, inline: bool) -> None:
        lanes = self.lanes
        row = self.tableau.a[stage - 1]
        dt = self.lanes.signed(h)
        # The newest stage is ready last, so it is added last and alone.
        *older, (newest, weight) = row.items()
        last_step = dt * weight
        for index in self.code.each(lanes.size):
            if len(older) > 1 and stage == self.tableau.last:
                # The step itself is rounded into x once, since that error is the one that accumulates.
                x[index] = fma(dt, self._combination(row, index), lanes.x[index])
                continue
            known = fma(dt, self._combination(dict(older), index), lanes.x[index]) if older else lanes.x[index]
            x[index] = fma(last_step, self._k[newest][index], known)
        self._derive(stage, clock, x, inline=inline)

    def _derive(self, stage: int, clock: Value, x: Array, *, inline: bool) -> None:
        self.lanes.derive(clock, x, self._k[stage], inline=inline)

    def attempt(self, h: Value, arrival: Value) -> None:
        tableau, clock = self.tableau, self.lanes.clock.value
        for stage, c in enumerate(tableau.c[: tableau.last], start=1):
            x = self.x_new if stage == tableau.last else self._stage
            self._take_stage(stage, h, arrival if c == 1 else fma(h, c, clock), x, inline=self._inline)

    def error_squared(self, h: Value) -> Value:
        sums = [self.code.local(0.0) for _ in self.tableau.errors]
        for index in self.code.each(self.lanes.size):
            weight = self._weights[index] = self.weight(index)
            for total, row in zip(sums, self.tableau.errors, strict=True):
                error = self._combination(row, index) * (weight * h)
                total.put(fma(error, error, total.value))
            if self.tableau.last not in self.tableau.errors[0]:  # A step to where the derivative is NaN is rejected.
                sums[0].put(fma(self.rate_new[index], 0.0, sums[0].value))
        mean = sums[0].value * (1 / self.lanes.size)
        if len(sums) == 1:
            return mean
        # DOP853 has estimates of orders 5 and 3. Their ratio scales the first up to the method's order.
        fifth, third = (total.value for total in sums)
        return select(fifth == 0.0, 0.0, mean * (fifth / fma(third, 0.01, fifth)))

    def interpolate(self, h: Value) -> Interpolant:
        lanes, tableau = self.lanes, self.tableau
        for stage in range(tableau.last + 1, len(tableau.a) + 1):
            self._take_stage(stage, h, fma(h, tableau.c[stage - 1], lanes.clock.value), self._stage, inline=False)
        interpolant, dt = Interpolant(lanes, self.degree), lanes.signed(h)
        used = sorted({stage for row in tableau.interpolant[1:] for stage in row} - {0})
        for index in self.code.each(lanes.size):
            first = lanes.rate[index]
            interpolant.terms[0][index] = dt * first
            # The later rows sum to zero, and have large weights. Differences keep them from cancelling.
            change = {stage: self._k[stage][index] - first for stage in used}
            for term, row in zip(interpolant.terms[1:], tableau.interpolant[1:], strict=True):
                term[index] = dt * dot((weight, change[stage]) for stage, weight in row.items() if stage)
        return interpolant

    def stiffness_test(self, h: Value, *, adaptive: bool) -> Value:
        """The last two stages are at one time, so their difference shows the fastest mode (Hairer's test).

        A fixed step has no tolerances to weigh the states by. There the difference is held against the whole
        step instead, which it passes only when that mode has taken over.
        """
        lanes, last = self.lanes, self.tableau.last
        rates, states = self.code.local(0.0), self.code.local(0.0)
        for index in self.code.each(lanes.size):
            rate = self.rate_new[index] - self._k[last - 1][index]
            state = self.x_new[index] - (self._stage if adaptive else lanes.x)[index]
            if adaptive:
                rate, state = rate * self._weights[index], state * self._weights[index]
            rates.put(fma(rate, rate, rates.value))
            states.put(fma(state, state, states.value))
        limit = (0.75 * real_radius(self.tableau)) ** 2 if adaptive else 1.0
        return h * h * rates.value > states.value * limit


class Carrying(Explicit):
    """A fixed step is usually short. So the sines of its stages come from those at its start, by a small turn."""

    @staticmethod
    def suits(lanes: Lanes, tableau: Tableau) -> bool:
        written_out = tableau.last > 1 and lanes.derive.size * tableau.last <= _INLINE_LIMIT
        return written_out and bool(graph.angles_of(lanes.derive.routine.graph))

    def __init__(self, lanes: Lanes, tableau: Tableau) -> None:
        super().__init__(lanes, tableau)
        whole = lanes.derive.routine.graph
        self._anchoring, self._anchored = Routine(graph.with_anchors(whole)), Routine(whole, anchored=True)
        size = len(self._anchoring.graph.results[-1])
        self._anchors, self._anchors_new = Rows(self.code, size), Registers(self.code, size)

    def restart(self, *, inline: bool) -> None:
        lanes, evaluate = self.lanes, self._anchoring.inline if inline else self._anchoring.call
        evaluate(self.code, lanes.derive.arguments(lanes.clock.value, lanes.x), [lanes.rate, self._anchors])

    def _derive(self, stage: int, clock: Value, x: Array, *, inline: bool) -> None:
        arguments = self.lanes.derive.arguments(clock, x)
        if stage < self.tableau.last:
            self._anchored.inline(self.code, [*arguments, self._anchors], [self._k[stage]])
        elif stage == self.tableau.last:
            self._anchoring.inline(self.code, arguments, [self.rate_new, self._anchors_new])
        else:
            super()._derive(stage, clock, x, inline=inline)

    def commit(self) -> None:
        super().commit()
        for index in range(len(self._anchors)):
            self._anchors[index] = self._anchors_new[index]
