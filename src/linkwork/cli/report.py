"""Summaries in words."""

from typing import Any

from linkwork.errors import listing, plural


def describe_run(summary: dict[str, Any]) -> list[str]:
    lines = [
        summary["scenario"].get("title"),
        f"  {plural(summary['steps'], 'step')} of {summary['method']}: {summary['message']}",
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


def describe_map(summary: dict[str, Any]) -> list[str]:
    lines = [
        summary["scenario"].get("title"),
        f"  {summary['measure']} over {' and '.join(summary['axes'])}, in {plural(summary['pixels'], 'pixel')}",
    ]
    if summary["least"] is not None:
        lines.append(f"  from {summary['least']:.4g} to {summary['most']:.4g} {summary['unit']}")
    notes = {
        "never": "had no event within the horizon",
        "broken": "broke down",
        "doubtful": "change at a tighter tolerance",
    }
    lines += [f"  {summary[key] / summary['pixels']:.1%} {note}" for key, note in notes.items() if summary[key]]
    if summary["tiles_reused"]:
        lines.append(f"  used {plural(summary['tiles_reused'], 'saved tile')}")
    return list(filter(None, lines))


def aligned(titles: list[str], rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in (titles, *rows)]


def describe_comparison(summary: dict[str, Any]) -> list[str]:
    from linkwork.scenario.comparing import table_of

    lines = [
        summary["scenario"].get("title"),
        f"  {plural(summary['trials'], 'trial')} each; the error is {summary['error']}",
    ]
    lines += aligned(*table_of(summary))
    if sweep := summary["sweep"]:
        titles = [f"held at {sweep['name']} =", *(f"{value:g}" for value in sweep["values"])]
        lines += [" ", *aligned(titles, [[name, *(f"{x:.0%}" for x in held)] for name, held in sweep["held"].items()])]
        lines.append(sweep["cut_short"] and f"  The sweep could not go on to {sweep['cut_short']}")
    return list(filter(None, lines))
