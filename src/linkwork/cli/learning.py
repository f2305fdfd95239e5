"""The commands that find values."""

from pathlib import Path
from typing import Annotated

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import opened, present


def tune(
    scenario: options.ScenarioName,
    generations: Annotated[int | None, Option(metavar="N", help="The most generations; by default 100.")] = None,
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
    summary = tune_scenario(chosen, out, cluster=cluster, progress=False if quiet else None)
    present(summary, describe_tuning(summary), out, as_json, quiet)
    if summary["interrupted"]:
        raise KeyboardInterrupt
