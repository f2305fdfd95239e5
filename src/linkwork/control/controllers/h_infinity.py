"""H-infinity control of one measurement."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from linkwork.control.controllers.compensators import Compensator, filtered
from linkwork.control.design.linear import Linear
from linkwork.control.design.mixed_sensitivity import mixed_sensitivity
from linkwork.control.design.operating_point import About, levels, linearise
from linkwork.control.loop.law import Controller, Law, Target
from linkwork.control.metrics.robustness import robustness
from linkwork.errors import listing, positive, warn
from linkwork.model.draft import Expression
from linkwork.model.settings import BY_SIGNAL, MEASURED, OPERATING_POINT, TARGET, Setting, checked


@dataclass(frozen=True, kw_only=True)
class Weighted(Controller):
    """A linear filter of one error, designed for weights on that error and on the command."""

    measure: Annotated[str, MEASURED]
    target: Annotated[Target | None, TARGET] = None
    bandwidth: Annotated[float, Setting("rad/s", positive)]
    error: Annotated[float, Setting("{y}", positive)]
    effort: Annotated[float, Setting("{u}", positive)]
    peak: Annotated[float, Setting(rule=positive)] = 2.0
    floor: Annotated[float, Setting(rule=positive)] = 0.01
    about: Annotated[About, OPERATING_POINT] = None

    def _weights(self) -> tuple[Linear, Linear, float]:
        """On the error and on the command, and the scale in whose units that command is."""
        keys = ("bandwidth", "error", "effort", "peak", "floor")
        corner, error, effort, peak, floor = (checked(self, key) for key in keys)
        on_error = Linear.from_transfer([1 / peak, corner], [1, corner * floor])
        # The effort costs more far above the bandwidth, so that the controller rolls off.
        on_effort = Linear.from_transfer([1 / (20 * corner), 1], [1 / (2000 * corner), 1])
        return on_error, on_effort, effort / error

    def _filtered(self, law: Law, reading: Expression, designed: Linear, scale: float) -> list[Expression]:
        level, command = levels(law.plant, self.about, [self.measure, *law.drives])
        miss = law.target(level if self.target is None else self.target) - reading
        return [law.draft.constant(command) + law.draft.constant(scale) * filtered(law, designed, miss)[0]]

    def _stable_over(self, law: Law, ranges: Mapping[str, tuple[float, float]], designed: Linear, scale: float) -> bool:
        """Try the loop as it is really sampled on a grid of plants, and warn of one that is unstable."""
        model = replace(designed, C=designed.C * scale, D=designed.D * scale)
        own = Compensator(model, measure=self.measure, drives=law.drives)
        period, delay = law.nominal_period or None, law.nominal_delay
        found = robustness(law.plant, own, ranges, about=self.about, period=period, delay=delay)
        if not found.margins.stable:
            warn(f"{law.name} is unstable with {listing(f'{name} = {x:g}' for name, x in found.worst.items())}.")
        return found.margins.stable


@dataclass(frozen=True, kw_only=True)
class HInfinity(Weighted, kind="h_infinity"):
    """A robust H-infinity controller.

    Mixed sensitivity on one measurement, designed with the loop's delay. The parameter "norm" is what it achieves.

    Below a norm of one, the sensitivity stays under `floor` at rest, crosses one near `bandwidth`, and peaks under
    `peak`; and an `error` of that size calls for no more than that `effort`.

    Args:
        ranges: (lower, upper) of some of the plant's parameters. It warns if any such plant would be unstable.
    """

    ranges: Annotated[Mapping[str, tuple[float, float]] | None, BY_SIGNAL] = None

    def _command(self, law: Law) -> list[Expression]:
        reading = law.single(self.measure)
        with law.designing():
            on_error, on_effort, scale = self._weights()
            model = linearise(law.plant, self.about, inputs=law.drives, outputs=[self.measure])
            model = replace(model, B=model.B * scale, D=model.D * scale)
            if late := law.nominal_delay + law.nominal_period / 2:
                model = Linear.from_transfer([-late, 2], [late, 2]).then(model)  # Padé's first approximation.
            found = mixed_sensitivity(model, sensitivity=on_error, effort=on_effort)
            if self.ranges:
                self._stable_over(law, self.ranges, found.controller, scale)
        law.param("norm", found.norm)
        return self._filtered(law, reading, found.controller, scale)
