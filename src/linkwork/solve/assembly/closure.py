"""The equations that an assembled state meets, and their solution."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import casadi as ca
import numpy as np

from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import InputError
from linkwork.model.foreign import calls_python
from linkwork.model.system import Equations, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.assembly.newton import least_squares
from linkwork.solve.evaluation import outside_of, settled_rows

# A value for each member, or one for all, by the name of a state or an output.
Given: TypeAlias = Mapping[str, Floats]
# Strains, or gaps as shares of their sizes: one that counts as closed, and that by which a slack rope is short.
MET, SLACK = 1e-9, 1e-6


class _Compiled(NamedTuple):
    function: ca.Function  # Gives the gaps and outputs, the gaps' sizes, and the Jacobian row by row.
    rows: RowWise
    reads: Bools  # (gaps and outputs, states)


@functools.lru_cache(maxsize=32)
def _compiled(equations: Equations, outputs: tuple[int, ...]) -> _Compiled:
    symbols, tied = equations.derivative.sx_in(), equations.constraints
    gaps, sizes = ca.vertsplit_n(tied.gaps(*symbols), 2) if tied else (ca.SX(0, 1), ca.SX(0, 1))
    values = ca.vertcat(gaps, equations.some_outputs(outputs)(*symbols)) if outputs else gaps
    if calls_python(ca.Function("f", symbols, [values])):
        raise InputError("a start cannot be assembled from a function that is called and not compiled.")
    slopes = ca.jacobian(values, symbols[1])
    function = ca.Function("f", symbols, [ca.cse(ca.densify(ca.vertcat(values, sizes, ca.vec(slopes.T))))])
    return _Compiled(function, RowWise(function, hasty=True), ca.DM(slopes.sparsity(), 1).full() > 0)


class Stage(NamedTuple):
    """Some of the equations, and the states that they settle."""

    rows: Bools
    states: Bools


class Closure:
    """For each member: the constraints' gaps, and then the misses of the outputs that are given.

    Without `modes`, those of signals are settled for `t`, and no constraint has let go.
    """

    def __init__(
        self, system: System, t: float | Floats, states: Floats, values: Floats, modes: Floats | None, given: Given
    ) -> None:
        self._system, self._values, self._t = system, values, np.broadcast_to(t, len(states))
        self.outputs = [name for name in given if name not in system.states]
        self.ties = system.equations.constraints.ties if system.equations.constraints else ()
        self._compiled = _compiled(system.equations, tuple(map(system.outputs.index, self.outputs)))
        self._targets = np.zeros((len(states), len(self.ties) + len(self.outputs)))
        for row, name in enumerate(self.outputs, start=len(self.ties)):
            self._targets[:, row] = given[name]
        self._held = np.array([name in given for name in system.states])
        self._modes = np.zeros((len(states), len(system.modes))) if modes is None else modes
        if modes is None and system.jumps_in_time(self._compiled.function):
            settled = settled_rows(system, self._t, np.hstack([states, self._modes]), values)
            self._modes = settled[:, len(system.states) :] * ~np.isin(system.modes, system.structure.loose_modes)

    @property
    def function(self) -> ca.Function:
        return self._compiled.function

    def evaluate(self, states: Floats, members: Indices | slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """The misses, their sizes and their Jacobian."""
        system, targets, ties = self._system, self._targets[members], len(self.ties)
        if not (rows := targets.shape[1]):
            return targets, targets, np.empty((len(states), 0, states.shape[1]))
        held = np.hstack([states, self._modes[members]])
        arguments = system.arguments(self._t[members], held, self._values[members])
        found = self._compiled.rows(len(states), arguments, outside_of(system))
        sizes = np.hstack([found[:, rows : rows + ties], 1 + np.abs(targets[:, ties:])])
        return found[:, :rows] - targets, sizes, found[:, rows + ties :].reshape(len(states), rows, -1)

    def binding(self, strains: Floats, *, taut: bool = False) -> Bools:
        """Which misses count. Unless a rope is to be `taut`, it may be short, or on its way to that."""
        binding = np.ones(strains.shape, dtype=bool)
        for row, tie in enumerate(self.ties):
            if tie.one_sided and not taut:
                binding[:, row] = strains[:, row] > 0
            if tie.one_sided and tie.in_rates:
                binding[:, row] &= strains[:, self.ties.index(replace(tie, in_rates=False))] > -SLACK
        return binding

    def strains(self, states: Floats, members: Indices | slice = slice(None), *, taut: bool = False) -> Floats:
        misses, sizes, _ = self.evaluate(states, members)
        return np.where(self.binding(misses / sizes, taut=taut), np.nan_to_num(np.abs(misses / sizes), nan=np.inf), 0)

    @functools.cached_property
    def stages(self) -> tuple[Stage, Stage]:
        """First the positions, and then the rates."""
        system, reads = self._system, self._compiled.reads
        later = reads @ np.array([name in system.structure.speeds for name in system.states])
        placed = ~later @ reads
        positions = placed | [name in system.structure.positions for name in system.states]
        return Stage(~later, placed), Stage(later, (later @ reads) & ~positions)

    def _scales(self, sizes: Floats) -> Floats:
        """Of the states, so that a slide's metres weigh as much as a hinge's radians in a mechanism of any size."""
        system, lengths = self._system, [tie.unit == "m" and not tie.in_rates for tie in self.ties]
        reach = np.fmax.reduce(sizes[:, np.flatnonzero(lengths)], axis=1, initial=0)
        in_metres = [system.units.get(name) in ("m", "m/s") for name in system.states]
        return np.where(in_metres, np.where(reach > 0, reach, 1)[:, None], 1.0)

    def descended(
        self, members: Indices, states: Floats, stage: Stage, *, taut: bool = True, enough: float = 0.0
    ) -> Floats:
        """The nearest solutions, or as near as it gets. A member may come more than once, with other guesses."""
        rows, free, states = stage.rows, stage.states & ~self._held, states.copy()
        if not free.any():
            return states
        sizes = self.evaluate(states, members)[1]
        scales = self._scales(sizes)[:, free]

        def residuals(which: Indices, x: Floats) -> tuple[Floats, Floats]:
            trial = states[which]
            trial[:, free] += x * scales[which]
            misses, _, slopes = self.evaluate(trial, members[which])
            weights = (self.binding(misses / sizes[which], taut=taut) / sizes[which])[:, rows]
            return misses[:, rows] * weights, slopes[:, rows][..., free] * weights[..., None] * scales[which, None]

        states[:, free] += least_squares(residuals, np.zeros(scales.shape), enough) * scales
        return states

    def normals(self, members: Indices, states: Floats, limit: float = MET) -> tuple[Floats, Bools]:
        """The Jacobian of the positions' equations in those that are free, and which members miss one of them."""
        (rows, placed), (misses, sizes, slopes) = self.stages[0], self.evaluate(states, members)
        scaled = np.nan_to_num(slopes / sizes[..., None] * self._scales(sizes)[:, None])
        met = np.abs(misses / sizes)[:, rows] <= limit
        return scaled[:, rows][..., placed & ~self._held], np.count_nonzero(~met, axis=1) > 0

    def others(self, states: Floats, guesses: int, wanted: Callable[[Indices, Floats], Bools]) -> Floats:
        """The nearest positions whose `normals` are `wanted`. Where none are found, those that it has."""
        members = np.arange(len(states))
        tried = self._tried(np.full(guesses, math.pi), members, states, self.stages[0], taut=True)
        each = members.repeat(guesses)
        normals, open_ = self.normals(each, tried.reshape(len(each), -1))
        good = (wanted(each, normals) & ~open_).reshape(-1, guesses)
        far = np.where(good, np.linalg.norm(tried - states[:, None], axis=2), np.inf)
        return np.where(np.isfinite(far.min(axis=1, keepdims=True)), tried[members, far.argmin(axis=1)], states)

    def search(self, states: Floats, stage: Stage, guesses: int) -> Floats:
        """Solve. Where that fails, try other guesses; and then let ropes be slack."""
        found, left = states.copy(), np.arange(len(states))
        for taut in [True] + [False] * any(tie.one_sided for tie in self.ties):
            if not (len(left) and (stage.states & ~self._held).any()):
                break
            found[left] = self.descended(left, states[left], stage, taut=taut)
            left = left[self._worst(left, found[left], stage, taut=taut) > MET]
            if len(left) and guesses:
                found[left] = self._best_of(guesses, left, states[left], found[left], stage, taut=taut)
                left = left[self._worst(left, found[left], stage, taut=taut) > MET]
        return found

    def _worst(self, members: Indices, states: Floats, stage: Stage, *, taut: bool) -> Floats:
        return self.strains(states, members, taut=taut)[:, stage.rows].max(axis=1)

    def _tried(self, spreads: Floats, members: Indices, states: Floats, stage: Stage, *, taut: bool) -> Floats:
        """(members, guesses, states): where guesses lead that are up to `spreads` from `states`."""
        guesses, size, scales = len(spreads), states.shape[1], self._scales(self.evaluate(states, members)[1])[:, None]
        shifts = np.random.default_rng(0).uniform(-1, 1, (guesses, size)) * (stage.states & ~self._held)
        starts = states[:, None] + shifts * spreads[:, None] * scales
        return self.descended(members.repeat(guesses), starts.reshape(-1, size), stage, taut=taut).reshape(starts.shape)

    def _best_of(
        self, guesses: int, members: Indices, states: Floats, found: Floats, stage: Stage, *, taut: bool
    ) -> Floats:
        """Of what is `found` and what guesses around `states` lead to, the nearest of those that miss about least."""
        size, scales = states.shape[1], self._scales(self.evaluate(states, members)[1])[:, None]
        tried = self._tried(np.geomspace(math.pi, 0.1, guesses), members, states, stage, taut=taut)
        tried = np.hstack([found[:, None], tried])
        worst = self._worst(members.repeat(1 + guesses), tried.reshape(-1, size), stage, taut=taut)
        worst = worst.reshape(len(members), -1)
        good = worst <= np.maximum(1.01 * worst.min(axis=1, keepdims=True), MET)
        far = np.where(good, np.linalg.norm((tried - states[:, None]) / scales, axis=2), np.inf)
        return tried[np.arange(len(members)), far.round(6).argmin(axis=1)]
