"""How a mechanism's links and joints look. Its other parts draw themselves."""

from dataclasses import replace

from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.frame import Anchor, Frame
from linkwork.mechanics.link import Link
from linkwork.mechanics.part import pair
from linkwork.mechanics.planar.joints import PlanarJoint, Slide
from linkwork.model.scene import Point, Shape


def add_scene(assembly: Assembly, of_joint: dict[PlanarJoint, Link], *, traced: bool, linkage: bool) -> None:
    """Links alone need no more places than their own outputs."""
    parts, links = assembly.draft.scene, of_joint.values()
    if linkage or any(shape.kind != "track" for shape in parts) or any(link.shape == "disc" for link in links):
        parts = [replace(shape, kind="rail") if shape.kind == "track" else shape for shape in parts]
        own = _Linkage(assembly, of_joint).shapes()
    else:
        own = [shape for joint, link in of_joint.items() for shape in _plain(assembly, joint, link)]
    lines = [shape for shape in parts if shape.kind in ("track", "rail")]
    trail = [Shape("trace", ("tip_x", "tip_y"))] * traced
    assembly.draft.scene = [*lines, *own, *(shape for shape in parts if shape not in lines), *trail]


def _point(body: Frame, which: str) -> Point:
    return f"{body.name}.{which}_x", f"{body.name}.{which}_y"


def _solid(body: Frame, link: Link) -> list[Shape]:
    joint, tip, mass = _point(body, "joint"), _point(body, "tip"), f"{body.name}.mass"
    if link.shape == "point":
        return [Shape("string", joint, tip), Shape("bob", tip, size=mass)]
    if link.shape == "slider":
        return [Shape("block", joint, size=mass)]
    if link.shape == "plate":
        return [Shape("plate", joint, tip, f"{body.name}.{'length' if link.width is None else 'width'}")]
    return [Shape("disc" if link.shape == "disc" else "rod", joint, tip)]


def _plain(assembly: Assembly, joint: PlanarJoint, link: Link) -> list[Shape]:
    origin, mounting = _point(joint.body, "joint"), []
    if joint.parent is assembly.ground:
        fixed = assembly.base_kind == "fixed"
        mounting = joint.mounting(origin, pair("at", link.at if link.at is not None else 0.0) if fixed else None)
    elif joint.parent is not assembly.base and (not joint.turns or link.at is not None):
        mounting = [Shape("string", _point(joint.parent, "joint"), origin)]
    return mounting + _solid(joint.body, link)


class _Linkage:
    """With bearings, pins and guides, and each link as one piece that reaches all that is attached to it."""

    def __init__(self, assembly: Assembly, links: dict[PlanarJoint, Link]) -> None:
        self._assembly, self._links = assembly, links
        self._of_body: dict[Frame, Link] = {joint.body: link for joint, link in links.items()}
        # A massless slider that carries a slide only sets that free in the plane. Neither is a real guide.
        carriers = {joint.parent for joint in links if not joint.turns}
        self._unseen = {b for b, link in self._of_body.items() if b in carriers and _is_massless_slider(link)}

    def shapes(self) -> list[Shape]:
        assembly, shapes = self._assembly, list[Shape]()
        for joint, link in self._links.items():
            if joint.body not in self._unseen:
                shapes += self._sliding(joint, link) if isinstance(joint, Slide) else self._hinged(joint, link)
        borne = any(shape.kind == "bearing" for shape in (*shapes, *assembly.draft.scene))
        if not (
            borne or assembly.stands or assembly.ground.position.is_zero()
        ):  # Nothing else would show that the base moves.
            shapes.append(Shape("bearing", assembly.shown(assembly.ground.position)))
        return shapes + [shape for anchor in assembly.anchors for shape in self._arm(anchor)]

    def _hinged(self, joint: PlanarJoint, link: Link) -> list[Shape]:
        borne = joint.parent is self._assembly.ground and not self._assembly.stands
        mounting = Shape("bearing" if borne else "pin", _point(joint.body, "joint"))
        return [*self._arm(Anchor(joint.parent, joint.arm)), *_solid(joint.body, link), mounting]

    def _sliding(self, joint: Slide, link: Link) -> list[Shape]:
        body, shown, origin = joint.body, self._assembly.shown, _point(joint.body, "joint")
        solid = [] if _is_massless_slider(link) else _solid(body, link)
        if joint.parent in self._unseen:
            return [replace(shape, kind="bob") if shape.kind == "block" else shape for shape in solid]
        home, along = Anchor(joint.parent, joint.home), joint.parent.to_world(joint.axis)
        ahead, onward = shown(home.position + along), shown(body.position + along)
        if joint.parent is self._assembly.ground:
            guide = [Shape("rail", shown(home.position), ahead)]
        else:
            guide = [*self._arm(home), Shape("slot", shown(home.position), origin, via=ahead)]
        if link.shape == "slider" and solid:
            return [*guide, replace(solid[0], via=onward)]
        return [*guide, *solid, Shape("collar", origin, via=onward)]

    def _arm(self, anchor: Anchor) -> list[Shape]:
        """What joins a point to its link."""
        body, link = anchor.body, self._of_body.get(anchor.body)
        if link is None or anchor.point.is_zero() or (anchor.point - body.tip).is_zero():
            return []
        joint, place = _point(body, "joint"), self._assembly.shown(anchor.position)
        if link.shape in ("disc", "slider", "plate") or (link.shape == "point" and anchor.point[1].is_zero()):
            return [Shape("string", joint, place)]
        if anchor.point[1].is_zero():
            return [Shape("rod", joint, place)]
        return [Shape("web", joint, _point(body, "tip"), via=place)]


def _is_massless_slider(link: Link) -> bool:
    return link.shape == "slider" and not link.mass
