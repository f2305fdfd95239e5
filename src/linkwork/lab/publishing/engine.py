"""All that a published page needs to run one loop by itself. `page/engine/` reads it."""

from collections.abc import Callable
from typing import Any

import casadi as ca
import numpy as np

from linkwork.analysis.measures import MARGIN, flip_measure, turn_of
from linkwork.files.writing import heading_of
from linkwork.lab import dragging, exhibit
from linkwork.lab.exhibit import Exhibit, Loop
from linkwork.model.draft import Draft
from linkwork.model.names import is_hidden
from linkwork.model.system import System
from linkwork.solve.backends import portable
from linkwork.solve.outcome import Outcome
from linkwork.solve.settings import RTOL
from linkwork.solve.stepper import stepping_job

_TIME_UNIT = "(time unit)"

CONSTANTS = {
    "outcomes": {each.value: each.name for each in Outcome},
    "user": exhibit.USER,
    "steer": exhibit.STEER,
    "apart": exhibit.APART,
    "mostSteps": exhibit.MOST_STEPS,
    "foreseen": exhibit.FORESEEN,
    "rtol": exhibit.RTOL,
    "atol": exhibit.ATOL,
}


def begun(shown: Exhibit, loop: Loop) -> Callable[[], dict[str, Any]]:
    """As a function that waits for its kernels, so that all the loops compile at once."""
    job = stepping_job(loop.system, shown.period, t0=shown.t0, **shown.solver)
    system, kernels = job.system, {"stepping": portable.stepping(job, shown.period, loop.names)}
    plan = _plan(shown, loop, system) | {"start": job.starts[0].tolist()}
    if system.equations.constraints:
        kernels["closure"], plan["closure"] = portable.closing(job)
    if system.equations.memory is not None:
        kernels["memory"] = portable.evaluating(system, system.equations.memory)
    if loop.description["mappable"]:
        kernels["flips"], plan["map"] = _flips(system)
    return lambda: plan | {"kernels": {name: finished() for name, finished in kernels.items()}}


def _plan(shown: Exhibit, loop: Loop, system: System) -> dict[str, Any]:
    structure, tied, plant = system.structure, system.equations.constraints, shown.plant
    tabled = [name for name in loop.names if not is_hidden(name)]
    resting = list(plant.structure.at_rest) if plant.scene else []
    free = [name for name in plant.states if name not in resting]
    return {
        "period": shown.period,
        "t0": shown.t0,
        "twins": loop.twins,
        "push": shown.push,
        "plantSize": len(plant.states),
        "modes": system.modes,
        "valueCount": len(system.values),
        "events": system.events,
        "csv": {"heading": heading_of(tabled), "names": tabled},
        "resting": resting,
        "movable": plant.structure.positions if tied and plant.scene else free,
        "turning": dragging.turning_states(plant) if plant.scene else [],
        "swinging": {angle: structure.motion_of[angle] for angle in structure.swinging},
        "prescribed": bool(tied and tied.prescribe),
        "looseModes": structure.loose_modes,
        "judgedModes": structure.judged_modes,
        "seeds": structure.seeds,
        "timings": structure.timings,
    }


def _flips(system: System) -> tuple[portable.Portable, dict[str, Any]]:
    """The measure of `flip_map`, with its unit of time as an output so that it follows the sliders."""
    from linkwork.draw.chaos import flip_pixels
    from linkwork.lab.flips import HORIZON, MOST_STEPS

    pendulum = system.structure.pendulum
    measure = flip_measure(system, dict.fromkeys(pendulum or (), 1.0), 0.0)
    draft = Draft.of(measure.system)
    draft.output(_TIME_UNIT, ca.sqrt(draft.params[pendulum.length] / draft.params[pendulum.gravity]) if pendulum else 1)
    job = stepping_job(flipping := draft.finish(), 1.0, method="dop853", atol=RTOL)
    times = np.append(np.geomspace(1, HORIZON, 254), [np.inf, np.nan])
    return portable.stepping(job, 1.0, [_TIME_UNIT, MARGIN]), {
        "horizon": HORIZON,
        "mostSteps": MOST_STEPS,
        "timeUnit": _TIME_UNIT,
        "margin": MARGIN if MARGIN in flipping.outputs else None,
        "inputs": system.inputs,
        "turns": {angle: turn_of(angle) for angle in measure.turning},
        "flips": measure.events,
        "colours": flip_pixels(times, HORIZON).tobytes(),  # The last two are for no flip, and for a breakdown.
    }
