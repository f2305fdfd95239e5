"""Exact derivatives of a run with respect to its start and its parameters.

A System gains one tangent, whose direction is in its start and parameters. So a gradient is an ensemble over the
directions, and the code does not grow with their number.
"""

from collections.abc import Callable, Collection, Sequence

import casadi as ca

from linkwork.errors import InputError
from linkwork.interrupts import interruptible
from linkwork.model.calculus import switches_with_state
from linkwork.model.draft import Draft, Expression, Jump, column, elements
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

    def reached() -> list[str]:
        """The modes that a sample or a reset makes depend on those that have a tangent."""
        sampled = [name for each in draft.samplings for name, new in each.jump.items() if depends(new)]
        reset = [
            name for *_, jump in draft.events for name, new in (jump or {}).items() if not change(new)[0].is_zero()
        ]
        return [name for name in dict.fromkeys(sampled + reset) if name not in pairs]

    while more := reached():
        pairs |= {name: draft.mode(tangent(name)) for name in more}
    updated = (new for update in draft.updates for name, new in update.items() if not ca.is_equal(new, values[name]))
    if depends(column([*updated, *draft.breakpoints, *(each.following for each in draft.samplings)])):
        raise NotSmooth("a value that is sought decides a signal, or when something jumps")
    # How much later each event that has a reset last came, for a run that it also stops.
    delays = {
        n: draft.hidden_mode() for n, (trigger, _, jump) in enumerate(draft.events) if jump and trigger.stop_after
    }
    for number, (trigger, condition, jump) in enumerate(draft.events):
        if jump:
            after, delay = saltation(draft, condition, jump, [name for name in jump if name in pairs], change)
            noted = {delays[number][0]: delay} if number in delays else {}
            draft.events[number] = trigger, condition, {**jump, **noted} | {tangent(key): x for key, x in after.items()}
    draft.rates |= dict(zip(map(tangent, system.states), change(rates), strict=True))
    for each in draft.samplings:
        each.jump |= {tangent(name): change(new)[0] for name, new in each.jump.items() if name in pairs}

    for name in (name for name in read if name not in pairs):
        draft.output(tangent(name), change(values[name])[0])
    for number, (trigger, condition, _) in enumerate(draft.events):
        for name in read if trigger.stop_after else ():
            shift = delays[number][1] if number in delays else -change(condition)[0] / draft.derivative_of(condition)
            draft.output(shifted(name, number), change(values[name])[0] + draft.derivative_of(values[name]) * shift)
    return draft.finish()


def saltation(
    draft: Draft,
    condition: Expression,
    jump: Jump,
    names: Sequence[str],
    change: Callable[[Expression], list[Expression]],
) -> tuple[dict[str, Expression], Expression]:
    """The tangents of `names` just after an event's reset, and how much later the event comes on the nearby solution.

    `change` differentiates along the tangents just before. The nearby solution goes on unreset for that delay, while
    this one already moves with the derivative after the reset. The two terms are the saltation matrix's.
    """
    delay = -change(condition)[0] / draft.derivative_of(condition)
    new = column(jump[name] for name in names)
    onward = column(draft.after_jump(jump, (draft.rates.get(name, 0) for name in names)))
    after = column(change(new)) + (draft.derivative_of(new) - onward) * delay
    return dict(zip(names, elements(ca.densify(after)), strict=True)), delay


def _check_jumps(system: System) -> None:
    equations = system.equations
    obstacles = {
        "its function is called and not compiled": equations.calls_python,
        "it has dry friction or a rope": equations.sticks,
        "it has a delay": equations.memory is not None,
        "a constraint lets go": bool(system.structure.loose_modes),
        "its derivative switches with the state": switches_with_state(equations.derivative),
    }
    for obstacle, there in obstacles.items():
        if there:
            raise NotSmooth(obstacle)
