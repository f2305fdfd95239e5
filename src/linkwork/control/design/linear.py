"""Linear models in state space."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import casadi as ca
import numpy as np
import scipy
from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.control.design.balancing import EPSILON, exponential, logarithm
from linkwork.control.design.controllability import Eigenmode, unreached
from linkwork.control.design.spectrum import Complexes, Resolvent, spectrum
from linkwork.control.design.zeros import zeros_of
from linkwork.errors import InputError, extra, listing, not_negative, numbers, positive, require_known
from linkwork.model.draft import Draft, column
from linkwork.model.system import System

# The most periods of delay that become states of a model.
MOST_DELAY = 1000


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Linear:
    """A linear state-space model.

    x' = A x + B u and y = C x + D u; or with a `period`, the same for x at the next sample.

    By default y is x. `states`, `inputs` and `outputs` are the names. Models and numbers can be added, subtracted,
    multiplied and divided as transfer functions are, and `model[output, input]` picks one of each.
    """

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    period: float | None
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    __array_ufunc__ = None  # So that a NumPy number leaves the arithmetic to the model.

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        C: ArrayLike | None = None,
        D: ArrayLike | None = None,
        *,
        period: float | None = None,
        states: Sequence[str] | None = None,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> None:
        a, b = np.atleast_2d(numbers("A", A)), numbers("B", B)
        b = b.reshape(-1, 1) if b.ndim < 2 else b
        c = np.eye(len(a)) if C is None else np.atleast_2d(numbers("C", C))
        d = np.zeros((len(c), b.shape[1])) if D is None or not np.any(D) else np.atleast_2d(numbers("D", D))
        n, m, p = len(a), b.shape[1], len(c)
        for key, matrix, shape in (("A", a, (n, n)), ("B", b, (n, m)), ("C", c, (p, n)), ("D", d, (p, m))):
            if matrix.shape != shape or not np.isfinite(matrix).all():
                found = "is not finite" if matrix.shape == shape else f"has the shape {matrix.shape}"
                raise InputError.of(key, f"must be {shape[0]} by {shape[1]} and finite, but {found}.")
            self.__dict__[key] = matrix.copy()
        self.__dict__["period"] = None if period is None else positive("period", period)
        self.__dict__["states"] = _names("states", states, "x", n)
        self.__dict__["inputs"] = _names("inputs", inputs, "u", m)
        self.__dict__["outputs"] = self.states if C is None and outputs is None else _names("outputs", outputs, "y", p)

    def __repr__(self) -> str:
        groups = {"states": self.states, "inputs": self.inputs, "outputs": self.outputs}
        parts = [f"{title}: {listing(names)}" for title, names in groups.items()]
        return f"Linear({'; '.join([*parts, f'period {self.period:g} s'] if self.period else parts)})"

    @classmethod
    def from_transfer(cls, numerator: ArrayLike, denominator: ArrayLike, *, period: float | None = None) -> Linear:
        """From the coefficients of a transfer function, highest power first."""
        top, bottom = _polynomials(numerator, denominator)
        size = len(bottom) - 1
        # The controllable canonical form. SciPy's tf2ss drops leading coefficients under 1e-14, whatever their units.
        a = np.eye(size, k=-1)
        a[:1] = -bottom[1:]
        return cls(a, np.eye(size, 1), _difference(top[:, 1:], top[:, :1] * bottom[1:]), top[:, :1], period=period)

    @classmethod
    def from_control(cls, model: object) -> Linear:
        """From python-control's StateSpace or TransferFunction."""
        control = extra("control", "python-control", "control")
        if not isinstance(model, control.StateSpace | control.TransferFunction) or model.dt is True:
            raise InputError(f"give a StateSpace or TransferFunction with a known period, not {model!r:.200}.")
        if isinstance(model, control.TransferFunction) and model.issiso():
            # Its own conversion drops the modes that look negligible in the units at hand.
            own = cls.from_transfer(model.num[0][0], model.den[0][0])
            model = control.ss(
                own.A, own.B, own.C, own.D, model.dt, inputs=model.input_labels, outputs=model.output_labels
            )
        ss = control.ss(model)
        labels = {"states": ss.state_labels, "inputs": ss.input_labels, "outputs": ss.output_labels}
        names = {key: [name.replace("[", "").replace("]", "") for name in each] for key, each in labels.items()}
        return cls(ss.A, ss.B, ss.C, ss.D, period=ss.dt or None, **names)

    def to_control(self) -> Any:
        """As python-control's StateSpace. It allows no dot in a name, so those become underscores."""
        groups = {"states": self.states, "inputs": self.inputs, "outputs": self.outputs}
        names = {key: [name.replace(".", "_") for name in each] for key, each in groups.items()}
        control = extra("control", "python-control", "control")
        return control.ss(self.A, self.B, self.C, self.D, self.period or 0, **names)

    def system(self, about: Mapping[str, float] | None = None) -> System:
        """As a System, to simulate or to close a loop round. `about` has the values that its names depart from."""
        if not self.states:
            raise InputError("only a model with states makes a System.")
        draft, level = Draft(), collections.defaultdict(float, about or {})
        x = column(draft.state(name, start=level[name]) - draft.constant(level[name]) for name in self.states)
        u = column(draft.input(name, resting=level[name]) - draft.constant(level[name]) for name in self.inputs)
        a, b, c, d = map(draft.matrix, (*self._continuous(), self.C, self.D))
        draft.rates = dict(zip(self.states, ca.vertsplit(ca.densify(a @ x + b @ u)), strict=True))
        for name, value in zip(self.outputs, ca.vertsplit(ca.densify(c @ x + d @ u)), strict=True):
            if name not in (*self.states, *self.inputs):
                draft.output(name, value + draft.constant(level[name]))
        return draft.finish()

    def _continuous(self) -> list[Floats]:
        """The A and B that give this model when they are sampled."""
        if not self.period:
            return [self.A, self.B]
        if ((self.poles.real <= 1e-12) & (abs(self.poles.imag) < 1e-12)).any():
            raise InputError(
                "the model has a real pole at or below zero, which no continuous one gives. Lower its order."
            )
        whole = np.vstack([np.hstack([self.A, self.B]), np.eye(sum(self.B.shape))[len(self.A) :]])
        return np.hsplit(logarithm(whole)[: len(self.A)] / self.period, [len(self.A)])

    @property
    def poles(self) -> Complexes:
        return np.sort_complex(spectrum(self.A).values)

    @property
    def zeros(self) -> Complexes:
        """The finite ones. A mode that no input moves or no output shows may be among them, and cancels its pole."""
        rest = float(bool(self.period))
        return np.sort_complex(zeros_of(self.A - rest * np.eye(len(self.A)), self.B, self.C, self.D) + rest)

    def growth(self, pole: complex | Complexes) -> Floats:
        """How far past the border of stability a pole is, with zero for one that is on it but for rounding."""
        excess = np.abs(np.asarray(pole)) - 1 if self.period else np.asarray(pole).real
        values, errors, _ = spectrum(self.A)
        error = errors[abs(np.subtract.outer(pole, values)).argmin(axis=-1)] if len(values) else 0.0
        return np.where(abs(excess) > error, excess, 0.0)

    @property
    def stable(self) -> bool:
        return bool((self.growth(self.poles) < 0).all())

    def uncontrollable(self) -> list[Eigenmode]:
        """The modes that no input moves, by the test of Popov, Belevitch and Hautus; none if it is controllable."""
        return unreached(self.A, self.B, self.states)

    def unobservable(self) -> list[Eigenmode]:
        """The modes that no output shows."""
        return unreached(self.A.T, self.C.T, self.states)

    def response(self, frequencies: ArrayLike) -> Complexes:
        """The complex gain at frequencies in rad/s, as (frequencies, outputs, inputs)."""
        s = 1j * np.atleast_1d(numbers("frequencies", frequencies))
        points = (np.exp(s * self.period) if self.period else s).astype(np.complex128)
        with np.errstate(all="ignore"):  # At a pole the gain is infinite.
            return np.tensordot(self.C, Resolvent(self.A)(points, self.B), 1).transpose(1, 0, 2) + self.D

    def held(self, duration: float) -> tuple[Floats, Floats]:
        """The matrices that carry x and a constant u over a time."""
        size, both = len(self.A), np.hstack([self.A, self.B])
        whole = exponential(np.vstack([both, np.zeros((len(self.inputs), both.shape[1]))]) * duration)
        return whole[:size, :size], whole[:size, size:]

    def sampled(self, period: float, *, delay: float = 0.0) -> Linear:
        """The exact model for inputs that are held over each period. A delay adds the past inputs as states."""
        if self.period:
            raise InputError("this model is sampled already.", key="period")
        whole, part = split_delay(positive("period", period), not_negative("delay", delay))
        n, m, past = len(self.A), len(self.inputs), whole + bool(part)
        (carry, push), late = self.held(period), self.held(period - part)[1]
        # The columns are x, the past inputs from the oldest on, and the present one.
        rows = np.eye(n + past * m, n + (past + 1) * m, m)
        rows[:n] = 0
        rows[:n, : n + m * (1 + bool(part))] = np.hstack([carry, push - late, late] if part else [carry, push])
        seen = np.hstack([self.C, self.D, np.zeros((len(self.C), past * m))])
        names = [*self.states, *(f"{name}(-{age})" for age in range(past, 0, -1) for name in self.inputs)]
        (a, b), (c, d) = (np.hsplit(each, [len(names)]) for each in (rows, seen))
        return replace(self, A=a, B=b, C=c, D=d, period=period, states=tuple(names))

    def closed(self) -> Linear:
        """The model with its outputs taken off its inputs: L / (1 + L) for a loop gain L."""
        if len(self.inputs) != len(self.outputs):
            raise InputError(f"closing needs as many outputs as inputs, but this is {self}.")
        direct = spectrum(self.D)
        if (abs(1 + direct.values) <= direct.errors).any():
            raise InputError("the loop has no solution: 1 + D is singular, so the gain is -1 at infinite frequency.")
        share = np.linalg.inv(np.eye(len(self.D)) + self.D)
        a = _difference(self.A, self.B @ share @ self.C)
        return replace(self, A=a, B=self.B @ share, C=share @ self.C, D=share @ self.D)

    def then(self, second: Linear) -> Linear:
        """The model with its outputs fed to another."""
        if len(self.outputs) != len(second.inputs) or self.period != second.period:
            raise InputError(f"{self} does not fit the inputs or the period of {second}.")
        a = np.block([[self.A, np.zeros((len(self.A), len(second.A)))], [second.B @ self.C, second.A]])
        b = np.vstack([self.B, second.B @ self.D])
        c = np.hstack([second.D @ self.C, second.C])
        states = (*self.states, *second.states)
        whole = Linear(a, b, c, second.D @ self.D, period=self.period, inputs=self.inputs, outputs=second.outputs)
        return replace(whole, states=states) if len(set(states)) == len(states) else whole

    def feedback(self, other: Operand = 1.0, sign: float = -1) -> Linear:
        """The model with its outputs fed back through `other`: G / (1 + G H), or with `sign=1` G / (1 - G H)."""
        back, (p, m) = self._like(other, len(self.outputs)) * -sign, self.D.shape
        if back.D.shape != (m, p):
            raise InputError(f"{back} does not lead from the outputs of {self} back to its inputs.")
        # The loop is closed once, with this model's own outputs carried beside those that are fed back.
        loop = self.then(back)
        closed, c = loop.closed(), np.pad(self.C, ((0, 0), (0, len(back.A))))
        return replace(closed, C=c - self.D @ closed.C, D=self.D - self.D @ closed.D, outputs=self.outputs)

    def _like(self, other: Operand, size: int) -> Linear:
        """A number stands for that gain on each of so many signals."""
        if isinstance(other, Linear):
            return other
        gain = numbers("gain", other)
        gain = np.atleast_2d(gain) if gain.ndim else gain * np.eye(size)
        return Linear(
            np.empty((0, 0)), np.empty((0, gain.shape[1])), np.empty((len(gain), 0)), gain, period=self.period
        )

    def __getitem__(self, pair: tuple[str | int, str | int]) -> Linear:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InputError(f"pick with an output and an input, as in model[0, 0], not with {pair!r:.200}.")
        row, place = _place("output", pair[0], self.outputs), _place("input", pair[1], self.inputs)
        matrices = {"B": self.B[:, [place]], "C": self.C[[row]], "D": self.D[row, place]}
        return replace(self, **matrices, inputs=(self.inputs[place],), outputs=(self.outputs[row],))

    def __mul__(self, other: Operand) -> Linear:
        if isinstance(other, Linear) or np.ndim(other):
            return self._like(other, 0).then(self)
        return replace(self, C=self.C * numbers("gain", other), D=self.D * numbers("gain", other))

    def __rmul__(self, other: ArrayLike) -> Linear:
        return self.then(self._like(other, 0)) if np.ndim(other) else self * other

    def __add__(self, other: Operand) -> Linear:
        other = self._like(other, len(self.outputs))
        if other.D.shape != self.D.shape or other.period != self.period:
            raise InputError(f"{self} and {other} cannot be added: their sizes or periods differ.")
        a, b, c = scipy.linalg.block_diag(self.A, other.A), np.vstack([self.B, other.B]), np.hstack([self.C, other.C])
        a = a.reshape(len(b), len(b))
        return Linear(a, b, c, self.D + other.D, period=self.period, inputs=self.inputs, outputs=self.outputs)

    __radd__ = __add__

    def __neg__(self) -> Linear:
        return self * -1.0

    def __sub__(self, other: Operand) -> Linear:
        return -(-self + other)

    def __rsub__(self, other: ArrayLike) -> Linear:
        return -self + other

    def __truediv__(self, other: Operand) -> Linear:
        return self * self._like(other, len(self.inputs))._inverse()

    def __rtruediv__(self, other: ArrayLike) -> Linear:
        return other * self._inverse()

    def _inverse(self) -> Linear:
        if len(self.inputs) != len(self.outputs) or not spectrum(self.D).values.all():
            raise InputError(f"{self} has no inverse in state space, since its gain vanishes at infinite frequency.")
        d = np.linalg.inv(self.D)
        matrices = _difference(self.A, self.B @ d @ self.C), self.B @ d, -d @ self.C, d
        return Linear(*matrices, period=self.period, inputs=self.outputs, outputs=self.inputs)


Operand: TypeAlias = Linear | ArrayLike


def _place(kind: str, given: str | int, names: Sequence[str]) -> int:
    if isinstance(given, str):
        require_known(kind, [given], names)
        return names.index(given)
    if not -len(names) <= given < len(names):
        raise InputError(f"there is no {kind} {given}: the model has {listing(names)}, counted from 0.")
    return given


def split_delay(period: float, delay: float) -> tuple[int, float]:
    """A delay as whole periods and the time that is left over."""
    whole = math.floor(delay / period + 1e-9)
    if whole > MOST_DELAY:
        raise InputError.of("delay", f"is {whole:,} periods, and a model takes up to {MOST_DELAY:,}.")
    return whole, delay - whole * period if delay - whole * period > 1e-9 * period else 0.0


def _polynomials(numerator: ArrayLike, denominator: ArrayLike) -> tuple[Floats, Floats]:
    """A row for each numerator, as long as the denominator, whose first coefficient becomes one."""
    top, bottom = np.atleast_2d(numbers("numerator", numerator)), np.atleast_1d(numbers("denominator", denominator))
    if bottom.ndim != 1 or not bottom.any() or not np.isfinite(bottom).all():
        raise InputError.of("denominator", f"must be finite numbers, not all zero, but is {denominator!r:.200}.")
    if top.ndim != 2 or not top.size or not np.isfinite(top).all():
        raise InputError.of("numerator", f"must be finite numbers, but is {numerator!r:.200}.")
    bottom = np.trim_zeros(bottom, "f")
    if top[:, : -len(bottom)].any():
        raise InputError.of(
            "numerator", "and denominator give no model: the numerator has the higher degree. Add a fast pole."
        )
    return np.pad(top, ((0, 0), (len(bottom), 0)))[:, -len(bottom) :] / bottom[0], bottom / bottom[0]


def _difference(first: Floats, second: Floats) -> Floats:
    """What cancels but for rounding is zero, since a tiny entry would pass for a real one in small units."""
    return np.where(abs(first - second) <= 4 * EPSILON * abs(first), 0.0, first - second)


def _names(key: str, given: Sequence[str] | None, stem: str, size: int) -> tuple[str, ...]:
    if given is None:
        return (stem,) if size == 1 else tuple(f"{stem}{number + 1}" for number in range(size))
    if len(names := (given,) if isinstance(given, str) else tuple(given)) != size:
        raise InputError.of(key, f"must be {size} names, but is {given!r:.200}.")
    return names
