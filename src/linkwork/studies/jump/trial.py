"""One jump of any model, with its figures and its recording."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.errors import positive, unwarned
from linkwork.model.scene import names_in
from linkwork.model.system import System
from linkwork.solve import readout
from linkwork.solve.api import simulate
from linkwork.solve.outcome import Outcome
from linkwork.solve.requests import still_job
from linkwork.solve.results import endings
from linkwork.studies.jump import anatomy, kimura
from linkwork.studies.jump.flight import MOMENTA
from linkwork.studies.jump.original import exact, paper
from linkwork.studies.jump.original.learner import Gains
from linkwork.studies.jump.plate import Plate

_TORQUES = ("tau1", "tau2", "tau3")


@dataclass(frozen=True)
class Jump:
    figures: dict[str, Any]
    recording: Recording


def _figures(gains: Gains, trials: kimura.Trials, torques: Floats) -> dict[str, object]:
    return {
        "gains": kimura.spelt(gains),
        "jumped": bool(trials.jumped[0]),
        "reason": str(trials.ending[0]),
        **{key: float(getattr(trials, key)[0]) + 0.0 for key in ("t", "vx", "vy")},
        "phi": trials.phi[0].tolist(),
        "peak_torques": abs(torques).max(axis=0).tolist(),
        "flags": [name for name, raised in zip(kimura.FLAGS, trials.flags[0], strict=True) if raised],
    }


def faithful(gains: Gains) -> Jump:
    body, trials = kimura.body(), paper.trials(np.array([gains]))
    table = paper.records(np.array([gains]))[: round(trials.t[0] / paper.STEP) + 1, 0]
    t = np.arange(len(table), dtype=np.float64) * paper.STEP
    names = names_in(body.scene)
    states = np.hstack([table[:, :3] + np.pi / 2, 0 * table[:, :3]])
    shapes = readout.read_states(still_job(body), names, states)
    columns: dict[str, Floats] = dict(zip(["t", *names, *paper.COLUMNS], [t, *shapes.T, *table.T], strict=True))
    figures = _figures(gains, trials, table[: max(1, len(t) - 1), 5:8]) | {"ground_force": columns["ground_force"][-1]}
    return Jump(figures, Recording(body, columns))


def converged(gains: Gains) -> Jump:
    """The recording goes on to the lift-off."""
    trials = exact.trials(np.array([gains]), threads=1)
    values = dict(zip(kimura.GAINS, gains, strict=True))
    times = np.union1d(np.linspace(0, kimura.TIME_LIMIT, 1501), trials.t)
    with unwarned():
        run = simulate(
            exact.system(exact.LIFT_OFF), until=kimura.TIME_LIMIT, times=times, params=values, progress=False
        )
    recording = Recording.of(run, [*paper.COLUMNS, *MOMENTA])
    torques = np.column_stack([recording[name] for name in _TORQUES])[run.t <= max(trials.t[0], run.t[0])]
    lift_off = {"t": run.t_end, "vy": recording["vy"][-1]} if endings(run) == [exact.LIFT_OFF] else None
    return Jump(_figures(gains, trials, torques) | {"lift_off": lift_off}, recording)


def human_jump(jumper: System, values: Mapping[str, float], until: float) -> Jump:
    with unwarned():
        run = simulate(
            jumper, until=until, params=values, progress=False, method="rk45", rtol=1e-7, atol=1e-7, every=0.001
        )
    recording = Recording.of(run, paper.COLUMNS)
    params = {**jumper.params, **values}
    mass = sum(params.get(f"{link}.mass", 0.0) for link in anatomy.LINKS)
    plate = Plate.of(run.t, recording["ground_force"], mass, positive("gravity", params["gravity"]))
    top = int(recording["vy"][run.t <= (plate.lift_off if plate else until)].argmax())
    jumped = bool(plate and plate.speed > 0 and not run.outcome.failed)
    at_the_end = "landed" if jumped else "never left the ground"
    gains = tuple(params[f"plan.{name}"] for name in kimura.GAINS)
    figures = {
        "gains": kimura.spelt(gains),
        "jumped": jumped,
        "reason": at_the_end if run.outcome == Outcome.REACHED_END else endings(run)[0],
        **{key: recording[key][top] for key in ("t", "vx", "vy")},
        "phi": [recording[f"phi{number}"][top] for number in (1, 2, 3)],
        "peak_torques": [abs(recording[name][: top + 1]).max() for name in _TORQUES],
        "height": run["height"][-1],
        "plate": plate and asdict(plate),
    }
    return Jump(figures, recording)
