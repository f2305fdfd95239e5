"""States that meet a System's constraints, and give some of its states and outputs the values that are asked for."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, listing
from linkwork.model.foreign import calls_python
from linkwork.model.system import Equations, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of, settled_rows
from linkwork.solve.newton import least_squares

# A value for each member, or one for all, by the name of a state or an output.
Given: TypeAlias = Mapping[str, Floats]
# The strain, or gap as a share of its size, that counts as closed.
_MET = 1e-9
# A rope that is short by more than this share is slack.
_SLACK = 1e-6
# The most that an angle is moved at once along a branch, and the most such moves.
_STRIDE, _MOST_STRIDES = 0.4, 64
_OTHER_GUESSES = 24


def in_parts(members: int) -> Iterator[NDArray[np.intp]]:
    """Their numbers, few enough at a time for the Jacobians to fit in memory."""
    return (np.arange(first, min(first + 5000, members)) for first in range(0, members, 5000))


class _Compiled(NamedTuple):
    function: ca.Function  # Gives the gaps and outputs, the gaps' sizes, and the Jacobian row by row.
    rows: RowWise
    reads: Bools  # (gaps and outputs, states)


@functools.lru_cache(maxsize=32)
def _compiled(equations: Equations, outputs: tuple[int, ...]) -> _Compiled:
    symbols, tied = equations.derivative.sx_in(), equations.constraints
    gaps, sizes = ca.vertsplit_n(tied.gaps(*symbols), 2) if tied else (ca.SX(0, 1), ca.SX(0, 1))
    values = ca.vertcat(gaps, *(equations.outputs(*symbols)[number] for number in outputs))
    if calls_python(ca.Function("f", symbols, [values])):
        raise InputError("a start cannot be assembled from a function that is called and not compiled.")
    slopes = ca.jacobian(values, symbols[1])
    function = ca.Function("f", symbols, [ca.cse(ca.densify(ca.vertcat(values, sizes, ca.vec(slopes.T))))])
    return _Compiled(function, RowWise(function, hasty=True), ca.DM(slopes.sparsity(), 1).full() > 0)


class _Problem:
    """The equations of some poses: the constraints' gaps, and then the misses of the outputs that are given."""

    def __init__(self, poses: Poses, given: Given) -> None:
        system, count = poses.system, len(poses.states)
        self._poses, self.outputs = poses, [name for name in given if name not in system.states]
        self.ties = system.equations.constraints.ties if system.equations.constraints else ()
        self._compiled = _compiled(system.equations, tuple(map(system.outputs.index, self.outputs)))
        self.targets = np.zeros((count, len(self.ties) + len(self.outputs)))
        for row, name in enumerate(self.outputs, start=len(self.ties)):
            self.targets[:, row] = given[name]
        self._t = np.broadcast_to(poses.t, count)
        self.held = np.array([name in given for name in system.states])
        self._modes = np.zeros((count, len(system.modes)))
        if system.jumps_in_time(self._compiled.function):
            settled = settled_rows(system, self._t, np.hstack([poses.states, self._modes]), poses.values)
            self._modes = settled[:, len(system.states) :] * ~np.isin(system.modes, system.structure.loose_modes)

    def evaluate(self, members: NDArray[np.intp], states: Floats) -> tuple[Floats, Floats, Floats]:
        """The misses, their sizes and their Jacobian."""
        system, targets = self._poses.system, self.targets[members]
        arguments = system.arguments(
            self._t[members], np.hstack([states, self._modes[members]]), self._poses.values[members]
        )
        found, rows = self._compiled.rows(len(states), arguments, outside_of(system)), targets.shape[1]
        sizes = np.hstack([found[:, rows : rows + len(self.ties)], 1 + np.abs(targets[:, len(self.ties) :])])
        return found[:, :rows] - targets, sizes, found[:, rows + len(self.ties) :].reshape(len(states), rows, -1)

    def binding(self, strains: Floats, *, taut: bool = False) -> Bools:
        """Which misses count. Unless a rope is to be `taut`, it may be short, or on its way to that."""
        binding = np.ones(strains.shape, dtype=bool)
        for row, tie in enumerate(self.ties):
            if tie.one_sided and not taut:
                binding[:, row] = strains[:, row] > 0
            if tie.one_sided and tie.in_rates:
                binding[:, row] &= strains[:, self.ties.index(replace(tie, in_rates=False))] > -_SLACK
        return binding

    def strains(self, members: NDArray[np.intp], states: Floats, *, taut: bool = False) -> Floats:
        misses, sizes, _ = self.evaluate(members, states)
        return np.where(self.binding(misses / sizes, taut=taut), np.nan_to_num(np.abs(misses / sizes), nan=np.inf), 0)

    @functools.cached_property
    def stages(self) -> list[tuple[Bools, Bools]]:
        """Rows, each with the states that they settle: first the positions, and then the rates."""
        system, reads = self._poses.system, self._compiled.reads
        later = reads @ np.isin(system.states, list(system.structure.rate_of.values()))
        placed = ~later @ reads
        positions = placed | np.isin(system.states, list(system.structure.rate_of))
        return [(~later, placed), (later, (later @ reads) & ~positions)]

    def scales(self, sizes: Floats) -> Floats:
        """Of the states, so that a slide's metres weigh as much as a hinge's radians in a mechanism of any size."""
        system, lengths = self._poses.system, [tie.unit == "m" and not tie.in_rates for tie in self.ties]
        reach = np.fmax.reduce(sizes[:, : len(lengths)][:, lengths], axis=1, initial=0)
        in_metres = [system.units.get(name) in ("m", "m/s") for name in system.states]
        return np.where(in_metres, np.where(reach > 0, reach, 1)[:, None], 1.0)

    def solve(self, members: NDArray[np.intp], states: Floats, rows: Bools, free: Bools, *, taut: bool) -> Floats:
        """Also for several guesses of one member."""
        if not (free := free & ~self.held).any():
            return states
        sizes = self.evaluate(members, states)[1]
        scales, states = self.scales(sizes)[:, free], states.copy()

        def residuals(which: NDArray[np.intp], x: Floats) -> tuple[Floats, Floats]:
            trial = states[which]
            trial[:, free] += x * scales[which]
            misses, _, slopes = self.evaluate(members[which], trial)
            weights = (self.binding(misses / sizes[which], taut=taut) / sizes[which])[:, rows]
            return misses[:, rows] * weights, slopes[:, rows][..., free] * weights[..., None] * scales[which, None]

        states[:, free] += least_squares(residuals, np.zeros(scales.shape)) * scales
        return states

    def search(self, states: Floats, rows: Bools, free: Bools, guesses: int) -> Floats:
        """Solve. Where that fails, try other guesses and take the nearest solution; and then let the ropes be slack."""
        found, left = states.copy(), np.arange(len(states))
        for taut in [True] + [False] * any(tie.one_sided for tie in self.ties):
            found[left] = self.solve(left, states[left], rows, free, taut=taut)
            left = left[(self.strains(left, found[left], taut=taut)[:, rows] > _MET).any(axis=1)]
            if len(left) and guesses and (free & ~self.held).any():
                scales = self.scales(self.evaluate(left, states[left])[1])[:, None]
                shifts = np.random.default_rng(0).uniform(-1, 1, (guesses, len(free))) * (free & ~self.held)
                shifts *= np.geomspace(0.1, math.pi, guesses)[:, None]
                starts, members = (states[left, None] + shifts * scales).reshape(-1, len(free)), left.repeat(guesses)
                tried = self.solve(members, starts, rows, free, taut=taut)
                met = (self.strains(members, tried, taut=taut)[:, rows] <= _MET).all(axis=1).reshape(-1, guesses)
                tried = tried.reshape(len(left), guesses, -1)
                far = np.where(met, np.linalg.norm((tried - states[left, None]) / scales, axis=2), np.inf)
                solved = met.any(axis=1)
                found[left[solved]] = tried[solved, far[solved].round(6).argmin(axis=1)]
                left = left[~solved]
            if not len(left):
                break
        return found


@dataclass(frozen=True)
class Poses:
    """Members of a System at one time, or each at its own: their states, and their inputs, parameters and constants."""

    system: System
    t: float | Floats
    states: Floats  # (members, states)
    values: Floats  # (members, values)

    def assembled(self, given: Given, guesses: int = _OTHER_GUESSES) -> Poses:
        """With these as the guess. A member that cannot be assembled is left as near to that as it gets."""
        problem, states = _Problem(self, given), self.states.copy()
        for name in given.keys() - problem.outputs:
            states[:, self.system.states.index(name)] = given[name]
        for rows, free in problem.stages:
            states = problem.search(states, rows, free, guesses)
        return replace(self, states=states)

    def moved(self, given: Given, values: Floats, kept: Sequence[str] = ()) -> Poses:
        """From these poses, which are assembled, to others on the same branch. What is `kept` stays, if it can."""
        now = self.read([*given, *kept])
        given = {**{name: now[name] for name in self._independent(list(given), kept)}, **given}
        problem = _Problem(self, given)
        turned = (np.abs(given[name] - now[name]) for name in given if self._turns(name, problem))
        strides = np.fmax.reduce([0.0, *(np.fmax.reduce(each, axis=None) for each in turned)]) / _STRIDE
        poses, count = self, math.ceil(min(max(strides, 4), _MOST_STRIDES))
        direct, placed = replace(self, values=values).assembled(given, 0), problem.stages[0][1]
        if (
            np.allclose(direct.states[:, placed], self.states[:, placed], rtol=0, atol=1e-6)
            and not direct.strained(given).any()
        ):
            return direct
        for share in np.arange(1, count) / count:
            partly = {name: now[name] + share * (value - now[name]) for name, value in given.items()}
            poses = replace(poses, values=self.values + share * (values - self.values)).assembled(partly, 0)
        return replace(poses, values=values).assembled(given, _OTHER_GUESSES if len(values) < 100 else 3)

    def _turns(self, name: str, problem: _Problem) -> bool:
        states = self.system.states
        return self.system.is_angle(name) and (name not in states or problem.stages[0][1][states.index(name)])

    def read(self, names: Collection[str]) -> dict[str, Floats]:
        problem = _Problem(self, dict.fromkeys(names, np.zeros(())))
        outputs = problem.evaluate(np.arange(len(self.states)), self.states)[0][:, len(problem.ties) :]
        return dict(zip((*self.system.states, *problem.outputs), (*self.states.T, *outputs.T), strict=True))

    def _independent(self, given: list[str], kept: Sequence[str]) -> list[str]:
        """In order, those of `kept` that neither the constraints, nor what is given, nor the earlier ones decide."""
        kept = [name for name in dict.fromkeys(kept) if name not in given]
        states, problem = self.system.states, _Problem(self, dict.fromkeys([*given, *kept], np.zeros(())))
        [slopes], chosen = problem.evaluate(np.arange(1), self.states[:1])[2], []
        for rows, free in problem.stages:
            own = np.where(rows[:, None], np.nan_to_num(slopes), 0)[:, free]
            named = dict(
                zip(
                    (*states, *problem.outputs), (*np.eye(len(states))[:, free], *own[len(problem.ties) :]), strict=True
                )
            )
            taken = [*own[: len(problem.ties)], *(named[name] for name in given)]
            for name in kept:
                if _rank([*taken, named[name]]) > _rank(taken):
                    taken.append(named[name])
                    chosen.append(name)
        return chosen

    def tangent_projectors(self) -> Floats:
        """For each member, the matrix that keeps only the part of a change of state that the constraints allow."""
        problem = _Problem(self, {})
        misses, sizes, slopes = problem.evaluate(np.arange(len(self.states)), self.states)
        binding = problem.binding(misses / sizes + _SLACK)
        normals = np.nan_to_num(slopes * (binding / sizes)[..., None])
        return np.eye(len(self.system.states)) - np.linalg.pinv(normals, rtol=1e-10) @ normals

    def strained(self, given: Given | None = None, limit: float = _MET) -> Bools:
        """Which members miss a constraint, or an output that is given."""
        return (_Problem(self, given or {}).strains(np.arange(len(self.states)), self.states)).max(
            axis=1, initial=0
        ) > limit

    def complaint(self, member: int, given: Given | None = None) -> str:
        """A member's worst miss in words. One in the rates is named only if the positions are right."""
        problem = _Problem(self, given or {})
        [strains] = problem.strains(np.array([member]), self.states[[member]])
        placing = strains * problem.stages[0][0]
        row = (placing if placing.max() > 1e-6 else strains).argmax()
        misses = problem.evaluate(np.array([member]), self.states[[member]])[0][0]
        if row < len(problem.ties):
            return problem.ties[row].describe(misses[row])
        name = problem.outputs[row - len(problem.ties)]
        return f"{name} is still {abs(misses[row]):.3g} {self.system.units.get(name, '')}".rstrip() + " from its value"

    def require_assembled(self, given: Given, key: str) -> None:
        if not (failed := self.strained(given)).any():
            return
        member, count = int(failed.argmax()), len(failed)
        asked = listing(f"{name} = {np.broadcast_to(x, count)[member]:.6g}" for name, x in given.items())
        cure = "Check its sizes" + ", or give other values, or fewer: the rest can go in guess" * bool(given)
        where = f" with {asked}" * bool(given) + f" (entry {member:,})" * (count > 1)
        raise InputError(f"it cannot be assembled{where}: {self.complaint(member, given)} at best. {cure}.", key=key)


def _rank(rows: list[Floats]) -> int:
    directions = [row / size for row in rows if (size := np.linalg.norm(row)) > 1e-12]
    return int(np.linalg.matrix_rank(directions, tol=1e-7)) if directions else 0
