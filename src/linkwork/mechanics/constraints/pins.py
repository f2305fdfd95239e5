"""Constraints on a point: a pin, and a slot."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError
from linkwork.mechanics.assembly import Assembly, Restraint
from linkwork.mechanics.constraints.release import holding
from linkwork.mechanics.part import At, Constraint
from linkwork.mechanics.planar.body import Anchor, turned, vector
from linkwork.model.constraints import Row
from linkwork.model.draft import Expression
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting
from linkwork.model.system import Tie


@dataclass(frozen=True)
class _BetweenPoints(Constraint):
    name: str
    link: str
    other: str = "base"
    _: KW_ONLY
    at: At = None
    other_at: At = None
    release: str | None = None

    def _anchors(self, assembly: Assembly, owner: str) -> tuple[Anchor, Anchor]:
        if self.link == self.other:
            raise InputError(f'{owner} joins "{self.link}" to itself. Name another link, or "base".', key=self.name)
        own = assembly.anchor(owner, self.link, self.at, f"{self.name}.at")
        return own, assembly.anchor(owner, self.other, self.other_at, f"{self.name}.other_at")


@dataclass(frozen=True)
class Pin(_BetweenPoints):
    """A hinge that closes a loop: a point of `link` stays at a point of `other`. Either may be "base".

    Its outputs are "<name>.force_x" and ".force_y", which it exerts on `link`, and ".gap".

    Args:
        at, other_at: the two points; by default the tips. On the base a point is (x, y).
        release: a condition, as for an `Event`, at which it lets go for good.
    """

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, tie = assembly.draft, self.name, Tie(f'the pin "{self.name}"', "m")
        (own, other), holds = self._anchors(assembly, tie.owner), holding(assembly, name, self.release)
        gap = own.position - other.position

        def react(x: Expression, y: Expression) -> None:
            assembly.push(own, vector(x, y))
            assembly.push(other, -vector(x, y))
            draft.output(f"{name}.force_x", x, "N")
            draft.output(f"{name}.force_y", y, "N")
            draft.output(f"{name}.gap", ca.norm_2(gap), "m")

        assembly.restraints.append(
            Restraint([Row(tie, part, assembly.reach, holds) for part in ca.vertsplit(gap)], react)
        )
        grounded = [anchor for anchor in (own, other) if anchor.body is assembly.ground]
        draft.scene.append(Shape("bearing" if grounded else "pin", assembly.shown((*grounded, own)[0].position)))


@dataclass(frozen=True)
class Slot(_BetweenPoints):
    """A point of `link` slides without friction along an endless straight slot in `other`. Either may be "base".

    Its outputs are "<name>.force", which it exerts on `link` a quarter turn counter-clockwise from the slot's
    direction; ".travel", along the slot from `other_at`; and ".gap".

    Args:
        at: the point that slides; by default the tip.
        other_at: a point of the slot; by default the tip of `other`, or the origin of the base.
        axis: the slot's direction, as an angle from that of `other`, as for a sliding Link. By default it runs along a
            link, and along +x in the base.
        release: a condition, as for an `Event`, at which it lets go for good.
    """

    _: KW_ONLY
    axis: Annotated[float | None, Setting("rad")] = None

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, tie = assembly.draft, self.name, Tie(f'the slot "{self.name}"', "m")
        (own, other), holds = self._anchors(assembly, tie.owner), holding(assembly, name, self.release)
        if self.axis is None:
            along = vector(1) if other.body is assembly.ground else other.body.to_world(vector(1))
        else:
            axis = assembly.size(f"{name}.axis", math.remainder(self.axis, math.tau), "rad")
            along = other.body.to_world(vector(ca.cos(axis), ca.sin(axis)))
        between = own.position - other.position
        gap, travel = ca.dot(between, turned(along)), ca.dot(between, along)

        def react(force: Expression) -> None:
            assembly.push(own, force * turned(along))
            assembly.push(Anchor(other.body, other.point + other.body.from_world(between)), -force * turned(along))
            draft.output(f"{name}.force", force, "N")
            draft.output(f"{name}.travel", travel, "m")
            draft.output(f"{name}.gap", ca.fabs(gap), "m")

        assembly.restraints.append(Restraint([Row(tie, gap, assembly.reach, holds)], react))
        slider, onward = assembly.shown(own.position), assembly.shown(own.position + along)
        origin, ahead = assembly.shown(other.position), assembly.shown(other.position + along)
        draft.output(held := f"({name} holds)", holds)
        if other.body is assembly.ground:
            draft.scene.append(Shape("rail", origin, ahead))
        else:
            draft.scene.append(
                Shape("slot", origin, assembly.shown(other.position + holds * travel * along), via=ahead)
            )
        draft.scene += [Shape("collar", slider, size=held, via=onward), Shape("pin", slider)]
