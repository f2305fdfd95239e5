"""Put into words how a run ended."""

from collections.abc import Collection

import numpy as np

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, listing
from linkwork.model.system import TIE
from linkwork.native.rowwise import RowWise
from linkwork.solve import readout
from linkwork.solve.diagnosis.stiffness import Stiffness
from linkwork.solve.evaluation import outside_of
from linkwork.solve.initial_state import check_start, settled
from linkwork.solve.job import Job
from linkwork.solve.methods.gauss import STAGES
from linkwork.solve.outcome import Outcome


def explain(job: Job, outcome: Outcome, t: float, state: Floats, stiffness: Stiffness | None, cause: float = -1) -> str:
    """`job` has one member, which ended in `state` at time `t`, perhaps because of the event numbered `cause`."""
    when = job.settings.show(t, 12 if outcome in (Outcome.STOPPED, Outcome.ACCUMULATED) else 6)
    if outcome == Outcome.REACHED_END:
        ending = f"reached t = {when}."
    elif outcome == Outcome.STOPPED:
        ending = f'stopped by "{job.system.events[int(cause)]}" at t = {when}.'
    elif outcome == Outcome.ACCUMULATED:
        name = job.system.events[int(cause)]
        ending = f'"{name}" happens ever more often and accumulates at t = {when}, where the run ends.'
    elif outcome == Outcome.UNSTABLE:
        ending = f"by t = {when}, {_largest(job, state)}."
    elif outcome == Outcome.JAMMED:
        ending = _jam(job, t, state)
    elif outcome == Outcome.STEP_LIMIT:
        ending = (
            f"stopped at t = {when} of {job.settings.show(job.settings.until)}, at the limit of "
            f"{job.settings.max_steps:,} steps or of the memory to keep them. "
            "If the run is just long, raise max_steps and keep fewer output times."
        ) + " If the equations switch back and forth there, use an event or friction." * (not stiffness)
    else:
        ending = _breakdown(job, outcome, t, state)
    return f"{ending} {advice(job, stiffness)}" if stiffness else ending


def missed_event(job: Job, final: Floats, t_end: float, happened: Collection[str]) -> str | None:
    """Why a stop or reset never happened, if that looks like a slip in how its condition was written."""
    system, equations, t0 = job.system, job.system.equations, job.settings.t0
    idle = [(n, each) for n, each in enumerate(equations.triggers) if each.written_as and each.name not in happened]
    if not (idle := [(n, each) for n, each in idle if each.stop_after or each.reset]):
        return None
    start = job.first_state()
    if system.jumps_in_time(equations.conditions):
        start = settled(system, t0, start, job.values)
    first = readout.conditions(job, t0, start)
    for number, trigger in idle:
        if trigger.written_as == "comparison" and first[number] * trigger.direction > TIE:
            return (
                f'"{trigger.name}" never happened: a comparison happens when it becomes true, and this one was true '
                "at the start. To act when it stops being true, write its opposite."
            )
        if trigger.written_as == "number" and first[number] == 0 and readout.conditions(job, t_end, final)[number] == 1:
            return (
                f'"{trigger.name}" never happened: its condition went from 0 to 1, and so did not pass through zero. '
                'Give the comparison itself, as in "z < 0".'
            )
    return None


def advice(job: Job, stiffness: Stiffness) -> str:
    settings = job.settings
    longest, since = stiffness.longest_step(settings.growth), settings.show(stiffness.t)
    if settings.dt is None:
        return (
            f"The problem is stiff from about t = {since}: stability, not accuracy, holds {settings.method} to "
            f'steps under {longest:.3g}. method="stiff" has no such limit.'
        )
    need = f"it needs a step under {longest:.3g}" if longest else "it amplifies undamped motion at any step"
    return (
        f"With dt = {settings.dt:g}, {settings.method} is unstable from about t = {since}: {need}. "
        "Shorten dt, or leave it out for a step that adapts."
    )


def _jam(job: Job, t: float, state: Floats) -> str:
    system, settings, tied = job.system, job.settings, job.system.equations.constraints
    assert tied
    found = RowWise(tied.gaps, hasty=True)(1, system.arguments([t], state[None], job.values[None]), outside_of(system))
    gaps, sizes = found.reshape(2, -1)
    strains, when = np.abs(gaps) / sizes, settings.show(t)
    placing = strains * [not tie.in_rates for tie in tied.ties]
    worst = int((placing if placing.max() > 1e-6 and t == settings.t0 else strains).argmax())
    gap = tied.ties[worst].describe(gaps[worst])
    if tied.ties[worst].problem:
        return f"at t = {when}, {gap}"
    if t == settings.t0:
        return f"it cannot be assembled at the start: {gap}. Check its sizes, and the values that it starts from."
    driven = listing(dict.fromkeys(f'"{tie.prescribed}"' for tie in tied.ties if tie.prescribed))
    dead = f"the prescribed motion of {driven} runs into a dead point, past which the mechanism cannot follow"
    coarse = "the steps are too long to follow the constraints. Shorten dt, or tighten the tolerance"
    loose = settings.dt is not None or settings.rtol > 1e-6
    if not driven:
        cause = coarse if loose else "a constraint cannot be kept. Look for a jump in a size, or in the state"
        return f"at t = {when}, {gap}: {cause}."
    others = f" Or else {coarse}." * loose + " Or else the motion has a corner there." * bool(system.equations.switches)
    return f"at t = {when}, {dead}. There {describe(job, state)}.{others}"


def _largest(job: Job, state: Floats) -> str:
    index = np.abs(state[: len(job.system.states)]).argmax()
    return f"{job.system.states[index]} is {state[index]:.3g}"


def _breakdown(job: Job, outcome: Outcome, t: float, state: Floats) -> str:
    system, names = job.system, np.array(job.system.states)
    x, when = state[: len(names)], job.settings.show(t)
    if not np.isfinite(x).all():
        return f"{listing(names[~np.isfinite(x)])} is not finite at t = {when}."
    [rate] = _rates(job, np.array([t]), state[None])
    if outcome == Outcome.DIVERGED:
        with np.errstate(all="ignore"):
            index = np.nan_to_num(x * rate * job.settings.direction).argmax()
        return f"diverged: {names[index]} grows without bound near t = {when}, where it is {x[index]:.3g}."
    try:
        check_start(system, t, state, job.values)
    except InputError as singular:
        return f"at t = {when}, {singular}"
    if outcome == Outcome.UNDEFINED:
        where, undefined, line = _first_undefined(job, t, state, rate)
        culprit = listing(names[undefined]) or "the state"
        return (
            f"the derivative of {culprit} is not a number {where} t = {when}, where {describe(job, state)}."
            + f" See {line}." * bool(line)
        )
    if job.settings.method in STAGES:
        return (
            f"the iteration of {job.settings.method} does not converge at t = {when}, where {describe(job, state)}. "
            f'Shorten dt from {job.settings.dt:g}; or if the problem is stiff, use method="stiff".'
        )
    coarse = abs(job.settings.t0) > 1e3 * abs(job.settings.until - job.settings.t0)
    return (
        f"stalled at t = {when}, where {describe(job, state)}: {names[np.abs(rate).argmax()]} changes too abruptly "
        "for any step. Look for a singularity there, or loosen the tolerance."
    ) + " This far from t = 0 the clock is coarse, too: count the time from the start." * coarse


def describe(job: Job, state: Floats) -> str:
    return listing((f"{name} = {value:.6g}" for name, value in zip(job.system.states, state, strict=False)), most=8)


def _rates(job: Job, t: Floats, states: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return readout.evaluate(job, None, [0], t[None], states[None])[0]


def _first_undefined(job: Job, t: float, state: Floats, rate: Floats) -> tuple[str, Bools, str | None]:
    """Edge forward along the derivative until part of it is lost: by the end of a step, NaN has spread to all.

    Return where that is, the states whose derivative it is, and the line of the user's function that lost it.
    """
    settings, ahead = job.settings, state.copy()
    reach = min(abs(settings.until - settings.t0), 1e6 * max(abs(t), 1))
    for step in settings.direction * reach * np.append(0, np.geomspace(1e-16, 1, 55)):
        ahead[: len(rate)] = state[: len(rate)] + (step * rate if step else 0)
        time = np.array([t + step])
        if (undefined := ~np.isfinite(_rates(job, time, ahead[None])[0])).any():
            # A controller's function has arguments of its own, which are gone by now.
            named = {each: each.as_joined(each.names) for each in job.system.traced_functions}
            lines = (
                each.line_at_fault(readout.read(job, names, time, ahead[None, None])[0, 0])
                for each, names in named.items()
                if set(names) <= set(job.system.names)
            )
            return "just past" if step else "at", undefined, next(filter(None, lines), None)
    return "just past", undefined, None
