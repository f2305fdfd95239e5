"""All that the page can ask of a session. A name in an order only ever picks from what the server already has."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Number: TypeAlias = Annotated[float, Field(ge=-1e100, le=1e100)]
Name: TypeAlias = Annotated[str, Field(max_length=200)]
FileKind: TypeAlias = Literal["toml", "csv", "gif"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class _Seen(_Strict):
    """With the page's viewpoint, if its scene is in space."""

    azimuth: Number | None = None
    elevation: Number | None = None


class Open(_Strict):
    view: Name


class Plain(_Strict):
    do: Literal["reset", "defaults", "trust", "close"]


class Advance(_Strict):
    """A tick is a hundredth of a second of playback. `steer` is the user's own command."""

    do: Literal["advance"]
    ticks: Annotated[int, Field(ge=0, le=20)]
    steer: Annotated[float, Field(ge=-1, le=1)] = 0.0


class Change(_Strict):
    do: Literal["set"]
    name: Name
    value: Number


class Drag(_Seen):
    """To a place across and up in the picture, in the scene's own units."""

    do: Literal["drag"]
    handle: Annotated[int, Field(ge=0)]
    x: Number
    y: Number


class Place(_Strict):
    """At rest, at a point of the flip map."""

    do: Literal["place"]
    x: Number
    y: Number


class Push(_Seen):
    do: Literal["push"]
    way: Literal[-1, 1]


class Switch(_Strict):
    do: Literal["switch"]
    controller: Name


class Draw(_Strict):
    """Start again with other gusts and noise. The scenario's own are number zero."""

    do: Literal["draw"]
    number: Annotated[int, Field(ge=0, le=10**6)]


class Seek(_Strict):
    do: Literal["seek"]
    chapter: Annotated[int, Field(ge=0)]


class Strip(_Strict):
    """Some rows, from `first` up, of a flip map of `size` by `size` over a square about (x, y)."""

    do: Literal["strip"]
    x: Annotated[float, Field(ge=-1000, le=1000)]
    y: Annotated[float, Field(ge=-1000, le=1000)]
    width: Annotated[float, Field(ge=1e-9, le=100)]
    size: Annotated[int, Field(ge=2, le=1024)]
    first: Annotated[int, Field(ge=0)]


class Save(_Seen):
    do: Literal["save"]
    kind: FileKind


Order: TypeAlias = Plain | Advance | Change | Drag | Place | Push | Switch | Draw | Seek | Strip | Save
ORDER: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="do")])
