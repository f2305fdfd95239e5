"""From smoothed positions to the speeds and accelerations that the equations have."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from linkwork.arrays import Floats
from linkwork.model.quaternions import turning
from linkwork.model.structure import Structure


class Track(NamedTuple):
    """The `states` that decide the others; and by the name of each speed among them, its acceleration."""

    states: dict[str, Floats]
    accelerations: dict[str, Floats]


def track_of(structure: Structure, names: Sequence[str], smoothed: Floats) -> Track:
    """`smoothed` has the positions and their first two derivatives, as (3, times, names)."""
    own: Mapping[str, Floats] = dict(zip(names, np.moveaxis(smoothed, -1, 0), strict=True))
    plain = {name: x for name, x in own.items() if name in structure.rate_of}
    states = {name: x[0] for name, x in plain.items()} | {structure.rate_of[name]: x[1] for name, x in plain.items()}
    accelerations = {structure.rate_of[name]: x[2] for name, x in plain.items()}
    for each in (each for each in structure.quaternions if each.parts[0] in own):
        q, rate, second = np.stack([own[name] for name in each.parts], axis=1)
        size = (q**2).sum(axis=0)  # Smoothing leaves it near one.
        omega = turning(q, rate) / size
        alpha = (turning(q, second) - 2 * omega * (q * rate).sum(axis=0)) / size
        states |= zip((*each.parts, *each.rates), (*(q / np.sqrt(size)), *omega), strict=True)
        accelerations |= zip(each.rates, alpha, strict=True)
    return Track(states, accelerations)
