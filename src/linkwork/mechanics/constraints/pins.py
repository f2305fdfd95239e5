"""Constraints on a point: a pin, and a slot."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError, finite
from linkwork.mechanics.assembly import Assembly, Restraint
from linkwork.mechanics.constraints.release import holding
from linkwork.mechanics.frame import Anchor, Frame
from linkwork.mechanics.part import DIRECTION, At, Constraint, Direction, Triple, direction
from linkwork.mechanics.planar.frame import turned, vector
from linkwork.mechanics.spatial.rotations import normals
from linkwork.model.constraints import Row
from linkwork.model.draft import Expression, column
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


def _direction(assembly: Assembly, body: Frame, key: str, given: object) -> tuple[Expression, ...]:
    """One that is fixed in a body in space, and two across it, all in world axes."""
    assembly.require_space(f"a direction for {key}", key)
    along = direction(key, given)
    return tuple(body.to_world(ca.SX(each)) for each in (along, *normals(along)))


@dataclass(frozen=True)
class Pin(_BetweenPoints):
    """A pin joint that closes a loop: a point of `link` stays at a point of `other`. Either may be "base".

    That is a hinge in the plane, and in space a ball joint unless it has an `axis`. Its outputs are "<name>.force_x"
    and so on, which it exerts on `link`, and ".gap"; and with an axis, ".torque_x" and so on.

    Args:
        at, other_at: the two points; by default the tips. On the base a point is (x, y), or in space (x, y, z).
        release: a condition, as for an `Event`, at which it lets go for good.
        axis, other_axis: the hinge's, in the axes of `link` and of `other`. By default the second is the same numbers.
    """

    _: KW_ONLY
    axis: Annotated[Direction | None, DIRECTION] = None
    other_axis: Annotated[Direction | None, DIRECTION] = None

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, tie = assembly.draft, self.name, Tie(f'the pin "{self.name}"', "m")
        (own, other), holds = self._anchors(assembly, tie.owner), holding(assembly, name, self.release)
        gap = own.position - other.position

        def react(*force: Expression) -> None:
            assembly.push(own, column(force))
            assembly.push(other, -column(force))
            assembly.report(f"{name}.force_", column(force), "N")
            draft.output(f"{name}.gap", ca.norm_2(gap), "m")

        assembly.restraints.append(
            Restraint([Row(tie, part, assembly.reach, holds) for part in ca.vertsplit(gap)], react)
        )
        if self.axis is not None:
            self._align(assembly, own.body, other.body, holds)
        elif self.other_axis is not None:
            raise InputError.of(f"{name}.other_axis", "needs an axis too.")
        grounded = [anchor for anchor in (own, other) if anchor.body is assembly.ground]
        draft.scene.append(Shape("bearing" if grounded else "pin", assembly.shown((*grounded, own)[0].position)))

    def _align(self, assembly: Assembly, own: Frame, other: Frame, holds: Expression) -> None:
        name, tie = self.name, Tie(f'the axis of the pin "{self.name}"', "rad")
        axis, *_ = _direction(assembly, own, f"{name}.axis", self.axis)
        _, *across = _direction(
            assembly, other, f"{name}.other_axis", self.axis if self.other_axis is None else self.other_axis
        )

        def react(*moments: Expression) -> None:
            torque = sum(size * ca.cross(axis, way) for size, way in zip(moments, across, strict=True))
            assembly.loads[own].moment += own.from_world(torque)
            assembly.loads[other].moment -= other.from_world(torque)
            assembly.report(f"{name}.torque_", torque, "N*m")

        assembly.restraints.append(Restraint([Row(tie, ca.dot(axis, way), 1, holds) for way in across], react))


@dataclass(frozen=True)
class Slot(_BetweenPoints):
    """A point of `link` slides without friction along an endless straight slot in `other`. Either may be "base".

    Its outputs are "<name>.force", which it exerts on `link` a quarter turn counter-clockwise from the slot's
    direction; ".travel", along the slot from `other_at`; and ".gap". In space the force is ".force_x" and so on.

    Args:
        at: the point that slides; by default the tip.
        other_at: a point of the slot; by default the tip of `other`, or the origin of the base.
        axis: the slot's direction, as an angle from that of `other`, as for a sliding Link. By default it runs along a
            link, and along +x in the base. In space it is a direction in the axes of `other`, by default "x".
        release: a condition, as for an `Event`, at which it lets go for good.
    """

    _: KW_ONLY
    axis: Annotated[float | Direction | None, Setting("rad", written=float | str | Triple)] = None

    def _directions(self, assembly: Assembly, body: Frame) -> tuple[Expression, ...]:
        """Along it, and across it."""
        key = f"{self.name}.axis"
        if assembly.in_space or isinstance(self.axis, str | tuple | list):
            if isinstance(self.axis, Real):
                assembly.require_plane("an axis that is an angle", key, 'Give (x, y, z), or such as "x".')
            return _direction(assembly, body, key, "x" if self.axis is None else self.axis)
        if self.axis is None:
            along = vector(1) if body is assembly.ground else body.to_world(vector(1))
        else:
            axis = assembly.size(key, math.remainder(finite(key, self.axis), math.tau), "rad")
            along = body.to_world(vector(ca.cos(axis), ca.sin(axis)))
        return along, turned(along)

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, tie = assembly.draft, self.name, Tie(f'the slot "{self.name}"', "m")
        (own, other), holds = self._anchors(assembly, tie.owner), holding(assembly, name, self.release)
        (along, *across), between = self._directions(assembly, other.body), own.position - other.position
        gaps, travel = [ca.dot(between, way) for way in across], ca.dot(between, along)

        def react(*sizes: Expression) -> None:
            force = sum(size * way for size, way in zip(sizes, across, strict=True))
            assembly.push(own, force)
            assembly.push(Anchor(other.body, other.point + other.body.from_world(between)), -force)
            if assembly.in_space:
                assembly.report(f"{name}.force_", force, "N")
            else:
                draft.output(f"{name}.force", sizes[0], "N")
            draft.output(f"{name}.travel", travel, "m")
            draft.output(f"{name}.gap", ca.norm_2(column(gaps)) if assembly.in_space else ca.fabs(gaps[0]), "m")

        assembly.restraints.append(Restraint([Row(tie, gap, assembly.reach, holds) for gap in gaps], react))
        slider, onward = assembly.shown(own.position), assembly.shown(own.position + along)
        origin, ahead = assembly.shown(other.position), assembly.shown(other.position + along)
        draft.output(held := f"({name} holds)", holds)
        if other.body is assembly.ground:
            draft.scene.append(Shape("rail", origin, ahead))
        else:
            end = assembly.shown(other.position + holds * travel * along)
            draft.scene.append(
                Shape("string", origin, end) if assembly.in_space else Shape("slot", origin, end, via=ahead)
            )
        draft.scene += [Shape("collar", slider, size=held, via=onward)] * (not assembly.in_space) + [
            Shape("pin", slider)
        ]
