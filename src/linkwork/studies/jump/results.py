"""`linkwork jump`: one trial, one learner or the whole study, with its files."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from linkwork.arrays import Floats
from linkwork.errors import InputError, listing, not_negative, unknown, warn
from linkwork.files.folder import ResultFolder, versions
from linkwork.files.tables.record import summarised
from linkwork.files.writing import write_columns, write_records
from linkwork.model.names import matching
from linkwork.model.system import System
from linkwork.scenario.source import FORMAT
from linkwork.studies.jump import kimura, study
from linkwork.studies.jump.original import learner, paper
from linkwork.studies.jump.plate_file import read_plate
from linkwork.studies.jump.trial import Jump, human_jump
from linkwork.units import GRAVITY, to_si

_FILES = ["trajectory.csv", "jump.png", "animation.gif", "learning.png", "study.csv", "overlay.png"]
_FOR_HUMAN = {"start", "mass", "height", "delay", "stiff_foot", "force_plate", "set"}
_FOR_LEARNER = {"weights", "step_weights", "start_gains"}
_GENERATIONS, _MOST_BUDGET = 30, 10_000
_PLATE = "force_plate."  # Before an option of its table, in --set.


@dataclass
class _Found:
    summary: dict[str, Any]
    jump: Jump | None = None
    measured: tuple[Floats, Floats] | None = None
    # The arguments of plot_history; and the jumps to overlay.
    learning: tuple[str, Sequence[int], Mapping[str, tuple[ArrayLike, float | None]]] | None = None
    distinct: dict[str, Jump] = field(default_factory=dict)


def jump(model: str, options: Mapping[str, Any], out: Path, *, pictures: bool, progress: bool | None) -> dict[str, Any]:
    """`options` has those of the command's that were given."""
    if model not in (*study.MODELS, "human"):
        raise unknown("model", model, [*study.MODELS, "human"])
    conflicts = {
        f"--model {model}": _FOR_LEARNER | {"study"} if model == "human" else _FOR_HUMAN,
        "--gains": _FOR_LEARNER | {"study", "budget"} if "gains" in options else set(),
        "--study": {"weights", "step_weights"} if "study" in options else set(),
    }
    for cause, barred in conflicts.items():
        if clashing := sorted(barred & options.keys()):
            raise InputError(f"--{clashing[0].replace('_', '-')} does not go with {cause}. Leave one of them out.")
    if not_negative("budget", options.get("budget", 0)) > _MOST_BUDGET:
        raise InputError(f"budget is {options['budget']:,}, and the limit is {_MOST_BUDGET:,}.")
    if "seed" in options and (model != "human" or "gains" in options or options.get("budget") == 0):
        warn("--seed has no effect: only the learning of --model human is random.")
    plates = [Path(options["force_plate"])] if "force_plate" in options else []
    folder = ResultFolder(out, _FILES, command="jump", inputs=plates)
    found = _human(options, progress) if model == "human" else _kimura(study.MODELS[model], options)
    summary = {"format": FORMAT, "model": model, **found.summary, "options": dict(options), "versions": versions()}
    with folder.writing(summary) as aside:
        if found.jump:
            write_columns(
                aside / "trajectory.csv", {name: found.jump.recording[name] for name in ("t", *paper.COLUMNS)}
            )
        if "cells" in summary:
            write_records(aside / "study.csv", [_flat(cell) for cell in summary["cells"]])
        if pictures:
            _draw(found, aside, f"{model}: gains {summary.get('gains')}", progress)
    return summary


def _flat(cell: dict[str, Any]) -> dict[str, object]:
    listed = {key: " ".join(f"{x:g}" for x in cell[key]) for key in ("weights", "step_weights")}
    return {key: x for key, x in (cell | listed).items() if key != "goals_met"} | cell["goals_met"]


def _weights(key: str, text: str) -> learner.Weights:
    try:
        weights = tuple(map(float, re.split(r"[\s,]+", text.strip(" ()"))))
    except ValueError:
        weights = ()
    if len(weights) != 3 or not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise InputError(
            f'--{key} must be three numbers, not below zero nor all zero, as in "2 1 1", but is "{text:.100}".'
        )
    return weights


def _kimura(model: study.Model, options: Mapping[str, Any]) -> _Found:
    if "gains" in options:
        done = model.jump(kimura.parse_gains(options["gains"]))
        return _Found(done.figures, done)
    start = kimura.parse_gains(options["start_gains"]) if "start_gains" in options else learner.START
    budget = options.get("budget", learner.BUDGET)
    if "study" in options:
        results, distinct = study.study(model, start, budget)
        return _Found(results, distinct=distinct)
    weights = (_weights(key.replace("_", "-"), options.get(key, "1 1 1")) for key in ("weights", "step_weights"))
    pupil = learner.Learner(next(weights), next(weights), start, budget)
    learner.teach([pupil], model.trials, model.pi)
    done = model.jump(pupil.current.gains)
    counts, steps = zip(*pupil.history, strict=True)
    goals = {
        "posture error (°)": ("posture", learner.POSTURE_GOAL),
        "direction error": ("direction", learner.DIRECTION_GOAL),
        "vy (m/s)": ("vy", learner.SPEED_GOAL),
    }
    curves = {
        label: ([getattr(x, key) if x.jumped else math.nan for x in steps], goal)
        for label, (key, goal) in goals.items()
    }
    return _Found(done.figures | {"learning": study.outcome(pupil)}, done, learning=("trials", counts, curves))


def _human(options: Mapping[str, Any], progress: bool | None) -> _Found:
    from linkwork.studies.jump import human

    units = {"mass": "kg", "height": "m", "delay": "s"}
    body = {key: to_si(key, options[key], unit) for key, unit in units.items() if key in options}
    reading = {key.removeprefix(_PLATE): x for key, x in options.get("set", {}).items() if key.startswith(_PLATE)}
    if reading and "force_plate" not in options:
        raise InputError(f"--set {_PLATE}{min(reading)} is for --force-plate, which is not given.")
    measured = read_plate(options["force_plate"], reading) if "force_plate" in options else None
    if measured:
        body.setdefault("mass", measured[0].weight / GRAVITY)
    jumper = human.system(options.get("start", "squat"), toe="stiff_foot" not in options, **body)
    values, found = _given_values(jumper, options), _Found({})
    if "gains" not in options and (generations := options.get("budget", _GENERATIONS)):
        seed = options.get("seed", 0)
        tuned = human.learn(jumper, params=values, generations=generations, seed=seed, progress=progress)
        values |= tuned.values
        keys = ("values", "initial_cost", "cost", "interrupted")
        found.summary = {"learning": {key: getattr(tuned, key) for key in keys}}
        found.learning = "generations", range(len(tuned.history)), {"cost (m)": (tuned.history, None)}
    found.jump = human_jump(jumper, values, human.UNTIL)
    found.summary = found.jump.figures | found.summary
    if measured:
        plate, record, force = measured
        found.summary |= {"measured": asdict(plate)} | summarised([record])
        found.measured = record.t - plate.lift_off + (found.summary["plate"] or {"lift_off": 0.6})["lift_off"], force
    return found


def _given_values(jumper: System, options: Mapping[str, Any]) -> dict[str, float]:
    """Those of --set and --gains."""
    given = [(key, x) for key, x in options.get("set", {}).items() if not key.startswith(_PLATE)]
    changes = {name: x for pattern, x in given for name in matching("parameter", pattern, jumper.params)}
    values = {name: jumper.checked(name, to_si(name, x, jumper.units.get(name, ""))) for name, x in changes.items()}
    gains = kimura.parse_gains(options["gains"]) if "gains" in options else ()
    planned = {f"plan.{name}": x for name, x in zip(kimura.GAINS, gains, strict=False)}
    if both := [name for name in values if name in planned]:
        warn(f"setting {listing(both)} has no effect: --gains gives all six gains.")
    return values | planned


def _draw(found: _Found, folder: Path, title: str, progress: bool | None) -> None:
    from linkwork.draw.history import plot_history
    from linkwork.draw.scene.animation import animate
    from linkwork.studies.jump import pictures

    if found.learning:
        plot_history(folder / "learning.png", *found.learning)
    if recordings := {gains: each.recording for gains, each in found.distinct.items()}:
        pictures.plot_overlay(folder / "overlay.png", recordings, f"The {len(recordings)} distinct learned jumps")
    if found.jump and (end := found.jump.recording["t"][-1]):
        pictures.plot_jump(folder / "jump.png", found.jump.recording, title, found.measured)
        animate(found.jump.recording, folder / "animation.gif", speed=0.5 if end > 0.5 else 0.05, progress=progress)
