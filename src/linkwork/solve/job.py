"""A System with the starts and values of its members: everything that decides a result."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.model.rotations import turned
from linkwork.model.system import MEMBER, System, interpret
from linkwork.solve.assembly.poses import Poses, in_parts
from linkwork.solve.settings import Settings

Members = Sequence[int] | NDArray[np.intp]


@dataclass(frozen=True)
class Job:
    """It is made with one member. `with_members` gives it more."""

    system: System
    settings: Settings
    starts: Floats  # (members, states)
    # The System's values as all members share them, but for those at `places`, which `varied` has for each.
    values: Floats
    places: tuple[int, ...] = ()
    varied: Floats = field(default_factory=lambda: np.empty((1, 0)))  # (members, places)
    # Member i draws the noise of the number first_member + i * member_stride, unless that number is varied too.
    first_member: int = 0
    member_stride: int = 1
    # In place of the settings' span and times: as many rising times for each member. Only `launch` takes this.
    own_times: Floats | None = None
    # Under constraints: the states and outputs that keep their values, as far as they can, when a start must move.
    started_by: tuple[str, ...] = ()
    # And the states that were given for each member. They are kept whatever happens, even if the member then jams.
    held: tuple[str, ...] = ()
    # If not zero, the width of one kernel that serves it whole and its members alone. That saves compiling another.
    width: int = 0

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

    def values_of(self, members: Members) -> Floats:
        """A row of values for each of the members whose numbers are given."""
        values = self.values[None].repeat(len(members), axis=0)
        values[:, self.context + MEMBER] = self.first_member + np.asarray(members) * self.member_stride
        if self.places:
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
        number = int(values[self.context + MEMBER])
        return Job(self.system, self.settings, start, values, first_member=number, width=self.width)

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

    def with_members(
        self, size: int, columns: Mapping[str, Floats], starts: Floats | None = None, noise: Floats | int | None = None
    ) -> Job:
        """With `size` members, which repeat the present ones in turn but for what is given.

        Args:
            columns: for anything `variable`, a value for each member.
            starts: whole states, which are repeated in turn too. Without them, constraints are assembled anew.
            noise: the number whose noise each member draws, or one for all. By default they count on from the first.
        """
        system, job, whole = self.system, self, starts is not None
        starts = _repeated(self.starts if starts is None else starts, size)
        varied = dict(zip(self.places, _repeated(self.varied, size).T, strict=True))
        if isinstance(noise, int):
            job = replace(self, first_member=noise, member_stride=0)
            varied.pop(self.context + MEMBER, None)
        elif noise is not None:
            varied[self.context + MEMBER] = noise
        for each in (each for each in system.structure.quaternions if columns.keys() & set(each.turns)):
            parts = turned(each, starts[:, list(map(system.states.index, each.parts))], columns)
            columns = {name: x for name, x in columns.items() if name not in each.turns} | parts
        varied |= {system.positions[name]: column for name, column in columns.items() if name in system.positions}
        if moved := [name for name in columns if name not in system.positions]:
            starts = starts.copy()
            for name in moved:
                starts[:, system.states.index(name)] = columns[name]
        table = np.column_stack(list(varied.values())) if varied else np.empty((size, 0))
        job = replace(job, starts=starts, places=tuple(varied), varied=table.astype(float, copy=False))
        return job if whole or not columns or not system.equations.constraints else job._assembled(self, moved)

    def _assembled(self, before: Job, moved: Sequence[str]) -> Job:
        """Each start is moved over from that of the member which it repeats, so that it stays on the same branch."""
        system, starts, held = self.system, np.array(self.starts), (*moved, *self.held)
        for members in in_parts(self.members):
            repeated = members % before.members
            known = Poses(system, self.settings.t0, before.starts[repeated], before.values_of(repeated))
            given = {name: starts[members, system.states.index(name)] for name in held}
            starts[members] = known.moved(given, self.values_of(members), self.started_by, steady=True).states
        return replace(self, starts=starts, held=held)

    def closed(self, t: Floats) -> Job:
        """With the nearest starts that meet the constraints, each at its time."""
        if not self.system.equations.constraints:
            return self
        poses = (
            Poses(self.system, t[part], self.starts[part], self.values_of(part)) for part in in_parts(self.members)
        )
        return replace(self, starts=np.vstack([each.assembled({}, 0).states for each in poses]))

    def crossed(self, columns: Mapping[str, Floats]) -> Job:
        """All the members, with their own noise, once for each row of these starts and values."""
        rows, place = len(next(iter(columns.values()))), self.context + MEMBER
        counted = self.first_member + np.arange(self.members) * float(self.member_stride)
        noise = None if place in self.places else np.tile(counted, rows)
        each = {name: np.repeat(values, self.members) for name, values in columns.items()}
        return self.with_members(rows * self.members, each, noise=noise)

    def solved_with(self, **changes: Any) -> Job:
        return replace(self, settings=replace(self.settings, **changes))


def _repeated(rows: Floats, size: int) -> Floats:
    """Again and again, up to `size` of them. A single row takes no more memory for it."""
    if len(rows) == size:
        return rows
    if len(rows) == 1:
        return np.broadcast_to(rows, (size, rows.shape[1]))
    return np.tile(rows, (-(-size // len(rows)), 1))[:size]


@functools.lru_cache(maxsize=16)
def _reads(function: ca.Function) -> Floats:
    """Which of a System's values each result depends on, as (values, results)."""
    return ca.vertcat(*(ca.DM(function.jac_sparsity(0, argument), 1).T for argument in (3, 4, 5))).full()
