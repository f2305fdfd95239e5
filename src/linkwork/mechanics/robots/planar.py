"""A URDF robot as a planar mechanism."""

from __future__ import annotations

import cmath
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, positive
from linkwork.files.robots.description import Inertial, Joint, Robot
from linkwork.mechanics.chain import MAX_LINKS, chain
from linkwork.mechanics.link import Link
from linkwork.model.draft import Draft, Expression, clipped
from linkwork.model.structure import Structure
from linkwork.model.system import Coordinate, System
from linkwork.units import GRAVITY

# How far an axis may be from the plane's, in radians. Files round pi / 2 to 1.57.
_SKEW = 2e-3
_UP_FIRST = np.eye(3)[::-1]


@dataclass(eq=False)
class _Part:
    """A moving joint's link, with all that is fixed to it, where they are in the world with every joint at zero."""

    joint: Joint
    parent: _Part | None
    origin: Floats
    axis: Floats
    pieces: list[Inertial] = field(default_factory=list)
    frames: dict[str, Floats] = field(default_factory=dict)  # The origin of each of its links.
    # In the plane, with the real part downward, so that a number's phase is an angle from hanging.
    place: complex = 0j
    along: complex = 1
    sign: float = 1.0

    @property
    def turns(self) -> bool:
        return self.joint.kind != "prismatic"

    @property
    def line(self) -> list[_Part]:
        """Itself, and all that carry it."""
        found = [self]
        while found[-1].parent:
            found.append(found[-1].parent)
        return found


def obstacle(robot: Robot) -> str | None:
    """Why it cannot be a planar mechanism, if that is so."""
    if robot.format != "URDF":
        return f"{robot.format} is always read in space."
    for joint in robot.joints:
        if joint.mimic or not (joint.has_one_axis or joint.kind == "fixed"):
            return f'joint "{joint.name}" is {"a mimic" if joint.mimic else joint.kind}.'
    if not (parts := _parts(robot)[0]):
        return "it has no moving joint."
    normal = _normal(parts)
    for part in parts:
        if (np.linalg.norm(np.cross(part.axis, normal)) if part.turns else abs(part.axis @ normal)) > _SKEW:
            axes_told = f"its axis is {part.axis.round(3) + 0}, and the plane's normal {normal.round(3) + 0}"
            return f'joint "{part.joint.name}" leaves the plane: {axes_told}.'
    return None


def in_a_plane(robot: Robot) -> System:
    if problem := obstacle(robot):
        raise InputError(problem)
    parts, still = _parts(robot)
    if len(parts) > MAX_LINKS:
        raise InputError(f"it has {len(parts):,} moving joints, and the limit is {MAX_LINKS:,}.")
    right, up, normal = _plane(parts)
    flat = -up + 1j * right
    draft = Draft.of(chain(_links(parts, flat, normal), gravity=GRAVITY * round(up[2], 12)))
    for part in parts:
        _add_joint(draft, part, parts)
    _add_frames(draft, parts, still, flat)
    return draft.finish()


def _parts(robot: Robot) -> tuple[list[_Part], dict[str, Floats]]:
    """Also the origins of the links that do not move."""
    parts = list[_Part]()
    still: dict[str, Floats] = {name: np.zeros(3) for name in robot.roots if name in robot.links}
    placed: dict[str, tuple[Floats, _Part | None]] = dict.fromkeys(robot.roots, (np.eye(4), None))
    for joint in robot.descending():
        frame, part = placed[joint.parent]
        frame = frame @ joint.origin
        turn = frame[:3, :3]
        if joint.kind != "fixed":
            parts.append(part := _Part(joint, part, frame[:3, 3], turn @ joint.axis))
        (part.frames if part else still)[joint.child] = frame[:3, 3]
        if part and (own := robot.links.get(joint.child)):
            part.pieces.append(Inertial(own.mass, frame[:3, 3] + turn @ own.centre, turn @ own.inertia @ turn.T))
        placed[joint.child] = frame, part
    return parts, still


def _normal(parts: list[_Part]) -> Floats:
    axes, hinges = [part.axis for part in parts], [part.axis for part in parts if part.turns]
    return hinges[0] if hinges else _first_direction(np.cross(axes[0], other) for other in (*axes, *_UP_FIRST))


def _plane(parts: list[_Part]) -> tuple[Floats, Floats, Floats]:
    """Right, up and the normal. Up is against gravity, or in a level plane along y."""
    normal = _normal(parts)
    up = _first_direction(each - each @ normal * normal for each in _UP_FIRST)
    right = np.cross(up, normal)
    side = np.sign(right[abs(right).argmax()])
    return side * right, up, side * normal


def _first_direction(vectors: Iterable[Floats]) -> Floats:
    """Of the first that is not next to nothing."""
    return next(each / np.linalg.norm(each) for each in vectors if np.linalg.norm(each) > _SKEW)


def _links(parts: list[_Part], flat: np.ndarray, normal: Floats) -> list[Link]:
    """`flat` takes a point to the plane."""
    for part in parts:
        part.place = part.origin @ flat
        part.sign = float(np.sign(part.axis @ normal)) if part.turns else 1.0
    return [_link(part, [each for each in parts if each.parent is part], flat, normal) for part in parts]


def _lumped(part: _Part, flat: np.ndarray, normal: Floats) -> tuple[float, complex, float]:
    """The mass of all its pieces, their centre from its joint, and their inertia about that."""
    pieces = [(each.mass, each.centre @ flat - part.place, normal @ each.inertia @ normal) for each in part.pieces]
    total = sum(mass for mass, _, _ in pieces)
    centre = sum(mass * place for mass, place, _ in pieces) / (total or 1)
    return total, centre, float(sum(own + mass * abs(place - centre) ** 2 for mass, place, own in pieces))


def _link(part: _Part, children: list[_Part], flat: np.ndarray, normal: Floats) -> Link:
    """It points to its first child's joint, or else to its mass centre. Its parent's must be made first."""
    joint, parent = part.joint, part.parent
    mass, centre, inertia = _lumped(part, flat, normal)
    tips = (*(each.place - part.place for each in children), centre, 0.1)
    tip, carrier = next(each for each in tips if abs(each) > 1e-9), parent.along if parent else 1
    part.along = tip / abs(tip) if part.turns else carrier
    if not children and part.turns:
        tip = _tool(part, flat, centre) or tip
    at = (part.place - parent.place) / carrier if parent else -1j * part.place
    com, rest = centre / part.along, cmath.phase(part.along) - cmath.phase(carrier)
    ends = joint.limits and sorted(rest + part.sign * each for each in joint.limits)
    return Link(
        length=abs(tip) if part.turns else max(abs(tip) / 10, 1e-3),
        mass=mass,
        com=(com.real, com.imag if abs(com.imag) > 1e-15 else 0.0),
        inertia=inertia,
        damping=joint.damping,
        name=_name(part),
        parent=_name(parent) if parent else "base",
        at=(at.real, at.imag),
        joint="revolute" if part.turns else "sliding",
        axis=None if part.turns else cmath.phase(part.axis @ flat / carrier),
        motor=joint.driven,
        friction=joint.friction or None,
        limits=(ends[0], ends[1]) if ends else None,
    )


def _tool(part: _Part, flat: np.ndarray, centre: complex) -> complex:
    """From its joint to the farthest link that is fixed to it, if that is as far as its mass centre. Otherwise 0."""
    farthest = max((complex(each @ flat - part.place) for each in part.frames.values()), key=abs)
    return farthest if abs(farthest) > max(abs(centre) - 1e-9, 1e-9) else 0j


def _add_frames(draft: Draft, parts: list[_Part], still: dict[str, Floats], flat: np.ndarray) -> None:
    """Each link's origin, and how far it has turned from where it is with every joint at zero."""

    def add(link: str, place: tuple[Expression, Expression], angle: Expression) -> None:
        for key, value, unit in zip(("x", "y", "angle"), (*place, angle), ("m", "m", "rad"), strict=True):
            draft.output(f"{link}.frame_{key}", value, unit)

    def placed(part: _Part, offset: complex) -> tuple[Expression, Expression]:
        """`offset` is from the joint, with every joint at zero."""
        angle, (down, right) = angles[part], (draft.constant(x) for x in (offset.real, offset.imag))
        x, y = (draft.outputs[f"{_name(part)}.joint_{axis}"] for axis in "xy")
        return x + down * ca.sin(angle) + right * ca.cos(angle), y - down * ca.cos(angle) + right * ca.sin(angle)

    for link, origin in still.items():
        add(link, (draft.constant((origin @ flat).imag), draft.constant(-(origin @ flat).real)), 0)
    angles: dict[_Part | None, Expression] = {None: 0}
    for part, joint in zip(parts, draft.structure.joints, strict=True):
        own = draft.states[joint.position] - draft.constant(cmath.phase(part.along))
        angles[part] = own if part.turns else angles[part.parent]
        for link, origin in part.frames.items():
            add(link, placed(part, origin @ flat - part.place), angles[part])
    # A tool need not be in line with its link, whose direction is that of its mass centre.
    for part in (part for part in parts if all(each.parent is not part for each in parts)):
        tool = _tool(part, flat, _lumped(part, flat, flat.real)[1])
        if tool and (not part.turns or abs(cmath.phase(tool / part.along)) > 1e-9):
            stems = [f"{_name(part)}.tip"] * part.turns + ["tip"] * (part is parts[-1])
            draft.outputs |= {
                f"{stem}_{axis}": x for stem in stems for axis, x in zip("xy", placed(part, tool), strict=True)
            }


def _name(part: _Part) -> str:
    return "base_link" if part.joint.child == "base" else part.joint.child


def _add_joint(draft: Draft, part: _Part, parts: list[_Part]) -> None:
    """The joint's own coordinate and speed as outputs, and its effort as an input, signed by its axis."""

    def state(each: _Part, order: int) -> str:
        joint = draft.structure.joints[parts.index(each)]
        return joint.rate if order else joint.position

    name = part.joint.name
    units = ("rad", "N*m") if part.turns else ("m", "N")
    carrier = next((each for each in part.line[1:] if each.turns), None) if part.turns else None
    zero = cmath.phase(part.along) - cmath.phase(carrier.along if carrier else 1) if part.turns else 0.0
    moved = [each for each in parts if each.turns and part in each.line] if part.turns else [part]
    position = f"{name}.position" if name == "t" or name in draft.units else name
    for order, key in enumerate((position, f"{name}.velocity")):
        weights = {state(part, order): part.sign} | ({state(carrier, order): -part.sign} if carrier else {})
        direction = {state(each, order): part.sign for each in moved}
        offset = 0.0 if order else -part.sign * zero
        draft.coordinate(key, Coordinate(weights, offset, direction), units[0] + "/s" * order)
    draft.values[state(part, 0)] = cmath.phase(part.along) if part.turns else 0.0
    if part.joint.driven:
        effort = draft.input(f"{name}.effort", units[1])
        if part.joint.effort > 0:
            most = draft.param(f"{name}.most_effort", part.joint.effort, units[1], positive)
            effort = clipped(effort, -most, most)
            draft.declare(Structure(limits={f"{name}.effort": f"{name}.most_effort"}))
        draft.connect(f"{_name(part)}.{'torque' if part.turns else 'force'}", part.sign * effort)
        draft.structure = replace(draft.structure, driven=False)
