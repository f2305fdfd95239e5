"""Proportional, integral and derivative control."""

from dataclasses import dataclass
from typing import Annotated

import casadi as ca

from linkwork.control.loop.law import Controller, Law, Target
from linkwork.errors import not_negative, positive, warn
from linkwork.model.draft import Expression, clipped, used, wrapped
from linkwork.model.settings import GAIN, MEASURED, TARGET, Role, Setting
from linkwork.model.structure import Structure


def integrated(law: Law, before: Expression, change: Expression, command: Expression, drive: int = 0) -> Expression:
    """An integral moves only as far as takes the `command`, which includes the change, up to a limit."""
    room = law.ranges[drive]
    if room.endless:
        return before + change
    return before + clipped(change + (room.clip(command) - command), ca.fmin(change, 0), ca.fmax(change, 0))


def integrating(law: Law, integral: Expression, rate: Expression, command: Expression, drive: int = 0) -> Expression:
    """In a continuous loop its rate fades over the first hundredth past a limit, since a sudden stop would chatter."""
    if (room := law.ranges[drive]).endless:
        return rate
    excess = command - (allowed := room.clip(command))
    share = 1 - ca.fabs(excess) / (0.01 * (ca.fabs(allowed) + ca.fabs(integral)) + 1e-300)
    return ca.if_else(rate * excess > 0, rate * ca.fmax(share, 0), rate)


@dataclass(frozen=True, kw_only=True)
class PID(Controller, kind="pid"):
    """A proportional-integral-derivative controller. Its command is:

    offset + kp e + ki (the sum of e times the period) - kd (the measurement's slope), for e = target - measurement.

    Leave gains out for P, PI or PD. The sum includes the present error, and the slope is zero at the first sample.
    Without a period they are the integral and the derivative.

    Args:
        measure: the state or output that it controls.
        filter: the time constant of a low-pass filter on the slope.
        anti_windup: whether the sum stops short of pushing the command past a limit.
        circular: for an angle: errors and changes are taken the short way round.
        textbook: use the change of the error, from zero before the start, as the plain difference equation does.
            The command then kicks at the first sample and when the target jumps.

    The outputs "error", "p", "i" and "d" show its work.
    """

    measure: Annotated[str, MEASURED]
    target: Annotated[Target, TARGET] = 0.0
    kp: Annotated[float, GAIN] = 0.0
    ki: Annotated[float, Setting("{u}/({y}*s)")] = 0.0
    kd: Annotated[float, Setting("{u}*s/({y})")] = 0.0
    offset: Annotated[float, Setting("{u}", role=Role.OFFSET)] = 0.0
    filter: Annotated[float, Setting("s", not_negative)] = 0.0
    anti_windup: bool = True
    circular: bool = False
    textbook: bool = False

    def _command(self, law: Law) -> list[Expression]:
        reading, unit = law.single(self.measure), law.command_unit
        error = self._short(law.target(self.target) - reading)
        proportional = law.setting("kp") * error
        law.show_error(error)
        law.show("p", proportional, unit)
        command = law.setting("offset") + proportional
        if self.filter and not self.kd:
            warn(f"{law.name}.filter has no effect without kd, since it smooths only the derivative.")
        terms = ["p", "i", "d"] if law.channel.period or self.ki or self.kd else ["p"]
        law.draft.declare(Structure(command_terms=tuple(f"{law.name}.{term}" for term in terms)))
        if terms == ["p"]:
            return [command]
        if not law.channel.period:
            return [self._continuous(law, error, command)]
        command += self._derivative(law, error if self.textbook else -reading)
        # The term is kept and not the bare sum, so that a change of ki in mid-run causes no jump.
        integral = law.keep(shown="i", unit=unit)
        change = law.setting("ki") * law.period * error
        whole = integral.value + change
        integral.set(term := integrated(law, integral.value, change, command + whole) if self.anti_windup else whole)
        return [command + term]

    def _continuous(self, law: Law, error: Expression, command: Expression) -> Expression:
        command += self._continuous_derivative(law, error)
        if not self.ki:
            law.show("i", 0, law.command_unit)
            return command
        integral, rate = law.state("i", unit=law.command_unit), law.setting("ki") * error
        command += integral.value
        integral.set(integrating(law, integral.value, rate, command) if self.anti_windup else rate)
        return command

    def _continuous_derivative(self, law: Law, error: Expression) -> Expression:
        if not self.kd:
            term = ca.SX(0)
        elif not self.filter:
            if self.textbook:
                raise law.refuse(
                    "filter", "is missing: without a period, the slope of a jump in the error is infinite."
                )
            term = -law.setting("kd") * law.channel.slope(self.measure)
            law.channel.needs |= dict.fromkeys(used(term, law.draft.inputs), f"the slope of {self.measure}")
        else:
            kd, smoothing = law.setting("kd"), law.param("filter", self.filter, positive, "s")
            smooth = law.state("smoothed")
            followed = error if self.textbook else -law.channel.slope(self.measure)
            smooth.set(rate := (followed - smooth.value) / smoothing)
            term = kd * (rate if self.textbook else smooth.value)
        law.show("d", term, law.command_unit)
        return term

    def _short(self, difference: Expression) -> Expression:
        return wrapped(difference) if self.circular else difference

    def _derivative(self, law: Law, value: Expression) -> Expression:
        before = law.keep(0.0 if self.textbook else value, label="before")
        term = law.keep(shown="d", unit=law.command_unit)
        kd, smoothing = law.setting("kd"), law.setting("filter")
        share = 1 / (smoothing + law.period)
        before.set(value)
        term.set(new := (smoothing * share) * term.value + (kd * share) * self._short(value - before.value))
        return new
