"""Follow a curve by pseudo-arclength, and find where its stability changes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from linkwork.analysis.periodic.curve import Curve, Linearised, Stability, newton
from linkwork.analysis.periodic.shooting import Shooting
from linkwork.arrays import Floats

Kind: TypeAlias = Literal["fold", "period_doubling", "torus", "hopf", "branch"]

# Steps along the curve, in units of the sizes.
_FIRST, _LONGEST, _SHORTEST = 2e-3, 2e-2, 1e-8
# The least cosine between the tangents of two steps; and the most by which a growth near zero may change in one.
_STRAIGHT, _STEADY = 0.98, 0.5
# Changes this near to each other are one, as those of the direction and of a multiplier are at a fold.
_LOCATED, _SAME = 1e-10, 1e-5


class Stalled(Exception):
    """No step is short enough."""


class Station(NamedTuple):
    """A solution, with the unit tangent there in units of the sizes. `kind` tells a bifurcation."""

    curve: Curve
    found: Linearised
    tangent: Floats
    stability: Stability
    kind: Kind | None = None

    @property
    def value(self) -> float:
        return float(self.found.y[-1])

    @property
    def signature(self) -> tuple[int, bool, bool, bool]:
        """How many grow; whether an odd number of those are real and above zero, and below zero; and its direction."""
        growing = self.stability.telling[self.stability.growths > 0]
        real = growing.real[growing.imag == 0]
        return len(growing), bool((real > 0).sum() % 2), bool((real < 0).sum() % 2), bool(self.tangent[-1] > 0)


def norm(curve: Curve, change: Floats) -> float:
    return float(np.sqrt(_weights(curve) @ change**2))


def _weights(curve: Curve) -> Floats:
    """All the segments of an orbit together count as one state does."""
    weights = np.ones(len(curve.sizes))
    if isinstance(curve, Shooting):
        weights[:-2] /= len(curve.shares)
    return weights


def station(curve: Curve, found: Linearised, heading: Floats) -> Station:
    """Its tangent points the way of `heading`."""
    right = np.append(np.zeros(len(found.residual)), 1.0)
    tangent = curve.solved(found.jacobian, heading * _weights(curve), right)
    return Station(curve, found, tangent / (norm(curve, tangent) or 1), curve.stability(found))


def _corrected(start: Station, guess: Floats, *, fixed: bool = False) -> tuple[Station, int] | None:
    """On the plane through `guess` at right angles to the tangent, or at a `fixed` value. Also Newton's rounds."""
    curve = start.curve
    found, rounds = newton(curve, guess, None if fixed else start.tangent * _weights(curve), patient=False)
    if rounds is None or found.resets != start.found.resets:
        return None
    return station(curve, found, start.tangent), rounds


def _follows(start: Station, end: Station, length: float) -> bool:
    """Whether the step was short enough to be sure that it is still the same curve, and missed nothing."""
    curve = start.curve
    bent = start.tangent * _weights(curve) @ end.tangent < _STRAIGHT
    strayed = norm(curve, (end.found.y - start.found.y) / curve.sizes) > 2 * length
    before, after = (np.sort(np.tanh(each.stability.growths)) for each in (start, end))
    return curve.trusts(end.stability) and not (
        bent or strayed or (length > 1e-4 and abs(after - before).max(initial=0) > _STEADY)
    )


def _step(start: Station, length: float, goal: float) -> tuple[Station, float]:
    """The next station, at the goal if that is within reach; and the length for the step after it."""
    while length >= _SHORTEST:
        ahead = start.curve.sizes * start.tangent * length
        ends = start.kind is None and (start.value - goal) * (start.value + ahead[-1] - goal) <= 0
        guess = start.found.y + ahead * ((goal - start.value) / ahead[-1] if ends else 1)
        guess[-1] = goal if ends else guess[-1]
        found = _corrected(start, guess, fixed=ends)
        sound = found and (start.kind or _follows(start, found[0], length))
        if found and sound and (start.value - goal) * (found[0].value - goal) >= 0:
            return found[0], min(length * (1.6 if found[1] <= 3 else 1), _LONGEST)
        length /= 2
    raise Stalled


def _between(start: Station, low: Station, high: Station, share: float) -> Station | None:
    found = _corrected(start, low.found.y + share * (high.found.y - low.found.y))
    return found and found[0]


def _distance(first: Station, second: Station) -> float:
    return norm(first.curve, (second.found.y - first.found.y) / first.curve.sizes)


def _bifurcations(start: Station, end: Station) -> Iterator[Station]:
    """By bisection, which needs no test function for each kind, and is not misled by the crossing of another curve."""
    before = start
    for _ in range(8):
        if before.signature == end.signature:
            return
        low, high = before, end
        while _distance(low, high) > _LOCATED and (middle := _between(start, low, high, 0.5)):
            if not _distance(low, middle) < _distance(low, high) > _distance(middle, high):
                break
            low, high = (middle, high) if middle.signature == before.signature else (low, middle)
        room = _distance(high, end)
        after = (_between(start, high, end, _SAME / room) if room > 2 * _SAME else None) or end
        # Where the value has all but ceased to change, the sign of its change is noise.
        upright = max(abs(start.tangent[-1]), abs(end.tangent[-1])) < 1e3 * start.curve.flow.noise
        if (kind := _kind(before, after)) and not (upright and before.signature[:3] == after.signature[:3]):
            yield low._replace(kind="fold" if upright and kind == "branch" else kind, tangent=before.tangent)
        before = after


def _kind(before: Station, after: Station) -> Kind | None:
    growing, above, below, turns = (old != new for old, new in zip(before.signature, after.signature, strict=True))
    if below:
        return "period_doubling"
    if above or turns:
        return "fold" if above and turns else "branch"
    if not growing:
        return None
    most = max((before.stability, after.stability), key=lambda each: (each.growths > 0).sum())
    critical = most.telling[np.where(most.growths > 0, most.growths, np.inf).argmin()]
    if abs(critical.imag) > 1e-6 * abs(critical):
        return "torus" if isinstance(before.curve, Shooting) else "hopf"
    # Two real ones cross together, as they do under a symmetry.
    return "period_doubling" if critical.real < 0 and isinstance(before.curve, Shooting) else "branch"


def stations(start: Station, goal: float) -> Iterator[Station]:
    """All that follow, up to the one at the goal. From a bifurcation, the first step is not looked into."""
    length, origin = _FIRST, start.value
    while start.value != goal:
        end, length = _step(start, length, goal)
        if start.kind is None:
            yield from _bifurcations(start, end)
        yield end
        curve, y, heading = end.curve.adapted(end.found, end.tangent * end.curve.sizes)
        curve = curve.with_reach(max(curve.sizes[-1], abs(end.value - origin)))
        heading = heading / curve.sizes
        if y is end.found.y:
            start = end._replace(curve=curve, tangent=heading / norm(curve, heading))
        else:
            start = station(curve, newton(curve, y, patient=False)[0], heading)
