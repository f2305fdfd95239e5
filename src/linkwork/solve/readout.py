"""Read any state, input, parameter or output of a job's members, by name."""

import functools
from collections.abc import Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import require_memory, unknown
from linkwork.model.system import Equations, interpret
from linkwork.native.rowwise import RowWise
from linkwork.solve.evaluation import outside_of
from linkwork.solve.job import Job, Members

# The most numbers that are laid out at once, as arguments for members that each have their own values.
_CHUNK = 2_000_000


@functools.lru_cache(maxsize=64)
def _compiled(equations: Equations, outputs: tuple[int, ...] | None) -> RowWise:
    """The chosen outputs, or with None the derivative."""
    return RowWise(equations.derivative if outputs is None else equations.some_outputs(outputs))


@functools.lru_cache(maxsize=16)
def _hasty(function: ca.Function) -> RowWise:
    return RowWise(function, hasty=True)


def evaluate(job: Job, outputs: tuple[int, ...] | None, members: Members, t: Floats, state: Floats) -> Floats:
    """`state` is (members, samples, states and modes) and `t` is (members, samples), or broadcasts to that."""
    system, (count, samples, size) = job.system, state.shape
    function = _compiled(system.equations, outputs)
    result = np.empty((count, samples, len(system.states if outputs is None else outputs)))
    t = np.broadcast_to(t, (count, samples))
    together = max(1, _CHUNK // (len(job.values) + samples * size))
    for first in range(0, count, together):
        part = slice(first, first + together)
        arguments = system.arguments(t[part].ravel(), state[part].reshape(-1, size), job.values_of(members[part]))
        result[part] = function(t[part].size, arguments, outside_of(job.system)).reshape(result[part].shape)
    return result


def conditions(job: Job, t: float, state: Floats) -> Floats:
    """The events' conditions of a job's one member."""
    system, function = job.system, job.system.equations.conditions
    if system.equations.is_opaque:
        return _hasty(function)(1, system.arguments([t], state[None], job.values[None]), outside_of(system))[0]
    return interpret(function, system.arguments(t, state, job.values))


def read(job: Job, names: Sequence[str], t: Floats, state: Floats) -> Floats:
    """The named values of every member, as (members, samples, names)."""
    system = job.system
    held = {name: index for index, name in enumerate((*system.states, *system.modes))}
    outputs = {name: index for index, name in enumerate(system.outputs)}
    shape = (*state.shape[:2], len(names))
    require_memory(16.0 * np.prod(shape), f"{np.prod(shape):,} values", "Ask for fewer times, with every.", key="every")
    result, wanted = np.empty(shape), {}
    for column, name in enumerate(names):
        if name in outputs:
            wanted[column] = outputs[name]
        elif name in held:
            result[..., column] = state[..., held[name]]
        elif name in system.positions:
            place = system.positions[name]
            result[..., column] = job.varied[:, [job.places.index(place)]] if place in job.places else job.values[place]
        elif name == "t":
            result[..., column] = t
        else:
            raise unknown("name", name, [*system.states, *outputs, *system.positions])
    if wanted:
        result[..., list(wanted)] = evaluate(job, tuple(wanted.values()), np.arange(job.members), t, state)
    return result


def read_states(job: Job, names: Sequence[str], states: Floats) -> Floats:
    """The named values of a job's one member in each of these states, at time zero, as (states, names)."""
    return read(job, names, np.zeros(len(states)), states[None])[0]
