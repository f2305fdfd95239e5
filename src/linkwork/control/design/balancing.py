"""Balancing: the change of units that gives a matrix entries of like size, whatever units it came in.

A matrix is read as a graph, in which a[i, j] leads from j to i. Scales are powers of two, so they round nothing.
"""

import graphlib

import numpy as np
import scipy

from linkwork.arrays import Bools, Floats, Indices

EPSILON = float(np.finfo(float).eps)


def reached(a: Floats, sources: Bools) -> Bools:
    """The `sources`, and all that a path leads to from them."""
    found = newest = sources
    while newest.any():
        newest = a[:, newest].any(axis=1) & ~found
        found = found | newest
    return found


def used(matrix: Floats) -> Bools:
    """The rows that are not all zero."""
    return np.asarray(matrix.any(axis=1))


def blocks(a: Floats) -> list[Indices]:
    """The strongly connected components, each before those that it leads to."""
    from scipy.sparse.csgraph import connected_components

    if not len(a):
        return []
    count, labels = connected_components(a != 0, connection="strong")
    members = [np.flatnonzero(labels == label) for label in range(count)]
    feeders = {label: set(labels[a[rows].any(axis=0)].tolist()) - {label} for label, rows in enumerate(members)}
    return [members[label] for label in graphlib.TopologicalSorter(feeders).static_order()]


def rescaled(a: Floats, scales: Floats) -> Floats:
    """The matrix for the states x / scales."""
    return a / scales[:, None] * scales


def power_of_two(size: Floats | float) -> Floats:
    """The nearest; or one, for zero."""
    return np.exp2(np.round(np.log2(np.where(np.greater(size, 0), size, 1.0))))


def balanced_blocks(a: Floats) -> list[tuple[Indices, Floats, Floats]]:
    """Each of the `blocks`, with the scales that balance it and its balanced matrix."""
    found = []
    for block in blocks(a):
        part, scales = a[np.ix_(block, block)], np.ones(1)
        if len(block) > 1:
            # LAPACK counts the diagonal, and so would leave a sampled model, which is near the identity, as it is.
            scales = scipy.linalg.lapack.dgebal(part - np.diag(np.diag(part)), scale=1, permute=0)[3]
        found.append((block, scales, rescaled(part, scales)))
    return found


def fastest_rate(a: Floats) -> float:
    """The size of the matrix once it is balanced, which bounds its eigenvalues."""
    return max((float(np.linalg.norm(part, np.inf)) for *_, part in balanced_blocks(a)), default=0.0)


def balance(a: Floats, anchors: Bools, rate: float) -> Floats:
    """Scales that balance each block, and make the strongest link between it and the `anchors`' side about `rate`.

    Balancing alone cannot size a link that lies on no cycle, such as that into an integrator.
    """
    scales, settled, parts = np.ones(len(a)), np.zeros(len(a), bool), balanced_blocks(a)
    for block, own, _ in parts:
        scales[block] = own
        if anchors[block].any():
            scales[block] /= own[anchors[block]][0]
            settled[block] = True
    for block, *_ in parts:
        inward = abs(a[np.ix_(block, settled)] * scales[settled] / scales[block, None]).max(initial=0)
        if inward and not settled[block[0]]:
            scales[block] *= power_of_two(inward / rate)
            settled[block] = True
    for block, *_ in reversed(parts):
        outward = abs(a[np.ix_(settled, block)] * scales[block] / scales[settled, None]).max(initial=0)
        if outward and not settled[block[0]]:
            scales[block] /= power_of_two(outward / rate)
            settled[block] = True
    return scales


def balance_system(a: Floats, b: Floats, c: Floats, rate: float) -> Floats:
    """The scales of the states, with all the inputs and outputs as one more node of the graph."""
    into, out_of = (abs(each).max(axis=1, initial=0) for each in (b, c.T))
    whole = np.block([[a, into[:, None]], [out_of, np.zeros(1)]])
    return balance(whole, np.arange(len(whole)) == len(a), rate)[:-1]


def equilibrated(matrix: Floats) -> tuple[Floats, Floats]:
    """The sizes of the rows and columns that bring the entries nearest to one (Curtis and Reid)."""
    rows, columns = np.nonzero(matrix)
    counts = (matrix != 0).astype(float)
    normal = np.block([[np.diag(counts.sum(axis=1)), counts], [counts.T, np.diag(counts.sum(axis=0))]])
    logs = np.zeros(matrix.shape)
    logs[rows, columns] = np.log2(abs(matrix[rows, columns]))
    sizes = np.exp2(np.round(np.linalg.lstsq(normal, np.append(logs.sum(axis=1), logs.sum(axis=0)), rcond=1e-10)[0]))
    # The fit is only good on average, so the largest entries have the last word.
    across = sizes[len(matrix) :]
    down = power_of_two(abs(matrix / across).max(axis=1))
    return down, power_of_two(abs(matrix / down[:, None]).max(axis=0))


def triangular_form(a: Floats) -> tuple[Indices, Floats]:
    """An order of the states that makes a matrix block upper triangular, and the scales that balance it.

    In that order no pivoting mixes the blocks, so what is zero by structure stays exactly zero.
    """
    parts, sources = blocks(a), np.zeros(len(a), bool)
    for block in parts:
        sources[block] = not np.delete(a[block], block, axis=1).any()
    return np.concatenate([np.empty(0, int), *reversed(parts)]), balance(a, sources, 1.0)


def exponential(a: Floats) -> Floats:
    """exp(a), with exact zeros where nothing leads and where terms cancel, as in the sine of pi."""
    order, scales = triangular_form(a)
    plain, result = rescaled(a, scales)[np.ix_(order, order)], np.empty(a.shape)
    whole, first, second = (scipy.linalg.expm(plain * share) for share in (1, 0.382, 0.618))
    result[np.ix_(order, order)] = np.where(abs(whole) < 100 * EPSILON * abs(first) @ abs(second), 0, whole)
    return rescaled(result, 1 / scales)


def logarithm(a: Floats) -> Floats:
    """The inverse of `exponential`, for a matrix with no eigenvalue on the real axis at or below zero."""
    order, scales = triangular_form(a)
    result = np.empty(a.shape)
    result[np.ix_(order, order)] = scipy.linalg.logm(rescaled(a, scales)[np.ix_(order, order)]).real
    linked = np.transpose([reached(a, source) for source in np.eye(len(a), dtype=bool)])
    return rescaled(result * linked, 1 / scales)
