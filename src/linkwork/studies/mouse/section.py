"""The keys of [mouse]."""

from typing import Annotated

from pydantic import BeforeValidator

from linkwork.errors import InputError
from linkwork.scenario.schema.fields import Metres, Section, in_unit
from linkwork.units import to_si


def _places(key: str, third: str, unit: str) -> BeforeValidator:
    """Of things that are fixed to the body: forward of the axle, to the left, and a third quantity in this unit."""

    def convert(given: object) -> list[list[float]]:
        if not isinstance(given, list) or not all(isinstance(each, list) and len(each) == 3 for each in given):
            raise InputError.of(key, f"must list each as [forward, left, {third}].")
        return [[to_si(key, *pair) for pair in zip(each, ("m", "m", unit), strict=True)] for each in given]

    return BeforeValidator(convert)


class MouseSection(Section):
    cell: Metres = 0.18
    wall: Metres = 0.012
    reach: Metres = 0.3
    sensors: Annotated[list[list[float]], _places("sensors", "direction", "rad")] | None = None
    bumpers: Annotated[list[list[float]], _places("bumpers", "radius", "m")] | None = None
    crash_speed: Annotated[float, in_unit("m/s")] | None = None
