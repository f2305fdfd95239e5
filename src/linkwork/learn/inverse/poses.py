"""From measured angles and markers to the pose at each sample, and the coordinates that decide it."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from linkwork.arrays import Floats, Indices
from linkwork.errors import InputError, listing, warn
from linkwork.learn.inverse.efforts import Samples
from linkwork.model.draft import column
from linkwork.model.system import Equations
from linkwork.native.rowwise import RowWise
from linkwork.solve.assembly.newton import least_squares
from linkwork.solve.evaluation import outside_of

# How much more a constraint's gap weighs than a measurement's miss.
_FIRM = 30.0
# As shares of the mechanism's size, or in radians: the miss that gets a warning, and the one that is refused.
_DOUBTFUL, _WRONG = 0.015, 0.15
# How far the measurements move between the poses that are found one from another.
_STRIDE = 0.15


def in_radians(name: str, angles: Floats, t: Floats, unit: str | None) -> Floats:
    """Unwrapped. Without a `unit` they are radians, which is questioned unless they are small or turn like a crank."""
    known = ~np.isnan(angles)
    found = angles * (math.pi / 180 if unit == "deg" else 1)
    found[known] = np.unwrap(found[known])
    steps, cure = np.diff(found[known]), 'If it is in degrees, add unit="deg"' * (unit is None) or "Check its unit"
    rates = steps / np.diff(t[known])
    adjacent = np.diff(t[known]) < 1.5 * np.median(np.diff(t))
    if (most := np.abs(steps[adjacent]).max(initial=0)) > 1:
        problem = f"changes by {most:.3g} rad from one sample to the next, which is too fast to follow."
        raise InputError.of(name, f"{problem} {cure}; and look for outliers.")
    steady = len(rates) and np.percentile(rates * np.sign(rates.sum()), 2) > 0.1 * np.abs(rates).mean()
    if unit is None and (most := np.abs(angles[known]).max()) > 2.1 * math.pi and not steady:
        warn(f'{name} reaches {most:.4g}, which is taken as radians. {cure}, and otherwise unit="rad".')
    return found


@functools.lru_cache(maxsize=16)
def _compiled(equations: Equations, positions: tuple[int, ...], measured: tuple[int, ...]) -> RowWise:
    """The measured states and outputs, the constraints' gaps in position, and the Jacobian of both."""
    symbols = equations.outputs.sx_in()
    found = ca.vertcat(symbols[1], equations.outputs(*symbols))
    values = [found[number] for number in measured]
    if tied := equations.constraints:
        gaps, sizes = ca.vertsplit_n(tied.gaps(*symbols), 2)
        values += [_FIRM * gaps[n] / sizes[n] for n, tie in enumerate(tied.ties) if not (tie.in_rates or tie.problem)]
    slopes = ca.jacobian(column(values), symbols[1][list(positions)])
    return RowWise(ca.Function("f", symbols, [ca.cse(column([*values, ca.vec(slopes.T)]))]), hasty=True)


class PoseFit:
    """The poses that are nearest to the measurements, by least squares, with the constraints met."""

    def __init__(self, samples: Samples, measured: Mapping[str, Floats], start: Floats) -> None:
        """Of poses that fit alike, those are taken which follow on from the nearest to the states `start`."""
        system, t = samples.system, samples.t
        self._system, self._t, self._rows, self._values = system, t, samples.rows, samples.values
        self._names, self._targets = list(measured), np.column_stack(list(measured.values()))
        self.coordinates = system.structure.positions
        self._places = [system.states.index(name) for name in self.coordinates]
        numbers = tuple(map((*system.states, *system.outputs).index, measured))
        self._function = _compiled(system.equations, tuple(self._places), numbers)
        self._turning = np.array([system.is_angle(name) for name in measured])
        self._angles = np.array([system.is_angle(name) for name in self.coordinates])
        self._weights, self._scales = np.ones(len(measured)), np.ones(len(self._places))
        # The longest lever of any marker is the mechanism's size, against which metres are weighed with radians.
        generic = np.random.default_rng(0).uniform(0.5, 2.5, (8, len(self._places)))
        slopes = self._evaluate(np.zeros(8, dtype=int), generic)[1][:, : len(measured)]
        self._size = float(np.abs(slopes[:, ~self._turning][..., self._angles]).max(initial=0)) or 1.0
        self._weights[~self._turning], self._scales[~self._angles] = 1 / self._size, self._size

        self.poses = self._followed(start[self._places] / self._scales) * self._scales
        misses, slopes = self._evaluate(np.arange(len(t)), self.poses / self._scales)
        self.misses = self._judged(misses)
        self._require_decided(slopes[:: -(-len(t) // 200)])
        self._ties = slopes[:, len(measured) :]
        self.poses[:, self._angles] = np.unwrap(self.poses[:, self._angles], axis=0)

    def _evaluate(self, samples: Indices, x: Floats) -> tuple[Floats, Floats]:
        rows, count = self._rows[samples], len(self._names)
        rows[:, self._places] = x * self._scales
        arguments = self._system.arguments(self._t[samples], rows, self._values[samples])
        found = self._function(len(rows), arguments, outside_of(self._system))
        misses, slopes = np.split(found, [found.shape[1] // (1 + x.shape[1])], axis=1)
        slopes = slopes.reshape(len(rows), -1, x.shape[1]) * self._scales
        misses[:, :count] = (misses[:, :count] - self._targets[samples]) * self._weights
        slopes[:, :count] *= self._weights[:, None]
        return misses, slopes

    def _solved(self, samples: Indices, guesses: Floats, short_by: Floats | float = 0.0) -> Floats:
        def residuals(which: Indices, x: Floats) -> tuple[Floats, Floats]:
            misses, slopes = self._evaluate(samples[which], x)
            misses[:, : len(self._names)] += short_by
            return misses, slopes

        return least_squares(residuals, guesses)

    def _followed(self, start: Floats) -> Floats:
        tied, quaternions = self._system.equations.constraints, self._system.structure.quaternions
        if set(self._names) == set(self.coordinates) and (not tied or len(tied.ties) == len(quaternions)):
            return self._targets[:, list(map(self._names.index, self.coordinates))] / self._scales
        travel = np.abs(np.diff(self._targets * self._weights, axis=0, prepend=self._targets[:1] * self._weights))
        legs = np.unique(travel.max(axis=1).cumsum() // _STRIDE, return_index=True, return_inverse=True)
        waypoints = [self._first(start)]
        for before, sample in itertools.pairwise(legs[1]):
            # A leap, as over a gap, is taken in strides, so that it does not land on another branch.
            pose, leap = waypoints[-1], (self._targets[sample] - self._targets[before]) * self._weights
            strides = min(math.ceil(np.abs(leap).max() / (2 * _STRIDE) + 1e-9), 30)
            for left in reversed(range(strides)):
                pose = self._solved(np.array([sample]), pose, leap * left / strides)
            waypoints.append(pose)
        guesses = np.vstack(waypoints)[legs[2]]
        parts = np.array_split(np.arange(len(guesses)), -(-len(guesses) // 2000))
        return np.vstack([self._solved(part, guesses[part]) for part in parts])

    def _first(self, start: Floats) -> Floats:
        """Of the poses that fit as well as any, the nearest to the start."""
        shifts = np.random.default_rng(0).uniform(-1, 1, (32, len(start))) * np.linspace(0, math.pi, 32)[:, None]
        samples = np.zeros(len(shifts), dtype=int)
        tried = self._solved(samples, start + shifts)
        if not self._turning.any() and not self._system.equations.constraints:
            tried -= self._angles * math.tau * np.round((tried - start) / math.tau)
        misses = np.nan_to_num(np.linalg.norm(self._evaluate(samples, tried)[0], axis=1), nan=np.inf)
        far = np.linalg.norm(tried - start, axis=1).round(6)
        return tried[[np.where(misses <= 1.01 * misses.min() + 1e-7, far, np.inf).argmin()]]

    def _judged(self, misses: Floats) -> dict[str, float]:
        """The RMS miss of each measurement, in its own unit."""
        shares = np.nan_to_num(np.abs(misses[:, : len(self._names)]), nan=np.inf)
        typical = np.sqrt(np.mean(shares**2, axis=0))
        if typical.max() > _DOUBTFUL or shares.max() > 3 * _DOUBTFUL:
            sample, worst = np.unravel_index(shares.argmax(), shares.shape)
            name, size = self._names[worst], shares[sample, worst] / self._weights[worst]
            miss = f"{size:.3g} {self._system.units.get(name, '')}".rstrip()
            problem = (
                f"the links cannot follow the measurements: {name} is missed by {miss} at t = {self._t[sample]:.6g}"
            )
            cure = "Check the links' lengths, the unit, which marker is which, and whether the base moves."
            if shares.max() > _WRONG:
                raise InputError(f"{problem}. {cure}", key="motion")
            warn(f"{problem}. The nearest poses are used. {cure}")
        return dict(zip(self._names, (typical / self._weights).tolist(), strict=True))

    def _require_decided(self, slopes: Floats) -> None:
        free = np.diagonal(_kernels(slopes), axis1=1, axis2=2)
        if (undecided := np.median(free, axis=0) > 1e-6).any():
            names = listing(name for name, left in zip(self.coordinates, undecided, strict=True) if left)
            cure = "Give more angles or markers; a number will do for one that stays still."
            raise InputError(f"the measurements leave {names} undecided. {cure}", key="motion")

    def independent(self) -> list[str]:
        """Coordinates that decide the others: those that were measured if they do, and otherwise the surest."""
        if not self._ties.shape[1]:
            return self.coordinates
        ways, chosen = _kernels(self._ties), list[str]()
        measured = np.isin(self.coordinates, self._names)
        # Any one part of a quaternion may stand still, so those come last, and are followed all together.
        plain = np.isin(self.coordinates, list(self._system.structure.rate_of))
        for _ in range(round(float(np.median(np.trace(ways, axis1=1, axis2=2))))):
            shares = np.sqrt(np.abs(np.diagonal(ways, axis1=1, axis2=2)))
            moving = np.median(shares, axis=0) > 1e-4
            if not (moving := moving & plain).any():
                return chosen + self._whole_quaternions(np.mean(shares**2, axis=0))
            least, usual = np.percentile(shares, [0.5, 50], axis=0)
            best = int(np.where(moving & measured if (moving & measured).any() else moving, least, -1).argmax())
            chosen.append(self.coordinates[best])
            if least[best] < 0.05 * usual[best]:
                where = f"{chosen[-1]} comes to a dead point at t = {self._t[shares[:, best].argmin()]:.6g}"
                raise InputError(f"{where}, where it does not tell how the rest moves. Measure another link too.")
            way = ways[:, :, best] / np.maximum(shares[:, [best]], 1e-9)
            ways = ways - way[:, :, None] * way[:, None, :]
        return chosen

    def _whole_quaternions(self, freedoms: Floats) -> list[str]:
        """The parts of those that are still free. `freedoms` has each coordinate's share of the motions left."""
        structure, found = self._system.structure, list[str]()
        for each in structure.quaternions:
            if (count := freedoms[list(map(self.coordinates.index, each.parts))].sum()) > 2.999:
                found += each.parts
            elif count > 1e-3:
                problem = f'the constraints leave the ball joint of "{each.link}" only some of its freedoms'
                raise InputError(
                    f"{problem}, which cannot be followed. Use a hinge or a universal joint.", key="motion"
                )
        return found

    def of(self, names: Sequence[str]) -> Floats:
        return self.poses[:, list(map(self.coordinates.index, names))]


def _kernels(slopes: Floats) -> Floats:
    """For each Jacobian, the projector on the changes that it does not see."""
    return np.eye(slopes.shape[2]) - np.linalg.pinv(slopes, rtol=1e-5) @ slopes
