"""The keys of [jumper]."""

from typing import Annotated, Literal

from linkwork.scenario.schema.fields import Metres, Seconds, Section, in_unit


class JumperSection(Section):
    model: Literal["exact", "human"] = "exact"
    start: str | None = None
    mass: Annotated[float, in_unit("kg")] | None = None
    height: Metres | None = None
    delay: Seconds | None = None
    toe: bool | None = None
