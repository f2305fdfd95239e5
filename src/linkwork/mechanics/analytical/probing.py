"""An expression's values in states with nothing special about them."""

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.model.draft import Draft, Expression, column

# How far from the start. An expression such as sqrt(1 - v^2) has values only near it.
_DISTANCES = np.repeat([1e-6, 1e-3, 0.03, 0.3, 1.0, 3.0, 30.0, 1e3], 4)


def probes(draft: Draft) -> Floats:
    """Columns of the time and the states."""
    start = np.array([0.0, *(draft.values[name] for name in draft.states)])[:, None]
    shifts = np.random.default_rng(0).uniform(0.3, 1, (len(start), len(_DISTANCES)))
    shifts[1:, ::4] *= -1
    return start + shifts * _DISTANCES


class Probe:
    """An expression with the draft's own inputs and parameters, but for `zero` in place of any that is zero."""

    def __init__(self, draft: Draft, value: Expression, zero: float = 0.0) -> None:
        values = [[draft.values[name] or zero for name in group] for group in (draft.inputs, draft.params)]
        self._fixed = [0.0] * len(draft.modes), *values, [number for _, number in draft.constants]
        self._shape = value.shape
        self._function = ca.Function("f", draft.symbols(), [ca.densify(ca.vec(value.T))])

    def __call__(self, points: Floats) -> Floats:
        """As (points, rows, columns). Whatever changes at a set time is on its first branch."""
        found = self._function(points[:1], points[1:], *self._fixed)
        return np.array(found.full().T).reshape(-1, *self._shape)


def towards_zero(draft: Draft, miss: Expression, *, rounds: int, short: bool = False, zero: float = 0.0) -> Floats:
    """The probes, moved by Newton's method to where `miss` is zero; or, if `short`, to the last step before that."""
    read = Probe(draft, ca.vertcat(miss, ca.gradient(miss, column([draft.t, *draft.states.values()]))), zero)
    before = points = probes(draft)
    for _ in range(rounds):
        misses, slopes = np.split(read(points)[..., 0].T, [1])
        before = np.where(misses == 0, before, points)
        with np.errstate(all="ignore"):
            points = points - np.where(misses == 0, 0, slopes * misses / (slopes**2).sum(axis=0))
    return before if short else points
