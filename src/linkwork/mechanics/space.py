"""From a list of bodies to a System in space."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import casadi as ca
import numpy as np

from linkwork.errors import InputError, as_list, not_negative, positive, unknown
from linkwork.interrupts import interruptible
from linkwork.mechanics.blueprint import Blueprint
from linkwork.mechanics.contact import add_cone, add_stops
from linkwork.mechanics.frame import Frame
from linkwork.mechanics.instruments import Instrument
from linkwork.mechanics.joint import SLIDING, Factors, Joint
from linkwork.mechanics.link import Link
from linkwork.mechanics.part import Constraint, ForceElement, Offset, offset
from linkwork.mechanics.points import Point
from linkwork.mechanics.solid import Body
from linkwork.mechanics.solids import thin
from linkwork.mechanics.solids.couplings import Coupling
from linkwork.mechanics.solids.looks import add_scene
from linkwork.mechanics.solids.masses import give_mass
from linkwork.mechanics.solids.member import Member
from linkwork.mechanics.spatial.dynamics import Factorisation
from linkwork.mechanics.spatial.frame import SpatialFrame, welded
from linkwork.mechanics.spatial.joints import BallAxis
from linkwork.mechanics.spatial.rotations import from_rpy
from linkwork.mechanics.tree import Tree, checked_parts, require_regular
from linkwork.model import quaternions
from linkwork.model.draft import Expression, clipped, column, elements
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.model.tracing.remaking import remakeable
from linkwork.units import GRAVITY

MAX_BODIES = 500
# The axes along which each kind of base moves.
_BASES = {"fixed": "", "sliding": "xy", "moving": "xyz"}


@remakeable
@interruptible()
def spatial(
    bodies: Iterable[Body],
    *,
    gravity: float = GRAVITY,
    base: Literal["fixed", "sliding", "moving"] = "fixed",
    forces: Iterable[ForceElement] = (),
    constraints: Iterable[Constraint] = (),
    points: Iterable[Point] = (),
    sensors: Iterable[Instrument] = (),
) -> System:
    """Derive the equations of a mechanism in space: a chain, a tree if bodies name their parents, or a linkage.

    Args:
        bodies: each hangs from the tip of the one before, unless it has a `parent` or an `at`.
        gravity: acts along -z.
        base: "fixed" at the origin; "moving" with the acceleration of the inputs "base.ax", "base.ay" and "base.az";
            or "sliding", which moves so along x and y only. For a mechanism that flies, give a body the joint "free".
        forces, constraints, points, sensors: as for `chain`, with each point as (x, y, z).

    The states are the joints' positions and then their rates, each relative to the parent. A hinge has "<name>.angle"
    and ".speed", and a ball joint has a quaternion, ".qx" to ".qw", and an angular velocity, ".wx" to ".wz".
    """
    if base == "free":  # type: ignore[comparison-overlap]
        raise InputError.of("base", 'is "free", which is for the plane. In space, give a body the joint "free".')
    if base not in tuple(_BASES):
        raise unknown("base", base, _BASES, key="base")
    parts = tuple(checked_parts(forces, constraints, points, sensors))
    return require_regular(SpatialTree(Blueprint(SpatialTree, _checked(bodies), base, gravity, parts)).finish())


def _checked(given: Iterable[Body]) -> tuple[Body, ...]:
    if not 1 <= len(bodies := tuple(as_list(given))) <= MAX_BODIES:
        raise InputError(f"a mechanism takes from 1 to {MAX_BODIES} bodies, but this has {len(bodies):,}.", key="body")
    for number, body in enumerate(bodies, start=1):
        if isinstance(body, Link):
            raise InputError(f"body {number} is a Link, which is for the plane. Use a Body, such as Body.rod(1, 1).")
        if not isinstance(body, Body):
            raise InputError(f"body {number} must be a Body, such as Body.rod(length=1, mass=1), but is {body!r}.")
    if all(body.joint == "fixed" for body in bodies):
        raise InputError("every joint is fixed, so nothing can move.", key="body")
    return bodies


class SpatialTree(Tree):
    axes, noun = "xyz", "body"
    cure = "Give it mass, and inertia about every axis that it turns about: for a small mass, use Body.sphere."
    ground: SpatialFrame

    def __init__(self, plan: Blueprint) -> None:
        self.ground = SpatialFrame("base")
        super().__init__(plan.base, _BASES[plan.base], plan.gravity, plan.parts)
        self.draft.declare(Structure(blueprint=plan))
        self._members: dict[str, Member] = {}
        for number, body in enumerate(plan.links, start=1):
            self._enlist(number, body)
        members = list(self._members.values())
        self._declare_states([each.coupling for each in members])
        if self.base_states:
            self._move_ground()
        for part in plan.parts:
            part._prepare(self)
        for member in members:
            self._place(member)
        self.thin = [each.frame for each in members if thin.give_ballast(self, each)]
        for member in (each for each in members if each.joints):
            self._give_effort(member)
        for part in plan.parts:
            part._add_to(self)
        if self.thin:
            self.last.append(functools.partial(thin.require_untwisted, self.draft, self.thin, list(self.draft.inputs)))

    def _enlist(self, number: int, body: Body) -> None:
        name = body.name or f"body{number}"
        parent = self._members.get(self._parent_name(number, name, body, list(self._members)))
        self._members[name] = Member(name, body, parent, Coupling(name, body))
        if parent:
            parent.children.append(body)

    def _declare_states(self, couplings: Sequence[Coupling]) -> None:
        """All the positions, and then all their rates."""
        draft, every = self.draft, [(names, SLIDING, False) for names in self.base_states.values()]
        for names, _, _ in every:
            draft.state(names.position, "m")
        for coupling in couplings:
            for names, (kind, *_) in zip(coupling.states, coupling.freedoms, strict=True):
                every.append((names, kind.words, kind is BallAxis))
                draft.state(names.position, "" if kind is BallAxis else kind.words.unit)
            if coupling.quaternion:
                draft.state(coupling.quaternion.parts[3])
        for names, words, _ in every:
            draft.rates[names.position] = draft.state(names.rate, f"{words.unit}/s")
        for quaternion in filter(None, (each.quaternion for each in couplings)):
            quaternions.declare(draft, quaternion)
        plain = {names: words for names, words, of_ball in every if not of_ball}
        angles = tuple(names.position for names, words in plain.items() if words is not SLIDING)
        joints = tuple(names for each in couplings for names in each.states)
        draft.declare(
            Structure(rate_of={x.position: x.rate for x in plain}, angles=angles, joints=joints, spatial=True)
        )

    def _place(self, member: Member) -> None:
        name, body, parent = member.name, member.given, member.parent.frame if member.parent else self.ground
        # Where its joints are decides what a linkage does, so there they can be swept, tuned and fitted.
        mount = parent.mount(
            self.point(parent, body.at, f"{name}.at" if self._is_linkage else None), from_rpy(body.rpy)
        )
        joints = member.joints = member.coupling.placed(self.draft, mount)
        self.bodies[name] = member.frame = joints[-1].body if joints else welded(name, mount)
        give_mass(self, member.frame, body)
        self.joints += joints
        self.links |= {name: joints[-1]} if joints else {}
        self.freedoms |= {joint.name: joint for joint in joints if not isinstance(joint, BallAxis)}
        self.unheld |= set(joints) if body.joint == "free" else set()
        self.massless += [] if body.mass or body.tensor.any() else joints

    def _give_effort(self, member: Member) -> None:
        body, joints, is_ball = member.given, member.joints, bool(member.coupling.quaternion)
        # A ball joint has no damping that a sweep could raise from zero, since that might twist a thin parent.
        if body.damping or not is_ball:
            self._add_damper(member)
        if body.armature:
            self._add_armature(member)
        if body.stiffness is not None:
            self._add_spring(joints, body, has_rest=not is_ball)
        if body.motor:
            self._add_motor(member)
        if body.limits and is_ball:
            add_cone(self, joints, body.limits[1])
        for joint in () if is_ball else joints:
            if body.friction is not None:
                self._add_friction(joint, body)
            if body.limits:
                add_stops(self, joint, body.limits)

    def _add_damper(self, member: Member) -> None:
        damping, speeds = self._damping(member.joints[-1], member.given), column(joint.speed for joint in member.joints)
        if member.frame in self.thin:  # Its spin would follow its parent's at once.
            speeds[-3:] -= member.frame.along * ca.dot(member.frame.along, speeds[-3:])
        for joint, speed in zip(member.joints, elements(speeds), strict=True):
            self.loads[joint.body].effort -= damping * speed

    def _add_armature(self, member: Member) -> None:
        unit = "kg*m^2" if member.joints[-1].turns else "kg"
        armature = self.size(f"{member.name}.armature", member.given.armature, unit, not_negative)
        for joint in member.joints:
            joint.armature = armature
            self.kinetic_energy += armature * joint.speed**2 / 2

    def _add_motor(self, member: Member) -> None:
        draft, body, efforts = self.draft, member.given, column(map(self._motor_input, member.joints))
        if body.max_effort:
            # A robot's file has the name that it has in the plane.
            key = f"{body.joint_name}.most_effort" if body.joint_name else f"{member.name}.max_effort"
            most = draft.param(key, body.max_effort, member.joints[-1].words.effort_unit, positive)
            draft.declare(Structure(limits={joint.effort_name: key for joint in member.joints}))
            efforts = clipped(efforts, -most, most)
        for joint, effort in zip(member.joints, elements(efforts), strict=True):
            self.loads[joint.body].effort += effort

    @functools.cached_property
    def reach(self) -> Expression:
        """A body that has no length counts by its size, and by how far its children's joints are."""
        bare = [each for each in self._members.values() if not each.given.length]
        spans: list[Offset] = [each.given.size or 2 * (each.given.radius or 0) for each in bare]
        spans += [child.at or 0 for each in bare for child in each.children]
        total = ca.SX(sum(float(np.linalg.norm(each)) for each in spans))
        total += sum(body.length for body in self.bodies.values())
        return ca.SX(1) if total.is_zero() else total

    def point(self, body: Frame, at: Offset | None, param: str | None = None) -> Expression:
        """A distance is the parameter of that very name. Of (x, y, z), those that are not zero add "_x" and so on."""
        if at is None:
            return body.tip
        place, key = offset(param or "at", at), param or "at"
        if isinstance(place, float):
            if place and body is self.ground:
                raise InputError.of(key, f"is {place:g}, but a point of the base is (x, y, z).")
            along = self._members[body.name].frame.along if place else self.vector()
            return along * (self.size(param, place) if param and place else place)
        if len(place) != 3:
            raise InputError.of(key, f"is {place}, which is for the plane. In space give (x, y, z), or a distance.")
        return column(
            self.size(f"{param}_{axis}", x) if param and x else x for axis, x in zip("xyz", place, strict=True)
        )

    def lighten(self) -> None:
        for frame in self.thin:
            frame.ballast *= thin.LEAST_SHARE

    def factorised(self, ballast: Mapping[Joint, Expression]) -> Factors:
        members = self._members.values()
        joints, welds = (
            [x for each in members for x in each.joints],
            [each.frame for each in members if not each.joints],
        )
        return Factorisation(self.ground, joints, welds, ballast)

    def _add_joint_outputs(self, name: str) -> None:
        frame = self._members[name].frame
        if joint := self.links.get(name):
            self.report(f"{name}.reaction_torque_", frame.to_world(self.responses[joint].wrench[3:]), "N*m")
        for axis, part in zip("xyzw", elements(frame.quaternion), strict=True):
            self.draft.output(f"{name}.frame_q{axis}", part)

    def _add_momenta(self) -> None:
        """Of the whole, with the angular momentum about the world's origin."""
        linear, angular = self.vector(), self.vector() + self.rotor_momentum
        for body in self.bodies.values():
            linear += (own := body.mass * body.velocity_of(body.com))
            angular += ca.cross(body.position_of(body.com), own) + body.to_world(body.inertia @ body.omega)
        self.report("momentum_", linear, "kg*m/s")
        self.report("angular_momentum_", angular, "kg*m^2/s")

    def _add_scene(self, *, traced: bool) -> None:
        add_scene(self, list(self._members.values()), traced=traced)
