"""Summaries in words."""

from typing import Any

from linkwork.errors import listing, plural, show_time


def _final_state(summary: dict[str, Any]) -> str:
    return "  final state: " + listing((f"{name} = {value:.6g}" for name, value in summary["final"].items()), most=6)


def describe_firmware_run(summary: dict[str, Any]) -> list[str]:
    lines = [
        summary["scenario"].get("title"),
        f"  firmware: {listing(summary['firmware'])}, which printed {plural(summary['lines'], 'line')}",
        f"  {summary['message']}",
        _final_state(summary),
    ]
    return list(filter(None, lines))


def describe_run(summary: dict[str, Any]) -> list[str]:
    from linkwork.scenario.commands.summaries import solves_in_words

    lines = [
        summary["scenario"].get("title"),
        f"  controller: {summary['controller']}" if "controller" in summary else None,
        f"  {plural(summary['steps'], 'step')} of {summary['method']}: {summary['message']}",
        _final_state(summary),
    ]
    if energy := summary.get("energy"):
        lines.append(
            f"  energy: {energy['start']:.6g} J at the start, and never more than {energy['drift']:.2g} J from it"
        )
    if gaps := summary.get("gaps"):
        lines.append("  largest gap in a constraint: " + listing(f"{x:.2g} {unit}".strip() for unit, x in gaps.items()))
    for name, log in summary["events"].items():
        times = listing((show_time(t, summary["t0"], summary["t_end"]) for t in log["t"][:4]), most=4)
        times += ", ..." * (log["count"] > 4)
        lines.append(f"  {name}: " + (f"{log['count']:,} in all, at t = {times}" if log["count"] else "never"))
    lines += [f"  {solves_in_words(name, work)}" for name, work in summary.get("solves", {}).items()]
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
    from linkwork.scenario.commands.compare import solver_lines, sweep_table, table_notes, table_of

    first, *conditions = map(list, summary["conditions"].items())
    lines = [summary["scenario"].get("title"), *aligned(first, conditions)]
    lines += [" ", *(f"  {line}" for line in summary["verdict"]), " ", *aligned(*table_of(summary))]
    lines += [f"  {line}" for line in (*table_notes(summary), *solver_lines(summary))]
    if sweep := summary["sweep"]:
        lines += [" ", *aligned(*sweep_table(sweep))]
        lines.append(sweep["cut_short"] and f"  The sweep could not go on to {sweep['cut_short']}")
    return list(filter(None, lines))


def describe_tuning(summary: dict[str, Any]) -> list[str]:
    rounds = f"{plural(summary['rounds'], 'round')} of {' and '.join(summary['searches'])}"
    lines = [
        summary["scenario"].get("title"),
        f"  cost: from {summary['initial_cost']:.6g} to {summary['cost']:.6g}, in {rounds}",
    ]
    if unseen := summary["unseen"]:
        lines.append(f"  on trials that it never met: from {unseen['initial_cost']:.6g} to {unseen['cost']:.6g}")
    lines.append("  " + listing(f"{name} = {value:.6g}" for name, value in summary["values"].items()))
    return list(filter(None, lines))


def describe_fit(summary: dict[str, Any]) -> list[str]:
    from linkwork.scenario.commands.fit import tables_of, undetermined_lines

    tables = [line for table in tables_of(summary) for line in aligned(*table)]
    return [
        summary["message"][0].upper() + summary["message"][1:],
        *tables,
        *(f"  {line}" for line in undetermined_lines(summary)),
    ]
