"""What the summaries of all commands share."""

from typing import Any

from linkwork.files.folder import versions
from linkwork.scenario.loading import Scenario
from linkwork.scenario.source import FORMAT


def summary_of(scenario: Scenario, results: dict[str, Any]) -> dict[str, Any]:
    """The results, with the format and all that it takes to repeat them."""
    document = scenario.document
    return {"format": FORMAT, **results, "seed": document.seed, "scenario": document.given(), "versions": versions()}


def solves_in_words(name: str, work: dict[str, Any]) -> str:
    times = f"{work['mean'] * 1e3:.2g} ms on average, and {work['p99'] * 1e3:.2g} ms at the 99th percentile"
    return f"{name} solved {work['count']:,} problems, in {times}; {work['failed']:,} failed and used the fallback."
