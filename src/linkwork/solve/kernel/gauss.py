"""One step of Gauss-Legendre collocation. Its stages are found by fixed-point iteration, down to rounding."""

import math

from linkwork.native.ir.builder import Index
from linkwork.native.ir.storage import Rows, copy, scratch
from linkwork.native.ir.values import Value, dot, fma, is_finite, select
from linkwork.solve.kernel.lanes import Lanes
from linkwork.solve.kernel.scheme import Interpolant, Scheme
from linkwork.solve.methods.gauss import collocation

_MOST_ROUNDS = 200.0
# An iteration that gains nothing more has converged if it then changes the stages by less than this share of them.
_NOISE = 1e-11
_INLINE_LIMIT = 1000


class Gauss(Scheme):
    """It takes fixed steps only: steps that adapt would let the energy drift."""

    def __init__(self, lanes: Lanes, stages: int) -> None:
        super().__init__(lanes)
        code, size = self.code, lanes.size
        self._method, self.degree = collocation(stages), stages + 2
        self.work = 100 + 12 * stages * (lanes.derive.size + 2 * stages * size)
        self._inline = lanes.derive.size * stages <= _INLINE_LIMIT
        self._k, self._before, self._points = ([Rows(code, size) for _ in range(stages)] for _ in range(3))
        self._rate = scratch(code, size)
        # What rounding has left out of the state so far (Kahan's summation).
        self._lost, self._lost_new = Rows(code, size), scratch(code, size)

    def restart(self, *, inline: bool) -> None:
        super().restart(inline=inline)
        for index in self.code.each(self.lanes.size):
            self._lost[index] = 0.0
            for before in self._before:
                before[index] = self.lanes.rate[index]

    def _increments(self, dt: Value, index: Index) -> list[Value]:
        return [dt * weight * k[index] for weight, k in zip(self._method.b, self._k, strict=True)]

    def _place_stages(self, dt: Value) -> tuple[Value, Value]:
        """Return how far they have moved, and how large they are."""
        lanes, moved, size = self.lanes, self.code.local(0.0), self.code.local(0.0)
        for index in self.code.each(lanes.size):
            increments = self._increments(dt, index)
            for row, point in zip(self._method.ratios, self._points, strict=True):
                new = lanes.x[index] + (self._lost[index] + dot(zip(row, increments, strict=True)))
                moved.put(moved.value + abs(new - point[index]))
                size.put(size.value + abs(new))
                point[index] = new
        return moved.value, size.value

    def attempt(self, h: Value, arrival: Value) -> None:
        """Stopping at a tolerance would leave a bias, and so a drift. It goes on for as long as it gains anything."""
        lanes, code, dt = self.lanes, self.code, self.lanes.signed(h)
        for index in code.each(lanes.size):
            for row, k in zip(self._method.onward, self._k, strict=True):
                k[index] = dot(zip(row, (each[index] for each in self._before), strict=True))
        self._place_stages(dt)
        rounds, converged = code.local(_MOST_ROUNDS), code.local(0.0)
        # Positions and rates feed each other, so only every second round need be an improvement.
        last, earlier = code.local(math.inf), code.local(math.inf)
        with code.repeat(lambda: rounds.value > 0.0):
            for c, point, k in zip(self._method.c, self._points, self._k, strict=True):
                lanes.derive(fma(h, c, lanes.clock.value), point, self._rate, inline=self._inline)
                copy(code, self._rate, k)
            moved, size = self._place_stages(dt)
            done = (moved == 0.0) | ((moved >= earlier.value) & (moved <= size * _NOISE))
            # A derivative that is no number from the first is not the iteration's fault.
            undefined = (moved != moved) & (rounds.value == _MOST_ROUNDS)
            converged.set((done | undefined).to_real())
            rounds.set(select(done | ~is_finite(moved), 0.0, rounds.value - 1.0))
            earlier.set(last.value)
            last.set(moved)
        self.unsolved = converged.value == 0.0
        for index in code.each(lanes.size):
            change = sum(self._increments(dt, index), self._lost[index])
            new = self.x_new[index] = lanes.x[index] + change
            self._lost_new[index] = change - (new - lanes.x[index])
        lanes.derive(arrival, self.x_new, self.rate_new, inline=self._inline)

    def interpolate(self, h: Value) -> Interpolant:
        lanes, interpolant, dt = self.lanes, Interpolant(self.lanes, self.degree), self.lanes.signed(h)
        for index in self.code.each(lanes.size):
            interpolant.terms[0][index] = dt * (first := lanes.rate[index])
            changes = [each[index] - first for each in (*self._k, self.rate_new)]
            for term, row in zip(interpolant.terms[1:], self._method.interpolant, strict=True):
                term[index] = dt * dot(zip(row, changes, strict=True))
        return interpolant

    def commit(self) -> None:
        super().commit()
        copy(self.code, self._lost_new, self._lost)
        for k, before in zip(self._k, self._before, strict=True):
            copy(self.code, k, before)
