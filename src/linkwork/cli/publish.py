"""The command that writes a page."""

from typing import Annotated

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import folder_for, opened, present


def publish(
    scenario: options.ScenarioName,
    controller: Annotated[
        list[str] | None, Option(metavar="NAME", help="Offer this controller; by default all. May be repeated.")
    ] = None,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    xacro: options.Xacro = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Write one index.html in which the scenario runs live, with no Python, server or network."""
    from linkwork.lab.publishing.api import page_of
    from linkwork.lab.publishing.page import NAME
    from linkwork.scenario.commands.ignored import because, warn_of_ignored
    from linkwork.scenario.commands.summaries import result_folder, summary_of

    chosen = opened(scenario, changes, seed, {"publish.controllers": controller or None, "scenario.xacro": xacro})
    out = out or folder_for(scenario, "-page")
    folder = result_folder("publish", chosen, out, [NAME])
    unread = because("a page ends a step at every row, and has no end", ["run.max_step", "run.max_steps"])
    warn_of_ignored(chosen, "publish", unread=unread)
    page = page_of(chosen)
    summary = summary_of(chosen, {"bytes": (size := len(page.html.encode()))})
    with folder.writing(summary) as aside:
        page.save(aside / NAME)
    lines = [chosen.title, f"{NAME} has {size / 1000:,.0f} kB, and needs no other file. Open it in a browser."]
    present(summary, lines, out, as_json, quiet)
