"""Forces that inputs put on points of links: a push, and the drag of the wind."""

from __future__ import annotations

import itertools
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

import casadi as ca

from linkwork.errors import not_negative, unknown
from linkwork.mechanics.assembly import Assembly
from linkwork.mechanics.part import At, ForceElement
from linkwork.model.printed_form import Letter
from linkwork.model.settings import Setting
from linkwork.model.structure import Structure

AIR_DENSITY = 1.2


@dataclass(frozen=True)
class Force(ForceElement):
    """A force on a point of a link. Its components are the inputs "<name>.x" and "<name>.y", and in space ".z".

    Args:
        name: begins the names of its inputs.
        link: the name of the link that it pushes.
        at: the point on that link; by default its tip.
        frame: "world", or "link" for a force that turns with the link: x along it and y across.
            In space, they are the body's own axes.
    """

    name: str
    link: str
    _: KW_ONLY
    at: At = None
    frame: Literal["world", "link"] = "world"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame not in ("world", "link"):
            raise unknown("frame", self.frame, ["world", "link"], key="frame")

    def _add_to(self, assembly: Assembly) -> None:
        body = assembly.body(self.link, f'force "{self.name}"', "force")
        force = assembly.vector(*(assembly.draft.input(f"{self.name}.{axis}", "N") for axis in assembly.axes))
        assembly.lettered += [(Letter("F", f"{self.name},{axis}"), force[n]) for n, axis in enumerate(assembly.axes)]
        assembly.loads[body].push(
            body.from_world(force) if self.frame == "world" else force, assembly.point(body, self.at)
        )


@dataclass(frozen=True)
class Drag(ForceElement):
    """Air drag on a point of a link: half the density, times `area`, times the square of its speed through the air.

    It adds the input "wind", the air's speed along +x, and the parameters "air_density" and "<link>.drag_area".
    In space, the input "wind_y" is the air's speed along +y.

    Args:
        link: the name of the link.
        area: the frontal area times the drag coefficient.
        at: the point on that link; by default its mass centre.
    """

    link: str
    area: Annotated[float, Setting("m^2", not_negative)]
    _: KW_ONLY
    at: At = None

    def _add_to(self, assembly: Assembly) -> None:
        draft, body = assembly.draft, assembly.body(self.link, "drag", "drag")
        winds = ("wind", "wind_y") if assembly.in_space else ("wind",)
        if "wind" not in draft.inputs:
            for name in winds:
                draft.input(name, "m/s")
            draft.declare(Structure(disturbances=winds))
            draft.param("air_density", AIR_DENSITY, "kg/m^3", not_negative)
        names = (f"{body.name}.drag_area{number if number > 1 else ''}" for number in itertools.count(1))
        area = draft.param(next(name for name in names if name not in draft.params), self.area, "m^2", not_negative)
        point = body.com if self.at is None else assembly.point(body, self.at)
        air = assembly.vector(*map(draft.inputs.get, winds)) - body.velocity_of(point)
        # Without the tiny term, the slope in still air would be 0 / 0.
        speed = ca.sqrt(ca.sumsqr(air) + 1e-200)
        assembly.lettered.append((Letter("u", body.name), speed))
        assembly.loads[body].push(body.from_world(air) * (draft.params["air_density"] * area / 2 * speed), point)
