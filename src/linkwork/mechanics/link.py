"""What the user describes: a link, with the joint that carries it."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias, TypedDict, Unpack, get_args

from linkwork.errors import InputError, check_optional, finite, not_negative, positive, unknown, warn
from linkwork.mechanics.part import Offset, checked_limits, pair
from linkwork.mechanics.planar.joints import Hinge, PlanarJoint, Slide
from linkwork.model.hybrid.friction import levels

Shape: TypeAlias = Literal["general", "point", "rod", "plate", "disc", "slider"]
JOINTS: dict[str, type[PlanarJoint]] = {"revolute": Hinge, "sliding": Slide}


class JointOptions(TypedDict, total=False):
    damping: float
    name: str | None
    parent: str | None
    at: Offset | None
    joint: Literal["revolute", "sliding"]
    axis: float | None
    stiffness: float | None
    rest: float
    motor: bool
    friction: float | tuple[float, float] | None
    limits: tuple[float, float] | None


class _OfShape(float):
    """A value that a shape has worked out, and works out anew in a copy of another size or mass."""


@dataclass(frozen=True)
class Link:
    """A rigid link, and the joint between it and its parent. SI units and radians.

    A link runs from its joint to its tip, `length` away. A point on it is a distance along that line, or a pair
    (along, across), where across is a quarter turn counter-clockwise from along.

    Args:
        length: from the joint to the tip.
        mass: may be zero if what the link carries gives it inertia.
        com: the mass centre; by default half-way along.
        inertia: about the mass centre.
        damping: the joint's torque (or force) for each unit of its speed.
        name: begins the names of its parameters and outputs; by default "link1", "link2", ...
        parent: an earlier link's name, or "base"; by default the link before.
        at: where the joint is on the parent; by default its tip. On the base it is (x, y).
        joint: "revolute" or "sliding". A sliding link keeps the orientation of its parent.
        axis: the direction of sliding, as an angle from the parent's own direction. The base hangs straight
            down, so the default, a quarter turn, slides along +x.
        stiffness: of a spring in the joint, which is slack when the joint's angle or travel is `rest`.
        motor: whether the joint is driven, by the input "<name>.torque" or "<name>.force".
        friction: the torque (or force) of dry friction in the joint, or a pair (static, sliding). It truly sticks.
        limits: (lower, upper) of the joint's angle or travel. Past them it meets a stiff, damped stop.
    """

    length: float
    mass: float
    com: Offset | None = None
    inertia: float = 0.0
    damping: float = 0.0
    _: KW_ONLY
    name: str | None = None
    parent: str | None = None
    at: Offset | None = None
    joint: Literal["revolute", "sliding"] = "revolute"
    axis: float | None = None
    stiffness: float | None = None
    rest: float = 0.0
    motor: bool = False
    friction: float | tuple[float, float] | None = None
    limits: tuple[float, float] | None = None
    # Set by the constructors below. A shape's mass centre and inertia follow its size and mass in a sweep.
    shape: Shape = field(default="general", repr=False)
    width: float | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.shape != "slider":
            positive("length", self.length)
        for key in ("mass", "inertia", "damping"):
            not_negative(key, getattr(self, key))
        check_optional(self, {"com": pair, "at": pair, "axis": finite, "width": positive})
        check_optional(self, {"stiffness": not_negative, "friction": levels, "limits": checked_limits})
        for key, known in (("joint", tuple(JOINTS)), ("shape", get_args(Shape))):
            if getattr(self, key) not in known:
                raise unknown(key, getattr(self, key), known, key=key)
        if self.axis is not None and self.joint != "sliding":
            raise InputError.of("axis", 'is for a joint that slides: add joint="sliding", or leave it out.')
        if finite("rest", self.rest) and self.stiffness is None:
            raise InputError.of("rest", "is where a spring is slack: give a stiffness too, or leave it out.")
        if self.width is not None and self.shape != "plate":
            warn(f'width has no effect on the shape "{self.shape}". Leave it out, or use Link.plate.')
        if self.shape != "general":
            self._take_from_shape()

    def _take_from_shape(self) -> None:
        spread = {"rod": self.length**2, "plate": self.length**2 + (self.width or self.length) ** 2}.get(self.shape, 0)
        length = 0.0 if self.shape == "slider" else self.length
        own = {"length": length, "com": length / 2 if spread else length, "inertia": self.mass * spread / 12}
        if self.shape == "disc":
            own |= {"com": 0.0, "inertia": self.mass * length**2 / 2}
        for key, value in own.items():
            given = getattr(self, key)
            if given and not isinstance(given, _OfShape) and math.dist(pair(key, given), (value, 0)) > 1e-9 * value:
                warn(f'{key} has no effect beside the shape "{self.shape}". To give your own, use Link with no shape.')
            if key != "length":
                object.__setattr__(self, key, _OfShape(value))

    @classmethod
    def point(cls, length: float, mass: float, **joint: Unpack[JointOptions]) -> Link:
        """A point mass at the tip of a massless rod."""
        return cls(length, mass, shape="point", **joint)

    @classmethod
    def rod(cls, length: float, mass: float, **joint: Unpack[JointOptions]) -> Link:
        """A thin uniform rod."""
        return cls(length, mass, shape="rod", **joint)

    @classmethod
    def plate(cls, length: float, mass: float, *, width: float | None = None, **joint: Unpack[JointOptions]) -> Link:
        """A uniform rectangle, square by default, with its joint and tip at the middles of opposite edges."""
        return cls(length, mass, shape="plate", width=width, **joint)

    @classmethod
    def disc(cls, radius: float, mass: float, **joint: Unpack[JointOptions]) -> Link:
        """A uniform disc, with its joint at the centre and its tip on the rim. Its length is its radius."""
        return cls(positive("radius", radius), mass, shape="disc", **joint)

    @classmethod
    def slider(cls, mass: float, **joint: Unpack[JointOptions]) -> Link:
        """A point mass on a sliding joint, such as a cart. Its tip is the mass itself."""
        joint.setdefault("joint", "sliding")
        return cls(0.0, mass, shape="slider", **joint)
