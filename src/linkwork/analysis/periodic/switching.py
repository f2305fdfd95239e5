"""From a bifurcation onto the other branch that passes through it."""

from dataclasses import replace

import numpy as np

from linkwork.analysis.forcing import Period
from linkwork.analysis.periodic.arclength import Station, norm
from linkwork.analysis.periodic.curve import Curve, Linearised, Stability
from linkwork.analysis.periodic.floquet import by_size
from linkwork.analysis.periodic.shooting import Shooting
from linkwork.arrays import Floats
from linkwork.errors import InputError

_SEGMENTS = 8


def departure(point: Station, size: float) -> Station:
    """The point itself, heading along the new branch. `size` is that of the value that changes."""
    if point.kind == "torus":
        raise InputError("the motion that begins at a torus point is not periodic. See it in a section or a diagram.")
    curve = point.curve.with_reach(size)
    y, along = point.found.y, point.tangent * point.curve.sizes
    if point.kind == "hopf":
        return _cycle(point, curve)
    if point.kind == "period_doubling" and isinstance(curve, Shooting):
        curve, y = _doubled(curve, y)
        along = np.append(np.zeros(len(y) - 1), 1.0)  # The doubled orbits set off with no change of the value.
    found, along = curve.at(y), along / curve.sizes
    # Two directions solve the equations here. The new one is at right angles to the old.
    heading = np.linalg.svd(np.vstack([found.jacobian, along / np.linalg.norm(along)]))[2][-1]
    return _heading(point, curve, found, heading, curve.stability(found))


def _heading(point: Station, curve: Curve, found: Linearised, heading: Floats, stability: Stability) -> Station:
    return Station(curve, found, heading / norm(curve, heading), stability, point.kind)


def _doubled(curve: Shooting, y: Floats) -> tuple[Shooting, Floats]:
    """Twice round, as one orbit."""
    nodes = curve.nodes(y)
    again = nodes + curve.turns(curve.path(y, curve.edges(y)[-1:])[0, curve.flow.active] - nodes[0])
    forcing = curve.forcing and Period(2 * curve.forcing.multiple, curve.forcing.cycle)
    longer = replace(curve, forcing=forcing, sizes=curve.sizes * np.append(np.ones(nodes.size), [2, 1]))
    twice = longer.with_shares(np.append(curve.shares, curve.shares + 1) / 2)
    return twice, np.append([nodes, again], y[-2:] * [2, 1])


def _cycle(point: Station, rest: Curve) -> Station:
    """The small oscillation of the mode that is neither damped nor growing."""
    flow, spans, x = rest.flow, rest.sizes[:-1], point.found.y[:-1]
    slopes = flow.rate_slopes(flow.job.settings.t0, x, rest.columns(point.found.y, 1), rest.sizes)[1]
    rates, modes = np.linalg.eig(slopes[:, :-1] * spans / spans[:, None])
    critical = np.where(rates.imag > 1e-6 * abs(rates).max(), abs(rates.real), np.inf).argmin()
    period, shares = 2 * np.pi / rates[critical].imag, np.arange(_SEGMENTS) / _SEGMENTS

    sizes = np.append(np.tile(spans, _SEGMENTS), [period, rest.sizes[-1]])
    curve = Shooting(flow, sizes, shares, np.zeros(len(x), dtype=bool), None)
    swing = np.outer(np.exp(2j * np.pi * shares), modes[:, critical]).real
    found = curve.at(np.append(np.tile(x, _SEGMENTS), [period, point.value]))
    # It does not move yet, so its multipliers are those of the rest.
    multipliers = by_size(np.exp(period * point.stability.numbers))
    return _heading(point, curve, found, np.append(swing, [0, 0]), point.stability._replace(numbers=multipliers))
