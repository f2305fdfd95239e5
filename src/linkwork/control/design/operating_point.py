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
from linkwork.solve.assembly.chart import Chart, chart_at, values_at
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.assembly.starts import plain_starts, starts_of
from linkwork.solve.jacobian import Slopes, unrest
from linkwork.solve.requests import checked_system

_MOST_CHARTS = 4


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


def point_of(plant: System, about: About, params: Mapping[str, float] | None = None, *, rough: bool = False) -> Floats:
    """The states followed by the inputs. Only if it may be `rough` can a whole state break a constraint."""
    require_known("parameter", params or (), plant.params)
    given: About = about.state | about.inputs if isinstance(about, Trim) else about
    inputs = dict(zip(plant.inputs, plant.resting_inputs, strict=True))
    if isinstance(given, Mapping):
        inputs |= {name: finite(name, value) for name, value in given.items() if name in inputs}
        given = {name: value for name, value in given.items() if name not in inputs}
        if plant.equations.constraints and given.keys() == set(plant.states):
            given = [given[name] for name in plant.states]
    if rough and not isinstance(given, Mapping | None):
        state = plain_starts(plant, "about", given)  # type: ignore[arg-type]
    else:
        state = starts_of(plant, "about", given, {**(params or {}), **inputs})  # type: ignore[arg-type]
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
    plant = checked_system(plant)
    names = [*plant.states, *plant.inputs]
    size = len(plant.states)
    free = free_inputs(plant) if free is None else as_names(free)
    require_known("input", free, plant.inputs, key="free")
    if plant.equations.constraints:
        return _TiedSearch(plant, fixed, free, params).trim(point_of(plant, guess, params, rough=True))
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

    found = _equilibrium(residual, point, loose)
    misses, jacobian = residual(found)
    if (worst := unrest(found, misses, jacobian)) is not None:
        raise _not_found(plant, outputs, misses, worst)
    return _as_trim(plant, _unwound(plant, found, point, lambda near: unrest(near, *residual(near)) is None))


def _unwound(plant: System, found: Floats, guess: Floats, rests: Callable[[Floats], bool]) -> Floats:
    """Without the whole turns by which the search overshot, unless they matter, as to a spring or a gear."""
    angles = np.flatnonzero([name in plant.structure.angles for name in plant.states])
    for chosen in (angles, *angles[:, None]):
        near = found.copy()
        near[chosen] -= 2 * np.pi * np.round((found - guess)[chosen] / (2 * np.pi))
        near[chosen] *= abs(near[chosen]) > 8 * EPSILON * abs(found[chosen])
        if (near != found).any() and rests(near):
            found = near
    return found


def _not_found(plant: System, outputs: Sequence[str], misses: Floats, worst: int) -> InputError:
    name = (*plant.states, *outputs)[worst]
    trouble = f"{name} still changes at" if worst < len(plant.states) else f"{name} is still off by"
    return InputError(
        f"no equilibrium was found: {trouble} {misses[worst]:.4g}. Fix less, free an input, or guess nearer.",
        key="fixed",
    )


def _as_trim(plant: System, point: Floats) -> Trim:
    values, size = (point + 0.0).tolist(), len(plant.states)
    return Trim(dict(zip(plant.states, values, strict=False)), dict(zip(plant.inputs, values[size:], strict=True)))


class _TiedSearch:
    """Under constraints only the independent states are sought, so every trial is assembled, and on one branch.

    A search ends where those reach a dead centre, or with a rope that is wrong. The next starts there, with new ones.
    """

    def __init__(
        self, plant: System, fixed: dict[str, float], free: Sequence[str], params: Mapping[str, float] | None
    ) -> None:
        self._plant, self._fixed, self._params, self._size = plant, fixed, params, len(plant.states)
        self._loose = {*plant.states, *free} - fixed.keys()
        self._names = [name for name in fixed if name not in plant.inputs]
        self._slopes = Slopes(plant, self._names, params)
        self._wanted = np.append(np.zeros(self._size), [fixed[name] for name in self._names])
        self._placed = {name: np.array(x) for name, x in fixed.items() if name in (*plant.states, *plant.coordinates)}

    def trim(self, guess: Floats) -> Trim:
        plant, size = self._plant, self._size
        inputs = [self._fixed.get(name, x) for name, x in zip(plant.inputs, guess[size:], strict=True)]
        point = first = self._assembled(np.append(guess[:size], inputs))
        for _ in range(_MOST_CHARTS):
            before, point = point, self._searched(point)
            misses, worst = self._unrest(point)
            if worst is None and not self._poses(point).strained().any():
                return _as_trim(plant, _unwound(plant, point, first, self._rests))
            if np.allclose(point, before) or worst is None:  # Draw the ropes taut.
                point = np.append(self._poses(point).assembled(self._placed).states, point[size:])
        if worst is None:
            raise InputError(f"no equilibrium was found: {self._poses(point).complaint(0)}.", key="fixed")
        raise _not_found(plant, self._names, misses, worst)

    def _unrest(self, point: Floats) -> tuple[Floats, int | None]:
        """How far each equation is from holding, and the worst of those that do not."""
        (values, jacobian), chart = self._slopes(point), self._chart(point)
        misses = values - self._wanted
        return misses, unrest(point, misses, jacobian, np.pad(chart.noise, (0, len(self._names))))

    def _rests(self, point: Floats) -> bool:
        return not self._poses(point).strained().any() and self._unrest(point)[1] is None

    def _poses(self, point: Floats) -> Poses:
        return Poses(self._plant, 0.0, point[None, : self._size], values_at(self._plant, point, self._params)[None])

    def _chart(self, point: Floats) -> Chart:
        first = [name for name in self._placed if name in self._plant.states]
        return Chart(self._plant, point[: self._size], self._poses(point).values[0], first=first, key="guess")

    def _assembled(self, point: Floats) -> Floats:
        """With the states that are fixed. As many of the others as can stay as they were guessed."""
        poses = self._poses(point)
        if poses.strained().any():
            poses = poses.assembled({})
            poses.require_assembled({}, "guess")
        if self._placed:
            moved = poses.moved(self._placed, poses.values, self._plant.states)
            poses = poses.moved(self._placed, poses.values) if moved.strained(self._placed).any() else moved
            poses.require_assembled(self._placed, "fixed")
        return np.append(poses.states, point[self._size :])

    def _searched(self, point: Floats) -> Floats:
        chart = self._chart(point)
        size, names = len(chart.names), (*chart.names, *self._plant.inputs)

        def whole(short: Floats) -> Floats:
            return np.append(chart.whole(short[:size]), short[size:])

        def residual(short: Floats) -> tuple[Floats, Floats]:
            if np.isnan(point := whole(short)).any():
                return np.full(rows := size + len(self._names), np.nan), np.full((rows, len(short)), np.nan)
            values, jacobian = self._slopes(point, chart.modes)
            misses = np.delete(values - self._wanted, chart.dependent)
            jacobian = chart.reduced(jacobian, point[: self._size])
            # Each row is scaled by its size, which must not be that of the rounding in the constraints' forces.
            return misses * (abs(misses) > 1e-14), jacobian * (abs(jacobian) > 1e-12).any(axis=1, keepdims=True)

        loose = np.array([name in self._loose for name in names], dtype=bool)
        short = np.delete(point, chart.dependent)
        found = whole(_equilibrium(residual, short, loose) if loose.any() else short)
        return np.where(
            _dust(found) & np.isin((*self._plant.states, *self._plant.inputs), list(self._loose)), 0.0, found
        )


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

    Dry friction is left out. It warns of a kink, where the slopes on the two sides differ. Under constraints, the
    model's states are the plant's earliest that are independent there; its outputs are by default still all of them.
    """
    plant = checked_system(plant)
    point, size = point_of(plant, about, params), len(plant.states)
    chosen = free_inputs(plant) if inputs is None else as_names(inputs)
    require_known("input", chosen, plant.inputs)
    names = plant.states if outputs is None else as_names(outputs)
    slopes, chart = Slopes(plant, names, params), chart_at(plant, point, params)
    point[:size] = chart.state
    values, jacobian = slopes(point)
    if (moving := unrest(point, values[:size], jacobian[:size], chart.noise)) is not None:
        raise InputError(
            f"the state is no equilibrium: {plant.states[moving]} changes at {values[moving]:.4g}. "
            + _cure(plant, point, chosen, params),
            key="about",
        )
    jacobian, size = limiting_jacobian(chart, names, chosen, params or {}, point, jacobian), len(chart.names)
    (a, b), (c, d) = (np.hsplit(rows, [size]) for rows in np.vsplit(jacobian, [size]))
    return Linear(a, b, c, d, states=chart.names, inputs=chosen, outputs=names)


def _cure(plant: System, point: Floats, free: Sequence[str], params: Mapping[str, float] | None) -> str:
    named = dict(zip((*plant.states, *plant.inputs), point, strict=True))
    try:
        found = trim(plant, {name: named[name] for name in plant.states}, free=free, guess=named, params=params)
    except InputError:
        return "Give one as about, or find one with trim."
    inputs = listing(f"{name} = {found.inputs[name]:.10g}" for name in free)
    return f"The trim there is {inputs}: add it to about, or in a scenario give a [trim]."
