"""Lyapunov exponents, from the variational equations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import casadi as ca
import numpy as np

from linkwork.analysis.tangents import saltation
from linkwork.arrays import Floats
from linkwork.errors import InputError, LinkworkError, count, finite, not_negative, warn
from linkwork.model.calculus import along, switches_with_state
from linkwork.model.draft import Draft, Expression, column, elements
from linkwork.model.events import Events
from linkwork.model.system import System
from linkwork.solve.api import simulate
from linkwork.solve.assembly.chart import Chart
from linkwork.solve.assembly.starts import Start, shared_values, starts_of
from linkwork.solve.options import Inputs, SolverOptions
from linkwork.solve.requests import prepared

# The work of keeping k vectors of n states orthonormal grows as n k^2. This is the most that is compiled.
_MOST_WORK = 30_000
_HISTORY = 400
_FLAT = 1e-11


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Lyapunov exponents in 1/s, from the largest down, and their `history` at `t`, as (times, exponents)."""

    exponents: Floats
    t: Floats
    history: Floats


def lyapunov(
    system: System,
    x0: Start = None,
    until: float | None = None,
    *,
    exponents: int | None = None,
    transient: float | None = None,
    t0: float = 0.0,
    params: Mapping[str, float] | None = None,
    inputs: Inputs | None = None,
    events: Events = None,
    **options: Unpack[SolverOptions],
) -> Spectrum:
    """Lyapunov exponents: the mean rates at which nearby solutions part from the one that starts at `x0`.

    Args:
        exponents: how many of the largest to find; by default all. Constraints leave one for each independent state.
        transient: the time that is left out of the mean, for the start to be forgotten; by default a tenth of the run.
        options: the method and tolerances, as for `simulate`.
    """
    system, named = prepared(system, params, inputs, events)
    span = finite("until", until) - finite("t0", t0)
    size = len(system.states)
    transient = span / 10 if transient is None else not_negative("transient", transient)
    if not 0 <= transient < span:
        raise InputError.of(
            "until", f"must be after t0 and the transient, {t0 + max(transient, 0):.12g}, but is {until}."
        )
    _require_smooth(system)
    state = starts_of(system, "x0", x0, named, t0)
    if state.ndim != 1:
        raise InputError.of("x0", f"has the shape {state.shape}, but must be one state.")
    basis = Chart(system, state, shared_values(system, named), t=t0, key="x0").basis
    if not (free := basis.shape[1]):
        raise InputError("the constraints leave it no freedom, so it has no Lyapunov exponents.")
    vectors = free if exponents is None else count("exponents", exponents)
    if free < min(size, vectors):
        raise InputError.of("exponents", f"can be at most {free} for {free} independent states, but is {vectors}.")
    extended = with_growth(system, vectors, t0 + transient, basis)
    times = t0 + transient + (span - transient) * np.arange(1, _HISTORY + 1) / _HISTORY
    start = [*state, *extended.start[size:]]
    params, inputs = ({name: named[name] for name in own if name in named} for own in (system.params, system.inputs))
    run = simulate(extended, start, until, t0=t0, times=times, params=params, inputs=inputs, **options)
    if run.t_end != until:
        raise LinkworkError(f"the exponents need the whole run, but it ended early: {run.message}")
    history = run[extended.outputs[len(system.outputs) :]]
    history = history[:, np.argsort(-history[-1])]
    return Spectrum(history[-1], times, history)


def separations(states: Floats) -> Floats:
    """Each later run's Euclidean distance from the first, for states as (runs, times, states)."""
    return np.linalg.norm(states[1:] - states[0], axis=-1)


def with_growth(system: System, vectors: int, since: float, basis: Floats | None = None) -> System:
    """Add tangent vectors to the states, and the outputs "(exponent 1)", ...: their mean growth from `since` on.

    Left alone, the vectors V would all turn to the fastest direction and overflow. With V = Q R, the part of J V
    that would change R is taken out instead, and its diagonal is the growth. This needs no interval to be chosen
    between renormalisations, and any drift of V from orthonormal does no harm.

    Under constraints, the vectors are projected with the state after each step. Otherwise they would end up along
    the directions in which the constraints come apart, whose exponents are zero. They start in the span of `basis`.
    """
    size = len(system.states)
    _require_smooth(system)
    _check(system, vectors)
    basis = np.eye(size) if basis is None else basis
    draft = Draft.of(system)
    arguments, slope = draft.symbols(), along(system.equations.derivative)
    first = np.linalg.qr(basis @ np.random.default_rng(0).normal(size=(basis.shape[1], vectors)))[0]
    names = [[f"(tangent {k + 1} of {state})" for state in system.states] for k in range(vectors)]
    v = [
        column(draft.state(name, start=x) for name, x in zip(names[k], first[:, k], strict=True))
        for k in range(vectors)
    ]
    q, r = _orthonormal(v)
    pushed = ca.horzcat(*(slope(*arguments, 0, q[:, k]) for k in range(vectors)))
    inner = q.T @ pushed
    stretch = ca.triu(inner + inner.T, False) + ca.diag(ca.diag(inner))
    rates, begin = (pushed - q @ stretch) @ r, draft.constant(since)
    counting = draft.after(begin)
    growths = [draft.state(f"(growth {k + 1})") for k in range(vectors)]
    lost = _through_resets(draft, system.states, names, q, counting)
    for k in range(vectors):
        draft.rates |= dict(zip(names[k], ca.vertsplit(ca.densify(rates[:, k])), strict=True))
        draft.rates[f"(growth {k + 1})"] = ca.if_else(counting, inner[k, k], 0)
        draft.output(f"(exponent {k + 1})", ca.if_else(lost[k], -ca.inf, growths[k] / (draft.t - begin)), "1/s")
    if tied := system.equations.constraints:
        projected = along(tied.projection)
        for own, vector in zip(names, v, strict=True):
            draft.projection |= dict(zip(own, ca.vertsplit(projected(*arguments, 0, vector)), strict=True))
    return draft.finish()


def _through_resets(
    draft: Draft, states: Sequence[str], names: list[list[str]], q: Expression, counting: Expression
) -> list[Expression]:
    """At each reset, the vectors `q` jump by the saltation matrix and are made orthonormal again.

    Return, for each, whether a reset has flattened it to nothing, as a plastic impact does. Its exponent is then -inf.
    """
    if not any(jump for *_, jump in draft.events):
        return [0] * len(names)
    x, lost = column(draft.states[name] for name in states), [draft.hidden_mode() for _ in names]
    # A trace of any other direction gives a flattened vector one again.
    traces = np.random.default_rng(1).normal(size=q.shape) * _FLAT / 100

    def along_vector(k: int) -> Callable[[Expression], list[Expression]]:
        return lambda values: elements(ca.densify(ca.jtimes(ca.SX(values), x, q[:, k])))

    for number, (trigger, condition, jump) in enumerate(draft.events):
        if jump:
            jumped = (saltation(draft, condition, jump, states, along_vector(k))[0] for k in range(len(names)))
            new, r = _orthonormal([column(each.values()) + traces[:, k] for k, each in enumerate(jumped)])
            jump = dict(jump)
            for k, (mode, is_lost) in enumerate(lost):
                jump |= dict(zip(names[k], elements(new[:, k]), strict=True))
                jump[f"(growth {k + 1})"] = draft.states[f"(growth {k + 1})"] + counting * ca.log(r[k, k])
                jump[mode] = ca.logic_or(is_lost, counting * (r[k, k] < _FLAT))
            draft.events[number] = trigger, condition, jump
    return [is_lost for _, is_lost in lost]


def _require_smooth(system: System) -> None:
    if system.equations.samplers:
        raise InputError("Lyapunov exponents are not offered for a sampled loop. Close it without a period.")
    if system.structure.loose_modes:
        raise InputError(
            "Lyapunov exponents are not offered through the jumps of a rope or a release, which change the freedoms. "
            "For a rope that stays taut, use a light link and a Pin."
        )
    if system.equations.sticks:
        raise InputError("Lyapunov exponents are not offered through dry friction, which jumps when it sticks.")


def _check(system: System, vectors: int) -> None:
    size = len(system.states)
    if switches_with_state(system.equations.derivative):
        warn("the derivative switches with the state. If it jumps there, the exponents leave that out and are wrong.")
    if vectors > size or size * vectors**2 > _MOST_WORK:
        most = min(size, int((_MOST_WORK / size) ** 0.5))
        raise InputError.of("exponents", f"can be at most {most} for {size} states, but is {vectors}.")


def _orthonormal(vectors: list[Expression]) -> tuple[Expression, Expression]:
    """Q and R, by Gram and Schmidt's process."""
    q: list[Expression] = []
    r = ca.SX(len(vectors), len(vectors))
    for k, vector in enumerate(vectors):
        for j, earlier in enumerate(q):
            r[j, k] = ca.dot(earlier, vector)
            vector = vector - r[j, k] * earlier
        r[k, k] = ca.norm_2(vector)
        q.append(vector * (1 / r[k, k]))
    return ca.horzcat(*q), r
