"""Our methods in the place of SciPy's implicit ones, at tolerances that leave no larger an error."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from linkwork.solve.settings import Settings

METHODS = ("Radau", "BDF", "LSODA")
# They are for finding the Jacobian. Ours is exact, and comes from the function itself.
OPTIONS = {"Radau": {"jac", "jac_sparsity"}, "BDF": {"jac", "jac_sparsity"}, "LSODA": {"jac", "lband", "uband"}}
# Past this, compiling and factorising take longer than SciPy's whole solve.
MOST_STATES = 100
# Of the numbers in a function's tables, which have about four for each knot. Landing on more takes too long.
LONGEST_LOCATED = 8200
_TIGHTEST = 5e-15
# At looser tolerances DOP853's steps are too long to draw a curve through.
_LOOSE = 1e-6


def as_lsoda_gives(flat: NDArray[np.generic]) -> tuple[object, object]:
    """The time and the state. Its time is Python's own float, whose comparisons subtract as integers do."""
    return flat[0].item(), flat[1:]


def attempts(method: str, asked: Settings) -> list[Settings]:
    """The settings to solve with. The next is for when one stops at stiffness.

    The shares come from the problems of `tests/solve/test_substitutes.py`, with a margin.
    """
    if method == "Radau":  # Its error estimate is two orders below its result, so it does far better than asked.
        return [_tightened(asked, "stiff", 0.02 * min(asked.rtol, 1e-3) ** 0.25)]
    stiff = _tightened(asked, "stiff", 0.03)
    if method == "BDF":
        return [stiff]
    explicit = ("rk45", 0.001) if asked.rtol > _LOOSE else ("dop853", 0.003)
    return [_tightened(asked, *explicit, stops_if_stiff=True), stiff]


def _tightened(asked: Settings, method: str, share: float, *, stops_if_stiff: bool = False) -> Settings:
    share = max(share, _TIGHTEST / asked.rtol)
    rtol, atol = asked.rtol * share, np.multiply(asked.atol, share)
    return replace(asked, method=method, rtol=rtol, atol=atol, predicts=True, stops_if_stiff=stops_if_stiff)
