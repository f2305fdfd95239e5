"""A robot as its file describes it, whatever the format. Frames are 4 by 4 transforms."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.units import GRAVITY

# The link that is the ground. A file need not declare it.
WORLD = "world"
Kind: TypeAlias = Literal["revolute", "prismatic", "fixed", "floating", "planar", "ball"]


@dataclass(frozen=True)
class Inertial:
    """In the link's frame, and about the mass centre."""

    mass: float = 0.0
    centre: Floats = field(default_factory=lambda: np.zeros(3))
    inertia: Floats = field(default_factory=lambda: np.zeros((3, 3)))


class Visual(NamedTuple):
    """Its `size` is that of the box around it. A cylinder lies along z."""

    kind: Literal["box", "cylinder", "sphere"]
    size: Floats
    origin: Floats
    colour: str | None


class Mimic(NamedTuple):
    """A joint's position is `multiplier` times that of the `leader`, plus `offset`."""

    leader: str
    multiplier: float
    offset: float

    def at(self, leading: float) -> float:
        return self.multiplier * leading + self.offset


@dataclass(frozen=True)
class Joint:
    name: str
    kind: Kind
    parent: str
    child: str
    origin: Floats
    axis: Floats = field(default_factory=lambda: np.eye(3)[0])
    damping: float = 0.0
    friction: float = 0.0
    limits: tuple[float, float] | None = None
    effort: float = 0.0  # The most that its motor gives. Zero is no limit.
    driven: bool = False
    mimic: Mimic | None = None
    stiffness: float = 0.0
    rest: float = 0.0
    armature: float = 0.0
    start: float = 0.0
    pose: Floats | None = None  # The start of a floating joint.

    @property
    def has_one_axis(self) -> bool:
        return self.kind in ("revolute", "prismatic")


@dataclass(frozen=True)
class Robot:
    links: dict[str, Inertial]
    joints: list[Joint]
    visuals: dict[str, list[Visual]] = field(default_factory=dict)
    format: Literal["URDF", "MJCF"] = "URDF"
    gravity: tuple[float, float, float] = (0.0, 0.0, -GRAVITY)
    left_out: Sequence[str] = ()  # What the file has beyond this, in words.

    @property
    def roots(self) -> list[str]:
        """The links that no joint carries."""
        carried = {joint.child for joint in self.joints}
        named = dict.fromkeys([*self.links, *(joint.parent for joint in self.joints)])
        return [name for name in named if name not in carried]

    def descending(self) -> list[Joint]:
        """Its joints, depth first, and otherwise in the file's order."""
        below, parents = defaultdict[str, list[Joint]](list), dict[str, Joint]()
        for joint in self.joints:
            if parents.setdefault(joint.child, joint) is not joint:
                raise InputError(f'joint "{joint.name}" closes a loop: link "{joint.child}" has two parents.')
            below[joint.parent].append(joint)
        found, waiting = list[Joint](), [joint for joint in reversed(self.joints) if joint.parent not in parents]
        while waiting:
            found.append(waiting.pop())
            waiting += reversed(below[found[-1].child])
        if stranded := parents.keys() - {joint.child for joint in found}:
            raise InputError(f'it must be a tree, but link "{min(stranded)}" hangs from a ring of joints.')
        return found


def transform(place: Floats | None = None, turn: Floats | None = None) -> Floats:
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = np.eye(3) if turn is None else turn, 0 if place is None else place
    return frame


def capsule(radius: float, length: float, origin: Floats, colour: str | None) -> list[Visual]:
    ends = (origin @ transform(np.array([0, 0, way * length / 2])) for way in (1, -1))
    balls = (Visual("sphere", np.full(3, 2 * radius), end, colour) for end in ends)
    return [Visual("cylinder", np.array([2 * radius, 2 * radius, length]), origin, colour), *balls]


def colour_of(rgba: Floats) -> str:
    return "#" + bytes(round(255 * share) for share in np.clip(rgba[:3], 0, 1)).hex()


def unused(name: str, taken: Container[str]) -> str:
    """The name, with as many underscores after it as set it apart."""
    while name in taken:
        name += "_"
    return name
