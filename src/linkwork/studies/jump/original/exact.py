"""The paper's body and control law, solved to convergence."""

import functools
import math

import casadi as ca
import numpy as np

from linkwork.arrays import Floats
from linkwork.errors import unwarned
from linkwork.model.draft import Draft, column
from linkwork.model.system import System, Trigger
from linkwork.solve.api import ensemble
from linkwork.solve.outcome import Outcome
from linkwork.studies.jump import kimura
from linkwork.studies.jump.kimura import FLAGS, GAINS, Trials

TAKE_OFF, LIFT_OFF = "take-off", "lift-off"


@functools.cache
def system(last: str = TAKE_OFF) -> System:
    """It stops at the event `last`. Take-off is the paper's: the peak of vy. At lift-off the ground's force is zero."""
    draft = Draft.of(kimura.body())
    values = draft.names()
    for number, gains in enumerate(((300, 150), (300, 0), (250, 0)), start=1):
        p = draft.param(f"P{number}", gains[0], "N*m/rad")
        d = draft.param(f"D{number}", gains[1], "N*s")
        draft.connect(f"tau{number}", kimura.torque(p, d, values[f"phi{number}"], values["vx"]))
    values = draft.names()
    errors = [values[f"phi{number}"] - math.pi / 2 for number in (1, 2, 3)]
    draft.output("posture_error", sum(map(ca.fabs, errors)), "rad")
    draft.output("direction_error", ca.fabs(values["vx"]) / (ca.fabs(values["vy"]) + 1e-100))
    draft.output("largest_torque", ca.norm_inf(column(values[f"tau{number}"] for number in (1, 2, 3))), "N*m")
    draft.stop_when(kimura.TOO_STRONG, draft.outputs["largest_torque"] - kimura.MOST_TORQUE)
    for name, level in {TAKE_OFF: kimura.WEIGHT, LIFT_OFF: 0.0}.items():
        condition = ca.fmax(values["ground_force"] - level, -kimura.WEIGHT * values["vy"])  # Only on the way up.
        draft.events.append((Trigger(name, direction=-1, stop_after=int(name == last)), condition, None))
        if name == last:
            break
    for name, excess in zip(FLAGS, (errors[0], -errors[1], errors[2], -values["vx"]), strict=True):
        draft.events.append((Trigger(name, direction=1), excess, None))
    return draft.finish()


def trials(gains: Floats, *, rtol: float = 1e-9, threads: int | None = None) -> Trials:
    params = dict(zip(GAINS, gains.T, strict=True))
    with unwarned():
        runs = ensemble(
            system(), until=kimura.TIME_LIMIT, params=params, progress=False, rtol=rtol, atol=rtol, threads=threads
        )
    ending = np.where(runs.outcome == Outcome.REACHED_END, kimura.OUT_OF_TIME, kimura.BROKE_DOWN).astype("U12")
    ending[runs.events[TAKE_OFF].member] = kimura.JUMPED
    ending[runs.events[kimura.TOO_STRONG].member] = kimura.TOO_STRONG
    flags = np.zeros((len(gains), len(FLAGS)), dtype=bool)
    for number, name in enumerate(FLAGS):
        flags[runs.events[name].member, number] = True
    vx, vy = runs[["vx", "vy"]].T
    return Trials(ending, runs.t_end, vx, vy, runs.final[:, :3] - math.pi / 2, flags)
