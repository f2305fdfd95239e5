"""`solve_ivp`: SciPy's call and result, on the compiled engine."""

import functools
import math
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError, count, finite, warn
from linkwork.model.draft import Draft
from linkwork.model.events import Event, Events, as_events
from linkwork.model.system import System, Trigger
from linkwork.model.tracing.tape import TooLarge
from linkwork.model.tracing.traced_function import TracedFunction, trace, warn_of_calls
from linkwork.model.tracing.user_function import StateChanged, UserFunction
from linkwork.solve.methods.tableaux import TABLEAUX
from linkwork.solve.outcome import Outcome
from linkwork.solve.requests import single_job
from linkwork.solve.results import Run, solve_one
from linkwork.solve.settings import Settings, usual_limit
from linkwork.solve.verification import corrected

_METHODS = {"RK23": "rk23", "RK45": "rk45", "DOP853": "dop853", "rk45": "rk45", "dop853": "dop853", "stiff": "stiff"}
_OPTIONS = {"rtol", "atol", "max_step", "first_step", "max_steps"}
# Past this, a vectorised function under SciPy does as well, and nothing need be compiled.
_MOST_STATES = 2000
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
    """`scipy.integrate.solve_ivp`, with the same arguments, defaults, steps and result, but compiled.

    RK23, RK45 and DOP853 run natively, and so does `method="stiff"`. Events that SciPy would step over are found.
    The option `max_steps` raises the limit after which a run is given up. Any other call is passed to SciPy.
    """
    try:
        start, settings = _native_request(t_span, y0, method, t_eval, options)
        _require(isinstance(args, Iterable | None), "args must be a tuple")
        watched, extras = _events(events), tuple(() if args is None else args)
        solve = functools.partial(_solve, watched, start, settings, options.get("max_steps"), dense_output)
        run = solve(_traced(fun, watched, start, settings, extras, vectorized))
        if traced_functions := corrected(run):
            run = solve(traced_functions)
    except (_NotNative, StateChanged) as reason:
        if method == "stiff":
            raise InputError(f'method="stiff" cannot take this call: {reason}. SciPy\'s "Radau" may.') from None
        if isinstance(reason, StateChanged):
            warn(f"{reason}, which under SciPy changes the solution, so SciPy solves it. To have it compiled, copy y.")
    else:
        warn_of_calls(run.system.traced_functions)
        if run.outcome.failed or run.stiffness:
            warn(run.message)
        return _result(run, events is not None)
    from scipy.integrate import solve_ivp as scipys

    options.pop("max_steps", None)
    return scipys(fun, t_span, y0, method, t_eval, dense_output, events, vectorized, args, **options)


def _solve(
    events: list[Event],
    start: Floats,
    settings: Settings,
    limit: int | None,
    dense: bool,
    traced_functions: list[TracedFunction],
) -> Run:
    if any(traced.callback for traced in traced_functions):
        # One that is called may change what another reads, so none may keep the numbers that it saw.
        traced_functions = [traced.called() for traced in traced_functions]
    system = _system(traced_functions, events, len(start))
    span = abs(settings.until - settings.t0)
    limit = usual_limit(system, span, settings.max_step) if limit is None else count("max_steps", limit)
    return solve_one(single_job(system, replace(settings, max_steps=limit), start, {}), pieces=bool(dense))


class _NotNative(Exception):
    """The call is one for SciPy, to solve or to refuse in its own words."""


def _require(condition: object, what: str) -> None:
    if not condition:
        raise _NotNative(what)


def _native_request(
    t_span: Sequence[float], y0: ArrayLike, method: object, t_eval: ArrayLike | None, options: dict[str, Any]
) -> tuple[Floats, Settings]:
    _require(isinstance(method, str) and method in _METHODS, "the method")
    others = {name for name, value in options.items() if value is not None} - _OPTIONS
    _require(others <= ({"jac"} if method == "stiff" else set()), f"the options are {sorted(_OPTIONS)}")
    try:
        (t0, until), start = map(float, t_span), np.asarray(y0)
        rtol = float(options.get("rtol", 1e-3))
        max_step = float(options.get("max_step", math.inf))
        atol = np.asarray(options.get("atol", 1e-6), dtype=float)
        first_step = options.get("first_step")
        times = None if t_eval is None else np.array(t_eval, dtype=float)
    except (TypeError, ValueError) as error:
        raise _NotNative(error) from None
    _require(start.ndim == 1 and start.dtype.kind in "fiub" and np.isfinite(start).all(), "y0 must be finite and real")
    _require(0 < len(start) <= _MOST_STATES, f"y0 must have from 1 to {_MOST_STATES} states")
    _require(math.isfinite(t0) and abs(until - t0) > 0, "t_span must not be empty")
    _require(atol.shape in ((), start.shape) and (atol >= 0).all() and max_step > 0, "atol or max_step is out of range")
    _require(first_step is None or 0 < first_step <= abs(until - t0), "first_step is out of range")
    if times is not None:
        clocks = np.concatenate([[t0], times.ravel(), [until]]) * math.copysign(1, until - t0)
        gaps = np.diff(clocks)
        _require(times.ndim == 1 and times.size and (gaps >= 0).all() and gaps[1:-1].all(), "t_eval must follow t_span")
    if finite("rtol", rtol) < (least := 100 * sys.float_info.epsilon):
        warn(f"rtol is too small; like SciPy, this uses {least:.3g}.")
    settings = Settings(
        t0, until, _METHODS[str(method)], None, max(rtol, least), atol, max_step, first_step, times=times
    )
    return start.astype(float), settings


def _events(given: Events) -> list[Event]:
    try:
        return as_events(given)
    except InputError as error:
        if error.key == "stop":  # A function's `terminal`.
            raise _NotNative(error) from None
        raise


def _as_row(flat: NDArray[np.generic]) -> tuple[object, object]:
    return flat[0], flat[1:]


def _as_column(flat: NDArray[np.generic]) -> tuple[object, object]:
    return flat[0], flat[1:, None]


def _traced(
    fun: Callable[..., object],
    events: list[Event],
    start: Floats,
    settings: Settings,
    extras: tuple[object, ...],
    vectorized: bool,
) -> list[TracedFunction]:
    size, point = len(start), np.concatenate([[settings.t0], start])
    names = ("t", *(f"y[{index}]" for index in range(size)))
    functions = [UserFunction(fun, _as_column if vectorized else _as_row, names, size, size, extras, watched=True)]
    for event in events:
        if not callable(event.when) or event.reset:
            raise InputError("solve_ivp takes events as functions. For text or a reset, use ode and simulate.")
        functions.append(UserFunction(event.when, _as_row, names, size, 1, extras, watched=True))
    traced_functions = [trace(function, point, span=None) for function in functions]
    _require(
        settings.method == "stiff" or not isinstance(traced_functions[0].obstacle, TooLarge),
        "the function is too large",
    )
    return traced_functions


_TEMPLATES: dict[Hashable, System] = {}


def _system(traced_functions: list[TracedFunction], events: list[Event], size: int) -> System:
    """A trace with the same structure as an earlier one needs only its numbers put in, which is far quicker."""
    triggers = [Trigger(f"event{n}", each.direction, int(each.stop), at_start=True) for n, each in enumerate(events)]
    key = (size, *(traced.structure for traced in traced_functions), *(trigger.behaviour for trigger in triggers))
    if (template := _TEMPLATES.get(key)) is None:
        draft = Draft()
        for name in traced_functions[0].names[1:]:
            draft.state(name)
        # Without breakpoints, since SciPy has none and its steps are promised.
        rates, *conditions = (traced.express(draft, breakpoints=False) for traced in traced_functions)
        draft.rates = dict(zip(draft.states, rates, strict=True))
        draft.events = [(trigger, each[0], None) for trigger, each in zip(triggers, conditions, strict=True)]
        if len(_TEMPLATES) >= 64:
            _TEMPLATES.clear()
        template = _TEMPLATES[key] = replace(draft.finish(), traced_functions=())
    constants = (*template.constants[:2], *(value for traced in traced_functions for value in traced.constants))
    return replace(template, constants=constants, traced_functions=tuple(traced_functions))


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
