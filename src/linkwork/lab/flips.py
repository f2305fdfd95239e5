"""The flip map, a strip at a time."""

from collections.abc import Mapping

import numpy as np

from linkwork.analysis.maps import grid, sweep
from linkwork.arrays import Floats
from linkwork.draw.chaos import flip_pixels
from linkwork.errors import InputError, unwarned
from linkwork.lab.orders import Strip
from linkwork.model.system import System

# A strip takes some tens of milliseconds, which is how long work goes on for a page that has moved on.
_PIXELS, HORIZON = 4096, 100
# For a pixel. An ordinary one takes some hundreds.
MOST_STEPS = 10_000
_HIGH = np.linspace(2, 2.5, 8)  # Angles that are tried first: enough to use the same kernel as a strip.


def strip(system: System, params: Mapping[str, float], inputs: Mapping[str, float], order: Strip) -> bytes:
    """RGBA, from the lowest row up. One thread does it, which leaves the others to the views that are running."""
    angles, half = system.structure.swinging[:2], order.width / 2
    if len(angles) < 2 or order.first >= order.size:
        raise InputError("a strip needs a mechanism with two turning links, and a first row within its size.")
    axes = grid(angles, (order.x - half, order.x + half, order.y - half, order.y + half), order.size)

    def mapped(across: Floats, up: Floats) -> Floats:
        given = {"x0": system.structure.at_rest, "params": params, "inputs": inputs, "max_steps": MOST_STEPS}
        with unwarned():
            chosen = dict(zip(angles, (across, up), strict=True))
            return sweep(system, chosen, "flip", HORIZON, threads=1, progress=False, **given).values  # type: ignore[arg-type]

    if not order.first and np.isnan(mapped(_HIGH, _HIGH)).all():
        raise InputError("with these values the motion is too fast or too stiff to map here. Use linkwork map.")
    across, up = axes.values()
    return flip_pixels(mapped(across, up[order.first :][: _PIXELS // order.size]), HORIZON).tobytes()
