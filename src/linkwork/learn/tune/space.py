"""The values that a search may change, and where their bounds put them in the unit cube."""

from collections.abc import Mapping

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite
from linkwork.model.names import matching
from linkwork.model.system import System

MOST_VALUES = 2000


def ordered(place: str, pair: object) -> tuple[float, float]:
    ends = [finite(place, end) for end in pair] if isinstance(pair, tuple | list | np.ndarray) else []
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError.of(place, f"must be (lower, upper), with the lower first, but is {pair}.")
    return ends[0], ends[1]


def ranges(system: System, key: str, given: Mapping[str, object]) -> dict[str, tuple[float, float]]:
    """Pairs (lower, upper) for parameters, inputs and starts, checked."""
    if not isinstance(given, Mapping):
        raise InputError.of(key, f"must map names to (lower, upper), but is {given!r:.200}.")
    found = {}
    for pattern, pair in given.items():
        names = matching("parameter", pattern, system.defaults if key == "bounds" else system.variable, key)
        place = f"{key}.{pattern}"
        ends = ordered(place, pair)
        for name in names:
            found[name] = system.checked(name, ends[0], place), system.checked(name, ends[1], place)
    return found


class Space:
    """Bounds that are above zero and a hundredfold apart are searched on a logarithmic scale."""

    def __init__(self, bounds: Mapping[str, tuple[float, float]]) -> None:
        if not 1 <= len(bounds) <= MOST_VALUES:
            raise InputError.of("bounds", f"must name from 1 to {MOST_VALUES:,} values, but names {len(bounds):,}.")
        self.names = list(bounds)
        self.lower, self.upper = np.array(list(bounds.values())).T
        self._logarithmic = (self.lower > 0) & (self.upper >= 100 * self.lower)
        self._origin = self._warped(self.lower)
        self._span = self._warped(self.upper) - self._warped(self.lower)

    def _warped(self, values: Floats) -> Floats:
        return np.log(values, out=values.astype(float), where=self._logarithmic)

    def place(self, values: Floats) -> Floats:
        return (self._warped(np.clip(values, self.lower, self.upper)) - self._origin) / self._span

    def values(self, places: Floats) -> Floats:
        warped = self._origin + self._span * places
        return np.clip(np.exp(warped, out=warped, where=self._logarithmic), self.lower, self.upper)

    def slopes(self, place: Floats) -> Floats:
        """Of the values, with respect to their places."""
        return self._span * np.where(self._logarithmic, self.values(place), 1)
