"""The commands of the ready-made studies."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from linkwork.cli import options
from linkwork.cli.shared import changes_of, present
from linkwork.errors import InputError, LinkworkError, warn


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def jump(
    model: Annotated[str, _text("NAME", "paper (its program), exact (solved to convergence) or human.")] = "paper",
    gains: Annotated[
        str | None, _text("GAINS", 'Run one trial, as with "300/150 300/0 250/0", and do not learn.')
    ] = None,
    study: Annotated[bool, Option("--study", help="Learn under all 4 by 4 of the paper's weights.")] = False,
    weights: Annotated[str | None, _text("A,B,C", "Of the ankle, knee and hip in the posture error.")] = None,
    step_weights: Annotated[str | None, _text("A,B,C", "Of their steps.")] = None,
    start_gains: Annotated[str | None, _text("GAINS", 'By default "200/0 200/0 200/0".')] = None,
    budget: Annotated[int | None, _text("N", "The learner's counter (20), or the human's generations (30).")] = None,
    start: Annotated[str | None, _text("NAME", "Human: squat (the default) or countermovement.")] = None,
    mass: Annotated[str | None, _text("KG", "Human: by default 67.5.")] = None,
    height: Annotated[str | None, _text("M", "Human: by default 1.75.")] = None,
    delay: Annotated[str | None, _text("S", "Human: of its feedback; by default 0.04.")] = None,
    stiff_foot: Annotated[bool, Option("--stiff-foot", help="Human: without the toe joint.")] = False,
    force_plate: Annotated[str | None, _text("FILE", "Human: a real jump to compare with, in newtons.")] = None,
    no_pictures: options.NoPictures = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """A body that learns to jump: Kimura's study of 1990, and a human body with a foot."""
    from linkwork.cli.report import describe_jump
    from linkwork.scenario import jumping

    given: dict[str, Any] = {"gains": gains, "study": study or None, "weights": weights, "step_weights": step_weights}
    given |= {"start_gains": start_gains, "budget": budget, "start": start, "mass": mass, "height": height}
    given |= {"seed": seed, "delay": delay, "stiff_foot": stiff_foot or None, "force_plate": force_plate}
    given |= {"set": changes_of(changes, None) if changes else None}
    out = out or Path("out", f"jump-{model}")
    given = {key: x for key, x in given.items() if x is not None}
    summary = jumping.jump(model, given, out, pictures=not no_pictures, progress=False if quiet else None)
    present(summary, describe_jump(summary), out, as_json, quiet)
    if summary.get("learning", {}).get("interrupted"):
        raise KeyboardInterrupt


def mouse(
    mazes: options.Mazes = None,
    generate: Annotated[int | None, _text("N", "Add this many generated mazes, from --seed on.")] = None,
    firmware: options.Firmware = None,
    mms: Annotated[str | None, _text("COMMAND", "Run this mms client in place of firmware.")] = None,
    budget: Annotated[
        int | None, _text("N", "A client's moves and turns after reaching the goal; by default 5,000.")
    ] = None,
    physical: Annotated[bool, Option("--physical", help="Also drive the client's moves with the real body.")] = False,
    scenario: Annotated[str, _text("FILE", "The mouse's dimensions and settings; see: linkwork new mouse")] = "mouse",
    time_limit: Annotated[float | None, _text("S", "In simulated seconds; by default 600.")] = None,
    no_pictures: options.NoPictures = False,
    out: options.Out = None,
    changes: options.Set = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """A micromouse in a maze: ours, your own C firmware, or an mms client."""
    from linkwork.cli.report import describe_mouse
    from linkwork.scenario import contest
    from linkwork.studies.mouse.firmware import FAILURES

    if (firmware and mms is not None) or (physical and mms is None):
        raise InputError("give --firmware or --mms, not both; --physical goes with --mms.")
    if budget is not None and mms is None:
        warn("--budget has no effect without --mms. To stop firmware sooner, give --time-limit.")
    if time_limit is not None and mms is not None and not physical:
        warn("--time-limit has no effect on a client without --physical. To stop it sooner, give --budget.")
    budget = contest.BUDGET if budget is None else budget
    time_limit = contest.TIME_LIMIT if time_limit is None else time_limit
    chosen = contest.open_mouse(scenario, changes_of(changes, seed))
    courses = contest.mazes_of(mazes or (), generate, chosen.document.seed)
    held = contest.Contest(chosen, courses, time_limit, False if quiet else None)
    folder = held.folder(out := out or Path("out", "mouse"))
    entries = held.with_firmware(firmware or ()) if mms is None else held.with_client(mms, budget, physical)
    summary = held.write(entries, folder, pictures=not no_pictures)
    present(summary, describe_mouse(summary), out, as_json, quiet)
    if run := next((run for run in summary["runs"] if run["ending"].startswith(FAILURES)), None):
        when = f"t = {run['time']:g} s" if "time" in run else f"move {run['moves']:,}"
        raise LinkworkError(f"{run['maze']}: {run['ending']}, at {when}. The log so far is in {out}.")
