"""Sampled updates at a regular period, and the delay lines that they keep."""

import casadi as ca

from linkwork.model import foreign
from linkwork.model.draft import Draft, Expression, Sampling


def every(draft: Draft, period: Expression, early: Expression = 0) -> tuple[Sampling, Expression]:
    """Samples at the start and then `early` before each multiple of `period`; and the number of the present one.

    The caller adds the Sampling to the draft's list, whose order is that of samples that fall together.
    """
    name, count = draft.hidden_mode("samples")
    draft.periods.append(period)
    # Count the samples instead of summing periods: a running sum drifts off the clock.
    return Sampling(period, (count + 1) * period - early, {name: count + 1}), count


class Ring:
    """Room in the member's memory for a value at each of the last `length` samples."""

    def __init__(self, draft: Draft, length: Expression) -> None:
        self._first, self._length = draft.reserve(length), length

    def _index(self, sample: Expression) -> Expression:
        return self._first + (sample - self._length * ca.floor((sample + 0.5) * (1 / self._length)))

    def store(self, sampling: Sampling, sample: Expression, value: Expression) -> None:
        sampling.stores.append((self._index(sample), value))

    def recall(self, sample: Expression) -> Expression:
        return foreign.recall(self._index(sample))


class DelayLine:
    """Gives a sampled update values as they were `delay` earlier, or before that as they were at the start.

    They are caught at those very moments, by samples of their own, and wait in a ring in the member's memory. So
    the delay need not be a whole number of periods, and its length costs no time.
    """

    def __init__(self, draft: Draft, period: Expression, delay: Expression) -> None:
        self._draft, self._whole = draft, ca.floor(delay / period + 1e-9)
        self.sampling, self._caught = every(draft, period, delay - self._whole * period)

    def delayed(self, value: Expression, sample: Expression) -> Expression:
        """`value` as the sample with this number sees it."""
        ring = Ring(self._draft, self._whole + 2)
        ring.store(self.sampling, self._caught, value)
        return ring.recall(ca.fmax(sample - self._whole, 0))
