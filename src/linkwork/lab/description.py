"""What every view tells the page before anything moves."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from linkwork import common_units
from linkwork.draw.scene.space.kinds import TONES
from linkwork.draw.scene.space.viewpoint import Viewpoint
from linkwork.model.scene import Shape, in_space, is_spatial
from linkwork.model.system import System

TICK = 0.01  # Seconds of playback, or as near as whole fixed steps come.


def described(
    system: System, names: list[str], scene: Sequence[Shape], viewpoint: Viewpoint, period: float, speed: float
) -> dict[str, Any]:
    """`period` is the time in a tick, and `speed` the time in a second of playback."""
    toned = (replace(shape, colour=shape.colour or TONES.get(shape.kind)) for shape in in_space(scene))
    return {
        "names": names,
        "units": {name: system.units.get(name, "") for name in names} | {"t": "s"},
        "knownUnits": common_units.table(),
        "states": system.states,
        "scene": list(map(asdict, toned if is_spatial(scene) else scene)),
        "viewpoint": viewpoint._asdict() if is_spatial(scene) else None,
        "scaled": bool(system.scene),
        "period": period,
        "speed": speed,
    }
