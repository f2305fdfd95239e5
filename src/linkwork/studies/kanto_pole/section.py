"""The keys of [kanto]."""

from typing import Literal

from linkwork.scenario.schema.fields import Metres, Number, Section


class KantoSection(Section):
    size: str = "owaka"
    model: Literal["flexible", "rigid", "spatial"] = "flexible"
    extensions: int = 0
    links: int | None = None
    bow: Number | None = None
    diameter: Metres | None = None
    wall: Metres | None = None
