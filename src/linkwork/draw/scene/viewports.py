"""The viewport that suits some runs."""

from collections.abc import Sequence
from typing import Any

from linkwork.arrays import Floats
from linkwork.draw.run_groups import RunGroups
from linkwork.draw.scene.choice import shows_space
from linkwork.draw.scene.framing import Framing
from linkwork.draw.scene.space.viewpoint import USUAL, Viewpoint
from linkwork.draw.scene.space.viewport import SpatialViewport
from linkwork.draw.scene.viewport import Viewport


def viewport_of(
    runs: RunGroups, phase: Sequence[str] | None, poses: Floats, trail: Floats, viewpoint: Viewpoint = USUAL
) -> Framing[Any]:
    """`poses` and `trail` are times. Planar runs among spatial ones are drawn in space too."""
    if shows_space(runs.systems, phase):
        return SpatialViewport(runs, poses, trail, viewpoint)
    return Viewport(runs, phase, poses, trail)
