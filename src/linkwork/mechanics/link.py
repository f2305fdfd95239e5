"""What the user describes: links, each with the joint that carries it, and forces."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from linkwork.errors import InputError, check_optional, finite, not_negative, positive, unknown
from linkwork.model.friction import levels

Offset = float | tuple[float, float]


def pair(key: str, offset: Offset) -> tuple[float, float]:
    """An offset as (along, across)."""
    if isinstance(offset, tuple | list):
        if len(offset) != 2:
            raise InputError(f"{key} must be a distance or a pair (along, across), but is {offset!r}.", key=key)
        return finite(key, offset[0]), finite(key, offset[1])
    return finite(key, offset), 0.0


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
    shape: Literal["general", "point", "rod", "plate", "slider"] = field(default="general", repr=False)
    width: float | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.shape != "slider":
            positive("length", self.length)
        for key in ("mass", "inertia", "damping"):
            not_negative(key, getattr(self, key))
        check_optional(self, {"com": pair, "at": pair, "axis": finite, "width": positive})
        check_optional(self, {"stiffness": not_negative, "friction": levels})
        if self.limits is not None:
            ends = [finite("limits", end) for end in self.limits] if isinstance(self.limits, tuple | list) else []
            if len(ends) != 2 or ends[0] > ends[1]:
                raise InputError(f"limits must be (lower, upper), in that order, but is {self.limits}.", key="limits")
        if self.joint not in ("revolute", "sliding"):
            raise unknown("joint", self.joint, ["revolute", "sliding"], key="joint")
        if self.axis is not None and self.joint != "sliding":
            raise InputError('axis is for a joint that slides: add joint="sliding", or leave it out.', key="axis")
        if finite("rest", self.rest) and self.stiffness is None:
            raise InputError("rest is where a spring is slack: give a stiffness too, or leave it out.", key="rest")

    @classmethod
    def point(cls, length: float, mass: float, **joint: Any) -> Link:
        """A point mass at the tip of a massless rod."""
        return cls(length, mass, length, 0.0, shape="point", **joint)

    @classmethod
    def rod(cls, length: float, mass: float, **joint: Any) -> Link:
        """A thin uniform rod."""
        length, mass = positive("length", length), not_negative("mass", mass)
        return cls(length, mass, length / 2, mass * length**2 / 12, shape="rod", **joint)

    @classmethod
    def plate(cls, length: float, mass: float, *, width: float | None = None, **joint: Any) -> Link:
        """A uniform rectangle, square by default, with its joint and tip at the middles of opposite edges."""
        length, mass = positive("length", length), not_negative("mass", mass)
        across = length if width is None else positive("width", width)
        return cls(length, mass, length / 2, mass * (length**2 + across**2) / 12, shape="plate", width=width, **joint)

    @classmethod
    def slider(cls, mass: float, **joint: Any) -> Link:
        """A point mass on a sliding joint, such as a cart. Its tip is the mass itself."""
        return cls(0.0, mass, 0.0, 0.0, shape="slider", **{"joint": "sliding", **joint})

    @property
    def sliding_direction(self) -> tuple[float, float]:
        """(along, across) in the parent. Rounded, so that a quarter turn has no stray 6e-17 in it."""
        angle = math.pi / 2 if self.axis is None else self.axis
        along, across = (0.0 if abs(part) < 1e-15 else part for part in (math.cos(angle), math.sin(angle)))
        return along, across


@dataclass(frozen=True)
class Force:
    """A force on a point of a link. Its components are the inputs "<name>.x" and "<name>.y", in newtons.

    Args:
        name: begins the names of its inputs.
        link: the name of the link that it pushes.
        at: the point on that link; by default its tip.
        frame: "world", or "link" for a force that turns with the link: x along it and y across.
    """

    name: str
    link: str
    _: KW_ONLY
    at: Offset | None = None
    frame: Literal["world", "link"] = "world"

    def __post_init__(self) -> None:
        check_optional(self, {"at": pair})
        if self.frame not in ("world", "link"):
            raise unknown("frame", self.frame, ["world", "link"], key="frame")


@dataclass(frozen=True)
class Drag:
    """Air drag on a point of a link: half the density, times `area`, times the square of its speed through the air.

    It adds the input "wind", the air's speed along +x, and the parameters "air_density" and "<link>.drag_area".

    Args:
        link: the name of the link.
        area: the frontal area times the drag coefficient.
        at: the point on that link; by default its mass centre.
    """

    link: str
    area: float
    _: KW_ONLY
    at: Offset | None = None

    def __post_init__(self) -> None:
        not_negative("area", self.area)
        check_optional(self, {"at": pair})


@dataclass(frozen=True)
class Contact:
    """A point of a link that the ground holds up and grips. The ground never pulls.

    The ground is the line through (0, "ground.height") that rises at the angle "ground.slope". Both are parameters,
    and zero at first.

    Args:
        name: begins the names of its parameters, its outputs, and its events "landing" and "lift_off".
        link: the name of the link.
        at: the point on that link; by default its tip.
        friction: the coefficient.
        sink: how far the point sinks in under the mechanism's whole weight on Earth.
        damping: the share by which the force grows for each m/s of sinking. Less makes it bouncier.
    """

    name: str
    link: str
    _: KW_ONLY
    at: Offset | None = None
    friction: float = 0.8
    sink: float = 1e-3
    damping: float = 5.0

    def __post_init__(self) -> None:
        for key, rule in {"friction": not_negative, "sink": positive, "damping": positive}.items():
            rule(key, getattr(self, key))
        check_optional(self, {"at": pair})
