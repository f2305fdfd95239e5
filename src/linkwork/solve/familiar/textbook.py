"""One plain Runge-Kutta step, for people who write their own loop."""

from collections.abc import Callable
from typing import Any

import numpy as np


def rk4(f: Callable[..., Any], t: float, h: float, y: Any, *args: Any) -> Any:
    """Return y at t + h, by one classical step of y' = f(t, y, *args). `y` is a number, a list or an array."""
    scalar = np.isscalar(y)
    y = y if scalar else np.asarray(y)

    def rate(time: float, state: Any) -> Any:
        # A copy, since f may hand back the same array each time.
        return f(time, state, *args) if scalar else np.array(f(time, state, *args))

    k1 = rate(t, y)
    k2 = rate(t + h / 2, y + h / 2 * k1)
    k3 = rate(t + h / 2, y + h / 2 * k2)
    k4 = rate(t + h, y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
