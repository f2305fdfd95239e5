"""What the user describes in space: a body, with the joint that carries it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple, TypeAlias, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, check_optional, finite, not_negative, numbers, positive, unknown, warn
from linkwork.mechanics.part import Direction, Offset, Triple, checked_limits, direction, offset, triple
from linkwork.model.hybrid.friction import levels

JointKind: TypeAlias = Literal["revolute", "sliding", "universal", "ball", "free", "planar", "fixed"]
Shape: TypeAlias = Literal["general", "point", "rod", "cylinder", "box", "sphere"]

# What each kind of joint has no use for.
_OF_ONE_AXIS = ("axis", "rest", "friction")
_UNUSED = {
    "ball": (*_OF_ONE_AXIS, "second_axis"),
    "free": (*_OF_ONE_AXIS, "second_axis", "stiffness", "limits"),
    "planar": ("second_axis", "stiffness", "rest", "friction", "limits"),
    "fixed": (*_OF_ONE_AXIS, "second_axis", "stiffness", "limits", "damping", "motor", "armature"),
    "universal": (),
}
# The share by which the largest moment of inertia may exceed the sum of the others, since people round a flat plate's.
ROUNDED = 0.01
# Past half a turn a ball joint comes back from the other side, so one step could cross a stop that is near to that.
_WIDEST_CONE = 2.62


class Look(NamedTuple):
    """A solid that is only drawn. Its `size` is (x, y, z) for a box, and otherwise its diameter, again, and length."""

    kind: Literal["box", "cylinder", "sphere"]
    size: Triple
    at: Triple = (0.0, 0.0, 0.0)
    rpy: Triple = (0.0, 0.0, 0.0)
    colour: str | None = None


class BodyOptions(TypedDict, total=False):
    com: Offset | None
    damping: float
    name: str | None
    parent: str | None
    at: Offset | None
    rpy: Triple | None
    along: Direction
    joint: JointKind
    axis: Direction | None
    second_axis: Direction | None
    stiffness: float | None
    rest: float
    motor: bool
    max_effort: float | None
    armature: float
    friction: float | tuple[float, float] | None
    limits: tuple[float, float] | None


@dataclass(frozen=True)
class Body:
    """A rigid body in space, and the joint between it and its parent. SI units and radians.

    Its origin is its joint, and while that is at zero its axes are its parent's. A point on it is (x, y, z) in those
    axes, or a distance toward its tip. A direction is (x, y, z), or such as "x" and "-y".

    Args:
        length: from the joint to the tip.
        mass: may be zero if what the body carries gives it inertia.
        com: the mass centre; by default half-way to the tip.
        inertia: about the mass centre: one number, (xx, yy, zz), (xx, yy, zz, xy, xz, yz), or a 3 by 3 matrix.
        name: begins the names of its states, parameters and outputs; by default "body1", "body2", ...
        parent: an earlier body's name, or "base"; by default the body before.
        at: where the joint is on the parent; by default its tip.
        rpy: turns its axes from its parent's: about x, then y, then z of the parent, as in URDF.
        along: the direction of its tip. By default it hangs.
        joint: "revolute", "sliding", "universal", "ball", "free", "planar" or "fixed".
        axis: of the joint. A hinge's is "-y" by default, so that it swings toward +x as a Link does, and a slide's is
            "x". A planar joint's is the normal of its plane, by default "z".
        second_axis: of a universal joint, by default "x". It is fixed in the body, and the first in the parent.
        damping, stiffness, rest, motor, friction, limits: as for a `Link`, on each of the joint's axes. A ball's
            spring and limits act on the angle by which it has turned.
        max_effort: the motor's input acts only up to this, either way, and controllers know it.
        armature: inertia that only the joint's own motion feels, such as that of a rotor behind gears.
    """

    length: float
    mass: float
    com: Offset | None = None
    inertia: ArrayLike = 0.0
    damping: float = 0.0
    _: KW_ONLY
    name: str | None = None
    parent: str | None = None
    at: Offset | None = None
    rpy: Triple | None = None
    along: Direction = "-z"
    joint: JointKind = "revolute"
    axis: Direction | None = None
    second_axis: Direction | None = None
    stiffness: float | None = None
    rest: float = 0.0
    motor: bool = False
    max_effort: float | None = None
    armature: float = 0.0
    friction: float | tuple[float, float] | None = None
    limits: tuple[float, float] | None = None
    # Set by the constructors below. A shape's inertia follows its size and mass in a sweep.
    shape: Shape = field(default="general", repr=False)
    radius: float | None = field(default=None, repr=False)
    size: Triple | None = field(default=None, repr=False)
    # Set for a robot's file. A joint with a name has the states NAME and NAME.velocity, and the input NAME.effort.
    joint_name: str | None = field(default=None, repr=False)
    looks: Sequence[Look] = field(default=(), repr=False)
    trusted: bool = field(default=False, repr=False)  # Whether its moments of inertia may be those of no real body.

    def __post_init__(self) -> None:
        for key in ("com", "at", "rpy", "along", "axis", "second_axis", "limits", "friction"):
            if isinstance(given := getattr(self, key), list | np.ndarray) and np.ndim(np.array(given, object)):
                object.__setattr__(self, key, tuple(given))
        for key in ("length", "mass", "damping", "armature"):
            not_negative(key, getattr(self, key))
        if self.shape in ("point", "rod", "cylinder"):
            positive("length", self.length)
        for key, known in (("joint", get_args(JointKind)), ("shape", get_args(Shape))):
            if getattr(self, key) not in known:
                raise unknown(key, getattr(self, key), known, key=key)
        check_optional(self, dict.fromkeys(["along", "axis", "second_axis"], direction))
        check_optional(self, {"com": offset, "at": offset, "rpy": triple, "radius": positive, "size": _edges})
        check_optional(self, {"stiffness": not_negative, "friction": levels, "limits": checked_limits})
        check_optional(self, {"max_effort": positive})
        if self.shape != "general" and self.tensor.any():
            raise InputError.of("inertia", f'follows from the shape "{self.shape}". For your own, give no shape.')
        _require_possible(self.tensor, trusted=self.trusted)
        self._check_joint()
        if self.rpy and max(map(abs, self.rpy)) > 7:
            warn(f"rpy = {self.rpy} is taken as radians. If it is in degrees, convert it.")

    def _check_joint(self) -> None:
        for key in _UNUSED.get(self.joint, ["second_axis"]):
            if getattr(self, key):
                raise InputError.of(key, f"is not for a {self.joint} joint. Leave it out, or choose another joint.")
        if finite("rest", self.rest) and self.stiffness is None:
            raise InputError.of("rest", "is where a spring is slack: give a stiffness too, or leave it out.")
        if self.max_effort and not self.motor:
            raise InputError.of("max_effort", "is for a joint that is driven: give it a motor, or leave this out.")
        if self.joint == "universal" and np.linalg.norm(np.cross(*self.axes)) < 1e-3:
            raise InputError.of("second_axis", 'is parallel to the first. By default they are "-y" and "x".')
        if self.joint == "ball" and self.limits and not self.limits[0] <= 0 < self.limits[1] <= _WIDEST_CONE:
            problem = f"of a ball joint must be (0, an angle up to {_WIDEST_CONE} rad), but are {self.limits}."
            raise InputError.of("limits", problem)

    @property
    def axes(self) -> tuple[Floats, Floats]:
        """The joint's first and second, of length one."""
        usual = {"sliding": "x", "planar": "z"}.get(self.joint, "-y")
        second = "x" if self.second_axis is None else self.second_axis
        return direction("axis", usual if self.axis is None else self.axis), direction("second_axis", second)

    @property
    def tensor(self) -> Floats:
        """The `inertia` as a matrix."""
        given = numbers("inertia", self.inertia)
        if given.shape not in ((), (3,), (6,), (3, 3)) or not np.isfinite(given).all():
            forms = "one number, (xx, yy, zz), (xx, yy, zz, xy, xz, yz) or a 3 by 3 matrix"
            raise InputError.of("inertia", f"must be {forms}, but is {self.inertia!r:.200}.")
        if given.shape == (6,):
            return given[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
        return given if given.ndim == 2 else np.eye(3) * given

    @classmethod
    def point(cls, length: float, mass: float, *, radius: float | None = None, **joint: Unpack[BodyOptions]) -> Body:
        """A point mass at the tip of a massless rod; or with a `radius`, a solid ball there."""
        return cls(length, mass, shape="point", radius=radius, **joint)

    @classmethod
    def rod(cls, length: float, mass: float, **joint: Unpack[BodyOptions]) -> Body:
        """A thin uniform rod."""
        return cls(length, mass, shape="rod", **joint)

    @classmethod
    def cylinder(cls, length: float, mass: float, *, radius: float, **joint: Unpack[BodyOptions]) -> Body:
        """A solid cylinder from the joint to the tip. With `com` it lies elsewhere, as the disc of a top does."""
        return cls(length, mass, shape="cylinder", radius=positive("radius", radius), **joint)

    @classmethod
    def box(cls, size: Triple, mass: float, **joint: Unpack[BodyOptions]) -> Body:
        """A solid box with the edges (x, y, z). Its centre, which is its tip, is at the joint or at `com`."""
        return cls(0.0, mass, shape="box", size=_edges("size", size), **joint)

    @classmethod
    def sphere(cls, radius: float, mass: float, **joint: Unpack[BodyOptions]) -> Body:
        """A solid ball. Its centre, which is its tip, is at the joint or at `com`."""
        return cls(0.0, mass, shape="sphere", radius=positive("radius", radius), **joint)


def _edges(key: str, given: object) -> Triple:
    if min(edges := triple(key, given)) <= 0:
        raise InputError.of(key, f"must be three edges above zero, but is {edges}.")
    return edges


def impossibility(tensor: Floats) -> str | None:
    """Why no body could have this inertia, if that is so."""
    least, middle, most = moments = np.linalg.eigvalsh(tensor)
    told = "its principal moments are " + ", ".join(f"{each:.4g}" for each in moments)
    if least < -1e-9 * abs(moments).max():
        return f"{told}, and none can be below zero"
    return f"{told}, and none can exceed the sum of the others" if most > (1 + ROUNDED) * (least + middle) else None


def _require_possible(tensor: Floats, *, trusted: bool) -> None:
    if abs(tensor - tensor.T).max() > 1e-9 * abs(tensor).max():
        raise InputError.of("inertia", f"must be symmetric, but is {tensor.tolist()}.")
    if not trusted and (problem := impossibility(tensor)):
        raise InputError.of("inertia", f"is one that no body could have: {problem}. Check the numbers and their order.")
