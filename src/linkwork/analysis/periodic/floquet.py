"""Floquet multipliers, from the slopes of an orbit's segments."""

import functools
import itertools

import numpy as np

from linkwork.analysis.periodic.curve import Complexes
from linkwork.arrays import Floats

# So many part any two multipliers whose sizes differ by a factor of 200.
_SWEEPS = 6


def by_size(numbers: np.ndarray) -> Complexes:
    return numbers[np.argsort(-abs(numbers), kind="stable")].astype(complex)


def _product(blocks: Floats) -> Floats:
    return functools.reduce(np.matmul, blocks[::-1])


def of_product(blocks: Floats) -> Complexes:
    """The eigenvalues of the last block times ... times the first, from the largest down."""
    with np.errstate(all="ignore"):
        if not np.isfinite(product := _product(blocks)).all():
            return np.full(len(product), np.inf, complex)
    found = by_size(np.linalg.eigvals(product))
    return found if len(found) < 2 or abs(found[-1]) > 1e-5 * abs(found[0]) else _by_groups(blocks)


def _by_groups(blocks: Floats) -> Complexes:
    """In the whole product, the small ones are lost in the rounding of the largest.

    So a frame is carried round and kept square until it parts them into groups of like size, each with its own product.
    """
    size, triangles = blocks.shape[-1], np.empty_like(blocks)
    frame = np.linalg.svd(_product(blocks))[0]
    for _ in range(_SWEEPS):
        first = frame
        for place, block in enumerate(blocks):
            frame, triangles[place] = np.linalg.qr(block @ frame)
        turn = first.T @ frame
        if len(cuts := [cut for cut in range(1, size) if abs(turn[cut:, :cut]).max() < 1e-13]) == size - 1:
            break
    groups = (slice(*ends) for ends in itertools.pairwise([0, *cuts, size]))
    return by_size(np.hstack([np.linalg.eigvals(turn[g, g] @ _product(triangles[:, g, g])) for g in groups]))


def deflated(blocks: Floats, known: Floats) -> tuple[Complexes, Complexes]:
    """The multipliers along some known directions, and the others. `known` is (segments, states, directions).

    They are the motion itself and, if that keeps an energy, its gradient. Their multipliers are 1, and would
    otherwise be confused with one that passes through 1. Side by side they are also sensitive to the least error.
    """
    frames, count = np.linalg.qr(known, mode="complete")[0], known.shape[-1]
    turned = np.roll(frames, -1, axis=0).transpose(0, 2, 1) @ blocks @ frames
    own = np.diagonal(turned, axis1=1, axis2=2)[:, :count].prod(axis=0)
    return own.astype(complex), of_product(turned[:, count:, count:])
