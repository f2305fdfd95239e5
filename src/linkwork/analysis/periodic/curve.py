"""Equations whose solutions make a curve as one value changes, and Newton's method on them."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from linkwork.analysis.periodic.flow import Columns, Flow
from linkwork.arrays import Floats

Complexes: TypeAlias = NDArray[np.complex128]


class Linearised(NamedTuple):
    """The equations at the unknowns `y`, of which the last is the value that changes. All is in units of the sizes.

    Attributes:
        blocks: what its stability follows from.
        resets: how many there are on the way. Solutions with more or fewer are on another curve.
    """

    y: Floats
    residual: Floats
    jacobian: Floats
    blocks: Floats
    resets: int = 0

    @property
    def miss(self) -> float:
        return float(np.linalg.norm(self.residual))


class Stability(NamedTuple):
    """`numbers` are multipliers or eigenvalues. `growths` are above zero for those of the `telling` ones that grow.

    `error` is how far a multiplier that must be 1 is from it.
    """

    numbers: Complexes
    telling: Complexes
    growths: Floats
    error: float = 0.0


@dataclass(frozen=True)
class Curve(ABC):
    flow: Flow
    sizes: Floats  # Of the unknowns.

    def with_reach(self, size: float) -> Self:
        """With this size for the value that changes."""
        return replace(self, sizes=np.append(self.sizes[:-1], size))

    def columns(self, y: Floats, count: int) -> Columns:
        return {self.flow.free: np.full(count, y[-1])} if self.flow.free else {}

    @abstractmethod
    def at(self, y: Floats) -> Linearised: ...

    @abstractmethod
    def stability(self, found: Linearised) -> Stability: ...

    @abstractmethod
    def adapted(self, found: Linearised, tangent: Floats) -> tuple[Curve, Floats, Floats]:
        """The same point and direction, on a curve whose unknowns and sizes suit them."""

    @property
    def is_regular(self) -> bool:
        """Whether there are as many equations as unknowns, and no family of solutions is to be expected."""
        return True

    def trusts(self, stability: Stability) -> bool:
        return stability.error <= 1e3 * self.flow.noise and bool(np.isfinite(stability.numbers).all())

    @property
    def tolerance(self) -> float:
        return self.flow.noise / (10 if self.flow.exact else 1000)

    def solved(self, jacobian: Floats, normal: Floats | None, right: Floats) -> Floats:
        """The change of the unknowns, at right angles to `normal` but for the last of `right`; or at a fixed value."""
        matrix = jacobian[:, :-1] if normal is None else np.vstack([jacobian, normal])
        found = None
        if self.is_regular:
            with contextlib.suppress(np.linalg.LinAlgError):
                found = np.linalg.solve(matrix, right)
        if found is None:  # Of a family, the nearest member.
            found = np.linalg.lstsq(matrix, right, rcond=self.flow.noise / 10)[0]
        return np.append(found, 0.0) if normal is None else found


def newton(curve: Curve, y: Floats, normal: Floats | None = None, *, patient: bool) -> tuple[Linearised, int | None]:
    """The best that it reached; and the rounds that it took, if it converged. A `patient` one shortens its steps."""
    now, misses = curve.at(y), list[float]()
    for rounds in range(50 if patient else 8):
        if not np.isfinite(now.jacobian).all() or not np.isfinite(miss := now.miss):
            break
        if miss <= curve.tolerance:
            return now, rounds
        misses.append(miss)
        if rounds >= 6 and miss > 0.95 * misses[-7]:  # It only creeps, and often toward ever longer runs.
            break
        step = curve.solved(now.jacobian, normal, -now.residual if normal is None else np.append(-now.residual, 0))
        step *= curve.sizes / max(abs(step).max(), 1)  # Beyond a whole size, the slopes say nothing.
        trials = (curve.at(now.y + step / 2**halvings) for halvings in range(8 if patient else 1))
        if (better := next((each for each in trials if each.miss < miss), None)) is None:
            # The runs' own errors set a floor, which strong growth can lift above the tolerance.
            return now, rounds if miss <= 100 * curve.tolerance else None
        now = better
    return now, None
