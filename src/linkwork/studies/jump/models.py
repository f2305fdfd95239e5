"""`jumper`: the jumping bodies as Systems."""

from typing import Literal, TypedDict, Unpack

from linkwork.errors import InputError, unknown
from linkwork.model.system import System


class _Body(TypedDict, total=False):
    start: str
    mass: float
    height: float
    delay: float
    toe: bool


def jumper(model: Literal["exact", "human"] = "exact", **body: Unpack[_Body]) -> System:
    """A body that jumps, with its controller built in.

    "exact" is Kimura's three links, with the parameters "P1", "D1", ... It stops at the take-off.
    "human" has a foot, muscles and a delay, and lands. `body` may give its `start` ("squat" or "countermovement"),
    `mass`, `height`, `delay`, and `toe`.
    """
    from linkwork.studies.jump import human
    from linkwork.studies.jump.original import exact

    if model not in ("exact", "human"):
        raise unknown("model", model, ["exact", "human"], key="model")
    for key in body:
        if model != "human" or key not in _Body.__annotations__:
            raise InputError.of(key, f'is not for the model "{model}".')
    return exact.system() if model == "exact" else human.system(**body)
