"""Do one of these commands, and write its folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from linkwork.errors import InputError
from linkwork.scenario.commands.dynamics import attractors, periodic
from linkwork.scenario.commands.dynamics.findings import Findings
from linkwork.scenario.commands.ignored import warn_of_ignored
from linkwork.scenario.commands.summaries import result_folder, summary_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.places import within
from linkwork.scenario.schema.document import SECTIONS

# Each command's work, with the endings of its files beside the picture.
_COMMANDS: dict[str, tuple[Callable[[Scenario, Any, bool | None], Findings], list[str]]] = {
    "section": (attractors.section, ["csv"]),
    "bifurcation": (attractors.bifurcation, ["csv"]),
    "response": (attractors.response, ["csv"]),
    "basins": (attractors.basins, ["npz"]),
    "stability": (periodic.stability, ["npz"]),
    "orbit": (periodic.orbit, ["csv", "toml"]),
    "continuation": (periodic.continuation, ["csv"]),
}


def analyse_scenario(command: str, scenario: Scenario, out: Path, *, progress: bool | None = None) -> dict[str, Any]:
    """Return the summary."""
    (work, endings), wanted = _COMMANDS[command], getattr(scenario.document, command) or SECTIONS[command]()
    folder = result_folder(command, scenario, out, [f"{command}.{each}" for each in ("png", *endings)])
    unread = {"run.until": f"{command} has a length of its own. Give --until or --periods"}
    own = "until" in type(wanted).model_fields and attractors.has_own_length(scenario, wanted)
    warn_of_ignored(scenario, command, unread=unread if own else None, draws=bool(wanted.only("energy")))
    with within(scenario.name):
        try:
            found = work(scenario, wanted, progress)
        except InputError as error:
            raise error.at(f"{command}.{error.key}") if error.key in type(wanted).model_fields else error from None
    summary = summary_of(scenario, found.results | {"message": "\n".join(found.lines)})
    with folder.writing(summary) as aside, within(scenario.name):
        from linkwork.draw.plots import plot

        for name, write in found.files.items():
            write(aside / name)
        plot(found.result, aside / f"{command}.png", title=scenario.document.title, **found.drawn)
    return summary
