"""A wheel that rolls."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import InputError, positive
from linkwork.mechanics.assembly import Assembly, Restraint
from linkwork.mechanics.contact import ground_of
from linkwork.mechanics.frame import Anchor
from linkwork.mechanics.part import Constraint
from linkwork.mechanics.planar.frame import angle_of, vector
from linkwork.model.constraints import Row
from linkwork.model.draft import Expression
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting
from linkwork.model.system import Tie


@dataclass(frozen=True)
class Wheel(Constraint):
    """A link that rolls on the ground, with its joint as the hub. It never slips, and never lifts off.

    The ground is that of `Contact`, with the parameters "ground.height" and "ground.slope". The wheel's angle is zero
    where it touches the ground at x = 0. The outputs "<name>.normal" and ".traction" are the ground's forces on it,
    up from the ground and along it: they show whether a real wheel would keep its grip.

    Args:
        radius: by default the link's length, which is the radius of a `Link.disc`.
    """

    name: str
    link: str
    _: KW_ONLY
    radius: Annotated[float | None, Setting("m", positive)] = None

    def _add_to(self, assembly: Assembly) -> None:
        draft, name, tie = assembly.draft, self.name, Tie(f'the wheel "{self.name}"', "m")
        assembly.require_plane(tie.owner, name, "Use a Contact with a radius.")
        joint, (origin, up, along) = assembly.joint(self.link, tie.owner, name), ground_of(assembly)
        if not joint.turns:
            raise InputError(f'{tie.owner} must be a link that turns, but "{self.link}" slides.', key=name)
        body = joint.body
        radius = body.length if self.radius is None else assembly.size(f"{name}.radius", self.radius, "m", positive)
        hub, touching = body.position - origin, Anchor(body, body.from_world(-radius * up))
        gaps = ca.dot(hub, up) - radius, ca.dot(hub, along) + radius * angle_of(body)

        borne = [vector()]

        def bear(force: Expression) -> None:
            assembly.push(Anchor(body, vector()), force)
            borne.append(force)

        def react(normal: Expression, traction: Expression) -> None:
            assembly.push(touching, normal * up + traction * along)

            def report() -> None:
                draft.output(f"{name}.normal", normal + ca.dot(sum(borne), up), "N")
                draft.output(f"{name}.traction", traction + ca.dot(sum(borne), along), "N")

            assembly.afterwards.append(report)

        carrier = assembly.sharing_axle(joint)[-1]
        for slide in (x for x in assembly.joints if x.body is carrier and x.parent is assembly.ground and not x.turns):
            assembly.props[slide].append(bear)
        assembly.restraints.append(Restraint([Row(tie, gap, assembly.reach) for gap in gaps], react))
        rim = body.position + body.to_world(body.tip) * (radius / body.length)
        draft.scene.append(Shape("wheel", assembly.shown(body.position), assembly.shown(rim)))
