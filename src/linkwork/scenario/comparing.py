"""Compare a scenario's controllers, and write the tables, the pictures and the report."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from linkwork.control.scores import controlled_inputs
from linkwork.errors import InputError, listing, plural
from linkwork.files.folder import to_json
from linkwork.files.page import Page
from linkwork.files.writing import write_columns, write_records
from linkwork.model.names import as_names
from linkwork.scenario.loading import Scenario
from linkwork.scenario.loops import NO_CONTROLLER
from linkwork.scenario.pictures import check_pictures, write_animation, write_plot
from linkwork.scenario.places import within
from linkwork.scenario.summaries import result_folder, solves_in_words, summary_of
from linkwork.scenario.trials import Trials, resolved, swept
from linkwork.solve.results import endings, solve_one

MOST_RIVALS, _BASELINE = 15, "no control"


def compare_scenario(scenario: Scenario, out: Path, *, progress: bool | None = None) -> dict[str, Any]:
    """Return the summary."""
    document, rivals = scenario.document, scenario.loops.rivals
    with within(scenario.name):
        wanted = resolved(scenario)
        if len(rivals) > MOST_RIVALS:
            raise InputError(f"there are {len(rivals)} controllers to compare, and the limit is {MOST_RIVALS}.")
        check_pictures(scenario)
    film = document.animation.file
    names = ["comparison.csv", "trials.csv", "plot.png", "report.html", film]
    folder = result_folder(
        "compare", scenario, out, filter(None, names + ["held.csv", "held.png"] * bool(wanted.sweep))
    )
    with within(scenario.name):
        trials = {name: Trials.of(scenario, name, progress) for name in (*rivals, NO_CONTROLLER)}
        sweep = swept(scenario, progress)
    system = trials[rivals[0]].job.system
    results = {
        "controllers": [trials[name].summary(name) for name in rivals],
        "uncontrolled": trials[NO_CONTROLLER].summary(_BASELINE),
        "trials": wanted.trials,
        "error": wanted.error,
        "units": {
            "error": system.units.get(str(wanted.error).partition(" - ")[0], ""),
            "effort": listing(dict.fromkeys(system.units.get(name, "") for name in controlled_inputs(system))),
        },
        "shown": _most_telling([trials[name] for name in rivals]),
        "sweep": sweep,
    }
    summary = summary_of(scenario, results)
    labelled = dict(zip([*rivals, _BASELINE], trials.values(), strict=True))
    with folder.writing(summary) as aside, within(scenario.name):
        _write_tables(aside, summary, labelled)
        _draw(scenario, aside, summary, labelled, progress)
        _write_report(aside, summary, film)
    return summary


def _most_telling(trials: list[Trials]) -> int:
    """The first trial that some held and some did not; or else the first of all."""
    held = np.array([each.scores.held for each in trials])
    return int((held.any(axis=0) & ~held.all(axis=0)).argmax())


def table_of(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The titles and rows, for people to read."""
    error, effort = (f" ({unit})" if unit else "" for unit in summary["units"].values())
    titles = ["controller", "held", "survival (s)", f"RMS error{error}", f"peak{error}", f"effort{effort}"]
    rows = [
        [
            each["name"],
            f"{each['held'] * 100:.4g}%",
            *(
                "" if each[key] is None else f"{each[key]:.3g}"
                for key in ("survival", "rms", "peak", "effort", "saturated")
            ),
            f"{each['operations']:,}",
            listing(f"{number:,} {cause}" for cause, number in each["ends"].items()),
        ]
        for each in (*summary["controllers"], summary["uncontrolled"])
    ]
    return [*titles, "saturated (s)", "operations", "ended early"], rows


def solver_lines(summary: dict[str, Any]) -> list[str]:
    return [solves_in_words(each["name"], each["solves"]) for each in summary["controllers"] if each["solves"]]


def _write_tables(folder: Path, summary: dict[str, Any], trials: dict[str, Trials]) -> None:
    rows = [*summary["controllers"], summary["uncontrolled"]]
    flat = [{key: x for key, x in row.items() if key not in ("ends", "solves")} for row in rows]
    write_records(folder / "comparison.csv", flat)
    records = [
        {"name": name, "trial": number, "end": end} | {key: float(x[number]) for key, x in vars(each.scores).items()}
        for name, each in trials.items()
        for number, end in enumerate(endings(each.runs))
    ]
    write_records(folder / "trials.csv", records)
    if sweep := summary["sweep"]:
        write_columns(folder / "held.csv", {sweep["name"]: sweep["values"]} | sweep["held"])


def _draw(
    scenario: Scenario, folder: Path, summary: dict[str, Any], trials: dict[str, Trials], progress: bool | None
) -> None:
    from linkwork.draw.shares import plot_shares

    wanted, labels = scenario.document.plot, list(trials)
    runs = [solve_one(each.job.alone(summary["shown"])) for each in trials.values()]
    # What only some loops have, such as "pid.i", is left out.
    shared = set.intersection(*(set(run.system.names) for run in runs))
    panels = [kept for panel in wanted.show or () if (kept := [name for name in as_names(panel) if name in shared])]
    both: dict[str, Any] = {
        "phase": wanted.phase if shared.issuperset(wanted.phase or ()) else None,
        "title": f"{scenario.title}: trial {summary['shown']}",
    }
    # Without control it may run away, and would then flatten the other curves.
    write_plot(scenario, runs[:-1], folder, show=panels or None, labels=labels[:-1], exposure=False, **both)
    write_animation(scenario, runs, folder, side_by_side=True, labels=labels, progress=progress, **both)
    if sweep := summary["sweep"]:
        plot_shares(folder / "held.png", sweep["name"], sweep["unit"], sweep["values"], sweep["held"])


def _write_report(folder: Path, summary: dict[str, Any], film: str | None) -> None:
    page = Page(summary["scenario"].get("title", "Controllers compared"))
    page.paragraph(
        f"Each controller met the same {plural(summary['trials'], 'trial')}, from the seed {summary['seed']}. "
        f"The error is {summary['error']}. Scores cover the time that a trial lasted, and are means over the trials, "
        "but for the peak, which is the largest. The effort is the RMS of the command."
    )
    page.table(*table_of(summary))
    for line in solver_lines(summary):
        page.paragraph(line)
    if sweep := summary["sweep"]:
        page.heading(f"Trials held against {sweep['name']}")
        page.picture(folder / "held.png", "The share of trials that each controller held")
        if sweep["cut_short"]:
            page.paragraph(f"The sweep could not go on to {sweep['cut_short']}")
    page.heading(f"Trial {summary['shown']}")
    if film:
        page.picture(folder / film, "The controllers side by side")
    page.picture(folder / "plot.png", "The controllers' curves, overlaid")
    page.listing("The scenario and versions", to_json({key: summary[key] for key in ("scenario", "versions")}))
    page.write(folder / "report.html")
