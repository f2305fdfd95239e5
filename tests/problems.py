"""Published test problems. Pleiades and the three stiff ones are from the Bari test set for IVP solvers."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Problem:
    derivative: object
    start: list
    until: float
    end: list


def arenstorf(t, state, mu=0.012277471):
    x, y, vx, vy = state
    rest = 1 - mu
    d1, d2 = ((x + mu) ** 2 + y**2) ** 1.5, ((x - rest) ** 2 + y**2) ** 1.5
    return [vx, vy, x + 2 * vy - rest * (x + mu) / d1 - mu * (x - rest) / d2, y - 2 * vx - rest * y / d1 - mu * y / d2]


def pleiades(t, state):
    position = state[:14].reshape(2, 7)
    apart = position[:, None, :] - position[:, :, None]
    cubes = ((apart**2).sum(axis=0) + np.eye(7)) ** 1.5
    return np.concatenate([state[14:], (np.arange(1, 8) * apart / cubes).sum(axis=2).ravel()])


def robertson(t, y):
    a, b, c = y
    gain, loss = 1e4 * b * c - 0.04 * a, 3e7 * b * b
    return [gain, -gain - loss, loss]


def van_der_pol(t, y):
    x, v = y
    return [v, 1000 * (1 - x * x) * v - x]


def hires(t, y):
    a, b, c, d, e, f, g, h = y
    binding = 280 * f * h
    return [
        -1.71 * a + 0.43 * b + 8.32 * c + 0.0007,
        1.71 * a - 8.75 * b,
        -10.03 * c + 0.43 * d + 0.035 * e,
        8.32 * b + 1.71 * c - 1.12 * d,
        -1.745 * e + 0.43 * (f + g),
        -binding + 0.69 * d + 1.71 * e - 0.43 * f + 0.69 * g,
        binding - 1.81 * g,
        1.81 * g - binding,
    ]


def lorenz(t, state):
    x, y, z = state
    return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]


# fmt: off
ARENSTORF = Problem(
    arenstorf,
    [0.994, 0, 0, -2.0015851063790824],
    17.065216560157964,
    [0.994, 0, 0, -2.0015851063790824],
)
PLEIADES = Problem(
    pleiades,
    [3, 3, -1, -3, 2, -2, 2, 3, -3, 2, 0, 0, -4, 4, 0, 0, 0, 0, 0, 1.75, -1.5, 0, 0, 0, -1.25, 1, 0, 0],
    3,
    [0.3706139143970502, 3.237284092057233, -3.222559032418324, 0.659709145577531, 0.3425581707156584,
     1.562172101400631, -0.7003092922212495, -3.943437585517392, -3.27138097397255, 5.225081843456543,
     -2.59061243497747, 1.198213693392275, -0.2429682344935824, 1.09144924042898, 3.417003806314313,
     1.354584501625501, -2.590065597810775, 2.025053734714242, -1.155815100160448, -0.8072988170223021,
     0.595239635420871, -3.74124496123401, 0.377345968575063, 0.9386858869551074, 0.3667922227200571,
     -0.347404635380849, 2.344915448180937, -1.947020434263292],
)
ROBERTSON = Problem(
    robertson,
    [1, 0, 0],
    100000000000.0,
    [2.083340149701255e-08, 8.333360770334713e-14, 0.999999979166505],
)
VAN_DER_POL = Problem(
    van_der_pol,
    [2, 0],
    2000,
    [1.706167732170469, -0.0008928097010248125],
)
HIRES = Problem(
    hires,
    [1, 0, 0, 0, 0, 0, 0, 0.0057],
    321.8122,
    [0.0007371312573325668, 0.0001442485726316185, 5.888729740967575e-05, 0.001175651343283149, 0.002386356198831331,
     0.006238968252742796, 0.002849998395185769, 0.002850001604814231],
)
# fmt: on
STIFF = {"Robertson": ROBERTSON, "Van der Pol": VAN_DER_POL, "HIRES": HIRES}
