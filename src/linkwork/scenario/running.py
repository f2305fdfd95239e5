"""Run a scenario, and write its table, pictures and summary."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.analysis.lyapunov import separations
from linkwork.analysis.trust import Trust, checked_accuracy, trust
from linkwork.control.solving import solves
from linkwork.draw.playback import MOST_RUNS, check_animation
from linkwork.errors import InputError, unknown, unwarned
from linkwork.files.folder import ResultFolder, versions
from linkwork.files.writing import write_csv
from linkwork.model.system import Floats
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import located, within
from linkwork.scenario.schema import RunSection
from linkwork.scenario.source import FORMAT
from linkwork.solve.api import ensemble, simulate
from linkwork.solve.results import Run, Runs
from linkwork.units import to_si

_MOST_LISTED, _MOST_TWIN_ROWS = 1000, 5000


def run_scenario(scenario: Scenario, out: Path, *, progress: bool | None = None) -> dict[str, Any]:
    """Return the summary. A run that breaks down still writes what it had."""
    document = scenario.document
    film = None if document.animation.format == "none" else f"animation.{document.animation.format}"
    folder = ResultFolder(
        out, filter(None, ["trajectory.csv", "plot.png", film, "twins.csv" if document.twins else None])
    )
    with within(scenario.name):
        check_pictures(scenario)
        with within("trust", keyed=True):
            accuracy = checked_accuracy(document.trust.accuracy, len(scenario.system.states))
        with within("twins", keyed=True):
            starts = _twin_starts(scenario)
        run, twins = _simulate(scenario, starts, progress)
        results, verdict = _results(run), None if run.outcome.failed else trust(run, accuracy, progress=progress)
        summary = results | {"trust": verdict and _trust_summary(verdict)} | provenance(scenario)
    with folder.writing(summary) as aside, within(scenario.name):
        names = ["t", *run.system.tabled]
        write_csv(aside / "trajectory.csv", names, run[names])
        if twins:
            apart = separations(twins.x[: 1 + _MOST_LISTED // 10])
            write_csv(
                aside / "twins.csv",
                ["t", *(f"separation{n + 2}" for n in range(len(apart)))],
                np.vstack([twins.t, apart]).T,
            )
        _draw(scenario, twins or run, verdict, aside, film, progress)
    return summary


def provenance(scenario: Scenario) -> dict[str, Any]:
    """What it takes to repeat a result."""
    return {"seed": scenario.document.seed, "scenario": scenario.document.given(), "versions": versions()}


def solves_in_words(name: str, work: dict[str, Any]) -> str:
    times = f"{work['mean'] * 1e3:.2g} ms on average, and {work['p99'] * 1e3:.2g} ms at the 99th percentile"
    return f"{name} solved {work['count']:,} problems, in {times}; {work['failed']:,} failed and used the fallback."


def check_pictures(scenario: Scenario) -> None:
    """Refuse a bad name now, not after a long run."""
    system, plot = scenario.system, scenario.document.plot
    known = system.names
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


def _twin_starts(scenario: Scenario) -> dict[str, Floats] | None:
    system, twins = scenario.system, scenario.document.twins
    if twins is None:
        return None
    if twins.state not in system.states:
        raise unknown("state", twins.state, system.states, key="state")
    if not 2 <= twins.count <= MOST_RUNS:
        raise InputError(f"count must be from 2 to {MOST_RUNS:,}, but is {twins.count:,}.", key="count")
    twins.apart = to_si("apart", twins.apart, system.units.get(twins.state, ""))
    return {twins.state: system.defaults[twins.state] + twins.apart * np.arange(twins.count)}


def _simulate(scenario: Scenario, starts: dict[str, Floats] | None, progress: bool | None) -> tuple[Run, Runs | None]:
    """The scenario's own run; and its twins, the first of which is that run again."""
    system, options = scenario.system, scenario.document.run.given()
    try:
        with unwarned():  # The summary has the message.
            run = simulate(system, **options, progress=progress)
            options |= {
                "every": None,
                "times": run.t[:: 1 + len(run.t) // _MOST_TWIN_ROWS],
                "until": run._job.settings.until,
            }
            return run, ensemble(system, starts, **options, progress=progress) if starts else None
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
        "events": {name: {"count": len(log.t), "t": log.t[:_MOST_LISTED].tolist()} for name, log in run.events.items()},
    }
    if worked := solves(run.system):
        results["solves"] = {name: asdict(each) for name, each in worked.items()}
    if "energy" in run.system.outputs:
        energy = run["energy"]
        with np.errstate(invalid="ignore"):
            results["energy"] = {"start": energy[0], "end": energy[-1], "drift": np.abs(energy - energy[0]).max()}
    return results


def _trust_summary(verdict: Trust) -> dict[str, Any]:
    """With the largest error so far at twenty moments."""
    worst, way = np.maximum.accumulate(verdict.error.max(axis=1)), np.sign(verdict.t[-1] - verdict.t[0])
    moments = np.linspace(verdict.t[0], verdict.t[-1], 21)[1:]
    return {
        "accuracy": verdict.accuracy.tolist() if np.ptp(verdict.accuracy) else verdict.accuracy[0],
        "horizon": verdict.horizon,
        "whole": verdict.whole,
        "message": verdict.message,
        "t": moments.tolist(),
        "error": worst[np.searchsorted(verdict.t * way, moments * way, side="right") - 1].tolist(),
    }


def _draw(
    scenario: Scenario, run: Run | Runs, verdict: Trust | None, folder: Path, film: str | None, progress: bool | None
) -> None:
    from linkwork.draw.animation import animate
    from linkwork.draw.plots import plot

    document = scenario.document
    with within("plot", keyed=True):
        plot(
            run,
            folder / "plot.png",
            title=document.title,
            trust=verdict,
            separation=bool(document.twins),
            **document.plot.given(),
        )
    if film:
        with within("animation", keyed=True):
            options = document.animation.given("format")
            animate(run, folder / film, title=document.title, phase=document.plot.phase, progress=progress, **options)
