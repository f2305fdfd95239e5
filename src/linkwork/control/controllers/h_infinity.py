"""H-infinity design, and the check of a design over a range of plants."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.compensators import filtered
from linkwork.control.design.balancing import balance_system, power_of_two, rescaled
from linkwork.control.design.linear import Linear
from linkwork.control.design.operating_point import About, levels, linearise
from linkwork.control.design.spectrum import spectrum
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.control.loop.wiring import Controllers
from linkwork.control.metrics.loop_gain import loop_gains
from linkwork.control.metrics.margins import Margins, margins
from linkwork.errors import InputError, extra, finite, listing, positive, warn
from linkwork.model.draft import Expression
from linkwork.model.system import System

# The controller is designed for this much more than the least norm, at which it would have a pole at infinity.
_SLACK = 1.05
_MOST_PLANTS = 1000


@dataclass(frozen=True)
class Synthesis:
    """A `controller` of the error, and the `norm` that it achieves."""

    controller: Linear
    norm: float


def mixed_sensitivity(
    model: Linear, *, sensitivity: Linear, effort: Linear, complementary: Linear | None = None
) -> Synthesis:
    """Design K to make the peak of [W1 S, W2 K S, W3 T] over frequency small, for these three weights."""
    control, slycot = (extra(name, "H-infinity design", "control") for name in ("control", "slycot"))
    if any(getattr(each, "period", None) for each in (model, sensitivity, effort, complementary)):
        raise InputError("H-infinity design needs a model and weights in continuous time.")
    for mode in (*model.uncontrollable(), *model.unobservable()):
        if model.growth(mode.pole) >= 0:
            raise InputError(f"the plant cannot be stabilised: {mode} is not both moved by the command and measured.")
    if (model.growth(model.poles) == 0).any():
        raise InputError(
            "H-infinity design needs a plant with no pole on the imaginary axis. Give it a little damping or a spring."
        )
    parts = [model, sensitivity, effort, complementary]
    corners = abs(np.concatenate([spectrum(each.A).values for each in parts if each]))
    rate = float(power_of_two(np.exp(np.log(corners[corners > 0]).mean()))) if corners.any() else 1.0
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # About its own use of its own function.
        whole = control.augw(*(each and control.ss(*_balanced(each, rate)) for each in parts))
    readings, commands = model.D.shape
    sizes = whole.nstates, whole.ninputs, whole.noutputs, commands, readings
    matrices = whole.A, whole.B, whole.C, whole.D
    try:
        least = slycot.sb10ad(*sizes, 1e8, *matrices, job=1, gtol=1e-3)[0]
        found = slycot.sb10ad(*sizes, _SLACK * least, *matrices, job=4)
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"no H-infinity controller was found: {' '.join(str(error).split()):.200}") from None
    controller = Linear(found[1] * rate, found[2] * rate, *found[3:5])
    if not controller.then(model).closed().stable:
        raise InputError("no H-infinity controller was found: the solver's leaves the loop unstable. Ease the weights.")
    return Synthesis(controller, float(control.linfnorm(control.ss(*found[5:9]))[0]))


def _balanced(model: Linear, rate: float) -> tuple[Floats, Floats, Floats, Floats]:
    """A, B, C and D in balanced states, and with time in units of 1 / rate. The solver's tolerances are absolute."""
    a, b = model.A / rate, model.B / rate
    scales = balance_system(a, b, model.C, 1.0)
    return rescaled(a, scales), b / scales[:, None], model.C * scales, model.D


@dataclass(frozen=True, kw_only=True)
class HInfinity(Controller):
    """Mixed sensitivity on one measurement, designed with the loop's delay. The parameter "norm" is what it achieves.

    Below a norm of one, the sensitivity stays under `floor` at rest, crosses one near `bandwidth`, and peaks under
    `peak`; and an `error` of that size calls for no more than that `effort`.

    Args:
        ranges: (lower, upper) of some of the plant's parameters. It warns if any such plant would be unstable.
    """

    measure: str
    target: Target | None = None
    bandwidth: float
    error: float
    effort: float
    peak: float = 2.0
    floor: float = 0.01
    about: About = None
    ranges: Mapping[str, tuple[float, float]] | None = None

    def _command(self, law: Law) -> list[Expression]:
        reading = law.single(self.measure)
        with law.designing():
            found, scale = self._designed(law)
            self._check(law)
        law.param("norm", found.norm)
        level, command = levels(law.plant, self.about, [self.measure, *law.drives])
        miss = law.target(level if self.target is None else self.target) - reading
        return [law.draft.constant(command) + law.draft.constant(scale) * filtered(law, found.controller, miss)[0]]

    def _designed(self, law: Law) -> tuple[Synthesis, float]:
        """The design is for commands in units of the scale that is returned with it."""
        keys = ("bandwidth", "error", "effort", "peak", "floor")
        corner, error, effort, peak, floor = (positive(key, getattr(self, key)) for key in keys)
        model = linearise(law.plant, self.about, inputs=law.drives, outputs=[self.measure])
        model = replace(model, B=model.B * effort / error, D=model.D * effort / error)
        if late := law.nominal_delay + law.nominal_period / 2:
            model = Linear.from_transfer([-late, 2], [late, 2]).then(model)  # Padé's first approximation.
        on_error = Linear.from_transfer([1 / peak, corner], [1, corner * floor])
        # The effort costs more far above the bandwidth, so that the controller rolls off.
        on_effort = Linear.from_transfer([1 / (20 * corner), 1], [1 / (2000 * corner), 1])
        return mixed_sensitivity(model, sensitivity=on_error, effort=on_effort), effort / error

    def _check(self, law: Law) -> None:
        if self.ranges:
            own = replace(self, ranges=None, target=None, drives=law.drives, period=None, delay=None)
            timing: Any = {"period": law.nominal_period or None, "delay": law.nominal_delay}
            found = robustness(law.plant, own, self.ranges, about=self.about, **timing)
            if not found.margins.stable:
                warn(f"{law.name} is unstable with {listing(f'{name} = {x:g}' for name, x in found.worst.items())}.")


@dataclass(frozen=True)
class Robustness:
    """The share of the plants that are `stable`; and the `worst`, by its phase margin, with its `margins`."""

    stable: float
    worst: dict[str, float]
    margins: Margins


def robustness(
    plant: System,
    controller: Controllers,
    ranges: Mapping[str, tuple[float, float]],
    *,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    about: About = None,
) -> Robustness:
    """Keep one design, and find its linear margins on a grid of five values over each range. A grid is no proof."""
    if 5 ** len(ranges) > _MOST_PLANTS or any(np.shape(ends) != (2,) for ends in ranges.values()):
        raise InputError.of("ranges", "must give (lower, upper) for up to four parameters.")
    axes = [
        np.interp(range(5), [0, 4], [finite(f"ranges.{name}", x) for x in ends]).tolist()
        for name, ends in ranges.items()
    ]
    plants = [dict(zip(ranges, values, strict=True)) for values in itertools.product(*axes)]
    found = list(map(margins, loop_gains(plant, controller, period, delay, actuators, about, plants)))
    ranks = [(each.stable, abs(each.phase) * (1 if each.stable else -1)) for each in found]
    worst = ranks.index(min(ranks))
    return Robustness(sum(each.stable for each in found) / len(found), plants[worst], found[worst])
