"""The modes that no input moves, by the rank test of Popov, Belevitch and Hautus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import scipy

from linkwork.arrays import Floats
from linkwork.control.design.balancing import fastest_rate, power_of_two, reached, rescaled, triangular_form, used
from linkwork.control.design.spectrum import Complexes, spectrum
from linkwork.errors import listing

# A singular value below this, in a balanced model of size one, may be zero.
_SINGULAR = 1e-12


@dataclass(frozen=True)
class Eigenmode:
    """A pole, and the states that take most part in its motion."""

    pole: complex
    states: tuple[str, ...]

    def __str__(self) -> str:
        pole = f"{self.pole.real + 0.0:.4g}" + f" ± {abs(self.pole.imag):.4g}j" * bool(self.pole.imag)
        return f"the mode at {pole} (in {listing(self.states, most=6)})"


def unreached(a: Floats, b: Floats, names: Sequence[str]) -> list[Eigenmode]:
    """Those of the states that no path leads to, and those in which the paths cancel. Each pole is given once."""
    linked, modes = reached(a, used(b)), list[Eigenmode]()
    for part, search in ((~linked, _cut_off), (linked, _cancelled)):
        for pole, error, shares in search(a[np.ix_(part, part)], b[part]) if part.any() else ():
            pole = complex(*(0.0 if abs(x) <= error else x for x in (pole.real, abs(pole.imag))))
            if all(abs(pole - mode.pole) > 2 * error for mode in modes):
                modes.append(Eigenmode(pole, tuple(compress(compress(names, part), shares > 0.1 * shares.max()))))
    return modes


def _cut_off(a: Floats, b: Floats) -> Iterator[tuple[complex, float, Floats]]:
    """Every pole, with its error and each state's share in it."""
    a = a / (rate := power_of_two(fastest_rate(a)))
    a = rescaled(a, triangular_form(a)[1])
    for pole, error, _ in zip(*spectrum(a), strict=True):
        yield pole * rate, error * rate, _shares(a - pole * np.eye(len(a)))


def _cancelled(a: Floats, b: Floats) -> Iterator[tuple[complex, float, Floats]]:
    """Likewise, but only the poles at which [a - pole I, b] loses rank."""
    size, rate = len(a), 2 * power_of_two(fastest_rate(a))
    scales = _reach(a / rate, abs(b).max(axis=1))
    whole = np.hstack([rescaled(a / rate, scales), b / scales[:, None]])
    whole[:, size:] /= power_of_two(abs(whole[:, size:]).max(axis=0))
    shift = np.eye(*whole.shape)
    for pole, error, scale in {each[0]: each for each in zip(*spectrum(whole[:, :size]), strict=True)}.values():
        if pole.imag < 0 or (found := _rank_drop(whole, pole, 1e-2 * scale)) is None:
            continue
        if _singular_entrywise(pencil := whole - found * shift, abs(whole) + scale * shift):
            yield complex(found * rate), (error + abs(found - pole)) * rate, _shares(pencil)


def _reach(a: Floats, pushes: Floats) -> Floats:
    """The gain of the strongest path to each state. In these units those paths are all ones, and no entry is more."""
    with np.errstate(divide="ignore"):
        links, gains = np.log2(abs(a)), np.log2(pushes)
    for _ in a:
        before, gains = gains, np.maximum(gains, (links + gains).max(axis=1))
        if (gains == before).all():
            break
    return np.exp2(np.round(np.clip(gains - gains.max() + 450, -450, 450)))


def _rank_drop(whole: Floats, pole: complex, reach: float) -> complex | None:
    """The point within `reach` of a pole at which the rank drops, if there is one.

    A multiple pole is computed with few digits, so Newton's method on the least singular value looks for the rest.
    """
    point = pole
    for _ in range(12):
        left, sizes, right = np.linalg.svd(whole - point * np.eye(*whole.shape), full_matrices=False)
        if sizes[-1] <= _SINGULAR:
            return point
        slope = np.conj(right[-1, : len(whole)] @ left[:, -1])
        if sizes[-1] >= abs(slope) * (reach - abs(point - pole)):
            break
        point += sizes[-1] / slope
    return None


def _singular_entrywise(pencil: Complexes, sizes: Floats) -> bool:
    """Whether a tiny share of each entry's size could lower the rank. This clears slow modes beside very fast ones.

    With X the computed inverse of the best columns M, none of M ± E is singular if |I - X M| + |X| E has a spectral
    radius below one (Rump). No scaling changes that radius.
    """
    rows = power_of_two(sizes.max(axis=1, keepdims=True))
    columns = scipy.linalg.qr(pencil / rows, mode="r", pivoting=True)[1][: len(pencil)]
    square, doubt = pencil[:, columns], 100 * _SINGULAR * sizes[:, columns]
    try:
        with np.errstate(all="ignore"):
            inverse = np.linalg.inv(square)
            bound = abs(np.eye(len(square)) - inverse @ square) + abs(inverse) @ doubt
        return bool(abs(np.linalg.eigvals(bound)).max() > 0.5)
    except np.linalg.LinAlgError:
        return True


def _shares(pencil: Complexes) -> Floats:
    left, sizes, _ = np.linalg.svd(pencil, full_matrices=False)
    return abs(left[:, sizes <= max(_SINGULAR, sizes[-1])]).max(axis=1)
