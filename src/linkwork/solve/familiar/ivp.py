"""`solve_ivp`: SciPy's call and result, on the compiled engine."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError, count, finite, warn
from linkwork.model.events import Events, as_events
from linkwork.model.system import Trigger
from linkwork.model.tracing.user_function import StateChanged, UserFunction
from linkwork.solve.familiar import substitutes
from linkwork.solve.familiar.calls import MOST_STATES, Call, NotNative, names_for, require
from linkwork.solve.methods.tableaux import TABLEAUX
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import Run
from linkwork.solve.settings import Settings

_METHODS = {"RK23": "rk23", "RK45": "rk45", "DOP853": "dop853", "rk45": "rk45", "dop853": "dop853", "stiff": "stiff"}
_METHODS |= {name: name for name in substitutes.METHODS}
_OPTIONS = {"rtol", "atol", "max_step", "first_step", "max_steps"}
_KNOWN_OPTIONS = f"the options are {sorted(_OPTIONS)}"
_FOR_JACOBIANS = {"stiff": {"jac"}, **substitutes.OPTIONS}
_MESSAGES = {
    Outcome.REACHED_END: "The solver successfully reached the end of the integration interval.",
    Outcome.STOPPED: "A termination event occurred.",
}


class OdeResult(dict[str, Any]):
    """SciPy's result fields, as attributes and as keys."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    __setattr__ = dict.__setitem__

    def __repr__(self) -> str:
        with np.printoptions(edgeitems=2, threshold=10, precision=4):
            return "\n".join(f"{name:>9}: " + str(value).replace("\n", "\n" + " " * 11) for name, value in self.items())


def solve_ivp(
    fun: Callable[..., object],
    t_span: Sequence[float],
    y0: ArrayLike,
    method: str | type = "RK45",
    t_eval: ArrayLike | None = None,
    dense_output: bool = False,
    events: Events = None,
    vectorized: bool = False,
    args: Sequence[object] | None = None,
    **options: Any,
) -> Any:
    """`scipy.integrate.solve_ivp`, with the same arguments, defaults and result, but compiled.

    RK23, RK45 and DOP853 take SciPy's steps. Radau, BDF and LSODA take other steps, at no larger an error, and
    `method="stiff"` is our own. Events that SciPy would step over are found. The option `max_steps` raises the limit
    after which a run is given up. Any other call is passed to SciPy.
    """
    limit = options.pop("max_steps", None)
    try:
        start, settings = _native_request(t_span, y0, method, t_eval, options)
        require(args is None or isinstance(args, Iterable), "args must be a tuple")
        size, extras = len(start), () if args is None else tuple(args)
        arrange = _as_column if vectorized else substitutes.as_lsoda_gives if method == "LSODA" else _as_row
        strict = method in substitutes.METHODS
        derivative = UserFunction(fun, arrange, names_for(size), size, size, extras, watched=True, strict=strict)
        conditions, triggers = _events(events, derivative)
        most = None if limit is None else count("max_steps", limit)
        run = Call([derivative, *conditions], triggers, start, settings, most, bool(dense_output)).solved()
        if run.outcome == Outcome.STEP_LIMIT and limit is None and method in substitutes.METHODS:
            warn(f"the compiled run {run.message} SciPy's own {method} is tried, at its looser tolerance.")
            raise NotNative
    except (NotNative, StateChanged) as reason:
        if method == "stiff":
            raise InputError(f'method="stiff" cannot take this call: {reason}. SciPy\'s "Radau" may.') from None
        if isinstance(reason, StateChanged):
            warn(f"{reason}, which under SciPy changes the solution, so SciPy solves it. To have it compiled, copy y.")
    else:
        if run.outcome.failed or run.stiffness:
            warn(run.message)
        result = _result(run, events is not None)
        if method in substitutes.METHODS and not len(result.t):  # SciPy's has lists then.
            result.update(t=[], y=[])
        return result
    from scipy.integrate import solve_ivp as scipys

    return scipys(fun, t_span, y0, method, t_eval, dense_output, events, vectorized, args, **options)


def _native_request(
    t_span: Sequence[float], y0: ArrayLike, method: object, t_eval: ArrayLike | None, options: dict[str, Any]
) -> tuple[Floats, Settings]:
    require(isinstance(method, str) and method in _METHODS, "the method")
    others = {name for name, value in options.items() if value is not None} - _OPTIONS
    require(not others or others <= _FOR_JACOBIANS.get(str(method), set()), _KNOWN_OPTIONS)
    try:
        (t0, until), start = map(float, t_span), np.asarray(y0)
        rtol = float(options.get("rtol", 1e-3))
        max_step = float(options.get("max_step", math.inf))
        atol = np.asarray(options.get("atol", 1e-6), dtype=float)
        first_step = options.get("first_step")
        times = None if t_eval is None else np.array(t_eval, dtype=float)
    except (TypeError, ValueError) as error:
        raise NotNative(error) from None
    require(start.ndim == 1 and start.dtype.kind in "fiub" and np.isfinite(start).all(), "y0 must be finite and real")
    most = substitutes.MOST_STATES if method in substitutes.METHODS else MOST_STATES
    require(0 < len(start) <= most, f"y0 must have from 1 to {most} states")
    require(math.isfinite(t0) and abs(until - t0) > 0, "t_span must not be empty")
    require(atol.shape in ((), start.shape) and (atol >= 0).all() and max_step > 0, "atol or max_step is out of range")
    require(first_step is None or 0 < first_step <= abs(until - t0), "first_step is out of range")
    if times is not None:
        clocks = np.concatenate([[t0], times.ravel(), [until]]) * math.copysign(1, until - t0)
        gaps = np.diff(clocks)
        require(times.ndim == 1 and times.size and (gaps >= 0).all() and gaps[1:-1].all(), "t_eval must follow t_span")
    if finite("rtol", rtol) < (least := 100 * sys.float_info.epsilon):
        warn(f"rtol is too small; like SciPy, this uses {least:.3g}.")
    ours, steps = _METHODS[str(method)], (None, max(rtol, least), atol, max_step, first_step)
    settings = Settings(t0, until, ours, *steps, times=times, predicts=ours == "stiff")
    return start.astype(float), settings


def _events(given: Events, derivative: UserFunction) -> tuple[list[UserFunction], list[Trigger]]:
    try:
        events = as_events(given)
    except InputError as error:
        if error.key == "stop":  # A function's `terminal`.
            raise NotNative(error) from None
        raise
    conditions, triggers = [], []
    for number, event in enumerate(events):
        if not callable(event.when) or event.reset:
            raise InputError("solve_ivp takes events as functions. For text or a reset, use ode and simulate.")
        conditions.append(derivative._replace(function=event.when, arrange=_as_row, size=1))
        triggers.append(Trigger(f"event{number}", event.direction, int(event.stop), at_start=True))
    return conditions, triggers


def _as_row(flat: NDArray[np.generic]) -> tuple[object, object]:
    return flat[0], flat[1:]


def _as_column(flat: NDArray[np.generic]) -> tuple[object, object]:
    return flat[0], flat[1:, None]


def _dense(run: Run) -> Callable[[ArrayLike], Floats] | None:
    if run._pieces is None or not len(run._pieces):
        return None
    from linkwork.solve.familiar.dense import OdeSolution

    return OdeSolution(run._pieces, run.t_end, run.final)


def _result(run: Run, watched: bool) -> OdeResult:
    settings, attempts, pieces = run.settings, run.steps + run.rejected, run._pieces
    t, y = run.t, run.x
    if settings.times is not None and run.t_end not in settings.times:
        t, y = (t, y) if run.t_end == settings.until else (t[:-1], y[:-1])
    tableau, logs = TABLEAUX.get(settings.method), list(run.events.values())
    extra_stages = len(tableau.a) - tableau.last if tableau and (logs or pieces is not None) else 0
    return OdeResult(
        message=_MESSAGES.get(run.outcome, run.message),
        success=not run.outcome.failed,
        status=-1 if run.outcome.failed else int(run.outcome == Outcome.STOPPED),
        t=np.array(t),
        y=np.array(y).T,
        sol=_dense(run),
        t_events=[log.t for log in logs] if watched else None,
        y_events=[log.x if len(log.t) else np.empty(0) for log in logs] if watched else None,
        nfev=1 + (settings.first_step is None) + attempts * (tableau.last if tableau else 9) + run.steps * extra_stages,
        njev=0 if tableau else attempts,
        nlu=0 if tableau else attempts,
    )
