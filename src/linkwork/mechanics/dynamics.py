"""Forward dynamics by the articulated-body recursion, in the plane.

The method is Featherstone's (Rigid Body Dynamics Algorithms, chapter 7). A motion is the ordinary acceleration of a
body's origin and its angular acceleration; a wrench is a force and its moment about that origin. Gravity enters as
an upward acceleration of the base.

Each body works in its own axes. World axes would need no rotations and about as many operations, but there most
products are of two things that vary, where here most have a constant factor. That halves the Taylor method's work.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca

from linkwork.mechanics.body import Body, turned
from linkwork.model.draft import Expression

_ROUNDING = 1e-14


@dataclass
class Joint:
    """What the recursion finds for one joint."""

    acceleration: Expression  # Of the body's coordinate.
    wrench: Expression  # That the parent exerts on the body, in the body's axes.
    pivot: Expression  # The inertia that the joint feels, less what rounding alone could give it.


@dataclass
class _Articulated:
    """A body with all that it carries: the wrench at its joint is inertia @ motion + bias."""

    inertia: Expression
    bias: Expression
    reach: Expression  # A bound on the inertia about the origin, with every joint locked.
    mass: Expression


def _alone(body: Body) -> _Articulated:
    moment_arm = body.mass * body.com
    about_joint = body.inertia + body.mass * ca.sumsqr(body.com)
    coupling = turned(moment_arm)
    inertia = ca.blockcat([[ca.densify(body.mass * ca.SX.eye(2)), coupling], [coupling.T, about_joint]])
    bias = ca.vertcat(body.omega**2 * -moment_arm - body.force, -body.moment)
    return _Articulated(inertia, bias, about_joint, body.mass)


class _Connection:
    """A body's motion is transfer @ (its parent's motion) + drift, turned to its own axes, plus its joint's part."""

    def __init__(self, body: Body, carried: _Articulated) -> None:
        assert body.parent
        hinged, omega = body.axis is None, body.parent.omega
        # A hinge's coordinate is an absolute angle, so none of the parent's angular acceleration is handed on.
        # One that can stick works with its relative angle instead, which locking it simply holds still.
        self.absolute = hinged and not body.rub
        self.transfer = ca.blockcat([[ca.SX.eye(2), turned(body.arm)], [ca.SX(1, 2), ca.SX(0 if self.absolute else 1)]])
        coriolis = 0 if hinged else 2 * omega * body.rate * turned(body.axis)
        self.drift = ca.vertcat(coriolis + omega**2 * -body.arm, 0)
        bend = body.travel if hinged else ca.SX(0)
        self.sine, self.cosine = ca.sin(bend), ca.cos(bend)
        self.freedom = ca.SX([0, 0, 1]) if hinged else ca.vertcat(body.axis, 0)
        self.column = carried.inertia @ self.freedom
        self.pivot = ca.dot(self.freedom, self.column)
        self.spare = body.effort - ca.dot(self.freedom, carried.bias)
        give = ca.if_else(body.rub.slip == 0, 0, 1 / self.pivot) if body.rub else 1 / self.pivot
        # The gain is in the parent's axes, so that the rotations are done while the division is, not after it.
        self.gain, self.free_acceleration = self.turn(self.column, 1) * give, self.spare * give

    def turn(self, v: Expression, way: int) -> Expression:
        """A motion or wrench in the parent's axes (`way` 1), or from them (-1)."""
        s, c = way * self.sine, self.cosine
        return ca.vertcat(c * v[0] - s * v[1], s * v[0] + c * v[1], v[2])

    def _turn_inertia(self, inertia: Expression) -> Expression:
        s, c, gap = self.sine, self.cosine, inertia[0, 0] - inertia[1, 1]
        shift = gap * s**2 + (2 * inertia[1, 0]) * (s * c)
        skew = gap * (s * c) + (inertia[1, 0] - (2 * inertia[1, 0]) * s**2)
        x, y, spin = ca.vertsplit(self.turn(inertia[2, :].T, 1))
        return ca.blockcat([[inertia[0, 0] - shift, skew, x], [skew, inertia[1, 1] + shift, y], [x, y, spin]])

    def acceleration(self, body: Body, carried_along: Expression) -> Expression:
        if body.parent and not body.parent.parent and not body.rub:
            # Nothing is handed to the base, so one division serves in place of the gains.
            return (self.spare - ca.dot(self.column, self.turn(carried_along, -1))) / self.pivot
        return self.free_acceleration - ca.dot(self.gain, carried_along)

    def hand_over(self, body: Body, carried: _Articulated, parent: _Articulated) -> None:
        """Add the body, with its joint left free, to the load on its parent."""
        column = self.turn(self.column, 1)
        inertia = ca.tril2symm(ca.tril(self._turn_inertia(carried.inertia) - self.gain @ column.T))
        bias = self.turn(carried.bias, 1) + column * self.free_acceleration + inertia @ self.drift
        parent.inertia = parent.inertia + ca.tril2symm(ca.tril(self.transfer.T @ (inertia @ self.transfer)))
        parent.bias = parent.bias + self.transfer.T @ bias
        if self.absolute:
            parent.bias[2] += body.effort
        parent.reach = parent.reach + carried.reach + carried.mass * ca.sumsqr(body.arm)
        parent.mass = parent.mass + carried.mass


def solve(base: Body, bodies: Sequence[Body], base_acceleration: Expression) -> dict[Body, Joint]:
    """Find every joint's acceleration and wrench. Each of `bodies` comes after its parent."""
    loads = {body: _alone(body) for body in (base, *bodies)}
    connections = {}
    for body in reversed(bodies):
        assert body.parent
        connections[body] = _Connection(body, loads[body])
        connections[body].hand_over(body, loads[body], loads[body.parent])

    motions, joints = {base: ca.vertcat(base.from_world(base_acceleration), 0)}, {}
    for body in bodies:
        assert body.parent
        connection, load = connections[body], loads[body]
        carried_along = connection.transfer @ motions[body.parent] + connection.drift
        acceleration = connection.acceleration(body, carried_along)
        motions[body] = connection.turn(carried_along, -1) + connection.freedom * acceleration
        most = load.reach if body.axis is None else load.mass
        wrench = load.inertia @ motions[body] + load.bias
        if body.rub:
            body.rub.holding = ca.dot(connection.freedom, wrench) - body.effort
            body.rub.acceleration = acceleration
        of_coordinate = motions[body][2] if body.axis is None else acceleration
        joints[body] = Joint(of_coordinate, wrench, connection.pivot - _ROUNDING * most)
    return joints
