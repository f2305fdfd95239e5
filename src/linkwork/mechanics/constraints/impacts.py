"""Rigid impacts: the speeds jump by the impulse that the mass matrix calls for."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError, finite, not_negative
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.contact import ground_of
from linkwork.mechanics.frame import Anchor
from linkwork.mechanics.part import At, Constraint
from linkwork.mechanics.planar.frame import turned, vector
from linkwork.model.draft import Expression, column, elements
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting, as_param
from linkwork.model.system import Trigger

# As a share of the mechanism's size: how far a start may be inside what it hits.
_OVERLAP = 1e-6


def _share(key: str, value: object) -> float:
    if not 0 <= (number := finite(key, value)) <= 1:
        raise InputError.of(key, f"must be from 0 to 1, but is {number:g}.")
    return number


@dataclass(frozen=True)
class Impact(Constraint):
    """A point of `link` bounces off the ground, a wall or another link, in no time and without friction.

    It is the event "<name>", and has the output "<name>.gap". By default it meets the ground of `Contact`.

    Args:
        other: a link, whose point `other_at` it then meets as one ball meets another.
        at, other_at: the two points; by default the tips.
        axis: with this it meets a straight wall of `other`, through `other_at` and at this angle to `other`, and stays
            on its left. In the base, 0 is a wall to the left of the point, and pi/2 a floor.
        radius: how near the point can come. For two balls, the sum of theirs.
        restitution: the share of the speed of approach with which it leaves.
    """

    name: str
    link: str
    other: str = "base"
    _: KW_ONLY
    at: At = None
    other_at: At = None
    axis: Annotated[float | None, Setting("rad")] = None
    radius: Annotated[float, Setting("m", not_negative)] = 0.0
    restitution: Annotated[float, Setting("", _share)] = 1.0

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, owner = assembly.draft, self.name, f'the impact "{self.name}"'
        if self.link == self.other:
            raise InputError(f'{owner} is of "{self.link}" with itself. Name another link, or "base".', key=name)
        own = assembly.anchor(owner, self.link, self.at, f"{name}.at")
        gap = self._distance(assembly, own, owner) - as_param(draft, name, self, "radius")
        restitution = as_param(draft, name, self, "restitution")
        draft.output(f"{name}.gap", gap, "m")

        def strike() -> None:
            if draft.structure.loose_modes:
                raise InputError(f"{owner} cannot be combined with a rope or a release. Use a Contact.", key=name)
            rates = [joint.states.rate for joint in assembly.joints]
            closing = draft.derivative_of(gap)
            slopes = ca.densify(ca.gradient(closing, column(map(draft.states.get, rates))))
            # No dry friction can hold against an impulse. The updates then choose its modes from the speeds.
            unstuck = dict.fromkeys(draft.structure.friction_modes, 1)
            response = column(draft.after_jump(unstuck, elements(assembly.accelerate(slopes))))
            changes = response * (-(1 + restitution) * closing / ca.dot(slopes, response))
            jump = {rate: draft.states[rate] + change for rate, change in zip(rates, elements(changes), strict=True)}
            draft.events.append((Trigger(name, direction=-1, rigid=True), gap, jump))
            draft.require(f"{owner} starts with a gap below zero. Start it clear.", gap + _OVERLAP * assembly.reach)

        assembly.afterwards.append(strike)

    def _distance(self, assembly: Assembly, own: Anchor, owner: str) -> Expression:
        if self.other == "base" and self.other_at is None and self.axis is None:
            origin, up, _ = ground_of(assembly)
            return ca.dot(own.position - origin, up)
        other = assembly.anchor(owner, self.other, self.other_at, f"{self.name}.other_at")
        if self.axis is None:
            if not self.radius:
                problem = "is missing, and two points would never meet. Give it, or for a wall give axis."
                raise InputError.of(f"{self.name}.radius", problem)
            return ca.norm_2(own.position - other.position)
        assembly.require_plane(f"the axis of {owner}", self.name, "Let it meet the ground, or a ball.")
        axis = assembly.size(f"{self.name}.axis", self.axis, "rad")
        along = other.body.to_world(vector(ca.cos(axis), ca.sin(axis)))
        assembly.draft.scene.append(
            Shape("rail", assembly.shown(other.position), assembly.shown(other.position + along))
        )
        return ca.dot(own.position - other.position, turned(along))
