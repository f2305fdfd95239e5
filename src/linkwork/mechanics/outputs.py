"""What a mechanism reports, and how it looks."""

from collections.abc import Mapping, Sequence

import casadi as ca

from linkwork.mechanics.body import Body, vector
from linkwork.mechanics.dynamics import Joint
from linkwork.mechanics.link import Link, pair
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.scene import Point, Shape


def _add_vector(draft: Draft, stem: str, value: Expression, unit: str) -> None:
    draft.output(f"{stem}_x", value[0], unit)
    draft.output(f"{stem}_y", value[1], unit)


def add_outputs(draft: Draft, bodies: Sequence[Body], joints: Mapping[Body, Joint], gravity: Expression) -> None:
    kinetic, springs, mass, first_moment = 0, 0, 0, vector()
    for body in bodies:
        kinetic += (body.mass * ca.sumsqr(body.velocity_of(body.com)) + body.inertia * body.omega**2) / 2
        springs += body.spring_energy
        mass += body.mass
        first_moment += body.mass * body.position_of(body.com)
    potential = gravity * first_moment[1] + springs
    draft.output("energy", kinetic + potential, "J")
    draft.output("kinetic_energy", kinetic, "J")
    draft.output("potential_energy", potential, "J")
    _add_vector(draft, "tip", bodies[-1].position_of(bodies[-1].tip), "m")
    _add_vector(draft, "com", first_moment / mass, "m")
    for body in bodies:
        _add_vector(draft, f"{body.name}.joint", body.position, "m")
        _add_vector(draft, f"{body.name}.tip", body.position_of(body.tip), "m")
        _add_vector(draft, f"{body.name}.reaction", body.to_world(joints[body].wrench), "N")
        if body.axis is None:
            draft.output(f"{body.name}.angle", body.travel, "rad")
        else:
            draft.output(f"{body.name}.reaction_torque", joints[body].wrench[2], "N*m")


def add_momenta(draft: Draft, coordinates: Mapping[int | str, tuple[str, str]]) -> None:
    """The canonical momenta, by link number or base axis: the kinetic energy's gradient in the rates."""
    rates = column(draft.states[rate] for _, rate in coordinates.values())
    momenta = ca.vertsplit(ca.gradient(ca.SX(draft.outputs["kinetic_energy"]), rates))
    for (key, (coordinate, _)), momentum in zip(coordinates.items(), momenta, strict=True):
        name = f"momentum{key}" if isinstance(key, int) else f"base.momentum_{key}"
        draft.output(name, momentum, "kg*m^2/s" if draft.units[coordinate] == "rad" else "kg*m/s")


def _point(body: Body, which: str) -> Point:
    return f"{body.name}.{which}_x", f"{body.name}.{which}_y"


def _shapes(body: Body, link: Link) -> list[Shape]:
    joint = _point(body, "joint")
    tip = _point(body, "tip")
    mass = f"{body.name}.mass"
    if link.shape == "point":
        return [Shape("string", joint, tip), Shape("bob", tip, size=mass)]
    if link.shape == "slider":
        return [Shape("block", joint, size=mass)]
    if link.shape == "plate":
        return [Shape("plate", joint, tip, f"{body.name}.{'length' if link.width is None else 'width'}")]
    return [Shape("rod", joint, tip)]


def add_scene(draft: Draft, links: Mapping[Body, Link], *, pinned: bool) -> None:
    on_rails = pinned and "base.x" not in draft.states
    for body, link in links.items():
        parent = body.parent
        assert parent
        if parent in links and (body.axis is not None or link.at is not None):
            draft.scene.append(Shape("string", _point(parent, "joint"), _point(body, "joint")))
        elif parent not in links and body.axis is None and pinned:
            draft.scene.append(Shape("pivot", _point(body, "joint")))
        elif parent not in links and on_rails:
            x, y = pair("at", link.at or 0.0)
            along, across = link.sliding_direction
            draft.scene.append(Shape("track", (x, y), (x + across, y - along)))
        draft.scene += _shapes(body, link)
    draft.scene.append(Shape("trace", ("tip_x", "tip_y")))
