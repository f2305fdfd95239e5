"""From a list of links to a System."""

from collections.abc import Iterable
from typing import Literal

import casadi as ca
import numpy as np

from linkwork.errors import InputError, as_list, finite, not_negative, positive, suggestion, unknown
from linkwork.interrupts import interruptible
from linkwork.mechanics import dynamics, outputs
from linkwork.mechanics.body import Body, vector
from linkwork.mechanics.contact import add_contact, add_stops
from linkwork.mechanics.link import Contact, Drag, Force, Link, Offset, pair
from linkwork.model.draft import Draft, Expression
from linkwork.model.friction import Rub, add_sticking
from linkwork.model.system import Rule, System
from linkwork.units import GRAVITY

MAX_LINKS = 1000
AIR_DENSITY = 1.2
_BASES = ("fixed", "sliding", "moving", "free")


@interruptible()
def chain(
    links: Iterable[Link],
    *,
    gravity: float = GRAVITY,
    base: Literal["fixed", "sliding", "moving", "free"] = "fixed",
    forces: Iterable[Force | Drag | Contact] = (),
) -> System:
    """Derive the equations of a planar mechanism: a chain, or a tree if links name their parents.

    Args:
        links: each hangs from the tip of the one before, unless it has a `parent` or an `at`.
        gravity: acts along -y.
        base: "fixed" at the origin; "moving" with the acceleration of the inputs "base.ax" and "base.ay"; "sliding",
            which moves so along x only; or "free", a massless pin that nothing holds, so that the mechanism flies.
        forces: forces at points, whose components are inputs; air drag; and contacts with the ground.

    The states are the coordinates and then their rates: "theta1" and "omega1" if link 1 turns, measured from
    hanging and counter-clockwise, or "x1" and "v1" if it slides. A base that is not fixed comes before the links.
    Each contact adds one state after those.
    """
    links = _checked(links)
    if base not in _BASES:
        raise unknown("base", base, _BASES, key="base")
    tree = _Tree(Draft(), links, base, gravity)
    for force in as_list(forces):
        tree.apply(force)
    system = tree.finish()
    # A mass matrix that is singular in a pose with nothing special about it is singular in all.
    system.check_pose(0.0, np.random.default_rng(0).uniform(0.5, 2.5, len(system.states)), system.values)
    return system


def _checked(links: Iterable[Link]) -> list[Link]:
    links = as_list(links)
    if not 1 <= len(links) <= MAX_LINKS:
        raise InputError(f"a mechanism takes from 1 to {MAX_LINKS:,} links, but this has {len(links):,}.", key="link")
    for number, link in enumerate(links, start=1):
        if not isinstance(link, Link):
            raise InputError(f"link {number} must be a Link, such as Link.rod(length=1, mass=1), but is {link!r}.")
    return links


class _Tree:
    def __init__(self, draft: Draft, links: list[Link], base: str, gravity: float) -> None:
        self.draft, self.links = draft, links
        self.gravity = draft.param("gravity", gravity, "m/s^2")
        self.coordinates = self._declare_states(base)
        self.ground = Body("base")
        self.ground_acceleration = vector()
        self.bodies: list[Body] = []
        self.named = {"base": self._add_base(base)}
        for number, link in enumerate(links, start=1):
            self._add_link(number, link)
        # What stops and contacts are scaled to.
        self.weight = GRAVITY * sum(body.mass for body in self.bodies)
        reach = sum(body.length for body in self.bodies)
        for body, link in zip(self.bodies[-len(links) :], links, strict=True):
            if link.limits:
                add_stops(draft, body, link.limits, self.weight * (reach if body.axis is None else 1))

    def _declare_states(self, base: str) -> dict[int | str, tuple[str, str]]:
        """Declare all the coordinates and then all their rates. Return their names, by link number or base axis."""
        names: dict[int | str, tuple[str, str]] = {}
        if base != "fixed":
            names = {axis: (f"base.{axis}", f"base.v{axis}") for axis in ("x" if base == "sliding" else "xy")}
        for number, link in enumerate(self.links, start=1):
            turns = link.joint == "revolute"
            names[number] = (f"theta{number}", f"omega{number}") if turns else (f"x{number}", f"v{number}")
        for order, per in enumerate(("", "/s")):
            for both in names.values():
                self.draft.state(both[order], ("rad" if both[0].startswith("theta") else "m") + per)
        for coordinate, rate in names.values():
            self.draft.rates[coordinate] = self.draft.states[rate]
        return names

    def _states(self, key: int | str) -> tuple[Expression, Expression]:
        coordinate, rate = self.coordinates[key]
        return self.draft.states[coordinate], self.draft.states[rate]

    def _add_base(self, kind: str) -> Body:
        draft, body = self.draft, self.ground
        if kind in ("sliding", "moving"):
            axes = [axis for axis in "xy" if axis in self.coordinates]
            body.position, body.velocity = (vector(*each) for each in zip(*map(self._states, axes), strict=True))
            for axis in axes:
                draft.rates[f"base.v{axis}"] = draft.input(f"base.a{axis}", "m/s^2")
            self.ground_acceleration = vector(*draft.inputs.values())
        elif kind == "free":
            # Two massless slides in a row leave the pin free, and the recursion needs no other kind of joint.
            for axis, direction in (("x", vector(0, 1)), ("y", vector(-1, 0))):
                body = Body.sliding("base", body, vector(), direction, *self._states(axis))
                self.bodies.append(body)
        return body

    def _add_link(self, number: int, link: Link) -> None:
        name = f"link{number}" if link.name is None else link.name
        if name in self.named:
            raise InputError(
                f'link {number} is named "{name}", which is taken. Give it another.', key=f"link{number}.name"
            )
        parent = self._parent(number, name, link)
        arm = self._point(parent, link.at)
        if link.joint == "revolute":
            body = Body.hinged(name, parent, arm, *self._states(number))
            body.omega_name = self.coordinates[number][1]
        else:
            body = Body.sliding(name, parent, arm, vector(*link.sliding_direction), *self._states(number))
        self._give_shape(body, link)
        self._give_joint(body, link, self.coordinates[number][1])
        self.bodies.append(body)
        self.named[name] = body

    def _parent(self, number: int, name: str, link: Link) -> Body:
        if link.parent is None:
            return next(reversed(self.named.values()))
        if link.parent not in self.named:
            raise InputError(
                f'link "{name}" has parent "{link.parent}", which is not an earlier link. '
                + suggestion(link.parent, self.named),
                key=f"link{number}.parent",
            )
        return self.named[link.parent]

    def _point(self, body: Body, at: Offset | None) -> Expression:
        """A point of a body in its own axes, by default its tip."""
        if at is None:
            return body.tip
        return body.from_world(vector(*pair("at", at))) if body.name == "base" else vector(*pair("at", at))

    def _give_shape(self, body: Body, link: Link) -> None:
        def param(name: str, value: object, unit: str, rule: Rule = finite) -> Expression:
            self.draft.geometry[name] = (
                "For a part that moves, add a sliding joint, as Link.slider does, and drive that."
            )
            return self.draft.param(name, value, unit, rule)

        name = body.name
        if link.shape != "slider":
            body.length = param(f"{name}.length", link.length, "m", positive)
        body.mass = self.draft.param(f"{name}.mass", link.mass, "kg", not_negative)
        if link.shape == "general":
            along, across = pair("com", link.length / 2 if link.com is None else link.com)
            body.com = vector(
                param(f"{name}.com", along, "m"), param(f"{name}.com_across", across, "m") if across else 0
            )
            body.inertia = param(f"{name}.inertia", link.inertia, "kg*m^2", not_negative)
        elif link.shape in ("point", "slider"):
            body.com = body.tip
        else:
            width = body.length if link.width is None else param(f"{name}.width", link.width, "m", positive)
            body.com = body.tip / 2
            body.inertia = body.mass * (body.length**2 + (width**2 if link.shape == "plate" else 0)) / 12

    def _give_joint(self, body: Body, link: Link, rate: str) -> None:
        param, name = self.draft.param, body.name
        drive, effort, travel = ("torque", "N*m", "rad") if body.axis is None else ("force", "N", "m")
        body.effort = -param(f"{name}.damping", link.damping, f"{effort}*s/{travel}", not_negative) * body.speed
        if link.stiffness is not None:
            stiffness = param(f"{name}.stiffness", link.stiffness, f"{effort}/{travel}", not_negative)
            stretch = body.travel - param(f"{name}.rest", link.rest, travel)
            body.effort -= stiffness * stretch
            body.spring_energy = stiffness * stretch**2 / 2
        if link.motor:
            body.effort += self.draft.input(f"{name}.{drive}", effort)
        if link.friction is not None:
            carrier = body.parent.omega_name if body.parent and body.axis is None else None
            body.rub = Rub.declare(self.draft, name, rate, carrier, link.friction, effort)
            body.effort += body.rub.force

    def apply(self, force: Force | Drag | Contact) -> None:
        if not isinstance(force, Force | Drag | Contact):
            raise InputError(f'forces must hold Force values, such as Force("push", "link1"), not {force!r}.')
        links, key = list(self.named)[1:], type(force).__name__.lower()
        title = "" if isinstance(force, Drag) else f' "{force.name}"'
        if force.link not in links:
            message = f'{key}{title} acts on "{force.link}", which is not a link. {suggestion(force.link, links)}'
            raise InputError(message, key=key)
        body = self.named[force.link]
        if isinstance(force, Force):
            self._push(body, force)
        elif isinstance(force, Drag):
            self._drag(body, force)
        else:
            add_contact(self.draft, body, self._point(body, force.at), force, self.weight)

    def _drag(self, body: Body, drag: Drag) -> None:
        draft = self.draft
        if "wind" not in draft.inputs:
            draft.input("wind", "m/s")
            draft.param("air_density", AIR_DENSITY, "kg/m^3", not_negative)
        earlier = sum(name.startswith(f"{body.name}.drag_area") for name in draft.params)
        area = draft.param(f"{body.name}.drag_area{earlier + 1 if earlier else ''}", drag.area, "m^2", not_negative)
        point = body.com if drag.at is None else self._point(body, drag.at)
        air = vector(draft.inputs["wind"]) - body.velocity_of(point)
        # Without the tiny term, the slope in still air would be 0 / 0.
        speed = ca.sqrt(ca.sumsqr(air) + 1e-200)
        body.push(body.from_world(air) * (draft.params["air_density"] * area / 2 * speed), point)

    def _push(self, body: Body, force: Force) -> None:
        x, y = (self.draft.input(f"{force.name}.{axis}", "N") for axis in "xy")
        own = body.from_world(vector(x, y)) if force.frame == "world" else vector(x, y)
        body.push(own, self._point(body, force.at))

    def finish(self) -> System:
        draft = self.draft
        joints = dynamics.solve(self.ground, self.bodies, self.ground_acceleration + vector(0, self.gravity))
        rates = [rate for _, rate in self.coordinates.values() if rate not in draft.rates]
        for rate, body in zip(rates, self.bodies, strict=True):
            draft.rates[rate] = joints[body].acceleration
        # From the tips inward, since a singular joint spoils those that carry it.
        for rate, body in reversed(list(zip(rates, self.bodies, strict=True))):
            problem = f'the mass matrix is singular: nothing resists a change of {rate} in "{body.name}".'
            draft.pivots[problem], draft.cures[problem] = joints[body].pivot, "Give it mass or inertia."
        if len(self.bodies) == len(self.links):  # The slides of a free base have no mass of their own.
            kinds = (
                "inertia" if link.shape == "general" and link.joint == "revolute" else "mass" for link in self.links
            )
            draft.inertias = [f"{body.name}.{kind}" for body, kind in zip(self.bodies, kinds, strict=True)]
        add_sticking(draft, [body.rub for body in self.bodies if body.rub])
        links = dict(zip(list(self.named.values())[1:], self.links, strict=True))
        outputs.add_outputs(draft, list(links), joints, self.gravity)
        outputs.add_momenta(draft, self.coordinates)
        outputs.add_scene(draft, links, pinned=self.named["base"] is self.ground)
        return draft.finish()
