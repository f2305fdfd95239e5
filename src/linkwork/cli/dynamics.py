"""The commands of nonlinear dynamics. Each option is a key of the scenario's section of the same name."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import folder_for, opened, present
from linkwork.errors import LinkworkError

_OPTIONS: dict[str, object] = {
    "name": Annotated[str | None, Option("--vary", metavar="NAME", help="The parameter that changes.")],
    "between": Annotated[tuple[str, str] | None, Option(metavar="A B", help="Its least and its most.")],
    "to": Annotated[str | None, Option(metavar="VALUE", help="Where it is to end.")],
    "axes": Annotated[tuple[str, str] | None, Option(metavar="NAME NAME", help="Across, and up.")],
    "window": Annotated[
        tuple[str, str, str, str] | None, Option(metavar="A B C D", help="Least and most of each axis.")
    ],
    "size": Annotated[int | None, Option(metavar="N", help="How many values each axis has.")],
    "when": Annotated[str | None, Option(metavar="TEXT", help='A surface, as in "z - 27", or the name of an event.')],
    "energy": Annotated[str | None, Option(metavar="J", help="Start a mechanism at random with this energy.")],
    "period": Annotated[str | None, Option(metavar="S", help="By default the forcing's. For a free orbit, a guess.")],
    "periods": Annotated[int | None, Option(metavar="N", help="How many periods each run lasts.")],
    "until": Annotated[str | None, Option(metavar="S", help="Or when each run ends.")],
    "carry": Annotated[str | None, Option(metavar="WAY", help="Sweep up, down or both, with the state carried over.")],
    "switches": Annotated[int | None, Option(metavar="N", help="How often to step onto a new branch.")],
}
_COMMANDS = {
    "section": (
        "Draw a Poincaré section: stroboscopic, on a surface, or at an energy.",
        "when energy period periods until",
    ),
    "bifurcation": (
        "Draw a bifurcation diagram over one parameter.",
        "name between size when period periods until carry",
    ),
    "response": ("Sweep a frequency up and down, and draw the amplitude.", "name between size periods"),
    "basins": ("Find the attractors, and draw which starts go to each.", "axes window size period periods until"),
    "stability": (
        "Chart where a forced equilibrium or orbit is stable, over two parameters.",
        "axes window size period",
    ),
    "orbit": ("Find a periodic orbit near the start, with its Floquet multipliers.", "period"),
    "continuation": (
        "Follow an orbit or an equilibrium in a parameter, and find its bifurcations.",
        "name to switches",
    ),
}


def _command(title: str, purpose: str, keys: list[str]) -> Callable[..., None]:
    def command(
        scenario: options.ScenarioName,
        out: options.Out = None,
        changes: options.Set = None,
        seed: options.Seed = None,
        as_json: options.Json = False,
        quiet: options.Quiet = False,
        **given: Any,
    ) -> None:
        from linkwork.scenario.commands.dynamics.command import analyse_scenario

        own = {f"{title}.{key}": list(each) if isinstance(each, tuple) else each for key, each in given.items()}
        chosen, out = opened(scenario, changes, seed, own), out or folder_for(scenario, f"-{title}")
        summary = analyse_scenario(title, chosen, out, progress=False if quiet else None)
        lines = [chosen.title, *(f"  {line}" for line in summary["message"].split("\n"))]
        present(summary, lines, out, as_json, quiet)
        if not summary.get("success", True):
            raise LinkworkError(f"{scenario}: {summary['branches'][0]['message']} What it had is in {out}.")

    # Typer reads a command's options from its signature.
    first, *rest, _ = inspect.signature(command).parameters.values()
    added = (inspect.Parameter(key, first.kind, default=None, annotation=_OPTIONS[key]) for key in keys)
    vars(command)["__signature__"] = inspect.Signature([first, *added, *rest])
    command.__name__, command.__doc__ = title, purpose
    return command


COMMANDS = [_command(title, purpose, keys.split()) for title, (purpose, keys) in _COMMANDS.items()]
