"""Exact derivatives of a run with respect to its start and its parameters.

A System gains one tangent, whose direction is in its start and parameters. So a gradient is an ensemble over the
directions, and the code does not grow with their number.
"""

from collections.abc import Collection, Sequence

import casadi as ca

from linkwork.errors import InputError
from linkwork.interrupts import interruptible
from linkwork.model.calculus import switches_with_state
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.system import System


class NotSmooth(InputError):
    """The graph cannot give a derivative that is true."""


def tangent(name: str) -> str:
    return f"(d {name})"


def shifted(name: str, event: int) -> str:
    """The change of `name` at the end of a run that this event stopped, with the shift of that moment included."""
    return f"(d {name} at event {event})"


@interruptible()
def with_tangent(system: System, moved: Collection[str], read: Sequence[str]) -> System:
    """Add the `tangent` of every state, of each parameter or input in `moved`, and of each output in `read`."""
    _check_jumps(system)
    draft = Draft.of(system)
    values, rates = draft.names(), column(draft.rates.values())
    pairs = {name: draft.state(tangent(name)) for name in system.states}
    pairs |= {name: draft.param(tangent(name), 0.0) for name in moved if name in system.positions}

    def depends(expressions: Expression) -> bool:
        return ca.depends_on(ca.SX(expressions), column(values[name] for name in pairs))

    def change(expressions: Expression) -> list[Expression]:
        along = ca.jtimes(ca.SX(expressions), column(values[name] for name in pairs), column(pairs.values()))
        return ca.vertsplit(ca.densify(along))

    while reached := [
        name for each in draft.samplings for name, new in each.jump.items() if name not in pairs and depends(new)
    ]:
        pairs |= {name: draft.mode(tangent(name)) for name in dict.fromkeys(reached)}
    updated = (new for update in draft.updates for name, new in update.items() if not ca.is_equal(new, values[name]))
    if depends(column([*updated, *draft.breakpoints, *(each.following for each in draft.samplings)])):
        raise NotSmooth("a value that is sought decides a signal, or when something jumps")
    draft.rates |= dict(zip(map(tangent, system.states), change(rates), strict=True))
    for each in draft.samplings:
        each.jump |= {tangent(name): change(new)[0] for name, new in each.jump.items() if name in pairs}

    for name in (name for name in read if name not in pairs):
        draft.output(tangent(name), change(values[name])[0])
    for number, (trigger, condition, _) in enumerate(draft.events):
        for name in read if trigger.stop_after else ():
            shift = -change(condition)[0] / draft.derivative_of(condition)
            draft.output(shifted(name, number), change(values[name])[0] + draft.derivative_of(values[name]) * shift)
    return draft.finish()


def _check_jumps(system: System) -> None:
    equations = system.equations
    obstacles = {
        "its function is called and not compiled": equations.calls_python,
        "it has dry friction or a rope": equations.sticks,
        "it has a delay": equations.memory is not None,
        "an event resets its state": any(trigger.reset for trigger in equations.triggers),
        "its derivative switches with the state": switches_with_state(equations.derivative),
    }
    for obstacle, there in obstacles.items():
        if there:
            raise NotSmooth(obstacle)
