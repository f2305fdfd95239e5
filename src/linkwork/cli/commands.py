"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from linkwork.cli import design, dynamics, equations, inverse, learning, options, publish
from linkwork.cli.shared import announcing, assistant_for, folder_for, opened, present
from linkwork.errors import InputError, LinkworkError, extra, unknown, warn
from linkwork.registry import Starter, studies
from linkwork.version import __version__

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_FOR_PLOTS = "linkwork.draw.plots", "matplotlib.backends.backend_agg", "llvmlite.binding"
_FIRMWARE = Path(__file__).parents[1] / "firmware" / "starters"
_STARTERS = {
    "balance.c": Starter(_FIRMWARE / "balance.c", "C firmware around the balancing robot's exported controller"),
    "balance.ino": Starter(_FIRMWARE / "balance.ino", "The same as an Arduino sketch"),
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"linkwork {__version__}")
        raise typer.Exit


@app.callback()
def linkwork(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Simulate and draw mechanisms and differential equations. Try: linkwork run double-pendulum"""


def _starters() -> dict[str, Starter]:
    return _STARTERS | {name: starter for study in studies() for name, starter in study.starters.items()}


@app.command()
def examples() -> None:
    """List the examples."""
    from linkwork.scenario import source

    titles = {name: source.read(path)["title"] for name, path in source.examples().items()}
    for name, title in (titles | {name: starter.title for name, starter in _starters().items()}).items():
        print(f"{name:{2 + max(map(len, titles))}}{title}")


@app.command()
def new(example: str, file: Path) -> None:
    """Copy EXAMPLE, with its comments, to FILE for you to edit."""
    from linkwork.scenario import source
    from linkwork.store import write_bytes

    commands = {study.examples: study.example_command for study in studies()}
    known = {name: Starter(path, name, commands.get(path.parent, "run")) for name, path in source.examples().items()}
    if example not in (known := known | _starters()):
        raise unknown("example", example, known)
    if os.path.lexists(file):
        raise InputError(f"{file} exists already. Choose another name.")
    path, _, command = known[example]
    write_bytes(file, path.read_bytes())
    print(f"Wrote {file}." + f" Edit it, then: linkwork {command} {file}" * bool(command))


@app.command()
def run(
    scenario: options.ScenarioName,
    firmware: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Run this in place of the controller: C, C++, .ino, .elf or .hex. Repeatable."
        ),
    ] = None,
    xacro: options.Xacro = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Simulate, and write trajectory.csv, summary.json, plot.png and animation.gif."""
    with assistant_for(_FOR_PLOTS) as assistant:
        from linkwork.cli.report import describe_firmware_run, describe_run
        from linkwork.scenario.commands.run import run_scenario
        from linkwork.scenario.source import had_firmware
        from linkwork.solve.outcome import Outcome

        chosen, out = opened(scenario, changes, seed, {"scenario.xacro": xacro or None}), out or folder_for(scenario)
        announce = announcing(describe_firmware_run if firmware else describe_run, as_json, quiet)
        progress = False if quiet else None
        if firmware:
            from linkwork.scenario.commands.firmware import run_firmware

            summary = run_firmware(chosen, firmware, out, progress=progress, announce=announce, assistant=assistant)
        else:
            if had_firmware(scenario):
                warn(f"{scenario} is of a run under firmware, and this run has none. To repeat it, add --firmware.")
            summary = run_scenario(chosen, out, progress=progress, announce=announce, assistant=assistant)
    present(summary, [], out, as_json, quiet)
    if summary.get("failed") or Outcome[summary["outcome"].upper()].failed:
        raise LinkworkError(f"{scenario}: {summary['message']} What the run had is in {out}.")


@app.command(name="map")
def map_(
    scenario: options.ScenarioName,
    size: Annotated[int | None, typer.Option(metavar="N", help="Pixels along each axis; by default 256.")] = None,
    horizon: Annotated[
        str | None,
        typer.Option(
            metavar="H", help="How long each run is: for flips in sqrt(l/g), by default 100; else in seconds."
        ),
    ] = None,
    window: Annotated[
        tuple[str, str, str, str] | None,
        typer.Option(metavar="A B C D", help="Least and most of each axis; for angles by default -pi to pi."),
    ] = None,
    axes: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="NAME NAME", help="Two states or parameters; by default the first two angles."),
    ] = None,
    along: Annotated[
        tuple[str, str, str] | None, typer.Option(metavar="NAME A B", help="One axis alone, with its least and most.")
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="flip (the default), lyapunov, an event for its time, or an output for its end."
        ),
    ] = None,
    palette: Annotated[str | None, typer.Option(metavar="NAME", help="continuous (the default) or bands.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Mark the pixels that change at a tighter tolerance.")] = False,
    no_skip: Annotated[
        bool, typer.Option("--no-skip", help="Also run the starts that lack the energy to flip.")
    ] = False,
    cluster: options.Cluster = None,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Map flip times, or any measure over any two values, to map.npz and map.png. It resumes if interrupted."""
    from linkwork.cli.report import describe_map
    from linkwork.scenario.commands.map import map_scenario

    keys = {"size": size, "horizon": horizon, "window": window and list(window), "axes": axes and list(axes)}
    if along:
        if axes or window:
            raise InputError("--along takes the place of --axes and --window. Give one or the other.")
        keys |= {"axes": [along[0]], "window": list(along[1:])}
    keys |= {"measure": measure, "palette": palette, "check": check or None, "skip": False if no_skip else None}
    chosen = opened(scenario, changes, seed, {f"map.{key}": value for key, value in keys.items()})
    out = out or folder_for(scenario, "-map")
    summary = map_scenario(chosen, out, cluster=cluster, progress=False if quiet else None)
    present(summary, describe_map(summary), out, as_json, quiet)
    if summary["broken"] == summary["pixels"]:
        raise LinkworkError(f"{scenario}: every run broke down. To see why, try linkwork run with the same --set.")


@app.command()
def compare(
    scenario: options.ScenarioName,
    trials: Annotated[int | None, typer.Option(metavar="N", help="How many runs each gets; by default 100.")] = None,
    no_sweep: Annotated[bool, typer.Option("--no-sweep", help="Leave out the scenario's sweep.")] = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Put a scenario's controllers through the same trials, and write tables, pictures and report.html."""
    with assistant_for([*_FOR_PLOTS, "linkwork.draw.scene.animation", "linkwork.control"]) as assistant:
        from linkwork.cli.report import describe_comparison
        from linkwork.scenario.commands.compare import compare_scenario

        keys = {"compare.trials": trials, "compare.sweep": "" if no_sweep else None}
        chosen, out = opened(scenario, changes, seed, keys), out or folder_for(scenario, "-compare")
        announce, progress = announcing(describe_comparison, as_json, quiet), False if quiet else None
        summary = compare_scenario(chosen, out, progress=progress, announce=announce, assistant=assistant)
    present(summary, [], out, as_json, quiet)
    if all(each["broken"] == summary["trials"] for each in summary["controllers"]):
        raise LinkworkError(f"{scenario}: every trial broke down. To see why, try linkwork run with the same --set.")


@app.command()
def lab(
    scenario: Annotated[str | None, typer.Argument(help="A scenario to show beside the lab's own views.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="With 0, any that is free.")] = 8642,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    xacro: options.Xacro = False,
) -> None:
    """Drag, tune and zoom in a browser."""
    for module in ("starlette", "uvicorn"):
        extra(module, "the lab", "lab")
    from linkwork.lab.server import serve

    chosen = None if scenario is None else opened(scenario, None, None, {"scenario.xacro": xacro})
    serve(chosen, port, browser=not no_browser)


for analysis in dynamics.COMMANDS:
    app.command()(analysis)
for command in (
    publish.publish,
    design.design,
    learning.tune,
    learning.fit,
    inverse.inverse,
    learning.export,
    equations.equations,
):
    app.command()(command)
for study in studies():
    if study.command:
        app.command()(resolve_name(study.command))
