"""Forward dynamics by the articulated-body recursion, in the plane.

The method is Featherstone's (Rigid Frame Dynamics Algorithms, chapter 7). A motion is the ordinary acceleration of a
body's origin and its angular acceleration; a wrench is a force and its moment about that origin. Gravity enters as
an upward acceleration of the base.

Each body works in its own axes. World axes would need no rotations and about as many operations, but there most
products are of two things that vary, where here most have a constant factor. That halves the Taylor method's work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import casadi as ca

from linkwork.mechanics.frame import Frame, Load
from linkwork.mechanics.joint import ROUNDING, Joint, Response
from linkwork.mechanics.planar.frame import turned
from linkwork.mechanics.planar.joints import PlanarJoint
from linkwork.model.draft import Expression


@dataclass
class _Articulated:
    """The inertia of a body with all that it carries."""

    inertia: Expression
    reach: Expression  # A bound on the inertia about the origin, with every joint locked.
    mass: Expression

    @classmethod
    def alone(cls, body: Frame) -> "_Articulated":
        about_joint = body.inertia + body.mass * ca.sumsqr(body.com)
        coupling = turned(body.mass * body.com)
        inertia = ca.blockcat([[ca.densify(body.mass * ca.SX.eye(2)), coupling], [coupling.T, about_joint]])
        return cls(inertia, about_joint, body.mass)


class _Elimination:
    """One joint's step of the factorisation, which adds its body, with the joint left free, to the parent's inertia.

    A body's motion is transfer @ (its parent's motion) + drift, turned to its own axes, plus its joint's part.
    """

    def __init__(self, joint: PlanarJoint, carried: _Articulated, parent: _Articulated, ballast: Expression) -> None:
        if joint.turns:
            carried.inertia[2, 2] += ballast
        self.joint, self.inertia = joint, carried.inertia
        # A hinge's position is an absolute angle, so none of the parent's angular acceleration is handed on.
        # One that can stick works with its relative angle instead, which locking it simply holds still.
        self.absolute = joint.turns and not joint.friction
        self.transfer = ca.blockcat(
            [[ca.SX.eye(2), turned(joint.arm)], [ca.SX(1, 2), ca.SX(0 if self.absolute else 1)]]
        )
        self.drift = ca.vertcat(joint.coriolis + joint.parent.omega**2 * -joint.arm, 0)
        bend = joint.travel if joint.turns else ca.SX(0)
        self.sine, self.cosine = ca.sin(bend), ca.cos(bend)
        self.column = carried.inertia @ joint.freedom
        # A rotor's angular acceleration is its ratio times the joint's own, and a share of the parent's.
        shares = [(*rotor, 1 - rotor.ratio if self.absolute else 1) for rotor in joint.rotors]
        self.reflected = sum(inertia * ratio**2 for inertia, ratio, _ in shares) + (0 if joint.turns else ballast)
        self.coupling = sum(inertia * ratio * share for inertia, ratio, share in shares)
        self.pivot = ca.dot(joint.freedom, self.column) + self.reflected
        self.sound_pivot = self.pivot - ROUNDING * (carried.reach if joint.turns else carried.mass)
        self.give = ca.if_else(joint.friction.slip == 0, 0, 1 / self.pivot) if joint.friction else 1 / self.pivot
        # The gain is in the parent's axes, so that the rotations are done while the division is, not after it.
        self.turned_column = self.turn(self.column, 1)
        self.gain = self.turned_column * self.give
        self.handed = ca.tril2symm(ca.tril(self._turn_inertia(carried.inertia) - self.gain @ self.turned_column.T))
        parent.inertia = parent.inertia + ca.tril2symm(ca.tril(self.transfer.T @ (self.handed @ self.transfer)))
        parent.reach = parent.reach + carried.reach + carried.mass * ca.sumsqr(joint.arm)
        parent.mass = parent.mass + carried.mass
        if joint.rotors:
            crossed = ca.horzcat(ca.SX(3, 2), self.transfer.T @ self.gain * self.coupling)
            parent.inertia = parent.inertia - crossed - crossed.T
            spin = sum(inertia * share**2 for inertia, _, share in shares)
            parent.inertia[2, 2] += spin - self.coupling**2 * self.give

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


class Factorisation:
    """Each joint comes after its parent's. `ballast` is added to the mass matrix's diagonal."""

    def __init__(
        self, base: Frame, joints: Sequence[PlanarJoint], ballast: Mapping[Joint, Expression] | None = None
    ) -> None:
        self._base, self._bodies = base, [base, *(joint.body for joint in joints)]
        inertias = {body: _Articulated.alone(body) for body in self._bodies}
        self._inward = [
            _Elimination(joint, inertias[joint.body], inertias[joint.parent], (ballast or {}).get(joint, 0))
            for joint in reversed(joints)
        ]
        self.pivots: dict[Joint, Expression] = {step.joint: step.sound_pivot for step in self._inward}

    def solve(
        self, loads: Mapping[Frame, Load], base_acceleration: Expression, *, moving: bool = True
    ) -> dict[Joint, Response]:
        biases = {body: _bias(body, loads[body], moving=moving) for body in self._bodies}
        spares = {}
        for step in self._inward:
            joint, effort = step.joint, loads[step.joint.body].effort
            spare = spares[joint] = effort - ca.dot(joint.freedom, biases[joint.body])
            bias = step.turn(biases[joint.body], 1) + step.turned_column * (spare * step.give)
            bias = bias + step.handed @ step.drift if moving else bias
            biases[joint.parent] = biases[joint.parent] + step.transfer.T @ bias
            if step.absolute:
                biases[joint.parent][2] += effort
            if joint.rotors:
                own = spare * step.give - (ca.dot(step.gain, step.drift) if moving else 0)
                biases[joint.parent][2] += step.coupling * own

        motions, responses = (
            {self._base: ca.vertcat(self._base.from_world(base_acceleration), 0)},
            dict[Joint, Response](),
        )
        for step in reversed(self._inward):
            joint = step.joint
            carried_along = step.transfer @ motions[joint.parent] + (step.drift if moving else 0)
            dragged = step.coupling * motions[joint.parent][2]
            if joint.parent is self._base and not joint.friction:
                # Nothing is handed to the base, so one division serves in place of the gains.
                own = (spares[joint] - ca.dot(step.column, step.turn(carried_along, -1))) / step.pivot
            else:
                own = (spares[joint] - dragged) * step.give - ca.dot(step.gain, carried_along)
            motion = motions[joint.body] = step.turn(carried_along, -1) + joint.freedom * own
            wrench, spinning = step.inertia @ motion + biases[joint.body], step.reflected * own + dragged
            responses[joint] = Response(motion[2] if joint.turns else own, own, wrench, spinning)
        return responses


def _bias(body: Frame, load: Load, *, moving: bool) -> Expression:
    """The wrench that the body needs at its joint when its motion is zero."""
    centripetal = body.omega**2 * -(body.mass * body.com) if moving else 0
    return ca.vertcat(centripetal - load.force, -load.moment)
