"""Normal modes: the small motions about an equilibrium."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, warn
from linkwork.model.system import System
from linkwork.solve.assembly.chart import Chart
from linkwork.solve.assembly.starts import Start, plain_starts, starts_of
from linkwork.solve.jacobian import Slopes, unrest
from linkwork.solve.requests import checked_system, prepared, still_job


@dataclass(frozen=True, eq=False)
class NormalModes:
    """One entry for each mode, from the slowest up. A mode that does not oscillate has a damping ratio of 1 or -1.

    Attributes:
        frequencies: the natural frequencies, in rad/s.
        damping_ratios: below zero for a mode that grows.
        shapes: as (modes, coordinates), each scaled so that its largest entry is 1; complex if damping makes it so.
            For equations that are not of second order, the columns are all the states.
    """

    frequencies: Floats
    damping_ratios: Floats
    shapes: Any


def modes(
    system: System,
    about: Start = None,
    *,
    params: Mapping[str, float] | None = None,
    inputs: Mapping[str, float] | None = None,
) -> NormalModes:
    """The normal modes about a state of rest, by default all zeros: for a mechanism, hanging.

    Under constraints there is one for each freedom that they leave, and a state that is given by name is assembled.
    """
    if checked_system(system).equations.derivative.jac_sparsity(0, 0).nnz():
        warn("the equations depend on the time, which these modes hold at zero. They leave out what its change does.")
    system, named = prepared(system, params, inputs)
    if system.slips.any():
        raise InputError("a System with dry friction has no small motions: it sticks. Leave the friction out.")
    chart, jacobian = _linearised(system, _resting(system, about, named), named)
    rates, vectors = np.linalg.eig(jacobian)
    # A free motion is a double root at zero, which rounding splits by its square root.
    still = abs(rates) <= 1e-7 * np.sqrt(abs(jacobian).max(initial=chart.tied))
    kept = np.flatnonzero((rates.imag >= 0) & ~still)
    kept = kept[np.argsort(abs(rates[kept]), kind="stable")]
    coordinates = _coordinates(system, jacobian)
    shown = coordinates or list(range(len(system.states)))
    own = np.flatnonzero(np.isin(chart.kept, shown))
    # A constraint on the rates alone leaves a coordinate without a rate of its own, which is a single root at zero.
    free = (int(still.sum()) + 2 * len(own) - len(jacobian) + 1) // 2 if coordinates else int(still.sum())
    drifts = np.linalg.svd(jacobian[:, own])[2][len(own) - free :] if free else np.empty((0, len(own)))
    shapes = np.vstack([drifts, vectors[own][:, kept].T]) @ chart.basis[shown][:, own].T
    shapes = shapes / np.take_along_axis(shapes, abs(shapes).argmax(axis=1)[:, None], axis=1)
    return NormalModes(
        frequencies=np.append(np.zeros(free), abs(rates[kept])),
        damping_ratios=np.append(np.zeros(free), np.round(-rates[kept].real / abs(rates[kept]), 13) + 0.0),
        shapes=np.real_if_close(shapes, tol=1e-9),
    )


def _resting(system: System, about: Start, named: Mapping[str, float]) -> Start:
    """What is not named is zero, unless the constraints forbid that."""
    if not isinstance(about, Mapping | None):
        return about
    zeros = (
        dict.fromkeys(system.states, 0.0) | {x.parts[3]: 1.0 for x in system.structure.quaternions} | dict(about or {})
    )
    if not system.equations.constraints:
        return zeros
    try:
        return starts_of(system, "about", plain_starts(system, "about", zeros), named)
    except InputError:
        return starts_of(system, "about", system.structure.at_rest | dict(about or {}), named)


def _coordinates(system: System, jacobian: Floats) -> list[int]:
    """Their places, if the equations are of second order. With no constraints or momenta, their form tells that."""
    motion_of, size = system.structure.motion_of, len(system.states)
    if system.structure.quaternions:
        positions = system.structure.positions
        return sorted(map(system.states.index, positions)) * (len(positions) + len(system.structure.speeds) == size)
    if system.equations.constraints or system.structure.momentum_of:
        return sorted(map(system.states.index, motion_of)) * (2 * len(motion_of) == size)
    second_order = size % 2 == 0 and np.array_equal(jacobian[: size // 2], np.eye(size)[size // 2 :])
    return list(range(size // 2)) * second_order


def _linearised(system: System, about: Start, named: Mapping[str, float]) -> tuple[Chart, Floats]:
    """The independent states at an equilibrium, and their exact Jacobian."""
    job = still_job(system, about, named)
    slopes = Slopes(system, params={name: named[name] for name in named if name in system.params})
    chart = Chart(system, job.starts[0], job.values)
    point = np.append(chart.state, job.values[: len(system.inputs)])
    rates, jacobian = slopes(point)
    if (moving := unrest(point, rates, jacobian, chart.noise)) is not None:
        name, speed = system.states[moving], rates[moving]
        cure = "Give one as about=" + ", such as control.trim(system).state" * chart.tied
        raise InputError(f"the state is no equilibrium: {name} changes at {speed:.4g}. {cure}.", key="about")
    return chart, chart.reduced(jacobian)[:, : len(chart.names)]
