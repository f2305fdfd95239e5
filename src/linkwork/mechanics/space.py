"""From a list of bodies to a System in space."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import casadi as ca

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
from linkwork.mechanics.spatial.dynamics import Factorisation
from linkwork.mechanics.spatial.frame import SpatialFrame, welded
from linkwork.mechanics.spatial.joints import BallAxis, SpatialJoint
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
    ground: SpatialFrame

    def __init__(self, plan: Blueprint) -> None:
        self.ground = SpatialFrame("base")
        super().__init__(plan.base, _BASES[plan.base], plan.gravity, plan.parts)
        self.draft.declare(Structure(blueprint=plan))
        couplings = [Coupling(body.name or f"body{n}", body) for n, body in enumerate(plan.links, start=1)]
        self._frames, self._parents = {"base": self.ground}, dict[str, str]()
        self._given: dict[str, Body] = {}
        self._couplings = {each.name: each for each in couplings}
        self._own: dict[str, list[SpatialJoint]] = {}
        for number, (coupling, body) in enumerate(zip(couplings, plan.links, strict=True), start=1):
            self._parents[coupling.name], self._given[coupling.name] = (
                self._parent_name(number, coupling.name, body),
                body,
            )
            self.bodies[coupling.name] = self.ground  # Until it is placed.
        self._declare_states(couplings)
        if self.base_states:
            self._move_ground()
        for part in plan.parts:
            part._prepare(self)
        for name, body in self._given.items():
            self._add_body(name, body)
        self._thin = [self._frames[name] for name, x in self._given.items() if thin.spins_idly(x, self._children(name))]
        for frame in self._thin:
            frame.ballast = self.mass * frame.length**2 * frame.along @ frame.along.T
            axial = (x for x in self._own[frame.name][-3:] if (ca.dot(x.axis, frame.along) ** 2).is_one())
            self.draft.declare(Structure(idle_spins=tuple(joint.states.rate for joint in axial)))
        for name in self.links:
            self._give_effort(self._own[name], self._given[name])
        for part in plan.parts:
            part._add_to(self)
        self._given_inputs = list(self.draft.inputs)
        if self._thin:
            self.last.append(lambda: thin.require_untwisted(self.draft, self._thin, self._given_inputs))

    def _children(self, name: str) -> list[Body]:
        return [self._given[child] for child, parent in self._parents.items() if parent == name]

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

    def _add_body(self, name: str, body: Body) -> None:
        parent = self._frames[self._parents[name]]
        # Where its joints are decides what a linkage does, so there they can be swept, tuned and fitted.
        at = self.point(parent, body.at, f"{name}.at" if self._is_linkage else None)
        mount = parent.mount(at, from_rpy(body.rpy))
        joints = self._own[name] = self._couplings[name].placed(self.draft, mount)
        frame = self.bodies[name] = self._frames[name] = joints[-1].body if joints else welded(name, mount)
        give_mass(self, frame, body)
        self.joints += joints
        self.unheld |= set(joints) if body.joint == "free" else set()
        self.links |= {name: joints[-1]} if joints else {}
        self.freedoms |= {x.name: x for x in joints if not isinstance(x, BallAxis)}
        self.massless += [] if body.mass or body.tensor.any() else joints

    def _give_effort(self, joints: list[SpatialJoint], body: Body) -> None:
        draft, name, is_ball = self.draft, joints[0].states.link, isinstance(joints[-1], BallAxis)
        # Where there is none, a thin body's parent must not be given one by a sweep.
        if body.damping or not is_ball:
            damping, speeds = self._damping(joints[-1], body), column(joint.speed for joint in joints)
            if (frame := self._frames[name]) in self._thin:  # Its spin would follow its parent's at once.
                speeds[-3:] -= frame.along * ca.dot(frame.along, speeds[-3:])
            for joint, speed in zip(joints, elements(speeds), strict=True):
                self.loads[joint.body].effort -= damping * speed
        if body.armature:
            armature = self.size(
                f"{name}.armature", body.armature, "kg*m^2" if joints[-1].turns else "kg", not_negative
            )
            for joint in joints:
                joint.armature = armature
                self.kinetic_energy += armature * joint.speed**2 / 2
        if body.stiffness is not None:
            self._add_spring(joints, body, has_rest=not is_ball)
        most = f"{self._couplings[name].stem}.{'most' if body.joint_name else 'max'}_effort"
        if body.max_effort:
            draft.param(most, body.max_effort, joints[-1].words.effort_unit, positive)
        for joint in joints if body.motor else ():
            effort, limit = self._motor_input(joint), draft.params.get(most)
            self.loads[joint.body].effort += effort if limit is None else clipped(effort, -limit, limit)
            draft.declare(Structure(limits={} if limit is None else {joint.effort_name: most}))
        for joint in joints if body.friction is not None else ():
            self._add_friction(joint, body)
        if body.limits and is_ball:
            add_cone(self, joints, body.limits[1])
        for joint in joints if body.limits and not is_ball else ():
            add_stops(self, joint, body.limits or (0, 0))

    @functools.cached_property
    def reach(self) -> Expression:
        """Bodies that have no length count by how far their children's joints are."""
        bare = [name for name, parent in self._parents.items() if parent != "base" and not self._given[parent].length]
        spans = [offset("at", self._given[name].at or 0.0) for name in bare]
        spans += [body.size or 2 * (body.radius or 0.0) for body in self._given.values() if not body.length]
        total = ca.SX(sum(abs(x) if isinstance(x, float) else math.hypot(*x) for x in spans))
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
            return self._frames[body.name].along * (self.size(param, place) if param and place else place)
        if len(place) != 3:
            raise InputError.of(key, f"is {place}, which is for the plane. In space give (x, y, z), or a distance.")
        return column(
            self.size(f"{param}_{axis}", x) if param and x else x for axis, x in zip("xyz", place, strict=True)
        )

    def factorised(self, ballast: Mapping[Joint, Expression]) -> Factors:
        joints = [joint for each in self._own.values() for joint in each]
        return Factorisation(self.ground, joints, [x for x in self._frames.values() if x.weld], ballast)

    def _add_joint_outputs(self, name: str) -> None:
        frame, coupling = self._frames[name], self._couplings[name]
        if joint := self.links.get(name):
            self.report(f"{name}.reaction_torque_", frame.to_world(self.responses[joint].wrench[3:]), "N*m")
        if isinstance(joint, BallAxis):
            self.report(f"{coupling.stem}.r", quaternions.rotation_vector(joint.quaternion), "rad")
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
        add_scene(self, self._given, self._parents, self._frames, self._own, traced=traced)
