"""Constraints that make one joint's travel a multiple of another's: gears, racks and belts."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, NamedTuple

import casadi as ca

from linkwork.errors import InputError, finite, positive
from linkwork.mechanics.assembly import Assembly, Restraint
from linkwork.mechanics.frame import Anchor, Frame
from linkwork.mechanics.joint import Joint
from linkwork.mechanics.part import Constraint
from linkwork.mechanics.path import tangent
from linkwork.mechanics.planar.frame import angle_of, turned, vector
from linkwork.model.constraints import Row
from linkwork.model.draft import Expression
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting
from linkwork.model.system import Tie


def _not_zero(key: str, value: object) -> float:
    if not (number := finite(key, value)):
        raise InputError.of(key, "must not be zero. To hold a joint still, use a Motion.")
    return number


class _Side(NamedTuple):
    """One of two gears: a joint's own travel or, with a `carrier`, its body's turning relative to that."""

    body: Frame
    joint: Joint | None
    carrier: Frame | None

    @property
    def travel(self) -> Expression:
        return angle_of(self.body) - angle_of(self.carrier) if self.carrier else self.joint and self.joint.travel

    @property
    def turns(self) -> bool:
        return self.joint is None or self.joint.turns

    def drive(self, assembly: Assembly, effort: Expression) -> None:
        if self.carrier:
            assembly.loads[self.body].moment += effort
            assembly.loads[self.carrier].moment -= effort
        else:
            assembly.loads[self.body].effort += effort


@dataclass(frozen=True)
class Gear(Constraint):
    """A pair of gears, or a rack and pinion.

    The joint of `other` travels `ratio` times as far as that of `link`, plus `offset`.

    Two gears that mesh have a ratio below zero. A rack that slides has its pinion's radius, in metres per radian.
    The output "<name>.torque", or ".force" for a rack, is what it exerts on `other`. It acts by torques alone, so the
    push of the teeth is not in the joints' reactions.

    Args:
        carrier: the link that holds both axles, if that is not the parent of both, as in a planetary train. Their
            angles are then relative to it, and either gear may be "base".
    """

    name: str
    link: str
    other: str
    _: KW_ONLY
    ratio: Annotated[float, Setting("{other}/{y}", _not_zero)]
    offset: Annotated[float, Setting("{other}")] = 0.0
    carrier: str | None = None

    def _side(self, assembly: Assembly, owner: str, link: str) -> _Side:
        if self.carrier is not None:
            assembly.require_plane(f"the carrier of {owner}", self.name, "Tie the two joints' own angles.")
        carrier = None if self.carrier is None else assembly.body_or_ground(self.carrier, owner, self.name)
        if link == "base" and carrier:
            return _Side(assembly.ground, None, carrier)
        joint = assembly.joint(link, owner, self.name)
        return _Side(joint.body, joint, carrier if joint.turns else None)

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, owner = assembly.draft, self.name, f'the gear "{self.name}"'
        if len({self.link, self.other, self.carrier}) < 3:
            raise InputError(f"{owner} names one link twice. It joins two, and their carrier is a third.", key=name)
        first, second = (self._side(assembly, owner, link) for link in (self.link, self.other))
        units = ["rad" if side.turns else "m" for side in (second, first)]
        ratio = assembly.size(f"{name}.ratio", self.ratio, "/".join(units) if len(set(units)) > 1 else "", _not_zero)
        gap = second.travel - ratio * first.travel - assembly.size(f"{name}.offset", self.offset, units[0])
        size = sum(
            share * (1 if side.turns else assembly.reach) for share, side in ((ca.fabs(ratio), first), (1, second))
        )

        def react(effort: Expression) -> None:
            second.drive(assembly, effort)
            first.drive(assembly, -ratio * effort)
            draft.output(f"{name}.{'torque' if second.turns else 'force'}", effort, "N*m" if second.turns else "N")

        assembly.restraints.append(Restraint([Row(Tie(owner, units[0]), gap, size)], react))


@dataclass(frozen=True)
class Belt(Constraint):
    """A belt or chain that does not slip, round pulleys at the joints of `link` and `other`.

    The output "<name>.force" is the tension of the tight side less that of the slack side, positive if it turns
    `other` counter-clockwise.

    Args:
        link, other: either may be "base", for a fixed pulley at the joint of the link that holds the other's axle.
        offset: the angle of `other` when that of `link` is zero, both relative to the link that holds their axles.
        crossed: whether the pulleys turn opposite ways.
    """

    name: str
    link: str
    other: str
    _: KW_ONLY
    radius: Annotated[float, Setting("m", positive)]
    other_radius: Annotated[float, Setting("m", positive)]
    offset: Annotated[float, Setting("rad")] = 0.0
    crossed: bool = False

    def _axles(self, assembly: Assembly, owner: str) -> tuple[list[Anchor], Frame]:
        """The pulleys' centres, and a body in which both are fixed."""
        joints = [assembly.joint(link, owner, self.name) for link in (self.link, self.other) if link != "base"]
        if self.link == self.other or not all(joint.turns for joint in joints):
            raise InputError(f"{owner} needs two different links that turn.", key=self.name)
        if len(joints) == 1:
            arm = next((each for each in assembly.joints if each.body is joints[0].parent), None)
            if arm is None or arm.parent is not assembly.ground or not arm.turns:
                raise InputError(
                    f"{owner} runs to the base, so its pulley's parent must turn on the base.", key=self.name
                )
            axles = [Anchor(assembly.ground, arm.arm), Anchor(joints[0].body, vector())]
            return axles if self.link == "base" else axles[::-1], arm.body
        for holder in (joint.parent for joint in joints):
            if all(holder in assembly.sharing_axle(joint) for joint in joints):
                return [Anchor(joint.body, vector()) for joint in joints], holder
        raise InputError(f"{owner} needs both of its axles to be fixed in one link, or in the base.", key=self.name)

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, owner = assembly.draft, self.name, f'the belt "{self.name}"'
        assembly.require_plane(owner, name, "Use a Gear.")
        (first, second), holder = self._axles(assembly, owner)
        radius, other = (
            assembly.size(f"{name}.{key}", getattr(self, key), "m", positive) for key in ("radius", "other_radius")
        )
        radius = -radius if self.crossed else radius
        offset, held = assembly.size(f"{name}.offset", self.offset, "rad"), angle_of(holder)
        gap = other * (angle_of(second.body) - held - offset) - radius * (angle_of(first.body) - held)

        def react(force: Expression) -> None:
            assembly.loads[second.body].moment += force * other
            assembly.loads[first.body].moment -= force * radius
            assembly.loads[holder].moment -= force * (other - radius)
            draft.output(f"{name}.force", force, "N")

        assembly.restraints.append(Restraint([Row(Tie(owner, "m"), gap, ca.fabs(radius) + other)], react))
        for side in (1, -1):
            across = side * turned(tangent(first.position, second.position, side * radius, side * other)[0])
            ends = first.position + radius * across, second.position + other * across
            draft.scene.append(Shape("rope", assembly.shown(ends[0]), assembly.shown(ends[1])))
        for axle, key in ((first, "radius"), (second, "other_radius")):
            draft.scene.append(Shape("pulley", assembly.shown(axle.position), size=f"{name}.{key}"))
