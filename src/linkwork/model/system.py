"""The System: an immutable description of something that changes in time."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from linkwork import markup
from linkwork.arrays import Bools, Floats
from linkwork.errors import InputError, finite, listing, warn
from linkwork.model.foreign import calls_python, is_opaque
from linkwork.model.names import is_hidden
from linkwork.model.printed_form import PrintedForm
from linkwork.model.scene import Shape
from linkwork.model.structure import Structure

# Refuses a parameter's value by name, or returns it as a float.
Rule: TypeAlias = Callable[[str, object], float]
_Value = TypeVar("_Value")

# Where the solver puts the direction of time (1 or -1) and the member's number, among the constants.
DIRECTION, MEMBER = 0, 1
# Added to a condition, it changes only an exact zero, and so says on which side that counts.
TIE = 1e-200


class Frozen(Mapping[str, _Value]):
    """A mapping that cannot be changed, and can be pickled."""

    def __init__(self, entries: Mapping[str, _Value] | None = None) -> None:
        self._entries = dict(entries or {})

    def __getitem__(self, name: str) -> _Value:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)


@dataclass(frozen=True, eq=False)
class Trigger:
    """What happens when an event's condition passes through zero."""

    name: str
    direction: int = 0
    stop_after: int = 0  # Occurrences; zero for never.
    # Whether the event is placed just after its root, not just before; and whether a start at zero counts.
    late: bool = False
    at_start: bool = False
    # Whether it happens at the start if its condition is past zero already.
    at_once: bool = False
    # Whether only the crossings count at which its guard holds; and whether it only ends a step, for a switch.
    guarded: bool = False
    switch: bool = False
    # Whether it is an impact of bodies. Rounding in their positions keeps the last bounces from ever getting shorter.
    rigid: bool = False
    # What a user's condition is: a number, or a comparison. It changes nothing in the solver.
    written_as: Literal["number", "comparison"] | None = None
    reset: ca.Function | None = None  # Gives the states and modes.

    @property
    def behaviour(self) -> tuple[int, ...]:
        flags = self.late, self.at_start, self.at_once, self.guarded, self.switch, self.reset is not None
        return self.direction, self.stop_after, *flags, *[True] * self.rigid


class Lock(NamedTuple):
    """Which of the constants locks a switch to one branch (see `switches.py`)."""

    constant: int
    staircase: bool


@dataclass(frozen=True, eq=False)
class Sampler:
    """An update that is applied once at the start of a run, and then once at each time that it asks for.

    The results of `update` are the new values of the modes numbered `changes`; pairs (index, value) to put in the
    member's memory; and the time from the start to its next turn, followed by its period.
    """

    update: ca.Function
    changes: tuple[int, ...]


@dataclass(frozen=True)
class Coordinate:
    """An output in which a start may be given. It is `offset` plus the states by their `weights`.

    Raising it by one adds `direction` to the states, which leaves the System's other Coordinates as they are.
    """

    weights: Mapping[str, float]
    offset: float
    direction: Mapping[str, float]

    def moved(self, states: Mapping[str, Any], value: Any) -> dict[str, Any]:
        """The states that change, when it is brought to `value`."""
        now = self.offset + sum(weight * states[name] for name, weight in self.weights.items())
        return {name: states[name] + (value - now) * share for name, share in self.direction.items()}


@dataclass(frozen=True)
class Tie:
    """What one of the constraints' gaps belongs to."""

    owner: str  # In words, as in: the pin "knee".
    unit: str = ""
    in_rates: bool = False
    one_sided: bool = False  # Below zero it may go slack.
    prescribed: str | None = None  # The link whose motion it sets.
    # For a gap that no state can close, since it stands for a limit of the model: what has happened, and the cure.
    problem: str | None = None

    def describe(self, gap: float) -> str:
        if self.problem:
            return self.problem
        if self.in_rates:
            return f"{self.owner} comes apart at {abs(gap):.3g} {self.unit}/s".replace(" /s", " per second")
        return f"{self.owner} has a gap of {abs(gap):.3g} {self.unit}".rstrip()


@dataclass(frozen=True, eq=False)
class Constraints:
    """The states keep to where every gap is zero."""

    ties: tuple[Tie, ...]
    gaps: ca.Function  # Its one result has the gaps, and then for each a size that would be gross.
    # Gives states that are nearer to there, by a step of Newton's method; and two measures of how far off they were:
    # the strain, or largest gap as a share of its size, and the swerve, or change of the rates as a share of theirs.
    projection: ca.Function

    @property
    def move(self) -> bool:
        """Whether any of them depends on the time."""
        return bool(self.gaps.jac_sparsity(0, 0).nnz())

    @property
    def prescribe(self) -> bool:
        """Whether they set a motion, if only to hold a link still."""
        return self.move or any(tie.prescribed for tie in self.ties)


@dataclass(frozen=True, eq=False)
class Equations:
    """The structure of a System without its numbers: all that compiled code depends on.

    Every function takes (t, states, modes, inputs, parameters, constants). Modes are the states that change only
    by jumps. Constants are parameters without a name.
    """

    derivative: ca.Function
    outputs: ca.Function
    # Values that must be above zero for the derivative to exist; what is wrong if one is not, and the cure.
    pivots: ca.Function
    complaints: Mapping[str, str]
    conditions: ca.Function
    triggers: tuple[Trigger, ...]
    guards: ca.Function | None  # Has a result for each trigger that is guarded.
    # Gives the argument of each switch; and for each, what must vary for it to need locating.
    switches: ca.Function | None
    locks: tuple[Lock, ...]
    # Gives the states and modes after one round of updates, and the clock's reading at the next breakpoint.
    settle: ca.Function | None
    # Whether it has dry friction or a rope. Only then do the updates depend on the state, or need more than one round.
    sticks: bool
    samplers: tuple[Sampler, ...]
    # Gives how many numbers the samplers keep for a member outside its modes, from its parameters alone.
    memory: ca.Function | None
    periods: ca.Function | None  # Gives the time between the samples or breakpoints of all that recurs.
    constraints: Constraints | None = None
    # Whether linkwork derived them, so that nobody counts on how a division rounds.
    derived: bool = False

    @property
    def _functions(self) -> list[ca.Function]:
        jumps = (self.settle, *(each.reset for each in self.triggers), *(each.update for each in self.samplers))
        tied = (self.constraints.gaps, self.constraints.projection) if self.constraints else ()
        watched = self.conditions, self.guards, self.switches, *tied
        return [each for each in (self.derivative, self.outputs, *watched, self.memory, *jumps) if each]

    def some_outputs(self, numbers: Sequence[int]) -> ca.Function:
        symbols = self.outputs.sx_in()
        return ca.Function("f", symbols, [self.outputs(*symbols)[list(numbers)]])

    @functools.cached_property
    def calls_python(self) -> bool:
        return any(map(calls_python, self._functions))

    @functools.cached_property
    def is_opaque(self) -> bool:
        return any(map(is_opaque, self._functions))

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        """The lengths of the six arguments."""
        return tuple(self.derivative.numel_in(index) for index in range(self.derivative.n_in()))

    @functools.cached_property
    def digest(self) -> bytes:
        parts = (
            [function.serialize() for function in self._functions],
            [each.behaviour for each in self.triggers],
            [each.changes for each in self.samplers],
            self.locks,
        )
        return hashlib.sha256(repr(parts).encode()).digest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Equations) and self.digest == other.digest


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
        events: the names of the events that belong to it.

    The other attributes belong to the library, and may change.
    """

    states: tuple[str, ...]
    start: tuple[float, ...]
    inputs: tuple[str, ...]
    params: Mapping[str, float]
    outputs: tuple[str, ...]
    units: Mapping[str, str]
    events: tuple[str, ...]

    equations: Equations
    modes: tuple[str, ...] = ()
    resting_inputs: tuple[float, ...] = ()
    constants: tuple[float, ...] = (1.0, 0.0)
    rules: Mapping[str, Rule] = field(default_factory=Frozen)
    scene: tuple[Shape, ...] = ()
    coordinates: Mapping[str, Coordinate] = field(default_factory=Frozen)
    structure: Structure = field(default_factory=Structure)
    printed_forms: tuple[PrintedForm, ...] = ()
    # What its call nodes reach, and the signals that drive inputs and parameters unless a run says otherwise.
    arrays: tuple[Floats, ...] = ()
    traced_functions: tuple[Any, ...] = ()
    signals: Mapping[str, Any] = field(default_factory=Frozen)

    def __repr__(self) -> str:
        groups = {"states": self.states, "inputs": self.inputs, "params": self.params, "outputs": self.outputs}
        return "System(" + "; ".join(f"{title}: {listing(names)}" for title, names in groups.items() if names) + ")"

    def _repr_html_(self) -> str:
        groups = {
            "state": zip(self.states, self.start, strict=True),
            "input": zip(self.inputs, self.resting_inputs, strict=True),
            "parameter": self.params.items(),
        }
        rows = [
            [kind, name, "a signal" if name in self.signals else value, self.units.get(name, "")]
            for kind, pairs in groups.items()
            for name, value in pairs
        ]
        caption = f"A System with the outputs {listing(self.outputs)}" if self.outputs else "A System"
        return markup.table(["", "name", "start or value", "unit"], markup.shortened(rows), caption)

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

    @property
    def names(self) -> tuple[str, ...]:
        """All that can be read from a run."""
        return "t", *self.states, *self.modes, *self.outputs, *self.positions

    @property
    def tabled(self) -> list[str]:
        """What a table of a run shows."""
        return [name for name in (*self.states, *self.outputs, *self.inputs) if not is_hidden(name)]

    @functools.cached_property
    def defaults(self) -> Mapping[str, float]:
        """The value of each state, input and parameter, unless a run gives it another."""
        values = (*self.start, *self.resting_inputs, *self.params.values())
        return Frozen(dict(zip((*self.states, *self.positions), values, strict=True)))

    @property
    def variable(self) -> list[str]:
        """What can differ between members: the states, inputs and parameters, and the parts of rotation vectors."""
        return [*self.defaults, *self.structure.turns]

    def is_angle(self, name: str) -> bool:
        """A state is one if the structure says so. An output has only its unit to declare it by."""
        return name in self.structure.angles if name in self.states else self.units.get(name) == "rad"

    def checked(self, name: str, value: object, key: str | None = None) -> float:
        """A value that `name` may have, as a float. Any other is refused as `key`, which is by default the name."""
        return self.rules.get(name, finite)(key or name, value)

    def warn_if_geometry(self, varied: Iterable[str]) -> None:
        """One that a constraint depends on is refused, since the constraint could not be kept."""
        tied = self.equations.constraints
        for name in (name for name in varied if name in self.structure.geometry and name in self.params):
            problem = f"{name} varies in time, but the equations take it to be constant and leave out its rate."
            if tied and list(self.params).index(name) in tied.gaps.jac_sparsity(0, 4).get_col():
                raise InputError(f"{problem} {self.structure.geometry[name]}", key=name)
            warn(f"{problem} So momentum and energy come out wrong. {self.structure.geometry[name]}")

    def check_range(self, name: str, values: Floats) -> None:
        """Every rule is a range, so the extremes speak for the rest. NaN is let through, to end its own member."""
        for extreme in (np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)):
            if not np.isnan(extreme):
                self.checked(name, extreme)

    def arguments(self, t: ArrayLike, state: Floats, values: Floats) -> list[Floats]:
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

    @functools.cached_property
    def slips(self) -> Bools:
        """Which modes are the directions of dry friction."""
        return np.array([name in self.structure.friction_modes for name in self.modes], dtype=bool)

    def jumps_in_time(self, function: ca.Function) -> bool:
        """Whether one of its functions reads a mode that is not friction's, such as the present piece of a signal."""
        return not self.slips.all() and not self.slips[function.jac_sparsity(0, 2).get_col()].all()

    def check_pose(self, t: float, state: Floats, values: Floats) -> None:
        """Refuse a state and values for which the derivative does not exist. The modes must have settled."""
        if not self.has_pivots:
            return

        def sound(pose: Floats) -> Bools:
            return interpret(self.equations.pivots, self.arguments(t, pose, values)) > 0

        if (found := sound(state)).all():
            return
        problem, cure = list(self.equations.complaints.items())[found.argmin()]
        nudged = ((n, state + 0.1 * (np.arange(len(state)) == n)) for n in range(len(self.states)))
        if cure and (moved := [n for n, pose in nudged if sound(pose)[found.argmin()]]):
            pose = listing(f"{self.states[n]} = {state[n]:.6g}" for n in moved)
            raise InputError(
                f"{problem} That is so only in a singular pose, here {pose}. Start away from it.", key="x0"
            )
        raise InputError(f"{problem} {cure}".rstrip(), key="link")

    @property
    def has_pivots(self) -> bool:
        """Whether there are poses to check for, and CasADi alone can do that."""
        equations = self.equations
        return bool(equations.complaints) and not (equations.is_opaque and is_opaque(equations.pivots))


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
