"""A mechanism in the making: its bodies and joints, to which parts add their loads and constraints."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import casadi as ca

from linkwork.errors import InputError, listing, suggestion
from linkwork.mechanics.frame import Anchor, Frame, Load
from linkwork.mechanics.joint import Factors, Joint, Response
from linkwork.mechanics.part import Offset
from linkwork.model.constraints import Row
from linkwork.model.draft import Draft, Expression, column, elements
from linkwork.model.printed_form import Letter
from linkwork.model.scene import Point
from linkwork.model.structure import Structure
from linkwork.units import GRAVITY

_MOVING_CURE = "For a part that moves, add a sliding joint, as Link.slider does, and drive that."


class Restraint(NamedTuple):
    """A constraint's equations. `react` is given their multipliers, to add its loads and outputs."""

    rows: Sequence[Row]
    react: Callable[..., None]


class Assembly(ABC):
    axes: ClassVar[str]  # "xy" or "xyz". The last is up.
    noun: ClassVar[str]  # What the user calls a body.
    cure: ClassVar[str] = "Give it mass or inertia."  # For a singular mass matrix.
    ground: Frame
    gravity: Expression

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.base = self.ground  # What links hang from: the ground itself, unless the base is free.
        self.base_kind, self.ground_acceleration = "fixed", self.vector()
        self.joints: list[Joint] = []
        self.bodies: dict[str, Frame] = {}
        self.links: dict[str, Joint] = {}  # The joint that carries each body that has one; of several, the last.
        self.freedoms: dict[str, Joint] = {}  # Those that parts can act in, by the names that parts give.
        self.coaxial: set[Joint] = set()  # Those that sit at their parent's own joint.
        self.massless: list[Joint] = []  # Those of links that were given no mass and no inertia.
        self.anchors: list[Anchor] = []  # Where parts are attached.
        self.loads = self.no_loads()
        # Beyond that of the links' own masses.
        self.kinetic_energy: Expression = 0
        self.potential_energy: Expression = 0
        self.rotor_momentum: Expression = 0  # Their angular momentum in space, in world axes.
        self.passive = True  # Until a part can give it energy that comes from no input.
        self.restraints: list[Restraint] = []
        # By a slide on the ground, what takes a share of its sideways force, in world axes, without moving anything.
        self.props = defaultdict[Joint, list[Callable[[Expression], None]]](list)
        self.responses: dict[Joint, Response] = {}
        # The inverse mass matrix, constraints included, for a column of generalised forces in the order of `joints`.
        self.accelerate: Callable[[Expression], Expression]
        self.stands = False  # Whether its base is a foot, and not a mounting.
        self.points: dict[str, Anchor] = {}  # Those that have names.
        self.beforehand: list[Callable[[], None]] = []  # What adds loads once all the parts are there.
        # What needs the accelerations, the `responses`, or the links' outputs; and then what needs all outputs.
        self.afterwards: list[Callable[[], None]] = []
        self.last: list[Callable[[], None]] = []
        # For printing: see `Terms`.
        self.lettered: list[tuple[Letter, Expression]] = []
        self.restated: list[tuple[Expression, Expression]] = []
        self.motions: dict[str, Sequence[Expression]] = {}

    @property
    def in_space(self) -> bool:
        return len(self.axes) == 3

    def require_plane(self, what: str, key: str, cure: str) -> None:
        if self.in_space:
            raise InputError(f"{what} is for planar mechanisms only, and this one is in space. {cure}", key=key)

    def require_space(self, what: str, key: str) -> None:
        if not self.in_space:
            raise InputError(f"{what} is for mechanisms in space, and this one is planar. Leave it out.", key=key)

    def vector(self, *first: Expression) -> Expression:
        """The components that are left out are zero."""
        return column([*first, *[0] * (len(self.axes) - len(first))])

    def unit(self, axis: str) -> Expression:
        return column(float(axis == each) for each in self.axes)

    @property
    def lift(self) -> Expression:
        """The upward acceleration that gravity is the same as."""
        return self.gravity * self.unit(self.axes[-1])

    def no_loads(self) -> defaultdict[Frame, Load]:
        return defaultdict(lambda: Load(self.vector(), self.vector() if self.in_space else 0))

    def report(self, stem: str, value: Expression, unit: str) -> None:
        """An output for each axis, whose letter ends its name."""
        for axis, part in zip(self.axes, elements(value), strict=True):
            self.draft.output(stem + axis, part, unit)

    @abstractmethod
    def factorised(self, ballast: Mapping[Joint, Expression]) -> Factors:
        """The mass matrix, with `ballast` added to its diagonal."""

    @functools.cached_property
    def mass(self) -> Expression:
        """Once all the links are there."""
        return sum(body.mass for body in self.bodies.values())

    @functools.cached_property
    def weight(self) -> Expression:
        """On Earth. Stops and contacts are scaled to it."""
        return GRAVITY * self.mass

    @functools.cached_property
    def reach(self) -> Expression:
        """A length that is typical of the whole, once all the links are there."""
        total = ca.SX(sum(body.length for body in self.bodies.values()))
        return ca.SX(1) if total.is_zero() else total

    def joint(self, link: str, user: str, key: str) -> Joint:
        if link not in self.freedoms:
            self.body(link, user, key)
            own = [f'"{name}"' for name, joint in self.freedoms.items() if joint.states.link == link]
            cure = f"Name one of {listing(own)} in its place." if own else "Give it a hinge or a slide."
            raise InputError(f'{user} acts in the joint of "{link}", which has not just one freedom. {cure}', key=key)
        return self.freedoms[link]

    def body(self, link: str, user: str, key: str) -> Frame:
        if link not in self.bodies:
            problem = f'{user} acts on "{link}", which is not a {self.noun}.'
            raise InputError(f"{problem} {suggestion(link, self.bodies)}", key=key)
        return self.bodies[link]

    def body_or_ground(self, link: str, user: str, key: str) -> Frame:
        return self.ground if link == "base" else self.body(link, user, key)

    @abstractmethod
    def point(self, body: Frame, at: Offset | None, param: str | None = None) -> Expression:
        """A point of a body in its own axes, by default its tip. With `param`, its numbers are parameters so named."""

    def size(self, name: str, value: object, unit: str = "m", *rule: Callable[[str, object], float]) -> Expression:
        """A parameter that the equations take to be constant in time."""
        self.draft.declare(Structure(geometry={name: _MOVING_CURE}))
        return self.draft.param(name, value, unit, *rule)

    def anchor(self, user: str, link: str, at: Offset | None, param: str) -> Anchor:
        """A point of a link or of the ground, for the part that `user` describes. See `point` for `param`."""
        body = self.body_or_ground(link, user, param.rpartition(".")[0])
        self.anchors.append(Anchor(body, self.point(body, at, param)))
        return self.anchors[-1]

    def push(self, anchor: Anchor, force: Expression) -> None:
        """The force is in world axes."""
        self.loads[anchor.body].push(anchor.body.from_world(force), anchor.point)

    def ground_force(self) -> Expression:
        """What the ground exerts on the mechanism, in world axes, once the `responses` are there."""
        hanging = (joint for joint in self.joints if joint.parent is self.ground)
        carried = sum(joint.body.to_world(self.responses[joint].wrench[: len(self.axes)]) for joint in hanging)
        return carried - self.ground.to_world(self.loads[self.ground].force)

    def sharing_axle(self, joint: Joint) -> list[Frame]:
        """The bodies in which a hinge's axle is fixed: its own, its parent, and on up through coaxial hinges."""
        carrier = next((each for each in self.joints if each.body is joint.parent and each.turns), None)
        return [joint.body, *(self.sharing_axle(carrier) if carrier and joint in self.coaxial else [joint.parent])]

    def shown(self, position: Expression) -> Point:
        """A place for a shape."""
        names = [f"(place {len(self.draft.outputs)} {axis})" for axis in self.axes]
        for name, value in zip(names, ca.vertsplit(position), strict=True):
            self.draft.output(name, value, "m")
        return tuple(names)
