"""Iterative learning control."""

from dataclasses import dataclass

import casadi as ca

from linkwork.control.law import Controller, Law, Target
from linkwork.errors import not_negative, positive
from linkwork.model import foreign
from linkwork.model.draft import Expression

_MOST_SAMPLES, _MOST_SMOOTHING = 10_000_000, 100


@dataclass(frozen=True, kw_only=True)
class Iterative(Controller):
    """Learns the command for a motion that repeats every `duration`. Put it beside a feedback controller.

    Its command is that of one repeat before, plus kp e + kd e' of the error then, smoothed.

    Args:
        lead: how much later in that repeat the error is taken, to make up for the loop's lag.
        smoothing: the samples on either side that it averages over. It stops fast errors from growing.
    """

    measure: str
    target: Target
    duration: float
    kp: float
    kd: float = 0.0
    lead: float = 0.0
    smoothing: int = 3

    def _command(self, law: Law) -> list[Expression]:
        error, sample, _ = -law.single(self.measure) + law.target(self.target), law.channel.sample, law.period
        assert law.channel.period
        period, spread = law.channel.period.nominal, int(not_negative(f"{law.name}.smoothing", self.smoothing))
        samples = positive(f"{law.name}.duration", self.duration) / period
        length, lead = round(samples), round(not_negative(f"{law.name}.lead", self.lead) / period)
        if abs(samples - length) > 1e-6 or not lead + spread < length <= _MOST_SAMPLES or spread > _MOST_SMOOTHING:
            raise law.refuse(
                "duration", "must be a whole number of periods, and longer than the lead and the smoothing."
            )
        before, ring = law.keep(error), length + spread + 1
        before.set(error)
        commands, lessons = (law.draft.reserve(ring) for _ in range(2))

        def slot(first: Expression, age: int) -> Expression:
            return first + sample - age - ring * ca.floor((sample - age + 0.5) / ring)

        def past(first: Expression, age: int) -> Expression:
            return ca.if_else(sample >= age, foreign.recall(slot(first, age)), 0)

        weights = {shift: (spread + 1 - abs(shift)) / (spread + 1) ** 2 for shift in range(-spread, spread + 1)}
        command = sum(w * (past(commands, length + n) + past(lessons, length + n - lead)) for n, w in weights.items())
        lesson = law.param("kp", self.kp) * error + law.param("kd", self.kd) * (error - before.value) / law.period
        law.channel.samplings[-1].stores += [(slot(commands, 0), command), (slot(lessons, 0), lesson)]
        law.show("error", error, law.unit("target"))
        return [command]
