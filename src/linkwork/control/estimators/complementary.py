"""An angle from a gyro, which drifts, and from a reading that is rough but does not."""

from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.control.design.operating_point import levels
from linkwork.control.loop.filters import Filter
from linkwork.control.loop.update import Update
from linkwork.errors import positive, require_known
from linkwork.model.draft import Expression, wrapped
from linkwork.model.settings import MEASURED, Setting


@dataclass(frozen=True, kw_only=True)
class Complementary(Filter, kind="complementary"):
    """It sums the `rate` for the angle `estimates`, and is drawn toward a slower reading with the `time_constant`.

    Args:
        measure: that reading: an angle, or an accelerometer's two signals, from which it takes the way up.

    If the angle has a rate among the states, it gives that too. It starts at the first reading, or in a continuous
    loop at the plant's own start.
    """

    estimates: str
    rate: str
    measure: Annotated[str | tuple[str, str] | list[str], MEASURED]
    time_constant: Annotated[float, Setting("s", positive)] = 1.0

    def _estimates(self, update: Update) -> dict[str, Expression]:
        plant, rate, constant = update.plant, update.read(self.rate), update.setting("time_constant")
        require_known("signal", [self.estimates], [*plant.states, *plant.outputs], key=f"{update.name}.estimates")
        start, seen = float(levels(plant, None, [self.estimates])[0]), self._seen(update)
        if update.channel.period:
            near = update.draft.constant(start)
            angle, before = update.keep(label="angle"), update.keep(rate, label="rate")
            summed = angle.value + (before.value + rate) * (update.period / 2)
            is_first = update.channel.sample == 0
            expected = ca.if_else(is_first, near, summed)
            share = ca.if_else(is_first, 1, update.period / (constant + update.period))
            angle.set(estimate := expected + share * wrapped(seen - expected))
            before.set(rate)
        else:
            angle = update.state("angle", start, "rad")
            angle.set(rate + wrapped(seen - (estimate := angle.value)) / constant)
        rate_of = plant.structure.rate_of
        return {self.estimates: estimate} | ({rate_of[self.estimates]: rate} if self.estimates in rate_of else {})

    def _seen(self, update: Update) -> Expression:
        if isinstance(self.measure, str):
            return update.read(self.measure)
        if len(self.measure) != 2:
            raise update.refuse("measure", "must be an angle, or an accelerometer's x and y.")
        along, across = map(update.read, self.measure)
        return ca.atan2(across, -along)
