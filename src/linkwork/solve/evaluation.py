"""What it takes to evaluate a System's functions outside the stepping loop."""

import functools

import casadi as ca
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.model.system import Equations, System
from linkwork.native.foreign import Outside
from linkwork.native.rowwise import RowWise


def outside_of(system: System) -> Outside:
    """What its call nodes reach. Each thread needs its own."""
    return Outside(system.arrays, [traced.callback for traced in system.traced_functions])


@functools.lru_cache(maxsize=16)
def _settle(equations: Equations) -> RowWise:
    assert equations.settle
    symbols = equations.settle.sx_in()
    return RowWise(ca.Function("f", symbols, equations.settle.call(symbols)[:1]))


def settled_rows(system: System, t: ArrayLike, states: Floats, values: Floats) -> Floats:
    """Rows of states and modes after one round of the updates, which is all that signals need."""
    if not system.equations.settle:
        return states
    return _settle(system.equations)(len(states), system.arguments(t, states, values), outside_of(system))
