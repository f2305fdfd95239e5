"""Run a scenario, and write its table, pictures and summary."""

from __future__ import annotations

import importlib.metadata
import platform
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.draw.playback import check_animation
from linkwork.errors import InputError, LinkworkWarning, unknown
from linkwork.files.folder import ResultFolder
from linkwork.files.tables import write_csv
from linkwork.scenario.loading import Scenario, within
from linkwork.scenario.schema import RunSection, located
from linkwork.scenario.source import FORMAT
from linkwork.solve.api import simulate
from linkwork.solve.results import Run
from linkwork.version import __version__


def run_scenario(scenario: Scenario, out: Path, *, progress: bool | None = None) -> dict[str, Any]:
    """Return the summary. A run that breaks down still writes what it had."""
    document = scenario.document
    film = None if document.animation.format == "none" else f"animation.{document.animation.format}"
    folder = ResultFolder(out, filter(None, ["trajectory.csv", "plot.png", film]))
    with within(scenario.name):
        _check_pictures(scenario)
        run = _simulate(scenario, progress)
        summary = _results(run) | provenance(scenario)
    with folder.writing(summary) as aside, within(scenario.name):
        names = ["t", *run.system.states, *run.system.outputs, *run.system.inputs]
        write_csv(aside / "trajectory.csv", names, run[names])
        _draw(scenario, run, aside, film, progress)
    return summary


def provenance(scenario: Scenario) -> dict[str, Any]:
    """What it takes to repeat a result."""
    versions = {name: importlib.metadata.version(name) for name in ("casadi", "llvmlite", "numpy")}
    return {
        "seed": scenario.document.seed,
        "scenario": scenario.document.given(),
        "versions": {"linkwork": __version__, "python": platform.python_version(), **versions},
    }


def _check_pictures(scenario: Scenario) -> None:
    """Refuse a bad name now, not after a long run."""
    system, plot = scenario.system, scenario.document.plot
    known = ["t", *system.states, *system.modes, *system.outputs, *system.positions]
    for key, panels in {"plot.show": plot.show, "plot.phase": plot.phase}.items():
        for panel in panels or ():
            for name in [panel] if isinstance(panel, str) else panel:
                if name not in known:
                    raise located(unknown("name", name, known), key)
    run, animation = scenario.document.run, scenario.document.animation
    if animation.format != "none":
        with within("animation", keyed=True):
            span = abs((run.times[-1] if run.until is None and run.times else run.until or 0) - (run.t0 or 0))
            check_animation(f".{animation.format}", span, animation.fps, animation.speed)


def _simulate(scenario: Scenario, progress: bool | None) -> Run:
    try:
        with warnings.catch_warnings(action="ignore", category=LinkworkWarning):  # The summary has the message.
            return simulate(scenario.system, **scenario.document.run.given(), progress=progress)
    except InputError as error:
        raise located(error, f"run.{error.key}" if error.key in RunSection.model_fields else "start") from None


def _results(run: Run) -> dict[str, Any]:
    results: dict[str, Any] = {
        "format": FORMAT,
        "outcome": run.outcome.name.lower(),
        "message": run.message,
        "t_end": run.t_end,
        "final": dict(zip(run.system.states, run.final.tolist(), strict=True)),
        "method": run._job.settings.method,
        "steps": run.steps,
        "rejected": run.rejected,
    }
    if "energy" in run.system.outputs:
        energy = run["energy"]
        with np.errstate(invalid="ignore"):
            results["energy"] = {"start": energy[0], "end": energy[-1], "drift": np.abs(energy - energy[0]).max()}
    return results


def _draw(scenario: Scenario, run: Run, folder: Path, film: str | None, progress: bool | None) -> None:
    from linkwork.draw.animation import animate
    from linkwork.draw.plots import plot

    document = scenario.document
    with within("plot", keyed=True):
        plot(run, folder / "plot.png", title=document.title, **document.plot.given())
    if film:
        with within("animation", keyed=True):
            options = document.animation.given("format")
            animate(run, folder / film, title=document.title, phase=document.plot.phase, progress=progress, **options)
