"""How far a Kanto is bent, and what ends its run, in the plane and in space alike."""

import math
from collections.abc import Sequence

import casadi as ca

from linkwork.errors import positive
from linkwork.model.draft import Draft, Expression, column


def stop_when_fallen(draft: Draft, tilts: Sequence[Expression]) -> None:
    """Each link's tilt is an angle, or in space two."""
    fall = draft.param("fall", math.radians(30), "rad", positive)
    draft.stop_when("fallen", sum(map(ca.sumsqr, tilts)) / len(tilts) - fall**2)


def stop_when_out_of_reach(draft: Draft, hand: Expression) -> None:
    draft.stop_when("out of reach", ca.sumsqr(hand) - draft.param("reach", 1.5, "m", positive) ** 2)


def bend(draft: Draft, links: int, axes: str) -> Expression:
    """The middle's distance from the chord, seen with the first of two `axes` to the right and the second up."""
    foot, top, middle = (
        column(draft.outputs[f"{point}_{axis}"] for axis in axes)
        for point in ("pole1.joint", f"pole{links}.tip", f"pole{links // 2}.tip")
    )
    chord, offset = top - foot, middle - foot
    return (chord[0] * offset[1] - chord[1] * offset[0]) / ca.norm_2(chord)


def report_top(draft: Draft, links: int, axes: str) -> None:
    """As the tip, which would otherwise be that of the last lantern."""
    draft.outputs |= {f"tip_{axis}": draft.outputs[f"pole{links}.tip_{axis}"] for axis in axes}
