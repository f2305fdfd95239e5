"""A robot as a mechanism in space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import casadi as ca

from linkwork.errors import InputError, warn
from linkwork.files.robots.description import Robot
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.constraints.gears import Gear
from linkwork.mechanics.constraints.motion import Motion
from linkwork.mechanics.instruments import Accelerometer, Instrument
from linkwork.mechanics.part import Constraint, Declared, ForceElement
from linkwork.mechanics.points import Point
from linkwork.mechanics.robots.bodies import bodies_of, body_names
from linkwork.mechanics.robots.starts import mimics, started
from linkwork.mechanics.space import spatial
from linkwork.model.draft import Draft
from linkwork.model.system import System


@dataclass(frozen=True)
class _Frames(ForceElement):
    """Each link's origin and rotation as outputs, by the name that the file gives it."""

    bodies: Mapping[str, str]

    def _add_to(self, assembly: Assembly) -> None:
        for link, body in self.bodies.items():
            assembly.report(f"{link}.frame_", assembly.bodies[body].position, "m")
        assembly.last.append(lambda: self._add_turns(assembly.draft))

    def _add_turns(self, draft: Draft) -> None:
        """Every body has these already, by its own name."""
        for link, body in self.bodies.items():
            for part in "xyzw" * (link != body):
                draft.output(f"{link}.frame_q{part}", draft.outputs[f"{body}.frame_q{part}"])


@dataclass(frozen=True)
class _LevelGravity(ForceElement):
    """The part of gravity that is not along z."""

    x: float
    y: float

    def _add_to(self, assembly: Assembly) -> None:
        pull = assembly.vector(*(assembly.draft.param(f"gravity_{x}", getattr(self, x), "m/s^2") for x in "xy"))
        for body in assembly.bodies.values():
            assembly.loads[body].push(body.from_world(body.mass * pull), body.com)
            assembly.potential_energy -= body.mass * ca.dot(pull, body.position_of(body.com))


def in_space(robot: Robot, parts: Sequence[Declared] = ()) -> System:
    if all(joint.kind == "fixed" for joint in robot.joints):
        cure = " To let it fly, ask for a floating base." * bool(robot.links)
        raise InputError(f"it has no {'moving joint' if robot.links else 'link'}.{cure}")
    x, y, z = robot.gravity
    if (x or y) and any(isinstance(part, Accelerometer) for part in parts):
        warn(f"an accelerometer feels only the gravity along z, and not the ({x:g}, {y:g}) m/s^2 along x and y.")
    own = [_Frames(body_names(robot)), *[_LevelGravity(x, y)] * bool(x or y), *_mimicking(robot)]
    every = [*own, *(_on_bodies(part, aliases(robot)) for part in parts)]
    system = spatial(
        bodies_of(robot),
        gravity=0.0 - z,
        forces=[part for part in every if isinstance(part, ForceElement)],
        constraints=[part for part in every if isinstance(part, Constraint)],
        points=[part for part in every if isinstance(part, Point)],
        sensors=[part for part in every if isinstance(part, Instrument)],
    )
    return started(system, robot, parts)


def aliases(robot: Robot) -> dict[str, str]:
    """The body that a part means by each name: a link's, or a joint's for the link that it carries."""
    names = body_names(robot)
    return {joint.name: names[joint.child] for joint in robot.joints if joint.has_one_axis} | names


def _on_bodies(part: Declared, bodies: Mapping[str, str]) -> Declared:
    """As its `link`, "base" is the robot's link of that name, if there is one. Anywhere else it is the ground."""
    link, other = (getattr(part, key, "") for key in ("link", "other"))
    named = {"link": link} if other == "base" else {"link": link, "other": other}
    changes = {key: bodies[name] for key, name in named.items() if bodies.get(name, name) != name}
    return replace(part, **changes) if changes else part  # type: ignore[type-var]


def _mimicking(robot: Robot) -> Iterator[Constraint]:
    names = body_names(robot)
    carried = {joint.name: names[joint.child] for joint in robot.joints}
    for joint, (leader, multiplier, offset) in mimics(robot).items():
        if multiplier:
            yield Gear(f"{joint}.mimic", carried[leader], carried[joint], ratio=multiplier, offset=offset)
        else:
            yield Motion(f"{joint}.mimic", carried[joint], offset)
