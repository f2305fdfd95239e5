"""The studies, and what each adds to scenarios, the command line, the lab and Gymnasium."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# Each is a package, whose `__init__.py` has a STUDY and imports nothing but this module.
PACKAGES = [
    "linkwork.studies.kanto_pole",
    "linkwork.studies.jump",
    "linkwork.studies.mouse",
]


class Starter(NamedTuple):
    """A file for `linkwork new` to copy. `command` is the one that takes the copy."""

    path: Path
    title: str
    command: str | None = None


@dataclass(frozen=True, kw_only=True)
class Study:
    """Code is given as "module:name", for `pkgutil.resolve_name`, so that it is loaded only when it is needed."""

    # Scenarios.
    title: str  # Of its section.
    section: str  # The Section that has the keys.
    system: str  # The function that takes those keys. It is also in `linkwork.studies`.
    short_keys: tuple[str, ...] = ()  # Those that --set takes without the title.
    tables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Of numbers, with the commands that read each.
    seed: str | None = None  # The parameter that takes the scenario's seed.
    examples: Path | None = None  # A folder of scenarios.

    # The command line.
    command: str | None = None  # A function for Typer.
    example_command: str = "run"  # The one that takes a copy of an example.
    starters: Mapping[str, Starter] = field(default_factory=dict)
    # A function of a Scenario and of the options that it adds to `linkwork tune`. It returns a Tuner, or None.
    tuner: str | None = None
    # A summary of version 0.1.0 does not name its command. Each of these keys tells one.
    summary_keys: Mapping[str, str] = field(default_factory=dict)

    # The lab.
    views: Mapping[str, str] = field(default_factory=dict)  # Functions from the user's Scenario, or None, to a View.
    guide: str | None = None  # A Guide, for any of its scenarios that runs live.
    needs_python: str | None = None  # Why its scenarios cannot be published, and what can be done instead.
    steering: str | None = None  # A function from a loop to the text of a law that follows the pointer, or None.

    environments: Mapping[str, str] = field(default_factory=dict)  # For "Name" in linkwork/Name-v0, what makes a Task.


def studies() -> list[Study]:
    return [importlib.import_module(package).STUDY for package in PACKAGES]
