"""The trial as the paper's program steps it. Only the scheme is here: the accelerations are the mechanism's."""

import functools

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.native.rowwise import RowWise
from linkwork.studies.jump import kimura
from linkwork.studies.jump.kimura import Trials

PI, STEP, LAST = 3.14, 0.01, 30
# The columns of a record.
COLUMNS = ("phi1", "phi2", "phi3", "vx", "vy", "tau1", "tau2", "tau3", "ground_force", "com_x", "com_y")


@functools.cache
def _mechanics() -> RowWise:
    """The three accelerations, the ground's force, and the mass centre."""
    body = kimura.body()
    symbols = body.equations.derivative.sx_in()
    outputs = body.equations.outputs(*symbols)[[body.outputs.index(name) for name in COLUMNS[-3:]]]
    return RowWise(ca.Function("f", symbols, [ca.cse(ca.vertcat(body.equations.derivative(*symbols)[3:], outputs))]))


def records(gains: Floats) -> Floats:
    """Records 0 to 31 of each trial, whether or not it has ended by then, as (records, trials, COLUMNS)."""
    body, size = kimura.body(), len(gains)
    t, _, modes, _, *fixed = body.arguments([0.0], np.zeros((1, 6)), body.values[None])

    def mechanics(phi: Floats, omega: Floats, tau: Floats) -> list[Floats]:
        return np.hsplit(_mechanics()(size, [t, np.hstack([phi + np.pi / 2, omega]), modes, tau, *fixed]), [3, 4])

    phi = np.tile(np.array(kimura.START_DEGREES) * PI / 180, (size, 1))
    omega = np.zeros((size, 3))
    alpha = np.zeros((size, 3))
    v = np.zeros((size, 2))
    force = np.full((size, 1), kimura.WEIGHT)
    centre, found = mechanics(phi, omega, alpha)[2], []
    with np.errstate(all="ignore"):
        for _ in range(LAST + 2):
            tau = kimura.torque(gains[:, ::2], gains[:, 1::2], phi, v[:, :1], PI / 2)
            found.append(np.hstack([phi, v, tau, force, centre]))
            phi, omega = phi + STEP * omega, omega + STEP * alpha
            alpha, force, moved = mechanics(phi, omega, tau)  # The torque is a step old.
            v, centre = (moved - centre) / STEP, moved
    return np.array(found)


def trials(gains: Floats) -> Trials:
    table, rows = records(gains), np.arange(len(gains))
    phi = table[:-1, :, :3]
    vx = table[:-1, :, 3]
    vy = table[..., 4]
    tau = table[:-1, :, 5:8]
    jumps = (vy[:-1] > vy[1:]) & (vy[1:] > 0)
    too_strong = abs(tau).max(axis=2) > kimura.MOST_TORQUE
    last = (jumps | too_strong | (np.arange(LAST + 1) == LAST)[:, None]).argmax(axis=0)
    raised = np.dstack([(phi - PI / 2) * (1, -1, 1) > 0, vx < 0])
    failure = np.where(too_strong[last, rows], kimura.TOO_STRONG, kimura.OUT_OF_TIME)
    ending = np.where(jumps[last, rows], kimura.JUMPED, failure)
    flags = np.cumsum(raised, axis=0)[last, rows] > 0
    return Trials(ending, last * STEP, vx[last, rows], vy[last, rows], phi[last, rows], flags)
