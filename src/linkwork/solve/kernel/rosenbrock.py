"""One step of the stiff method. It is linearly implicit: with no Newton iteration, all lanes do the same work."""

from collections.abc import Sequence

from linkwork.model.calculus import along, bandwidths
from linkwork.native.ir.builder import Index
from linkwork.native.ir.storage import Rows, scratch
from linkwork.native.ir.values import Value, dot, fma, is_finite, maximum, select
from linkwork.solve.kernel.banded import Banded
from linkwork.solve.kernel.lanes import Evaluator, Lanes, split
from linkwork.solve.kernel.scheme import Interpolant, Scheme
from linkwork.solve.methods import rodas


class Rosenbrock(Scheme):
    error_order, degree = 4, 4

    def __init__(self, lanes: Lanes) -> None:
        super().__init__(lanes)
        code, size = self.code, lanes.size
        self._below, self._above = bandwidths(lanes.equations.derivative)
        self._matrix = Banded(code, size, self._below, self._above)
        self._directional = Evaluator(lanes, split(along(lanes.equations.derivative)))
        self._k = [Rows(code, size, scratch=True) for _ in rodas.A]
        self._seed, self._column, self._drift = (Rows(code, size, scratch=True) for _ in range(3))
        self._stage = scratch(code, size)
        self._interpolant = Interpolant(lanes, self.degree)
        self._colours = min(size, self._below + self._above + 1)
        self.work = 500 + (self._colours + 4) * self._directional.size + size * self._colours * (self._colours + 40)

    def _differentiate(self, dt: float, result: Rows) -> None:
        lanes = self.lanes
        self._directional(lanes.clock.value, lanes.x, result, more=[[self.code.constant(dt)], self._seed])
        for index in self.code.each(lanes.size):
            # An infinite derivative, as of a square root at zero, is left to the step control.
            result[index] = select(is_finite(result[index]), result[index], 0.0)

    def _build_matrix(self, dt: Value) -> None:
        """I / (gamma dt) - J. Columns a whole band apart share no row, so one derivative yields them all.

        The exact derivative is taken in a loop over directions, so the code stays the size of the System's own.
        """
        code, matrix, size, colours = self.code, self._matrix, self.lanes.size, self._colours
        for entry in code.loop(len(matrix.entries)):
            matrix.entries[entry] = 0.0
        for index in code.each(size):
            self._seed[index] = 0.0
        self._differentiate(1.0, self._drift)
        for colour in code.loop(colours):
            for j in code.loop(size, colour, colours):
                self._seed[j] = 1.0
            self._differentiate(0.0, self._column)
            for j in code.loop(size, colour, colours):
                self._seed[j] = 0.0
                for i in matrix.span(j - self._above, j + self._below):
                    matrix[i, j] = -self._column[i]
                matrix[j, j] = matrix[j, j] + 1.0 / (dt * rodas.GAMMA)
        matrix.factorise()

    def _combination(self, weights: Sequence[float], index: Index) -> Value:
        return dot((weight, k[index]) for weight, k in zip(weights, self._k, strict=False))

    def attempt(self, h: Value, arrival: Value) -> None:
        lanes, code, dt = self.lanes, self.code, self.lanes.signed(h)
        self._build_matrix(dt)
        per_step = 1.0 / dt
        for a, c, time, d, k in zip(rodas.A, rodas.C, rodas.TIMES, rodas.D, self._k, strict=True):
            if a:
                for index in code.each(lanes.size):
                    self._stage[index] = lanes.x[index] + self._combination(a, index)
                lanes.derive(arrival if time == 1 else fma(h, time, lanes.clock.value), self._stage, k)
            for index in code.each(lanes.size):
                right = fma(self._combination(c, index), per_step, k[index]) if a else lanes.rate[index]
                k[index] = fma(self._drift[index], dt * d, right) if d else right
            self._matrix.solve(k)
        for index in code.each(lanes.size):
            change = self._combination((*rodas.A[-1], 1.0), index)
            self.x_new[index] = lanes.x[index] + change
            first, second, third = (self._combination(row, index) for row in rodas.BULGES)
            coefficients = change + first, second - first, third - second, -third
            for term, value in zip(self._interpolant.terms, coefficients, strict=True):
                term[index] = value
        lanes.derive(arrival, self.x_new, self.rate_new)

    def error_squared(self, h: Value) -> Value:
        """The larger of the step's error and the interpolant's.

        A very stiff state is pulled onto the solution at the end of any step, however long. So the step's own
        estimate lets it grow until the curve in between is wrong; the residual at the middle shows that.
        """
        lanes, code, terms, residual = self.lanes, self.code, self._interpolant.terms, self._column
        for index in code.each(lanes.size):
            self._stage[index] = self._interpolant.value(index, code.constant(0.5))
        lanes.derive(fma(h, 0.5, lanes.clock.value), self._stage, residual)
        for index in code.each(lanes.size):
            slope = dot((weight, term[index]) for weight, term in zip((1, 1, 0.75, 0.5), terms, strict=True))
            residual[index] = residual[index] - slope / lanes.signed(h)
        self._matrix.solve(residual)
        total = code.local(0.0)
        for index in code.each(lanes.size):
            error = maximum(abs(residual[index]), abs(self._k[-1][index])) * self.weight(index)
            total.put(fma(error, error, fma(self.rate_new[index], 0.0, total.value)))  # NaN there rejects the step.
        return total.value * (1 / lanes.size)

    def interpolate(self, h: Value) -> Interpolant:
        return self._interpolant
