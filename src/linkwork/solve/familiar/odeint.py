"""`odeint`: SciPy's older call, on the compiled engine."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats
from linkwork.errors import warn
from linkwork.model.tracing.user_function import StateChanged, UserFunction
from linkwork.solve.familiar import substitutes
from linkwork.solve.familiar.calls import Call, NotNative, names_for, require
from linkwork.solve.outcome import Outcome
from linkwork.solve.settings import SPARE_STEPS, Settings

_TOLERANCE = 1.49012e-8


def odeint(
    func: Callable[..., object],
    y0: ArrayLike,
    t: ArrayLike,
    args: tuple[object, ...] = (),
    Dfun: Callable[..., object] | None = None,
    col_deriv: int = 0,
    full_output: int = 0,
    ml: int | None = None,
    mu: int | None = None,
    rtol: ArrayLike | None = None,
    atol: ArrayLike | None = None,
    tcrit: ArrayLike | None = None,
    h0: float = 0.0,
    hmax: float = 0.0,
    hmin: float = 0.0,
    ixpr: int = 0,
    mxstep: int = 0,
    mxhnil: int = 0,
    mxordn: int = 12,
    mxords: int = 5,
    printmessg: int = 0,
    tfirst: bool = False,
) -> Any:
    """`scipy.integrate.odeint`, with the same arguments and result, but compiled. `func` takes (y, t, *args).

    It takes other steps than LSODA, at no larger an error. If the run breaks down it warns, and the later rows are NaN.
    The Jacobian comes from `func` itself. A call that asks for LSODA's own workings is passed to SciPy.
    """
    try:
        workings = full_output, hmin, ixpr, mxhnil, printmessg, mxordn != 12, mxords != 5, tcrit is not None
        require(not any(workings) and isinstance(args, tuple), "the options")
        start, settings = _request(y0, t, rtol, atol, h0, hmax)
        size, arrange = len(start), substitutes.as_lsoda_gives if tfirst else _state_first
        function = UserFunction(func, arrange, names_for(size), size, size, args, watched=True, strict=True)
        asked = mxstep * np.size(t)  # Its limit is for each interval.
        run = Call([function], (), start, settings, asked if asked > SPARE_STEPS else None).solved()
    except (NotNative, StateChanged) as reason:
        if isinstance(reason, StateChanged):
            warn(f"{reason}, which under SciPy changes the solution, so SciPy solves it. To have it compiled, copy y.")
        from scipy.integrate import odeint as scipys

        steps = tcrit, h0, hmax, hmin, ixpr, mxstep, mxhnil, mxordn, mxords
        return scipys(func, y0, t, args, Dfun, col_deriv, full_output, ml, mu, rtol, atol, *steps, printmessg, tfirst)
    if not run.outcome.failed:
        return np.ascontiguousarray(run.x)
    hint = " For max_steps, odeint has mxstep, which counts for each interval." * (run.outcome == Outcome.STEP_LIMIT)
    warn(f"{run.message}{hint} The later rows are NaN.")
    rows = np.full((np.size(t), size), math.nan)
    rows[: len(run.x) - 1] = run.x[:-1]
    rows[0] = start
    return rows


def _state_first(flat: NDArray[np.generic]) -> Sequence[object]:
    return substitutes.as_lsoda_gives(flat)[::-1]


def _request(
    y0: ArrayLike, t: ArrayLike, rtol: ArrayLike | None, atol: ArrayLike | None, first: float, longest: float
) -> tuple[Floats, Settings]:
    start, times = np.array(y0, ndmin=1), np.asarray(t)
    require(start.ndim == times.ndim == 1 and {start.dtype.kind, times.dtype.kind} <= set("fiub"), "y0 and t")
    require(0 < len(start) <= substitutes.MOST_STATES and np.isfinite(start).all() and len(times), "y0 and t")
    times = times.astype(float)
    t0, until = float(times[0]), float(times[-1])
    require(0 < abs(until - t0) < math.inf and (np.diff(times) * (until - t0) >= 0).all(), "t must be in order")
    relative, absolute = (np.asarray(_TOLERANCE if each is None else each, dtype=float) for each in (rtol, atol))
    require(not relative.ndim and 1e-14 <= relative < 1, "rtol")
    require(absolute.shape in ((), start.shape) and (absolute >= 0).all(), "atol")
    require(longest >= 0 and 0 <= first / (until - t0) <= 1, "h0 and hmax")
    steps = longest or math.inf, abs(first) or None
    return start.astype(float), Settings(t0, until, "LSODA", None, float(relative), absolute, *steps, times=times)
