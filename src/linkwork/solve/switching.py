"""Switches as a graph transform: a derivative that is smooth through each step, and events where that ends.

Each switch that matters gains two modes, which only the stepping loop knows of: its lock, and whether it is paused
(see `model/hybrid/switches.py`). Its event's condition is a margin, which is above zero while the lock is right.
One more mode releases the derivative from all the locks, while the events still watch them.
"""

import functools
from dataclasses import replace

import casadi as ca

from linkwork.errors import warn
from linkwork.model.draft import Expression, column, elements
from linkwork.model.system import TIE, Equations, Trigger

# The search for events is written out for each, so compiling would take too long with more.
MOST_SWITCHES = 100


def _hashes(expression: Expression) -> set[int]:
    return {symbol.element_hash() for symbol in ca.symvar(expression)}


@functools.lru_cache(maxsize=32)
def _active(equations: Equations) -> tuple[int, ...]:
    """The switches that move during a step, and that the derivative, an event or another such switch reads."""
    if equations.switches is None:
        return ()
    t, x, *_, constants = symbols = equations.derivative.sx_in()
    arguments, varying = map(elements, equations.switches.call(symbols))
    moving = _hashes(column([t, x]))
    read = _hashes(column([equations.derivative(*symbols), equations.conditions(*symbols)]))
    candidates = [number for number, each in enumerate(varying) if _hashes(each) & moving]
    hashes = [constants[lock.constant].element_hash() for lock in equations.locks]
    found: list[int] = []
    while more := [number for number in candidates if hashes[number] in read]:
        found += more
        candidates = [number for number in candidates if hashes[number] not in read]
        read |= _hashes(column(arguments[number] for number in more))
    return tuple(sorted(found))


def warn_of_unlocated(equations: Equations) -> None:
    if equations.switches and (number := len(_active(equations))) > MOST_SWITCHES:
        warn(
            f"the equations switch in {number:,} places, and none is located if there are more than {MOST_SWITCHES}. "
            "A brief pulse or a thin wall can then be stepped over, unless max_step is shorter than it."
        )


@functools.lru_cache(maxsize=32)
def with_locks(equations: Equations) -> tuple[Equations, int]:
    """The equations that the stepping loop solves, and the number of their switches.

    The modes are followed by the locks, the flags for pausing, and that for release. The switches' events come
    last, and the conditions have a second result: the locks that are right at that state.
    """
    active = _active(equations)
    if not 0 < len(active) <= MOST_SWITCHES:
        return equations, 0
    assert equations.switches
    t, x, modes, u, p, constants = equations.derivative.sx_in()
    locks, paused = ca.SX.sym("lock", len(active)), ca.SX.sym("paused", len(active))
    given, released = ca.SX(constants), ca.SX.sym("released")
    given[[lock.constant for lock in equations.locks]] = 0
    given[[equations.locks[number].constant for number in active]] = locks
    inner, outer = [t, x, modes, u, p, given], [t, x, column([modes, locks, paused, released]), u, p, constants]

    def function(*results: Expression) -> ca.Function:
        return ca.Function("f", outer, [ca.densify(each) for each in ca.cse(list(results))])

    arguments = equations.switches.call(inner)[0]
    watched = [
        _watched(arguments[number], locks[place], paused[place], staircase=equations.locks[number].staircase)
        for place, number in enumerate(active)
    ]
    (margins, right), tied = zip(*watched, strict=True), equations.constraints
    locked = replace(
        equations,
        derivative=function(ca.substitute(equations.derivative(*inner), locks, locks * (1 - released))),
        conditions=function(column([equations.conditions(*inner), *margins]), column(right)),
        triggers=(*equations.triggers, *[Trigger("(switch)", direction=-1, late=True, switch=True)] * len(active)),
        settle=equations.settle and function(*equations.settle.call(inner)),
        constraints=tied and replace(tied, projection=function(*tied.projection.call(inner))),
    )
    return locked, len(active)


def _watched(
    argument: Expression, lock: Expression, paused: Expression, *, staircase: bool
) -> tuple[Expression, Expression]:
    """A switch's margin, and the lock that is right. At a sign of zero, and at NaN, only no lock is right."""
    if staircase:
        clearance = ca.fabs(argument) < 2.0**51  # Beyond that, a double cannot hold the middle of a stair.
        right, inside = ca.floor(argument) + 0.5, (argument - (lock - 0.5)) * (lock + 0.5 - argument)
    else:
        clearance, right, inside = ca.fabs(argument), ca.sign(argument), lock * argument
    clear = clearance > 0
    locked = ca.if_else(inside <= ca.inf, inside, -1)  # Only NaN fails that test.
    margin = ca.if_else(lock, locked, ca.if_else(clear, -clearance, 0)) + TIE
    return ca.if_else(paused, 1, margin), ca.if_else(paused, 0, ca.if_else(clear, right, 0))
