"""States that meet a System's constraints, and give some of its states and outputs the values that are asked for."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linkwork.arrays import Bools, Floats, Indices
from linkwork.errors import InputError, listing
from linkwork.model.system import System
from linkwork.solve.assembly.branch import followed, kept_share
from linkwork.solve.assembly.closure import MET, SLACK, Closure
from linkwork.solve.assembly.closure import Given as Given

# The most that an angle is moved at once along a branch, and the most such moves.
_STRIDE, _MOST_STRIDES = 0.4, 64
# How many other guesses are tried where the first fails: for a few members, and for each of many.
_GUESSES, _GUESSES_FOR_MANY = 24, 3
# Along a path, this many poses are found one from another, and each of the rest from the last of those before it.
_WAYPOINTS = 100


def in_parts(members: int) -> Iterator[Indices]:
    """Their numbers, few enough at a time for the Jacobians to fit in memory."""
    return (np.arange(first, min(first + 5000, members)) for first in range(0, members, 5000))


def part_of(given: Given, members: Indices) -> Given:
    return {name: x[members] if x.ndim else x for name, x in given.items()}


@dataclass(frozen=True)
class Poses:
    """Members of a System at one time, or each at its own: their states, and their inputs, parameters and constants."""

    system: System
    t: float | Floats
    states: Floats  # (members, states)
    values: Floats  # (members, values)
    modes: Floats | None = None  # Of members that are under way.

    def __getitem__(self, members: Indices) -> Poses:
        t, modes = np.broadcast_to(self.t, len(self.states))[members], self.modes
        return Poses(
            self.system, t, self.states[members], self.values[members], modes if modes is None else modes[members]
        )

    def _closure(self, given: Given | None = None) -> Closure:
        return Closure(self.system, self.t, self.states, self.values, self.modes, given or {})

    def assembled(self, given: Given, guesses: int = _GUESSES) -> Poses:
        """With these as the guess. A member that cannot be assembled is left as near to that as it gets."""
        closure, states = self._closure(given), self._with(given)
        for stage in closure.stages:
            states = closure.search(states, stage, guesses)
        return replace(self, states=states)

    def _with(self, given: Given) -> Floats:
        states = self.states.copy()
        for name in given.keys() & self.system.states:
            states[:, self.system.states.index(name)] = given[name]
        return states

    def _followed(self, given: Given, values: Floats, strides: int, guesses: int, heading: Floats | float = 0) -> Poses:
        """Along the branch, while what is given and the values change in proportion."""
        now, everyone = self.read(given), np.arange(len(self.states))

        def way(members: Indices, shares: Floats, states: Floats) -> tuple[Closure, Floats]:
            before, goal = self[members], part_of(given, members)
            partly = {name: now[name][members] + shares * (x - now[name][members]) for name, x in goal.items()}
            poses = replace(before, states=states, values=before.values + shares[:, None] * changes[members])
            return poses._closure(partly), poses._with(partly)

        if not strides:
            return replace(self, values=values).assembled(given, guesses)
        changes, angles = values - self.values, np.isin(self.system.states, self.system.structure.angles)
        states, blocked = followed(way, self.states, angles, strides, heading)
        poses = replace(self, states=states, values=values).assembled(given, guesses)
        if blocked.any():
            before = self._closure({name: now[name] for name in given}).normals(everyone, self.states)[0]
            after, open_ = poses._closure(given).normals(everyone, poses.states)
            decided = before.shape[1] >= before.shape[2] > 0
            if decided and len(which := np.flatnonzero(blocked & ~open_ & (kept_share(before, after) < 0))):
                poses.states[which] = poses[which]._turned_over(part_of(given, which), before[which]).states
        return poses

    def _turned_over(self, given: Given, like: Floats) -> Poses:
        """Past a stretch with no poses, a branch is known by its determinant's sign, as an elbow is by its side."""
        states = self._closure(given).others(self.states, _GUESSES, lambda n, normals: kept_share(like[n], normals) > 0)
        return replace(self, states=states).assembled(given, 0)

    def moved(self, given: Given, values: Floats, kept: Sequence[str] = (), *, steady: bool = False) -> Poses:
        """From these poses, which are assembled, to others on the same branch. What is `kept` stays, if it is free to.

        With `steady`, so do the earliest states that are still free, unless no pose would then be found. That makes the
        result a smooth function of the values.
        """
        now = self.read([*given, *kept])
        still = self.independent(list(given), [*kept, *self.system.states * steady])
        held, after = {**{name: now[name] for name in still}, **given}, replace(self, values=values)
        guesses = _GUESSES if len(values) < 100 else _GUESSES_FOR_MANY
        poses = self._followed(held, values, after._strides(held, now, fewest=4), guesses)
        if set(still) - set(kept) and len(failed := np.flatnonzero(poses.strained(held))):
            poses.states[failed] = self[failed].moved(part_of(given, failed), values[failed], kept).states
        return poses

    def _strides(self, given: Given, now: Given, fewest: int) -> int:
        """How many moves it takes to close what is open and to reach what is given, so that no move is long."""
        closure, states = self._closure(given), self.system.states
        placing = closure.stages[0]
        strains = closure.strains(self.states)[:, placing.rows]
        turned = [strains[:, : sum(placing.rows[: len(closure.ties)])]]
        for name in (name for name in given if name not in states or placing.states[states.index(name)]):
            change = np.abs(given[name] - now[name])
            turned.append(change if self.system.is_angle(name) else np.minimum(change * 1e3, fewest) * _STRIDE)
        longest = max(np.fmax.reduce(each, axis=None, initial=0) for each in turned)
        return 0 if longest < 1e-3 else math.ceil(min(max(longest / _STRIDE, fewest), _MOST_STRIDES))

    def along(self, given: Given, t: Floats) -> Poses:
        """From this one pose, a pose for each of the times, each on the branch of the one before."""
        spacing, waypoints = -(-len(t) // _WAYPOINTS), [self, self]
        for entry in np.arange(0, len(t), spacing)[:, None]:
            waypoints.append(replace(waypoints[-1], t=t[entry])._led(part_of(given, entry), waypoints[-2].states))
        passed = np.vstack([each.states for each in waypoints[1:]])
        states, earlier = (each.repeat(spacing, axis=0)[: len(t)] for each in (passed[1:], passed[:-1]))
        poses = Poses(self.system, t, states, np.broadcast_to(self.values, (len(t), self.values.shape[1])))
        for part in in_parts(len(t)) if spacing > 1 else ():
            states[part] = poses[part]._led(part_of(given, part), earlier[part]).states
        return poses

    def _led(self, given: Given, earlier: Floats) -> Poses:
        """Like `moved`, for a short way that goes on from the `earlier` states."""
        now, before = self.read(given), replace(self, states=earlier).read(given)
        onward = sum((x - now[name]) * (now[name] - before[name]) for name, x in given.items())
        behind = sum((now[name] - before[name]) ** 2 for name in given)
        heading = (self.states - earlier) * np.reshape(onward / (behind + 1e-18), (-1, 1))
        return self._followed(given, self.values, self._strides(given, now, fewest=1), _GUESSES_FOR_MANY, heading)

    def read(self, names: Collection[str]) -> dict[str, Floats]:
        """All the states, and any outputs among these names."""
        closure = self._closure(dict.fromkeys(names, np.zeros(())))
        outputs = closure.evaluate(self.states)[0][:, len(closure.ties) :]
        return dict(zip((*self.system.states, *closure.outputs), (*self.states.T, *outputs.T), strict=True))

    def placing(self, names: Collection[str]) -> list[str]:
        """Those of some states and outputs that tell of the positions alone."""
        closure, positions = self._closure(dict.fromkeys(names, np.zeros(()))), self.system.structure.positions
        still = dict(zip(closure.outputs, closure.stages[0].rows[len(closure.ties) :], strict=True))
        return [name for name in names if still.get(name, name in positions)]

    def independent(self, given: list[str], kept: Sequence[str]) -> list[str]:
        """In order, those of `kept` that neither the constraints, nor what is given, nor the earlier ones decide."""
        kept = [name for name in dict.fromkeys(kept) if name not in given]
        states, closure = self.system.states, self._closure(dict.fromkeys([*given, *kept], np.zeros(())))
        (misses, sizes, [slopes]), chosen = closure.evaluate(self.states[:1], np.arange(1)), []
        slopes = slopes * closure.binding(misses / sizes + SLACK).T  # A slack rope decides nothing.
        for rows, free in closure.stages if kept else ():
            of_ties, of_outputs = np.split(np.nan_to_num(slopes * rows[:, None])[:, free], [len(closure.ties)])
            named = dict(zip((*states, *closure.outputs), (*np.eye(len(states))[:, free], *of_outputs), strict=True))
            taken = [*of_ties, *(named[name] for name in given)]
            for name in kept:
                if named[name].any() and _rank([*taken, named[name]]) > _rank(taken):
                    taken.append(named[name])
                    chosen.append(name)
        return chosen

    def tangent_projectors(self) -> Floats:
        """For each member, the matrix that keeps only the part of a change of state that the constraints allow."""
        closure = self._closure()
        misses, sizes, slopes = closure.evaluate(self.states)
        normals = np.nan_to_num(slopes * (closure.binding(misses / sizes + SLACK) / sizes)[..., None])
        return np.eye(len(self.system.states)) - np.linalg.pinv(normals, rtol=1e-10) @ normals

    def nearly_singular(self) -> Bools:
        """Which members are close to a pose that has more freedoms."""
        closure = self._closure()
        (rows, states), (_, sizes, slopes) = closure.stages[0], closure.evaluate(self.states)
        values = np.linalg.svdvals(np.nan_to_num(slopes / sizes[..., None])[:, rows][..., states])
        return np.count_nonzero((values < 1e-2 * values[:, :1]) & (values > 1e-10 * values[:, :1]), axis=1) > 0

    def strained(self, given: Given | None = None, limit: float = MET) -> Bools:
        """Which members miss a constraint, or an output that is given."""
        return self._closure(given).strains(self.states).max(axis=1, initial=0) > limit

    def complaint(self, member: int, given: Given | None = None) -> str:
        """A member's worst miss in words. One in the rates is named only if the positions are right."""
        closure, which = self._closure(given), np.array([member])
        [strains], [misses] = closure.strains(self.states[which], which), closure.evaluate(self.states[which], which)[0]
        placing = np.where(closure.stages[0].rows, strains, 0)
        row = int((placing if placing.max() > SLACK else strains).argmax())
        if row >= len(closure.ties):
            name = closure.outputs[row - len(closure.ties)]
            return f"{name} misses by {abs(misses[row]):.3g} {self.system.units.get(name, '')}".rstrip()
        return closure.ties[row].describe(
            math.hypot(*misses[np.flatnonzero([x == closure.ties[row] for x in closure.ties])])
        )

    def require_assembled(self, given: Given, key: str) -> None:
        if not (failed := self.strained(given)).any():
            return
        member, count = int(failed.argmax()), len(failed)
        asked = listing(f"{name} = {np.broadcast_to(x, count)[member]:.6g}" for name, x in given.items())
        cure = "Check its sizes" + ", or give other values, or fewer: the rest can go in guess" * bool(given)
        where = f" with {asked}" * bool(given) + f" (entry {member:,})" * (count > 1)
        problem = f"it cannot be assembled{where}: at best, {self.complaint(member, given).rstrip('.')}"
        raise InputError(f"{problem}. {cure}.", key=key)


def _rank(rows: list[Floats]) -> int:
    directions = [row / size for row in rows if (size := np.linalg.norm(row)) > 1e-12]
    return int(np.linalg.matrix_rank(directions, tol=1e-7)) if directions else 0
