"""What `continuation` returns."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from linkwork.analysis.periodic.arclength import Kind, Station
from linkwork.analysis.periodic.orbit import Orbit, job_at
from linkwork.analysis.periodic.shooting import Shooting
from linkwork.arrays import Floats
from linkwork.errors import listing, plural
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.job import Job


class Solution:
    """An equilibrium or an orbit on a branch.

    Attributes:
        kind: at a bifurcation "fold", "period_doubling", "torus", "hopf" or "branch"; elsewhere None.
        value: of the parameter.
        orbit: None for an equilibrium.
        x0: the equilibrium, or the orbit's start.
        eigenvalues: of an equilibrium, in 1/s. For an orbit, its multipliers.
        system: with that value and that start as its own.
    """

    def __init__(self, name: str, station: Station) -> None:
        self._name, self._station = name, station
        self.kind: Kind | None = station.kind
        self.value, self.eigenvalues = station.value, station.stability.numbers
        self.stable = bool((station.stability.growths <= 0).all())
        curve = station.curve
        self.orbit = Orbit(curve, station.found, station.stability) if isinstance(curve, Shooting) else None

    @functools.cached_property
    def _job(self) -> Job:
        if self.orbit:
            return self.orbit._job
        flow = self._station.curve.flow
        return job_at(flow.job, flow.free, self.value, flow.whole(self._station.found.y[None, :-1])[0])

    @property
    def x0(self) -> Floats:
        return self._job.starts[0]

    @property
    def system(self) -> System:
        return self._job.system

    def range(self, name: str) -> tuple[float, float]:
        """The least and the most of a state or output. For an equilibrium they are the same."""
        if self.orbit:
            return self.orbit.range(name)
        value = float(readout.read_states(self._job, [name], self._job.first_state()[None])[0, 0])
        return value, value

    def __repr__(self) -> str:
        what = self.kind or f"{'stable' if self.stable else 'unstable'} {'orbit' if self.orbit else 'equilibrium'}"
        return f"{what} at {self._name} = {self.value:.7g}"


class Branch:
    """A curve of equilibria or of orbits, in the order in which it was followed.

    Attributes:
        points: its bifurcations. Give one to `continuation` for the branch that begins there.
        solutions: all that were found, the points among them.
        values, stable: of each of those.
        success: whether it reached the value that was asked for. `message` says how it ended.
    """

    def __init__(self, name: str, stations: Sequence[Station], message: str, *, success: bool) -> None:
        self.name, self.message, self.success = name, message, success
        self.solutions = [Solution(name, each) for each in stations]
        if len(stations) > 1 and stations[0].kind:  # It is on the edge, and counts with the branch that leaves it.
            self.solutions[0].stable = self.solutions[1].stable
        self.points = [each for each in self.solutions[1:] if each.kind]
        self.values = np.array([each.value for each in self.solutions])
        self.stable = np.array([each.stable for each in self.solutions])

    @property
    def system(self) -> System:
        return self.solutions[0].system

    @property
    def periods(self) -> Floats:
        """NaN for equilibria."""
        return np.array([each.orbit.period if each.orbit else np.nan for each in self.solutions])

    def range(self, name: str) -> Floats:
        """The least and the most of a state or output, as (2, solutions)."""
        return np.array([each.range(name) for each in self.solutions]).T

    def __repr__(self) -> str:
        points = listing(map(repr, self.points)) or "no bifurcation"
        return f"Branch({plural(len(self.solutions), 'solution')}, with {points}: {self.message})"
