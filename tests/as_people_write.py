"""Right-hand sides in the many styles that people use. Each has two states and is not chaotic."""

import functools
import math
from dataclasses import dataclass
from math import cos
from math import sin as sine
from types import SimpleNamespace

import numpy as np
from numpy import array, zeros
from scipy import sparse, special
from scipy.interpolate import interp1d

DAMPING = 0.3
MATRIX = np.array([[0.0, 1.0], [-4.0, -0.2]])
SETTINGS = {"gains": [2.0, 0.5], "plant": SimpleNamespace(mass=1.5)}
KNOTS, VALUES = np.linspace(0, 6, 13), np.cos(np.linspace(0, 6, 13))
FORCE, BUFFER, LOG = interp1d(KNOTS, VALUES), np.zeros(2), []
calls = 0


def a_list(t, y):
    return [y[1], -np.sin(y[0]) - DAMPING * y[1]]


def a_tuple(t, y):
    prey, hunters = y
    return 1.5 * prey - prey * hunters, (prey - 3) * hunters


def filled_in(t, y):
    dydt = np.zeros(2)
    dydt[0] = y[1]
    dydt[1] -= y[0] ** 3
    dydt[1] += 0.3 * np.cos(1.2 * t)
    return dydt


def filled_like(t, y):
    dydt = np.empty_like(y)
    dydt[:] = y[::-1] * (1, -1)
    dydt *= 2
    return dydt


def with_math(t, y):
    return [math.exp(-t) * math.cos(y[1]), math.atan2(y[0], 2) - math.sqrt(1 + y[1] ** 2) + math.log(2 + t, 3)]


def imported_names(t, y):
    out = zeros(len(y))
    out[:] = array([y[1], -sine(y[0]) * cos(t)], dtype=float)
    return out


def imported_inside(t, y):
    import math as m

    from numpy import ones

    out = ones(2)
    out[1] = m.tanh(float(y[0]) - y[1])
    return out


def a_matrix(t, y):
    return MATRIX @ y + np.array([0, 1]) * np.sin(t)


def dots(t, y):
    return MATRIX.dot(y) - 0.1 * np.dot(y, y) * y + 0.1 * np.dot(MATRIX.T, y)


def a_mass_matrix(t, y):
    mass = np.array([[0.1 * np.cos(y[0]), 1.0], [2.0, 0.3 * np.sin(y[1])]])
    return np.linalg.solve(mass, [-y[0], y[1]])


def an_inverse(t, y):
    mass = np.eye(2)
    mass[0, 1] = 0.5 * np.tanh(y[0])
    return np.linalg.inv(mass) @ MATRIX @ y * np.linalg.det(mass + np.diag([0, np.sin(t) / 4]))


def columns(t, y):
    x = np.asarray(y, dtype=np.float64).reshape(-1, 1)
    return (MATRIX @ x).flatten() / np.linalg.norm(np.append(y, 1))


def stacked(t, y):
    return np.concatenate(([y[1]], -np.hstack([y[0]]))) + 0.1 * np.roll(y, 1) - 0.1 * np.mean(y) - np.sum(y**3) / 9


def limits(t, y):
    push = np.clip(-3 * y[0], -1, 1) + max(0, min(y[1], 0.2)) - 0.1 * abs(y[1]) * y[1]
    return [y[1], push + np.where(t > 2, 0.1, 0) - 0.1 * np.maximum(y, 0).max()]


def usual_functions(t, y):
    a = np.arctan(y[1]) + np.log1p(y[0] ** 2) / 9 + np.sinh(np.arcsin(np.sin(t) / 2)) + special.erf(y[0]) / 9
    return [a, -np.hypot(y[0], 1) * np.expm1(np.tanh(y[0])) + np.deg2rad(t % 7) + 2**-t + special.expit(y[1]) / 9]


def interpolated(t, y):
    return [y[1], np.interp(t, KNOTS, VALUES) - y[0]]


def from_settings(t, y):
    return np.array([y[1], -sum(k * x for k, x in zip(SETTINGS["gains"], y, strict=True)) / SETTINGS["plant"].mass])


def make_closure(mu):
    def restoring(x):
        return -math.sinh(x)

    return lambda t, y: [y[1], mu * (1 - y[0] ** 2) * y[1] + restoring(y[0])]


@dataclass
class Pendulum:
    length: float = 2.0

    @property
    def frequency(self):
        return math.sqrt(9.81 / self.length)

    def torque(self, angle):
        return -math.sin(angle)

    def __call__(self, t, y):
        return [y[1], self.frequency**2 * self.torque(y[0])]


class Damped(Pendulum):
    def derivative(self, t, y):
        return np.array(self(t, y)) - [0, 0.2 * y[1]]


def with_defaults(t, y, k=2.0, *, wave=math.cos):
    return [y[1], wave(t) - k * y[0]]


SPARSE, BODIES = sparse.csr_matrix(MATRIX), [Pendulum(1.0), Pendulum(3.0), Pendulum(3.0)]
FIRST, SECOND, _ = BODIES


def a_sparse_matrix(t, y):
    return SPARSE @ y + np.select([t < 1, t < 4], [0.1, np.sinc(y[0])], 0.2) * (y > 0).astype(int)


def by_identity(t, y):
    others = sum(each.length for each in BODIES if each is not FIRST) + sum(1 for each in BODIES if each == SECOND)
    return [y[1], -y[0] - others * max(t - 2, 0) * isinstance(FIRST, Pendulum)]


class Laws:
    peak = 0.0

    @staticmethod
    def spring(x):
        return -math.sin(x)

    @classmethod
    def derivative(cls, t, y):
        return [y[1], cls.spring(y[0]) + Laws.spring(y[1])]


COMPILED = [a_sparse_matrix, by_identity, Laws.derivative]
COMPILED += [a_list, a_tuple, filled_in, filled_like, with_math, imported_names, imported_inside, a_matrix, dots]
COMPILED += [a_mass_matrix, an_inverse, columns, stacked, limits, usual_functions, interpolated, from_settings]
COMPILED += [
    make_closure(1.5),
    Pendulum(),
    Damped(1.0).derivative,
    with_defaults,
    functools.partial(with_defaults, k=5),
]


def if_on_time(t, y):
    force = 1.0 if t < 2 else 0.0
    return [y[1], force - y[0]]


def if_on_state(t, y):
    if y[0] < 0:
        return [y[1], -4 * y[0]]
    return [y[1], -y[0]]


def with_interp1d(t, y):
    return [y[1], FORCE(t) - y[0]]


def indexed_by_time(t, y):
    return [y[1], VALUES[int(t)] - y[0]]


def a_bessel_function(t, y):
    return [y[1], -special.j1(y[0])]


def counts_its_calls(t, y):
    global calls
    calls += 1
    return [y[1], -y[0]]


def keeps_a_log(t, y):
    LOG.append(t)
    return [y[1], -y[0]]


def reuses_a_buffer(t, y):
    BUFFER[:] = 0.5, 1
    return BUFFER * [y[1], -y[0]]


def catches_everything(t, y):
    try:
        return [y[1], -y[0] if y[0] > 0 else -2 * y[0]]
    except Exception:
        return [0, 0]


def looks_at_types(t, y):
    return [y[1], -y[0] * (1 if y.dtype == np.float64 else 2)]


class Remembers:
    def __call__(self, t, y):
        self.last = t
        return [y[1], -y[0]]


def tracks_a_peak(t, y):
    Laws.peak = max(Laws.peak, y[0])
    return [y[1], -y[0]]


def adds_comparisons(t, y):
    return [y[1], (y[0] > 0.2) + (y[0] > 0.5) - 2 * y[0]]


def unsorted_points(t, y):
    return [y[1], np.interp(t, [0, 1, 3, 2, 5], [0, 1, 4, 0, 2]) - y[0]]


COMPILED += [if_on_time, if_on_state, with_interp1d, indexed_by_time]
CALLED = {
    tracks_a_peak: "keeps state",
    adds_comparisons: "adds two comparisons",
    unsorted_points: "not in order",
    a_bessel_function: "uses j1",
    counts_its_calls: "keeps state",
    keeps_a_log: "keeps state",
    reuses_a_buffer: "outlives the call",
    catches_everything: "catches exceptions",
    looks_at_types: "other results",
    Remembers(): "keeps state",
}
