"""Find steps in what must be differentiated. The slope of a step is an impulse, which would be left out unseen."""

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.mechanics.analytical.probing import Probe, towards_zero
from linkwork.model.draft import Draft, Expression, column, elements, used

# Two distances from an edge, as shares of the state. Over a step the difference is the same at both.
_NEAR, _NEARER = 1e-8, 1e-10
# For an input or parameter that is zero, and so would hide a step until a run sets it.
_SOMETHING = 0.7


def has_step(draft: Draft, value: Expression, *, in_time: bool) -> bool:
    """Whether it jumps as the state changes; or, if `in_time`, at a set time too."""
    locks = used(value, {str(number): switch.lock for number, switch in enumerate(draft.switches)})
    if not locks:
        return False
    *arguments, value = _following(draft, value)
    states, read = column(draft.states.values()), Probe(draft, value, _SOMETHING)
    for number in map(int, locks):
        if in_time or ca.depends_on(arguments[number], states):
            with np.errstate(all="ignore"):
                edges, normals = _edges(draft, arguments[number], staircase=draft.switches[number].staircase)
                near, nearer = (read(edges + far * normals) - read(edges - far * normals) for far in (_NEAR, _NEARER))
                rounding = 1e-10 * (np.abs(read(edges + normals)) + np.abs(read(edges)))
                if ((np.abs(nearer) > rounding) & (np.abs(near - nearer) < 0.1 * np.abs(nearer))).any():
                    return True
    return False


def _following(draft: Draft, value: Expression) -> list[Expression]:
    """The switches' arguments and then the value, with each switch on its own branch and not waiting for the solver."""
    switches = draft.switches
    locks = [ca.floor(each.argument) + 0.5 if each.staircase else ca.sign(each.argument) for each in switches]
    wanted = [column(each.argument for each in switches), value]
    _, (arguments, value) = ca.substitute_inplace([each.lock for each in switches], locks, wanted)
    return [*elements(arguments), value]


def _edges(draft: Draft, argument: Expression, *, staircase: bool) -> tuple[Floats, Floats]:
    """Points at which a switch changes branch; and the ways across, as long as the points are."""
    miss = argument - ca.floor(argument + 0.5) if staircase else argument
    points = towards_zero(draft, miss, rounds=12, zero=_SOMETHING)
    gradient = ca.gradient(argument, column([draft.t, *draft.states.values()]))
    slopes = Probe(draft, gradient, _SOMETHING)(points)[..., 0].T
    normals = slopes / np.linalg.norm(slopes, axis=0)
    return points, normals * (1e-3 + np.abs(normals * points).sum(axis=0))
