"""Moving a mechanism by hand while it keeps its constraints. Each function takes the pose of one member."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from linkwork.arrays import Floats
from linkwork.lab.dragging import Aim, turning_states
from linkwork.solve.assembly.poses import Poses

_ROUNDS, _PROBE = 25, 1e-4
# The most that a link turns in one round, in radians, which keeps it on its branch; and the shares of a move to try.
_MOST_TURN, _SHARES = 0.3, 0.5 ** np.arange(7)


def freedom(pose: Poses) -> Floats:
    """A change of state that the constraints allow, in the first state that is free to make one; or else zeros."""
    [projector] = pose.tangent_projectors()
    free = np.flatnonzero(projector.diagonal() > 1e-6)
    return projector[free[0]] / abs(projector[free[0]]).max() if len(free) else np.zeros(len(projector))


def allowed(pose: Poses, rates: Mapping[str, Floats]) -> dict[str, Floats]:
    """For any number of members, the nearest rates to these that the constraints allow. A slack rope stays so."""
    wanted = pose.read(()) | dict(rates)
    places = {name: wanted[name] for name in pose.system.structure.positions}
    found = replace(pose, states=np.column_stack(list(wanted.values()))).assembled(places, 0).read(())
    return {name: found[name] for name in pose.system.structure.speeds}


def dragged(pose: Poses, aim: Aim, t0: float) -> tuple[Floats, float]:
    """The state and time at which a point is nearest to its goal, along the branch that it is on.

    The clock goes back to `t0`, unless a motion is prescribed. If that leaves the point no freedom, the drag winds the
    clock forward or back.
    """
    system, tied = pose.system, pose.system.equations.constraints
    assert tied
    resting = np.isin(system.states, list(system.structure.at_rest))
    pose = replace(pose, t=pose.t if tied.prescribe else t0, states=np.where(resting, 0, pose.states))
    pose = pose.assembled({}) if pose.strained().any() else pose
    # A move is a change of each state, and then of the time.
    ways = np.eye(len(resting) + 1)[np.flatnonzero(np.isin(system.states, system.structure.positions))]
    if abs(_slopes(pose, ways, aim)[0]).max() < 1e-4:
        ways = np.eye(len(resting) + 1)[-1:]
    turning = np.isin([*system.states, "t"], turning_states(system))
    for _ in range(_ROUNDS):
        miss, (slopes, moves) = aim.goal - _places(pose, aim)[0], _slopes(pose, ways, aim)
        step = np.linalg.lstsq(slopes.T, miss, rcond=1e-3)[0] @ moves
        step /= max(1, abs(step[turning]).max(initial=0) / _MOST_TURN, abs(step[-1]))
        tried = _shifted(pose, np.outer(_SHARES, step))
        misses = np.where(tried.strained(), np.inf, np.linalg.norm(aim.goal - _places(tried, aim), axis=1))
        best = np.nan_to_num(misses, nan=np.inf).argmin()
        if not misses[best] < (1 - 1e-4) * np.linalg.norm(miss) - 1e-7:
            break
        pose = replace(pose, t=float(np.asarray(tried.t)[best]), states=tried.states[[best]])
    found = _shifted(replace(pose, states=np.where(resting, 0, pose.states)), np.zeros((1, len(turning))))
    return found.states[0], float(pose.t)


def _places(poses: Poses, aim: Aim) -> Floats:
    values = poses.read(aim.names)
    return np.column_stack([values[name] for name in aim.names]) @ aim.projection.T


def _shifted(pose: Poses, moves: Floats) -> Poses:
    """A member for each move, assembled again only if that has strained it, so that a rope may go slack."""
    poses = Poses(pose.system, pose.t + moves[:, -1], pose.states + moves[:, :-1], pose.values.repeat(len(moves), 0))
    return replace(poses, states=np.where(poses.strained()[:, None], poses.assembled({}, 0).states, poses.states))


def _slopes(pose: Poses, ways: Floats, aim: Aim) -> tuple[Floats, Floats]:
    """For a small move in each of the ways: how the point goes, and what is left of the move once it is assembled."""
    probes = _shifted(pose, _PROBE * np.vstack([ways, -ways]))
    ahead, behind = np.split(np.column_stack([_places(probes, aim), probes.states, probes.t]), 2)
    slopes = np.nan_to_num(ahead - behind) / (2 * _PROBE)
    return slopes[:, :2], slopes[:, 2:]
