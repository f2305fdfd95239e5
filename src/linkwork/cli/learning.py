"""The commands that find values, and that take them elsewhere."""

from pathlib import Path
from typing import Annotated

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import opened, present


def tune(
    scenario: options.ScenarioName,
    generations: Annotated[int | None, Option(metavar="N", help="The most generations; by default 100.")] = None,
    firmware: options.Firmware = None,
    mazes: options.Mazes = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Minimise a scenario's cost, and write it with the tuned values as tuned.toml. It resumes if interrupted."""
    from linkwork.cli.report import describe_tuning
    from linkwork.scenario.tuning import tune_scenario

    chosen = opened(scenario, changes, seed, {} if generations is None else {"tune.generations": generations})
    out = out or Path("out", f"{Path(scenario).stem}-tune")
    summary = tune_scenario(
        chosen, out, firmware=firmware or (), mazes=mazes or (), cluster=cluster, progress=False if quiet else None
    )
    present(summary, describe_tuning(summary), out, as_json, quiet)
    if summary["interrupted"]:
        raise KeyboardInterrupt


def export(
    scenario: options.ScenarioName,
    precision: Annotated[str, Option(metavar="TYPE", help="double (the default) or float.")] = "double",
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Of the files and functions; by default the controller's.")
    ] = None,
    out: options.Out = None,
    changes: options.Set = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a scenario's controller as C99, with no dependency and no heap."""
    from linkwork.scenario.exporting import export_scenario

    out = out or Path("out", f"{Path(scenario).stem}-export")
    summary = export_scenario(opened(scenario, changes, None), out, precision, name)
    present(summary, [f"Call {summary['name']}_step every {summary['period']:g} s."], out, as_json, quiet)
