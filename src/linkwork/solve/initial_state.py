"""A System as it is at its start, before any step."""

import functools

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model.system import Equations, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of, settled_rows
from linkwork.solve.job import Job

# The most numbers that are laid out at once.
_CHUNK = 2_000_000


@functools.lru_cache(maxsize=16)
def _pivots(equations: Equations) -> RowWise:
    return RowWise(equations.pivots, hasty=True)


def settled(system: System, t: float, state: Floats, values: Floats) -> Floats:
    return settled_rows(system, [t], state[None], values[None])[0]


def check_start(system: System, t: float, state: Floats, values: Floats) -> None:
    """Refuse a start at which the derivative does not exist. A mass that a signal gives is zero until it settles."""
    if not _may_be_singular(system, values):
        return
    if system.jumps_in_time(system.equations.pivots):
        state = settled(system, t, state, values)
    system.check_pose(t, state, values)


def singular_members(job: Job) -> NDArray[np.intp]:
    """The numbers of those that start where the derivative does not exist. Rounding could let them set off."""
    system, found, least = job.system, [np.empty(0, dtype=np.intp)], job.values.copy()
    if job.places and system.structure.inertias:
        least[list(job.places)] = job.varied.min(axis=0)
    if not _may_be_singular(system, least):
        return found[0]
    if job.members == 1 and job.own_times is None:  # Not worth compiling for.
        try:
            check_start(system, job.settings.t0, job.first_state(), job.values_of([0])[0])
        except InputError:
            return np.arange(1)
        return found[0]
    together = max(1, _CHUNK // (len(job.values) + len(system.states) + len(system.modes)))
    for first in range(0, job.members, together):
        members = np.arange(first, min(first + together, job.members))
        t = np.full(len(members), job.settings.t0) if job.own_times is None else job.own_times[members, 0]
        state, values = np.pad(job.starts[members], ((0, 0), (0, len(system.modes)))), job.values_of(members)
        if system.jumps_in_time(system.equations.pivots):
            state = settled_rows(system, t, state, values)
        pivots = _pivots(system.equations)(len(t), system.arguments(t, state, values), outside_of(system))
        found.append(members[(pivots <= 0).any(axis=1)])
    return np.concatenate(found)


def _may_be_singular(system: System, least: Floats) -> bool:
    """With values that are no less than these."""
    places = [system.positions.get(name) for name in system.structure.inertias]
    return system.has_pivots and not (places and all(place is not None and least[place] > 0 for place in places))
