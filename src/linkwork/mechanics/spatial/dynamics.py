"""Forward dynamics by the articulated-body recursion, in space.

It is the recursion of `planar/dynamics.py`, with the same motions and wrenches, each in its body's axes: three entries
for the origin, and three for the turning. Whatever is zero in an axis, an offset or an inertia costs nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import casadi as ca

from linkwork.mechanics.frame import Frame, Load
from linkwork.mechanics.joint import ROUNDING, Joint, Response
from linkwork.mechanics.spatial.frame import SpatialFrame
from linkwork.mechanics.spatial.joints import SpatialJoint
from linkwork.mechanics.spatial.rotations import Turns, back, fixed, out, symmetric
from linkwork.model.draft import Expression


def _inertia_in_parent(inertia: Expression, turns: Turns, arm: Expression) -> Expression:
    masses, coupling, moments, lever = inertia[:3, :3], inertia[3:, :3], inertia[3:, 3:], ca.skew(arm)
    for turn in reversed(turns):
        masses, coupling, moments = turn.symmetric_tensor(masses), turn.tensor(coupling), turn.symmetric_tensor(moments)
    moved = coupling + lever @ masses
    return ca.blockcat([[masses, moved.T], [moved, symmetric(moments + lever @ coupling.T - moved @ lever)]])


def _wrench_in_parent(wrench: Expression, turns: Turns, arm: Expression) -> Expression:
    force = out(turns, wrench[:3])
    return ca.vertcat(force, out(turns, wrench[3:]) + ca.cross(arm, force))


def _rigid(body: SpatialFrame) -> Expression:
    alone = ca.diagcat(body.mass * ca.SX.eye(3), body.inertia)
    return _inertia_in_parent(ca.densify(alone), (), body.com)


def _spinning(rigid: Expression, omega: Expression) -> Expression:
    """The wrench that a rigid body needs at its origin when its motion is zero."""
    first_moment = ca.vertcat(rigid[5, 1], rigid[3, 2], rigid[4, 0])
    return ca.vertcat(ca.cross(omega, ca.cross(omega, first_moment)), ca.cross(omega, rigid[3:, 3:] @ omega))


@dataclass
class _Articulated:
    """The inertia of a body with all that it carries; and bounds on its moments and mass, with its joints locked."""

    inertia: Expression
    reach: Expression
    mass: Expression


class _Elimination:
    """One joint's step of the factorisation, which adds its body, with the joint left free, to the parent's inertia."""

    def __init__(self, joint: SpatialJoint, carried: _Articulated, parent: _Articulated, ballast: Expression) -> None:
        self.joint, self.inertia, freedom = joint, carried.inertia, joint.freedom
        # A rotor's angular acceleration is its ratio times the joint's own, and on a hinge the parent's as well.
        self.reflected = sum(inertia * ratio**2 for inertia, ratio in joint.rotors) + joint.armature + ballast
        self.coupling = sum(inertia * ratio for inertia, ratio in joint.rotors if joint.turns)
        own = carried.inertia @ freedom
        self.column, pivot = own + self.coupling * freedom, ca.dot(freedom, own) + self.reflected
        self.sound_pivot = pivot - ROUNDING * (carried.reach if joint.turns else carried.mass)
        self.give = ca.if_else(joint.friction.slip == 0, 0, 1 / pivot) if joint.friction else 1 / pivot
        self.gain = self.column * self.give
        spin = sum(inertia for inertia, _ in joint.rotors if joint.turns) * freedom @ freedom.T
        self.handed = symmetric(carried.inertia + spin - self.gain @ self.column.T)
        moved = [n for n in range(6) if not freedom[n].is_zero()]
        if len(moved) == 1 and ca.SX(self.reflected).is_zero() and not joint.friction:
            self.handed[moved, :] = self.handed[:, moved] = 0  # As they are, but for rounding.
            self.gain[moved] = freedom[moved]
        parent.inertia = parent.inertia + _inertia_in_parent(self.handed, joint.rotation, joint.arm)
        parent.reach = parent.reach + carried.reach + carried.mass * ca.sumsqr(joint.arm)
        parent.mass = parent.mass + carried.mass


class Factorisation:
    """Each joint comes after its parent's. `ballast` is added to the mass matrix's diagonal.

    Bodies that are `welded` are lumped with their hosts.
    """

    def __init__(
        self,
        base: SpatialFrame,
        joints: Sequence[SpatialJoint],
        welded: Sequence[SpatialFrame],
        ballast: Mapping[Joint, Expression],
    ) -> None:
        self._base, self._bodies = base, [base, *(joint.body for joint in joints)]
        self._welds = [
            (body, body.weld.host, fixed(body.weld.matrix), body.weld.offset) for body in welded if body.weld
        ]
        self._rigid = {body: _rigid(body) for body in self._bodies}
        for body, host, turns, arm in self._welds:
            self._rigid[host] += _inertia_in_parent(_rigid(body), turns, arm)
        inertias = {
            body: _Articulated(x + ca.diagcat(ca.SX(3, 3), ca.SX.zeros(3, 3) + body.ballast), ca.trace(x[3:, 3:]), x[0])
            for body, x in self._rigid.items()
        }
        self._inward = [
            _Elimination(joint, inertias[joint.body], inertias[joint.parent], ballast.get(joint, 0))
            for joint in reversed(joints)
        ]
        self.pivots: dict[Joint, Expression] = {step.joint: step.sound_pivot for step in self._inward}

    def _biases(self, loads: Mapping[Frame, Load], *, moving: bool) -> dict[SpatialFrame, Expression]:
        def wrench(body: SpatialFrame) -> Expression:
            return ca.vertcat(loads[body].force, loads[body].moment)

        biases = {body: (_spinning(x, body.omega) if moving else 0) - wrench(body) for body, x in self._rigid.items()}
        for body, host, turns, arm in self._welds:
            biases[host] -= _wrench_in_parent(wrench(body), turns, arm)
        return biases

    def solve(
        self, loads: Mapping[Frame, Load], base_acceleration: Expression, *, moving: bool = True
    ) -> dict[Joint, Response]:
        biases, spares = self._biases(loads, moving=moving), {}
        for step in self._inward:
            joint, bias = step.joint, biases[step.joint.body]
            spare = spares[joint] = loads[joint.body].effort - ca.dot(joint.freedom, bias)
            bias = bias + step.gain * spare + (step.handed @ joint.drift if moving else 0)
            biases[joint.parent] += _wrench_in_parent(bias, joint.rotation, joint.arm)

        motions, responses = {self._base: ca.vertcat(base_acceleration, 0, 0, 0)}, dict[Joint, Response]()
        for step in reversed(self._inward):
            joint, (linear, angular) = step.joint, ca.vertsplit(motions[step.joint.parent], 3)
            both = ca.horzcat(linear + ca.cross(angular, joint.arm), angular)
            carried_along = ca.vec(back(joint.rotation, both)) + (joint.drift if moving else 0)
            own = spares[joint] * step.give - ca.dot(step.gain, carried_along)
            motion = motions[joint.body] = carried_along + joint.freedom * own
            spinning = step.reflected * own + step.coupling * ca.dot(joint.freedom, carried_along)
            responses[joint] = Response(own, own, step.inertia @ motion + biases[joint.body], spinning)
        return responses
