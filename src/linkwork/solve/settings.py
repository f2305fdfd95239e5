"""The span, the method and the output times of a run, checked."""

import math
import sys
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, count, finite, numbers, positive, require_memory, show_time, unknown, warn
from linkwork.model.system import System
from linkwork.solve.methods import taylor
from linkwork.solve.methods.gauss import STAGES
from linkwork.solve.methods.tableaux import TABLEAUX, Tableau, taylor_growth
from linkwork.solve.options import RunOptions, SolverOptions, StepOptions
from linkwork.solve.switching import warn_of_unlocated

METHODS = ("euler", "rk4", "rk45", "dop853", "taylor", "stiff", *STAGES)
FIXED_STEP = ("euler", "rk4", *STAGES)
RTOL, ATOL = 1e-9, 1e-12

# The options of `simulate` that other functions pass on: how to step, how far to let it go, and when.
STEPPING = tuple(key for key in StepOptions.__annotations__ if key != "max_step")  # Which a Stepper does not take.
SOLVING = tuple(SolverOptions.__annotations__)
SCHEDULING = tuple(key for key in RunOptions.__annotations__ if key not in SOLVING)
# The attempts that a member is allowed, beyond those that its fixed or longest step makes certain.
SPARE_STEPS = 5_000_000
# A run of more steps than the first takes hours, and is refused as a slip unless an event or max_steps may end it.
_DAUNTING, _MOST_FIXED_STEPS = 5e10, 1e12
_EPSILON = sys.float_info.epsilon


@dataclass(frozen=True)
class Settings:
    t0: float
    until: float
    method: str
    # The fixed step, or None for steps that are adapted to the tolerances.
    dt: float | None = None
    rtol: float = RTOL
    atol: float | Floats = ATOL
    max_step: float = math.inf
    first_step: float | None = None
    max_steps: int = SPARE_STEPS
    times: Floats | None = None
    order: int = 0  # Of the Taylor method.
    # Whether adaptive steps follow their own trend. Without that, a Runge-Kutta method takes SciPy's very steps.
    predicts: bool = field(default=False, repr=False)
    # Whether to give up at the first sign of stiffness, for a caller that then takes the stiff method.
    stops_if_stiff: bool = field(default=False, repr=False)

    @property
    def growth(self) -> Tableau:
        """What decides an explicit method's stability."""
        return taylor_growth(self.order) if self.method == "taylor" else TABLEAUX[self.method]

    @property
    def direction(self) -> float:
        return 1.0 if self.until > self.t0 else -1.0

    @property
    def clocks(self) -> tuple[float, float]:
        """The start and end multiplied by the direction, so that the start is the smaller."""
        return self.t0 * self.direction, self.until * self.direction

    def show(self, t: float, digits: int = 6) -> str:
        return show_time(t, self.t0, self.until, digits)


def spare_steps(system: System) -> int:
    """A System that calls Python gets fewer, so that it too gives up in seconds and not minutes."""
    return SPARE_STEPS // (20 if system.equations.calls_python else 1)


def usual_limit(system: System, span: float, step: float) -> int:
    """The default of `max_steps`, for a run in which no step is longer than `step`."""
    certain = math.ceil(min(span / step, _MOST_FIXED_STEPS)) if step < math.inf else 0
    return certain + spare_steps(system)


def checked_settings(
    system: System,
    until: float | None,
    t0: float = 0.0,
    method: str | None = None,
    dt: float | None = None,
    rtol: float | None = None,
    atol: ArrayLike | None = None,
    max_step: float | None = None,
    max_steps: int | None = None,
    times: ArrayLike | None = None,
    every: float | None = None,
    *,
    goes_on: bool = False,
) -> Settings:
    """`goes_on` is for a run that will be continued past `until`."""
    t0, grid = finite("t0", t0), None if times is None else _as_times(times)
    until = _end(t0, until, grid)
    if until < t0 and (system.equations.sticks or system.equations.samplers):
        obstacle = "dry friction or a rope" if system.equations.sticks else "a sampled loop"
        raise InputError.of("until", f"is before the start, but {obstacle} cannot be run backward.")
    if every is not None:
        if grid is not None:
            raise InputError("give times or every, not both.", key="every")
        grid = regular_times(t0, until, positive("every", every), len(system.states))
    elif grid is not None:
        checked_times(grid, t0, until)
    if dt is not None:
        dt = _step("dt", dt, t0, until)
        for key, value in {"rtol": rtol, "atol": atol, "max_step": max_step}.items():
            if value is not None:
                raise InputError(f"dt fixes the step, so {key} would do nothing. Leave out one of the two.", key=key)
    longest = math.inf if max_step is None or max_step == math.inf else _step("max_step", max_step, t0, until)
    limit = usual_limit(system, abs(until - t0), dt or longest)
    rtol = RTOL if rtol is None else _rtol(rtol)
    unnamed, method = method is None, _method(method, dt, system, rtol)
    warn_of_unlocated(system.equations)
    _warn_of_missed_tables(system, t0, math.inf if goes_on else until)
    return Settings(
        t0=t0,
        until=until,
        method=method,
        dt=dt,
        rtol=rtol,
        atol=ATOL if atol is None else _atol(atol, len(system.states)),
        max_step=longest,
        max_steps=limit if max_steps is None else count("max_steps", max_steps),
        times=grid,
        order=taylor.order_for(system.equations, rtol) if method == "taylor" else 0,
        predicts=unnamed or method == "stiff",
    )


def _warn_of_missed_tables(system: System, t0: float, until: float) -> None:
    for name, (first, last) in system.structure.spans.items():
        if first < last and (first >= max(t0, until) or last <= min(t0, until)) and t0 != until:
            warn(
                f"the table of {name} has times from {first:.12g} to {last:.12g} s, so a run from {t0:.12g} to "
                f"{until:.12g} s never meets it. Change the run's times, or the table's: for a file, with start=."
            )


def _end(t0: float, until: float | None, times: Floats | None) -> float:
    if until is None and times is None:
        raise InputError("say how long to run, with until= or times=.", key="until")
    end = finite("until", times[-1] if until is None and times is not None else until)
    if end == t0 or not math.isfinite(end - t0):
        raise InputError.of("until", f"is {end:g} and the run starts at {t0:g}. Give another end time.")
    return end


def _method(name: str | None, dt: float | None, system: System, rtol: float) -> str:
    if name is None:
        return "rk4" if dt else "taylor" if taylor.is_quicker(system.equations, rtol) else "dop853"
    method = str(name).lower()
    if method not in METHODS:
        raise unknown("method", name, METHODS, key="method")
    if dt is None and method in FIXED_STEP:
        raise InputError(f'method "{method}" takes fixed steps: give their length as dt.', key="dt")
    return method


def _step(key: str, given: float, t0: float, until: float) -> float:
    step, span = positive(key, given), abs(until - t0)
    if span / step > _MOST_FIXED_STEPS or step < 32 * _EPSILON * max(abs(t0), abs(until)):
        raise too_short(key, step, span)
    if key == "dt" and step > span * (1 + 1e-9):
        raise InputError(f"dt = {step:g} is longer than the whole run, which lasts {span:g}.", key=key)
    return step


def too_short(key: str, step: float, span: float) -> InputError:
    message = f"= {step:g} is too short: the run would take {span / step:.3g} steps. Give a longer one."
    return InputError.of(key, message)


def check_step(system: System, settings: Settings) -> None:
    """Refuse a step that is out of all proportion to the run, unless `max_steps` has been chosen to go with it."""
    span, step = abs(settings.until - settings.t0), settings.dt or settings.max_step
    if span > _DAUNTING * step and not _may_stop(system) and settings.max_steps == usual_limit(system, span, step):
        raise too_short("dt" if settings.dt else "max_step", step, span)


def is_hopeless(system: System, settings: Settings, period: float) -> bool:
    """Whether a period of sampling is out of all proportion to the run."""
    span = abs(settings.until - settings.t0)
    # A run that an event stops may be given an end that it never reaches, but must be able to last a millisecond.
    return span > _DAUNTING * period > 0 and settings.max_steps * period < (1e-3 if _may_stop(system) else span)


def _may_stop(system: System) -> bool:
    return any(trigger.stop_after for trigger in system.equations.triggers)


def _rtol(given: float) -> float:
    rtol = finite("rtol", given)
    if not 1e-16 <= rtol < 1:
        raise InputError.of("rtol", f"must be from 1e-16 up to 1, but is {rtol:g}.")
    return rtol


def _atol(given: ArrayLike, states: int) -> Floats:
    atol = numbers("atol", given)
    if atol.shape not in ((), (states,)) or not (np.isfinite(atol) & (atol >= 0)).all():
        raise InputError.of("atol", f"must be one number or {states}, none below zero, but is {atol}.")
    return atol


def _as_times(given: ArrayLike) -> Floats:
    times = np.array(numbers("times", given), ndmin=1)
    if times.ndim != 1 or not times.size or not np.isfinite(times).all():
        raise InputError.of("times", f"must be a list of finite numbers, but is {given!r:.200}.")
    return times


def checked_times(given: ArrayLike, t0: float, until: float) -> Floats:
    """Refuse times out of order, or outside the run by more than rounding."""
    times, direction = _as_times(given), math.copysign(1, until - t0)
    slack = 1e-12 * max(abs(t0), abs(until))
    outside = (times < min(t0, until) - slack) | (times > max(t0, until) + slack)
    if outside.any():
        stray, start, end = (show_time(each, t0, until) for each in (times[outside][0], t0, until))
        raise InputError.of("times", f"has {stray}, which is outside the run from {start} to {end}.")
    backward = np.flatnonzero(np.diff(times) * direction < 0)
    if backward.size:
        earlier, later = (show_time(each, t0, until) for each in times[backward[0] : backward[0] + 2])
        raise InputError.of("times", f"must follow the run, but {later} comes after {earlier}. Sort them.")
    return times


def regular_times(t0: float, until: float, every: float, states: int) -> Floats:
    """Times `every` apart from the start, and the end. An interval that is whole but for rounding counts as whole."""
    span = abs(until - t0)
    rows = span / every
    require_memory(16 * (states + 3) * rows, f"{rows:.3g} output times", "Make every longer.", key="every")
    ticks = np.arange(max(1, math.ceil(span / every * (1 - 1e-12)))) * math.copysign(1, until - t0)
    # Three tenths is 3 / 10 = 0.3, where 3 * 0.1 would be 0.30000000000000004.
    ratio = Fraction(every).limit_denominator(10**9)
    offsets = ticks * float(ratio.numerator) / ratio.denominator if float(ratio) == every else ticks * every
    return np.append(t0 + offsets, until)
