"""The System: an immutable description of something that changes in time."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from linkwork.errors import InputError, listing
from linkwork.model.scene import Shape

Floats: TypeAlias = NDArray[np.float64]

# Refuses a parameter's value by name, or returns it as a float.
Rule: TypeAlias = Callable[[str, object], float]

# Where the solver puts the direction of time (1 or -1) and the member's number, among the constants.
DIRECTION, MEMBER = 0, 1


class Table(Mapping[str, Any]):
    """A mapping that cannot be changed, and can be pickled."""

    def __init__(self, entries: Mapping[str, Any] | None = None) -> None:
        self._entries = dict(entries or {})

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __iter__(self) -> Any:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


@dataclass(frozen=True, eq=False)
class Equations:
    """The structure of a System without its numbers: all that compiled code depends on.

    Every function takes (t, states, modes, inputs, parameters, constants). Modes are the states that change only
    by jumps. Constants are parameters without a name.
    """

    derivative: ca.Function
    outputs: ca.Function
    # Values that must be above zero for the derivative to exist, and what is wrong if one is not.
    pivots: ca.Function
    complaints: tuple[str, ...] = ()

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        """The lengths of the six arguments."""
        return tuple(self.derivative.numel_in(index) for index in range(self.derivative.n_in()))

    @functools.cached_property
    def _digest(self) -> bytes:
        functions = (self.derivative, self.outputs)
        return hashlib.sha256("".join(function.serialize() for function in functions).encode()).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Equations) and self._digest == other._digest


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class System:
    """A mechanism or a set of differential equations, ready to simulate. `chain`, `ode` and `load` make one.

    Attributes:
        states: the names of the continuous states, in the order of `x0` and `run.x`.
        start: the state that a run starts from unless it is given another.
        inputs: the names of the inputs, which are zero unless a run says otherwise.
        params: each parameter's value, which a run can replace without compiling again.
        outputs: the names of the values that are computed from the state.
        units: the SI unit of each name that has one.

    The other attributes belong to the library, and may change.
    """

    states: tuple[str, ...]
    start: tuple[float, ...]
    inputs: tuple[str, ...]
    params: Mapping[str, float]
    outputs: tuple[str, ...]
    units: Mapping[str, str]

    equations: Equations
    modes: tuple[str, ...] = ()
    resting_inputs: tuple[float, ...] = ()
    constants: tuple[float, ...] = (1.0, 0.0)
    rules: Mapping[str, Rule] = field(default_factory=Table)
    scene: tuple[Shape, ...] = ()

    def __repr__(self) -> str:
        groups = {"states": self.states, "inputs": self.inputs, "params": self.params, "outputs": self.outputs}
        return "System(" + "; ".join(f"{title}: {listing(names)}" for title, names in groups.items() if names) + ")"

    @functools.cached_property
    def values(self) -> Floats:
        """The inputs, parameters and constants in one vector, as the solver holds them."""
        values = np.array([*self.resting_inputs, *self.params.values(), *self.constants], dtype=float)
        values.flags.writeable = False
        return values

    @functools.cached_property
    def positions(self) -> dict[str, int]:
        """Where each input and parameter is in `values`."""
        return {name: index for index, name in enumerate((*self.inputs, *self.params))}

    def arguments(self, t: Any, state: Floats, values: Floats) -> list[Floats]:
        """Split states with modes, and `values`, into the six arguments. Leading axes are kept."""
        _, states, _, inputs, params, _ = self.equations.sizes
        named = inputs + params
        time = np.asarray(t, dtype=float)[..., None]
        return [
            time,
            state[..., :states],
            state[..., states:],
            values[..., :inputs],
            values[..., inputs:named],
            values[..., named:],
        ]

    def check_pose(self, t: float, state: Floats, values: Floats) -> None:
        """Refuse a state and values for which the derivative does not exist."""
        if self.equations.complaints:
            sound = interpret(self.equations.pivots, self.arguments(t, state, values)) > 0
            if not sound.all():
                raise InputError(self.equations.complaints[sound.argmin()], key="link")


def interpret(function: ca.Function, arguments: list[Floats]) -> Floats:
    """Evaluate a function's first result once, without compiling it."""
    buffer, evaluate = function.buffer()
    kept = [np.array(argument, dtype=float) for argument in arguments]
    for index, argument in enumerate(kept):
        if argument.size:
            buffer.set_arg(index, argument.data)
    result = np.empty(function.nnz_out(0))
    if result.size:
        buffer.set_res(0, result.data)
        evaluate()
    return result
