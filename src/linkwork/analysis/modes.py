"""Normal modes: the small motions about an equilibrium."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError
from linkwork.model.system import System
from linkwork.solve.jacobian import Slopes, unrest
from linkwork.solve.requests import prepared, still_job
from linkwork.solve.starts import Start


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
    """The normal modes about a state of rest, by default all zeros: for a mechanism, hanging."""
    system, named = prepared(system, params, inputs)
    if system.equations.sticks:
        raise InputError("a System with dry friction has no small motions: it sticks. Leave the friction out.")
    about = dict.fromkeys(system.states, 0.0) | dict(about or {}) if isinstance(about, Mapping | None) else about
    jacobian = _jacobian(system, about, named)
    rates, vectors = np.linalg.eig(jacobian)
    # A free motion is a double root at zero, which rounding splits by its square root.
    still = abs(rates) <= 1e-7 * np.sqrt(abs(jacobian).max())
    size = len(system.states)
    second_order = size % 2 == 0 and np.array_equal(jacobian[: size // 2], np.eye(size)[size // 2 :])
    kept = np.flatnonzero((rates.imag >= 0) & ~still)
    kept = kept[np.argsort(abs(rates[kept]), kind="stable")]
    width = size // 2 if second_order else size
    free = (int(still.sum()) + second_order) // (1 + second_order)
    drifts = np.linalg.svd(jacobian[:, :width])[2][width - free :] if free else np.empty((0, width))
    shapes = np.vstack([drifts, vectors[:width, kept].T])
    shapes = shapes / np.take_along_axis(shapes, abs(shapes).argmax(axis=1)[:, None], axis=1)
    return NormalModes(
        frequencies=np.append(np.zeros(free), abs(rates[kept])),
        damping_ratios=np.append(np.zeros(free), np.round(-rates[kept].real / abs(rates[kept]), 13) + 0.0),
        shapes=np.real_if_close(shapes, tol=1e-9),
    )


def _jacobian(system: System, about: Start, named: Mapping[str, float]) -> Floats:
    """The exact Jacobian at a state, which must be an equilibrium."""
    job = still_job(system, about, named)
    point = np.append(job.starts[0], job.values[: len(system.inputs)])
    rates, jacobian = Slopes(system, params={name: named[name] for name in named if name in system.params})(point)
    if (moving := unrest(point, rates, jacobian)) is not None:
        name, speed = system.states[moving], rates[moving]
        message = f"the state is no equilibrium: {name} changes at {speed:.4g}. Give one as about=."
        raise InputError(message, key="about")
    return jacobian[:, : len(rates)]
