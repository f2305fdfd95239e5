"""The lantern pole of the Akita Kanto festival: which model of it to build."""

import functools
from dataclasses import replace
from typing import Literal, TypeAlias, get_args

from linkwork.errors import InputError, count, finite, positive, unknown, warn
from linkwork.model.system import System
from linkwork.studies.kanto_pole.planar import flexible, rigid
from linkwork.studies.kanto_pole.pole import SIZES, Pieces, Pole, Size
from linkwork.studies.kanto_pole.spatial import in_space

Model: TypeAlias = Literal["flexible", "rigid", "spatial"]

_LINKS, _BOW = 8, 0.01
MOST_EXTENSIONS, MOST_LINKS = 6, 64


def kanto(
    size: str = "owaka",
    *,
    model: Model = "flexible",
    extensions: int = 0,
    links: int = _LINKS,
    bow: float = _BOW,
    diameter: float | None = None,
    wall: float | None = None,
) -> System:
    """A Kanto, upright, with the input "wind" and the outputs "tilt" and "tilt_rate", counter-clockwise from upright.

    The "rigid" model is one uniform stick on a fixed pivot, with the input "torque". The "flexible" one is pinned to a
    hand with the input "hand.acceleration", and also has the outputs "hand", "hand.speed", "hand.force" and "bend".
    The "spatial" one is that pole in space, with z up: the names of its hand, tilt and bend end in "_x" and "_y", and
    the wind blows toward the input "wind_direction", round from +x to +y.
    A run stops when the RMS tilt along the pole passes the parameter "fall", or the hand the parameter "reach".

    Args:
        size: "owaka", "chuwaka", "kowaka" or "yowaka".
        extensions: poles that are added at the foot, each a tenth of the official length.
        links: of the flexible pole.
        bow: how far the unloaded flexible pole is from straight, as a share of its length.
        diameter, wall: of the bamboo, in place of the assumed ones.
    """
    if size not in SIZES:
        raise unknown("size", size, SIZES, key="size")
    if model not in get_args(Model):
        raise unknown("model", model, get_args(Model), key="model")
    if extensions not in range(MOST_EXTENSIONS + 1):
        raise InputError.of("extensions", f"must be from 0 to {MOST_EXTENSIONS}, but is {extensions!r}.")
    if not 2 <= count("links", links) <= MOST_LINKS:
        raise InputError.of("links", f"must be from 2 to {MOST_LINKS}, but is {links}.")
    if model == "rigid" and (links, bow) != (_LINKS, _BOW):
        warn('links and bow have no effect on the rigid Kanto. Leave them out, or use model = "flexible".')
    tube = {
        key: positive(key, value) for key, value in {"diameter": diameter, "wall": wall}.items() if value is not None
    }
    return _built(replace(SIZES[size], **tube), model, extensions, int(links), finite("bow", bow))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=8)
def _built(size: Size, model: str, extensions: int, links: int, bow: float) -> System:
    pole = Pole(size, extensions)
    if model == "rigid":
        return rigid(pole)
    return (in_space if model == "spatial" else flexible)(Pieces(pole, links, bow))
