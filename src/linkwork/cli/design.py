"""The command for classical design."""

from typing import Annotated

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import changes_of, folder_for, present


def design(
    scenario: options.ScenarioName,
    measure: Annotated[str | None, Option(metavar="NAME", help="What the PID is to control.")] = None,
    drives: Annotated[str | None, Option(metavar="INPUT", help="Where the loop is cut, if there are several.")] = None,
    crossover: Annotated[str | None, Option(metavar="RATE", help='The speed to aim for, as in "20 rad/s".')] = None,
    out: options.Out = None,
    changes: options.Set = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw a loop's Bode, Nyquist and root locus plots, propose a first PID, and write report.html."""
    from linkwork.cli.report import aligned
    from linkwork.scenario.commands.design import design_scenario
    from linkwork.scenario.loading import open_scenario

    given = {"design.measure": measure, "design.drives": drives, "design.crossover": crossover}
    given = {key: each for key, each in given.items() if each is not None}
    # These come first, since they tell a file without a controller what its [loop] is for.
    chosen, out = (
        open_scenario(scenario, given | changes_of(changes, None, given)),
        out or folder_for(scenario, "-design"),
    )
    summary = design_scenario(chosen, out)
    titles, *rows = summary["table"]
    present(summary, [chosen.title, *aligned(titles, rows), summary["message"]], out, as_json, quiet)
