"""Run a scenario, and write its table, pictures and summary."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from linkwork.analysis.lyapunov import separations
from linkwork.analysis.trust import Trust, checked_accuracy, trust
from linkwork.assistant import Assistant
from linkwork.control.controllers.online_optimiser import solves
from linkwork.draw.playback import MOST_RUNS
from linkwork.errors import InputError, OutcomeWarning, require_known, unwarned, warn
from linkwork.files.writing import write_columns, write_csv
from linkwork.scenario.commands.gaps import largest_gaps
from linkwork.scenario.commands.ignored import because, warn_of_ignored
from linkwork.scenario.commands.pictures import animating, check_pictures, plotting
from linkwork.scenario.commands.summaries import Announce, result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import among, within
from linkwork.scenario.schema.commands import RunSection
from linkwork.solve.api import ensemble, simulate
from linkwork.solve.assemble import assemble
from linkwork.solve.results import Run, Runs
from linkwork.units import to_si

_MOST_LISTED, _MOST_TWIN_ROWS = 1000, 5000


def run_scenario(
    scenario: Scenario,
    out: Path,
    *,
    progress: bool | None = None,
    announce: Announce | None = None,
    assistant: Assistant | None = None,
) -> dict[str, Any]:
    """Return the summary. A run that breaks down still writes what it had."""
    document = scenario.document
    names = ["trajectory.csv", "plot.png", document.animation.file, "twins.csv" if document.twins else None]
    folder = result_folder("run", scenario, out, filter(None, names))
    with within(scenario.name):
        check_pictures(scenario)
        warn_of_ignored(scenario, "run", unread=because("there is no --firmware", ["wiring"]))
        if document.plot.exposure and document.plot.show:
            warn("plot.show has no effect, since an exposure has no panels. Leave out one of the two.")
        with within("trust", keyed=True):
            accuracy = checked_accuracy(document.trust.accuracy, len(scenario.system.states))
        with within("twins", keyed=True):
            scenario = _with_twins_in_si(scenario)
        run, twins = _simulate(scenario, progress)
        results = _results(run) | ({"controller": scenario.loops.chosen} if scenario.loops.rivals else {})
        verdict = None if run.outcome.failed else trust(run, accuracy, progress=progress)
        summary = summary_of(scenario, results | {"trust": verdict and _trust_summary(verdict)})
    if announce:
        announce(summary)
    with folder.writing(summary) as aside, within(scenario.name):
        plot = plotting(scenario, twins or run, aside, trust=verdict, separation=bool(twins))
        with (assistant or Assistant()).doing(plot):
            _write_tables(run, twins, aside)
            animating(scenario, twins or run, aside, progress=progress)()
    return summary


def _write_tables(run: Run, twins: Runs | None, folder: Path) -> None:
    columns = ["t", *run.system.tabled]
    write_csv(folder / "trajectory.csv", columns, run[columns])
    if twins:
        apart = enumerate(separations(twins.x[: 1 + _MOST_LISTED // 10]), start=2)
        write_columns(folder / "twins.csv", {"t": twins.t} | {f"separation{n}": each for n, each in apart})


def _with_twins_in_si(scenario: Scenario) -> Scenario:
    system, twins = scenario.system, scenario.document.twins
    if twins is None:
        return scenario
    require_known("state", [twins.state], system.states, key="state")
    if not 2 <= twins.count <= MOST_RUNS:
        raise InputError.of("count", f"must be from 2 to {MOST_RUNS:,}, but is {twins.count:,}.")
    apart = to_si("apart", twins.apart, system.units.get(twins.state, ""))
    if system.equations.constraints:
        last = system.defaults[twins.state] + apart * (twins.count - 1)
        try:
            assemble(system, {twins.state: last}, t0=scenario.document.run.t0 or 0)
        except InputError:
            problem = f'is "{twins.state}", which the constraints do not let reach {last:.9g} for the last twin.'
            raise InputError.of("state", f"{problem} Choose a state that is free, or bring them closer.") from None
    return scenario.replaced(twins=twins.replaced(apart=apart))


def _simulate(scenario: Scenario, progress: bool | None) -> tuple[Run, Runs | None]:
    """The scenario's own run; and its twins, the first of which is that run again."""
    system, twins = scenario.system, scenario.document.twins
    options = scenario.document.run.given()
    with among("run", RunSection.model_fields, "start"), unwarned(OutcomeWarning):  # The summary has the message.
        run = simulate(system, progress=progress, **options)
        if not twins:
            return run, None
        starts = {twins.state: system.defaults[twins.state] + float(twins.apart) * np.arange(twins.count)}
        times = run.t[:: 1 + len(run.t) // _MOST_TWIN_ROWS]
        options |= {"every": None, "times": times, "until": run.settings.until}
        return run, ensemble(system, starts, progress=progress, **options)


def _results(run: Run) -> dict[str, object]:
    results: dict[str, object] = {
        "outcome": run.outcome.name.lower(),
        "message": run.message,
        "t0": run.settings.t0,
        "t_end": run.t_end,
        "final": dict(zip(run.system.states, run.final.tolist(), strict=True)),
        "method": run.settings.method,
        "steps": run.steps,
        "rejected": run.rejected,
        "events": {name: {"count": len(log.t), "t": log.t[:_MOST_LISTED].tolist()} for name, log in run.events.items()},
    }
    if worked := solves(run.system):
        results["solves"] = {name: asdict(each) for name, each in worked.items()}
    if gaps := largest_gaps(run):
        results["gaps"] = gaps
    if output := run.system.structure.energy:
        energy = run[output]
        with np.errstate(invalid="ignore"):
            results["energy"] = {"start": energy[0], "end": energy[-1], "drift": np.abs(energy - energy[0]).max()}
    return results


def _trust_summary(verdict: Trust) -> dict[str, object]:
    """With the largest error so far at twenty moments."""
    worst = np.maximum.accumulate(verdict.error.max(axis=1))
    way = np.sign(verdict.t[-1] - verdict.t[0])
    moments = np.linspace(verdict.t[0], verdict.t[-1], 21)[1:]
    return {
        "accuracy": verdict.accuracy.tolist() if np.ptp(verdict.accuracy) else verdict.accuracy[0],
        "horizon": verdict.horizon,
        "whole": verdict.whole,
        "message": verdict.message,
        "t": moments.tolist(),
        "error": worst[np.searchsorted(verdict.t * way, moments * way, side="right") - 1].tolist(),
    }
