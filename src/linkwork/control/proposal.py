"""A first PID for a plant, by loop shaping on its model as it is sampled and delayed."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from linkwork.control.controllers.pid import PID
from linkwork.control.design.linear import Linear
from linkwork.control.design.operating_point import About, levels
from linkwork.control.loop.hardware import Actuator
from linkwork.control.loop.law import Controller
from linkwork.control.metrics.diagrams import as_rates, cut_at
from linkwork.control.metrics.loop_gain import LinearLoop
from linkwork.control.metrics.margins import Margins, margins
from linkwork.errors import InputError, LinkworkError, positive, warn
from linkwork.model.system import System

_LEAST_PHASE = math.radians(45)
# The gain may be wrong by this factor either way, if that can be had at all.
_GAIN_MARGINS = (2.0, 1.3)
# The phase margins that are tried, in degrees; and the corner of the integral, as a share of the crossover.
_PHASES, _INTEGRALS = (60, 75, 90, 52, 46), (0.3, 0.1, 0.02)
# The derivative's filter has its corner this many times above the crossover.
_FILTER = 12
_ADVICE = "It takes more than one loop: a cascade, or an LQR."


def propose_pid(
    plant: System,
    measure: str,
    *,
    drives: str | None = None,
    period: float | None = None,
    delay: float = 0.0,
    actuators: Mapping[str, Actuator] | None = None,
    about: About = None,
    crossover: float | None = None,
    beside: Sequence[Controller] = (),
) -> PID:
    """A PID, or a PI if that is enough, with at least 45 degrees of phase margin. It holds `measure` as at `about`.

    Args:
        period, delay, actuators: as for `close`. It knows of an actuator's lag, but not of limits.
        crossover: the speed to aim for, in rad/s; by default about three times the plant's own.
        beside: controllers on other inputs, whose loops are closed meanwhile.

    If it finds none, a LinkworkError says why.
    """
    unit = PID(measure=measure, drives=drives, kp=1)
    linear = LinearLoop(plant, [unit, *beside], period, delay, actuators, about)
    model, lateness = cut_at(linear.gain(), 0), delay + (period or 0) / 2
    _require_hope(model, measure, linear.drives[0])
    aim = _aim(model, lateness) if crossover is None else positive("crossover", crossover)
    tried: list[tuple[PID, Margins]] = []
    for pid in _candidates(model, unit, aim):
        if (loop := model.then(_as_linear(pid, period))).closed().stable:
            tried.append((pid, found := margins(loop)))
            if _is_good(found, _GAIN_MARGINS[0]):
                break
    good = (each for factor in _GAIN_MARGINS for each in tried if _is_good(each[1], factor))
    if not (best := next(good, None)):
        raise LinkworkError(_why_not(model, lateness, [each for _, each in tried]))
    if crossover and not 0.8 < best[1].crossover / crossover < 1.25:
        warn(
            f"no PID with those margins crosses over at {crossover:g} rad/s. This one does at {best[1].crossover:.3g}."
        )
    target, offset = levels(plant, about, [measure, linear.drives[0]]).tolist()
    return replace(best[0], drives=linear.drives[0], target=target, offset=offset)


def _is_good(found: Margins, factor: float) -> bool:
    return found.stable and found.phase >= _LEAST_PHASE and found.gain >= factor and found.lower_gain <= 1 / factor


def _require_hope(model: Linear, measure: str, drive: str) -> None:
    hidden = {
        f"does not show in {measure}": model.unobservable(),
        f"cannot be moved by {drive}": model.uncontrollable(),
    }
    for problem, modes in hidden.items():
        if mode := next((each for each in modes if model.growth(each.pole) >= 0), None):
            mode = replace(mode, pole=complex(np.round(as_rates(model, np.array([mode.pole])).item(), 9)))
            raise LinkworkError(f"no PID can do it: {mode} never dies away, and {problem}. {_ADVICE}")
    if not model.response([0.37 / (model.period or 1)]).any():
        raise InputError.of("measure", f'is "{measure}", which {drive} does not move.')


def _aim(model: Linear, lateness: float) -> float:
    poles = as_rates(model, model.poles)
    hidden = as_rates(
        model, np.array([each.pole for each in (*model.unobservable(), *model.uncontrollable())], complex)
    )
    own = [abs(x) for x in poles if abs(x) > 1e-7 * abs(poles).max() and not np.isclose(x, hidden).any()]
    slowest = min(own, default=1 / 3 if not lateness else math.inf)
    return max(min(3 * slowest, 0.3 / lateness if lateness else math.inf), 3 * poles.real.max(initial=0))


def _as_linear(pid: PID, period: float | None) -> Linear:
    """From the error to the command, as `PID` has it."""
    step, smoothing = period or 0.0, pid.filter
    model = pid.kp + Linear.from_transfer([pid.ki * step, 0] if period else [pid.ki], [1, -bool(period)], period=period)
    slope = ([1, -1], [smoothing + step, -smoothing]) if period else ([1, 0], [smoothing, 1])
    return model + pid.kd * Linear.from_transfer(*slope, period=period) if pid.kd else model


def _candidates(model: Linear, unit: PID, aim: float) -> Iterator[PID]:
    """From the nearest to the aim on. Each puts the loop's gain at a crossover just where a phase margin wants it."""
    for power in sorted(range(-30, 13), key=abs):
        if (w := aim * 1.3**power) * (model.period or 0) > 1.5:
            continue
        smoothing, gain = float(f"{1 / (_FILTER * w):.2g}"), model.response([w]).item()
        terms = (replace(unit, kp=0, ki=1), replace(unit, kp=0, kd=1, filter=smoothing))
        i, d = (_as_linear(each, model.period).response([w]).item() for each in terms)
        for phase, share in itertools.product(_PHASES, _INTEGRALS):
            wanted = -np.exp(1j * math.radians(phase)) / gain
            kp, kd = _parts(wanted, 1 + share * w * i, d)
            ki = kp * share * w
            if kp * kd <= 0:  # It has phase to spare, which the integral can use.
                (kp, ki), kd = _parts(wanted, 1, i), 0.0
            if kp * ki > 0:
                kp, ki, kd = (float(f"{each:.4g}") for each in (kp, ki, kd))
                yield replace(unit, kp=kp, ki=ki, kd=kd, filter=smoothing if kd else 0.0)


def _parts(whole: complex, first: complex, second: complex) -> tuple[float, float]:
    """The real factors on two complex numbers that make them add up to a third."""
    area = (first.conjugate() * second).imag
    return (whole.conjugate() * second).imag / area, (first.conjugate() * whole).imag / area


def _why_not(model: Linear, lateness: float, stable: list[Margins]) -> str:
    fall, zeros = as_rates(model, model.poles).real.max(initial=0), as_rates(model, model.zeros)
    wrong_way = abs(zeros[(zeros.real > 0) & (abs(zeros.imag) * (model.period or 0) < 3)]).min(initial=math.inf)
    best = max((each.phase for each in stable), default=None)
    found = "none that was tried is stable" if best is None else f"the best that was tried has {math.degrees(best):.0f}"
    if best is not None and best >= _LEAST_PHASE:
        found = f"those that have it cannot take a gain that is {_GAIN_MARGINS[-1] - 1:.0%} off"
    if fall * lateness > 0.05:
        cause = f"The plant falls at {fall:.3g}/s, which is too fast for {lateness:.3g} s of delay and sampling."
    elif fall > wrong_way / 10:
        cause = f"The plant falls at {fall:.3g}/s, but its zero at {wrong_way:.3g}/s makes it start the wrong way."
    else:
        cause = "The plant's phase lags by more than one derivative can give back."
    return f"no PID has 45 degrees of phase margin: {found}. {cause} {_ADVICE}"
