"""The command that prints a scenario's equations."""

import sys
from typing import Annotated

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import opened, table_lines


def equations(
    scenario: options.ScenarioName,
    latex: Annotated[bool, Option("--latex", help="Print LaTeX, which needs the package amsmath.")] = False,
    all_params: Annotated[bool, Option("--all-params", help="Keep the parameters that are zero.")] = False,
    changes: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Print the equations of motion and the mass matrix, as a textbook would."""
    from linkwork.files.folder import to_json
    from linkwork.scenario.commands.equations import equations_of

    summary = equations_of(opened(scenario, changes, None), all_params=all_params)
    if as_json:
        print(to_json(summary), end="")
    else:
        for line in table_lines(summary):  # Apart from the equations, which may be pasted into a document.
            print(line, file=sys.stderr)
        print(f"\\[\n{summary['latex']}\n\\]" if latex else summary["text"])
