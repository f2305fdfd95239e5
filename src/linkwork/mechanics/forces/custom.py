"""Forces of the user's own: a law that gives one, or a potential energy."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, NamedTuple

import casadi as ca

from linkwork.errors import InputError, listing
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.forces.formula import Formula, Scope
from linkwork.mechanics.forces.span import Span
from linkwork.mechanics.frame import Anchor, Frame
from linkwork.mechanics.part import At, ForceElement
from linkwork.model.draft import Draft, Expression, column, elements
from linkwork.model.printed_form import Letter
from linkwork.model.settings import Setting


class _Place(NamedTuple):
    """A coordinate, and how to apply a force along it."""

    value: Expression
    push: Callable[[Expression], None]


def _places(assembly: Assembly) -> dict[str, _Place]:
    """By the names that they have in the finished System."""

    def drive(body: Frame, effort: Expression) -> None:
        assembly.loads[body].effort += effort

    def push(anchor: Anchor, way: Expression, force: Expression) -> None:
        assembly.push(anchor, force * way)

    places, anchors = {}, {f"{name}.": anchor for name, anchor in assembly.points.items()}
    for joint in (x for x in assembly.joints if x.states.position in assembly.draft.structure.rate_of):
        places[joint.states.position] = _Place(
            joint.position, functools.partial(joint.force_on_position, assembly.loads[joint.body])
        )
    for name, body in assembly.bodies.items():
        anchors[f"{name}.joint_"] = Anchor(body, assembly.vector())
        anchors[f"{name}.tip_"] = anchors["tip_"] = Anchor(body, body.tip)
        if (hinge := assembly.freedoms.get(name)) and hinge.turns:
            places[f"{name}.angle"] = _Place(hinge.travel, functools.partial(drive, body))
    for stem, anchor in anchors.items():
        for axis, value in zip(assembly.axes, elements(anchor.position), strict=True):
            places[stem + axis] = _Place(value, functools.partial(push, anchor, assembly.unit(axis)))
    return places


def _declare_params(draft: Draft, name: str, params: Mapping[str, float] | None) -> None:
    if not isinstance(params, Mapping | None):
        raise InputError.of(f"{name}.params", f"must map names to values, but is {params!r:.200}.")
    for key, value in (params or {}).items():
        draft.param(f"{name}.{key}", value)


@dataclass(frozen=True)
class ForceLaw(ForceElement):
    """A force that a formula gives: between two points, at a point, or in a joint. It has the output "<name>.power".

    A formula is text, or a function whose arguments are found by their names. It may use t, the states, inputs and
    parameters, the places of links and of `Point`s, those points' velocities, and the names that are listed below.
    Those, and the force itself, are also outputs that begin with "<name>.".

    Args:
        tension: pulls the point `at` of `link` and the point `other_at` of `other` together. It has distance and speed.
        force_x, force_y, force_z: act on the point `at`, in world axes. They have x, y, vx and vy; in space, z and vz.
        torque: acts in the hinge of `link`, and back on its parent. It has angle and speed.
        force: acts likewise in a sliding joint. It has travel and speed.
        params: its own, by name. To the System, k is "<name>.k".
    """

    name: str
    link: str
    other: str = "base"
    _: KW_ONLY
    tension: Annotated[Formula | None, Setting("N")] = None
    force_x: Annotated[Formula | None, Setting("N")] = None
    force_y: Annotated[Formula | None, Setting("N")] = None
    force_z: Annotated[Formula | None, Setting("N")] = None
    torque: Annotated[Formula | None, Setting("N*m")] = None
    force: Annotated[Formula | None, Setting("N")] = None
    at: At = None
    other_at: At = None
    params: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        components = ("force_x", "force_y", "force_z")
        given = [key for key in ("tension", *components, "torque", "force") if getattr(self, key) is not None]
        if not given or (len(given) > 1 and not set(given) <= set(components)):
            choices = "one of tension; force_x and force_y; torque; or force"
            raise InputError(f'the force law "{self.name}" takes {choices}. It has {listing(given) or "none"}.')
        if self.tension is None and (self.other != "base" or self.other_at is not None):
            key = "other" if self.other != "base" else "other_at"
            raise InputError.of(key, f"is for a tension, but this law gives a {given[0]}. Leave it out.")
        if self.at is not None and given[0] in ("torque", "force"):
            raise InputError.of("at", f"is not for a {given[0]}, which acts in the joint. For a point, give force_x.")

    def _add_to(self, assembly: Assembly) -> None:
        _declare_params(assembly.draft, self.name, self.params)
        assembly.passive = False
        in_joint = self.torque is not None or self.force is not None
        apply = self._in_joint if in_joint else self._at_point if self.tension is None else self._between_points
        owner = f'the force law "{self.name}"'
        assembly.beforehand.append(lambda: assembly.draft.output(f"{self.name}.power", apply(assembly, owner), "W"))

    def _between_points(self, assembly: Assembly, owner: str) -> Expression:
        span = Span(assembly, owner, self)
        self._report(assembly.draft, distance=(span.distance, "m"), speed=(span.speed, "m/s"))
        tension = self._values(assembly, "N", "tension")
        assembly.lettered.append((Letter("F", self.name), tension))
        span.pull(tension * span.direction)
        span.draw("spring")
        return -tension * span.speed

    def _at_point(self, assembly: Assembly, owner: str) -> Expression:
        assembly.body(self.link, owner, self.name)  # Nothing could move the base.
        anchor = assembly.anchor(owner, self.link, self.at, f"{self.name}.at")
        if self.force_z is not None:
            assembly.require_space("force_z", self.name)
        assembly.report(f"{self.name}.", anchor.position, "m")
        assembly.report(f"{self.name}.v", anchor.velocity, "m/s")
        force = self._values(assembly, "N", *(f"force_{axis}" for axis in assembly.axes))
        assembly.push(anchor, force)
        return ca.dot(force, anchor.velocity)

    def _in_joint(self, assembly: Assembly, owner: str) -> Expression:
        joint = assembly.joint(self.link, owner, self.name)
        key, unit = joint.words.motor, joint.words.unit
        if getattr(self, key) is None:
            moves = "turns" if joint.turns else "slides"
            raise InputError(f'{owner} acts in the joint of "{self.link}", which {moves}: give a {key}.', key=self.name)
        travel = {"angle" if joint.turns else "travel": (joint.travel, unit)}
        self._report(assembly.draft, **travel, speed=(joint.speed, f"{unit}/s"))
        effort = self._values(assembly, joint.words.effort_unit, key)
        assembly.loads[joint.body].effort += effort
        return effort * joint.speed

    def _report(self, draft: Draft, **quantities: tuple[Expression, str]) -> None:
        for key, (value, unit) in quantities.items():
            draft.output(f"{self.name}.{key}", value, unit)

    def _values(self, assembly: Assembly, unit: str, *keys: str) -> Expression:
        draft, known = assembly.draft, {name: place.value for name, place in _places(assembly).items()}
        for name, anchor in assembly.points.items():
            known |= zip((f"{name}.v{axis}" for axis in assembly.axes), elements(anchor.velocity), strict=True)
        scope = Scope(draft, self.name, known | draft.names())
        values = {key: 0 if getattr(self, key) is None else scope.express(key, getattr(self, key)) for key in keys}
        scope.warn_of_unused(self.params or ())
        self._report(draft, **{key: (value, unit) for key, value in values.items()})
        return column(values.values())


@dataclass(frozen=True)
class Potential(ForceElement):
    """A potential energy that a formula gives, from which its forces are derived. It counts in the mechanism's energy.

    Its outputs are "<name>.energy", and ".power", which is zero unless the formula has t in it.

    Args:
        energy: text, or a function whose arguments are found by their names. It may use t, the parameters, the joints'
            positions, and the places of links and of `Point`s.
        params: its own, by name. To the System, k is "<name>.k".
    """

    name: str
    energy: Annotated[str | Callable[..., object], Setting("J")]
    _: KW_ONLY
    params: Mapping[str, float] | None = None

    def _add_to(self, assembly: Assembly) -> None:
        _declare_params(assembly.draft, self.name, self.params)
        assembly.passive = False  # It may have no floor.
        assembly.beforehand.append(functools.partial(self._apply, assembly))

    def _apply(self, assembly: Assembly) -> None:
        """Each place is a symbol of its own, so that its force acts there, and the joints' reactions are right."""
        draft, places, first = assembly.draft, _places(assembly), len(assembly.draft.switches)
        symbols = {name: ca.SX.sym("p") for name in places}
        advice = "A potential depends on t, parameters and positions alone. For any other force, use a ForceLaw."
        scope = Scope(draft, self.name, {"t": draft.t, **draft.params, **symbols}, advice, needs_slope=True)
        energy, free = scope.express("energy", self.energy), column(symbols.values())
        scope.warn_of_unused(self.params or ())

        def placed(*expressions: Expression) -> list[Expression]:
            return elements(ca.substitute(column(expressions), free, column(each.value for each in places.values())))

        for place, slope in zip(places.values(), placed(ca.gradient(energy, free)), strict=True):
            if not slope.is_zero():
                place.push(-slope)
        for number, switch in enumerate(draft.switches[first:], start=first):
            argument, varying = placed(switch.argument, switch.varying)
            draft.switches[number] = switch._replace(argument=argument, varying=varying)
        energy, power = placed(energy, ca.gradient(energy, draft.t))
        assembly.potential_energy += energy
        draft.output(f"{self.name}.energy", energy, "J")
        draft.output(f"{self.name}.power", power, "W")
