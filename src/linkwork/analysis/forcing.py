"""When a System's equations repeat in time, and which of its states take part in a motion that repeats."""

import functools
import math
from dataclasses import dataclass

import casadi as ca
import numpy as np

from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import InputError, positive
from linkwork.model.draft import column
from linkwork.model.system import Equations, System, interpret
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of, settled_rows
from linkwork.solve.job import Job

# A period that was typed within this share of a multiple of the forcing's is taken for that.
_TYPED = 2e-3
_MOST_MULTIPLE = 64
# Shares of a period, at which the equations are compared. No harmonic vanishes at them all.
_PHASES = np.array([0.0731, 0.2843, 0.4591, 0.6217, 0.8969])


@functools.lru_cache(maxsize=32)
def _motion(equations: Equations) -> ca.Function:
    """The derivative, and the conditions of the events that reset."""
    symbols = equations.derivative.sx_in()
    conditions = equations.conditions(*symbols)
    jumping = (conditions[number] for number, each in enumerate(equations.triggers) if each.reset)
    return ca.Function("f", symbols, [column([equations.derivative(*symbols), *jumping])])


@functools.lru_cache(maxsize=32)
def _compiled(function: ca.Function) -> RowWise:
    return RowWise(function)


@functools.lru_cache(maxsize=32)
def _cycles(equations: Equations) -> ca.Function:
    """The period of each sine of the time. If there is none, those of the staircases, splines and samples."""
    motion = _motion(equations)
    t, x, modes, *_ = symbols = motion.sx_in()
    nodes = motion.instructions_sx()
    waves = (nodes[n] for n in range(motion.n_instructions()) if motion.instruction_id(n) in (ca.OP_SIN, ca.OP_COS))
    rates = ca.vertsplit(ca.jtimes(column([0, *(wave.dep(0) for wave in waves)]), t, ca.SX(1)))
    steady = [rate for rate in rates if not (rate.is_zero() or ca.depends_on(rate, column([t, x, modes])))]
    recurring = equations.periods(*symbols) if equations.periods else ca.SX(0, 1)
    return ca.Function("f", symbols, [math.tau / ca.fabs(column(steady)) if steady else recurring])


@dataclass(frozen=True)
class Period:
    """`multiple` times one of the System's own cycles, so that it follows a frequency that varies; or a fixed time."""

    multiple: float
    cycle: int | None = None

    def at(self, system: System, values: Floats) -> Floats:
        """For each row of values."""
        if self.cycle is None:
            return np.full(len(values), self.multiple)
        return self.multiple * _periods(system, values)[:, self.cycle]

    def of(self, job: Job) -> Floats:
        """For each member."""
        return self.at(job.system, job.values_of(np.arange(job.members)))


def _periods(system: System, values: Floats) -> Floats:
    function, state = _cycles(system.equations), np.zeros(len(system.states) + len(system.modes))
    if len(values) == 1:
        return interpret(function, system.arguments(0.0, state, values[0]))[None]
    return _compiled(function)(len(values), system.arguments([0.0], state[None], values), outside_of(system))


def period_of(job: Job, given: float | None) -> Period:
    """The one that is given, or by default the shortest in which all of the forcing comes round."""
    cycles = _periods(job.system, job.values_of([0]))[0]
    known = {number: each for number, each in enumerate(cycles.tolist()) if 0 < each < math.inf}
    longest = max(known, key=known.__getitem__, default=None)
    if given is not None:
        given = positive("period", given)
        if longest is None:
            return Period(given)
        halves = round(2 * given / known[longest])  # A sine that is squared repeats in half its period.
        return (
            Period(halves / 2, longest) if abs(halves / 2 * known[longest] - given) < _TYPED * given else Period(given)
        )
    for multiple in range(1, _MOST_MULTIPLE + 1) if longest is not None else ():
        turns = (multiple * max(known.values()) / each for each in known.values())
        if all(math.isclose(each, round(each)) for each in turns):
            return Period(multiple, longest)
    cause = "its forcing has no one period" if known else "nothing in its equations repeats in time"
    raise InputError.of("period", f"is missing, and {cause}. Give one.")


def has_cycles(system: System) -> bool:
    return bool(_cycles(system.equations).nnz_out(0))


@dataclass(frozen=True)
class Symmetry:
    """Whether the equations change with the time at all, and are the same after a period; and which angles turn."""

    forced: bool
    repeats: bool
    turning: Bools


def symmetry_of(job: Job, period: float, member: int = 0) -> Symmetry:
    """Found by trying them near the start, so that it holds for signals and for functions that are called, too."""
    system, start, values = job.system, job.starts[member], job.values_of([member])
    angles = [system.states.index(name) for name in system.structure.angles]
    # A trial is at each phase. The first two are at the same states, and the others at those but for a turn.
    t = job.settings.t0 + period * np.concatenate([_PHASES, 1 + _PHASES, _PHASES[::-1], *[_PHASES] * len(angles)])
    states = np.zeros((3 + len(angles), len(_PHASES), len(start) + len(system.modes)))
    states[..., : len(start)] = start + 0.05 * np.cos(np.outer(40 * _PHASES, np.arange(1, len(start) + 1)))
    states[3 + np.arange(len(angles)), :, angles] += math.tau
    rows = settled_rows(system, t, states.reshape(len(t), -1), values)
    found = _compiled(_motion(system.equations))(len(t), system.arguments(t, rows, values), outside_of(system))
    first, *_ = found = found.reshape(*states.shape[:2], -1)
    differ = (abs(found - first) > 1e-9 * abs(first).max(axis=0) + 1e-13).any(axis=(1, 2))
    turning = np.zeros(len(start), dtype=bool)
    turning[angles] = ~differ[3:]
    return Symmetry(bool(differ[1] or differ[2]), not differ[1], turning)


@functools.lru_cache(maxsize=32)
def active_states(equations: Equations) -> Indices:
    """Without the idle ones, on which nothing depends, such as a cart's place. Those need not come back."""
    size = equations.sizes[1]

    def reads(function: ca.Function) -> Bools:
        return ca.DM(function.jac_sparsity(0, 1), 1).full() > 0

    motion = reads(_motion(equations))
    needs, watched = motion[:size], motion[size:].any(axis=0)
    for reset in filter(None, (each.reset for each in equations.triggers)):
        needs = needs | (reads(reset)[:size] & ~np.eye(size, dtype=bool))
    active = np.ones(size, dtype=bool)
    while (idle := active & ~watched & ~needs[active].any(axis=0)).any():
        active &= ~idle
    return np.flatnonzero(active) if active.any() and not equations.constraints else np.arange(size)
