"""The commands that find values, and that take them elsewhere."""

import inspect
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from typer import Argument, Option

from linkwork.cli import options
from linkwork.cli.shared import column_keys, folder_for, opened, present
from linkwork.errors import LinkworkError
from linkwork.registry import studies


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


_TUNERS = {maker: _parameters(maker)[1:] for maker in (resolve_name(each.tuner) for each in studies() if each.tuner)}


def tune(
    scenario: options.ScenarioName,
    generations: Annotated[int | None, Option(metavar="N", help="The most generations; by default 100.")] = None,
    cluster: options.Cluster = None,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    **of_studies: object,
) -> None:
    """Minimise a scenario's cost, and write it with the tuned values as tuned.toml. It resumes if interrupted."""
    from linkwork.cli.report import describe_tuning
    from linkwork.scenario.commands.tune import tune_scenario

    chosen = opened(scenario, changes, seed, {"tune.generations": generations})
    out = out or folder_for(scenario, "-tune")
    tuners = [maker(chosen, **{each.name: of_studies[each.name] for each in added}) for maker, added in _TUNERS.items()]
    tuner = next(filter(None, tuners), None)
    summary = tune_scenario(chosen, out, tuner=tuner, cluster=cluster, progress=False if quiet else None)
    present(summary, describe_tuning(summary), out, as_json, quiet)
    if summary["interrupted"]:
        raise KeyboardInterrupt


# Typer reads a command's options from its signature. The studies' come after the scenario and --generations.
_own, _added = _parameters(tune)[:-1], [each for added in _TUNERS.values() for each in added]
vars(tune)["__signature__"] = inspect.Signature([*_own[:2], *_added, *_own[2:]])


def fit(
    scenario: options.ScenarioName,
    data: Annotated[
        Path | None, Argument(metavar="DATA", help="A table of measurements: text, a workbook, .mat or .c3d.")
    ] = None,
    free: Annotated[list[str] | None, Option(metavar="NAME", help="A parameter to estimate. Repeatable.")] = None,
    columns: options.Columns = None,
    units: options.Units = None,
    time: options.Time = None,
    rate: options.Rate = None,
    robust: Annotated[bool, Option("--robust", help="Let outliers count less.")] = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Estimate parameters from measurements, and write fitted.toml and report.html."""
    from linkwork.cli.report import describe_fit
    from linkwork.scenario.commands.fit import fit_scenario

    given = {"fit.free": free, "fit.robust": robust or None} | column_keys("fit", columns, units, time, rate)
    out = out or folder_for(scenario, "-fit")
    summary = fit_scenario(opened(scenario, changes, seed, given), data, out)
    present(summary, describe_fit(summary), out, as_json, quiet)
    if not summary["success"]:
        raise LinkworkError(f"{scenario}: {summary['message']}")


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
    from linkwork.scenario.commands.export import export_scenario

    out = out or folder_for(scenario, "-export")
    summary = export_scenario(opened(scenario, changes, None), out, precision, name)
    present(summary, [f"Call {summary['name']}_step every {summary['period']:g} s."], out, as_json, quiet)
