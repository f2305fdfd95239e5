"""`linkwork mouse`, and its options of `linkwork tune`. Each imports the study when it runs, so --help is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from linkwork.cli import options
from linkwork.cli.report import aligned
from linkwork.cli.shared import announcing, assistant_for, changes_of, present
from linkwork.errors import InputError, LinkworkError, warn
from linkwork.studies.mouse import STARTER, STUDY

if TYPE_CHECKING:
    from linkwork.scenario.commands.tune import Tuner
    from linkwork.scenario.loading import Scenario

Firmware = Annotated[
    list[Path] | None,
    Option(
        "--firmware", metavar="FILE", help="A mouse's C or C++, a built library, or an .ino, .elf or .hex. Repeatable."
    ),
]
Mazes = Annotated[list[Path] | None, Option("--maze", metavar="FILE", help="Repeatable; by default a generated one.")]


def mouse(
    mazes: Mazes = None,
    encoding: Annotated[str | None, options.valued("NAME", "Of the mazes' text, if it is guessed wrongly.")] = None,
    generate: Annotated[int | None, options.valued("N", "Add this many generated mazes, from --seed on.")] = None,
    firmware: Firmware = None,
    mms: Annotated[str | None, options.valued("COMMAND", "Run this mms client in place of firmware.")] = None,
    budget: Annotated[
        int | None, options.valued("N", "A client's moves and turns after reaching the goal; by default 5,000.")
    ] = None,
    physical: Annotated[bool, Option("--physical", help="Also drive the client's moves with the real body.")] = False,
    scenario: Annotated[
        str, options.valued("FILE", "The mouse's dimensions and settings; see: linkwork new mouse")
    ] = "mouse",
    time_limit: Annotated[float | None, options.valued("S", "In simulated seconds; by default 600.")] = None,
    no_pictures: options.NoPictures = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """A micromouse in a maze: ours, your own firmware, or an mms client."""
    if (firmware and mms is not None) or (physical and mms is None):
        raise InputError("give --firmware or --mms, not both; --physical goes with --mms.")
    if budget is not None and mms is None:
        warn("--budget has no effect without --mms. To stop firmware sooner, give --time-limit.")
    if time_limit is not None and mms is not None and not physical:
        warn("--time-limit has no effect on a client without --physical. To stop it sooner, give --budget.")
    with assistant_for([] if no_pictures else ["linkwork.studies.mouse.pictures"]) as assistant:
        from linkwork.studies.mouse import contest

        budget = contest.BUDGET if budget is None else budget
        time_limit = contest.TIME_LIMIT if time_limit is None else time_limit
        chosen = contest.open_mouse(scenario, changes_of(changes, seed))
        courses = contest.mazes_of(mazes or (), generate, chosen.document.seed, encoding)
        held = contest.Contest(chosen, courses, time_limit, False if quiet else None)
        folder = held.folder(out := out or Path("out", "mouse"))
        entries = held.with_firmware(firmware or ()) if mms is None else held.with_client(mms, budget, physical)
        summary = held.summary(entries)
        if announce := announcing(_describe, as_json, quiet):
            announce(summary)
        held.write(entries, summary, folder, assistant, pictures=not no_pictures)
    present(summary, [], out, as_json, quiet)
    for run, entry in zip(summary["runs"], entries, strict=True):
        if entry.program.ending.failed:
            when = f"move {run['moves']:,}" if entry.session else f"t = {run['time']:g} s"
            raise LinkworkError(f"{run['maze']}: {run['ending']}, at {when}. The log so far is in {out}.")


def tuner(scenario: "Scenario", firmware: Firmware = None, mazes: Mazes = None) -> "Tuner | None":
    if scenario.document.study is STUDY:
        from linkwork.studies.mouse.tuning import FirmwareTuner

        return FirmwareTuner(firmware or [STARTER], mazes or ())
    if firmware or mazes:
        raise InputError(f"--firmware and --maze are for a scenario with a [mouse], which {scenario.name} has not.")
    return None


def _describe(summary: dict[str, Any]) -> list[str]:
    records = list(map(_record, summary["runs"]))
    return aligned(list(records[0]), [list(record.values()) for record in records])


def _record(run: dict[str, Any]) -> dict[str, str]:
    """For a client: its statistics, and then the drive of its moves if there was one."""
    goal = "yes" if run["reached_goal"] else "no" if run["solvable"] else "no route"
    words = {"maze": run["maze"], "goal": goal, "ending": run["ending"]}
    figures = dict[str, float | None]()
    drive = run.get("physical", run)
    if "statistics" in run:
        keys = ("score", "best-run-distance", "best-run-turns", "total-distance", "total-turns")
        figures = {key: run["statistics"][key] for key in keys} | {"crashes": run["crashes"]}
        words |= {"driven": drive["ending"]} if drive else {}
    if drive:
        figures |= {f"{key.replace('_', ' ')} (s)": drive[key] for key in ("time", "search_time", "speed_time")}
    return words | {title: "" if value is None else f"{value:g}" for title, value in figures.items()}
