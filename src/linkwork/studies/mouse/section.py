"""The keys of [mouse]."""

from typing import Annotated

from pydantic import BeforeValidator

from linkwork.errors import InputError
from linkwork.scenario.schema.fields import Metres, Section
from linkwork.units import to_si


def _sensor_places(given: object) -> object:
    if not isinstance(given, list) or not all(isinstance(each, list) and len(each) == 3 for each in given):
        raise InputError.of("sensors", "must list each as [forward, left, direction].")
    return [[to_si("sensors", x, unit) for x, unit in zip(each, ("m", "m", "rad"), strict=True)] for each in given]


class MouseSection(Section):
    cell: Metres = 0.18
    wall: Metres = 0.012
    reach: Metres = 0.3
    sensors: Annotated[list[list[float]], BeforeValidator(_sensor_places)] | None = None
