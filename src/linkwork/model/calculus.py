"""Derivatives of a System's functions."""

from typing import Any

import casadi as ca

from linkwork.model.foreign import calls_python


def along(function: ca.Function) -> ca.Function:
    """The function's derivative in a direction (dt, dx), which it takes as two more arguments.

    It is exact, unless the function calls Python. Then it is a central difference.
    """
    t, x, *rest = symbols = function.sx_in()
    dt, dx = ca.SX.sym("dt"), ca.SX.sym("dx", x.numel())
    point, way = ca.vertcat(t, x), ca.vertcat(dt, dx)
    if calls_python(function):
        step = 6e-6 / ca.fmax(ca.mmax(ca.fabs(way) / ca.fmax(ca.fabs(point), 1e-3)), 1e-100)
        ahead, behind = (function(t + shift * dt, x + shift * dx, *rest) for shift in (step, -step))
        slope = (ahead - behind) / (2 * step)
    else:
        slope = ca.jtimes(function(*symbols), point, way)
    return ca.Function("f", [*symbols, dt, dx], [ca.densify(ca.cse(slope))])


def bandwidths(function: ca.Function) -> tuple[int, int]:
    """How far below and above the diagonal the Jacobian with respect to the states reaches."""
    pattern: Any = function.jac_sparsity(0, 1)
    return max(pattern.bw_lower(), 0), max(pattern.bw_upper(), 0)
