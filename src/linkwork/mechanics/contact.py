"""Compliant contact: points on the ground, and joints at their stops."""

import casadi as ca

from linkwork.errors import not_negative, positive
from linkwork.mechanics.body import Body, turned, vector
from linkwork.mechanics.link import Contact
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.scene import Shape
from linkwork.model.system import Trigger

# How far a stop gives under the mechanism's weight (at the end of all its links, for a hinge), and its damping.
_STOPS = {"rad": (0.02, 1.0), "m": (1e-3, 5.0)}


def pressed(
    depth: Expression, speed: Expression, load: Expression, sink: Expression, damping: Expression
) -> tuple[Expression, Expression]:
    """Hunt and Crossley's force, which is `load` at the depth `sink` and is never below zero; and its energy."""
    share = ca.fmax(depth * (1 / sink), 0)
    elastic = load * share * ca.sqrt(share + 1e-200)  # Without the tiny term, its slope at zero would be 0 / 0.
    return elastic * ca.fmax(1 + damping * speed, 0), 0.4 * sink * elastic * share


def add_stops(draft: Draft, body: Body, limits: tuple[float, float], load: Expression) -> None:
    unit = "rad" if body.axis is None else "m"
    lower, upper = (
        draft.param(f"{body.name}.{key}", x, unit) for key, x in zip(("lower", "upper"), limits, strict=True)
    )
    sink = draft.param(f"{body.name}.stop_sink", _STOPS[unit][0], unit, positive)
    damping = draft.param(f"{body.name}.stop_damping", _STOPS[unit][1], f"s/{unit}", not_negative)
    way = ca.copysign(1, body.travel - (lower + upper) / 2)
    force, energy = pressed(ca.fmax(body.travel - upper, lower - body.travel), way * body.speed, load, sink, damping)
    body.effort -= way * force
    body.spring_energy += energy


def _ground(draft: Draft) -> tuple[Expression, Expression]:
    """A point of the ground, and the direction along it."""
    first = "ground.height" not in draft.params
    if first:
        draft.param("ground.height", 0.0, "m")
        draft.param("ground.slope", 0.0, "rad")
        cure = "For ground that shakes, keep it still, and let gravity or a force at each link's mass centre vary."
        draft.geometry |= dict.fromkeys(["ground.height", "ground.slope"], cure)
    height, slope = draft.params["ground.height"], draft.params["ground.slope"]
    if first:
        draft.output("(ground at 1 m)", height + ca.tan(slope), "m")
        draft.scene.append(Shape("track", (0, "ground.height"), (1, "(ground at 1 m)")))
    return vector(0, height), vector(ca.cos(slope), ca.sin(slope))


def add_contact(draft: Draft, body: Body, point: Expression, contact: Contact, weight: Expression) -> None:
    """Friction is a damped spring to an anchor, which is dragged along when the spring would pass its limit.

    The spring's stretch is a state. So a point truly stays where it is, and the force has no jumps.
    """
    name, (origin, along) = contact.name, _ground(draft)
    friction = draft.param(f"{name}.friction", contact.friction, "", not_negative)
    sink = draft.param(f"{name}.sink", contact.sink, "m", positive)
    damping = draft.param(f"{name}.damping", contact.damping, "s/m", positive)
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
    force = normal * up + grip * along
    body.push(body.from_world(force), point)
    body.spring_energy += energy + stiffness * stretch**2 / 2
    for key, value in {"x": place[0], "y": place[1], "force_x": force[0], "force_y": force[1]}.items():
        draft.output(f"{name}.{key}", value, "N" if key.startswith("force") else "m")
    for event, direction in (("landing", -1), ("lift_off", 1)):
        draft.events.append((Trigger(f"{name}.{event}", direction), height, None))
