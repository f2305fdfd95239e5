"""Compliant contact: points on the ground, and joints at their stops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, NamedTuple

import casadi as ca

from linkwork.errors import not_negative, positive
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.joint import Joint
from linkwork.mechanics.part import At, ForceElement
from linkwork.model.draft import Expression, clipped, column, elements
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
    draft, name, unit = assembly.draft, joint.name, joint.words.unit
    lower, upper = (draft.param(f"{name}.{key}", x, unit) for key, x in zip(("lower", "upper"), limits, strict=True))
    draft.declare(Structure(springs={f"{name}.lower": -1e9, f"{name}.upper": 1e9}))
    way, depth = ca.copysign(1, joint.travel - (lower + upper) / 2), ca.fmax(joint.travel - upper, lower - joint.travel)
    assembly.loads[joint.body].effort -= way * _stop(assembly, name, joint, depth, way * joint.speed)


def add_cone(assembly: Assembly, joints: Sequence[Joint], greatest: float) -> None:
    """A stop for the angle by which a ball joint has turned."""
    name, turn = joints[0].states.link, column(joint.travel for joint in joints)
    depth = (angle := ca.sqrt(ca.sumsqr(turn) + 1e-200)) - assembly.draft.param(f"{name}.upper", greatest, "rad")
    assembly.draft.declare(Structure(springs={f"{name}.upper": 1e9}))
    torque = _stop(assembly, name, joints[0], depth, ca.dot(turn, column(joint.speed for joint in joints)) / angle)
    for joint in joints:
        assembly.loads[joint.body].effort -= joint.travel / angle * torque


def _stop(assembly: Assembly, name: str, joint: Joint, depth: Expression, speed: Expression) -> Expression:
    (sink, damping), unit = joint.words.stop, joint.words.unit
    sink = assembly.draft.param(f"{name}.stop_sink", sink, unit, positive)
    damping = assembly.draft.param(f"{name}.stop_damping", damping, f"s/{unit}", not_negative)
    effort, energy = pressed(depth, speed, joint.stop_load(assembly.weight, assembly.reach), sink, damping)
    assembly.potential_energy += energy
    return effort


class Ground(NamedTuple):
    """A point of it, its normal, and the direction in which it rises along x."""

    origin: Expression
    up: Expression
    along: Expression


def ground_of(assembly: Assembly) -> Ground:
    draft = assembly.draft
    first = "ground.height" not in draft.params
    if first:
        draft.param("ground.height", 0.0, "m")
        draft.param("ground.slope", 0.0, "rad")
        cure = "For ground that shakes, keep it still, and let gravity or a force at each link's mass centre vary."
        draft.declare(Structure(geometry=dict.fromkeys(["ground.height", "ground.slope"], cure)))
    height, slope = draft.params["ground.height"], draft.params["ground.slope"]
    if first:
        draft.output("(ground at 1 m)", height + ca.tan(slope), "m")
        floor = Shape("floor", (0, 0, "ground.height"), (1, 0, "(ground at 1 m)"), via=(0, 1, "ground.height"))
        draft.scene.append(floor if assembly.in_space else Shape("track", (0, "ground.height"), (1, "(ground at 1 m)")))
    x, z = assembly.unit("x"), assembly.unit(assembly.axes[-1])
    return Ground(height * z, ca.cos(slope) * z - ca.sin(slope) * x, ca.cos(slope) * x + ca.sin(slope) * z)


@dataclass(frozen=True)
class Contact(ForceElement):
    """A point of a link that the ground holds up and grips. The ground never pulls.

    The ground is at "ground.height" where x is zero, and rises along x at the angle "ground.slope". Both are
    parameters, and zero at first.

    Args:
        name: begins the names of its parameters, its outputs, and its events "landing" and "lift_off".
        link: the name of the link.
        at: the point on that link; by default its tip.
        friction: the coefficient.
        radius: of a wheel or ball round that point, which then touches the ground, and can roll.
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
    radius: Annotated[float | None, Setting("m", positive)] = None

    def _add_to(self, assembly: Assembly) -> None:
        """Friction is a damped spring to an anchor, which is dragged along when the spring would pass its limit.

        The spring's stretch is a state. So a point truly stays where it is, and the force has no jumps.
        """
        draft, name, weight = assembly.draft, self.name, assembly.weight
        body = assembly.body(self.link, f'contact "{name}"', "contact")
        point, (origin, up, along) = assembly.point(body, self.at), ground_of(assembly)
        friction, sink, damping = (as_param(draft, name, self, key) for key in ("friction", "sink", "damping"))
        if self.radius is not None:
            point = point - body.from_world(up) * assembly.size(f"{name}.radius", self.radius, "m", positive)
        place, velocity = body.position_of(point), body.velocity_of(point)
        height = ca.dot(place - origin, up)
        ways = {"stretch_x": along, "stretch_y": assembly.unit("y")} if assembly.in_space else {"stretch": along}
        stretch, level = column(draft.state(f"{name}.{key}", "m") for key in ways), ca.horzcat(*ways.values())
        normal, energy = pressed(-height, -ca.dot(velocity, up), weight, sink, damping)
        stiffness, lag = weight / sink, damping * sink
        grip = _within(friction * normal, stiffness * (stretch + lag * (level.T @ velocity)))
        rates = elements((grip * (-1 / stiffness) - stretch) * (1 / lag))
        draft.rates |= {f"{name}.{key}": rate for key, rate in zip(ways, rates, strict=True)}
        assembly.lettered += [(Letter("N", name), normal), (Letter("F", name), grip[0])]
        force = normal * up + level @ grip
        assembly.loads[body].push(body.from_world(force), point)
        assembly.potential_energy += energy + stiffness * ca.sumsqr(stretch) / 2
        assembly.report(f"{name}.", place, "m")
        assembly.report(f"{name}.force_", force, "N")
        for event, direction in (("landing", -1), ("lift_off", 1)):
            draft.events.append((Trigger(f"{name}.{event}", direction), height, None))


def _within(most: Expression, pull: Expression) -> Expression:
    """The force against a pull, up to a size."""
    if pull.numel() == 1:
        # Without the tiny term, a point at rest in the air would tie with both limits, and so have a slope.
        return clipped(1e-200 - pull, -most, most)
    return -pull * ca.fmin(1, most / ca.sqrt(ca.sumsqr(pull) + 1e-100))
