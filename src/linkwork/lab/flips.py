"""The flip map, a strip at a time."""

from collections.abc import Mapping

from linkwork.analysis.maps import grid, sweep
from linkwork.draw.chaos import flip_pixels
from linkwork.errors import InputError
from linkwork.lab.orders import Strip
from linkwork.model.system import System

# A strip takes some tens of milliseconds, which is how long work goes on for a page that has moved on.
_PIXELS, HORIZON = 4096, 100


def strip(system: System, params: Mapping[str, float], inputs: Mapping[str, float], order: Strip) -> bytes:
    """RGBA, from the lowest row up. One thread does it, which leaves the others to the views that are running."""
    angles, half = system.structure.swinging[:2], order.width / 2
    if len(angles) < 2 or order.first >= order.size:
        raise InputError("a strip needs a mechanism with two turning links, and a first row within its size.")
    axes = grid(angles, (order.x - half, order.x + half, order.y - half, order.y + half), order.size)
    axes[angles[1]] = axes[angles[1]][order.first :][: _PIXELS // order.size]
    rest = system.structure.at_rest
    found = sweep(system, axes, "flip", HORIZON, x0=rest, params=params, inputs=inputs, threads=1, progress=False)
    return flip_pixels(found.values, HORIZON).tobytes()
