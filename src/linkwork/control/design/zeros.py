"""The invariant zeros of a linear model, by the reduction of Emami-Naeini and Van Dooren (1982)."""

import numpy as np

from linkwork.arrays import Floats
from linkwork.control.design.balancing import balance_system, fastest_rate, power_of_two, rescaled
from linkwork.control.design.spectrum import Complexes

# In the balanced model, what is smaller than this is rounding.
_NOTHING = 1e-12


def zeros_of(a: Floats, b: Floats, c: Floats, d: Floats) -> Complexes:
    """Those at infinity are taken out exactly, since rounding would bring them in as large finite ones."""
    if not len(a):
        return np.empty(0, complex)
    rate = power_of_two(fastest_rate(abs(a)))
    scales = balance_system(a / rate, b / rate, c, 1.0)
    a, b, c = rescaled(a / rate, scales), b / rate / scales[:, None], c * scales
    inputs = _sizes(b, 0)
    b, d = b / inputs, d / inputs
    outputs = _sizes(np.hstack([c, d]), 1)[:, None]
    a, b, c, d = _reduced(a, b, c / outputs, d / outputs)
    a, c, b, d = (each.T for each in _reduced(a.T, c.T, b.T, d.T))
    return np.linalg.eigvals(a - b @ np.linalg.solve(d, c) if d.size else a).astype(complex) * rate


def _sizes(matrix: Floats, axis: int) -> Floats:
    sizes = np.linalg.norm(matrix, axis=axis)
    return np.where(sizes > 0, sizes, 1.0)


def _reduced(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """A smaller model with the same zeros, whose D has independent rows."""
    while True:
        turn, sizes, _ = np.linalg.svd(d)
        c, d, rank = turn.T @ c, turn.T @ d, int((sizes > _NOTHING).sum())
        shown = c[rank:].any(axis=0)  # Only these states are turned, which along a delay's chain is one at a time.
        _, sizes, directions = np.linalg.svd(c[rank:, shown])
        if not (seen := int((sizes > _NOTHING).sum())):
            return a, b, c[:rank], d[:rank]
        # The states that those outputs show must stay at zero, so their rates become the outputs.
        order, last, turn = np.argsort(shown, stable=True), np.s_[-len(directions) :], directions[::-1]
        a, b, c, left = a[order][:, order], b[order], c[:rank, order], len(a) - seen
        a[last], b[last] = turn @ a[last], turn @ b[last]
        a[:, last], c[:, last] = a[:, last] @ turn.T, c[:, last] @ turn.T
        a, b, c, d = (
            a[:left, :left],
            b[:left],
            np.vstack([a[left:, :left], c[:, :left]]),
            np.vstack([b[left:], d[:rank]]),
        )
