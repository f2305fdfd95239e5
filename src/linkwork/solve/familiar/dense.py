"""`solve_ivp`'s dense output. It is apart so that only a call which asks for it imports SciPy's integrators."""

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import integrate

from linkwork.arrays import Floats


class OdeSolution(integrate.OdeSolution):  # type: ignore[misc]
    """The solution at any time: (states,) for one, and (states, times) for several. It extrapolates at the ends."""

    def __init__(self, pieces: NDArray[np.void], t_end: float, final: Floats) -> None:
        self._pieces, self._final = pieces, final
        self._starts, self._steps, self._terms = pieces["t"], pieces["step"], pieces["terms"]
        self.ts, self.n_segments = np.append(self._starts, t_end), len(pieces)
        self.t_min = self.ts.min()
        self.t_max = self.ts.max()
        self.ascending = bool(self._steps[0] > 0)
        self.side, self.ts_sorted = ("left", self.ts) if self.ascending else ("right", self.ts[::-1])

    @functools.cached_property
    def interpolants(self) -> list["_Step"]:
        ends = np.vstack([self._terms[1:, 0], self._final])
        steps = zip(self._pieces[:, None], self.ts[1:], ends, strict=True)
        return [_Step(OdeSolution(piece, t, state)) for piece, t, state in steps]

    def __call__(self, t: ArrayLike) -> Floats:
        t, way = np.asarray(t, dtype=float), 1 if self.ascending else -1
        # At the ends of the steps it gives the solver's own states, to the last bit.
        piece = np.maximum(np.searchsorted(self._starts * way, t * way, side="right") - 1, 0)
        s = ((t - self._starts[piece]) / self._steps[piece])[..., None]
        value = self._terms[piece, -1]
        for power in reversed(range(self._terms.shape[1] - 1)):
            value = value * s + self._terms[piece, power]
        return np.moveaxis(np.where((t == self.ts[-1])[..., None], self._final, value), -1, 0)


class _Step(integrate.DenseOutput):  # type: ignore[misc]
    def __init__(self, solution: OdeSolution) -> None:
        super().__init__(*solution.ts)
        self._call_impl = solution
