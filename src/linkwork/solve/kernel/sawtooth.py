"""Conditions such as t % 0.7, which jump onto their root or off it, so that only rounding says whether they cross.

Each such tooth has to count once.
"""

import casadi as ca

from linkwork.model.draft import column, elements
from linkwork.native.ir.storage import Readable, scratch
from linkwork.native.ir.values import Value, minimum, sign
from linkwork.solve.kernel.lanes import Lanes
from linkwork.solve.kernel.step_size import EPSILON

# The share by which the clock and the state may be off, where a step has landed on a jump.
_ROUNDING = 16 * EPSILON


def candidates(conditions: ca.Function) -> list[int]:
    """The conditions that both move and read a mode."""
    t, x, modes, *_ = symbols = conditions.sx_in()
    values = elements(conditions.call(symbols)[0]) if modes.numel() else []
    return [n for n, each in enumerate(values) if ca.depends_on(each, modes) and ca.depends_on(each, column([t, x]))]


def rounding(lanes: Lanes) -> list[Readable]:
    """The changes of the time and the state with which the solution moves on by its rounding."""
    step = minimum(lanes.step.value, lanes.setting("end") - lanes.setting("start"))
    dt, dx = lanes.signed((abs(lanes.clock.value) + step) * _ROUNDING), scratch(lanes.code, lanes.size)
    for index in lanes.code.each(lanes.size):
        rate = lanes.rate[index]
        dx[index] = dt * rate + sign(lanes.signed(rate)) * abs(lanes.x[index]) * _ROUNDING
    return [[dt], dx]


def judge(before: Value, after: Value, side: Value, drift: Value, direction: int) -> tuple[Value, Value, Value]:
    """Where a tooth has been counted already, where it is to count now, and how far from zero is still zero.

    `side` is that on which the condition was last seen clear of zero, and `drift` its change along `rounding`.
    """
    jump = after - before
    # An offset inside the condition, as in (t + 700) % 0.7, has rounding of its own.
    blur = abs(drift) + minimum(abs(jump) * 1e-12, abs(drift) * 1e6)
    jumped = (abs(jump) > blur * 4.0) & (drift != 0.0)
    leaves, lands = jumped & (abs(before) <= blur), jumped & (abs(after) <= blur)
    counted, counts = leaves & (side * drift >= 0.0), leaves | lands
    if direction:
        counted = counted & (drift * direction > 0.0)
        counts = counts & ((drift * direction > 0.0) | (jump * direction > 0.0))
    return counted, counts, blur
