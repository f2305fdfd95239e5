"""Systems from the user's own equations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, count, finite, numbers, plural, positive, require_known, suggestion
from linkwork.interrupts import interruptible
from linkwork.model.draft import Draft, Expression, column
from linkwork.model.events import Event, add_events, as_events
from linkwork.model.expressions.from_sympy import first_order
from linkwork.model.functions import Definition, call, express
from linkwork.model.hybrid.friction import DryFriction, Sticking, add_sticking, slip_mode
from linkwork.model.names import Symbolic, as_names, by_name, entries, is_sympy
from linkwork.model.structure import Structure
from linkwork.model.system import System
from linkwork.model.tracing.remaking import remakeable
from linkwork.model.tracing.traced_function import warn_of_calls

MAX_STATES = 10_000
_MOST_NESTED_OUTPUTS = 30

Names = int | Sequence[str] | Mapping[str, float]
Friction = float | tuple[float, float] | str


@remakeable
@interruptible()
def ode(
    derivative: Callable[..., object] | Mapping[str, Definition] | Sequence[Definition] | Symbolic,
    states: Names | None = None,
    *,
    inputs: Names = (),
    params: Mapping[str, float] | None = None,
    outputs: Mapping[str, Definition] | None = None,
    events: Event | Iterable[Event] | None = None,
    friction: Mapping[str, Friction] | None = None,
    units: Mapping[str, str] | None = None,
    angles: str | Sequence[str] | None = None,
    energy: Definition | None = None,
    disturbances: str | Sequence[str] = (),
) -> System:
    """Make a System of x' = f(t, x, u, p).

    Args:
        derivative: a function of (t, x, u, p) or (t, x), where x and u are arrays and p maps names to values. Or a
            mapping from each state to its derivative as text, such as {"x": "v", "v": "-k * x"}. SymPy
            expressions serve wherever text does, and symbols wherever names do; so does a list or Matrix of the
            derivatives, in the order of `states`, or a list such as [Eq(x(t).diff(t, 2), -x(t))].
        states, inputs: their names, or how many there are, or a mapping from each to its starting value.
        params: each parameter's value.
        outputs: more values to read from a run, each as text or as a function of (t, x, u, p).
        events: those that belong to the System, in every run.
        friction: dry friction on states that are velocities. Each gets the deceleration that it causes: a number,
            a pair (static, sliding), or text.
        units: the unit of any name, for plots and scenario files.
        angles: the states that are angles, with zero hanging down; by default those whose unit is "rad".
        energy: the total energy, as an output's name, or as text or a function that becomes the output "energy".
            With it and `angles`, sections, flip maps and swing-ups work as they do for a mechanism.
        disturbances: the inputs that no trim or controller is to set unasked, such as a load.

    The function is traced now, with the numbers that it sees now. One that cannot be traced is called at every step
    instead, after a warning that names the line and the cure.
    """
    listed = entries(derivative) if is_sympy(derivative) or isinstance(derivative, list | tuple) else None
    equations = by_name("equations", derivative) if isinstance(derivative, Mapping) else first_order(listed or [])
    if states is None and equations is None:
        raise InputError('say what the states are, as in states=["x", "v"].', key="states")
    starts = starts_by_name("states", list(equations or ()) if states is None else states, "x")
    builder = Builder(starts, inputs, params, units, outputs)
    draft = builder.draft
    if equations is None and listed is not None:
        if len(listed) != len(starts):
            raise InputError(f"there are {plural(len(listed), 'equation')} for {plural(len(starts), 'state')}.")
        equations = dict(zip(starts, listed, strict=True))
    if equations is None:
        draft.rates = dict(zip(draft.states, call(draft, derivative, len(draft.states)), strict=True))  # type: ignore[arg-type]
    elif set(equations) != set(draft.states):
        raise InputError(f"the equations are for {sorted(equations)}, but the states are {sorted(draft.states)}.")
    else:
        draft.rates = {name: builder.express(f"equations.{name}", equations[name]) for name in draft.states}
    return builder.finish(events, friction, angles, energy, disturbances)


@remakeable
@interruptible()
def second_order(
    acceleration: Callable[..., object] | None = None,
    coordinates: Names | None = None,
    *,
    mass: ArrayLike | None = None,
    damping: ArrayLike | None = None,
    stiffness: ArrayLike | None = None,
    inputs: Names = (),
    params: Mapping[str, float] | None = None,
    outputs: Mapping[str, Definition] | None = None,
    events: Event | Iterable[Event] | None = None,
    friction: Mapping[str, Friction] | None = None,
    units: Mapping[str, str] | None = None,
    angles: str | Sequence[str] | None = None,
    energy: Definition | None = None,
    disturbances: str | Sequence[str] = (),
) -> System:
    """Make a System of x'' = acceleration(t, x, v, u, p), or of mass x'' + damping x' + stiffness x = force.

    The states are the coordinates and then their rates: "x" and "v", or "x1", "x2", "v1", "v2". A coordinate
    with another name, such as "tilt", has the rate "tilt_rate".

    `mass`, `damping` and `stiffness` are matrices, or their diagonals, or numbers. They give the inputs "force", or
    "force1", "force2", ..., and the output "energy". With one coordinate they are parameters. The other arguments
    are those of `ode`.
    """
    if (acceleration is None) == (mass is None) or (acceleration and not (damping is None and stiffness is None)):
        raise InputError("give either an acceleration function, or a mass with any damping and stiffness.")
    given = {"mass": mass, "damping": damping, "stiffness": stiffness}
    arrays = {key: numbers(key, 0 if value is None else value) for key, value in given.items()}
    size = max(len(np.atleast_1d(array)) for array in arrays.values())
    places = starts_by_name("coordinates", size if coordinates is None else coordinates, "x")
    rates = [f"v{name[1:]}" if name.rstrip("0123456789") == "x" else f"{name}_rate" for name in places]
    builder = Builder(places | dict.fromkeys(rates, 0.0), inputs, params, units, outputs)
    draft = builder.draft
    x, v = (column(draft.states[name] for name in names) for names in (places, rates))
    if acceleration:
        accelerations = call(draft, acceleration, len(places), "x, v")
    else:
        matrices = {key: _square(key, array, len(places)) for key, array in arrays.items()}
        accelerations = _linear(builder, x, v, matrices, bool(friction))
    draft.rates = dict(zip(draft.states, [*ca.vertsplit(v), *accelerations], strict=True))
    return builder.finish(events, friction, angles, energy, disturbances)


def starts_by_name(key: str, given: Names, stem: str, most: int = MAX_STATES) -> dict[str, float]:
    if isinstance(given, Mapping):
        names = {name: finite(name, value) for name, value in by_name(key, given).items()}
    elif isinstance(given, Iterable) or is_sympy(given):
        listed = as_names(given)
        names = dict.fromkeys(listed, 0.0)
        if len(names) < len(listed):
            raise InputError.of(key, f"has a name twice: {listed}.")
    else:
        size = min(count(key, given), most + 1)
        names = dict.fromkeys([stem] if size == 1 else [f"{stem}{n}" for n in range(1, size + 1)], 0.0)
    if len(names) > most or (not names and key != "inputs"):
        raise InputError.of(key, f"must number from 1 to {most:,}.")
    return names


def _square(key: str, array: Floats, size: int) -> Floats:
    if array.shape not in ((), (size,), (size, size)) or not np.isfinite(array).all():
        raise InputError.of(key, f"must be finite, and a number, {size} numbers or {size} by {size}.")
    return array if array.ndim == 2 else array * np.eye(size)


def _linear(
    builder: Builder, x: Expression, v: Expression, matrices: dict[str, Floats], sticks: bool
) -> list[Expression]:
    draft, size, mass = builder.draft, x.numel(), matrices["mass"]
    if size == 1:
        rules = (positive, finite, finite)
        m, c, k = (
            draft.param(key, matrices[key][0, 0], builder.unit(key), rule)
            for key, rule in zip(matrices, rules, strict=True)
        )
        inverse = 1 / m
    elif np.linalg.eigvalsh(mass + mass.T)[0] <= 1e-14 * abs(mass).max():
        raise InputError.of(
            "mass", "must be positive definite, but this matrix is singular or has a negative eigenvalue."
        )
    elif sticks and np.count_nonzero(mass) > size:
        raise InputError.of("friction", "needs a diagonal mass. For coupled joints, use chain.")
    else:
        m, c, k, inverse = map(draft.matrix, (*matrices.values(), np.linalg.inv(mass).astype(float)))
    force = column(draft.input(name, builder.unit(name)) for name in starts_by_name("inputs", size, "force"))
    draft.output("energy", (ca.dot(v, m @ v) + ca.dot(x, k @ x)) / 2, "J")
    return ca.vertsplit(ca.densify(inverse @ (force - c @ v - k @ x)))


class Builder:
    """What all Systems from users' equations share. Outputs are defined when first used, so their order is free."""

    def __init__(
        self,
        states: Mapping[str, float],
        inputs: Names,
        params: Mapping[str, float] | None,
        units: Mapping[str, str] | None,
        outputs: Mapping[str, Definition] | None,
    ) -> None:
        self.draft = Draft()
        self._units = by_name("units", units)
        self._outputs = by_name("outputs", outputs)
        self._underway: list[str] = []
        for name, start in states.items():
            self.draft.state(name, self.unit(name), start)
        for name, resting in starts_by_name("inputs", inputs, "u").items():
            self.draft.input(name, self.unit(name), resting)
        for name, value in by_name("params", params).items():
            self.draft.param(name, value, self.unit(name))

    def unit(self, name: str) -> str:
        return self._units.get(name, "")

    def express(self, key: str, given: Definition) -> Expression:
        return express(self.draft, key, given, self._output, list(self._outputs))

    def _key_of(self, output: str) -> str:
        return f"outputs.{output}"

    def _output(self, name: str) -> Expression:
        key = self._key_of(name)
        if name in self._underway or len(self._underway) > _MOST_NESTED_OUTPUTS:
            problem = (
                "depends on itself" if name in self._underway else "is needed through too many others; put it earlier"
            )
            raise InputError.of(key, f"{problem}: {' -> '.join([*self._underway, name])}.")
        if name not in self.draft.outputs:
            self._underway.append(name)
            self.draft.output(name, self.express(key, self._outputs[name]), self.unit(name))
            self._underway.pop()
        return self.draft.outputs[name]

    def finish(
        self,
        events: Event | Iterable[Event] | None,
        friction: Mapping[str, Friction] | None,
        angles: str | Sequence[str] | None,
        energy: Definition | None,
        disturbances: str | Sequence[str],
    ) -> System:
        draft = self.draft
        add_sticking(draft, [self._contact(name, level) for name, level in by_name("friction", friction).items()])
        for name in self._outputs:
            self._output(name)
        draft.outputs = {name: draft.outputs[name] for name in (*self._outputs, *draft.outputs)}
        self._declare(angles, as_names(disturbances))
        self._declare_energy(energy)
        add_events(draft, as_events(events), self.express)
        for name in self._units:
            require_known("name", [name], draft.units, key=f"units.{name}")
        warn_of_calls(draft.traced_functions)
        return draft.finish()

    def _declare(self, angles: str | Sequence[str] | None, disturbances: list[str]) -> None:
        draft = self.draft
        turning = [name for name in draft.states if draft.units[name] == "rad"] if angles is None else as_names(angles)
        require_known("state", turning, draft.states, key="angles")
        require_known("input", disturbances, draft.inputs, key="disturbances")
        names = {symbol.element_hash(): name for name, symbol in draft.states.items()}
        rates = {name: names.get(ca.SX(draft.rates[name]).element_hash(), name) for name in draft.states}
        rate_of = {name: rate for name, rate in rates.items() if rate != name}
        draft.units |= {name: draft.units[name] or "rad" for name in turning}
        draft.declare(Structure(rate_of=rate_of, angles=tuple(turning), disturbances=tuple(disturbances)))

    def _declare_energy(self, energy: Definition | None) -> None:
        draft = self.draft
        if energy is None:  # Outputs that are named as a mechanism's are stand for a declaration.
            parts = ("kinetic_energy", "potential_energy")
            draft.declare(Structure(energy_parts=parts if set(parts) <= draft.outputs.keys() else ()))
            energy = "energy" if "energy" in draft.outputs else None
        elif not (isinstance(energy, str) and energy in draft.outputs):
            draft.output("energy", self.express("energy", energy), self.unit("energy"))
            energy = "energy"
        draft.declare(Structure(energy=energy))

    def _contact(self, name: str, level: Friction) -> Sticking:
        draft, key = self.draft, f"friction.{name}"
        if name not in draft.states:
            raise InputError.of(key, f"is not a state. {suggestion(name, draft.states)}")
        if isinstance(level, str) or is_sympy(level):
            size = self.express(key, level)
            draft.pivots[f"{key} must be zero or more."] = size + 1e-300
            contact = DryFriction(name, name, None, size, size, slip_mode(draft, name))
        else:
            contact = DryFriction.declare(draft, name, name, None, level, "")
        found = Sticking(contact, -draft.rates[name], draft.rates[name] + contact.force)
        draft.rates[name] = ca.if_else(contact.slip == 0, 0, found.acceleration)
        return found
