"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
from typer.models import OptionInfo

ScenarioName = Annotated[
    str, Argument(metavar="SCENARIO", help="A scenario file, an example's name, or a summary.json.")
]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="The folder for the files; by default one in out/.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help='Change a parameter, a start or a key: link2.mass="800 g", until=5.'),
]
Seed = Annotated[
    int | None, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="The seed of whatever is random.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON, and nothing else.")]
Quiet = Annotated[bool, Option("--quiet", help="Print nothing but errors and warnings.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, or local to start one.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="NAME=COLUMN", help="Map a signal: theta1=angle, or theta1='{column=2, unit=\"deg\"}'."),
]
Units = Annotated[
    list[str] | None, Option("--unit", metavar="COLUMN=UNIT", help="A column's unit, in place of its title's: time=ms.")
]
Time = Annotated[str | None, Option(metavar="COLUMN", help="Of the times, by its title or from 1.")]
Rate = Annotated[float | None, Option(metavar="HZ", help="Rows in a second, if there are no times.")]
Xacro = Annotated[bool, Option("--xacro", help="Expand a robot's xacro, which runs the code in it.")]
NoPictures = Annotated[bool, Option("--no-pictures", help="Draw nothing.")]


def valued(metavar: str, help: str) -> OptionInfo:
    return Option(metavar=metavar, help=help)
