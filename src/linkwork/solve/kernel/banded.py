"""Linear equations in each lane, by Gaussian elimination with partial pivoting, within a band."""

from collections.abc import Iterator

from linkwork.native.ir.builder import Builder, Index
from linkwork.native.ir.storage import Rows
from linkwork.native.ir.values import Value, fma, select

# A matrix of up to this size has its loops written out.
_WRITTEN_OUT = 4


class Banded:
    """A matrix that reaches `below` and `above` its diagonal. A full one is just a wide band."""

    def __init__(self, code: Builder, size: int, below: int, above: int) -> None:
        self.code, self.size, self.below = code, size, below
        self.above = min(size - 1, below + above)  # Swapping rows widens the band.
        self._stride = min(size, below + self.above)
        self.entries = Rows(code, size * (self._stride + 1), scratch=True)
        self._pivots = Rows(code, size, scratch=True)
        self._inverses = Rows(code, size, scratch=True)

    def __getitem__(self, place: tuple[Index, Index]) -> Value:
        return self.entries[place[0] * self._stride + place[1]]

    def __setitem__(self, place: tuple[Index, Index], value: Value) -> None:
        self.entries[place[0] * self._stride + place[1]] = value

    def span(self, first: Index, last: Index) -> Iterator[Index]:
        """From `first` to `last`, as far as they are inside the matrix."""
        if isinstance(first, int) and isinstance(last, int):
            first, stop = max(first, 0), min(last + 1, self.size)
            return iter(range(first, stop)) if self.size <= _WRITTEN_OUT else self.code.loop(stop, first)
        begin, end = (each if isinstance(each, Value) else self.code.whole(each) for each in (first, last))
        return self.code.loop(select(end < self.size, end + 1, self.size), select(begin < 0, 0, begin))

    def _number(self, index: Index) -> Value:
        return index.to_real() if isinstance(index, Value) else self.code.constant(index)

    def factorise(self) -> None:
        code = self.code
        for k in self.span(0, self.size):
            largest, pivot = code.local(abs(self[k, k])), code.local(0.0)
            for i in self.span(k + 1, k + self.below):
                better = abs(self[i, k]) > largest.value
                largest.put(select(better, abs(self[i, k]), largest.value))
                pivot.put(select(better, self._number(i), pivot.value))
            self._pivots[k] = pivot.value
            for i, chosen in self._swaps(k):
                for j in self.span(k, k + self.above):
                    self[k, j], self[i, j] = (
                        select(chosen, self[i, j], self[k, j]),
                        select(chosen, self[k, j], self[i, j]),
                    )
            inverse = self._inverses[k] = 1.0 / self[k, k]
            for i in self.span(k + 1, k + self.below):
                factor = self[i, k] = -(self[i, k] * inverse)
                for j in self.span(k + 1, k + self.above):
                    self[i, j] = fma(factor, self[k, j], self[i, j])

    def _swaps(self, k: Index) -> Iterator[tuple[Index, Value]]:
        """Each row that some lane swaps with row k, and the lanes that do. A pivot of zero stands for no swap."""
        with self.code.when(self._pivots[k] != 0.0):
            for i in self.span(k + 1, k + self.below):
                chosen = self._pivots[k] == self._number(i)
                with self.code.when(chosen):
                    yield i, chosen

    def solve(self, b: Rows) -> None:
        """Replace the right-hand side, a scratch array, by the solution."""
        for k in self.span(0, self.size):
            for i, chosen in self._swaps(k):
                b[k], b[i] = select(chosen, b[i], b[k]), select(chosen, b[k], b[i])
            known = b[k]
            for i in self.span(k + 1, k + self.below):
                b[i] = fma(self[i, k], known, b[i])
        for back in self.span(0, self.size):
            k = self.size - 1 - back
            known = b[k] = b[k] * self._inverses[k]
            for i in self.span(k - self.above, k - 1):
                b[i] = fma(self[i, k], -known, b[i])
