"""What a map shows at each pixel."""

import functools
import math
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from linkwork.analysis.lyapunov import with_growth
from linkwork.arrays import Floats
from linkwork.errors import InputError, unknown
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import System, Trigger
from linkwork.solve import readout
from linkwork.solve.backends.threads import Record
from linkwork.solve.job import Job
from linkwork.solve.outcome import Outcome

MARGIN = "(energy to spare)"
DECLARE = "Equations must declare their angles and energy."


@dataclass(frozen=True)
class Measure:
    """Either the time, in `time_unit`, at which one of the `events` stops a member; or its final `output`."""

    system: System
    key: str
    unit: str
    events: tuple[int, ...] = ()
    time_unit: float = 1.0
    since: float = 0.0
    output: str = ""
    needs_whole_run: bool = False  # As a mean over the run does.
    # The angles that are measured from the whole turn in which they start.
    turning: tuple[str, ...] = ()

    def params_for(self, starts: Floats) -> dict[str, Floats]:
        """Its own parameters, for each of these starts."""
        columns = (starts[:, self.system.states.index(name)] for name in self.turning)
        turns = (2 * np.pi * np.round(each / (2 * np.pi)) for each in columns)
        return dict(zip(map(turn_of, self.turning), turns, strict=True))

    def values(self, job: Job, record: Record) -> Floats:
        """inf where the event never came, and NaN where the run broke down."""
        outcome, t_end = record.report["outcome"], record.report["t_end"]
        if self.events:
            happened = (outcome == Outcome.STOPPED) & np.isin(record.report["cause"], self.events)
            values = np.where(happened, (t_end - self.since) / self.time_unit, np.inf)
        else:
            values = readout.read(job, [self.output], t_end[:, None], record.final[:, None])[:, 0, 0]
        return np.where(outcome >= (Outcome.STOPPED if self.needs_whole_run else Outcome.DIVERGED), np.nan, values)


def named_measure(system: System, name: str, t0: float, until: float) -> Measure:
    """The time of an event, the final value of a state or output, or "lyapunov"."""
    if name in system.events:
        number = system.events.index(name)
        triggers = list(system.equations.triggers)
        triggers[number] = replace(triggers[number], stop_after=1)
        stopping = replace(system, equations=replace(system.equations, triggers=tuple(triggers)))
        return Measure(stopping, f"{name}_time", "s", events=(number,))
    if name in system.states or name in system.outputs:
        return Measure(system, f"final_{name}", system.units.get(name, ""), output=name)
    if name != "lyapunov":
        raise unknown("measure", name, ["lyapunov", *system.events, *system.states, *system.outputs], key="measure")
    if until < t0:
        raise InputError("a Lyapunov exponent needs until to be after the start.", key="until")
    growing = with_growth(system, 1, t0 + (until - t0) / 10)
    return Measure(growing, name, "1/s", output="(exponent 1)", needs_whole_run=True)


def turn_of(angle: str) -> str:
    return f"({angle} turn)"


def flip_measure(system: System, values: dict[str, float], t0: float) -> Measure:
    """The time at which any link first passes over the top, in units of sqrt(l / g) for the first length l.

    Equations declare no length, so theirs is in seconds. In space a flip is half a turn of a hinge from its zero.
    """
    structure, given = system.structure, {**system.params, **values}
    length, gravity = (given.get(name, 0.0) for name in structure.pendulum) if structure.pendulum else (1.0, 1.0)
    if structure.quaternions:
        raise InputError("a body on a ball joint has no angle that flips. Name another measure, such as an event.")
    if not (structure.swinging and length > 0 and gravity > 0):
        problem = "a flip map needs a mechanism with a turning link, under gravity."
        raise InputError(f"{problem} {DECLARE} Or name another measure.")
    flipping = _with_flips(system, bounded=_cannot_gain_energy(system, values))
    flips = tuple(range(len(system.events), len(flipping.events)))
    unit = "sqrt(l/g)" if structure.pendulum else "s"
    return Measure(
        flipping, "flip_time", unit, flips, math.sqrt(length / gravity), t0, turning=tuple(structure.swinging)
    )


@functools.lru_cache(maxsize=8)
def _with_flips(system: System, *, bounded: bool) -> System:
    """Add an event for each link; and if its energy is `bounded`, the output MARGIN where there can be one."""
    angles, draft = system.structure.swinging, Draft.of(system)
    for name in angles:
        # cos(angle / 2) would serve for any start, but a parabola about the turn that it starts in costs less.
        room = math.pi**2 - (draft.states[name] - draft.param(turn_of(name), 0.0)) ** 2
        draft.events.append((Trigger(f"({name} flips)", stop_after=1), room, None))
    if bounded and (barrier := _barrier(draft, angles)) is not None:
        draft.output(MARGIN, draft.outputs[str(system.structure.energy)] - barrier, "J")
    return draft.finish()


def _cannot_gain_energy(system: System, values: dict[str, float]) -> bool:
    """Dampers and friction only take energy. Inputs, a moving base and users' resets may give it."""
    pushed = any(values.get(name, system.defaults[name]) != 0 for name in system.inputs)
    kicked = any(trigger.reset and not trigger.late for trigger in system.equations.triggers)
    return system.structure.passive and not (system.structure.driven or pushed or kicked)


def _barrier(draft: Draft, angles: list[str]) -> Expression | None:
    """The least energy with which some link can be at the top; or None if a slide lets the weight sink for ever.

    In absolute angles, gravity's potential is a sum of one term a sin + b (1 - cos) for each link. Springs only add
    to it, so leaving them out keeps the bound safe.
    """
    if draft.structure.spatial or not set(angles) <= {joint.position for joint in draft.structure.joints}:
        return None  # Its potential may have any form.
    if not draft.structure.energy_parts:  # Some part of a joined System has no potential.
        return None
    springs, (_, potential) = draft.structure.springs, draft.structure.energy_parts
    weight = ca.substitute(
        ca.SX(draft.outputs[potential]), column(map(draft.params.get, springs)), column(springs.values())
    )
    theta = column(draft.states[name] for name in angles)
    others = column(symbol for name, symbol in draft.states.items() if name not in angles)
    if ca.depends_on(weight, others):
        return None
    slopes = ca.gradient(weight, theta)
    level, a, b = (
        ca.substitute(each, theta, ca.DM.zeros(theta.shape))
        for each in (weight, slopes, ca.gradient(ca.sum1(slopes), theta))
    )
    swing = ca.sqrt(a**2 + b**2)
    return level + ca.sum1(b - swing) + functools.reduce(ca.fmin, ca.vertsplit(b + swing))
