"""Many small systems of equations at once, by Levenberg and Marquardt's method."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats

# Gives, for the members with these numbers at these unknowns, the residuals and their Jacobians, all scaled to 1.
Residuals: TypeAlias = Callable[[NDArray[np.intp], Floats], tuple[Floats, Floats]]
_MOST_ROUNDS, _CLOSED = 200, 4e-16


def least_squares(residuals: Residuals, start: Floats, enough: float = 0.0) -> Floats:
    """Where each member's residuals are least, or are small `enough`, from `start` (members, unknowns).

    The damping starts as large as the residual. So the steps go downhill to the nearest root, and do not leap to
    another. Unknowns that the equations leave free move as little as they must.
    """
    x, going = start.copy(), np.arange(len(start))
    (r, slopes), caution = residuals(going, x), np.ones(len(x))
    for _ in range(_MOST_ROUNDS):
        size = np.linalg.norm(r, axis=1)
        keep = (size > max(enough, _CLOSED)) & (caution < 1e4) & np.isfinite(size + slopes.sum(axis=(1, 2)))
        going, r, slopes, caution, size = (each[keep] for each in (going, r, slopes, caution, size))
        if not len(going):
            break
        normal = slopes @ slopes.mT
        damping = caution * size + 1e-15 * np.trace(normal, axis1=1, axis2=2)
        step = slopes.mT @ np.linalg.solve(normal + damping[:, None, None] * np.eye(r.shape[1]), r[..., None])
        trial = x[going] - step[..., 0]
        new, new_slopes = residuals(going, trial)
        hoped = size**2 - np.square(r - (slopes @ step)[..., 0]).sum(axis=1)
        gained = size**2 - np.square(new).sum(axis=1)
        better = gained > 0
        x[going[better]], r[better], slopes[better] = trial[better], new[better], new_slopes[better]
        caution *= np.where(gained > 0.75 * hoped, 0.25, np.where(gained > 0.25 * hoped, 1.0, 4.0))
        # What is left is rounding, or a gap that will not close.
        caution[(~better & (size < 1e-13)) | ((hoped < 1e-9 * size**2) & (size > 1e-13))] = np.inf
    return x
