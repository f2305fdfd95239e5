"""Constraints by Lagrange multipliers, for whatever can apply its inverse mass matrix.

The multipliers keep the constraints' accelerations at zero, so a constrained mechanism is still an ODE. What the
method's error lets drift is taken back after each step, by the projection that is declared here.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import casadi as ca
import numpy as np

from linkwork.errors import InputError
from linkwork.model import quaternions
from linkwork.model.draft import Draft, Expression, Gap, Jump, column, elements
from linkwork.model.structure import Structure
from linkwork.model.system import Tie

MAX_EQUATIONS = 60
# This share of its diagonal is added to J M^-1 J', which is singular if constraints are redundant or the pose is.
_REGULARISATION = 1e-8
# Each round cuts the error that this makes by as much again.
_ROUNDS = 4
# A pivot must be this many times what was added to it, for those rounds to be enough.
_RESOLVED = 300.0


class Slack(NamedTuple):
    """The mode of a one-sided constraint: 1 while its gap is free to be below zero."""

    name: str
    mode: str
    value: Expression

    @classmethod
    def declare(cls, draft: Draft, name: str) -> Slack:
        draft.declare(Structure(loose_modes=(mode := f"{name}.slack",)))
        return cls(name, mode, draft.mode(mode))


class Row(NamedTuple):
    """One equation, `gap` = 0, in the positions and the time. One that is not holonomic is linear in the rates."""

    tie: Tie
    gap: Expression
    size: Expression  # A gap that would be gross.
    holds: Expression = 1  # Or 0, once it has let go.
    holonomic: bool = True
    slack: Slack | None = None

    @property
    def binds(self) -> Expression:
        return self.holds * (1 - self.slack.value) if self.slack else self.holds


class Regularised:
    """A symmetric matrix that needs no exchange of rows, factorised. `floor` is small beside its usual diagonal."""

    def __init__(self, matrix: Expression, floor: Expression) -> None:
        self._added = _REGULARISATION * (ca.diag(matrix) + floor)
        self._factors = ca.ldl(ca.tril2symm(ca.tril(matrix)) + ca.diag(self._added), False)

    @property
    def pivots(self) -> Expression:
        return self._factors[0]

    @property
    def clearances(self) -> Expression:
        """Each pivot as a multiple of what was added. That of a redundant row is about 1."""
        return self.pivots / self._added

    def solve(self, right: Expression, rounds: int = _ROUNDS) -> Expression:
        """The last rows of `right` may be left out, where they are zero."""
        found = ca.SX.zeros(self._added.numel())
        right = ca.vertcat(right, ca.SX(found.numel() - right.numel(), 1))
        for _ in range(rounds):
            found = ca.ldl_solve(ca.densify(right + self._added * found), *self._factors)
        return found


class Multipliers:
    """Constrain a draft whose rates are those of the free mechanism. `forces` has the multiplier of each row.

    Args:
        rate_of: the positions that forces can move, each with its rate. A quaternion is there by its first three.
        accelerate: the inverse mass matrix, applied to a column of generalised forces in that order.
        mobility: about the least that a row of size 1 accelerates under a unit force, in a regular pose.
        ballast: by rate, inertia that is in the mass matrix only so that it can be inverted. One more multiplier for
            each, its `relief`, is the force that accelerates it, so the motion is exactly that without it.
    """

    def __init__(
        self,
        draft: Draft,
        rows: Sequence[Row],
        rate_of: dict[str, str],
        accelerate: Callable[[Expression], Expression],
        mobility: Expression,
        ballast: Mapping[str, Expression] | None = None,
    ) -> None:
        if len(rows) > MAX_EQUATIONS:
            raise InputError(f"the constraints make {len(rows):,} equations, and the limit is {MAX_EQUATIONS}.")
        self._draft, self._rate_of = draft, rate_of
        speeds = column(draft.states[name] for name in rate_of.values())
        drifts = column(draft.derivative_of(row.gap) if row.holonomic else row.gap for row in rows)
        holds, sizes = column(row.binds for row in rows), column(row.size for row in rows)
        slopes = ca.diag(holds) @ ca.jacobian(drifts, speeds)
        ballast = ballast or {}
        weighed = [draft.states[name] for name in ballast]
        every = ca.vertcat(slopes, *(ca.jacobian(speed, speeds) for speed in weighed))
        self._pushed = ca.horzcat(*(accelerate(ca.densify(each.T)) for each in ca.vertsplit(every)))
        given_back = ca.diag(ca.vertcat(ca.SX(len(rows), 1), *(1 / inertia for inertia in ballast.values())))
        floors = ca.vertcat(sizes**2 * mobility, ca.SX(len(ballast), 1))
        self._every = every
        self._matrix = Regularised(every @ self._pushed - given_back, floors)
        self.rows, self.drifts, self._drifts = rows, elements(drifts), holds * drifts

        forces = self._matrix.solve(-ca.vertcat(holds * draft.derivative_of(drifts), *map(draft.rates.get, ballast)))
        self.forces, self.relief = elements(forces)[: len(rows)], elements(forces)[len(rows) :]
        # Above zero where the constraints tie enough true inertia to a rate that has ballast.
        pivots = zip(elements(self._matrix.pivots)[len(rows) :], ballast.values(), strict=True)
        self.resistances = [-pivot * inertia - _RESOLVED * _REGULARISATION for pivot, inertia in pivots]
        for name, change in zip(rate_of.values(), elements(ca.densify(self._pushed @ forces)), strict=True):
            draft.rates[name] += change

        gaps = column(row.binds * row.gap if row.holonomic else 0 for row in rows)
        self._positions = self._place(self._matrix.solve(-gaps, 1))
        draft.projection |= self._moved(list(rate_of.values()), self._matrix.solve(-self._drifts, 1))
        draft.gaps += [Gap(row.tie, row.binds * row.gap, row.size) for row in rows if row.holonomic]
        scales = sizes + ca.fabs(slopes) @ ca.fabs(speeds)
        for row, drift, scale in zip(rows, elements(self._drifts), elements(scales), strict=True):
            draft.gaps.append(Gap(replace(row.tie, in_rates=True), drift, scale))
        self._require_resolved(rows, slopes)

    def _require_resolved(self, rows: Sequence[Row], slopes: Expression) -> None:
        """Refuse a row that the inertias alone make nearly redundant, in poses with nothing special about them."""
        draft = self._draft
        weightless = Regularised(slopes @ slopes.T, column(row.size**2 for row in rows))
        clearances = ca.Function("f", draft.symbols(), [self._matrix.clearances[: len(rows)], weightless.clearances])
        values = [[draft.values[name] for name in group] for group in (draft.inputs, draft.params)]
        poses = np.random.default_rng(0).uniform(0.5, 2.5, (len(draft.states), 3))
        modes = [float(name in draft.structure.friction_modes) for name in draft.modes]
        found, plain = (x.full() for x in clearances(0, poses, modes, *values, [value for _, value in draft.constants]))
        for number in np.flatnonzero(((found < _RESOLVED) & (plain > 100 * _RESOLVED)).all(axis=1)).tolist():
            problem = f"{rows[number].tie.owner} joins parts whose inertias differ about a million times or more"
            raise InputError(f"{problem}, which cannot be solved accurately. Make the lightest heavier.", key="link")

    def _place(self, pushes: Expression) -> list[str]:
        """Declare the projection of the positions, and return their names."""
        draft, moved = self._draft, self._moved(list(self._rate_of), pushes)
        changes = dict(zip(self._rate_of.values(), elements(ca.densify(self._pushed @ pushes)), strict=True))
        for each in draft.structure.quaternions:
            moved |= quaternions.turned_by(draft, each, column(map(changes.get, each.rates)))
        draft.projection |= moved
        return list(moved)

    def _moved(self, names: Sequence[str], pushes: Expression) -> dict[str, Expression]:
        changes = elements(ca.densify(self._pushed @ pushes))
        return {name: self._draft.states[name] + change for name, change in zip(names, changes, strict=True)}

    def allowed(self, accelerations: Expression) -> Expression:
        """What the constraints leave of those that a force gives the free mechanism at rest."""
        return accelerations - self._pushed @ self._matrix.solve(ca.densify(self._every @ accelerations))

    def placed(self, jump: Jump) -> Jump:
        """A jump, followed by the projection of the positions."""
        moved = self._draft.after_jump(jump, map(self._draft.projection.get, self._positions))
        return {**jump, **dict(zip(self._positions, moved, strict=True))}

    def impact(self, jump: Jump) -> tuple[Jump, list[Expression]]:
        """A jump, followed by the plastic impact that makes the rates fit again; and each row's impulse."""
        impulses = self._matrix.solve(-self._drifts)
        rates = self._moved(list(self._rate_of.values()), impulses)
        after = self._draft.after_jump(jump, [*rates.values(), *elements(impulses)[: len(self.rows)]])
        return {**jump, **dict(zip(rates, after, strict=False))}, after[len(rates) :]
