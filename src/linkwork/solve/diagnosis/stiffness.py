"""A closer look, by eigenvalues, at the steps that the kernel's stiffness test flagged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkwork.arrays import Floats
from linkwork.solve.assembly.poses import Poses
from linkwork.solve.job import Job, Members
from linkwork.solve.methods.tableaux import Tableau
from linkwork.solve.readout import evaluate

# The Jacobians' entries that are held at once, and the most states whose eigenvalues are found directly.
_CHUNK, _LARGEST = 1_000_000, 600


@dataclass(frozen=True)
class Stiffness:
    """At time `t` a member had a mode, x' = `rate` x, that its method could not follow with longer steps."""

    t: float
    rate: complex

    def longest_step(self, tableau: Tableau) -> float:
        """The longest stable step, or zero if the method amplifies this mode at any step worth taking."""
        radius = tableau.stable_radius(self.rate / abs(self.rate))
        return radius / abs(self.rate) if radius > 0.01 else 0.0


def _differences(job: Job, members: Members, t: Floats, state: Floats, share: float) -> Floats:
    size = len(job.system.states)
    nudges = share * np.maximum(abs(state[:, :size]), 1e-3)
    shifts = nudges[:, :, None] * np.eye(size, state.shape[1])
    ahead, behind = (evaluate(job, None, members, t[:, None], state[:, None] + way * shifts) for way in (1, -1))
    with np.errstate(all="ignore"):
        return np.nan_to_num((ahead - behind) / (2 * nudges[:, :, None]), posinf=0, neginf=0)


def jacobians(job: Job, members: Members, t: Floats, state: Floats) -> Floats:
    """At each state, by central differences: they serve for any System."""
    matrices = _differences(job, members, t, state, 1e-6)
    if job.system.equations.switches:  # A difference across a jump is no derivative: it falls as the nudge grows.
        matrices[abs(matrices) > 3 * abs(_differences(job, members, t, state, 8e-6))] = 0
    return matrices.transpose(0, 2, 1)


def _rates(job: Job, members: Members, t: Floats, state: Floats) -> NDArray[np.inexact]:
    """The eigenvalues of the Jacobian at each state."""
    matrices, system = jacobians(job, members, t, state), job.system
    if system.equations.constraints:  # What leaves them is taken back after each step, and cannot grow.
        states, modes = np.hsplit(state, [len(system.states)])
        poses = Poses(system, t, states, job.values_of(members), modes)
        # Nor is the moment of passing a singular pose long enough for anything to grow.
        allowed = poses.tangent_projectors() * ~poses.nearly_singular()[:, None, None]
        matrices = allowed @ matrices @ allowed
    if len(job.system.states) <= _LARGEST:
        return np.linalg.eigvals(matrices) * job.settings.direction
    return np.array([_outer_eigenvalues(matrix) for matrix in matrices]) * job.settings.direction


def _outer_eigenvalues(matrix: Floats, size: int = 60) -> NDArray[np.inexact]:
    """Arnoldi's estimates, which find the largest eigenvalues first."""
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(len(matrix), 1)))[0]
    while basis.shape[1] < size:
        basis = np.linalg.qr(np.column_stack([basis, matrix @ basis[:, -1]]))[0]
    return np.linalg.eigvals(basis.T @ matrix @ basis)


def stiff_members(job: Job, rows: NDArray[np.void]) -> dict[int, Stiffness]:
    """Where each member first was stiff, if it really was. `rows` are the flagged incidents."""
    tableau, stiff = job.settings.growth, {}
    together = max(1, _CHUNK // (rows.itemsize // 8) ** 2)
    while len(rows):
        # Each round takes the earliest row left of every member, so a confirmed member costs no more.
        _, earliest = np.unique(rows["member"], return_index=True)
        for first in range(0, len(earliest), together):
            batch = rows[earliest[first : first + together]]
            members, t, step = batch["member"].astype(int), batch["t"], batch["step"][:, None]
            rates = _rates(job, members, t, batch["state"])
            # An adaptive step hovers just inside the limit, so there the test is whether a longer one would fail.
            z = rates * step * (1.0 if job.settings.dt else 1.5)
            size = np.where(tableau.amplifies(z) & (abs(z) > 1), abs(z), 0)
            for row in np.flatnonzero(size.any(axis=1)):
                stiff[int(members[row])] = Stiffness(float(t[row]), complex(rates[row, size[row].argmax()]))
        rows = np.delete(rows, earliest, axis=0)
        rows = rows[~np.isin(rows["member"], list(stiff))]
    return stiff
