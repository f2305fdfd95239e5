"""Summaries in words."""

from typing import Any

from linkwork.errors import listing


def describe_run(summary: dict[str, Any]) -> list[str]:
    lines = [
        summary["scenario"].get("title"),
        f"  {summary['steps']:,} steps of {summary['method']}: {summary['message']}",
        "  final state: " + listing((f"{name} = {value:.6g}" for name, value in summary["final"].items()), most=6),
    ]
    if energy := summary.get("energy"):
        lines.append(
            f"  energy: {energy['start']:.6g} J at the start, and never more than {energy['drift']:.2g} J from it"
        )
    return list(filter(None, lines))
