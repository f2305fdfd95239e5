"""What a graph cannot hold, as call nodes that `native/foreign.py` lowers by name.

CasADi sees only stand-in bodies, so a graph with these nodes must be compiled, and never interpreted.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import casadi as ca

# A CasADi SX, or a plain number where nothing varies.
Expression: TypeAlias = Any

_TABLED = ("read", "look_up")


@functools.cache
def _stand_in(name: str, arguments: int, results: int) -> ca.Function:
    given = ca.SX.sym("a", arguments)
    options = {"never_inline": True, "is_diff_out": [name not in (*_TABLED, "random")]}  # Those have no slope.
    scale = ca.DM(range(1, results + 1)) * (math.nan if name == "look_up" else 1)  # Interpreting it is then noticed.
    return ca.Function(name, [given], [ca.sum1(given) * scale], options)


def _call(name: str, arguments: Sequence[Expression], results: int) -> list[Expression]:
    return ca.vertsplit(_stand_in(name, len(arguments), results)(ca.SX(ca.vertcat(*arguments))))


def read(index: Expression) -> Expression:
    """An element of the System's arrays, laid end to end. The index must be in range for every argument."""
    return _call("read", [index], 1)[0]


def look_up(index: Expression) -> Expression:
    """The same, for use during a step. `read` is for the updates of modes, which are always compiled."""
    return _call("look_up", [index], 1)[0]


def recall(index: Expression) -> Expression:
    """An element of the member's memory, which only sampled updates may read."""
    return _call("recall", [index], 1)[0]


def normal(*key: Expression) -> Expression:
    """A standard normal number that is a function of `key` alone (Box and Muller's transform)."""
    first, second = _call("random", key, 2)
    return ca.sqrt(-2 * ca.log(first)) * ca.cos(2 * ca.pi * second)


def python(callback: int, arguments: Sequence[Expression], results: int) -> list[Expression]:
    """The results of one of the System's callbacks."""
    return _call("python", [callback, *arguments], results)


def _calls(function: ca.Function, name: str) -> bool:
    return any(each.name() == name for each in function.find_functions())


def calls_python(function: ca.Function) -> bool:
    return _calls(function, "python")


def draws(function: ca.Function) -> bool:
    return _calls(function, "random")


def looks_up(function: ca.Function) -> bool:
    return _calls(function, "look_up")


def is_opaque(function: ca.Function) -> bool:
    """Whether it needs what lies outside the graph even between the updates, so that CasADi cannot evaluate it."""
    return calls_python(function) or looks_up(function)


class Shifts(NamedTuple):
    """What comes before a System's arrays, memory and callbacks in a larger one; and one more key for its noise."""

    arrays: Expression | None
    memory: Expression | None
    callbacks: int | None
    stream: Expression | None

    def call(self, function: ca.Function, arguments: Sequence[Expression]) -> list[Expression]:
        """The results of one of that System's functions, with its call nodes reaching what is now theirs."""
        shifts = dict(zip(("read", "recall", "python", "random"), self, strict=True)) | {"look_up": self.arrays}
        moved = {name: shift for name, shift in shifts.items() if shift is not None}
        if moved and any(each.name() in moved for each in function.find_functions()):
            return _replayed(function, arguments, moved)
        return function.call(arguments)


def _replayed(function: ca.Function, arguments: Sequence[Expression], moved: dict[str, Expression]) -> list[Expression]:
    """CasADi can substitute for symbols only, so the function is gone through one instruction at a time."""
    nodes, registers = function.instructions_sx(), dict[int, Expression]()
    results = [ca.SX.zeros(function.sparsity_out(index)) for index in range(function.n_out())]
    for step in range(function.n_instructions()):
        op, sources = function.instruction_id(step), function.instruction_input(step)
        targets = function.instruction_output(step)
        if op == ca.OP_OUTPUT:
            results[targets[0]].nz[targets[1]] = registers[sources[0]]
        elif op == ca.OP_INPUT:
            registers[targets[0]] = arguments[sources[0]][sources[1]]
        elif op == ca.OP_CONST:
            registers[targets[0]] = ca.SX(function.instruction_constant(step))
        elif op == ca.OP_CALL:
            name, given = nodes[step].which_function().name(), [registers[source] for source in sources]
            if name in moved:
                given = [*given, moved[name]] if name == "random" else [given[0] + moved[name], *given[1:]]
            registers |= zip(targets, _call(name, given, len(targets)), strict=True)
        else:
            operation = ca.SX.unary if len(sources) == 1 else ca.SX.binary
            registers[targets[0]] = operation(op, *(registers[source] for source in sources))
    return results
