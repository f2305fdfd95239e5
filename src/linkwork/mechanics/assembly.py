"""A mechanism in the making: its bodies and joints, to which parts add their loads and constraints."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import casadi as ca

from linkwork.errors import InputError, suggestion
from linkwork.mechanics.part import Offset, pair
from linkwork.mechanics.planar.body import Anchor, Body, Load, vector
from linkwork.mechanics.planar.dynamics import Response
from linkwork.mechanics.planar.joints import Joint
from linkwork.model.constraints import Row
from linkwork.model.draft import Draft, Expression
from linkwork.model.printed_form import Letter
from linkwork.model.scene import Point
from linkwork.model.structure import Structure
from linkwork.units import GRAVITY

_MOVING_CURE = "For a part that moves, add a sliding joint, as Link.slider does, and drive that."


class Restraint(NamedTuple):
    """A constraint's equations. `react` is given their multipliers, to add its loads and outputs."""

    rows: Sequence[Row]
    react: Callable[..., None]


class Assembly:
    gravity: Expression

    def __init__(self, draft: Draft) -> None:
        self.draft, self.ground = draft, Body("base")
        self.base = self.ground  # What links hang from: the ground itself, unless the base is free.
        self.base_kind, self.ground_acceleration = "fixed", vector()
        self.joints: list[Joint] = []
        self.links: dict[str, Joint] = {}
        self.coaxial: set[Joint] = set()  # Those that sit at their parent's own joint.
        self.massless: list[Joint] = []  # Those of links that were given no mass and no inertia.
        self.anchors: list[Anchor] = []  # Where parts are attached.
        self.loads = defaultdict[Body, Load](Load)
        # Beyond that of the links' own masses.
        self.kinetic_energy: Expression = 0
        self.potential_energy: Expression = 0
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

    @functools.cached_property
    def weight(self) -> Expression:
        """On Earth, once all the links are there. Stops and contacts are scaled to it."""
        return GRAVITY * sum(joint.body.mass for joint in self.joints)

    @functools.cached_property
    def reach(self) -> Expression:
        """A length that is typical of the whole, once all the links are there."""
        total = ca.SX(sum(joint.body.length for joint in self.joints))
        return ca.SX(1) if total.is_zero() else total

    def joint(self, link: str, user: str, key: str) -> Joint:
        if link not in self.links:
            raise InputError(f'{user} acts on "{link}", which is not a link. {suggestion(link, self.links)}', key=key)
        return self.links[link]

    def body(self, link: str, user: str, key: str) -> Body:
        return self.joint(link, user, key).body

    def body_or_ground(self, link: str, user: str, key: str) -> Body:
        return self.ground if link == "base" else self.body(link, user, key)

    def point(self, body: Body, at: Offset | None, param: str | None = None) -> Expression:
        """A point of a body in its own axes, by default its tip. On the base it is given as (x, y).

        With `param`, its numbers are the parameters of that name and "<param>_across"; on the base, with "_x" and "_y".
        """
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
        carried = sum(joint.body.to_world(self.responses[joint].wrench) for joint in hanging)
        return carried - self.ground.to_world(self.loads[self.ground].force)

    def sharing_axle(self, joint: Joint) -> list[Body]:
        """The bodies in which a hinge's axle is fixed: its own, its parent, and on up through coaxial hinges."""
        carrier = next((each for each in self.joints if each.body is joint.parent and each.turns), None)
        return [joint.body, *(self.sharing_axle(carrier) if carrier and joint in self.coaxial else [joint.parent])]

    def shown(self, position: Expression) -> Point:
        """A place for a shape."""
        names = [f"(place {len(self.draft.outputs)} {axis})" for axis in "xy"]
        for name, value in zip(names, ca.vertsplit(position), strict=True):
            self.draft.output(name, value, "m")
        return names[0], names[1]
