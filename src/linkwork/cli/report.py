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
    for name, log in summary["events"].items():
        times = listing((f"{t:.6g}" for t in log["t"][:4]), most=4) + ", ..." * (log["count"] > 4)
        lines.append(f"  {name}: " + (f"{log['count']:,} in all, at t = {times}" if log["count"] else "never"))
    if summary["trust"]:
        lines.append(f"  trust: {summary['trust']['message']}")
    return list(filter(None, lines))
