"""A System with the starts and values of its members: everything that decides a result."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.model.system import MEMBER, System, interpret
from linkwork.native.foreign import Outside
from linkwork.solve.settings import Settings


@dataclass(frozen=True)
class Job:
    system: System
    settings: Settings
    starts: Floats  # (members, states)
    # The System's values as all members share them, but for those at `places`, which `varied` has for each.
    values: Floats
    places: tuple[int, ...]
    varied: Floats  # (members, places)
    # Member i draws the noise of the number first_member + i * member_stride, unless that number is varied too.
    first_member: int = 0
    member_stride: int = 1
    # In place of the settings' span and times: as many rising times for each member. Only `launch` takes this.
    own_times: Floats | None = None

    @property
    def members(self) -> int:
        return len(self.starts)

    @property
    def context(self) -> int:
        """Where the constants begin in the values."""
        return len(self.system.positions)

    def first_state(self) -> Floats:
        """The first member's start, followed by its modes before they have settled."""
        return np.concatenate([self.starts[0], np.zeros(len(self.system.modes))])

    def values_of(self, members: Any) -> Floats:
        """A row of values for each of the members whose numbers are given."""
        values = np.tile(self.values, (len(members), 1))
        values[:, self.context + MEMBER] = self.first_member + np.asarray(members) * self.member_stride
        values[:, self.places] = self.varied[members]
        return values

    def memory(self) -> int:
        """The most numbers that any member's samplers keep outside its modes."""
        if (function := self.system.equations.memory) is None:
            return 0
        columns = [column for column, place in enumerate(self.places) if _reads(function)[place]]
        members = np.unique(self.varied[:, columns], axis=0, return_index=True)[1] if columns else [0]
        arguments = (self.system.arguments(0.0, self.first_state(), values) for values in self.values_of(members))
        return int(min(np.fmax.reduce([1.0, *(interpret(function, each)[0] for each in arguments)]), 1e18))

    def periods(self) -> Floats:
        """Of each thing that recurs, the shortest in any member."""
        function, rows = self.system.equations.periods, self.values[None]
        if self.places:
            columns = self.varied[:, _reads(function)[list(self.places)].any(axis=1)]
            rows = self.values_of(np.unique([0, *columns.argmin(axis=0), *columns.argmax(axis=0)]))
        state = self.first_state()
        return functools.reduce(np.fmin, (interpret(function, self.system.arguments(0.0, state, row)) for row in rows))

    def period_name(self, number: int) -> str:
        """A parameter that decides one of the `periods`."""
        names = list(self.system.positions)
        deciding = np.flatnonzero(_reads(self.system.equations.periods)[: len(names), number])
        return names[deciding[0]] if len(deciding) else "a period in the equations"

    def alone(self, member: int) -> Job:
        [values] = self.values_of([member])
        start = self.starts[member : member + 1].copy()
        return Job(self.system, self.settings, start, values, (), np.empty((1, 0)), int(values[self.context + MEMBER]))

    def part(self, members: slice) -> Job:
        first = self.first_member + members.start * self.member_stride
        return replace(self, starts=self.starts[members], varied=self.varied[members], first_member=first)

    def extended(self, system: System) -> Job:
        """The same members of a System that was made from this one by adding to it."""
        constants = len(system.positions) + np.arange(len(self.system.constants))
        moved = np.append([system.positions[name] for name in self.system.positions], constants).astype(int)
        values = system.values.copy()
        added = system.start[len(self.system.states) :]
        values[moved] = self.values
        starts = np.hstack([self.starts, np.tile(added, (self.members, 1))])
        atol = self.settings.atol
        settings = replace(
            self.settings,
            atol=np.append(atol, np.full(len(added), np.max(atol))) if np.ndim(atol) else atol,
            method="dop853" if self.settings.method == "taylor" and added else self.settings.method,
        )
        places = tuple(moved[list(self.places)].tolist())
        return replace(self, system=system, settings=settings, starts=starts, values=values, places=places)

    def crossed(self, columns: Mapping[str, Floats]) -> Job:
        """All the members, with their own noise, once for each row of these starts and values."""
        system, rows = self.system, len(next(iter(columns.values())))
        own = dict(zip(self.places, self.varied.T, strict=True))
        own.setdefault(self.context + MEMBER, self.first_member + np.arange(self.members) * float(self.member_stride))
        starts = np.tile(self.starts, (rows, 1))
        varied = {place: np.tile(each, rows) for place, each in own.items()}
        for name, values in columns.items():
            if name in system.positions:
                varied[system.positions[name]] = np.repeat(values, self.members)
            else:
                starts[:, system.states.index(name)] = np.repeat(values, self.members)
        return replace(self, starts=starts, places=tuple(varied), varied=np.column_stack(list(varied.values())))

    def solved_with(self, **changes: Any) -> Job:
        return replace(self, settings=replace(self.settings, **changes))


def outside_of(system: System) -> Outside:
    """What its call nodes reach. Each thread needs its own."""
    return Outside(system.arrays, [formula.callback for formula in system.formulas])


@functools.lru_cache(maxsize=16)
def _reads(function: ca.Function) -> Floats:
    """Which of a System's values each result depends on, as (values, results)."""
    return ca.vertcat(*(ca.DM(function.jac_sparsity(0, argument), 1).T for argument in (3, 4, 5))).full()
