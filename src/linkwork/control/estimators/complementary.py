"""An angle from a gyro, which drifts, and from a reading that is rough but does not."""

from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.control.design.operating_point import About, levels
from linkwork.control.loop.filters import Filter
from linkwork.control.loop.senses import measurable
from linkwork.control.loop.update import Update
from linkwork.errors import positive, require_known
from linkwork.model.draft import Expression, wrapped
from linkwork.model.settings import MEASURED, OPERATING_POINT, Setting


@dataclass(frozen=True, kw_only=True)
class Complementary(Filter, kind="complementary"):
    """A complementary filter, which estimates an angle.

    It sums the `rate` for the angle `estimates`, and is drawn toward a slower reading with the `time_constant`.

    Args:
        measure: that reading: an angle, or an accelerometer's two signals, from which it takes the way up.
        about: where the angle is expected to start; by default the plant's start. A reading does not tell whole turns,
            so it starts at the first reading within half a turn of that; or in a continuous loop, at that itself.

    If the angle has a rate among the states, it gives that too.
    """

    estimates: str
    rate: str
    measure: Annotated[str | tuple[str, str] | list[str], MEASURED]
    time_constant: Annotated[float, Setting("s", positive)] = 1.0
    about: Annotated[About, OPERATING_POINT] = None

    def _estimates(self, update: Update) -> dict[str, Expression]:
        for key in ("estimates", "rate"):
            require_known("signal", [getattr(self, key)], measurable(update.plant), key=f"{update.name}.{key}")
        plant, rate, constant = update.plant, update.read(self.rate), update.setting("time_constant")
        start, seen = float(levels(plant, self.about, [self.estimates])[0]), self._seen(update)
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
