"""Quaternions as expressions, in the order (x, y, z, w). One of any length stands for the same rotation."""

import math

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.model.draft import Draft, Expression, Gap, column, elements
from linkwork.model.structure import Quaternion, Structure
from linkwork.model.system import Tie

# So that upside down, where a pendulum is balanced, is not where its rotation vector jumps.
_OVERSHOOT = math.radians(30)


def product(first: Expression, second: Expression) -> Expression:
    (u, a), (v, b) = ((each[:3], each[3]) for each in (first, second))
    return ca.vertcat(a * v + b * u + ca.cross(u, v), a * b - ca.dot(u, v))


def matrix_of(quaternion: Expression) -> Expression:
    x, y, z, w = elements(quaternion)
    a, b, c = elements(quaternion[:3] * (2 / ca.sumsqr(quaternion)))
    xx, yy, zz, xy, xz, yz, wx, wy, wz = x * a, y * b, z * c, x * b, x * c, y * c, w * a, w * b, w * c
    return ca.blockcat(
        [[1 - yy - zz, xy - wz, xz + wy], [xy + wz, 1 - xx - zz, yz - wx], [xz - wy, yz + wx, 1 - xx - yy]]
    )


def rotation_vector(quaternion: Expression, overshoot: float = 0.0) -> Expression:
    """The axis times the angle. That is up to half a turn and the `overshoot`, and then goes the other way round."""
    quaternion = quaternion * ca.if_else(quaternion[3] < -math.sin(overshoot / 2), -1, 1)
    # The tiny term keeps the slopes finite where there is no rotation, and is below rounding everywhere.
    sine = ca.sqrt(ca.sumsqr(quaternion[:3]) + 1e-18)
    return quaternion[:3] * (2 * ca.atan2(sine, quaternion[3]) / sine)


def rate_of(quaternion: Expression, omega: Expression) -> Expression:
    """The angular velocity is in the body's own axes."""
    return product(quaternion, ca.vertcat(omega / 2, 0))


def turning(q: Floats, change: Floats) -> Floats:
    """The angular velocity, of arrays along their first axis: twice q's conjugate times its change."""
    return 2 * (q[3] * change[:3] - change[3] * q[:3] - np.cross(q[:3], change[:3], axis=0))


def turned_by(draft: Draft, names: Quaternion, turn: Expression) -> dict[str, Expression]:
    """Its states after a small turn about the body's own axes, and of length one."""
    before = column(map(draft.states.get, names.parts))
    after = before + rate_of(before, turn)
    return dict(zip(names.parts, elements(after * (1 / ca.norm_2(after))), strict=True))


def declare(draft: Draft, names: Quaternion) -> None:
    """Give states that are there their rates and their rotation vector, and keep their length at one."""
    parts, omega = (column(map(draft.states.get, each)) for each in (names.parts, names.rates))
    draft.values[names.parts[3]] = 1.0
    draft.rates |= zip(names.parts, elements(rate_of(parts, omega)), strict=True)
    draft.projection |= turned_by(draft, names, ca.SX.zeros(3))
    draft.gaps.append(Gap(Tie(f'the quaternion of "{names.link}"'), ca.norm_2(parts) - 1, ca.SX(1)))
    for name, turn in zip(names.turns, elements(rotation_vector(parts, _OVERSHOOT)), strict=True):
        draft.output(name, turn, "rad")
    draft.declare(Structure(quaternions=(names,)))
