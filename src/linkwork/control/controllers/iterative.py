"""Iterative learning control."""

from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.control.loop.law import Controller, Law, Target
from linkwork.errors import not_negative, positive
from linkwork.model.draft import Expression
from linkwork.model.hybrid.sampling import Ring
from linkwork.model.settings import GAIN, MEASURED, TARGET, Setting, checked

_MOST_SAMPLES, _MOST_SMOOTHING = 10_000_000, 100


@dataclass(frozen=True, kw_only=True)
class Iterative(Controller, kind="iterative"):
    """Iterative learning control.

    Learns the command for a motion that repeats every `duration`. Put it beside a feedback controller.

    Its command is that of one repeat before, plus kp e + kd e' of the error then, smoothed.

    Args:
        lead: how much later in that repeat the error is taken, to make up for the loop's lag.
        smoothing: the samples on either side that it averages over. It stops fast errors from growing.
    """

    measure: Annotated[str, MEASURED]
    target: Annotated[Target, TARGET]
    duration: Annotated[float, Setting("s", positive)]
    kp: Annotated[float, GAIN]
    kd: Annotated[float, Setting("{u}*s/({y})")] = 0.0
    lead: Annotated[float, Setting("s", not_negative)] = 0.0
    smoothing: Annotated[int, Setting(rule=not_negative)] = 3

    def _command(self, law: Law) -> list[Expression]:
        error = -law.single(self.measure) + law.target(self.target)
        sample = law.channel.sample
        before = law.keep(error)
        before.set(error)
        length, lead, spread = self._in_samples(law)
        commands, lessons = (Ring(law.draft, length + spread + 1) for _ in range(2))

        def past(ring: Ring, age: int) -> Expression:
            return ca.if_else(sample >= age, ring.recall(sample - age), 0)

        weights = {shift: (spread + 1 - abs(shift)) / (spread + 1) ** 2 for shift in range(-spread, spread + 1)}
        command = sum(w * (past(commands, length + n) + past(lessons, length + n - lead)) for n, w in weights.items())
        lesson = law.setting("kp") * error + law.setting("kd") * (error - before.value) / law.period
        for ring, value in ((commands, command), (lessons, lesson)):
            ring.store(law.channel.samplings[-1], sample, value)
        law.show_error(error)
        return [command]

    def _in_samples(self, law: Law) -> tuple[int, int, int]:
        """The duration, the lead and the smoothing."""
        with law.designing():
            spread = int(checked(self, "smoothing"))
            samples, ahead = (checked(self, key) / law.nominal_period for key in ("duration", "lead"))
        length, lead = round(samples), round(ahead)
        if abs(samples - length) > 1e-6 or not lead + spread < length <= _MOST_SAMPLES or spread > _MOST_SMOOTHING:
            problem = "must be a whole number of periods, and longer than the lead and the smoothing."
            raise law.refuse("duration", problem)
        return length, lead, spread
