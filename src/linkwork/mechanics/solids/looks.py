"""How the bodies and joints of a mechanism in space look. Its other parts draw themselves."""

from collections.abc import Iterator, Sequence

import casadi as ca

from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.frame import Frame
from linkwork.mechanics.part import direction
from linkwork.mechanics.solid import Body, Look
from linkwork.mechanics.solids.member import Member
from linkwork.mechanics.spatial.frame import SpatialFrame
from linkwork.mechanics.spatial.joints import SpatialJoint
from linkwork.mechanics.spatial.rotations import from_rpy, normals
from linkwork.model.draft import Expression
from linkwork.model.scene import Kind, Point, Shape


def add_scene(assembly: Assembly, members: Sequence[Member], *, traced: bool) -> None:
    shapes, looks = list[Shape](), {each.name: _Looks(assembly, each.frame, each.given) for each in members}
    for member, own in zip(members, looks.values(), strict=True):
        if member.parent and member.given.at is not None and member.given.joint != "free":
            place = _home(assembly, member.joints[0]) if member.joints else own.joint
            shapes += looks[member.parent.name].reaching(place)
        shapes += [*own.solids(), *own.mounting(member.joints)]
    for anchor in assembly.anchors:
        if anchor.body.name in looks and not (anchor.point.is_zero() or (anchor.point - anchor.body.tip).is_zero()):
            shapes += looks[anchor.body.name].reaching(assembly.shown(anchor.position))
    trail = [Shape("trace", ("tip_x", "tip_y", "tip_z"))] * traced
    assembly.draft.scene = [*shapes, *assembly.draft.scene, *trail]


def _named(body: Frame, which: str) -> Point:
    return tuple(f"{body.name}.{which}_{axis}" for axis in "xyz")


def _home(assembly: Assembly, joint: SpatialJoint) -> Point:
    """Where it is while its travel is zero."""
    return assembly.shown(joint.parent.position_of(joint.home))


class _Looks:
    def __init__(self, assembly: Assembly, frame: SpatialFrame, body: Body) -> None:
        self._assembly, self._frame, self._body = assembly, frame, body
        self.joint, self._tip = _named(frame, "joint"), _named(frame, "tip")

    def _at(self, point: Expression) -> Point:
        return self._assembly.shown(self._frame.position_of(point))

    def reaching(self, end: Point) -> list[Shape]:
        """What joins a place to it. A file's own solids need nothing."""
        kind: Kind = "rod" if self._body.shape in ("general", "rod") else "string"
        return [] if self._body.looks else [Shape(kind, self.joint, end)]

    def solids(self) -> Iterator[Shape]:
        body, frame, name = self._body, self._frame, self._frame.name
        yield from map(self._look, body.looks)
        if body.shape in ("general", "rod"):
            if body.length:
                yield Shape("rod", self.joint, self._tip)
            elif body.mass and not body.looks:
                yield Shape("rod", self.joint, self._at(frame.com))
            return
        if body.shape == "point" or (body.com is not None and body.joint != "free"):
            yield Shape("string", self.joint, self._at(frame.com))
        if body.size is not None:
            x, y = (self._assembly.draft.params[f"{name}.size_{axis}"] * self._assembly.unit(axis) / 2 for axis in "xy")
            yield Shape("box", self._tip, self._at(frame.com + x), f"{name}.size_z", self._at(frame.com + y))
        elif body.shape == "cylinder":
            start, end = frame.com - frame.end / 2, frame.com + frame.end / 2
            rim = end + self._assembly.draft.params[f"{name}.radius"] * ca.SX(
                normals(direction("along", body.along))[0]
            )
            yield Shape("cylinder", self._at(start), self._at(end), f"{name}.radius", self._at(rim))
        elif body.radius:
            yield Shape("sphere", self._at(frame.com), size=f"{name}.radius")
        else:
            yield Shape("bob", self._at(frame.com), size=f"{name}.mass")

    def _look(self, look: Look) -> Shape:
        centre, (x, y, z) = ca.SX(look.at), map(ca.SX, (from_rpy(look.rpy) * look.size).T / 2)
        if look.kind == "box":
            return Shape("box", self._at(centre), self._at(centre + x), look.size[2], self._at(centre + y), look.colour)
        if look.kind == "cylinder":
            return Shape("cylinder", self._at(centre - z), self._at(centre + z), look.size[0] / 2, colour=look.colour)
        return Shape("sphere", self._at(centre), size=look.size[0] / 2, colour=look.colour)

    def mounting(self, joints: Sequence[SpatialJoint]) -> list[Shape]:
        assembly, kind = self._assembly, self._body.joint
        if kind in ("fixed", "free", "planar"):
            return []
        first, grounded = joints[0], joints[0].parent is assembly.ground
        if kind != "sliding":
            return [Shape("bearing", self.joint)] if grounded else [Shape("pin", self.joint)] * (not self._body.looks)
        home = _home(assembly, first)
        if not grounded:
            return [Shape("string", home, self.joint)]
        return [Shape("rail", home, assembly.shown(first.parent.position_of(first.home + first.axis_in_parent)))]
