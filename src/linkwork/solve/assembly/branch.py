"""Following a branch of solutions while what is given changes.

Where two branches come close, the Jacobian's determinant has one sign on each. Where they truly cross, as a
parallelogram's do, it changes sign along each. So steps are shortened wherever the determinant falls fast: they then
follow a sharp bend, and go straight on through a crossing.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from linkwork.arrays import Bools, Floats, Indices
from linkwork.solve.assembly.closure import SLACK, Closure

# For some members, each at its share of the way: their equations, and these states with those that are given set.
Way: TypeAlias = Callable[[Indices, Floats, Floats], tuple[Closure, Floats]]
# The shortest step, as a share of the longest; and the least share of the determinant that a longer one may leave.
_SHORTEST, _STEEPEST = 2.0**-9, 0.4
# The most that an angle may differ from what the heading foretold.
_SURPRISE, _MOST_ROUNDS = 0.2, 1000


def followed(way: Way, start: Floats, angles: Bools, strides: int, heading: Floats | float) -> tuple[Floats, Bools]:
    """The positions at the end of the way, and which members met a stretch where they could not be assembled.

    `heading` is roughly how the states change over the whole way. It matters only if the start is at a crossing.
    """

    def solved(members: Indices, shares: Floats, guess: Floats) -> tuple[Floats, Floats, Bools]:
        (closure, guess), all_of = way(members, shares, guess), np.arange(len(members))
        found = closure.descended(all_of, guess, closure.stages[0], enough=1e-10)
        return found, *closure.normals(all_of, found, SLACK)

    going, shares, longest = np.arange(len(start)), np.zeros(len(start)), 1 / strides
    states, normals, blocked = solved(going, shares, start)
    steps, heading = np.full(len(start), longest * _SHORTEST), np.zeros_like(start) + heading
    opening = np.ones(len(start), dtype=bool)  # The first step only finds the heading.
    for _ in range(_MOST_ROUNDS):
        step = np.minimum(steps[going], 1 - shares[going])
        foretold = states[going] + heading[going] * step[:, None]
        found, new, open_ = solved(going, shares[going] + step, foretold)
        gentle = (kept_share(normals[going], new) > _STEEPEST) & (np.abs(found - foretold)[:, angles] < _SURPRISE).all(
            1
        )
        taken = gentle | open_ | blocked[going] | (step <= longest * _SHORTEST)
        steps[going] = np.where(opening[going], longest, np.minimum(step * np.where(taken, 2, 0.5), longest))
        moved, blocked[going[open_]] = going[taken], True
        heading[moved] = ((found - states[going]) / step[:, None])[taken] * ~blocked[moved, None]
        states[moved], normals[moved], opening[moved] = found[taken], new[taken], False
        shares[moved] += step[taken]
        if not len(going := going[shares[going] < 1 - 1e-9]):
            break
    return states, blocked


def kept_share(before: Floats, after: Floats) -> Floats:
    """Each Jacobian's determinant as a share of what it was. Redundant rows and free unknowns do not count."""
    floor = (1e-12 * np.square(before).sum(axis=(1, 2)) + 1e-200)[:, None, None] * np.eye(before.shape[1])
    (sign, size), (_, whole) = (np.linalg.slogdet(each @ before.mT + floor) for each in (after, before))
    return sign * np.exp(np.minimum(size - whole, 1))
