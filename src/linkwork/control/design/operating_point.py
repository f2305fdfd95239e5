"""Operating points: finding one, and the linear model about it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Bools, Floats
from linkwork.control.design.balancing import EPSILON, equilibrated
from linkwork.control.design.jacobians import limiting_jacobian
from linkwork.control.design.linear import Linear
from linkwork.errors import InputError, finite, listing, require_known
from linkwork.model.names import as_names
from linkwork.model.system import System
from linkwork.solve.jacobian import Slopes, unrest
from linkwork.solve.requests import checked_system
from linkwork.solve.starts import starts_of


@dataclass(frozen=True)
class Trim:
    """An equilibrium: the `state`, which serves as an `x0`, and the `inputs` that keep it. Both are by name."""

    state: dict[str, float]
    inputs: dict[str, float]


# A Trim, every state in order, or the states and inputs that differ from the plant's own.
About: TypeAlias = Trim | Mapping[str, float] | ArrayLike | None
# From a point to how far its equations are from holding, and their Jacobian.
_Residual: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]


def free_inputs(plant: System) -> list[str]:
    """Those that no signal drives."""
    return [name for name in plant.inputs if name not in plant.signals]


def point_of(plant: System, about: About) -> Floats:
    """The states followed by the inputs."""
    given: About = about.state | about.inputs if isinstance(about, Trim) else about
    inputs = dict(zip(plant.inputs, plant.resting_inputs, strict=True))
    if isinstance(given, Mapping):
        inputs |= {name: finite(name, value) for name, value in given.items() if name in inputs}
        given = {name: value for name, value in given.items() if name not in inputs}
    state = starts_of(plant, "about", given)  # type: ignore[arg-type]
    if state.ndim != 1 or not np.isfinite(state).all():
        raise InputError.of("about", f"must be one finite state, but is {about!r:.200}.")
    return np.append(state, list(inputs.values()))


def levels(plant: System, about: About, names: Sequence[str]) -> Floats:
    """The values of states, inputs or outputs at an operating point."""
    return Slopes(plant, names)(point_of(plant, about))[0][len(plant.states) :]


def trim(
    plant: System,
    fixed: Mapping[str, float] | None = None,
    *,
    free: str | Sequence[str] | None = None,
    guess: About = None,
    params: Mapping[str, float] | None = None,
) -> Trim:
    """Find an equilibrium near `guess`, which is by default the plant's start.

    Args:
        fixed: the values that some states, outputs or inputs must have.
        free: the inputs that may change; by default all that are not fixed and have no signal.
    """
    fixed = {name: finite(name, value) for name, value in (fixed or {}).items()}
    names = [*checked_system(plant).states, *plant.inputs]
    size = len(plant.states)
    free = free_inputs(plant) if free is None else as_names(free)
    require_known("input", free, plant.inputs, key="free")
    outputs = [name for name in fixed if name not in names]
    slopes = Slopes(plant, outputs, params)
    wanted = np.append(np.zeros(size), [fixed[name] for name in outputs])
    start = {name: value for name, value in zip(names, point_of(plant, guess), strict=True) if name not in fixed}
    start |= {name: fixed[name] for name in (*plant.coordinates, *names) if name in fixed}
    point = point_of(plant, start)
    loose = np.array([name not in fixed and (name in plant.states or name in free) for name in names])

    def residual(point: Floats) -> tuple[Floats, Floats]:
        values, jacobian = slopes(point)
        return values - wanted, jacobian

    point = _equilibrium(residual, point, loose)
    misses, jacobian = residual(point)
    if (worst := unrest(point, misses, jacobian)) is not None:
        name = (*plant.states, *outputs)[worst]
        trouble = f"{name} still changes at" if worst < size else f"{name} is still off by"
        raise InputError(
            f"no equilibrium was found: {trouble} {misses[worst]:.4g}. Fix less, free an input, or guess nearer.",
            key="fixed",
        )
    values = (point + 0.0).tolist()
    return Trim(dict(zip(plant.states, values, strict=False)), dict(zip(plant.inputs, values[size:], strict=True)))


def _equilibrium(residual: _Residual, guess: Floats, loose: Bools) -> Floats:
    """Nearness to the guess is in the plant's own units, unless those are so unlike that the search stalls."""
    attempts = []
    for balanced in (False, True):
        attempts.append(point := _tidied(residual, _newton(residual, guess, loose, balanced), loose))
        misses, jacobian = residual(point)
        if (abs(misses) <= abs(jacobian) @ (abs(point) * np.where(_dust(point), 2, 1e-6))).all():
            return point
    return attempts[0]


def _newton(residual: _Residual, point: Floats, loose: Bools, balanced: bool) -> Floats:
    """Each step is the shortest that would do, so what the equations leave open stays near the guess.

    A step is halved until the next would be shorter (Deuflhard's test), which does not depend on the rows' scales.
    """
    misses, jacobian = residual(point)
    for _ in range(100):
        if not (loose.any() and np.isfinite(jacobian).all() and np.isfinite(misses).all()):
            break
        slopes = jacobian[:, loose]
        rows, columns = equilibrated(slopes) if balanced else (np.maximum(abs(jacobian).max(axis=1), 1e-300), 1.0)
        weights = 1 / rows
        inverse = np.linalg.pinv(slopes * weights[:, None] / columns, 1e-13) * weights
        step, length = np.zeros(len(point)), np.linalg.norm(inverse @ misses)
        step[loose] = -inverse @ misses / columns
        for share in 0.5 ** np.arange(20):
            trial = residual(point + share * step)
            if np.linalg.norm(inverse @ trial[0]) < length * (1 - share / 4):
                break
        else:
            break
        point, (misses, jacobian) = point + share * step, trial
    return point


def _dust(point: Floats) -> Bools:
    """The values that may be what rounding left of a zero."""
    return (point != 0) & (abs(point) < 1e-13 * abs(point).max(initial=0))


def _tidied(residual: _Residual, point: Floats, loose: Bools) -> Floats:
    """With zeros for the dust, which differs between processors, if that is as good an equilibrium."""
    dust = loose & _dust(point)
    if not dust.any():
        return point
    tidy = np.where(dust, 0.0, point)
    (before, jacobian), after = residual(point), residual(tidy)[0]
    return tidy if (abs(after) <= abs(before) + 4 * EPSILON * abs(jacobian) @ abs(tidy)).all() else point


def linearise(
    plant: System,
    about: About = None,
    *,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    params: Mapping[str, float] | None = None,
) -> Linear:
    """The exact linear model of small departures from an equilibrium, by default the plant's start.

    Args:
        about: a `Trim`, a whole state, or the states and inputs that differ from the plant's own.
        inputs: those that the model has; by default all that have no signal.
        outputs: any states, inputs or outputs; by default the states.

    Dry friction is left out. It warns of a kink, where the slopes on the two sides differ.
    """
    point, size = point_of(checked_system(plant), about), len(plant.states)
    chosen = free_inputs(plant) if inputs is None else as_names(inputs)
    require_known("input", chosen, plant.inputs)
    names = plant.states if outputs is None else as_names(outputs)
    values, jacobian = Slopes(plant, names, params)(point)
    if (moving := unrest(point, values[:size], jacobian[:size])) is not None:
        raise InputError(
            f"the state is no equilibrium: {plant.states[moving]} changes at {values[moving]:.4g}. "
            + _cure(plant, point, chosen, params),
            key="about",
        )
    jacobian = limiting_jacobian(plant, names, chosen, params or {}, point, jacobian)
    (a, b), (c, d) = (np.hsplit(rows, [size]) for rows in np.vsplit(jacobian, [size]))
    return Linear(a, b, c, d, states=plant.states, inputs=chosen, outputs=names)


def _cure(plant: System, point: Floats, free: Sequence[str], params: Mapping[str, float] | None) -> str:
    named = dict(zip((*plant.states, *plant.inputs), point, strict=True))
    try:
        found = trim(plant, {name: named[name] for name in plant.states}, free=free, guess=named, params=params)
    except InputError:
        return "Give one as about, or find one with trim."
    inputs = listing(f"{name} = {found.inputs[name]:.10g}" for name in free)
    return f"The trim there is {inputs}: add it to about, or in a scenario give a [trim]."
