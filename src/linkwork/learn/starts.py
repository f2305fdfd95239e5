"""How episodes start: what they draw at random, and the random numbers that they draw it from."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from linkwork.arrays import Floats, Indices
from linkwork.errors import suggestion, warn
from linkwork.learn.tune.space import ranges
from linkwork.model.system import System

# How many numbers are drawn ahead for a member, unless that would be more than the second for all together.
_AHEAD, _MOST_AHEAD = 512, 2**21


class Starts:
    """For each name that is drawn, the values that a uniform number gives at 0 and at 1."""

    def __init__(self, system: System, ends: Mapping[str, tuple[float, float]]) -> None:
        self.system, self.ends = system, dict(ends)
        self._first, last = np.reshape(list(self.ends.values()), (-1, 2)).T[..., None]
        self._span = last - self._first

    def values(self, uniforms: Floats) -> dict[str, Floats]:
        """From numbers as (at least as many as the names, members)."""
        return dict(zip(self.ends, self._first + self._span * uniforms[: len(self._span)], strict=True))

    def changed(self, options: Mapping[str, object]) -> Starts:
        """By the options of a reset: a number or (lower, upper) for any state or parameter."""
        ends = dict(self.ends)
        for name, given in options.items():
            if name not in self.system.variable:
                known = suggestion(name, self.system.variable)
                warn(f'the option "{name}" is no state or parameter, so the reset ignores it. {known}')
            elif isinstance(given, tuple | list) or np.shape(np.asarray(given)):
                ends |= ranges(self.system, "options", {name: given})
            else:
                ends[name] = (self.system.checked(name, given, f"options.{name}"),) * 2
        return Starts(self.system, ends)


class Streams:
    """A generator for each member. Asking each in turn would cost more than a step, so numbers are drawn ahead."""

    def __init__(self, size: int, shared: np.random.Generator) -> None:
        """Members draw from `shared` until they have a generator of their own."""
        self._generators = [shared] * size
        self._ahead = np.empty((size, 0))
        self._next = np.zeros(size, dtype=np.intp)

    def seed(self, member: int, generator: np.random.Generator) -> None:
        self._generators[member], self._next[member] = generator, self._ahead.shape[1]

    def take(self, members: Indices, count: int) -> Floats:
        """The next uniform numbers of each, as (count, members)."""
        if count > self._ahead.shape[1]:
            self._deepen(max(count, min(_AHEAD, _MOST_AHEAD // len(self._next))))
        depth, first = self._ahead.shape[1], self._next[members]
        for place in (first > depth - count).nonzero()[0].tolist():
            self._refill(members.item(place), first.item(place))
            first[place] = 0
        self._next[members] = first + count
        first += members * depth
        return self._ahead.take(first + np.arange(count)[:, None], mode="clip")

    def _refill(self, member: int, used: int) -> None:
        row = self._ahead[member]
        if left := len(row) - used:
            row[:left] = row[used:]
        self._generators[member].random(out=row[left:])

    def _deepen(self, depth: int) -> None:
        added = depth - self._ahead.shape[1]
        self._ahead = np.pad(self._ahead, ((0, 0), (added, 0)))
        self._next += added
