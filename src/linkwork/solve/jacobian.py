"""A System's derivative and outputs at one point, with their exact Jacobian."""

import functools
from collections.abc import Callable, Mapping, Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, require_known
from linkwork.model.calculus import along
from linkwork.model.draft import Expression
from linkwork.model.system import Equations, System
from linkwork.native.rowwise import RowWise
from linkwork.solve.assembly.starts import shared_values
from linkwork.solve.evaluation import outside_of
from linkwork.solve.initial_state import check_start, settled


@functools.lru_cache(maxsize=16)
def _compiled(equations: Equations, chosen: tuple[int, ...] | None) -> RowWise:
    """The `chosen` of the states, inputs and outputs, or with None the rates; then their slope along (states, inputs).

    The rates take most of the time to compile, so they are apart and serve every choice.
    """
    t, x, modes, u, *rest = symbols = equations.derivative.sx_in()
    if chosen is None:
        values = equations.derivative(*symbols)
    else:
        readable = ca.vertcat(x, u, equations.outputs(*symbols) if max(chosen) >= x.numel() else ca.SX(0, 1))
        values = ca.vertcat(*(readable[index] for index in chosen))
    slope = along(function := ca.Function("f", [t, ca.vertcat(x, u), modes, *rest], [values]))
    symbols = slope.sx_in()
    return RowWise(ca.Function("f", symbols, [ca.cse(ca.vertcat(function(*symbols[:-2]), slope(*symbols)))]))


def without_friction(system: System, modes: Floats, evaluate: Callable[[Floats], Expression]) -> Expression:
    """What `evaluate` gives for these modes, with dry friction left out: sliding one way and the other cancel."""
    if not system.slips.any():
        return evaluate(modes)
    return (evaluate(np.where(system.slips, 1, modes)) + evaluate(np.where(system.slips, -1, modes))) / 2


class Slopes:
    """A point is the states followed by the inputs, and a result is their rates followed by the values of `names`.

    Time stands at zero, signals are left out, and so is dry friction.
    """

    def __init__(self, system: System, names: Sequence[str] = (), params: Mapping[str, float] | None = None) -> None:
        if system.equations.samplers:
            raise InputError("a sampled loop has no linear model in continuous time. See control.loop_gain.")
        readable = [*system.states, *system.inputs, *system.outputs]
        require_known("signal", names, readable)
        require_known("parameter", params or (), system.params)
        self.system, self.size = system, len(system.states)
        self._values = shared_values(system, params or {})
        parts = [None, tuple(map(readable.index, names))] if names else [None]
        self._functions = [_compiled(system.equations, each) for each in parts]

    def __call__(self, point: Floats, held: Floats | None = None) -> tuple[Floats, Floats]:
        """With the modes `held`, a rope stays taut or slack wherever the point is."""
        system = self.system
        values = np.concatenate([point[self.size :], self._values[len(system.inputs) :]])
        state = np.append(point[: self.size], np.zeros(len(system.modes)))
        check_start(system, 0.0, state, values)
        t, _, modes, _, *rest = system.arguments([0.0], settled(system, 0.0, state, values)[None], values[None])
        modes = modes if held is None else held[None]
        rest += [np.zeros((1, 1)), np.eye(len(point))]

        def evaluated(ways: Floats) -> Floats:
            found = (each(len(point), [t, point[None], ways, *rest], outside_of(system)) for each in self._functions)
            return np.concatenate([np.hsplit(each, 2) for each in found], axis=-1)

        results, slopes = without_friction(system, modes, evaluated)
        return results[0], slopes.T


def unrest(point: Floats, rates: Floats, jacobian: Floats, noise: Floats | float = 0.0) -> int | None:
    """The state that is furthest from rest. Within a millionth will do, so that pi may be typed as 3.141593."""
    moving = ~(abs(rates) <= 1e-6 * abs(jacobian) @ np.maximum(abs(point), 1e-3) + 1e-12 + noise)
    return int(np.where(moving, abs(rates), -1).argmax()) if moving.any() else None
