"""The sections that describe a System."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from linkwork.errors import InputError
from linkwork.scenario.schema.fields import ByName, Metres, Number, Offset, Seconds, Section, in_unit
from linkwork.units import GRAVITY, to_si


class MechanismSection(Section):
    gravity: Annotated[float, in_unit("m/s^2")] = GRAVITY
    base: Literal["fixed", "sliding", "moving", "free"] = "fixed"


class LinkSection(Section):
    name: str | None = None
    count: int | None = None
    shape: Literal["point", "rod", "plate", "slider", "general"] | None = None
    joint: Literal["revolute", "sliding"] | None = None
    parent: str | None = None
    at: Offset | None = None
    length: Metres | None = None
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


class ForceSection(Section):
    name: str
    link: str
    at: Offset | None = None
    frame: Literal["world", "link"] | None = None


class DragSection(Section):
    link: str
    area: Annotated[float, in_unit("m^2")]
    at: Offset | None = None


class ContactSection(Section):
    name: str
    link: str
    at: Offset | None = None
    friction: Number | None = None
    sink: Metres | None = None
    damping: Annotated[float, in_unit("s/m")] | None = None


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


class KantoSection(Section):
    size: str = "owaka"
    model: Literal["flexible", "rigid"] = "flexible"
    extensions: int = 0
    links: int | None = None
    bow: Number | None = None
    diameter: Metres | None = None
    wall: Metres | None = None


class JumperSection(Section):
    model: Literal["exact", "human"] = "exact"
    start: str | None = None
    mass: Annotated[float, in_unit("kg")] | None = None
    height: Metres | None = None
    delay: Seconds | None = None
    toe: bool | None = None


def _sensor_places(given: object) -> object:
    if not isinstance(given, list) or not all(isinstance(each, list) and len(each) == 3 for each in given):
        raise InputError.of("sensors", "must list each as [forward, left, direction].")
    return [[to_si("sensors", x, unit) for x, unit in zip(each, ("m", "m", "rad"), strict=True)] for each in given]


class MouseSection(Section):
    cell: Metres = 0.18
    wall: Metres = 0.012
    reach: Metres = 0.3
    sensors: Annotated[list[list[float]], BeforeValidator(_sensor_places)] | None = None


class UrdfSection(Section):
    file: str
