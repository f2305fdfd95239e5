"""The independent states of a System with constraints, near one of its states.

Its equations also have directions in which the constraints come apart. Those are no motions of the mechanism, so
whatever is linear is taken in the tangent space, and the independent states are the coordinates of that.
"""

import functools
import math
from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing
from linkwork.model.draft import Expression
from linkwork.model.system import Equations, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.assembly.starts import shared_values
from linkwork.solve.evaluation import outside_of, settled_rows

# Singular values of the scaled Jacobian. Below the first a row is redundant; below the second the pose may be singular.
_REDUNDANT, _DOUBTFUL = 1e-5, 1e-3
# A state is independent enough if it takes this share of a motion that the earlier ones leave free.
_SHARE = 0.1
# What is this small beside the terms that it came from is rounding.
_DUST = 1e-11
# The most that an angle is moved at once, and the most such moves.
_STRIDE, _MOST_STRIDES = 0.25, 100


@functools.lru_cache(maxsize=16)
def _compiled(equations: Equations) -> RowWise:
    """Row by row: a gap, its size, and its slopes along the states."""
    assert equations.constraints
    symbols = equations.derivative.sx_in()
    gaps, sizes = ca.vertsplit_n(equations.constraints.gaps(*symbols), 2)
    gaps *= ca.DM([not tie.problem for tie in equations.constraints.ties])  # A limit of the model ties nothing.
    table = ca.densify(ca.horzcat(gaps, sizes, ca.jacobian(gaps, symbols[1])))
    return RowWise(ca.Function("f", symbols, [ca.cse(ca.vec(table.T))]), hasty=True)


class Chart:
    """Without constraints every state is independent. A taut rope is a constraint, and a slack one is not.

    Args:
        values: the inputs, parameters and constants.
        first: states to choose before the others, which are taken in their order.
        key: what to blame for a singular pose.

    Attributes:
        state: as it was given, but with its gaps closed to rounding.
        kept, names: the places and the names of the independent states.
        basis: how far each state moves with each of those, as (states, kept).
    """

    def __init__(
        self,
        system: System,
        state: Floats,
        values: Floats,
        *,
        t: float = 0.0,
        first: Sequence[str] = (),
        key: str = "about",
    ) -> None:
        size, self.tied = len(state), system.equations.constraints is not None
        self.system, self.state, self._values, self._t = system, state, values, t
        self.kept, self.basis, self.modes = list(range(size)), np.eye(size), np.zeros(len(system.modes))
        if self.tied:
            self.modes = settled_rows(system, [t], np.append(state, self.modes)[None], values[None])[0, size:]
            self._angles = np.isin(system.states, system.structure.angles)
            self._rows, self._columns = self._scales()
            # A quaternion's largest part follows from its others for the farthest.
            last = [
                max(x.parts, key=lambda name: abs(state[system.states.index(name)]))
                for x in system.structure.quaternions
            ]
            order = sorted((*first, *system.states), key=last.__contains__)
            self.kept = _earliest(self._free_motions(key), list(map(system.states.index, order)))
            self.state = self._closed(state)
            self.basis = self.basis_at(self.state)
        self.names = tuple(system.states[place] for place in self.kept)

    @property
    def dependent(self) -> list[int]:
        return [place for place in range(len(self.state)) if place not in self.kept]

    def _evaluate(self, states: Floats) -> tuple[Floats, Floats, Floats]:
        """For rows of states: the gaps, their sizes and their Jacobian."""
        system, count = self.system, len(states)
        whole = np.hstack([states, np.tile(self.modes, (count, 1))])
        arguments = system.arguments(np.full(count, self._t), whole, np.tile(self._values, (count, 1)))
        table = _compiled(system.equations)(count, arguments, outside_of(system)).reshape(count, -1, 2 + len(states.T))
        return table[..., 0], table[..., 1], table[..., 2:]

    @functools.cached_property
    def _spans(self) -> Floats:
        """A change of each state that would be large."""
        rates = np.isin(self.system.states, self.system.structure.speeds)
        reach = abs(self.state[~rates & ~self._angles]).max(initial=0)
        return np.where(rates, 0.0, np.where(self._angles | (reach < 1e-9), 1.0, reach))

    def _round_about(self) -> Floats:
        return self.state + np.random.default_rng(0).normal(size=(8, len(self.state))) * 0.3 * self._spans

    @property
    def locks_when_strained(self) -> bool:
        """Whether some constraints are redundant only while they are met, as those of three parallel cranks are."""
        slopes = [np.nan_to_num(self._scaled(state)[1]) for state in self._round_about()] if self.tied else []
        return any(np.linalg.matrix_rank(each, _REDUNDANT) > len(self.dependent) for each in slopes)

    def _scales(self) -> tuple[Floats, Floats]:
        """Factors for the Jacobian's rows and columns, from poses round about.

        So neither units nor a gear's ratio make a state look nearly dependent, but a dead centre does.
        """
        _, sizes, slopes = self._evaluate(np.vstack([self.state, self._round_about()]))
        usual = np.fmax.reduce(abs(slopes), axis=0, initial=0) / sizes[0, :, None]
        usual[usual < _DUST] = 0
        columns = 1 / np.where(usual.any(axis=0), usual.max(axis=0), 1)
        largest = (usual * columns).max(axis=1) * sizes[0]
        return (largest > 0) / np.where(largest > 0, largest, 1), columns

    def _scaled(self, state: Floats) -> tuple[Floats, Floats]:
        [gaps], _, [slopes] = self._evaluate(state[None])
        return gaps * self._rows, slopes * self._rows[:, None] * self._columns

    def _free_motions(self, key: str) -> Floats:
        """An orthonormal basis of the tangent space, in scaled states.

        Rows that are redundant stay so as the mechanism moves. At a singular pose they are so only for the moment.
        """
        left, values, right = np.linalg.svd(self._scaled(self.state)[1])
        rank = int((values > _DOUBTFUL).sum())
        spare, free = left[:, rank:], right[rank:].T
        way = self._columns * (free @ np.random.default_rng(0).normal(size=len(free.T))) * (self._spans > 0)
        if spare.size and way.any():
            way *= 1e-4 / (abs(way) / np.where(self._spans > 0, self._spans, 1)).max()
            ahead, behind = (spare.T @ self._scaled(self.state + side * way)[1] @ free for side in (1, -1))
            if abs(ahead - behind).max() > 1e-7:
                assert self.system.equations.constraints
                ties, shares = self.system.equations.constraints.ties, abs(spare @ (ahead - behind)).max(axis=1)
                owners = dict.fromkeys(tie.owner for tie, x in zip(ties, shares, strict=True) if x > 0.1 * shares.max())
                raise InputError(
                    f"the pose is singular for {listing(owners)}: the mechanism locks there, or can leave in more than "
                    "one way, so its small motions are not defined. Choose a pose a little away from it.",
                    key=key,
                )
        return right[int((values > _REDUNDANT).sum()) :].T

    def _closed(self, state: Floats) -> Floats:
        """With the dependent states moved by Newton's method; or NaN, if that does not close the gaps."""
        state, others, last = state.copy(), self.dependent, np.inf
        for _ in range(12):
            gaps, slopes = self._scaled(state)
            miss = abs(gaps).max() if np.isfinite(slopes).all() else np.nan
            if not 0 < miss < last / 2:
                break
            step = np.linalg.lstsq(slopes[:, others], gaps)[0]
            state[others] -= step * (abs(step) > _DUST * miss) * self._columns[others]
            last = miss
        return state if miss < 1e-6 else np.full(len(state), np.nan)

    def closing(self, x: Expression, gaps: Expression) -> Expression:
        """One step of that method for the symbols `x`, as an expression."""
        others, gaps = self.dependent, gaps * self._rows
        slopes, moved = ca.jacobian(gaps, x[others]), ca.SX(x)
        moved[others] -= ca.ldl_solve(ca.densify(slopes.T @ gaps), *ca.ldl(slopes.T @ slopes))
        return moved

    def basis_at(self, state: Floats) -> Floats:
        """The `basis` at another state that meets the constraints."""
        slopes, others = self._scaled(state)[1], self.dependent
        basis = np.eye(len(state))[:, self.kept]
        basis[others] = -np.linalg.lstsq(slopes[:, others], slopes[:, self.kept])[0]
        return np.where(abs(basis) < _DUST, 0.0, basis) * self._columns[:, None] / self._columns[self.kept]

    def whole(self, independent: Floats) -> Floats:
        """The state on this branch with these independent states; or NaN, if they are past a dead centre."""
        if not self.tied:
            return independent
        state, start = self.state, self.state[self.kept]
        turn = abs(self.basis @ (independent - start))[self._angles].max(initial=0)
        count = math.ceil(np.clip(np.nan_to_num(turn) / _STRIDE, 1, _MOST_STRIDES))
        for goal in np.linspace(start, independent, count + 1)[1:]:
            guess = state + self.basis_at(state) @ (goal - state[self.kept])
            guess[self.kept] = goal
            state = self._closed(guess)
            if np.isnan(state).any() or abs(state - guess)[self._angles].max(initial=0) > _STRIDE:
                return np.full(len(state), np.nan)
        return state

    def comes_round(self, name: str) -> bool:
        """Whether a whole turn of an independent angle gives the same pose again, as that of a pinion does not."""
        if name not in self.system.structure.angles or not self.tied:
            return name in self.system.structure.angles
        moved = self.whole(self.state[self.kept] + math.tau * (np.array(self.names) == name)) - self.state
        return bool((abs(np.where(self._angles, np.sin(moved / 2), moved)) < 1e-6).all())

    def reduced(self, jacobian: Floats, state: Floats | None = None) -> Floats:
        """The first rows are the states' rates, and the first columns the states. Only the independent ones remain."""
        if not self.tied:
            return jacobian
        size, basis = len(self.state), self.basis if state is None else self.basis_at(state)
        own, rest = np.hsplit(np.delete(jacobian, self.dependent, axis=0), [size])
        along = own @ basis
        largest = (abs(own) * self._columns).max(axis=1, keepdims=True, initial=0)
        return np.hstack([np.where(abs(along) * self._columns[self.kept] < _DUST * largest, 0.0, along), rest])

    @property
    def noise(self) -> Floats:
        """For each state, a rate that may be only the error of the constraints' forces."""
        return np.where(np.isin(self.system.states, self.names), 1e-9, 1e-6) * self.tied


def chart_at(system: System, point: Floats, params: Mapping[str, float] | None = None) -> Chart:
    """A point is the states followed by the inputs."""
    return Chart(system, point[: len(system.states)], values_at(system, point, params))


def values_at(system: System, point: Floats, params: Mapping[str, float] | None) -> Floats:
    return np.append(point[len(system.states) :], shared_values(system, params or {})[len(system.inputs) :])


def _earliest(motions: Floats, order: Sequence[int]) -> list[int]:
    """Rows that decide all the motions. The least share is small enough for one pass to find them all."""
    left, chosen = motions.copy(), []
    for place in order:
        if (share := np.linalg.norm(left[place])) > min(_SHARE, 0.9 / math.sqrt(len(motions))):
            left -= np.outer(left @ left[place], left[place]) / share**2
            chosen.append(place)
    return sorted(chosen)
