"""The sections that describe a System."""

from typing import Annotated, Any, Literal

from linkwork.scenario.schema.fields import ByName, Metres, Offset, Section, in_unit
from linkwork.units import GRAVITY


class MechanismSection(Section):
    gravity: Annotated[float, in_unit("m/s^2")] = GRAVITY
    base: Literal["fixed", "sliding", "moving", "free"] = "fixed"


class LinkSection(Section):
    name: str | None = None
    count: int | None = None
    shape: Literal["point", "rod", "plate", "disc", "slider", "general"] | None = None
    joint: Literal["revolute", "sliding"] | None = None
    parent: str | None = None
    at: Offset | None = None
    length: Metres | None = None
    radius: Metres | None = None
    width: Metres | None = None
    mass: Annotated[float, in_unit("kg")]
    com: Offset | None = None
    inertia: Annotated[float, in_unit("kg*m^2")] | None = None
    axis: Annotated[float, in_unit("rad")] | None = None
    damping: Annotated[float, in_unit("N*m*s/rad", "N*s/m")] | None = None
    stiffness: Annotated[float, in_unit("N*m/rad", "N/m")] | None = None
    rest: Annotated[float, in_unit("rad", "m")] | None = None
    motor: bool | None = None
    friction: Annotated[float | list[float], in_unit("N*m", "N")] | None = None
    limits: Annotated[list[float], in_unit("rad", "m")] | None = None


_Direction = str | list[float]
_Lengths = Annotated[list[float], in_unit("m")]


class BodySection(Section):
    name: str | None = None
    count: int | None = None
    shape: Literal["point", "rod", "cylinder", "box", "sphere", "general"] | None = None
    joint: Literal["revolute", "sliding", "universal", "ball", "free", "planar", "fixed"] | None = None
    parent: str | None = None
    at: Offset | None = None
    rpy: Annotated[list[float], in_unit("rad")] | None = None
    along: _Direction | None = None
    length: Metres | None = None
    radius: Metres | None = None
    size: _Lengths | None = None
    mass: Annotated[float, in_unit("kg")]
    com: Offset | None = None
    inertia: Annotated[float | list[float], in_unit("kg*m^2")] | None = None
    axis: _Direction | None = None
    second_axis: _Direction | None = None
    damping: Annotated[float, in_unit("N*m*s/rad", "N*s/m")] | None = None
    stiffness: Annotated[float, in_unit("N*m/rad", "N/m")] | None = None
    rest: Annotated[float, in_unit("rad", "m")] | None = None
    motor: bool | None = None
    max_effort: Annotated[float, in_unit("N*m", "N")] | None = None
    armature: Annotated[float, in_unit("kg*m^2", "kg")] | None = None
    friction: Annotated[float | list[float], in_unit("N*m", "N")] | None = None
    limits: Annotated[list[float], in_unit("rad", "m")] | None = None


class StructureSection(Section):
    angles: str | list[str] | None = None
    energy: str | None = None
    disturbances: str | list[str] | None = None


class EventSection(Section):
    when: str
    name: str | None = None
    direction: int | None = None
    stop: bool | int | None = None
    reset: ByName | None = None


class SystemSection(Section):
    name: str
    scenario: str | dict[str, Any]  # A file, an example, or the tables themselves.
    set: ByName | None = None


class UrdfSection(Section):
    file: str
    encoding: str | None = None
    floating: bool | None = None
    spatial: bool | None = None  # By default, only if it is not planar.
    args: dict[str, str | bool | int | float] | None = None  # For xacro.
