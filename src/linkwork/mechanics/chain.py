"""From a list of links to a System."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import casadi as ca

from linkwork.errors import InputError, as_list, finite, not_negative, positive, unknown
from linkwork.interrupts import interruptible
from linkwork.mechanics.blueprint import Blueprint
from linkwork.mechanics.contact import add_stops
from linkwork.mechanics.frame import Frame
from linkwork.mechanics.instruments import Instrument
from linkwork.mechanics.joint import SLIDING, Factors, Joint
from linkwork.mechanics.link import JOINTS, Link
from linkwork.mechanics.looks import add_scene
from linkwork.mechanics.part import Constraint, ForceElement, Offset, pair
from linkwork.mechanics.planar.dynamics import Factorisation
from linkwork.mechanics.planar.frame import PlanarFrame, vector
from linkwork.mechanics.planar.joints import PlanarJoint, Slide
from linkwork.mechanics.points import Point
from linkwork.mechanics.solid import Body
from linkwork.mechanics.tree import MAX_LINKS as MAX_LINKS
from linkwork.mechanics.tree import Tree, checked_parts, require_regular
from linkwork.model.draft import Expression, column
from linkwork.model.printed_form import Letter
from linkwork.model.structure import JointStates, Pendulum, Structure
from linkwork.model.system import Rule, System
from linkwork.model.tracing.remaking import remakeable
from linkwork.units import GRAVITY

# The axes along which each kind of base moves.
_BASES = {"fixed": "", "sliding": "x", "moving": "xy", "free": "xy"}


@remakeable
@interruptible()
def chain(
    links: Iterable[Link],
    *,
    gravity: float = GRAVITY,
    base: Literal["fixed", "sliding", "moving", "free"] = "fixed",
    forces: Iterable[ForceElement] = (),
    constraints: Iterable[Constraint] = (),
    points: Iterable[Point] = (),
    sensors: Iterable[Instrument] = (),
) -> System:
    """Derive the equations of a planar mechanism: a chain, a tree if links name their parents, or a linkage.

    Args:
        links: each hangs from the tip of the one before, unless it has a `parent` or an `at`.
        gravity: acts along -y.
        base: "fixed" at the origin; "moving" with the acceleration of the inputs "base.ax" and "base.ay"; "sliding",
            which moves so along x only; or "free", a massless pin that nothing holds, so that the mechanism flies.
        forces: forces at points, whose components are inputs; air drag; and contacts with the ground.
        constraints: pins that close loops, slots, gears, belts, wheels, ropes, and prescribed motions.
        points: those whose position, velocity and acceleration are to be outputs.
        sensors: gyros, accelerometers and encoders, whose readings are to be outputs.

    The states are the coordinates and then their rates: "theta1" and "omega1" if link 1 turns, measured from
    hanging and counter-clockwise, or "x1" and "v1" if it slides. A base that is not fixed comes before the links.
    Each contact adds one state after those.
    """
    links = _checked(links)
    if base not in tuple(_BASES):
        raise unknown("base", base, _BASES, key="base")
    parts = checked_parts(forces, constraints, points, sensors)
    return require_regular(PlanarTree(Blueprint(PlanarTree, tuple(links), base, gravity, tuple(parts))).finish())


def _checked(links: Iterable[Link]) -> list[Link]:
    links = as_list(links)
    if not 1 <= len(links) <= MAX_LINKS:
        raise InputError(f"a mechanism takes from 1 to {MAX_LINKS:,} links, but this has {len(links):,}.", key="link")
    for number, link in enumerate(links, start=1):
        if isinstance(link, Body):
            raise InputError(f"link {number} is a Body, but chain is for the plane. Use spatial, or give Links.")
        if not isinstance(link, Link):
            raise InputError(f"link {number} must be a Link, such as Link.rod(length=1, mass=1), but is {link!r}.")
    return links


class PlanarTree(Tree):
    axes, noun = "xy", "link"
    ground: PlanarFrame
    base: PlanarFrame

    def __init__(self, plan: Blueprint) -> None:
        self.ground, self._links = PlanarFrame("base"), list[Link](plan.links)
        super().__init__(plan.base, _BASES[plan.base], plan.gravity, plan.parts)
        self._joints: list[PlanarJoint] = []
        self._own: dict[str, PlanarJoint] = {}
        states = [_states_of(link, number) for number, link in enumerate(plan.links, start=1)]
        self.draft.declare(Structure(blueprint=plan))
        self._declare_states(states)
        self._add_base()
        for part in plan.parts:
            part._prepare(self)
        for number, (link, names) in enumerate(zip(plan.links, states, strict=True), start=1):
            self._add_link(number, link, names)
        if plan.base == "free":
            self.unheld = {*self._joints[:2], *(joint for joint in self._joints if joint.parent is self.base)}
        self.joints, self.freedoms = list(self._joints), self.links
        for joint, link in zip(self.links.values(), plan.links, strict=True):
            if link.limits:
                add_stops(self, joint, link.limits)
        for part in plan.parts:
            part._add_to(self)

    def _declare_states(self, states: list[JointStates]) -> None:
        """All the positions, and then all their rates."""
        draft, every = self.draft, [*self.base_states.values(), *states]
        kinds: list[type[Joint]] = [*[Slide] * len(self.base_states), *(JOINTS[link.joint] for link in self._links)]
        for names, kind in zip(every, kinds, strict=True):
            draft.state(names.position, kind.words.unit)
        for names, kind in zip(every, kinds, strict=True):
            draft.rates[names.position] = draft.state(names.rate, f"{kind.words.unit}/s")
        angles = tuple(names.position for names, kind in zip(every, kinds, strict=True) if kind.turns)
        rate_of = {names.position: names.rate for names in every}
        draft.declare(Structure(rate_of=rate_of, angles=angles, joints=tuple(states)))

    def _add_base(self) -> None:
        if self.base_kind == "free":
            # Two massless slides in a row leave the pin free, and the recursion needs no other kind of joint.
            for names, direction in zip(self.base_states.values(), [math.pi / 2, math.pi], strict=True):
                self._joints.append(Slide(self.draft, names, self.base, vector(), direction))
                self.base = self._joints[-1].body
        elif self.base_states:
            self._move_ground()

    def _add_link(self, number: int, link: Link, names: JointStates) -> None:
        above = self._parent_name(number, names.link, link, list(self.links))
        parent = self.base if above == "base" else self._own[above].body
        coaxial = link.at is not None and parent is not self.ground and pair("at", link.at) == (0, 0)
        # Where its joints are decides what a linkage does, so there they can be swept, tuned and fitted.
        at = self.point(parent, link.at, f"{names.link}.at" if self._is_linkage and not coaxial else None)
        joint = JOINTS[link.joint](self.draft, names, parent, at, link.axis)
        self.coaxial |= {joint} if coaxial and joint.turns else set()
        self._give_shape(joint.body, link)
        self._give_effort(joint, link)
        self._joints.append(joint)
        self.links[names.link] = self._own[names.link] = joint
        self.bodies[names.link] = joint.body
        self.massless += [] if link.mass or link.inertia else [joint]

    def _give_shape(self, body: PlanarFrame, link: Link) -> None:
        draft, geometry = self.draft, []

        def size(key: str, value: object, unit: str, rule: Rule = finite) -> Expression:
            geometry.append(f"{body.name}.{key}")
            return self.size(geometry[-1], value, unit, rule)

        if link.shape != "slider":
            body.length = size("radius" if link.shape == "disc" else "length", link.length, "m", positive)
        pendulum = draft.structure.pendulum or (Pendulum(geometry[0], "gravity") if geometry else None)
        body.mass = draft.param(f"{body.name}.mass", link.mass, "kg", not_negative)
        if link.shape == "general":
            along, across = pair("com", link.length / 2 if link.com is None else link.com)
            body.com = vector(size("com", along, "m"), size("com_across", across, "m") if across else 0)
            body.inertia = size("inertia", link.inertia, "kg*m^2", not_negative)
        elif link.shape in ("point", "slider"):
            body.com = body.tip
        elif link.shape == "disc":
            body.inertia = body.mass * body.length**2 / 2
        else:
            width = (
                body.length if link.width is None or link.shape == "rod" else size("width", link.width, "m", positive)
            )
            body.com = body.tip / 2
            body.inertia = body.mass * (body.length**2 + (width**2 if link.shape == "plate" else 0)) / 12
        own = "inertia" if link.shape == "general" and JOINTS[link.joint].turns else "mass"
        inertias = () if self.base_kind == "free" else (f"{body.name}.{own}",)  # The slides of a free base have none.
        draft.declare(Structure(inertias=inertias, pendulum=pendulum))

    def _give_effort(self, joint: Joint, link: Link) -> None:
        self.loads[joint.body].effort = -self._damping(joint, link) * joint.speed
        if link.stiffness is not None:
            self._add_spring([joint], link)
        if link.motor:
            self.loads[joint.body].effort += self._motor_input(joint)
        if link.friction is not None:
            self._add_friction(joint, link)

    def point(self, body: Frame, at: Offset | None, param: str | None = None) -> Expression:
        """On the base it is given as (x, y). Its parameters end in "" and "_across"; on the base, in "_x" and "_y"."""
        if at is None:
            return body.tip
        on_base, parts = body in (self.base, self.ground), list[Expression](pair("at", at))
        if param:
            names = (f"{param}_x", f"{param}_y") if on_base else (param, f"{param}_across")
            sized = names if on_base or parts[1] or isinstance(at, tuple | list) else names[:1]
            parts[: len(sized)] = (self.size(name, x) for name, x in zip(sized, parts, strict=False))
            letters = (Letter(each, param.rpartition(".")[0]) for each in ("xy" if on_base else "de"))
            self.lettered += zip(letters, parts[: len(sized)], strict=False)
        return body.from_world(vector(*parts)) if on_base else vector(*parts)

    def factorised(self, ballast: Mapping[Joint, Expression]) -> Factors:
        return Factorisation(self.ground, self._joints, ballast)

    def _add_joint_outputs(self, name: str) -> None:
        self._own[name].add_outputs(self.draft, self.responses[self._own[name]].wrench)

    def _add_momenta(self) -> None:
        """The canonical momenta, by base axis and link number: the kinetic energy's gradient in the rates."""
        draft = self.draft
        named = {f"base.momentum_{axis}": (names.rate, SLIDING) for axis, names in self.base_states.items()}
        named |= {f"momentum{n}": (joint.states.rate, joint.words) for n, joint in enumerate(self.links.values(), 1)}
        rates = column(draft.states[rate] for rate, _ in named.values())
        momenta = ca.gradient(ca.SX(draft.outputs["kinetic_energy"]), rates)
        for (name, (_, words)), momentum in zip(named.items(), ca.vertsplit(momenta), strict=True):
            draft.output(name, momentum, words.momentum_unit)

    def _add_scene(self, *, traced: bool) -> None:
        add_scene(
            self, dict(zip(self._own.values(), self._links, strict=True)), traced=traced, linkage=self._is_linkage
        )


def _states_of(link: Link, number: int) -> JointStates:
    words = JOINTS[link.joint].words
    return JointStates(
        f"link{number}" if link.name is None else link.name, f"{words.position}{number}", f"{words.rate}{number}"
    )
