"""What commands do before and after their own work."""

import contextlib
import gc
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkwork.assistant import Assistant
from linkwork.errors import listing

if TYPE_CHECKING:
    from linkwork.scenario.loading import Scenario


def changes_of(
    assignments: list[str] | None, seed: int | None, keys: Mapping[str, object] | None = None
) -> dict[str, object]:
    """Those of --set, and then the `keys` that other options stand for. An option that was not given is None."""
    from linkwork.scenario.overrides import parse

    given = {**(keys or {}), "seed": seed}
    return parse(assignments or ()) | {key: value for key, value in given.items() if value is not None}


def opened(
    scenario: str, assignments: list[str] | None, seed: int | None, keys: Mapping[str, object] | None = None
) -> "Scenario":
    from linkwork.scenario.loading import open_scenario

    return open_scenario(scenario, changes_of(assignments, seed, keys))


def column_keys(
    title: str, columns: list[str] | None, units: list[str] | None, time: str | None, rate: float | None
) -> dict[str, object]:
    """Those that --column, --unit, --time and --rate stand for, in a command whose section is `title`."""
    from linkwork.scenario.overrides import parse

    mapped = {f"column.{name}": x if isinstance(x, dict) else {"column": x} for name, x in parse(columns or ()).items()}
    reading: dict[str, object] = {
        "units": {name: str(unit) for name, unit in parse(units or ()).items()} or None,
        "time": int(time) if time and time.isdecimal() else time,
        "rate": rate,
    }
    return {f"{title}.{key}": each for key, each in reading.items()} | mapped


def folder_for(scenario: str, suffix: str = "") -> Path:
    return Path("out", Path(scenario).stem + suffix)


def assistant_for(modules: Sequence[str]) -> contextlib.closing[Assistant]:
    """Start this before the command's own imports. The work that it is given will need these modules."""
    gc.set_threshold(1_000_000)  # Such a command is short, and mostly imports.
    return contextlib.closing(Assistant(modules))


def announcing(
    describe: Callable[[dict[str, Any]], list[str]], as_json: bool, quiet: bool
) -> Callable[[dict[str, Any]], None] | None:
    """For a command that prints its result before it draws. It then has no more lines to `present`."""

    def announce(summary: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):  # The files are written even if nothing can be printed.
            _say([*table_lines(summary), *describe(summary)])

    return None if as_json or quiet else announce


def present(summary: dict[str, Any], lines: list[str], out: Path, as_json: bool, quiet: bool) -> None:
    from linkwork.files.folder import SUMMARY, to_json

    if as_json:
        print(to_json(summary), end="")
    elif not quiet:
        _say(
            [
                *(table_lines(summary) if lines else ()),
                *lines,
                f"Wrote {listing([*summary['files'], SUMMARY], most=9)} to {out}",
            ]
        )


def table_lines(summary: dict[str, Any]) -> list[str]:
    return [f"Read {each['message']}" for each in summary.get("tables", ())]


def _say(lines: list[str]) -> None:
    try:
        print(*lines, sep="\n", flush=True)
    except BrokenPipeError:  # The reader has had enough, as `head` has. Python's manual advises this.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
