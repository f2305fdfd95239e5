"""Derivatives of a System's functions."""

import casadi as ca

from linkwork.model.foreign import calls_python


def along(function: ca.Function) -> ca.Function:
    """The derivative of the function's first result in a direction (dt, dx), which are two more arguments.

    It is exact, unless the function calls Python. Then it is a central difference.
    """
    t, x, *rest = symbols = function.sx_in()
    dt, dx = ca.SX.sym("dt"), ca.SX.sym("dx", x.numel())
    point, way = ca.vertcat(t, x), ca.vertcat(dt, dx)
    if calls_python(function):
        step = 6e-6 / ca.fmax(ca.mmax(ca.fabs(way) / ca.fmax(ca.fabs(point), 1e-3)), 1e-100)
        ahead, behind = (function.call([t + shift * dt, x + shift * dx, *rest])[0] for shift in (step, -step))
        slope = (ahead - behind) / (2 * step)
    else:
        slope = ca.jtimes(function.call(symbols)[0], point, way)
    return ca.Function("f", [*symbols, dt, dx], [ca.densify(ca.cse(slope))])


def bandwidths(function: ca.Function) -> tuple[int, int]:
    """How far below and above the diagonal the Jacobian with respect to the states reaches."""
    pattern = function.jac_sparsity(0, 1)
    return max(pattern.bw_lower(), 0), max(pattern.bw_upper(), 0)


def switches_with_state(function: ca.Function) -> bool:
    """Whether a sign, a rounding or a comparison depends on the state: a jump there would escape `along`."""
    switches = (ca.OP_SIGN, ca.OP_FLOOR, ca.OP_CEIL, ca.OP_FMOD, ca.OP_COPYSIGN, ca.OP_LT, ca.OP_LE)
    moving: dict[int, bool] = {}
    for step in range(function.n_instructions()):
        op = function.instruction_id(step)
        sources = function.instruction_input(step)
        if op != ca.OP_OUTPUT:
            moves = sources[0] == 1 if op == ca.OP_INPUT else any(moving[source] for source in sources)
            if moves and op in switches:
                return True
            moving |= dict.fromkeys(function.instruction_output(step), moves)
    return False
