"""Compliant contact: points on the ground, and joints at their stops."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import casadi as ca

from linkwork.errors import not_negative, positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import At, ForceElement
from linkwork.mechanics.planar.body import turned, vector
from linkwork.mechanics.planar.joints import Joint
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.printed_form import Letter
from linkwork.model.scene import Shape
from linkwork.model.settings import Setting, as_param
from linkwork.model.structure import Structure
from linkwork.model.system import Trigger


def pressed(
    depth: Expression, speed: Expression, load: Expression, sink: Expression, damping: Expression
) -> tuple[Expression, Expression]:
    """Hunt and Crossley's force, which is `load` at the depth `sink` and is never below zero; and its energy."""
    share = ca.fmax(depth * (1 / sink), 0)
    elastic = load * share * ca.sqrt(share + 1e-200)  # Without the tiny term, its slope at zero would be 0 / 0.
    return elastic * ca.fmax(1 + damping * speed, 0), 0.4 * sink * elastic * share


def add_stops(assembly: Assembly, joint: Joint, limits: tuple[float, float]) -> None:
    draft, name, unit = assembly.draft, joint.body.name, joint.words.unit
    lower, upper = (draft.param(f"{name}.{key}", x, unit) for key, x in zip(("lower", "upper"), limits, strict=True))
    draft.declare(Structure(springs={f"{name}.lower": -1e9, f"{name}.upper": 1e9}))
    sink = draft.param(f"{name}.stop_sink", joint.stop[0], unit, positive)
    damping = draft.param(f"{name}.stop_damping", joint.stop[1], f"s/{unit}", not_negative)
    load = joint.stop_load(assembly.weight, sum(each.body.length for each in assembly.joints))
    way = ca.copysign(1, joint.travel - (lower + upper) / 2)
    force, energy = pressed(ca.fmax(joint.travel - upper, lower - joint.travel), way * joint.speed, load, sink, damping)
    assembly.loads[joint.body].effort -= way * force
    assembly.potential_energy += energy


def ground_line(draft: Draft) -> tuple[Expression, Expression]:
    """A point of the ground, and the direction along it."""
    first = "ground.height" not in draft.params
    if first:
        draft.param("ground.height", 0.0, "m")
        draft.param("ground.slope", 0.0, "rad")
        cure = "For ground that shakes, keep it still, and let gravity or a force at each link's mass centre vary."
        draft.declare(Structure(geometry=dict.fromkeys(["ground.height", "ground.slope"], cure)))
    height, slope = draft.params["ground.height"], draft.params["ground.slope"]
    if first:
        draft.output("(ground at 1 m)", height + ca.tan(slope), "m")
        draft.scene.append(Shape("track", (0, "ground.height"), (1, "(ground at 1 m)")))
    return vector(0, height), vector(ca.cos(slope), ca.sin(slope))


@dataclass(frozen=True)
class Contact(ForceElement):
    """A point of a link that the ground holds up and grips. The ground never pulls.

    The ground is the line through (0, "ground.height") that rises at the angle "ground.slope". Both are parameters,
    and zero at first.

    Args:
        name: begins the names of its parameters, its outputs, and its events "landing" and "lift_off".
        link: the name of the link.
        at: the point on that link; by default its tip.
        friction: the coefficient.
        sink: how far the point sinks in under the mechanism's whole weight on Earth.
        damping: the share by which the force grows for each m/s of sinking. Less makes it bouncier.
    """

    name: str
    link: str
    _: KW_ONLY
    at: At = None
    friction: Annotated[float, Setting("", not_negative)] = 0.8
    sink: Annotated[float, Setting("m", positive)] = 1e-3
    damping: Annotated[float, Setting("s/m", positive)] = 5.0

    def _add_to(self, assembly: Assembly) -> None:
        """Friction is a damped spring to an anchor, which is dragged along when the spring would pass its limit.

        The spring's stretch is a state. So a point truly stays where it is, and the force has no jumps.
        """
        draft, name, weight = assembly.draft, self.name, assembly.weight
        body = assembly.body(self.link, f'contact "{name}"', "contact")
        point, (origin, along) = assembly.point(body, self.at), ground_line(draft)
        friction, sink, damping = (as_param(draft, name, self, key) for key in ("friction", "sink", "damping"))
        place = body.position_of(point)
        velocity = body.velocity_of(point)
        up = turned(along)
        height = ca.dot(place - origin, up)
        stretch = draft.state(f"{name}.stretch", "m")
        normal, energy = pressed(-height, -ca.dot(velocity, up), weight, sink, damping)
        stiffness, lag, most = weight / sink, damping * sink, friction * normal
        # Without the tiny term, a point at rest in the air would tie with both limits, and so have a slope.
        grip = clipped(1e-200 - stiffness * (stretch + lag * ca.dot(velocity, along)), -most, most)
        draft.rates[f"{name}.stretch"] = (grip * (-1 / stiffness) - stretch) * (1 / lag)
        assembly.lettered += [(Letter("N", name), normal), (Letter("F", name), grip)]
        force = normal * up + grip * along
        assembly.loads[body].push(body.from_world(force), point)
        assembly.potential_energy += energy + stiffness * stretch**2 / 2
        for stem, value, unit in (("", place, "m"), ("force_", force, "N")):
            draft.output(f"{name}.{stem}x", value[0], unit)
            draft.output(f"{name}.{stem}y", value[1], unit)
        for event, direction in (("landing", -1), ("lift_off", 1)):
            draft.events.append((Trigger(f"{name}.{event}", direction), height, None))
