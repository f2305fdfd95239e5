"""The command for inverse dynamics."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from linkwork.cli import options
from linkwork.cli.shared import column_keys, folder_for, opened, present


def inverse(
    scenario: options.ScenarioName,
    data: Annotated[
        Path, Argument(metavar="DATA", help="A table of angles or markers: text, a workbook, .trc or .c3d.")
    ],
    forces: Annotated[Path | None, Argument(metavar="FORCES", help="The force plates' table, if it is apart.")] = None,
    cutoff: Annotated[float | None, Option(metavar="HZ", help="Of the zero-lag filter; by default none.")] = None,
    driven: Annotated[list[str] | None, Option(metavar="LINK", help="One that drives a linkage. Repeatable.")] = None,
    columns: options.Columns = None,
    units: options.Units = None,
    time: options.Time = None,
    rate: options.Rate = None,
    out: options.Out = None,
    changes: options.Set = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the joint torques, reactions, power and work behind a measured motion: inverse dynamics."""
    from linkwork.scenario.commands.inverse import inverse_scenario

    given = {"inverse.cutoff": cutoff, "inverse.driven": driven} | column_keys("inverse", columns, units, time, rate)
    out = out or folder_for(scenario, "-inverse")
    summary = inverse_scenario(opened(scenario, changes, None, given), data, forces, out)
    present(summary, _in_words(summary), out, as_json, quiet)


def _in_words(summary: dict[str, Any]) -> list[str]:
    from linkwork.cli.report import aligned

    figures = {"peak": "peak", "peak_time": "at t (s)", "rms": "RMS"}
    works = {"positive_work": "work done (J)", "negative_work": "absorbed (J)"}
    rows = [
        [
            each["name"] + " (residual)" * each["residual"],
            each["unit"],
            *(f"{each[key]:.5g}" for key in figures | works),
        ]
        for each in summary["joints"].values()
    ]
    return [summary["message"], *aligned(["over those times", "unit", *figures.values(), *works.values()], rows)]
