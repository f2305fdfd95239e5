"""A System as it is at its start, before any step."""

import functools

import casadi as ca

from linkwork.model.system import Equations, Floats, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.job import outside_of


@functools.lru_cache(maxsize=16)
def _settle(equations: Equations) -> RowWise:
    assert equations.settle
    symbols = equations.settle.sx_in()
    return RowWise(ca.Function("f", symbols, equations.settle.call(symbols)[:1]))


def settled(system: System, t: float, state: Floats, values: Floats) -> Floats:
    """The states and modes after one round of the updates, which is all that signals need."""
    if not system.equations.settle:
        return state
    return _settle(system.equations)(1, system.arguments([t], state[None], values[None]), outside_of(system))[0]


def check_start(system: System, t: float, state: Floats, values: Floats) -> None:
    """Refuse a start at which the derivative does not exist. A mass that a signal gives is zero until it settles."""
    if system.equations.complaints and system.jumps_in_time(system.equations.pivots):
        state = settled(system, t, state, values)
    system.check_pose(t, state, values)
