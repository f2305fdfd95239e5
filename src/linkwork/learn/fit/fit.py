"""`fit`: the parameters and the start that make a System follow measurements."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import (
    InputError,
    LinkworkError,
    OutcomeWarning,
    as_list,
    finite,
    not_negative,
    positive,
    require_known,
    warn,
)
from linkwork.files.tables.options import Key
from linkwork.files.tables.reading import read_table
from linkwork.files.tables.record import Record
from linkwork.files.tables.table import Table
from linkwork.interrupts import interruptible
from linkwork.learn.fit.columns import Column, Marker, Measured
from linkwork.learn.fit.first_guess import first_length, guessed_states, spreads
from linkwork.learn.fit.levenberg_marquardt import LeastSquares
from linkwork.learn.fit.multiple_shooting import Segments, Shooter
from linkwork.learn.fit.uncertainty import Curves, judged, uncertainties
from linkwork.learn.tune.space import ordered
from linkwork.model import signals
from linkwork.model.draft import Draft
from linkwork.model.names import matching
from linkwork.model.system import Frozen, System
from linkwork.solve.api import spot_checked
from linkwork.solve.assemble import assemble
from linkwork.solve.assembly.starts import Start
from linkwork.solve.backends.threads import thread_count
from linkwork.solve.job import Job
from linkwork.solve.options import StepOptions
from linkwork.solve.requests import checked_system, prepared, single_job
from linkwork.solve.settings import checked_settings

MOST_FREE, _MOST_SAMPLES = 200, 20_000
# Segments are joined for as long as an error in a start grows no more than this along one, and the model strays from
# the data by no more than this share of their spread.
_MOST_GROWTH, _MOST_STRAY = 100.0, 0.05


@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` found. `plot` draws it.

    Attributes:
        values, errors: by name. An error is one standard deviation, and infinite for a value that is undetermined.
        undetermined: the ways in which the values can change together, unseen, each as relative changes by name.
        start: the state at the first time that was fitted.
        rms, validation: each signal's RMS error in the fit, and in predicting the data that were kept out.
        validation_rms: the latter over the signals that have the first one's unit; NaN if none were kept out.
        segment, horizon: the seconds that one run lasted, in the fit and in the prediction.
        success, message: whether it converged and explains the data, and why not.
        system: the System with these values and this start.
    """

    values: dict[str, float]
    errors: dict[str, float]
    undetermined: list[dict[str, float]]
    start: dict[str, float]
    rms: dict[str, float]
    validation: dict[str, float]
    validation_rms: float
    segment: float
    horizon: float
    success: bool
    message: str
    system: System
    _curves: tuple[Curves, ...]


@interruptible()
def fit(
    system: System,
    data: Table | Mapping[str, ArrayLike] | str | os.PathLike[str],
    free: str | Sequence[str] | Mapping[str, tuple[float, float] | None],
    *,
    columns: Mapping[str, Key | Column | Marker] | None = None,
    time: Key | None = None,
    rate: float | None = None,
    between: tuple[float, float] | None = None,
    kept_out: float = 0.2,
    segment: float | None = None,
    horizon: float | None = None,
    robust: bool = False,
    params: Mapping[str, float] | None = None,
    guess: Start = None,
    threads: int | None = None,
    **solver: Unpack[StepOptions],
) -> Fit:
    """Estimate the `free` parameters, from the System's own values on, by multiple shooting.

    Args:
        data: a file, a Table, or columns by name. Those named like states or outputs are fitted, and those named
            like inputs drive it.
        free: names, which may have * in them; or a mapping of names to their bounds.
        columns: for each state, output or input, its column, `Column` or `Marker`.
        time, rate: the column of the times, if it is not called so; or the rows in a second.
        between: the times to use. The last share of those, `kept_out`, is not fitted but predicted.
        segment: the longest that one run lasts. By default as long as chaos and the model allow.
        horizon: how far ahead it predicts; by default the segment, or a whole swing if the model strays sooner.
        robust: whether outliers count less (Cauchy's loss).
        guess: the start, roughly, for the states that are not measured. For a linkage it chooses the branch.
        solver: method, dt, rtol, atol and max_step, as for `simulate`.
    """
    require_known("option", solver, StepOptions.__annotations__)
    timed = Record(_as_table(data), time, rate)
    record = Measured.of(timed, checked_system(system), columns or {})
    known = {name: np.isfinite(values) for name, values in record.inputs.items()}
    inputs = {name: signals.table(record.t[known[name]], values[known[name]]) for name, values in record.inputs.items()}
    fitted, rest = _split(record, _span(timed, between), kept_out)
    if not solver.keys() & {"dt", "rtol"}:
        solver = {"rtol": 1e-8, "atol": 1e-10, "method": "dop853", **solver}

    def descended(system: System) -> tuple[tuple[System, LeastSquares, bool], Job]:
        driven, named = prepared(_without_stops(system), params, inputs)
        bounds = _bounds(driven, free)
        fixed = {name: x for name, x in named.items() if name in driven.params}
        start = None if guess is None else assemble(driven, guess=guess, t0=record.t[0], params=fixed)
        base = single_job(driven, checked_settings(driven, record.t[-1], record.t[0], **solver), start, named)
        shooter = Shooter(base, list(bounds), list(record.signals), thread_count(threads))
        ends = np.reshape(list(bounds.values()), (-1, 2)).T
        values = np.clip(base.values[[driven.positions[name] for name in bounds]], *ends)
        longest = math.inf if segment is None else positive("segment", segment)
        best, strayed = _lengthened(shooter, fitted, values, ends, longest, robust)
        found = dict(zip(bounds, best.values[:, None], strict=True))
        return (system, best, strayed), base.with_members(1, found, best.starts[:1])

    system, best, strayed = spot_checked(descended, system)
    lasts = float(np.ptp(best.segments.t, axis=1).max())
    # A model that strays is fitted in short segments, over which nearly any would pass. It must predict a whole swing.
    swing = 6 * first_length(fitted, best.starts.shape[1]) * float(np.diff(fitted.t).mean()) if strayed else 0.0
    if sampled := bool(best.shooter.base.system.equations.samplers):
        for name in (name for name, given in {"segment": segment, "horizon": horizon}.items() if given is not None):
            warn(f"{name} has no effect, since a sampled loop is fitted and predicted as one run.")
        horizon = float(rest.t[-1] - fitted.t[-1]) if len(rest.t) else lasts
    horizon = max(lasts, swing) if horizon is None else positive("horizon", horizon)
    curves = [Curves.of(best.segments, best.misses, best.shooter.signals)]
    if any(np.isfinite(values).any() for values in rest.signals.values()):
        curves.append(_continued(best, fitted, rest) if sampled else _predicted(best, fitted, rest, horizon))
    given = replace(system, params=Frozen({**system.params, **(params or {})}))
    return _result(given, best, tuple(curves), lasts, horizon)


def _as_table(data: Table | Mapping[str, ArrayLike] | str | os.PathLike[str]) -> Table:
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    return data if isinstance(data, Table) else Table.of(data)


def _without_stops(system: System) -> System:
    """Events that change nothing would only cut segments short."""
    if all(trigger.reset for trigger in system.equations.triggers):
        return system
    draft = Draft.of(system)
    draft.events = [(replace(trigger, stop_after=0), when, jump) for trigger, when, jump in draft.events if jump]
    return draft.finish()


def _bounds(system: System, free: object) -> dict[str, tuple[float, float]]:
    """A value that must not be below zero is bounded there."""
    found = {}
    pairs = free if isinstance(free, Mapping) else dict.fromkeys(as_list(free))
    for pattern, pair in pairs.items():
        for name in matching("parameter", pattern, system.positions, "free"):
            rule = system.rules.get(name, finite)
            least = 1e-6 * system.params[name] if rule is positive else 0.0 if rule is not_negative else -math.inf
            found[name] = (least, math.inf) if pair is None else ordered(f"free.{pattern}", pair)
            rule(f"free.{pattern}", max(found[name][0], -1e300))
    if not 1 <= len(found) <= MOST_FREE:
        raise InputError.of("free", f"must name from 1 to {MOST_FREE} parameters, but names {len(found):,}.")
    return found


def _span(timed: Record, between: tuple[float, float] | None) -> tuple[float, float]:
    """Where the times are stamps, `between` may be stamps too, as the table gives them."""
    first, last = (-math.inf, math.inf) if between is None else ordered("between", between)
    origin = (timed.base.origin or 0.0) if first > timed.t[-1] else 0.0
    return first - origin, last - origin


def _split(record: Measured, between: tuple[float, float], kept_out: float) -> tuple[Measured, Measured]:
    """A long record is thinned, since its neighbouring samples say much the same."""
    first, last = between
    if not 0 <= finite("kept_out", kept_out) < 1:
        raise InputError.of("kept_out", f"must be a share from 0 up to 1, but is {kept_out:g}.")
    rows = np.flatnonzero((record.t >= first) & (record.t <= last) & (np.diff(record.t, prepend=-np.inf) > 0))
    rows = rows[:: 1 + len(rows) // _MOST_SAMPLES]
    if (cut := round(len(rows) * (1 - kept_out))) < 10:
        raise InputError(f"a fit needs at least 10 samples at different times, but has {cut}.", key="between")
    return record.part(rows[:cut]), record.part(rows[cut:] if len(rows) - cut >= 10 else rows[:0])


def _lengthened(
    shooter: Shooter, record: Measured, values: Floats, bounds: Floats, longest: float, robust: bool
) -> tuple[LeastSquares, bool]:
    """Fit short segments, and then join neighbours and fit again. Also say if the model's straying ended that."""
    system = shooter.base.system
    guesses = guessed_states(shooter.base, record)
    size = min(first_length(record, len(system.states)), len(record.t))
    if system.equations.samplers:  # What a controller keeps cannot be guessed in mid-run.
        size = len(record.t)
    sizes = spreads(system, record.signals, record.signals.values())
    usual = np.where(values, abs(values), np.minimum(np.ptp(bounds, axis=0), 1e-2))
    scales = np.append(spreads(system, system.states, guesses.T), usual)
    firsts = np.arange(len(record.t) // size) * len(record.t) // (len(record.t) // size)
    noise = sizes / (20 if robust else 1)
    best = LeastSquares(shooter, Segments.of(record, firsts), guesses[firsts], values, bounds, scales, noise, robust)
    if not np.isfinite(best.misses).all():
        raise LinkworkError(
            "with the first values, a run from the measured states breaks down. Check the columns' units and the guess."
        )

    def again(last: LeastSquares, **changes: Any) -> LeastSquares:
        return replace(last, noise=np.maximum(last.spread(), 1e-9 * sizes), converged=False, rounds=0, **changes)

    best.run(1e-2)
    strayed = False
    while len(firsts) > 1 and 2 * np.ptp(best.segments.t, axis=1).mean() <= longest:
        kept = np.arange(0, len(firsts) - 1, 2)
        joined = again(best, segments=Segments.of(record, firsts[kept]), starts=best.starts[kept]).run(1e-2)
        strays = (joined.spread() > np.maximum(1.3 * best.spread(), _MOST_STRAY * sizes)).any()
        grows = (joined.growth / sizes).max() > _MOST_GROWTH
        if not joined.converged or (longest == math.inf and (strays or grows)):
            strayed = not grows
            break
        best, firsts = joined, firsts[kept]
    return again(again(best).run(1e-4)).run(1e-6), strayed


def _predicted(best: LeastSquares, before: Measured, record: Measured, horizon: float) -> Curves:
    """Each piece's start is found from its first few samples, and the rest is the model's own."""
    pieces = int(np.clip(round(np.ptp(record.t) / horizon), 1, len(record.t) // 10))
    firsts = np.arange(pieces) * len(record.t) // pieces
    system = best.shooter.base.system
    guesses = guessed_states(best.shooter.base, record, before)
    heads = Segments.of(record, firsts, first_length(record, len(system.states)))
    placing = replace(best, segments=heads, starts=guesses[firsts], converged=False, rounds=0)
    starts = placing.run(1e-3, frozen=True).starts
    whole = replace(best, segments=Segments.of(record, firsts), starts=starts)
    return Curves.of(whole.segments, whole.misses, best.shooter.signals)


def _continued(best: LeastSquares, before: Measured, record: Measured) -> Curves:
    """The fitted run goes on, since what a controller keeps cannot be guessed in mid-run."""
    both = {name: np.append(before.signals[name], values) for name, values in record.signals.items()}
    first = np.zeros(1, int)
    whole = replace(best, segments=Segments.of(Measured(np.append(before.t, record.t), both, {}), first))
    return Curves.of(Segments.of(record, first), whole.misses[:, len(before.t) :], best.shooter.signals)


def _result(system: System, best: LeastSquares, curves: tuple[Curves, ...], segment: float, horizon: float) -> Fit:
    names = best.shooter.free
    units = [system.units.get(name, "") for name in best.shooter.signals]
    values = dict(zip(names, best.values.tolist(), strict=True))
    errors, undetermined = uncertainties(best, curves[0])
    validation = curves[1].rms if len(curves) > 1 else {}
    alike = [x**2 for x, unit in zip(validation.values(), units, strict=False) if unit == units[0]]
    success, message = judged(best, curves, spreads(system, curves[0].names, curves[0].seen.T))
    if not success:
        warn(message, OutcomeWarning)
    start = best.starts[0, : len(system.states)].tolist()
    params = Frozen({name: values.get(name, x) for name, x in system.params.items()})
    resting = tuple(map(values.get, system.inputs, system.resting_inputs))
    return Fit(
        values=values,
        errors=errors,
        undetermined=undetermined,
        start=dict(zip(system.states, start, strict=True)),
        rms=curves[0].rms,
        validation=validation,
        validation_rms=math.sqrt(np.mean(alike)) if alike else math.nan,
        segment=segment,
        horizon=horizon,
        success=success,
        message=message,
        system=replace(system, params=params, start=tuple(start), resting_inputs=resting),
        _curves=curves,
    )
