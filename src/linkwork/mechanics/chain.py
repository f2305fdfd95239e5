"""From a list of links to a System."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from linkwork.errors import InputError, as_list, finite, not_negative, positive, suggestion, unknown
from linkwork.interrupts import interruptible
from linkwork.mechanics import outputs
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.blueprint import Blueprint
from linkwork.mechanics.contact import add_stops
from linkwork.mechanics.equations import add_dynamics
from linkwork.mechanics.instruments import Instrument
from linkwork.mechanics.lagrange_form import add_printed_form, applied_forces
from linkwork.mechanics.link import JOINTS, Link
from linkwork.mechanics.looks import add_scene
from linkwork.mechanics.part import Constraint, ForceElement, Part, pair
from linkwork.mechanics.planar.body import Body, vector
from linkwork.mechanics.planar.joints import Joint, Slide
from linkwork.mechanics.points import Point
from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid.friction import DryFriction
from linkwork.model.structure import JointStates, Pendulum, Structure
from linkwork.model.system import Rule, System
from linkwork.model.tracing.remaking import remakeable
from linkwork.units import GRAVITY

MAX_LINKS = 1000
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
    parts = [
        *_parts(forces, ForceElement, 'forces must hold Force values, such as Force("push", "link1")'),
        *_parts(constraints, Constraint, 'constraints must hold such values as Pin("knee", "link2", "link3")'),
        *_parts(points, Point, 'points must hold Point values, such as Point("pen", "link1")'),
        *_parts(sensors, Instrument, 'sensors must hold such values as Gyro("gyro", "link1")'),
    ]
    system = Tree(links, base, gravity, parts).finish()
    # A mass matrix that is singular in a pose with nothing special about it is singular in all.
    system.check_pose(0.0, np.random.default_rng(0).uniform(0.5, 2.5, len(system.states)), system.values)
    return system


def _checked(links: Iterable[Link]) -> list[Link]:
    links = as_list(links)
    if not 1 <= len(links) <= MAX_LINKS:
        raise InputError(f"a mechanism takes from 1 to {MAX_LINKS:,} links, but this has {len(links):,}.", key="link")
    for number, link in enumerate(links, start=1):
        if not isinstance(link, Link):
            raise InputError(f"link {number} must be a Link, such as Link.rod(length=1, mass=1), but is {link!r}.")
    return links


def _parts(given: object, kind: type, rule: str) -> list[Part]:
    for part in (parts := as_list(given)):
        if not isinstance(part, kind):
            raise InputError(f"{rule}, not {part!r:.200}.")
    return parts


class Tree(Assembly):
    """The assembly of some links and parts. `finish` derives its System."""

    def __init__(self, links: list[Link], base: str, gravity: float, parts: Sequence[Part]) -> None:
        super().__init__(Draft())
        self._links, self.base_kind, self._parts = links, base, parts
        self._is_linkage = any(isinstance(part, Constraint) for part in parts)
        self.gravity = self.draft.param("gravity", gravity, "m/s^2")
        self._axes = {axis: JointStates("base", f"base.{axis}", f"base.v{axis}") for axis in _BASES[base]}
        states = [_states_of(link, number) for number, link in enumerate(links, start=1)]
        self.draft.declare(Structure(blueprint=Blueprint(tuple(links), base, gravity, tuple(parts))))
        self._declare_states(states)
        self._add_base()
        for part in parts:
            part._prepare(self)
        for number, (link, names) in enumerate(zip(links, states, strict=True), start=1):
            self._add_link(number, link, names)
        for joint, link in zip(self.links.values(), links, strict=True):
            if link.limits:
                add_stops(self, joint, link.limits)
        for part in parts:
            part._add_to(self)

    def _declare_states(self, states: list[JointStates]) -> None:
        """All the positions, and then all their rates."""
        draft, every = self.draft, [*self._axes.values(), *states]
        kinds: list[type[Joint]] = [*[Slide] * len(self._axes), *(JOINTS[link.joint] for link in self._links)]
        for names, kind in zip(every, kinds, strict=True):
            draft.state(names.position, kind.words.unit)
        for names, kind in zip(every, kinds, strict=True):
            draft.rates[names.position] = draft.state(names.rate, f"{kind.words.unit}/s")
        angles = tuple(names.position for names, kind in zip(every, kinds, strict=True) if kind.turns)
        rate_of = {names.position: names.rate for names in every}
        draft.declare(Structure(rate_of=rate_of, angles=angles, joints=tuple(states)))

    def _add_base(self) -> None:
        draft = self.draft
        if self.base_kind == "free":
            # Two massless slides in a row leave the pin free, and the recursion needs no other kind of joint.
            for names, direction in zip(self._axes.values(), [math.pi / 2, math.pi], strict=True):
                self.joints.append(Slide(draft, names, self.base, vector(), direction))
                self.base = self.joints[-1].body
        elif self._axes:
            self.ground.position = vector(*(draft.states[names.position] for names in self._axes.values()))
            self.ground.velocity = vector(*(draft.states[names.rate] for names in self._axes.values()))
            for axis, names in self._axes.items():
                draft.rates[names.rate] = draft.input(f"base.a{axis}", "m/s^2")
            self.ground_acceleration = vector(*draft.inputs.values())

    def _add_link(self, number: int, link: Link, names: JointStates) -> None:
        if names.link == "base" or names.link in self.links:
            message = f'link {number} is named "{names.link}", which is taken. Give it another.'
            raise InputError(message, key=f"link{number}.name")
        parent = self._parent(number, names.link, link)
        coaxial = link.at is not None and parent is not self.ground and pair("at", link.at) == (0, 0)
        # Where its joints are decides what a linkage does, so there they can be swept, tuned and fitted.
        at = self.point(parent, link.at, f"{names.link}.at" if self._is_linkage and not coaxial else None)
        joint = JOINTS[link.joint](self.draft, names, parent, at, link.axis)
        self.coaxial |= {joint} if coaxial and joint.turns else set()
        self._give_shape(joint.body, link)
        self._give_effort(joint, link)
        self.joints.append(joint)
        self.links[names.link] = joint
        self.massless += [] if link.mass or link.inertia else [joint]

    def _parent(self, number: int, name: str, link: Link) -> Body:
        if link.parent is None:
            return self.joints[-1].body if self.links else self.base
        if link.parent != "base" and link.parent not in self.links:
            advice = suggestion(link.parent, ["base", *self.links])
            message = f'link "{name}" has parent "{link.parent}", which is not an earlier link. {advice}'
            raise InputError(message, key=f"link{number}.parent")
        return self.base if link.parent == "base" else self.links[link.parent].body

    def _give_shape(self, body: Body, link: Link) -> None:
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
        draft, name, load = self.draft, joint.body.name, self.loads[joint.body]
        effort, travel = joint.words.effort_unit, joint.words.unit
        load.effort = -draft.param(f"{name}.damping", link.damping, f"{effort}*s/{travel}", not_negative) * joint.speed
        if link.stiffness is not None:
            stiffness = draft.param(f"{name}.stiffness", link.stiffness, f"{effort}/{travel}", not_negative)
            stretch = joint.travel - draft.param(f"{name}.rest", link.rest, travel)
            load.effort -= stiffness * stretch
            self.potential_energy += stiffness * stretch**2 / 2
            draft.declare(Structure(springs={f"{name}.stiffness": 0.0}))
        if link.motor:
            load.effort += draft.input(f"{name}.{joint.words.motor}", effort)
        if link.friction is not None:
            carrier = joint.parent.omega_name if joint.turns else None
            joint.friction = DryFriction.declare(draft, name, joint.states.rate, carrier, link.friction, effort)
            load.effort += joint.friction.force

    def finish(self) -> System:
        for loading in self.beforehand:
            loading()
        applied = applied_forces(self)  # Before the constraints add their own.
        add_dynamics(self, self.gravity)
        outputs.add_outputs(self, self.gravity)
        if applied is not None:
            add_printed_form(self, self.gravity, applied)
        outputs.add_momenta(self, self._axes)
        for finishing in (*self.afterwards, *self.last):
            finishing()
        traced = not self._is_linkage and not any(isinstance(part, Point) for part in self._parts)
        add_scene(self, self._links, traced=traced, linkage=self._is_linkage)
        self.draft.declare(Structure(passive=self.passive and not self._axes))
        self.draft.derived = True
        return self.draft.finish()


def _states_of(link: Link, number: int) -> JointStates:
    words = JOINTS[link.joint].words
    return JointStates(
        f"link{number}" if link.name is None else link.name, f"{words.position}{number}", f"{words.rate}{number}"
    )
