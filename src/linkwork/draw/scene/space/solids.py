"""The three forms of solid that everything in space is made of. Vectors here are (..., 3), and lengths (..., 1)."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkwork.arrays import Floats

# A solid is `centre + u @ axes`, for every u that is at most 1 long within each of its form's groups of axes.
Solids: TypeAlias = NDArray[np.void]
_SOLID = np.dtype([("form", float), ("centre", float, 3), ("axes", float, (3, 3)), ("colour", float, 3)])
FORMS = BALL, DRUM, CUBE = range(3)
GROUPS = [slice(0, 3)], [slice(0, 2), slice(2, 3)], [slice(0, 1), slice(1, 2), slice(2, 3)]

X, Y, Z = np.eye(3)
_HEIGHTS, _TURNS = np.linspace(-1, 1, 120), np.pi * (3 - 5**0.5) * np.arange(120)
_AROUND = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]) * np.sqrt(1 - _HEIGHTS**2)[:, None]
# Spread evenly over all directions.
_WAYS = np.vstack([np.column_stack([_AROUND, _HEIGHTS]), X, -X, Y, -Y])


def length(vector: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vector, vector))[..., None]


def direction(vector: Floats, otherwise: Floats = X) -> Floats:
    size = length(vector)
    return np.where(size > 1e-12, vector / np.maximum(size, 1e-12), otherwise)


def square_to(along: Floats) -> tuple[Floats, Floats]:
    """Two directions across a vector. If that lies in the upright plane of x and z, so does the first."""
    way = direction(along)
    first = direction(np.cross(Y, way))
    return first, np.cross(way, first)


def solid(form: int, centre: Floats, axes: tuple[Floats, Floats, Floats], colour: ArrayLike) -> Solids:
    made = np.empty(np.broadcast_shapes(*map(np.shape, (centre, *axes, colour)))[:-1], _SOLID)
    made["form"], made["centre"], made["colour"] = form, centre, colour
    for number, axis in enumerate(axes):
        made["axes"][..., number, :] = axis
    return made


def ball(centre: Floats, radius: Floats | float, colour: ArrayLike) -> Solids:
    return solid(BALL, centre, (radius * X, radius * Y, radius * Z), colour)


def spanning(form: int, start: Floats, end: Floats, radius: Floats | float, colour: ArrayLike) -> Solids:
    first, second = square_to(end - start)
    return solid(form, (start + end) / 2, (radius * first, radius * second, (end - start) / 2), colour)


def wire(path: Floats, radius: Floats | float, colour: ArrayLike) -> Solids:
    """Through points that are listed along the first axis."""
    return spanning(DRUM, path[:-1], path[1:], radius, colour)


def as_rows(solids: Solids) -> Floats:
    """Each as 16 numbers, in the order of its fields."""
    return np.ascontiguousarray(solids).ravel().view(float).reshape(-1, 16)


def finite(solids: Solids) -> Solids:
    """In one row, without those of a run that has broken down."""
    return solids.ravel()[(abs(as_rows(solids)) < 1e100).all(axis=1)]


def by_form(solids: Solids) -> Iterator[tuple[list[slice], Solids]]:
    """Those of each form, after its groups."""
    return ((GROUPS[form], some) for form in FORMS if len(some := solids[solids["form"] == form]))


def reach(groups: list[slice], shares: Floats) -> Floats:
    """How far a solid goes from its centre in some direction, given how far its axes do, as (..., axes, directions)."""
    return np.sum([np.sqrt(np.square(shares[..., group, :]).sum(axis=-2)) for group in groups], axis=0)


def hull(points: Floats) -> Floats:
    """A few of them, which reach as far in every direction as they all do, to about 2%."""
    points = points[(abs(points) < 1e100).all(axis=1)]
    return points[np.unique((_WAYS @ points.T).argmax(axis=1))] if len(points) else points


def hull_of(solids: Solids) -> Floats:
    """The same, of points on their surfaces."""
    found = [np.empty((0, 3))]
    for groups, some in by_form(finite(solids)):
        shares = (some["axes"].reshape(-1, 3) @ _WAYS.T).reshape(len(some), 3, -1)
        furthest = some[(some["centre"] @ _WAYS.T + reach(groups, shares)).argmax(axis=0)]
        towards = np.einsum("wij,wj->wi", furthest["axes"], _WAYS)
        for group in groups:
            towards[:, group] /= np.maximum(length(towards[:, group]), 1e-300)
        found.append(furthest["centre"] + np.einsum("wi,wij->wj", towards, furthest["axes"]))
    return np.concatenate(found)
