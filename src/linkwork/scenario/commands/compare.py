"""Compare a scenario's controllers, and write the tables, the pictures and the report."""

import collections
import math
from pathlib import Path
from typing import Any

import casadi as ca
import numpy as np

from linkwork.assistant import Assistant
from linkwork.control.metrics.performance import controlled_inputs
from linkwork.errors import InputError, listing, plural, warn
from linkwork.files.folder import to_json
from linkwork.files.page import Page
from linkwork.files.writing import write_columns, write_records
from linkwork.model.draft import Expression
from linkwork.model.expressions.parser import parse
from linkwork.model.names import as_names
from linkwork.model.system import System
from linkwork.scenario.build.loops import NO_CONTROLLER
from linkwork.scenario.commands.conditions import conditions
from linkwork.scenario.commands.pictures import animating, check_pictures, is_quick_gif, plotting
from linkwork.scenario.commands.ranking import CONFIDENCE, common_trials, verdict
from linkwork.scenario.commands.summaries import Announce, result_folder, solves_in_words, summary_of
from linkwork.scenario.commands.trials import (
    SCORES,
    Sweep,
    Trials,
    independent_trials,
    resolved,
    section_of,
    swept,
    warn_of_ignored_changes,
)
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.solve.outcome import Outcome
from linkwork.solve.results import endings

MOST_RIVALS, _BASELINE = 15, "no control"


def compare_scenario(
    scenario: Scenario,
    out: Path,
    *,
    progress: bool | None = None,
    announce: Announce | None = None,
    assistant: Assistant | None = None,
) -> dict[str, Any]:
    """Return the summary."""
    document, rivals = scenario.document, scenario.loops.rivals
    with within(scenario.name):
        scenario = resolved(scenario)
        if len(rivals) > MOST_RIVALS:
            raise InputError(f"there are {len(rivals)} controllers to compare, and the limit is {MOST_RIVALS}.")
        check_pictures(scenario)
    film = document.animation.file
    names = ["comparison.csv", "trials.csv", "plot.png", "report.html", film]
    folder = result_folder(
        "compare", scenario, out, filter(None, names + ["held.csv", "held.png"] * bool(section_of(scenario).sweep))
    )
    with within(scenario.name):
        entrants = (*rivals, NO_CONTROLLER)
        trials = dict(zip(entrants, Trials.of(scenario, entrants, progress), strict=True))
        _warn_of_ignored(scenario)
        results = _results(scenario, trials) | {"sweep": swept(scenario, progress)}
    summary = summary_of(scenario, results)
    if announce:
        announce(summary)
    labelled = dict(zip([*rivals, _BASELINE], trials.values(), strict=True))
    with folder.writing(summary) as aside, within(scenario.name):
        _write_tables(aside, summary, labelled)
        _draw(scenario, aside, summary, labelled, progress, assistant or Assistant())
        _write_report(aside, summary, film)
    return summary


def _warn_of_ignored(scenario: Scenario) -> None:
    wanted = section_of(scenario)
    if wanted.sweep is None and (wanted.values or wanted.step):
        warn("compare.values and compare.step have no effect without compare.sweep. Say which number to sweep.")
    if wanted.sweep and wanted.values and wanted.step:
        warn("compare.step has no effect beside compare.values. Leave out one of the two.")
    warn_of_ignored_changes(scenario)


def _results(scenario: Scenario, trials: dict[str, Trials]) -> dict[str, object]:
    wanted, rivals = section_of(scenario), scenario.loops.rivals
    successes = {name: each.scores.held for name, each in trials.items()}
    (scored, common), independent = common_trials(successes), independent_trials(trials.values())
    *rows, bare = (
        each.summary(_BASELINE if name == NO_CONTROLLER else name, common & (name in scored), independent)
        for name, each in trials.items()
    )
    system = trials[rivals[0]].job.system
    unit = unit_of_error(str(wanted.error), system)
    efforts = dict.fromkeys(system.units.get(name, "") for name in controlled_inputs(system))
    return {
        "controllers": rows,
        "uncontrolled": bare,
        "trials": wanted.trials,
        "scored_trials": int(common.sum()),
        "error": wanted.error,
        "units": {"error": unit, "effort": listing(efforts)},
        "shown": _most_telling([trials[name] for name in rivals]),
        "conditions": conditions(scenario),
        "verdict": verdict(rows, bare, unit, successes, independent),
    }


def unit_of_error(error: str, system: System) -> str:
    """That of a name which the error adds or subtracts as it is. A multiple or a function of one has no known unit."""
    if error in system.names:
        return system.units.get(error, "")
    symbols = collections.defaultdict[str, Expression](lambda: ca.SX.sym("s"))
    value = ca.SX(parse(error, None, {"t", *system.names, *system.units}, symbols.__getitem__))
    slopes = {name: ca.jacobian(value, symbol) for name, symbol in symbols.items()}
    terms = [name for name, slope in slopes.items() if slope.is_constant() and abs(float(ca.evalf(slope))) == 1]
    return next(filter(None, map(system.units.get, terms)), "")


def _most_telling(trials: list[Trials]) -> int:
    """The first trial that some succeeded in and some did not; or else the first of all."""
    held = np.array([each.scores.held for each in trials])
    return int((held.any(axis=0) & ~held.all(axis=0)).argmax())


def _share(share: float, interval: list[float]) -> str:
    """Only all is 100%, and only none is 0%."""
    percent = f"{share * 100:.3g}" if not 0.999 < share < 1 else ">99.9"
    return f"{percent}% ({math.floor(interval[0] * 100)}-{math.ceil(interval[1] * 100)})"


def table_of(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The titles and rows, for people to read."""
    error, effort = (f" ({unit})" if unit else "" for unit in summary["units"].values())
    titles = ["controller", "succeeded", "survival (s)", f"RMS error{error}", f"peak{error}", f"effort{effort}"]
    rows = [
        [
            each["name"],
            _share(each["held"], each["held_interval"]),
            *("-" if each[key] is None else f"{each[key]:.3g}" for key in ("survival", *SCORES)),
            "-" if each is summary["uncontrolled"] else f"{each['operations']:,}",
            listing(f"{number:,} {cause}" for cause, number in each["ends"].items()),
        ]
        for each in (*summary["controllers"], summary["uncontrolled"])
    ]
    return [*titles, "saturated (s)", "operations", "failures"], rows


def table_notes(summary: dict[str, Any]) -> list[str]:
    notes = [f"In brackets is the {CONFIDENCE:.0%} confidence interval (Wilson's)."]
    if trials := summary["scored_trials"]:
        notes.append(f"Error, effort and saturation are over the {plural(trials, 'trial')} that no scored row failed.")
    if any(each["rms"] is None for each in (*summary["controllers"], summary["uncontrolled"])):
        notes.append("A row with dashes failed too often to be scored.")
    return notes


def sweep_table(sweep: Sweep) -> tuple[list[str], list[list[str]]]:
    """A row for each value."""
    columns = [list(map(_share, shares, sweep["intervals"][name])) for name, shares in sweep["held"].items()]
    title = f"{sweep['name']} ({sweep['unit']})" if sweep["unit"] else sweep["name"]
    return [title, *sweep["held"]], [[f"{x:g}", *cells] for x, *cells in zip(sweep["values"], *columns, strict=True)]


def solver_lines(summary: dict[str, Any]) -> list[str]:
    return [solves_in_words(each["name"], each["solves"]) for each in summary["controllers"] if each["solves"]]


def _write_tables(folder: Path, summary: dict[str, Any], trials: dict[str, Trials]) -> None:
    rows = [*summary["controllers"], summary["uncontrolled"]]
    keys = ("name", "held", "survival", *SCORES, "operations", "broken")
    flat = [
        {key: row[key] for key in keys} | dict(zip(("held_lower", "held_upper"), row["held_interval"], strict=True))
        for row in rows
    ]
    write_records(folder / "comparison.csv", flat)
    records = [
        {"name": name, "trial": number, "end": end} | each.record(number)
        for name, each in trials.items()
        for number, end in enumerate(endings(each.runs))
    ]
    write_records(folder / "trials.csv", records)
    if sweep := summary["sweep"]:
        write_columns(folder / "held.csv", {sweep["name"]: sweep["values"]} | sweep["held"])


def _draw(
    scenario: Scenario,
    folder: Path,
    summary: dict[str, Any],
    trials: dict[str, Trials],
    progress: bool | None,
    assistant: Assistant,
) -> None:
    wanted = scenario.document.plot
    runs = [each.runs.member(summary["shown"]) for each in trials.values()]
    labels = [
        name if run.outcome == Outcome.REACHED_END else f"{name} (failed at {run.t_end:.3g} s)"
        for name, run in zip(trials, runs, strict=True)
    ]
    # What only some loops have, such as "pid.i", is left out.
    shared = set.intersection(*(set(run.system.names) for run in runs))
    panels = [kept for panel in wanted.show or () if (kept := [name for name in as_names(panel) if name in shared])]
    both = {
        "phase": wanted.phase if shared.issuperset(wanted.phase or ()) else None,
        "title": f"{scenario.title}: trial {summary['shown']}",
    }
    # Without control it may run away, and would then flatten the other curves.
    plot = plotting(scenario, runs[:-1], folder, show=panels or None, labels=labels[:-1], exposure=False, **both)
    film = animating(scenario, runs, folder, side_by_side=True, labels=labels, progress=progress, **both)
    # The assistant has loaded Matplotlib by now, so it should take the longer work. But it can show no progress.
    theirs, ours = (film, plot) if is_quick_gif(scenario, len(runs)) else (plot, film)
    with assistant.doing(theirs):
        ours()
    if sweep := summary["sweep"]:
        from linkwork.draw.success_rates import plot_shares

        plot_shares(
            folder / "held.png", sweep["name"], sweep["unit"], sweep["values"], sweep["held"], sweep["intervals"]
        )


def _write_report(folder: Path, summary: dict[str, Any], film: str | None) -> None:
    page = Page(summary["scenario"].get("title", "Controllers compared"))
    page.heading("Conditions")
    page.definitions(summary["conditions"])
    page.heading("Verdict")
    page.bullets(summary["verdict"])
    page.heading("Scores")
    page.table(*table_of(summary))
    page.paragraph(
        f"{' '.join(table_notes(summary))} Each is a mean, but for the peak, which is the largest. "
        "The effort is the RMS of the command, and the operations are those of one sample."
    )
    for line in solver_lines(summary):
        page.paragraph(line)
    if sweep := summary["sweep"]:
        page.heading(f"Successes against {sweep['name']}")
        page.picture(folder / "held.png", "The share of trials that each controller succeeded in")
        page.table(*sweep_table(sweep))
        if sweep["cut_short"]:
            page.paragraph(f"The sweep could not go on to {sweep['cut_short']}")
    page.heading(f"Trial {summary['shown']}")
    if film:
        page.picture(folder / film, "The controllers side by side")
    page.picture(folder / "plot.png", "The controllers' curves, overlaid")
    page.listing("The scenario and versions", to_json({key: summary[key] for key in ("scenario", "versions")}))
    page.write(folder / "report.html")
