"""Signals: inputs that vary in time. The solver lands on each of their corners and jumps."""

from __future__ import annotations

import functools
import inspect
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, finite, not_negative, numbers, positive, unknown
from linkwork.model import foreign, splines
from linkwork.model.draft import Draft, Expression
from linkwork.model.hybrid import breakpoints
from linkwork.model.structure import Structure
from linkwork.model.system import Rule
from linkwork.model.tracing.traced_function import trace
from linkwork.model.tracing.user_function import UserFunction

_RULES: dict[str, Rule] = {"duration": positive, "period": positive, "std": not_negative, "intensity": not_negative}
# The unit of each setting. {} stands for the unit of the input.
UNITS = {
    "at": "s",
    "duration": "s",
    "period": "s",
    "phase": "rad",
    "seed": "",
    "scale": "",
    "intensity": "",
    "times": "s",
    "slope": "{}/s",
} | dict.fromkeys(["frequency", "first_frequency", "last_frequency"], "Hz")


def unit_of(setting: str, unit: str) -> str:
    """The unit of a signal's setting, for an input in `unit`."""
    return UNITS.get(setting, "{}").format(unit) if unit or "{}" not in UNITS.get(setting, "{}") else ""


@dataclass(frozen=True)
class _Component:
    """`shape(draft, stem, *data, **settings)` builds the expression, with each setting as a parameter."""

    shape: Callable[..., Expression]
    settings: Mapping[str, float]
    data: tuple[object, ...] = ()
    factor: float = 1.0


@dataclass(frozen=True)
class Signal:
    """An input's value over time. Signals and numbers add and subtract, and a number scales a signal.

    Given as the input "u", a signal's settings become parameters such as "u.size", which an ensemble can vary.
    Those of a second component are "u.2.size", and so on.
    """

    _terms: tuple[_Component, ...]

    def __add__(self, other: Signal | float) -> Signal:
        return Signal(self._terms + (other if isinstance(other, Signal) else _signal(_constant, size=other))._terms)

    def __mul__(self, factor: float) -> Signal:
        factor = finite("a signal's factor", factor)
        return Signal(tuple(replace(component, factor=component.factor * factor) for component in self._terms))

    def __neg__(self) -> Signal:
        return self * -1

    def __sub__(self, other: Signal | float) -> Signal:
        return self + -other

    def __rsub__(self, other: float) -> Signal:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    @property
    def _mean(self) -> float | None:
        """The steady level that it varies about, if it has one. A step, a sine or noise is a departure from that."""
        levels = [each.factor * each.settings[_MEANS[each.shape]] for each in self._terms if each.shape in _MEANS]
        return sum(levels) if levels else None

    @functools.cached_property
    def _form(self) -> list[object]:
        """All but the values of its settings, as tuples and the user's functions."""
        parts: list[object] = []
        for each in self._terms:
            parts += [(each.shape, each.factor, *each.settings), *map(_as_key, each.data)]
        return parts

    def _stems(self, name: str) -> list[tuple[str, _Component]]:
        return [(f"{name}.{number}" if number > 1 else name, each) for number, each in enumerate(self._terms, start=1)]

    def _settings(self, name: str) -> dict[str, float]:
        """As the parameters that they become."""
        return {f"{stem}.{key}": value for stem, each in self._stems(name) for key, value in each.settings.items()}

    def _express(self, name: str, unit: str, draft: Draft) -> Expression:
        total = 0
        for stem, component in self._stems(name):
            settings = {
                key: draft.param(f"{stem}.{key}", value, unit_of(key, unit), _RULES.get(key, finite))
                for key, value in component.settings.items()
            }
            seeds = (f"{stem}.seed",) if "seed" in settings else ()
            draft.declare(Structure(seeds=seeds, signal_settings={f"{stem}.{key}": name for key in settings}))
            total += draft.constant(component.factor) * component.shape(draft, stem, *component.data, **settings)
        return total


def _as_key(data: object) -> object:
    if isinstance(data, splines.Spline):
        return _as_key(data.pieces), data.first, data.last, data.extrapolate
    return (data.shape, data.tobytes()) if isinstance(data, np.ndarray) else data


def _signal(shape: Callable[..., Expression], *data: object, **settings: float) -> Signal:
    checked = {key: _RULES.get(key, finite)(key, value) for key, value in settings.items()}
    return Signal((_Component(shape, checked, data),))


def step(size: float = 1.0, *, at: float = 0.0) -> Signal:
    """Zero, and `size` from the time `at` on."""
    return _signal(_step, size=size, at=at)


def pulse(size: float = 1.0, *, at: float = 0.0, duration: float) -> Signal:
    """`size` from the time `at` for `duration`, and otherwise zero."""
    return _signal(_pulse, size=size, at=at, duration=duration)


def ramp(slope: float = 1.0, *, at: float = 0.0, duration: float | None = None) -> Signal:
    """Zero, rising from the time `at`; and level again after `duration`, if that is given."""
    return _signal(_ramp, slope=slope, at=at, **({} if duration is None else {"duration": duration}))


def move(size: float = 1.0, *, at: float = 0.0, duration: float, start: float = 0.0) -> Signal:
    """From rest at `start` to rest at `start + size`, in `duration` from the time `at`, with the least jerk.

    Its speed and its acceleration are continuous, and zero at both ends.
    """
    return _signal(_move, size=size, at=at, duration=duration, start=start)


def sine(amplitude: float = 1.0, *, frequency: float, phase: float = 0.0) -> Signal:
    """amplitude sin(2 pi frequency t + phase), with the frequency in hertz."""
    return _signal(_sine, amplitude=amplitude, frequency=frequency, phase=phase)


def chirp(
    amplitude: float = 1.0, *, first_frequency: float, last_frequency: float, duration: float, at: float = 0.0
) -> Signal:
    """A sine whose frequency in hertz changes steadily for `duration` from the time `at`; otherwise zero."""
    frequencies = {"first_frequency": first_frequency, "last_frequency": last_frequency}
    return _signal(_chirp, amplitude=amplitude, **frequencies, duration=duration, at=at)


def table(times: ArrayLike, values: ArrayLike, *, hold: bool = False, scale: float = 1.0) -> Signal:
    """`scale` times straight lines between points, or with `hold` each value until the next.

    The first and last values hold beyond the table's ends. A time that is given twice makes a jump.
    """
    t, y = _points(times, values)
    slopes = np.divide(np.diff(y), np.diff(t), out=np.zeros(len(t) - 1), where=(np.diff(t) > 0) & (not hold))
    # One row for each piece, from the one before the table to the one after: its start, origin, value and slope.
    pieces = [[-math.inf, *t], [t[0], *t], [y[0], *y], [0, *slopes, 0]]
    return _signal(_table, np.column_stack(pieces), scale=scale)


def spline(
    times: ArrayLike, values: ArrayLike, *, ends: Literal["rest", "free", "periodic"] = "rest", scale: float = 1.0
) -> Signal:
    """`scale` times a cubic spline through points. Neither it nor its slope ever jumps, even at its ends.

    Args:
        ends: "rest" starts and ends with no slope, and holds those values before and after. "free", for a record that
            begins or ends on the move, takes its slopes there from the points, and goes on in straight lines.
            "periodic" repeats, and needs a last value that equals the first.
    """
    t, y = _points(times, values)
    if ends not in tuple(splines.ENDS):
        raise unknown("ends", ends, splines.ENDS, key="ends")
    if len(t) < 2:
        raise InputError.of("times", "must have two entries or more for a spline, but has one.")
    if (twice := np.diff(t) == 0).any():
        raise InputError.of("times", f"has {t[1:][twice][0]:g} twice, but a spline cannot jump. A table can.")
    if ends == "periodic" and abs(y[-1] - y[0]) > 1e-9 * abs(y).max():
        raise InputError.of("values", f"must end as they begin to be periodic, but go from {y[0]:g} to {y[-1]:g}.")
    return _signal(_spline, splines.through(t, y, ends), scale=scale)


def _points(times: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    t, y = numbers("times", times), numbers("values", values)
    if t.ndim != 1 or t.shape != y.shape or not t.size:
        raise InputError.of("times", f"and values must be lists of one length, but have {t.shape} and {y.shape}.")
    for key, bad in (("times", ~np.isfinite(t)), ("values", ~np.isfinite(y))):
        if bad.any():
            raise InputError.of(key, f"must be finite, but entry {bad.argmax() + 1} is not.")
    if (back := np.diff(t) < 0).any():
        raise InputError.of("times", f"must not go back, but {t[1:][back][0]:g} follows {t[:-1][back][0]:g}.")
    return t, y


def noise(std: float = 1.0, *, period: float, seed: int = 0) -> Signal:
    """Independent normal values, each held for `period`.

    A value depends on the seed, the input's name, the member's number and the sample's number, and on nothing else.
    """
    return _signal(_noise, std=std, period=period, seed=seed)


def gusts(mean: float = 1.0, *, intensity: float = 0.2, period: float = 8.0, seed: int = 0) -> Signal:
    """A wind speed that wanders about `mean`, with a standard deviation of `intensity` times that.

    It is the sum of three random lines, with corners every `period`, a quarter and a sixteenth of it, whose sizes
    follow Kolmogorov's law for turbulence. Each member of an ensemble gets its own, as with `noise`.
    """
    return _signal(_gusts, mean=mean, intensity=intensity, period=period, seed=seed)


def quake(
    peak: float = 1.0,
    *,
    duration: float = 20.0,
    frequency: float = 2.0,
    at: float = 0.0,
    seed: int = 0,
    scale: float = 1.0,
) -> Signal:
    """A synthetic ground acceleration that reaches `peak`, and leaves the ground at rest where it was.

    It is noise with Kanai and Tajimi's spectrum for ground of this `frequency` in hertz, which swells and dies away.
    All members of an ensemble get the same, and its only parameter is `scale`, which multiplies it.
    """
    step = 1 / (25 * positive("frequency", frequency))
    if not 50 <= (size := round(positive("duration", duration) / step)) <= 1_000_000:
        raise InputError.of("duration", f"must be from 2 to 40,000 cycles, but is {size / 25:g}.")
    share = np.linspace(0, 1, size)
    s = 1j * np.fft.rfftfreq(size, step) / frequency
    # The displacement is made first, and differenced. The last factor keeps it bounded (Clough and Penzien).
    ground = (1 + 1.2 * s) / (1 + 1.2 * s + s**2) / (0.04 + 0.24 * s + s**2)
    white = np.random.default_rng(int(not_negative("seed", seed))).normal(size=size)
    path = np.fft.irfft(np.fft.rfft(white) * ground, size) * (share * (1 - share) ** 4) ** 1.5
    values = np.diff(np.pad(path, 1), 2, prepend=0, append=0)
    times = finite("at", at) + step * np.arange(size + 2)
    return table(times, values * (finite("peak", peak) / abs(values).max()), scale=scale)


KINDS: dict[str, Callable[..., Signal]] = {
    make.__name__: make for make in (step, pulse, ramp, move, sine, chirp, table, spline, noise, gusts, quake)
}


def as_signal(given: Signal | Callable[[float], float]) -> Signal:
    """One of SciPy's piecewise polynomials is read, and any other function of time is traced."""
    if isinstance(given, Signal):
        return given
    curve = splines.as_spline(given)
    return _signal(_function, given) if curve is None else _signal(splines.express, curve)


def _constant(draft: Draft, stem: str, size: Expression) -> Expression:
    return size


def _step(draft: Draft, stem: str, size: Expression, at: Expression) -> Expression:
    return ca.if_else(draft.after(at), size, 0)


def _during(draft: Draft, at: Expression, duration: Expression, value: Expression) -> Expression:
    return ca.if_else(draft.after(at) > draft.after(at + duration), value, 0)


def _pulse(draft: Draft, stem: str, size: Expression, at: Expression, duration: Expression) -> Expression:
    return _during(draft, at, duration, size)


def _ramp(draft: Draft, stem: str, slope: Expression, at: Expression, duration: Expression = None) -> Expression:
    elapsed = ca.if_else(draft.after(at), draft.t - at, 0)
    return slope * (elapsed if duration is None else ca.if_else(draft.after(at + duration), duration, elapsed))


def _move(
    draft: Draft, stem: str, size: Expression, at: Expression, duration: Expression, start: Expression
) -> Expression:
    share = _ramp(draft, stem, 1 / duration, at, duration)
    return start + size * share**3 * (10 + share * (6 * share - 15))


def _sine(draft: Draft, stem: str, amplitude: Expression, frequency: Expression, phase: Expression) -> Expression:
    return amplitude * ca.sin(2 * math.pi * frequency * draft.t + phase)


def _chirp(
    draft: Draft, stem: str, amplitude: Expression, at: Expression, duration: Expression, **ends: Expression
) -> Expression:
    elapsed, first, last = draft.t - at, ends["first_frequency"], ends["last_frequency"]
    turns = elapsed * (first + (last - first) / (2 * duration) * elapsed)
    return _during(draft, at, duration, amplitude * ca.sin(2 * math.pi * turns))


def _table(draft: Draft, stem: str, pieces: Floats, scale: Expression) -> Expression:
    draft.declare(Structure(spans={stem: (float(pieces[0, 1]), float(pieces[-1, 1]))}))
    origin, value, slope = splines.present_piece(draft, pieces)
    return scale * (value + slope * (draft.t - origin))


def _spline(draft: Draft, stem: str, curve: splines.Spline, scale: Expression) -> Expression:
    if curve.extrapolate != "periodic":
        draft.declare(Structure(spans={stem: (curve.first, curve.last)}))
    return scale * splines.express(draft, stem, curve)


def _noise(draft: Draft, stem: str, std: Expression, period: Expression, seed: Expression) -> Expression:
    sample = breakpoints.floor(draft, draft.t / period)
    stream = draft.constant(zlib.crc32(stem.encode()))
    return std * draft.held(foreign.normal(seed, stream, draft.member, sample))


def _gusts(
    draft: Draft, stem: str, mean: Expression, intensity: Expression, period: Expression, seed: Expression
) -> Expression:
    spans, shortest = np.array([1, 4, 16]), period / 16
    # A line between independent values has two thirds of their variance.
    sizes = np.sqrt(1.5 * spans ** (2 / 3) / (spans ** (2 / 3)).sum())
    piece = breakpoints.floor(draft, draft.t / shortest)
    stream = draft.constant(zlib.crc32(stem.encode()))
    level = slope = 0
    for span, size in zip(spans.tolist(), sizes.tolist(), strict=True):
        corner = ca.floor(piece / span)
        first, second = (size * foreign.normal(seed, stream + span, draft.member, corner + n) for n in (0, 1))
        level = level + first + (second - first) * (piece / span - corner)
        slope = slope + (second - first) / span
    spread = mean * intensity
    return draft.held(mean + spread * level) + draft.held(spread * slope / shortest) * (draft.t - piece * shortest)


# The shapes that have a steady level, each with the setting that holds it.
_MEANS: dict[Callable[..., Expression], str] = {_constant: "size", _gusts: "mean"}


def _function(draft: Draft, stem: str, function: Callable[[float], float]) -> Expression:
    try:
        (signature := inspect.signature(function)).bind(0.0)
    except ValueError:
        pass  # Some built-in functions do not tell.
    except TypeError:
        name = getattr(function, "__name__", "the function")
        cure = "For one that depends on the state, use control.Custom, or put it in the equations."
        raise InputError(f"{stem}: {name} takes {signature}, but must take (t) alone. {cure}", key=stem) from None
    return trace(UserFunction(function, tuple, ("t",), 0, 1), np.zeros(1)).express(draft)[0]
