"""Gauss-Legendre collocation, as data. With s stages it has order 2 s, and is symmetric and symplectic."""

import functools
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats

STAGES = {"gauss": 2, "gauss8": 4}


class Collocation(NamedTuple):
    """With k the derivative at the shares `c` of a step, stage i is at x + h sum(ratios[i] b k)."""

    c: list[float]
    b: list[float]
    ratios: list[list[float]]
    onward: list[list[float]]  # Row i guesses k[i] from the last step's.
    # Row j gives the coefficient of s^(j + 2) in (x(t + s h) - x(t)) / h, from k and then the derivative at the end,
    # each less that at the start.
    interpolant: list[list[float]]


def _lagrange(nodes: Floats) -> list["np.polynomial.Polynomial"]:
    others = (np.polynomial.Polynomial.fromroots(np.delete(nodes, n)) for n in range(len(nodes)))
    return [each / each(node) for each, node in zip(others, nodes, strict=True)]


@functools.cache
def collocation(stages: int) -> Collocation:
    roots, weights = np.polynomial.legendre.leggauss(stages)
    c, b = (roots + 1) / 2, weights / 2
    ratios = np.column_stack([each.integ()(c) for each in _lagrange(c)]) / b
    # The method is symplectic if ratios[i, j] + ratios[j, i] = 1. Rounded separately they would miss that, and the
    # energy would drift by rounding (Antoñana, Makazaga and Murua).
    ratios = np.tril(ratios, -1) + np.triu(1 - ratios.T, 1) + np.eye(stages) / 2
    onward = np.column_stack([each(1 + c) for each in _lagrange(c)])
    terms = np.column_stack([each.integ().coef[2:] for each in _lagrange(np.array([0, *c, 1]))[1:]])
    return Collocation(c.tolist(), b.tolist(), ratios.tolist(), onward.tolist(), terms.tolist())
