"""What the summaries of all commands share."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from linkwork.files.folder import SUMMARY, ResultFolder, to_json, versions
from linkwork.files.tables.record import Record, summarised
from linkwork.scenario.build.signals import files_of
from linkwork.scenario.loading import Scenario
from linkwork.scenario.source import FORMAT, locate, read

# Is given a command's summary as soon as its results are known, before any file is written.
Announce = Callable[[dict[str, Any]], None]


def result_folder(
    command: str, scenario: Scenario, out: Path, names: Iterable[str], *data: Path | None
) -> ResultFolder:
    """One that spares the scenario, the files that it names, and `data`."""
    path, tables = locate(scenario.name), scenario.document.given()
    # A summary that is repeated as it stands may be replaced, since the new one holds the same scenario.
    repeated = path.name == SUMMARY and read(path) == json.loads(to_json(tables))
    inputs = [None if repeated else path, *scenario.part_files, *files_of(tables), *data]
    return ResultFolder(out, names, command=command, inputs=filter(None, inputs))


def summary_of(scenario: Scenario, results: Mapping[str, object], records: Iterable[Record] = ()) -> dict[str, Any]:
    """The results, with the format and all that it takes to repeat them. `records` are those beside the scenario's."""
    document, tables = scenario.document, summarised([*records, *scenario.records])
    return {
        "format": FORMAT,
        **results,
        **tables,
        "seed": document.seed,
        "scenario": document.given(),
        "versions": versions(),
    }


def solves_in_words(name: str, work: Mapping[str, float]) -> str:
    times = f"{work['mean'] * 1e3:.2g} ms on average, and {work['p99'] * 1e3:.2g} ms at the 99th percentile"
    return f"{name} solved {work['count']:,} problems, in {times}; {work['failed']:,} failed and used the fallback."
