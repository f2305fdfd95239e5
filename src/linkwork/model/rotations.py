"""Ball joints' rotations as users give them: by rotation vectors, or by quaternions of either sign and rough length."""

from collections.abc import Mapping

import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing
from linkwork.model.structure import Quaternion, Structure

# How far the length of a quaternion that was typed may be from one.
_ROUNDED = 0.02


def with_unit_quaternions(structure: Structure, key: str, given: Mapping[str, Floats]) -> dict[str, Floats]:
    """One that is typed with a few digits is scaled to length one."""
    found = dict(given)
    for each in (each for each in structure.quaternions if given.keys() >= set(each.parts)):
        length = np.sqrt(sum(given[name] ** 2 for name in each.parts))
        if (far := np.extract(abs(length - 1) > _ROUNDED, length)).size:
            problem = f'has a quaternion of length {far[0]:.4g} for "{each.link}", which should be 1.'
            raise InputError.of(key, f"{problem} No rotation is {listing(each.parts)} = 0, 0, 0, 1.")
        found |= {name: given[name] / np.where(abs(length - 1) > 1e-12, length, 1) for name in each.parts}
    return found


def _quaternions(turns: Floats) -> Floats:
    """Both have their parts along the first axis. A NaN stays one."""
    angle = np.linalg.norm(turns, axis=0)
    return np.array([*(turns * np.sinc(angle / (2 * np.pi)) / 2), np.cos(angle / 2)])


def turned(names: Quaternion, now: Floats, given: Mapping[str, Floats]) -> dict[str, Floats]:
    """The quaternions of the rotation vectors that are `given`. Parts that are left out stay as in the rows `now`."""
    from scipy.spatial.transform import Rotation

    kept = Rotation.from_quat(now).as_rotvec().T
    turns = np.array([given.get(name, own) for name, own in zip(names.turns, kept, strict=True)])
    return dict(zip(names.parts, _quaternions(turns), strict=True))


def as_followed(structure: Structure, key: str, measured: Mapping[str, Floats]) -> dict[str, Floats]:
    """Measurements in time, with each whole rotation as a quaternion that never jumps to its negative."""
    found = with_unit_quaternions(structure, key, measured)
    for each in structure.quaternions:
        if found.keys() >= set(each.turns):
            turns = np.array([found.pop(name) for name in each.turns])
            found = dict(zip(each.parts, _quaternions(turns), strict=True)) | found
        if found.keys() >= set(each.parts):
            q = np.array([found[name] for name in each.parts])
            seen = np.flatnonzero(np.isfinite(q).all(axis=0))
            overlaps = (q[:, seen[1:]] * q[:, seen[:-1]]).sum(axis=0)
            if (most := 2 * np.arccos(abs(overlaps[np.diff(seen) == 1]).min(initial=1))) > 1:
                problem = (
                    f'turns "{each.link}" by {most:.3g} rad from one sample to the next, which is too fast to follow.'
                )
                raise InputError.of(key, f"{problem} Check the unit, and look for outliers.")
            q[:, seen[1:]] *= np.cumprod(np.where(overlaps < 0, -1, 1))
            found |= zip(each.parts, q, strict=True)
    return found
