"""Mu-synthesis: one controller of one measurement for a whole range of plants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.controllers.compensators import Compensator
from linkwork.control.controllers.h_infinity import Weighted
from linkwork.control.design.dk_iteration import mu_synthesis
from linkwork.control.design.linear import Linear
from linkwork.control.loop.law import Law
from linkwork.control.metrics.loop_gain import loop_gains
from linkwork.control.metrics.robustness import grid_of
from linkwork.errors import InputError, listing, warn
from linkwork.model.draft import Expression
from linkwork.model.settings import BY_SIGNAL


@dataclass(frozen=True, kw_only=True)
class MuSynthesis(Weighted, kind="mu"):
    """A robust controller from mu-synthesis.

    What `HInfinity` asks of one plant, for every plant in the `ranges`. The parameter "mu" is what it achieves.

    Below a mu of one, each of those plants is stable with the loop's delay; its sensitivity stays under `floor` at
    rest, crosses one near `bandwidth`, and peaks under `peak`; and an `error` of that size calls for no more than
    that `effort`. Otherwise it warns.

    Args:
        ranges: (lower, upper) of up to four of the plant's parameters.
    """

    ranges: Annotated[Mapping[str, tuple[float, float]], BY_SIGNAL]

    def _command(self, law: Law) -> list[Expression]:
        reading = law.single(self.measure)
        with law.designing():
            on_error, on_effort, scale = self._weights()
            found = mu_synthesis(self._plants(law, scale), on_error, on_effort, law.nominal_period, law.nominal_delay)
            stable = self._stable_over(law, self.ranges, found.controller, scale)
        mu = found.norm if stable else max(found.norm, 1.0)  # An unstable plant proves as much.
        if mu >= 1:
            missed = "performance, though each plant that was tried is stable" if stable else "stability"
            warn(
                f"{law.name} reached mu = {mu:.3g}, which is not under 1, so it does not assure robust {missed}. "
                "Narrow the ranges, raise peak, floor or effort, or lower bandwidth."
            )
        law.param("mu", mu)
        return self._filtered(law, reading, found.controller, scale)

    def _plants(self, law: Law, scale: float) -> list[Linear]:
        """The plant's own linear model, and those of a grid over the ranges, for commands in units of the scale."""
        if not self.ranges:
            raise InputError.of(
                "ranges", "must give (lower, upper) for a parameter. With none uncertain, use HInfinity."
            )
        gain = Compensator(Linear.from_transfer([scale], [1]), measure=self.measure, drives=law.drives)
        grid = grid_of(self.ranges)
        own, *others = loop_gains(law.plant, gain, None, 0.0, None, self.about, [{}, *grid])
        if idle := [name for name in self.ranges if not _matters(name, grid, others)]:
            warn(f"{law.name}.ranges of {listing(idle)} changes nothing in the linear model, so it has no effect.")
        return [own, *others]


def _matters(name: str, grid: Sequence[Mapping[str, float]], models: Sequence[Linear]) -> bool:
    """Whether any two plants differ that have all their other parameters alike."""
    seen = dict[tuple[float, ...], Floats]()
    for params, model in zip(grid, models, strict=True):
        whole = np.block([[model.A, model.B], [model.C, model.D]])
        if not np.array_equal(whole, seen.setdefault(tuple(x for key, x in params.items() if key != name), whole)):
            return True
    return False
